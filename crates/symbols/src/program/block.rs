//! The scopes that names are declared in, for scripts that walk them.

use std::ops::Range;

use lanedb_machine::FileAddress;

use super::entry::Entry;
use super::function::{Function, declarations, inner_scope};
use super::lookup::{self, Entity};
use super::object::{ObjectFile, file_range};
use crate::dwarf::Die;
use crate::source::SourceFile;

/// A compilation unit, a function, an inlined call or a pair of braces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block(Entry);

impl ObjectFile {
    /// The innermost block that holds `pc`.
    pub fn block_at(&self, pc: FileAddress) -> Option<Block> {
        self.scopes_at(pc.0).last().map(|&die| Block(Entry::new(self, die)))
    }

    /// The compilation unit of `file`, or for a header the first that includes it.
    pub fn unit_of(&self, file: &SourceFile) -> Option<Block> {
        let units = self.units_with(file.path().to_str()?);
        Some(Block(Entry::new(self, units.first()?.entries(self.debug()).next()?)))
    }
}

impl Function {
    /// The innermost of its own blocks that holds `pc`.
    pub fn block_at(&self, pc: FileAddress) -> Block {
        let own_block = |scope: &Die<'_>| scope.tag() == gimli::DW_TAG_lexical_block;
        let blocks = std::iter::successors(Some(self.0.die()), |scope| inner_scope(*scope, pc.0).filter(own_block));
        Block(Entry::new(&self.0.object, blocks.last().unwrap_or(self.0.die())))
    }
}

impl Block {
    /// The object that it is in.
    pub fn object(&self) -> ObjectFile {
        self.0.object.clone()
    }

    /// The block around it. A unit has none.
    pub fn parent(&self) -> Option<Block> {
        let has_code = |die: &Die<'_>| die.ranges().next().is_some() || die.parent().is_none();
        self.0.die().ancestors().find(has_code).map(|die| Block(Entry::new(&self.0.object, die)))
    }

    /// The function or inlined call, if it is one.
    pub fn function(&self) -> Option<Function> {
        self.0.die().is_function().then(|| Function(self.0.clone()))
    }

    /// Its code.
    pub fn ranges(&self) -> Vec<Range<FileAddress>> {
        self.0.die().ranges().map(file_range).collect()
    }

    /// What it defines, each with its name. A unit's include what is in its namespaces.
    pub fn entities(&self) -> Vec<(String, Entity)> {
        let (object, scope) = (&self.0.object, self.0.die());
        let mut found = Vec::new();
        declarations(scope, &mut found);
        let mut index = 0;
        while let Some(&die) = found.get(index) {
            if matches!(die.tag(), gimli::DW_TAG_namespace | gimli::DW_TAG_enumeration_type) {
                found.extend(die.children());
            }
            index += 1;
        }
        let is_defined = |die: &Die<'_>| match die.tag() {
            gimli::DW_TAG_subprogram => die.ranges().next().is_some(),
            gimli::DW_TAG_namespace | gimli::DW_TAG_inlined_subroutine => false,
            _ => !die.is_declaration(),
        };
        let name =
            |die: Die<'_>| if scope.parent().is_none() { die.qualified_name() } else { Some(die.name()?.into()) };
        found
            .into_iter()
            .filter(is_defined)
            .filter_map(|die| Some((name(die)?, lookup::entity(object, die)?)))
            .collect()
    }
}
