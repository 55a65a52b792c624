//! Maps as people type and save them, cut into rows that remember their lines.

use qsweep_core::Terrain;
use qsweep_core::settings::Invalid;

use crate::grid::Grid;

/// The most rows, and the most columns, of a maze or a lake.
pub const MAX_MAP_SIDE: usize = 256;

/// A line that is not blank, less the space around it.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub text: &'a str,
    line: usize,
    indent: usize,
}

impl Row<'_> {
    pub fn fault(&self, cause: impl Into<String>) -> Invalid {
        Invalid::new("map", cause).on_line(self.line)
    }

    /// The column, counted from 1 as an editor does, of the row's character at `index`.
    pub fn column(&self, index: usize) -> usize {
        self.indent + index + 1
    }

    /// Refuses the first character that is not among `allowed`, which are in upper case.
    pub fn check_characters(&self, allowed: &str, advice: &str) -> Result<(), Invalid> {
        match self.text.chars().enumerate().find(|(_, found)| !allowed.contains(found.to_ascii_uppercase())) {
            Some((index, found)) => {
                let name = if found == ' ' { "space".into() } else { format!("`{}`", found.escape_debug()) };
                Err(self.fault(format!("stray {name} in column {}; {advice}", self.column(index))))
            }
            None => Ok(()),
        }
    }
}

/// The rows of a map, at least one. Reading stops a little past the largest map in any form.
pub fn rows(text: &str) -> Result<Vec<Row<'_>>, Invalid> {
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(text, _)| !text.trim().is_empty());
    let rows: Vec<Row> = lines
        .map(|(text, line)| Row {
            text: text.trim(),
            line,
            indent: text.chars().take_while(|c| c.is_whitespace()).count(),
        })
        .take(2 * MAX_MAP_SIDE + 3)
        .collect();
    if rows.is_empty() { Err(Invalid::new("map", "the map is empty").on_line(1)) } else { Ok(rows) }
}

/// Refuses a row whose length differs from that of most rows.
pub fn check_even(rows: &[Row]) -> Result<(), Invalid> {
    let lengths = || rows.iter().map(|row| row.text.len());
    let usual = lengths().rev().max_by_key(|&length| lengths().filter(|&other| other == length).count()).unwrap_or(0);
    match rows.iter().find(|row| row.text.len() != usual) {
        Some(row) => Err(row.fault(format!("ragged row: its length is {}, where others have {usual}", row.text.len()))),
        None => Ok(()),
    }
}

/// Refuses a map past the size limit. `rows` has one entry for each row of squares.
pub fn check_size(rows: &[Row], columns: usize) -> Result<(), Invalid> {
    if columns > MAX_MAP_SIDE {
        return Err(rows[0].fault(format!("the map has {columns} columns, and the limit is {MAX_MAP_SIDE}")));
    }
    match rows.get(MAX_MAP_SIDE) {
        Some(row) => Err(row.fault(format!("the map has more than {MAX_MAP_SIDE} rows, which is the limit"))),
        None => Ok(()),
    }
}

/// Reads a map with one letter a square. `letters` spells floor, start, goal and `obstacle`, in that order.
pub fn terrain(rows: &[Row], letters: &str, obstacle: Terrain, advice: &str) -> Result<Vec<Terrain>, Invalid> {
    rows.iter().try_for_each(|row| row.check_characters(letters, advice))?;
    check_even(rows)?;
    check_size(rows, rows[0].text.len())?;
    let kinds = [Terrain::Floor, Terrain::Start, Terrain::Goal, obstacle];
    let squares = rows.iter().flat_map(|row| row.text.chars());
    Ok(squares.filter_map(|letter| Some(kinds[letters.find(letter.to_ascii_uppercase())?])).collect())
}

/// The length of the shortest path, or why there is none. `rows` has one entry for each row of squares.
pub fn shortest_path(grid: &Grid, rows: &[Row]) -> Result<u32, Invalid> {
    if grid.all(Terrain::Start).next().is_none() {
        return Err(rows[0].fault("the map has no start; mark a square `S`"));
    }
    let Some(goal) = grid.all(Terrain::Goal).next() else {
        return Err(rows[rows.len() - 1].fault("the map has no goal; mark a square `G`"));
    };
    let unreachable = || rows[goal / grid.board.columns].fault("the goal is unreachable from the start");
    grid.shortest_path().ok_or_else(unreachable)
}
