//! Facts about the program around the library.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;

use lanedb_wire::Holder;

use super::python::python_site;
use super::socket::out_of_the_way;

unsafe extern "C" {
    /// The linker puts these at the start of the library and the end of its code.
    static __ehdr_start: u8;
    static __etext: u8;
    static stdout: *mut libc::FILE;
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, &mut Search) -> c_int, search: &mut Search) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> u64;
    fn _Unwind_GetCFA(frame: *mut c_void) -> u64;
    fn _Unwind_GetGR(frame: *mut c_void, register: c_int) -> u64;
}

/// How many return addresses say where a call is.
const CALLERS: usize = 16;

/// The addresses of this library's code.
pub fn own_code() -> Range<u64> {
    &raw const __ehdr_start as u64..&raw const __etext as u64
}

/// The calling thread's return addresses, innermost first.
pub fn backtrace() -> impl Iterator<Item = u64> {
    let mut frames = [std::ptr::null_mut(); 48];
    // SAFETY: it is told how long the buffer is.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
    frames.into_iter().take(count as usize).map(|frame| frame as u64)
}

thread_local! {
    static GIVEN_SITE: std::cell::Cell<Option<*const [u64]>> = const { std::cell::Cell::new(None) };
}

/// Runs `body` as if it were called from `site`.
pub fn at<T>(site: &[u64], body: impl FnOnce() -> T) -> T {
    let before = GIVEN_SITE.replace(Some(site));
    let result = body();
    GIVEN_SITE.set(before);
    result
}

/// The return addresses that led to the current HIP call, innermost first, and then any Python lines.
pub fn call_site() -> Vec<u64> {
    if let Some(site) = GIVEN_SITE.get() {
        // SAFETY: `at` has borrowed it, and has not yet returned.
        return unsafe { &*site }.to_vec();
    }
    // A sanitizer puts a frame of its own first.
    let is_own = |pc: &u64| own_code().contains(pc);
    backtrace().skip_while(|pc| !is_own(pc)).skip_while(is_own).take(CALLERS).chain(python_site()).collect()
}

/// The same for a signal handler, from the instruction at `pc` that it interrupted, and then zeros.
pub fn callers_from(pc: u64) -> [u64; CALLERS] {
    // A return address is taken to follow its instruction.
    let callers = std::iter::once(pc + 1).chain(backtrace().skip_while(|&frame| frame != pc).skip(1));
    let mut callers = callers.skip_while(|pc| own_code().contains(pc));
    std::array::from_fn(|_| callers.next().unwrap_or(0))
}

/// A search for the frame that has an address.
#[repr(C)]
struct Search {
    address: u64,
    /// The return address, the frame pointer and the stack pointer of the last frame that begins below it.
    below: [u64; 3],
    /// Whether the next begins above.
    is_found: bool,
}

/// The frame of the calling thread's stack that has the byte at `address`.
pub fn frame_at(address: u64) -> Option<Holder> {
    extern "C" fn visit(frame: *mut c_void, search: &mut Search) -> c_int {
        const RBP: c_int = 6;
        // SAFETY: the unwinder gives a frame, and knows every register that a call preserves. What it calls a frame's
        // CFA is that of its callee, and so its own stack pointer.
        unsafe {
            search.is_found = _Unwind_GetCFA(frame) > search.address;
            if !search.is_found {
                search.below = [_Unwind_GetIP(frame), _Unwind_GetGR(frame, RBP), _Unwind_GetCFA(frame)];
            }
        }
        // Anything but 0 ends the walk.
        search.is_found.into()
    }
    let mut search = Search { address, below: [0; 3], is_found: false };
    // SAFETY: the visitor has the right type.
    unsafe { _Unwind_Backtrace(visit, &mut search) };
    let [return_address, frame_pointer, stack_pointer] = search.below;
    (search.is_found && return_address != 0).then_some(Holder::Frame { return_address, frame_pointer, stack_pointer })
}

/// Names the calling thread among the live ones.
pub fn this_thread() -> u64 {
    // SAFETY: it takes no arguments and can't fail.
    unsafe { libc::pthread_self() }
}

/// Whether the process's limits let it leave a core file.
pub fn allows_core_files() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it gets a pointer to a live `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_CORE, &mut limit) == 0 && limit.rlim_cur != 0 }
}

/// Writes what the host has printed so far, which on ROCm would come out before what a kernel prints next.
pub fn flush_output() {
    // SAFETY: the C library keeps `stdout` valid, even once it is closed.
    unsafe { libc::fflush(stdout) };
}

/// Calls `has_failed` when the program exits, after its destructors, and if it says so, turns a status of 0 into 1.
pub fn fail_at_exit_if(has_failed: fn() -> bool) {
    static HAS_FAILED: OnceLock<fn() -> bool> = OnceLock::new();
    /// The loader calls this after the destructors of all that need this library. Only a handler is told the status.
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static DESTRUCTOR: extern "C" fn() = destructor;
    extern "C" fn destructor() {
        if HAS_FAILED.get().is_some() {
            // SAFETY: the handler is a function of this library, which is never unloaded.
            unsafe { on_exit(handler, std::ptr::null_mut()) };
        }
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        if HAS_FAILED.get().is_some_and(|has_failed| has_failed()) && status & 0xff == 0 {
            // SAFETY: glibc lets a handler call `exit`: it runs the handlers that are left, and uses the last status.
            unsafe { libc::exit(1) };
        }
    }
    // The linker takes from an archive only what is referred to.
    std::hint::black_box(&DESTRUCTOR);
    HAS_FAILED.get_or_init(|| has_failed);
}

/// Which files standard output and standard error are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Output([Option<(u64, u64)>; 2]);

impl Output {
    pub fn current() -> Output {
        let identify = |descriptor| {
            // SAFETY: a zeroed `stat` is valid, and the call gets a pointer to it.
            unsafe {
                let mut status: libc::stat = std::mem::zeroed();
                (libc::fstat(descriptor, &mut status) == 0).then_some((status.st_dev, status.st_ino))
            }
        };
        Output([identify(1), identify(2)])
    }

    /// Copies of both, with `/dev/null` for one that is closed.
    pub fn descriptors() -> io::Result<[File; 2]> {
        let copy = |stream: BorrowedFd<'_>| {
            let copy = stream.try_clone_to_owned().map(File::from);
            copy.or_else(|_| File::options().write(true).open("/dev/null")).map(out_of_the_way)
        };
        Ok([copy(io::stdout().as_fd())?, copy(io::stderr().as_fd())?])
    }
}

/// The address of one of this library's exports.
pub fn own_definition(name: &CStr) -> Option<u64> {
    // SAFETY: both strings are terminated. The library is loaded, so the handle is its own.
    let address = unsafe { libc::dlsym(libc::dlopen(c"libamdhip64.so.6".as_ptr(), libc::RTLD_LAZY), name.as_ptr()) };
    (!address.is_null()).then_some(address as u64)
}
