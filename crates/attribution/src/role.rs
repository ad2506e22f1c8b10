//! Tells atomics, fences and library code by what an instruction was compiled from.
//!
//! HIP's functions show as frames in HIP's headers. A compiler's built-in has no frame, so it is read from the source
//! at the instruction's column. What the program calls its own functions and macros counts for nothing.

use std::sync::Arc;

use lanedb_target::{AtomicOperation, FenceScope, Role, Trace, TraceFrame};

use crate::preprocessor::{self, call_at};
use crate::sources::SourceText;
use crate::{builtins, is_in};

/// Where the functions of HIP, CUDA, the compiler and the device library are defined.
const RUNTIME_SOURCES: [&str; 4] = ["/hip/amd_detail/", "/cuda/include/lanedb/", "/lib/clang/", "/device-libs/"];

/// The namespaces of `std::atomic` and of libhipcxx's copy of it.
const STANDARD_NAMESPACES: [&str; 3] = ["std::", "hip::std::", "cuda::std::"];

/// How the names of the device library's functions start, and those of wrappers that it is inlined in without frames.
const LIBRARY: [&str; 4] = ["__ockl_", "__syncthreads_", "__printf_", "__hip_malloc"];

/// rocPRIM's merge loads the item after the last, which may be another wave's, and drops it.
const READS_AHEAD: &str = "rocprim::detail::serial_merge<";

/// What the names of the functions have that make a `cuda::atomic` of block scope.
const BLOCK_SCOPE: &str = "__block_scope";

const MATH_HEADERS: [&str; 3] = ["/__clang_hip_math.h", "/__clang_hip_cmath.h", "/__clang_cuda_complex_builtins.h"];

/// How the names of the math functions start in which an infinity or a NaN on the way is one in the result. Others,
/// such as `tanh` and `pow`, work through those to a finite result, and so count as the library's inner workings.
const DIRECT_MATH: [&str; 19] = [
    "sqrt", "rsqrt", "log", "exp", "ldexp", "fma", "fadd", "fsub", "fmul", "fdiv", "frcp", "fsqrt", "frsqrt", "dadd",
    "dsub", "dmul", "ddiv", "drcp", "dsqrt",
];

/// `texts` has the source file of each frame, if it is as it was compiled, and `unit` those that may define macros.
pub fn of(trace: &Trace, texts: &[Option<Arc<SourceText>>], unit: &[Arc<SourceText>]) -> Role {
    let Some(innermost) = trace.frames.first() else { return Role::Unknown };
    if is_runtime(innermost) && matches!(innermost.function.as_str(), "__assert_fail" | "__assertfail") {
        return Role::Assertion;
    }
    // Unoptimized code fetches a texel in the device library, but it is the program's data.
    if trace.frames.iter().any(|frame| is_runtime(frame) && frame.function.starts_with("__ockl_image_")) {
        return Role::Plain;
    }
    if is_library(&trace.frames) || innermost.function.starts_with(READS_AHEAD) {
        return Role::Library;
    }
    let mut wrappers = trace.frames.iter().take_while(|frame| is_runtime(frame));
    if let Some(role) =
        wrappers.find_map(|frame| of_hip_function(&frame.function).or_else(|| of_opencl_function(&frame.function)))
    {
        return role;
    }
    if innermost.source.is_none() {
        return Role::Unknown;
    }
    let expansions = |level: usize| {
        let (source, text) = (trace.frames.get(level)?.source.as_ref()?, texts.get(level)?.as_ref()?);
        let offset = text.offset(source.line, source.column)?;
        let call = call_at(text, offset);
        Some((preprocessor::expansions(&call, (text, offset), unit), call))
    };
    let is_called_relaxed = || {
        let order = |(all, _): (Vec<Vec<String>>, _)| all.iter().map(|call| builtins::is_relaxed(call)).min()?;
        (1..=trace.blamed + 1).filter_map(expansions).find_map(order) == Some(true)
    };
    let Some((expanded, call)) = expansions(0).filter(|_| !trace.approximate) else {
        return of_standard_function(&innermost.function, is_called_relaxed).unwrap_or(Role::Plain);
    };
    let is_macro = |tokens: &[String]| tokens.first() != call.first();
    let roles = expanded.iter().map(|tokens| builtins::role(tokens, is_macro(tokens), is_called_relaxed));
    match roles.reduce(common).unwrap_or(Role::Plain) {
        Role::Atomic { relaxed, operation, loads, stores, .. }
            if innermost.function.contains(BLOCK_SCOPE) && innermost.function.starts_with("cuda::std::") =>
        {
            Role::Atomic { relaxed, operation, loads, stores, for_group: true }
        }
        role => role,
    }
}

