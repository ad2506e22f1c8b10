//! Loads and stores of private memory, whose rows interleave the lanes as registers do.

use super::rows::{copy_rows, write};
use crate::execute::each_lane;
use crate::wave::grow;
use crate::{Row, Wave};

/// The rows from the one that holds `address`, if an access of `SIZE` bytes there is aligned and in range.
#[inline(always)]
fn rows_at<const SIZE: usize>(wave: &mut Wave, address: u32) -> Option<*mut Row> {
    let first = address as usize / 4;
    let end = first + SIZE.div_ceil(4);
    if end > wave.private.len() {
        grow(&mut wave.private, (4 * end <= wave.private_size as usize).then_some(end)?);
    }
    (address as usize).is_multiple_of(SIZE.min(4)).then(|| wave.private.as_mut_ptr().wrapping_add(first))
}

/// The narrow value at `address`, out of the word that holds it.
#[inline(always)]
fn extract<const SIZE: usize, const SIGNED: bool>(word: u32, address: u32) -> u32 {
    let unused = 32 - 8 * SIZE.min(4) as u32;
    let high = word << (unused - 8 * (address % 4));
    if SIGNED { (high as i32 >> unused) as u32 } else { high >> unused }
}

/// The word with the narrow value at `address` replaced.
#[inline(always)]
fn insert<const SIZE: usize>(word: u32, value: u32, address: u32) -> u32 {
    let shift = 8 * (address % 4);
    let field = u32::MAX >> (32 - 8 * SIZE.min(4)) << shift;
    word & !field | value << shift & field
}

with_avx2!(
    /// Loads from the same address in all of `lanes`, into as many rows as `SIZE` needs.
    #[inline]
    pub unsafe fn load_uniform<const SIZE: usize, const SIGNED: bool>(
        wave: &mut Wave,
        address: u32,
        result: *mut Row,
        lanes: u64,
    ) -> Option<()> {
        let stored = rows_at::<SIZE>(wave, address)?;
        // SAFETY: `rows_at` has made the private rows, and the caller vouches for the registers.
        unsafe {
            if SIZE < 4 {
                write(&mut *result, &Row((*stored).map(|word| extract::<SIZE, SIGNED>(word, address))), lanes);
            } else {
                copy_rows(result, stored, SIZE / 4, lanes);
            }
        }
        Some(())
    }

    #[inline]
    pub unsafe fn store_uniform<const SIZE: usize>(
        wave: &mut Wave,
        address: u32,
        data: *const Row,
        lanes: u64,
    ) -> Option<()> {
        let stored = rows_at::<SIZE>(wave, address)?;
        // SAFETY: as in `load_uniform`.
        unsafe {
            if SIZE < 4 {
                let (old, data) = (&*stored, &*data);
                let new = Row(std::array::from_fn(|lane| insert::<SIZE>(old[lane], data[lane], address)));
                write(&mut *stored, &new, lanes);
            } else {
                copy_rows(stored, data, SIZE / 4, lanes);
            }
        }
        Some(())
    }

    /// Each lane's address, if all are aligned and in range. Makes the rows that they reach.
    #[inline]
    pub fn check_addresses<const SIZE: usize>(wave: &mut Wave, start: u32, offsets: &Row, lanes: u64) -> Option<Row> {
        let mut addresses = Row::ZERO;
        write(&mut addresses, &Row(offsets.map(|offset| start.wrapping_add(offset))), lanes);
        let (largest, bits) =
            addresses.iter().fold((0, 0), |(largest, bits), &address| (address.max(largest), bits | address));
        rows_at::<SIZE>(wave, largest & !3 | bits & 3).map(|_| addresses)
    }

    /// Loads from addresses that [`check_addresses`] gave.
    #[inline]
    pub unsafe fn load<const SIZE: usize, const SIGNED: bool>(
        wave: &Wave,
        addresses: &Row,
        result: *mut Row,
        lanes: u64,
    ) {
        // SAFETY: the caller vouches for the registers.
        let result = unsafe { std::slice::from_raw_parts_mut(result, SIZE.div_ceil(4)) };
        for lane in each_lane(lanes) {
            let address = addresses[lane];
            for (register, stored) in result.iter_mut().zip(&wave.private[address as usize / 4..]) {
                register[lane] = if SIZE < 4 { extract::<SIZE, SIGNED>(stored[lane], address) } else { stored[lane] };
            }
        }
    }

    #[inline]
    pub unsafe fn store<const SIZE: usize>(wave: &mut Wave, addresses: &Row, data: *const Row, lanes: u64) {
        // SAFETY: the caller vouches for the registers.
        let data = unsafe { std::slice::from_raw_parts(data, SIZE.div_ceil(4)) };
        for lane in each_lane(lanes) {
            let address = addresses[lane];
            for (register, stored) in data.iter().zip(&mut wave.private[address as usize / 4..]) {
                stored[lane] =
                    if SIZE < 4 { insert::<SIZE>(stored[lane], register[lane], address) } else { register[lane] };
            }
        }
    }
);
