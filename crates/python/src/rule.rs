//! A TD target that Numba has compiled. `python/qsweep/_rules.py` is the other end.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use qsweep::settings::Table;
use qsweep::{CompileTdTarget, TdNeeds, TdStep, TdTarget};

use crate::caller::Caller;
use crate::program::table;

/// Takes the reward, the discount, the action, the four arrays of values end to end, their four lengths, and the
/// settings that are numbers. It gives NaN if the rule raises.
type Entry = unsafe extern "C" fn(f64, f64, usize, *mut f64, *const usize, *const f64) -> f64;

/// A `qsweep._rules.Rule`.
#[derive(FromPyObject)]
struct Rule {
    address: usize,
    /// The names of the step's parts that it takes.
    takes: Vec<String>,
    numbers: Vec<f64>,
    #[pyo3(from_py_with = table)]
    settings: Table,
    identity: String,
    /// Says why a step gave no number. As a bound method, it also keeps the compiled code alive.
    explain: Py<PyAny>,
}

#[derive(FromPyObject)]
enum Answer {
    Refusal(String),
    Rule(Rule),
}

pub fn compiler(caller: Caller, compile: Arc<Py<PyAny>>) -> Arc<CompileTdTarget> {
    Arc::new(move |name: &str, kwargs: &Table, folders: &[PathBuf]| {
        let compile = compile.clone();
        let name = name.to_owned();
        let kwargs = kwargs.clone();
        let folders = folders.to_vec();
        let answer = caller.ask(move |py| {
            let kwargs = pythonize::pythonize(py, &kwargs)?;
            compile.bind(py).call1((name, kwargs, folders))?.extract()
        });
        match answer.ok_or("interrupted")? {
            Answer::Refusal(words) => Err(words),
            Answer::Rule(rule) => Ok(rule.into_td_target()),
        }
    })
}

impl Rule {
    fn into_td_target(self) -> TdTarget {
        let takes = |name: &str| self.takes.iter().any(|taken| taken == name);
        let needs = TdNeeds {
            online: takes("online"),
            target: takes("target"),
            next_online: takes("next_online"),
            next_target: takes("next_target"),
        };
        let kwargs = self.settings.clone();
        let identity = self.identity.clone();
        let mut td_target = TdTarget::fallible(needs, move |step| match self.call(step) {
            target if target.is_finite() => Ok(target),
            _ => Err(self.explain(step)),
        });
        td_target.kwargs = kwargs;
        td_target.identity = identity;
        td_target
    }

    fn call(&self, step: &TdStep) -> f64 {
        thread_local! {
            /// A copy, since a rule may change its arrays in place.
            static VALUES: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
        }
        let arrays = [step.online, step.target, step.next_online, step.next_target];
        let lengths = arrays.map(<[f64]>::len);
        VALUES.with_borrow_mut(|values| {
            values.clear();
            arrays.iter().filter(|array| !array.is_empty()).for_each(|array| values.extend_from_slice(array));
            #[expect(unsafe_code, reason = "compiled code is known only by its address")]
            // SAFETY: `_rules.py` has compiled an `Entry` at this address, which `self.explain` keeps alive. It checks
            // its indices against these lengths, reads as many numbers as `_rules.py` gave, and keeps no pointer.
            unsafe {
                let entry = std::mem::transmute::<usize, Entry>(self.address);
                entry(
                    step.reward,
                    step.discount,
                    step.action,
                    values.as_mut_ptr(),
                    lengths.as_ptr(),
                    self.numbers.as_ptr(),
                )
            }
        })
    }

    #[cold]
    fn explain(&self, step: &TdStep) -> String {
        let TdStep { reward, discount, action, online, target, next_online, next_target } = *step;
        let arguments = (reward, discount, action, online, target, next_online, next_target);
        Python::attach(|py| {
            let words = self.explain.bind(py).call1(arguments).and_then(|words| words.extract());
            words.unwrap_or_else(|error| format!("`td_target` gave no number ({error})"))
        })
    }
}
