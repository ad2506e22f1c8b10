//! Static locals, `__shared__` ones among them, which clang describes as their function's whatever block they are in.

use lanedb_machine::FileAddress;

use crate::program::function::Function;
use crate::program::variable::Variable;
use crate::tokens::tokenize;

/// Whether a variable is described as if it were declared at the top of its function.
pub(crate) fn is_outermost(variable: &Variable) -> bool {
    !variable.is_parameter() && variable.0.die().ancestors().next().is_some_and(|parent| parent.is_function())
}

/// Whether such a one is declared after the line at `pc`, or in a block that has ended by then. Only the source shows that.
pub(crate) fn is_out_of_scope(variable: &Variable, function: &Function, pc: FileAddress) -> bool {
    let lines =
        variable.declared_at().zip(function.source_at(pc)).filter(|(declared, here)| declared.file == here.file);
    let Some((declared, here)) = lines else { return false };
    let has_ended = || {
        let bytes = declared.file.as_compiled(function.object().built())?;
        let (text, name) = (String::from_utf8_lossy(&bytes), variable.name());
        let tokens = tokenize(&text).0.into_iter().skip_while(|token| token.line < declared.line || token.text != name);
        let mut depths = tokens.take_while(|token| token.line < here.line).scan(0, |depth, token| {
            *depth += i32::from(token.text == "{") - i32::from(token.text == "}");
            Some(*depth)
        });
        Some(depths.any(|depth| depth < 0))
    };
    here.line < declared.line || has_ended() == Some(true)
}
