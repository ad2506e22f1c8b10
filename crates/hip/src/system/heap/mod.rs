//! Stands in front of the C library's allocator under `lanedb check`.
//!
//! A new block gets the pattern by which the checker knows unwritten memory ([`tiles`]), and is noted in a table
//! ([`blocks`]), by which a copy can be held to its block. [`routes`] brings the calls here.
//!
//! This runs in every thread, and within the loader. So it uses no thread-local storage, which the loader allocates.

mod blocks;
mod routes;
mod tiles;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lanedb_wire::{HostBlock, Span};

use self::blocks::{Block, Site, lock};
use self::routes::Function;
pub use self::routes::next_definition;
use self::tiles::LARGE;
use super::objects;
use super::process::own_code;

/// An interpreter makes very many blocks that are smaller than this.
const SMALLEST_IN_INTERPRETER: u64 = 256;

/// Smaller blocks get the pattern, but aren't noted.
static SMALLEST_NOTED: AtomicU64 = AtomicU64::new(0);

/// Takes over from now on, if the calls come this way and the allocator is the C library's. Another may have more
/// functions that free, which would pass unseen.
pub fn take_over(is_interpreter: bool) {
    // This call comes this way, unless another library comes first.
    drop(std::hint::black_box(Box::new(0)));
    let (malloc, mut traced_code, mut is_c_librarys) = (routes::next_malloc(), Vec::new(), false);
    objects::find(|object| {
        let is_named = |start: &str| object.name().rsplit('/').next().is_some_and(|name| name.starts_with(start));
        is_c_librarys |= object.addresses().contains(&malloc) && (is_named("libc.so") || is_named("libc-"));
        // These have `operator new`.
        if object.name().is_empty() || is_named("libstdc++") || is_named("libc++") {
            traced_code.push(object.addresses());
        }
        None::<()>
    });
    if is_c_librarys && blocks::create(traced_code).is_some() {
        SMALLEST_NOTED.store(if is_interpreter { SMALLEST_IN_INTERPRETER } else { 0 }, Relaxed);
        routes::divert();
    }
}

/// The block that `address` is in, or just past. The allocator keeps room between blocks.
pub fn block_at(address: u64) -> Option<Span> {
    let blocks = lock()?;
    let (&start, block) = blocks.by_address.range(..=address).next_back()?;
    (address - start <= block.size).then_some(Span { address: start, size: block.size })
}

/// All that is known of a block, if it is freed or ends before `end`.
pub fn misused(span: Span, end: u64) -> Option<HostBlock> {
    let blocks = lock()?;
    let block = blocks.by_address.get(&span.address).filter(|it| it.freed.is_some() || span.address + it.size < end)?;
    Some(HostBlock { span, allocated: block.allocated.callers(), freed: block.freed.as_ref().map(Site::callers) })
}

/// The byte at `address` is being registered. What was freed before is of no concern to that.
pub fn note_registered(address: u64) {
    let Some(mut blocks) = lock() else { return };
    blocks.freed_while_registered.retain(|(bytes, _)| !bytes.contains(&address));
    if let Some((_, block)) =
        blocks.by_address.range_mut(..=address).next_back().filter(|(start, it)| address - **start < it.size)
    {
        block.was_registered = true;
    }
}

/// The blocks that were registered at some time and have been freed since the last call, each with where that was.
pub fn take_freed_while_registered() -> Vec<(Range<u64>, Vec<u64>)> {
    lock().map(|mut blocks| std::mem::take(&mut blocks.freed_while_registered)).unwrap_or_default()
}

/// Says, once, that some large block lacks the pattern.
pub fn take_failure() -> bool {
    lock().is_some_and(|mut blocks| std::mem::take(&mut blocks.tiles.has_failed))
}

/// Notes a new block, and gives it back. The bytes from the offset `written` on get the pattern.
///
/// # Safety
/// `address` must be null, or a block of the allocator's with that size, which holds nothing in those bytes.
unsafe fn adopt(address: u64, size: u64, written: u64, caller: u64) -> u64 {
    if address == 0 || own_code().contains(&caller) {
        return address;
    }
    let fresh = address + written.min(size)..address + size;
    // The allocator can't move tiles as it does other pages, so a block that grows by steps gets none.
    let is_tiled = fresh.end - fresh.start >= LARGE.max(written.saturating_add(1));
    let pages = if is_tiled { tiles::whole_pages(&fresh) } else { fresh.end..fresh.end };
    // SAFETY: the caller vouches for the bytes, and the allocator rounds a block up to whole words.
    unsafe {
        tiles::fill(fresh.start..pages.start);
        tiles::fill(pages.end..fresh.end);
    }
    if size >= SMALLEST_NOTED.load(Relaxed) {
        let allocated = Site::of(caller, size);
        if let Some(mut blocks) = lock() {
            // SAFETY: the caller vouches for the pages, and the allocator's are private.
            let tiles = if is_tiled { unsafe { blocks.tiles.lay(pages) } } else { 0 };
            blocks.by_address.insert(address, Block { size, allocated, freed: None, tiles, was_registered: false });
        }
    }
    address
}

