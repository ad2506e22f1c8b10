use std::fmt::{self, Display};

use crate::decode::inline_constant;
use crate::execute::instruction::{File, INLINE_FLOATS, Operand, Registers, Spelling};
use crate::rule::Kind;

impl Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |f: &mut fmt::Formatter<'_>, name: &str| {
            let half = if self.count == 2 { "" } else { ["_lo", "_hi"][usize::from(self.first % 2)] };
            write!(f, "{name}{half}")
        };
        let (prefix, first) = match (self.file, usize::from(self.first)) {
            (File::Vector, first) => ("v", first),
            (File::Accumulator, first) => ("a", first),
            (File::Scalar, first @ ..106) => ("s", first),
            (File::Scalar, 106 | 107) => return pair(f, "vcc"),
            (File::Scalar, first @ 108..124) => ("ttmp", first - 108),
            (File::Scalar, 124) => return f.write_str("m0"),
            (File::Scalar, 126 | 127) => return pair(f, "exec"),
            (File::Scalar, _) => return f.write_str("null"),
        };
        match usize::from(self.count) {
            1 => write!(f, "{prefix}{first}"),
            count => write!(f, "{prefix}[{first}:{}]", first + count - 1),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Operand::None => f.write_str("off"),
            Operand::Registers(registers) => registers.fmt(f),
            Operand::Condition(index) => f.write_str(["src_vccz", "src_execz", "src_scc"][usize::from(index)]),
            Operand::Constant(bits, spelling) => write_constant(f, bits, spelling),
        }
    }
}

/// How the constant would be shown had it been encoded without a literal, if it could have been.
pub(super) fn as_inline(bits: u64, kind: Kind) -> Option<Operand> {
    let mask = if kind.is_half() { 0xffff } else { u64::MAX };
    let mut constants = (128..=208).chain(240..=248).filter_map(|code| inline_constant(code, kind));
    constants.find(|(inline, _)| inline & mask == bits & mask).map(|(bits, spelling)| Operand::Constant(bits, spelling))
}

fn write_constant(f: &mut fmt::Formatter<'_>, bits: u64, spelling: Spelling) -> fmt::Result {
    match spelling {
        Spelling::Integer(value) => value.fmt(f),
        Spelling::Null => f.write_str("null"),
        Spelling::Aperture(index) => f.write_str(
            ["src_shared_base", "src_shared_limit", "src_private_base", "src_private_limit"][usize::from(index)],
        ),
        Spelling::Float(_, Kind::B16) => write!(f, "{bits:#x}"),
        Spelling::Float(8, kind) => f.write_str(if kind.rows() == 2 { "0.15915494309189532" } else { "0.15915494" }),
        Spelling::Float(index, _) => write!(f, "{:.1}", INLINE_FLOATS[usize::from(index)]),
        Spelling::Literal(word, kind) => {
            let shown = if kind.is_half() { word & 0xffff } else { word };
            match as_inline(if kind == Kind::F64 { bits } else { word.into() }, kind) {
                Some(inline) if kind == Kind::F64 => inline.fmt(f),
                Some(Operand::Constant(_, Spelling::Float(_, Kind::B16))) | None => write!(f, "{shown:#x}"),
                Some(_) => write!(f, "lit({shown:#x})"),
            }
        }
    }
}
