//! The stores to the stack in a function's unoptimized x86-64 code, and the order in which they can happen.

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::quirks::x86::{StackAddress, stack_operand};

/// A store to the stack.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub place: StackAddress,
    pub size: i64,
    /// Whether it always stores zeros.
    pub zero: bool,
}

impl Store {
    pub fn covers(&self, (base, offset): StackAddress) -> bool {
        base == self.place.0 && (0..self.size).contains(&offset.wrapping_sub(self.place.1))
    }
}

/// One instruction.
pub(super) struct Step {
    pub address: u64,
    pub store: Option<Store>,
    /// The indexes of the steps that can follow it.
    pub next: [Option<usize>; 2],
}

/// A step for each of a function's instructions. `None` if their order can't be told.
pub(super) fn steps(instructions: &[Instruction]) -> Option<Vec<Step>> {
    let index_of = |address| instructions.binary_search_by_key(&address, Instruction::ip).ok();
    let targets: FxHashSet<_> = instructions.iter().map(Instruction::near_branch_target).collect();
    let mut zeros = Zeros::default();
    let step = |instruction: &Instruction| {
        let (falls, jumps) = (index_of(instruction.next_ip()), index_of(instruction.near_branch_target()));
        let next = match instruction.flow_control() {
            FlowControl::IndirectBranch => return None,
            FlowControl::Return | FlowControl::Exception => [None, None],
            FlowControl::UnconditionalBranch => [None, jumps],
            FlowControl::ConditionalBranch => [falls, jumps],
            _ => [falls, None],
        };
        if targets.contains(&instruction.ip()) || instruction.flow_control() != FlowControl::Next {
            zeros.registers.clear();
        }
        Some(Step { address: instruction.ip(), store: zeros.follow(instruction), next })
    };
    instructions.iter().map(step).collect()
}

/// What is known to be zero. Unoptimized code often makes a zero in a register, and may spill it before using it.
#[derive(Default)]
struct Zeros {
    registers: FxHashSet<Register>,
    /// For each place that has been stored to, whether that was only ever a zero from a register.
    spills: FxHashMap<StackAddress, bool>,
}

impl Zeros {
    /// Takes in the next instruction, and gives its store.
    fn follow(&mut self, instruction: &Instruction) -> Option<Store> {
        let last = instruction.op_count().checked_sub(1)?;
        let register = |operand| instruction.op_register(operand).full_register();
        let moves_zero = is_move(instruction.mnemonic())
            && match instruction.op_kind(last) {
                OpKind::Register => self.registers.contains(&register(last)),
                OpKind::Memory => {
                    stack_operand(instruction).is_some_and(|place| self.spills.get(&place) == Some(&true))
                }
                _ => instruction.try_immediate(last).is_ok_and(|value| value == 0),
            };
        if instruction.op0_kind() == OpKind::Register {
            let cancels = is_xor(instruction.mnemonic()) && last > 0 && register(last) == register(last - 1);
            if moves_zero || cancels {
                self.registers.insert(register(0))
            } else {
                self.registers.remove(&register(0))
            };
            return None;
        }
        let reads_only =
            matches!(instruction.mnemonic(), Mnemonic::Cmp | Mnemonic::Test) || instruction.is_stack_instruction();
        let place = stack_operand(instruction).filter(|_| instruction.op0_kind() == OpKind::Memory && !reads_only)?;
        *self.spills.entry(place).or_insert(true) &= moves_zero && instruction.op_kind(last) == OpKind::Register;
        Some(Store { place, size: instruction.memory_size().size() as i64, zero: moves_zero })
    }
}

fn is_move(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Mov | Movss | Movsd | Movaps | Movups | Movapd | Movupd | Movdqa | Movdqu)
        || matches!(mnemonic, Vmovss | Vmovsd | Vmovaps | Vmovups | Vmovapd | Vmovupd | Vmovdqa | Vmovdqu)
}

fn is_xor(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Xor | Xorps | Xorpd | Pxor | Vxorps | Vxorpd | Vpxor)
}
