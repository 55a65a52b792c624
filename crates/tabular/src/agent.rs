//! The table, its TD update, and the agent that feeds a rule with states.

use qsweep_core::{Agent, Archive, Lesson, Snapshot, Stream, Transition};

use crate::Discretiser;
use crate::rules::{Move, Rule};
use crate::settings::TableSettings;

/// Action values, a row per state.
pub(crate) struct QTable {
    values: Vec<f32>,
    actions: usize,
    learning_rate: f32,
    discount: f32,
}

impl QTable {
    pub fn new(settings: &TableSettings, states: usize, actions: usize, stream: &mut Stream) -> Self {
        let [low, high] = settings.initial_values;
        let values = if low == high {
            vec![low as f32; states * actions]
        } else {
            (0..states * actions).map(|_| stream.between(low, high) as f32).collect()
        };
        Self { values, actions, learning_rate: settings.learning_rate as f32, discount: settings.discount as f32 }
    }

    pub fn checkpoint(&mut self, archive: &mut Archive) {
        archive.numbers(&mut self.values);
    }

    #[inline]
    pub fn row(&self, state: usize) -> &[f32] {
        &self.values[state * self.actions..][..self.actions]
    }

    /// Q(s, a) += learning rate * (reward + discount * next value - Q(s, a)).
    #[inline]
    pub fn update(&mut self, taken: Move, next_value: f32) -> Lesson {
        let value = &mut self.values[taken.state * self.actions + taken.action];
        let error = taken.reward + self.discount * next_value - *value;
        *value += self.learning_rate * error;
        // An infinite value must show in the loss at once, before it is acted on.
        Lesson::update(if value.is_finite() { error * error } else { f32::NAN }, *value)
    }
}

pub(crate) struct TableAgent<R> {
    rule: R,
    discretiser: Discretiser,
    bootstrap_after_termination: bool,
    /// The state that the last step led to, unless that ended its episode.
    state: Option<usize>,
}

impl<R: Rule> TableAgent<R> {
    pub fn new(
        settings: &TableSettings,
        discretiser: Discretiser,
        actions: usize,
        [mut weights, learning]: [Stream; 2],
    ) -> Self {
        let rule = R::new(|| QTable::new(settings, discretiser.states(), actions, &mut weights), learning);
        Self { rule, discretiser, bootstrap_after_termination: settings.bootstrap_after_termination, state: None }
    }
}

impl<R: Rule> Agent for TableAgent<R> {
    #[inline(never)]
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        self.rule.values(self.discretiser.state(observation))
    }

    #[inline(always)]
    fn next_values(&mut self, next: &[f32]) -> &[f32] {
        self.rule.values(self.state.unwrap_or_else(|| self.discretiser.state(next)))
    }

    #[inline(always)]
    fn learn(&mut self, transition: &Transition) -> Lesson {
        let state = self.state.unwrap_or_else(|| self.discretiser.state(transition.observation));
        let next = self.discretiser.state(transition.next);
        self.state = (!transition.terminated && !transition.truncated).then_some(next);
        let taken = Move { state, action: transition.action, reward: transition.reward };
        self.rule.learn(taken, (!transition.terminated || self.bootstrap_after_termination).then_some(next), transition)
    }

    fn snapshot(&mut self) -> Option<Snapshot> {
        let (bins, bounds) = self.discretiser.layout();
        let mut values = Vec::new();
        (0..self.discretiser.states()).for_each(|state| values.extend(self.rule.values(state)));
        Some(Snapshot::Table { bins, bounds, values })
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
        self.rule.checkpoint(archive);
    }
}
