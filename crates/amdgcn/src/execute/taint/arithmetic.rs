//! LaneMarks through scalar, vector and matrix arithmetic.

use lanedb_machine::taint::{Label, Propagation};

use super::rule::{Dependence, LaneInputs, Propagator, width_of};
use super::{Marked, SCC, Tracker};
use crate::execute::instruction::{
    ConversionInstruction, File, Form, MatrixInstruction, Operand, Registers, ScalarInstruction, Shape,
    VectorInstruction,
};
use crate::execute::vector::{FloatMode, Operands, Pair, place_result, resolved};
use crate::execute::{conversion, each_lane, lane_bits, matrix, set_lane_bits};
use crate::rule::Kind;
use crate::shadow::Taint;
use crate::wave::sgpr;
use crate::{LANES, Row, Subtarget, Wave};

/// LaneMarks on up to 64 bits of each lane.
struct LaneMarks {
    bits: Pair,
    labels: [Label; LANES],
}

impl LaneMarks {
    const NONE: LaneMarks = LaneMarks { bits: [Row::ZERO; 2], labels: [Label::NONE; LANES] };
}

impl Tracker<'_> {
    pub(super) fn scalar(&mut self, instruction: &ScalarInstruction) {
        let ScalarInstruction { op, result, sources: [first, mut second], .. } = *instruction;
        let sets_exec = op.name.contains("exec_b");
        if sets_exec {
            second = Operand::Registers(Registers::EXEC);
        }
        let Some(rule) = op.rule else { return self.control(instruction) };
        let flag_label = if op.reads_scc { self.marks().scc() } else { Label::NONE };
        let (mut marked, mut flag) = (Marked::default(), Label::NONE);
        if self.marks().operand_lanes(first) | self.marks().operand_lanes(second) != 0 || flag_label.is_some() {
            let marks = [self.marks().read(first, 0), self.marks().read(second, 0), Marked::default()];
            let values = [self.wave.scalar_operand(first), self.wave.scalar_operand(second), 0];
            let propagator = self.propagator(op.name, rule, op.result);
            (marked, flag) = propagator.apply(&LaneInputs { lane: 0, values, marks, flag: self.wave.scc, flag_label });
        }
        if sets_exec {
            self.write_scalars(Registers::EXEC, std::mem::take(&mut marked));
        }
        if op.writes_scc || sets_exec {
            // What is used in EXEC is blamed there, lane by lane.
            let is_blamed = sets_exec || result.is_some_and(Registers::is_exec);
            self.shadow.registers.set(SCC, 0, Taint::new((!is_blamed).into(), flag));
        }
        result.into_iter().for_each(|result| self.write_scalars(result, marked));
    }

    /// Branches and the other scalar instructions that have no rule.
    fn control(&mut self, &ScalarInstruction { op, mut result, sources: [mut source, _], .. }: &ScalarInstruction) {
        let index = |registers: Registers| {
            Registers::new(
                File::Scalar,
                u32::from(registers.first).saturating_add(self.wave.sgpr(sgpr::M0)),
                registers.count.into(),
            )
        };
        match op.name {
            name if name.starts_with("s_movrels") => {
                source = source.registers().and_then(index).map_or(Operand::None, Operand::Registers);
            }
            name if name.starts_with("s_movreld") => result = result.and_then(index),
            name if name.starts_with("s_cbranch_scc") => source = Operand::Condition(2),
            name if name.starts_with("s_cbranch_vcc") => source = Operand::Registers(self.marks().vcc()),
            _ => {}
        }
        let mut marked = self.marks().read(source, 0);
        if !op.name.starts_with("s_movrel") {
            self.used(self.all_if(marked.bits != 0), |_| marked.label);
            marked = Marked::default();
        }
        result.into_iter().for_each(|result| self.write_scalars(result, marked));
    }

    fn propagator(&mut self, name: &'static str, rule: crate::rule::LaneRule, result: Kind) -> Propagator {
        let math_call = self.observer.math_call(self.wave);
        Propagator { name, rule, result, dependence: Dependence::of(name, result), math_call }
    }

    pub(super) fn vector(&mut self, instruction: &VectorInstruction) {
        let moved = resolved(instruction, self.wave);
        let instruction = moved.as_ref().unwrap_or(instruction);
        let VectorInstruction { op, form, result, flag_result, sources, flag_source, .. } = *instruction;
        if op.whole_wave.is_some() {
            return self.between_lanes(instruction);
        }
        let mut lanes = instruction.lanes(self.wave);
        let mut marked =
            sources.into_iter().chain([flag_source]).fold(0, |all, source| all | self.marks().operand_lanes(source));
        let overwritten = result.map_or(0, |result| self.marks().marked_lanes(result));
        if (marked | overwritten) & lanes == 0 {
            return flag_result.into_iter().for_each(|flags| self.write_scalars(flags, Marked::default()));
        }
        if marked != 0 && matches!(form, Form::Dpp(_)) {
            marked = u64::MAX;
        }
        let (mut halves, mut flags) = ([LaneMarks::NONE, LaneMarks::NONE], Marked::default());
        let is_packed = matches!(op.shape, Shape::Packed | Shape::PackedAccumulate);
        if marked & lanes != 0 || matches!(form, Form::Dpp(_)) {
            for (half, high) in halves.iter_mut().zip([false, true]).take(1 + usize::from(is_packed)) {
                lanes &= self.propagate(instruction, high, marked & lanes, half, &mut flags);
            }
        }
        if let Some(result) = result {
            let [mut low, high] = halves;
            if is_packed && op.result.is_half() {
                for lane in each_lane(lanes) {
                    let upper = Taint::new(high.bits[0][lane] << 16, high.labels[lane]);
                    let both = Taint::new(low.bits[0][lane], low.labels[lane]).beside(upper);
                    (low.bits[0][lane], low.labels[lane]) = (both.bits, both.label);
                }
            }
            let replaced = place_result(instruction, &mut low.bits[0]);
            let second = if is_packed { (&high.bits[0], &high.labels) } else { (&low.bits[1], &low.labels) };
            for (number, (bits, labels)) in result.numbers().zip([(&low.bits[0], &low.labels), second]) {
                self.write_row(number, (lanes, marked), replaced, |lane| Taint::new(bits[lane], labels[lane]));
            }
        }
        if op.shape == Shape::WritesExec {
            self.write_scalars(Registers::EXEC, flags);
        }
        flag_result.into_iter().for_each(|flag_result| self.write_scalars(flag_result, flags));
    }

    /// Replaces the marks on some bits of a register in `lanes`. Only `marked` lanes can get any.
    pub(super) fn write_row(
        &mut self,
        number: usize,
        (lanes, marked): (u64, u64),
        replaced: u32,
        new: impl Fn(usize) -> Taint,
    ) {
        let registers = &mut self.shadow.registers;
        if replaced == u32::MAX {
            registers.clear(number, lanes & !marked);
        }
        for lane in each_lane(lanes & (marked | registers.lanes(number))) {
            registers.set(number, lane, registers.get(number, lane).merge(new(lane), replaced));
        }
    }

    /// Works out the marks on a result, or on one half of a packed one. Gives the lanes that have all their operands.
    fn propagate(
        &mut self,
        instruction: &VectorInstruction,
        high: bool,
        lanes: u64,
        result: &mut LaneMarks,
        flags: &mut Marked,
    ) -> u64 {
        let (op, wave) = (instruction.op, self.wave);
        let operands = Operands { instruction, wave, high, float_mode: FloatMode(wave.mode) };
        let mut values = [[Row::ZERO; 2]; 3];
        let present = operands.gather(&mut values);
        let marks: [Option<LaneMarks>; 3] = std::array::from_fn(|index| self.operand_marks(&operands, index, lanes));
        let (flag_values, flag_marks) =
            (wave.scalar_operand(instruction.flag_source), self.marks().read(instruction.flag_source, 0));
        let propagator = self.propagator(op.name, op.rule, op.result);
        let mut is_speculated = false;
        for lane in each_lane(lanes & present) {
            let marked = |index: usize| {
                marks[index].as_ref().map_or(Marked::default(), |marks| Marked {
                    bits: lane_bits(&marks.bits, lane) & width_of(op.source_kind(index)),
                    label: marks.labels[lane],
                })
            };
            let (marked, flag) = propagator.apply(&LaneInputs {
                lane: lane as u32,
                values: values.each_ref().map(|value| lane_bits(value, lane)),
                marks: std::array::from_fn(marked),
                flag: flag_values >> lane & 1 != 0,
                flag_label: if flag_marks.bits >> lane & 1 != 0 { flag_marks.label } else { Label::NONE },
            });
            set_lane_bits(&mut result.bits, lane, marked.bits & width_of(op.result));
            result.labels[lane] = marked.label;
            is_speculated |= marked.label.propagation == Propagation::Speculated;
            if flag.is_some() {
                *flags = flags.beside(Marked { bits: 1 << lane, label: flag });
            }
        }
        self.shadow.speculated_steps += u32::from(is_speculated);
        present
    }

    /// An operand's marks, moved between lanes and within its registers just as its value is.
    fn operand_marks(&self, operands: &Operands<'_>, index: usize, lanes: u64) -> Option<LaneMarks> {
        let (instruction, exec) = (operands.instruction, operands.instruction.lanes(self.wave));
        let (operand, mut marks) = (instruction.sources[index], LaneMarks::NONE);
        let marked = Some(self.marks().operand_lanes(operand)).filter(|&marked| marked != 0)?;
        for lane in each_lane(lanes) {
            let (source, readable) = match &instruction.form {
                Form::Dpp(dpp) if index == 0 => (dpp.sources[lane].into(), dpp.readable(exec)),
                _ => (lane as u32, exec),
            };
            if (marked & readable).unbounded_shr(source) & 1 != 0 {
                let Marked { bits, label } = self.marks().read(operand, source as usize);
                set_lane_bits(&mut marks.bits, lane, bits);
                marks.labels[lane] = label;
            }
        }
        operands.select(index, instruction.op.source_kind(index), &mut marks.bits);
        Some(marks)
    }

    pub(super) fn matrix(&mut self, instruction: &MatrixInstruction, subtarget: Subtarget) {
        let addend = if instruction.op.sparse { Some(instruction.result) } else { instruction.third.registers() };
        let scales = instruction.scale_sources().map(|source| source.registers());
        let inputs = [Some(instruction.a), Some(instruction.b), addend].into_iter().chain(scales).flatten();
        let multiply = |wave: &Wave| matrix::multiply(instruction, wave, subtarget);
        self.compare_twins(inputs, instruction.result, self.wave.all_lanes, multiply);
    }

    pub(super) fn conversion(&mut self, instruction: &ConversionInstruction) {
        let inputs = instruction.sources().into_iter().filter_map(Operand::registers);
        let convert = |wave: &Wave| conversion::convert(instruction, wave);
        self.compare_twins(inputs, instruction.result, self.wave.exec().0, convert);
    }

    /// The words of a result that depend on marked bits are those that change when the bits do. Ones make a NaN of any
    /// float that has one, which no other number hides.
    fn compare_twins(
        &mut self,
        inputs: impl Iterator<Item = Registers>,
        result: Registers,
        lanes: u64,
        compute: impl Fn(&Wave) -> Vec<Row>,
    ) {
        let (mut twins, mut label) = (None, Label::NONE);
        for registers in
            inputs.filter(|&registers| registers.file != File::Scalar && self.marks().marked_lanes(registers) != 0)
        {
            let [zeros, ones] = twins.get_or_insert_with(|| [self.wave.clone(), self.wave.clone()]);
            let width = self.wave.width() as usize;
            for (index, lane) in (0..registers.count.into()).flat_map(|index| (0..width).map(move |lane| (index, lane)))
            {
                let taint = self.marks().read_word(registers, index, lane);
                zeros.rows_mut(registers)[index][lane] &= !taint.bits;
                ones.rows_mut(registers)[index][lane] |= taint.bits;
                label = label.or(super::rule::when_used(taint.label));
            }
        }
        result.numbers().for_each(|number| self.shadow.registers.clear(number, lanes));
        let Some([zeros, ones]) = twins.filter(|_| label.is_some()) else { return };
        let label = label.computed();
        for (number, (zeros, ones)) in result.numbers().zip(compute(&zeros).into_iter().zip(compute(&ones))) {
            self.add_labels(number, lanes, |lane| if zeros[lane] == ones[lane] { Label::NONE } else { label });
        }
    }
}
