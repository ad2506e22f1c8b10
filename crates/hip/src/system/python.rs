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

static INTERPRETER: OnceLock<Option<(Version, ThreadState)>> = OnceLock::new();

/// Whether the program has an interpreter, which need not have started.
pub fn has_interpreter() -> bool {
    let has = symbol("PyGILState_GetThisThreadState").is_some();
    // SAFETY: it takes no arguments. The program must not be told of a failure that is not its own.
    unsafe { libc::dlerror() };
    has
}

/// Whether the program is Python.
pub fn is_python() -> bool {
    let find = || {
        // SAFETY: that is the function's type in every version.
        let state = unsafe { std::mem::transmute::<u64, ThreadState>(symbol("PyGILState_GetThisThreadState")?) };
        Some((Version::of(&symbol, &read)?, state))
    };
    INTERPRETER.get_or_init(find).is_some()
}

/// The interpreter's version and the address of the calling thread's state, once [`is_python`] has found one. It may be
/// called in a signal handler.
pub fn python_thread() -> Option<(Version, u64)> {
    let (version, state) = (*INTERPRETER.get()?)?;
    // SAFETY: any thread may call it at any time. It gives null to one that has never run Python, and after the end.
    Some((version, unsafe { state() } as u64))
}

/// The words to put after a call's return addresses.
pub fn python_site() -> Vec<u64> {
    let thread = is_python().then(python_thread).flatten();
    thread
        .map(|(version, state)| site::encode(&Reader::new(version, &read).frames(state, site::DEEPEST)))
        .unwrap_or_default()
}
