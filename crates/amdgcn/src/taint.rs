//! Follows a loaded value through a wave's registers, to tell whether the program uses it.
//!
//! An optimizer may load a shared variable ahead of the condition that guards it, compute with it, and then select
//! another value. Whatever isn't known to be such a harmless step counts as a use.

use lanedb_machine::LaneMask;

use crate::execute::instruction::{
    Action, Body, File, Form, Half, MatrixInstruction, MemoryInstruction, Operand, Registers, ScalarInstruction,
    Segment, Shape, Transfer, VectorInstruction,
};
use crate::wave::{mode, sgpr};
use crate::{Code, Wave};

const ALL: u64 = u64::MAX;

/// The parts of a wave's registers that depend on some loads.
#[derive(Clone, Debug)]
pub struct Taint {
    /// The lanes of each vector register, and then of each accumulation register.
    rows: [u64; 512],
    /// The bits of each scalar register, as those of a mask stand for lanes.
    scalars: [u32; sgpr::ZERO as usize],
    scc: bool,
    /// The wave's count of instructions at the first that has not been followed.
    next: u64,
}

/// What an instruction does with a [`Taint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Registers still hold some of it.
    Held,
    /// It has all been overwritten.
    Gone,
    /// It reaches memory, an address or the flow of control, in these lanes.
    Used(LaneMask),
}

/// The lanes in which an instruction uses the taint, as an error.
type Effect = Result<(), u64>;

fn unused(lanes: u64) -> Effect {
    if lanes == 0 { Ok(()) } else { Err(lanes) }
}

fn all_if(condition: bool) -> u64 {
    if condition { ALL } else { 0 }
}

impl Default for Taint {
    fn default() -> Taint {
        Taint { rows: [0; _], scalars: [0; _], scc: false, next: 0 }
    }
}

impl Taint {
    /// Adds what the instruction at the wave's `pc` is about to load, by its access number `part`. Returns whether
    /// that is a load which an optimizer may have moved. If not, nothing is added.
    pub fn add_load(&mut self, code: &Code, wave: &Wave, part: u8) -> bool {
        let Body::Memory(MemoryInstruction {
            segment: Segment::Local,
            action: Action::Load(transfer),
            result: Some(result),
            ..
        }) = code.instruction_at(wave.pc).body
        else {
            return false;
        };
        let count = transfer.size.div_ceil(4) as usize;
        let rows = self.rows_mut(result).iter_mut().skip(usize::from(part) * count).take(count);
        rows.for_each(|lanes| *lanes |= wave.exec().0);
        self.next = wave.retired + 1;
        true
    }

    /// Takes in the instruction that the wave is about to run. Being shown one twice changes nothing.
    pub fn follow(&mut self, code: &Code, wave: &Wave) -> Fate {
        if wave.retired < self.next {
            return Fate::Held;
        }
        self.next = wave.retired + 1;
        let effect = match &code.instruction_at(wave.pc).body {
            _ if wave.mode & mode::INDEXING != 0 => Err(ALL),
            Body::Scalar(instruction) => self.scalar(instruction, wave),
            Body::Vector(instruction) => self.vector(instruction, wave),
            Body::Memory(instruction) => self.memory(instruction, wave.exec().0),
            &Body::Matrix(MatrixInstruction { a, b, third, result, .. }) => {
                unused(self.lanes_of([a, b, result].map(Operand::Registers).into_iter().chain([third])))
            }
            Body::Unknown(_) => Ok(()),
        };
        match effect {
            Err(lanes) => Fate::Used(LaneMask(lanes)),
            Ok(()) if self.scc || self.scalars != [0; _] || self.rows != [0; _] => Fate::Held,
            Ok(()) => Fate::Gone,
        }
    }

    fn scalar(&mut self, instruction: &ScalarInstruction, wave: &Wave) -> Effect {
        let ScalarInstruction { op, result, sources: [first, second], .. } = *instruction;
        let name = op.name;
        let sets_exec = name.ends_with("exec_b64");
        let second = if sets_exec { Operand::Registers(Registers::EXEC) } else { second };
        let [a, b] = [first, second].map(|source| self.bits(source));
        let [x, y] = [first, second].map(|source| wave.scalar_operand(source));
        // A bit that is known to be 0 hides the other operand's bit from an `and`.
        let and = |x: u64, y: u64| a & (b | y) | b & (a | x);
        let bits = match name.split('_').nth(1).unwrap_or_default() {
            "mov" | "not" | "xor" => a | b,
            "and" => and(x, y),
            "andn2" => and(x, !y),
            "or" => and(!x, !y),
            "orn2" => and(!x, y),
            "cselect" if !self.scc => {
                if wave.scc {
                    a
                } else {
                    b
                }
            }
            "cbranch" if name.contains("scc") => all_if(self.scc),
            "cbranch" if name.contains("vcc") => self.bits(Operand::Registers(Registers::VCC)),
            "movrels" | "movreld" => ALL,
            _ => all_if(a | b != 0 || op.reads_scc && self.scc),
        };
        if !op.is_arithmetic {
            unused(bits)?;
        }
        self.scc = if op.writes_scc { bits != 0 } else { self.scc };
        result.map_or(Ok(()), |result| self.set_bits(result, bits))
    }

