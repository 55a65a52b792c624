//! The matrix product. Either side may stay in registers: the sums if there are many terms, else the terms' vectors.
//! Both ways add the terms in order, and so give the same numbers.
#![expect(unsafe_code, reason = "terms come from bit masks, so the compiler cannot lift bounds checks out of the loop")]

mod few_terms;
mod tiles;

use std::ptr::null;

use self::few_terms::FewTerms;
use self::tiles::Tiles;
use super::level::SimdLevel;
use super::matrix::{Matrix, View, ViewMut};
use super::panels::run_panels;
use super::scalars::{Scalars, Shape};

/// `out[row][column] = biases[column] + sum over term of scalars[row][term] * vectors[term][column]`
pub struct Product<'a> {
    pub out: ViewMut<'a>,
    pub scalars: Scalars<'a>,
    pub vectors: View<'a>,
    pub biases: Option<&'a Matrix>,
    pub then_relu: bool,
}

impl<'a> Product<'a> {
    #[inline(always)]
    pub fn new(out: ViewMut<'a>, scalars: Scalars<'a>, vectors: View<'a>) -> Self {
        Self { out, scalars, vectors, biases: None, then_relu: false }
    }

    #[inline(always)]
    pub fn run(self, level: SimdLevel) {
        let columns = self.out.columns();
        let whole = self.checked();
        // SAFETY: the cursor has been checked.
        unsafe {
            match (whole.zeros.is_null(), whole.shape.terms) {
                (false, _) => run_panels(level, columns, &mut Tiles::<true, false>(whole)),
                (true, 1) => run_panels(level, columns, &mut FewTerms::<1>(whole)),
                (true, 2) => run_panels(level, columns, &mut FewTerms::<2>(whole)),
                (true, 3) => run_panels(level, columns, &mut FewTerms::<3>(whole)),
                (true, 4) => run_panels(level, columns, &mut FewTerms::<4>(whole)),
                (true, _) => run_panels(level, columns, &mut Tiles::<false, false>(whole)),
            }
        }
    }

    /// Computes only these rows, and leaves the others as they are.
    pub fn run_on_rows(self, level: SimdLevel, rows: &[u32]) {
        let columns = self.out.columns();
        let whole = self.checked();
        assert!(rows.iter().max().is_none_or(|&last| (last as usize) < whole.shape.rows));
        let picked = Cursor { picks: rows.as_ptr(), shape: Shape { rows: rows.len(), ..whole.shape }, ..whole };
        // SAFETY: the cursor has been checked, and so have the rows.
        unsafe { run_panels(level, columns, &mut Tiles::<false, true>(picked)) }
    }

    /// The scalars were checked when they were made, and this checks the rest.
    #[inline(always)]
    fn checked(self) -> Cursor {
        let Self { mut out, scalars, vectors, biases, then_relu } = self;
        let (scalars, shape, zeros) = scalars.parts();
        let columns = out.columns();
        assert!(shape.terms > 0 && out.holds(shape.rows, columns) && vectors.holds(shape.terms, columns));
        assert!(biases.is_none_or(|biases| biases.holds(1, columns)));
        Cursor {
            shape,
            picks: null(),
            scalars: scalars.as_ptr(),
            zeros: zeros.map_or(null(), <[u8]>::as_ptr),
            vectors: vectors.values().as_ptr(),
            vector_stride: vectors.stride(),
            biases: biases.map_or(null(), |biases| biases.values().as_ptr()),
            out_stride: out.stride(),
            out: out.values_mut().as_mut_ptr(),
            then_relu,
        }
    }
}

/// The rows that are still to do.
struct Cursor {
    shape: Shape,
    /// Which rows those are, unless they are the next ones.
    picks: *const u32,
    scalars: *const f32,
    zeros: *const u8,
    vectors: *const f32,
    vector_stride: usize,
    biases: *const f32,
    out: *mut f32,
    out_stride: usize,
    then_relu: bool,
}
