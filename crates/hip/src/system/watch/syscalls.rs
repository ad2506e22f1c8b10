//! Intercepts the program's system calls, which would fail on a protected page, with Linux's syscall user dispatch.
//!
//! Each call from outside this library raises `SIGSYS`, and the handler makes it instead.

use std::arch::naked_asm;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::{REG_EFL, REG_R8, REG_R9, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, c_int, c_long};
use libc::{iovec, msghdr, siginfo_t, ucontext_t};

use super::faults::{TRAP_FLAG, register, report_range};
use super::pages::{self, PAGE};
use super::raw::{self, BLOCKABLE, SignalSet};
use super::signals;
use crate::system::process::own_code;

const PR_SET_SYSCALL_USER_DISPATCH: u64 = 59;
const PR_SYS_DISPATCH_ON: u64 = 1;
const SYS_USER_DISPATCH: c_int = 2;
/// With these arguments `getpid` gives 0 in a thread that is intercepted.
const PROBE: [u64; 2] = [u64::from_le_bytes(*b"lanedb i"), u64::from_le_bytes(*b"s here? ")];

/// How many threads are intercepted.
static THREADS: AtomicU64 = AtomicU64::new(0);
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
        "jnz 4f",
        "lea rsp, [rsp - 128]",
        "push rcx; push rdi; push rsi; push rdx; push r10; push r8",
        "mov eax, {prctl}; mov edi, {option}; mov esi, {on}; xor r8d, r8d",
        "mov rdx, [rip + {exempt}]; mov r10, [rip + {exempt} + 8]",
        "syscall",
        "lock inc qword ptr [rip + {threads}]",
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

pub extern "C" fn on_syscall(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    if info.si_code != SYS_USER_DISPATCH {
        return signals::forward(signal, info, context);
    }
    let arguments = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9].map(|it| *register(context, it) as u64);
    let call = Call { number: *register(context, REG_RAX), arguments };
    *register(context, REG_RAX) = match call.number {
        libc::SYS_getpid if arguments[..2] == PROBE => 0,
        libc::SYS_rt_sigreturn => return *register(context, REG_RIP) = signals::return_address() as i64,
        // The return from this handler would undo the last.
        libc::SYS_clone | libc::SYS_clone3 | libc::SYS_fork | libc::SYS_vfork | libc::SYS_sigaltstack => {
            return call.redirect(context);
        }
        _ if pages::is_locked_here() => call.make(),
        _ => call.make_with_pages_open(context),
    };
}

#[derive(Clone, Copy)]
struct Call {
    number: c_long,
    arguments: [u64; 6],
}

/// # Safety
/// `address` must be null, or one that the program gave a system call for a `T`, on pages that are open.
unsafe fn read<T>(address: u64) -> Option<T> {
    // SAFETY: the caller vouches for it.
    (address != 0).then(|| unsafe { (address as *const T).read_unaligned() })
}

impl Call {
    fn make(&self) -> i64 {
        // SAFETY: it is the program's own call.
        unsafe { raw::syscall(self.number, &self.arguments) }
    }

