//! The table of the blocks that the program has allocated, and of those that it has freed of late.

use std::cell::UnsafeCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::tiles::Tiles;
use crate::system::process::{backtrace, this_thread};

/// Freed blocks are kept from the allocator, so that their addresses stay theirs: at most so many, and so many bytes.
const MOST_FREED: usize = 1 << 14;
const MOST_FREED_BYTES: u64 = 128 << 20;

/// How many return addresses say where a call is.
const CALLERS: usize = 12;

/// Where a call of the allocator was.
pub struct Site {
    caller: u64,
    outer: Box<[u64]>,
}

/// The code whose calls get a backtrace. Other code may hold a lock that the unwinder takes.
static TRACED_CODE: OnceLock<Vec<Range<u64>>> = OnceLock::new();

impl Site {
    /// That of the current call, which is for a block of `size` bytes and returns to `caller`.
    pub fn of(caller: u64, size: u64) -> Site {
        /// A backtrace takes microseconds, so the more there have been, the larger a block must be to get one.
        const TRACES_A_BYTE: u64 = 64;
        static TRACES: AtomicU64 = AtomicU64::new(0);
        let is_traced = size >= TRACES.load(Ordering::Relaxed) / TRACES_A_BYTE
            && TRACED_CODE.get().is_some_and(|all| all.iter().any(|code| code.contains(&caller)));
        if !is_traced {
            return Site { caller, outer: Box::default() };
        }
        TRACES.fetch_add(1, Ordering::Relaxed);
        Site { caller, outer: backtrace().skip_while(|&frame| frame != caller).take(CALLERS).skip(1).collect() }
    }

    /// Its return addresses, innermost first.
    pub fn callers(&self) -> Vec<u64> {
        [&[self.caller], &*self.outer].concat()
    }
}

pub struct Block {
    pub size: u64,
    pub allocated: Site,
    pub freed: Option<Site>,
    /// How many [tiles](super::tiles) it has.
    pub tiles: u32,
    /// Whether any of it has ever been given to `hipHostRegister`.
    pub was_registered: bool,
}

#[derive(Default)]
pub struct Blocks {
    pub by_address: BTreeMap<u64, Block>,
    pub tiles: Tiles,
    /// The freed ones that were registered and that nobody has been told of, each with where it was freed.
    pub freed_while_registered: Vec<(Range<u64>, Vec<u64>)>,
    /// The addresses and sizes of the freed ones, oldest first, and their bytes in all.
    freed: VecDeque<(u64, u64)>,
    freed_bytes: u64,
}

impl Blocks {
    pub fn remove(&mut self, address: u64) -> Option<Block> {
        self.by_address.remove(&address).inspect(|block| self.tiles.forget(block.tiles))
    }

    /// Notes that a block is freed.
    pub fn retire(&mut self, address: u64, block: Block) {
        if let Some(site) = block.freed.as_ref().filter(|_| block.was_registered) {
            self.freed_while_registered.push((address..address + block.size, site.callers()));
        }
        self.freed.push_back((address, block.size));
        self.freed_bytes += block.size;
        self.by_address.insert(address, Block { tiles: 0, ..block });
    }

    /// Forgets a freed block that there is no more room for, and gives its address. The last one always stays.
    pub fn evict(&mut self) -> Option<u64> {
        let is_full = self.freed.len() > MOST_FREED || self.freed.len() > 1 && self.freed_bytes > MOST_FREED_BYTES;
        let (address, size) = self.freed.pop_front_if(|_| is_full)?;
        self.freed_bytes -= size;
        self.by_address.remove(&address);
        Some(address)
    }
}

/// The table and its lock. A forked child finds zeros here and so starts afresh, as another thread may have had the lock.
struct Shared {
    /// The thread that has the lock, or 0.
    owner: AtomicU64,
    blocks: UnsafeCell<Option<Box<Blocks>>>,
}

// SAFETY: the table is reached only through `Locked`.
unsafe impl Sync for Shared {}

static SHARED: OnceLock<&Shared> = OnceLock::new();

/// Makes the table, unless there is one or Linux is older than 4.14.
pub fn create(traced_code: Vec<Range<u64>>) -> Option<()> {
    TRACED_CODE.set(traced_code).ok()?;
    // The first backtrace loads a library.
    backtrace().next();
    let (size, flags) = (size_of::<Shared>(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the page is new and is never unmapped, and zeros are a valid `Shared`.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        (page != libc::MAP_FAILED && libc::madvise(page, size, libc::MADV_WIPEONFORK) == 0).then_some(())?;
        SHARED.set(&*page.cast()).ok()
    }
}

pub struct Locked(&'static Shared, &'static mut Blocks);

/// `None` if there is no table, or if this thread has the lock: the table's own memory comes from the allocator too.
pub fn lock() -> Option<Locked> {
    let (shared, thread) = (*SHARED.get()?, this_thread());
    while let Err(owner) = shared.owner.compare_exchange(0, thread, Ordering::Acquire, Ordering::Relaxed) {
        if owner == thread {
            return None;
        }
        std::thread::yield_now();
    }
    // SAFETY: this thread has just got the lock, and keeps it for as long as the reference lives.
    Some(Locked(shared, unsafe { &mut *shared.blocks.get() }.get_or_insert_default()))
}

impl Deref for Locked {
    type Target = Blocks;

    fn deref(&self) -> &Blocks {
        self.1
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Blocks {
        self.1
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        self.0.owner.store(0, Ordering::Release);
    }
}
