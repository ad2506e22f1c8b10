//! Rules that silence findings, as people type them.

use crate::{Finding, FindingKind, TraceFrame, saved_text};

/// The rules of any number of suppression files.
#[derive(Clone, Debug, Default)]
pub struct Suppressions(Vec<Rule>);

#[derive(Clone, Debug)]
struct Rule {
    /// `None` is every kind.
    kind: Option<FindingKind>,
    pattern: String,
}

/// A line of a suppression file that isn't a rule.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadSuppression {
    line: usize,
    problem: String,
}

impl Suppressions {
    /// Adds the rules of a file: lines of `KIND:PATTERN`, with `#` comments.
    pub fn add_file(&mut self, bytes: &[u8]) -> Result<(), BadSuppression> {
        for (line, number) in saved_text(bytes).lines().zip(1..) {
            let line = without_comment(line).trim();
            if !line.is_empty() {
                self.0.push(Rule::parse(line).map_err(|problem| BadSuppression { line: number, problem })?);
            }
        }
        Ok(())
    }

    /// Whether a rule of the finding's kind names a frame on either of its sides.
    pub fn silence(&self, finding: &Finding) -> bool {
        let frames = || std::iter::once(&finding.culprit).chain(&finding.other).flat_map(|party| &party.trace.frames);
        let mut rules = self.0.iter().filter(|rule| rule.kind.is_none_or(|kind| kind == finding.kind));
        rules.any(|rule| frames().any(|frame| rule.names(frame)))
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Rule, String> {
        let is_separator = |character: char| character == ':' || character.is_whitespace();
        let (name, pattern) = line.split_once(is_separator).unwrap_or((line, ""));
        let name = name.to_lowercase().replace('_', "-").replace("uninitialised", "uninitialized");
        let kind = FindingKind::ALL.into_iter().find(|kind| kind.name() == name);
        if kind.is_none() && name != "*" {
            let kinds = FindingKind::ALL.map(FindingKind::name).join(", ");
            return Err(format!("`{}` is not a kind of finding; the kinds are {kinds} and *", name.escape_debug()));
        }
        match pattern.trim_start_matches(is_separator) {
            "" => Err(format!("a function, a file or FILE:LINE must follow `{name}:`")),
            pattern => Ok(Rule { kind, pattern: pattern.to_owned() }),
        }
    }

    fn names(&self, frame: &TraceFrame) -> bool {
        let pattern = self.pattern.as_str();
        let (file, line) = match pattern.rsplit_once(':').map(|(file, line)| (file, line.trim().parse::<u32>())) {
            Some((file, Ok(line))) => (file.trim_end(), Some(line)),
            _ => (pattern, None),
        };
        let in_file = frame.source.as_ref().is_some_and(|source| {
            let path = source.path.to_string_lossy();
            line.is_none_or(|line| line == source.line)
                && (file == source.file || matches_tail(file.trim_start_matches("./"), &path, "/"))
        });
        in_file || names_function(pattern, &frame.function)
    }
}

/// Whether `pattern`, in which `*` is any text, names a function with or without its scopes and template arguments.
pub fn names_function(pattern: &str, function: &str) -> bool {
    let mut depth = 0_usize;
    let outside_brackets = |character: &char| {
        depth += usize::from(*character == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(*character == '>'));
        is_outside
    };
    let bare: String = function.chars().filter(outside_brackets).collect();
    matches_tail(pattern, function, "::") || matches_tail(pattern, &bare, "::")
}

/// Whether `pattern` matches all of `text`, or all that follows some `separator`.
fn matches_tail(pattern: &str, text: &str, separator: &str) -> bool {
    matches(pattern, text)
        || text.match_indices(separator).any(|(at, _)| matches(pattern, &text[at + separator.len()..]))
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

/// A `#` starts a comment at the start of a word. Elsewhere it is part of a name, as in `{lambda()#1}`.
fn without_comment(line: &str) -> &str {
    let starts_word = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    line.match_indices('#').map(|(at, _)| at).find(starts_word).map_or(line, |at| &line[..at])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Party, SourcePosition, Trace};

    fn silences(file: impl AsRef<[u8]>) -> bool {
        let source =
            SourcePosition { file: "a b.hip".into(), path: "/home/é/src/a b.hip".into(), line: 12, column: 3 };
        let frames = vec![TraceFrame { function: "ns::Scan<int, 4>::step<true>".into(), source: Some(source) }];
        let culprit = Party { action: "read".into(), thread: None, trace: Trace { frames, ..Trace::default() }.into() };
        let mut suppressions = Suppressions::default();
        suppressions.add_file(file.as_ref()).unwrap();
        suppressions.silence(&Finding::new(FindingKind::Race, String::new(), culprit))
    }

    #[test]
    fn a_rule_names_a_function_a_file_or_a_line() {
        for rule in ["race:step", "race:Scan::step", "race:ns::*", "*:a b.hip", "race:src/*.hip:12", "race:*/é/*"] {
            assert!(silences(rule), "{rule}");
        }
        for rule in ["race:tep", "race:Scan", "nan:step", "race:b.hip", "race:a b.hip:13", "# race:step"] {
            assert!(!silences(rule), "{rule}");
        }
    }

    #[test]
    fn files_are_read_as_editors_save_them() {
        let text = "\u{feff}# intended\r\n\r\n  Race : step\t # see above \r\n";
        assert!(silences(text));
        assert!(silences(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()));
        assert!(silences(b"# caf\xe9\nrace step"));
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = |text: &str| Suppressions::default().add_file(text.as_bytes()).unwrap_err().to_string();
        assert!(error("\r\nrase:step").starts_with("line 2: `rase` is not a kind"));
        assert!(error("race:").starts_with("line 1: a function"));
    }
}
