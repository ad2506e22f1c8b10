//! Rows as eight vectors of eight lanes.

use std::arch::x86_64::*;

use crate::{LANES, Row};

pub const CHUNKS: usize = LANES / 8;

impl Row {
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

    /// A row that is negative in the lanes of `mask`.
    #[inline]
    pub fn unpack(mask: u64) -> Row {
        let mut row = Row::ZERO;
        for (index, chunk) in row.chunks_mut().iter_mut().enumerate() {
            *chunk = signs(mask, index);
        }
        row
    }

    /// The lanes in which `row` is negative.
    #[inline]
    pub fn pack(row: &Row) -> u64 {
        let half = |chunks: &[__m256i]| {
            let bytes =
                _mm256_packs_epi16(_mm256_packs_epi32(chunks[0], chunks[1]), _mm256_packs_epi32(chunks[2], chunks[3]));
            let ordered = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            u64::from(_mm256_movemask_epi8(ordered) as u32)
        };
        half(&row.chunks()[..4]) | half(&row.chunks()[4..]) << 32
    }

    /// Copies some lanes of a row.
    #[inline]
    pub fn merge(to: &mut Row, from: &Row, lanes: u64) {
        for index in 0..CHUNKS {
            let merged = blend(to.chunks()[index], from.chunks()[index], signs(lanes, index));
            // SAFETY: it is a valid reference. Being volatile keeps the store from becoming a masked one, which AMD's
            // processors take ten times as long over.
            unsafe { std::ptr::write_volatile(&mut to.chunks_mut()[index], merged) };
        }
    }

    /// The same as [`merge`], with a short cut for all lanes.
    #[inline]
    pub fn write(to: &mut Row, from: &Row, lanes: u64) {
        if lanes == u64::MAX {
            for index in 0..CHUNKS {
                to.chunks_mut()[index] = from.chunks()[index];
            }
        } else {
            merge(to, from, lanes);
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
        for chunk in row.chunks() {
            differences = _mm256_or_si256(differences, _mm256_xor_si256(*chunk, wanted));
        }
        (_mm256_testz_si256(differences, differences) != 0 || lanes & !lanes_equal_to(row, value) == 0).then_some(value)
    }

    /// The least and the greatest value of `lanes`. There must be at least one.
    #[inline]
    pub fn bounds(row: &Row, lanes: u64) -> (u32, u32) {
        let any = _mm256_set1_epi32(row[lanes.trailing_zeros() as usize % LANES] as i32);
        let (mut low, mut high) = (any, any);
        for (index, &chunk) in row.chunks().iter().enumerate() {
            let chunk = if lanes == u64::MAX { chunk } else { blend(any, chunk, signs(lanes, index)) };
            (low, high) = (_mm256_min_epu32(low, chunk), _mm256_max_epu32(high, chunk));
        }
        (!greatest(_mm256_xor_si256(low, _mm256_set1_epi32(-1))), greatest(high))
    }

    #[inline]
    fn greatest(vector: __m256i) -> u32 {
        let four = _mm_max_epu32(_mm256_castsi256_si128(vector), _mm256_extracti128_si256::<1>(vector));
        let two = _mm_max_epu32(four, _mm_srli_si128::<8>(four));
        _mm_cvtsi128_si32(_mm_max_epu32(two, _mm_srli_si128::<4>(two))) as u32
    }

    #[inline(never)]
    fn lanes_equal_to(row: &Row, value: u32) -> u64 {
        let mut equal = Row::ZERO;
        for (equal, chunk) in equal.chunks_mut().iter_mut().zip(row.chunks()) {
            *equal = _mm256_cmpeq_epi32(*chunk, _mm256_set1_epi32(value as i32));
        }
        pack(&equal)
    }
);