    fn vector(&mut self, instruction: &VectorInstruction, wave: &Wave) -> Effect {
        let VectorInstruction { op, form, result, flag_result, sources, flag_source, .. } = *instruction;
        let (exec, any) = (wave.exec().0, self.lanes_of(sources));
        match (op.shape, result) {
            (Shape::ToScalar, Some(result)) => return self.set_bits(result, all_if(any != 0)),
            (Shape::Swap, Some(result)) => return unused(any | self.lanes_of([Operand::Registers(result)])),
            _ if op.whole_wave.is_some() || matches!(form, Form::Dpp(_)) => return unused(any),
            _ => {}
        }
        let values = if op.name == "v_cndmask_b32" {
            let second = wave.scalar_operand(flag_source);
            self.lanes_of([sources[0]]) & !second | self.lanes_of([sources[1]]) & second
        } else {
            any
        };
        let lanes = (values | self.bits(flag_source)) & exec;
        if let Some(result) = result {
            let is_partial = matches!(form, Form::Sdwa(_))
                || matches!(op.shape, Shape::Halves | Shape::ByteResult | Shape::Mixed { .. });
            self.set_lanes(result, if is_partial { 0 } else { exec }, lanes);
        }
        if op.shape == Shape::WritesExec {
            unused(lanes)?;
        }
        flag_result.map_or(Ok(()), |flags| self.set_bits(flags, lanes))
    }

    fn memory(&mut self, instruction: &MemoryInstruction, exec: u64) -> Effect {
        let MemoryInstruction { action, segment, result, address, data, base, scalar_offset, .. } = *instruction;
        let read = [address, base, data[0], data[1]].into_iter().flatten().map(Operand::Registers);
        unused(self.lanes_of(read.chain([scalar_offset])) & (exec | all_if(segment == Segment::Scalar)))?;
        match (result, action) {
            (None, _) | (_, Action::Load(Transfer { half: Half::Low | Half::High, .. })) => {}
            (Some(result), _) if result.file == File::Scalar => self.scalars[result.range()].fill(0),
            (Some(result), _) => self.set_lanes(result, exec, 0),
        }
        Ok(())
    }

    /// The lanes in which any of these is tainted.
    fn lanes_of(&self, operands: impl IntoIterator<Item = Operand>) -> u64 {
        let lanes = |operand| match operand {
            Operand::Registers(registers) if registers.file == File::Scalar => {
                all_if(self.scalars[registers.range()].iter().any(|&bits| bits != 0))
            }
            Operand::Registers(registers) => self.rows[row_range(registers)].iter().fold(0, |all, lanes| all | lanes),
            other => self.bits(other),
        };
        operands.into_iter().fold(0, |all, operand| all | lanes(operand))
    }

    /// The tainted bits of an operand that is the same in all lanes.
    fn bits(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Registers(registers) if registers.file == File::Scalar => {
                self.scalars[registers.range()].iter().rev().fold(0, |high, &low| high << 32 | u64::from(low))
            }
            Operand::Condition(_) => all_if(self.scc || self.bits(Operand::Registers(Registers::VCC)) != 0),
            _ => 0,
        }
    }

    /// Instructions read EXEC and M0 without naming them, so tainting those is a use.
    fn set_bits(&mut self, registers: Registers, bits: u64) -> Effect {
        self.scalars[registers.range()].iter_mut().zip([bits, bits >> 32]).for_each(|(to, bits)| *to = bits as u32);
        unused(if registers.first >= sgpr::M0 { bits } else { 0 })
    }

    fn set_lanes(&mut self, registers: Registers, overwritten: u64, tainted: u64) {
        self.rows_mut(registers).iter_mut().for_each(|lanes| *lanes = *lanes & !overwritten | tainted);
    }

    fn rows_mut(&mut self, registers: Registers) -> &mut [u64] {
        &mut self.rows[row_range(registers)]
    }
}

fn row_range(registers: Registers) -> std::ops::Range<usize> {
    let (range, file) = (registers.range(), if registers.file == File::Accumulator { 256 } else { 0 });
    file + range.start..file + range.end
}
