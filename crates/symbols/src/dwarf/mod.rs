//! DWARF's own structure: units, entries, line tables and the index of names.

mod die;
mod index;
mod lines;
mod macros;
pub(crate) mod quirks;
mod split;
mod unit;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{DebugTypeSignature, EndianSlice, LittleEndian, SectionId, UnitType};
use rustc_hash::FxHashMap;

pub(crate) use self::die::{Die, DieId};
use self::index::Index;
pub use self::index::NameKind;
pub(crate) use self::index::{Role, kind_of};
pub(crate) use self::lines::Row;
use self::quirks::numba_loops::LoopOrigin;
pub(crate) use self::unit::{Unit, UnitId};
use crate::elf::Elf;
use crate::parallel;

/// Bytes of a debug section. They live as long as the [`Sections`] that they came from, not for ever, so whatever holds
/// one must hold or borrow that too, and none may leave the crate.
pub(crate) type Slice = EndianSlice<'static, LittleEndian>;

/// The debug sections of one file.
pub(crate) struct Sections {
    pub dwarf: gimli::Dwarf<Slice>,
    /// The files that `dwarf` points into. The first has `.debug_info`.
    files: Vec<Arc<Elf>>,
}

/// The section `name` of `elf`, to be stored beside a clone of `elf`.
fn borrow_section(elf: &Arc<Elf>, name: &str) -> Slice {
    // SAFETY: The contents are in a mapping or a heap block that `elf` never moves, changes or frees while it lives,
    // and each caller keeps a clone of `elf` for as long as it keeps the slice.
    let bytes = unsafe { &*std::ptr::from_ref::<[u8]>(elf.contents(name)) };
    EndianSlice::new(bytes, LittleEndian)
}

impl Sections {
    fn load(elf: Arc<Elf>, name_of: fn(SectionId) -> Option<&'static str>) -> Sections {
        let Ok(dwarf) = gimli::Dwarf::load(|id| {
            let name = name_of(id).filter(|_| id != SectionId::DebugNames);
            Ok::<_, std::convert::Infallible>(name.map_or(Slice::default(), |name| borrow_section(&elf, name)))
        });
        Sections { dwarf, files: vec![elf] }
    }
}

/// Which of an object's lists of units one is in. References by offset count within a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Info,
    Types,
    Supplementary,
}

struct Slot {
    list: List,
    header: gimli::UnitHeader<Slice>,
    unit: OnceLock<Option<Box<Unit>>>,
}

/// All of an object's DWARF.
pub(crate) struct DebugInfo {
    main: Arc<Sections>,
    supplementary: Option<Arc<Sections>>,
    path: Option<PathBuf>,
    package: OnceLock<Option<split::Package>>,
    /// Where the object has code. Linkers leave the debug entries of discarded code behind, with addresses near 0.
    code: Vec<Range<u64>>,
    slots: Vec<Slot>,
    signatures: FxHashMap<DebugTypeSignature, (UnitId, gimli::UnitOffset)>,
    by_address: OnceLock<Vec<(Range<u64>, UnitId)>>,
    functions: OnceLock<Index>,
    others: OnceLock<Index>,
    /// Where the object's code was written, if it is the body of a Numba loop.
    pub loop_origin: Option<LoopOrigin>,
    /// The definition of each declaration that one was sought for.
    pub definitions: Mutex<FxHashMap<DieId, Option<DieId>>>,
}

impl DebugInfo {
    /// Lists the units of `elf`, which is at `path`.
    pub fn new(
        elf: Arc<Elf>,
        supplementary_file: Option<Elf>,
        path: Option<&Path>,
        code: Vec<Range<u64>>,
        loop_origin: Option<LoopOrigin>,
    ) -> DebugInfo {
        let supplementary_file = supplementary_file.map(Arc::new);
        let load = |elf| Sections::load(elf, |id| Some(id.name()));
        let mut main = load(elf);
        if let Some(elf) = &supplementary_file {
            main.dwarf.set_sup(load(elf.clone()).dwarf);
            main.files.push(elf.clone());
        }
        let supplementary = supplementary_file.map(|elf| Arc::new(load(elf)));

        let slot = |list| move |header| Slot { list, header, unit: OnceLock::new() };
        let mut slots: Vec<_> = main.dwarf.units().map_while(Result::ok).map(slot(List::Info)).collect();
        slots.extend(main.dwarf.type_units().map_while(Result::ok).map(slot(List::Types)));
        if let Some(sections) = &supplementary {
            slots.extend(sections.dwarf.units().map_while(Result::ok).map(slot(List::Supplementary)));
        }
        main.files[0].release(main.files[0].contents(".debug_info"));
        let signatures = (0..).zip(&slots).filter_map(|(id, slot)| match slot.header.type_() {
            UnitType::Type { type_signature, type_offset } => Some((type_signature, (UnitId(id), type_offset))),
            _ => None,
        });
        DebugInfo {
            signatures: signatures.collect(),
            main: Arc::new(main),
            supplementary,
            path: path.map(Path::to_owned),
            package: OnceLock::new(),
            code,
            slots,
            by_address: OnceLock::new(),
            functions: OnceLock::new(),
            others: OnceLock::new(),
            loop_origin,
            definitions: Mutex::default(),
        }
    }

