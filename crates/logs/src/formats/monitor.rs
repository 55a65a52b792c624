//! The monitor files of Stable-Baselines3: a line of JSON, then the return, length and time of each episode.

use qsweep_analysis::Log;

use super::{Unread, torn_row_note};
use crate::metric::{self, Metric};
use crate::piece::{Clock, Format, Piece};
use crate::sheet::{Column, Sheet, is_preamble};
use crate::walk::File;
use crate::{Error, Options};

pub fn read<'a>(file: &'a File, options: &Options) -> Result<Vec<Piece<'a>>, Unread> {
    let text = Sheet::read_text(&file.path)?;
    let about = text.lines().take(100).find(|line| is_preamble(line.trim_start_matches('"'))).map(about);
    let has_no_rows =
        text.lines().filter(|line| !line.trim().is_empty()).nth(usize::from(about.is_some()) + 1).is_none();
    let mut log = Log::default();
    let mut times = Vec::new();
    let mut notes = Vec::new();
    let mut metric = Metric { name: "r".into(), rank: 0, is_evaluation: false };
    if has_no_rows {
        metric::choose(["r"], options)?;
    } else {
        let is_header = |names: &[String]| ["r", "l"].iter().all(|wanted| names.iter().any(|name| name == wanted));
        let mut sheet = match Sheet::new(&file.path, text, &[&is_header]) {
            Ok(sheet) => sheet,
            Err(error) if about.is_some() => return Err(error.into()),
            Err(_) => return super::table::read(file, options),
        };
        if options.wanted_metric().is_some() {
            metric = metric::choose(sheet.header.iter().map(String::as_str), options)?;
        }
        notes.extend(sheet.drop_torn_row(|_| true, None).then(|| torn_row_note(file)));
        let value = sheet.numbers(sheet.required(&[&metric.name])?);
        let length = sheet.required(&["l"])?;
        let time = sheet.column(&["t"])?.map(|column| sheet.numbers(column));
        sheet.for_each_row(|row| {
            // A resumed run may have written its first line again.
            if !is_preamble(row.field(Column(0))) {
                let steps = row.count(length, u32::MAX.into())?;
                log.positions.push(log.positions.last().unwrap_or(&0) + steps);
                log.lengths.push(steps as u32);
                log.values.push(row.number(value)?);
                times.push(row.optional_number(time)?.unwrap_or(0.0));
            }
            Ok(())
        })?;
    }
    let about = match about {
        Some(None) if !has_no_rows => {
            return Err(Error::on_line(&file.path, 1, "this is not a monitor's line of JSON").into());
        }
        about => about.flatten().unwrap_or_default(),
    };
    Ok(vec![Piece {
        name: file.path.file_stem().unwrap_or_default().to_string_lossy().replace(".csv", ""),
        env: about["env_id"].as_str().filter(|&env| env != "None").map(String::from),
        clock: Some(Clock { start: about["t_start"].as_f64(), times }),
        notes,
        ..Piece::of_log(file, Format::Monitor, metric, log)
    }])
}

/// A spreadsheet that has saved the file may have put separators after the JSON.
fn about(line: &str) -> Option<serde_json::Value> {
    serde_json::from_str(line.get(line.find('{')?..=line.rfind('}')?)?).ok()
}
