//! Values and types as text, the way GDB prints them, for every front end.
//!
//! Nothing here fails: what can't be read appears in the text as `<error: ...>`.

mod children;
mod float;
mod integer;
mod options;
mod print;
mod text;
mod types;

pub use children::{Children, children, elements};
pub use float::{Notation, float};
pub use options::{Format, Options};
pub use print::{address, argument, named, symbol, top_level, value};
pub use text::{escape, string_at};
pub use types::{declaration, type_definition, type_name};
