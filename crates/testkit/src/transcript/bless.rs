//! Rewriting a transcript to expect what really happened.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use regex_lite::{Captures, Regex};

use super::pattern::{ANY_TEXT, Edit, Markers};
use super::script::{START, Script, Step};

/// New lines for a range of a transcript's lines.
pub type Correction = (Range<usize>, Vec<String>);

/// Keeps the patterns that matched, wildcards and all, and turns the other lines of output into new ones.
pub fn correct(script: &Script, step: &Step, edits: &[Edit], lines: &[&str], markers: &Markers) -> Correction {
    let corrected = edits.iter().filter_map(|&edit| match edit {
        // Blank lines after the span stay in the file anyway.
        Edit::Kept(index) => (index < step.span.len()).then(|| step.expected[index].clone()),
        Edit::Missing(_) => None,
        Edit::Extra(index) => Some(generalize(lines[index], markers)),
    });
    let start = script.lacks_start(step).then(|| START.to_owned());
    (step.span.clone(), start.into_iter().chain(corrected).collect())
}

pub fn rewrite(script: &Script, corrections: Vec<Correction>) -> Result<()> {
    let mut lines = script.lines.clone();
    for (span, corrected) in corrections.into_iter().rev() {
        lines.splice(span, corrected);
    }
    Ok(std::fs::write(&script.path, lines.join("\n") + "\n")?)
}

/// Hides what changes between runs, machines and edits of the program.
fn generalize(line: &str, markers: &Markers) -> String {
    static UNSTABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(0x)[0-9a-f]{4,}|(process |LWP )\d+|(^|[ `'\x22])/[\w./-]+/").expect("it is valid")
    });
    static LINE_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\.[a-z]+:|[Ll]ine )(\d+)|^(\d+)(\t)").expect("it is valid"));
    let line = UNSTABLE.replace_all(line, format!("$1$2$3{ANY_TEXT}"));
    let named = LINE_NUMBER.replace_all(&line, |found: &Captures<'_>| {
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        let name = [part(2), part(3)].concat().parse().ok().and_then(|number| markers.name(number));
        name.map_or_else(|| found[0].to_owned(), |name| [part(1), &name, part(4)].concat())
    });
    named.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_folders_and_marked_lines_are_generalized() {
        let markers = Markers([("sum".to_owned(), 12)].into());
        let line = "f (p=0x7ffe0010, q=0x0) at /home/me/a.hip:13, process 77";
        assert_eq!(generalize(line, &markers), "f (p=0x[..], q=0x0) at [..]a.hip:@sum+1, process [..]");
        assert_eq!(generalize("12\tx += 1;", &markers), "@sum\tx += 1;");
    }
}
