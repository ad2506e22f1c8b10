//! What may follow a breakpoint's location or a watchpoint's expression.

use lanedb_engine::BreakpointRequest;
use lanedb_expr::Expression;

use crate::error::{Result, bail};
use crate::interpreter::{Session, thread_ids};

/// Takes `thread N`, `-force-condition` and `if CONDITION` from the end of `text` into `request`, in any order, and
/// gives what is before them.
pub fn take_restrictions<'a>(session: &Session, text: &'a str, request: &mut BreakpointRequest) -> Result<&'a str> {
    let is_keyword = |&index: &usize| {
        text[..index].chars().next_back().is_none_or(char::is_whitespace)
            && text[index + "if".len()..].starts_with(|next: char| next.is_whitespace() || next == '(')
    };
    let (subject, condition) = match text.match_indices("if").map(|(index, _)| index).find(is_keyword) {
        Some(index) => (&text[..index], Some(&text[index + "if".len()..])),
        None => (text, None),
    };
    let subject = take_keywords(session, subject, subject.starts_with('*'), request)?;
    let condition = condition.map(|condition| take_keywords(session, condition, true, request)).transpose()?;
    request.condition = condition.map(Expression::parse).transpose()?;
    Ok(subject)
}

fn split_last_word(text: &str) -> (&str, &str) {
    let (before, word) = text.trim().rsplit_once(char::is_whitespace).unwrap_or(("", text.trim()));
    (before.trim_end(), word)
}

/// Takes the keywords at the end of `text`. After an expression they may be cut short.
fn take_keywords<'a>(
    session: &Session,
    mut text: &'a str,
    is_expression: bool,
    request: &mut BreakpointRequest,
) -> Result<&'a str> {
    loop {
        let (before, last) = split_last_word(text);
        let (subject, word) = split_last_word(before);
        let is_number = last.starts_with(|first: char| first.is_ascii_digit() || first == '$');
        let names = |keyword: &str| word == keyword || (is_expression && !word.is_empty() && keyword.starts_with(word));
        // In `x -f` the end is a subtraction, unless it follows another keyword.
        let forces = last == "-force-condition"
            || (last.len() > 1 && "-force-condition".starts_with(last) && follows_keyword(subject, word));
        text = match () {
            () if forces => {
                request.forces_condition = true;
                before
            }
            () if names("thread") && is_number => {
                if request.thread.replace(thread_ids::single(session, last)?.number).is_some() {
                    bail!("You can specify only one thread.");
                }
                subject
            }
            () if word == "thread" && !is_expression => bail!("Invalid thread ID: {last}"),
            () if names("task") && is_number => bail!("Unknown task {last}."),
            () => return Ok(text.trim()),
        };
    }
}

/// Whether `number` is the argument of a keyword that ends `text`.
fn follows_keyword(text: &str, number: &str) -> bool {
    let word = split_last_word(text).1;
    number.starts_with(|first: char| first.is_ascii_digit())
        && !word.is_empty()
        && ["thread", "task"].iter().any(|keyword| keyword.starts_with(word))
}
