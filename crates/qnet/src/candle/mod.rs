//! The network on candle-nn's layers and autograd.

mod descent;

use candle_core::{Device, Module, Result, Tensor, Var};
use candle_nn::{Conv2d, Conv2dConfig, Linear};
use qsweep_core::Archive;
use qsweep_core::model::{Architecture, Inputs, LAYER_NORM_EPSILON, Layer};

use crate::noise::Noise;
use crate::{Batch, Optimizer};
use descent::Descent;

pub(crate) struct CandleNetwork {
    inputs: Inputs,
    layers: Vec<(Layer, Vec<Var>)>,
    /// That of each noisy layer, or none at all.
    noise: Vec<Noise>,
    descent: Descent,
    /// The last forward pass, with its graph.
    outputs: Option<Tensor>,
}

impl CandleNetwork {
    pub fn new(architecture: &Architecture, tensors: &[Vec<f32>]) -> Result<Self> {
        let mut tensors = tensors.iter();
        let mut layers = Vec::new();
        for stage in architecture.stages() {
            let shapes = stage.tensors.into_iter().zip(&mut tensors);
            let parameters = shapes.map(|(shape, values)| Var::from_slice(values, shape.dimensions, &Device::Cpu));
            layers.push((stage.layer, parameters.collect::<Result<Vec<_>>>()?));
        }
        let descent = Descent::new(layers.iter().flat_map(|(_, parameters)| parameters))?;
        Ok(Self { inputs: architecture.inputs.clone(), layers, noise: Vec::new(), descent, outputs: None })
    }

    pub fn set_noise(&mut self, noise: Option<&[Noise]>) {
        self.noise = noise.unwrap_or_default().to_vec();
    }

    /// A grid has the axes sample, row, column and channel.
    pub fn forward(&mut self, inputs: Batch, outputs: &mut [f32]) -> Result<()> {
        let mut x = self.encode(inputs)?;
        let mut noise = self.noise.iter();
        for (layer, parameters) in &self.layers {
            let parameter = |index: usize| parameters[index].as_tensor().clone();
            x = match *layer {
                Layer::Convolution { size, stride, .. } => {
                    // candle's gradient needs the filters to reach the last row and column exactly.
                    let reached = |side: usize| side - (side - size) % stride;
                    let (_, rows, columns, _) = x.dims4()?;
                    let x = x.narrow(1, 0, reached(rows))?.narrow(2, 0, reached(columns))?;
                    let config = Conv2dConfig { stride, ..Conv2dConfig::default() };
                    let convolution = Conv2d::new(parameter(0), Some(parameter(1)), config);
                    convolution.forward(&x.permute((0, 3, 1, 2))?.contiguous()?)?.permute((0, 2, 3, 1))?
                }
                Layer::Flatten => x.flatten_from(1)?,
                Layer::Linear { noisy, .. } => {
                    let mut weights = parameter(0);
                    let mut biases = parameter(1);
                    if let Some(Noise { inputs, units }) = noisy.then(|| noise.next()).flatten() {
                        let [inputs, units] = [inputs, units].map(|noise| Tensor::new(noise.as_slice(), &Device::Cpu));
                        let units = units?;
                        weights = (weights + parameter(2) * units.unsqueeze(1)?.broadcast_mul(&inputs?)?)?;
                        biases = (biases + parameter(3) * units)?;
                    }
                    Linear::new(weights, Some(biases)).forward(&x)?
                }
                // The fused LayerNorm records no gradient.
                Layer::LayerNorm => {
                    candle_nn::ops::layer_norm_slow(&x, &parameter(0), &parameter(1), LAYER_NORM_EPSILON)?
                }
                Layer::Relu => x.relu()?,
                // Both backends leave this to `Network`.
                Layer::Dueling => x,
            };
        }
        outputs.copy_from_slice(&x.flatten_all()?.to_vec1()?);
        self.outputs = Some(x);
        Ok(())
    }

    fn encode(&self, batch: Batch) -> Result<Tensor> {
        let samples = batch.picks.len();
        let width = self.inputs.width();
        let mut numbers = vec![0.0; samples * width];
        batch.unpack(width, &mut numbers);
        let x = Tensor::from_vec(numbers, (samples, width), &Device::Cpu)?;
        match &self.inputs {
            Inputs::Dense(_) => Ok(x),
            Inputs::OneHot(parts) => {
                let mut columns = Vec::new();
                for (index, part) in parts.iter().enumerate() {
                    let column = x.narrow(1, index, 1)?;
                    let Some(part) = part else {
                        columns.push(column);
                        continue;
                    };
                    let values = Tensor::arange(part.first, part.first + part.count as i64, &Device::Cpu)?;
                    columns.push(column.broadcast_eq(&values.to_dtype(x.dtype())?)?.to_dtype(x.dtype())?);
                }
                Tensor::cat(&columns, 1)
            }
            &Inputs::Grid { shape, scale } if shape.channels_first => {
                x.reshape((samples, shape.channels, shape.rows, shape.columns))?.permute((0, 2, 3, 1))?
                    * f64::from(scale)
            }
            &Inputs::Grid { shape, scale } => {
                x.reshape((samples, shape.rows, shape.columns, shape.channels))? * f64::from(scale)
            }
        }
    }

    /// The backward pass of the last forward pass, and a step of the optimiser.
    pub fn descend(&mut self, output_deltas: &[f32], optimizer: &Optimizer) -> Result<bool> {
        let outputs = self.outputs.take().expect("a forward pass comes first");
        // This sum has the given deltas as its derivatives by the outputs.
        let surrogate = (&outputs * Tensor::from_slice(output_deltas, outputs.shape(), &Device::Cpu)?)?.sum_all()?;
        self.descent.step(&surrogate.backward()?, optimizer)?;
        // candle's ReLU turns NaN into 0, so the outputs can look healthy when the weights are not.
        Ok(self.tensors()?.iter().all(|tensor| tensor.iter().fold(true, |finite, value| finite & value.is_finite())))
    }

    pub fn follow(&mut self, leader: &Self, share: f32) -> Result<()> {
        let share = f64::from(share);
        for (own, leader) in self.parameters().zip(leader.parameters()) {
            own.set(&((own.detach() * (1.0 - share))? + (leader.detach() * share)?)?)?;
        }
        Ok(())
    }

    pub fn tensors(&self) -> Result<Vec<Vec<f32>>> {
        self.parameters().map(|parameter| parameter.flatten_all()?.to_vec1()).collect()
    }

    pub fn checkpoint(&mut self, archive: &mut Archive) -> Result<()> {
        self.descent.checkpoint(archive)
    }

    fn parameters(&self) -> impl Iterator<Item = &Var> {
        self.layers.iter().flat_map(|(_, parameters)| parameters)
    }
}
