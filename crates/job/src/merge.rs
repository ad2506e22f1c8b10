//! Puts equal answers under one label.

use std::sync::LazyLock;

use lanedb_session::fold_runs;
use regex_lite::Regex;

/// What differs between ranks that are at the same place: process and thread ids, history numbers, and a frame's
/// address and arguments. In each match it is the one group.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?:process|LWP) (\d+)",
        r"Thread (0x[0-9a-f]+)",
        r"^\$(\d+) = ",
        r"(0x[0-9a-f]{16}) in ",
        r" \((\w+=.*)\) (?:at|from) ",
    ];
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("the patterns are valid")
});

/// Rising ranks with their runs folded: `0,2-3`.
pub fn rank_list(ranks: impl IntoIterator<Item = u32>) -> String {
    fold_runs(ranks).replace(' ', ",")
}

/// The pieces of `text`, of which every second is incidental.
fn split(text: &str) -> Vec<&str> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    for found in INCIDENTAL.captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next()) {
        pieces.extend([&text[end..found.start()], found.as_str()]);
        end = found.end();
    }
    pieces.push(&text[end..]);
    pieces
}

/// The answers of rising ranks, with a label before each line. Those that differ only incidentally are shown once, with
/// `...` for what differs.
pub fn merge<'a>(answers: impl IntoIterator<Item = (u32, &'a str)>) -> String {
    let mut groups: Vec<(Vec<u32>, &str, Vec<&str>)> = Vec::new();
    for (rank, text) in answers {
        if let Some((ranks, ..)) = groups.iter_mut().find(|(_, first, _)| *first == text) {
            ranks.push(rank);
            continue;
        }
        let pieces = split(text);
        match groups.iter_mut().find(|(_, _, other)| other.iter().step_by(2).eq(pieces.iter().step_by(2))) {
            Some((ranks, _, shown)) => {
                ranks.push(rank);
                shown.iter_mut().zip(pieces).filter(|(one, other)| **one != *other).for_each(|(one, _)| *one = "...");
            }
            None => groups.push((vec![rank], text, pieces)),
        }
    }
    let mut merged = String::new();
    for (ranks, _, pieces) in groups {
        let label = rank_list(ranks);
        merged
            .extend(pieces.concat().lines().filter(|line| !line.is_empty()).map(|line| format!("[{label}] {line}\n")));
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_incidental_differences_are_merged() {
        let values = [(0, "$1 = 8\n"), (1, "$1 = 0\n"), (2, "$2 = 8\n"), (3, "$1 = 8\n"), (4, "")];
        assert_eq!(merge(values), "[0,2-3] $... = 8\n[1] $1 = 0\n");
        let stops = [(0, "\nf (rank=0) at a.c:3\n"), (1, "\nf (rank=1) at a.c:3\n"), (2, "\nf (rank=2) at a.c:4\n")];
        assert_eq!(merge(stops), "[0-1] f (...) at a.c:3\n[2] f (rank=2) at a.c:4\n");
    }
}
