//! Tells `lanedb check` where unoptimized code declares a local in a loop, so that it doesn't pass for set in every round
//! after the first that sets it.
//!
//! The sign is one instruction, which `amdgcn/src/execute/taint/memory.rs` knows: a shift of the local's address by a
//! literal, as no compiler makes. Its low five bits, which are all that count, are 0, and the local's size is above them.

use std::collections::HashMap;
use std::fmt::Write;

use super::definitions::Definitions;
use super::evidence::operands;

/// The bit that makes the number a literal.
const DECLARATION: u64 = 1 << 30;

pub fn mark(ir: &str) -> String {
    let (definitions, lines) = (Definitions::of(ir), ir.lines().collect::<Vec<_>>());
    let mut result = String::with_capacity(ir.len());
    for function in lines.split_inclusive(|&line| line == "}") {
        let start = function.iter().position(|line| line.starts_with("define")).unwrap_or(function.len());
        let mut signs = signs(&function[start..], &definitions).into_iter().peekable();
        for (at, line) in function.iter().enumerate() {
            while let Some((_, sign)) = signs.next_if(|&(before, _)| start + before == at) {
                result += &sign;
            }
            let _ = writeln!(result, "{line}");
        }
    }
    result
}

/// The names of the values and the blocks that a line has.
fn names(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', ',', '(', ')']).filter(|word| word.starts_with('%'))
}

fn place(line: &str) -> Option<&str> {
    line.split_once(", !dbg ")?.1.split(',').next()
}

/// The instructions to add to a function, in order, each with the line that it goes before.
fn signs(lines: &[&str], definitions: &Definitions<'_>) -> Vec<(usize, String)> {
    // The name and type of the stack slot that each pointer is to, and the first line that uses each slot.
    let (mut slots, mut first_uses) = (HashMap::new(), HashMap::new());
    // Where each block starts, and for each line, the last that branches back to it.
    let (mut blocks, mut loop_ends) = (HashMap::new(), vec![0; lines.len()]);
    for (at, line) in lines.iter().enumerate() {
        if let Some((name, rest)) = line.trim_start().split_once(" = alloca ") {
            let parts = operands(rest);
            slots.extend(parts.get(1).is_some_and(|next| next.starts_with("align ")).then(|| (name, (name, parts[0]))));
        } else if let Some((name, rest)) = line.trim_start().split_once(" = addrspacecast ptr addrspace(5) ")
            && let Some(&slot) = names(rest).next().and_then(|source| slots.get(source))
        {
            slots.insert(name, slot);
        } else if !line.starts_with(' ') {
            blocks.extend(line.split_once(':').map(|(label, _)| (label, at)));
        } else if !line.contains("#dbg_") {
            for name in names(line) {
                if let Some(&(slot, _)) = slots.get(name) {
                    first_uses.entry(slot).or_insert(at);
                } else if let Some(&start) = blocks.get(&name[1..]).filter(|_| line.starts_with("  br ")) {
                    loop_ends[start] = at;
                }
            }
        }
    }
    let sign = |at: usize| {
        let [pointer, .., declared] = operands(lines[at].trim_start().strip_prefix("#dbg_declare(")?)[..] else {
            return None;
        };
        let (slot, kind) = *slots.get(names(pointer).next()?)?;
        // A parameter of an inlined function is set before it is declared.
        let used = *first_uses.get(slot).filter(|&&used| used > at)?;
        let is_in_block = lines[at..used].iter().all(|line| line.starts_with(' '));
        let is_stored = lines[used].starts_with("  store ")
            && operands(lines[used]).get(1).and_then(|to| slots.get(names(to).next()?)).is_some_and(|it| it.0 == slot);
        let line_of = |place| definitions.field(place, "line: ");
        let is_set = place(lines[used]) == Some(declared)
            || is_in_block && (is_stored || place(lines[used]).and_then(line_of) == line_of(declared));
        let size =
            definitions.layout(kind).map(|layout| layout.0).filter(|&size| !is_set && size < DECLARATION >> 5)?;
        // It is part of the next statement, as a debugger must find no code at a declaration.
        let next = lines[at..].iter().take_while(|line| line.starts_with(' ')).find_map(|line| place(line))?;
        let before = at + lines[at..].iter().position(|line| !line.contains("#dbg_"))?;
        let code = format!("v_lshrrev_b32 $0, {:#x}, $1", DECLARATION | size << 5);
        let call = format!("call i32 asm sideeffect \"{code}\", \"=v,v\"(ptr addrspace(5) {slot})");
        Some((before, format!("  %declared.{at} = {call}, !dbg {next}\n")))
            .filter(|_| !lines[before].contains(" = phi "))
    };
    let mut loop_end = 0;
    let in_loops = (0..lines.len()).filter(|&at| {
        loop_end = loop_end.max(loop_ends[at]);
        at < loop_end
    });
    in_loops.filter_map(sign).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_local_that_a_round_may_not_set_is_marked() {
        let ir = "define void @f(i1 %c) {
  %before = alloca i32, align 4, addrspace(5)
  %set = alloca i32, align 4, addrspace(5)
  %unset = alloca [2 x i32], align 4, addrspace(5)
  %generic = addrspacecast ptr addrspace(5) %unset to ptr
    #dbg_declare(ptr addrspace(5) %before, !9, !DIExpression(), !1)
  br label %1, !dbg !2

1:
    #dbg_declare(ptr addrspace(5) %set, !9, !DIExpression(), !1)
    #dbg_declare(ptr addrspace(5) %unset, !9, !DIExpression(), !1)
  store i32 0, ptr addrspace(5) %set, align 4, !dbg !2
  call void @g(ptr %generic, ptr addrspace(5) %before), !dbg !2
  br i1 %c, label %1, label %2, !dbg !2

2:
  ret void
}
!1 = !DILocation(line: 1, column: 3, scope: !0)
!2 = !DILocation(line: 2, column: 3, scope: !0)";
        let result = super::mark(ir);
        let signs: Vec<_> =
            result.lines().filter_map(|line| line.split_once("v_lshrrev_b32 ")).map(|it| it.1).collect();
        assert_eq!(signs, [r#"$0, 0x40000100, $1", "=v,v"(ptr addrspace(5) %unset), !dbg !2"#]);
    }
}