/// What a macro is, whichever of two definitions it had.
fn common(a: Role, b: Role) -> Role {
    match (a, b) {
        (Role::Atomic { for_group: true, .. }, Role::Atomic { for_group: false, .. }) => b,
        (Role::Atomic { for_group: false, .. }, Role::Atomic { for_group: true, .. }) => a,
        (Role::Atomic { relaxed: true, .. }, Role::Atomic { .. })
        | (Role::Fence(FenceScope::Group), Role::Fence(_)) => b,
        (Role::Atomic { .. }, Role::Atomic { .. }) | (Role::Fence(_), Role::Fence(_)) | (Role::Copy, Role::Copy) => a,
        _ => Role::Plain,
    }
}

/// The device library comes with no debug information.
fn is_runtime(frame: &TraceFrame) -> bool {
    frame.source.as_ref().is_none_or(|source| is_in(source, &RUNTIME_SOURCES))
}

/// How many of the innermost frames are the math library's.
pub fn math_frames(frames: &[TraceFrame]) -> usize {
    let is_math = |frame: &&TraceFrame| {
        (is_runtime(frame) && frame.function.starts_with("__ocml_"))
            || frame.source.as_ref().is_some_and(|source| is_in(source, &MATH_HEADERS))
    };
    frames.iter().take_while(is_math).count()
}

fn is_library(frames: &[TraceFrame]) -> bool {
    if let Some(called) = frames[..math_frames(frames)].last() {
        let name = called.function.trim_start_matches("std::").trim_start_matches("__ocml_").trim_start_matches('_');
        return !DIRECT_MATH.iter().any(|prefix| name.starts_with(prefix));
    }
    frames.iter().any(|frame| is_runtime(frame) && LIBRARY.iter().any(|prefix| frame.function.starts_with(prefix)))
}

fn of_hip_function(name: &str) -> Option<Role> {
    let name = name.split('<').next()?;
    let for_group = name.ends_with("_block");
    let atomic = |relaxed, operation| Role::Atomic { relaxed, operation, loads: true, stores: true, for_group };
    let operation = ["atomic", "unsafeAtomic", "safeAtomic"].iter().find_map(|prefix| name.strip_prefix(prefix));
    match (name, operation.map(|operation| operation.trim_end_matches("_system").trim_end_matches("_block"))) {
        ("__threadfence_block", _) => Some(Role::Fence(FenceScope::Group)),
        ("__threadfence" | "__threadfence_system", _) => Some(Role::Fence(FenceScope::Device)),
        // A barrier orders more than its own fences do.
        ("__work_group_barrier" | "__syncthreads", _) => Some(Role::Plain),
        ("memcpy" | "__hip_hc_memcpy", _) => Some(Role::Copy),
        (_, Some("CAS")) => Some(atomic(true, AtomicOperation::CompareAndSwap)),
        (_, Some("Exch")) => Some(atomic(true, AtomicOperation::Exchange)),
        (_, Some("Add" | "AddNoRet" | "Sub" | "Min" | "Max" | "Inc" | "Dec" | "And" | "Or" | "Xor")) => {
            Some(atomic(true, AtomicOperation::Other))
        }
        _ => None,
    }
}

fn of_opencl_function(name: &str) -> Option<Role> {
    let name = name.split('(').next()?;
    match (name, ["atomic_", "atom_"].iter().find_map(|prefix| name.strip_prefix(prefix))) {
        ("mem_fence" | "read_mem_fence" | "write_mem_fence", _) => Some(Role::Fence(FenceScope::Group)),
        (_, Some("cmpxchg")) => Some(atomic(true, AtomicOperation::CompareAndSwap)),
        (_, Some("xchg")) => Some(atomic(true, AtomicOperation::Exchange)),
        (_, Some("add" | "sub" | "min" | "max" | "inc" | "dec" | "and" | "or" | "xor")) => {
            Some(atomic(true, AtomicOperation::Other))
        }
        _ if name.starts_with("async_work_group_") => Some(Role::Copy),
        _ => ["barrier", "vload", "vstore"].iter().any(|prefix| name.starts_with(prefix)).then_some(Role::Plain),
    }
}

/// What a function of `<atomic>` is, for when the header can't be read. Programs may not add to its namespace.
fn of_standard_function(name: &str, is_relaxed: impl FnOnce() -> bool) -> Option<Role> {
    let name = STANDARD_NAMESPACES.iter().find_map(|namespace| name.strip_prefix(namespace))?;
    // A template's arguments are the program's own names.
    let (scope, member) = (name.split('<').next()?, name.rsplit('>').next()?);
    let has = |word| scope.contains(word) || member.contains(word);
    scope.contains("atomic").then(|| match () {
        () if has("thread_fence") => Role::Fence(FenceScope::Device),
        () if has("compare_exchange") => atomic(is_relaxed(), AtomicOperation::CompareAndSwap),
        () if has("exchange") => atomic(is_relaxed(), AtomicOperation::Exchange),
        () => atomic(is_relaxed(), AtomicOperation::Other),
    })
}

fn atomic(relaxed: bool, operation: AtomicOperation) -> Role {
    Role::Atomic { relaxed, operation, loads: true, stores: true, for_group: false }
}
