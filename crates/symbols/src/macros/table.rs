//! Which macros a compilation unit has defined at each of its lines.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::definition::Macro;
use crate::source::{SourceFile, SourceLine};

/// Every `#define` and `#undef` of a unit, and the files that they are in. A *position* counts these in the order that
/// the compiler read them.
#[derive(Default)]
pub(crate) struct MacroTable {
    /// Whether the compiler recorded it, rather than its being read from the source.
    is_recorded: bool,
    inclusions: Vec<Inclusion>,
    changes: FxHashMap<String, Vec<Change>>,
}

/// One reading of a file.
struct Inclusion {
    file: Option<SourceFile>,
    /// The inclusion that has the `#include`, and its line.
    parent: Option<(usize, u32)>,
    /// The line and position of each of its directives.
    directives: Vec<(u32, usize)>,
    end: usize,
}

struct Change {
    /// 0 for the compiler's own macros and those of its command line.
    position: usize,
    inclusion: usize,
    line: u32,
    /// What follows `#define`. `None` undefines.
    text: Option<Box<str>>,
}

/// Makes a table from directives in the order that they were read.
pub(crate) struct TableBuilder {
    table: MacroTable,
    open: Vec<usize>,
    position: usize,
}

impl TableBuilder {
    pub fn new(is_recorded: bool) -> TableBuilder {
        TableBuilder { table: MacroTable { is_recorded, ..MacroTable::default() }, open: Vec::new(), position: 0 }
    }

    /// Notes a directive at `line` of the innermost file, and gives that file's inclusion.
    fn advance(&mut self, line: u32) -> Option<usize> {
        let &current = self.open.last()?;
        self.position += 1;
        self.table.inclusions[current].directives.push((line, self.position));
        Some(current)
    }

    pub fn enter(&mut self, file: Option<SourceFile>, line: u32) {
        let parent = self.advance(line).map(|parent| (parent, line));
        self.open.push(self.table.inclusions.len());
        self.table.inclusions.push(Inclusion { file, parent, directives: Vec::new(), end: usize::MAX });
    }

    pub fn leave(&mut self) {
        self.position += 1;
        self.open.pop().into_iter().for_each(|closed| self.table.inclusions[closed].end = self.position);
    }

    /// Defines the macro that `text` starts with, or undefines it.
    pub fn change(&mut self, text: &str, line: u32, defines: bool) {
        let inclusion = self.advance(line);
        let position = inclusion.map_or(0, |_| self.position);
        let change = Change { position, inclusion: inclusion.unwrap_or(0), line, text: defines.then(|| text.into()) };
        self.table.changes.entry(text.split([' ', '(']).next().unwrap_or(text).to_owned()).or_default().push(change);
    }

    pub fn finish(self) -> MacroTable {
        self.table
    }
}

/// The macros that are defined at one line.
#[derive(Clone)]
pub struct MacroScope {
    table: Arc<MacroTable>,
    /// The line.
    pub line: SourceLine,
    /// Of the first directive that has yet to be read.
    position: usize,
}

/// A macro, and where it comes from.
pub struct Definition {
    /// The macro.
    pub definition: Macro,
    /// Its `#define`, then each `#include` that led there. The line is 0 if the compiler or its command line defined it.
    pub origin: Vec<SourceLine>,
}

impl MacroScope {
    pub(crate) fn new(table: Arc<MacroTable>, line: SourceLine) -> MacroScope {
        // Only the compiler's own are sure to be defined in a file that the table lacks.
        let position = table.inclusions.iter().find(|found| found.file.as_ref() == Some(&line.file)).map_or(1, |own| {
            own.directives.iter().find(|&&(at, _)| at >= line.line).map_or(own.end, |&(_, position)| position)
        });
        MacroScope { table, line, position }
    }

    /// Whether the debug information has the macros. If not, there are only those that the source leaves no doubt of.
    pub fn is_recorded(&self) -> bool {
        self.table.is_recorded
    }

    /// The macro with this name.
    pub fn find(&self, name: &str) -> Option<Definition> {
        let own = |text: String| Some(Definition { definition: Macro::parse(&text)?, origin: vec![self.line.clone()] });
        match name {
            "__LINE__" => own(format!("{name} {}", self.line.line)),
            "__FILE__" => {
                own(format!("{name} \"{}\"", self.line.file.name().replace('\\', "\\\\").replace('"', "\\\"")))
            }
            _ => self.definition(self.last_change(name)?),
        }
    }

    /// Every definition that the unit has of `name`, wherever it holds.
    pub fn find_all(&self, name: &str) -> Vec<Definition> {
        self.table.changes.get(name).into_iter().flatten().filter_map(|change| self.definition(change)).collect()
    }

    /// The names of its macros, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_defined = |name: &&str| self.last_change(name).is_some_and(|change| change.text.is_some());
        self.table.changes.keys().map(String::as_str).filter(is_defined)
    }

    fn last_change(&self, name: &str) -> Option<&Change> {
        let read = self.table.changes.get(name)?.iter().filter(|change| change.position < self.position);
        read.max_by_key(|change| change.position)
    }

    fn definition(&self, change: &Change) -> Option<Definition> {
        let inclusions = &self.table.inclusions;
        let chain = std::iter::successors(Some((change.inclusion, change.line)), |&(at, _)| inclusions.get(at)?.parent);
        let origin = chain.filter_map(|(at, line)| Some(SourceLine { file: inclusions.get(at)?.file.clone()?, line }));
        Some(Definition { definition: Macro::parse(change.text.as_ref()?)?, origin: origin.collect() })
    }
}
