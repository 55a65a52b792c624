//! The network on candle-nn's layers and autograd.

use candle_core::{Device, Module, Result, Tensor, Var};
use candle_nn::{AdamW, Linear, Optimizer as _, ParamsAdamW};

use crate::network::{ADAM_EPSILON, BETA1, BETA2};
use crate::{Architecture, Batch, Inputs, LAYER_NORM_EPSILON, Optimizer};

pub(crate) struct CandleMlp {
    inputs: Inputs,
    parameters: Vec<Var>,
    layers: Vec<(Linear, Option<[Tensor; 2]>)>,
    adam: AdamW,
    /// The last forward pass, with its graph.
    outputs: Option<Tensor>,
}

impl CandleMlp {
    pub fn new(architecture: &Architecture, tensors: &[Vec<f32>]) -> Result<Self> {
        let shapes = architecture.tensors().into_iter();
        let parameters: Vec<Var> = shapes
            .zip(tensors)
            .map(|(shape, values)| Var::from_slice(values, shape.dimensions, &Device::Cpu))
            .collect::<Result<_>>()?;
        let layers = parameters
            .chunks(if architecture.layer_norm { 4 } else { 2 })
            .map(|layer| {
                let tensor = |index: usize| layer[index].as_tensor().clone();
                (Linear::new(tensor(0), Some(tensor(1))), (layer.len() == 4).then(|| [tensor(2), tensor(3)]))
            })
            .collect();
        let settings = ParamsAdamW { lr: 0.0, beta1: BETA1, beta2: BETA2, eps: ADAM_EPSILON, weight_decay: 0.0 };
        let adam = AdamW::new(parameters.clone(), settings)?;
        Ok(Self { inputs: architecture.inputs, parameters, layers, adam, outputs: None })
    }

    pub fn forward(&mut self, inputs: Batch, outputs: &mut [f32]) -> Result<()> {
        let width = self.inputs.width();
        let samples: Vec<f32> = inputs.samples(width).flatten().copied().collect();
        let mut x = Tensor::from_vec(samples, (inputs.picks.len(), width), &Device::Cpu)?;
        if let Inputs::OneHot(units) = self.inputs {
            x = x.broadcast_eq(&Tensor::arange(0.0, units as f32, &Device::Cpu)?)?.to_dtype(x.dtype())?;
        }
        for (index, (linear, norm)) in self.layers.iter().enumerate() {
            x = linear.forward(&x)?;
            if let Some([gain, shift]) = norm {
                // The fused LayerNorm records no gradient.
                x = candle_nn::ops::layer_norm_slow(&x, gain, shift, LAYER_NORM_EPSILON)?;
            }
            if index + 1 < self.layers.len() {
                x = x.relu()?;
            }
        }
        outputs.copy_from_slice(&x.flatten_all()?.to_vec1()?);
        self.outputs = Some(x);
        Ok(())
    }

    pub fn descend(&mut self, output_gradients: &[f32], optimizer: &Optimizer) -> Result<bool> {
        let outputs = self.outputs.take().expect("a forward pass comes first");
        // This sum has the given gradients as its derivatives by the outputs.
        let surrogate = (&outputs * Tensor::from_slice(output_gradients, outputs.shape(), &Device::Cpu)?)?.sum_all()?;
        let mut gradients = surrogate.backward()?;
        if optimizer.max_gradient_norm.is_some() {
            let mut squared_norm = 0.0;
            for gradient in self.parameters.iter().filter_map(|parameter| gradients.get(parameter)) {
                squared_norm += f64::from(gradient.sqr()?.sum_all()?.to_scalar::<f32>()?);
            }
            let factor = optimizer.clip_factor(|| squared_norm);
            for parameter in &self.parameters {
                if let Some(gradient) = gradients.remove(parameter) {
                    gradients.insert(parameter, (gradient * factor)?);
                }
            }
        }
        self.adam.set_learning_rate(optimizer.learning_rate);
        self.adam.step(&gradients)?;
        // candle's ReLU turns NaN into 0, so the outputs can look healthy when the weights are not.
        Ok(self.tensors()?.iter().all(|tensor| tensor.iter().fold(true, |finite, value| finite & value.is_finite())))
    }

    pub fn follow(&mut self, leader: &Self, share: f32) -> Result<()> {
        let share = f64::from(share);
        for (own, leader) in self.parameters.iter().zip(&leader.parameters) {
            own.set(&((own.detach() * (1.0 - share))? + (leader.detach() * share)?)?)?;
        }
        Ok(())
    }

    pub fn tensors(&self) -> Result<Vec<Vec<f32>>> {
        self.parameters.iter().map(|parameter| parameter.flatten_all()?.to_vec1()).collect()
    }
}
