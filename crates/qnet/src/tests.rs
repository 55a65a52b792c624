//! The SIMD path against candle, and against itself at every level, on random networks.

use qsweep_core::model::{Architecture, Inputs, Layer, OneHot, Outputs, Stack};
use qsweep_core::{Archive, GridShape, Purpose, Stream};

use crate::{Backend, Batch, InitialWeights, Network, Optimizer, Packing, Rule, SimdLevel, initial_tensors};

const SAMPLES: usize = 90;

pub(crate) const ADAM: Optimizer = Optimizer {
    rule: Rule::Adam,
    learning_rate: 1e-3,
    epsilon: 1e-8,
    rmsprop_decay: 0.95,
    weight_decay: 0.0,
    max_gradient_norm: None,
};

/// An emulator or a memory checker runs fewer cases.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("QSWEEP_TEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

struct Case {
    architecture: Architecture,
    tensors: Vec<Vec<f32>>,
    optimizer: Optimizer,
    packing: Packing,
    observations: Vec<Vec<f32>>,
    table: Vec<f32>,
    batches: Vec<Vec<u32>>,
}

/// Every third seed has convolutions, and every other one of those has bits for inputs.
fn random_inputs(seed: u64, stream: &mut Stream) -> (Inputs, Packing, Vec<Layer>) {
    let mut count = |most: usize| 1 + stream.below(most);
    match seed % 6 {
        0 | 1 => (Inputs::Dense(count(20)), Packing::Floats, Vec::new()),
        3 => (Inputs::OneHot(vec![Some(OneHot { first: 0, count: count(40) })]), Packing::Floats, Vec::new()),
        4 => {
            let parts = vec![Some(OneHot { first: -2, count: count(9) }), None, Some(OneHot { first: 1, count: 3 })];
            (Inputs::OneHot(parts), Packing::Floats, Vec::new())
        }
        kind => {
            let channels_first = kind == 5 && count(2) == 1;
            let shape = GridShape { rows: 5 + count(3), columns: 5 + count(3), channels: count(11), channels_first };
            let first = Layer::Convolution { filters: 2 + count(18), size: 1 + count(2), stride: count(2) };
            let second = Layer::Convolution { filters: 2 + count(9), size: count(2), stride: count(2) };
            let (packing, scale) = if kind == 2 { (Packing::Bits, 1.0) } else { (Packing::Bytes, 1.0 / 255.0) };
            (Inputs::Grid { shape, scale }, packing, [first, second][..count(2)].to_vec())
        }
    }
}

impl Case {
    fn random(seed: u64) -> Self {
        Self::with(seed, |_| ())
    }

    fn with(seed: u64, change: impl FnOnce(&mut Stack)) -> Self {
        let mut stream = Stream::new(seed, Purpose::Weights);
        let (inputs, packing, convolutions) = random_inputs(seed, &mut stream);
        let widest = if seed % 20 == 7 { 300 } else { 45 };
        let hidden: Vec<_> = (0..stream.below(4)).map(|_| 1 + stream.below(widest)).collect();
        let [layer_norm, noisy, dueling, clips, decays] =
            [0.3, 0.2, 0.3, 0.5, 0.2].map(|chance| stream.unit() < chance);
        let mut stack = Stack { convolutions: &convolutions, hidden: &hidden, layer_norm, noisy, dueling };
        change(&mut stack);
        let actions = 1 + stream.below(if seed % 5 == 4 { 300 } else { 7 });
        let outputs = if seed % 5 == 3 { Outputs::Quantile { atoms: 1 + stream.below(20) } } else { Outputs::Value };
        let architecture = Architecture::stacked(inputs, actions, outputs, &stack);

        let number = |place: usize, stream: &mut Stream| match (&architecture.inputs, packing) {
            (Inputs::OneHot(parts), _) if let Some(OneHot { first, count }) = parts[place] => {
                (first + stream.below(count) as i64) as f32
            }
            (_, Packing::Floats) => stream.between(-1.0, 1.0) as f32,
            (_, Packing::Bytes) => stream.below(256) as f32,
            (_, Packing::Bits) => f32::from(stream.unit() < 0.03),
        };
        let width = architecture.inputs.width();
        let observations: Vec<Vec<f32>> =
            (0..SAMPLES).map(|_| (0..width).map(|place| number(place, &mut stream)).collect()).collect();
        let mut table = vec![0.0; SAMPLES * packing.words(width)];
        table.chunks_mut(packing.words(width)).zip(&observations).for_each(|(words, each)| packing.pack(each, words));
        // Sizes vary within a case, so that anything left over from a larger batch shows.
        let batches = (0..4).map(|_| (0..=stream.below(70)).map(|_| stream.below(SAMPLES) as u32).collect()).collect();
        let optimizer = Optimizer {
            rule: [Rule::Adam, Rule::RAdam, Rule::RmsProp, Rule::CenteredRmsProp][stream.below(4)],
            // With a smaller one, a step would scale the rounding of a tiny gradient up to its own size.
            epsilon: 1e-4,
            max_gradient_norm: clips.then_some(0.5),
            weight_decay: if decays { 0.01 } else { 0.0 },
            ..ADAM
        };
        let tensors = initial_tensors(&architecture, InitialWeights::Uniform, &mut stream);
        Self { architecture, tensors, optimizer, packing, observations, table, batches }
    }

