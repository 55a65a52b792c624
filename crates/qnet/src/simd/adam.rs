//! One step of Adam for a whole network.

use fearless_simd::{Simd, SimdFloat, SimdMask};

use super::lanes::{load, store};
use super::layer::Layer;
use super::level::Kernel;
use super::parameters::Parameters;
use crate::network::{ADAM_EPSILON, BETA1, BETA2};

/// A smaller moment cannot move a weight, and is zeroed. It would otherwise decay into a subnormal number,
/// which many processors handle a hundred times more slowly.
const NEGLIGIBLE: f32 = 1e-30;
/// The steps between two such clean-ups. In so few, no moment that one has left becomes subnormal.
const CLEAN_UP_PERIOD: u64 = 128;

#[derive(Clone, Copy)]
pub(super) struct AdamStep {
    gradient_factor: f32,
    size: f32,
    epsilon: f32,
    cleans_up: bool,
}

pub(super) struct AdamClock {
    steps: u64,
    /// The two decay rates, each to the power of the steps.
    decays: [f64; 2],
}

impl AdamClock {
    pub const START: Self = Self { steps: 0, decays: [1.0; 2] };

    pub fn tick(&mut self, learning_rate: f64, gradient_factor: f64) -> AdamStep {
        // The floor keeps the powers from becoming subnormal.
        let [mean_decay, square_decay] = [(self.decays[0] * BETA1).max(1e-30), (self.decays[1] * BETA2).max(1e-30)];
        *self = Self { steps: self.steps + 1, decays: [mean_decay, square_decay] };
        // The moments' scales and bias corrections are folded into the step size and epsilon.
        let mean_scale = (1.0 - BETA1) / (1.0 - mean_decay);
        let root_scale = ((1.0 - BETA2) / (1.0 - square_decay)).sqrt();
        AdamStep {
            gradient_factor: gradient_factor as f32,
            size: (learning_rate * mean_scale / root_scale) as f32,
            epsilon: (ADAM_EPSILON / root_scale) as f32,
            cleans_up: self.steps.is_multiple_of(CLEAN_UP_PERIOD),
        }
    }
}

/// Gives whether the parameters are still finite.
pub(super) struct Adam<'a>(pub &'a mut [Layer], pub AdamStep);

impl Kernel for Adam<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> bool {
        let (Self(layers, step), mut probe) = (self, V::splat(simd, 0.0));
        for layer in &mut *layers {
            probe += update::<S, V>(simd, &mut layer.weights, step) + update::<S, V>(simd, &mut layer.biases, step);
            if let Some(norm) = &mut layer.norm {
                probe += update::<S, V>(simd, &mut norm.parameters, step);
            }
        }
        if step.cleans_up {
            layers.iter_mut().flat_map(Layer::parameters_mut).for_each(zero_negligible_moments);
        }
        !probe.is_nan().any_true()
    }
}

/// Gives zeros, or a NaN if a parameter is no longer finite.
#[inline(always)]
#[expect(unsafe_code, reason = "slicing four short rows costs as much as updating them")]
fn update<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, parameters: &mut Parameters, step: AdamStep) -> V {
    let Parameters { values, gradient, touched, mean, square } = parameters;
    let (rows, columns, stride, zero) = (touched.len(), values.columns(), values.stride(), V::splat(simd, 0.0));
    assert!([&*values, gradient, mean, square].iter().all(|matrix| matrix.holds(rows, columns)));
    let (gradient, values) = (gradient.values().as_ptr(), values.values_mut().as_mut_ptr());
    let (mean, square) = (mean.values_mut().as_mut_ptr(), square.values_mut().as_mut_ptr());
    let mut probe = zero;
    for row in (0..rows).filter(|&row| touched[row]) {
        let (mut at, end) = (row * stride, row * stride + columns);
        while at < end {
            // SAFETY: the assertion covers the row, which is padded to whole vectors.
            unsafe {
                let g = load::<S, V>(simd, gradient.add(at)) * step.gradient_factor;
                let m = load::<S, V>(simd, mean.add(at)).mul_add_precise(BETA1 as f32, g);
                let v = load::<S, V>(simd, square.add(at)).mul_add_precise(BETA2 as f32, g * g);
                let value = load::<S, V>(simd, values.add(at));
                let moved = (m / (v.sqrt() + step.epsilon)).mul_add_precise(-step.size, value);
                store(mean.add(at), m);
                store(square.add(at), v);
                store(values.add(at), moved);
                // Zero times a weight is NaN just when the weight is not finite.
                probe = moved.mul_add_precise(zero, probe);
            }
            at += V::LEN;
        }
    }
    probe
}

fn zero_negligible_moments(Parameters { touched, mean, square, .. }: &mut Parameters) {
    for row in (0..touched.len()).filter(|&row| touched[row]) {
        for moments in [mean.row_mut(row), square.row_mut(row)] {
            moments.iter_mut().for_each(|moment| *moment = if moment.abs() < NEGLIGIBLE { 0.0 } else { *moment });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::layer::Place;
    use super::*;
    use crate::SimdLevel;

    #[test]
    fn moments_that_decay_never_become_subnormal() {
        let (mut layers, mut clock) =
            ([Layer::new(Place::First, 1, &[vec![0.0; 16], vec![0.0; 16]], 1)], AdamClock::START);
        layers[0]
            .biases
            .gradient
            .row_mut(0)
            .iter_mut()
            .zip(0..)
            .for_each(|(gradient, power)| *gradient = 0.1f32.powi(power));
        for _ in 0..80_000 {
            assert!(SimdLevel::best().run(Adam(&mut layers, clock.tick(1e-3, 1.0))));
            let Parameters { gradient, mean, square, .. } = &mut layers[0].biases;
            assert!(!mean.values().iter().chain(square.values()).any(|moment| moment.is_subnormal()));
            gradient.clear(1);
        }
        assert!(layers[0].biases.values.row(0)[0] < 0.0 && layers[0].biases.square.row(0)[0] == 0.0);
    }
}
