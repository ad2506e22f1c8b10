//! Instructions as text, laid out as GDB does.

use iced_x86::{Decoder, DecoderError, DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions, OpKind, Register};
use lanedb_target::Instruction;

pub fn disassemble(bytes: &[u8], address: u64, mut formatter: impl Formatter) -> Option<Instruction> {
    let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
    let instruction = decoder.decode();
    match decoder.last_error() {
        DecoderError::None => {}
        DecoderError::NoMoreBytes => return None,
        _ => return Some(Instruction { length: 1, text: "(bad)".into(), target: None }),
    }
    let mut text = String::new();
    configure(&mut formatter, &instruction);
    formatter.format(&instruction, &mut text);
    let target = if instruction.is_ip_rel_memory_operand() {
        let target = instruction.ip_rel_memory_address();
        text += &format!("        # {target:#x}");
        Some(target)
    } else {
        (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target())
    };
    Some(Instruction { length: instruction.len(), text, target })
}

pub fn intel() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_keywords(true);
    options.set_memory_size_options(MemorySizeOptions::Always);
    options.set_show_branch_size(false);
    formatter
}

fn configure(formatter: &mut impl Formatter, instruction: &iced_x86::Instruction) {
    let options = formatter.options_mut();
    options.set_first_operand_char_index(7);
    options.set_uppercase_hex(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_always_show_scale(instruction.memory_index() != Register::None);
    options.set_show_zero_displacements(true);
}
