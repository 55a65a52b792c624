//! The SIMD path against candle, and against itself at every level, on random shapes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Architecture, Backend, Batch, Inputs, Network, Optimizer, SimdLevel};

const SAMPLES: usize = 90;

struct Case {
    architecture: Architecture,
    tensors: Vec<Vec<f32>>,
    optimizer: Optimizer,
    table: Vec<f32>,
    batches: Vec<Vec<u32>>,
}

impl Case {
    fn random(seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let widest = if seed.is_multiple_of(10) { 170 } else { 45 };
        let architecture = Architecture {
            inputs: if rng.random_bool(0.3) {
                Inputs::OneHot(rng.random_range(1..40))
            } else {
                Inputs::Dense(rng.random_range(1..11))
            },
            hidden: (0..rng.random_range(0..4)).map(|_| rng.random_range(1..widest)).collect(),
            outputs: rng.random_range(1..8),
            layer_norm: rng.random_bool(0.3),
            dueling: rng.random_bool(0.3),
        };
        let tensors = architecture.initial_tensors(|| rng.random());
        let input = |_| match architecture.inputs {
            Inputs::OneHot(states) => rng.random_range(0..states) as f32,
            Inputs::Dense(_) => rng.random_range(-1.0..1.0),
        };
        let table = (0..SAMPLES * architecture.inputs.width()).map(input).collect();
        // Sizes vary within a case, so that anything left over from a larger batch shows.
        let batches = (0..4)
            .map(|_| (0..rng.random_range(1..70)).map(|_| rng.random_range(0..SAMPLES as u32)).collect())
            .collect();
        let optimizer = Optimizer { learning_rate: 1e-3, max_gradient_norm: rng.random_bool(0.5).then_some(0.5) };
        Self { architecture, tensors, optimizer, table, batches }
    }

    fn batch<'a>(&'a self, picks: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.table, stride: self.architecture.inputs.width(), picks }
    }

    fn network(&self, backend: Backend) -> Network {
        Network::new(&self.architecture, &self.tensors, backend, SAMPLES)
    }

    /// The network after a step of regression on each batch.
    fn trained(&self, backend: Backend) -> Network {
        let mut network = self.network(backend);
        for picks in &self.batches {
            network.predict(self.batch(&picks[..1]));
            assert!(network.fit(self.batch(picks), &self.optimizer, |outputs, gradients| {
                for (index, (gradient, output)) in gradients.iter_mut().zip(outputs).enumerate() {
                    *gradient = (output - (index % 5) as f32) / picks.len() as f32;
                }
            }));
        }
        network
    }

    fn outputs(&self, network: &mut Network) -> Vec<f32> {
        network.predict(self.batch(&Vec::from_iter(0..SAMPLES as u32))).to_vec()
    }
}

fn simd() -> Backend {
    Backend::Simd(SimdLevel::best())
}

fn levels() -> Vec<SimdLevel> {
    [SimdLevel::available(), vec![SimdLevel::best().with_sixteen_lanes()]].concat()
}

fn largest_difference(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).max_by(f32::total_cmp).unwrap()
}

#[test]
fn simd_agrees_with_candle_before_and_after_training() {
    let mut compared = 0;
    for seed in 0..200 {
        let case = Case::random(seed);
        let [ours, candle] = [simd(), Backend::Candle].map(|backend| case.outputs(&mut case.network(backend)));
        assert!(largest_difference(&ours, &candle) < 2e-5, "seed {seed}: {:?}", case.architecture);
        // Where a gradient is zero in exact arithmetic, Adam scales rounding noise up to whole steps. That
        // is so for a LayerNorm over one or two units, whose output hardly depends on its input.
        if case.architecture.layer_norm && case.architecture.hidden.iter().any(|&units| units <= 2) {
            continue;
        }
        let [ours, candle] = [simd(), Backend::Candle].map(|backend| case.trained(backend).tensors().concat());
        // A twentieth of one step of Adam.
        assert!(largest_difference(&ours, &candle) < 5e-5, "seed {seed}: {:?}", case.architecture);
        assert!(largest_difference(&ours, &case.tensors.concat()) > 5e-4);
        compared += 1;
    }
    assert!(compared > 180);
}

#[test]
fn rounding_moves_no_weight_whose_gradient_is_zero() {
    let mut unmoved = 0;
    for seed in 0..200 {
        // In layers this narrow, some samples turn no unit on and some units are never on together.
        let (mut case, mut rng) = (Case::random(seed), Xoshiro256PlusPlus::seed_from_u64(seed));
        case.architecture = Architecture { hidden: vec![4, 2], layer_norm: false, ..case.architecture };
        case.tensors = case.architecture.initial_tensors(|| rng.random());
        case.tensors[0].iter_mut().for_each(|weight| *weight *= 10.0);
        let [ours, candle] = [simd(), Backend::Candle].map(|backend| case.trained(backend).tensors().concat());
        for ((start, ours), candle) in case.tensors.concat().into_iter().zip(ours).zip(candle) {
            assert!(candle != start || ours == start, "seed {seed}: {:?}", case.architecture);
            unmoved += usize::from(candle == start);
        }
    }
    assert!(unmoved > 1000);
}

