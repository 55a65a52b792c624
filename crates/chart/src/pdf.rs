//! One page of vector graphics, with the letters that it uses embedded as a TrueType font.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use ab_glyph::Font;
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};
use plotters_backend::BackendColor;
use subsetter::GlyphRemapper;
use tiny_skia::{Path, PathSegment, Point, Transform};

use crate::font::{self, FONT};
use crate::surface::Surface;
use crate::{UNITS, Xy};

const FONT_KEY: Name = Name(b"F");
/// Six capitals and a plus sign mark a subset.
const FONT_NAME: Name = Name(b"QSWEEP+DejaVuSans");
const IDENTITY: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub(crate) struct Page {
    bounds: Rect,
    content: Content,
    /// In percent. Each needs an entry in the page's resources.
    opacities: BTreeSet<u8>,
    glyphs: GlyphRemapper,
    /// The letter that each glyph of the subset shows.
    letters: BTreeMap<u16, char>,
}

fn opacity_key(percent: u8) -> String {
    format!("O{percent}")
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6)
}

impl Page {
    /// A page for a layout of this size, printed at this scale.
    pub fn new((width, height): Xy, scale: f64) -> Self {
        let bounds = Rect::new(0.0, 0.0, (width * scale) as f32, (height * scale) as f32);
        let unit = (scale / UNITS) as f32;
        let mut content = Content::new();
        // PDF counts from the bottom.
        content.transform([unit, 0.0, 0.0, -unit, 0.0, bounds.y2]).set_line_join(LineJoinStyle::RoundJoin);
        Self { bounds, content, opacities: BTreeSet::new(), glyphs: GlyphRemapper::new(), letters: BTreeMap::new() }
    }

    fn use_colour(&mut self, BackendColor { alpha, rgb }: BackendColor) -> &mut Content {
        let percent = (100.0 * alpha).round() as u8;
        let [red, green, blue] = [rgb.0, rgb.1, rgb.2].map(|part| f32::from(part) / 255.0);
        self.opacities.insert(percent);
        self.content.set_parameters(Name(opacity_key(percent).as_bytes()));
        self.content.set_fill_rgb(red, green, blue).set_stroke_rgb(red, green, blue)
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        let [catalog, tree, page_id, content, font] = [1, 2, 3, 4, 5].map(Ref::new);
        let mut pdf = Pdf::new();
        // The newest version that every pdfLaTeX includes without a warning.
        pdf.set_version(1, 5);
        pdf.catalog(catalog).pages(tree);
        pdf.pages(tree).kids([page_id]).count(1);

        let mut page = pdf.page(page_id);
        page.parent(tree).media_box(self.bounds).contents(content);
        let mut resources = page.resources();
        resources.fonts().pair(FONT_KEY, font);
        let mut states = resources.ext_g_states();
        for &percent in &self.opacities {
            let opacity = f32::from(percent) / 100.0;
            let mut state = states.insert(Name(opacity_key(percent).as_bytes())).dict();
            state.pair(Name(b"CA"), opacity).pair(Name(b"ca"), opacity);
        }
        states.finish();
        resources.finish();
        page.finish();

        self.embed_font(&mut pdf, font)?;
        pdf.stream(content, &deflated(&self.content.finish())).filter(Filter::FlateDecode);
        Ok(pdf.finish())
    }

    /// Writes the font as object `id`, and its parts as the next four.
    fn embed_font(&self, pdf: &mut Pdf, id: Ref) -> io::Result<()> {
        let [glyphs, descriptor, file, meanings] = [1, 2, 3, 4].map(|later| Ref::new(id.get() + later));
        let mut font = pdf.type0_font(id);
        font.base_font(FONT_NAME).encoding_predefined(Name(b"Identity-H")).descendant_font(glyphs).to_unicode(meanings);
        font.finish();

        let mut font = pdf.cid_font(glyphs);
        font.subtype(CidFontType::Type2).base_font(FONT_NAME).system_info(IDENTITY).font_descriptor(descriptor);
        font.cid_to_gid_map_predefined(Name(b"Identity"));
        let mut widths = font.widths();
        let mut map = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        for (&glyph, &letter) in &self.letters {
            widths.same(glyph, glyph, 1000.0 * font::advance(letter) as f32);
            map.pair(glyph, letter);
        }
        widths.finish();
        font.finish();
        pdf.cmap(meanings, &map.finish());

        // DejaVu Sans's own measures, in thousandths of an em.
        let mut measures = pdf.font_descriptor(descriptor);
        measures.name(FONT_NAME).flags(FontFlags::SYMBOLIC).bbox(Rect::new(-1021.0, -463.0, 1793.0, 1232.0));
        measures.italic_angle(0.0).ascent(928.0).descent(-236.0).cap_height(729.0).stem_v(87.0).font_file2(file);
        measures.finish();

        let subset = subsetter::subset(FONT.font_data(), 0, &self.glyphs).map_err(io::Error::other)?;
        pdf.stream(file, &deflated(&subset)).filter(Filter::FlateDecode).pair(Name(b"Length1"), subset.len() as i32);
        Ok(())
    }
}

fn trace<'a>(content: &'a mut Content, path: &Path) -> &'a mut Content {
    let mut pen = Point::zero();
    for segment in path.segments() {
        match segment {
            PathSegment::MoveTo(to) => content.move_to(to.x, to.y),
            PathSegment::LineTo(to) => content.line_to(to.x, to.y),
            // PDF has only cubic curves.
            PathSegment::QuadTo(pull, to) => {
                let [a, b] = [pen, to].map(|end| [(end.x + 2.0 * pull.x) / 3.0, (end.y + 2.0 * pull.y) / 3.0]);
                content.cubic_to(a[0], a[1], b[0], b[1], to.x, to.y)
            }
            PathSegment::CubicTo(a, b, to) => content.cubic_to(a.x, a.y, b.x, b.y, to.x, to.y),
            PathSegment::Close => content.close_path(),
        };
        if let PathSegment::MoveTo(to)
        | PathSegment::LineTo(to)
        | PathSegment::QuadTo(_, to)
        | PathSegment::CubicTo(.., to) = segment
        {
            pen = to;
        }
    }
    content
}

impl Surface for Page {
    fn fill(&mut self, path: &Path, colour: BackendColor) {
        trace(self.use_colour(colour), path).fill_nonzero();
    }

    fn stroke(&mut self, path: &Path, width: f32, colour: BackendColor) {
        trace(self.use_colour(colour).set_line_width(width), path).stroke();
    }

    fn text(&mut self, text: &str, placement: Transform, colour: BackendColor) {
        let mut codes = Vec::new();
        for letter in text.chars() {
            let glyph = self.glyphs.remap(FONT.glyph_id(letter).0);
            self.letters.insert(glyph, letter);
            codes.extend(glyph.to_be_bytes());
        }
        let Transform { sx, ky, kx, sy, tx, ty } = placement;
        let content = self.use_colour(colour).begin_text().set_font(FONT_KEY, 1.0);
        content.set_text_matrix([sx, ky, -kx, -sy, tx, ty]).show(Str(&codes)).end_text();
    }
}
