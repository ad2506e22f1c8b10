//! Expressions: watches, hovers and those of the console.

use dapts::{
    CompletionItem, CompletionsArguments, CompletionsResponse, EvaluateArguments, EvaluateArgumentsContext as Context,
    EvaluateResponse, SetExpressionArguments, SetVariableResponse,
};
use lanedb_expr::Expression;
use lanedb_session::{Result, Session};

use super::variables::{in_radix, preview};
use super::{Adapter, refusal};

const MOST_COMPLETIONS: usize = 200;

pub fn evaluate(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: EvaluateArguments,
) -> Result<EvaluateResponse> {
    let mut at = adapter.viewpoint(session, arguments.frame_id)?;
    let (expression, in_console) =
        (Expression::parse(&arguments.expression)?, matches!(arguments.context, None | Some(Context::Repl)));
    if arguments.context == Some(Context::Hover) && expression.has_effects() {
        return Err(refusal("A hover doesn't assign or call."));
    }
    // The console has its own selected frame, which `up` and `down` move.
    if arguments.context == Some(Context::Repl) {
        at = at.and(session.debugger.selection().ok());
    }
    session.debugger.settings.stop_in_calls = in_console;
    let variable = session.evaluate(at, &expression);
    session.debugger.settings.stop_in_calls = true;
    let variable = variable?;
    // A watch is evaluated again at each refresh, so one that asked for a refresh would never rest.
    if in_console && expression.has_effects() {
        adapter.refresh_variables();
    }
    let in_full = in_console || arguments.context == Some(Context::Clipboard);
    let options =
        if in_full { in_radix(session.options.print.clone(), arguments.format) } else { preview(arguments.format) };
    let row = adapter.rows(session, at, vec![variable], &options)?.remove(0);
    let dapts::Variable {
        value, ty, variables_reference, named_variables, indexed_variables, memory_reference, ..
    } = row;
    Ok(EvaluateResponse {
        result: value,
        ty,
        variables_reference,
        named_variables,
        indexed_variables,
        memory_reference,
        ..Default::default()
    })
}

/// Its response has the fields of `setVariable`'s.
pub fn assign(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: SetExpressionArguments,
) -> Result<SetVariableResponse> {
    let at = adapter.viewpoint(session, arguments.frame_id)?;
    let target = session.evaluate(at, &Expression::parse(&arguments.expression)?)?;
    adapter.assign(session, at, target, &arguments.value, arguments.format)
}

/// Columns and lengths are in UTF-16 units.
pub fn complete(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: CompletionsArguments,
) -> Result<CompletionsResponse> {
    let units =
        arguments.text.encode_utf16().take(arguments.column.saturating_sub(adapter.editor.first_column()) as usize);
    let typed = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    let names =
        session.inspect(adapter.viewpoint(session, arguments.frame_id)?, |evaluator| evaluator.complete(&typed))?;
    let is_command = typed.trim_start().contains(' ') && session.command_in(&typed).is_some();
    let mut targets: Vec<CompletionItem> = Vec::new();
    for (start, labels) in Some(names).filter(|_| !is_command).into_iter().chain([session.complete(&typed)]) {
        let length = Some(typed[start..].encode_utf16().count() as u64);
        let start = Some(typed[..start].encode_utf16().count() as u64 + u64::from(adapter.editor.first_column()));
        for label in labels.into_iter().take(MOST_COMPLETIONS) {
            if targets.iter().all(|target| target.label != label) {
                let (detail, selection_length, selection_start, sort_text, text, ty) = Default::default();
                targets.push(CompletionItem {
                    label,
                    length,
                    detail,
                    selection_length,
                    selection_start,
                    sort_text,
                    start,
                    text,
                    ty,
                });
            }
        }
    }
    Ok(CompletionsResponse { targets })
}
