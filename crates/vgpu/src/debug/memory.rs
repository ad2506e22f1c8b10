//! Every address space, as a debugger reads and writes it.

use std::ops::Range;
use std::sync::Arc;

use lanedb_amdgcn::{LOCAL_APERTURE, PRIVATE_APERTURE, resolve_generic};
use lanedb_machine::{Address, Lane, Space};
use lanedb_target::{Error, Result};

use crate::Allocation;
use crate::limits::WAVE_SIZE;
use crate::memory::{Memory, PAGE};
use crate::schedule::Group;

/// The address with the windows onto shared and private memory resolved. Debug information often calls a pointer
/// global that isn't, and no global address is in those windows.
pub(super) fn resolve(address: Address) -> Address {
    match address.space {
        Space::Global | Space::Generic => resolve_generic(address.offset),
        _ => address,
    }
}

/// The generic pointer to `address`.
pub(super) fn generic_pointer(address: Address) -> Result<u64> {
    match address.space {
        Space::Global | Space::Generic => Ok(address.offset),
        Space::Local => Ok(LOCAL_APERTURE | address.offset & 0xffff_ffff),
        Space::PrivateLane => Ok(PRIVATE_APERTURE | address.offset & 0xffff_ffff),
        Space::PrivateWave | Space::Parameter => Err(Error::Refused(format!("No pointer can hold {address}."))),
    }
}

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

/// The lane and the offset in its private memory of a byte of the wave's.
fn deinterleave(offset: u64) -> (Lane, u64) {
    let (word, lanes) = (offset / 4, u64::from(WAVE_SIZE));
    ((word % lanes) as Lane, word / lanes * 4 + offset % 4)
}

fn span(offset: u64, size: usize) -> Option<Range<usize>> {
    Some(offset as usize..(offset as usize).checked_add(size)?)
}

impl Group {
    /// Reads shared or private memory, as one lane of one wave sees it.
    pub(super) fn read_own(&self, index: usize, lane: Lane, address: Address, bytes: &mut [u8]) -> Option<()> {
        let wave = &self.slots[index].wave;
        match address.space {
            Space::Local => bytes.copy_from_slice(self.shared.get(span(address.offset, bytes.len())?)?),
            Space::PrivateLane => wave.read_private(lane, address.offset, bytes).then_some(())?,
            Space::PrivateWave => {
                for (at, byte) in span(address.offset, bytes.len())?.zip(bytes) {
                    let (lane, offset) = deinterleave(at as u64);
                    wave.read_private(lane, offset, std::slice::from_mut(byte)).then_some(())?;
                }
            }
            Space::Global | Space::Generic | Space::Parameter => return None,
        }
        Some(())
    }

    /// Writes shared or private memory: all the bytes, or none.
    pub(super) fn write_own(&mut self, index: usize, lane: Lane, address: Address, bytes: &[u8]) -> Option<()> {
        self.read_own(index, lane, address, &mut bytes.to_vec())?;
        let (wave, span) = (&mut self.slots[index].wave, span(address.offset, bytes.len())?);
        match address.space {
            Space::Local => self.shared[span].copy_from_slice(bytes),
            Space::PrivateLane => wave.write_private(lane, address.offset, bytes).then_some(())?,
            _ => {
                for (at, &byte) in span.zip(bytes) {
                    let (lane, offset) = deinterleave(at as u64);
                    wave.write_private(lane, offset, &[byte]).then_some(())?;
                }
            }
        }
        Some(())
    }

    /// How many of the `size` bytes at `address` come before the first that can't be reached.
    pub(super) fn reachable(&self, index: usize, lane: Lane, address: Address, size: usize) -> u64 {
        (0..size as u64).take_while(|&at| self.read_own(index, lane, address.plus(at), &mut [0]).is_some()).count()
            as u64
    }
}
