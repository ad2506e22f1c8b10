//! Code for scalars. Between two phases they are in general registers, and those that are needed later also in slots.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, AL, EAX, R8, R9, R10, RAX, RCX, RDI, RDX, RSI, RSP};

use super::assembler::{at, indexed};
use super::vectors::Source;
use super::{FRAME, Generator, POINTERS};
use crate::graph::{Condition, Integer, Op, Relation, Value, Width};
use crate::{Exit, Place};

const REGISTERS: [Register; 7] = [RCX, RDX, RSI, RDI, R8, R9, R10];

/// What each of [`REGISTERS`] holds, and whether that is in memory too.
pub(super) type Held = [Option<(Value, bool)>; REGISTERS.len()];

/// The instructions that jump, move and set a byte if a condition holds.
fn conditional(condition: Condition) -> [Code; 3] {
    match (condition.relation, condition.negated) {
        (Relation::Equal, false) => [Je_rel32_64, Cmove_r64_rm64, Sete_rm8],
        (Relation::Equal, true) => [Jne_rel32_64, Cmovne_r64_rm64, Setne_rm8],
        (Relation::Less, false) => [Jl_rel32_64, Cmovl_r64_rm64, Setl_rm8],
        (Relation::Less, true) => [Jge_rel32_64, Cmovge_r64_rm64, Setge_rm8],
        (Relation::Below, false) => [Jb_rel32_64, Cmovb_r64_rm64, Setb_rm8],
        (Relation::Below, true) => [Jae_rel32_64, Cmovae_r64_rm64, Setae_rm8],
    }
}

/// For each width, the instruction that takes a register and the one that takes a constant.
fn instructions(op: Integer) -> [[Code; 2]; 2] {
    match op {
        Integer::Add => [[Add_r32_rm32, Add_rm32_imm32], [Add_r64_rm64, Add_rm64_imm32]],
        Integer::Subtract => [[Sub_r32_rm32, Sub_rm32_imm32], [Sub_r64_rm64, Sub_rm64_imm32]],
        Integer::Multiply => [[Imul_r32_rm32, Imul_r32_rm32_imm32], [Imul_r64_rm64, Imul_r64_rm64_imm32]],
        Integer::And => [[And_r32_rm32, And_rm32_imm32], [And_r64_rm64, And_rm64_imm32]],
        Integer::Or => [[Or_r32_rm32, Or_rm32_imm32], [Or_r64_rm64, Or_rm64_imm32]],
        Integer::Xor => [[Xor_r32_rm32, Xor_rm32_imm32], [Xor_r64_rm64, Xor_rm64_imm32]],
        Integer::ShiftLeft => [[VEX_Shlx_r32_rm32_r32, Shl_rm32_imm8], [VEX_Shlx_r64_rm64_r64, Shl_rm64_imm8]],
        Integer::ShiftRight => [[VEX_Shrx_r32_rm32_r32, Shr_rm32_imm8], [VEX_Shrx_r64_rm64_r64, Shr_rm64_imm8]],
        Integer::ShiftRightSigned => [[VEX_Sarx_r32_rm32_r32, Sar_rm32_imm8], [VEX_Sarx_r64_rm64_r64, Sar_rm64_imm8]],
    }
}

fn sized(register: Register, width: Width) -> Register {
    if width == Width::Single { EAX + register.number() as u32 } else { register }
}

