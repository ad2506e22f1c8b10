//! Lets a trace pass a breakpoint whose condition is false.

use lanedb_jit::{Compare, Symbol};

use super::record::Translation;
use super::registers::{BORROWED, POSITION};
use super::runner::pointer;
use crate::Wave;
use crate::wave::{logical_lanes, sgpr};

/// A breakpoint's condition, for compiled code.
pub trait Filter: Send + Sync {
    /// It must be true in every lane that would make the wave stop, and may be in others.
    fn may_hold(&self, wave: &mut SymbolicWave<'_, '_>) -> Symbol<bool>;
}

/// A wave at a breakpoint, as a trace has it. Values are right in its active lanes.
pub struct SymbolicWave<'a, 't> {
    translation: &'a mut Translation<'t>,
    /// The one that is being recorded.
    wave: &'a Wave,
    active: Symbol<u64>,
}

impl SymbolicWave<'_, '_> {
    /// How many lanes it has.
    pub fn width(&self) -> u32 {
        self.wave.width()
    }

    /// A scalar register.
    pub fn scalar(&mut self, number: u8) -> Symbol<u32> {
        self.translation.sgpr(number)
    }

    /// Has the trace assume the stack and frame pointers if it may, so that the addresses of local variables are known.
    pub fn assume_frame(&mut self) {
        if !self.translation.may_assume {
            return;
        }
        for number in [sgpr::STACK_POINTER, sgpr::FRAME_POINTER] {
            let pointer = self.translation.sgpr(number);
            self.translation.assume(pointer, self.wave.sgpr(number));
        }
    }

    /// A vector register, or one lane's word of it.
    pub fn vector(&mut self, number: usize, lane: Option<u32>) -> Option<Symbol<u32>> {
        (number < self.wave.vgprs.len()).then(|| self.row(pointer::VECTORS, number, lane))
    }

    /// The word at an aligned address in private memory.
    pub fn private(&mut self, address: u64) -> Option<Symbol<u32>> {
        (address / 4 < u64::from(self.wave.private_size / 4))
            .then(|| self.row(pointer::PRIVATE, address as usize / 4, None))
    }

    fn row(&mut self, pointer: u8, number: usize, lane: Option<u32>) -> Symbol<u32> {
        let (place, trace) = (self.translation.row(pointer, number), &mut self.translation.trace);
        let row = trace.read_row(place);
        lane.map_or_else(|| trace.within(row, self.active), |lane| trace.lane_of(row, Symbol::constant(lane)))
    }

    /// Each lane's number.
    pub fn lane(&self) -> Symbol<u32> {
        self.translation.trace.lane_numbers()
    }

    /// Which wave of its group it is.
    pub fn index(&mut self) -> Symbol<u32> {
        self.translation.trace.read(POSITION.index)
    }

    /// Its group's coordinate.
    pub fn group(&mut self, axis: usize) -> Symbol<u32> {
        self.translation.trace.read(POSITION.group[axis])
    }

    /// Its group's threads along an axis, which the trace assumes.
    pub fn group_size(&mut self, axis: usize) -> u32 {
        let (size, seen) =
            (self.translation.trace.read(POSITION.group_size[axis]), self.wave.position.group_size[axis]);
        self.translation.assume(size, seen);
        seen
    }
}

impl Translation<'_> {
    /// Falls back unless the filter is false in all active lanes. Gives `None` if that is never known.
    pub fn pass_breakpoint(&mut self, filter: &dyn Filter, wave: &Wave) -> Option<()> {
        let [logical, actual] = BORROWED.map(|place| self.trace.read(place));
        let active = logical_lanes::symbolic(self.exec(), logical, actual);
        self.trace.activate(active, self.fallback.0);
        let holds = filter.may_hold(&mut SymbolicWave { translation: self, wave, active });
        let stops = if holds.is_uniform() {
            holds & active.ne(&Symbol::default())
        } else {
            holds & self.trace.lanes_of(active)
        };
        (holds.known() != Some(1) || active.known() == Some(0)).then(|| self.require(!stops))
    }
}
