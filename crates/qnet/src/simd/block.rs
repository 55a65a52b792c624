//! A layer with weights, together with the LayerNorm and the ReLU that follow it and work in place on its outputs.

use qsweep_core::GridShape;
use qsweep_core::model::{Inputs, Layer, OneHot, Stage};

use super::kernels::{Scalars, SimdLevel};
use super::layers::convolution::{Convolution, Geometry};
use super::layers::flatten::Flatten;
use super::layers::layer_norm::LayerNorm;
use super::layers::linear::Linear;
use super::layers::one_hot::SparseInputs;
use super::layers::relu::Relu;
use super::layers::weights::Layout;
use super::parameters::Parameters;
use super::shortcuts::live_units;
use super::shortcuts::shared_patches::SharedPatches;
use super::signal::Signal;
use crate::{Batch, Packing};

/// With this many outputs, the last layer goes forward as any other does. That rounds differently, so a new number here
/// changes runs.
const MANY_OUTPUTS: usize = 80;

pub struct Block {
    pub feed: Feed,
    pub linear: Linear,
    pub norm: Option<Box<LayerNorm>>,
    pub relu: Option<Relu>,
    pub outputs: Signal,
    /// Whether the layer's own passes can apply its ReLU as they go.
    fuses_relu: bool,
}

/// How a block's inputs reach its weights.
pub enum Feed {
    /// The observations, as they are.
    Dense,
    /// The observations, some of whose numbers are one-hot.
    OneHot(Vec<Option<OneHot>>, SparseInputs),
    /// The patches of the observations.
    Grid(Box<GridFeed>),
    /// The outputs of the block before.
    Hidden,
    /// The patches of the convolution before.
    Convolution(Box<Convolution>),
    /// All the cells of the convolution before.
    Flatten(Flatten),
}

pub struct GridFeed {
    shape: GridShape,
    scale: f32,
    convolution: Convolution,
    shared: Option<SharedPatches>,
    /// The patches of the last batch, if it took that shortcut.
    sparse: SparseInputs,
    is_sparse: bool,
}

/// The observations of the last batch, end to end.
pub struct Observations {
    pub width: usize,
    pub numbers: Vec<f32>,
}

impl Observations {
    #[inline(always)]
    fn unpack(&mut self, batch: Batch) -> &[f32] {
        batch.unpack(self.width, &mut self.numbers);
        &self.numbers[..batch.picks.len() * self.width]
    }
}

impl Block {
    /// The block of the stage at `index`, which has weights. `tensors` starts with that stage's.
    pub fn new(inputs: &Inputs, stages: &[Stage], index: usize, tensors: &[Vec<f32>], batch: usize) -> Self {
        let stage = &stages[index];
        let geometry = Geometry::of(stage);
        let feed = match (stages[..index].last(), inputs, geometry) {
            (None, &Inputs::Grid { shape, scale }, Some(geometry)) => Feed::Grid(Box::new(GridFeed {
                shape,
                scale,
                convolution: Convolution::new(geometry, batch),
                shared: SharedPatches::new(geometry, batch).filter(|_| !shape.channels_first && scale == 1.0),
                sparse: SparseInputs::default(),
                is_sparse: false,
            })),
            (None, Inputs::OneHot(parts), _) => Feed::OneHot(parts.clone(), SparseInputs::default()),
            (None, ..) => Feed::Dense,
            (Some(_), _, Some(geometry)) => Feed::Convolution(Convolution::new(geometry, batch).into()),
            (Some(Stage { layer: Layer::Flatten, input, .. }), ..) => {
                Feed::Flatten(Flatten::new(input.width, stage.output.width, batch))
            }
            (Some(_), ..) => Feed::Hidden,
        };
        let follows =
            |layer| stages[index + 1..].iter().take_while(|stage| !has_weights(stage)).any(|next| next.layer == layer);
        let is_last = !stages[index + 1..].iter().any(has_weights);
        let layout = match feed {
            Feed::Dense | Feed::OneHot(..) | Feed::Grid(_) | Feed::Flatten(_) => Layout::ByInput,
            Feed::Hidden if is_last && stage.output.width < MANY_OUTPUTS => Layout::ByUnit,
            Feed::Hidden | Feed::Convolution(_) => Layout::Both,
        };
        let (own_tensors, later_tensors) = tensors.split_at(stage.tensors.len());
        let rows = batch * stage.output.cells();
        Self {
            fuses_relu: follows(Layer::Relu) && !follows(Layer::LayerNorm) && !matches!(feed, Feed::Flatten(_)),
            feed,
            linear: Linear::new(stage, layout, own_tensors),
            norm: follows(Layer::LayerNorm).then(|| LayerNorm::new(&later_tensors[0], &later_tensors[1], rows).into()),
            relu: follows(Layer::Relu).then(|| Relu::new(stage.output.width, rows)),
            outputs: Signal::new(rows, stage.output.width),
        }
    }

