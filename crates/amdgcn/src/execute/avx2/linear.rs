//! Loads and stores whose lanes all stay within shared memory, or within one allocation.

use std::arch::x86_64::*;

use super::rows::{HALF, HALF_CHUNKS, copy_rows, halves, is_full, signs};
use crate::concurrent;
use crate::execute::each_lane;
use crate::{Region, Row};

/// With this many lanes or fewer, taking them one by one is quickest.
const FEW_LANES: u32 = 12;

/// The offsets that a lane may use: from `lowest` to `lowest + span`, with wrap-around.
#[derive(Clone, Copy)]
pub struct Window {
    /// Where `lowest` leads.
    host: *mut u8,
    lowest: u32,
    span: u32,
    /// Whether no other thread uses the memory, so that bytes may be written back unchanged.
    pub exclusive: bool,
}

impl Window {
    /// Shared memory, for accesses of `size` bytes at `start` plus an offset.
    #[inline(always)]
    pub fn local(memory: &mut [u8], start: u32, size: u32) -> Option<Window> {
        let span = u32::try_from(memory.len()).ok()?.checked_sub(size)?;
        Some(Window { host: memory.as_mut_ptr(), lowest: start.wrapping_neg(), span, exclusive: true })
    }

    /// A region, for accesses of `size` bytes, given that `offset` leads to `address`.
    #[inline(always)]
    pub fn global(region: &Region, address: u64, offset: u32, size: u32, write: bool) -> Option<Window> {
        let host = region.find(address, size.into(), write)?;
        let inside = address - region.start;
        let before = inside.min(offset.into()) as u32;
        let after = (region.size - u64::from(size) - inside).min((!offset).into()) as u32;
        Some(Window {
            host: host.wrapping_sub(before as usize),
            lowest: offset - before,
            span: before + after,
            exclusive: false,
        })
    }

    /// Where `first` leads, if it and the `more` offsets after it are all inside.
    #[inline(always)]
    pub fn find(&self, first: u32, more: u32) -> Option<*mut u8> {
        let inside = first.wrapping_sub(self.lowest);
        (u64::from(inside) + u64::from(more) <= self.span.into()).then(|| self.host.wrapping_add(inside as usize))
    }
}

/// How the addresses in each chunk of eight lanes relate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Consecutive,
    Same,
    Scattered,
}

/// Addresses that have been checked.
pub struct CheckedAddresses {
    /// From `host`. A lane that is not active has 0.
    offsets: Row,
    host: *mut u8,
    lanes: u64,
    pattern: Pattern,
}

with_avx2!(
    /// Checks that all of `lanes` are inside the window, and looks for a pattern in accesses of `SIZE` bytes.
    #[inline]
    pub fn check_addresses<const SIZE: usize>(window: Window, offsets: &Row, lanes: u64) -> Option<CheckedAddresses> {
        let mut inside = Row::ZERO;
        let [mut largest, mut unequal, mut uneven] = [_mm256_setzero_si256(); 3];
        let lowest = _mm256_set1_epi32(window.lowest as i32);
        if is_full(lanes) {
            let steps = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
            for_each_chunk!(index in lanes => {
                let chunk = offsets.chunks()[index];
                inside.chunks_mut()[index] = _mm256_sub_epi32(chunk, lowest);
                largest = _mm256_max_epu32(largest, inside.chunks()[index]);
                let from_first = _mm256_sub_epi32(chunk, _mm256_set1_epi32(offsets[8 * index] as i32));
                unequal = _mm256_or_si256(unequal, from_first);
                uneven = _mm256_or_si256(uneven, _mm256_xor_si256(from_first, steps));
            });
        } else {
            (unequal, uneven) = (_mm256_set1_epi32(1), _mm256_set1_epi32(1));
            for_each_chunk!(index in lanes => {
                let active = _mm256_srai_epi32::<31>(signs(lanes, index));
                inside.chunks_mut()[index] =
                    _mm256_and_si256(_mm256_sub_epi32(offsets.chunks()[index], lowest), active);
                largest = _mm256_max_epu32(largest, inside.chunks()[index]);
            });
        }
        let is_zero = |vector| _mm256_testz_si256(vector, vector) != 0;
        // A smaller span also rules out a run of consecutive offsets that wraps around.
        let span = _mm256_set1_epi32(window.span.min(u32::MAX - 32) as i32);
        let pattern = match (is_zero(unequal), SIZE == 4 && is_zero(uneven)) {
            (true, _) => Pattern::Same,
            (_, true) => Pattern::Consecutive,
            _ => Pattern::Scattered,
        };
        is_zero(_mm256_xor_si256(_mm256_max_epu32(largest, span), span)).then_some(CheckedAddresses {
            offsets: inside,
            host: window.host,
            lanes,
            pattern,
        })
    }
);

