//! Marks on NaNs and infinities.
//!
//! A function of the math library often gives one as a constant, which it chooses by testing its argument. That is a
//! birth like any other, unless the argument was not finite either.

use lanedb_machine::LaneMask;
use lanedb_machine::taint::{Label, NonFinite, NonFiniteWay, Propagation, Selection};

use super::{Marked, Tracker};
use crate::execute::instruction::{Body, File, Instruction, Operand, Registers, VectorInstruction};
use crate::execute::vector::{FloatMode, Operands, to_double};
use crate::execute::{each_lane, lane_bits};
use crate::rule::Kind;
use crate::shadow::{Taint, TaintRows};
use crate::{Row, ValueObserver, Wave};

const LITERAL: Label = Label { propagation: Propagation::Literal, origin: 0 };

/// What an instruction of a math function meets.
pub(super) struct SpecialValues {
    math_call: u32,
    /// The lanes in which an operand is not finite, and came from outside.
    arguments: u64,
    /// The lanes in which it selects a NaN, and those in which it selects an infinity.
    selected: [u64; 2],
}

/// The usual NaN and an infinity, as a float and as the high word of a double.
pub const SPECIAL_CONSTANTS: [[u32; 2]; 2] = [[0x7fc0_0000, 0x7ff8_0000], [0x7f80_0000, 0x7ff0_0000]];

/// Whether a word is that NaN, and whether it is an infinity.
fn special_constant(word: u32) -> [bool; 2] {
    SPECIAL_CONSTANTS.map(|words| words.contains(&(word & !(1 << 31))))
}

