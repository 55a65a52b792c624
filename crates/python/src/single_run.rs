//! One run, and the policy that it leaves.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use qsweep::{Agent, Error, Policy, SingleRun};

use crate::caller::{BadInput, Caller, Relay, wait_for};
use crate::program::Request;

/// The steps between two looks at whether to stop.
const STRIDE: u64 = 32;
const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

/// What `qsweep.Run` is made from.
#[derive(IntoPyObject)]
pub struct Trained {
    env: String,
    arm: String,
    seed: u64,
    diverged: bool,
    /// As `episodes.csv`.
    episodes: Vec<u8>,
    /// A `PythonSide` in JSON, which is `null` for a built-in environment.
    python_side: String,
    greedy: Option<Greedy>,
    pickled_agent: Option<String>,
    /// Why there is neither.
    lack: Option<String>,
}

#[pyfunction]
pub fn train(
    py: Python,
    request: Request,
    arm: Option<String>,
    env: Option<String>,
    seed: Option<u64>,
    display: Option<Py<PyAny>>,
) -> PyResult<Trained> {
    wait_for(py, move |caller| {
        let experiment = request.experiment()?;
        let registry = request.program.registry(caller);
        let mut run = SingleRun::new(&experiment, &registry, arm.as_deref(), env.as_deref(), seed)?;
        caller.warn(run.notes());
        finish(&mut run, caller, display.map(|display| caller.relay(display)))?;

        let mut episodes = Vec::new();
        let mut records = std::iter::once(Ok((run.design(), run.seed(), run.record().clone())));
        qsweep_report::write_episodes(&mut records, &mut episodes).map_err(failure)?;
        let mut trained = Trained {
            env: run.design().env.clone(),
            arm: run.design().label.clone(),
            seed: run.seed(),
            diverged: run.record().diverged,
            episodes,
            python_side: String::new(),
            greedy: None,
            pickled_agent: None,
            lack: None,
        };
        // The episodes are worth having even without a policy.
        trained.lack = trained.add_policy(&mut run).err().map(|error| error.to_string());
        Ok(trained)
    })
}

fn finish(run: &mut SingleRun, caller: &Caller, relay: Option<Relay>) -> Result<(), Error> {
    let budget = run.design().budget;
    let mut last_shown = Instant::now();
    while !run.is_finished() {
        if caller.cancel.is_cancelled() {
            return Err(Error::Interrupted);
        }
        run.advance(STRIDE)?;
        if let Some(relay) = relay.as_ref().filter(|_| last_shown.elapsed() > PROGRESS_PERIOD) {
            last_shown = Instant::now();
            let position = budget.position(run.now());
            relay.show(position as f64 / budget.amount() as f64, format!("{position} {}", budget.unit()));
        }
    }
    Ok(())
}

impl Trained {
    fn add_policy(&mut self, run: &mut SingleRun) -> Result<(), Error> {
        self.python_side = serde_json::to_string(&run.python_side()?).map_err(failure)?;
        self.pickled_agent = run.pickled_agent().transpose()?;
        if self.pickled_agent.is_none() {
            let mut policy = run.policy(Path::new("."))?;
            // It would count from the policy's file, whose place is not known yet.
            policy.env.remove("module_folder");
            let agent = policy.clone().into_agent().map_err(failure)?;
            self.greedy = Some(Greedy { policy, agent: agent.into() });
        }
        Ok(())
    }
}

fn failure(error: impl ToString) -> Error {
    Error::Failed(error.to_string())
}

/// A table or a network that learns no more.
#[pyclass(frozen, module = "qsweep._native")]
pub struct Greedy {
    policy: Policy,
    agent: Mutex<Box<dyn Agent + Send>>,
}

#[pymethods]
impl Greedy {
    fn values(&self, observation: Vec<f32>) -> PyResult<Vec<f32>> {
        let width = self.policy.inputs.width();
        if observation.len() != width {
            let cause = format!("the policy takes observations of {width} numbers, not of {}", observation.len());
            return Err(BadInput::new_err(cause));
        }
        let is_state = |states: usize| (0.0..states as f32).contains(&observation[0]) && observation[0].fract() == 0.0;
        if let Some(states) = self.policy.states().filter(|&states| !is_state(states)) {
            return Err(BadInput::new_err(format!("{} is not one of the policy's {states} states", observation[0])));
        }
        Ok(self.agent.lock().unwrap_or_else(PoisonError::into_inner).values(&observation).to_vec())
    }

    /// The bytes of a file with this ending.
    fn file(&self, ending: &str) -> PyResult<Cow<'_, [u8]>> {
        let bytes = match ending {
            ".safetensors" => Ok(self.policy.to_safetensors()),
            ".onnx" => self.policy.to_onnx(),
            ".csv" => self.policy.to_csv(None).map(String::into_bytes),
            _ => return Err(BadInput::new_err("a policy's file ends in .safetensors, .onnx or .csv")),
        };
        bytes.map(Cow::Owned).map_err(|error| BadInput::new_err(error.to_string()))
    }
}
