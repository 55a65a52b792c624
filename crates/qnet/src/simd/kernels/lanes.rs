//! Small operations on vectors and masks that the kernels share.
#![expect(unsafe_code, reason = "for kernels that check their bounds once, outside the inner loop")]

use fearless_simd::{Select, Simd, SimdFloat};

/// # Safety
/// A whole vector must be readable at `lanes`.
#[inline(always)]
pub unsafe fn load<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, lanes: *const f32) -> V {
    // SAFETY: the caller's promise; the array is aligned like its elements.
    V::load_array(simd, unsafe { lanes.cast::<V::Array>().read() })
}

/// # Safety
/// A whole vector must be writable at `lanes`.
#[inline(always)]
pub unsafe fn store<S: Simd, V: SimdFloat<S, Element = f32>>(lanes: *mut f32, vector: V) {
    // SAFETY: the caller's promise; the array is aligned like its elements.
    unsafe { lanes.cast::<V::Array>().write(vector.to_array()) }
}

/// With the operands in this order, both x86 and Arm keep a NaN, so divergence shows alike on both.
#[inline(always)]
pub fn relu<S: Simd, V: SimdFloat<S, Element = f32>>(x: V, zero: V) -> V {
    zero.max(x)
}

/// Every bit set in the lanes that are true, and none in the others.
#[inline(always)]
pub fn bits_where<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, mask: V::Mask) -> V::Bits {
    let zero = V::splat(simd, 0.0);
    mask.select(V::from_bits(!zero.to_bits()), zero).to_bits()
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = std::num::NonZero::new(word)?.trailing_zeros();
        word &= word - 1;
        Some(position as usize)
    })
}
