//! Facts about the program around the library.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;

use super::python::python_site;
use super::socket::out_of_the_way;

unsafe extern "C" {
    /// The linker puts these at the start of the library and the end of its code.
    static __ehdr_start: u8;
    static __etext: u8;
    static stdout: *mut libc::FILE;
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// How many return addresses say where a call is.
const CALLERS: usize = 16;

/// The addresses of this library's code.
pub fn own_code() -> Range<u64> {
    &raw const __ehdr_start as u64..&raw const __etext as u64
}

/// The calling thread's return addresses, innermost first.
fn backtrace() -> impl Iterator<Item = u64> {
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

/// The major version of HIP that the program was linked against: the `N` in the first `libamdhip64.so.N` needed.
pub fn abi() -> u32 {
    static ABI: OnceLock<u32> = OnceLock::new();
    *ABI.get_or_init(|| {
        // SAFETY: the callback has the right type and ignores its data.
        match unsafe { libc::dl_iterate_phdr(Some(needed_abi), std::ptr::null_mut()) } {
            0 => 6,
            abi => abi as u32,
        }
    })
}

/// Gives the version that one loaded object needs, or 0 to go on to the next.
unsafe extern "C" fn needed_abi(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    const NEEDED: u64 = 1;
    const STRINGS: u64 = 5;
    // SAFETY: the loader describes an object that it keeps mapped meanwhile. Its dynamic section is pairs of words up
    // to a zero tag, and its names are terminated.
    unsafe {
        let object = &*object;
        // The stand-ins for other versions need this library themselves.
        let name = CStr::from_ptr(object.dlpi_name).to_string_lossy();
        if name.contains("libamdhip64.so") || name.contains("libhiprtc.so") {
            return 0;
        }
        let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let Some(dynamic) = headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC) else { return 0 };
        let first = object.dlpi_addr.wrapping_add(dynamic.p_vaddr) as *const [u64; 2];
        let entries = (0..).map(|index| *first.add(index)).take_while(|&[tag, _]| tag != 0);
        let Some([_, strings]) = entries.clone().find(|&[tag, _]| tag == STRINGS) else { return 0 };
        // The loader relocates this entry only where the section is writable.
        let strings = if strings < object.dlpi_addr { strings + object.dlpi_addr } else { strings };
        let mut needed = entries.filter(|&[tag, _]| tag == NEEDED).map(|[_, at]| CStr::from_ptr((strings + at) as _));
        needed.find_map(|name| name.to_str().ok()?.strip_prefix("libamdhip64.so.")?.parse().ok()).unwrap_or(0)
    }
}
