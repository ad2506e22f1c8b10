//! The watched memory and the protection of its pages, under a lock that signal handlers can take.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut, Range};
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicU64, Ordering};

use lanedb_wire::{HostAccess, Protection, Protections, Span};

use super::raw::{self, SignalSet};

pub const PAGE: u64 = 4096;

/// Linux allows a process no more mappings than this, and each protected range is one.
const CAPACITY: usize = 1 << 16;

/// What else is on the first and last pages of a [`Region`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edges {
    /// Nothing.
    Own,
    /// Other data, which any system call may be given.
    Shared,
    /// A thread's stack or control block, which must never be protected.
    Stack,
    /// Whatever it is, none of the region's pages can be protected.
    Unprotectable,
}

/// A buffer, or a range of pages in one.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    pub edges: Edges,
}

impl Region {
    pub fn pages(&self) -> Range<u64> {
        self.start / PAGE * PAGE..self.end.next_multiple_of(PAGE)
    }

    /// The pages that have nothing else on them.
    pub fn own_pages(&self) -> Range<u64> {
        match self.edges {
            Edges::Own => self.pages(),
            Edges::Unprotectable => self.end..self.end,
            _ => self.start.next_multiple_of(PAGE)..self.end / PAGE * PAGE,
        }
    }

    /// Its bytes before and after those pages.
    fn ends(&self) -> [Range<u64>; 2] {
        let own = self.own_pages();
        [self.start..own.start.min(self.end), own.end.max(own.start)..self.end]
    }
}

/// Regions in order of address. They are not on the heap, which may share a page with registered memory.
struct Regions {
    items: [Region; CAPACITY],
    count: usize,
}

impl Regions {
    const EMPTY: Regions = Regions { items: [Region { start: 0, end: 0, edges: Edges::Own }; CAPACITY], count: 0 };

    fn all(&self) -> &[Region] {
        &self.items[..self.count]
    }

    /// The indices of those that have any of the pages of `bytes`.
    fn indices(&self, bytes: &Range<u64>) -> Range<usize> {
        let first = self.all().partition_point(|region| region.pages().end <= bytes.start);
        first..first + self.all()[first..].partition_point(|region| region.pages().start < bytes.end)
    }

    fn near(&self, bytes: &Range<u64>) -> &[Region] {
        &self.items[self.indices(bytes)]
    }

    fn insert(&mut self, region: Region) -> bool {
        let (at, has_room) = (self.all().partition_point(|other| other.start < region.start), self.count < CAPACITY);
        if has_room {
            self.items.copy_within(at..self.count, at + 1);
            (self.items[at], self.count) = (region, self.count + 1);
        }
        has_room
    }

    fn remove(&mut self, index: usize) {
        self.items.copy_within(index + 1..self.count, index);
        self.count -= 1;
    }
}

/// An instruction that runs once with the pages that it needs open.
#[derive(Clone, Copy)]
pub struct Step {
    /// The signals that its thread had blocked.
    pub blocked: SignalSet,
    /// Whether its thread is stepped anyway.
    pub is_traced: bool,
    /// From the lowest of those pages to the highest.
    pub start: u64,
    pub end: u64,
}

pub struct Table {
    buffers: Regions,
    read_only: Regions,
    no_access: Regions,
    /// The last two as they were before the latest change.
    previous: Regions,
    /// The bytes in use that can't be protected, and are [traced](super::trace).
    traced: Regions,
    /// How many system calls and string instructions need every page open.
    holds: u32,
    /// How many calls have given the GPU work and not yet heard what it uses, and so need every page closed.
    pub covers: u32,
    /// Where accesses are reported, or 0.
    socket: RawFd,
    version: u64,
    /// The thread that takes the step keeps the lock meanwhile.
    pub step: Step,
    pub is_stepping: bool,
}

struct Shared(UnsafeCell<Table>);

// SAFETY: the table is reached only through `Locked`.
unsafe impl Sync for Shared {}

static TABLE: Shared = Shared(UnsafeCell::new(Table {
    buffers: Regions::EMPTY,
    read_only: Regions::EMPTY,
    no_access: Regions::EMPTY,
    previous: Regions::EMPTY,
    traced: Regions::EMPTY,
    holds: 0,
    covers: 0,
    socket: 0,
    version: 0,
    step: Step { blocked: 0, is_traced: false, start: 0, end: 0 },
    is_stepping: false,
}));
/// The thread that has the lock, or 0.
static OWNER: AtomicU64 = AtomicU64::new(0);
static PROCESS: AtomicU64 = AtomicU64::new(0);

/// The lock. The program's signals must be blocked while it is held, as their handlers' system calls need it.
pub struct Locked(());

pub fn lock() -> Locked {
    let thread = raw::thread_id();
    while OWNER.compare_exchange(0, thread, Ordering::Acquire, Ordering::Relaxed).is_err() {
        raw::yield_now();
    }
    Locked(())
}

