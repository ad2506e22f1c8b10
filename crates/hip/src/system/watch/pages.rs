//! The watched memory and the protection of its pages, under a lock that signal handlers can take.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicU64, Ordering};

use lanedb_wire::{Protection, Protections, Span};

use super::raw::{self, SignalSet};
use super::regions::{EVERY_PAGE, Edges, PAGE, Region, Regions};
use super::reports::Sockets;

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
    /// The pages that are protected for a [handoff](super::handoffs), whether or not the GPU uses them.
    guarded: Regions,
    /// The pages that system calls and string instructions need open. They may overlap.
    holds: Regions,
    /// How many calls have given the GPU work, and for how many of those it is known what the work uses. While they
    /// differ, every page is closed.
    covers: u64,
    answered_covers: u64,
    /// Whether every thread's system calls were intercepted when that was last asked.
    pub intercepts_all: bool,
    pub sockets: Sockets,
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
    guarded: Regions::EMPTY,
    holds: Regions::EMPTY,
    covers: 0,
    answered_covers: 0,
    intercepts_all: false,
    sockets: Sockets::NONE,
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
pub fn reset(sockets: Sockets) {
    OWNER.store(0, Ordering::Relaxed);
    PROCESS.store(raw::process_id(), Ordering::Relaxed);
    let table = &mut *lock();
    let Table { buffers, read_only, no_access, traced, guarded, holds, .. } = table;
    [buffers, read_only, no_access, traced, guarded, holds].into_iter().for_each(Regions::clear);
    (table.answered_covers, table.sockets, table.version, table.is_stepping) = (table.covers, sockets, 0, false);
}

/// Whether the table is this process's, and not a copy of its parent's.
pub fn is_current() -> bool {
    PROCESS.load(Ordering::Relaxed) == raw::process_id()
}

impl Table {
    pub fn add(&mut self, buffer: Region) -> bool {
        self.buffers.insert(buffer)
    }

    /// Forgets the buffers that have any of `bytes`, and opens their pages.
    pub fn remove(&mut self, bytes: Range<u64>) {
        while let Some(buffer) = self.buffers.take(&bytes, |buffer| buffer.overlaps(&bytes)) {
            self.unprotect(buffer.pages(), |_| true);
            self.unguard(buffer.own_pages());
            while self.traced.take(&buffer.pages(), |part| buffer.overlaps(&(part.start..part.end))).is_some() {}
        }
    }

    /// Protects what `protections` says, which was asked for after so many `covers`. Says whether it did: it may have
    /// been told something newer.
    pub fn protect(&mut self, protections: &Protections, covers: u64) -> bool {
        self.answered_covers = self.answered_covers.max(covers);
        if protections.version < self.version {
            return false;
        }
        self.version = protections.version;
        self.apply(protections);
        self.traced.clear();
        let is_used = |bytes: &Range<u64>| {
            let overlaps = |span: &Span| span.address < bytes.end && bytes.start < span.address + span.size;
            !bytes.is_empty()
                && (protections.unfinished || protections.read.iter().chain(&protections.written).any(overlaps))
        };
        for buffer in self.buffers.all().iter().filter(|it| matches!(it.edges, Edges::Stack | Edges::Unprotectable)) {
            for Range { start, end } in buffer.ends().into_iter().filter(is_used) {
                self.traced.insert(Region { start, end, edges: buffer.edges });
            }
        }
        true
    }

    /// Protects all watched memory, until [`protect`](Table::protect) is given what was asked for after this.
    pub fn cover(&mut self) {
        let was_covered = self.is_covered();
        self.covers += 1;
        if !was_covered {
            self.apply(&Protections { version: 0, read: Vec::new(), written: Vec::new(), unfinished: true });
        }
    }

    pub fn covers(&self) -> u64 {
        self.covers
    }

    pub fn is_covered(&self) -> bool {
        self.answered_covers < self.covers
    }

