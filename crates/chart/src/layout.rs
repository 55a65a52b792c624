//! Where each part of a figure goes. Legends and captions have room of their own, so they hide no data.

use plotters::coord::Shift;
use plotters::prelude::{DrawingArea, DrawingBackend};
use plotters::style::text_anchor::HPos;
use qsweep_core::text::{printable, wrap};

use crate::panel::{self, Drawn, Frame, TICK_SIZE};
use crate::{
    Aliases, Axis, Block, Color, Entry, Figure, GREY, INK, PAPER, RGBAColor, RGBColor, Shape, Xy, font, units,
};

const MARGIN: f64 = 14.0;
const MOST_COLUMNS: usize = 3;
const TITLE_SIZE: f64 = 16.0;
const LABEL_SIZE: f64 = panel::LABEL_SIZE;
const CAPTION_SIZE: f64 = 11.5;
const SWATCH_WIDTH: f64 = 26.0;

/// Where a figure will be seen. Only a file of its own holds the title and the caption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// A PNG or SVG file.
    File,
    /// A web page on a wide screen.
    Screen,
    /// A web page on a phone.
    Phone,
    /// One column of a paper, 3.25 inches wide.
    PaperColumn,
    /// Both columns of a paper, 6.75 inches wide.
    PaperPage,
}

impl Medium {
    /// What the layout's points become in print. Ticks then have 7.5 point type, and labels 8.
    pub(crate) fn scale(self) -> f64 {
        if matches!(self, Self::PaperColumn | Self::PaperPage) { 0.625 } else { 1.0 }
    }

    /// The width of a figure with this many panels side by side, and the usual height of a panel.
    fn size(self, panels: usize) -> Xy {
        match (self, panels) {
            (Self::Phone, _) => (380.0, 200.0),
            (Self::PaperColumn, _) => (234.0 / self.scale(), 165.0),
            (Self::PaperPage, 1) => (486.0 / self.scale(), 230.0),
            (Self::PaperPage, _) => (486.0 / self.scale(), 165.0),
            (Self::File, 1) => (720.0, 310.0),
            (Self::Screen, 1) => (560.0, 250.0),
            (Self::File | Self::Screen, _) => (1000.0, 220.0),
        }
    }
}

pub(crate) struct Layout<'a> {
    pub size: Xy,
    frames: Vec<Frame<'a>>,
    texts: Vec<Text>,
    swatches: Vec<(Xy, Shape, RGBAColor)>,
    /// `None` where any letter can be shown.
    aliases: Option<&'a Aliases>,
}

struct Text {
    at: Xy,
    words: String,
    size: f64,
    colour: RGBColor,
    align: HPos,
}

impl<'a> Layout<'a> {
    pub fn new(figure: &'a Figure, medium: Medium, aliases: Option<&'a Aliases>) -> Self {
        let is_narrow = matches!(medium, Medium::Phone | Medium::PaperColumn);
        let panels_across = match figure.blocks.iter().map(|block| block.panels.len()).max().unwrap_or(1) {
            _ if is_narrow => 1,
            4 => 2,
            most => most.clamp(1, MOST_COLUMNS),
        };
        let has_rows = figure.blocks.iter().flat_map(|block| &block.panels).any(|panel| panel.height.is_some());
        let pairs_blocks = panels_across == 1 && figure.blocks.len() > 1 && !has_rows && !is_narrow;
        let blocks_across = if pairs_blocks { 2 } else { 1 };
        let (width, panel_height) = medium.size(panels_across * blocks_across);
        let margin = if medium == Medium::File { MARGIN } else { 6.0 };
        let inner = width - 2.0 * margin;

        let mut layout = Self { size: (width, 0.0), frames: vec![], texts: vec![], swatches: vec![], aliases };
        let mut top = margin / 2.0;
        if medium == Medium::File {
            layout.add_text((margin, 22.0), &figure.title, TITLE_SIZE, inner, HPos::Left);
            top = 38.0;
        }
        let block_size = (inner / blocks_across as f64, panel_height);
        for blocks in figure.blocks.chunks(blocks_across) {
            let row_top = top;
            for (index, block) in blocks.iter().enumerate() {
                let corner = (margin + block_size.0 * index as f64, row_top);
                top = top.max(layout.add_block(block, corner, block_size, panels_across));
            }
        }
        if medium == Medium::File {
            for words in wrap(&layout.shown(&figure.caption), inner, |text| font::width(text, CAPTION_SIZE)) {
                let at = (margin, top + 8.0);
                layout.texts.push(Text { at, words, size: CAPTION_SIZE, colour: GREY, align: HPos::Left });
                top += 16.0;
            }
        }
        layout.size.1 = (top + margin / 2.0).ceil();
        layout
    }

    /// `text` in the letters that the output has.
    fn shown(&self, text: &str) -> String {
        let Some(aliases) = self.aliases.filter(|_| !font::can_draw(text)) else { return printable(text) };
        let text = aliases.iter().fold(text.to_owned(), |text, (name, alias)| text.replace(name, alias));
        let mut letters: Vec<_> =
            text.chars().map(|letter| if font::has_letter(letter) { letter } else { '…' }).collect();
        letters.dedup_by(|a, b| *a == '…' && *b == '…');
        letters.into_iter().collect()
    }

