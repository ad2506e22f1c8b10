//! Makes CUDA and OpenCL code tell `lanedb check` of an access that lacks an alignment of 8 bytes or more.
//!
//! NVIDIA's GPUs fault on those. AMD's need only 4 bytes, and their compiler merges neighbouring words into wide
//! accesses, so the width of an instruction says nothing of its type. The test is added after optimization, which it
//! would hinder.

use std::collections::HashSet;
use std::fmt::Write;

/// The variable that only CUDA code has. `cuda/include/lanedb/warp.h` says what its words mean.
pub const SIGNALS: &str = "@__lanedb_cuda_signals";

const TEST: &str = r#"
define internal void @lanedb.require_alignment(i64 %address, i64 %alignment) alwaysinline nounwind {
  %bits = sub i64 %alignment, 1
  %excess = and i64 %address, %bits
  %is_aligned = icmp eq i64 %excess, 0
  br i1 %is_aligned, label %done, label %tell
tell:
  %first = insertelement <2 x i64> poison, i64 %address, i32 0
  %both = insertelement <2 x i64> %first, i64 %alignment, i32 1
  %words = getelementptr i8, ptr addrspace(1) @__lanedb_cuda_signals, i64 16
  store volatile <2 x i64> %both, ptr addrspace(1) %words, align 16
  br label %done
done:
  ret void
}
"#;

/// `signals` is the variable that the tests tell the checker through.
pub fn add_tests(ir: &str, signals: &str) -> String {
    let (mut result, mut locals, mut count) = (String::with_capacity(ir.len()), HashSet::new(), 0);
    for line in ir.lines() {
        if line.starts_with("define") {
            locals.clear();
        }
        let instruction = line.strip_prefix("  ").unwrap_or_default();
        let (name, operation) =
            instruction.split_once(" = ").filter(|_| instruction.starts_with('%')).unwrap_or(("", instruction));
        let is_local = |pointer: Pointer<'_>| pointer.kind.ends_with("(5)") || locals.contains(pointer.name);
        let mut accesses = Vec::new();
        match operation.trim_start_matches("tail ").split(' ').next() {
            Some("addrspacecast" | "getelementptr") if pointers(operation).next().is_some_and(is_local) => {
                locals.insert(name);
            }
            Some("load" | "store" | "atomicrmw" | "cmpxchg") => {
                let (operands, alignment) = operation.rsplit_once(", align ").unwrap_or_default();
                let pointer = if operation.starts_with(['a', 'c']) {
                    pointers(operands).next()
                } else {
                    pointers(operands).last()
                };
                accesses.extend(pointer.map(|pointer| (pointer, number(alignment))));
            }
            Some("call") if operation.contains("@llvm.memcpy.") => {
                accesses.extend(pointers(operation).map(|pointer| (pointer, pointer.alignment)));
            }
            _ => {}
        }
        for (Pointer { kind, name, .. }, alignment) in accesses {
            // The compiler itself places locals, constants and a kernel's arguments.
            let is_placed =
                kind.ends_with("(5)") || kind.ends_with("(4)") || locals.contains(name) || !name.starts_with('%');
            let Some((_, place)) = line.split_once(", !dbg ").filter(|_| alignment >= 8 && !is_placed) else {
                continue;
            };
            let (place, alignment) = (place.split(',').next().unwrap_or_default(), alignment.min(16));
            count += 1;
            let _ = writeln!(result, "  %tested.{count} = ptrtoint {kind} {name} to i64, !dbg {place}");
            let _ = writeln!(
                result,
                "  call void @lanedb.require_alignment(i64 %tested.{count}, i64 {alignment}), !dbg {place}"
            );
        }
        result += line;
        result.push('\n');
    }
    result + &TEST.replace(SIGNALS, signals)
}

/// An operand such as `ptr addrspace(1) noundef align 16 %7`.
#[derive(Clone, Copy)]
struct Pointer<'a> {
    kind: &'a str,
    /// It starts with `%` unless it is a constant.
    name: &'a str,
    alignment: u64,
}

/// The pointer operands of an instruction, and those inside its constant expressions.
fn pointers(operation: &str) -> impl Iterator<Item = Pointer<'_>> {
    let starts = operation.match_indices("ptr ").filter(|(at, _)| operation[..*at].ends_with([' ', '(']));
    starts.filter_map(|(at, _)| {
        let operand = operation[at..].split(", ").next()?;
        let length = if operand.starts_with("ptr addrspace(") { operand.find(')')? + 1 } else { "ptr".len() };
        let mut words = operand[length..].split_whitespace();
        let name = words.clone().find(|word| word.starts_with(['%', '@', '('])).or(words.next_back())?;
        let alignment = operand.split_once(" align ").map_or(1, |(_, rest)| number(rest));
        Some(Pointer { kind: &operand[..length], name, alignment })
    })
}

fn number(text: &str) -> u64 {
    text.split([',', ' ']).next().and_then(|digits| digits.parse().ok()).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::{SIGNALS, add_tests};

    #[test]
    fn wide_accesses_are_tested_unless_the_compiler_placed_their_memory() {
        let ir = "define void @f(ptr %0, ptr addrspace(1) %1) {
  %3 = addrspacecast ptr addrspace(5) %2 to ptr
  store ptr %0, ptr %3, align 8, !dbg !1
  %4 = load ptr, ptr addrspace(1) %1, align 8, !dbg !2, !tbaa !9
  %5 = load i32, ptr %0, align 4, !dbg !3
  store ptr %0, ptr addrspacecast (ptr addrspace(3) @tile to ptr), align 8, !dbg !4
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %0, ptr align 16 %3, i64 16, i1 false), !dbg !5
}";
        let result = add_tests(ir, SIGNALS);
        let added: Vec<_> = result.lines().filter(|line| line.contains("%tested.")).map(str::trim).collect();
        let expected = [
            "%tested.1 = ptrtoint ptr addrspace(1) %1 to i64, !dbg !2",
            "call void @lanedb.require_alignment(i64 %tested.1, i64 8), !dbg !2",
            "%tested.2 = ptrtoint ptr %0 to i64, !dbg !5",
            "call void @lanedb.require_alignment(i64 %tested.2, i64 16), !dbg !5",
        ];
        assert_eq!(added, expected);
    }
}
