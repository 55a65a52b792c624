//! Splits a matrix's columns into panels of a few vectors, which a kernel can keep in registers.

use fearless_simd::{Simd, SimdFloat};

use super::level::{Kernel, SimdLevel};

/// The most vectors in a panel.
pub const WIDEST: usize = 4;

/// A routine written once for panels of any width.
pub trait PanelKernel {
    /// Whether it has registers for no more than two vectors.
    const NARROW: bool = false;

    /// Does `WIDTH` vectors from `column` on. Must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The panel must lie within the columns that the kernel's operands were checked for, rounded up to a vector.
    #[expect(unsafe_code, reason = "the bounds are checked once for all panels")]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize);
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
            // SAFETY: no panel below is wider than the vectors that are left.
            unsafe { self.0.panel::<S, V, WIDTH>(simd, self.1) };
            WIDTH * V::LEN
        }
    }

    let mut column = 0;
    while column < columns {
        // Narrow panels are slower, so the last few share the vectors evenly.
        let left = level.vectors_for(columns - column).min(if K::NARROW { 2 } else { usize::MAX });
        let widest_leaves_no_narrow_panel = left == 4 || (left > 6 && left != 9);
        column += if widest_leaves_no_narrow_panel {
            level.run(Panel::<K, WIDEST>(kernel, column))
        } else if left > 2 {
            level.run(Panel::<K, 3>(kernel, column))
        } else if left == 2 {
            level.run(Panel::<K, 2>(kernel, column))
        } else {
            level.run(Panel::<K, 1>(kernel, column))
        };
    }
}
