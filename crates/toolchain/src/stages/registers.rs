//! Keeps in registers the variables of unoptimized code that can have no bug for the checker to find.
//!
//! Those are the numbers and pointers that are set where they are declared, and whose address is never taken. Loading
//! and storing them is most of what unoptimized code does. All else stays as it was: every other access is made, in
//! order, at its own line. The variables that move are described no more, so this is not for a debugger.

use std::collections::HashMap;

/// Stands for `optnone` while LLVM's `mem2reg` runs, which would skip every function that has that.
pub const UNOPTIMIZED: &str = " \"lanedb-optnone\"";

/// A stack slot, as far as its function has been read.
struct Slot<'a> {
    kind: &'a str,
    /// The blocks in which it is declared, and first accessed.
    declared_in: Option<u32>,
    first_used_in: Option<u32>,
    is_read: bool,
    must_stay: bool,
}

/// Gives IR in which `mem2reg` will promote just those variables.
pub fn choose(ir: &str) -> String {
    let (mut result, mut lines) = (String::with_capacity(ir.len()), ir.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        result += &if line.starts_with("attributes ") { line.replace(" optnone", UNOPTIMIZED) } else { line.into() };
        if !line.starts_with("define ") {
            continue;
        }
        let body: Vec<&str> = lines.by_ref().take_while(|line| line.trim_end() != "}").collect();
        let slots = slots_of(&body);
        let moves = |name: &str| {
            slots.get(name).is_some_and(|it| !it.must_stay && it.is_read && it.declared_in == it.first_used_in)
        };
        for line in body.into_iter().filter(|line| !declared_by(line).is_some_and(moves)) {
            result += line;
            // A use that is no load or store pins it, and costs nothing.
            if let Some((name, _)) = allocated_by(line).filter(|(name, _)| !moves(name)) {
                result += &format!("  %pinned.{} = ptrtoint ptr addrspace(5) {name} to i32\n", &name[1..]);
            }
        }
        result += "}\n";
    }
    result
}

fn allocated_by(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start().split_once(" = alloca ")?;
    Some((name, rest.split_once(", align ")?.0))
}

fn declared_by(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix("#dbg_declare(ptr addrspace(5) ")?.split(',').next()
}

fn slots_of<'a>(body: &[&'a str]) -> HashMap<&'a str, Slot<'a>> {
    let (mut slots, mut block) = (HashMap::new(), 0);
    for &line in body {
        block += u32::from(line.starts_with(|first: char| !first.is_whitespace()));
        if let Some((name, kind)) = allocated_by(line) {
            let must_stay = kind.starts_with(['[', '{', '%']);
            slots.insert(name, Slot { kind, declared_in: None, first_used_in: None, is_read: false, must_stay });
            continue;
        }
        if let Some(name) = declared_by(line) {
            slots.entry(name).and_modify(|slot| slot.declared_in = Some(block));
            continue;
        }
        let operation = line.split_once(" = ").map_or(line.trim_start(), |(_, operation)| operation);
        for name in operation.split([' ', ',', '(', ')', '\n']) {
            let Some(slot) = slots.get_mut(name) else { continue };
            let Some((before, _)) = operation.split_once(&format!(", ptr addrspace(5) {name}, align ")) else {
                slot.must_stay = true;
                continue;
            };
            let is_load = before.strip_prefix("load ") == Some(slot.kind);
            let stored = before.strip_prefix("store ").and_then(|rest| rest.strip_prefix(slot.kind));
            let is_store = stored.is_some_and(|value| value.starts_with(' ') && !value.ends_with(name));
            slot.must_stay |= !(is_store || is_load && slot.first_used_in.is_some());
            slot.is_read |= is_load;
            slot.first_used_in.get_or_insert(block);
        }
    }
    slots
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_stays_in_memory_unless_it_is_surely_set_and_is_only_loaded_and_stored() {
        let slot = |name: &str| {
            format!("  %{name} = alloca i32, align 4, addrspace(5)\n    #dbg_declare(ptr addrspace(5) %{name}, !1)\n")
        };
        let store = |name: &str| format!("  store i32 0, ptr addrspace(5) %{name}, align 4\n");
        let load = |name: &str| format!("  %v = load i32, ptr addrspace(5) %{name}, align 4\n");
        let names = ["set", "late", "unset", "lent", "unread"];
        let lend = "  call void @g(ptr addrspace(5) %lent)\n1:\n".to_owned();
        let first = [names.map(slot).concat(), ["set", "lent", "unread"].map(store).concat(), load("unset"), lend];
        let second = [["late", "unset"].map(store).concat(), ["set", "late", "lent"].map(load).concat()];
        let result = super::choose(&format!("define void @f() {{\n{}{}}}\n", first.concat(), second.concat()));
        assert_eq!(names.map(|name| result.contains(&format!("%pinned.{name} "))), [false, true, true, true, true]);
        assert_eq!(result.matches("#dbg_declare").count(), 4);
    }
}
