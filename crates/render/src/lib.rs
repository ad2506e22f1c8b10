//! Values and types as text, the way GDB prints them, for every front end.
//!
//! Nothing here fails: what can't be read appears in the text as `<error: ...>`.

mod children;
mod float;
mod integer;
mod layout;
mod npy;
mod options;
mod plot;
mod pretty;
mod print;
mod printf;
mod text;
mod types;

pub use children::{Children, children, elements};
pub use layout::type_layout;
pub use npy::npy;
pub use options::{Format, Options};
pub use plot::plot;
pub use pretty::{Item, Pretty, PrettyRequest, Printers, install_printers, pretty};
pub use print::{address, argument, dynamic, named, summary, symbol, top_level, value};
pub use printf::printf;
pub use text::{escape, escape_lines, string_at};
pub use types::{TypeOptions, declaration, type_definition, type_definition_with, type_name};
