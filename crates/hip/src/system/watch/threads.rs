//! Has the threads that were started before watching began intercept their own system calls.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use libc::{REG_RAX, REG_RIP, siginfo_t, ucontext_t};

use super::faults::register;
use super::raw::{self, BLOCKABLE};
use super::syscalls;

/// The longest that a thread is waited for. It may be stopped, or in a call that no signal interrupts.
const PATIENCE: Duration = Duration::from_secs(2);

/// What tells a request from any signal of the program's.
const MARK: i32 = i32::from_le_bytes(*b"lane");

/// How many requests have been answered.
static ANSWERS: AtomicU64 = AtomicU64::new(0);

/// A `siginfo_t` for `SIGSYS`, which the kernel passes on as it is.
#[repr(C)]
struct Request {
    signal: i32,
    mark: i32,
    code: i32,
    /// The system call that the thread is in, and the address after its instruction.
    number: i64,
    pc: i64,
    rest: [u64; 12],
}

/// What a thread is to be sent, unless the program would notice: it may block the signal, or wait for any.
fn request_for(thread: u64) -> Option<Request> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/self/task/{thread}/{name}")).ok();
    let status = read("status")?;
    let blocked = u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigBlk:"))?.trim(), 16).ok()?;
    let call = read("syscall")?;
    let number = call.split(' ').next()?.parse().unwrap_or(-1);
    let pc = call.trim_end().rsplit_once(" 0x").and_then(|(_, pc)| i64::from_str_radix(pc, 16).ok()).unwrap_or(0);
    (blocked & !BLOCKABLE == 0 && number != libc::SYS_rt_sigtimedwait).then_some(Request {
        signal: libc::SIGSYS,
        mark: MARK,
        code: libc::SI_QUEUE,
        number,
        pc,
        rest: [0; _],
    })
}

/// Asks every other thread, and waits for their answers.
pub fn enlist_all() {
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let threads = tasks.filter_map(|task| task.file_name().to_str()?.parse::<u64>().ok());
    let deadline = Instant::now() + PATIENCE;
    for thread in threads.filter(|&thread| thread != raw::thread_id()) {
        let (Some(request), before) = (request_for(thread), ANSWERS.load(SeqCst)) else { continue };
        let arguments = [raw::process_id(), thread, libc::SIGSYS as u64, &raw const request as u64];
        // SAFETY: the request has the size and the head of a `siginfo_t`.
        let is_sent = unsafe { raw::syscall(libc::SYS_rt_tgsigqueueinfo, &arguments) } == 0;
        // SAFETY: signal 0 only asks whether the thread is there.
        let is_alive = || unsafe { raw::syscall(libc::SYS_tgkill, &arguments[..2]) } == 0;
        while is_sent && ANSWERS.load(SeqCst) == before && is_alive() && Instant::now() < deadline {
            raw::yield_now();
        }
    }
}

/// Answers a request, and says whether the signal was one. A call that it has interrupted is made again.
pub fn answer(info: &siginfo_t, context: &mut ucontext_t) -> bool {
    if (info.si_code, info.si_errno) != (libc::SI_QUEUE, MARK) {
        return false;
    }
    // SAFETY: the two have one size and alignment, and a request is all numbers.
    let Request { number, pc, .. } = *unsafe { &*(&raw const *info).cast::<Request>() };
    if (*register(context, REG_RAX), *register(context, REG_RIP)) == (-i64::from(libc::EINTR), pc) {
        (*register(context, REG_RAX), *register(context, REG_RIP)) = (number, pc - 2);
    }
    syscalls::intercept();
    ANSWERS.fetch_add(1, SeqCst);
    true
}

const _: () = assert!(size_of::<Request>() == size_of::<siginfo_t>());
