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
        let operator_end = rest.trim_start().trim_start_matches(|c| "+-*/%&|^<>=!?,".contains(c));
        let has_operator = operator_end.len() < rest.trim_start().len()
            && operator_end.starts_with(' ')
            && !rest.trim_start().starts_with("-- ");
        let takes_operand = has_operator
            || rest.starts_with(['.', '[', '='])
            || ["->", "++", "--"].iter().any(|start| rest.starts_with(start));
        let is_abbreviated = first.name != word;
        if first.name.is_empty() || word == "!" || (takes_operand && is_abbreviated && word != "|") {
            return None;
        }
        let expression = Expression::parse(line).ok();
        let is_expression = self.debugger.evaluate(|evaluator| {
            let named = evaluator.describe(&Expression::parse(word).ok()?).ok()?;
            let is_value = matches!(named, Described::Expression(ty) if !matches!(ty.class(), TypeKind::Function(_)));
            evaluator.check_names(expression.as_ref()?).ok().filter(|()| is_value || rest.starts_with('('))
        });
        let name = self.commands.descend(line).0.name.clone();
        is_expression.is_none().then_some(CommandLine { name, is_doubtful: is_abbreviated && rest.is_empty() })
    }
}
