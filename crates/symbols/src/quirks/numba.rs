//! Numba, and numba-dpex, which is built on it.

use crate::dwarf::Die;
use crate::names;

/// The name that a Python programmer knows a function by. Its ABI tags only encode compiler options.
pub(crate) fn function_name(function: Die) -> Option<String> {
    let demangled = function.linkage_name().and_then(|name| names::demangle_name(&name));
    Some(names::without_abi_tags(&demangled.or_else(|| function.name().map(Into::into))?))
}

/// Whether a mangled name is that of the code that converts a function's arguments from Python objects, or from C.
pub(super) fn is_wrapper_name(name: &str) -> bool {
    name.starts_with("_ZN7cpython") || name.starts_with("cfunc.")
}
