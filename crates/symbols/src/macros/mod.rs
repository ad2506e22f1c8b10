//! C's preprocessor: definitions, the directives of a source file, and expansion.

mod definition;
mod directives;
mod expand;
mod table;

pub use definition::{Macro, Token, spell, tokens};
pub use directives::{Directive, DirectiveKind, directives};
pub use expand::{MacroError, expand};
pub use table::{Definition, MacroScope};
pub(crate) use table::{MacroTable, TableBuilder};
