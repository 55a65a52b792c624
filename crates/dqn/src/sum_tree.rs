//! Priorities with their partial sums, to draw a slot in proportion to its priority.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct SumTree {
    /// The root is node 1, the children of `n` are `2n` and `2n + 1`, and the second half are the leaves.
    nodes: Vec<f64>,
}

impl SumTree {
    pub fn new(capacity: usize) -> Self {
        Self { nodes: vec![0.0; 2 * capacity.next_power_of_two()] }
    }

    fn leaves(&self) -> usize {
        self.nodes.len() / 2
    }

    pub fn total(&self) -> f64 {
        self.nodes[1]
    }

    pub fn priority(&self, slot: u32) -> f64 {
        self.nodes[self.leaves() + slot as usize]
    }

    pub fn set(&mut self, slot: u32, priority: f64) {
        let mut node = self.leaves() + slot as usize;
        let mut sum = priority;
        // Each sum is made afresh from its two children, so rounding errors cannot pile up.
        while node > 1 {
            self.nodes[node] = sum;
            sum += self.nodes[node ^ 1];
            node /= 2;
        }
        self.nodes[1] = sum;
    }

    /// For each mass below the total, the slot at which the running sum of priorities passes it.
    pub fn find(&self, masses: &mut [f64], slots: &mut [u32]) {
        slots.fill(1);
        // Level by level, so that the processor overlaps the descents.
        for _ in 0..self.leaves().ilog2() {
            for (node, mass) in slots.iter_mut().zip(masses.iter_mut()) {
                let children = &self.nodes[2 * *node as usize..][..2];
                // Rounding may leave a mass past the last filled slot, which must still not go right.
                let right = u32::from((*mass >= children[0]) & (children[1] > 0.0));
                *mass -= children[0] * f64::from(right);
                *node = 2 * *node + right;
            }
        }
        slots.iter_mut().for_each(|node| *node -= self.leaves() as u32);
    }
}

#[cfg(test)]
mod tests {
    use qsweep_core::{Purpose, Stream};

    use super::*;

    fn find(tree: &SumTree, mass: f64) -> usize {
        let mut slot = [0];
        tree.find(&mut [mass], &mut slot);
        slot[0] as usize
    }

    #[test]
    fn whole_masses_fall_on_slots_in_proportion() {
        let mut tree = SumTree::new(3);
        [10.0, 5.0, 2.0].into_iter().zip(0..).for_each(|(priority, slot)| tree.set(slot, priority));
        let mut counts = [0; 4];
        (0..17).for_each(|mass| counts[find(&tree, f64::from(mass))] += 1);
        assert_eq!(counts, [10, 5, 2, 0]);
    }

    #[test]
    fn a_million_updates_leave_no_drift_and_no_way_to_an_empty_slot() {
        let (mut tree, mut stream) = (SumTree::new(100), Stream::new(0, Purpose::Learning));
        for _ in 0..1_000_000 {
            tree.set(stream.below(70) as u32, libm::exp(stream.between(-20.0, 20.0)));
        }
        (0..70).for_each(|slot| tree.set(slot, 0.25));
        assert_eq!(tree.total(), 17.5);
        assert_eq!([find(&tree, 17.5), find(&tree, 18.0)], [69, 69]);
    }
}
