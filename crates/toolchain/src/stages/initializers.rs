//! Locals that start out with the addresses of `__shared__` variables, as in `float *tiles[] = {first, second}`.
//!
//! clang takes those for constants and copies the local from a global. But only a running kernel can work them out.

use std::collections::HashMap;
use std::fmt::Write;

use super::evidence::operands;

/// `ir` with a store of the value in place of each such copy.
pub fn store_shared_addresses(ir: &str) -> String {
    let mut values = HashMap::new();
    let mut result = String::with_capacity(ir.len());
    for line in ir.lines() {
        if let Some((name, value)) = initializer(line) {
            values.insert(name, value);
        } else {
            let _ = writeln!(result, "{}", as_store(line, &values).as_deref().unwrap_or(line));
        }
    }
    result
}

/// The name of such a global, and its type and value.
fn initializer(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once(" = private unnamed_addr addrspace(4) constant ")?;
    let is_locals = name.trim_start_matches(['@', '"']).starts_with("__const.");
    (is_locals && rest.contains("ptr addrspace(3) @")).then_some((name, rest.rsplit_once(", align ")?.0))
}

fn as_store(line: &str, values: &HashMap<&str, &str>) -> Option<String> {
    let (arguments, rest) =
        line.strip_prefix("  call void @llvm.memcpy.")?.split_once('(')?.1.rsplit_once("i1 false)")?;
    let [to, from, ..] = operands(arguments)[..] else { return None };
    let value = values.get(&from[from.find('@')?..])?;
    let (space, place) = to.split_once(" align ")?;
    let (alignment, pointer) = place.split_once(' ')?;
    Some(format!(
        "  store {value}, {space} {pointer}, align {alignment}{}",
        rest.find(", !dbg").map_or("", |at| &rest[at..])
    ))
}
