//! Loops in which a CUDA thread waits for another. In lockstep such a loop may never end, and then it must be noticed.

use std::collections::{BTreeMap, BTreeSet};

/// The most blocks in a loop that is looked at.
const LARGEST_LOOP: usize = 16;

/// A wait that has been long sleeps, which tells the virtual GPU that it is one.
const COUNT_TRY: &str = "
define internal void @lanedb.count_try(i32 %tries) alwaysinline nounwind {
  %is_long = icmp ugt i32 %tries, 4096
  br i1 %is_long, label %sleep, label %done
sleep:
  call void asm sideeffect \"s_sleep 1\", \"\"()
  br label %done
done:
  ret void
}
";

/// The functions that `ir` defines, each from its name on. What lies between them comes with the one before.
fn functions(ir: &str) -> Vec<&str> {
    ir.split_inclusive("\ndefine ").collect()
}

/// The names in `text` that start with `sigil`, without it.
fn names(text: &str, sigil: char) -> impl Iterator<Item = &str> {
    text.split(sigil).skip(1).filter_map(|rest| rest.split([' ', ',', '(', ')', '\n']).next())
}

/// Keeps in its loop the code that holds a lock, in clang's unoptimized `ir`.
///
/// `while (!done) if (try_lock()) { ...; unlock(); done = true; }` is right in lockstep. The optimizer would move the
/// body behind the loop, where it can't run until every lane has had the lock. It doesn't look through a barrier.
pub fn keep_critical_sections(ir: &str) -> String {
    const BARRIER: &str = "@llvm.amdgcn.wave.barrier()";
    let all = functions(ir);
    // The device library, which has no lines, is written for lockstep.
    let is_lock = |line: &str| (line.contains(" cmpxchg ") || line.contains("rmw xchg ")) && line.contains(", !dbg ");
    let mut locking: Vec<bool> = all.iter().map(|function| function.lines().any(is_lock)).collect();
    if !locking.contains(&true) {
        return ir.to_owned();
    }
    // A function's own name is the first that it has.
    let bodies: Vec<&str> = all.iter().filter_map(|function| function.split("\n}\n").next()).collect();
    let mut callers: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, body) in bodies.iter().enumerate().skip(1) {
        names(body, '@').skip(1).for_each(|callee| callers.entry(callee).or_default().push(index));
    }
    let mut unvisited: Vec<usize> = (1..all.len()).filter(|&index| locking[index]).collect();
    while let Some(index) = unvisited.pop() {
        let own = names(bodies[index], '@').next().and_then(|name| callers.get(name));
        unvisited.extend(own.into_iter().flatten().filter(|&&caller| !std::mem::replace(&mut locking[caller], true)));
    }

    let mut result = String::with_capacity(ir.len());
    for (function, locks) in all.iter().zip(locking) {
        for line in function.split_inclusive('\n') {
            if locks && line.starts_with("  br ") && line.contains(", !llvm.loop ") {
                result += &format!("  call void {BARRIER}\n");
            }
            result += line;
        }
    }
    if !ir.contains(BARRIER) {
        result += &format!("declare void {BARRIER}\n");
    }
    result
}

/// Makes each loop of optimized `ir` sleep if it goes on for long, and only another thread can end it.
///
/// The virtual GPU finds most such loops itself, as they come back to the same registers. These are the rest, which
/// count their tries.
pub fn mark_waits(ir: &str) -> String {
    let may_wait = |function: &str| {
        [" cmpxchg ", " atomicrmw ", " load volatile ", " load atomic "].iter().any(|it| function.contains(it))
    };
    let marked = |function: &'_ str| if may_wait(function) { mark_function(function) } else { function.to_owned() };
    functions(ir).into_iter().map(marked).collect::<String>() + COUNT_TRY
}

/// A block's label, and the numbers of its lines.
struct Block<'a> {
    label: &'a str,
    lines: std::ops::Range<usize>,
    predecessors: Vec<&'a str>,
}

