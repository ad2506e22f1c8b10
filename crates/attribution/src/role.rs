//! Tells atomics, fences and library code by the names in a trace.
//!
//! HIP's functions show as frames. A compiler's built-in has none, so it is read from the source at the instruction's
//! column.

use lanedb_symbols::TOOLCHAIN_HEADERS;
use lanedb_target::{AtomicOperation, FenceScope, Role, Trace, TraceFrame};

use super::is_in;
use super::text::SourceTexts;

/// How the names of the device library's functions start, and those of wrappers that it is inlined in without frames.
const LIBRARY: [&str; 4] = ["__ockl_", "__syncthreads_", "__printf_", "__hip_malloc"];

const MATH_HEADERS: [&str; 3] = ["/__clang_hip_math.h", "/__clang_hip_cmath.h", "/__clang_cuda_complex_builtins.h"];

/// How the names of the math functions start in which an infinity or a NaN on the way is one in the result. Others,
/// such as `tanh` and `pow`, work through those to a finite result, and so count as the library's inner workings.
const DIRECT_MATH: [&str; 19] = [
    "sqrt", "rsqrt", "log", "exp", "ldexp", "fma", "fadd", "fsub", "fmul", "fdiv", "frcp", "fsqrt", "frsqrt", "dadd",
    "dsub", "dmul", "ddiv", "drcp", "dsqrt",
];

/// Words of the memory orders that are stronger than relaxed.
const STRONG_ORDERS: [&str; 4] = ["release", "acquire", "acq_rel", "seq_cst"];

pub fn of(trace: &Trace, texts: &mut SourceTexts) -> Role {
    let Some(innermost) = trace.frames.first() else { return Role::Unknown };
    if innermost.function.starts_with("__assert") {
        return Role::Assertion;
    }
    if is_library(&trace.frames) {
        return Role::Library;
    }
    let is_toolchain =
        |frame: &&TraceFrame| frame.source.as_ref().is_none_or(|source| is_in(source, &TOOLCHAIN_HEADERS));
    let wrappers: Vec<&str> =
        trace.frames.iter().take_while(is_toolchain).map(|frame| frame.function.as_str()).collect();
    if let Some(role) = wrappers.iter().find_map(|name| of_wrapper(name)) {
        return role;
    }
    let Some(source) = &innermost.source else { return Role::Unknown };
    let line = texts.line(source).filter(|_| !trace.approximate).unwrap_or_default();
    let call = line.get(source.column.saturating_sub(1) as usize..).unwrap_or_default().to_lowercase();
    // `std::atomic` passes on the order that its caller gave.
    let orders = || format!("{call} {}", trace.text.as_deref().unwrap_or_default().to_lowercase());
    let name =
        call.split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap_or_default();
    let is_called = call[name.len()..].trim_start().starts_with('(');
    let function = innermost.function.to_lowercase();
    if is_called && (name.ends_with("_fence") || name.ends_with("threadfence")) {
        let is_local = call.contains("workgroup") || call.contains("wavefront");
        Role::Fence(if is_local { FenceScope::Group } else { FenceScope::Device })
    } else if is_called && name.contains("atomic") {
        atomic(name, &orders())
    } else if line.is_empty() && function.contains("atomic") && trace.blamed > 0 {
        atomic(&function, &orders())
    } else if is_called && name.ends_with("memcpy") {
        Role::Copy
    } else {
        Role::Plain
    }
}

fn is_library(frames: &[TraceFrame]) -> bool {
    let is_math = |frame: &&TraceFrame| {
        frame.function.starts_with("__ocml_")
            || frame.source.as_ref().is_some_and(|source| is_in(source, &MATH_HEADERS))
    };
    if let Some(called) = frames.iter().take_while(is_math).last() {
        let name = called.function.trim_start_matches("std::").trim_start_matches("__ocml_").trim_start_matches('_');
        return !DIRECT_MATH.iter().any(|prefix| name.starts_with(prefix));
    }
    frames.iter().any(|frame| LIBRARY.iter().any(|prefix| frame.function.starts_with(prefix)))
}

/// What one of the toolchain's own functions is.
fn of_wrapper(name: &str) -> Option<Role> {
    let is_atomic = ["atomic", "unsafeAtomic", "safeAtomic"].iter().any(|prefix| name.starts_with(prefix));
    match name {
        "__threadfence_block" => Some(Role::Fence(FenceScope::Group)),
        "__threadfence" | "__threadfence_system" => Some(Role::Fence(FenceScope::Device)),
        // A barrier orders more than its own fences do.
        "__work_group_barrier" => Some(Role::Plain),
        _ if is_atomic => Some(atomic(&name.to_lowercase(), "relaxed")),
        _ if name.ends_with("memcpy") => Some(Role::Copy),
        _ => None,
    }
}

fn atomic(name: &str, text: &str) -> Role {
    let relaxed = text.contains("relaxed") && !STRONG_ORDERS.iter().any(|order| text.contains(order));
    let operation = match name {
        _ if name.contains("compare") || name.contains("cas") => AtomicOperation::CompareAndSwap,
        _ if name.contains("exch") => AtomicOperation::Exchange,
        _ => AtomicOperation::Other,
    };
    Role::Atomic { relaxed, operation }
}
