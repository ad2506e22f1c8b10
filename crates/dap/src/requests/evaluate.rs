//! Expressions: watches, hovers, the console and the messages of log points.

use lanedb_expr::{Evaluator, Expression};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::scopes::{Child, evaluate_text};
use super::threads::Focus;
use super::variables::{ValueFormat, in_full, preview};
use crate::error::{Refusal, Result, refusal};
use crate::session::Session;

const MOST_COMPLETIONS: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    expression: String,
    frame_id: Option<usize>,
    context: Option<String>,
    format: Option<ValueFormat>,
}

pub fn evaluate(session: &mut Session, arguments: Evaluate) -> Result<Json> {
    let (at, context) = (session.viewpoint(arguments.frame_id)?, arguments.context.as_deref().unwrap_or("repl"));
    if let Some(focus) = Focus::parse(&arguments.expression).filter(|_| context == "repl") {
        let focus = focus?;
        let focus = Focus { thread_id: focus.thread_id.or(at.map(|at| at.thread)), ..focus };
        return Ok(json!({"result": session.focus_in_words(&focus)?, "variablesReference": 0}));
    }
    let expression = Expression::parse(&arguments.expression)?;
    if context == "hover" && expression.has_effects() {
        return Err(refusal("A hover doesn't assign or call."));
    }
    let value = session.evaluate_at(at, |evaluator| Ok(evaluator.evaluate(&expression)?))?;
    // A watch is evaluated again at each refresh, so one that asked for a refresh would never rest.
    if context == "repl" && expression.has_effects() {
        session.refresh_variables();
    }
    let path = (!expression.has_effects()).then(|| expression.text().to_owned());
    let options = if matches!(context, "repl" | "clipboard") { in_full } else { preview }(arguments.format);
    let mut row = session.rows(at, vec![Child { name: String::new(), value: Ok(value), path }], &options)?.remove(0);
    (row["result"], row["name"], row["evaluateName"]) = (row["value"].take(), Json::Null, Json::Null);
    Ok(row)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assign {
    expression: String,
    value: String,
    frame_id: Option<usize>,
    format: Option<ValueFormat>,
}

pub fn assign(session: &mut Session, arguments: Assign) -> Result<Json> {
    let at = session.viewpoint(arguments.frame_id)?;
    let value = session.evaluate_at(at, |evaluator| evaluate_text(evaluator, &arguments.expression))?;
    let target = Child { name: String::new(), value: Ok(value), path: Some(arguments.expression) };
    session.assign(at, target, &arguments.value, arguments.format)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Complete {
    text: String,
    /// In UTF-16 units, as are the lengths in the response.
    column: usize,
    frame_id: Option<usize>,
}

pub fn complete(session: &mut Session, arguments: Complete) -> Result<Json> {
    let units = arguments.text.encode_utf16().take(arguments.column.saturating_sub(session.editor.first_column()));
    let typed = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    let (start, names) =
        session.evaluate_at(session.viewpoint(arguments.frame_id)?, |evaluator| Ok(evaluator.complete(&typed)))?;
    let length = typed[start..].encode_utf16().count();
    let targets = names.iter().take(MOST_COMPLETIONS).map(|name| json!({"label": name, "length": length}));
    Ok(json!({"targets": targets.collect::<Vec<_>>()}))
}

/// A log point's message, with the value of each `{expression}` in its place. `{{` and `}}` are plain braces.
pub fn interpolate(evaluator: &Evaluator<'_>, message: &str) -> String {
    substitute(message, |text| match evaluate_text(evaluator, text) {
        Ok(value) => lanedb_render::value(evaluator, &value, &in_full(None)),
        Err(Refusal(reason)) => format!("<error: {reason}>"),
    })
}

fn substitute(mut rest: &str, value_of: impl Fn(&str) -> String) -> String {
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
        let shout = |message| super::substitute(message, str::to_uppercase);
        assert_eq!(shout("é {a}{b[1]} {{c}} {{{d}}} } {e"), "é AB[1] {c} {D} } {e");
    }
}
