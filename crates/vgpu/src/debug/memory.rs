//! Global memory, as a debugger reads and writes it.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::Address;
use lanedb_target::{Error, Result};

use crate::Allocation;
use crate::memory::{Memory, PAGE};

/// Splits `size` bytes at `address` into parts that are each in one allocation that `find` gives, or in one page of the program's own
/// memory, and gives `visit` the address of each and its place among the bytes.
pub(super) fn visit_global(
    memory: &Memory,
    find: fn(&Memory, u64) -> Option<Arc<Allocation>>,
    address: Address,
    size: usize,
    mut visit: impl FnMut(u64, Range<usize>) -> bool,
) -> Result<()> {
    let mut done = 0;
    while done < size {
        let at = address.plus(done as u64);
        let available = match find(memory, at.offset) {
            Some(allocation) => allocation.end() - at.offset,
            None if memory.is_device_address(at.offset) => return Err(Error::Memory(at)),
            None => PAGE - at.offset % PAGE,
        };
        let end = size.min(done.saturating_add(available as usize));
        if !visit(at.offset, done..end) {
            return Err(Error::Memory(at));
        }
        done = end;
    }
    Ok(())
}
