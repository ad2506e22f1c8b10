//! Shows `lanedb check` the host's own accesses to pinned, managed and registered memory.
//!
//! Pages that the GPU has used in work that the host has not waited for are protected ([`pages`]). An instruction that
//! faults on one is reported and then single-stepped ([`faults`]). The program must notice none of this, so its system
//! calls are intercepted and run with the pages open ([`syscalls`]), and its own handlers for the three signals that
//! this takes are kept aside and called for every signal that isn't ours ([`signals`]).
//!
//! Most of this runs in signal handlers, at any instruction of the program. So it allocates nothing, uses no
//! thread-local storage, and makes its own system calls ([`raw`]).

mod faults;
mod pages;
mod raw;
mod signals;
mod syscalls;

use std::ops::Range;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};

use lanedb_wire::{Protections, Span};

use self::pages::{Edges, PAGE, Region};
use super::complain;
use super::socket::out_of_the_way;

/// Whether a debugger is attached, which would stop at every one of the signals.
pub fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().any(|line| line.strip_prefix("TracerPid:").is_some_and(|tracer| tracer.trim() != "0"))
}

/// Starts to watch, and to report accesses on `socket`.
pub fn start(socket: OwnedFd) {
    raw::without_interruption(|| {
        pages::reset(out_of_the_way(socket).into_raw_fd());
        signals::install([faults::on_fault, faults::on_step, syscalls::on_syscall]);
    });
    syscalls::reset();
    enlist_thread();
}

/// Intercepts the system calls of the calling thread, and of those that it starts from now on.
pub fn enlist_thread() {
    syscalls::intercept();
}

/// Watches pinned or managed memory, which has its pages to itself.
pub fn add_shared(span: Span) {
    add(Region { start: span.address, end: span.address + span.size, edges: Edges::Own });
}

/// Watches registered memory, if it is of the ordinary kind that the GPU can reach while it is protected.
pub fn add_registered(span: Span) {
    let bytes = span.address..span.address + span.size;
    if let Some(edges) = edges_of(&bytes) {
        add(Region { start: bytes.start, end: bytes.end, edges });
    }
}

fn add(region: Region) {
    if !raw::without_interruption(|| pages::lock().add(region)) {
        complain("there are too many pinned buffers to watch the host's accesses to them all");
    }
}

/// Stops watching memory that is about to be freed or unregistered.
pub fn remove(span: Span) {
    raw::without_interruption(|| pages::lock().remove(span.address..span.address + span.size));
}

/// Protects what the GPU has used, and all watched memory if it may yet use more. Says whether anything is in flight,
/// unless another thread has brought newer word.
pub fn protect(protections: &Protections) -> Option<bool> {
    let is_in_flight = protections.unfinished || !protections.read.is_empty() || !protections.written.is_empty();
    // A system call of a thread that isn't intercepted fails on a protected page, so then as few as can be are.
    let intercepts_all = is_in_flight && threads().is_some_and(|threads| threads <= syscalls::intercepted_threads());
    raw::without_interruption(|| {
        if is_in_flight && !intercepts_all {
            signals::reclaim();
        }
        pages::protect(protections, intercepts_all).then_some(is_in_flight)
    })
}

/// How many threads the process has.
pub fn threads() -> Option<u64> {
    std::fs::metadata("/proc/self/task").ok()?.nlink().checked_sub(2)
}

/// What else is on the first and last pages of `bytes`, or `None` if its pages can't be protected at all.
fn edges_of(bytes: &Range<u64>) -> Option<Edges> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let (mut edges, mut guard_end, mut can_be_forced) = (Edges::Shared, 0, false);
    for line in maps.lines() {
        let (start, rest) = line.split_once('-')?;
        let (end, rest) = rest.split_once(' ')?;
        let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
        if start < bytes.end && bytes.start < end {
            if !rest.starts_with("rw-p") {
                return None;
            }
            // A thread's stack follows its guard page.
            if start == guard_end || rest.ends_with("[stack]") {
                edges = Edges::Stack;
            }
        } else if rest.starts_with("---p") {
            guard_end = if end - start <= 16 * PAGE { end } else { 0 };
            // lanedb reaches protected pages through this file, which a kernel may be set to forbid.
            let read = |memory: std::fs::File| memory.read_exact_at(&mut [0], start);
            can_be_forced = can_be_forced || std::fs::File::open("/proc/self/mem").and_then(read).is_ok();
        }
    }
    // The kernel writes to a thread's control block at any time, and its thread-local variables lie just below it.
    let is_near_thread = |address: u64| address.abs_diff(super::this_thread()) < 2 * PAGE;
    can_be_forced.then_some(if is_near_thread(bytes.start) || is_near_thread(bytes.end) { Edges::Stack } else { edges })
}