    fn batch<'a>(&'a self, picks: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.table, packing: self.packing, stride: self.table.len() / SAMPLES, picks }
    }

    fn network(&self, backend: Backend) -> Network {
        Network::new(&self.architecture, &self.tensors, backend, SAMPLES)
    }

    /// A step of regression on these samples.
    fn fit(&self, network: &mut Network, picks: &[u32]) -> bool {
        network.draw_noise(&mut Stream::new(picks.len() as u64, Purpose::Noise));
        network.predict(self.batch(&picks[..1]));
        let taken: Vec<_> = picks.iter().map(|pick| pick * 7 % self.architecture.actions as u32).collect();
        network.fit(self.batch(picks), &taken, &self.optimizer, |outputs, deltas| {
            for (index, (delta, output)) in deltas.iter_mut().zip(outputs).enumerate() {
                *delta = (output - (index % 5) as f32) / outputs.len() as f32;
            }
        })
    }

    fn trained(&self, backend: Backend) -> Network {
        let mut network = self.network(backend);
        self.batches.iter().for_each(|picks| assert!(self.fit(&mut network, picks)));
        network
    }

    fn outputs(&self, network: &mut Network) -> Vec<f32> {
        network.predict(self.batch(&Vec::from_iter(0..SAMPLES as u32))).to_vec()
    }
}

/// Few random networks have a layer that is five to eight of the widest vectors across, or whose terms come in
/// several stretches.
fn wide_cases() -> impl Iterator<Item = Case> {
    const HIDDEN: [&[usize]; 5] = [&[70, 80], &[90, 96], &[100, 112], &[128, 120], &[260, 130, 20]];
    // These seeds have plain observations and few actions, so that the shortcuts are taken.
    HIDDEN
        .into_iter()
        .zip(0..)
        .map(|(hidden, number)| Case::with(30 * number, |stack| *stack = Stack { hidden, ..Stack::default() }))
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
    let mut moved = 0;
    for (number, case) in seeds(240).map(Case::random).chain(wide_cases()).enumerate() {
        let [ours, candle] = [simd(), Backend::Candle].map(|backend| case.outputs(&mut case.network(backend)));
        assert!(largest_difference(&ours, &candle) < 2e-5, "case {number}: {:?}", case.architecture);
        // A LayerNorm over one or two units hardly depends on its input, so the gradient before it is all rounding.
        let stages = case.architecture.stages();
        if stages.iter().any(|stage| stage.layer == Layer::LayerNorm && stage.input.width <= 2) {
            continue;
        }
        let [ours, candle] = [simd(), Backend::Candle].map(|backend| case.trained(backend).tensors().concat());
        // A twentieth of one step.
        assert!(largest_difference(&ours, &candle) < 5e-5, "case {number}: {:?}", case.architecture);
        moved += u64::from(largest_difference(&ours, &case.tensors.concat()) > 5e-4);
    }
    assert!(moved > seeds(240).end * 3 / 4);
}

#[test]
fn rounding_moves_no_weight_whose_gradient_is_zero() {
    let mut unmoved = 0;
    for seed in seeds(200).map(|seed| 30 * seed + [0, 1, 21][seed as usize % 3]) {
        // In layers this narrow, some samples turn no unit on and some units are never on together.
        let mut case = Case::with(seed, |stack| *stack = Stack { hidden: &[4, 2], ..Stack::default() });
        case.optimizer = ADAM;
        case.tensors[0].iter_mut().for_each(|weight| *weight *= 10.0);
        let [ours, candle] = [simd(), Backend::Candle].map(|backend| case.trained(backend).tensors().concat());
        for ((start, ours), candle) in case.tensors.concat().into_iter().zip(ours).zip(candle) {
            assert!(candle != start || ours == start, "seed {seed}: {:?}", case.architecture);
            unmoved += u64::from(candle == start);
        }
    }
    assert!(unmoved > 5 * seeds(200).end);
}

#[test]
fn every_level_and_width_gives_the_same_bits() {
    let levels = levels();
    for (number, case) in seeds(120).map(Case::random).chain(wide_cases()).enumerate() {
        let result = |&level: &SimdLevel| {
            let mut network = case.trained(Backend::Simd(level));
            let values = network.values(case.batch(&case.batches[0])).to_vec();
            let numbers = [network.tensors().concat(), case.outputs(&mut network), values].concat();
            numbers.into_iter().map(f32::to_bits).collect::<Vec<_>>()
        };
        let results: Vec<_> = levels.iter().map(result).collect();
        assert!(results.iter().all(|result| *result == results[0]), "case {number}: {:?}", case.architecture);
    }
}

