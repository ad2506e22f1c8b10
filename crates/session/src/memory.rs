//! Reading a range of memory of which only parts may exist.

use lanedb_expr::Evaluator;
use lanedb_machine::Address;

/// Readable memory begins at a page, or at a GPU's allocation, and both are aligned to this.
const ALIGNMENT: u64 = 256;

/// As many of the `count` bytes at `address` as can be read. A GPU's allocation may end at any byte.
pub fn readable_start(evaluator: &Evaluator<'_>, address: Address, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    let (mut done, mut stride) = (0, count);
    while stride > 0 {
        let next = Address::new(address.space, address.offset.wrapping_add(done as u64));
        match evaluator.context().read_memory(next, &mut bytes[done..done + stride]) {
            Ok(()) => (done, stride) = (done + stride, stride.min(count - done - stride)),
            Err(_) => stride /= 2,
        }
    }
    bytes.truncate(done);
    bytes
}

/// How many of the `count` bytes at `address` come before the first that can be read.
pub fn unreadable_start(evaluator: &Evaluator<'_>, address: Address, count: usize) -> usize {
    let first_boundary = (address.offset.wrapping_neg() % ALIGNMENT) as usize;
    let is_readable = |&distance: &usize| {
        let next = Address::new(address.space, address.offset.wrapping_add(distance as u64));
        evaluator.context().read_memory(next, &mut [0]).is_ok()
    };
    (0..count.min(1)).chain((first_boundary..count).step_by(ALIGNMENT as usize)).find(is_readable).unwrap_or(count)
}