    /// The forward pass of the first block.
    #[inline(always)]
    pub fn forward_first(&mut self, level: SimdLevel, batch: Batch, observations: &mut Observations) {
        let then_relu = self.fuses_relu;
        let Self { feed, linear, outputs, .. } = self;
        match feed {
            Feed::OneHot(parts, inputs) => {
                inputs.encode(parts, observations.unpack(batch));
                inputs.forward(level, linear, outputs, then_relu);
            }
            Feed::Grid(grid) => grid.forward(level, (batch, observations), linear, outputs, then_relu),
            _ => {
                let width = observations.width;
                let inputs = Scalars::packed(observations.unpack(batch), batch.picks.len(), width);
                linear.forward(level, inputs, outputs, then_relu);
            }
        }
        self.activate(level);
    }

    /// The backward pass of the first block, after [`Self::backward_activation`].
    #[inline(always)]
    pub fn backward_first(&mut self, level: SimdLevel, observations: &Observations) {
        let Self { feed, linear, outputs, .. } = self;
        match feed {
            Feed::OneHot(_, inputs) => inputs.backward(level, linear, outputs),
            Feed::Grid(grid) if grid.is_sparse => grid.sparse.backward(level, linear, outputs),
            Feed::Grid(grid) => grid.convolution.backward(level, linear, outputs, None),
            _ => {
                let inputs = Scalars::packed(&observations.numbers, outputs.rows, observations.width);
                linear.backward_first(level, &outputs.deltas, inputs);
            }
        }
    }

    /// The forward pass of a later block.
    #[inline(always)]
    pub fn forward(&mut self, level: SimdLevel, inputs: &mut Signal) {
        let then_relu = self.fuses_relu;
        let Self { feed, linear, outputs, .. } = self;
        match feed {
            Feed::Convolution(convolution) => {
                convolution.take_cells(inputs);
                convolution.forward(level, linear, outputs, then_relu);
            }
            Feed::Flatten(flatten) => flatten.forward(level, linear, inputs, outputs),
            _ => {
                // About half of a ReLU's outputs are zero, and the product leaves most of those out.
                inputs.zeros.find(level, &inputs.values, inputs.rows);
                let inputs = Scalars::skipping(&inputs.zeros, &inputs.values, 0..inputs.rows);
                linear.forward(level, inputs, outputs, then_relu);
            }
        }
        self.activate(level);
    }

    /// The backward pass of a later block, after [`Self::backward_activation`].
    #[inline(always)]
    pub fn backward(&mut self, level: SimdLevel, inputs: &mut Signal) {
        let can_skip_idle_units = self.can_skip_idle_units();
        let Self { feed, linear, outputs, relu, .. } = self;
        match (feed, relu) {
            (Feed::Convolution(convolution), _) => convolution.backward(level, linear, outputs, Some(inputs)),
            (Feed::Flatten(flatten), _) => flatten.backward(level, linear, inputs, outputs),
            (_, Some(relu)) if can_skip_idle_units => live_units::backward(level, linear, relu, outputs, inputs),
            _ => linear.backward(level, Scalars::of(&outputs.deltas, outputs.rows), inputs),
        }
    }

