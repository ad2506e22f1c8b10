//! Each lane's address.

use lanedb_machine::Space;

use super::{Part, Parts};
use crate::execute::instruction::{Action, Addressing, MemoryInstruction, Segment};
use crate::execute::lane_bits;
use crate::launch::ADD_LANE_TO_INDEX;
use crate::wave::sgpr;
use crate::{Generation, LANES, LOCAL_APERTURE, PRIVATE_APERTURE, Row, Wave};

/// Each lane's offset in an access to consecutive words.
const WORD_OF_LANE: Row = {
    let mut row = Row::ZERO;
    let mut lane = 0;
    while lane < LANES {
        row.0[lane] = 4 * lane as u32;
        lane += 1;
    }
    row
};

/// The four scalar registers that describe a buffer.
struct Resource {
    base: u64,
    stride: u64,
    records: u64,
    /// With no data format it is unbound: loads give 0, and stores do nothing.
    is_bound: bool,
    /// Whether each lane adds its number to the index.
    adds_lane: bool,
    /// How many records are interleaved word by word, if the buffer is swizzled.
    index_stride: Option<u64>,
    /// `OOB_SELECT`, with which RDNA chooses how bounds are checked.
    check: Option<u32>,
}

impl Resource {
    fn read(wave: &Wave, first: u8, generation: Generation) -> Resource {
        let (low, last) = (wave.pair(first), wave.sgpr(first + 3));
        let (is_gfx9, adds_lane) = (generation == Generation::Gfx9, last & ADD_LANE_TO_INDEX != 0);
        let format = u64::from(if is_gfx9 { last >> 15 & 15 } else { last >> 12 & 0x7f });
        Resource {
            base: low & 0xffff_ffff_ffff,
            // Where gfx9 adds lanes, the format's bits extend the stride.
            stride: low >> 48 & 0x3fff | if adds_lane && is_gfx9 { format << 14 } else { 0 },
            check: (!is_gfx9).then_some(last >> 28 & 3),
            records: wave.sgpr(first + 2).into(),
            is_bound: adds_lane || format != 0,
            adds_lane,
            index_stride: (low >> if generation >= Generation::Gfx11 { 62 } else { 63 } != 0)
                .then_some(8 << (last >> 21 & 3)),
        }
    }

    /// How far a byte of a record is from the base.
    fn locate(&self, index: u64, offset: u64) -> u64 {
        match self.index_stride {
            None => index * self.stride + offset,
            Some(count) => (index / count * self.stride + (offset & !3)) * count + index % count * 4 + offset % 4,
        }
    }
}

/// Where in each lane's private memory a buffer access starts, if the resource at `first` describes that memory: it
/// adds each lane's number, and its base is below 4 GiB, where no global memory is.
#[inline(always)]
pub fn private_buffer_base(wave: &Wave, first: u8, scalar_offset: u32) -> Option<u32> {
    // Offsets from scalar registers count the bytes of all lanes.
    let start = wave.sgpr(first).wrapping_add(scalar_offset) >> wave.width().ilog2();
    let [high, last] = [1, 3].map(|word| wave.sgpr(first.wrapping_add(word)));
    (last & ADD_LANE_TO_INDEX != 0 && high & 0xffff == 0).then_some(start)
}

#[inline(always)]
fn lanes_where(test: impl Fn(usize) -> bool) -> u64 {
    (0..LANES).fold(0, |lanes, lane| lanes | u64::from(test(lane)) << lane)
}

impl Parts {
    /// Adds an access to a space whose addresses have 32 bits, and wrap.
    #[inline(always)]
    fn add_narrow(&mut self, space: Space, lanes: u64, size: u32, start: u32, offsets: &Row) -> &mut Part {
        self.add(space, lanes, size, |lane| start.wrapping_add(offsets[lane]).into())
    }

    #[inline(always)]
    fn add_global(&mut self, lanes: u64, size: u32, start: u64, rows: &[Row]) {
        match rows {
            pair @ [_, _] => self.add(Space::Global, lanes, size, |lane| start.wrapping_add(lane_bits(pair, lane))),
            _ => self.add(Space::Global, lanes, size, |lane| start.wrapping_add(rows[0][lane].into())),
        };
    }
}

