//! Loads and stores in which each lane's bytes follow the previous lane's, as in most well-written kernels.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::linear::Window;
use super::rows::{HALF, HALF_CHUNKS, Half, blend, halves, signs, write_half};
use crate::Row;
use crate::concurrent::{read_vector, write_vector};

/// The most words that a lane moves.
const MOST: usize = 4;

with_avx2!(
    /// Where the run starts, if every lane of the [`halves`] of `lanes`, active or not, has its place in one inside
    /// the window.
    #[inline]
    pub fn find<const SIZE: usize>(window: Window, offsets: &Row, lanes: u64) -> Option<*mut u8> {
        let count = HALF * halves(lanes);
        let (first, last) = (offsets[0], (SIZE * (count - 1)) as u32);
        if !SIZE.is_multiple_of(4) || offsets[count - 1].wrapping_sub(first) != last {
            return None;
        }
        let mut differences = _mm256_setzero_si256();
        for_each_half!(half in lanes => {
            let expected = Half(from_fn(|lane| first.wrapping_add((SIZE * (HALF * half + lane)) as u32)));
            for (a, b) in offsets.halves()[half].chunks().iter().zip(expected.chunks()) {
                differences = _mm256_or_si256(differences, _mm256_xor_si256(*a, *b));
            }
        });
        window.find(first, last).filter(|_| _mm256_testz_si256(differences, differences) != 0)
    }

    /// `start` must have come from [`find`] for these lanes, and `result` must have a row for each word.
    #[inline]
    pub unsafe fn load<const SIZE: usize>(start: *const u8, result: *mut Row, lanes: u64) {
        let count = SIZE / 4;
        for_each_half!(half in lanes => {
            let mut words = [Half([0; HALF]); MOST];
            for index in 0..count * HALF_CHUNKS {
                // SAFETY: the run has this many vectors.
                let vector = unsafe { read_vector(start.add(SIZE * HALF * half + 32 * index)) };
                words[index / HALF_CHUNKS].chunks_mut()[index % HALF_CHUNKS] = vector;
            }
            for word in 0..count {
                let loaded = Half(from_fn(|lane| flattened(&words)[lane * count + word]));
                // SAFETY: the caller vouches for the rows.
                let row = unsafe { &mut *result.add(word) };
                write_half(&mut row.halves_mut()[half], &loaded, (lanes >> (HALF * half)) as u32);
            }
        });
    }

    /// The same for a store, which only for single words in exclusive memory may leave out lanes.
    #[inline]
    pub unsafe fn store<const SIZE: usize>(start: *mut u8, data: *const Row, lanes: u64) {
        let count = SIZE / 4;
        // SAFETY: the caller vouches for the rows.
        let data = unsafe { std::slice::from_raw_parts(data, count) };
        for_each_half!(half in lanes => {
            let (mut words, lanes) = ([Half([0; HALF]); MOST], (lanes >> (HALF * half)) as u32);
            for lane in 0..HALF {
                for (word, row) in data.iter().enumerate() {
                    flattened_mut(&mut words)[lane * count + word] = row.halves()[half].0[lane];
                }
            }
            for index in 0..count * HALF_CHUNKS {
                let mut vector = words[index / HALF_CHUNKS].chunks()[index % HALF_CHUNKS];
                // SAFETY: the run has this many vectors.
                unsafe {
                    let at = start.add(SIZE * HALF * half + 32 * index);
                    if SIZE == 4 && lanes != u32::MAX {
                        vector = blend(read_vector(at), vector, signs(lanes.into(), index));
                    }
                    write_vector(at, vector);
                }
            }
        });
    }
);

#[inline(always)]
fn flattened(halves: &[Half; MOST]) -> &[u32; MOST * HALF] {
    // SAFETY: a half is nothing but its words.
    unsafe { &*std::ptr::from_ref(halves).cast() }
}

#[inline(always)]
fn flattened_mut(halves: &mut [Half; MOST]) -> &mut [u32; MOST * HALF] {
    // SAFETY: as in `flattened`.
    unsafe { &mut *std::ptr::from_mut(halves).cast() }
}