    fn fitted(&self, text: &str, size: f64, limit: f64) -> String {
        font::shortened(self.shown(text), size, limit)
    }

    fn add_text(&mut self, at: Xy, text: &str, size: f64, limit: f64, align: HPos) {
        self.texts.push(Text { at, words: self.fitted(text, size, limit), size, colour: INK, align });
    }

    /// Returns the block's lower edge.
    fn add_block(&mut self, block: &'a Block, (left, mut top): Xy, (width, height): Xy, columns: usize) -> f64 {
        for panels in block.panels.chunks(columns) {
            let mut axes: Vec<_> = panels.iter().map(|panel| self.fitted_axis(&panel.y, 0.45 * width)).collect();
            // Rows are named once, and an axis's label is not repeated.
            for (axis, panel) in axes.iter_mut().zip(panels).skip(1) {
                if axis.named && panel.y.ticks == panels[0].y.ticks {
                    axis.ticks.iter_mut().for_each(|tick| tick.1.clear());
                }
                if panel.y.label == panels[0].y.label {
                    axis.label.clear();
                }
            }
            let taken: f64 = axes.iter().map(|axis| panel::left_gutter(axis) + panel::RIGHT_GUTTER).sum();
            let plot_width = ((width * panels.len() as f64 / columns as f64 - taken) / panels.len() as f64).max(40.0);
            let height = panels[0].height.unwrap_or(height);
            top += if panels.iter().any(|panel| !panel.title.is_empty()) { 24.0 } else { 6.0 };
            let mut start = left;
            for (panel, mut y) in panels.iter().zip(axes) {
                start += panel::left_gutter(&y);
                let mut x = self.fitted_axis(&panel.x, plot_width / 2.0);
                x.label = font::shortened(x.label, LABEL_SIZE, plot_width + 2.0 * panel::RIGHT_GUTTER);
                y.label = font::shortened(y.label, LABEL_SIZE, height + 50.0);
                let whole = x.clone();
                x.ticks.retain(|(at, text)| {
                    let centre = start + whole.place(*at) * plot_width;
                    let reach = font::width(text, TICK_SIZE) / 2.0;
                    centre > reach && centre + reach < self.size.0
                });
                x.thin(plot_width, |text| font::width(text, TICK_SIZE) + 6.0);
                y.thin(height, |_| TICK_SIZE);
                self.add_text(
                    (start + plot_width / 2.0, top - 12.0),
                    &panel.title,
                    LABEL_SIZE,
                    plot_width + 12.0,
                    HPos::Center,
                );
                self.frames.push(Frame { corner: (start, top), size: (plot_width, height), x, y, marks: &panel.marks });
                start += plot_width + panel::RIGHT_GUTTER;
            }
            top += height + panel::BOTTOM_GUTTER;
        }
        self.add_legend(&block.legend, (left, top + 4.0), width) + 10.0
    }

    fn fitted_axis(&self, axis: &Axis, tick_limit: f64) -> Axis {
        let mut fitted = axis.clone();
        fitted.label = self.shown(&axis.label);
        fitted.ticks.iter_mut().for_each(|tick| tick.1 = self.fitted(&tick.1, TICK_SIZE, tick_limit));
        fitted
    }

    /// Sets the entries in centred lines, and returns their lower edge.
    fn add_legend(&mut self, entries: &[Entry], (left, mut top): Xy, width: f64) -> f64 {
        const GAP: f64 = 18.0;
        let texts: Vec<_> =
            entries.iter().map(|entry| self.fitted(&entry.2, TICK_SIZE, width - SWATCH_WIDTH - GAP)).collect();
        let widths: Vec<_> = texts.iter().map(|text| SWATCH_WIDTH + font::width(text, TICK_SIZE) + GAP).collect();
        let mut first = 0;
        while first < entries.len() {
            let used = |end: usize| widths[first..end].iter().sum::<f64>();
            let end = (first + 2..=entries.len()).take_while(|&end| used(end) <= width).last().unwrap_or(first + 1);
            let mut start = left + (width - used(end) + GAP) / 2.0;
            for index in first..end {
                self.swatches.push(((start + 10.0, top + 9.0), entries[index].0, entries[index].1));
                self.add_text((start + SWATCH_WIDTH, top + 9.0), &texts[index], TICK_SIZE, width, HPos::Left);
                start += widths[index];
            }
            first = end;
            top += 18.0;
        }
        top
    }

    pub fn draw<B: DrawingBackend>(&self, root: &DrawingArea<B, Shift>) -> Drawn<B> {
        root.fill(&PAPER.to_rgba())?;
        for frame in &self.frames {
            frame.draw(root)?;
        }
        for &((x, y), shape, colour) in &self.swatches {
            panel::draw_symbol(root, (units(x), units(y)), shape, colour)?;
        }
        for Text { at, words, size, colour, align } in self.texts.iter().filter(|text| !text.words.is_empty()) {
            root.draw_text(words, &font::style(*size, *colour, *align), (units(at.0), units(at.1)))?;
        }
        root.present()
    }
}
