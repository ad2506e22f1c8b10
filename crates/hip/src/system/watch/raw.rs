//! System calls that bypass the C library, and so are not intercepted, touch no `errno` and reach no sanitizer.

use std::arch::asm;

use libc::{SIGSEGV, SIGSYS, SIGTRAP, c_int, c_long};

/// A set of signals as the kernel has it, with bit `n - 1` for signal `n`.
pub type SignalSet = u64;

/// The signals that watching takes. The kernel kills a thread that raises one while it has it blocked.
pub const TAKEN: [c_int; 3] = [SIGSEGV, SIGTRAP, SIGSYS];

/// Every other signal.
pub const BLOCKABLE: SignalSet = !(1 << (SIGSEGV - 1) | 1 << (SIGTRAP - 1) | 1 << (SIGSYS - 1));

/// Makes a system call with up to six arguments. A failure is a negated error number.
///
/// # Safety
/// The arguments must be as that call requires.
pub unsafe fn syscall(number: c_long, arguments: &[u64]) -> i64 {
    let at = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let mut result = number;
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the call.
    unsafe {
        asm!(
            "syscall",
            inout("rax") result, in("rdi") at(0), in("rsi") at(1), in("rdx") at(2), in("r10") at(3), in("r8") at(4),
            in("r9") at(5), out("rcx") _, out("r11") _, options(nostack),
        );
    }
    result
}

pub fn process_id() -> u64 {
    // SAFETY: it takes no arguments.
    unsafe { syscall(libc::SYS_getpid, &[]) as u64 }
}

pub fn thread_id() -> u64 {
    // SAFETY: it takes no arguments.
    unsafe { syscall(libc::SYS_gettid, &[]) as u64 }
}

/// Whether the process has a thread with this id.
pub fn has_thread(thread: u64) -> bool {
    // SAFETY: signal 0 only asks whether the thread is there.
    unsafe { syscall(libc::SYS_tgkill, &[process_id(), thread]) == 0 }
}

pub fn yield_now() {
    // SAFETY: it takes no arguments.
    unsafe { syscall(libc::SYS_sched_yield, &[]) };
}

/// Blocks exactly these signals but for the [`TAKEN`] ones, and gives those that were blocked.
pub fn block(signals: SignalSet) -> SignalSet {
    let (new, mut old) = (signals & BLOCKABLE, 0);
    let arguments = [libc::SIG_SETMASK as u64, &raw const new as u64, &raw mut old as u64, 8];
    // SAFETY: both pointers are to sets of the given size.
    unsafe { syscall(libc::SYS_rt_sigprocmask, &arguments) };
    old
}

/// Runs `body` with none of the program's signal handlers in between.
pub fn without_interruption<T>(body: impl FnOnce() -> T) -> T {
    let before = block(BLOCKABLE);
    let result = body();
    block(before);
    result
}
