//! Moves [marks](lanedb_machine::taint) along with the values that have them, as Valgrind's Memcheck does its validity
//! bits, and tells the observer when a marked value steers the wave or reaches memory.
//!
//! [`follow`] runs before an instruction, so it sees the operands. A wave runs it before every instruction only while
//! a register has a mark. At other times it runs before the few that can [make one](makes_marks).

mod arithmetic;
mod floats;
mod image;
mod lanes;
mod memory;
mod pointers;
mod rule;

use std::ops::Range;

use lanedb_machine::LaneMask;
use lanedb_machine::taint::{Label, Labels, Propagation};

pub use self::floats::SPECIAL_CONSTANTS;
pub(super) use self::floats::mark_non_finite;
pub(super) use self::memory::Accesses;
pub use self::memory::declared_size;
pub use self::pointers::{Sum, SumInstruction};
use super::instruction::{Action, Body, File, Instruction, Operand, Registers};
use super::{Context, Flow, Step, Variant, Watcher, each_lane};
use crate::shadow::{self, Shadow, Taint};
use crate::wave::sgpr;
use crate::{Exit, LANES, ValueObserver, Wave};

/// Where each file's registers are among the rows of marks.
const SCALARS: usize = 0;
const SCC: usize = sgpr::SCC as usize;
const VECTORS: usize = SCC + 1;
const ACCUMULATORS: usize = VECTORS + 256;

/// A wave goes back to its quicker code after this many instructions with no mark in any register.
const PATIENCE: u64 = 64;

/// Speculated values are taken to be used once this many instructions have computed with them.
const MOST_SPECULATED_STEPS: u32 = 128;

impl Registers {
    /// Their rows of marks.
    pub(crate) fn numbers(self) -> Range<usize> {
        let start = match self.file {
            File::Scalar => SCALARS,
            File::Vector => VECTORS,
            File::Accumulator => ACCUMULATORS,
        };
        start + self.range().start..start + self.range().end
    }
}

/// The mark on up to 64 bits of one lane.
#[derive(Clone, Copy, Debug, Default)]
struct Marked {
    bits: u64,
    label: Label,
}

impl Marked {
    /// Both, under one label.
    fn beside(self, other: Marked) -> Marked {
        let (bits, label) = shadow::join([self, other].map(|it| (it.bits, it.label)));
        Marked { bits, label }
    }

    fn word(self, index: usize) -> Taint {
        Taint::new((self.bits >> (32 * index)) as u32, self.label)
    }
}

/// Whether the instruction can give a register a mark, or change private memory's, when no register has one. Loads are
/// seen to where they are made, and [sums](is_sum) on their own.
pub(super) fn makes_marks(instruction: &Instruction) -> bool {
    match &instruction.body {
        Body::Scalar(scalar) => scalar.op.name == "s_setpc_b64",
        Body::Vector(_) => declared_size(instruction).is_some(),
        Body::Dual(dual) => dual.parts.iter().any(|part| is_sum(part) || makes_marks(part)),
        Body::Memory(memory) => matches!(memory.action, Action::Permute { backward: true, .. }),
        _ => false,
    }
}

/// Whether the instruction may add to a pointer.
pub(super) fn is_sum(instruction: &Instruction) -> bool {
    match &instruction.body {
        Body::Scalar(scalar) => pointers::Sum::of(scalar.op.name).is_some(),
        Body::Vector(vector) => pointers::Sum::of(vector.op.name).is_some(),
        _ => false,
    }
}

/// Does as [`follow`] for such an instruction while no register has a mark, which in optimized code is nothing.
pub(super) fn follow_sum(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    wave.pc = step.instruction.address;
    let observer = context.environment.observer.as_deref_mut().and_then(|observer| observer.values());
    if observer.is_some_and(|observer| observer.bounds_pointers(wave)) {
        follow(wave, step, context)
    } else {
        Flow::Next
    }
}

