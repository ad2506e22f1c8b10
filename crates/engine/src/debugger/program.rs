//! Choosing the program.

use std::path::Path;
use std::time::SystemTime;

use super::Debugger;
use crate::error::Result;
use crate::inferior::program::Program;

impl Debugger {
    /// Chooses the program for the next run, or none.
    pub fn set_program(&mut self, name: Option<&Path>) -> Result {
        self.inferiors.current_mut().program =
            name.map(|name| Program::open(name, self.current_key(), &self.settings)).transpose()?;
        if self.inferiors.process().is_none() {
            self.rebind_breakpoints();
        }
        Ok(())
    }

    /// The program's absolute path.
    pub fn program(&self) -> Option<&Path> {
        self.inferiors.current().program.as_ref().map(|program| program.path.as_path())
    }

    /// When the program was built.
    pub fn program_modified(&self) -> Option<SystemTime> {
        self.inferiors.current().program.as_ref()?.modified
    }

    /// Reads the program again if it has been rebuilt, and says whether it had been.
    pub fn reload_program(&mut self) -> Result<bool> {
        let Some(program) = self.inferiors.current().program.as_ref().filter(|program| program.has_changed()) else {
            return Ok(false);
        };
        self.set_program(Some(&program.path.clone())).map(|()| true)
    }
}
