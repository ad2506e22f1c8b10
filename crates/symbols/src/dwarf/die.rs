//! A borrowed cursor for walking debug entries.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::quirks::{nvcc_inlining, nvcc_names};
use super::unit::{Node, Part, Unit, UnitId};
use super::{DebugInfo, List, Slice};
use crate::names;
use crate::source::{Language, SourceLine};

/// An instance refers to its abstract origin, and that to its declaration. A longer chain is a cycle.
const LONGEST_ORIGIN_CHAIN: usize = 8;

/// The most scopes that a qualified name has.
const MOST_SCOPES: usize = 64;

/// An entry's place in its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct DieId {
    pub unit: UnitId,
    pub(super) node: u32,
}

impl DebugInfo {
    pub fn die(&self, id: DieId) -> Option<Die<'_>> {
        Die::new(self, self.unit(id.unit)?, id.node)
    }
}

/// A debug entry.
#[derive(Clone, Copy)]
pub(crate) struct Die<'a> {
    pub debug: &'a DebugInfo,
    pub unit: &'a Unit,
    pub part: &'a Part,
    nodes: &'a [Node],
    index: u32,
}

impl PartialEq for Die<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl<'a> Die<'a> {
    pub(super) fn new(debug: &'a DebugInfo, unit: &'a Unit, index: u32) -> Option<Die<'a>> {
        let nodes = unit.nodes(debug);
        ((index as usize) < nodes.len()).then(|| Die { debug, unit, part: unit.part(debug), nodes, index })
    }

    pub fn id(self) -> DieId {
        DieId { unit: self.unit.id, node: self.index }
    }

    pub fn tag(self) -> DwTag {
        self.node().tag
    }

    pub fn language(self) -> Language {
        self.unit.language(self.debug)
    }

    fn node(self) -> &'a Node {
        &self.nodes[self.index as usize]
    }

    fn offset(self) -> UnitOffset {
        UnitOffset(self.node().offset as usize)
    }

    pub fn parent(self) -> Option<Die<'a>> {
        (self.index != 0).then(|| Die { index: self.node().parent, ..self })
    }

    /// Its parent, and so on up to the unit's root.
    pub fn ancestors(self) -> impl Iterator<Item = Die<'a>> {
        iter::successors(self.parent(), |die| die.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Die<'a>> {
        let end = self.node().end;
        let at = move |index| (index < end).then_some(Die { index, ..self });
        iter::successors(at(self.index + 1), move |child| at(child.node().end))
    }

    pub fn children_tagged(self, tag: DwTag) -> impl Iterator<Item = Die<'a>> {
        self.children().filter(move |child| child.tag() == tag)
    }

    pub fn descendants(self) -> impl Iterator<Item = Die<'a>> {
        (self.index + 1..self.node().end).map(move |index| Die { index, ..self })
    }

    /// The entry at `offset` in the same unit.
    pub fn at_offset(self, offset: UnitOffset) -> Option<Die<'a>> {
        let index = self.nodes.binary_search_by_key(&offset.0, |node| node.offset as usize).ok()?;
        Some(Die { index: index as u32, ..self })
    }

    pub fn attribute(self, name: DwAt) -> Option<gimli::Attribute<Slice>> {
        self.part.attribute(self.offset(), name)
    }

    pub fn has(self, name: DwAt) -> bool {
        self.attribute(name).is_some()
    }

    pub fn flag(self, name: DwAt) -> bool {
        self.attribute(name).is_some_and(|attribute| attribute.raw_value() == AttributeValue::Flag(true))
    }

    pub fn unsigned(self, name: DwAt) -> Option<u64> {
        self.attribute(name)?.raw_value().udata_value()
    }

    pub fn address(self, name: DwAt) -> Option<u64> {
        self.part.sections.dwarf.attr_address(&self.part.inner, self.attribute(name)?.value()).ok()?
    }

    pub fn string(self, name: DwAt) -> Option<Cow<'a, str>> {
        self.part.string(self.attribute(name)?.raw_value()).map(String::from_utf8_lossy).filter(|text| !text.is_empty())
    }

    /// The entry that an attribute refers to.
    pub fn reference(self, name: DwAt) -> Option<Die<'a>> {
        let debug = self.debug;
        let (unit, offset) = match self.attribute(name)?.raw_value() {
            AttributeValue::UnitRef(offset) => return self.at_offset(offset),
            AttributeValue::DebugInfoRef(offset) => {
                let supplementary = debug.slots[self.unit.id.index()].list == List::Supplementary;
                debug.unit_holding(if supplementary { List::Supplementary } else { List::Info }, offset.0)?
            }
            AttributeValue::DebugInfoRefSup(offset) => debug.unit_holding(List::Supplementary, offset.0)?,
            AttributeValue::DebugTypesRef(signature) => *debug.signatures.get(&signature)?,
            _ => return None,
        };
        Die::new(debug, if unit == self.unit.id { self.unit } else { debug.unit(unit)? }, 0)?.at_offset(offset)
    }

    /// It, then the entries whose attributes it shares: its abstract origin and its declaration.
    pub fn origins(self) -> impl Iterator<Item = Die<'a>> {
        let mut previous: Option<Die<'a>> = None;
        let next = move || {
            previous = match previous {
                None => Some(self),
                Some(die) => Some(
                    die.reference(gimli::DW_AT_abstract_origin)
                        .or_else(|| die.reference(gimli::DW_AT_specification))?,
                ),
            };
            previous
        };
        iter::from_fn(next).take(LONGEST_ORIGIN_CHAIN)
    }

    /// The last of its [origins](Die::origins), which sits in the scope that declares it.
    pub fn declaration(self) -> Die<'a> {
        self.origins().last().unwrap_or(self)
    }

    pub fn inherited_flag(self, name: DwAt) -> bool {
        self.origins().any(|die| die.flag(name))
    }

    pub fn name(self) -> Option<Cow<'a, str>> {
        self.origins().find_map(|die| die.string(gimli::DW_AT_name)).map(|name| nvcc_names::own_name(self, name))
    }

    pub fn linkage_name(self) -> Option<Cow<'a, str>> {
        self.origins().find_map(|die| {
            die.string(gimli::DW_AT_linkage_name).or_else(|| die.string(gimli::DW_AT_MIPS_linkage_name))
        })
    }

    /// The entry of its type. `None` means `void`.
    pub fn ty(self) -> Option<Die<'a>> {
        // Numba's functions return a status, and state the type of the pointer that their result is stored through.
        if self.is_function() && self.language() == Language::Python {
            return None;
        }
        self.origins().find_map(|die| die.reference(gimli::DW_AT_type))
    }

    /// Whether it only declares what is defined elsewhere.
    pub fn is_declaration(self) -> bool {
        self.flag(gimli::DW_AT_declaration)
    }

    /// Whether it is a struct, class or union.
    pub fn is_composite(self) -> bool {
        matches!(self.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type)
    }

    /// Whether it is a function, or an inlined call of one.
    pub fn is_function(self) -> bool {
        matches!(self.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine)
    }

    /// The namespaces, classes and enumerations that it is declared in, innermost first, up to any function.
    pub fn scopes(self) -> impl Iterator<Item = Die<'a>> {
        let enclosing = |die: Die<'a>| {
            let names_a_scope = |parent: &Die| {
                parent.is_composite()
                    || matches!(parent.tag(), gimli::DW_TAG_namespace | gimli::DW_TAG_enumeration_type)
            };
            // With type units, a nested type's parent is a nameless stand-in for the class.
            let parent = die.declaration().parent().filter(names_a_scope)?;
            Some(parent.reference(gimli::DW_AT_signature).unwrap_or(parent))
        };
        iter::successors(enclosing(self), move |&die| enclosing(die)).take(MOST_SCOPES)
    }

    /// What a scope adds to the qualified names in it.
    pub fn scope_name(self) -> Option<Cow<'a, str>> {
        match self.tag() {
            gimli::DW_TAG_namespace => self.name().or(Some(names::ANONYMOUS_NAMESPACE.into())),
            gimli::DW_TAG_enumeration_type if !self.flag(gimli::DW_AT_enum_class) => None,
            _ => self.name(),
        }
    }

    /// Its name with those of its scopes, spelled as GDB does.
    pub fn qualified_name(self) -> Option<String> {
        let name = self.name()?;
        let language = self.language();
        if language == Language::Python {
            return Some(name.into_owned());
        }
        if let Some(scoped) = nvcc_names::scoped_name(self) {
            return Some(scoped);
        }
        let mut parts = vec![name];
        if language != Language::C {
            parts.extend(self.scopes().filter_map(Die::scope_name));
        }
        let parts: Vec<_> = parts.iter().rev().map(|part| names::canonical(part)).collect();
        Some(parts.join("::"))
    }

    /// Its code, without what the linker discarded.
    pub fn ranges(self) -> impl Iterator<Item = Range<u64>> {
        let has_code = self.has(gimli::DW_AT_low_pc) || self.has(gimli::DW_AT_ranges);
        let ranges = has_code.then(|| self.part.ranges(self.offset())).into_iter().flatten();
        let ranges = ranges.filter(move |range| !range.is_empty() && self.debug.is_code(range.start));
        ranges.map(move |range| nvcc_inlining::true_start(self, range.start)..range.end)
    }

    pub fn contains(self, address: u64) -> bool {
        self.ranges().any(|range| range.contains(&address))
    }

    /// The line that a pair of attributes names.
    pub fn source_line(self, file: DwAt, line: DwAt) -> Option<SourceLine> {
        let file = self.origins().find_map(|die| Some((die.unit, die.unsigned(file)?)));
        let line = self.origins().find_map(|die| die.unsigned(line))?;
        Some(SourceLine {
            file: file.and_then(|(unit, index)| unit.file(self.debug, index))?.clone(),
            line: line.try_into().ok()?,
        })
    }

    pub fn declared_at(self) -> Option<SourceLine> {
        let stated = self.source_line(gimli::DW_AT_decl_file, gimli::DW_AT_decl_line)?;
        Some(self.unit.true_start.clone().filter(|start| start.line > stated.line).unwrap_or(stated))
    }
}
