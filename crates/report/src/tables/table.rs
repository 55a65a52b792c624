//! A table as plain data.

/// The first column holds names, and the others mostly numbers.
#[derive(Clone)]
pub(crate) struct Table {
    pub header: Vec<String>,
    pub sections: Vec<Section>,
    /// Whether the other columns hold words, and so are set from the left.
    pub is_of_words: bool,
    /// Sentences about the whole table, and then about single columns, each with the column's name.
    notes: Vec<(String, String)>,
}

/// The rows of one environment.
#[derive(Clone)]
pub(crate) struct Section {
    /// Empty if there is nothing to say.
    pub heading: String,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: Vec<String>, sections: impl IntoIterator<Item = Section>, note: String) -> Self {
        Self {
            header,
            sections: sections.into_iter().collect(),
            is_of_words: false,
            notes: vec![(String::new(), note)],
        }
    }

    /// Adds a sentence that is shown as long as the table has this column.
    pub fn explain(&mut self, column: &str, sentence: String) {
        self.notes.push((column.into(), sentence));
    }

    pub fn note(&self) -> String {
        let shown = self.notes.iter().filter(|(column, _)| column.is_empty() || self.header.contains(column));
        Vec::from_iter(shown.map(|(_, sentence)| sentence.as_str())).join(" ").trim().into()
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut Vec<String>> {
        self.sections.iter_mut().flat_map(|section| &mut section.rows)
    }

    /// Leaves out the intervals of the column called `name`.
    pub fn drop_intervals(&mut self, name: &str) {
        let Some(column) = self.header.iter().position(|heading| heading == name) else { return };
        for text in self.rows_mut().map(|row| &mut row[column]) {
            text.truncate(text.find(" [").unwrap_or(text.len()));
        }
    }

    pub fn drop_column(&mut self, name: &str) {
        let Some(column) = self.header.iter().position(|heading| heading == name) else { return };
        self.header.remove(column);
        self.rows_mut().for_each(|row| drop(row.remove(column)));
    }

    /// Leaves out what matters least until the table is at most this many letters wide. The CSV files keep it all.
    pub fn narrowed(mut self, width: usize) -> Self {
        type Step = fn(&mut Table, &str);
        let steps: [(Step, &str); 5] = [
            (Self::drop_intervals, "solved"),
            (Self::drop_intervals, "median"),
            (Self::drop_column, "median"),
            (Self::drop_column, "stays solved"),
            (Self::drop_intervals, "final return"),
        ];
        for (step, column) in steps {
            if self.width() > width {
                step(&mut self, column);
            }
        }
        self
    }
}
