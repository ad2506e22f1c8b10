//! Numba's line tables.

use crate::dwarf::{Die, Row};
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

/// At the top of a loop, before its variable is assigned, Numba copies between versions of other variables under the
/// line of an inner loop. A breakpoint on that line would stop there, too early.
pub(super) fn fix_rows(rows: &mut [Row]) {
    for at in 0..rows.len().saturating_sub(3) {
        if let [header, early, again, real] = &mut rows[at..at + 4]
            && header.line == again.line
            && early.line == real.line
            && header.line < early.line
            && !(early.ends_sequence || again.ends_sequence)
        {
            early.line = header.line;
        }
    }
}
