//! What the host's machine code says of its accesses to shared memory, and of the statuses that it is given.

mod polling;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, Register,
};
use lanedb_wire::HostAccess;
use rustc_hash::FxHashSet;

pub(super) use self::polling::polling;

/// The most instructions that are followed to answer one question.
const MOST_STEPS: usize = 512;

/// Reads the host's memory, and says whether it could.
pub(super) type Reader<'a> = &'a dyn Fn(u64, &mut [u8]) -> bool;

/// One memory operand of an instruction.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Operand {
    pub address: u64,
    pub size: u64,
    pub writes: bool,
}

fn decode(read: Reader<'_>, pc: u64) -> Option<Instruction> {
    let (mut bytes, in_page) = ([0; 15], (4096 - pc % 4096).min(15) as usize);
    let length = [bytes.len(), in_page].into_iter().find(|&length| read(pc, &mut bytes[..length]))?;
    Some(Decoder::with_ip(64, &bytes[..length], pc, DecoderOptions::NONE).decode()).filter(|it| !it.is_invalid())
}

fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

/// The operands of the instruction that has faulted. Where they can't be told, that is the one byte of the fault.
pub(super) fn operands(read: Reader<'_>, access: &HostAccess) -> Vec<Operand> {
    let value = |register: Register, _, _| match register {
        Register::ES | Register::CS | Register::SS | Register::DS => Some(0),
        _ => register.is_gpr64().then(|| access.registers[register.number()]),
    };
    // Masks leave bytes out, and the C library compares whole vectors that run past the end of a string.
    let is_exact = |instruction: &Instruction| {
        use Mnemonic::{Pcmpeqb, Pcmpistri, Pminub, Vpcmpb, Vpcmpeqb, Vpcmpub, Vpminub};
        let scans = [Pcmpeqb, Vpcmpeqb, Vpcmpb, Vpcmpub, Pminub, Vpminub, Pcmpistri].contains(&instruction.mnemonic());
        instruction.op_mask() == Register::None && !scans
    };
    let (instruction, mut factory) =
        (decode(read, access.registers[16]).filter(is_exact), InstructionInfoFactory::new());
    let used = instruction.map_or(&[][..], |instruction| factory.info(&instruction).used_memory());
    let certain = used.iter().filter(|it| !matches!(it.access(), OpAccess::CondRead | OpAccess::CondWrite));
    let found = certain.filter_map(|memory| {
        let (address, size) = (memory.virtual_address(0, value)?, memory.memory_size().size() as u64);
        (size > 0 && address.checked_add(size).is_some()).then(|| Operand {
            address,
            size,
            writes: writes(memory.access()),
        })
    });
    let found: Vec<_> = found.collect();
    if found.is_empty() {
        vec![Operand { address: access.span.address, size: 1, writes: access.writes }]
    } else {
        found
    }
}

/// The instructions that can run next in the same function.
fn successors(instruction: &Instruction) -> impl Iterator<Item = u64> + use<> {
    use FlowControl::{Call, ConditionalBranch, IndirectCall, Next, UnconditionalBranch};
    let flow = instruction.flow_control();
    let next = matches!(flow, Next | ConditionalBranch | Call | IndirectCall).then(|| instruction.next_ip());
    let target = matches!(flow, ConditionalBranch | UnconditionalBranch).then(|| instruction.near_branch_target());
    target.into_iter().chain(next)
}

fn is_call(instruction: &Instruction) -> bool {
    matches!(instruction.flow_control(), FlowControl::Call | FlowControl::IndirectCall)
}

