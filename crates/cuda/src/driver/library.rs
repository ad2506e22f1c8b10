//! The real driver, loaded into lanedb's own process.

use std::ffi::c_void;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::{Argument, Driver, Function};

/// The version of the API whose layouts this crate declares: CUDA 12.9's.
const VERSION: (u32, u32) = (12, 9);
pub const REVISION: u32 = 156;
const MOST_ARGUMENTS: usize = 8;

/// Every argument is an integer or a pointer, and under the System V convention a function ignores spare ones.
type Entry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64) -> u32;

/// It starts threads of its own, so it is never unloaded.
static LIBCUDA: OnceLock<Result<libloading::Library, String>> = OnceLock::new();
/// The driver serves one program at a time, and its callback has no argument to say which.
static LISTENER: Mutex<Option<OwnedFd>> = Mutex::new(None);
static NOTIFIED: AtomicBool = AtomicBool::new(false);

/// Runs on one of the driver's threads, where no call of the API is allowed.
extern "C" fn notify(_: *mut c_void) {
    NOTIFIED.store(true, Ordering::SeqCst);
    if let Some(wakeup) = &*LISTENER.lock().unwrap_or_else(PoisonError::into_inner) {
        _ = nix::unistd::write(wakeup, &1u64.to_ne_bytes());
    }
}

/// The variables by which both copies of the driver find each other. `client` is the process that has the debugger's.
pub fn identity(client: u32, session: u32) -> [(&'static str, u32); 3] {
    [("cudbgApiClientPid", client), ("cudbgApiClientRevision", REVISION), ("cudbgSessionId", session)]
}

pub struct Library {
    table: *const Entry,
}

impl Library {
    /// Whether it is serving a program already.
    pub fn is_busy() -> bool {
        LISTENER.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// Loads the system's driver, never a file that the program names. `wakeup` is an eventfd, which is written to at
    /// each notification.
    pub fn open(session: u32, wakeup: OwnedFd) -> Result<Library, String> {
        // SAFETY: loading the driver runs only its own constructors, as in any CUDA program.
        let load = || unsafe { libloading::Library::new("libcuda.so.1") }.map_err(|error| error.to_string());
        let library = LIBCUDA.get_or_init(load).as_ref().map_err(|why| format!("its driver would not load: {why}"))?;
        let mut listener = LISTENER.lock().unwrap_or_else(PoisonError::into_inner);
        if listener.is_some() {
            return Err("lanedb is using its driver for another program".into());
        }
        let table = find_table(library, session).ok_or("lanedb needs a driver for CUDA 12.9 or later (version 575)")?;
        *listener = Some(wakeup);
        Ok(Library { table })
    }
}

fn find_table(library: &libloading::Library, session: u32) -> Option<*const Entry> {
    for (name, value) in identity(std::process::id(), session) {
        // SAFETY: each is a 32-bit variable that the driver exports for its client to set before it starts.
        unsafe { library.get::<*mut u32>(name).ok()?.write(value) };
    }
    let mut table = std::ptr::null();
    // SAFETY: that is the function's signature, and it stores one pointer.
    let result = unsafe {
        let get = library.get::<unsafe extern "C" fn(u32, u32, u32, *mut *const Entry) -> u32>("cudbgGetAPI").ok()?;
        get(VERSION.0, VERSION.1, REVISION, &mut table)
    };
    (result == 0 && !table.is_null()).then_some(table)
}

impl Driver for Library {
    unsafe fn call(&self, function: Function, arguments: &mut [Argument<'_>]) -> u32 {
        let mut words = [0; MOST_ARGUMENTS];
        for (word, argument) in words.iter_mut().zip(arguments) {
            *word = match argument {
                Argument::Word(value) => *value,
                Argument::In(bytes) => bytes.as_ptr() as u64,
                Argument::Out(bytes) => bytes.as_mut_ptr() as u64,
            };
        }
        // Its address differs from run to run, so it is no part of the recorded call.
        if function == Function::SetNotifyNewEventCallback {
            words[0] = notify as extern "C" fn(_) as usize as u64;
        }
        let [a, b, c, d, e, f, g, h] = words;
        // SAFETY: a driver that accepts `REVISION` has all these entries, and the caller vouches for the arguments.
        unsafe { self.table.add(function as usize).read()(a, b, c, d, e, f, g, h) }
    }

    fn take_notification(&self) -> bool {
        NOTIFIED.swap(false, Ordering::SeqCst)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        *LISTENER.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
