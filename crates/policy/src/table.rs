//! A Q table as CSV.

use qsweep_core::{Board, Snapshot, Terrain};

use crate::{Error, Policy};

impl Policy {
    /// A row per state and a column per action, blank where `board` says that a move is unavailable.
    /// Binned states also get each dimension's bin, counted from 0.
    pub fn to_csv(&self, board: Option<&Board>) -> Result<String, Error> {
        let Snapshot::Table { bins, values, .. } = &self.snapshot else {
            return Err(Error("only a table can be saved as CSV; save a network as .safetensors or .onnx".into()));
        };
        if self.python.as_ref().is_some_and(|python| !python.normalisers.is_empty()) {
            return Err(Error(
                "a CSV file would lose the statistics of NormalizeObservation; save as .safetensors".into(),
            ));
        }
        let action_name = |action: usize| match board.and_then(|board| board.moves.get(action)) {
            Some(direction) => format!("{direction:?}").to_lowercase(),
            None => format!("action_{action}"),
        };
        let bin_names = (0..bins.len()).map(|dimension| format!("bin_{dimension}"));
        let header = ["state".to_owned()].into_iter().chain(bin_names).chain((0..self.actions).map(action_name));
        // Every field is a number or a name of our own, so none needs quoting.
        let mut text = header.collect::<Vec<_>>().join(",") + "\n";
        for (state, row) in values.chunks_exact(self.actions).enumerate() {
            let square = board.and_then(|board| board.squares.get(state));
            // No move is ever made from a goal or a hole, so those rows hold only their initial values.
            let available = |action| {
                square.is_none_or(|square| {
                    matches!(square.terrain, Terrain::Floor | Terrain::Start) && square.available.allows(action)
                })
            };
            let bin = |dimension: usize| state / bins[dimension + 1..].iter().product::<usize>() % bins[dimension];
            let place = [state].into_iter().chain((0..bins.len()).map(bin)).map(|index| index.to_string());
            let value = |action: usize| if available(action) { row[action].to_string() } else { String::new() };
            text += &place.chain((0..self.actions).map(value)).collect::<Vec<_>>().join(",");
            text.push('\n');
        }
        Ok(text)
    }
}
