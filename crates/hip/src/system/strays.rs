//! Tells `lanedb check` of the fault when the host's own code reaches for device memory, or pinned memory that is freed.

use std::ffi::c_int;
use std::sync::OnceLock;

use lanedb_wire::Span;
use libc::{REG_ERR, REG_RIP, SIGSEGV, siginfo_t, ucontext_t};

use super::process::callers_from;

/// Is told the address, whether it was to be written, and where in the program that was.
type Report = fn(u64, bool, Vec<u64>);

/// The GPU's addresses, who is told, and what the program had asked for on a fault.
static WATCHED: OnceLock<(Span, Report, libc::sigaction)> = OnceLock::new();

/// Reports the faults at addresses in `window`, and then lets each take its course.
pub fn report_to(window: Span, report: Report) {
    // SAFETY: a zeroed action is valid, both calls get pointers to live ones, and the handler takes three arguments.
    unsafe {
        let (mut theirs, mut ours): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        libc::sigaction(SIGSEGV, std::ptr::null(), &mut theirs);
        if WATCHED.set((window, report, theirs)).is_ok() {
            (ours.sa_sigaction, ours.sa_mask) = (on_fault as *const () as usize, theirs.sa_mask);
            ours.sa_flags = theirs.sa_flags | libc::SA_SIGINFO;
            libc::sigaction(SIGSEGV, &ours, std::ptr::null_mut());
        }
    }
}

/// Gives the signal back to the program, for a caller that handles it from now on and calls [`note`].
pub fn withdraw() {
    // SAFETY: a zeroed action is valid, and both calls get pointers to live ones.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGSEGV, std::ptr::null(), &mut current);
        if let Some((.., theirs)) = WATCHED.get().filter(|_| current.sa_sigaction == on_fault as *const () as usize) {
            libc::sigaction(SIGSEGV, theirs, std::ptr::null_mut());
        }
    }
}

/// Reports a `SIGSEGV` if it is such a fault.
pub fn note(info: &siginfo_t, context: &ucontext_t) {
    /// A bit of a page fault's error code.
    const WRITE: i64 = 1 << 1;
    // SAFETY: the field is a number in every kind of signal.
    let address = unsafe { info.si_addr() } as u64;
    if let Some((window, report, _)) = WATCHED.get()
        && info.si_code > 0
        && address.wrapping_sub(window.address) < window.size
    {
        let [error, pc] = [REG_ERR, REG_RIP].map(|register| context.uc_mcontext.gregs[register as usize]);
        report(address, error & WRITE != 0, callers_from(pc as u64).into_iter().take_while(|&it| it != 0).collect());
    }
}

extern "C" fn on_fault(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    let (Some((.., theirs)), was_sent) = (WATCHED.get(), info.si_code <= 0) else { return };
    note(info, context);
    // SAFETY: the first two take only numbers, and the kernel passes all three arguments to any handler.
    unsafe {
        match theirs.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_IGN | libc::SIG_DFL => {
                libc::signal(signal, libc::SIG_DFL);
                // A fault happens again when its instruction does.
                was_sent.then(|| libc::raise(signal));
            }
            handler => {
                type Handler = extern "C" fn(c_int, &mut siginfo_t, &mut ucontext_t);
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}
