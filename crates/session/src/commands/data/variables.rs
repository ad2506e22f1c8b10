//! Lists of variables: a frame's, and the debugger's own.

use lanedb_expr::{Evaluator, NamedValue, TypeExt};
use lanedb_symbols::TypeKind;

use super::listings::Filter;
use super::{assign, complete_expression, with_value};
use crate::error::{Result, bail, error};
use crate::interpreter::{Command, Session};
use crate::output::{Style, outln};

pub const INFO_LOCALS: Command =
    Command::new("info locals", |session, text| list(session, text, "locals", |frame| frame.locals()))
        .usage("[-q] [-t TYPE-PATTERN] [PATTERN]")
        .summary("Print the local variables of the selected frame.");

pub const INFO_ARGS: Command =
    Command::new("info args", |session, text| list(session, text, "arguments", |frame| frame.arguments()))
        .usage("[-q] [-t TYPE-PATTERN] [PATTERN]")
        .summary("Print the arguments of the selected frame.");

pub const SHOW_CONVENIENCE: Command =
    Command::new("show convenience", show_convenience).summary("Print the convenience variables.");

pub const SHOW_VALUES: Command = Command::new("show values", show_values)
    .usage("[N]")
    .summary("Print ten values of the history: the last ones, or those around $N.");

pub const INIT_IF_UNDEFINED: Command = Command::new("init-if-undefined", init_if_undefined)
    .usage("$VARIABLE = EXPRESSION")
    .summary("Set a convenience variable unless it has a value.")
    .complete(complete_expression);

/// `name = value` for each of `variables`.
pub fn variable_lines(session: &Session, evaluator: &Evaluator<'_>, variables: &[NamedValue]) -> Vec<String> {
    let line = |variable: &NamedValue| {
        let name = session.output.paint(Style::Variable, lanedb_render::escape(&variable.name));
        format!("{name} = {}", lanedb_render::named(evaluator, variable, &session.options.print))
    };
    variables.iter().map(line).collect()
}

fn list(session: &Session, text: &str, noun: &str, variables: fn(&Evaluator<'_>) -> Vec<NamedValue>) -> Result {
    let filter = Filter::parse(text)?;
    let frame = session.debugger.selected_frame().map_err(|error| match error {
        lanedb_engine::Error::NoStack => error!("No frame selected."),
        other => other.into(),
    })?;
    let lines = session.debugger.evaluate_in(&frame, |evaluator| {
        let mut variables = variables(evaluator);
        variables.retain(|variable| {
            filter.accepts_name(&variable.name) && variable.value.iter().all(|value| filter.accepts_type(value.ty()))
        });
        variable_lines(session, evaluator, &variables)
    });
    match frame.language() {
        _ if !lines.is_empty() => outln!(session, "{}", lines.join("\n")),
        _ if filter.quiet => {}
        None => outln!(session, "No symbol table info available."),
        Some(_) if filter.accepts_all() => outln!(session, "No {noun}."),
        Some(_) => outln!(session, "No matching {noun}."),
    }
    Ok(())
}

fn show_convenience(session: &mut Session, _: &str) -> Result {
    let lines =
        session.debugger.evaluate(|evaluator| variable_lines(session, evaluator, &evaluator.convenience_variables()));
    lines.iter().for_each(|line| outln!(session, "${line}"));
    Ok(())
}

fn show_values(session: &mut Session, text: &str) -> Result {
    const SHOWN: usize = 10;
    let length = session.debugger.store.history_length();
    let first = match text {
        "" => length.saturating_sub(SHOWN - 1),
        _ => (crate::interpreter::arguments::number(session, text)? as usize).saturating_sub(SHOWN / 2),
    };
    for number in (first.max(1)..=length).take(SHOWN) {
        let value = session.debugger.store.history(number)?;
        let text =
            session.debugger.evaluate(|evaluator| lanedb_render::top_level(evaluator, &value, &session.options.print));
        outln!(session, "${number} = {text}");
    }
    Ok(())
}

fn init_if_undefined(session: &mut Session, text: &str) -> Result {
    let Some((variable, _)) = text.split_once('=').filter(|_| text.starts_with('$')) else {
        bail!("Init-if-undefined requires an assignment to a convenience variable.");
    };
    let undefined = with_value(session, variable, |_, value| Ok(matches!(value.ty().class(), TypeKind::Void)))?;
    if undefined { assign(session, text) } else { Ok(()) }
}
