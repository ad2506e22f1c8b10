use super::operand::as_inline;
use super::{Line, joined};
use crate::Architecture;
use crate::execute::control::{Counters, HardwareField};
use crate::execute::instruction::{Encoding, Immediate, Operand, ScalarInstruction};
use crate::rule::Kind;

pub(super) fn line(mnemonic: &str, instruction: &ScalarInstruction, architecture: Architecture) -> Line {
    let ScalarInstruction { op, result, sources, immediate, .. } = *instruction;
    let mut line = Line::new(mnemonic);
    match op.immediate {
        Immediate::Operand => {
            line.operand(result.map_or(sources[1], Operand::Registers));
            line.operand(format_args!("{immediate:#x}"));
        }
        Immediate::Field | Immediate::FieldAndLiteral => {
            line.operands(result);
            line.operand(hardware_field(immediate, architecture));
            match sources[0] {
                Operand::None => {}
                literal @ Operand::Constant(bits, _) => line.operand(as_inline(bits, Kind::B32).unwrap_or(literal)),
                register => line.operand(register),
            }
        }
        _ => {
            let written = if instruction.encoding == Encoding::Sop1 { &sources[..1] } else { &sources };
            line.operands(result);
            line.operands(written.iter().filter(|source| **source != Operand::None));
            line.operands(plain_immediate(op.immediate, immediate));
        }
    }
    line
}

fn plain_immediate(meaning: Immediate, value: u16) -> Option<String> {
    Some(match meaning {
        Immediate::Number if value > 64 => format!("{value:#x}"),
        Immediate::Optional if value == 0 => return None,
        Immediate::Number | Immediate::Optional | Immediate::Branch => value.to_string(),
        Immediate::Counters => counters(value),
        Immediate::Message => message(value),
        Immediate::IndexMode if value > 15 => format!("{value:#x}"),
        Immediate::IndexMode => {
            let indexed = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]).filter(|(bit, _)| value >> bit & 1 != 0);
            format!("gpr_idx({})", joined(indexed.map(|(_, name)| name)))
        }
        _ => return None,
    })
}

fn counters(value: u16) -> String {
    let Counters { vector, export, local } = Counters::new(value);
    let all = [("vmcnt", vector, 63), ("expcnt", export, 7), ("lgkmcnt", local, 15)];
    let waits_for_nothing = all.iter().all(|(_, count, most)| count == most);
    let shown = all.iter().filter(|(_, count, most)| waits_for_nothing || count != most);
    shown.map(|(name, count, _)| format!("{name}({count})")).collect::<Vec<_>>().join(" ")
}

fn message(value: u16) -> String {
    let name = match value {
        1 => "INTERRUPT",
        4 => "SAVEWAVE",
        5 => "STALL_WAVE_GEN",
        6 => "HALT_WAVES",
        10 => "GET_DOORBELL",
        _ => return value.to_string(),
    };
    format!("sendmsg(MSG_{name})")
}

fn hardware_field(value: u16, architecture: Architecture) -> String {
    let HardwareField { register, lowest, width } = HardwareField::new(value);
    let index = register as usize;
    let name = match register {
        1..=7 => Some(["MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"][index - 1]),
        15..=19 => Some(["SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI"][index - 15]),
        20..=24 if architecture == Architecture::Gfx942 => Some(
            [
                "XCC_ID",
                "SQ_PERF_SNAPSHOT_DATA",
                "SQ_PERF_SNAPSHOT_DATA1",
                "SQ_PERF_SNAPSHOT_PC_LO",
                "SQ_PERF_SNAPSHOT_PC_HI",
            ][index - 20],
        ),
        _ => None,
    };
    let name = name.map_or_else(|| register.to_string(), |name| format!("HW_REG_{name}"));
    if (lowest, width) == (0, 32) { format!("hwreg({name})") } else { format!("hwreg({name}, {lowest}, {width})") }
}
