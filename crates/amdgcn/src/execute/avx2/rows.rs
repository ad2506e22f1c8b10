//! Rows as two halves of four vectors of eight lanes. A half with no active lane is skipped, so a wave of 32 pays for one.

use std::arch::x86_64::*;

use crate::{LANES, Row};

pub const CHUNKS: usize = LANES / 8;

/// How many lanes half a row has, and how many vectors.
pub const HALF: usize = LANES / 2;
pub const HALF_CHUNKS: usize = CHUNKS / 2;

/// Half a row.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Half(pub [u32; HALF]);

/// How many halves there are up to the last of `lanes`.
#[inline(always)]
pub fn halves(lanes: u64) -> usize {
    1 + usize::from(lanes >> HALF != 0)
}

/// Whether `lanes` are all that those halves have.
#[inline(always)]
pub fn is_full(lanes: u64) -> bool {
    lanes == u64::MAX || lanes == u32::MAX.into()
}

impl Half {
    #[inline(always)]
    pub(super) fn chunks(&self) -> &[__m256i; HALF_CHUNKS] {
        // SAFETY: both types are 128 bytes of plain integers, and a half is aligned more strictly.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub(super) fn chunks_mut(&mut self) -> &mut [__m256i; HALF_CHUNKS] {
        // SAFETY: as in `chunks`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}

impl Row {
    #[inline(always)]
    pub(super) fn halves(&self) -> &[Half; 2] {
        // SAFETY: both types are 256 bytes of plain integers, with the same alignment.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub(super) fn halves_mut(&mut self) -> &mut [Half; 2] {
        // SAFETY: as in `halves`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    #[inline(always)]
    pub(super) fn chunks(&self) -> &[__m256i; CHUNKS] {
        // SAFETY: both types are 256 bytes of plain integers, and a row is aligned more strictly.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub(super) fn chunks_mut(&mut self) -> &mut [__m256i; CHUNKS] {
        // SAFETY: as in `chunks`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}

with_avx2!(
    /// A vector whose lanes are negative where the chunk's lanes are in the mask. Their other bits mean nothing.
    #[inline]
    pub fn signs(mask: u64, chunk: usize) -> __m256i {
        let half = _mm256_set1_epi32((mask >> (chunk / 4 * 32)) as i32);
        let first = 31 - 8 * (chunk % 4) as i32;
        _mm256_sllv_epi32(half, _mm256_sub_epi32(_mm256_set1_epi32(first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)))
    }

    /// `new` in the lanes where `signs` is negative, and `old` in the others.
    #[inline]
    pub fn blend(old: __m256i, new: __m256i, signs: __m256i) -> __m256i {
        let floats = |vector| _mm256_castsi256_ps(vector);
        _mm256_castps_si256(_mm256_blendv_ps(floats(old), floats(new), floats(signs)))
    }

    /// A half that is negative in the lanes of `mask`.
    #[inline]
    pub fn unpack(mask: u32) -> Half {
        let mut half = Half([0; HALF]);
        for (index, chunk) in half.chunks_mut().iter_mut().enumerate() {
            *chunk = signs(mask.into(), index);
        }
        half
    }

    /// The lanes in which `half` is negative.
    #[inline]
    pub fn pack(half: &Half) -> u32 {
        let [a, b, c, d] = *half.chunks();
        let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))) as u32
    }

    /// Copies some lanes of half a row.
    #[inline]
    pub fn write_half(to: &mut Half, from: &Half, lanes: u32) {
        if lanes == u32::MAX {
            for index in 0..HALF_CHUNKS {
                to.chunks_mut()[index] = from.chunks()[index];
            }
            return;
        }
        for index in 0..HALF_CHUNKS {
            let merged = blend(to.chunks()[index], from.chunks()[index], signs(lanes.into(), index));
            // SAFETY: it is a valid reference. Being volatile keeps the store from becoming a masked one, which AMD's
            // processors take ten times as long over.
            unsafe { std::ptr::write_volatile(&mut to.chunks_mut()[index], merged) };
        }
    }

    /// Copies some lanes of a row.
    #[inline]
    pub fn write(to: &mut Row, from: &Row, lanes: u64) {
        write_half(&mut to.halves_mut()[0], &from.halves()[0], lanes as u32);
        if halves(lanes) == 2 {
            write_half(&mut to.halves_mut()[1], &from.halves()[1], (lanes >> HALF) as u32);
        }
    }

    /// Copies some lanes of `count` rows, which must not overlap.
    #[inline]
    pub unsafe fn copy_rows(to: *mut Row, from: *const Row, count: usize, lanes: u64) {
        for index in 0..count {
            // SAFETY: the caller vouches for the rows.
            unsafe { write(&mut *to.add(index), &*from.add(index), lanes) }
        }
    }

    /// The value that all of `lanes` have, if they agree. There must be at least one.
    #[inline]
    pub fn uniform(row: &Row, lanes: u64) -> Option<u32> {
        let value = row[lanes.trailing_zeros() as usize % LANES];
        let wanted = _mm256_set1_epi32(value as i32);
        let mut differences = _mm256_setzero_si256();
        for_each_half!(half in lanes => {
            for chunk in row.halves()[half].chunks() {
                differences = _mm256_or_si256(differences, _mm256_xor_si256(*chunk, wanted));
            }
        });
        (_mm256_testz_si256(differences, differences) != 0 || lanes & !lanes_equal_to(row, value) == 0).then_some(value)
    }

    /// The least and the greatest value of `lanes`. There must be at least one.
    #[inline]
    pub fn bounds(row: &Row, lanes: u64) -> (u32, u32) {
        let any = _mm256_set1_epi32(row[lanes.trailing_zeros() as usize % LANES] as i32);
        let (mut low, mut high) = (any, any);
        for_each_chunk!(index in lanes => {
            let chunk = row.chunks()[index];
            let chunk = if is_full(lanes) { chunk } else { blend(any, chunk, signs(lanes, index)) };
            (low, high) = (_mm256_min_epu32(low, chunk), _mm256_max_epu32(high, chunk));
        });
        (!greatest(_mm256_xor_si256(low, _mm256_set1_epi32(-1))), greatest(high))
    }

    #[inline]
    fn greatest(vector: __m256i) -> u32 {
        let four = _mm_max_epu32(_mm256_castsi256_si128(vector), _mm256_extracti128_si256::<1>(vector));
        let two = _mm_max_epu32(four, _mm_srli_si128::<8>(four));
        _mm_cvtsi128_si32(_mm_max_epu32(two, _mm_srli_si128::<4>(two))) as u32
    }

    #[inline(never)]
    pub fn lanes_equal_to(row: &Row, value: u32) -> u64 {
        let mut equal = Row::ZERO;
        for (equal, chunk) in equal.chunks_mut().iter_mut().zip(row.chunks()) {
            *equal = _mm256_cmpeq_epi32(*chunk, _mm256_set1_epi32(value as i32));
        }
        u64::from(pack(&equal.halves()[0])) | u64::from(pack(&equal.halves()[1])) << HALF
    }
);
