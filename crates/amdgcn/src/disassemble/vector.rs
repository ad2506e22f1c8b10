use super::{Line, joined};
use crate::execute::instruction::{
    Dpp, Encoding, Form, MatrixInstruction, Modifiers, Operand, Sdwa, Shape, Spelling, VectorInstruction,
};
use crate::rule::Kind;

pub(super) fn line(mnemonic: &str, instruction: &VectorInstruction) -> Line {
    let VectorInstruction { op, form, modifiers, .. } = *instruction;
    let mut line = Line::new(format!("{mnemonic}{}", suffix(instruction)));
    line.operands(instruction.result);
    line.operands(instruction.flag_result);
    let written = instruction.sources.iter().filter(|source| **source != Operand::None).count()
        - usize::from(matches!(op.shape, Shape::Accumulate | Shape::PackedAccumulate));
    line.operands((0..written).map(|index| source(instruction, index)));
    if op.sources[2] == Kind::Flag {
        line.operand(instruction.flag_source);
    }

    match op.shape {
        Shape::Accumulator { .. } => {}
        _ if instruction.encoding == Encoding::Vop3p => packed_modifiers(&mut line, instruction, written),
        Shape::Halves | Shape::ByteResult => {
            let bits = (0..written).chain((op.shape == Shape::ByteResult).then_some(2)).chain([3]);
            bit_list(&mut line, "op_sel", modifiers.select, 0, bits);
        }
        _ => {}
    }
    line.modifier(modifiers.clamp, "clamp");
    line.modifier(modifiers.scale != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.scale)]);
    match form {
        Form::Sdwa(sdwa) => selectors(&mut line, instruction, sdwa, written),
        Form::Dpp(dpp) => permutation(&mut line, dpp),
        Form::Short | Form::Long => {}
    }
    line
}

fn suffix(instruction: &VectorInstruction) -> &'static str {
    let op = instruction.op;
    let has_both_forms = matches!(instruction.encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc)
        && !matches!(
            op.shape,
            Shape::LiteralFactor | Shape::LiteralAddend | Shape::ToScalar | Shape::Swap | Shape::Accumulator { .. }
        );
    match instruction.form {
        _ if op.shape == Shape::Bare => "",
        Form::Sdwa(_) => "_sdwa",
        Form::Dpp(_) => "_dpp",
        Form::Short if has_both_forms => "_e32",
        Form::Long if has_both_forms => "_e64",
        _ => "",
    }
}

/// Whether an instruction's `negate` and `absolute` bits are shown as `neg_lo` and `neg_hi`.
fn negates_halves(instruction: &VectorInstruction) -> bool {
    instruction.encoding == Encoding::Vop3p && !matches!(instruction.op.shape, Shape::Mixed { .. })
}

fn source(instruction: &VectorInstruction, index: usize) -> String {
    let operand = instruction.sources[index];
    let has = |bits: u8| bits >> index & 1 != 0 && !negates_halves(instruction);
    let Modifiers { negate, absolute, .. } = instruction.modifiers;
    match (instruction.op.shape, index, operand) {
        (Shape::LiteralFactor, 1, Operand::Constant(bits, _))
        | (Shape::LiteralAddend, 2, Operand::Constant(bits, _)) => {
            format!("{bits:#x}")
        }
        _ if !instruction.op.sources[index].is_float() && instruction.op.sources[index] != Kind::F16x2 => {
            let extends = if let Form::Sdwa(sdwa) = instruction.form { sdwa.sign_extend } else { negate };
            if has(extends) { format!("sext({operand})") } else { operand.to_string() }
        }
        _ if has(absolute) => format!("{}|{operand}|", if has(negate) { "-" } else { "" }),
        (.., Operand::Constant(_, Spelling::Integer(_) | Spelling::Float(..))) if has(negate) => {
            format!("neg({operand})")
        }
        _ => format!("{}{operand}", if has(negate) { "-" } else { "" }),
    }
}

/// `name:[0,1]`, unless each of those bits is as in `usual`.
fn bit_list(line: &mut Line, name: &str, value: u8, usual: u8, bits: impl Iterator<Item = usize> + Clone) {
    let unusual = bits.clone().any(|bit| (value ^ usual) >> bit & 1 != 0);
    line.modifier(unusual, format_args!("{name}:[{}]", joined(bits.map(|bit| value >> bit & 1))));
}

fn packed_modifiers(line: &mut Line, instruction: &VectorInstruction, sources: usize) {
    let modifiers = instruction.modifiers;
    bit_list(line, "op_sel", modifiers.select, 0, 0..sources);
    bit_list(line, "op_sel_hi", modifiers.select_high, if negates_halves(instruction) { 7 } else { 0 }, 0..sources);
    if negates_halves(instruction) {
        bit_list(line, "neg_lo", modifiers.negate, 0, 0..sources);
        bit_list(line, "neg_hi", modifiers.absolute, 0, 0..sources);
    }
}

fn selectors(line: &mut Line, instruction: &VectorInstruction, sdwa: Sdwa, sources: usize) {
    let part =
        |selector: u8| ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][usize::from(selector)];
    let unused = ["PAD", "SEXT", "PRESERVE"][usize::from(sdwa.unused)];
    line.modifier(
        instruction.op.sdwa_selects_result,
        format_args!("dst_sel:{} dst_unused:UNUSED_{unused}", part(sdwa.result)),
    );
    for (index, selector) in sdwa.sources.into_iter().enumerate().take(sources) {
        line.modifier(true, format_args!("src{index}_sel:{}", part(selector)));
    }
}

fn permutation(line: &mut Line, dpp: Dpp) {
    let amount = dpp.control & 15;
    let control = match dpp.control {
        ..0x100 => format!("quad_perm:[{}]", joined((0..4).map(|lane| dpp.control >> (2 * lane) & 3))),
        0x100..0x130 => format!("row_{}:{amount}", ["shl", "shr", "ror"][usize::from(dpp.control >> 4 & 3)]),
        0x130..0x140 => format!("wave_{}:1", ["shl", "rol", "shr", "ror"][usize::from(amount / 4)]),
        0x140..0x150 => format!("row_{}", ["mirror", "half_mirror", "bcast:15", "bcast:31"][usize::from(amount % 4)]),
        _ => format!("row_newbcast:{amount}"),
    };
    line.modifier(true, format_args!("{control} row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
    line.number("bound_ctrl", dpp.zero_missing);
}

pub(super) fn matrix_line(mnemonic: &str, instruction: &MatrixInstruction) -> Line {
    let mut line = Line::new(mnemonic);
    line.operands([instruction.result, instruction.a, instruction.b]);
    line.operand(instruction.third);
    line.number("cbsz", instruction.broadcast_size);
    line.number("abid", instruction.broadcast_id);
    line.number("blgp", instruction.pattern);
    bit_list(&mut line, "neg", instruction.negate, 0, 0..3);
    line
}