/// Whether the table may have a block.
///
/// # Safety
/// `address` must be null, or a block of the allocator's.
unsafe fn may_be_noted(address: u64) -> bool {
    let smallest = SMALLEST_NOTED.load(Relaxed);
    // SAFETY: the caller vouches for it.
    address != 0 && (smallest == 0 || unsafe { Function::UsableSize.call_next([address, 0, 0]) } >= smallest)
}

/// Takes a live block out of the table. One that is freed ends the program, as the allocator would see to.
///
/// # Safety
/// As for [`may_be_noted`].
unsafe fn take(address: u64) -> Option<Block> {
    // SAFETY: the caller vouches for it.
    let block = unsafe { may_be_noted(address) }.then(lock)??.remove(address)?;
    if block.freed.is_some() {
        super::complain(format_args!("the program frees the host's block at {address:#x} a second time"));
        std::process::abort();
    }
    Some(block)
}

/// Keeps a block that is being freed from the allocator for a while.
///
/// # Safety
/// `bytes` must be those of `block`, and of no more use.
unsafe fn quarantine(bytes: Range<u64>, block: Block, caller: u64) {
    // SAFETY: the caller vouches for them. The allocator would write to the first too, and that may race with the GPU.
    unsafe {
        tiles::fill(bytes.start..bytes.end.min(bytes.start + 16));
        if block.size >= LARGE {
            tiles::discard(&bytes);
        }
    }
    let freed = Some(Site::of(caller, block.size));
    let Some(mut blocks) = lock() else { return };
    blocks.retire(bytes.start, Block { freed, ..block });
    while let Some(oldest) = blocks.evict() {
        // SAFETY: the program has freed it, and the allocator has not been told.
        unsafe { Function::Free.call_next([oldest, 0, 0]) };
    }
}

// The stand-ins. They are unsafe to call as the functions that they are named after are.

unsafe extern "C" fn malloc(size: u64, _: u64, _: u64, caller: u64) -> u64 {
    // SAFETY: it is the program's own call, and gives a new block.
    unsafe { adopt(Function::Malloc.call_next([size, 0, 0]), size, 0, caller) }
}

unsafe extern "C" fn calloc(count: u64, size: u64, _: u64, caller: u64) -> u64 {
    // SAFETY: as above.
    unsafe { adopt(Function::Calloc.call_next([count, size, 0]), count.wrapping_mul(size), u64::MAX, caller) }
}

unsafe extern "C" fn memalign(alignment: u64, size: u64, _: u64, caller: u64) -> u64 {
    // SAFETY: as above.
    unsafe { adopt(Function::Memalign.call_next([alignment, size, 0]), size, 0, caller) }
}

unsafe extern "C" fn aligned_alloc(alignment: u64, size: u64, _: u64, caller: u64) -> u64 {
    // SAFETY: as above.
    unsafe { adopt(Function::AlignedAlloc.call_next([alignment, size, 0]), size, 0, caller) }
}

unsafe extern "C" fn posix_memalign(out: *mut u64, alignment: u64, size: u64, caller: u64) -> i32 {
    // SAFETY: as above. If it succeeds, it has stored the block's address.
    unsafe {
        let error = Function::PosixMemalign.call_next([out as u64, alignment, size]) as i32;
        if error == 0 {
            adopt(*out, size, 0, caller);
        }
        error
    }
}

unsafe extern "C" fn free(address: u64, _: u64, _: u64, caller: u64) {
    // SAFETY: the program gives up a block of the allocator's. `errno` is this thread's, and `free` must keep it.
    unsafe {
        let errno = *libc::__errno_location();
        match take(address) {
            Some(block) => quarantine(address..address + block.size, block, caller),
            None => _ = Function::Free.call_next([address, 0, 0]),
        }
        *libc::__errno_location() = errno;
    }
}

unsafe extern "C" fn realloc(address: u64, size: u64, _: u64, caller: u64) -> u64 {
    // SAFETY: it is the program's own call. The new block has the old one's bytes, and nothing after them.
    unsafe {
        let old = take(address);
        let written = old.as_ref().map_or_else(|| Function::UsableSize.call_next([address, 0, 0]), |old| old.size);
        let new = Function::Realloc.call_next([address, size, 0]);
        if let Some(old) = old.filter(|_| new == 0 && size != 0) {
            lock().map(|mut blocks| blocks.by_address.insert(address, Block { tiles: 0, ..old }));
        }
        adopt(new, size, written, caller)
    }
}

/// A program may use all the bytes that this gives, so they are only those that it asked for.
unsafe extern "C" fn usable_size(address: u64) -> u64 {
    let noted = lock().and_then(|blocks| Some(blocks.by_address.get(&address)?.size));
    // SAFETY: it is the program's own call.
    noted.unwrap_or_else(|| unsafe { Function::UsableSize.call_next([address, 0, 0]) })
}
