//! What is declared inside a class or an enumeration.

use std::borrow::Cow;

use gimli::DwAt;

use super::read::{constant, is_alias, signature};
use super::{Access, Base, BaseLocation, Enumerator, Member, MemberLocation, Method, Repr, TemplateArgument, Type};
use crate::dwarf::Die;
use crate::dwarf::quirks::nvcc_names::is_base_member;
use crate::location::{self, Op};
use crate::names;
use crate::program::object::ObjectFile;
use crate::program::variable::Variable;

impl Type {
    /// A class's direct bases.
    pub fn bases(&self) -> Vec<Base> {
        self.read_children(|object, die| {
            (die.tag() == gimli::DW_TAG_inheritance || is_base_member(die)).then_some(())?;
            let ty = Type::read(object, die.ty());
            Some(Base { ty, place: base_place(die)?, access: access(die) })
        })
    }

    /// A composite type's data members, static ones included, in order.
    pub fn members(&self) -> Vec<Member> {
        match &self.stripped().0 {
            Repr::Built(built) => built.members.clone(),
            _ => self.read_children(member),
        }
    }

    /// The offsets in bits of a class's bit-fields of no width. Only clang lists them, for AMD's GPUs, and only those
    /// between two other bit-fields.
    pub fn bit_field_separators(&self) -> Vec<u64> {
        self.read_children(|object, die| {
            match is_separator(die).then(|| member_place(die, &Type::read(object, die.ty())))?? {
                MemberLocation::Bits { offset, .. } => Some(offset),
                _ => None,
            }
        })
    }

    /// A class's member functions.
    pub fn methods(&self) -> Vec<Method> {
        self.read_children(|object, die| {
            (die.tag() == gimli::DW_TAG_subprogram).then_some(())?;
            Some(Method {
                name: die.name()?.into_owned(),
                linkage_name: die.linkage_name().map(Cow::into_owned),
                signature: signature(object, die),
                access: access(die),
                is_virtual: is_virtual(die),
                vtable_slot: offset(die, gimli::DW_AT_vtable_elem_location),
                artificial: die.flag(gimli::DW_AT_artificial),
            })
        })
    }

    /// The arguments of a class template, with those of a pack one by one.
    pub fn template_arguments(&self) -> Vec<TemplateArgument> {
        let arguments = self.read_children(|object, die| {
            let each: Vec<_> = match die.tag() {
                gimli::DW_TAG_GNU_template_parameter_pack => die.children().collect(),
                gimli::DW_TAG_template_type_parameter | gimli::DW_TAG_template_value_parameter => vec![die],
                _ => return None,
            };
            let argument = |argument: Die| {
                let ty = Type::read(object, argument.ty());
                let value = constant(argument, gimli::DW_AT_const_value, Some(&ty));
                TemplateArgument { name: die.name().map(Cow::into_owned), ty, value }
            };
            Some(each.into_iter().map(argument).collect::<Vec<_>>())
        });
        arguments.into_iter().flatten().collect()
    }

    /// The typedefs, classes and enumerations that a class declares.
    pub fn nested_types(&self) -> Vec<(Type, Access)> {
        self.read_children(|object, die| {
            let is_type =
                die.is_composite() || matches!(die.tag(), gimli::DW_TAG_typedef | gimli::DW_TAG_enumeration_type);
            is_type.then(|| (Type::read(object, Some(die)), access(die)))
        })
    }

    /// An enumeration's values.
    pub fn enumerators(&self) -> Vec<Enumerator> {
        match &self.stripped().0 {
            Repr::Built(built) => built.enumerators.clone(),
            _ => self.read_children(|_, die| {
                (die.tag() == gimli::DW_TAG_enumerator).then_some(())?;
                Some(Enumerator {
                    name: die.name()?.into_owned(),
                    value: constant(die, gimli::DW_AT_const_value, Some(self))?,
                })
            }),
        }
    }

    fn read_children<T>(&self, read: impl Fn(&ObjectFile, Die) -> Option<T>) -> Vec<T> {
        let Some(entry) = self.stripped().definition() else { return Vec::new() };
        let mut fits = names::while_within(names::LONGEST_LIST);
        let length = |die: Die| [die.name(), die.linkage_name()].iter().flatten().map(|name| name.len()).sum();
        let parts = entry.die().children().filter_map(|child| Some((read(&entry.object, child)?, child)));
        parts.take_while(|&(_, child)| fits(length(child))).map(|(part, _)| part).collect()
    }
}

