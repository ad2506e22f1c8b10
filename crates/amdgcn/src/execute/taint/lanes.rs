//! Marks through moves between lanes.

use lanedb_machine::LaneMask;
use lanedb_machine::taint::Label;

use super::rule::when_used;
use super::{Marked, Tracker, VECTORS};
use crate::execute::instruction::{Action, File, MemoryInstruction, Operand, Shape, VectorInstruction};
use crate::execute::memory::source_lanes;
use crate::execute::vector::lanes::{Cell, swaps};
use crate::shadow::Taint;
use crate::{LANES, Subtarget};

impl Tracker<'_> {
    /// Compilers keep scalar registers in the lanes of a vector one, so these must be exact to the lane.
    pub(super) fn between_lanes(&mut self, instruction: &VectorInstruction) {
        let VectorInstruction { op, result: Some(result), sources: [source, named, _], .. } = *instruction else {
            return;
        };
        let exec = self.wave.exec().0;
        let lane = if named == Operand::None { exec.trailing_zeros() } else { self.wave.scalar_operand(named) as u32 };
        let lane = (lane % self.wave.width()) as usize;
        match (op.shape, source) {
            (Shape::Bare, _) => {}
            (Shape::ToScalar, _) => self.write_scalars(result, self.marks().read(source, lane)),
            (Shape::Swap, _) => {
                let (registers, (bits, moves)) = (&mut self.shadow.registers, swaps(instruction, exec));
                let number = |cell: Cell| VECTORS + usize::from(cell.register);
                let taints: Vec<Taint> =
                    moves.iter().map(|&[_, from]| registers.get(number(from), from.lane)).collect();
                for ([to, from], taint) in moves.into_iter().zip(taints) {
                    let moved = Taint::new(taint.bits >> from.lowest << to.lowest, taint.label);
                    let merged = registers.get(number(to), to.lane).merge(moved, bits << to.lowest);
                    registers.set(number(to), to.lane, merged);
                }
            }
            _ => self.shadow.registers.set(result.numbers().start, lane, self.marks().read(source, 0).word(0)),
        }
    }

    /// The memory instructions that access no memory.
    pub(super) fn without_access(&mut self, instruction: &MemoryInstruction, subtarget: Subtarget) {
        let (Some(result), exec) = (instruction.result, self.wave.exec().0) else { return };
        match instruction.action {
            Action::Permute { .. } | Action::Swizzle => self.shuffle(instruction, subtarget),
            Action::Clock { .. } if result.file == File::Scalar => self.write_scalars(result, Marked::default()),
            Action::Count(_) => self.shadow.registers.clear(result.numbers().start, exec),
            _ => {}
        }
    }

    fn shuffle(&mut self, instruction: &MemoryInstruction, subtarget: Subtarget) {
        let (Some(result), Some(address)) = (instruction.result, instruction.address) else { return };
        let (exec, data) = (self.wave.exec().0, instruction.data[0].unwrap_or(address));
        let sources = source_lanes(self.wave, instruction, subtarget);
        // Libraries rely on the 0 that the other two kinds give for a lane that is off.
        let is_fetch = matches!(instruction.action, Action::Permute { backward: true, .. });
        let absent: LaneMask =
            LaneMask(exec).iter().filter(|&lane| is_fetch && sources[lane as usize].is_none()).collect();
        if absent.is_empty() && self.shadow.registers.is_empty() {
            return;
        }
        let label = if absent.is_empty() { Label::NONE } else { self.observer.absent_lanes(self.wave, absent) };
        let taints: [Taint; LANES] = std::array::from_fn(|lane| {
            let chooser =
                if is_fetch { when_used(self.marks().read_word(address, 0, lane).label) } else { Label::NONE };
            match sources[lane] {
                _ if chooser.is_some() => Taint::new(u32::MAX, chooser.computed()),
                Some(source) => self.marks().read_word(data, 0, source.into()),
                None => Taint::new(u32::MAX, label),
            }
        });
        self.write_row(result.numbers().start, (exec, exec), u32::MAX, |lane| taints[lane]);
    }
}
