//! An owned handle to a debug entry.

use std::fmt;

use super::object::ObjectFile;
use crate::dwarf::{Die, DieId};

/// An entry that keeps its object alive.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub object: ObjectFile,
    id: DieId,
}

impl Entry {
    pub fn new(object: &ObjectFile, die: Die) -> Entry {
        Entry { object: object.clone(), id: die.id() }
    }

    pub fn die(&self) -> Die<'_> {
        self.object.debug().die(self.id).expect("an entry is made only from one that was read")
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let die = self.die();
        write!(f, "{} {:?}", die.tag(), die.name().unwrap_or_default())
    }
}
