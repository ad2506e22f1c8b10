//! Shows `lanedb check` the host's own accesses to pinned, managed and registered memory.
//!
//! Pages that the GPU has used in work that the host has not waited for are protected ([`pages`]). An instruction that
//! faults on one is reported and then single-stepped ([`faults`]). The program must notice none of this, so its system
//! calls are intercepted ([`dispatch`]) and run with the pages open ([`syscalls`]), and its own handlers for the three signals that
//! this takes are kept aside and called for every signal that isn't ours ([`signals`]). What can't be
//! protected is watched by stepping every instruction ([`trace`]). Pages are also protected when one thread starts or
//! wakes another ([`handoffs`]).
//!
//! Most of this runs in signal handlers, at any instruction of the program. So it allocates nothing, uses no
//! thread-local storage, and makes its own system calls ([`raw`]). Parts of [`threads`] and [`trace`] run in HIP calls.

mod dispatch;
mod faults;
mod futexes;
mod handoffs;
mod pages;
mod raw;
mod regions;
mod reports;
mod signals;
mod syscalls;
mod threads;
pub mod trace;

use std::ops::Range;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::{AtomicU64, Ordering};

use lanedb_wire::{Protections, Span};

use self::regions::{EVERY_PAGE, Edges, PAGE, Region};
use self::reports::Sockets;
use super::socket::out_of_the_way;

/// Whether a debugger is attached, which would stop at every one of the signals.
pub fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().any(|line| line.strip_prefix("TracerPid:").is_some_and(|tracer| tracer.trim() != "0"))
}

/// Starts to watch, and to report accesses on the two sockets of [`WatchHost`](lanedb_wire::Request::WatchHost).
pub fn start(sockets: [OwnedFd; 2]) {
    let [reports, releases] = sockets.map(|socket| out_of_the_way(socket).into_raw_fd());
    super::strays::withdraw();
    raw::without_interruption(|| {
        pages::reset(Sockets { reports, releases });
        signals::install([faults::on_fault, faults::on_step, syscalls::on_syscall]);
    });
    dispatch::reset();
    enlist_thread();
}

/// Intercepts the system calls of the calling thread, and of those that it starts from now on.
pub fn enlist_thread() {
    dispatch::intercept();
}

/// Watches pinned or managed memory, which has its pages to itself.
pub fn add_shared(span: Span) -> bool {
    add(Region { start: span.address, end: span.address + span.size, edges: Edges::Own })
}

/// A second mapping of shared pages, through which the GPU reaches them while the program's own is protected.
pub struct Alias {
    /// Where the buffer is in it.
    pub address: u64,
    pages: Range<u64>,
}

impl Alias {
    /// `None` unless the buffer is in one shared mapping.
    pub fn of(Span { address, size }: Span) -> Option<Alias> {
        let (start, length) = (address / PAGE * PAGE, (address % PAGE + size).checked_next_multiple_of(PAGE)?);
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        let (pages, _) = mappings(&maps).find(|(pages, rest)| pages.contains(&start) && rest.starts_with("rw-s"))?;
        let arguments = [start, 0, length, libc::MREMAP_MAYMOVE as u64];
        // SAFETY: with an old size of 0 it makes a new mapping, and changes none.
        let copy = (length <= pages.end - start).then(|| unsafe { raw::syscall(libc::SYS_mremap, &arguments) })?;
        u64::try_from(copy).ok().map(|copy| Alias { address: copy + address % PAGE, pages: copy..copy + length })
    }
}

impl Drop for Alias {
    fn drop(&mut self) {
        // SAFETY: the mapping is this one's own, and nothing in the process points into it.
        unsafe { raw::syscall(libc::SYS_munmap, &[self.pages.start, self.pages.end - self.pages.start]) };
    }
}

/// Watches registered memory, unless nothing can write it.
pub fn add_registered(span: Span, has_alias: bool) -> bool {
    let bytes = span.address..span.address + span.size;
    let edges = edges_of(&bytes, if has_alias { "rw-s" } else { "rw-p" });
    edges.is_none_or(|edges| add(Region { start: bytes.start, end: bytes.end, edges }))
}

/// Says whether there is room for it.
fn add(region: Region) -> bool {
    with_table(|table| table.add(region))
}

