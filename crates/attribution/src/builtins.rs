//! The compiler's built-in atomics, fences and copies, which have no frame of their own to show them.

use lanedb_target::{AtomicOperation, FenceScope, Role};

use crate::preprocessor::arguments;

/// Clang's families of atomic built-ins that take a memory order.
const FAMILIES: [&str; 5] = ["__atomic_", "__scoped_atomic_", "__hip_atomic_", "__c11_atomic_", "__opencl_atomic_"];
const ARITHMETIC: [&str; 10] = ["add", "sub", "and", "or", "xor", "nand", "min", "max", "uinc", "udec"];

/// The scopes that are narrower than the device.
const GROUP_SCOPES: [&str; 9] = [
    "__HIP_MEMORY_SCOPE_WORKGROUP",
    "__HIP_MEMORY_SCOPE_WAVEFRONT",
    "__HIP_MEMORY_SCOPE_SINGLETHREAD",
    "\"workgroup",
    "\"wavefront",
    "\"singlethread",
    "__MEMORY_SCOPE_WRKGRP",
    "__MEMORY_SCOPE_WVFRNT",
    "__MEMORY_SCOPE_SINGLE",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Builtin {
    Load,
    Store,
    Update(AtomicOperation),
    Fence,
    Copy,
}

fn builtin(name: &str) -> Option<Builtin> {
    let is_arithmetic = |operation: &str, before: &str, after: &str| {
        operation.strip_prefix(before).or(operation.strip_suffix(after)).is_some_and(|name| ARITHMETIC.contains(&name))
    };
    if let Some(operation) = FAMILIES.iter().find_map(|family| name.strip_prefix(family)) {
        return match operation {
            "load" | "load_n" => Some(Builtin::Load),
            "store" | "store_n" | "clear" => Some(Builtin::Store),
            "exchange" | "exchange_n" | "test_and_set" => Some(Builtin::Update(AtomicOperation::Exchange)),
            "compare_exchange" | "compare_exchange_n" | "compare_exchange_weak" | "compare_exchange_strong" => {
                Some(Builtin::Update(AtomicOperation::CompareAndSwap))
            }
            "thread_fence" => Some(Builtin::Fence),
            _ => is_arithmetic(operation, "fetch_", "_fetch").then_some(Builtin::Update(AtomicOperation::Other)),
        };
    }
    match name {
        "__sync_lock_release" => Some(Builtin::Store),
        "__sync_lock_test_and_set" | "__sync_swap" => Some(Builtin::Update(AtomicOperation::Exchange)),
        "__sync_bool_compare_and_swap" | "__sync_val_compare_and_swap" => {
            Some(Builtin::Update(AtomicOperation::CompareAndSwap))
        }
        "__builtin_amdgcn_atomic_inc32"
        | "__builtin_amdgcn_atomic_inc64"
        | "__builtin_amdgcn_atomic_dec32"
        | "__builtin_amdgcn_atomic_dec64" => Some(Builtin::Update(AtomicOperation::Other)),
        "__sync_synchronize" | "__builtin_amdgcn_fence" => Some(Builtin::Fence),
        "__builtin_memcpy" | "__builtin_memcpy_inline" | "__builtin_memmove" => Some(Builtin::Copy),
        _ => is_arithmetic(name.strip_prefix("__sync_")?, "fetch_and_", "_and_fetch")
            .then_some(Builtin::Update(AtomicOperation::Other)),
    }
}

/// Whether the memory orders that a call's arguments name are all relaxed, if they name any.
pub fn is_relaxed(call: &[String]) -> Option<bool> {
    let order = |argument: &[String]| {
        // The order of `x.load(memory_order_relaxed)` is that inner call's.
        let is_constant = !argument.iter().any(|word| [".", ">", ","].contains(&word.as_str()));
        let text = argument.concat().replace("memory_order::", "memory_order_");
        let (_, order) = text.split_once("__ATOMIC_").or(text.split_once("memory_order_"))?;
        is_constant.then(|| order.trim_end_matches(')').eq_ignore_ascii_case("relaxed"))
    };
    arguments(call.get(1..)?)?.0.into_iter().filter_map(order).reduce(|a, b| a && b)
}

/// What the code is that the compiler put at a call, which has been expanded to `tokens`. A wrapper passes on the
/// order that its callers gave, so `is_called_relaxed` settles one that isn't a constant.
pub fn role(tokens: &[String], is_macro: bool, is_called_relaxed: impl FnOnce() -> bool) -> Role {
    // What is in the arguments of a real call has columns of its own.
    let starts = 0..if is_macro { tokens.len() } else { tokens.len().min(1) };
    let called = starts.filter(|&at| tokens.get(at + 1).is_some_and(|next| next == "("));
    let calls: Vec<_> = called.filter_map(|at| Some((builtin(&tokens[at])?, &tokens[at..]))).collect();
    let has = |test: fn(Builtin) -> bool| calls.iter().any(|&(builtin, _)| test(builtin));
    let is_atomic = |builtin| !matches!(builtin, Builtin::Fence | Builtin::Copy);
    let is_for_group = |call: &[String]| {
        let arguments = arguments(&call[1..]).unwrap_or_default().0.concat();
        arguments.iter().any(|word| GROUP_SCOPES.iter().any(|scope| word.starts_with(scope)))
    };
    if has(is_atomic) {
        let orders: Vec<_> = calls.iter().filter(|call| is_atomic(call.0)).map(|call| is_relaxed(call.1)).collect();
        let may_be_relaxed = !has(|builtin| builtin == Builtin::Fence) && !orders.contains(&Some(false));
        let operations = calls.iter().filter_map(|call| if let Builtin::Update(it) = call.0 { Some(it) } else { None });
        return Role::Atomic {
            relaxed: may_be_relaxed && (!orders.contains(&None) || is_called_relaxed()),
            operation: operations
                .reduce(|a, b| if a == b { a } else { AtomicOperation::Other })
                .unwrap_or(AtomicOperation::Other),
            // The compiler may make an update into a loop that starts with a load, and an exchange into a store.
            loads: !is_macro || has(|builtin| matches!(builtin, Builtin::Load | Builtin::Update(_))),
            stores: !is_macro
                || has(|builtin| matches!(builtin, Builtin::Store | Builtin::Update(AtomicOperation::Exchange))),
            for_group: calls.iter().filter(|call| is_atomic(call.0)).all(|call| is_for_group(call.1)),
        };
    }
    let fences = calls.iter().filter(|call| call.0 == Builtin::Fence);
    match fences.map(|call| is_for_group(call.1)).reduce(|a, b| a && b) {
        Some(true) => Role::Fence(FenceScope::Group),
        Some(false) => Role::Fence(FenceScope::Device),
        None if calls.is_empty() => Role::Plain,
        None => Role::Copy,
    }
}
