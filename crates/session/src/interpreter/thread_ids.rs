//! Lists of threads as the user writes them: `3`, `2.3`, `1.2-4`, `2.*`, `$inferior.$thread`.

use std::ops::RangeInclusive;

use lanedb_engine::Thread;
use lanedb_expr::Expression;

use super::Session;
use super::arguments::split_word;
use crate::error::{Result, bail, error};

/// Some threads of one inferior.
pub struct ThreadRange {
    pub inferior: u32,
    /// Their numbers in it. `None` is `*`.
    pub numbers: Option<RangeInclusive<u32>>,
}

impl ThreadRange {
    pub fn contains(&self, thread: &Thread) -> bool {
        thread.inferior.0 == self.inferior
            && self.numbers.as_ref().is_none_or(|numbers| numbers.contains(&thread.local))
    }

    /// Reads the first word of `text`. An error quotes all of it.
    fn parse(session: &Session, text: &str) -> Result<ThreadRange> {
        let invalid = || error!("Invalid thread ID: {text}");
        let number = |word: &str| {
            let is_variable =
                word.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
            let value = match word.parse::<u32>() {
                Ok(number) => number.into(),
                Err(_) if !is_variable => return Err(invalid()),
                Err(_) => (session.debugger)
                    .evaluate(|evaluator| -> Result<_> {
                        let value = evaluator.evaluate(&Expression::parse(word)?)?;
                        Ok(evaluator.integer(&value)?)
                    })
                    .map_err(|_| error!("Convenience variable must have integer value.\n{}", invalid()))?,
            };
            u32::try_from(value).map_err(|_| if value < 0 { error!("negative value: {text}") } else { invalid() })
        };
        let word = split_word(text).0;
        let (inferior, threads) = match word.split_once('.') {
            Some((inferior, threads)) => (number(inferior)?, threads),
            None => (session.debugger.current_inferior().0, word),
        };
        let numbers = match threads.split_once('-') {
            _ if threads == "*" => return Ok(ThreadRange { inferior, numbers: None }),
            None => number(threads).map(|only| only..=only)?,
            Some(("", _)) => bail!("negative value"),
            Some((_, "" | "*")) => bail!("inverted range"),
            Some((first, last)) => number(first)?..=number(last)?,
        };
        match *numbers.start() {
            _ if numbers.is_empty() => bail!("inverted range"),
            0 => Err(invalid()),
            _ => Ok(ThreadRange { inferior, numbers: Some(numbers) }),
        }
    }
}

/// Reads thread ids as far as they go, and gives the rest too.
pub fn take<'a>(session: &Session, mut text: &'a str) -> Result<(Vec<ThreadRange>, &'a str)> {
    let mut ranges = Vec::new();
    while text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '$' | '*')) {
        ranges.push(ThreadRange::parse(session, text)?);
        text = split_word(text).1;
    }
    Ok((ranges, text))
}

/// The one thread that `text` names.
pub fn single(session: &Session, text: &str) -> Result<Thread> {
    let range = match take(session, text) {
        Ok((mut ranges, "")) if ranges.len() == 1 => ranges.pop(),
        // Without an inferior, any expression will do.
        _ if text.contains('.') => None,
        _ => super::arguments::number(session, text)
            .ok()
            .and_then(|number| ThreadRange::parse(session, &number.to_string()).ok()),
    };
    let range = range.filter(|range| range.numbers.as_ref().is_some_and(|numbers| numbers.start() == numbers.end()));
    let range = range.ok_or_else(|| error!("Invalid thread ID: {text}"))?;
    let ended = session.selected_thread().ok().filter(|thread| thread.exited);
    let found = session.debugger.threads().into_iter().chain(ended).find(|thread| range.contains(thread));
    let number = range.numbers.as_ref().map_or(0, |numbers| *numbers.start());
    found.ok_or_else(|| match text.contains('.') {
        true => error!("Unknown thread {}.{number}.", range.inferior),
        false => error!("Unknown thread {}.", session.qualified(range.inferior, number)),
    })
}
