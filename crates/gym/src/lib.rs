//! Runs any Gymnasium environment in a Python child process, while learning stays in Rust.
//!
//! Each thread keeps one child, and a step is one small binary message each way. Every reset is
//! seeded from the run's stream, and so are Python's `random` and NumPy's global generator.
//!
//! | Gymnasium's observation space | What the agent sees |
//! | --- | --- |
//! | `Discrete` | the state's index, counted from 0 |
//! | `Box` | its numbers, flattened; a bound of 1e9 or more counts as unknown |
//! | `MultiDiscrete`, `MultiBinary`, or a `Tuple` or `Dict` of discrete spaces | the index of the combination, if there are at most 65,536 |
//! | any other mix of these | all its numbers in a row |

mod child;
mod instance;
mod process;

use std::path::PathBuf;

use qsweep_core::settings::Table;
use qsweep_core::{Env, EnvError, Spec};

use child::{Child, Order};
use instance::Instance;

/// Everything needed to make a Gymnasium environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The interpreter.
    pub python: PathBuf,
    /// The id, such as `LunarLander-v3`, or `my_module:MyEnv-v0` to import the module that registers it.
    pub id: String,
    /// Keyword arguments for `gymnasium.make`.
    pub kwargs: Table,
    /// Where to look for modules before anywhere else.
    pub folders: Vec<PathBuf>,
}

/// What is known of an environment before any run.
#[derive(Clone, Debug, PartialEq)]
pub struct Inspection {
    /// Its spaces, and the time limit and reward threshold that it is registered with.
    pub spec: Spec,
    /// A digest of Gymnasium's version, the environment's module or package, the local modules that
    /// it imports and the local files that it reads while it is made. It covers neither the id nor
    /// the keyword arguments.
    pub fingerprint: String,
}

impl Source {
    /// Makes the environment once and describes it.
    ///
    /// This starts an interpreter of its own, so that what other environments import does not count.
    pub fn inspect(&self) -> Result<Inspection, EnvError> {
        let child = Child::start(&self.python, &self.folders).map_err(|cause| fault(&self.id, &cause))?;
        let (instance, fingerprint) = Instance::new(child, Order::Inspect, self)?;
        Ok(Inspection { spec: instance.spec(), fingerprint })
    }

    /// A fresh instance in this thread's child, which is started if there is none or it has crashed.
    pub fn make(&self) -> Result<Box<dyn Env>, EnvError> {
        let child = Child::of_this_thread(&self.python, &self.folders).map_err(|cause| fault(&self.id, &cause))?;
        Ok(Box::new(Instance::new(child, Order::Make, self)?.0))
    }
}

fn fault(id: &str, cause: &str) -> EnvError {
    EnvError(format!("gym:{id}: {cause}"))
}