/// Adds the accesses of `size` bytes that `lanes` make.
#[inline(always)]
pub(super) fn find_parts(
    wave: &Wave,
    (instruction, generation): (&MemoryInstruction, Generation),
    lanes: u64,
    size: u32,
    parts: &mut Parts,
) {
    let implied = if instruction.op.addressing == Addressing::ByLane { &[WORD_OF_LANE] } else { &[Row::ZERO] };
    let rows = instruction.address.map_or(&implied[..], |registers| wave.rows(registers));
    let offset = instruction.offset.unwrap_or(0);
    let base = instruction.base.map_or(0, |registers| wave.pair(registers.first));
    let scalar_offset = wave.scalar_operand(instruction.scalar_offset) as u32;
    let start = base.wrapping_add_signed(offset.into());
    match (instruction.segment, instruction.base) {
        (Segment::Scalar, Some(registers)) => {
            let offset = (i64::from(offset) + i64::from(scalar_offset)) as u64;
            let resource = instruction.op.addressing == Addressing::Buffer;
            let resource = resource.then(|| Resource::read(wave, registers.first, generation));
            scalar_part(resource, base, offset, size, parts);
        }
        (Segment::Buffer { .. }, Some(registers)) => match private_buffer_base(wave, registers.first, scalar_offset) {
            Some(start) => {
                let start = start.wrapping_add_signed(offset);
                parts.add_narrow(Space::PrivateLane, lanes, size, start, &rows[rows.len() - 1]);
            }
            None => buffer_parts(
                Resource::read(wave, registers.first, generation),
                instruction,
                rows,
                scalar_offset,
                lanes,
                size,
                parts,
            ),
        },
        (Segment::Local, _) => local_parts(wave, instruction, &rows[0], lanes, size, parts),
        (Segment::Scratch, _) => {
            parts.add_narrow(Space::PrivateLane, lanes, size, start as u32, &rows[0]);
        }
        (Segment::Flat, _) => {
            let mut global = lanes;
            for (space, aperture) in [(Space::PrivateLane, PRIVATE_APERTURE), (Space::Local, LOCAL_APERTURE)] {
                let inside = global & lanes_where(|lane| rows[1][lane] == (aperture >> 32) as u32);
                if inside != 0 {
                    parts.add_narrow(space, inside, size, offset as u32, &rows[0]);
                    global &= !inside;
                }
            }
            if global != 0 {
                parts.add_global(global, size, start, rows);
            }
        }
        _ => parts.add_global(lanes, size, start, rows),
    }
}

/// The low bits of the base and of the offset are ignored, so that the access is aligned.
#[inline(always)]
fn scalar_part(resource: Option<Resource>, base: u64, offset: u64, size: u32, parts: &mut Parts) {
    let aligned = |bits: u64| bits & !(u64::from(size.min(4)) - 1);
    let (start, size) = resource.map_or((base, size), |resource| {
        let room = aligned((resource.records * resource.stride.max(1)).saturating_sub(aligned(offset)));
        (resource.base, room.min(size.into()) as u32)
    });
    let address = aligned(start).wrapping_add(aligned(offset));
    parts.add(Space::Global, u64::from(size != 0), size, |_| address);
}

#[inline(always)]
fn local_parts(wave: &Wave, instruction: &MemoryInstruction, offsets: &Row, lanes: u64, size: u32, parts: &mut Parts) {
    let (first, second) = instruction.offsets(size);
    if instruction.op.addressing == Addressing::ByLane {
        let start = first + (wave.sgpr(sgpr::M0) & 0xffff);
        parts.add_narrow(Space::Local, lanes, size, start, offsets);
        return;
    }
    parts.add_narrow(Space::Local, lanes, size, first, offsets);
    if let Some(second) = second {
        parts.add_narrow(Space::Local, lanes, size, second, offsets).row = size as usize / 4;
    }
}

/// Lanes beyond the buffer's end take no part, and so load 0. A wide load or store is cut off word by word.
fn buffer_parts(
    resource: Resource,
    instruction: &MemoryInstruction,
    rows: &[Row],
    scalar_offset: u32,
    lanes: u64,
    size: u32,
    parts: &mut Parts,
) {
    let Segment::Buffer { indexed, offset: has_offset } = instruction.segment else { return };
    let index = |lane: usize| {
        let own = if indexed { u64::from(rows[0][lane]) } else { 0 };
        own + if resource.adds_lane { lane as u64 } else { 0 }
    };
    let offset = |lane: usize| {
        let own = if has_offset { rows[rows.len() - 1][lane] } else { 0 };
        u64::from(own.wrapping_add_signed(instruction.offset.unwrap_or(0)))
    };
    let inside = |first_byte: u32, size: u32| {
        let ends_by = |lane: usize, limit: u64| offset(lane) + u64::from(first_byte + size) <= limit;
        let is_swizzled = resource.index_stride.is_some() && resource.stride != 0;
        lanes
            & lanes_where(|lane| match (resource.check, indexed, resource.adds_lane) {
                _ if !resource.is_bound => false,
                (Some(1), ..) => index(lane) < resource.records,
                (Some(2), ..) => resource.records != 0,
                (Some(3), ..) if !is_swizzled => ends_by(lane, resource.records),
                (Some(_), ..) => index(lane) < resource.records && ends_by(lane, resource.stride),
                // On gfx9 the instruction, not the stride, says whether records or bytes are counted.
                (None, false, true) => true,
                (None, true, _) if resource.stride != 0 => index(lane) < resource.records,
                _ => ends_by(lane, resource.records),
            })
    };
    let start = resource.base + u64::from(scalar_offset);
    let mut add = |first_byte: u32, size: u32| {
        let address = |lane| start + resource.locate(index(lane), offset(lane) + u64::from(first_byte));
        parts.add(Space::Global, inside(first_byte, size), size, address).row = first_byte as usize / 4;
    };
    let is_contiguous = || resource.index_stride.is_none() && inside(0, size) == inside(0, 4);
    if size <= 4 || matches!(instruction.action, Action::Atomic(_)) || is_contiguous() {
        add(0, size);
    } else {
        (0..size).step_by(4).for_each(|first_byte| add(first_byte, 4));
    }
}
