use super::policy::add_policy;
use super::{Line, joined};
use crate::execute::instruction::{Action, Addressing, MemoryInstruction, Operand, Registers, Segment, Spelling};
use crate::{Architecture, Generation};

pub(super) fn line(mnemonic: &str, instruction: &MemoryInstruction, architecture: Architecture) -> Line {
    let mut line = match instruction.segment {
        Segment::Scalar => return scalar(mnemonic, instruction, architecture),
        Segment::Local => return local(mnemonic, instruction),
        Segment::Flat => flat(mnemonic, instruction, "flat"),
        Segment::Global => flat(mnemonic, instruction, "global"),
        Segment::Scratch => flat(mnemonic, instruction, "scratch"),
        Segment::Buffer { indexed, offset } => buffer(mnemonic, instruction, indexed, offset),
    };
    line.number("offset", instruction.offset.unwrap_or(0));
    add_policy(&mut line, instruction, architecture);
    line.modifier(
        matches!((instruction.op.action, instruction.action), (Action::Load(_), Action::LoadToLocal(_))),
        "lds",
    );
    line
}

fn or_off(registers: Option<Registers>) -> Operand {
    registers.map_or(Operand::None, Operand::Registers)
}

fn scalar(mnemonic: &str, instruction: &MemoryInstruction, architecture: Architecture) -> Line {
    let mut line = Line::new(mnemonic);
    line.operands(instruction.data[0].or(instruction.result));
    line.operands(instruction.base);
    let generation = architecture.generation();
    let offset =
        instruction.offset.filter(|&offset| offset != 0 || matches!(generation, Generation::Gfx9 | Generation::Gfx12));
    let offset = offset.map(|offset| format!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.abs()));
    match (instruction.action, instruction.scalar_offset, offset) {
        (Action::Prefetch(count), register, offset) => {
            line.operands(offset);
            line.operand(register);
            line.operand(if count > 64 { format!("{count:#x}") } else { count.to_string() });
        }
        (_, Operand::None, offset) | (_, Operand::Constant(_, Spelling::Null), offset @ Some(_)) => {
            line.operands(offset);
        }
        (_, register, offset) => {
            line.operand(register);
            line.modifier(offset.is_some(), format_args!("offset:{}", offset.unwrap_or_default()));
        }
    }
    add_policy(&mut line, instruction, architecture);
    line
}

fn local(mnemonic: &str, instruction: &MemoryInstruction) -> Line {
    let mut line = Line::new(mnemonic);
    line.operands([instruction.result, instruction.address].into_iter().chain(instruction.data).flatten());
    let offset = instruction.offset.unwrap_or(0);
    match (instruction.action, instruction.op.addressing) {
        (_, Addressing::Pair(_)) => {
            line.number("offset0", offset & 0xff);
            line.number("offset1", offset >> 8);
        }
        (Action::Swizzle, _) => line.modifier(offset != 0, format_args!("offset:{}", swizzle(offset as u32))),
        _ => line.number("offset", offset),
    }
    line.modifier(matches!(instruction.action, Action::PrepareGridBarrier | Action::GridBarrier), "gds");
    line
}

fn swizzle(pattern: u32) -> String {
    let [and, or, xor] = [0, 5, 10].map(|lowest| pattern >> lowest & 31);
    let group = 32 - and;
    let described = match pattern {
        0xe000.. => format!("FFT,{and}"),
        0xc000.. => format!("ROTATE,{},{or}", xor & 1),
        0x8100.. => return pattern.to_string(),
        0x8000.. => format!("QUAD_PERM,{}", joined((0..4).map(|lane| pattern >> (2 * lane) & 3))),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => format!("REVERSE,{}", xor + 1),
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => format!("BROADCAST,{group},{or}"),
        _ => {
            // What each bit of a lane's number becomes: 0, preserved, inverted or 1.
            let fate = |bit: u32| {
                ['0', 'p', 'i', '1'][(2 * ((or ^ xor) >> bit & 1) + (((and | or) ^ xor) >> bit & 1)) as usize]
            };
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(fate).collect::<String>())
        }
    };
    format!("swizzle({described})")
}

fn flat(mnemonic: &str, instruction: &MemoryInstruction, prefix: &str) -> Line {
    let mut line = Line::new(format!("{prefix}_{mnemonic}"));
    if matches!(instruction.action, Action::Fence(_)) {
        return line;
    }
    line.operands(instruction.result);
    line.operands((instruction.op.addressing != Addressing::ByLane).then(|| or_off(instruction.address)));
    line.operands(instruction.data[0]);
    if instruction.segment != Segment::Flat {
        line.operand(or_off(instruction.base));
    }
    line
}

fn buffer(mnemonic: &str, instruction: &MemoryInstruction, indexed: bool, offset: bool) -> Line {
    let mut line = Line::new(format!("buffer_{mnemonic}"));
    if let Some(resource) = instruction.base {
        line.operands(instruction.data[0].or(instruction.result));
        line.operands([or_off(instruction.address), Operand::Registers(resource), instruction.scalar_offset]);
        line.modifier(indexed, "idxen");
        line.modifier(offset, "offen");
    }
    line
}
