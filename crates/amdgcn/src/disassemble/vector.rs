use super::{Line, joined};
use crate::Generation;
use crate::execute::instruction::{
    ConversionInstruction, Dpp, DualInstruction, Encoding, File, Form, Layout, MatrixInstruction, Modifiers, Operand,
    Sdwa, Shape, Spelling, VectorInstruction,
};
use crate::rule::Kind;

pub(super) fn dual_text(dual: &DualInstruction) -> String {
    dual.halves.each_ref().map(|(mnemonic, half)| line(mnemonic, half, Generation::Gfx11).text).join(" :: ")
}

pub(super) fn line(mnemonic: &str, instruction: &VectorInstruction, generation: Generation) -> Line {
    let VectorInstruction { op, encoding, form, modifiers, .. } = *instruction;
    let mut line = Line::new(format!("{mnemonic}{}", suffix(instruction, generation)));
    let names_halves = generation >= Generation::Gfx11 && instruction.selects_halves;
    let half = |operand: Operand, kind: Kind, bit: usize| match operand.registers() {
        Some(registers) if names_halves && kind.is_half() && registers.file == File::Vector => {
            [".l", ".h"][usize::from(modifiers.select >> bit & 1)]
        }
        _ => "",
    };
    line.operands(
        instruction.result.map(|result| format!("{result}{}", half(Operand::Registers(result), op.result, 3))),
    );
    let hides_flag = instruction.is_uniform || mnemonic.starts_with("v_cmpx") && op.shape != Shape::WritesExec;
    line.operands(instruction.flag_result.filter(|_| !hides_flag));
    let written = instruction.sources.iter().filter(|source| **source != Operand::None).count()
        - usize::from(matches!(op.shape, Shape::Accumulate | Shape::PackedAccumulate));
    for (index, operand) in instruction.sources.into_iter().enumerate().take(written) {
        line.operand(source(instruction, index, half(operand, op.sources[index], index)));
    }
    if op.sources[2] == Kind::Flag && encoding != Encoding::Vopd {
        line.operand(instruction.flag_source);
    }

    let is_long = matches!(form, Form::Long | Form::Dpp(Dpp { is_long: true, .. }));
    let sources = if op.shape == Shape::Accumulate { 0..3 } else { 0..written };
    line.modifier(modifiers.truth_table != 0, format_args!("bitop3:{}", small_number(modifiers.truth_table)));
    match op.shape {
        Shape::Accumulator { .. } => {}
        _ if encoding == Encoding::Vop3p => packed_modifiers(&mut line, instruction, written),
        _ if !is_long || op.reads_flag => {}
        Shape::ByteSource if generation == Generation::Gfx12 => line.number("byte_sel", modifiers.select & 3),
        Shape::ByteResult if generation == Generation::Gfx12 => line.number("byte_sel", modifiers.select >> 2),
        Shape::PermuteRows { .. } => bit_list(&mut line, "op_sel", modifiers.select, 0, 0..2),
        Shape::ByteResult => bit_list(&mut line, "op_sel", modifiers.select, 0, 0..4),
        _ if op.shape == Shape::ByteSource || instruction.selects_halves => {
            bit_list(&mut line, "op_sel", modifiers.select, 0, sources.chain([3]));
        }
        _ => {}
    }
    line.modifier(modifiers.clamp, "clamp");
    line.modifier(modifiers.scale != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.scale)]);
    match form {
        Form::Sdwa(sdwa) => selectors(&mut line, instruction, sdwa, written),
        Form::Dpp(dpp) => permutation(&mut line, dpp, generation),
        Form::Short | Form::Long => {}
    }
    line
}

fn small_number(value: u8) -> String {
    if value <= 10 { value.to_string() } else { format!("{value:#x}") }
}