/// Moves the marks that the step's instruction is about to move.
pub(super) fn follow(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    if !context.follows_values {
        return Flow::Next;
    }
    context.settle(wave, step);
    let Some(observer) = context.environment.observer.as_deref_mut().and_then(|observer| observer.values()) else {
        return Flow::Next;
    };
    let mut shadow = wave.shadow.take().unwrap_or_default();
    let mut leaves = false;
    // A wave that was stopped at this instruction comes to it again.
    if wave.retired >= shadow.next {
        shadow.next = wave.retired + 1;
        let mut tracker = Tracker { wave, shadow: &mut shadow, observer, holds: false };
        if context.watcher == Watcher::FloatSkimmer {
            tracker.show_special_choices(&step.instruction);
        }
        tracker.instruction(&step.instruction, context.watches_floats && !context.watcher.skims());
        leaves = tracker.holds;
        if shadow.registers.is_empty() {
            leaves |= context.variant == Variant::Values && wave.retired > shadow.last_marked + PATIENCE;
        } else {
            shadow.last_marked = wave.retired;
            leaves |= context.variant < Variant::Values;
        }
    }
    wave.shadow = Some(shadow);
    if leaves { context.stop_before(Exit::Observed) } else { Flow::Next }
}

/// Reads the marks on a wave's registers.
#[derive(Clone, Copy)]
struct Marks<'a> {
    wave: &'a Wave,
    shadow: &'a Shadow,
}

impl Marks<'_> {
    /// The lanes in which any of these registers has a mark.
    #[inline]
    fn marked_lanes(&self, registers: Registers) -> u64 {
        let lanes = registers.numbers().fold(0, |all, number| all | self.shadow.registers.lanes(number));
        if registers.file == File::Scalar && lanes != 0 { u64::MAX } else { lanes }
    }

    #[inline]
    fn operand_lanes(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Registers(registers) => self.marked_lanes(registers),
            Operand::Condition(_) => u64::from(self.read(operand, 0).bits != 0).wrapping_neg(),
            _ => 0,
        }
    }

    /// The mark on one of these registers.
    fn read_word(&self, registers: Registers, index: usize, lane: usize) -> Taint {
        let is_scalar = registers.file == File::Scalar;
        let taint = self.shadow.registers.get(registers.numbers().start + index, if is_scalar { 0 } else { lane });
        // Whether a result is still not finite can't be told until its instruction has run, so it is told here.
        if matches!(taint.label.propagation, Propagation::NonFinite | Propagation::MathResult) {
            let value = match registers.file {
                File::Scalar => self.wave.sgprs[registers.range().start + index],
                _ => self.wave.rows(registers)[index][lane],
            };
            // This holds for the high word of a double too.
            return if f32::from_bits(value).is_finite() { Taint::NONE } else { taint };
        }
        taint
    }

    fn read(&self, operand: Operand, lane: usize) -> Marked {
        match operand {
            Operand::Registers(registers) => {
                let low = self.read_word(registers, 0, lane);
                let high = if registers.count > 1 { self.read_word(registers, 1, lane) } else { Taint::NONE };
                let low = Marked { bits: low.bits.into(), label: low.label };
                low.beside(Marked { bits: u64::from(high.bits) << 32, label: high.label })
            }
            Operand::Condition(0) => self.read(Operand::Registers(self.vcc()), 0),
            Operand::Condition(2) => Marked { bits: self.shadow.registers.lanes(SCC), label: self.scc() },
            _ => Marked::default(),
        }
    }

    fn vcc(&self) -> Registers {
        Registers { count: (self.wave.width() / 32) as u8, ..Registers::VCC }
    }

    fn scc(&self) -> Label {
        self.shadow.registers.get(SCC, 0).label
    }
}

/// Moves the marks of a wave that is at an instruction.
struct Tracker<'a> {
    wave: &'a Wave,
    shadow: &'a mut Shadow,
    observer: &'a mut dyn ValueObserver,
    /// Whether the observer wants the wave stopped before it.
    holds: bool,
}

