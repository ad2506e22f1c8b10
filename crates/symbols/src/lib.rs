//! ELF and DWARF, with no process.
//!
//! An [`ObjectFile`] answers questions about one executable, library, JIT object or GPU code object. It is lazy:
//! opening it reads the section headers, a compilation unit is parsed when something in it is asked for, and names are
//! indexed at the first search by name. What it hands out ([`Function`], [`Variable`], [`Type`]) are small owned
//! handles that read their debug entry on demand.
//!
//! Files are untrusted. What is damaged is treated as absent, and every walk over a file's contents is bounded.

mod code;
mod dwarf;
mod elf;
mod frames;
mod location;
pub mod macros;
mod names;
mod parallel;
mod processor;
mod program;
mod source;
mod tokens;

pub use crate::dwarf::NameKind;
pub use crate::elf::separate::{DEBUG_FOLDER, DebugSearch, DebugServer};
pub use crate::elf::{Machine, OpenError, Symbol, SymbolKind};
pub use crate::frames::UnwindRules;
pub use crate::location::{At, BaseRegister, FrameContext, Location, LocationError, Piece, StaticLocation};
pub use crate::names::{Matching, demangle, demangle_name};
pub use crate::program::block::Block;
pub use crate::program::function::Function;
pub use crate::program::lookup::Entity;
pub use crate::program::object::{Module, ObjectFile};
pub use crate::program::quirks::numba::{Assignment, LoopIndex};
pub use crate::program::sites::{LineSites, Site};
pub use crate::program::types::{
    Access, Base, BaseLocation, CompositeKind, Encoding, Enumerator, Member, MemberLocation, Method, Qualifier,
    Signature, TemplateArgument, Type, TypeKind,
};
pub use crate::program::variable::Variable;
pub use crate::source::{Language, LineRow, SourceFile, SourceLine, TOOLCHAIN_HEADERS};
pub use crate::tokens::Lexer;
