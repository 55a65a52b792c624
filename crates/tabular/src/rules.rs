//! What each algorithm takes the next state to be worth. Sections are those of Sutton and Barto,
//! "Reinforcement Learning: An Introduction", second edition.

use qsweep_core::{Archive, Lesson, Stream, Transition};
use serde::{Deserialize, Serialize};

use crate::agent::QTable;

/// An action taken in a state, and its reward.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Move {
    pub state: usize,
    pub action: usize,
    pub reward: f32,
}

pub(crate) trait Rule: 'static {
    fn new(table: impl FnMut() -> QTable, stream: Stream) -> Self;

    fn values(&mut self, state: usize) -> &[f32];

    /// `next` is `None` if the next state has no value.
    fn learn(&mut self, taken: Move, next: Option<usize>, transition: &Transition) -> Lesson;

    fn checkpoint(&mut self, archive: &mut Archive);
}

/// Section 6.5: the value of the best next action.
pub(crate) struct QLearning(QTable);

impl Rule for QLearning {
    fn new(mut table: impl FnMut() -> QTable, _: Stream) -> Self {
        Self(table())
    }

    #[inline]
    fn values(&mut self, state: usize) -> &[f32] {
        self.0.row(state)
    }

    #[inline(always)]
    fn learn(&mut self, taken: Move, next: Option<usize>, transition: &Transition) -> Lesson {
        let next_value = match next {
            Some(next) => transition.next_available.max(self.0.row(next)),
            None => 0.0,
        };
        self.0.update(taken, next_value)
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.0.checkpoint(archive);
    }
}

/// Section 6.6: the mean value of the next action under the epsilon-greedy policy.
pub(crate) struct ExpectedSarsa(QTable);

impl Rule for ExpectedSarsa {
    fn new(mut table: impl FnMut() -> QTable, _: Stream) -> Self {
        Self(table())
    }

    #[inline]
    fn values(&mut self, state: usize) -> &[f32] {
        self.0.row(state)
    }

    #[inline(always)]
    fn learn(&mut self, taken: Move, next: Option<usize>, transition: &Transition) -> Lesson {
        let next_value = match next {
            Some(next) => expected_value(self.0.row(next), transition),
            None => 0.0,
        };
        self.0.update(taken, next_value)
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.0.checkpoint(archive);
    }
}

#[inline(always)]
fn expected_value(values: &[f32], transition: &Transition) -> f32 {
    let available = transition.next_available;
    let epsilon = transition.epsilon as f32;
    let (sum, count) =
        available.among(values.len()).fold((0.0, 0.0), |(sum, count), action| (sum + values[action], count + 1.0));
    (1.0 - epsilon) * available.max(values) + epsilon * sum / count
}

/// Section 6.4: the value of the next action taken. A move's update waits for that action.
pub(crate) struct Sarsa {
    table: QTable,
    waiting: Option<Move>,
}

impl Rule for Sarsa {
    fn new(mut table: impl FnMut() -> QTable, _: Stream) -> Self {
        Self { table: table(), waiting: None }
    }

    #[inline]
    fn values(&mut self, state: usize) -> &[f32] {
        self.table.row(state)
    }

    #[inline(always)]
    fn learn(&mut self, taken: Move, next: Option<usize>, transition: &Transition) -> Lesson {
        let lesson = match self.waiting.take() {
            Some(previous) => self.table.update(previous, self.table.row(taken.state)[taken.action]),
            None => Lesson::default(),
        };
        if !transition.terminated && !transition.truncated {
            self.waiting = Some(taken);
            return lesson;
        }
        // No action follows an episode's last step, so its expectation stands in.
        let next_value = next.map_or(0.0, |next| expected_value(self.table.row(next), transition));
        lesson.and(self.table.update(taken, next_value))
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.table.checkpoint(archive);
        archive.value(&mut self.waiting);
    }
}

/// Section 6.7: a coin picks the table that learns. It chooses the next action, and the other values it.
pub(crate) struct DoubleQLearning {
    tables: [QTable; 2],
    stream: Stream,
    mean: Vec<f32>,
}

impl Rule for DoubleQLearning {
    fn new(mut table: impl FnMut() -> QTable, stream: Stream) -> Self {
        let tables = [table(), table()];
        Self { mean: tables[0].row(0).to_vec(), tables, stream }
    }

    fn values(&mut self, state: usize) -> &[f32] {
        let pairs = self.tables[0].row(state).iter().zip(self.tables[1].row(state));
        self.mean.iter_mut().zip(pairs).for_each(|(mean, (first, second))| *mean = 0.5 * (first + second));
        &self.mean
    }

    #[inline(always)]
    fn learn(&mut self, taken: Move, next: Option<usize>, transition: &Transition) -> Lesson {
        let learner = self.stream.below(2);
        let next_value = match next {
            Some(next) => {
                let best = transition.next_available.greedy(self.tables[learner].row(next), &mut self.stream);
                self.tables[1 - learner].row(next)[best]
            }
            None => 0.0,
        };
        self.tables[learner].update(taken, next_value)
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.tables.iter_mut().for_each(|table| table.checkpoint(archive));
        archive.value(&mut self.stream);
    }
}
