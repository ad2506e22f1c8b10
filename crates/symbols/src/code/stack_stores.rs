//! The stores to the stack in a function's unoptimized x86-64 code, and the order in which they can happen.

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::{FxHashMap, FxHashSet};

use super::x86::{StackAddress, stack_operand};

/// Bytes on the stack.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub start: StackAddress,
    pub size: i64,
}

impl Slot {
    pub fn covers(&self, (base, offset): StackAddress) -> bool {
        base == self.start.0 && (0..self.size).contains(&offset.wrapping_sub(self.start.1))
    }
}

/// What is known of a value that is moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Zero,
    /// It was loaded from here.
    Stack(StackAddress),
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) struct Store {
    pub slot: Slot,
    pub source: Source,
}

/// One instruction.
pub(crate) struct Step {
    pub address: u64,
    pub store: Option<Store>,
    /// The indexes of the steps that can follow it.
    pub next: [Option<usize>; 2],
}

/// A step for each of a function's instructions. `None` if their order can't be told.
pub(crate) fn steps(instructions: &[Instruction]) -> Option<Vec<Step>> {
    let index_of = |address| instructions.binary_search_by_key(&address, Instruction::ip).ok();
    let targets: FxHashSet<_> = instructions.iter().map(Instruction::near_branch_target).collect();
    // Unoptimized code often makes a zero in a register, and may spill it before using it.
    let (mut first_pass, mut spills) = (Tracker::default(), FxHashMap::default());
    for instruction in instructions {
        if let Some(store) = first_pass.follow(instruction, targets.contains(&instruction.ip())) {
            let from_register = instruction.op_kind(instruction.op_count() - 1) == OpKind::Register;
            *spills.entry(store.slot.start).or_insert(true) &= store.source == Source::Zero && from_register;
        }
    }
    let zeros = spills.into_iter().filter_map(|(address, is_zero)| is_zero.then_some(address)).collect();
    let mut tracker = Tracker { zeros, ..Tracker::default() };
    let step = |instruction: &Instruction| {
        let (falls, jumps) = (index_of(instruction.next_ip()), index_of(instruction.near_branch_target()));
        let next = match instruction.flow_control() {
            FlowControl::IndirectBranch => return None,
            FlowControl::Return | FlowControl::Exception => [None, None],
            FlowControl::UnconditionalBranch => [None, jumps],
            FlowControl::ConditionalBranch => [falls, jumps],
            _ => [falls, None],
        };
        Some(Step {
            address: instruction.ip(),
            store: tracker.follow(instruction, targets.contains(&instruction.ip())),
            next,
        })
    };
    instructions.iter().map(step).collect()
}

/// Follows values through registers, within a basic block.
#[derive(Default)]
struct Tracker {
    registers: FxHashMap<Register, Source>,
    /// The addresses that only ever hold a spilled zero.
    zeros: FxHashSet<StackAddress>,
}

impl Tracker {
    /// Takes in the next instruction, and gives its store.
    fn follow(&mut self, instruction: &Instruction, is_target: bool) -> Option<Store> {
        if is_target || instruction.flow_control() != FlowControl::Next {
            self.registers.clear();
        }
        let last = instruction.op_count().checked_sub(1)?;
        let register = |operand| instruction.op_register(operand).full_register();
        let source = match (instruction.op_kind(last), stack_operand(instruction)) {
            _ if cancels_itself(instruction) => Source::Zero,
            _ if !is_move(instruction.mnemonic()) => Source::Unknown,
            (OpKind::Register, _) => self.registers.get(&register(last)).copied().unwrap_or(Source::Unknown),
            (OpKind::Memory, Some(address)) if self.zeros.contains(&address) => Source::Zero,
            (OpKind::Memory, Some(address)) => Source::Stack(address),
            _ if instruction.try_immediate(last).is_ok_and(|value| value == 0) => Source::Zero,
            _ => Source::Unknown,
        };
        if instruction.op0_kind() == OpKind::Register {
            self.registers.insert(register(0), source);
            return None;
        }
        let reads_only =
            matches!(instruction.mnemonic(), Mnemonic::Cmp | Mnemonic::Test) || instruction.is_stack_instruction();
        let start = stack_operand(instruction).filter(|_| instruction.op0_kind() == OpKind::Memory && !reads_only)?;
        let slot = Slot { start, size: instruction.memory_size().size() as i64 };
        self.registers.retain(|_, held| !matches!(*held, Source::Stack(address) if slot.covers(address)));
        Some(Store { slot, source })
    }
}

pub(crate) fn is_move(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Mov | Movd | Movq | Movss | Movsd | Movaps | Movups | Movapd | Movupd | Movdqa | Movdqu)
        || matches!(
            mnemonic,
            Vmovd | Vmovq | Vmovss | Vmovsd | Vmovaps | Vmovups | Vmovapd | Vmovupd | Vmovdqa | Vmovdqu
        )
}

/// Whether it makes a zero as the exclusive or of a register with itself.
pub(crate) fn cancels_itself(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    let register = |from_end| instruction.op_register(instruction.op_count() - from_end);
    matches!(instruction.mnemonic(), Xor | Xorps | Xorpd | Pxor | Vxorps | Vxorpd | Vpxor)
        && register(1) != Register::None
        && register(1) == register(2)
}
