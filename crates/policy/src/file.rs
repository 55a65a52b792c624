//! The safetensors file: tensors named as PyTorch names them, and a description in the metadata.

use std::collections::HashMap;

use qsweep_core::Snapshot;
use qsweep_core::model::{Architecture, Inputs, Layer, OneHot, Outputs, Stack};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::{Error, Policy, PythonSide, little_endian};

const FORMAT: &str = "2";
const FORMAT_KEY: &str = "qsweep_format";
const DESCRIPTION_KEY: &str = "qsweep_policy";
const CHECKSUM_KEY: &str = "qsweep_crc32";

/// Bounds a damaged or forged description before anything is allocated by it.
const MAX_SIZE: usize = 1 << 30;

/// Format 2 added the fields that are optional.
#[derive(Serialize, Deserialize)]
struct Description {
    /// As TOML, which can hold values that JSON cannot.
    env: String,
    discrete: bool,
    inputs: usize,
    actions: usize,
    model: Model,
    encoding: Option<Inputs>,
    seed: Option<u64>,
    evaluation_max_steps: Option<u32>,
    python: Option<PythonSide>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Model {
    Table {
        bins: Vec<usize>,
        bounds: Vec<[f64; 2]>,
    },
    Network {
        hidden: Vec<usize>,
        layer_norm: bool,
        dueling: bool,
        layers: Option<Vec<Layer>>,
        outputs: Option<Outputs>,
    },
}

impl Policy {
    /// The bytes of a safetensors file. Equal policies give equal bytes.
    pub fn to_safetensors(&self) -> Vec<u8> {
        let (model, data): (_, Vec<Vec<u8>>) = match &self.snapshot {
            Snapshot::Table { bins, bounds, values } => {
                (Model::Table { bins: bins.clone(), bounds: bounds.clone() }, vec![little_endian(values)])
            }
            Snapshot::Network { architecture, tensors } => {
                (Model::of(architecture), tensors.iter().map(|tensor| little_endian(tensor)).collect())
            }
        };
        let first_layer = self.inputs.shape();
        let description = Description {
            env: self.env.to_string(),
            discrete: self.states().is_some(),
            inputs: first_layer.cells() * first_layer.width,
            actions: self.actions,
            model,
            encoding: Some(self.inputs.clone()),
            seed: Some(self.seed),
            evaluation_max_steps: self.evaluation_max_steps,
            python: self.python.clone(),
        };
        let description = serde_json::to_string(&description).expect("text and finite numbers are valid JSON");
        let checksum = checksum(&description, data.iter().map(Vec::as_slice));
        let metadata = [(FORMAT_KEY, FORMAT.into()), (DESCRIPTION_KEY, description), (CHECKSUM_KEY, checksum)];
        let views = self.shapes().into_iter().zip(&data).map(|((name, shape), bytes)| {
            (name, TensorView::new(Dtype::F32, shape, bytes).expect("a snapshot's tensors have their shapes"))
        });
        let metadata = HashMap::from(metadata.map(|(key, value)| (key.to_owned(), value)));
        let mut bytes =
            safetensors::serialize(views, Some(metadata)).expect("the header is far below the format's limit");
        sort_header(&mut bytes).expect("the header was just written");
        bytes
    }

