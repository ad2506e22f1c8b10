//! Boxes of memory, and the operations that copy and fill them.

use lanedb_wire::{Operation, Span, Strided};
use opencl_sys::*;

use crate::status::{Result, valid};

/// A box of memory that isn't empty, whose rows don't overlap.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub place: Strided,
    /// Bytes a row, rows a slice, and slices.
    pub extent: [u64; 3],
}

impl Region {
    pub fn linear(address: u64, size: u64) -> Result<Region> {
        Region::new(address, [0; 3], [size, 1, 1], [0; 2])
    }

    /// The box at `origin` in memory that starts at `base`. A pitch of 0 leaves no gaps.
    pub fn new(base: u64, origin: [u64; 3], extent: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Result<Region> {
        let row_pitch = if row_pitch == 0 { extent[0] } else { row_pitch };
        let slice = row_pitch.checked_mul(extent[1]).ok_or(CL_INVALID_VALUE)?;
        let slice_pitch = if slice_pitch == 0 { slice } else { slice_pitch };
        valid(!extent.contains(&0) && row_pitch >= extent[0] && slice_pitch >= slice)?;
        let from = |start: u64, [x, y, z]: [u64; 3]| {
            start.checked_add(x)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let fits = |&address: &u64| from(address, [extent[0], extent[1] - 1, extent[2] - 1]).is_some();
        let address = from(base, origin).filter(fits).ok_or(CL_INVALID_VALUE)?;
        Ok(Region { place: Strided { address, row_pitch, slice_pitch }, extent })
    }

    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        let (Strided { address, row_pitch, slice_pitch }, [width, rows, slices]) = (self.place, self.extent);
        address + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width
    }

    /// From its first byte to its last.
    pub fn span(&self) -> Span {
        Span { address: self.place.address, size: self.end() - self.place.address }
    }

    /// The same bytes as one slice, if each of its slices is one row.
    pub fn with_slices_as_rows(self) -> Region {
        let (Strided { address, slice_pitch, .. }, [width, 1, slices]) = (self.place, self.extent) else { return self };
        let place = Strided { address, row_pitch: slice_pitch, slice_pitch: slice_pitch * slices };
        Region { place, extent: [width, slices, 1] }
    }

    /// Whether it shares a byte with a box of the same extent. If their pitches differ, gaps count as their bytes.
    pub fn overlaps(&self, other: &Region) -> bool {
        let (ours, theirs) = (self.place, other.place);
        if (ours.row_pitch, ours.slice_pitch) != (theirs.row_pitch, theirs.slice_pitch) {
            return ours.address < other.end() && theirs.address < self.end();
        }
        // What may be left of the distance between them after fewer than `count` steps of `pitch`.
        let rests = |distance: u64, pitch: u64, count: u64| {
            let steps = [distance / pitch, distance / pitch + 1].into_iter().filter(move |&steps| steps < count);
            steps.map(move |steps| distance.abs_diff(steps * pitch))
        };
        let in_slice = rests(ours.address.abs_diff(theirs.address), ours.slice_pitch, self.extent[2]);
        in_slice.flat_map(|distance| rests(distance, ours.row_pitch, self.extent[1])).any(|rest| rest < self.extent[0])
    }

    /// Copies a box of the same extent to it.
    pub fn copy_from(&self, other: &Region) -> Operation {
        Operation::Copy { to: self.place, from: other.place, extent: self.extent }
    }
}

/// Fills a box with a pattern whose size is a power of two, and divides its rows.
pub fn fill(Region { place, extent }: Region, pattern: &[u8]) -> Vec<Operation> {
    let unit = &pattern[..pattern.len().min(4)];
    if pattern.chunks(unit.len()).all(|part| part == unit) {
        let value = unit.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
        return vec![Operation::Fill { to: place, extent, value, width: unit.len() as u8 }];
    }
    // The GPU fills with a word at most, so what is filled is doubled along each axis in turn.
    let mut operations = vec![Operation::Write { address: place.address, bytes: pattern.to_vec() }];
    let mut filled = [pattern.len() as u64, 1, 1];
    for (axis, pitch) in [1, place.row_pitch, place.slice_pitch].into_iter().enumerate() {
        while filled[axis] < extent[axis] {
            let mut more = filled;
            more[axis] = filled[axis].min(extent[axis] - filled[axis]);
            let to = Strided { address: place.address + filled[axis] * pitch, ..place };
            operations.push(Operation::Copy { to, from: place, extent: more });
            filled[axis] += more[axis];
        }
    }
    operations
}

#[cfg(test)]
mod tests {
    use super::Region;

    #[test]
    fn boxes_overlap_only_if_they_share_a_byte() {
        let (extent, pitches) = ([3, 2, 2], [7, 35]);
        let bytes = |start: u64| (0..12).map(move |index| start + index % 3 + index / 3 % 2 * 7 + index / 6 * 35);
        let at = |start| Region::new(start, [0; 3], extent, pitches).unwrap();
        for start in 0..200 {
            let is_shared = bytes(start).any(|byte| bytes(100).any(|other| other == byte));
            assert_eq!(at(start).overlaps(&at(100)), is_shared, "{start}");
        }
    }
}
