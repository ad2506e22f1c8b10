//! Functions that compilers add under the names of the user's own.

use std::borrow::Cow;

use super::numba;
use crate::dwarf::Die;
use crate::function::Function;
use crate::object::ObjectFile;

/// Clang puts this before a kernel's name, and nvcc before its mangled name, to name the code that launches it.
const LAUNCH_STUB: &str = "__device_stub_";

/// Clang moves the body of an OpenCL kernel into a function with this before its name.
const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

/// A function's name as its source has it.
pub(crate) fn source_name(name: Cow<'_, str>) -> Cow<'_, str> {
    name.strip_prefix(KERNEL_BODY).map(|rest| rest.to_owned().into()).unwrap_or(name)
}

/// `functions`, less those that only call another of them.
pub(crate) fn without_forwarders(mut functions: Vec<Function>) -> Vec<Function> {
    let is_body = |function: &Function| function.0.die().name().is_some_and(|name| name.starts_with(KERNEL_BODY));
    if functions.iter().any(is_body) {
        functions.retain(is_body);
    }
    functions
}

/// Whether the function with this linkage name only launches a kernel.
pub(crate) fn is_launch_stub(object: &ObjectFile, linkage_name: &str) -> bool {
    // nvcc also gives the host a function with the kernel's very name, which calls the stub.
    let has_stub = || {
        let name = linkage_name.trim_start_matches('_');
        let calls = |stub: &[u8]| stub.starts_with(b"_Z") || stub.starts_with(b"__");
        let by_mangled_name =
            !object.symbol_elf().symbols_containing(&format!("{LAUNCH_STUB}_{name}"), &calls).is_empty();
        by_mangled_name
            || !object
                .symbol_elf()
                .symbols_containing(&format!("{LAUNCH_STUB}_Z{}{name}", name.len()), &calls)
                .is_empty()
    };
    linkage_name.contains(LAUNCH_STUB) || (object.elf().has(".nv_fatbin") && has_stub())
}

/// Whether `function` only adapts the arguments of a function with the same name.
pub(crate) fn is_wrapper(function: Die) -> bool {
    function.linkage_name().is_some_and(|name| numba::is_wrapper_name(&name))
}

/// Whether the symbol `name` is that of a launch stub, a wrapper or a C++ thunk.
pub(crate) fn is_stand_in_symbol(object: &ObjectFile, name: &str) -> bool {
    name.starts_with("_ZT") || numba::is_wrapper_name(name) || is_launch_stub(object, name)
}
