//! A group's shared and private memory, as a debugger reads and writes it.

use std::ops::Range;

use lanedb_machine::{Address, Lane, Space};

use super::Group;

/// The lane and the offset in its private memory of a byte of the wave's.
pub(crate) fn deinterleave(offset: u64, wave_width: u32) -> (Lane, u64) {
    let (word, lanes) = (offset / 4, u64::from(wave_width));
    ((word % lanes) as Lane, word / lanes * 4 + offset % 4)
}

fn span(offset: u64, size: usize) -> Option<Range<usize>> {
    Some(offset as usize..(offset as usize).checked_add(size)?)
}

impl Group {
    /// Reads shared or private memory or the kernel's arguments, as one lane of one wave sees it.
    pub fn read_own(&self, index: usize, lane: Lane, address: Address, bytes: &mut [u8]) -> Option<()> {
        let wave = &self.slots[index].wave;
        match address.space {
            Space::Local => bytes.copy_from_slice(self.shared.get(span(address.offset, bytes.len())?)?),
            Space::PrivateLane => wave.read_private(lane, address.offset, bytes).then_some(())?,
            Space::PrivateWave => {
                for (at, byte) in span(address.offset, bytes.len())?.zip(bytes) {
                    let (lane, offset) = deinterleave(at as u64, self.id.wave_width());
                    wave.read_private(lane, offset, std::slice::from_mut(byte)).then_some(())?;
                }
            }
            Space::Parameter => {
                bytes.copy_from_slice(self.id.dispatch.launch.arguments.get(span(address.offset, bytes.len())?)?)
            }
            Space::Global | Space::Generic => return None,
        }
        Some(())
    }

    /// Writes shared or private memory: all the bytes, or none.
    pub fn write_own(&mut self, index: usize, lane: Lane, address: Address, bytes: &[u8]) -> Option<()> {
        self.read_own(index, lane, address, &mut bytes.to_vec()).filter(|()| address.space != Space::Parameter)?;
        let (wave, span) = (&mut self.slots[index].wave, span(address.offset, bytes.len())?);
        match address.space {
            Space::Local => self.shared[span].copy_from_slice(bytes),
            Space::PrivateLane => wave.write_private(lane, address.offset, bytes).then_some(())?,
            _ => {
                for (at, &byte) in span.zip(bytes) {
                    let (lane, offset) = deinterleave(at as u64, self.id.wave_width());
                    wave.write_private(lane, offset, &[byte]).then_some(())?;
                }
            }
        }
        Some(())
    }

    /// How many of the `size` bytes at `address` come before the first that can't be reached.
    pub fn reachable(&self, index: usize, lane: Lane, address: Address, size: usize) -> u64 {
        (0..size as u64).take_while(|&at| self.read_own(index, lane, address.plus(at), &mut [0]).is_some()).count()
            as u64
    }
}
