use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::Recorder;
use crate::amd::{self, Memory as _, Region};
use crate::execute::{Port, tick};
use lanedb_machine::LaneMask;

use crate::memory::Memory;
use crate::{Allocation, MemoryKind};

/// Enough for the arguments, the buffers and the constants of most kernels.
const CACHED: usize = 16;

/// The memory that the program has now.
///
/// It lasts for one turn, which bounds how long a freed allocation stays in its cache.
pub(super) struct LivePort<'a> {
    memory: &'a Memory,
    pub recorder: Option<Box<dyn Recorder>>,
    cache: [Region; CACHED],
    evict: usize,
    /// Regions that the cache has had to drop, by start. Looking in the memory's table makes cores wait for each other.
    dropped: BTreeMap<u64, Region>,
    generation: u64,
    real_time: bool,
    clock: u64,
}

impl<'a> LivePort<'a> {
    pub fn new(memory: &'a Memory, recorder: Option<Box<dyn Recorder>>, real_time: bool) -> LivePort<'a> {
        let empty = Region { start: 0, size: 0, host: std::ptr::null_mut(), writable: false };
        let (dropped, generation) = (BTreeMap::new(), next_generation());
        LivePort { memory, recorder, cache: [empty; CACHED], evict: 0, dropped, generation, real_time, clock: 0 }
    }

    /// Drops its cache, as some memory has been freed.
    pub fn forget_regions(&mut self) {
        self.cache.iter_mut().for_each(|region| region.size = 0);
        self.dropped.clear();
        self.generation = next_generation();
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> Option<Region> {
        let dropped = self.dropped.range(..=address).next_back().map(|(_, &region)| region);
        let region = dropped.filter(|region| has(region, address)).or_else(|| self.find(address))?;
        self.evict = (self.evict + 1) % CACHED;
        let old = std::mem::replace(&mut self.cache[self.evict], region);
        if old.size > 0 {
            self.dropped.insert(old.start, old);
        }
        Some(region)
    }

    fn find(&self, address: u64) -> Option<Region> {
        let allocation = self.memory.find(address)?;
        if allocation.kind == MemoryKind::Registered {
            let (Range { start, end }, host) =
                self.memory.borrowed(&allocation).filter(|it| it.0.contains(&address))?;
            return Some(Region { start, size: end - start, host: host.as_ptr(), writable: true });
        }
        let (Range { start, end }, writable) = part_at(&allocation, address);
        Some(Region { start, size: end - start, host: self.memory.pointer(start..end)?.as_ptr(), writable })
    }

    fn is_registered(&self, address: u64, size: usize) -> bool {
        self.memory
            .find(address)
            .is_some_and(|found| found.kind == MemoryKind::Registered && found.holds(address, size as u64))
    }
}

fn next_generation() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

#[inline]
fn has(region: &Region, address: u64) -> bool {
    address.wrapping_sub(region.start) < region.size
}

/// The part of an allocation around `address` that is all writable or all not, and which.
fn part_at(allocation: &Allocation, address: u64) -> (Range<u64>, bool) {
    let boundary = allocation.address + allocation.read_only;
    if address < boundary { (allocation.address..boundary, false) } else { (boundary..allocation.end(), true) }
}

// SAFETY: regions point into the memory's mirror, which stays mapped and writable while it is borrowed, and which
// keeps each address's place in its page.
unsafe impl amd::Memory for LivePort<'_> {
    #[inline]
    fn region(&mut self, address: u64) -> Option<Region> {
        let cached = self.cache.iter().find(|region| has(region, address));
        cached.copied().or_else(|| self.look_up(address))
    }

    fn generation(&self) -> Option<u64> {
        Some(self.generation)
    }

    fn read_unmapped(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.is_registered(address, bytes.len()) && self.memory.load(address, bytes).is_ok()
    }

    fn write_unmapped(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.is_registered(address, bytes.len()) && self.memory.store(address, bytes).is_ok()
    }

    fn tracks(&self, write: bool) -> bool {
        write && self.recorder.is_some()
    }

    fn touch(&mut self, addresses: &[u64], lanes: LaneMask, size: u32, write: bool) {
        if let Some(recorder) = self.recorder.as_mut().filter(|_| write) {
            recorder.will_write(addresses, lanes, size);
        }
    }

    fn nanoseconds(&mut self) -> u64 {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        if !self.real_time {
            return tick(&mut self.clock);
        }
        self.clock = EPOCH.elapsed().as_nanos() as u64;
        self.clock
    }
}

impl Port for LivePort<'_> {
    fn clock(&mut self) -> &mut u64 {
        &mut self.clock
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let size = bytes.len() as u64;
        match self.region(address) {
            Some(region) => size <= region.size - (address - region.start) && self.memory.load(address, bytes).is_ok(),
            None => self.read_unmapped(address, bytes),
        }
    }
}
