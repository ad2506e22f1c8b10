//! Code for scalars. Each has a slot in the frame, and is computed in `rax`.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, AL, EAX, ECX, R8, R9, RAX, RCX, RDI, RDX, RSI, RSP};

use super::assembler::{at, indexed};
use super::{FRAME, Generator, POINTERS};
use crate::graph::{Condition, Integer, Op, Relation, Value, Width};
use crate::{Exit, Place};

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

/// The instruction for each width.
fn instructions(op: Integer) -> [Code; 2] {
    match op {
        Integer::Add => [Add_r32_rm32, Add_r64_rm64],
        Integer::Subtract => [Sub_r32_rm32, Sub_r64_rm64],
        Integer::Multiply => [Imul_r32_rm32, Imul_r64_rm64],
        Integer::And => [And_r32_rm32, And_r64_rm64],
        Integer::Or => [Or_r32_rm32, Or_r64_rm64],
        Integer::Xor => [Xor_r32_rm32, Xor_r64_rm64],
        Integer::ShiftLeft => [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64],
        Integer::ShiftRight => [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64],
        Integer::ShiftRightSigned => [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64],
    }
}

impl Generator<'_> {
    /// Leaves the flags as they are.
    fn fetch(&mut self, register: Register, value: Value) {
        match self.graph[value].op {
            _ if register == RAX && self.in_rax.replace(value) == Some(value) => {}
            Op::Constant(bits) if let Ok(word) = i32::try_from(bits as i64) => {
                emit!(self.out, Mov_rm64_imm32, register, word);
            }
            _ => emit!(self.out, Mov_r64_rm64, register, self.operand(value)),
        }
    }

    /// Sets the flags by a truth, and gives the condition that they then meet if it holds.
    fn test(&mut self, truth: Value) -> Condition {
        let graph = self.graph;
        let Op::Compare(condition, width) = graph[truth].op else {
            self.fetch(RAX, truth);
            emit!(self.out, Test_rm32_r32, EAX, EAX);
            return Condition::new(Relation::Equal, true);
        };
        self.fetch(RAX, graph[truth].operands[0]);
        let (code, register) = if width == Width::Single { (Cmp_r32_rm32, EAX) } else { (Cmp_r64_rm64, RAX) };
        emit!(self.out, code, register, self.operand(graph[truth].operands[1]));
        condition
    }

    pub(super) fn scalar(&mut self, value: Value) {
        let graph = self.graph;
        let operands = &graph[value].operands[..];
        match graph[value].op {
            Op::Leave(exit) => return self.leave_if(operands[0], &operands[1..], exit),
            Op::Write(place, size) => return self.write(place, size, operands[0]),
            Op::Call(function) => self.call(function, operands),
            Op::Read(place, 1) => emit!(self.out, Movzx_r32_rm8, EAX, place.operand()),
            Op::Read(place, 4) => emit!(self.out, Mov_r32_rm32, EAX, place.operand()),
            Op::Read(place, _) => emit!(self.out, Mov_r64_rm64, RAX, place.operand()),
            Op::Integer(op, width) => self.integer(op, width, operands[0], operands[1]),
            Op::Compare(..) => {
                let [.., set] = conditional(self.test(value));
                emit!(self.out, set, AL);
                emit!(self.out, Movzx_r32_rm8, EAX, AL);
            }
            Op::Select => {
                let [_, choose, _] = conditional(self.test(operands[0]));
                self.fetch(RAX, operands[2]);
                emit!(self.out, choose, RAX, self.operand(operands[1]));
            }
            Op::Join => {
                self.fetch(RAX, operands[1]);
                emit!(self.out, Shl_rm64_imm8, RAX, 32);
                emit!(self.out, Or_r64_rm64, RAX, self.operand(operands[0]));
            }
            Op::LaneOf => {
                let row = self.place_of(operands[0]);
                self.fetch(RAX, operands[1]);
                emit!(self.out, Mov_r32_rm32, EAX, indexed(row.register(), RAX, 4, row.offset));
            }
            ref op => {
                self.fetch(RAX, operands[0]);
                match op {
                    Op::Low => emit!(self.out, Mov_r32_rm32, EAX, EAX),
                    Op::High => emit!(self.out, Shr_rm64_imm8, RAX, 32),
                    Op::LoadScalar => emit!(self.out, Mov_r32_rm32, EAX, at(RAX, 0)),
                    _ => assert_eq!(*op, Op::Copy, "it is no scalar operation"),
                }
            }
        }
        emit!(self.out, Mov_rm64_r64, self.slot(value).operand(), RAX);
        self.in_rax = Some(value);
        operands.iter().for_each(|&operand| self.release(operand));
    }

    fn integer(&mut self, op: Integer, width: Width, a: Value, b: Value) {
        let (code, result) = (instructions(op)[width as usize], [EAX, RAX][width as usize]);
        let (a, b) = if self.in_rax == Some(b) && !op.is_shift() && op != Integer::Subtract { (b, a) } else { (a, b) };
        self.fetch(RAX, a);
        if op.is_shift() {
            self.fetch(RCX, b);
            emit!(self.out, code, result, result, [ECX, RCX][width as usize]);
        } else {
            emit!(self.out, code, result, self.operand(b));
        }
    }

    fn write(&mut self, place: Place, size: u8, value: Value) {
        if let (Op::Constant(bits), 4) = (&self.graph[value].op, size) {
            return emit!(self.out, Mov_rm32_imm32, place.operand(), *bits as u32);
        }
        self.fetch(RAX, value);
        match size {
            1 => emit!(self.out, Mov_rm8_r8, place.operand(), AL),
            4 => emit!(self.out, Mov_rm32_r32, place.operand(), EAX),
            _ => emit!(self.out, Mov_rm64_r64, place.operand(), RAX),
        }
    }

    fn leave_if(&mut self, condition: Value, evidence: &[Value], exit: Exit) {
        let label = if evidence.is_empty() {
            if self.graph[condition].op == Op::Constant(1) {
                return self.leave(exit);
            }
            self.exit_label(exit)
        } else {
            self.out_of_line(|generator| {
                // The trace leaves in every lane alike, so the first speaks for all.
                for (&word, place) in evidence.iter().zip([Place::EVIDENCE, Place::EVIDENCE.plus(4)]) {
                    emit!(generator.out, Mov_r32_rm32, EAX, generator.operand(word));
                    emit!(generator.out, Mov_rm32_r32, place.operand(), EAX);
                }
                generator.leave(exit);
            })
        };
        let [jump, ..] = conditional(self.test(condition));
        self.out.jump(jump, label);
    }

    fn call(&mut self, function: usize, arguments: &[Value]) {
        emit!(self.out, Mov_r64_rm64, RDI, FRAME);
        for (&argument, register) in arguments.iter().zip([RSI, RDX, RCX, R8, R9]) {
            if self.graph.is_scalar(argument) {
                self.fetch(register, argument);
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
    }
}
