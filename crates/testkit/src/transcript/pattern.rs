//! Comparing output with patterns: `[..]` is any text in a line, and a line of `...` is any number of lines.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

pub const ANY_TEXT: &str = "[..]";
const ANY_LINES: &str = "...";

/// The line that each `// @marker` of the program is on.
#[derive(Default)]
pub struct Markers(pub BTreeMap<String, u32>);

impl Markers {
    /// Replaces `@marker` and `@marker+1` by line numbers, except in the comment of a source line.
    pub fn expand(&self, line: &str) -> String {
        static USE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(// |/\* |# )?@(\w+(?:-[A-Za-z]\w*)*)([+-]\d+)?").expect("it is valid"));
        let number = |found: &Captures<'_>| {
            let offset = found.get(3).map_or(Some(0), |offset| offset.as_str().parse().ok())?;
            self.0.get(&found[2]).filter(|_| found.get(1).is_none())?.checked_add_signed(offset)
        };
        USE.replace_all(line, |found: &Captures<'_>| number(found).map_or(found[0].to_owned(), |n| n.to_string()))
            .into_owned()
    }

    /// Names a line by the marker on it or just before it.
    pub fn name(&self, line: u32) -> Option<String> {
        let (name, marked) = self.0.iter().filter(|(_, marked)| **marked <= line).max_by_key(|(_, marked)| **marked)?;
        match line - marked {
            0 => Some(format!("@{name}")),
            offset @ 1..=9 => Some(format!("@{name}+{offset}")),
            _ => None,
        }
    }
}

/// How a line of a comparison came out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// The pattern with this index matched.
    Kept(usize),
    /// The pattern with this index matched nothing.
    Missing(usize),
    /// The output line with this index matched no pattern.
    Extra(usize),
}

/// The lines of `output` that a comparison looks at. Blank lines and trailing spaces never count.
pub fn significant_lines(output: &str) -> Vec<&str> {
    output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

pub fn all_kept(edits: &[Edit]) -> bool {
    edits.iter().all(|edit| matches!(edit, Edit::Kept(_)))
}

/// The fewest edits that make `patterns` match `lines`.
pub fn compare(patterns: &[String], lines: &[&str]) -> Vec<Edit> {
    // The move from each pair of positions: its cost to the end, its edit, and how far it goes in each.
    let mut best = vec![vec![(0_usize, None, 0, 0); lines.len() + 1]; patterns.len() + 1];
    for p in (0..=patterns.len()).rev() {
        for l in (0..=lines.len()).rev() {
            let (pattern, line) = (patterns.get(p).map(|pattern| pattern.trim_end()), lines.get(l));
            let is_optional = matches!(pattern, Some("" | ANY_LINES));
            let is_match = pattern.zip(line).is_some_and(|(pattern, line)| line_matches(pattern, line));
            let moves = [
                (is_optional, (0, Some(Edit::Kept(p)), 1, 0)),
                (pattern == Some(ANY_LINES) && line.is_some(), (0, None, 0, 1)),
                (is_match, (0, Some(Edit::Kept(p)), 1, 1)),
                (pattern.is_some(), (1, Some(Edit::Missing(p)), 1, 0)),
                (line.is_some(), (1, Some(Edit::Extra(l)), 0, 1)),
            ];
            let possible = moves.into_iter().filter_map(|(possible, step)| possible.then_some(step));
            let priced = possible.map(|(cost, edit, dp, dl)| (cost + best[p + dp][l + dl].0, edit, dp, dl));
            best[p][l] = priced.min_by_key(|step| step.0).unwrap_or_default();
        }
    }
    let (mut p, mut l, mut edits) = (0, 0, Vec::new());
    while p < patterns.len() || l < lines.len() {
        let (_, edit, dp, dl) = best[p][l];
        edits.extend(edit);
        (p, l) = (p + dp, l + dl);
    }
    edits
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(ANY_TEXT) else { return pattern == line };
    let (middle, end) = rest.rsplit_once(ANY_TEXT).unwrap_or(("", rest));
    let between = line.strip_prefix(start).and_then(|line| line.strip_suffix(end));
    between.is_some_and(|between| {
        middle.split(ANY_TEXT).try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edits(patterns: &[&str], output: &str) -> Vec<Edit> {
        compare(&patterns.iter().map(|&line| line.to_owned()).collect::<Vec<_>>(), &significant_lines(output))
    }

    #[test]
    fn wildcards_match_text_and_lines() {
        assert!(all_kept(&edits(&["a[..]c[..]e", "...", "z", "..."], "abcde\n\n1\n2\nz  \n")));
        assert!(!all_kept(&edits(&["a[..]a"], "a")));
        assert!(!all_kept(&edits(&["...", "z"], "z\nmore")));
        assert!(!all_kept(&edits(&[], "anything")));
    }

    #[test]
    fn a_difference_is_confined_to_its_line() {
        let expected = [Edit::Kept(0), Edit::Missing(1), Edit::Extra(1), Edit::Kept(2)];
        assert_eq!(edits(&["a", "b", "c"], "a\nx\nc"), expected);
    }

    #[test]
    fn markers_become_line_numbers_outside_comments() {
        let markers = Markers([("after-load".to_owned(), 12)].into());
        assert_eq!(markers.expand("@after-load\tx = *p@n; // @after-load"), "12\tx = *p@n; // @after-load");
        assert_eq!(markers.expand("a.c:@after-load+2 @after-load-1"), "a.c:14 11");
        assert_eq!(markers.name(14).as_deref(), Some("@after-load+2"));
    }
}
