//! The bodies of `prange` loops.
//!
//! Numba moves each into a function that it generates from a string, and compiles as an object of its own. The body
//! keeps its line numbers but loses its file. The function that had the loop comes later, in an object that also holds
//! a copy of the body under the same name, and that tells which file it was.

use crate::dwarf::Die;
use crate::dwarf::quirks::numba_loops::LoopOrigin;
use crate::program::object::ObjectFile;
use crate::source::Language;

const BODY_PREFIX: &str = "__numba_parfor_gufunc_";

impl ObjectFile {
    fn lacks_source(&self) -> bool {
        self.path().is_none() && self.debug().loop_origin.is_none() && first_function(self).is_some_and(is_body)
    }

    /// It again, with the source file that an object loaded `later` shows its code to be from. `None` unless it lacks
    /// one, as the body of a parallel loop in Numba does.
    pub fn with_source_from(&self, later: &ObjectFile) -> Option<ObjectFile> {
        let body = first_function(self).filter(|_| self.lacks_source() && later.path().is_none())?.name()?;
        let function = first_function(later).filter(|function| !is_body(*function))?;
        later.functions_named(&body, crate::names::Matching::Wild).first()?;
        let (name, start) = (super::function_name(function)?, function.declared_at()?);
        Some(self.with_loop_origin(LoopOrigin { body: body.into_owned(), function: name, start }))
    }
}

/// The function that an object was compiled for. Copies of its callees follow it.
fn first_function(object: &ObjectFile) -> Option<Die<'_>> {
    let debug = object.debug();
    debug.first_unit()?.entries(debug).find(|die| die.is_function()).filter(|die| die.language() == Language::Python)
}

fn is_body(function: Die) -> bool {
    function.name().is_some_and(|name| name.starts_with(BODY_PREFIX))
}
