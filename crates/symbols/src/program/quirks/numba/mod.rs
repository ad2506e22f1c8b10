//! Numba, and numba-dpex, which is built on it.

mod hidden;
mod parallel;
mod sites;
mod versions;

use std::borrow::Cow;

pub use self::hidden::LoopIndex;
pub(crate) use self::sites::line_entries;
pub use self::versions::Assignment;
pub(crate) use self::versions::{current_versions, is_deleted};
use crate::dwarf::Die;
use crate::dwarf::quirks::numba_loops::LoopOrigin;
use crate::names;
use crate::program::types::Encoding;

/// The name that a Python programmer knows a function by. Its ABI tags only encode compiler options.
pub(crate) fn function_name(function: Die) -> Option<String> {
    if let Some(origin) = LoopOrigin::of(function) {
        return Some(origin.function.clone());
    }
    let demangled = function.linkage_name().and_then(|name| names::demangle_name(&name));
    Some(names::numba::readable(&demangled.or_else(|| function.name().map(Cow::into_owned))?))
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
