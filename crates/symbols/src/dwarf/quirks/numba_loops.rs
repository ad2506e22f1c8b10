//! The bodies of Numba's `prange` loops, which lose their source file.

use crate::dwarf::Die;
use crate::source::SourceLine;

/// The function that the body of a `prange` loop was taken from.
#[derive(Clone)]
pub(crate) struct LoopOrigin {
    /// The name of the body's function.
    pub body: String,
    pub function: String,
    /// Where the function starts. The body's lines up to there are the generated string's.
    pub start: SourceLine,
}

impl LoopOrigin {
    /// The origin of `function`, if that is a loop's body and its origin is known.
    pub fn of(function: Die<'_>) -> Option<&LoopOrigin> {
        function.debug.loop_origin.as_ref().filter(|origin| function.name().is_some_and(|name| name == origin.body))
    }
}
