//! The preprocessor's macros in expressions.

use std::sync::Arc;

use lanedb_symbols::macros::{self, Macro, MacroScope};

use super::Evaluator;
use crate::syntax::Vocabulary;
use crate::{Error, Result, Store};

impl Evaluator<'_> {
    /// The macros of the frame's line, or with no process those of `main`.
    pub fn macro_scope(&self) -> Option<&MacroScope> {
        let of_frame = || {
            let (function, place) = self.function()?;
            let pc = place.module.file_address(place.pc);
            place.module.object.macros_at(pc, function.source_at(pc)?)
        };
        let of_main = || {
            let main = self.main_function().filter(|_| self.context.frame().is_none())?;
            main.object().macros_at(main.entry(), main.declared_at()?)
        };
        self.macros.get_or_init(|| of_frame().or_else(of_main)).as_ref()
    }

    /// `text` with its macros replaced, if it has any.
    pub(crate) fn expand_macros(&self, text: &str) -> Result<Option<String>> {
        if self.is_python() { Ok(None) } else { self.store.expand_macros(text, &|| self.macro_scope()) }
    }
}

impl Store {
    /// `text` with the user's own macros and those of `scope` replaced, if it has any.
    pub fn expand_macros<'a>(&self, text: &str, scope: &dyn Fn() -> Option<&'a MacroScope>) -> Result<Option<String>> {
        let tokens = macros::tokens(text.as_bytes());
        let mut find = |name: &str| -> Option<Arc<Macro>> {
            let is_name = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
            let of_program = || Some(Arc::new(is_name.then(scope)??.find(name)?.definition));
            self.macros.borrow().get(name).cloned().or_else(of_program)
        };
        let expanded = macros::expand(&tokens, &mut find).map_err(|error| Error::new(error.to_string()))?;
        Ok((expanded != tokens).then(|| macros::spell(&expanded)))
    }
}