fn mark_function(function: &str) -> String {
    let lines: Vec<&str> = function.split_inclusive('\n').collect();
    let mut blocks: BTreeMap<&str, Block<'_>> = BTreeMap::new();
    for (number, line) in lines.iter().enumerate() {
        // The first block has no such line, so a search backwards that reaches it fails.
        if let Some((label, predecessors)) = line.split_once("; preds = ").filter(|_| !line.starts_with(' ')) {
            let label = label.trim_end().trim_end_matches(':');
            let length = lines[number + 1..].iter().take_while(|line| line.starts_with(' ')).count();
            let predecessors = names(predecessors, '%').collect();
            blocks.insert(label, Block { label, lines: number + 1..number + 1 + length, predecessors });
        }
    }
    let mut additions = BTreeMap::new();
    for header in blocks.values() {
        let phis = lines[header.lines.clone()].iter().take_while(|line| line.contains(" = phi ")).count();
        let body = if phis == 0 { BTreeSet::new() } else { loop_at(header, &blocks) };
        let carried = header.lines.start..header.lines.start + phis;
        let numbers = body.iter().flat_map(|label| blocks[label].lines.clone());
        let Some(poll) = awaited_access(numbers.map(|number| (lines[number], carried.contains(&number)))) else {
            continue;
        };
        let (tries, place) = (format!("%tries.{}", header.label), poll.split(", ").find(|it| it.starts_with("!dbg ")));
        let incoming = header.predecessors.iter().map(|label| match body.contains(label) {
            true => format!("[ {tries}.next, %{label} ]"),
            false => format!("[ 0, %{label} ]"),
        });
        let (incoming, place) =
            (incoming.collect::<Vec<_>>().join(", "), place.map(|it| format!(", {}", it.trim_end())));
        let count = format!("  {tries} = phi i32 {incoming}\n  {tries}.next = add i32 {tries}, 1\n");
        let call = format!("  call void @lanedb.count_try(i32 {tries}){}\n", place.unwrap_or_default());
        additions.insert(carried.end, count + &call);
    }
    lines.iter().enumerate().flat_map(|(number, line)| [additions.get(&number).map_or("", |it| it), line]).collect()
}

/// The labels of the blocks in the small loop that `header` begins, or none.
fn loop_at<'a>(header: &Block<'a>, blocks: &BTreeMap<&'a str, Block<'a>>) -> BTreeSet<&'a str> {
    let leading_back_from = |&latch: &&'a str| {
        let (mut body, mut unvisited) = (BTreeSet::from([header.label]), vec![latch]);
        while let Some(label) = unvisited.pop() {
            if body.insert(label) {
                unvisited.extend(&blocks.get(label).filter(|_| body.len() <= LARGEST_LOOP)?.predecessors);
            }
        }
        Some(body)
    };
    header.predecessors.iter().filter_map(leading_back_from).flatten().collect()
}

/// The access that a loop waits on, if it changes no memory meanwhile, and its branches depend on nothing that it
/// carries from one round to the next. Each of its lines comes with whether it is such a value.
fn awaited_access<'a>(lines: impl Iterator<Item = (&'a str, bool)>) -> Option<&'a str> {
    let (mut definitions, mut unvisited) = (BTreeMap::new(), Vec::new());
    for (line, is_carried) in lines {
        let named = line.strip_prefix("  %").and_then(|rest| rest.split_once(" = "));
        let operation = named.map_or(line.trim_start(), |(_, operation)| operation).trim_start_matches("tail ");
        let is_pure_call = operation.contains(" @llvm.") && !operation.contains(" @llvm.mem");
        match operation.split(' ').next()? {
            "store" | "switch" => return None,
            "call" if !is_pure_call && !operation.contains(" asm ") => return None,
            "atomicrmw" if !operation.contains(" xchg ") && !operation.contains(" 0 syncscope") => return None,
            "br" if operation.starts_with("br i1 %") => unvisited.extend(names(operation, '%').next()),
            _ => definitions.extend(named.map(|(name, _)| (name, (operation, is_carried)))),
        }
    }
    let mut poll = None;
    while let Some(name) = unvisited.pop() {
        let Some((operation, is_carried)) = definitions.remove(name) else { continue };
        if is_carried || operation.starts_with("call ") {
            return None;
        }
        if ["cmpxchg ", "atomicrmw ", "load volatile ", "load atomic "].iter().any(|it| operation.starts_with(it)) {
            poll = Some(operation);
        }
        unvisited.extend(names(operation, '%'));
    }
    poll
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_loop_is_a_wait_only_if_nothing_of_its_own_can_end_it() {
        let is_marked = |middle: &str| {
            let ir = format!(
                "\ndefine void @f(ptr %0) {{\n  br label %2\n\n2:    ; preds = %2, %1\n  \
                 %3 = phi i32 [ 0, %1 ], [ %4, %2 ]\n  %4 = add i32 %3, 1\n  \
                 %5 = load volatile i32, ptr %0, align 4, !dbg !7\n  {middle}\n  \
                 br i1 %6, label %7, label %2\n\n7:    ; preds = %2\n  ret void\n}}\n"
            );
            super::mark_waits(&ir).contains("%tries.2 = phi i32 [ %tries.2.next, %2 ], [ 0, %1 ]")
        };
        assert!(is_marked("%6 = icmp eq i32 %5, 1"));
        assert!(!is_marked("%6 = icmp eq i32 %5, %4"));
        assert!(!is_marked("%6 = icmp eq i32 %5, 1\n  store i32 %4, ptr %0, align 4"));
    }
}