    fn apply(&mut self, protections: &Protections) {
        // A system call of a thread that isn't intercepted fails on a protected page, so then as few as can be are.
        let (is_unfinished, intercepts_all) = (protections.unfinished || self.is_covered(), self.intercepts_all);
        let Table { buffers, read_only, no_access, previous, .. } = self;
        previous.clear();
        for &region in read_only.all().iter().chain(no_access.all()) {
            previous.insert(region);
        }
        read_only.clear();
        no_access.clear();
        let add = |list: &mut Regions, bytes: Range<u64>| {
            for buffer in buffers.near(&bytes).iter().filter(|buffer| buffer.overlaps(&bytes)) {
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
            add(no_access, EVERY_PAGE);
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
        self.close(EVERY_PAGE);
    }

    /// Opens the pages that a new process would inherit or share, until they are next protected.
    pub fn open_for_child(&mut self) {
        self.unprotect(EVERY_PAGE, |region| region.edges != Edges::Own);
        self.unguard(EVERY_PAGE);
    }

    fn unprotect(&mut self, pages: Range<u64>, is_wanted: impl Fn(&Region) -> bool) {
        for list in [&mut self.read_only, &mut self.no_access] {
            while let Some(region) = list.take(&pages, &is_wanted) {
                set_protection(region.pages(), Protection::None);
            }
        }
    }

    /// Protects the pages that each buffer has to itself, until [`unguard`](Table::unguard).
    pub fn guard(&mut self) {
        self.guarded.clear();
        for buffer in self.buffers.all().iter().filter(|buffer| !buffer.own_pages().is_empty()) {
            let Range { start, end } = buffer.own_pages();
            self.guarded.insert(Region { start, end, edges: buffer.edges });
        }
        self.close(EVERY_PAGE);
    }

    /// Undoes that for the buffers that have any of `bytes`.
    pub fn unguard(&mut self, bytes: Range<u64>) {
        while let Some(region) = self.guarded.take(&bytes, |_| !bytes.is_empty()) {
            // Another thread must not find a page open that is to stay protected.
            let kept = [self.read_only.near(&region.pages()), self.no_access.near(&region.pages())];
            for_each_gap(region.pages(), kept, |pages| set_protection(pages, Protection::None));
            self.close(region.pages());
        }
    }

    pub fn guards(&self, bytes: &Range<u64>) -> bool {
        !self.guarded.near(bytes).is_empty()
    }

    /// The buffers that have any of the pages of `bytes`.
    pub fn buffers_near(&self, bytes: &Range<u64>) -> &[Region] {
        self.buffers.near(bytes)
    }

    /// Whether any page of `bytes` is meant to be protected, as the GPU may use it.
    pub fn protects(&self, bytes: &Range<u64>) -> bool {
        !self.read_only.near(bytes).is_empty() || !self.no_access.near(bytes).is_empty()
    }

    pub fn traces(&self, bytes: &Range<u64>) -> bool {
        self.traced.near(bytes).iter().any(|part| part.overlaps(bytes))
    }

    pub fn watches(&self, bytes: &Range<u64>) -> bool {
        self.protects(bytes) || self.traces(bytes)
    }

    /// Whether any buffer shares a page with other data that may be protected.
    pub fn has_shared_edges(&self) -> bool {
        self.buffers.all().iter().any(|it| it.edges == Edges::Shared && it.ends().iter().any(|end| !end.is_empty()))
    }

    fn lists(&self) -> [(&Regions, Protection); 3] {
        let Table { read_only, no_access, guarded, .. } = self;
        [(read_only, Protection::ReadOnly), (no_access, Protection::NoAccess), (guarded, Protection::NoAccess)]
    }

    /// Opens `pages` until [`release`](Table::release).
    pub fn hold(&mut self, pages: &Range<u64>) {
        self.holds.insert(Region { start: pages.start, end: pages.end, edges: Edges::Own });
        for region in self.lists().into_iter().flat_map(|(list, _)| list.near(pages)) {
            set_protection(region.start.max(pages.start)..region.end.min(pages.end), Protection::None);
        }
    }

    pub fn release(&mut self, pages: &Range<u64>) {
        if let Some(index) = self.holds.all().iter().position(|hold| hold.pages() == *pages) {
            self.holds.remove(index);
        }
        self.close(pages.clone());
    }

    pub fn has_holds(&self) -> bool {
        !self.holds.all().is_empty()
    }

    /// Gives `pages` the protection that they are meant to have.
    pub fn close(&self, pages: Range<u64>) {
        for (list, protection) in self.lists() {
            for region in list.near(&pages) {
                let part = region.start.max(pages.start)..region.end.min(pages.end);
                for_each_gap(part, [self.holds.all()], |pages| set_protection(pages, protection));
            }
        }
    }
}

/// Visits the parts of `pages` that no region has. Each list is in order of its regions' starts.
fn for_each_gap<const N: usize>(mut pages: Range<u64>, mut lists: [&[Region]; N], mut visit: impl FnMut(Range<u64>)) {
    while !pages.is_empty() {
        let next = lists.iter_mut().filter(|list| !list.is_empty()).min_by_key(|list| list[0].start);
        let Some(region) = next.and_then(|list| list.split_off_first()) else { return visit(pages) };
        if pages.start < region.start {
            visit(pages.start..region.start.min(pages.end));
        }
        pages.start = pages.start.max(region.end);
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