fn member(object: &ObjectFile, die: Die) -> Option<Member> {
    (matches!(die.tag(), gimli::DW_TAG_member | gimli::DW_TAG_variable) && !is_base_member(die) && !is_separator(die))
        .then_some(())?;
    let ty = Type::read(object, die.ty());
    let place = if die.tag() == gimli::DW_TAG_variable || die.is_declaration() {
        MemberLocation::Static(Variable::new(object, die))
    } else {
        member_place(die, &ty)?
    };
    let (name, artificial) = (die.name().map(Cow::into_owned), die.flag(gimli::DW_AT_artificial));
    Some(Member { name, ty, place, access: access(die), artificial })
}

fn is_separator(die: Die) -> bool {
    die.unsigned(gimli::DW_AT_bit_size) == Some(0)
}

fn member_place(die: Die, ty: &Type) -> Option<MemberLocation> {
    let bytes = offset(die, gimli::DW_AT_data_member_location).unwrap_or(0);
    let Some(size) = die.unsigned(gimli::DW_AT_bit_size) else { return Some(MemberLocation::Offset(bytes)) };
    let offset = match (die.unsigned(gimli::DW_AT_data_bit_offset), constant(die, gimli::DW_AT_bit_offset, None)) {
        (Some(offset), _) => offset,
        // Before DWARF 4 the count is from the most significant bit of a storage unit.
        (None, Some(from_top)) => {
            let unit = die.unsigned(gimli::DW_AT_byte_size).or_else(|| ty.size())?;
            bytes.checked_add(unit)?.checked_mul(8)?.checked_sub(size)?.checked_sub_signed(from_top as i64)?
        }
        (None, None) => bytes.checked_mul(8)?,
    };
    Some(MemberLocation::Bits { offset, size })
}

/// A number that is stated either as such or, as in DWARF 2, by an expression that adds it.
fn offset(die: Die, name: DwAt) -> Option<u64> {
    die.unsigned(name).or_else(|| match *location::expression(die, name, None).ok()?? {
        [Op::Constant(offset)] | [Op::AddConstant(offset)] => Some(offset),
        _ => None,
    })
}

fn base_place(die: Die) -> Option<BaseLocation> {
    if !is_virtual(die) {
        return Some(BaseLocation::Offset(offset(die, gimli::DW_AT_data_member_location).unwrap_or(0)));
    }
    // The Itanium ABI's: `dup; deref; N; minus; deref; plus`.
    match *location::expression(die, gimli::DW_AT_data_member_location, None).ok()?? {
        [Op::Pick(0), Op::Read { .. }, Op::Constant(distance), Op::Binary(location::Binary::Subtract), ..] => {
            Some(BaseLocation::Virtual { vtable_offset: (distance as i64).wrapping_neg() })
        }
        _ => None,
    }
}

fn is_virtual(die: Die) -> bool {
    die.unsigned(gimli::DW_AT_virtuality).is_some_and(|virtuality| virtuality != 0)
}

fn access(die: Die) -> Access {
    let in_class = || die.parent().is_some_and(|parent| parent.tag() == gimli::DW_TAG_class_type);
    match die.unsigned(gimli::DW_AT_accessibility) {
        Some(2) => Access::Protected,
        Some(3) => Access::Private,
        None if die.part.inner.header.version() < 3 && die.tag() != gimli::DW_TAG_inheritance => Access::Public,
        None if in_class() => Access::Private,
        _ => Access::Public,
    }
}

/// Whether a class itself has something that rules out copying its bytes. Clang says so; for GCC it is worked out.
pub(super) fn has_own_copying(class: Die) -> bool {
    if let Some(convention) = class.unsigned(gimli::DW_AT_calling_convention) {
        return convention == u64::from(gimli::DW_CC_pass_by_reference.0);
    }
    let name = class.name().unwrap_or_default();
    let refers_to_class = |parameter: Die| {
        let reference = parameter
            .ty()
            .filter(|ty| matches!(ty.tag(), gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type));
        let mut targets = std::iter::successors(reference.and_then(Die::ty), |ty| ty.ty()).take(super::LONGEST_CHAIN);
        targets.find(|ty| !is_alias(*ty)) == Some(class)
    };
    let is_special = |method: Die| {
        let Some(own_name) = method.name() else { return false };
        let parameters: Vec<_> = method.children_tagged(gimli::DW_TAG_formal_parameter).collect();
        let copies = own_name == names::key(&name) && matches!(*parameters, [_, source] if refers_to_class(source));
        own_name.starts_with('~') || copies
    };
    let provided = |method: Die| {
        let defaulted_in_class = method.unsigned(gimli::DW_AT_defaulted) == Some(1);
        !method.flag(gimli::DW_AT_artificial) && !method.flag(gimli::DW_AT_deleted) && !defaulted_in_class
    };
    class.is_composite()
        && class
            .children()
            .any(|child| is_virtual(child) || (child.is_function() && provided(child) && is_special(child)))
}
