//! Shares the [taken signals](TAKEN) with the program, whose own actions for them are kept here.

use std::arch::naked_asm;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::{c_int, siginfo_t, ucontext_t};

use super::raw::{self, BLOCKABLE, SignalSet, TAKEN};

const SA_RESTORER: u64 = 0x0400_0000;

/// A signal handler, which gets the interrupted thread's registers to change.
pub type Handler = extern "C" fn(c_int, &mut siginfo_t, &mut ucontext_t);

/// The kernel's `struct sigaction`: the handler, its flags, what it returns to, and the signals that it blocks.
pub type Action = [u64; 4];

static OURS: [AtomicU64; 3] = [const { AtomicU64::new(0) }; 3];
static THEIRS: [[AtomicU64; 4]; 3] = [const { [const { AtomicU64::new(0) }; 4] }; 3];

/// Ends a signal handler. Unwinders know a signal's frame by these very instructions after a byte that is in no
/// function that they know, so a handler returns to the second byte.
#[unsafe(naked)]
extern "C" fn restorer() {
    naked_asm!("nop", "mov rax, 15", "syscall", "ud2")
}

/// Where a thread goes to return from a signal handler with a system call that isn't intercepted.
pub fn return_address() -> u64 {
    restorer as *const () as u64 + 1
}

/// The signals that the interrupted thread will have blocked.
pub fn blocked(context: &mut ucontext_t) -> &mut SignalSet {
    // SAFETY: the C library's set is an array of words, of which the kernel's is the first.
    unsafe { &mut *(&raw mut context.uc_sigmask).cast() }
}

/// Takes the signals over, with a handler for each.
pub fn install(handlers: [Handler; 3]) {
    OURS.iter().zip(handlers).for_each(|(ours, handler)| ours.store(handler as usize as u64, Relaxed));
    reclaim();
}

/// Sees to the actions that the program has set without being intercepted.
pub fn reclaim() {
    for signal in 1..=64 {
        let action = exchange_in_kernel(signal, None);
        let needs_change = match index_of(signal) {
            Some(index) => action[0] != OURS[index].load(Relaxed),
            None => action[3] & !BLOCKABLE != 0,
        };
        if needs_change {
            exchange(signal, Some(action));
        }
    }
}

/// Does for the program what `sigaction` does for a signal that can be handled.
pub fn exchange(signal: c_int, new: Option<Action>) -> Action {
    let Some(index) = index_of(signal) else {
        let new = new.map(|[handler, flags, restorer, mask]| [handler, flags, restorer, mask & BLOCKABLE]);
        return exchange_in_kernel(signal, new);
    };
    let old = THEIRS[index].each_ref().map(|word| word.load(Relaxed));
    if let Some(new) = new {
        THEIRS[index].iter().zip(new).for_each(|(word, value)| word.store(value, Relaxed));
        // A handler of stack overflows needs its own stack.
        let stack = if signal == libc::SIGSEGV { new[1] & libc::SA_ONSTACK as u64 } else { 0 };
        let flags = (libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART) as u64 | SA_RESTORER | stack;
        exchange_in_kernel(signal, Some([OURS[index].load(Relaxed), flags, return_address(), BLOCKABLE]));
    }
    old
}

/// Handles one of the C library's own signals, and gives the handler that it had.
pub fn borrow(signal: c_int, handler: Handler) -> u64 {
    let flags = (libc::SA_SIGINFO | libc::SA_RESTART) as u64 | SA_RESTORER;
    exchange_in_kernel(signal, Some([handler as usize as u64, flags, return_address(), BLOCKABLE]))[0]
}

/// Runs a handler that the kernel had, unless that is none.
pub fn call(handler: u64, signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    if ![libc::SIG_DFL, libc::SIG_IGN].contains(&(handler as usize)) {
        // SAFETY: the program gave this function as a handler, and the kernel passes all three to any handler.
        unsafe { std::mem::transmute::<usize, Handler>(handler as usize)(signal, info, context) };
    }
}

/// Does with a taken signal what the program has asked for.
pub fn forward(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    let [handler, flags, _, mask] = exchange(signal, None);
    let was_sent = info.si_code <= 0;
    match handler as usize {
        libc::SIG_IGN if was_sent => {}
        libc::SIG_IGN | libc::SIG_DFL => {
            exchange_in_kernel(signal, Some(Action::default()));
            // A fault happens again when its instruction does.
            if was_sent || signal != libc::SIGSEGV {
                // SAFETY: it takes no pointers.
                unsafe { raw::syscall(libc::SYS_tgkill, &[raw::process_id(), raw::thread_id(), signal as u64]) };
            }
        }
        _ => {
            if flags & u64::from(libc::SA_RESETHAND.cast_unsigned()) != 0 {
                exchange(signal, Some(Action::default()));
            }
            raw::block(*blocked(context) | mask);
            call(handler, signal, info, context);
            *blocked(context) &= BLOCKABLE;
        }
    }
}

fn index_of(signal: c_int) -> Option<usize> {
    TAKEN.iter().position(|&taken| taken == signal)
}

fn exchange_in_kernel(signal: c_int, new: Option<Action>) -> Action {
    let mut old = Action::default();
    let new = new.as_ref().map_or(0, |new| new.as_ptr() as u64);
    // SAFETY: both pointers are null or to actions, and a handler is this library's or one that the program gave.
    unsafe { raw::syscall(libc::SYS_rt_sigaction, &[signal as u64, new, old.as_mut_ptr() as u64, 8]) };
    old
}
