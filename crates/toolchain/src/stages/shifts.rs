//! Shifts by a whole word or more. C++ leaves them undefined and AMD's GPUs take the amount modulo the width, but PTX
//! clamps it, and CUDA programs count on that, as in `(1u << lanes) - 1`.

use std::fmt::Write;

/// clang's unoptimized `ir`, with the program's own shifts as PTX has them.
pub fn clamp(ir: &str) -> String {
    let mut result = String::with_capacity(ir.len());
    for (index, line) in ir.lines().enumerate() {
        let _ = match clamped(line, index) {
            Some(lines) => writeln!(result, "{lines}"),
            None => writeln!(result, "{line}"),
        };
    }
    result
}

/// What takes the place of a line such as `  %5 = shl i32 %3, %4, !dbg !9`. The device library's have no `!dbg`.
fn clamped(line: &str, index: usize) -> Option<String> {
    let (name, rest) = line.strip_prefix("  %")?.split_once(" = ")?;
    let (operation, rest) =
        rest.split_once(' ').filter(|(operation, _)| ["shl", "lshr", "ashr"].contains(operation))?;
    let (operands, place) = rest.split_once(", !dbg ")?;
    let [.., kind @ ("i32" | "i64"), value, amount] = operands.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (value, last) = (value.trim_end_matches(','), if kind == "i32" { 31 } else { 63 });
    let test = format!("  %fits.{index} = icmp ule {kind} {amount}, {last}, !dbg {place}");
    let (second, third) = match operation {
        _ if !amount.starts_with('%') => return None,
        "ashr" => (
            format!("select i1 %fits.{index}, {kind} {amount}, {kind} {last}"),
            format!("ashr {kind} {value}, %shift.{index}"),
        ),
        _ => (
            format!("{operation} {kind} {value}, {amount}"),
            format!("select i1 %fits.{index}, {kind} %shift.{index}, {kind} 0"),
        ),
    };
    Some(format!("{test}\n  %shift.{index} = {second}, !dbg {place}\n  %{name} = {third}, !dbg {place}"))
}
