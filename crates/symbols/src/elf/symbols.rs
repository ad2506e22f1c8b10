//! ELF symbol tables.

use lanedb_machine::FileAddress;
use memchr::memmem::Finder;
use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::{Elf, Section, records, string_at};
use crate::names;

/// A function or variable as the linker knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name in the symbol table, with no version.
    pub linkage_name: String,
    /// Where it is.
    pub address: FileAddress,
    /// Its size in bytes, or 0 if the table doesn't say.
    pub size: u64,
    /// What it is.
    pub kind: SymbolKind,
    /// Whether other files can link to it.
    pub global: bool,
}

impl Symbol {
    /// Its demangled name, with parameter types.
    pub fn name(&self) -> String {
        if let Some(short) = names::numba::wrapper_name(&self.linkage_name) {
            return short;
        }
        let (name, suffix) = self.linkage_name.split_at(self.linkage_name.find('@').unwrap_or(self.linkage_name.len()));
        names::demangle(name).map_or_else(|| self.linkage_name.clone(), |name| name + suffix)
    }
}

/// What a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// Code.
    Function,
    /// Code that returns the address of the real function.
    IndirectFunction,
    /// A variable.
    Data,
    /// A variable of each thread. Its address is an offset in the object's thread-local block.
    ThreadLocal,
}

/// A symbol's place in the order of addresses.
pub(super) struct Span {
    address: u64,
    index: u32,
}

pub(super) struct Table<'a> {
    pub entries: &'a [Sym64<LE>],
    strings: &'a [u8],
}

impl<'a> Table<'a> {
    pub fn name(&self, entry: &Sym64<LE>) -> &'a [u8] {
        let name = string_at(self.strings, entry.st_name.get(LE) as usize);
        &name[..memchr::memchr(b'@', name).unwrap_or(name.len())]
    }
}

impl Elf {
    /// Whether it has the full symbol table, and not just what the dynamic loader needs.
    pub fn has_all_symbols(&self) -> bool {
        self.sections.iter().any(|section| section.kind == elf::SHT_SYMTAB)
    }

    pub fn imports(&self, name: &str) -> bool {
        let table = self
            .sections
            .iter()
            .find(|section| section.kind == elf::SHT_DYNSYM)
            .and_then(|section| self.table(section));
        table.is_some_and(|table| {
            table
                .entries
                .iter()
                .any(|entry| entry.st_shndx.get(LE) == elf::SHN_UNDEF && table.name(entry) == name.as_bytes())
        })
    }

    pub fn needed_libraries(&self) -> Vec<String> {
        let Some(dynamic) = self.sections.iter().find(|section| section.kind == elf::SHT_DYNAMIC) else {
            return Vec::new();
        };
        let strings = self.sections.get(dynamic.link).map_or(&[][..], |section| self.raw(section));
        let entries =
            records::<elf::Dyn64<LE>>(self.raw(dynamic)).iter().filter(|entry| entry.d_tag.get(LE) == elf::DT_NEEDED);
        let mut fits = names::while_within(names::LONGEST_LIST);
        let names = entries.map(|entry| string_at(strings, entry.d_val.get(LE) as usize));
        names.take_while(|name| fits(name.len())).map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    /// The symbols whose raw names contain `text` and satisfy `accept`.
    pub fn symbols_containing(&self, text: &str, accept: &dyn Fn(&[u8]) -> bool) -> Vec<Symbol> {
        let Some(table) = self.best_table() else { return Vec::new() };
        let finder = Finder::new(text);
        let mut found = Vec::new();
        if finder.find(table.strings).is_some() {
            let wanted = |name: &[u8]| finder.find(name).is_some() && accept(name);
            let mut fits = names::while_within(names::LONGEST_LIST + 4 * table.strings.len());
            let named = table.entries.iter().map(|entry| (entry, table.name(entry)));
            let entries = named.take_while(|(_, name)| fits(name.len())).filter(|(_, name)| wanted(name));
            found.extend(entries.filter_map(|(entry, _)| self.symbol(&table, entry)));
            self.release(object::bytes_of_slice(table.entries));
        }
        self.release(table.strings);
        found
    }

    /// The symbol that covers `address`. One with no size covers up to the next.
    pub fn symbol_at(&self, address: u64) -> Option<Symbol> {
        let section = self.section_at(address)?;
        let table = self.best_table()?;
        let spans = self.by_address.get_or_init(|| self.spans(&table));
        let span = spans[..spans.partition_point(|span| span.address <= address)].last()?;
        let symbol = self.symbol(&table, &table.entries[span.index as usize])?;
        let covers =
            if symbol.size == 0 { span.address >= section.address } else { address - span.address < symbol.size };
        covers.then_some(symbol)
    }

    /// A symbol such as `puts@plt` for the linkage stub at `address`.
    pub fn stub_symbol_at(&self, address: u64) -> Option<Symbol> {
        let (start, name) = self.stub_at(address)?;
        let linkage_name = format!("{}@plt", String::from_utf8_lossy(name));
        Some(Symbol { linkage_name, address: FileAddress(start), size: 16, kind: SymbolKind::Function, global: false })
    }

    pub(super) fn table(&self, section: &Section) -> Option<Table<'_>> {
        Some(Table { entries: records(self.raw(section)), strings: self.raw(self.sections.get(section.link)?) })
    }