impl CheckedAddresses {
    #[inline(always)]
    fn address(&self, lane: usize, displacement: u32) -> *mut u8 {
        self.host.wrapping_add(displacement as usize).wrapping_add(self.offsets[lane] as usize)
    }

    /// One lane's words. A narrow value is sign-extended if `SIGNED`.
    #[inline(always)]
    unsafe fn read<const SIZE: usize, const SIGNED: bool>(&self, lane: usize, displacement: u32) -> [u32; 4] {
        let mut bytes = [[0; 4]; 4];
        // SAFETY: the caller vouches for the displacement, and `check_addresses`, which takes AVX2, for the rest.
        unsafe { concurrent::read::<true>(self.address(lane, displacement), &mut bytes.as_flattened_mut()[..SIZE]) };
        let mut words = bytes.map(u32::from_le_bytes);
        if SIGNED {
            words[0] = ((words[0] << (32 - 8 * SIZE)) as i32 >> (32 - 8 * SIZE)) as u32;
        }
        words
    }

    with_avx2!(
        /// Loads from `displacement` bytes after each address, which the window's size must have allowed for.
        /// `result` and `spare` are separate places of enough rows.
        #[inline]
        pub unsafe fn load<const SIZE: usize, const SIGNED: bool>(
            &self,
            displacement: u32,
            result: *mut Row,
            spare: *mut Row,
        ) {
            let count = SIZE.div_ceil(4);
            // SAFETY: the caller vouches for the rows and the displacement. Inactive lanes read the window's start.
            unsafe {
                let rows = |first: *mut Row| std::slice::from_raw_parts_mut(first, count);
                if self.lanes.count_ones() <= FEW_LANES {
                    for lane in each_lane(self.lanes) {
                        let words = self.read::<SIZE, SIGNED>(lane, displacement);
                        rows(result).iter_mut().zip(words).for_each(|(row, word)| row[lane] = word);
                    }
                    return;
                }
                self.load_all::<SIZE, SIGNED>(displacement, rows(if is_full(self.lanes) { result } else { spare }));
                if !is_full(self.lanes) {
                    copy_rows(result, spare, count, self.lanes);
                }
            }
        }

        #[inline]
        unsafe fn load_all<const SIZE: usize, const SIGNED: bool>(&self, displacement: u32, rows: &mut [Row]) {
            // SAFETY: every lane's address has been checked, and a consecutive chunk's 32 bytes are its lanes'.
            unsafe {
                match self.pattern {
                    Pattern::Consecutive if SIZE == 4 => {
                        for_each_chunk!(index in self.lanes => {
                            rows[0].chunks_mut()[index] = concurrent::read_vector(self.address(8 * index, displacement));
                        });
                    }
                    Pattern::Same => {
                        for_each_chunk!(index in self.lanes => {
                            for (row, word) in rows.iter_mut().zip(self.read::<SIZE, SIGNED>(8 * index, displacement)) {
                                row.chunks_mut()[index] = _mm256_set1_epi32(word as i32);
                            }
                        });
                    }
                    _ => {
                        for lane in 0..HALF * halves(self.lanes) {
                            let words = self.read::<SIZE, SIGNED>(lane, displacement);
                            rows.iter_mut().zip(words).for_each(|(row, word)| row[lane] = word);
                        }
                    }
                }
            }
        }

        /// Stores at `displacement` bytes after each address, which the window's size must have allowed for.
        #[inline]
        pub unsafe fn store<const SIZE: usize>(&self, displacement: u32, data: *const Row) {
            // SAFETY: the caller vouches for the rows and the displacement, and `check_addresses` for the rest.
            unsafe {
                let rows = std::slice::from_raw_parts(data, SIZE.div_ceil(4));
                if SIZE == 4 && self.pattern == Pattern::Consecutive {
                    for_each_chunk!(index in self.lanes => {
                        concurrent::write_vector(self.address(8 * index, displacement), rows[0].chunks()[index]);
                    });
                    return;
                }
                for lane in each_lane(self.lanes) {
                    let mut words = [[0; 4]; 4];
                    words.iter_mut().zip(rows).for_each(|(word, row)| *word = row[lane].to_le_bytes());
                    concurrent::write::<true>(self.address(lane, displacement), &words.as_flattened()[..SIZE]);
                }
            }
        }
    );
}
