//! One compilation unit.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{DwAt, DwLang, DwTag, UnitOffset};

use super::die::Die;
use super::lines::{Files, LineTable};
use super::{DebugInfo, Sections, Slice, split};
use crate::elf::Machine;
use crate::macros::MacroTable;
use crate::source::{Language, SourceLine};

/// Entries nested deeper than this are left out, which bounds every walk up or down the tree.
const DEEPEST_NESTING: usize = 256;

/// The rest of a larger unit is left out. An entry may take one byte of the file, and takes 16 of memory.
const MOST_ENTRIES: usize = 1 << 24;

/// A unit's place among its object's units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct UnitId(pub(super) u32);

impl UnitId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An entry's place in its unit's tree. Its attributes stay in the file.
pub(super) struct Node {
    pub offset: u32,
    pub parent: u32,
    /// The index after its last descendant.
    pub end: u32,
    pub tag: DwTag,
}

/// A unit's header with the sections that its offsets count in.
pub(crate) struct Part {
    pub sections: Arc<Sections>,
    pub inner: gimli::Unit<Slice>,
}

impl Part {
    pub(super) fn attribute(&self, offset: UnitOffset, name: DwAt) -> Option<gimli::Attribute<Slice>> {
        let mut entries = self.inner.entries_raw(Some(offset)).ok()?;
        let specifications = entries.read_abbreviation().ok()??.attributes();
        let position = specifications.iter().position(|specification| specification.name() == name)?;
        entries.skip_attributes(&specifications[..position]).ok()?;
        entries.read_attribute(specifications[position]).ok()
    }

    pub(super) fn string(&self, value: gimli::AttributeValue<Slice>) -> Option<&[u8]> {
        let bytes = self.sections.dwarf.attr_string(&self.inner, value).ok()?.slice();
        Some(bytes).filter(|bytes| bytes.len() < crate::names::LONGEST_NAME)
    }

    /// The code of the entry at `offset`.
    pub(super) fn ranges(&self, offset: UnitOffset) -> impl Iterator<Item = Range<u64>> + use<> {
        let entry = self.inner.entry(offset);
        let mut ranges = entry.and_then(|entry| self.sections.dwarf.die_ranges(&self.inner, &entry)).ok();
        std::iter::from_fn(move || ranges.as_mut()?.next().ok()?).map(|range| range.begin..range.end)
    }

    pub(super) fn root_attribute(&self, name: DwAt) -> Option<gimli::Attribute<Slice>> {
        self.attribute(self.inner.header.root_offset(), name)
    }
}

/// A compilation unit. Each of its tables is built when first needed.
pub(crate) struct Unit {
    pub id: UnitId,
    /// What is in the object itself, which has the line table.
    pub(super) skeleton: Part,
    /// Where the entries are, if that is another file.
    split: OnceLock<Option<Part>>,
    nodes: OnceLock<Vec<Node>>,
    functions: OnceLock<Vec<(Range<u64>, u32)>>,
    language: OnceLock<Language>,
    /// Where its code was written, if the line table has the lines but not the file.
    pub(super) true_start: Option<SourceLine>,
    pub(super) files: OnceLock<Files>,
    pub(super) lines: OnceLock<LineTable>,
    pub(super) macros: OnceLock<Arc<MacroTable>>,
}

impl Unit {
    pub(super) fn parse(debug: &DebugInfo, id: UnitId) -> Option<Unit> {
        let slot = debug.slots.get(id.index())?;
        let sections = debug.sections_of(slot).clone();
        Some(Unit {
            id,
            skeleton: Part { inner: sections.dwarf.unit(slot.header).ok()?, sections },
            split: OnceLock::new(),
            nodes: OnceLock::new(),
            functions: OnceLock::new(),
            language: OnceLock::new(),
            true_start: debug.loop_origin.as_ref().filter(|_| id.index() == 0).map(|origin| origin.start.clone()),
            files: OnceLock::new(),
            lines: OnceLock::new(),
            macros: OnceLock::new(),
        })
    }

    /// The part that has the entries.
    pub(super) fn part(&self, debug: &DebugInfo) -> &Part {
        let load = || split::full_unit(debug, &self.skeleton.inner).map(|(sections, inner)| Part { sections, inner });
        self.split.get_or_init(load).as_ref().unwrap_or(&self.skeleton)
    }

    pub(super) fn nodes(&self, debug: &DebugInfo) -> &[Node] {
        self.nodes.get_or_init(|| read_tree(&self.part(debug).inner))
    }

    /// Every entry, each before its children.
    pub fn entries<'a>(&'a self, debug: &'a DebugInfo) -> impl Iterator<Item = Die<'a>> {
        let root = Die::new(debug, self, 0);
        root.into_iter().flat_map(|root| std::iter::once(root).chain(root.descendants()))
    }

