//! The names that Numba gives functions and variables.

use crate::names;

/// Whether a mangled name is that of the code that converts a function's arguments: from Python objects, from C, or
/// from a parallel loop's schedule.
pub(crate) fn is_wrapper_name(name: &str) -> bool {
    ["_ZN7cpython", "cfunc._Z", "__gufunc__._Z"].iter().any(|start| name.starts_with(start))
}

/// A wrapper's name without the hundreds of characters that its tags and types take.
pub(crate) fn wrapper_name(mangled: &str) -> Option<String> {
    let (prefix, mangled) = mangled.split_at(mangled.find("_Z").filter(|_| is_wrapper_name(mangled))?);
    Some(format!("{prefix}{}", readable(&names::demangle_name(mangled)?)))
}

/// A demangled name without its ABI tags and escapes.
pub(crate) fn readable(name: &str) -> String {
    names::without_abi_tags(name).replace("_3clocals_3e", "<locals>").replace("_3cdynamic_3e", "<dynamic>")
}
/// A variable's name without its version.
pub(crate) fn source_name(name: &str) -> &str {
    name.split('$').next().filter(|base| !base.is_empty()).unwrap_or(name)
}