/// Whether the calling thread has the lock.
pub fn is_locked_here() -> bool {
    OWNER.load(Ordering::Relaxed) == raw::thread_id()
}

/// Takes up the lock that [`Locked::keep`] left to the calling thread, if it did.
pub fn resume_step() -> Option<Locked> {
    // SAFETY: only the lock's owner, which is this thread, writes the flag.
    (is_locked_here() && unsafe { (*TABLE.0.get()).is_stepping }).then(|| {
        let mut table = Locked(());
        table.is_stepping = false;
        table
    })
}

impl Locked {
    /// Keeps the lock while the thread takes a step.
    pub fn keep(mut self) {
        self.is_stepping = true;
        std::mem::forget(self);
    }
}

impl Deref for Locked {
    type Target = Table;

    fn deref(&self) -> &Table {
        // SAFETY: this thread has the lock, and there is one `Locked` at a time.
        unsafe { &*TABLE.0.get() }
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Table {
        // SAFETY: as above.
        unsafe { &mut *TABLE.0.get() }
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        OWNER.store(0, Ordering::Release);
    }
}

/// Starts afresh. In a forked child, the table and the lock are as the parent had them.
pub fn reset(socket: RawFd) {
    OWNER.store(0, Ordering::Relaxed);
    PROCESS.store(raw::process_id(), Ordering::Relaxed);
    let table = &mut *lock();
    (table.buffers.count, table.read_only.count, table.no_access.count, table.traced.count) = (0, 0, 0, 0);
    (table.holds, table.covers, table.socket, table.version, table.is_stepping) = (0, 0, socket, 0, false);
}

/// Whether the table is this process's, and not a copy of its parent's.
pub fn is_current() -> bool {
    PROCESS.load(Ordering::Relaxed) == raw::process_id()
}

/// Protects what `protections` says, unless it has been told something newer, and says whether it did.
pub fn protect(protections: &Protections, intercepts_all: bool) -> bool {
    let table = &mut *lock();
    if protections.version < table.version {
        return false;
    }
    table.version = protections.version;
    apply(table, protections, intercepts_all);
    let Table { buffers, traced, .. } = table;
    traced.count = 0;
    let is_used = |bytes: &Range<u64>| {
        let overlaps = |span: &Span| span.address < bytes.end && bytes.start < span.address + span.size;
        !bytes.is_empty()
            && (protections.unfinished || protections.read.iter().chain(&protections.written).any(overlaps))
    };
    for buffer in buffers.all().iter().filter(|buffer| matches!(buffer.edges, Edges::Stack | Edges::Unprotectable)) {
        for Range { start, end } in buffer.ends().into_iter().filter(is_used) {
            traced.insert(Region { start, end, edges: buffer.edges });
        }
    }
    true
}

/// Protects all watched memory, until the count of [`Table::covers`] is taken back.
pub fn cover() {
    let table = &mut *lock();
    table.covers += 1;
    if table.covers == 1 {
        apply(table, &Protections { version: 0, read: Vec::new(), written: Vec::new(), unfinished: true }, true);
    }
}

fn apply(table: &mut Table, protections: &Protections, intercepts_all: bool) {
    let is_unfinished = protections.unfinished || table.covers > 0;
    let Table { buffers, read_only, no_access, previous, .. } = table;
    previous.count = 0;
    for &region in read_only.all().iter().chain(no_access.all()) {
        previous.insert(region);
    }
    (read_only.count, no_access.count) = (0, 0);
    let add = |list: &mut Regions, bytes: Range<u64>| {
        for buffer in buffers.near(&bytes).iter().filter(|it| it.start < bytes.end && bytes.start < it.end) {
            let has_edges = intercepts_all && buffer.edges == Edges::Shared;
            let allowed = if has_edges { buffer.pages() } else { buffer.own_pages() };
            let (start, end) = (allowed.start.max(bytes.start / PAGE * PAGE), allowed.end.min(bytes.end));
            if start < end {
                list.insert(Region { start, end: end.next_multiple_of(PAGE), edges: buffer.edges });
            }
        }
    };
    let bytes = |span: &Span| span.address..span.address + span.size;
    if is_unfinished && intercepts_all {
        add(no_access, 0..u64::MAX);
    } else {
        protections.read.iter().for_each(|span| add(read_only, bytes(span)));
        protections.written.iter().for_each(|span| add(no_access, bytes(span)));
    }
    let covers = |list: &Regions, old: &Region| {
        list.near(&old.pages()).iter().any(|new| new.start <= old.start && old.end <= new.end)
    };
    for old in previous.all().iter().filter(|old| !covers(read_only, old) && !covers(no_access, old)) {
        set_protection(old.pages(), Protection::None);
    }
    table.close(0..u64::MAX);
}

impl Table {
    pub fn add(&mut self, buffer: Region) -> bool {
        self.buffers.insert(buffer)
    }