impl Tracker<'_> {
    /// Marks the result of a move, if it is of a constant that is not finite.
    pub(super) fn mark_literal(&mut self, name: &str, source: Operand, result: Option<Registers>) {
        let (Operand::Constant(bits, _), Some(result), "mov_b32") = (source, result, &name[2..]) else { return };
        if special_constant(bits as u32).contains(&true) {
            let lanes = if result.file == File::Scalar { 1 } else { self.wave.exec().0 };
            self.add_labels(result.numbers().start, lanes, |_| LITERAL);
        }
    }

    /// Shows the observer the marked values that a selection meets. Gives the marks that constants take over.
    pub(super) fn show_selection(&mut self, instruction: &VectorInstruction) -> Vec<(usize, Label)> {
        let VectorInstruction { op, sources: [if_false, if_true, _], flag_source, .. } = *instruction;
        let (wave, mut inherited, mut last) = (self.wave, Vec::new(), None);
        let marked = self.marks().operand_lanes(if_false) | self.marks().operand_lanes(if_true);
        for lane in each_lane(if op.name == "v_cndmask_b32" { marked & wave.exec().0 } else { 0 }) {
            let holds = wave.scalar_operand(flag_source) >> lane & 1 != 0;
            let [taken, left] = if holds { [if_true, if_false] } else { [if_false, if_true] };
            let [label, other] = [taken, left].map(|operand| self.marks().read(operand, lane).label);
            let is_literal = label == LITERAL
                || matches!(taken, Operand::Constant(bits, _) if special_constant(bits as u32) != [false; 2]);
            let event = match holds {
                _ if is_literal => (other, Selection::Replaced),
                true => (label, Selection::IfTrue),
                false => (label, Selection::IfFalse),
            };
            if matches!(event.0.propagation, Propagation::Computed | Propagation::NonFinite) {
                let known = last.filter(|&(known, _)| known == event);
                let (_, passes_on) =
                    *last.insert(known.unwrap_or_else(|| (event, self.observer.selects(wave, event.0, event.1))));
                inherited.extend((passes_on && is_literal).then_some((lane, other)));
            }
        }
        inherited
    }

    /// For a skimmer, which has no marks on constants: shows it each such value that a math function selects.
    pub(super) fn show_special_choices(&mut self, instruction: &Instruction) {
        match &instruction.body {
            Body::Dual(dual) => dual.parts.iter().for_each(|part| self.show_special_choices(part)),
            Body::Vector(vector) if vector.op.name == "v_cndmask_b32" => {
                self.find_special_values(vector, true).into_iter().for_each(|it| self.mark_special_values(vector, &it));
            }
            _ => {}
        }
    }

    /// With `are_literals`, every register may hold a constant.
    pub(super) fn find_special_values(
        &mut self,
        instruction: &VectorInstruction,
        are_literals: bool,
    ) -> Option<SpecialValues> {
        let (op, wave) = (instruction.op, self.wave);
        let math_call = op.sources[0].is_float().then(|| self.observer.math_call(wave))??;
        let mut values = [[Row::ZERO; 2]; 3];
        let operands = Operands { instruction, wave, high: false, float_mode: FloatMode(wave.mode) };
        let lanes = instruction.lanes(wave) & operands.gather(&mut values);
        let mut special = SpecialValues { math_call, arguments: 0, selected: [0; 2] };
        let own = [LITERAL, Label { propagation: Propagation::MathResult, origin: math_call }];
        for lane in each_lane(lanes) {
            if op.name == "v_cndmask_b32" {
                let chosen = (wave.scalar_operand(instruction.flag_source) >> lane & 1) as usize;
                let source = instruction.sources[chosen];
                let is_literal =
                    are_literals || source.registers().is_none() || self.marks().read(source, lane).label == LITERAL;
                for (lanes, is_special) in special.selected.iter_mut().zip(special_constant(values[chosen][0][lane])) {
                    *lanes |= u64::from(is_special && is_literal) << lane;
                }
                continue;
            }
            let is_argument = |index: usize| {
                let (kind, source) = (op.sources[index], instruction.sources[index]);
                kind.is_float()
                    && !to_double(lane_bits(&values[index], lane), kind).is_finite()
                    && source.registers().is_some()
                    && !own.contains(&self.marks().read(source, lane).label)
            };
            special.arguments |= u64::from((0..3).any(is_argument)) << lane;
        }
        (special.arguments | special.selected[0] | special.selected[1] != 0).then_some(special)
    }

    pub(super) fn mark_special_values(&mut self, instruction: &VectorInstruction, special: &SpecialValues) {
        let argument = Label { propagation: Propagation::MathArgument, origin: special.math_call };
        if let Some(flags) = instruction.flag_result.filter(|_| special.arguments != 0) {
            let old = self.marks().read(Operand::Registers(flags), 0);
            if old.label.or(argument) == argument {
                self.write_scalars(flags, old.beside(Marked { bits: special.arguments, label: argument }));
            }
        }
        let Some(result) = instruction.result else { return };
        result
            .numbers()
            .for_each(|number| mark_floats(&mut self.shadow.registers, number, special.arguments, argument));
        let number = result.numbers().start;
        let is_literal = |&lane: &usize| self.shadow.registers.get(number, lane).label == LITERAL;
        let literals = each_lane(special.selected[0] | special.selected[1])
            .filter(is_literal)
            .fold(0, |all, lane| all | 1 << lane);
        self.shadow.registers.clear(number, literals);
        let unmarked = !self.shadow.registers.suspect_lanes(number);
        let [nan, infinite] = special.selected.map(|lanes| LaneMask(lanes & unmarked));
        let event = NonFinite {
            instruction: instruction.op.name,
            way: NonFiniteWay::Selected,
            nan,
            infinite,
            operands: Vec::new(),
        };
        if !event.lanes().is_empty() {
            let (label, _) = self.observer.non_finite(self.wave, &event);
            mark_floats(&mut self.shadow.registers, number, event.lanes().0, label);
        }
    }
}

/// Marks whole words of a vector register, in those of `lanes` that have no mark or only a speculated one.
fn mark_floats(registers: &mut TaintRows, number: usize, lanes: u64, label: Label) {
    if lanes != 0 && label.is_some() {
        each_lane(lanes & !registers.suspect_lanes(number))
            .for_each(|lane| registers.set(number, lane, Taint::new(u32::MAX, label)));
    }
}

/// Marks a NaN or an infinity that an instruction is putting in `result`. Returns whether to stop after it.
pub(in crate::execute) fn mark_non_finite(
    wave: &mut Wave,
    (result, kind): (Registers, Kind),
    event: &NonFinite,
    observer: &mut dyn ValueObserver,
) -> bool {
    let (mut label, stops) = observer.non_finite(wave, event);
    // The other marks are kept by how a whole word looks.
    if kind == Kind::F16 && label.is_some() {
        label.propagation = Propagation::Computed;
    }
    let registers = &mut wave.shadow.get_or_insert_default().registers;
    result.numbers().for_each(|number| mark_floats(registers, number, event.lanes().0, label));
    stops
}
