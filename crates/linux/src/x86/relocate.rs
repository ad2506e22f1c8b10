//! Making one instruction run at another address.

use iced_x86::{Decoder, DecoderOptions, Instruction, InstructionInfoFactory, OpKind};

/// `jmp *0(%rip)`, which takes its target from the 8 bytes after it.
const JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];

/// What must be mended around the copy of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocated {
    pub length: u64,
    /// It lands as far from its target as the copy is from the original.
    pub is_relative_branch: bool,
    /// It pushes the address after the copy.
    pub is_call: bool,
    /// The register that the copy uses in place of `rip`, which must hold the address after the original.
    pub base: Option<usize>,
}

impl Relocated {
    /// Code for `slot` that does what the first instruction of `bytes` does at `origin`, and then jumps back.
    pub fn new(bytes: &[u8], origin: u64, slot: u64) -> (Relocated, Vec<u8>) {
        let mut decoder = Decoder::with_ip(64, bytes, origin, DecoderOptions::NONE);
        let instruction = decoder.decode();
        if instruction.is_invalid() {
            // The processor may know better. Treated as a branch, it runs for one step and lands where it should.
            return (Relocated { length: 0, is_relative_branch: true, is_call: false, base: None }, bytes.to_vec());
        }
        let mut code = bytes[..instruction.len()].to_vec();
        let mut base = None;
        if instruction.is_ip_rel_memory_operand() {
            let at = decoder.get_constant_offsets(&instruction).displacement_offset();
            let distance = instruction.ip_rel_memory_address().wrapping_sub(slot + code.len() as u64);
            match i32::try_from(distance as i64) {
                Ok(distance) => code[at..at + 4].copy_from_slice(&distance.to_le_bytes()),
                Err(_) => base = rebase(&instruction, &mut code, at - 1),
            }
        }
        code.extend(JUMP);
        code.extend(instruction.next_ip().to_le_bytes());
        let relocated = Relocated {
            length: instruction.len() as u64,
            is_relative_branch: instruction.op0_kind() == OpKind::NearBranch64,
            is_call: instruction.is_call_near() || instruction.is_call_near_indirect(),
            base,
        };
        (relocated, code)
    }
}

/// Rewrites the ModRM byte so that the operand is relative to a register that the instruction has no other use for.
fn rebase(instruction: &Instruction, code: &mut [u8], modrm: usize) -> Option<usize> {
    const WITH_DISPLACEMENT: u8 = 0b10 << 6;
    const REG_FIELD: u8 = 0b111 << 3;
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(instruction).used_registers();
    // A prefix may add 8 to the number, so only decoding tells which register it is. 4 would mean a SIB byte.
    [6, 7, 3, 1, 2, 0, 5].into_iter().find_map(|number| {
        code[modrm] = WITH_DISPLACEMENT | code[modrm] & REG_FIELD | number;
        let base = Decoder::new(64, code, DecoderOptions::NONE).decode().memory_base().full_register();
        used.iter().all(|used| used.register().full_register() != base).then(|| base.number())
    })
}
