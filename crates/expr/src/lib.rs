//! Values, and the language that users write about them: C and C++ as GDB has them, with some Python for Numba.
//!
//! An [`Expression`] is parsed once. An [`Evaluator`] gives it a [`Value`] in a [`Context`], which the engine
//! implements for one frame of one lane, or compiles it to a condition that a target can test by itself.

mod compile;
mod complete;
mod context;
mod error;
mod eval;
mod expression;
mod number;
mod shape;
mod store;
mod syntax;
mod types;
mod value;

pub use context::{Context, LanePosition, LexicalScope, StaticContext};
pub use error::{ContextError, Error, Result};
pub use eval::grid::Grid;
pub use eval::library::{Container, ContainerKind, View};
pub use eval::python::{Collection, Items, Python};
pub use eval::{Described, Effect, Evaluator, Extension, Text, TextEnd, Watched, is_register_flags};
pub use expression::Expression;
pub use number::{FloatFormat, Magnitude, Number, Numeric, Unpacked, complex_part, little_endian};
pub use shape::{is_returned_in_memory, shape};
pub use store::Store;
pub use syntax::unescape;
pub use types::{Primitive, TypeExt, sized_integer};
pub use value::{Gap, NamedValue, Value};