    /// Has the thread make the call in a trampoline.
    fn redirect(&self, context: &mut ucontext_t) {
        let flags = match self.number {
            libc::SYS_clone => self.arguments[0],
            // SAFETY: its structure begins with the flags. A fault on it is handled as the program's own would be.
            libc::SYS_clone3 => unsafe { read(self.arguments[0]) }.unwrap_or(0),
            _ => 0,
        };
        let starts_thread = flags & libc::CLONE_THREAD as u64 != 0;
        if !starts_thread && self.number != libc::SYS_sigaltstack {
            // A new process may have no handler for the traps of being stepped.
            *register(context, REG_EFL) &= !TRAP_FLAG;
            pages::lock().unprotect_registered();
        }
        let destination = *register(context, REG_RIP) as u64 | u64::from(starts_thread) << 63;
        let is_its = |slot: &AtomicU64| {
            slot.compare_exchange(0, destination, Relaxed, Relaxed).err().is_none_or(|taken| taken == destination)
        };
        match DESTINATIONS.iter().position(is_its) {
            Some(index) => {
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

    fn make_with_pages_open(&self, context: &mut ucontext_t) -> i64 {
        let mut is_holding = self.hold_if_needed();
        let [address, size, _, flags, ..] = self.arguments;
        let remaps = matches!(self.number, libc::SYS_munmap | libc::SYS_mremap | libc::SYS_mprotect)
            || (self.number == libc::SYS_mmap && flags & libc::MAP_FIXED as u64 != 0);
        if remaps {
            let bytes = address..address.saturating_add(size);
            if matches!(self.number, libc::SYS_munmap | libc::SYS_mmap) {
                report_range(bytes.clone(), true, context);
            }
            pages::lock().remove(bytes);
        }
        let mut result = self.emulate(context);
        // It was given a protected page by way of some structure.
        if result == -i64::from(libc::EFAULT) && !is_holding {
            pages::lock().hold();
            (result, is_holding) = (self.emulate(context), true);
        }
        if is_holding {
            let mut left = result.max(0) as u64;
            self.for_each_buffer(&mut |_| true, &mut |bytes, writes| {
                let size = left.min(bytes.end - bytes.start);
                left -= size;
                report_range(bytes.start..bytes.start + size, writes, context);
            });
            pages::lock().release();
        }
        result
    }

    /// Opens the pages if the call may use watched ones, which could be protected before it returns.
    fn hold_if_needed(&self) -> bool {
        let mut table = pages::lock();
        let is_watched = |bytes: Range<u64>| !table.buffers_near(&bytes).is_empty();
        let (mut in_structures, mut in_buffers) = (false, false);
        let mut can_read = |bytes| {
            in_structures |= is_watched(bytes);
            !in_structures
        };
        let moves_data = self.for_each_buffer(&mut can_read, &mut |bytes, _| in_buffers |= is_watched(bytes));
        // Registers that a call doesn't use hold anything, which matters for those that wait long.
        let pointers: &[usize] = match self.number {
            libc::SYS_futex => &[0, 3],
            libc::SYS_nanosleep => &[0, 1],
            libc::SYS_clock_nanosleep => &[2, 3],
            libc::SYS_poll => &[0],
            libc::SYS_wait4 => &[1, 3],
            libc::SYS_recvfrom | libc::SYS_sendto => &[4, 5],
            libc::SYS_exit | libc::SYS_sched_yield => &[],
            _ if moves_data => &[],
            _ => &[0, 1, 2, 3, 4, 5],
        };
        let points_there =
            |&index: &usize| is_watched(self.arguments[index]..self.arguments[index].saturating_add(PAGE));
        let is_needed = in_structures || in_buffers || pointers.iter().any(points_there);
        if is_needed {
            table.hold();
        }
        is_needed
    }

    /// Says whether the call moves data, and visits each of its buffers with whether it is written. The structures
    /// that list them are read only if `can_read` agrees.
    fn for_each_buffer(
        &self,
        can_read: &mut dyn FnMut(Range<u64>) -> bool,
        visit: &mut dyn FnMut(Range<u64>, bool),
    ) -> bool {
        use libc::{SYS_pread64, SYS_preadv, SYS_preadv2, SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg};
        use libc::{SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_sendmsg, SYS_sendto, SYS_write, SYS_writev};
        let bytes = |address: u64, size: usize| address..address.saturating_add(size as u64);
        let (address, count) = (self.arguments[1], self.arguments[2] as usize);
        let inputs = [SYS_read, SYS_pread64, SYS_recvfrom, SYS_readv, SYS_preadv, SYS_preadv2, SYS_recvmsg];
        let writes = inputs.contains(&self.number);
        let is = |numbers: &[c_long]| numbers.contains(&self.number);
        let list = if is(&[SYS_read, SYS_pread64, SYS_recvfrom, SYS_write, SYS_pwrite64, SYS_sendto]) {
            visit(bytes(address, count), writes);
            None
        } else if is(&[SYS_readv, SYS_preadv, SYS_preadv2, SYS_writev, SYS_pwritev, SYS_pwritev2]) {
            Some((address, count))
        } else if is(&[SYS_recvmsg, SYS_sendmsg]) {
            // SAFETY: the call takes a header there, and its pages are open.
            let header = can_read(bytes(address, size_of::<msghdr>())).then(|| unsafe { read::<msghdr>(address) });
            header.flatten().map(|header| (header.msg_iov as u64, header.msg_iovlen))
        } else {
            return false;
        };
        if let Some((first, count @ ..=1024)) = list
            && first != 0
            && can_read(bytes(first, count * size_of::<iovec>()))
        {
            // SAFETY: the call takes that many there, and their pages are open.
            let parts =
                (0..count).filter_map(|index| unsafe { read::<iovec>(first + (index * size_of::<iovec>()) as u64) });
            parts.for_each(|part| visit(bytes(part.iov_base as u64, part.iov_len), writes));
        }
        true
    }

    /// Makes the call as the thread would have, except that the taken signals stay handled and unblocked.
    fn emulate(mut self, context: &mut ucontext_t) -> i64 {
        let [first, new, old, size, ..] = self.arguments;
        let (first, unhandled) = (first as c_int, [libc::SIGKILL, libc::SIGSTOP]);
        // SAFETY: each pointer is read or written as the call would, and its pages are open.
        unsafe {
            match self.number {
                libc::SYS_rt_sigaction if size == 8 && (1..=64).contains(&first) && !unhandled.contains(&first) => {
                    let action = signals::exchange(first, read(new));
                    (old != 0).then(|| (old as *mut signals::Action).write_unaligned(action));
                    return 0;
                }
                libc::SYS_rt_sigprocmask if size == 8 && (libc::SIG_BLOCK..=libc::SIG_SETMASK).contains(&first) => {
                    let before = *signals::blocked(context);
                    *signals::blocked(context) = BLOCKABLE
                        & match (first, read::<SignalSet>(new)) {
                            (_, None) => before,
                            (libc::SIG_BLOCK, Some(signals)) => before | signals,
                            (libc::SIG_UNBLOCK, Some(signals)) => before & !signals,
                            (_, Some(signals)) => signals,
                        };
                    (old != 0).then(|| (old as *mut SignalSet).write_unaligned(before));
                    return 0;
                }
                libc::SYS_exit => drop(THREADS.fetch_sub(1, Relaxed)),
                _ => {}
            }
        }
        // Some calls block other signals while they wait, and handlers then run with those blocked.
        let (mut temporary, mut with_size): (SignalSet, _) = (0, [0; 2]);
        let pointer = match self.number {
            libc::SYS_rt_sigsuspend => Some(&mut self.arguments[0]),
            libc::SYS_ppoll => Some(&mut self.arguments[3]),
            libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => Some(&mut self.arguments[4]),
            // SAFETY: the call takes a pointer and a size there, and their pages are open.
            libc::SYS_pselect6 => unsafe { read::<[u64; 2]>(self.arguments[5]) }.map(|given| {
                (with_size, self.arguments[5]) = (given, &raw const with_size as u64);
                &mut with_size[0]
            }),
            _ => None,
        };
        if let Some(pointer) = pointer
            // SAFETY: the call takes a set there, and its pages are open.
            && let Some(given) = unsafe { read::<SignalSet>(*pointer) }
        {
            temporary |= given & BLOCKABLE;
            *pointer = &raw const temporary as u64;
        }
        raw::block(*signals::blocked(context));
        let result = self.make();
        raw::block(BLOCKABLE);
        result
    }
}