fn suffix(instruction: &VectorInstruction, generation: Generation) -> &'static str {
    let op = instruction.op;
    let has_both_forms = matches!(instruction.encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc)
        && match op.shape {
            Shape::LiteralFactor | Shape::LiteralAddend | Shape::ToScalar | Shape::Accumulator { .. } => false,
            Shape::Swap => op.name.starts_with("v_permlane"),
            Shape::PermuteHalves => false,
            Shape::PackedAccumulate => generation == Generation::Gfx9,
            _ => generation == Generation::Gfx9 || !op.name.starts_with("v_dot"),
        };
    match instruction.form {
        _ if op.shape == Shape::Bare => "",
        Form::Sdwa(_) => "_sdwa",
        Form::Dpp(Dpp { is_long: true, .. }) => "_e64_dpp",
        // RDNA's comparisons have no suffix here.
        Form::Dpp(_) if instruction.encoding == Encoding::Vopc && generation > Generation::Gfx9 => "",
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

/// `half` follows the name of its register.
fn source(instruction: &VectorInstruction, index: usize, half: &str) -> String {
    let (source, operand) = (instruction.sources[index], format!("{}{half}", instruction.sources[index]));
    let has = |bits: u8| bits >> index & 1 != 0 && !negates_halves(instruction);
    let Modifiers { negate, absolute, .. } = instruction.modifiers;
    let is_scalar = instruction.is_uniform && instruction.form == Form::Short;
    match (instruction.op.shape, index, source) {
        (Shape::LiteralFactor, 1, Operand::Constant(bits, _))
        | (Shape::LiteralAddend, 2, Operand::Constant(bits, _)) => {
            format!("{bits:#x}")
        }
        // A scalar instruction shows all 32 bits of a literal.
        (.., Operand::Constant(bits, Spelling::Literal(word, Kind::F16))) if is_scalar => {
            Operand::Constant(bits, Spelling::Literal(word, Kind::F32)).to_string()
        }
        _ if instruction.op.sources[index].sign_bits() == 0 => {
            let extends = if let Form::Sdwa(sdwa) = instruction.form { sdwa.sign_extend } else { negate };
            if has(extends) { format!("sext({operand})") } else { operand }
        }
        _ if has(absolute) => format!("{}|{operand}|", if has(negate) { "-" } else { "" }),
        (.., Operand::Constant(_, Spelling::Integer(_) | Spelling::Float(..) | Spelling::Literal(..)))
            if has(negate) =>
        {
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

fn permutation(line: &mut Line, dpp: Dpp, generation: Generation) {
    if dpp.in_eights {
        line.modifier(true, format_args!("dpp8:[{}]", joined(&dpp.sources[..8])));
        return line.number("fi", dpp.from_inactive);
    }
    let amount = dpp.control & 15;
    let control = match dpp.control {
        ..0x100 => format!("quad_perm:[{}]", joined((0..4).map(|lane| dpp.control >> (2 * lane) & 3))),
        0x100..0x130 => format!("row_{}:{amount}", ["shl", "shr", "ror"][(dpp.control >> 4 & 3) as usize]),
        0x130..0x140 => format!("wave_{}:1", ["shl", "rol", "shr", "ror"][amount as usize / 4]),
        0x140..0x150 => format!("row_{}", ["mirror", "half_mirror", "bcast:15", "bcast:31"][amount as usize % 4]),
        _ if generation == Generation::Gfx9 => format!("row_newbcast:{amount}"),
        0x150..0x160 => format!("row_share:{amount}"),
        _ => format!("row_xmask:{amount}"),
    };
    line.modifier(true, format_args!("{control} row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
    line.number("bound_ctrl", dpp.zero_missing);
    line.number("fi", dpp.from_inactive);
}

pub(super) fn conversion_line(mnemonic: &str, instruction: &ConversionInstruction) -> Line {
    let mut line = Line::new(mnemonic);
    line.operand(instruction.result);
    line.operands(instruction.sources().into_iter().filter(|&source| source != Operand::None));
    line
}

pub(super) fn matrix_line(mnemonic: &str, instruction: &MatrixInstruction, generation: Generation) -> Line {
    let mut line = Line::new(mnemonic);
    line.operands([instruction.result, instruction.a, instruction.b]);
    line.operand(instruction.third);
    if let Some(&[a, b]) = instruction.scales.as_deref() {
        line.operands([a.source, b.source]);
        bit_list(&mut line, "op_sel", a.byte & 1 | (b.byte & 1) << 1, 0, 0..3);
        bit_list(&mut line, "op_sel_hi", a.byte >> 1 | b.byte & 2, 7, 0..3);
    }
    if matches!(instruction.op.layout, Layout::Wmma { .. }) {
        match generation {
            Generation::Gfx11 => bit_list(&mut line, "op_sel", instruction.select, 0, 0..3),
            _ => line.number("index_key", instruction.select),
        }
        bit_list(&mut line, "neg_lo", instruction.negate, 0, 0..3);
        bit_list(&mut line, "neg_hi", instruction.negate_high, 0, 0..3);
        line.modifier(instruction.clamp, "clamp");
        return line;
    }
    line.number("cbsz", instruction.broadcast_size);
    line.number("abid", instruction.broadcast_id);
    line.number("blgp", instruction.pattern);
    bit_list(&mut line, "neg", instruction.negate, 0, 0..3);
    line
}
