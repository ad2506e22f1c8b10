//! Makes unoptimized OpenCL code show which atomics give a result that nothing uses.
//!
//! The library's function always asks for the old value. An atomic that doesn't can't tell its work-item anything, and so
//! the checker may run its group ahead of its turn.

use std::collections::BTreeSet;

use super::evidence::operands;

/// What a copy of a function has after its name, where demanglers expect such a mark.
const SUFFIX: &str = ".unused";

pub fn drop_unused_results(ir: &str) -> String {
    let (mut result, mut copies) = (String::with_capacity(ir.len()), BTreeSet::new());
    for function in ir.split_inclusive("\n}\n") {
        let mut used = None;
        for line in function.split_inclusive('\n') {
            let call =
                Call::of(line).filter(|call| !used.get_or_insert_with(|| used_values(function)).contains(call.value));
            let Some(Call { kind, name, arguments, .. }) = call else {
                result += line;
                continue;
            };
            result += &line.replacen(&format!("@{name}("), &format!("@{name}{SUFFIX}("), 1);
            // The argument after the pointer has the type of the result.
            let space = arguments[0].split(' ').nth(1).filter(|word| word.starts_with("addrspace")).unwrap_or_default();
            let parameters = format!(
                "ptr {space} %to{}",
                if arguments.len() > 1 { format!(", {kind} %operand") } else { String::new() }
            );
            copies.insert(format!(
                "define internal {kind} @{name}{SUFFIX}({parameters}) noinline convergent nounwind {{
  %old = call {kind} @{name}({parameters}) alwaysinline
  ret {kind} poison
}}\n"
            ));
        }
    }
    result.extend(copies);
    result
}

/// A call of an atomic function of OpenCL 1 that has one operand at most.
struct Call<'a> {
    value: &'a str,
    kind: &'a str,
    name: &'a str,
    arguments: Vec<&'a str>,
}

impl Call<'_> {
    fn of(line: &str) -> Option<Call<'_>> {
        let (value, call) = line.trim_start().split_once(" = call ")?;
        let (kind, callee) = call.split_once(" @")?;
        let (name, arguments) = callee.split_once('(')?;
        let own = name.strip_prefix("_Z")?.trim_start_matches(|it: char| it.is_ascii_digit());
        let operation = own.strip_prefix("atomic_").or(own.strip_prefix("atom_"))?.split_once("PU3AS")?.0;
        let is_update = ["add", "sub", "inc", "dec", "min", "max", "and", "or", "xor"].contains(&operation);
        is_update.then(|| Call {
            value,
            kind: kind.rsplit(' ').next().unwrap_or(kind),
            name,
            arguments: operands(arguments),
        })
    }
}

/// The values that a function's instructions have as operands.
fn used_values(function: &str) -> BTreeSet<&str> {
    let operands = function.lines().map(|line| line.split_once(" = ").map_or(line, |(_, operands)| operands));
    operands.flat_map(|text| text.split([' ', ',', '(', ')', '[', ']'])).filter(|word| word.starts_with('%')).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_unused_result_is_dropped() {
        let ir = "define void @f(ptr addrspace(1) %0) {
  %2 = call i32 @_Z10atomic_addPU3AS1Vii(ptr addrspace(1) noundef %0, i32 noundef 1) #2, !dbg !1
  %20 = call i32 @_Z10atomic_incPU3AS1Vi(ptr addrspace(1) noundef %0) #2, !dbg !2
  %21 = call i32 @_Z11atomic_xchgPU3AS1Vii(ptr addrspace(1) noundef %0, i32 noundef %20) #2, !dbg !3
}\n";
        let result = super::drop_unused_results(ir);
        let copies: Vec<_> = result.lines().filter(|line| line.starts_with("define internal")).collect();
        assert_eq!(
            copies,
            [
                "define internal i32 @_Z10atomic_addPU3AS1Vii.unused(ptr addrspace(1) %to, i32 %operand) noinline convergent nounwind {"
            ]
        );
        assert_eq!(result.matches(".unused(").count(), 2);
    }
}
