//! Tells `lanedb check` the size of an array that unoptimized code indexes, if it is a row of another or a member of a
//! struct. An index that leaves such an array stays in its variable, so the address shows nothing.
//!
//! No test is added. The sum that makes the address gets the size as its discriminator in the line table, where
//! `symbols/src/dwarf/lines.rs` finds it. Even at `-O0` the back end would move constants from one sum to the next, so
//! the two terms pass through empty assembly.

use std::collections::HashMap;
use std::fmt::Write;

use super::definitions::Definitions;
use super::evidence::{operands, without_flags};

/// The bit that tells such a discriminator. The lowest three mean something to LLVM, so the size is above them.
const SUBSCRIPT: u64 = 1 << 30;

pub fn mark(ir: &str) -> String {
    let definitions = Definitions::of(ir);
    let mut next = definitions.next_node();
    let (mut result, mut nodes, mut parts) = (String::with_capacity(ir.len()), String::new(), HashMap::new());
    for (number, line) in ir.lines().enumerate() {
        if line.starts_with("define") {
            parts.clear();
        }
        let sum = line.strip_prefix("  ").and_then(|line| line.split_once(" = getelementptr "));
        let marked = sum.and_then(|(name, sum)| {
            let all = operands(without_flags(sum));
            parts.insert(name, selects_part(&all));
            let [array, base, "i64 0", index, place] = all[..] else { return None };
            // Programs end a struct with an array of one element or none, and allocate more.
            let length =
                array.strip_prefix('[')?.split_once(" x ")?.0.parse::<u64>().ok().filter(|&length| length > 1)?;
            let constant = index.strip_prefix("i64 ")?.parse::<i64>().ok();
            let is_part = match base.strip_prefix("ptr ")?.strip_prefix("getelementptr ") {
                Some(sum) => Some(selects_part(&operands(without_flags(sum)))),
                None => parts.get(&base["ptr ".len()..]).copied(),
            };
            // A whole variable needs no size, but a constant that leaves one must not be folded into its address.
            let is_wanted = match constant {
                Some(constant) => constant as u64 >= length && is_part != Some(false),
                None => is_part == Some(true),
            };
            let size = definitions.layout(array).map(|layout| layout.0).filter(|&size| size < SUBSCRIPT >> 3)?;
            (is_wanted && !base.starts_with("ptr addrspace(")).then_some(())?;
            nodes += &with_discriminator(&definitions, place.strip_prefix("!dbg ")?, SUBSCRIPT | size << 3, next)?;
            let id = next;
            next += 2;
            Some(format!(
                "  %array.{id} = call ptr asm \"\", \"=v,0\"({base}), {place}
  %index.{id} = call i64 asm \"\", \"=v,0\"({index}), {place}
  {name} = getelementptr {array}, ptr %array.{id}, i64 0, i64 %index.{id}, !dbg !{id}"
            ))
        });
        let marked = marked.or_else(|| keep_sum(sum?, number));
        let _ = writeln!(result, "{}", marked.as_deref().unwrap_or(line));
    }
    result + &nodes
}

/// Hides the index into a whole shared variable. One at address 0 would need no sum if the index were known to be small.
fn keep_sum((name, sum): (&str, &str), id: usize) -> Option<String> {
    let [_, base, .., index, place] = operands(without_flags(sum))[..] else { return None };
    (base.starts_with("ptr addrspacecast (ptr addrspace(3) @") && index.starts_with("i64 %")).then_some(())?;
    let head = sum.strip_suffix(&format!("{index}, {place}"))?;
    Some(format!(
        "  %hidden.{id} = call i64 asm \"\", \"=v,0\"({index}), {place}
  {name} = getelementptr {head}i64 %hidden.{id}, {place}"
    ))
}

/// Whether a sum with these operands gives a member or a row. Programs index all rows as one through `a[0]`.
fn selects_part(operands: &[&str]) -> bool {
    operands.iter().rfind(|operand| !operand.starts_with('!')).is_some_and(|&last| last != "i64 0")
}

/// The nodes `id` and the next: a location like the one called `place`, and its scope.
fn with_discriminator(definitions: &Definitions<'_>, place: &str, discriminator: u64, id: u64) -> Option<String> {
    let scope = definitions.field(place, "scope: ")?;
    let file = definitions.field(scope, " file: ").filter(|file| file.starts_with('!'))?;
    let location = definitions.node(place)?.replacen(&format!("scope: {scope}"), &format!("scope: !{}", id + 1), 1);
    let block = format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: {discriminator})");
    Some(format!("!{id} = {location}\n!{} = {block}\n", id + 1))
}

#[cfg(test)]
mod tests {
    use super::SUBSCRIPT;

    #[test]
    fn rows_and_members_get_their_sizes() {
        let ir = "%struct.P = type { i8, <3 x float>, <{ i8, i16 }> }
define void @f(ptr %p, i64 %i) {
  %1 = getelementptr inbounds [8 x [16 x float]], ptr %p, i64 0, i64 %i, !dbg !2
  %2 = getelementptr inbounds [16 x float], ptr %1, i64 0, i64 %i, !dbg !2
  %3 = getelementptr inbounds [8 x [16 x float]], ptr %p, i64 0, i64 0, !dbg !2
  %4 = getelementptr inbounds [16 x float], ptr %3, i64 0, i64 %i, !dbg !2
  %5 = getelementptr inbounds nuw %struct.S, ptr %p, i32 0, i32 0, !dbg !2
  %6 = getelementptr inbounds [2 x %struct.P], ptr %5, i64 0, i64 %i, !dbg !2
  %7 = getelementptr inbounds [1 x i32], ptr %5, i64 0, i64 %i, !dbg !2
}
!1 = distinct !DISubprogram(name: \"f\", scope: !0, file: !0, line: 1)
!2 = !DILocation(line: 2, column: 3, scope: !1)";
        let result = super::mark(ir);
        let marks = result.lines().filter_map(|line| line.split_once("discriminator: ")?.1.strip_suffix(')'));
        assert_eq!(marks.map(|mark| (mark.parse::<u64>().unwrap() - SUBSCRIPT) >> 3).collect::<Vec<_>>(), [64, 96]);
        assert!(result.contains("  %2 = getelementptr [16 x float], ptr %array.3, i64 0, i64 %index.3, !dbg !3\n"));
        assert!(result.contains("!3 = !DILocation(line: 2, column: 3, scope: !4)\n"));
    }
}
