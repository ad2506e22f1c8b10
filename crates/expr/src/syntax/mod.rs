//! The syntax of expressions: C and C++ as GDB has them, with a little Python for Numba.

mod lexer;
mod names;
mod operands;
mod operators;
mod parser;
pub(crate) mod tree;
mod type_names;

pub(crate) use lexer::is_word_character;
pub use lexer::unescape;
use tree::{Name, Node};

use crate::Result;

/// What the parser must know about the program, as C's grammar depends on it.
pub(crate) trait Vocabulary {
    /// Whether `name` is a type.
    fn is_type(&self, name: &Name) -> bool;

    /// Whether `name` is a variable, so that a `<` after it compares.
    fn is_variable(&self, name: &Name) -> bool;

    /// Whether the code was written in Python.
    fn is_python(&self) -> bool;
    /// `text` with its macros replaced, if it has any.
    fn expand(&self, text: &str) -> Result<Option<String>>;
}

pub(crate) struct Parsed {
    pub tree: Node,
    /// Whether another vocabulary could give another tree.
    pub ambiguous: bool,
    /// How many bytes of the text it took.
    pub length: usize,
}

/// How much of the text to take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// Up to a comma outside any brackets.
    Argument,
}

/// Parses `text`. With no vocabulary it takes the likelier reading of whatever is ambiguous.
pub(crate) fn parse(text: &str, extent: Extent, vocabulary: Option<&dyn Vocabulary>) -> Result<Parsed> {
    parser::Parser::new(text, vocabulary)?.run(extent)
}
