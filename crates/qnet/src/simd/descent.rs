//! One step of an optimiser. `candle/descent.rs` has the plain definitions; here their constants are folded together.

use fearless_simd::{Simd, SimdFloat, SimdMask};
use serde::{Deserialize, Serialize};

use super::block::{Block, each_parameters};
use super::kernels::lanes::{load, store};
use super::kernels::{Kernel, SimdLevel};
use super::parameters::Parameters;
use crate::optimizer::{BETA1, BETA2, rectification};
use crate::{Optimizer, Rule};

/// A smaller moment cannot move a weight, and is zeroed. It would otherwise decay into a subnormal number,
/// which many processors handle a hundred times more slowly.
const NEGLIGIBLE: f32 = 1e-30;
/// The steps between two such clean-ups. In so few, no moment that one has left becomes subnormal.
const CLEAN_UP_PERIOD: u64 = 128;

/// `value -= size * top / (sqrt(spread) + epsilon)`, where the rule says what the top and the spread are.
#[derive(Clone, Copy)]
pub(super) struct Step {
    rule: Rule,
    gradient_factor: f32,
    weight_decay: f32,
    decays: [f32; 2],
    size: f32,
    /// `None` during RAdam's first steps, which divide by nothing.
    epsilon: Option<f32>,
    cleans_up: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Clock {
    steps: u64,
    /// Adam's two decay rates, each to the power of the steps.
    powers: [f64; 2],
}

impl Clock {
    pub const START: Self = Self { steps: 0, powers: [1.0; 2] };

    pub fn tick(&mut self, optimizer: &Optimizer, gradient_factor: f64) -> Step {
        // The floor keeps the powers from becoming subnormal.
        let mean_power = (self.powers[0] * BETA1).max(1e-30);
        let square_power = (self.powers[1] * BETA2).max(1e-30);
        *self = Self { steps: self.steps + 1, powers: [mean_power, square_power] };

        // The moments' scales and bias corrections go into the step size and epsilon.
        let mean_scale = (1.0 - BETA1) / (1.0 - mean_power);
        let mut decays = [BETA1, BETA2];
        let (top_scale, root_scale) = match optimizer.rule {
            Rule::Adam => (mean_scale, Some(((1.0 - BETA2) / (1.0 - square_power)).sqrt())),
            Rule::RAdam => match rectification(self.steps, square_power) {
                Some(factor) => (mean_scale * factor * (1.0 - square_power).sqrt(), Some((1.0 - BETA2).sqrt())),
                None => (mean_scale, None),
            },
            Rule::RmsProp | Rule::CenteredRmsProp => {
                decays = [optimizer.rmsprop_decay; 2];
                (1.0, Some((1.0 - optimizer.rmsprop_decay).sqrt()))
            }
        };
        Step {
            rule: optimizer.rule,
            gradient_factor: gradient_factor as f32,
            weight_decay: optimizer.weight_decay as f32,
            decays: decays.map(|decay| decay as f32),
            size: (optimizer.learning_rate * top_scale / root_scale.unwrap_or(1.0)) as f32,
            epsilon: root_scale.map(|scale| (optimizer.epsilon / scale) as f32),
            cleans_up: self.steps.is_multiple_of(CLEAN_UP_PERIOD),
        }
    }
}

impl Step {
    /// Moves the parameters, and says whether they are still finite.
    #[inline]
    pub fn apply(&self, level: SimdLevel, blocks: &mut [Block]) -> bool {
        if self.weight_decay > 0.0 {
            each_parameters(blocks).for_each(Parameters::touch_all);
        }
        let is_plain = self.gradient_factor == 1.0 && self.weight_decay == 0.0 && self.epsilon.is_some();
        let is_finite = match self.rule {
            Rule::Adam | Rule::RAdam if is_plain => level.run(Update::<true, false, true>(blocks, self)),
            Rule::Adam | Rule::RAdam => level.run(Update::<true, false, false>(blocks, self)),
            Rule::RmsProp => level.run(Update::<false, false, false>(blocks, self)),
            Rule::CenteredRmsProp => level.run(Update::<false, true, false>(blocks, self)),
        };
        if self.cleans_up {
            each_parameters(blocks).for_each(zero_negligible_moments);
        }
        is_finite
    }
}

/// The top is the gradient's running mean with `MOMENTUM`, and else the gradient. The spread is its variance if
/// `CENTRED`, and else its mean square. A `PLAIN` step has an epsilon, and no clipping or weight decay.
struct Update<'a, const MOMENTUM: bool, const CENTRED: bool, const PLAIN: bool>(&'a mut [Block], &'a Step);

impl<const MOMENTUM: bool, const CENTRED: bool, const PLAIN: bool> Kernel for Update<'_, MOMENTUM, CENTRED, PLAIN> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> bool {
        let Self(blocks, &step) = self;
        let mut probe = V::splat(simd, 0.0);
        for block in blocks {
            for parameters in block.parameters_mut().iter_mut().flatten() {
                probe = Self::update(simd, &step, parameters, probe);
            }
        }
        !probe.is_nan().any_true()
    }
}

