//! Telling commands from expressions, for a console that takes both.

use lanedb_expr::{Described, Expression, TypeExt};
use lanedb_symbols::TypeKind;

use super::{Session, split_command_word};

/// A line that is meant as a command.
pub struct CommandLine {
    /// The command's full name.
    pub name: String,
    /// Whether it could also be a mistyped or out-of-scope variable, such as `k` or `d`.
    pub is_doubtful: bool,
}

impl Session {
    /// The command that `line` starts with, unless it reads better as an expression in the selected frame. A variable
    /// hides a command of its name, and a function hides it in a call.
    pub fn command_in(&self, line: &str) -> Option<CommandLine> {
        let (word, rest) = split_command_word(line.trim());
        let first = self.commands.descend(word).0;
        if first.name.is_empty() || word == "!" {
            return None;
        }
        let (is_abbreviated, is_operand) = (first.name != word && word != "|", follows_operand(rest));
        let is_expression = self.debugger.evaluate(|evaluator| {
            let named = evaluator.describe(&Expression::parse(word).ok()?).ok()?;
            let is_variable =
                matches!(named, Described::Expression(ty) if !matches!(ty.class(), TypeKind::Function(_)));
            let is_valid = Expression::parse(line).is_ok_and(|expression| evaluator.check_names(&expression).is_ok());
            Some(if is_variable { is_valid || is_operand } else { is_valid && rest.starts_with('(') })
        });
        if is_expression == Some(true) || (is_abbreviated && is_operand) {
            return None;
        }
        Some(CommandLine {
            name: self.commands.descend(line).0.name.clone(),
            is_doubtful: is_abbreviated || is_operand,
        })
    }
}

/// Whether `rest` starts as the rest of an expression does, as in `c + 1` or `n->next`. A command's arguments may start
/// with an operator too, but then with no space after it: `p *q`, `p/x`, `c&`.
fn follows_operand(rest: &str) -> bool {
    let (operator, _) = rest.trim_start().split_once(' ').unwrap_or_default();
    let is_spaced = !matches!(operator, "" | "--") && operator.chars().all(|c| "+-*/%&|^<>=!?,".contains(c));
    is_spaced || rest.starts_with(['.', '[', '=', '+', '<', '>', '%', '^', '?'])
}
