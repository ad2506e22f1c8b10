//! Reading a type's own entry.

use gimli::{AttributeValue, DwAt};

use super::{CompositeKind, Encoding, LONGEST_CHAIN, Qualifier, Signature, Type, TypeKind};
use crate::dwarf::Die;
use crate::program::entry::Entry;
use crate::program::object::ObjectFile;
use crate::program::quirks;
use crate::source::Language;

/// Gives the run-time value of an attribute of a subrange.
pub(crate) type Bound<'a> = dyn FnMut(Die, DwAt) -> Option<u64> + 'a;

pub(super) fn kind(entry: &Entry, bound: &mut Bound) -> TypeKind {
    let (object, die) = (&entry.object, entry.die());
    let target = || Type::read(object, die.ty());
    let reference = |rvalue| TypeKind::Reference { target: target(), space: quirks::pointer_space(die), rvalue };
    match die.tag() {
        gimli::DW_TAG_base_type if die.language() == Language::Python => {
            TypeKind::Base(quirks::numba::encoding(&die.name().unwrap_or_default(), encoding(die)))
        }
        gimli::DW_TAG_base_type => TypeKind::Base(encoding(die)),
        gimli::DW_TAG_pointer_type => TypeKind::Pointer { target: target(), space: quirks::pointer_space(die) },
        gimli::DW_TAG_reference_type => reference(false),
        gimli::DW_TAG_rvalue_reference_type => reference(true),
        gimli::DW_TAG_array_type => array(die, target(), bound),
        gimli::DW_TAG_structure_type => TypeKind::Composite(CompositeKind::Struct),
        gimli::DW_TAG_class_type => TypeKind::Composite(CompositeKind::Class),
        gimli::DW_TAG_union_type => TypeKind::Composite(CompositeKind::Union),
        gimli::DW_TAG_enumeration_type => {
            let scoped = die.flag(gimli::DW_AT_enum_class) || crate::dwarf::quirks::nvcc_names::is_enum_class(die);
            TypeKind::Enum { underlying: underlying(object, die), scoped }
        }
        gimli::DW_TAG_typedef | gimli::DW_TAG_template_alias => TypeKind::Typedef(target()),
        gimli::DW_TAG_subroutine_type => TypeKind::Function(signature(object, die)),
        gimli::DW_TAG_ptr_to_member_type => {
            let class = Type::read(object, die.reference(gimli::DW_AT_containing_type));
            TypeKind::MemberPointer { class, target: target() }
        }
        gimli::DW_TAG_unspecified_type if die.name().is_some_and(|name| name.contains("nullptr")) => {
            TypeKind::NullPointer
        }
        _ => qualifier(die).map_or(TypeKind::Void, |qualifier| TypeKind::Qualified(qualifier, target())),
    }
}

pub(super) fn name(die: Die) -> Option<String> {
    let derived = matches!(die.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_array_type);
    (!derived).then(|| die.qualified_name())?
}

fn qualifier(die: Die) -> Option<Qualifier> {
    match die.tag() {
        gimli::DW_TAG_const_type => Some(Qualifier::Const),
        gimli::DW_TAG_volatile_type => Some(Qualifier::Volatile),
        gimli::DW_TAG_restrict_type => Some(Qualifier::Restrict),
        gimli::DW_TAG_atomic_type => Some(Qualifier::Atomic),
        _ => None,
    }
}

/// Whether it is a typedef or a qualifier.
pub(super) fn is_alias(die: Die) -> bool {
    matches!(die.tag(), gimli::DW_TAG_typedef | gimli::DW_TAG_template_alias) || qualifier(die).is_some()
}

pub(super) fn stated_size(die: Die) -> Option<u64> {
    die.unsigned(gimli::DW_AT_byte_size).or_else(|| Some(die.unsigned(gimli::DW_AT_bit_size)?.div_ceil(8)))
}