#[test]
fn every_level_and_width_gives_the_same_bits() {
    let levels = levels();
    for seed in 0..200 {
        let case = Case::random(seed);
        let result = |&level: &SimdLevel| {
            let mut network = case.trained(Backend::Simd(level));
            let numbers = network.tensors().concat().into_iter().chain(case.outputs(&mut network));
            numbers.map(f32::to_bits).collect::<Vec<_>>()
        };
        let results: Vec<_> = levels.iter().map(result).collect();
        assert!(results.iter().all(|result| *result == results[0]), "seed {seed}: {:?}", case.architecture);
    }
}

#[test]
fn an_overflow_shows_alike_at_every_level_and_width() {
    let (levels, mut reported) = (levels(), 0);
    for seed in 0..400 {
        let mut case = Case::random(seed);
        // Mostly negative weights turn an infinite activation back into zeros, which leaves only the padding wrong.
        for (tensor, scale) in case.tensors.iter_mut().zip([1e20, 1.0, 1e20]) {
            tensor.iter_mut().for_each(|weight| *weight *= scale);
        }
        case.tensors.iter_mut().skip(4).flatten().for_each(|weight| *weight = -weight.abs());
        let result = |&level: &SimdLevel| {
            let mut network = case.network(Backend::Simd(level));
            let outputs: Vec<_> = case.outputs(&mut network).iter().map(|output| format!("{output}")).collect();
            (outputs, network.fit(case.batch(&case.batches[0]), &case.optimizer, |_, gradients| gradients.fill(1.0)))
        };
        let results: Vec<_> = levels.iter().map(result).collect();
        assert!(results.iter().all(|result| *result == results[0]), "seed {seed}: {:?}", case.architecture);
        reported += usize::from(!results[0].1);
    }
    assert!((50..350).contains(&reported), "{reported}");
}

#[test]
fn a_sample_has_the_same_outputs_alone_as_in_a_batch() {
    for seed in 0..100 {
        let case = Case::random(seed);
        let mut network = case.trained(simd());
        let alone: Vec<_> = case
            .table
            .chunks(case.architecture.inputs.width())
            .flat_map(|sample| network.predict(Batch::one(sample)).to_vec())
            .collect();
        assert_eq!(alone, case.outputs(&mut network), "seed {seed}");
    }
}

#[test]
fn an_infinite_sample_spoils_no_later_one() {
    for (level, hidden) in levels().into_iter().flat_map(|level| [(level, 12), (level, 128)]) {
        let architecture = Architecture {
            inputs: Inputs::Dense(1),
            hidden: vec![hidden],
            outputs: 2,
            layer_norm: true,
            dueling: false,
        };
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut network =
            Network::new(&architecture, &architecture.initial_tensors(|| rng.random()), Backend::Simd(level), 1);
        let [before, spoilt, after] =
            [0.5, f32::INFINITY, 0.5].map(|input| network.predict(Batch::one(&[input])).to_vec());
        assert!(spoilt[0].is_nan() && before == after, "{hidden} units at {level:?}");
    }
}

#[test]
fn a_follower_moves_only_when_told() {
    for backend in [simd(), Backend::Candle] {
        let case = Case::random(3);
        let (mut follower, mut leader) = (case.network(backend), case.trained(backend));
        let (start, goal) = (follower.tensors().concat(), leader.tensors().concat());
        follower.follow(&leader, 0.25);
        let expected: Vec<_> = start.iter().zip(&goal).map(|(start, goal)| start + 0.25 * (goal - start)).collect();
        assert!(largest_difference(&follower.tensors().concat(), &expected) < 1e-6);

        follower.follow(&leader, 1.0);
        leader.fit(case.batch(&[0]), &case.optimizer, |_, gradients| gradients.fill(1.0));
        assert_eq!(follower.tensors().concat(), goal);
        assert_ne!(leader.tensors().concat(), goal);
    }
}

#[test]
fn parameters_that_stop_being_finite_are_reported() {
    for backend in [simd(), Backend::Candle] {
        let case = Case::random(3);
        let batch = case.batch(&[0]);
        assert!(!case.network(backend).fit(batch, &case.optimizer, |_, gradients| gradients.fill(f32::INFINITY)));
    }
}