impl<const MOMENTUM: bool, const CENTRED: bool, const PLAIN: bool> Update<'_, MOMENTUM, CENTRED, PLAIN> {
    /// Returns `probe`, with a NaN in it if a parameter is no longer finite.
    #[inline(always)]
    #[expect(unsafe_code, reason = "slicing four short rows costs as much as updating them")]
    fn update<S: Simd, V: SimdFloat<S, Element = f32>>(
        simd: S,
        step: &Step,
        Parameters { values, gradient, mean, square, touched, .. }: &mut Parameters,
        mut probe: V,
    ) -> V {
        let rows = values.rows();
        let columns = values.columns();
        let stride = values.stride();
        assert!(gradient.holds(rows, columns) && mean.holds(rows, columns) && square.holds(rows, columns));
        let gradient = gradient.values().as_ptr();
        let values = values.values_mut().as_mut_ptr();
        let mean = mean.values_mut().as_mut_ptr();
        let square = square.values_mut().as_mut_ptr();
        let zero = V::splat(simd, 0.0);
        let epsilon = step.epsilon.unwrap_or(0.0);
        for row in touched.iter().map(|&row| row as usize) {
            assert!(row < rows);
            let mut at = row * stride;
            let end = at + columns;
            while at < end {
                // SAFETY: the assertions cover the row, which is padded to whole vectors.
                unsafe {
                    let value = load::<S, V>(simd, values.add(at));
                    let raw = load::<S, V>(simd, gradient.add(at));
                    let g =
                        if PLAIN { raw } else { value.mul_add_precise(step.weight_decay, raw * step.gradient_factor) };
                    let m = load::<S, V>(simd, mean.add(at)).mul_add_precise(step.decays[0], g);
                    let v = load::<S, V>(simd, square.add(at)).mul_add_precise(step.decays[1], g * g);
                    store(mean.add(at), m);
                    store(square.add(at), v);
                    let top = if MOMENTUM { m } else { g };
                    // Rounding can leave a variance just below zero.
                    let spread = if CENTRED { (m * (step.decays[0] - 1.0)).mul_add_precise(m, v).abs() } else { v };
                    let ratio = if PLAIN || step.epsilon.is_some() { top / (spread.sqrt() + epsilon) } else { top };
                    let moved = ratio.mul_add_precise(-step.size, value);
                    store(values.add(at), moved);
                    // Zero times a weight is NaN just when the weight is not finite.
                    probe = moved.mul_add_precise(zero, probe);
                }
                at += V::LEN;
            }
        }
        probe
    }
}

fn zero_negligible_moments(Parameters { touched, mean, square, .. }: &mut Parameters) {
    for &row in &*touched {
        for moments in [mean.row_mut(row as usize), square.row_mut(row as usize)] {
            moments.iter_mut().for_each(|moment| *moment = if moment.abs() < NEGLIGIBLE { 0.0 } else { *moment });
        }
    }
}

#[cfg(test)]
mod tests {
    use qsweep_core::model::{Architecture, Inputs, Outputs, Stack};

    use super::*;

    #[test]
    fn moments_that_decay_never_become_subnormal() {
        let architecture = Architecture::stacked(Inputs::Dense(1), 16, Outputs::Value, &Stack::default());
        let tensors = [vec![0.0; 16], vec![0.0; 16]];
        let mut blocks = [Block::new(&architecture.inputs, &architecture.stages(), 0, &tensors, 1)];
        let mut clock = Clock::START;
        let gradient = blocks[0].linear.biases.learnt.gradient.row_mut(0);
        gradient.iter_mut().zip(0..).for_each(|(gradient, power)| *gradient = 0.1f32.powi(power));
        for _ in 0..80_000 {
            assert!(clock.tick(&crate::tests::ADAM, 1.0).apply(SimdLevel::best(), &mut blocks));
            let biases = &mut blocks[0].linear.biases.learnt;
            assert!(!biases.mean.values().iter().chain(biases.square.values()).any(|moment| moment.is_subnormal()));
            biases.gradient.clear(1);
        }
        let biases = &blocks[0].linear.biases.learnt;
        assert!(biases.values.row(0)[0] < 0.0 && biases.square.row(0)[0] == 0.0);
    }
}