fn encoding(die: Die) -> Encoding {
    match gimli::DwAte(die.unsigned(gimli::DW_AT_encoding).unwrap_or_default() as u8) {
        gimli::DW_ATE_boolean => Encoding::Bool,
        gimli::DW_ATE_signed => Encoding::Signed,
        gimli::DW_ATE_signed_char => Encoding::SignedChar,
        gimli::DW_ATE_unsigned_char => Encoding::UnsignedChar,
        gimli::DW_ATE_UTF => Encoding::Utf,
        gimli::DW_ATE_float if die.name().is_some_and(|name| name == "__bf16") => Encoding::BrainFloat,
        gimli::DW_ATE_float => Encoding::Float,
        gimli::DW_ATE_complex_float => Encoding::Complex,
        _ => Encoding::Unsigned,
    }
}

/// DWARF 2 doesn't state an enumeration's integer type.
fn underlying(object: &ObjectFile, die: Die) -> Type {
    if let Some(stated) = die.ty() {
        return Type::read(object, Some(stated));
    }
    let negative = |enumerator| constant(enumerator, gimli::DW_AT_const_value, None).is_some_and(|value| value < 0);
    let size = stated_size(die).unwrap_or(4);
    match die.children().any(negative) {
        true => Type::base("int", Encoding::Signed, size),
        false => Type::base("unsigned int", Encoding::Unsigned, size),
    }
}

fn array(die: Die, element: Type, bound: &mut Bound) -> TypeKind {
    let mut counts = die.children_tagged(gimli::DW_TAG_subrange_type).take(LONGEST_CHAIN).map(|range| {
        let mut value = |name| constant(range, name, None).map(|value| value as u64).or_else(|| bound(range, name));
        let lowest = value(gimli::DW_AT_lower_bound).unwrap_or(0);
        value(gimli::DW_AT_count)
            .or_else(|| Some(value(gimli::DW_AT_upper_bound)?.wrapping_sub(lowest).wrapping_add(1)))
    });
    let count = counts.next().flatten();
    let inner: Vec<_> = counts.collect();
    let element = inner.into_iter().rev().fold(element, |element, count| element.array(count));
    TypeKind::Array { element, count, vector: die.flag(gimli::DW_AT_GNU_vector) }
}

/// Whether it is a variable-length array.
pub(super) fn has_dynamic_bounds(die: Die) -> bool {
    let dynamic = |range: Die, name| range.has(name) && constant(range, name, None).is_none();
    let mut ranges = die.children_tagged(gimli::DW_TAG_subrange_type);
    die.tag() == gimli::DW_TAG_array_type
        && ranges.any(|range| dynamic(range, gimli::DW_AT_count) || dynamic(range, gimli::DW_AT_upper_bound))
}

/// An attribute's value as a number of type `ty`. DWARF leaves the sign of fixed-size forms to the type.
pub(crate) fn constant(die: Die, name: DwAt, ty: Option<&Type>) -> Option<i128> {
    let bits = match die.attribute(name)?.raw_value() {
        AttributeValue::Sdata(value) => i128::from(value),
        AttributeValue::Data16(value) => value as i128,
        other => other.udata_value()?.into(),
    };
    let Some((ty, size @ 1..16)) = ty.and_then(|ty| Some((ty.stripped(), ty.size()?))) else { return Some(bits) };
    let kind = match ty.kind() {
        TypeKind::Enum { underlying, .. } => underlying.stripped().kind(),
        kind => kind,
    };
    let spare = 128 - 8 * size;
    Some(match kind {
        TypeKind::Base(Encoding::Signed | Encoding::SignedChar) => bits << spare >> spare,
        _ => ((bits as u128) << spare >> spare) as i128,
    })
}

/// The signature of a function or function type.
pub(crate) fn signature(object: &ObjectFile, die: Die) -> Signature {
    let declared = die.declaration();
    let parameters: Vec<_> = crate::program::function::parameter_entries(declared).collect();
    // A constructor's declaration may list further hidden parameters after `this`.
    let explicit = parameters.iter().enumerate().filter(|(at, die)| *at == 0 || !die.flag(gimli::DW_AT_artificial));
    Signature {
        returns: Type::read(object, die.ty()),
        has_this: parameters.first().is_some_and(|first| first.flag(gimli::DW_AT_artificial)),
        parameters: explicit.map(|(_, parameter)| Type::read(object, parameter.ty())).collect(),
        variadic: declared.children_tagged(gimli::DW_TAG_unspecified_parameters).next().is_some(),
        prototyped: die.language() != Language::C || die.inherited_flag(gimli::DW_AT_prototyped),
    }
}
