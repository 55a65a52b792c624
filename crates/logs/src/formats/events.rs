//! TensorBoard's event files: protocol buffers, each framed by its length and two checksums.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};

use prost::Message;
use qsweep_analysis::Log;

use super::{LAST_POSITION, MOST_POINTS, Unread, too_many_points};
use crate::metric::{self, Metric};
use crate::number::check_size;
use crate::piece::{Format, Piece};
use crate::walk::File;
use crate::{Error, Options};

/// A longer record is a film or a graph, and is passed over unread.
const LONGEST_RECORD: u64 = 16 << 20;
const MOST_TAGS: usize = 10_000;
/// CleanRL logs this for each episode that the saved model plays.
const FINAL_EVALUATION: &str = "eval/episodic_return";
const FLOAT: i32 = 1;
const DOUBLE: i32 = 2;

// The few fields that matter here, under the numbers of TensorFlow's `event.proto`, `summary.proto` and `tensor.proto`.
#[derive(Message)]
struct Event {
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Value>,
}

#[derive(Message)]
struct Value {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
    #[prost(message, optional, tag = "8")]
    tensor: Option<Tensor>,
}

#[derive(Message)]
struct Tensor {
    #[prost(int32, tag = "1")]
    dtype: i32,
    #[prost(bytes = "vec", tag = "4")]
    content: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    doubles: Vec<f64>,
}

impl Value {
    fn scalar(&self) -> Option<f64> {
        let Some(tensor) = &self.tensor else { return self.simple_value.map(f64::from) };
        match (tensor.dtype, &tensor.floats[..], &tensor.doubles[..]) {
            (FLOAT, &[value], _) => Some(value.into()),
            (DOUBLE, _, &[value]) => Some(value),
            (FLOAT, ..) => Some(f32::from_le_bytes(tensor.content[..].try_into().ok()?).into()),
            (DOUBLE, ..) => Some(f64::from_le_bytes(tensor.content[..].try_into().ok()?)),
            _ => None,
        }
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// Reads the next record into `record`, and says how many bytes of the file it took.
fn next_record(reader: &mut BufReader<std::fs::File>, record: &mut Vec<u8>) -> io::Result<u64> {
    let mut length = [0; 8];
    let mut sum = [0; 4];
    reader.read_exact(&mut length)?;
    reader.read_exact(&mut sum)?;
    if sum != checksum(&length) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let length = u64::from_le_bytes(length);
    if length > LONGEST_RECORD {
        record.clear();
        reader.seek_relative(length.saturating_add(4).try_into().map_err(|_| io::ErrorKind::InvalidData)?)?;
        return Ok(length + 16);
    }
    record.resize(length as usize, 0);
    reader.read_exact(record)?;
    reader.read_exact(&mut sum)?;
    if sum == checksum(record) { Ok(length + 16) } else { Err(io::ErrorKind::InvalidData.into()) }
}

pub fn read<'a>(file: &'a File, options: &Options) -> Result<Vec<Piece<'a>>, Unread> {
    let fault = |cause: &dyn std::fmt::Display| Error::in_file(&file.path, cause);
    let opened = std::fs::File::open(&file.path).map_err(|cause| fault(&cause))?;
    let size = opened.metadata().map_err(|cause| fault(&cause))?.len();
    let mut reader = BufReader::with_capacity(1 << 16, opened);
    // Only the tags that could be the return keep their points.
    let mut logs: BTreeMap<String, Option<Log>> = BTreeMap::new();
    let mut record = Vec::new();
    let mut position = 0;
    let mut last_step = 0;
    let mut notes = Vec::new();
    while position < size {
        match next_record(&mut reader, &mut record) {
            Ok(length) => position += length,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
            Err(error) if error.kind() != io::ErrorKind::InvalidData => return Err(fault(&error).into()),
            Err(_) if position == 0 => return Err(fault(&"this is no TensorBoard event file, despite its name").into()),
            Err(_) => {
                notes.push(format!(
                    "{} is damaged at byte {position} of {size}, and is read up to there.",
                    file.path.display()
                ));
                break;
            }
        }
        let Event { step, summary } = Event::decode(&record[..]).map_err(|cause| fault(&cause))?;
        let step = (step.max(0) as u64).min(LAST_POSITION);
        last_step = last_step.max(step);
        for value in summary.into_iter().flat_map(|summary| summary.values) {
            let Some(number) = value.scalar() else { continue };
            if !logs.contains_key(&value.tag) {
                let log = Metric::candidate(&value.tag, options).map(|_| Log::default());
                logs.extend((log.is_some() || logs.len() < MOST_TAGS).then(|| (value.tag.clone(), log)));
            }
            // Loggers write NaN for the mean of no episodes.
            if let Some(log) = logs.get_mut(&value.tag).and_then(Option::as_mut).filter(|_| !number.is_nan()) {
                log.positions.push(step);
                log.values.push(number);
                if log.values.len() > MOST_POINTS {
                    return Err(fault(&too_many_points()).into());
                }
            }
        }
    }
    if position != size && notes.is_empty() {
        notes.push(format!("{} was cut off in mid-write, and is read up to there.", file.path.display()));
    }
    let metric = metric::choose(logs.keys().map(String::as_str), options)?;
    let log = logs.into_iter().find(|(tag, _)| tag.trim() == metric.name).and_then(|(_, log)| log).unwrap_or_default();
    for (step, &value) in log.positions.iter().zip(&log.values) {
        check_size(value).map_err(|cause| fault(&format!("`{}` at step {step} {cause}", metric.name)))?;
    }
    let log = if metric.name == FINAL_EVALUATION { as_one_evaluation(log, last_step) } else { log };
    Ok(vec![Piece { notes, ..Piece::of_log(file, Format::Events, metric, log) }])
}

/// The mean at the run's end, if the steps only number the episodes of one evaluation.
fn as_one_evaluation(log: Log, last_step: u64) -> Log {
    let episodes = log.values.len();
    if episodes == 0 || !log.positions.iter().copied().eq(0..episodes as u64) {
        return log;
    }
    let mean = log.values.iter().sum::<f64>() / episodes as f64;
    Log { positions: vec![last_step], values: vec![mean], ..Log::default() }
}
