//! Splits a matrix's columns into panels of a few vectors, which a kernel can keep in registers.

use fearless_simd::{Simd, SimdFloat};

use super::level::{Kernel, SimdLevel};
use super::matrix::LINE;

/// The most vectors in a panel.
pub const WIDEST: usize = 8;

/// A routine written once for panels of any width.
pub trait PanelKernel {
    /// The most vectors that it has registers for.
    const WIDEST: usize = 4;

    /// The same with AVX-512, which has twice the registers. Its vectors fill a line.
    const WIDEST_OF_LINES: usize = Self::WIDEST;

    /// Does `WIDTH` vectors from `column` on. Must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The panel must lie within the columns that the kernel's operands were checked for, rounded up to a vector.
    #[expect(unsafe_code, reason = "the bounds are checked once for all panels")]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize);
}

const fn widest<K: PanelKernel>(lanes: usize) -> usize {
    if lanes == LINE { K::WIDEST_OF_LINES } else { K::WIDEST }
}

/// Runs `kernel` on each panel, each as a function of its own so that it gets all the registers. Inlined, the
/// choice of width and level would bloat every caller.
///
/// # Safety
/// The kernel's operands must have been checked for these columns.
#[inline(never)]
#[expect(unsafe_code, reason = "the bounds are checked once for all panels")]
pub unsafe fn run_panels<K: PanelKernel>(level: SimdLevel, columns: usize, kernel: &mut K) {
    struct Panel<'a, K, const WIDTH: usize>(&'a mut K, usize);

    impl<K: PanelKernel, const WIDTH: usize> Kernel for Panel<'_, K, WIDTH> {
        type Output = usize;

        #[inline(always)]
        fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> usize {
            // This keeps a width from being compiled for the levels that never have it.
            if const { WIDTH > widest::<K>(V::LEN) } {
                unreachable!("a panel is too wide for its level");
            }
            // SAFETY: no panel below is wider than the vectors that are left.
            unsafe { self.0.panel::<S, V, WIDTH>(simd, self.1) };
            WIDTH * V::LEN
        }
    }

    let widest = widest::<K>(level.lanes());
    let mut column = 0;
    while column < columns {
        // Narrow panels are slower, so the last three share the vectors evenly.
        let width = match level.vectors_for(columns - column) {
            left if left <= widest => left,
            left if left <= 2 * widest => left.div_ceil(2),
            left => left.div_ceil(3).min(widest),
        };
        // The `const` conditions keep the widths that a kernel never has from being compiled.
        column += match width {
            8 if const { K::WIDEST_OF_LINES >= 8 } => level.run(Panel::<K, WIDEST>(kernel, column)),
            7 if const { K::WIDEST_OF_LINES >= 7 } => level.run(Panel::<K, 7>(kernel, column)),
            6 if const { K::WIDEST_OF_LINES >= 6 } => level.run(Panel::<K, 6>(kernel, column)),
            5 if const { K::WIDEST_OF_LINES >= 5 } => level.run(Panel::<K, 5>(kernel, column)),
            4 if const { K::WIDEST_OF_LINES >= 4 } => level.run(Panel::<K, 4>(kernel, column)),
            3 if const { K::WIDEST_OF_LINES >= 3 } => level.run(Panel::<K, 3>(kernel, column)),
            2 => level.run(Panel::<K, 2>(kernel, column)),
            _ => level.run(Panel::<K, 1>(kernel, column)),
        };
    }
}
