//! The λ-returns of a rollout (Peng and Williams, 1996).

use serde::{Deserialize, Serialize};

/// One step of a rollout, less its observation.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    pub action: u32,
    pub reward: f32,
    /// Zero after termination.
    pub discount: f32,
    /// The largest value of an action in the state that this step led to.
    pub next_value: f32,
    /// Whether the episode ends here. At a time limit the next value still counts, but no later step does.
    pub is_last: bool,
}

/// G[t] = r[t] + discount * (lambda * G[t + 1] + (1 - lambda) * max Q(s[t + 1])), from the last step to the first.
///
/// The steps of the `environments` take turns, so a step's successor lies that many places later.
pub(crate) fn lambda_returns(steps: &[Step], environments: usize, lambda: f32, returns: &mut [f32]) {
    for (index, step) in steps.iter().enumerate().rev() {
        let future = match returns.get(index + environments) {
            Some(later_return) if !step.is_last => lambda * later_return + (1.0 - lambda) * step.next_value,
            _ => step.next_value,
        };
        returns[index] = step.reward + step.discount * future;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn returns(steps: &[Step], environments: usize) -> Vec<f32> {
        let mut returns = vec![f32::NAN; steps.len()];
        lambda_returns(steps, environments, 0.25, &mut returns);
        returns
    }

    fn step(reward: f32, next_value: f32) -> Step {
        Step { action: 0, reward, discount: 0.5, next_value, is_last: false }
    }

    #[test]
    fn each_step_takes_the_value_of_its_own_next_state() {
        // The last is 4 + 0.5 * 32; then 2 + 0.5 * (0.25 * 20 + 0.75 * 16); then 1 + 0.5 * (0.25 * 10.5 + 0.75 * 8).
        assert_eq!(returns(&[step(1.0, 8.0), step(2.0, 16.0), step(4.0, 32.0)], 1), [5.3125, 10.5, 20.0]);
    }

    #[test]
    fn a_time_limit_bootstraps_and_cuts_the_trace_and_termination_does_neither() {
        let cut = Step { is_last: true, ..step(1.0, 8.0) };
        let ended = Step { discount: 0.0, ..cut };
        assert_eq!(returns(&[cut, ended, step(100.0, 0.0), step(200.0, 0.0)], 2), [5.0, 1.0, 100.0, 200.0]);
    }

    #[test]
    fn environments_do_not_mix() {
        let steps = [step(0.0, 0.0), step(0.0, 0.0), step(8.0, 0.0), step(80.0, 0.0)];
        assert_eq!(returns(&steps, 2), [1.0, 10.0, 8.0, 80.0]);
    }
}
