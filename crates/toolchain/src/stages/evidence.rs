//! Makes unoptimized OpenCL code tell `lanedb check` what its instructions won't show: the flags of barriers, the
//! arguments of asynchronous copies, the indices of arrays, the variables that pointers start from, and
//! the alignment of types.
//!
//! It does so by stores to one variable, as CUDA code does. `check/src/signals.rs` says what they mean.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::alignment;

/// The variable.
const SIGNALS: &str = "@__lanedb_opencl_signals";

/// How the names of the functions that are added start. All must be inlined, and so take the lines of their calls.
pub const HELPERS: &str = "@lanedb.";

/// An `event_t`.
const EVENT: &str = "ptr addrspace(5)";

/// The kinds of signal.
const BARRIER: u32 = 0;
const COPY: u32 = 1;
const COPIED: u32 = 2;
const WAIT: u32 = 3;
const INDEX: u32 = 4;

pub fn add(ir: &str) -> String {
    let (mut result, mut arrays, mut wrappers) = (String::with_capacity(ir.len()), Arrays::default(), BTreeMap::new());
    for line in ir.lines() {
        arrays.note(line);
        // The device library has no lines.
        let place = line.split_once(", !dbg ").filter(|_| line.starts_with(' ')).and_then(|it| it.1.split(',').next());
        let Some(place) = place else {
            result.extend([line, "\n"]);
            continue;
        };
        for (index, length) in arrays.indices_used_by(line) {
            let _ = writeln!(result, "  call void @lanedb.require_index(i64 {index}, i64 {length}), !dbg {place}");
        }
        let callee = line.split_once("call ").and_then(|(_, rest)| rest.split_once(" @")?.1.split('(').next());
        match callee.and_then(|name| Some((name, wrapper(name)?))) {
            Some((name, definition)) => {
                result += &line.replacen(&format!("@{name}("), &format!("{HELPERS}{name}("), 1);
                wrappers.insert(name, definition);
            }
            None => result += &as_generic_sum(line, place).unwrap_or_else(|| line.to_owned()),
        }
        result.push('\n');
    }
    let mut result = alignment::add_tests(&result, SIGNALS);
    result.extend(wrappers.into_values());
    result + &common_helpers()
}

/// The checker sees a pointer leave its variable only in a sum of 64 bits, and a `__local` or `__private` one has 32.
/// So this makes a line that adds to such a pointer do so in the generic space.
fn as_generic_sum(line: &str, place: &str) -> Option<String> {
    let (name, sum) = line.trim_start().split_once(" = getelementptr ")?;
    let [element, base, distance, _place] = operands(without_flags(sum))[..] else { return None };
    let kind = ["ptr addrspace(3)", "ptr addrspace(5)"].into_iter().find(|kind| base.starts_with(kind))?;
    let number = name.strip_prefix('%')?;
    Some(format!(
        "  %base.{number} = addrspacecast {base} to ptr, !dbg {place}
  %sum.{number} = getelementptr {element}, ptr %base.{number}, {distance}, !dbg {place}
  {name} = addrspacecast ptr %sum.{number} to {kind}, !dbg {place}"
    ))
}

/// `sum` is what follows `getelementptr`.
pub fn without_flags(sum: &str) -> &str {
    ["inbounds ", "nusw ", "nuw ", "("].iter().fold(sum, |sum, flag| sum.trim_start_matches(flag))
}

fn common_helpers() -> String {
    let store = |name: &str, offset: u32| {
        format!(
            "define internal void @lanedb.{name}(i64 %a, i64 %b) alwaysinline nounwind {{
  %first = insertelement <2 x i64> poison, i64 %a, i32 0
  %both = insertelement <2 x i64> %first, i64 %b, i32 1
  %words = getelementptr i8, ptr addrspace(1) {SIGNALS}, i64 {offset}
  store volatile <2 x i64> %both, ptr addrspace(1) %words, align 16
  ret void
}}\n"
        )
    };
    let (operands, signal) = (store("operands", 32), store("signal", 48));
    format!(
        "{SIGNALS} = protected addrspace(1) global [16 x i32] zeroinitializer, align 64
{operands}{signal}define internal void @lanedb.require_index(i64 %index, i64 %length) alwaysinline nounwind {{
  %is_inside = icmp ult i64 %index, %length
  br i1 %is_inside, label %done, label %tell
tell:
  call void @lanedb.operands(i64 %index, i64 %length)
  call void @lanedb.signal(i64 {INDEX}, i64 0)
  br label %done
done:
  ret void
}}\n"
    )
}

