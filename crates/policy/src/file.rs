//! The safetensors file: tensors named as PyTorch names them, and a description in the metadata.

use std::collections::HashMap;

use qsweep_core::Snapshot;
use qsweep_qnet::Inputs;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::{Error, Policy, little_endian};

const FORMAT: &str = "1";
const FORMAT_KEY: &str = "qsweep_format";
const DESCRIPTION_KEY: &str = "qsweep_policy";
const CHECKSUM_KEY: &str = "qsweep_crc32";

/// Bounds a damaged or forged description before anything is allocated by it.
const MAX_SIZE: usize = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Description {
    /// As TOML, which can hold values that JSON cannot.
    env: String,
    discrete: bool,
    inputs: usize,
    actions: usize,
    model: Model,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Model {
    Table { bins: Vec<usize>, bounds: Vec<[f64; 2]> },
    Network { hidden: Vec<usize>, layer_norm: bool, dueling: bool },
}

impl Policy {
    /// The bytes of a safetensors file.
    pub fn to_safetensors(&self) -> Vec<u8> {
        let (model, data): (_, Vec<Vec<u8>>) = match self.snapshot.clone() {
            Snapshot::Table { bins, bounds, values } => (Model::Table { bins, bounds }, vec![little_endian(&values)]),
            Snapshot::Network { hidden, layer_norm, dueling, tensors } => (
                Model::Network { hidden, layer_norm, dueling },
                tensors.iter().map(|tensor| little_endian(tensor)).collect(),
            ),
        };
        let (discrete, inputs) = (matches!(self.inputs, Inputs::OneHot(_)), self.inputs.units());
        let description = Description { env: self.env.to_string(), discrete, inputs, actions: self.actions, model };
        let description = serde_json::to_string(&description).expect("text and finite numbers are valid JSON");
        let checksum = checksum(&description, data.iter().map(Vec::as_slice));
        let metadata = [(FORMAT_KEY, FORMAT.into()), (DESCRIPTION_KEY, description), (CHECKSUM_KEY, checksum)];
        let views = self.shapes().into_iter().zip(&data).map(|((name, shape), bytes)| {
            (name, TensorView::new(Dtype::F32, shape, bytes).expect("a snapshot's tensors have their shapes"))
        });
        let metadata = HashMap::from(metadata.map(|(key, value)| (key.to_owned(), value)));
        safetensors::serialize(views, Some(metadata)).expect("the header is far below the format's limit")
    }

    /// Reads a file that [`Self::to_safetensors`] wrote.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self, Error> {
        let unreadable =
            |error| Error(format!("not a whole safetensors file ({error}); it may be cut short or of another kind"));
        let damaged = |what: &str| Error(format!("the policy is damaged: {what}"));
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let metadata = SafeTensors::read_metadata(bytes).map_err(unreadable)?.1.metadata().clone().unwrap_or_default();
        let field = |key: &str| metadata.get(key).map_or("", String::as_str);
        match field(FORMAT_KEY) {
            FORMAT => {}
            "" => return Err(Error("a safetensors file, but not a policy that `qsweep train --save` wrote".into())),
            other => {
                return Err(Error(format!(
                    "the policy has format {other}, and this qsweep reads format {FORMAT}; update qsweep"
                )));
            }
        }
        let description: Description =
            serde_json::from_str(field(DESCRIPTION_KEY)).map_err(|error| damaged(&error.to_string()))?;
        let mut policy = description.into_policy().ok_or_else(|| damaged("its description makes no sense"))?;

        let mut data = Vec::new();
        for (name, shape) in policy.shapes() {
            let tensor =
                file.tensor(&name).ok().filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
            data.push(
                tensor.ok_or_else(|| damaged(&format!("it has no f32 tensor `{name}` of shape {shape:?}")))?.data(),
            );
        }
        if checksum(field(DESCRIPTION_KEY), data.iter().copied()) != field(CHECKSUM_KEY) {
            return Err(damaged("its checksum does not match"));
        }
        let numbers = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        match &mut policy.snapshot {
            Snapshot::Table { values, .. } => *values = numbers(data[0]),
            Snapshot::Network { tensors, .. } => *tensors = data.into_iter().map(numbers).collect(),
        }
        Ok(policy)
    }

    fn shapes(&self) -> Vec<(String, Vec<usize>)> {
        if let Some((architecture, _)) = self.network() {
            return architecture.tensors().into_iter().map(|tensor| (tensor.name, tensor.dimensions)).collect();
        }
        let states = match &self.snapshot {
            Snapshot::Table { bins, .. } if !bins.is_empty() => bins.clone(),
            _ => vec![self.inputs.units()],
        };
        vec![("table".into(), [states, vec![self.actions]].concat())]
    }
}

impl Description {
    /// The policy without its numbers, if the sizes agree.
    fn into_policy(self) -> Option<Policy> {
        let (sizes, snapshot) = match self.model {
            Model::Table { bins, bounds } => {
                let dimensions = if self.discrete { 0 } else { self.inputs };
                (bins.len() == dimensions && bounds.len() == dimensions).then_some(())?;
                (bins.clone(), Snapshot::Table { bins, bounds, values: Vec::new() })
            }
            Model::Network { hidden, layer_norm, dueling } => {
                (hidden.clone(), Snapshot::Network { hidden, layer_norm, dueling, tensors: Vec::new() })
            }
        };
        sizes.iter().chain([&self.inputs, &self.actions]).all(|size| (1..=MAX_SIZE).contains(size)).then_some(())?;
        let inputs = if self.discrete { Inputs::OneHot(self.inputs) } else { Inputs::Dense(self.inputs) };
        Some(Policy { env: self.env.parse().ok()?, inputs, actions: self.actions, snapshot })
    }
}

fn checksum<'a>(description: &'a str, tensors: impl Iterator<Item = &'a [u8]>) -> String {
    let mut hasher = crc32fast::Hasher::new();
    [description.as_bytes()].into_iter().chain(tensors).for_each(|bytes| hasher.update(bytes));
    format!("{:08x}", hasher.finalize())
}
