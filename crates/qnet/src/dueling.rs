//! The dueling layer, forward and backward. It has no parameters, so both backends share it.
//!
//! For one sample it takes the value's atoms and then those of each action's advantage, and gives those of each action.

pub(crate) struct Dueling {
    actions: usize,
    /// Those of the last forward pass, one sample after another.
    pub outputs: Vec<f32>,
    /// Room for a number per atom.
    shifts: Vec<f32>,
}

impl Dueling {
    pub fn new(actions: usize, atoms: usize, batch: usize) -> Self {
        Self { actions, outputs: vec![0.0; batch * actions * atoms], shifts: vec![0.0; atoms] }
    }

    /// `inputs` has the samples end to end.
    pub fn forward(&mut self, inputs: &[f32]) {
        // The usual sizes are constants here, so that the loops over them fall away.
        match (self.actions, self.shifts.len()) {
            (2, 1) => forward(2, inputs, &mut self.outputs, &mut [0.0]),
            (actions, 1) => forward(actions, inputs, &mut self.outputs, &mut [0.0]),
            (actions, _) => forward(actions, inputs, &mut self.outputs, &mut self.shifts),
        }
    }

    /// The deltas of the inputs, from those of the action that each sample has `taken`. No other action has any.
    pub fn backward(&self, taken: &[u32], deltas: &[f32], input_deltas: &mut [f32]) {
        match (self.actions, self.shifts.len()) {
            (2, 1) => backward(2, 1, taken, deltas, input_deltas),
            (actions, 1) => backward(actions, 1, taken, deltas, input_deltas),
            (actions, atoms) => backward(actions, atoms, taken, deltas, input_deltas),
        }
    }
}

/// For each atom, `output[action] = value + advantage[action] - mean(advantage)`.
#[inline(always)]
fn forward(actions: usize, inputs: &[f32], outputs: &mut [f32], shifts: &mut [f32]) {
    let atoms = shifts.len();
    for (inputs, outputs) in inputs.chunks_exact((1 + actions) * atoms).zip(outputs.chunks_exact_mut(actions * atoms)) {
        let (value, advantages) = inputs.split_at(atoms);
        shifts.fill(0.0);
        for advantage in advantages.chunks_exact(atoms) {
            shifts.iter_mut().zip(advantage).for_each(|(sum, advantage)| *sum += advantage);
        }
        shifts.iter_mut().zip(value).for_each(|(shift, value)| *shift = value - *shift / actions as f32);
        for (output, advantage) in outputs.chunks_exact_mut(atoms).zip(advantages.chunks_exact(atoms)) {
            for ((output, advantage), shift) in output.iter_mut().zip(advantage).zip(&*shifts) {
                *output = advantage + shift;
            }
        }
    }
}

/// The value gets the whole delta. Each advantage loses its share of the mean, and the taken one gains the whole.
#[inline(always)]
fn backward(actions: usize, atoms: usize, taken: &[u32], deltas: &[f32], input_deltas: &mut [f32]) {
    let rows = input_deltas.chunks_exact_mut((1 + actions) * atoms);
    for ((&taken, deltas), input_deltas) in taken.iter().zip(deltas.chunks_exact(atoms)).zip(rows) {
        let (value, advantages) = input_deltas.split_at_mut(atoms);
        value.copy_from_slice(deltas);
        for (action, advantage) in advantages.chunks_exact_mut(atoms).enumerate() {
            for (advantage, &delta) in advantage.iter_mut().zip(deltas) {
                let own = if action as u32 == taken { delta } else { 0.0 };
                *advantage = own - delta / actions as f32;
            }
        }
    }
}
