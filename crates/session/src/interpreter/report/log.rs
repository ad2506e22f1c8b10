//! The messages of breakpoints that print instead of stopping.

use lanedb_engine::{Hit, Selection};
use lanedb_expr::Expression;

use crate::error::{Result, bail};
use crate::interpreter::Session;
use crate::output::{out, outln};

impl Session {
    /// Prints each message once for each lane that hit its breakpoint.
    pub(super) fn log(&mut self, thread: u32, hits: &[Hit]) -> Result {
        self.keeping_selection(|session| {
            for (hit, message) in hits.iter().filter_map(|hit| Some((hit, hit.breakpoint.log.as_ref()?))) {
                for lane in hit.lanes.iter() {
                    session.debugger.select(Selection { thread, lane, level: 0 })?;
                    if session.log_points.contains(&hit.breakpoint.number) {
                        let text = interpolate(message, |text| {
                            session.value_text(text).unwrap_or_else(|error| format!("<error: {error}>"))
                        });
                        outln!(session, "{text}");
                    } else {
                        let text = session.formatted_text(message)?;
                        out!(session, "{text}");
                    }
                }
            }
            Ok(())
        })
    }

    fn value_text(&mut self, text: &str) -> Result<String> {
        let (expression, options) = (Expression::parse(text)?, &self.options.print);
        self.debugger
            .evaluate_mut(|evaluator| Ok(lanedb_render::value(evaluator, &evaluator.evaluate(&expression)?, options)))
    }

    /// What `printf` prints when it is given `text`.
    pub(crate) fn formatted_text(&mut self, text: &str) -> Result<String> {
        if text.is_empty() {
            bail!("Argument required (format-control string and values to print).");
        }
        if !text.starts_with('"') {
            bail!("Bad format string");
        }
        let (expressions, options) = (Expression::parse_list(text)?, &self.options.print);
        Ok(self.debugger.evaluate_mut(|evaluator| {
            let values = expressions.iter().map(|expression| evaluator.value_of(expression));
            let values = values.collect::<lanedb_expr::Result<Vec<_>>>()?;
            lanedb_render::printf(evaluator, &evaluator.string(&values[0])?, &values[1..], options)
        })?)
    }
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
