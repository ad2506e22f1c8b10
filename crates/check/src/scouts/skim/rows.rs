//! Tests on a word in each lane. They need AVX2, as does the compiled code without which nothing is skimmed.

use std::arch::x86_64::{
    __m256i, _mm256_and_si256, _mm256_castsi256_ps, _mm256_cmpeq_epi32, _mm256_min_epu32, _mm256_movemask_ps,
    _mm256_set1_epi32, _mm256_sub_epi32,
};
use std::ops::Range;

use lanedb_machine::LaneMask;

pub type Row = [u32; LaneMask::WIDTH];

/// The lanes in which `ours` less `theirs` less `distance` is at most `most`, in the given `bits`.
#[target_feature(enable = "avx2")]
#[inline]
fn compare<const N: usize>(ours: &[u32; N], theirs: &[u32; N], [distance, bits, most]: [u32; 3]) -> u64 {
    let vector = |words: &[u32; N], first: usize| -> __m256i {
        let eight: [u32; 8] = std::array::from_fn(|at| words[first + at]);
        // SAFETY: any 32 bytes are a vector.
        unsafe { std::mem::transmute(eight) }
    };
    let (distance, bits, most) =
        (_mm256_set1_epi32(distance as i32), _mm256_set1_epi32(bits as i32), _mm256_set1_epi32(most as i32));
    let mut lanes = 0;
    for index in 0..N.div_ceil(8) {
        // The last eight may overlap those before.
        let first = (8 * index).min(N - 8);
        let excess = _mm256_sub_epi32(_mm256_sub_epi32(vector(ours, first), vector(theirs, first)), distance);
        let excess = _mm256_and_si256(excess, bits);
        let passes = _mm256_cmpeq_epi32(_mm256_min_epu32(excess, most), excess);
        lanes |= (_mm256_movemask_ps(_mm256_castsi256_ps(passes)) as u64) << first;
    }
    lanes
}

/// The lanes in which `ours` is higher than `theirs` by `distance`.
#[target_feature(enable = "avx2")]
#[inline]
pub fn lanes_apart(ours: &Row, theirs: &Row, distance: u32) -> u64 {
    compare(ours, theirs, [distance, u32::MAX, 0])
}

/// The lanes in which `ours` is among the `size` numbers from `theirs` on. There is at least one.
#[target_feature(enable = "avx2")]
#[inline]
pub fn lanes_within(ours: &Row, theirs: &Row, size: u32) -> u64 {
    compare(ours, theirs, [0, u32::MAX, size - 1])
}

/// The lanes whose next one's word is higher by `step`.
#[target_feature(enable = "avx2")]
#[inline]
pub fn lanes_with_step(row: &Row, step: u32) -> u64 {
    let ([_, nexts @ ..], [own @ .., _]) = (row, row);
    compare(nexts, own, [step, u32::MAX, 0])
}

/// The lanes whose word is in `range` once `displacement` is added.
#[target_feature(enable = "avx2")]
#[inline]
pub fn lanes_in(row: &Row, displacement: u32, range: Range<u32>) -> u64 {
    if range.is_empty() {
        return 0;
    }
    compare(row, &[0; _], [range.start.wrapping_sub(displacement), u32::MAX, range.end - range.start - 1])
}

/// The lanes whose word is then a multiple of a power of two.
#[target_feature(enable = "avx2")]
#[inline]
pub fn aligned_lanes(row: &Row, displacement: u32, alignment: u32) -> u64 {
    if alignment == 1 { u64::MAX } else { compare(row, &[0; _], [displacement.wrapping_neg(), alignment - 1, 0]) }
}

/// The low words of the addresses in `range` whose high word is that of `segment`.
#[inline(always)]
pub fn low_words(segment: u64, range: &Range<u64>) -> Range<u32> {
    let low_word = |address: u64| address.saturating_sub(segment).min(u32::MAX.into()) as u32;
    low_word(range.start)..low_word(range.end)
}