/// A function that signals a call of the built-in with this mangled name and makes it, if the checker must know of it.
fn wrapper(name: &str) -> Option<String> {
    let define = |result: &str, parameters: &str, body: String| {
        format!(
            "define internal {result} {HELPERS}{name}({parameters}) alwaysinline convergent nounwind {{\n{body}\n}}\n"
        )
    };
    let barrier = |parameters: &str| {
        let body = format!(
            "  %wide = zext i32 %flags to i64
  call void @lanedb.signal(i64 {BARRIER}, i64 %wide)
  call void @{name}({parameters})
  ret void"
        );
        define("void", parameters, body)
    };
    match name {
        "_Z7barrierj" | "_Z18work_group_barrierj" => return Some(barrier("i32 %flags")),
        "_Z18work_group_barrierj12memory_scope" => return Some(barrier("i32 %flags, i32 %scope")),
        _ => {}
    }
    if let Some(list) = name.strip_prefix("_Z17wait_group_eventsi") {
        let list = format!("ptr addrspace({}) %list", if list.starts_with("PU3AS5") { 5 } else { 0 });
        let pointer = list.trim_end_matches("%list");
        let body = format!(
            "start:
  br label %test
test:
  %at = phi i32 [ 0, %start ], [ %next, %tell ]
  %has_more = icmp slt i32 %at, %count
  br i1 %has_more, label %tell, label %done
tell:
  %place = getelementptr {EVENT}, {list}, i32 %at
  %event = load {EVENT}, {pointer} %place, align 4
  %number = ptrtoint {EVENT} %event to i64
  call void @lanedb.signal(i64 {WAIT}, i64 %number)
  %next = add i32 %at, 1
  br label %test
done:
  call void @{name}(i32 %count, {list})
  ret void"
        );
        return Some(define("void", &format!("i32 %count, {list}"), body));
    }

    let (types, stride) = match name.strip_prefix("_Z21async_work_group_copyPU3AS") {
        Some(types) => (types, None),
        None => (name.strip_prefix("_Z29async_work_group_strided_copyPU3AS")?, Some("%stride")),
    };
    let (is_to_local, size) = (types.starts_with('3'), size_of_mangled(types.get(1..)?)?);
    let [to, from] = if is_to_local { [3, 1] } else { [1, 3] };
    let (to, from) = (format!("ptr addrspace({to}) %to"), format!("ptr addrspace({from}) %from"));
    let parameters = format!("{to}, {from}, i64 %count, {}{EVENT} %given", stride.map_or("", |_| "i64 %stride, "));
    // The library gives back the event that it got. A new one is named after the destination, which all agree on.
    let body = format!(
        "  %destination = ptrtoint {to} to i64
  %source = ptrtoint {from} to i64
  %doubled = shl i64 %destination, 1
  %odd = or i64 %doubled, 1
  %new = inttoptr i64 %odd to {EVENT}
  %old = ptrtoint {EVENT} %given to i32
  %is_new = icmp eq i32 %old, 0
  %event = select i1 %is_new, {EVENT} %new, {EVENT} %given
  %number = ptrtoint {EVENT} %event to i64
  call void @lanedb.operands(i64 %destination, i64 %source)
  call void @lanedb.operands(i64 %count, i64 {stride})
  call void @lanedb.operands(i64 {size}, i64 {is_to_local})
  call void @lanedb.signal(i64 {COPY}, i64 %number)
  %same = call {EVENT} @{name}({parameters})
  call void @lanedb.signal(i64 {COPIED}, i64 0)
  ret {EVENT} %event",
        stride = stride.unwrap_or("1"),
        is_to_local = u8::from(is_to_local),
    );
    Some(define(EVENT, &parameters, body))
}

/// The size of the number or vector that `types` starts with.
fn size_of_mangled(types: &str) -> Option<u32> {
    let (count, element) = types.strip_prefix("Dv").map_or(Some(("1", types)), |rest| rest.split_once('_'))?;
    let size = match element.as_bytes() {
        [b'c' | b'a' | b'h', ..] => 1,
        [b's' | b't', ..] | [b'D', b'h', ..] => 2,
        [b'i' | b'j' | b'f', ..] => 4,
        [b'l' | b'm' | b'd', ..] => 8,
        _ => return None,
    };
    Some(count.parse::<u32>().ok()?.next_power_of_two() * size)
}

/// What earlier lines said of the pointers into arrays.
#[derive(Default)]
struct Arrays<'a> {
    /// The indices that each of this function's pointers was made with, and the lengths of their arrays.
    pointers: HashMap<&'a str, Vec<(&'a str, u64)>>,
}

