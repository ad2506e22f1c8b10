//! Makes an assignment to some components of a vector in global or local memory store just those.
//!
//! For `out[i].y = 1`, clang loads the whole vector and stores it back, which the checker would take for the program's
//! own read of a buffer that may be write-only, and for its own write of the other components.

use std::fmt::Write;

use super::evidence::operands;

pub fn split_stores(ir: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for line in ir.lines() {
        // A shuffle that widens the new value may come between the load and the change.
        let start = lines.len().saturating_sub(3);
        let split = (start..lines.len()).find_map(|at| Some((at, split(&lines[at], lines.last()?, line)?)));
        match split {
            Some((at, [load, stores])) => {
                lines[at] = load;
                lines.push(stores);
            }
            None => lines.push(line.to_owned()),
        }
    }
    lines.join("\n") + "\n"
}

/// What is to stand for `load` and for `store`, if the three lines are such an assignment.
fn split(load: &str, change: &str, store: &str) -> Option<[String; 2]> {
    let [value, pointer, alignment, place] =
        operands(store.strip_prefix("  store ").filter(|it| it.starts_with('<'))?)[..]
    else {
        return None;
    };
    let (kind, new) = value.rsplit_once(' ').filter(|_| !pointer.starts_with("ptr addrspace(5)"))?;
    let old = load.strip_suffix(&format!(" = load {kind}, {pointer}, {alignment}, {place}"))?.trim_start();
    let (operation, list) = change.strip_prefix(&format!("  {new} = "))?.split_once(' ')?;
    let [first, _, choice, _] = operands(list)[..] else { return None };
    let changed: Vec<String> = match operation {
        _ if first != format!("{kind} {old}") => return None,
        "insertelement" => vec![choice.to_owned()],
        "shufflevector" => {
            let sources = operands(choice.split_once("> <")?.1.strip_suffix('>')?).into_iter();
            let own = sources.enumerate().map(|(index, source)| (format!("i32 {index}"), source));
            own.filter(|(index, source)| index != source && !source.ends_with("poison")).map(|it| it.0).collect()
        }
        _ => return None,
    };
    let element = kind.split_once(" x ")?.1.strip_suffix('>')?;
    let space = pointer.get(..=pointer.find(')')?).filter(|it| it.starts_with("ptr addrspace("))?;
    let mut stores = String::new();
    for (count, index) in changed.iter().enumerate() {
        let name = format!("{}.{count}", &new[1..]);
        let _ = writeln!(stores, "  %component.{name} = extractelement {value}, {index}, {place}");
        let _ = writeln!(stores, "  %at.{name} = getelementptr {element}, {pointer}, {index}, {place}");
        let _ = writeln!(stores, "  store {element} %component.{name}, {space} %at.{name}, {place}");
    }
    Some([format!("  {old} = freeze {kind} zeroinitializer, {place}"), stores.trim_end().to_owned()])
}