    /// Reads a file that [`Self::to_safetensors`] wrote, in this release or an earlier one.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self, Error> {
        let unreadable =
            |error| Error(format!("not a whole safetensors file ({error}); it may be cut short or of another kind"));
        let damaged = |what: &str| Error(format!("the policy is damaged: {what}"));
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let metadata = SafeTensors::read_metadata(bytes).map_err(unreadable)?.1.metadata().clone().unwrap_or_default();
        let field = |key: &str| metadata.get(key).map_or("", String::as_str);
        match field(FORMAT_KEY) {
            "1" | FORMAT => {}
            "" => return Err(Error("a safetensors file, but not a policy that `qsweep train --save` wrote".into())),
            other => {
                return Err(Error(format!(
                    "the policy has format {other}, and this qsweep reads up to format {FORMAT}; update qsweep"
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
        match &self.snapshot {
            Snapshot::Network { architecture, .. } => {
                architecture.tensors().into_iter().map(|tensor| (tensor.name, tensor.dimensions)).collect()
            }
            Snapshot::Table { bins, .. } => {
                let states = if bins.is_empty() { Vec::from_iter(self.states()) } else { bins.clone() };
                vec![("table".into(), [states, vec![self.actions]].concat())]
            }
        }
    }
}

/// The library writes the metadata in an order that changes from one process to the next.
fn sort_header(bytes: &mut [u8]) -> Option<()> {
    let (length, rest) = bytes.split_first_chunk_mut()?;
    let header = rest.get_mut(..u64::from_le_bytes(*length) as usize)?;
    let mut sorted: serde_json::Value = serde_json::from_slice(header).ok()?;
    sorted.sort_all_objects();
    let sorted = serde_json::to_vec(&sorted).ok()?;
    header.fill(b' ');
    header.get_mut(..sorted.len())?.copy_from_slice(&sorted);
    Some(())
}

impl Model {
    fn of(architecture: &Architecture) -> Self {
        let units = |layer: &Layer| if let Layer::Linear { units, .. } = layer { Some(*units) } else { None };
        let mut hidden: Vec<usize> = architecture.layers.iter().filter_map(units).collect();
        hidden.pop();
        Self::Network {
            hidden,
            layer_norm: architecture.layers.contains(&Layer::LayerNorm),
            dueling: architecture.layers.contains(&Layer::Dueling),
            layers: Some(architecture.layers.clone()),
            outputs: Some(architecture.outputs),
        }
    }
}

impl Description {
    /// The policy without its numbers, if the description is one that we could have written.
    fn into_policy(self) -> Option<Policy> {
        let one_state = Inputs::OneHot(vec![Some(OneHot { first: 0, count: self.inputs })]);
        let is_format_1 = self.encoding.is_none();
        let inputs = self.encoding.unwrap_or(if self.discrete { one_state } else { Inputs::Dense(self.inputs) });
        let mut sizes = vec![self.actions];
        match &inputs {
            Inputs::Dense(width) => sizes.push(*width),
            Inputs::OneHot(parts) => sizes.extend(parts.iter().flatten().map(|part| part.count).chain([parts.len()])),
            Inputs::Grid { shape, .. } => sizes.extend([shape.rows, shape.columns, shape.channels]),
        }
        let are_sound = |sizes: &[usize]| sizes.iter().all(|size| (1..=MAX_SIZE).contains(size));
        are_sound(&sizes).then_some(())?;

        let snapshot = match self.model {
            Model::Table { bins, bounds } => {
                let dimensions = if self.discrete { 0 } else { inputs.width() };
                (bins.len() == dimensions && bounds.len() == dimensions && are_sound(&bins)).then_some(())?;
                Snapshot::Table { bins, bounds, values: Vec::new() }
            }
            Model::Network { hidden, layer_norm, dueling, layers, outputs } => {
                let outputs = outputs.unwrap_or(Outputs::Value);
                let mut convolutions = Vec::new();
                for &layer in layers.iter().flatten() {
                    if let Layer::Convolution { filters, size, stride } = layer {
                        convolutions.push(layer);
                        are_sound(&[filters, size, stride]).then_some(())?;
                    }
                }
                (are_sound(&hidden) && are_sound(&[outputs.atoms()])).then_some(())?;
                let stack = Stack { convolutions: &convolutions, hidden: &hidden, layer_norm, noisy: false, dueling };
                let architecture = Architecture::stacked(inputs.clone(), self.actions, outputs, &stack);
                let is_whole = layers.is_none_or(|layers| layers == architecture.layers)
                    && matches!(inputs, Inputs::Grid { .. }) != convolutions.is_empty()
                    && architecture.stages().iter().all(|stage| stage.output.cells() > 0);
                is_whole.then_some(Snapshot::Network { architecture, tensors: Vec::new() })?
            }
        };
        let mut policy = Policy {
            env: self.env.parse().ok()?,
            inputs,
            actions: self.actions,
            snapshot,
            seed: self.seed.unwrap_or(0),
            evaluation_max_steps: self.evaluation_max_steps,
            python: self.python,
        };
        let is_for_python = policy.env.get("name")?.as_str()?.starts_with("gym:");
        if is_format_1 && is_for_python {
            // Such a policy was trained without a mask, on the rewards of the wrappers, and with every reset seeded.
            policy.env.extend(
                [("action_mask", false), ("unshaped_returns", false), ("seed_every_reset", true)]
                    .map(|(key, value)| (key.to_owned(), value.into())),
            );
        }
        Some(policy)
    }
}

fn checksum<'a>(description: &'a str, tensors: impl Iterator<Item = &'a [u8]>) -> String {
    let mut hasher = crc32fast::Hasher::new();
    [description.as_bytes()].into_iter().chain(tensors).for_each(|bytes| hasher.update(bytes));
    format!("{:08x}", hasher.finalize())
}
