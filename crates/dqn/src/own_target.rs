//! A TD target of the user's own, in place of reward + discount * max Q(s', a').

use std::sync::Arc;

use qsweep_core::settings::Table;
use qsweep_qnet::Network;

use crate::Replay;

/// The action values that a [`TdTarget`] looks at. Each costs a pass through a network, so only these are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the fields of `TdStep`")]
pub struct TdNeeds {
    pub online: bool,
    pub target: bool,
    pub next_online: bool,
    pub next_target: bool,
}

/// One transition. Values that were not asked for are empty. Without a target network, its values are the online ones.
#[derive(Clone, Copy, Debug)]
pub struct TdStep<'a> {
    /// The reward; with n-step returns, the discounted sum of them.
    pub reward: f64,
    /// What the next state's value counts for: zero after termination.
    pub discount: f64,
    /// The action taken.
    pub action: usize,
    /// The online network's value of every action in this state.
    pub online: &'a [f64],
    /// The same from the target network.
    pub target: &'a [f64],
    /// The online network's values of the actions that are available in the next state.
    pub next_online: &'a [f64],
    /// The same from the target network.
    pub next_target: &'a [f64],
}

type Rule = dyn Fn(&TdStep) -> Result<f64, String> + Send + Sync;

/// A function from a transition to what its action value should be. It is called from every training thread.
#[derive(Clone)]
pub struct TdTarget {
    needs: TdNeeds,
    rule: Arc<Rule>,
    /// Its `td_target_kwargs`, defaults included.
    pub kwargs: Table,
    /// Changes whenever its code does.
    pub identity: String,
}

impl TdTarget {
    /// A rule that cannot fail. A result that is not a number fails the run.
    pub fn new(needs: TdNeeds, rule: impl Fn(&TdStep) -> f64 + Send + Sync + 'static) -> Self {
        Self::fallible(needs, move |step| match rule(step) {
            target if target.is_finite() => Ok(target),
            target => Err(format!("`td_target` gave {target} for {step:?}")),
        })
    }

    /// A rule whose error fails the run.
    pub fn fallible(needs: TdNeeds, rule: impl Fn(&TdStep) -> Result<f64, String> + Send + Sync + 'static) -> Self {
        Self { needs, rule: Arc::new(rule), kwargs: Table::new(), identity: String::new() }
    }
}

/// A [`TdTarget`] with room for a batch's values.
pub(crate) struct OwnTargets {
    td_target: TdTarget,
    actions: usize,
    /// In the order of the fields of [`TdNeeds`].
    values: [Vec<f64>; 4],
}

impl OwnTargets {
    pub fn new(td_target: TdTarget, actions: usize) -> Self {
        Self { td_target, actions, values: Default::default() }
    }

    /// Writes the target of each transition in `slots`.
    pub fn write(
        &mut self,
        online: &mut Network,
        mut frozen: Option<&mut Network>,
        replay: &Replay,
        slots: &[u32],
        targets: &mut [f32],
    ) -> Result<(), String> {
        let needs = self.td_target.needs;
        let passes = [
            (needs.online, false, replay.observations(slots)),
            (needs.target, true, replay.observations(slots)),
            (needs.next_online, false, replay.next_observations(slots)),
            (needs.next_target, true, replay.next_observations(slots)),
        ];
        for (values, (_, is_frozen, batch)) in self.values.iter_mut().zip(passes).filter(|(_, pass)| pass.0) {
            let network = frozen.as_deref_mut().filter(|_| is_frozen).unwrap_or(&mut *online);
            values.clear();
            values.extend(network.predict(batch).iter().map(|&value| f64::from(value)));
        }
        // A network that has diverged is no fault of the rule's.
        if !self.values.iter().all(|values| values.iter().fold(true, |all, value| all & value.is_finite())) {
            targets.fill(f32::NAN);
            return Ok(());
        }

        for (sample, (&slot, target)) in slots.iter().zip(targets).enumerate() {
            let row = sample * self.actions..(sample + 1) * self.actions;
            let [online, frozen, next_online, next_frozen] =
                self.values.each_mut().map(|values| values.get_mut(row.clone()).unwrap_or_default());
            let entry = replay.entry(slot);
            let step = TdStep {
                reward: entry.reward.into(),
                discount: entry.discount.into(),
                action: entry.action as usize,
                online,
                target: frozen,
                next_online: keep_available(next_online, replay, slot),
                next_target: keep_available(next_frozen, replay, slot),
            };
            *target = (self.td_target.rule)(&step)? as f32;
        }
        Ok(())
    }
}

/// Moves the values of the available actions to the front. Where none is available, as after an end, all stay.
#[inline]
fn keep_available<'a>(values: &'a mut [f64], replay: &Replay, slot: u32) -> &'a [f64] {
    let mut kept = 0;
    for action in replay.next_available(slot).among(values.len()) {
        values[kept] = values[action];
        kept += 1;
    }
    if kept == 0 { values } else { &values[..kept] }
}
