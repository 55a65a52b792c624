//! Splits a matrix's columns into panels of a few vectors, which a kernel can keep in registers.
#![expect(unsafe_code, reason = "the bounds are checked once for all panels")]

use fearless_simd::{Simd, SimdFloat};

use super::level::{Kernel, SimdLevel};
use super::matrix::LINE;

/// The most vectors in a panel.
pub const WIDEST: usize = 8;

/// A routine written once for panels of any width.
pub trait PanelKernel {
    /// The most vectors in one of its panels. A wider one saves passes over the rows, but may run out of registers.
    const WIDEST: usize = 4;

    /// The same with AVX-512, which has twice the registers. Its vectors fill a line.
    const WIDEST_OF_LINES: usize = Self::WIDEST;

    /// Does `WIDTH` vectors from `column` on. Must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The panel must lie within the columns that the kernel's operands were checked for, rounded up to a vector.
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize);
}

const fn widest<K: PanelKernel>(lanes: usize) -> usize {
    if lanes == LINE { K::WIDEST_OF_LINES } else { K::WIDEST }
}

/// Runs `kernel` on each panel. Inlined, the choice of width and level would bloat every caller.
///
/// # Safety
/// The kernel's operands must have been checked for these columns.
#[inline(never)]
pub unsafe fn run_panels<K: PanelKernel>(level: SimdLevel, columns: usize, kernel: &mut K) {
    let vectors = level.vectors_for(columns);
    // SAFETY: the caller's promise.
    unsafe {
        // One panel is usual, and is spared the loop.
        if vectors <= widest::<K>(level.lanes()) {
            run_panel(level, kernel, 0, vectors);
        } else {
            run_several(level, kernel, vectors);
        }
    }
}

/// # Safety
/// The kernel's operands must have been checked for so many vectors.
#[inline(never)]
unsafe fn run_several<K: PanelKernel>(level: SimdLevel, kernel: &mut K, vectors: usize) {
    let widest = widest::<K>(level.lanes());
    let mut done = 0;
    while done < vectors {
        // Narrow panels are slower, so the last three share the vectors evenly.
        let width = match vectors - done {
            left if left <= widest => left,
            left if left <= 2 * widest => left.div_ceil(2),
            left => left.div_ceil(3).min(widest),
        };
        // SAFETY: no panel is wider than the vectors that are left.
        unsafe { run_panel(level, kernel, done * level.lanes(), width) };
        done += width;
    }
}

/// Each width is a function of its own, so that it gets all the registers.
///
/// # Safety
/// As for [`PanelKernel::panel`].
#[inline(always)]
unsafe fn run_panel<K: PanelKernel>(level: SimdLevel, kernel: &mut K, column: usize, width: usize) {
    struct Panel<'a, K, const WIDTH: usize>(&'a mut K, usize);

    impl<K: PanelKernel, const WIDTH: usize> Kernel for Panel<'_, K, WIDTH> {
        type Output = ();

        #[inline(always)]
        fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
            // The `const` condition keeps a width from being compiled for the levels that never have it.
            if const { WIDTH <= widest::<K>(V::LEN) } {
                // SAFETY: the promise to `run_panel`.
                unsafe { self.0.panel::<S, V, WIDTH>(simd, self.1) }
            } else {
                unreachable!("the panel is too wide for its level")
            }
        }
    }

    match width {
        0 => {}
        1 => level.run(Panel::<K, 1>(kernel, column)),
        2 => level.run(Panel::<K, 2>(kernel, column)),
        3 => level.run(Panel::<K, 3>(kernel, column)),
        4 => level.run(Panel::<K, 4>(kernel, column)),
        5 => level.run(Panel::<K, 5>(kernel, column)),
        6 => level.run(Panel::<K, 6>(kernel, column)),
        7 => level.run(Panel::<K, 7>(kernel, column)),
        _ => level.run(Panel::<K, WIDEST>(kernel, column)),
    }
}
