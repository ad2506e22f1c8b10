//! What belongs to one debugged program: its file and, while it has one, its process.

pub(crate) mod control;
pub(crate) mod jit;
pub(crate) mod launches;
mod list;
pub(crate) mod process;
pub(crate) mod program;
pub(crate) mod python;
pub(crate) mod sites;
pub(crate) mod stack;
pub(crate) mod threads;
mod wave_name;

pub use control::Movement;
pub(crate) use list::Inferiors;
pub use stack::Frame;
pub use threads::Thread;

use self::process::Process;
use self::program::Program;
use crate::ids::{InferiorId, InferiorKey};
use crate::module::LoadedModule;
use crate::settings::Invocation;

pub(crate) struct Inferior {
    pub key: InferiorKey,
    /// A watched child has none until it stops, and until then the user hears nothing of it.
    pub id: Option<InferiorId>,
    /// The inferior that a watched child descends from, or else itself. A family runs and ends as one program.
    pub family: InferiorKey,
    pub program: Option<Program>,
    pub process: Option<Process>,
    /// How it is started. That of the selected family is in the settings instead.
    pub invocation: Invocation,
    /// Whether a fork made it, so that it goes when it has no process and isn't selected.
    pub is_forked: bool,
    /// The inferior whose memory it is using, and which waits for it.
    pub vfork_parent: Option<InferiorKey>,
    /// Whether it is detached once its `vfork` child is done with its memory.
    pub detaches_after_vfork: bool,
}

impl Inferior {
    /// The loaded modules, in the order of loading. With no process, the program alone.
    pub fn modules(&self) -> &[LoadedModule] {
        match (&self.process, &self.program) {
            (Some(process), _) => &process.modules,
            (None, Some(program)) => program.module.as_slice(),
            (None, None) => &[],
        }
    }

    pub fn is_listed(&self) -> bool {
        self.id.is_some()
    }

    pub fn is_watched_child(&self) -> bool {
        self.family != self.key
    }

    pub fn is_running(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.control.running)
    }
}
