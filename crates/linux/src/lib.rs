//! Host processes, through ptrace, and their core files.
//!
//! Breakpoints stay in memory for as long as they are set. A thread passes one by running a copy of the instruction
//! in pages that lanedb maps into the process, so no other thread has to stop and none can slip through.
//!
//! The kernel ties a tracee to the thread that traces it, so a host must be used on the thread that made it.

mod displaced;
mod dump;
mod host;
mod inject;
mod launch;
mod mappings;
mod memory;
mod modules;
mod process;
mod rescue;
mod saved;
mod task;
mod tracer;
mod traps;
mod wakeup;
mod watch;
mod x86;

use std::path::Path;
use std::sync::Arc;

use lanedb_target::{Architecture, CoreFile, Host, HostBackend, Launch, Result};

use crate::host::LinuxHost;
use crate::process::Process;

/// Starts and attaches to x86-64 Linux processes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linux;

impl HostBackend for Linux {
    fn launch(&self, launch: Launch) -> Result<Box<dyn Host>> {
        Ok(Box::new(LinuxHost::new(Process::launch(launch)?)))
    }

    fn attach(&self, pid: u32) -> Result<Box<dyn Host>> {
        Ok(Box::new(LinuxHost::new(Process::attach(pid)?)))
    }

    fn open_core(&self, core: &Path, program: Option<&Path>) -> Result<CoreFile> {
        saved::open(core, program)
    }

    fn system_calls(&self) -> Vec<(u32, &'static str)> {
        syscalls::Sysno::iter().map(|call| (call.id() as u32, call.name())).collect()
    }

    fn architecture(&self) -> Arc<dyn Architecture> {
        x86::X86::shared()
    }
}
