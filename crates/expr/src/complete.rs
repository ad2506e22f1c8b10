//! Completes the name at the end of an unfinished expression.

use std::cell::RefCell;

use lanedb_symbols::{NameKind, Type};

use crate::eval::hip::HipVariable;
use crate::eval::members::search;
use crate::syntax::is_word_character;
use crate::{Evaluator, Expression};

impl Evaluator<'_> {
    /// Where the last name in `text` starts, and the names that it could become, in order.
    pub fn complete(&self, text: &str) -> (usize, Vec<String>) {
        let before = text.trim_end_matches(|c| is_word_character(c) || c == ':');
        let word = text[before.len()..].trim_start_matches(':');
        let object = before.trim_end().strip_suffix("->").or_else(|| before.trim_end().strip_suffix('.'));
        let mut names = match object {
            Some(object) => self.member_names(last_operand(object)).unwrap_or_default(),
            None if word.starts_with('$') => self.dollar_names(),
            None => self.visible_names(word),
        };
        names.retain(|name| name.starts_with(word));
        names.sort();
        names.dedup();
        (text.len() - word.len(), names)
    }

    fn member_names(&self, object: &str) -> Option<Vec<String>> {
        let object = Expression::parse(object).ok()?;
        let class = self.without_effects(|| {
            let object = self.object(&self.evaluate(&object)?)?;
            Ok(self.held_by(&object).and_then(Result::ok).unwrap_or(object).ty)
        });
        let names = RefCell::new(Vec::new());
        search(&class.ok()?, |ty: &Type| {
            let members = ty.members().into_iter().filter(|member| !member.artificial).filter_map(|member| member.name);
            names.borrow_mut().extend(members.chain(ty.methods().into_iter().map(|method| method.name)));
            None::<()>
        });
        Some(names.into_inner())
    }

    fn dollar_names(&self) -> Vec<String> {
        let architecture = self.context().architecture();
        let registers =
            architecture.iter().flat_map(|architecture| architecture.registers()).map(|info| info.name.clone());
        let variables = self.convenience_variables().into_iter().map(|variable| variable.name);
        registers.chain(variables).map(|name| format!("${name}")).collect()
    }

    fn visible_names(&self, prefix: &str) -> Vec<String> {
        let mut names: Vec<_> =
            self.arguments().into_iter().chain(self.locals()).map(|variable| variable.name).collect();
        names.extend(self.member_names("this").unwrap_or_default());
        names.extend(self.macro_scope().into_iter().flat_map(|scope| scope.names()).map(str::to_owned));
        names.extend(self.store().macros.borrow().keys().cloned());
        if self.has_hip_variables() {
            names.extend(HipVariable::NAMED.map(|(name, _)| name.to_owned()));
        }
        for module in self.modules().iter().filter(|_| !prefix.is_empty()) {
            for kind in [NameKind::Variable, NameKind::Function, NameKind::Type, NameKind::Enumerator] {
                names.extend(
                    module
                        .object
                        .names_with(kind, prefix, &|name| name.starts_with(prefix))
                        .into_iter()
                        .map(|(name, _)| name),
                );
            }
        }
        names
    }
}

/// The end of `text` that a `.` after it would apply to.
fn last_operand(text: &str) -> &str {
    let mut depth = 0;
    let mut later = ' ';
    for (index, c) in text.char_indices().rev() {
        depth += i32::from(matches!(c, ')' | ']')) - i32::from(matches!(c, '(' | '['));
        let arrow = (c == '-' && later == '>') || (c == '>' && text[..index].ends_with('-'));
        if depth < 0 || (depth == 0 && !(is_word_character(c) || arrow || matches!(c, '.' | ':' | '(' | '['))) {
            return &text[index + c.len_utf8()..];
        }
        later = c;
    }
    text
}