impl Generator<'_> {
    fn next_step(&self, value: Value, from: usize) -> Option<usize> {
        let uses = &self.uses[value.0 as usize];
        uses.get(uses.partition_point(|&step| step < from)).copied()
    }

    fn holder(&self, value: Value) -> Option<usize> {
        self.held.iter().position(|held| held.is_some_and(|(held, _)| held == value))
    }

    /// A register that holds no operand of this step. The value that is needed last gives way. It keeps the flags.
    fn vacate(&mut self) -> usize {
        let needed = |index: usize| self.held[index].and_then(|(value, _)| self.next_step(value, self.step));
        let index = (0..REGISTERS.len()).max_by_key(|&index| needed(index).unwrap_or(usize::MAX)).unwrap_or(0);
        if let (Some((value, false)), Some(_)) = (self.held[index], needed(index)) {
            emit!(self.out, Mov_rm64_r64, self.slot(value).operand(), REGISTERS[index]);
        }
        self.held[index] = None;
        index
    }

    fn immediate(&self, value: Value, width: Width) -> Option<i32> {
        let Op::Constant(bits) = self.graph[value].op else { return None };
        i32::try_from(width.signed(bits)).ok()
    }

    fn scalar_source(&mut self, value: Value, width: Width) -> Source {
        match self.holder(value) {
            Some(index) => Source::Register(sized(REGISTERS[index], width)),
            None => Source::Memory(self.operand(value)),
        }
    }

    /// It keeps the flags.
    fn copy(&mut self, to: Register, value: Value) {
        match self.immediate(value, Width::Double) {
            Some(constant) => emit!(self.out, Mov_rm64_imm32, to, constant),
            None => emit_from!(self.out, Mov_r64_rm64, to; self.scalar_source(value, Width::Double)),
        }
    }

    /// The register that holds a value, to which it is loaded if need be.
    fn fetch(&mut self, value: Value) -> Register {
        REGISTERS[self.holder(value).unwrap_or_else(|| {
            let index = self.vacate();
            self.copy(REGISTERS[index], value);
            self.held[index] = Some((value, true));
            index
        })]
    }

    /// A register that has a value and may be changed: its own, if no later step reads it.
    fn take(&mut self, value: Value) -> usize {
        self.holder(value).filter(|_| self.next_step(value, self.step + 1).is_none()).unwrap_or_else(|| {
            let index = self.vacate();
            self.copy(REGISTERS[index], value);
            index
        })
    }

    /// Sets the flags by a truth, and gives the condition that they then meet if it holds.
    fn test(&mut self, truth: Value) -> Condition {
        let Op::Compare(condition, width) = self.graph[truth].op else {
            emit_from!(self.out, Cmp_rm32_imm8, ; self.scalar_source(truth, Width::Single), 0);
            return Condition::new(Relation::Equal, true);
        };
        let [a, b] = [0, 1].map(|index| self.graph[truth].operands[index]);
        if let Some(constant) = self.immediate(b, width) {
            let code = [Cmp_rm32_imm32, Cmp_rm64_imm32][width as usize];
            emit_from!(self.out, code, ; self.scalar_source(a, width), constant);
        } else {
            let a = sized(self.fetch(a), width);
            emit_from!(self.out, [Cmp_r32_rm32, Cmp_r64_rm64][width as usize], a; self.scalar_source(b, width));
        }
        condition
    }

    pub(super) fn scalar(&mut self, value: Value) {
        let graph = self.graph;
        let operands = &graph[value].operands[..];
        let index = match graph[value].op {
            Op::Leave(exit) => return self.leave_if(operands[0], &operands[1..], exit),
            Op::Write(place, size) => return self.write(place, size, operands[0]),
            Op::Call(function) => self.call(function, operands),
            Op::Integer(op, width) => self.integer(op, width, operands[0], operands[1]),
            Op::Select => {
                let ([_, choose, _], index) = (conditional(self.test(operands[0])), self.take(operands[2]));
                emit_from!(self.out, choose, REGISTERS[index]; self.scalar_source(operands[1], Width::Double));
                index
            }
            Op::Join => {
                self.copy(RAX, operands[1]);
                emit!(self.out, Shl_rm64_imm8, RAX, 32);
                let index = self.take(operands[0]);
                emit!(self.out, Or_r64_rm64, REGISTERS[index], RAX);
                index
            }
            Op::Copy => self.take(operands[0]),
            Op::High => {
                let index = self.take(operands[0]);
                emit!(self.out, Shr_rm64_imm8, REGISTERS[index], 32);
                index
            }
            _ => self.load_scalar(value),
        };
        let is_needed_later = self.next_step(value, self.registers_last_until).is_some();
        if is_needed_later {
            emit!(self.out, Mov_rm64_r64, self.slot(value).operand(), REGISTERS[index]);
        }
        self.held[index] = Some((value, is_needed_later));
        operands.iter().for_each(|&operand| self.release(operand));
    }

    /// A node whose last instruction is a move.
    fn load_scalar(&mut self, value: Value) -> usize {
        let (node, word) = (&self.graph[value], Mov_r32_rm32);
        let (code, source) = match node.op {
            Op::Read(place, size) => {
                ([Movzx_r32_rm8, word, Mov_r64_rm64][usize::from(size / 4)], Source::Memory(place.operand()))
            }
            Op::Low => (word, self.scalar_source(node.operands[0], Width::Single)),
            Op::LoadScalar => (word, Source::Memory(at(self.fetch(node.operands[0]), 0))),
            Op::LaneOf => {
                let (row, lane) = (self.place_of(node.operands[0]), self.fetch(node.operands[1]));
                (word, Source::Memory(indexed(row.register(), lane, 4, row.offset)))
            }
            Op::Compare(..) => {
                let [.., set] = conditional(self.test(value));
                emit!(self.out, set, AL);
                (Movzx_r32_rm8, Source::Register(AL))
            }
            ref op => unreachable!("{op:?} is no scalar operation"),
        };
        let index = self.vacate();
        let width = if code == Mov_r64_rm64 { Width::Double } else { Width::Single };
        emit_from!(self.out, code, sized(REGISTERS[index], width); source);
        index
    }

    fn integer(&mut self, op: Integer, width: Width, a: Value, b: Value) -> usize {
        let is_narrow = op.is_bitwise() && (self.graph[a].bits | self.graph[b].bits) >> 32 == 0;
        let width = if is_narrow { Width::Single } else { width };
        let ([code, with_constant], constant) = (instructions(op)[width as usize], self.immediate(b, width));
        let amount = (op.is_shift() && constant.is_none()).then(|| sized(self.fetch(b), width));
        let index = self.take(a);
        let result = sized(REGISTERS[index], width);
        match (constant, amount) {
            (Some(factor), _) if op == Integer::Multiply => emit!(self.out, with_constant, result, result, factor),
            (Some(constant), _) => emit!(self.out, with_constant, result, constant),
            (_, Some(amount)) => emit!(self.out, code, result, result, amount),
            _ => emit_from!(self.out, code, result; self.scalar_source(b, width)),
        }
        index
    }

    fn write(&mut self, place: Place, size: u8, value: Value) {
        let (kind, width) = (usize::from(size / 4), if size == 8 { Width::Double } else { Width::Single });
        if let Some(constant) = self.immediate(value, width) {
            return emit!(self.out, [Mov_rm8_imm8, Mov_rm32_imm32, Mov_rm64_imm32][kind], place.operand(), constant);
        }
        let mut source = sized(self.fetch(value), width);
        if size == 1 {
            emit!(self.out, Mov_r32_rm32, EAX, source);
            source = AL;
        }
        emit!(self.out, [Mov_rm8_r8, Mov_rm32_r32, Mov_rm64_r64][kind], place.operand(), source);
    }

    fn leave_if(&mut self, condition: Value, evidence: &[Value], exit: Exit) {
        let node = &self.graph[condition];
        match node.op {
            Op::Constant(1) if evidence.is_empty() => return self.leave(exit),
            // A deferred constant can turn out to be 0.
            Op::Compare(test, _)
                if test == Condition::new(Relation::Below, false)
                    && self.graph[node.operands[1]].op == Op::Constant(0) =>
            {
                return;
            }
            _ => {}
        }
        let [jump, ..] = conditional(self.test(condition));
        let label = match evidence {
            [] => self.exit_label(exit),
            _ => self.out_of_line(|generator| {
                for (&word, place) in evidence.iter().zip([Place::EVIDENCE, Place::EVIDENCE.plus(4)]) {
                    generator.copy(RAX, word);
                    emit!(generator.out, Mov_rm32_r32, place.operand(), EAX);
                }
                generator.leave(exit);
            }),
        };
        self.out.jump(jump, label);
    }

    /// The arguments are in memory, as no register lasts until a call.
    fn call(&mut self, function: usize, arguments: &[Value]) -> usize {
        self.held = Held::default();
        emit!(self.out, Mov_r64_rm64, RDI, FRAME);
        for (&argument, register) in arguments.iter().zip([RSI, RDX, RCX, R8, R9]) {
            if self.graph.is_scalar(argument) {
                self.copy(register, argument);
            } else {
                emit!(self.out, Lea_r64_m, register, self.place_of(argument).operand());
            }
        }
        emit!(self.out, VEX_Vzeroupper);
        emit!(self.out, Sub_rm64_imm8, RSP, 8);
        emit!(self.out, Call_rm64, self.out.constant(&function.to_le_bytes()));
        emit!(self.out, Add_rm64_imm8, RSP, 8);
        for (register, index) in POINTERS.into_iter().zip(0..) {
            emit!(self.out, Mov_r64_rm64, register, Place::of_pointer(index).operand());
        }
        emit!(self.out, Mov_r64_rm64, REGISTERS[0], RAX);
        0
    }
}
