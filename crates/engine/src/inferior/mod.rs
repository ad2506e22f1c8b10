//! What belongs to one debugged program: its file and, while it has one, its process.

pub(crate) mod control;
pub(crate) mod jit;
pub(crate) mod process;
pub(crate) mod program;
pub(crate) mod sites;
pub(crate) mod stack;
mod threads;
mod wave_name;

pub use control::Movement;
pub use stack::Frame;
pub use threads::Thread;

use self::process::Process;
use self::program::Program;
use crate::ids::InferiorId;
use crate::module::LoadedModule;

pub(crate) struct Inferior {
    pub id: InferiorId,
    pub program: Option<Program>,
    pub process: Option<Process>,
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
}

/// A session's inferiors, of which there is always one that commands apply to.
pub(crate) struct Inferiors {
    all: Vec<Inferior>,
    current: usize,
}

impl Default for Inferiors {
    fn default() -> Inferiors {
        let mut inferiors = Inferiors { all: Vec::new(), current: 0 };
        inferiors.add();
        inferiors
    }
}

impl Inferiors {
    pub fn add(&mut self) -> InferiorId {
        let id = InferiorId(self.all.last().map_or(1, |last| last.id.0 + 1));
        self.all.push(Inferior { id, program: None, process: None });
        id
    }

    pub fn iter(&self) -> impl Iterator<Item = &Inferior> {
        self.all.iter()
    }

    /// Makes an inferior the current one, and says whether it exists.
    pub fn select(&mut self, id: InferiorId) -> bool {
        self.all.iter().position(|inferior| inferior.id == id).map(|index| self.current = index).is_some()
    }

    pub fn current(&self) -> &Inferior {
        &self.all[self.current]
    }

    pub fn current_mut(&mut self) -> &mut Inferior {
        &mut self.all[self.current]
    }

    /// The current inferior's process.
    pub fn process(&self) -> Option<&Process> {
        self.current().process.as_ref()
    }

    pub fn process_mut(&mut self) -> Option<&mut Process> {
        self.current_mut().process.as_mut()
    }
}
