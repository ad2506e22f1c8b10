//! Integers, in each radix and as the names of enumerations.

use lanedb_expr::{Numeric, little_endian};
use lanedb_symbols::{Enumerator, Type, TypeKind};

use crate::{Format, escape};

pub(crate) fn decimal(bytes: &[u8], signed: bool) -> String {
    match signed {
        true => Numeric::Integer { size: bytes.len().min(16) as u8, signed }.decode(bytes).integer().to_string(),
        false => little_endian(bytes).to_string(),
    }
}

pub(crate) fn in_format(bytes: &[u8], format: Format) -> String {
    let bits = little_endian(bytes);
    match format {
        Format::PaddedHexadecimal => format!("0x{bits:0width$x}", width = 2 * bytes.len()),
        Format::Octal if bits != 0 => format!("0{bits:o}"),
        Format::Binary => format!("{bits:b}"),
        Format::Signed => decimal(bytes, true),
        Format::Unsigned | Format::Octal => decimal(bytes, false),
        _ => format!("{bits:#x}"),
    }
}

/// Binary digits in groups of four.
pub(crate) fn nibbles(bytes: &[u8], separator: &str) -> String {
    let bits = little_endian(bytes);
    let Some(highest) = bits.checked_ilog2() else { return "0".to_owned() };
    let groups = (0..=highest / 4).rev().map(|group| format!("{:04b}", (bits >> (4 * group)) & 15));
    groups.collect::<Vec<_>>().join(separator)
}

/// The name of an enumerator as C++ code outside its scope would write it.
pub(crate) fn enumerator_name(ty: &Type, enumerator: &Enumerator) -> String {
    let enumeration = ty.name().unwrap_or_default();
    let scope = match ty.kind() {
        TypeKind::Enum { scoped: true, .. } => Some(enumeration.as_str()),
        _ => enumeration.rsplit_once("::").map(|(scope, _)| scope),
    };
    escape(&scope.map_or_else(|| enumerator.name.clone(), |scope| format!("{scope}::{}", enumerator.name)))
}

/// An enumerator's name, or several if `value` combines flags.
pub(crate) fn enumeration(ty: &Type, value: i128) -> String {
    let enumerators = ty.enumerators();
    if let Some(exact) = enumerators.iter().find(|enumerator| enumerator.value == value) {
        return enumerator_name(ty, exact);
    }
    let is_flag = |enumerator: &Enumerator| enumerator.value >= 0 && enumerator.value.count_ones() <= 1;
    if value <= 0 || !enumerators.iter().all(is_flag) {
        return value.to_string();
    }
    let mut rest = value;
    let mut names = Vec::new();
    for flag in &enumerators {
        if rest & flag.value != 0 {
            rest &= !flag.value;
            names.push(enumerator_name(ty, flag));
        }
    }
    names.extend((rest != 0).then(|| format!("unknown: {rest:#x}")));
    format!("({})", names.join(" | "))
}

/// A register's fields: `[ ZF IOPL=0 ]`.
pub(crate) fn register_flags(ty: &Type, value: i128) -> String {
    let field = |Enumerator { name, value: mask }: Enumerator| match mask.count_ones() {
        1 => (value & mask != 0).then(|| format!("{name} ")),
        _ => Some(format!("{name}={} ", (value & mask) >> mask.trailing_zeros().min(127))),
    };
    format!("[ {}]", ty.enumerators().into_iter().filter_map(field).collect::<String>())
}
