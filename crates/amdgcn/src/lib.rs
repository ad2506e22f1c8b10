//! AMD's CDNA and RDNA instruction sets: decoder, disassembler, interpreter, and a compiler for hot code.
//!
//! To run a kernel, load its machine code into a [`Code`], make a [`Launch`] from its [`KernelDescriptor`],
//! [start](Wave::start) a [`Wave`] and give it to an [`Interpreter`] until that returns [`Exit::Ended`].

mod architecture;
mod block;
mod call;
mod code;
mod compile;
mod concurrent;
mod decode;
mod disassemble;
mod environment;
mod execute;
mod exit;
mod interpreter;
mod launch;
mod math;
mod metadata;
mod observer;
mod outline;
mod rule;
mod shadow;
mod slice;
mod symbolic;
mod table;
mod texture;
mod wave;

pub use architecture::{
    Architecture, Family, Generation, LOCAL_APERTURE, PRIVATE_APERTURE, Subtarget, resolve_generic,
};
pub use call::FunctionCall;
pub use code::Code;
pub use compile::{Compiler, Filter, GroupTrace, GroupsExit, SymbolicWave};
pub use disassemble::{Disassembly, LONGEST_INSTRUCTION, disassemble};
pub use environment::{Environment, Memory, Region};
pub use exit::{Exit, Fault};
pub use interpreter::{GroupExit, Interpreter};
pub use lanedb_machine::{AccessKind, Call};
pub use launch::{Dispatch, KernelDescriptor, Launch};
pub use metadata::{Argument, KernelNote, METADATA_NOTE, first_kernel_note, kernel_notes};
pub use observer::{Access, CachePolicy, Fence, Observer, Scope, Skimmer, ValueObserver, Verdict};
pub use outline::{Effect, Outline, Output, outlines};
pub use wave::{LANES, Row, Wave, WaveSlot};
