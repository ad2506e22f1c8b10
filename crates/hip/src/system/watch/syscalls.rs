//! Makes the program's system calls for it, with the watched pages that they need open.

use std::ops::Range;

use lanedb_wire::{HostReport, Span};
use libc::{REG_EFL, REG_R8, REG_R9, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, c_int, c_long};
use libc::{iovec, msghdr, siginfo_t, ucontext_t};

use super::dispatch::{self, PROBE, intercepted_threads};
use super::faults::{TRAP_FLAG, register, report_range};
use super::futexes::{self, Operation};
use super::handoffs::{self, Handoff};
use super::raw::{self, BLOCKABLE, SignalSet};
use super::regions::{EVERY_PAGE, PAGE, pages_of};
use super::{pages, signals};

const SYS_USER_DISPATCH: c_int = 2;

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

/// Opens pages for a call, and tells lanedb if that may hide another thread's accesses.
fn hold(pages: &Range<u64>) {
    let mut table = pages::lock();
    if intercepted_threads() > 1 && table.protects(pages) {
        table.sockets.report(&HostReport::Opened);
    }
    table.hold(pages);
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
        if starts_thread {
            handoffs::begin(Handoff::Start);
        } else if self.number != libc::SYS_sigaltstack {
            // A new process may have no handler for the traps of being stepped.
            *register(context, REG_EFL) &= !TRAP_FLAG;
            pages::lock().open_for_child();
        }
        dispatch::redirect(context, starts_thread);
    }

    fn futex(&self) -> Option<Operation> {
        (self.number == libc::SYS_futex).then(|| Operation::of(&self.arguments))
    }

    fn make_with_pages_open(&self, context: &mut ucontext_t) -> i64 {
        self.prepare(context);
        let mut held = self.watched_pages().inspect(hold);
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
        let is_refused = |result| result == -i64::from(libc::EFAULT);
        match self.futex() {
            Some(Operation::Wake) => futexes::wake_stand_in(),
            Some(Operation::PrivateWait) if is_refused(result) => {
                let make = |arguments| Call { arguments, ..*self }.emulate(context);
                result = futexes::wait(self.arguments, make).unwrap_or(result);
            }
            _ => {}
        }
        // It was given a protected page by way of some structure.
        if is_refused(result) && held != Some(EVERY_PAGE) {
            hold(&EVERY_PAGE);
            held.replace(EVERY_PAGE).inspect(|pages| pages::lock().release(pages));
            result = self.emulate(context);
        }
        if let Some(pages) = held {
            let mut left = result.max(0) as u64;
            self.for_each_buffer(&mut |_| true, &mut |bytes, writes| {
                let size = left.min(bytes.end - bytes.start);
                left -= size;
                report_range(bytes.start..bytes.start + size, writes, context);
            });
            pages::lock().release(&pages);
        }
        result
    }

    /// Sees to what the call means for [`handoffs`].
    fn prepare(&self, context: &mut ucontext_t) {
        if self.futex() == Some(Operation::Wake) {
            handoffs::begin(Handoff::Wake);
        } else if [libc::SYS_io_uring_enter, libc::SYS_io_submit].contains(&self.number) {
            // These would fail later, when they can't be made again.
            pages::lock().unguard(EVERY_PAGE);
        }
        self.for_each_buffer(&mut |bytes| pages::lock().buffers_near(&bytes).is_empty(), &mut |bytes, writes| {
            if !bytes.is_empty() {
                handoffs::hold(Span { address: bytes.start, size: 1 }, writes, context);
            }
        });
    }

    /// From the first to the last of the watched pages that the call may use. They could be protected before it returns.
    fn watched_pages(&self) -> Option<Range<u64>> {
        let (table, mut needed, mut has_watched_structure) = (pages::lock(), None::<Range<u64>>, false);
        let mut add = |bytes: Range<u64>| {
            if !table.buffers_near(&bytes).is_empty() {
                let all = needed.take().unwrap_or(bytes.clone());
                needed = Some(pages_of(all.start.min(bytes.start)..all.end.max(bytes.end)));
            }
        };
        let mut can_read = |bytes| {
            has_watched_structure |= !table.buffers_near(&bytes).is_empty();
            !has_watched_structure
        };
        let moves_data = self.for_each_buffer(&mut can_read, &mut |bytes, _| add(bytes));
        // Registers that a call doesn't use hold anything, which matters for those that wait long.
        let pointers: &[usize] = match self.number {
            libc::SYS_futex if self.futex() == Some(Operation::Other) => &[0],
            libc::SYS_nanosleep => &[0, 1],
            libc::SYS_clock_nanosleep => &[2, 3],
            libc::SYS_poll => &[0],
            libc::SYS_wait4 => &[1, 3],
            libc::SYS_recvfrom | libc::SYS_sendto => &[4, 5],
            libc::SYS_futex | libc::SYS_exit | libc::SYS_sched_yield => &[],
            _ if moves_data => &[],
            _ => &[0, 1, 2, 3, 4, 5],
        };
        for pointer in pointers.iter().map(|&index| self.arguments[index]) {
            // How far it goes isn't known.
            let buffers = table.buffers_near(&(pointer..pointer.saturating_add(PAGE)));
            buffers.iter().for_each(|buffer| add(pointer.max(buffer.pages().start)..buffer.pages().end));
        }
        if has_watched_structure { Some(EVERY_PAGE) } else { needed }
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
                libc::SYS_exit => dispatch::end_thread(),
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
