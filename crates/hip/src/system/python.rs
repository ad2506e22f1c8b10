//! Which Python lines the calling thread is in, if the program is Python.

use std::ffi::{CString, c_void};
use std::sync::OnceLock;

use lanedb_cpython::{Reader, Version, site};

type ThreadState = unsafe extern "C" fn() -> *mut c_void;

fn symbol(name: &str) -> Option<u64> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is terminated.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as u64).filter(|&address| address != 0)
}

fn read(address: u64, bytes: &mut [u8]) -> bool {
    // SAFETY: only the calling thread's own frames are read, and their code and names, which don't change and which
    // those frames keep alive. So the lock of the interpreter is not needed.
    unsafe { std::ptr::copy_nonoverlapping(address as *const u8, bytes.as_mut_ptr(), bytes.len()) };
    true
}

/// The words to put after a call's return addresses.
pub fn python_site() -> Vec<u64> {
    static INTERPRETER: OnceLock<Option<(Version, ThreadState)>> = OnceLock::new();
    let find = || {
        // SAFETY: that is the function's type in every version.
        let state = unsafe { std::mem::transmute::<u64, ThreadState>(symbol("PyGILState_GetThisThreadState")?) };
        Some((Version::of(&symbol, &read)?, state))
    };
    let Some((version, state)) = *INTERPRETER.get_or_init(find) else { return Vec::new() };
    // SAFETY: any thread may call it at any time. It gives null to one that has never run Python, and after the end.
    let state = unsafe { state() } as u64;
    site::encode(&Reader::new(version, &read).frames(state, site::DEEPEST))
}