    /// Forgets the buffers that have any of `bytes`, and opens their pages.
    pub fn remove(&mut self, bytes: Range<u64>) {
        for index in self.buffers.indices(&bytes).rev() {
            let buffer = self.buffers.items[index];
            if buffer.start < bytes.end && bytes.start < buffer.end {
                self.buffers.remove(index);
                self.unprotect(buffer.pages(), |_| true);
                for index in self.traced.indices(&buffer.pages()).rev() {
                    if (buffer.start..buffer.end).contains(&self.traced.items[index].start) {
                        self.traced.remove(index);
                    }
                }
            }
        }
    }

    /// Opens the pages that a new process would inherit or share, until they are next protected.
    pub fn unprotect_registered(&mut self) {
        self.unprotect(0..u64::MAX, |region| region.edges != Edges::Own);
    }

    fn unprotect(&mut self, bytes: Range<u64>, is_wanted: impl Fn(&Region) -> bool) {
        for list in [&mut self.read_only, &mut self.no_access] {
            for index in list.indices(&bytes).rev() {
                if is_wanted(&list.items[index]) {
                    set_protection(list.items[index].pages(), Protection::None);
                    list.remove(index);
                }
            }
        }
    }

    /// The buffers that have any of the pages of `bytes`.
    pub fn buffers_near(&self, bytes: &Range<u64>) -> &[Region] {
        self.buffers.near(bytes)
    }

    /// Whether any page of `bytes` is meant to be protected.
    pub fn protects(&self, bytes: &Range<u64>) -> bool {
        !self.read_only.near(bytes).is_empty() || !self.no_access.near(bytes).is_empty()
    }

    pub fn traces(&self, bytes: &Range<u64>) -> bool {
        self.traced.near(bytes).iter().any(|it| it.start < bytes.end && bytes.start < it.end)
    }

    pub fn watches(&self, bytes: &Range<u64>) -> bool {
        self.protects(bytes) || self.traces(bytes)
    }

    /// Whether any buffer shares a page with other data that may be protected.
    pub fn has_shared_edges(&self) -> bool {
        self.buffers.all().iter().any(|it| it.edges == Edges::Shared && it.ends().iter().any(|end| !end.is_empty()))
    }

    /// Opens every page until [`release`](Table::release).
    pub fn hold(&mut self) {
        self.holds += 1;
        if self.holds == 1 {
            let protected = self.read_only.all().iter().chain(self.no_access.all());
            protected.for_each(|region| set_protection(region.pages(), Protection::None));
        }
    }

    pub fn release(&mut self) {
        self.holds = self.holds.saturating_sub(1);
        self.close(0..u64::MAX);
    }

    /// Gives `pages` the protection that they are meant to have.
    pub fn close(&self, pages: Range<u64>) {
        if self.holds == 0 {
            for (list, protection) in [(&self.read_only, Protection::ReadOnly), (&self.no_access, Protection::NoAccess)]
            {
                for region in list.near(&pages) {
                    set_protection(region.start.max(pages.start)..region.end.min(pages.end), protection);
                }
            }
        }
    }

    /// Tells lanedb of an access, and gives the protection that its page needs from now on.
    pub fn report(&mut self, access: &HostAccess) -> Protection {
        let (words, mut reply) = (access.to_words(), [Protection::None as u8]);
        let is_whole = |number, buffer: u64, size: usize| {
            let arguments = [self.socket as u64, buffer, size as u64, libc::MSG_NOSIGNAL as u64];
            // SAFETY: the buffer has that size, and the one that is written is borrowed mutably.
            let mut results = std::iter::repeat_with(|| unsafe { raw::syscall(number, &arguments) });
            results.find(|&result| result != -i64::from(libc::EINTR)) == Some(size as i64)
        };
        // After one failure the descriptor is not used again: the program may have closed it and opened another.
        if self.socket != 0
            && !(is_whole(libc::SYS_sendto, words.as_ptr() as u64, size_of_val(&words))
                && is_whole(libc::SYS_recvfrom, reply.as_mut_ptr() as u64, 1))
        {
            self.socket = 0;
        }
        Protection::from_byte(reply[0])
    }
}

/// Changes the protection of watched pages.
pub fn set_protection(pages: Range<u64>, protection: Protection) {
    let flags = match protection {
        Protection::None => libc::PROT_READ | libc::PROT_WRITE,
        Protection::ReadOnly => libc::PROT_READ,
        Protection::NoAccess => libc::PROT_NONE,
    };
    // SAFETY: watched pages are readable and writable data, and whatever faults on one is run again with it open.
    unsafe { raw::syscall(libc::SYS_mprotect, &[pages.start, pages.end - pages.start, flags as u64]) };
}
