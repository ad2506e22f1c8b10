//! Frames as the user counts them, with a frame for each inlined call.

mod python;
mod registers;
mod unwind;

use std::rc::Rc;

use lanedb_expr::LexicalScope;
use lanedb_symbols::{Function, Language, Module, SourceFile, SourceLine, Symbol};

pub(crate) use python::{Due, HELPER_FILE, exported};
pub(crate) use registers::Registers;
pub(crate) use unwind::{MachineFrame, Stack};

use crate::settings::Settings;

/// One call in one lane. It describes the program as it was when the frame was made.
#[derive(Clone)]
pub struct Frame {
    /// From 0 for the innermost.
    pub level: usize,
    pub(crate) stack: Rc<Stack>,
    pub(crate) machine: Rc<MachineFrame>,
    /// Which of the machine frame's functions, from the innermost inlined one.
    pub(crate) inline_depth: usize,
    /// The Python call that it stands for. The machine frame is then the interpreter's.
    pub(crate) interpreted: Option<Rc<lanedb_cpython::Frame>>,
    /// How many Python calls are inside it, or are it.
    pub(crate) python_calls: usize,
}

impl Frame {
    /// Where it runs on from.
    pub fn pc(&self) -> u64 {
        self.machine.pc
    }

    /// The module that its code is in.
    pub fn module(&self) -> Option<&Module> {
        self.machine.module.as_ref().filter(|_| !self.is_interpreted())
    }

    /// Its function, if there is debug information.
    pub fn function(&self) -> Option<&Function> {
        self.machine.functions.get(self.inline_depth).filter(|_| !self.is_interpreted())
    }

    /// Whether it is a call that CPython interprets. It has variables and a line, but no [`function`](Frame::function).
    pub fn is_interpreted(&self) -> bool {
        self.interpreted.is_some()
    }

    /// The language of its code, if anything is known of its variables.
    pub fn language(&self) -> Option<Language> {
        if self.is_interpreted() { Some(Language::Python) } else { self.function().map(Function::language) }
    }

    /// The ELF symbol that covers its code.
    pub fn symbol(&self) -> Option<Symbol> {
        let module = self.module()?;
        module.object.symbol_at(module.file_address(self.machine.lookup))
    }

    /// The name of its function, or else of its symbol.
    pub fn name(&self) -> Option<String> {
        if let Some(call) = &self.interpreted {
            return Some(call.function.clone());
        }
        self.function().map(|function| function.name()).or_else(|| Some(self.symbol()?.name()))
    }

    /// Its line: in a caller, that of the call.
    pub fn source(&self) -> Option<SourceLine> {
        if let Some(call) = &self.interpreted {
            return Some(SourceLine { file: SourceFile::interpreted(&call.file), line: call.line });
        }
        match self.inline_depth.checked_sub(1) {
            Some(inner) => self.machine.functions[inner].call_site(),
            None => self.machine.nearest_line(),
        }
    }

    /// Whether its line says all there is to say of where it is, so that an address would add nothing.
    pub fn is_at_line_start(&self) -> bool {
        self.is_interpreted()
            || self.inline_depth > 0
            || (self.machine.lookup == self.machine.pc && self.machine.starts_line())
    }

    /// Whether it is a call that the compiler inlined.
    pub fn is_inlined(&self) -> bool {
        !self.is_interpreted() && self.inline_depth + 1 < self.machine.functions.len()
    }

    /// Whether it is the kernel's frame between a signal handler and the code that was interrupted.
    pub fn is_signal_trampoline(&self) -> bool {
        self.machine.is_signal_trampoline()
    }

    /// Whether it stands for the debugger, between a function that an expression called and the code that was stopped.
    pub fn is_dummy(&self) -> bool {
        self.machine.dummy.is_some()
    }

    /// Where its names are looked up.
    pub fn place(&self) -> Option<LexicalScope> {
        Some(LexicalScope { module: self.module()?.clone(), pc: self.machine.lookup, inline_depth: self.inline_depth })
    }

    /// Whether it runs code that is the toolchain's rather than the user's.
    pub(crate) fn is_skipped(&self, settings: &Settings) -> bool {
        self.function().is_none_or(|function| settings.skips(function))
    }
}
