//! Translates moves between lanes, and between a lane and a scalar register.

use lanedb_jit::{Compare, Symbol};

use super::record::Translation;
use crate::execute::instruction::{Action, Dpp, File, MemoryInstruction, Operand, Registers, VectorInstruction};
use crate::execute::memory::crossbar::{named_lane, reach, swizzled};
use crate::{Subtarget, Wave};

impl Translation<'_> {
    /// A register as other lanes see it: 0 where its own is off, unless it may be read `from_inactive` lanes.
    fn supplied(&mut self, registers: Registers, index: usize, from_inactive: bool) -> Symbol<u32> {
        let (place, exec) = (self.row_of(registers, index), self.exec());
        let row = self.trace.read_row(place);
        if from_inactive {
            row
        } else {
            self.trace.lanes_of(exec).select(self.trace.within(row, exec), Symbol::default())
        }
    }

    fn dpp_source(&self, dpp: &Dpp, lane: u32) -> Option<u32> {
        Some(u32::from(dpp.sources[lane as usize])).filter(|&source| source < self.all_lanes.count_ones())
    }

    /// The lanes that read one of `readable`.
    fn dpp_readers(&self, dpp: &Dpp, readable: u64) -> Symbol<u64> {
        let reads = |&lane: &u32| self.dpp_source(dpp, lane).is_some_and(|source| readable >> source & 1 != 0);
        Symbol::constant((0..self.all_lanes.count_ones()).filter(reads).map(|lane| 1 << lane).sum())
    }

    /// The lanes that take part in an instruction with DPP.
    pub fn lanes_with_dpp(&mut self, dpp: &Dpp) -> Symbol<u64> {
        let exec = self.exec();
        let supplied = match exec.known() {
            _ if dpp.zero_missing => exec,
            _ if dpp.from_inactive => self.dpp_readers(dpp, u64::MAX),
            Some(exec) => self.dpp_readers(dpp, exec),
            None => {
                let is_active =
                    self.trace.shuffle_by(self.trace.lanes_of(exec).cast(), |lane| self.dpp_source(dpp, lane));
                self.trace.ballot(is_active.ne(&Symbol::default())) & self.dpp_readers(dpp, u64::MAX)
            }
        };
        exec & supplied & Symbol::constant(dpp.enabled())
    }

    pub fn word_by_dpp(&mut self, dpp: &Dpp, source: Registers, index: usize) -> Symbol<u32> {
        let row = self.supplied(source, index, dpp.from_inactive);
        let moved = self.trace.shuffle_by(row, |lane| self.dpp_source(dpp, lane));
        self.trace.lanes_of(self.dpp_readers(dpp, u64::MAX)).select(moved, Symbol::default())
    }

    /// A swizzle, or a permutation in which each lane fetches.
    pub fn permute(&mut self, instruction: &MemoryInstruction, subtarget: Subtarget, wave: &Wave) -> Option<()> {
        let (result, address, (offset, _), exec) =
            (instruction.result?, instruction.address?, instruction.offsets(0), self.exec());
        let from_inactive = matches!(instruction.action, Action::Permute { from_inactive: true, .. });
        self.trace.activate(exec, self.fallback.0);
        let row = self.supplied(instruction.data[0].unwrap_or(address), 0, from_inactive);
        let moved = if let Action::Swizzle = instruction.action {
            self.trace.shuffle_by(row, |lane| Some(swizzled(offset, lane)))
        } else {
            let (address, [offset, reach]) =
                (self.word(Operand::Registers(address), 0, wave), [offset, reach(subtarget)].map(Symbol::constant));
            self.trace.shuffle(row, named_lane::symbolic(self.trace.lane_numbers(), address, offset, reach))
        };
        let place = self.row_of(result, 0);
        self.trace.write_row(place, moved, exec);
        Some(())
    }

    /// A move between a lane and a scalar register, which pays no heed to EXEC.
    pub fn move_lane(&mut self, instruction: &VectorInstruction, wave: &Wave) -> Option<()> {
        let (result, [source, lane, _]) = (instruction.result?, instruction.sources);
        let is_scalar = |operand: Operand| operand.registers().is_none_or(|registers| registers.file == File::Scalar);
        let lane = match instruction.op.name {
            "v_readfirstlane_b32" => self.exec().trailing_zeros(),
            "v_readlane_b32" | "v_writelane_b32" if is_scalar(lane) => self.word(lane, 0, wave),
            _ => return None,
        };
        if result.file == File::Scalar {
            let place = self.row_of(source.registers().filter(|it| it.file == File::Vector)?, 0);
            let row = self.trace.read_row(place);
            self.set_sgpr(result.first, self.trace.lane_of(row, lane));
        } else {
            is_scalar(source).then_some(())?;
            let only = Symbol::constant(1) << (lane & Symbol::constant(wave.width() - 1));
            let (place, value) = (self.row_of(result, 0), self.word(source, 0, wave));
            self.trace.write_row(place, value, only);
        }
        Some(())
    }
}
