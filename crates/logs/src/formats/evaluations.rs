//! The `evaluations.npz` of Stable-Baselines3: the return of each episode of each evaluation.

use candle_core::DType;
use candle_core::npy::NpzTensors;
use qsweep_analysis::Log;

use super::{LAST_POSITION, Unread};
use crate::metric::{self, Metric};
use crate::number::check_size;
use crate::piece::{Format, Piece};
use crate::walk::File;
use crate::{Error, Options};

/// The array's name, and the name of its mean in SB3's other logs.
const NAMES: [&str; 2] = ["eval/mean_reward", "results"];

pub fn read<'a>(file: &'a File, options: &Options) -> Result<Vec<Piece<'a>>, Unread> {
    let fault = |cause: candle_core::Error| {
        let cause = cause.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        Error::in_file(&file.path, format!("this is no whole file as `numpy.savez` writes it ({cause})"))
    };
    let arrays = NpzTensors::new(&file.path).map_err(fault)?;
    let array = |name| arrays.get(name)?.map(|array| array.to_dtype(DType::F64)).transpose();
    let (Some(steps), Some(results)) = (array("timesteps").map_err(fault)?, array("results").map_err(fault)?) else {
        let cause = "this is a NumPy archive, but it lacks the `timesteps` and `results` of SB3's evaluations.npz";
        return Err(Unread::Foreign(Error::in_file(&file.path, cause)));
    };
    let metric = Metric { name: NAMES[0].into(), is_evaluation: true, ..metric::choose(NAMES, options)? };
    let steps: Vec<f64> = steps.to_vec1().map_err(fault)?;
    let means: Vec<f64> = results.reshape((steps.len(), ())).and_then(|rows| rows.mean(1)?.to_vec1()).map_err(fault)?;
    for (step, &mean) in steps.iter().zip(&means) {
        check_size(mean).map_err(|cause| Error::in_file(&file.path, format!("the result at step {step} {cause}")))?;
    }
    let positions = steps.iter().map(|&step| (step as u64).min(LAST_POSITION)).collect();
    let log = Log { positions, values: means, ..Log::default() };
    let name = file.path.file_stem().unwrap_or_default().to_string_lossy().into();
    Ok(vec![Piece { name, ..Piece::of_log(file, Format::Evaluations, metric, log) }])
}
