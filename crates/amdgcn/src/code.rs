use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::Architecture;

/// A code object's machine code, decoded as waves first reach it and shared between threads.
pub struct Code {
    architecture: Architecture,
    start: u64,
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    breakpoints: Mutex<BTreeSet<u64>>,
}

impl Code {
    /// The code in `bytes`, which are loaded at `start`.
    pub fn new(architecture: Architecture, start: u64, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Code {
        Code { architecture, start, bytes: Box::new(bytes), breakpoints: Mutex::default() }
    }

    /// Its instruction set.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Whether `address` is in it.
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < (*self.bytes).as_ref().len() as u64
    }

    /// Sets or clears a breakpoint. A wave that is running meanwhile sees it within 64 instructions.
    pub fn set_breakpoint(&self, address: u64, set: bool) {
        let mut breakpoints = self.breakpoints.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if set {
            breakpoints.insert(address);
        } else {
            breakpoints.remove(&address);
        }
    }
}
