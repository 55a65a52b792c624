//! The dueling layer, forward and backward. It has no parameters, so both backends share it.
//!
//! For one sample it takes the value's atoms and then those of each action's advantage, and gives those of each action.

/// For each atom, `output[action] = value + advantage[action] - mean(advantage)`.
#[inline(always)]
pub(crate) fn forward(inputs: &[f32], outputs: &mut [f32], shifts: &mut [f32]) {
    let atoms = shifts.len();
    let (value, advantages) = inputs.split_at(atoms);
    let actions = (advantages.len() / atoms) as f32;
    shifts.fill(0.0);
    for advantage in advantages.chunks_exact(atoms) {
        shifts.iter_mut().zip(advantage).for_each(|(sum, advantage)| *sum += advantage);
    }
    shifts.iter_mut().zip(value).for_each(|(shift, value)| *shift = value - *shift / actions);
    for (output, advantage) in outputs.chunks_exact_mut(atoms).zip(advantages.chunks_exact(atoms)) {
        output
            .iter_mut()
            .zip(advantage)
            .zip(&*shifts)
            .for_each(|((output, advantage), shift)| *output = advantage + shift);
    }
}

/// The deltas of the inputs, where only the outputs of the action `taken` have any.
#[inline(always)]
pub(crate) fn backward(taken: usize, deltas: &[f32], input_deltas: &mut [f32]) {
    let atoms = deltas.len();
    let (value, advantages) = input_deltas.split_at_mut(atoms);
    let actions = (advantages.len() / atoms) as f32;
    value.copy_from_slice(deltas);
    for (action, advantage) in advantages.chunks_exact_mut(atoms).enumerate() {
        for (advantage, &delta) in advantage.iter_mut().zip(deltas) {
            let own = if action == taken { delta } else { 0.0 };
            *advantage = own - delta / actions;
        }
    }
}
