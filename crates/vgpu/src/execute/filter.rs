//! Tests a breakpoint's condition over a wave's lanes, without stopping it.

use lanedb_machine::{Address, Lane, LaneMask, Register, Space};
use lanedb_target::{Builtin, ConditionInputs, LaneValues};

use super::{Group, Port, Traps};
use crate::amd::{registers, resolve};

impl Traps {
    /// Whether a wave that has come to a breakpoint stops there.
    pub fn stops(&self, global: &mut dyn Port, group: &Group, index: usize) -> bool {
        let view = group.view(index);
        let lanes = view.active_lanes;
        match self.breakpoints.get(&view.pc) {
            Some(Some(filter)) => filter.may_hold(lanes, &mut Inputs { global, group, index }),
            Some(None) => !lanes.is_empty(),
            None => false,
        }
    }
}

struct Inputs<'a> {
    global: &'a mut dyn Port,
    group: &'a Group,
    index: usize,
}

impl Inputs<'_> {
    fn read(&mut self, lane: Lane, address: Address, bytes: &mut [u8]) -> Option<()> {
        match address.space {
            Space::Global => self.global.read(address.offset, bytes).then_some(()),
            _ => self.group.read_own(self.index, lane, address, bytes),
        }
    }

    /// Loads for all lanes at once, if they all want the same whole words of private memory, as for most locals.
    fn load_local_variable(&self, space: Space, size: u8, lanes: LaneMask, values: &mut LaneValues) -> Option<()> {
        let first = values[lanes.first()? as usize];
        let address = resolve(Address::new(space, first));
        let is_shared = lanes.iter().all(|lane| values[lane as usize] == first);
        (is_shared && address.space == Space::PrivateLane && address.offset.is_multiple_of(4)).then_some(())?;
        match (size, self.group.slots[self.index].wave.private_rows().get(address.offset as usize / 4..)?) {
            (4, [word, ..]) => *values = word.map(u64::from),
            (8, [low, high, ..]) => {
                *values = std::array::from_fn(|lane| u64::from(low[lane]) | u64::from(high[lane]) << 32)
            }
            _ => return None,
        }
        Some(())
    }
}

impl ConditionInputs for Inputs<'_> {
    fn builtin(&mut self, builtin: Builtin, _: LaneMask, values: &mut LaneValues) -> Option<()> {
        let (id, launch) = (&self.group.id, &self.group.id.dispatch.launch);
        let along = |sides: [u32; 3], axis: u8| sides.get(usize::from(axis)).copied().map(u64::from);
        match builtin {
            Builtin::Thread => values.fill(id.wave_id(self.index).0),
            Builtin::Wave => values.fill(self.index as u64),
            Builtin::BlockIdx(axis) => values.fill(along(id.coordinates, axis)?),
            Builtin::BlockDim(axis) => values.fill(along(id.shape().size, axis)?),
            Builtin::GridDim(axis) => values.fill(along(launch.grid, axis)?),
            Builtin::GridOffset(axis) => values.fill(*launch.offset().get(usize::from(axis))?),
            Builtin::Lane => *values = std::array::from_fn(|lane| lane as u64),
            Builtin::ThreadIdx(axis) => {
                // Counting on from the first lane saves three divisions in each of the others.
                let (mut item, size) = (id.position(self.index).work_item(0), id.shape().size);
                for value in values {
                    *value = along(item, axis)?;
                    item = next_work_item(item, size);
                }
            }
        }
        Some(())
    }

    fn register(
        &mut self,
        register: Register,
        offset: u32,
        stride: u32,
        size: u8,
        lanes: LaneMask,
        values: &mut LaneValues,
    ) -> Option<()> {
        registers::with_words(&self.group.slots[self.index].wave, register, |words| {
            if stride == 0 {
                values.fill(extract(words, offset as usize, size)?);
                return Some(());
            }
            for lane in lanes.iter().map(|lane| lane as usize) {
                values[lane] = extract(words, offset as usize + lane * stride as usize, size)?;
            }
            Some(())
        })?
    }

    fn load(&mut self, space: Space, size: u8, lanes: LaneMask, values: &mut LaneValues) -> Option<()> {
        if self.load_local_variable(space, size, lanes, values).is_some() {
            return Some(());
        }
        for lane in lanes.iter() {
            let (value, mut bytes) = (&mut values[lane as usize], [0; 8]);
            let address = resolve(Address::new(space, *value));
            self.read(lane, address, bytes.get_mut(..size.into())?)?;
            *value = u64::from_le_bytes(bytes);
        }
        Some(())
    }
}

fn next_work_item([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> [u32; 3] {
    match (x + 1 < width, y + 1 < height) {
        (true, _) => [x + 1, y, z],
        (false, true) => [0, y + 1, z],
        (false, false) => [0, 0, z + 1],
    }
}

/// The `size` bytes at byte `offset` of `words`.
fn extract(words: &[u32], offset: usize, size: u8) -> Option<u64> {
    if size == 4 && offset.is_multiple_of(4) {
        return words.get(offset / 4).copied().map(u64::from);
    }
    let byte = |at: usize| Some(u64::from(words.get(at / 4)?.to_le_bytes()[at % 4]));
    (offset..offset + usize::from(size)).rev().try_fold(0, |value, at| Some(value << 8 | byte(at)?))
}