impl Tracker<'_> {
    fn marks(&self) -> Marks<'_> {
        Marks { wave: self.wave, shadow: self.shadow }
    }

    fn instruction(&mut self, instruction: &Instruction, watches_floats: bool) {
        let strays = self.find_stray_pointers(instruction);
        let is_marked = !self.shadow.registers.is_empty();
        match &instruction.body {
            Body::Scalar(scalar) => {
                if scalar.op.name == "s_setpc_b64" {
                    self.leave_frame(instruction, scalar.sources[0]);
                }
                if is_marked {
                    self.scalar(scalar);
                }
                if watches_floats {
                    self.mark_literal(scalar.op.name, scalar.sources[0], scalar.result);
                }
            }
            Body::Vector(vector) => {
                declared_size(instruction).into_iter().for_each(|size| self.declare(vector.sources[1], size));
                let special = watches_floats.then(|| self.find_special_values(vector, false)).flatten();
                let inherited = if watches_floats && is_marked { self.show_selection(vector) } else { Vec::new() };
                if is_marked {
                    self.vector(vector);
                }
                for (result, (lane, label)) in vector.result.into_iter().cycle().zip(inherited) {
                    self.shadow.registers.set(result.numbers().start, lane, Taint::new(u32::MAX, label));
                }
                if watches_floats {
                    self.mark_literal(vector.op.name, vector.sources[0], vector.result);
                }
                special.into_iter().for_each(|special| self.mark_special_values(vector, &special));
            }
            Body::Dual(dual) => dual.parts.iter().for_each(|part| self.instruction(part, watches_floats)),
            Body::Matrix(matrix) if is_marked => self.matrix(matrix, instruction.subtarget),
            Body::Conversion(conversion) if is_marked => self.conversion(conversion),
            Body::Memory(memory) => self.without_access(memory, instruction.subtarget),
            _ => {}
        }
        if let Some((number, labels)) = strays {
            self.mark_stray_pointers(number, &labels);
        }
        if self.shadow.speculated_steps > MOST_SPECULATED_STEPS {
            self.shadow.speculated_steps = 0;
            let label = self.shadow.registers.remove(Propagation::Speculated);
            self.used(1, |_| label);
        }
    }

    /// A function's frame is unwritten again for the next that is called.
    fn leave_frame(&mut self, instruction: &Instruction, target: Operand) {
        let call = self.wave.calls().last().filter(|call| call.return_address == self.wave.scalar_operand(target));
        if let Some(call) = call {
            self.shadow.forget_private(call.stack_pointer / instruction.subtarget.stack_scale());
        }
    }

    /// Instructions read EXEC and M0 without naming them, so a mark that reaches those is used.
    fn write_scalars(&mut self, registers: Registers, marked: Marked) {
        match registers.first {
            sgpr::NULL => return,
            sgpr::EXEC => return self.used(marked.bits & self.wave.all_lanes, |_| marked.label),
            sgpr::M0..sgpr::ZERO => return self.used(self.all_if(marked.bits != 0), |_| marked.label),
            _ => {}
        }
        for (index, number) in registers.numbers().enumerate() {
            self.shadow.registers.set(number, 0, if index < 2 { marked.word(index) } else { Taint::NONE });
        }
    }

    /// Marks whole words of a register, in those of `lanes` that have no mark.
    fn add_labels(&mut self, number: usize, lanes: u64, label: impl Fn(usize) -> Label) {
        let lanes = if number < VECTORS { lanes & 1 } else { lanes };
        for lane in each_lane(lanes & !self.shadow.registers.lanes(number)) {
            self.shadow.registers.set(number, lane, Taint::new(u32::MAX, label(lane)));
        }
    }

    fn all_if(&self, condition: bool) -> u64 {
        if condition { self.wave.logical_exec().0 } else { 0 }
    }

    /// Tells the observer of marks that steer the wave.
    fn used(&mut self, lanes: u64, label: impl Fn(usize) -> Label) {
        let mut labels: Labels = [Label::NONE; LANES];
        each_lane(lanes).for_each(|lane| labels[lane] = rule::when_used(label(lane)));
        let lanes: LaneMask = LaneMask(lanes).iter().filter(|&lane| labels[lane as usize].is_some()).collect();
        if !lanes.is_empty() {
            self.holds |= self.observer.used(self.wave, lanes, &labels);
        }
    }
}
