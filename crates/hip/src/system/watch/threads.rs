//! Has the threads that were started before watching began intercept their own system calls.
//!
//! Many block all the signals that they can. The C library lets none block the one that it uses for `setuid`, so they are
//! asked with that.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use libc::{REG_RAX, REG_RIP, c_int, siginfo_t, ucontext_t};

use super::faults::register;
use super::raw::{self, BLOCKABLE};
use super::{dispatch, signals};

/// glibc's `SIGSETXID`.
const SIGNAL: c_int = 33;

/// The longest that a thread is waited for. It may be stopped, or in a call that no signal interrupts.
const PATIENCE: Duration = Duration::from_secs(2);

/// What tells a request from any signal of the program's.
const MARK: i32 = i32::from_le_bytes(*b"lane");

/// How many requests have been answered.
static ANSWERS: AtomicU64 = AtomicU64::new(0);

/// The C library's handler of the signal.
static THEIRS: AtomicU64 = AtomicU64::new(0);

/// A `siginfo_t`, which the kernel passes on as it is.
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

fn read(thread: u64, name: &str) -> Option<String> {
    std::fs::read_to_string(format!("/proc/self/task/{thread}/{name}")).ok()
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

/// All but the calling thread.
pub fn others() -> impl Iterator<Item = u64> {
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).filter(|&thread| thread != raw::thread_id())
}

/// How often a thread has gone to sleep, if it is asleep.
pub fn switches(thread: u64) -> Option<u64> {
    let status =
        read(thread, "status").filter(|status| field(status, "State:").is_some_and(|it| it.starts_with('S')))?;
    field(&status, "voluntary_ctxt_switches:")?.parse().ok()
}

/// What a thread is to be sent, unless it blocks the signal.
fn request_for(thread: u64) -> Option<Request> {
    let blocked = u64::from_str_radix(field(&read(thread, "status")?, "SigBlk:")?, 16).ok()?;
    let call = read(thread, "syscall")?;
    let number = call.split(' ').next()?.parse().unwrap_or(-1);
    let pc = call.trim_end().rsplit_once(" 0x").and_then(|(_, pc)| i64::from_str_radix(pc, 16).ok()).unwrap_or(0);
    (blocked >> (SIGNAL - 1) & 1 == 0).then_some(Request {
        signal: SIGNAL,
        mark: MARK,
        code: libc::SI_QUEUE,
        number,
        pc,
        rest: [0; _],
    })
}

/// Asks every other thread, and waits for their answers.
pub fn enlist_all() {
    let previous = signals::borrow(SIGNAL, answer);
    if previous != answer as *const () as u64 {
        THEIRS.store(previous, SeqCst);
    }
    let deadline = Instant::now() + PATIENCE;
    for thread in others() {
        let (Some(request), before) = (request_for(thread), ANSWERS.load(SeqCst)) else { continue };
        let arguments = [raw::process_id(), thread, SIGNAL as u64, &raw const request as u64];
        // SAFETY: the request has the size and the head of a `siginfo_t`.
        let is_sent = unsafe { raw::syscall(libc::SYS_rt_tgsigqueueinfo, &arguments) } == 0;
        while is_sent && ANSWERS.load(SeqCst) == before && raw::has_thread(thread) && Instant::now() < deadline {
            raw::yield_now();
        }
    }
}

/// Answers a request. A call that it has interrupted is made again.
extern "C" fn answer(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    if (info.si_code, info.si_errno) != (libc::SI_QUEUE, MARK) {
        return signals::call(THEIRS.load(SeqCst), signal, info, context);
    }
    // SAFETY: the two have one size and alignment, and a request is all numbers.
    let Request { number, pc, .. } = *unsafe { &*(&raw const *info).cast::<Request>() };
    if (*register(context, REG_RAX), *register(context, REG_RIP)) == (-i64::from(libc::EINTR), pc) {
        (*register(context, REG_RAX), *register(context, REG_RIP)) = (number, pc - 2);
    }
    *signals::blocked(context) &= BLOCKABLE;
    dispatch::intercept();
    ANSWERS.fetch_add(1, SeqCst);
}

const _: () = assert!(size_of::<Request>() == size_of::<siginfo_t>());
