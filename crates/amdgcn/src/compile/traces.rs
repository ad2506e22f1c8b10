//! A code object's traces, and where each begins.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use lanedb_jit::{Compiled, Exit, Vectors};
use rustc_hash::FxHashMap;

use super::groups::Candidates;
use super::skim::Site;
use crate::block::Block;
use crate::execute::Watcher;

/// How many words of code a page of heads covers.
const PAGE_WORDS: usize = 256;

/// No more is compiled for one code object once its traces take this many bytes.
const MOST_BYTES: usize = 64 << 20;

/// How code is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Compiler {
    /// The host's instructions.
    pub vectors: Vectors,
    /// How often waves must arrive somewhere before a trace begins there.
    pub patience: u32,
}

impl Compiler {
    /// One for each kind of vectors that this host has, the best last.
    pub fn available() -> impl Iterator<Item = Compiler> {
        Vectors::available().map(|vectors| Compiler { vectors, patience: 200 })
    }
}

/// An address at which a trace may begin.
#[derive(Default)]
pub(super) struct Head {
    /// Its first version's, or null.
    pub entry: AtomicPtr<u8>,
    /// How many waves have found no version here that would do. Threads may lose each other's counts.
    pub misses: AtomicU32,
}

impl Head {
    /// The count of misses where nothing more is to be recorded.
    pub const GIVEN_UP: u32 = u32::MAX;
}

/// A head, with the traces that it is one of.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub(super) traces: &'a Traces,
    pub(super) head: &'a Head,
}

/// Why a trace gives control back.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Reason {
    /// The wave goes on where no trace begins.
    Jump,
    /// The same, to an address that the trace has written.
    Indirect,
    /// No version would do.
    Miss,
    /// The trace is longer than the wave may run.
    Budget,
    /// The wave has fewer registers or less private memory than the evidence says.
    Room,
    /// An address is outside this window. The evidence is its offset there and, if that differs, its high word.
    Window {
        slot: usize,
        has_high: bool,
        otherwise: Exit,
    },
    /// The interpreter has run an instruction, which stops the wave or may have changed its mode.
    Interpreted,
    Barrier,
    End,
}

/// What an [`Exit`]'s token points to.
#[derive(Clone, Copy)]
pub(super) struct Departure {
    pub pc: u64,
    pub reason: Reason,
}

/// All that a trace's code points to, besides heads. Each part is boxed, so that it never moves.
#[derive(Default)]
#[allow(clippy::vec_box)]
pub(super) struct Parts {
    /// The entry of the next version, or null.
    pub next: Box<AtomicPtr<u8>>,
    pub departures: Vec<Box<Departure>>,
    pub blocks: Vec<Box<Block>>,
    pub sites: Vec<Box<Site>>,
    /// Its instructions.
    pub addresses: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Store {
    pub groups: Candidates,
    versions: FxHashMap<(Watcher, u64), Vec<(Compiled, Parts)>>,
    /// Those that a breakpoint has put out of use. A thread may still be in one.
    discarded: Vec<(Compiled, Parts)>,
    bytes: usize,
    /// A number for each instruction that accesses global memory.
    sites: FxHashMap<u64, usize>,
}

impl Store {
    pub fn has_room(&self) -> bool {
        self.bytes < MOST_BYTES
    }

    pub fn charge(&mut self, code: &Compiled, parts: &Parts) {
        self.bytes += code.size() + parts.blocks.len() * size_of::<Block>() + size_of_val(&parts.addresses[..]);
    }
}

type Page = OnceLock<Box<[Head; PAGE_WORDS]>>;

/// It is shared between threads.
pub struct Traces {
    pub(super) compiler: Compiler,
    start: u64,
    /// For each page of code, the heads for each [`Watcher`].
    pages: Box<[[Page; Watcher::COUNT]]>,
    store: Mutex<Store>,
}

impl Traces {
    /// For `size` bytes of code at `start`.
    pub fn new(compiler: Compiler, start: u64, size: usize) -> Traces {
        let pages = (0..size.div_ceil(4 * PAGE_WORDS)).map(|_| Default::default()).collect();
        Traces { compiler, start, pages, store: Mutex::default() }
    }

    pub(super) fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(always)]
    pub(super) fn head(&self, address: u64, watcher: Watcher) -> Option<&Head> {
        // Rotating sends an address that is not aligned far out of range.
        let word = address.wrapping_sub(self.start).rotate_right(2) as usize;
        let page = &self.pages.get(word / PAGE_WORDS)?[watcher as usize];
        Some(&page.get_or_init(|| Box::new(std::array::from_fn(|_| Head::default())))[word % PAGE_WORDS])
    }

    #[inline(always)]
    pub fn start_at(&self, address: u64, watcher: Watcher) -> Option<Start<'_>> {
        Some(Start { traces: self, head: self.head(address, watcher)? })
    }

    /// How many versions begin at an address. `None` if there is no room for more.
    pub(super) fn versions(&self, address: u64, watcher: Watcher) -> Option<usize> {
        let store = self.store();
        store.has_room().then(|| store.versions.get(&(watcher, address)).map_or(0, Vec::len))
    }

    pub(super) fn site(&self, address: u64) -> usize {
        let sites = &mut self.store().sites;
        let count = sites.len();
        *sites.entry(address).or_insert(count)
    }

    /// Adds a version, which is tried after the others.
    pub(super) fn install(&self, address: u64, watcher: Watcher, code: Compiled, parts: Parts) {
        let mut store = self.store();
        store.charge(&code, &parts);
        let versions = store.versions.entry((watcher, address)).or_default();
        let link = versions.last().map(|(_, last)| &*last.next).or(self.head(address, watcher).map(|it| &it.entry));
        link.inspect(|link| link.store(code.entry(), Ordering::Release));
        versions.push((code, parts));
    }

    /// Stops using the traces that have this instruction, as its breakpoint has changed.
    pub fn discard(&self, address: u64) {
        let Store { versions, discarded, groups, .. } = &mut *self.store();
        groups.discard(address);
        // What was given up there may have been a filter.
        let word = address.wrapping_sub(self.start) as usize / 4;
        let heads = self.pages.get(word / PAGE_WORDS).into_iter().flatten().filter_map(OnceLock::get);
        heads.for_each(|heads| heads[word % PAGE_WORDS].misses.store(0, Ordering::Relaxed));
        let has_it = |all: &[(Compiled, Parts)]| all.iter().any(|(_, parts)| parts.addresses.contains(&address));
        for ((watcher, start), all) in versions.extract_if(|_, all| has_it(all)) {
            self.head(start, watcher).inspect(|head| head.entry.store(null_mut(), Ordering::Release));
            discarded.extend(all);
        }
    }

    /// How many are in use.
    pub fn count(&self) -> usize {
        let store = self.store();
        store.versions.values().map(Vec::len).sum::<usize>() + store.groups.count()
    }
}
