//! Access to global memory, which other threads and processes use at the same time and with no synchronization.
//!
//! In Rust that would be a data race, with plain and volatile accesses alike, and its atomics allow neither mixed sizes
//! nor unaligned addresses. So every access here is an instruction in inline assembly. The compiler must take that for
//! code that it can't see, which may as well access each byte atomically, so a race gives some mixture of the values
//! that were written and is never undefined. It also keeps an access of 2, 4, 8 or 16 bytes in one piece, which kernels
//! rely on: their atomic loads and stores are ordinary instructions.

use std::arch::asm;
use std::arch::x86_64::{__m128i, __m256i};

/// Calls `$piece!` for the fewest pieces that make up `$size` bytes, with the offset, the type, the register class and
/// the operand of each. With `$avx` vectors get AVX's encoding, as mixing it with SSE's slows Intel's processors down.
macro_rules! in_pieces {
    ($piece:ident, $size:expr, $avx:expr) => {
        let size = $size;
        for index in 0..size / 16 {
            if $avx {
                $piece!(16 * index, __m128i, xmm_reg, "vmovdqu", "{0}");
            } else {
                $piece!(16 * index, __m128i, xmm_reg, "movdqu", "{0}");
            }
        }
        if size & 8 != 0 {
            $piece!(size & !15, u64, reg, "mov", "{0:r}");
        }
        if size & 4 != 0 {
            $piece!(size & !7, u32, reg, "mov", "{0:e}");
        }
    };
}

/// Reads `bytes`.
///
/// # Safety
///
/// As many bytes must be readable at `from`. With `AVX` the host must have it.
#[inline(always)]
pub unsafe fn read<const AVX: bool>(from: *const u8, bytes: &mut [u8]) {
    let (to, size) = (bytes.as_mut_ptr(), bytes.len());
    macro_rules! load {
        ($at:expr, $type:ty, $class:ident, $move:literal, $register:literal $(, $width:literal)?) => {{
            let value;
            asm!(
                concat!($move, " ", $register, ", ", $($width,)? "[{1}]"),
                lateout($class) value, in(reg) from.add($at), options(nostack, preserves_flags, readonly),
            );
            to.add($at).cast::<$type>().write_unaligned(value);
        }};
    }
    // SAFETY: every piece lies within the slice, and the caller vouches for as much at `from`.
    unsafe {
        in_pieces!(load, size, AVX);
        if size & 2 != 0 {
            load!(size & !3, u16, reg, "movzx", "{0:e}", "word ptr ");
        }
        if size & 1 != 0 {
            load!(size & !1, u8, reg_byte, "mov", "{0}");
        }
    }
}

/// Writes `bytes`.
///
/// # Safety
///
/// As many bytes must be writable at `to`, with no Rust reference to them. With `AVX` the host must have it.
#[inline(always)]
pub unsafe fn write<const AVX: bool>(to: *mut u8, bytes: &[u8]) {
    let (from, size) = (bytes.as_ptr(), bytes.len());
    macro_rules! store {
        ($at:expr, $type:ty, $class:ident, $move:literal, $register:literal) => {
            asm!(
                concat!($move, " [{1}], ", $register),
                in($class) from.add($at).cast::<$type>().read_unaligned(), in(reg) to.add($at),
                options(nostack, preserves_flags),
            )
        };
    }
    // SAFETY: every piece lies within the slice, and the caller vouches for as much at `to`.
    unsafe {
        in_pieces!(store, size, AVX);
        if size & 2 != 0 {
            store!(size & !3, u16, reg, "mov", "{0:x}");
        }
        if size & 1 != 0 {
            store!(size & !1, u8, reg_byte, "mov", "{0}");
        }
    }
}

/// # Safety
///
/// 32 bytes must be readable at `from`.
#[inline]
#[target_feature(enable = "avx")]
pub unsafe fn read_vector(from: *const u8) -> __m256i {
    let vector;
    // SAFETY: the caller vouches for the address.
    unsafe {
        asm!("vmovdqu {}, [{}]", lateout(ymm_reg) vector, in(reg) from, options(nostack, preserves_flags, readonly));
    }
    vector
}

/// # Safety
///
/// 32 bytes must be writable at `to`, with no Rust reference to them.
#[inline]
#[target_feature(enable = "avx")]
pub unsafe fn write_vector(to: *mut u8, vector: __m256i) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("vmovdqu [{}], {}", in(reg) to, in(ymm_reg) vector, options(nostack, preserves_flags)) }
}