/// Whether the status that a call returns to `callers` is used, there or by a function that it is returned to.
pub(super) fn uses_status(read: Reader<'_>, callers: &[u64]) -> bool {
    let (mut pending, mut seen) = (Vec::from_iter(callers.first().map(|&pc| (pc, 0))), FxHashSet::default());
    let mut factory = InstructionInfoFactory::new();
    while let Some((pc, depth)) = pending.pop() {
        let Some(instruction) = decode(read, pc).filter(|_| seen.len() < MOST_STEPS) else { return true };
        let used = factory.info(&instruction).used_registers().iter();
        let accesses: Vec<_> =
            used.filter(|it| it.register().full_register() == Register::RAX).map(|it| it.access()).collect();
        // Compilers push the register only to align the stack.
        if accesses.iter().any(|&access| access != OpAccess::Write) && instruction.mnemonic() != Mnemonic::Push {
            return true;
        }
        if !seen.insert((pc, depth)) || accesses.contains(&OpAccess::Write) || is_call(&instruction) {
            continue;
        }
        if instruction.flow_control() == FlowControl::Return {
            pending.extend(callers.get(depth + 1).map(|&pc| (pc, depth + 1)));
        }
        pending.extend(successors(&instruction).map(|pc| (pc, depth)));
    }
    false
}

#[cfg(test)]
mod tests {
    use lanedb_check::Polling;
    use lanedb_wire::Span;

    use super::*;

    /// Gives `ask` this code at address 0, and a read by its instruction at `pc` with 0x1000 in every register.
    fn with_code<T>(code: &[u8], pc: u64, ask: impl Fn(Reader<'_>, &HostAccess) -> T) -> T {
        let read = |address: u64, bytes: &mut [u8]| {
            bytes.iter_mut().zip(address as usize..).for_each(|(byte, at)| *byte = *code.get(at).unwrap_or(&0xcc));
            true
        };
        let registers = std::array::from_fn(|index| if index == 16 { pc } else { 0x1000 });
        ask(
            &read,
            &HostAccess {
                span: Span { address: 0x1004, size: 0 },
                writes: false,
                registers,
                callers: [99; 16],
                python: [0; 2],
            },
        )
    }

    #[test]
    fn an_operand_has_its_instructions_size() {
        // add word [rbx + 4], 1
        assert_eq!(
            with_code(b"\x66\x83\x43\x04\x01", 0, operands),
            [Operand { address: 0x1004, size: 2, writes: true }]
        );
    }

    #[test]
    fn a_loop_polls_only_if_its_address_stays() {
        let polling = |read: Reader<'_>, access: &HostAccess| polling(read, access, &[]);
        // cmp dword [rbx], 0; je back
        assert_eq!(with_code(b"\x83\x3b\x00\x74\xfb", 0, polling), Polling::Surely);
        // The same, with add rbx, 4 between.
        assert_eq!(with_code(b"\x83\x3b\x00\x48\x83\xc3\x04\x74\xf7", 0, polling), Polling::No);
        // The same, with a call between.
        assert_eq!(with_code(b"\x83\x3b\x00\xe8\x00\x01\x00\x00\x74\xf6", 0, polling), Polling::Maybe);
        // mov eax, [rbx]; test ecx, ecx; je back
        assert_eq!(with_code(b"\x8b\x03\x85\xc9\x74\xfa", 0, polling), Polling::No);
        // The first, with inc ecx before it in the loop.
        assert_eq!(with_code(b"\xff\xc1\x83\x3b\x00\x74\xf9", 2, polling), Polling::Unlikely);
        // cmp dword [rax], 0; jne on; mov rbx, rax; and then the first loop.
        assert_eq!(with_code(b"\x83\x38\x00\x75\x08\x48\x89\xc3\x83\x3b\x00\x74\xfb", 0, polling), Polling::Surely);
    }

    #[test]
    fn a_loop_that_launches_does_not_poll() {
        // cmp dword [rbx], 0; call away; je back
        let verdict = with_code(b"\x83\x3b\x00\xe8\x00\x01\x00\x00\x74\xf6", 0, |read, it| polling(read, it, &[8]));
        assert_eq!(verdict, Polling::Unlikely);
    }

    #[test]
    fn a_status_is_used_if_it_is_read_before_it_is_lost() {
        let uses = |code: &[u8]| with_code(code, 0, |read, _| uses_status(read, &[0]));
        // test eax, eax; and xor eax, eax before the same.
        assert!(uses(b"\x85\xc0") && !uses(b"\x31\xc0\x85\xc0"));
    }
}
