//! One Gymnasium environment inside a child, as an [`Env`].

use qsweep_core::settings::Value;
use qsweep_core::{Env, EnvError, Observations, Spec, Step, Stream};
use serde::Deserialize;

use crate::child::{Order, Shared};
use crate::{Source, fault};

/// What the worker says of a new instance.
#[derive(Deserialize)]
struct Facts {
    observations: Space,
    actions: usize,
    max_episode_steps: Option<u32>,
    reward_threshold: Option<f64>,
    fingerprint: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Space {
    States(usize),
    Ranges(Vec<[Option<f64>; 2]>),
}

pub struct Instance {
    child: Shared,
    number: u32,
    id: String,
    spec: Spec,
}

impl Instance {
    /// A new instance and, if the order is to inspect, its fingerprint.
    pub fn new(child: Shared, order: Order, source: &Source) -> Result<(Self, String), EnvError> {
        let number = child.borrow_mut().next_instance();
        let request = json(&Value::Array(vec![source.id.as_str().into(), source.kwargs.clone().into()]));
        let facts: Facts = (child.borrow_mut().ask(order, number, request.len() as u32, &request))
            .and_then(|answer| serde_json::from_slice(answer).map_err(|error| error.to_string()))
            .map_err(|cause| fault(&source.id, &cause))?;
        let range = |[low, high]: [Option<f64>; 2]| [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)];
        let observations = match facts.observations {
            Space::States(count) => Observations::Discrete(count),
            Space::Ranges(ranges) => Observations::Continuous(ranges.into_iter().map(range).collect()),
        };
        let spec = Spec {
            max_episode_steps: facts.max_episode_steps,
            success_return: facts.reward_threshold,
            ..Spec::new(observations, facts.actions)
        };
        Ok((Self { child, number, id: source.id.clone(), spec }, facts.fingerprint))
    }

    /// Gives an order whose answer is `N` bytes and then an observation.
    fn observe<const N: usize>(
        &self,
        order: Order,
        argument: u32,
        observation: &mut [f32],
    ) -> Result<[u8; N], EnvError> {
        let fail = |cause: &str| fault(&self.id, cause);
        let mut child = self.child.borrow_mut();
        let answer = child.ask(order, self.number, argument, "").map_err(|cause| fail(&cause))?;
        let (head, numbers) = (answer.split_first_chunk())
            .filter(|(_, numbers)| numbers.len() == size_of_val(observation))
            .ok_or_else(|| fail("Python's answer has the wrong length"))?;
        for (index, (value, bytes)) in observation.iter_mut().zip(numbers.as_chunks().0).enumerate() {
            *value = f32::from_ne_bytes(*bytes);
            if !value.is_finite() {
                let method = if order == Order::Reset { "reset" } else { "step" };
                return Err(fail(&format!("{method} returned an observation with {value} at index {index}")));
            }
        }
        Ok(*head)
    }
}

/// JSON as Python reads it, which unlike `serde_json` keeps numbers that are not finite.
fn json(value: &Value) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Value::String(text) => quoted(text),
        Value::Datetime(moment) => quoted(&moment.to_string()),
        Value::Float(number) => format!("{number:?}").replace("inf", "Infinity"),
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(",")),
        Value::Table(table) => {
            let entries: Vec<_> = table.iter().map(|(key, value)| format!("{}:{}", quoted(key), json(value))).collect();
            format!("{{{}}}", entries.join(","))
        }
    }
}

impl Env for Instance {
    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        // 31 bits suit every generator that an environment may hand the seed to.
        self.observe(Order::Reset, (stream.bits() >> 33) as u32, observation).map(|[]| ())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let [reward @ .., terminated, truncated] = self.observe::<10>(Order::Step, action as u32, observation)?;
        let reward = f64::from_ne_bytes(reward);
        if !reward.is_finite() {
            return Err(fault(&self.id, &format!("step returned the reward {reward}")));
        }
        Ok(Step { reward, terminated: terminated != 0, truncated: truncated != 0 })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // The run is over, so a failure to close takes nothing from it.
        let _ = self.child.borrow_mut().ask(Order::Close, self.number, 0, "");
    }
}
