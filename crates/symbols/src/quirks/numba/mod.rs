//! Numba, and numba-dpex, which is built on it.

mod parallel;
mod stores;
mod versions;

use std::borrow::Cow;

pub(crate) use self::parallel::LoopOrigin;
pub(crate) use self::versions::{current_versions, is_deleted, source_name};
use crate::dwarf::{Die, Row};
use crate::names;
use crate::types::Encoding;

/// The name that a Python programmer knows a function by. Its ABI tags only encode compiler options.
pub(crate) fn function_name(function: Die) -> Option<String> {
    if let Some(origin) = LoopOrigin::of(function) {
        return Some(origin.function.clone());
    }
    let demangled = function.linkage_name().and_then(|name| names::demangle_name(&name));
    Some(readable(&demangled.or_else(|| function.name().map(Cow::into_owned))?))
}

/// Whether a mangled name is that of the code that converts a function's arguments: from Python objects, from C, or
/// from a parallel loop's schedule.
pub(super) fn is_wrapper_name(name: &str) -> bool {
    ["_ZN7cpython", "cfunc._Z", "__gufunc__._Z"].iter().any(|start| name.starts_with(start))
}

/// A wrapper's name without the hundreds of characters that its tags and types take.
pub(crate) fn wrapper_name(mangled: &str) -> Option<String> {
    let (prefix, mangled) = mangled.split_at(mangled.find("_Z").filter(|_| is_wrapper_name(mangled))?);
    Some(format!("{prefix}{}", readable(&names::demangle_name(mangled)?)))
}

fn readable(name: &str) -> String {
    names::without_abi_tags(name).replace("_3clocals_3e", "<locals>").replace("_3cdynamic_3e", "<dynamic>")
}

/// At the top of a loop, before its variable is assigned, Numba copies between versions of other variables under the
/// line of an inner loop. A breakpoint on that line would stop there, too early.
pub(crate) fn mend_rows(rows: &mut [Row]) {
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

/// Numba calls every scalar that is no integer a float, and LLVM's integers, which have no sign, unsigned.
pub(crate) fn encoding(name: &str, stated: Encoding) -> Encoding {
    match stated {
        Encoding::Float if name.contains("bool") => Encoding::Bool,
        Encoding::Float if !name.contains("float") && name != "double" => Encoding::Signed,
        Encoding::Unsigned if matches!(name, "i16" | "i32" | "i64") => Encoding::Signed,
        _ => stated,
    }
}