#[test]
fn an_overflow_shows_alike_at_every_level_and_width() {
    let (levels, mut reported) = (levels(), 0);
    for seed in seeds(240) {
        let mut case = Case::with(seed, |stack| stack.noisy = false);
        // Mostly negative weights turn an infinite activation back into zeros, which leaves only the padding wrong.
        for (tensor, scale) in case.tensors.iter_mut().zip([1e20, 1.0, 1e20]) {
            tensor.iter_mut().for_each(|weight| *weight *= scale);
        }
        case.tensors.iter_mut().skip(4).flatten().for_each(|weight| *weight = -weight.abs());
        let result = |&level: &SimdLevel| {
            let mut network = case.network(Backend::Simd(level));
            let outputs = network.predict(case.batch(&case.batches[0]));
            let outputs: Vec<_> = outputs.iter().map(|output| (!output.is_nan()).then_some(*output)).collect();
            (outputs, case.fit(&mut network, &case.batches[0]))
        };
        let results: Vec<_> = levels.iter().map(result).collect();
        assert!(results.iter().all(|result| *result == results[0]), "seed {seed}: {:?}", case.architecture);
        reported += u64::from(!results[0].1);
    }
    assert!(0 < reported && reported < seeds(240).end, "{reported}");
}

#[test]
fn a_sample_has_the_same_outputs_alone_and_unpacked_as_in_a_batch() {
    for seed in seeds(120) {
        let case = Case::random(seed);
        let mut network = case.trained(simd());
        let alone: Vec<_> =
            case.observations.iter().flat_map(|each| network.predict(Batch::one(each)).to_vec()).collect();
        assert_eq!(alone, case.outputs(&mut network), "seed {seed}");
    }
}

#[test]
fn a_restored_network_goes_on_as_the_saved_one() {
    for (seed, backend) in seeds(30).flat_map(|seed| [(seed, simd()), (seed, Backend::Candle)]) {
        let case = Case::random(seed);
        let mut networks = [case.trained(backend), case.network(backend)];
        let mut bytes = Vec::new();
        networks[0].checkpoint(&mut Archive::saving(&mut bytes));
        networks[1].checkpoint(&mut Archive::restoring(&mut bytes.as_slice()));
        let [saved, restored] = networks.map(|mut network| {
            let before = case.outputs(&mut network);
            case.fit(&mut network, &case.batches[0]);
            (before, network.tensors())
        });
        assert!(saved == restored, "seed {seed} on {backend:?}");
    }
}

#[test]
fn an_infinite_sample_spoils_no_later_one() {
    for (level, hidden) in levels().into_iter().flat_map(|level| [(level, 12), (level, 128)]) {
        let stack = Stack { hidden: &[hidden], layer_norm: true, ..Stack::default() };
        let architecture = Architecture::stacked(Inputs::Dense(1), 2, Outputs::Value, &stack);
        let tensors = initial_tensors(&architecture, InitialWeights::Uniform, &mut Stream::new(0, Purpose::Weights));
        let mut network = Network::new(&architecture, &tensors, Backend::Simd(level), 1);
        let [before, spoilt, after] =
            [0.5, f32::INFINITY, 0.5].map(|input| network.predict(Batch::one(&[input])).to_vec());
        assert!(spoilt[0].is_nan() && before == after, "{hidden} units at {level:?}");
    }
}

#[test]
fn a_follower_moves_only_when_told() {
    for (seed, backend) in [2, 3, 7].into_iter().flat_map(|seed| [(seed, simd()), (seed, Backend::Candle)]) {
        let case = Case::random(seed);
        let (mut follower, mut leader) = (case.network(backend), case.trained(backend));
        let (start, goal) = (follower.tensors().concat(), leader.tensors().concat());
        follower.follow(&leader, 0.25);
        let expected: Vec<_> = start.iter().zip(&goal).map(|(start, goal)| start + 0.25 * (goal - start)).collect();
        assert!(largest_difference(&follower.tensors().concat(), &expected) < 1e-6);

        let mut follower = case.network(backend);
        follower.follow(&leader, 1.0);
        case.fit(&mut leader, &[0]);
        assert_eq!(follower.tensors().concat(), goal);
        assert_ne!(leader.tensors().concat(), goal);
    }
}

#[test]
fn parameters_that_stop_being_finite_are_reported() {
    for backend in [simd(), Backend::Candle] {
        let case = Case::random(3);
        assert!(!case.network(backend).fit(case.batch(&[0]), &[0], &ADAM, |_, deltas| deltas.fill(f32::INFINITY)));
    }
}

#[test]
fn orthogonal_weights_are_orthogonal_either_way_round() {
    let architecture =
        Architecture::stacked(Inputs::Dense(3), 2, Outputs::Value, &Stack { hidden: &[5], ..Stack::default() });
    let tensors = initial_tensors(&architecture, InitialWeights::Orthogonal, &mut Stream::new(0, Purpose::Weights));
    for (a, b) in [(0, 0), (0, 1), (1, 1)] {
        let of_columns: f32 = tensors[0].chunks(3).map(|row| row[a] * row[b]).sum();
        let of_rows: f32 = (0..5).map(|column| tensors[2][5 * a + column] * tensors[2][5 * b + column]).sum();
        assert!([of_columns, of_rows].iter().all(|dot| (dot - 2.0 * f32::from(a == b)).abs() < 1e-6));
    }
    assert_eq!(tensors[1], [0.0; 5]);
}