    /// Whether only the units that a sample turns on have deltas. LayerNorm spreads them to all.
    #[inline(always)]
    pub fn can_skip_idle_units(&self) -> bool {
        matches!(self.feed, Feed::Hidden) && self.fuses_relu
    }

    #[inline(always)]
    fn activate(&mut self, level: SimdLevel) {
        // An infinite input times the padding's zero weights is NaN.
        self.outputs.values.clear_padding(level, self.outputs.rows);
        if let Some(norm) = &mut self.norm {
            norm.forward_with_relu(level, &mut self.outputs);
        } else if self.relu.is_some() && !self.fuses_relu {
            Relu::forward(level, &mut self.outputs);
        }
    }

    /// Goes back through the ReLU and the LayerNorm, and fills in the gradient of the biases.
    #[inline(always)]
    pub fn backward_activation(&mut self, level: SimdLevel) {
        let Self { linear, norm, relu, outputs, .. } = self;
        match (relu, norm) {
            (Some(relu), Some(norm)) => {
                relu.backward::<true>(level, outputs, norm.shift_gradient());
                norm.backward(level, outputs);
                linear.backward_biases(level, outputs);
            }
            (Some(relu), None) => relu.backward::<true>(level, outputs, linear.biases.learnt.gradient.row_mut(0)),
            (None, _) => linear.backward_biases(level, outputs),
        }
    }

    /// The tensors of the block's stages, in order.
    pub fn tensors(&self) -> impl Iterator<Item = Vec<f32>> {
        self.linear.tensors().chain(self.norm.iter().flat_map(|norm| norm.tensors()))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameters> {
        let linear = self.linear.weights.parameters().chain(self.linear.biases.parameters());
        linear.chain(self.norm.as_ref().map(|norm| &norm.parameters))
    }

    /// The same ones in the same order. An array costs far less than chained iterators, once for every update.
    #[inline(always)]
    pub fn parameters_mut(&mut self) -> [Option<&mut Parameters>; 5] {
        let [weights, weight_noise] = self.linear.weights.parameters_mut();
        let [biases, bias_noise] = self.linear.biases.parameters_mut();
        [weights, weight_noise, biases, bias_noise, self.norm.as_mut().map(|norm| &mut norm.parameters)]
    }
}

impl GridFeed {
    #[inline(never)]
    fn forward(
        &mut self,
        level: SimdLevel,
        (batch, observations): (Batch, &mut Observations),
        linear: &Linear,
        outputs: &mut Signal,
        then_relu: bool,
    ) {
        let shared = self.shared.as_mut().filter(|_| batch.packing == Packing::Bits);
        self.is_sparse = shared.is_some();
        if let Some(shared) = shared {
            shared.find(batch, &mut self.sparse, &mut outputs.cells);
            self.sparse.forward(level, linear, outputs, then_relu);
        } else {
            self.convolution.take_observations(observations.unpack(batch), self.shape, self.scale);
            self.convolution.forward(level, linear, outputs, then_relu);
        }
    }
}

/// Whether a block starts at this stage.
pub fn has_weights(stage: &Stage) -> bool {
    // No wildcard here, since a new kind of layer must not be passed over in silence.
    match stage.layer {
        Layer::Convolution { .. } | Layer::Linear { .. } => true,
        Layer::Flatten | Layer::LayerNorm | Layer::Relu | Layer::Dueling => false,
    }
}

/// The parameters of all the blocks, in order.
pub fn each_parameters(blocks: &mut [Block]) -> impl Iterator<Item = &mut Parameters> {
    blocks.iter_mut().flat_map(Block::parameters_mut).flatten()
}
