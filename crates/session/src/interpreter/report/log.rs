//! The messages of breakpoints that print instead of stopping.

use lanedb_engine::{Breakpoint, Hit, Selection};
use lanedb_expr::{Evaluator, Expression};
use lanedb_render::Options;

use crate::error::{Result, bail};
use crate::interpreter::Session;
use crate::output::out;

impl Session {
    /// Prints each message once for each lane that hit its breakpoint.
    pub(super) fn log(&mut self, thread: u32, hits: &[Hit]) -> Result {
        self.keeping_selection(|session| {
            for hit in hits {
                for lane in hit.lanes.iter() {
                    session.debugger.select(Selection { thread, lane, level: 0 })?;
                    let (options, style) = (&session.options.print, &session.options.dprintf);
                    let calls =
                        style.calls && !hit.breakpoint.is_log_point && session.selected_thread()?.position.is_none();
                    if let Some(arguments) = hit.breakpoint.log.as_ref().filter(|_| calls) {
                        let comma = if style.channel.is_empty() { "" } else { ", " };
                        let call = format!("(void) {}({}{comma}{arguments})", style.function, style.channel);
                        let call = Expression::parse(&call)?;
                        session.debugger.evaluate_mut(|evaluator| evaluator.evaluate(&call))?;
                        continue;
                    }
                    let text =
                        session.debugger.evaluate_mut(|evaluator| message(evaluator, &hit.breakpoint, options))?;
                    out!(session, "{text}");
                }
            }
            Ok(())
        })
    }

    /// What `printf` prints when it is given `text`.
    pub(crate) fn formatted_text(&mut self, text: &str) -> Result<String> {
        self.debugger.evaluate_mut(|evaluator| printf(evaluator, text, &self.options.print))
    }
}

/// The message of a breakpoint that is hit inside a called function.
pub(crate) fn format_log(evaluator: &Evaluator<'_>, breakpoint: &Breakpoint) -> String {
    message(evaluator, breakpoint, &Options::default()).unwrap_or_else(|error| format!("<error: {error}>\n"))
}

fn message(evaluator: &Evaluator<'_>, breakpoint: &Breakpoint, options: &Options) -> Result<String> {
    let text = breakpoint.log.as_deref().unwrap_or_default();
    if !breakpoint.is_log_point {
        return printf(evaluator, text, options);
    }
    let value_of = |text: &str| match Expression::parse(text).and_then(|expression| evaluator.evaluate(&expression)) {
        Ok(value) => lanedb_render::value(evaluator, &value, options),
        Err(error) => format!("<error: {error}>"),
    };
    Ok(interpolate(text, value_of) + "\n")
}

fn printf(evaluator: &Evaluator<'_>, text: &str, options: &Options) -> Result<String> {
    if text.is_empty() {
        bail!("Argument required (format-control string and values to print).");
    }
    if !text.starts_with('"') {
        bail!("Bad format string, missing '\"'.");
    }
    let expressions = Expression::parse_list(text)?;
    let values = expressions.iter().map(|expression| evaluator.value_of(expression));
    let values = values.collect::<lanedb_expr::Result<Vec<_>>>()?;
    Ok(lanedb_render::printf(evaluator, &evaluator.string(&values[0])?, &values[1..], options)?)
}

/// A log point's message, with the value of each `{expression}` in its place. `{{` and `}}` are plain braces.
fn interpolate(mut rest: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let mut text = String::new();
    while let Some(index) = rest.find(['{', '}']) {
        let (brace, after) = rest[index..].split_at(1);
        text += &rest[..index];
        match (after.strip_prefix(brace), after.split_once('}')) {
            (None, Some((expression, after))) if brace == "{" => {
                text += &value_of(expression);
                rest = after;
            }
            (doubled, _) => {
                text += brace;
                rest = doubled.unwrap_or(after);
            }
        }
    }
    text + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn braces_hold_expressions_unless_doubled_or_unpaired() {
        let shout = |message| super::interpolate(message, str::to_uppercase);
        assert_eq!(shout("é {a}{b[1]} {{c}} {{{d}}} } {e"), "é AB[1] {c} {D} } {e");
    }
}
