//! Pieces of argument syntax that several commands share.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use lanedb_expr::{Expression, Numeric};
use regex_lite::Regex;

use crate::error::{Result, bail, error};
use crate::interpreter::Session;

/// The first word, and the rest with no space before it.
pub fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// Takes the options at the start of `text` that are among `known`, or abbreviate just one of them. `--` ends them.
pub fn take_options<'a>(mut text: &'a str, known: &[&'static str]) -> (Vec<&'static str>, &'a str) {
    let mut found = Vec::new();
    loop {
        let (word, rest) = split_word(text);
        if word == "--" {
            return (found, rest);
        }
        let matching: Vec<_> = known.iter().filter(|option| word.len() > 1 && option.starts_with(word)).collect();
        match (known.iter().find(|option| **option == word), &matching[..]) {
            (Some(option), _) | (None, &[option]) => found.push(option),
            _ => return (found, text),
        }
        text = rest;
    }
}

/// Takes a trailing `&`, and says whether there was one.
pub fn take_background(text: &str) -> (&str, bool) {
    text.strip_suffix('&').map_or((text, false), |rest| (rest.trim_end(), true))
}

/// Splits at white space, but for that in quotes or after a backslash.
pub fn split_quoted(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| error!("Unterminated quoted string."))
}

/// A file's name as typed: perhaps quoted, perhaps starting with `~/`. Spaces need no quotes.
pub fn path(text: &str) -> PathBuf {
    let unquoted = split_quoted(text).ok().filter(|words| words.len() == 1).and_then(|mut words| words.pop());
    let name = unquoted.unwrap_or_else(|| text.to_owned());
    match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => name.into(),
    }
}

/// Numbers and ranges, such as `1 3-5 $n`.
#[derive(Default)]
pub struct NumberList(Vec<RangeInclusive<u32>>);

impl NumberList {
    /// Reads the whole of `text`.
    pub fn parse(session: &Session, text: &str) -> Result<NumberList> {
        match NumberList::take(session, text)? {
            (list, "") => Ok(list),
            _ => bail!("Arguments must be numbers or '$' variables."),
        }
    }

    /// Reads numbers and ranges as far as they go, and gives the rest too.
    pub fn take<'a>(session: &Session, mut text: &'a str) -> Result<(NumberList, &'a str)> {
        let mut ranges = Vec::new();
        loop {
            let (word, rest) = split_word(text);
            if word.strip_prefix('-').is_some_and(|tail| tail.starts_with(|c: char| c.is_ascii_digit())) {
                bail!("negative value");
            }
            if !word.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
                return Ok((NumberList(ranges), text));
            }
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let range = number(session, first)?..=number(session, last)?;
            if range.is_empty() {
                bail!("inverted range");
            }
            ranges.push(range);
            text = rest;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `number` is listed. An empty list selects everything.
    pub fn selects(&self, number: u32) -> bool {
        self.is_empty() || self.0.iter().any(|range| range.contains(&number))
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }
}

/// A breakpoint's, thread's or lane's number, or an expression that gives one.
pub fn number(session: &Session, text: &str) -> Result<u32> {
    let expression = Expression::parse(text)?;
    let value = session.debugger.evaluate(|evaluator| -> Result<_> {
        let value = evaluator.evaluate(&expression)?;
        if text.starts_with('$') && !matches!(Numeric::of(value.ty()), Some(Numeric::Integer { .. })) {
            bail!("Convenience variable must have integer value.");
        }
        Ok(evaluator.integer(&value)?)
    })?;
    u32::try_from(value).map_err(|_| if value < 0 { error!("negative value") } else { error!("Number too large.") })
}

/// A number that isn't negative, or `None` for the word `none` or the start of it.
pub fn number_or(session: &mut Session, text: &str, none: &str) -> Result<Option<u64>> {
    match text {
        "" => bail!("Argument required (integer to set it to, or \"{none}\")."),
        _ if none.starts_with(text) => Ok(None),
        _ => match session.integer(text)? {
            -1 if none == "unlimited" => Ok(None),
            number => u64::try_from(number).map(Some).map_err(|_| error!("integer {number} out of range")),
        },
    }
}

/// Rising numbers with their runs folded: `1-10 13`.
pub fn fold_runs(numbers: impl IntoIterator<Item = u32>) -> String {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == number => *last = number,
            _ => runs.push((number, number)),
        }
    }
    let text = |&(first, last): &(u32, u32)| if first == last { first.to_string() } else { format!("{first}-{last}") };
    runs.iter().map(text).collect::<Vec<_>>().join(" ")
}

/// A regular expression in GDB's dialect, where parentheses, braces and `|` are plain unless escaped.
pub fn basic_regex(text: &str) -> Result<Regex> {
    if text.is_empty() {
        bail!("Command requires an argument.");
    }
    let (mut pattern, mut characters) = (String::new(), text.chars());
    let is_swapped = |character| "(){}|".contains(character);
    while let Some(character) = characters.next() {
        match (character, characters.clone().next()) {
            ('\\', Some(next)) if is_swapped(next) => pattern.extend(characters.next()),
            ('\\', Some(_)) => pattern.extend([character].into_iter().chain(characters.next())),
            _ if is_swapped(character) => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    Regex::new(&pattern).map_err(|error| error!("Invalid regexp ({error}): {text}"))
}
