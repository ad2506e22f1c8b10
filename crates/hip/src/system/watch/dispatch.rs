//! Intercepts threads' system calls, which would fail on a protected page, with Linux's syscall user dispatch.
//!
//! Each call from outside this library raises `SIGSYS`, and [the handler](super::syscalls) makes it instead.

use std::arch::naked_asm;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use libc::{REG_RIP, ucontext_t};

use super::faults::register;
use super::raw;
use crate::system::process::own_code;

const PR_SET_SYSCALL_USER_DISPATCH: u64 = 59;
const PR_SYS_DISPATCH_ON: u64 = 1;
/// With these arguments `getpid` gives 0 in a thread that is intercepted.
pub const PROBE: [u64; 2] = [u64::from_le_bytes(*b"lanedb i"), u64::from_le_bytes(*b"s here? ")];

/// How many threads are intercepted, or are being started by one that is.
static THREADS: AtomicU64 = AtomicU64::new(0);
/// The ids of the last to have ended. Linux lists a thread for a moment longer.
static ENDED: [AtomicU64; 32] = [const { AtomicU64::new(0) }; _];
/// The start and the length of the code whose system calls are not intercepted.
static EXEMPT: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

const TRAMPOLINES: usize = 64;
const TRAMPOLINE_SIZE: u64 = 16;
/// Where each trampoline goes on to. The top bit says that its call starts a thread.
static DESTINATIONS: [AtomicU64; TRAMPOLINES] = [const { AtomicU64::new(0) }; TRAMPOLINES];

/// Each trampoline makes a system call with the program's own registers and stack, as one that starts a thread or a
/// process must be made, and jumps back. A new thread first has its own calls intercepted.
#[unsafe(naked)]
extern "C" fn trampolines() {
    naked_asm!(
        ".set .Llanedb_trampoline, 0",
        ".rept {count}",
        "syscall",
        "mov rcx, [rip + {destinations} + 8 * .Llanedb_trampoline]",
        // A jump that is five bytes long however near its target is, and padding to the trampoline's size.
        ".byte 0xe9",
        ".long 2f - . - 4",
        "ud2",
        ".set .Llanedb_trampoline, .Llanedb_trampoline + 1",
        ".endr",
        "2: btr rcx, 63",
        "jnc 4f",
        "test rax, rax",
        "jg 4f",
        "jz 3f",
        "lock dec qword ptr [rip + {threads}]",
        "jmp rcx",
        "3: lea rsp, [rsp - 128]",
        "push rcx; push rdi; push rsi; push rdx; push r10; push r8",
        "mov eax, {prctl}; mov edi, {option}; mov esi, {on}; xor r8d, r8d",
        "mov rdx, [rip + {exempt}]; mov r10, [rip + {exempt} + 8]",
        "syscall",
        "pop r8; pop r10; pop rdx; pop rsi; pop rdi; pop rcx",
        "lea rsp, [rsp + 128]",
        "xor eax, eax",
        "4: jmp rcx",
        count = const TRAMPOLINES,
        prctl = const libc::SYS_prctl,
        option = const PR_SET_SYSCALL_USER_DISPATCH,
        on = const PR_SYS_DISPATCH_ON,
        destinations = sym DESTINATIONS,
        exempt = sym EXEMPT,
        threads = sym THREADS,
    )
}

/// Starts afresh, as a forked child must.
pub fn reset() {
    let code = own_code();
    EXEMPT[0].store(code.start, Relaxed);
    EXEMPT[1].store(code.end - code.start, Relaxed);
    THREADS.store(0, Relaxed);
}

pub fn intercepted_threads() -> u64 {
    THREADS.load(Relaxed)
}

/// Intercepts the calling thread, unless it is already or the kernel is older than Linux 5.11.
pub fn intercept() {
    // SAFETY: `getpid` ignores its arguments, and the handler is installed.
    raw::without_interruption(|| unsafe {
        let on = [PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, EXEMPT[0].load(Relaxed), EXEMPT[1].load(Relaxed)];
        if libc::syscall(libc::SYS_getpid, PROBE[0], PROBE[1]) != 0 && raw::syscall(libc::SYS_prctl, &on) == 0 {
            THREADS.fetch_add(1, Relaxed);
        }
    });
}

/// The calling thread, which is intercepted, is about to end.
pub fn end_thread() {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    ENDED[NEXT.fetch_add(1, Relaxed) % ENDED.len()].store(raw::thread_id(), Relaxed);
    THREADS.fetch_sub(1, Relaxed);
}

/// How many of the threads that Linux lists are intercepted or have ended.
pub fn harmless_threads() -> u64 {
    let is_listed = |ended: &&AtomicU64| {
        let thread = ended.load(Relaxed);
        let is_listed = thread != 0 && raw::has_thread(thread);
        let _ = ended.compare_exchange(thread, if is_listed { thread } else { 0 }, Relaxed, Relaxed);
        is_listed
    };
    intercepted_threads() + ENDED.iter().filter(is_listed).count() as u64
}

/// Has the interrupted thread make its call in a trampoline.
pub fn redirect(context: &mut ucontext_t, starts_thread: bool) {
    let destination = *register(context, REG_RIP) as u64 | u64::from(starts_thread) << 63;
    let is_its = |slot: &AtomicU64| {
        slot.compare_exchange(0, destination, Relaxed, Relaxed).err().is_none_or(|taken| taken == destination)
    };
    match DESTINATIONS.iter().position(is_its) {
        Some(index) => {
            THREADS.fetch_add(starts_thread.into(), Relaxed);
            *register(context, REG_RIP) = (trampolines as *const () as u64 + index as u64 * TRAMPOLINE_SIZE) as i64;
        }
        None => {
            // The thread makes this call and all later ones itself.
            THREADS.fetch_sub(1, Relaxed);
            // SAFETY: it takes no pointers.
            unsafe { raw::syscall(libc::SYS_prctl, &[PR_SET_SYSCALL_USER_DISPATCH]) };
            *register(context, REG_RIP) -= 2;
        }
    }
}
