//! Translates arithmetic, by running its row's twin.

use half::f16;
use lanedb_jit::{Compare, Place, Symbol};

use super::record::Translation;
use super::registers::{BORROWED, SCC};
use crate::Wave;
use crate::execute::instruction::{File, Form, Instruction, ScalarInstruction, Shape, VectorInstruction};
use crate::execute::scalar::{Spill, continues_spill};
use crate::execute::vector::passes::{Change, Pass, Placement, changed, passes, placed};
use crate::symbolic::Operands;
use crate::wave::{logical_lanes, sgpr};

/// What an instruction writes, once all its parts have read.
enum Write {
    /// In the lanes of a mask.
    Row(Place, Symbol<u32>, Symbol<u64>),
    Mask(u8, Symbol<u64>),
}

impl Translation<'_> {
    pub fn scalar_arithmetic(
        &mut self,
        instruction: &Instruction,
        scalar: &ScalarInstruction,
        wave: &Wave,
    ) -> Option<()> {
        let (op, twin, exec) = (scalar.op, scalar.op.symbolic?, self.exec());
        let [first, second] = [0, 1].map(|index| self.operand(scalar.sources[index], op.sources[index].rows(), wave));
        let bits = [first, if op.saves_exec.is_some() { exec } else { second }, Symbol::default()];
        let (mut result, mut flag) = twin(Operands { bits, flag: self.trace.read(SCC), lane: Symbol::default() });
        (!result.is_unknown() && !flag.is_unknown()).then_some(())?;
        let new_exec = result;
        if let Some(saves_old) = op.saves_exec {
            (result, flag) = (if saves_old { exec } else { result }, result.ne(&Symbol::default()));
        }
        if let Some(registers) = scalar.result {
            self.set_sgprs(registers.first, op.result.rows(), result);
        }
        if op.saves_exec.is_some() {
            self.set_sgprs(sgpr::EXEC, op.result.rows(), new_exec);
        }
        if op.writes_scc || op.saves_exec.is_some() {
            self.trace.write(SCC, flag);
        }
        if let Some(spill) = Spill::of(instruction) {
            self.follow_spill(spill, exec, new_exec);
        }
        Some(())
    }

    fn follow_spill(&mut self, spill: Spill, old: Symbol<u64>, new: Symbol<u64>) {
        let [logical, actual] = BORROWED.map(|place| self.trace.read(place));
        let is_spill = match spill {
            Spill::Toggle => Symbol::constant(true),
            Spill::End => Symbol::constant(false),
            Spill::Force => continues_spill::symbolic(new, Symbol::constant(self.all_lanes), logical.ne(&actual)),
        };
        for (place, lanes) in BORROWED.into_iter().zip([logical_lanes::symbolic(old, logical, actual), new]) {
            self.trace.write(place, is_spill.select(lanes, Symbol::default()));
        }
    }

    /// One instruction, or the two of a dual issue.
    pub fn vector(&mut self, instructions: &[&VectorInstruction], wave: &Wave) -> Option<()> {
        if let [single] = instructions
            && single.op.whole_wave.is_some()
        {
            return self.move_lane(single, wave);
        }
        let (exec, mut writes) = (self.exec(), Vec::new());
        self.trace.activate(exec, self.fallback.0);
        for instruction in instructions {
            passes(instruction)?.iter().try_for_each(|pass| self.pass(instruction, pass, wave, &mut writes))?;
        }
        for write in writes {
            match write {
                Write::Row(place, value, lanes) => self.trace.write_row(place, value, lanes),
                Write::Mask(first, lanes) => self.set_mask(first, lanes),
            }
        }
        Some(())
    }

    fn pass(
        &mut self,
        instruction: &VectorInstruction,
        pass: &Pass,
        wave: &Wave,
        writes: &mut Vec<Write>,
    ) -> Option<()> {
        let (op, twin) = (instruction.op, instruction.op.symbolic?);
        let dpp = if let Form::Dpp(dpp) = &instruction.form { Some(dpp) } else { None };
        (dpp.is_none() || !instruction.is_packed()).then_some(())?;
        let lanes = dpp.map_or(self.exec(), |dpp| self.lanes_with_dpp(dpp));
        let bits = [0, 1, 2].map(|index| {
            let count = op.sources[index].rows();
            let mut words = self.operand(pass.sources[index], count, wave).split();
            if let Some((dpp, source)) = dpp.zip(pass.sources[0].registers()).filter(|_| index == 0) {
                (0..count).for_each(|word| words[word] = self.word_by_dpp(dpp, source, word));
            }
            let Change { shifts, kept, flipped, widens } = pass.changes[index];
            let [left, right, kept, flipped] =
                [shifts[0].into(), shifts[1].into(), kept, flipped].map(Symbol::constant);
            let last = &mut words[count.max(1) - 1];
            *last = changed::symbolic(*last, left, right, kept, flipped);
            if widens {
                *last = Symbol::<f16>::from_word(last.to_word()).to_f32().to_bits();
            }
            Symbol::join(words)
        });
        let flags = self.operand(instruction.flag_source, self.mask_words(), wave);
        let (result, flag) = twin(Operands { bits, flag: self.trace.lanes_of(flags), lane: self.trace.lane_numbers() });
        (!result.is_unknown() && !flag.is_unknown()).then_some(())?;
        self.watch_floats(op, bits, result)?;
        if let Some(registers) = pass.result.registers() {
            (registers.file != File::Scalar).then_some(())?;
            for (index, mut word) in result.split().into_iter().enumerate().take(registers.count.into()) {
                if let Some(Placement { lowest, width, kept, written }) =
                    Placement::of(instruction).filter(|_| index == 0)
                {
                    let [lowest, width, kept, written] = [lowest, width, kept, written].map(Symbol::constant);
                    word = placed::symbolic(word, lowest, width, kept) | self.word(pass.result, index, wave) & !written;
                }
                if instruction.is_packed()
                    && op.result.is_half()
                    && let Some(Write::Row(_, low, _)) = writes.pop()
                {
                    word = low | word << Symbol::constant(16);
                }
                writes.push(Write::Row(self.row_of(registers, index), word, lanes));
            }
        }
        let exec = (op.shape == Shape::WritesExec).then_some(sgpr::EXEC);
        for first in instruction.flag_result.map(|registers| registers.first).into_iter().chain(exec) {
            writes.push(Write::Mask(first, self.trace.ballot(flag) & lanes));
        }
        Some(())
    }
}