    pub fn elf(&self) -> &Elf {
        &self.main.files[0]
    }

    /// The unit, parsed now if it hasn't been, and kept.
    pub fn unit(&self, id: UnitId) -> Option<&Unit> {
        self.slots.get(id.index())?.unit.get_or_init(|| Unit::parse(self, id).map(Box::new)).as_deref()
    }

    pub fn first_unit(&self) -> Option<&Unit> {
        self.unit(UnitId(0))
    }

    /// The unit that has code at `address`.
    pub fn unit_at(&self, address: u64) -> Option<&Unit> {
        // Ranges overlap only where units share an inline function, so a few steps back find any that holds it.
        const OVERLAPS: usize = 16;
        let ranges = self.by_address.get_or_init(|| self.unit_ranges());
        let before = &ranges[..ranges.partition_point(|(range, _)| range.start <= address)];
        self.unit(before.iter().rev().take(OVERLAPS).find(|(range, _)| range.contains(&address))?.1)
    }

    /// Whether the object has code at `address`.
    pub fn is_code(&self, address: u64) -> bool {
        let before = &self.code[..self.code.partition_point(|range| range.start <= address)];
        before.last().is_some_and(|range| range.contains(&address))
    }

    /// Calls `visit` on every unit, on all cores, and gathers what it pushes. No unit is kept.
    pub fn scan<T: Send>(&self, visit: impl Fn(&Unit, &mut Vec<T>) + Sync) -> Vec<T> {
        parallel::gather(self.slots.len(), |index, found| {
            self.visit_unit(index, |unit| visit(unit, found));
        })
    }

    fn visit_unit<T>(&self, index: usize, visit: impl FnOnce(&Unit) -> T) -> Option<T> {
        if let Some(kept) = self.slots[index].unit.get() {
            return kept.as_deref().map(visit);
        }
        let unit = Unit::parse(self, UnitId(index as u32))?;
        let outcome = visit(&unit);
        unit.release();
        Some(outcome)
    }

    fn sections_of(&self, slot: &Slot) -> &Arc<Sections> {
        self.supplementary.as_ref().filter(|_| slot.list == List::Supplementary).unwrap_or(&self.main)
    }

    /// The unit of `list` that holds the byte at `offset`, and how far into the unit that is.
    fn unit_holding(&self, list: List, offset: usize) -> Option<(UnitId, gimli::UnitOffset)> {
        let index =
            self.slots.partition_point(|slot| (slot.list, slot.header.offset().0) <= (list, offset)).checked_sub(1)?;
        let slot = Some(&self.slots[index]).filter(|slot| slot.list == list)?;
        Some((UnitId(index as u32), gimli::UnitOffset(offset - slot.header.offset().0)))
    }

    /// GCC lists each unit's code in `.debug_aranges`. The units of other compilers have to be opened.
    fn unit_ranges(&self) -> Vec<(Range<u64>, UnitId)> {
        let mut ranges = Vec::new();
        let mut listed = vec![false; self.slots.len()];
        let mut headers = self.main.dwarf.debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let Some((id, _)) = self.unit_holding(List::Info, header.debug_info_offset().0) else { continue };
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                listed[id.index()] = true;
                ranges.push((entry.range().begin..entry.range().end, id));
            }
        }
        let has_code = |slot: &Slot| slot.list == List::Info && !matches!(slot.header.type_(), UnitType::Type { .. });
        let unlisted: Vec<_> =
            (0..self.slots.len()).filter(|&index| !listed[index] && has_code(&self.slots[index])).collect();
        ranges.append(&mut parallel::gather(unlisted.len(), |index, ranges| {
            self.visit_unit(unlisted[index], |unit| {
                ranges.extend(unit.code(self).into_iter().map(|range| (range, unit.id)))
            });
        }));
        ranges.retain(|(range, _)| !range.is_empty() && self.is_code(range.start));
        // Of the units that claim one function, the linker kept the code of the first.
        ranges.sort_unstable_by_key(|(range, id)| (range.start, std::cmp::Reverse(*id)));
        ranges
    }
}
