//! The optimisers on candle's tensors, as PyTorch's manual defines them.

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor, Var};
use qsweep_core::Archive;

use crate::optimizer::{BETA1, BETA2, rectification};
use crate::{Optimizer, Rule};

pub(super) struct Descent {
    /// Each parameter, and the running means of its gradient and of that's square.
    states: Vec<[Var; 3]>,
    steps: u64,
}

impl Descent {
    pub fn new<'a>(parameters: impl Iterator<Item = &'a Var>) -> Result<Self> {
        let state = |parameter: &Var| {
            let zeros = || Var::from_tensor(&parameter.zeros_like()?);
            Ok([parameter.clone(), zeros()?, zeros()?])
        };
        Ok(Self { states: parameters.map(state).collect::<Result<_>>()?, steps: 0 })
    }

    pub fn step(&mut self, gradients: &GradStore, optimizer: &Optimizer) -> Result<()> {
        self.steps += 1;
        let mut squared_norm = 0.0;
        if optimizer.max_gradient_norm.is_some() {
            for gradient in self.states.iter().filter_map(|[parameter, ..]| gradients.get(parameter)) {
                squared_norm += f64::from(gradient.sqr()?.sum_all()?.to_scalar::<f32>()?);
            }
        }
        let clip_factor = optimizer.clip_factor(|| squared_norm);
        let [mean_decay, square_decay] = match optimizer.rule {
            Rule::Adam | Rule::RAdam => [BETA1, BETA2],
            Rule::RmsProp | Rule::CenteredRmsProp => [optimizer.rmsprop_decay; 2],
        };
        for [parameter, mean, square] in &self.states {
            let Some(gradient) = gradients.get(parameter) else { continue };
            let gradient = ((gradient * clip_factor)? + (parameter.detach() * optimizer.weight_decay)?)?;
            mean.set(&((mean.detach() * mean_decay)? + (&gradient * (1.0 - mean_decay))?)?)?;
            square.set(&((square.detach() * square_decay)? + (gradient.sqr()? * (1.0 - square_decay))?)?)?;
            let direction = self.direction(optimizer, gradient, mean.detach(), square.detach())?;
            parameter.set(&(parameter.detach() - (direction * optimizer.learning_rate)?)?)?;
        }
        Ok(())
    }

    fn direction(&self, optimizer: &Optimizer, gradient: Tensor, mean: Tensor, square: Tensor) -> Result<Tensor> {
        let over_root = |top: Tensor, square: Tensor| top / (square.sqrt()? + optimizer.epsilon)?;
        let [mean_power, square_power] = [BETA1, BETA2].map(|decay| decay.powi(self.steps.min(1 << 30) as i32));
        let unbiased_mean = || &mean * (1.0 / (1.0 - mean_power));
        match (optimizer.rule, rectification(self.steps, square_power)) {
            (Rule::Adam, _) => over_root(unbiased_mean()?, (square * (1.0 / (1.0 - square_power)))?),
            (Rule::RAdam, Some(factor)) => {
                over_root(unbiased_mean()?, square)? * (factor * (1.0 - square_power).sqrt())
            }
            (Rule::RAdam, None) => unbiased_mean(),
            (Rule::RmsProp, _) => over_root(gradient, square),
            // Rounding can leave a variance just below zero.
            (Rule::CenteredRmsProp, _) => over_root(gradient, (square - mean.sqr()?)?.relu()?),
        }
    }

    pub fn checkpoint(&mut self, archive: &mut Archive) -> Result<()> {
        archive.value(&mut self.steps);
        for variable in self.states.as_flattened() {
            let mut numbers: Vec<f32> = variable.flatten_all()?.to_vec1()?;
            archive.numbers(&mut numbers);
            variable.set(&Tensor::from_vec(numbers, variable.shape(), variable.device())?)?;
        }
        Ok(())
    }
}
