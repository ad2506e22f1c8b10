//! Loads and stores in which each lane's bytes follow the previous lane's, as in most well-written kernels.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::linear::Window;
use super::rows::{CHUNKS, blend, signs, write};
use crate::concurrent::{read_vector, write_vector};
use crate::{LANES, Row};

/// The most words that a lane moves.
const MOST: usize = 4;

with_avx2!(
    /// Where the run starts, if every lane, active or not, has its place in one inside the window.
    #[inline]
    pub fn find<const SIZE: usize>(window: Window, offsets: &Row) -> Option<*mut u8> {
        let (first, last) = (offsets[0], (SIZE * (LANES - 1)) as u32);
        if !SIZE.is_multiple_of(4) || offsets[LANES - 1].wrapping_sub(first) != last {
            return None;
        }
        let expected = Row(from_fn(|lane| first.wrapping_add((SIZE * lane) as u32)));
        let pairs = offsets.chunks().iter().zip(expected.chunks());
        let differences =
            pairs.fold(_mm256_setzero_si256(), |all, (a, b)| _mm256_or_si256(all, _mm256_xor_si256(*a, *b)));
        window.find(first, last).filter(|_| _mm256_testz_si256(differences, differences) != 0)
    }

    /// `start` must have come from [`find`], and `result` must have a row for each word.
    #[inline]
    pub unsafe fn load<const SIZE: usize>(start: *const u8, result: *mut Row, lanes: u64) {
        let count = SIZE / 4;
        let mut words = [const { Row::ZERO }; MOST];
        for index in 0..count * CHUNKS {
            // SAFETY: the run has this many vectors.
            let vector = unsafe { read_vector(start.add(32 * index)) };
            words[index / CHUNKS].chunks_mut()[index % CHUNKS] = vector;
        }
        for word in 0..count {
            let row = Row(from_fn(|lane| flattened(&words)[lane * count + word]));
            // SAFETY: the caller vouches for the rows.
            write(unsafe { &mut *result.add(word) }, &row, lanes);
        }
    }

    /// The same for a store, which only for single words in exclusive memory may leave out lanes.
    #[inline]
    pub unsafe fn store<const SIZE: usize>(start: *mut u8, data: *const Row, lanes: u64) {
        let count = SIZE / 4;
        // SAFETY: the caller vouches for the rows.
        let data = unsafe { std::slice::from_raw_parts(data, count) };
        let mut words = [const { Row::ZERO }; MOST];
        for lane in 0..LANES {
            for (word, row) in data.iter().enumerate() {
                flattened_mut(&mut words)[lane * count + word] = row[lane];
            }
        }
        for index in 0..count * CHUNKS {
            let mut vector = words[index / CHUNKS].chunks()[index % CHUNKS];
            // SAFETY: the run has this many vectors.
            unsafe {
                let at = start.add(32 * index);
                if SIZE == 4 && lanes != u64::MAX {
                    vector = blend(read_vector(at), vector, signs(lanes, index));
                }
                write_vector(at, vector);
            }
        }
    }
);

#[inline(always)]
fn flattened(rows: &[Row; MOST]) -> &[u32; MOST * LANES] {
    // SAFETY: a row is nothing but its words.
    unsafe { &*std::ptr::from_ref(rows).cast() }
}

#[inline(always)]
fn flattened_mut(rows: &mut [Row; MOST]) -> &mut [u32; MOST * LANES] {
    // SAFETY: as in `flattened`.
    unsafe { &mut *std::ptr::from_mut(rows).cast() }
}
