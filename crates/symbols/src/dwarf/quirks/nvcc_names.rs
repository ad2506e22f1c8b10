//! nvcc describes no namespaces or inheritance. What is in a scope has a mangled name, and a base class is a member.

use std::borrow::Cow;

use crate::dwarf::Die;
use crate::elf::Machine;
use crate::names;
use crate::source::Language;

fn is_nvccs(die: Die) -> bool {
    die.debug.elf().machine == Machine::Nvidia && die.language() != Language::Python
}

/// The demangled `name`, less the namespace that nvcc makes up for what is private to a file.
fn demangle(name: &str) -> Option<String> {
    let name = names::demangle_name(name)?;
    let private = name.strip_prefix("_INTERNAL_").and_then(|rest| Some(rest.split_once("::")?.1.to_owned()));
    Some(private.unwrap_or(name))
}

/// The name that the source gives `die`, whose entry states `name`.
pub(crate) fn own_name<'a>(die: Die, name: Cow<'a, str>) -> Cow<'a, str> {
    let demangled = (name.starts_with("_Z") && is_nvccs(die)).then(|| demangle(&name)).flatten();
    demangled.and_then(|whole| Some(names::components(&whole).last()?.to_owned().into())).unwrap_or(name)
}

/// The name of `die` with its scopes, where only a mangled name tells them.
pub(crate) fn scoped_name(die: Die) -> Option<String> {
    is_nvccs(die).then_some(())?;
    let stated = die.origins().find_map(|die| die.string(gimli::DW_AT_name)).and_then(|name| demangle(&name));
    stated.or_else(|| demangle(&die.linkage_name().filter(|_| die.is_function())?))
}

/// The qualified names of the namespaces and classes around a function that no entry tells of, innermost first.
pub(crate) fn unstated_scopes(function: Die) -> Vec<String> {
    let name = scoped_name(function).unwrap_or_default();
    let parts: Vec<&str> = names::components(&name).collect();
    (1..parts.len()).rev().map(|count| parts[..count].join("::")).collect()
}

/// Whether an enumeration is an `enum class`, which shows only in the names of its values.
pub(crate) fn is_enum_class(enumeration: Die) -> bool {
    let first = enumeration.children_tagged(gimli::DW_TAG_enumerator).next().and_then(scoped_name);
    first.zip(enumeration.name()).is_some_and(|(first, own)| {
        let parts: Vec<&str> = names::components(&first).collect();
        matches!(parts[..], [.., scope, _] if scope == own)
    })
}

/// Whether a member stands for a base class.
pub(crate) fn is_base_member(die: Die) -> bool {
    die.tag() == gimli::DW_TAG_member && is_nvccs(die) && die.name().is_some_and(|name| name.starts_with("__b_"))
}