/// Stops watching memory that is about to be freed or unregistered.
pub fn remove(span: Span) {
    raw::without_interruption(|| pages::lock().remove(span.address..span.address + span.size));
}

/// Runs `body` on the table, which knows afresh whether every thread is intercepted.
fn with_table<T>(body: impl FnOnce(&mut pages::Table) -> T) -> T {
    let intercepts_all = intercepts_all();
    raw::without_interruption(|| {
        let mut table = pages::lock();
        table.intercepts_all = intercepts_all;
        body(&mut table)
    })
}

/// Protects what the GPU has used, and all watched memory if it may yet use more. That was asked for after so many
/// [`covers`]. Says whether anything is in flight, unless another thread has brought newer word.
pub fn protect(protections: &Protections, covers: u64) -> Option<bool> {
    let is_in_flight = protections.unfinished || !protections.read.is_empty() || !protections.written.is_empty();
    with_table(|table| {
        if is_in_flight && !table.intercepts_all {
            signals::reclaim();
        }
        if !table.intercepts_all {
            table.unguard(EVERY_PAGE);
        }
        table.protect(protections, covers).then_some(is_in_flight)
    })
}

/// Keeps all watched memory protected until it is known what the GPU's next work uses. Nothing is, if there is no other
/// thread to access it, or one whose system calls would fail.
pub fn cover() {
    if threads() != Some(1) {
        with_table(|table| table.intercepts_all.then(|| table.cover()));
    }
}

/// How often that has been done.
pub fn covers() -> u64 {
    raw::without_interruption(|| pages::lock().covers())
}

/// Whether every thread's system calls are intercepted. Those that have refused are asked again ever more rarely.
fn intercepts_all() -> bool {
    static FAILURES: AtomicU64 = AtomicU64::new(0);
    // A thread may begin between the two counts.
    let does = || {
        (0..3).map(|_| (dispatch::harmless_threads(), threads())).any(|(ours, all)| all.is_some_and(|all| all <= ours))
    };
    does()
        || dispatch::intercepted_threads() > 0 && (FAILURES.fetch_add(1, Ordering::Relaxed) + 1).is_power_of_two() && {
            threads::enlist_all();
            does().then(|| FAILURES.store(0, Ordering::Relaxed)).is_some()
        }
}

/// Whether any system call can be intercepted.
pub fn can_intercept() -> bool {
    dispatch::intercepted_threads() > 0
}

/// Whether any memory in use can be watched only by a [`trace`].
pub fn needs_trace() -> bool {
    raw::without_interruption(|| pages::lock().traces(&EVERY_PAGE))
}

/// Whether any registered buffer has a page that can be protected only while system calls are intercepted.
pub fn has_shared_edges() -> bool {
    raw::without_interruption(|| pages::lock().has_shared_edges())
}

/// Whether every load of protected memory is reported.
pub fn sees_every_load() -> bool {
    intercepts_all() && raw::without_interruption(|| !pages::lock().has_holds())
}

/// The addresses of each line of `/proc/self/maps`, and the rest of it.
fn mappings(maps: &str) -> impl Iterator<Item = (Range<u64>, &str)> {
    maps.lines().filter_map(|line| {
        let (start, rest) = line.split_once('-')?;
        let (end, rest) = rest.split_once(' ')?;
        Some((u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?, rest))
    })
}

/// How many threads the process has.
pub fn threads() -> Option<u64> {
    std::fs::metadata("/proc/self/task").ok()?.nlink().checked_sub(2)
}

/// What else is on the first and last pages of `bytes`, or `None` if they are read-only. To be protected,
/// its pages must have these permissions.
fn edges_of(bytes: &Range<u64>, permissions: &str) -> Option<Edges> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let (mut edges, mut guard_end, mut can_be_forced) = (Edges::Shared, 0, false);
    for (Range { start, end }, rest) in mappings(&maps) {
        if start < bytes.end && bytes.start < end {
            if !rest.starts_with(permissions) {
                return rest.starts_with("rw").then_some(Edges::Unprotectable);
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
    let edges = if is_near_thread(bytes.start) || is_near_thread(bytes.end) { Edges::Stack } else { edges };
    Some(if can_be_forced { edges } else { Edges::Unprotectable })
}
