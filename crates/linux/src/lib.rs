//! Host processes, through ptrace.
//!
//! Breakpoints stay in memory for as long as they are set. A thread passes one by running a copy of the instruction
//! in pages that lanedb maps into the process, so no other thread has to stop and none can slip through.
//!
//! The kernel ties a tracee to the thread that traces it, so a host must be used on the thread that made it.

mod displaced;
mod host;
mod launch;
mod memory;
mod modules;
mod process;
mod task;
mod tracer;
mod traps;
mod wakeup;
mod watch;
mod x86;

use std::sync::Arc;

use lanedb_target::{Architecture, Host, HostBackend, Launch, Result};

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

    fn architecture(&self) -> Arc<dyn Architecture> {
        x86::X86::shared()
    }
}
