//! What instructions do, in as much detail as a reader of line tables needs.

use std::ops::Range;

use crate::Architecture;
use crate::decode::decode;
use crate::execute::instruction::{
    Action, Body, File, Instruction, MemoryInstruction, Operand, Registers, Role, ScalarInstruction, Segment, Spelling,
};
use crate::slice::{parts_of, result_of};

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// Where it is.
    pub address: u64,
    /// The address after it.
    pub next: u64,
    /// Its name on gfx9, if that has it. That of a flat, global, scratch or buffer instruction lacks that prefix.
    pub mnemonic: &'static str,
    /// What it does.
    pub effect: Effect,
    /// The registers that it sets. Only a dual instruction has a second.
    pub outputs: [Option<Output>; 2],
}

/// Registers that an instruction sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// Whether they are vector registers rather than scalar ones.
    pub is_vector: bool,
    /// Their numbers.
    pub numbers: Range<usize>,
    /// The constant that it adds to them, if that is all that it does.
    pub step: Option<i32>,
}

/// The kinds of [`Outline`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only tunes the hardware's timing.
    Nothing,
    /// It waits for earlier accesses.
    Wait,
    /// It copies a register or a constant, and leaves the active lanes alone.
    Move,
    /// It reads the base of the window onto shared memory.
    SharedBase,
    /// It computes with scalars, and leaves the active lanes and the program counter alone.
    Scalar,
    /// It loads, stores or does both.
    Access {
        /// Whether it writes memory.
        stores: bool,
        /// Whether it names the lane's private memory.
        on_stack: bool,
        /// The bytes, counted from the address in its registers.
        bytes: Range<i64>,
    },
    /// It jumps, returns or ends the wave. A call is none.
    Branch {
        /// Where it may go, if it says.
        target: Option<u64>,
        /// Whether it may also go on to the next instruction.
        conditional: bool,
    },
    /// Anything else.
    Other,
}

/// The instructions in `code`, which is at `address`.
pub fn outlines(architecture: Architecture, mut code: &[u8], mut address: u64) -> impl Iterator<Item = Outline> {
    std::iter::from_fn(move || {
        let instruction = decode(architecture.into(), code, address);
        (code, address) = (code.get(instruction.length.into()..)?, instruction.next());
        Some(Outline {
            address: instruction.address,
            next: address,
            mnemonic: instruction.name(),
            effect: effect(&instruction),
            outputs: match &instruction.body {
                Body::Dual(dual) => [0, 1].map(|index| output(dual.parts.get(index)?)),
                _ => [output(&instruction), None],
            },
        })
    })
}

fn output(instruction: &Instruction) -> Option<Output> {
    let result = result_of(instruction).next().filter(|result| result.file != File::Accumulator)?;
    let step = match parts_of(instruction) {
        ("add_i32" | "add_u32" | "add_co_u32", [Operand::Registers(old), Operand::Constant(step, _), _])
        | ("add_i32" | "add_u32" | "add_co_u32", [Operand::Constant(step, _), Operand::Registers(old), _]) => {
            (old == result).then_some(step as i32)
        }
        _ => None,
    };
    Some(Output { is_vector: result.file == File::Vector, numbers: result.range(), step })
}

fn effect(instruction: &Instruction) -> Effect {
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| instruction.name().starts_with(prefix));
    match &instruction.body {
        _ if starts_with(&["s_branch", "s_cbranch", "s_setpc", "s_endpgm"]) => {
            Effect::Branch { target: instruction.target(), conditional: !instruction.is_last() }
        }
        Body::Dual(dual) if dual.parts.iter().any(|part| effect(part) != Effect::Move) => Effect::Other,
        _ if starts_with(&["v_mov_", "v_readlane", "v_writelane", "v_accvgpr"]) => Effect::Move,
        Body::Scalar(scalar) => scalar_effect(scalar, starts_with(&["s_mov_", "s_movk_"])),
        Body::Memory(memory) => memory_effect(memory),
        _ => Effect::Other,
    }
}

fn scalar_effect(scalar: &ScalarInstruction, moves: bool) -> Effect {
    match (scalar.op.role, scalar.sources[0]) {
        (Role::Hint, _) => Effect::Nothing,
        (Role::Fence, _) => Effect::Wait,
        _ if scalar.result.is_some_and(|result| Registers::EXEC.range().contains(&result.range().start)) => {
            Effect::Other
        }
        (_, Operand::Constant(_, Spelling::Aperture(0))) if moves => Effect::SharedBase,
        _ if moves => Effect::Move,
        // `s_getpc_b64` is part of forming a variable's address.
        _ if (scalar.op.rule.is_some() && !scalar.op.name.contains("exec")) || scalar.op.name == "s_getpc_b64" => {
            Effect::Scalar
        }
        _ => Effect::Other,
    }
}

fn memory_effect(memory: &MemoryInstruction) -> Effect {
    let (stores, size) = match memory.action {
        Action::Load(transfer) | Action::LoadToLocal(transfer) => (false, transfer.size),
        Action::LoadTransposed(_) => (false, memory.action.size()),
        Action::Store(transfer) => (true, transfer.size),
        Action::Atomic(atomic) => (true, atomic.size),
        Action::Fence(_) => return Effect::Wait,
        Action::Prefetch(_) => return Effect::Nothing,
        _ => return Effect::Other,
    };
    // Compilers use buffer instructions only for the stack, unless a program asks for them.
    let on_stack = matches!(memory.segment, Segment::Scratch | Segment::Buffer { .. });
    let start = i64::from(memory.offsets(size).0.cast_signed());
    Effect::Access { stores, on_stack, bytes: start..start + i64::from(size) }
}