    /// The out-of-line function whose code holds `address`.
    pub fn function_at<'a>(&'a self, debug: &'a DebugInfo, address: u64) -> Option<Die<'a>> {
        let functions = self.functions.get_or_init(|| {
            let functions = self.entries(debug).filter(|die| die.tag() == gimli::DW_TAG_subprogram);
            let mut ranges: Vec<_> =
                functions.flat_map(|die| die.ranges().map(move |range| (range, die.id().node))).collect();
            ranges.sort_by_key(|(range, _)| range.start);
            ranges
        });
        let (range, node) = functions[..functions.partition_point(|(range, _)| range.start <= address)].last()?;
        range.contains(&address).then(|| Die::new(debug, self, *node))?
    }

    /// The compiler's name, and often its options.
    pub fn producer(&self, debug: &DebugInfo) -> &str {
        let part = self.part(debug);
        let producer = part.root_attribute(gimli::DW_AT_producer).and_then(|attribute| part.string(attribute.value()));
        producer.and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    pub fn language(&self, debug: &DebugInfo) -> Language {
        *self.language.get_or_init(|| {
            let stated = |unit: &Unit| unit.part(debug).root_attribute(gimli::DW_AT_language)?.u16_value();
            // The units that `dwz` factors out state none. They come before the units that they were taken from.
            let last = || debug.unit(debug.unit_holding(super::List::Info, usize::MAX)?.0);
            let code = stated(self).or_else(|| stated(last()?));
            classify(DwLang(code.unwrap_or_default()), self.producer(debug), debug.elf().machine)
        })
    }

    /// Where its code is.
    pub(super) fn code(&self, debug: &DebugInfo) -> Vec<Range<u64>> {
        let stated: Vec<_> = self.skeleton.ranges(self.skeleton.inner.header.root_offset()).collect();
        if stated.iter().any(|range| !range.is_empty()) { stated } else { self.lines(debug).sequences().collect() }
    }

    /// Gives back the pages that reading it brought in.
    pub(super) fn release(&self) {
        let header = &self.skeleton.inner.header;
        if let Ok(bytes) = header.range_from(header.root_offset()..) {
            self.skeleton.sections.files[0].release(bytes.slice());
        }
    }
}

fn classify(language: DwLang, producer: &str, machine: Machine) -> Language {
    match language {
        _ if producer.contains("Numba") => Language::Python,
        gimli::DW_LANG_C89 | gimli::DW_LANG_C | gimli::DW_LANG_C99 | gimli::DW_LANG_C11 | gimli::DW_LANG_C17 => {
            Language::C
        }
        gimli::DW_LANG_C_plus_plus
        | gimli::DW_LANG_C_plus_plus_03
        | gimli::DW_LANG_C_plus_plus_11
        | gimli::DW_LANG_C_plus_plus_14
        | gimli::DW_LANG_C_plus_plus_17
        | gimli::DW_LANG_C_plus_plus_20
        | gimli::DW_LANG_HIP => match machine {
            Machine::AmdGpu => Language::Hip,
            Machine::Nvidia => Language::Cuda,
            _ => Language::Cpp,
        },
        gimli::DW_LANG_OpenCL => Language::OpenCl,
        gimli::DW_LANG_Python => Language::Python,
        gimli::DW_LANG_Mips_Assembler => Language::Assembly,
        _ => Language::Other,
    }
}

/// The unit's entries, as far as they can be read.
fn read_tree(unit: &gimli::Unit<Slice>) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    let mut open: Vec<u32> = Vec::new();
    let Ok(mut entries) = unit.entries_raw(None) else { return nodes };
    while !entries.is_empty() && open.len() < DEEPEST_NESTING && nodes.len() < MOST_ENTRIES {
        let (Ok(offset), index) = (u32::try_from(entries.next_offset().0), nodes.len() as u32) else { break };
        match entries.read_abbreviation() {
            Ok(Some(abbreviation)) if entries.skip_attributes(abbreviation.attributes()).is_ok() => {
                let parent = open.last().copied().unwrap_or_default();
                nodes.push(Node { offset, parent, end: index + 1, tag: abbreviation.tag() });
                if abbreviation.has_children() {
                    open.push(index);
                }
            }
            Ok(None) => open.pop().into_iter().for_each(|closed| nodes[closed as usize].end = index),
            _ => break,
        }
        if open.is_empty() {
            break;
        }
    }
    let end = nodes.len() as u32;
    open.into_iter().for_each(|unclosed| nodes[unclosed as usize].end = end);
    nodes
}
