use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use crate::amd::Hostcalls;
use crate::console::Console;
use crate::memory::Memory;
use crate::{Output, lock};

/// What a program's dispatches need of it.
pub(crate) struct Client {
    pub pid: u32,
    /// What its devices are, once it has asked.
    pub device: std::sync::OnceLock<crate::TargetId>,
    pub memory: Arc<Memory>,
    pub hostcalls: Hostcalls,
    pub stack_size: AtomicU32,
    pub console: Mutex<Console>,
}

impl Client {
    pub fn print(&self, output: Output, text: &[u8]) {
        lock(&self.console).print(output, text);
    }
}