impl<'a> Arrays<'a> {
    fn note(&mut self, line: &'a str) -> Option<()> {
        if line.starts_with("define") {
            self.pointers.clear();
        }
        let (name, sum) = line.trim_start().split_once(" = getelementptr ")?;
        self.pointers.insert(name, self.indices_of_sum(sum)?);
        None
    }

    fn indices_of_sum(&self, sum: &'a str) -> Option<Vec<(&'a str, u64)>> {
        let operands = operands(without_flags(sum));
        let (&kind, &base) = (operands.first()?, operands.get(1)?);
        let (mut indices, mut element) = (self.indices_of(base), kind);
        for index in operands.get(3..)?.iter().map_while(|operand| operand.strip_prefix("i64 ")) {
            let Some((length, rest)) = element.strip_prefix('[').and_then(|rest| rest.split_once(" x ")) else { break };
            let length: u64 = length.parse().ok()?;
            // Programs end a struct with an array of one element or none, and allocate more.
            let is_open_ended = length <= 1 && !base.starts_with("ptr addrspace(5)");
            let is_inside = index.parse::<u64>().is_ok_and(|constant| constant < length);
            indices.extend((!is_inside && !is_open_ended).then_some((index, length)));
            element = rest;
        }
        Some(indices)
    }

    fn indices_of(&self, operand: &'a str) -> Vec<(&'a str, u64)> {
        let indices = match operand.split_once("getelementptr ") {
            Some((_, sum)) => self.indices_of_sum(sum),
            None => operand.rsplit(' ').next().and_then(|name| self.pointers.get(name).cloned()),
        };
        indices.unwrap_or_default()
    }

    /// A pointer may be just past its array, so an index counts only once memory is accessed.
    fn indices_used_by(&self, line: &'a str) -> Vec<(&'a str, u64)> {
        let operation = line.split_once(" = ").map_or(line.trim_start(), |(_, operation)| operation);
        let pointers = match operation.split_once('(') {
            _ if operation.starts_with("load ") || operation.starts_with("store ") => {
                operands(operation).get(1).copied().into_iter().collect()
            }
            Some((callee, arguments)) if [" @llvm.mem", "atomic_", "atom_"].iter().any(|it| callee.contains(it)) => {
                operands(arguments)
            }
            _ => Vec::new(),
        };
        pointers.into_iter().filter(|it| it.starts_with("ptr")).flat_map(|it| self.indices_of(it)).collect()
    }
}

/// Splits a list at the commas that are in no brackets, as far as a bracket that closes it.
pub fn operands(list: &str) -> Vec<&str> {
    let (mut all, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in list.bytes().enumerate().chain([(list.len(), b')')]) {
        match byte {
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth > 0 => depth -= 1,
            b',' | b')' if depth == 0 => {
                all.push(list[start..at].trim());
                start = at + 1;
                if byte == b')' {
                    break;
                }
            }
            _ => {}
        }
    }
    all
}

#[cfg(test)]
mod tests {
    #[test]
    fn indices_are_tested_where_they_are_used() {
        let ir = "@t = internal addrspace(3) global [8 x [16 x float]] undef, align 4
define void @f(i64 %0) {
  %2 = alloca [4 x i32], align 4, addrspace(5)
  %3 = getelementptr inbounds [8 x [16 x float]], ptr addrspace(3) @t, i64 0, i64 %0, !dbg !1
  %4 = getelementptr inbounds [16 x float], ptr addrspace(3) %3, i64 0, i64 %0, !dbg !1
  store ptr addrspace(3) %4, ptr addrspace(5) %2, align 4, !dbg !2
  %5 = load float, ptr addrspace(3) %4, align 4, !dbg !3
  %6 = getelementptr inbounds [4 x i32], ptr addrspace(5) %2, i64 0, i64 4, !dbg !4
  store i32 0, ptr addrspace(5) %6, align 4, !dbg !5
  store i32 0, ptr addrspace(3) getelementptr inbounds ([8 x [16 x float]], ptr addrspace(3) @t, i64 0, i64 1, i64 -1), align 4, !dbg !6
}";
        let result = super::add(ir);
        let tests: Vec<_> =
            result.lines().filter_map(|it| it.strip_prefix("  call void @lanedb.require_index")).collect();
        assert_eq!(
            tests,
            [
                "(i64 %0, i64 8), !dbg !3",
                "(i64 %0, i64 16), !dbg !3",
                "(i64 4, i64 4), !dbg !5",
                "(i64 -1, i64 16), !dbg !6"
            ]
        );
    }
}