    /// In a relocatable object a symbol's value counts from its section, which the JIT compiler has placed.
    pub(super) fn address_of(&self, entry: &Sym64<LE>) -> u64 {
        let base = self.section_of(entry).filter(|_| self.relocatable).map_or(0, |section| section.address);
        entry.st_value.get(LE).wrapping_add(base)
    }

    fn section_of(&self, entry: &Sym64<LE>) -> Option<&Section> {
        self.sections.get(usize::from(entry.st_shndx.get(LE).index()?))
    }

    fn best_table(&self) -> Option<Table<'_>> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind);
        self.table(of_kind(elf::SHT_SYMTAB).or_else(|| of_kind(elf::SHT_DYNSYM))?)
    }

    /// `None` for what is undefined, or names no code or data.
    fn kind_of(&self, entry: &Sym64<LE>) -> Option<SymbolKind> {
        let section = self.section_of(entry).filter(|section| section.has(elf::SHF_ALLOC))?;
        match entry.st_type() {
            _ if entry.st_name.get(LE) == 0 => None,
            elf::STT_FUNC => Some(SymbolKind::Function),
            elf::STT_GNU_IFUNC => Some(SymbolKind::IndirectFunction),
            elf::STT_TLS => Some(SymbolKind::ThreadLocal),
            elf::STT_NOTYPE if section.is_code() => Some(SymbolKind::Function),
            elf::STT_OBJECT | elf::STT_NOTYPE => Some(SymbolKind::Data),
            _ => None,
        }
    }

    fn symbol(&self, table: &Table, entry: &Sym64<LE>) -> Option<Symbol> {
        Some(Symbol {
            kind: self.kind_of(entry)?,
            linkage_name: String::from_utf8_lossy(table.name(entry)).into_owned(),
            address: FileAddress(self.address_of(entry)),
            size: entry.st_size.get(LE),
            global: entry.st_bind() != elf::STB_LOCAL,
        })
    }

    /// Of several symbols at one address the last is the one to show: one with a size, then a global one.
    fn spans(&self, table: &Table) -> Vec<Span> {
        let placed = |entry| self.kind_of(entry).is_some_and(|kind| kind != SymbolKind::ThreadLocal);
        let entries = (0..).zip(table.entries).filter(|&(_, entry)| placed(entry));
        let mut spans: Vec<_> = entries.map(|(index, entry)| Span { address: self.address_of(entry), index }).collect();
        spans.sort_unstable_by(|a, b| {
            let merit = |span: &Span| {
                let entry = &table.entries[span.index as usize];
                (entry.st_size.get(LE) > 0, entry.st_bind() != elf::STB_LOCAL, table.name(entry))
            };
            a.address.cmp(&b.address).then_with(|| merit(a).cmp(&merit(b)))
        });
        self.release(object::bytes_of_slice(table.entries));
        self.release(table.strings);
        spans
    }
}
