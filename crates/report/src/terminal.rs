//! The answer on one screen: the verdict, the main table, and as many remarks as fit. The page has the rest.

use qsweep_analysis::Analysis;
use qsweep_core::text::{count, printable, wrap};
use unicode_width::UnicodeWidthStr;

use crate::tables::{self, DIFFERENCE, Table};
use crate::text::{self, verdict, warnings};

const PROSE_WIDTH: f64 = 100.0;
const TABLE_WIDTH: usize = 116;
const SCREEN_LINES: usize = 46;
const MOST_TABLE_LINES: usize = 17;
/// With more environments, no screen could hold the answer, and nothing is left out.
const MOST_ENVIRONMENTS: usize = 3;

fn paragraph(text: &str) -> String {
    wrap(&printable(text), PROSE_WIDTH, |line| line.width() as f64).join("\n")
}

/// Lines, with the empty one that follows each block.
fn height(blocks: &[String]) -> usize {
    blocks.iter().map(|block| block.lines().count() + 1).sum()
}

/// All that the terminal shows, ending on `postscript`.
pub(crate) fn text(analysis: &Analysis, postscript: Option<String>) -> String {
    let must_fit = analysis.environments().count() <= MOST_ENVIRONMENTS;
    let opening = [analysis.study.question.title.clone()].into_iter().chain(warnings::missing(analysis));
    let mut blocks: Vec<_> = opening.chain(verdict::paragraphs(analysis)).map(|text| paragraph(&text)).collect();
    let remarks: Vec<_> = text::remarks(analysis).into_iter().chain(postscript).map(|text| paragraph(&text)).collect();

    // Warnings come first among the remarks, and matter more than the table's last rows.
    let warning_lines = height(&remarks[..warnings::all(analysis).len()]);
    let room = SCREEN_LINES.saturating_sub(height(&blocks) + warning_lines + 6).clamp(6, MOST_TABLE_LINES);
    let table = main_table(analysis, if must_fit { room } else { usize::MAX });
    blocks.push(format!("{}{}", table.plain(), paragraph(&table.note())).trim_end().into());
    let mut left_out = 0;
    for (place, remark) in remarks.iter().enumerate() {
        let spare = if place + 1 < remarks.len() || left_out > 0 { 2 } else { 0 };
        let fits = height(&blocks) + remark.lines().count() + spare <= SCREEN_LINES;
        if fits || !must_fit || place < warnings::all(analysis).len() {
            blocks.push(remark.clone());
        } else {
            left_out += 1;
        }
    }
    blocks.extend((left_out > 0).then(|| format!("report.html has {}.", count(left_out, "more remark"))));
    blocks.join("\n\n") + "\n"
}

fn main_table(analysis: &Analysis, most_lines: usize) -> Table {
    let mut table = tables::main(analysis);
    if !verdict::is_summarised(analysis) {
        table.drop_column(DIFFERENCE);
    }
    table = table.narrowed(TABLE_WIDTH);
    if table.plain().lines().count() > most_lines && table.sections.len() > 1 {
        table = tables::compact(analysis);
    }
    if let [section] = &mut table.sections[..]
        && section.rows.len() + 2 > most_lines
    {
        let rest = section.rows.split_off(most_lines - 3).len();
        let mut row = vec![String::new(); table.header.len()];
        row[0] = format!("and {rest} more");
        section.rows.push(row);
    }
    table
}
