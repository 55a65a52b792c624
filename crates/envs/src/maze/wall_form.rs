//! Mazes drawn with thin walls. Lines of walls and lines of squares take turns, and the `+` signs of
//! the top line say where the columns are.
//!
//! ```text
//! +--+--+
//! |S0 S1|
//! +--+  +
//! |G  S3|
//! +--+--+
//! ```

use qsweep_core::settings::Invalid;
use qsweep_core::{Board, Square, Terrain};

use super::{MOVES, available};
use crate::map_text::{self, Row};

const GAP: &str = "the outer wall has a gap";

/// What is written in a square.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Blank,
    Number,
    Start,
    Goal,
}

/// The board, and the line of each of its rows.
pub fn read<'a>(lines: &[Row<'a>]) -> Result<(Board, Vec<Row<'a>>), Invalid> {
    let advice = "walls are drawn with `+`, `-` and `|`, around squares such as `S0`, `S` and `G`";
    lines.iter().try_for_each(|line| line.check_characters("+-| .SG0123456789", advice))?;
    map_text::check_even(lines)?;
    let (top, bottom) = (lines[0], lines[lines.len() - 1]);
    let posts: Vec<usize> = top.text.match_indices('+').map(|(index, _)| index).collect();
    if posts.len() < 2 || !top.text.starts_with('+') || !top.text.ends_with('+') || top.text.contains("++") {
        return Err(top.fault("expected the top wall, such as `+--+--+`"));
    }
    let rows: Vec<Row> = lines.iter().copied().skip(1).step_by(2).collect();
    let columns = posts.len() - 1;
    if rows.is_empty() {
        return Err(top.fault("there are no squares below the top wall"));
    }
    map_text::check_size(&rows, columns)?;

    let (mut marks, mut squares) = (Vec::new(), Vec::new());
    let mut above = openings(top, &posts)?;
    if above.contains(&true) {
        return Err(top.fault(GAP));
    }
    for pair in lines[1..].chunks(2) {
        let row = pair[0];
        let sideways = read_row(row, &posts, &mut marks)?;
        let below = openings(*pair.get(1).ok_or_else(|| row.fault("the bottom wall is missing"))?, &posts)?;
        squares.extend((0..columns).map(|column| Square {
            terrain: Terrain::Floor,
            available: available([above[column], sideways[column + 1], below[column], sideways[column]]),
        }));
        above = below;
    }
    if above.contains(&true) {
        return Err(bottom.fault(GAP));
    }

    place_start_and_goal(&mut marks);
    for (square, mark) in squares.iter_mut().zip(marks) {
        square.terrain = match mark {
            Mark::Start => Terrain::Start,
            Mark::Goal => Terrain::Goal,
            _ => Terrain::Floor,
        };
    }
    Ok((Board { columns, squares, moves: MOVES }, rows))
}

/// Unless marked, the start is the first square and the goal the last. Among squares with writing
/// in them a blank one is not taken for either, since its mark may have been forgotten.
fn place_start_and_goal(marks: &mut [Mark]) {
    let all_blank = marks.iter().all(|&mark| mark == Mark::Blank);
    for (state, mark) in [(0, Mark::Start), (marks.len() - 1, Mark::Goal)] {
        if !marks.contains(&mark) && (all_blank || marks[state] == Mark::Number) {
            marks[state] = mark;
        }
    }
}

/// For each column, whether a line of walls is open there.
fn openings(line: Row, posts: &[usize]) -> Result<Vec<bool>, Invalid> {
    let opening = |ends: &[usize]| {
        let between = &line.text[ends[0] + 1..ends[1]];
        let only = |sign: u8| between.bytes().all(|found| found == sign);
        if (only(b' ') || only(b'-')) && ends.iter().all(|&post| b"+-| ".contains(&line.text.as_bytes()[post])) {
            return Ok(only(b' '));
        }
        let (found, column) = (&line.text[ends[0]..=ends[1]], line.column(ends[0]));
        Err(line.fault(format!(
            "expected a wall of `-` or a gap between the `+` signs of the top line, found `{found}` in column {column}"
        )))
    };
    posts.windows(2).map(opening).collect()
}

/// Adds the marks of a line of squares to `marks`, and says for each post whether the way past it is open.
fn read_row(row: Row, posts: &[usize], marks: &mut Vec<Mark>) -> Result<Vec<bool>, Invalid> {
    let is_open = |&post: &usize| match row.text.as_bytes()[post] {
        b'|' => Ok(false),
        b' ' => Ok(true),
        found => Err(row.fault(format!(
            "expected `|` or a space in column {}, below a `+` of the top line, found `{}`",
            row.column(post),
            char::from(found)
        ))),
    };
    // A row is trimmed, so neither of its ends can be open.
    let sideways = posts.iter().map(is_open).collect::<Result<_, _>>()?;
    for ends in posts.windows(2) {
        let (label, state) = (row.text[ends[0] + 1..ends[1]].trim(), marks.len());
        marks.push(match label {
            "" | "." => Mark::Blank,
            "S" | "s" => Mark::Start,
            "G" | "g" => Mark::Goal,
            _ if label.strip_prefix(['S', 's']).unwrap_or(label).parse() == Ok(state) => Mark::Number,
            _ => {
                let column = row.column(ends[0] + 1);
                return Err(row.fault(format!(
                    "found `{label}` in column {column}; squares count row by row from 0, \
                     so this one is `S{state}`, `S`, `G` or blank"
                )));
            }
        });
    }
    Ok(sideways)
}
