//! What is known of the bytes of each allocation, and of each group's shared memory.

use std::ops::Range;
use std::sync::Arc;

use crate::host::pattern;
use crate::shadow::Shadow;
use crate::written::Written;
use crate::{Allocation, Memory, MemoryKind, Misuse, Module, Variable};

/// The linker leaves at least this much room before a segment, so a negative index lands on nothing else.
const NEAR: u64 = 2048;

/// The history of a range of memory, by offset.
#[derive(Default)]
pub struct Contents {
    pub written: Written,
    pub shadow: Shadow,
    /// Whether bytes that seem unwritten may have been written unseen, as the [pattern](crate::host::pattern) tells.
    pub has_pattern: bool,
    /// Whether it has been given the unused parts of many structs or rows of the host's. To copy those is no use of them.
    pub has_spare_bytes: bool,
}

impl Contents {
    /// Whether anything, seen or not, has written all of these offsets of its allocation.
    #[inline]
    pub fn is_written(&mut self, allocation: &Allocation, bytes: Range<u64>, memory: &dyn Memory) -> bool {
        self.written.all(bytes.clone())
            || self.has_pattern && {
                pattern::notice_stores(&mut self.written, allocation, bytes.clone(), &|at, to| memory.load(at, to));
                self.written.all(bytes)
            }
    }
}

pub struct Tracked {
    pub allocation: Arc<Allocation>,
    pub contents: Contents,
    pub variables: Variables,
    /// A bit for each device whose kernels can't reach it.
    pub barred_devices: u64,
    /// Where its bytes end, or 0 once it is freed.
    end: u64,
    /// The file and the offset that it maps, if it does.
    place: Option<(u64, u64)>,
    /// Whether another mapping of the same bytes has their shadow. It goes to whichever is used.
    lacks_shadow: bool,
}

/// A code object's writable variables, which share one allocation.
#[derive(Clone, Default)]
pub struct Variables {
    /// The address from which on every byte in use is in one of them.
    start: u64,
    by_address: Vec<(String, Variable)>,
}

impl Variables {
    pub fn of(module: &Module) -> Variables {
        let start = module.data.unwrap_or(u64::MAX);
        // The compiler adds a byte that names the translation unit, and that no code uses.
        let own = module
            .variables
            .iter()
            .filter(|(name, variable)| variable.address >= start && !name.starts_with("__hip_cuid"));
        let mut by_address: Vec<_> = own.cloned().collect();
        by_address.sort_by(|(name, ours), (other, theirs)| (ours.address, name).cmp(&(theirs.address, other)));
        Variables { start, by_address }
    }

    /// What is wrong with `length` bytes at `address`, if they are among the variables and not all in one.
    #[inline]
    pub fn overrun(&self, address: u64, length: u64) -> Option<Misuse> {
        if self.by_address.is_empty() || address < self.start - NEAR.min(self.start) {
            return None;
        }
        let after = self.by_address.partition_point(|(_, variable)| variable.address <= address);
        let distance = |variable: &Variable| {
            variable.address.saturating_sub(address)
                + (address + length).saturating_sub(variable.address + variable.size)
        };
        let neighbours = self.by_address[after.saturating_sub(1)..].iter().take(2);
        let (name, near) = neighbours.min_by_key(|(_, variable)| distance(variable))?;
        (distance(near) > 0).then(|| Misuse::OutsideVariable(name.clone(), *near))
    }
}

#[derive(Default)]
pub struct Buffers {
    /// The allocations by address.
    all: Vec<Tracked>,
    /// How many of them are freed. Those are dropped in batches, as a kernel may free a million blocks.
    freed: usize,
    /// Whether two have ever had the same bytes.
    pub has_had_aliases: bool,
}

impl Buffers {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// The same allocations, with no access made. Every byte counts as written, but where there are constants: a
    /// scout lists no load of the device library's.
    pub fn without_contents(&self) -> Buffers {
        let copy = |it: &Tracked| Tracked {
            allocation: it.allocation.clone(),
            contents: Contents {
                has_pattern: it.contents.has_pattern,
                written: if it.allocation.kind == MemoryKind::Module {
                    it.contents.written.clone()
                } else {
                    Written::default()
                },
                ..Contents::default()
            },
            variables: it.variables.clone(),
            ..*it
        };
        Buffers { all: self.all.iter().map(copy).collect(), ..*self }
    }

    /// `is_new` says that nothing can have written it yet, but for the host before it registered it.
    pub fn insert(&mut self, allocation: &Arc<Allocation>, is_new: bool) {
        let written = match allocation.kind {
            _ if !is_new => Written::default(),
            MemoryKind::Heap | MemoryKind::Runtime => Written::default(),
            MemoryKind::Module => Written::whole(allocation.size),
            _ => Written::none(allocation.size),
        };
        let has_pattern = is_new && allocation.kind == MemoryKind::Registered;
        let contents = Contents { written, has_pattern, ..Contents::default() };
        // One that is freed would hide the rest of it.
        if self.count_up_to(allocation.end() - 1) > self.count_up_to(allocation.address) {
            self.drop_freed();
        }
        let (variables, end) = (Variables::default(), allocation.end());
        self.all.insert(
            self.count_up_to(allocation.address),
            Tracked {
                allocation: allocation.clone(),
                contents,
                variables,
                barred_devices: 0,
                end,
                place: None,
                lacks_shadow: false,
            },
        );
    }

    /// The allocation at `address` maps this place of a file.
    pub fn map(&mut self, address: u64, place: (u64, u64)) {
        let lacks_shadow = self.all.iter().any(|other| other.place == Some(place));
        self.has_had_aliases |= lacks_shadow;
        if let Some(tracked) = self.find(address) {
            (tracked.place, tracked.lacks_shadow) = (Some(place), lacks_shadow);
        }
    }

    /// The addresses of the other allocations that have the bytes of the one at `address`.
    pub fn other_mappings(&mut self, address: u64) -> Vec<Range<u64>> {
        let Some(place) = self.find(address).and_then(|tracked| tracked.place) else { return Vec::new() };
        let others = self.all.iter().filter(|other| other.place == Some(place) && other.allocation.address != address);
        others.map(|other| other.allocation.range()).collect()
    }

    #[cold]
    fn fetch_shadow(&mut self, index: usize) {
        let place = self.all[index].place;
        if let Some(holder) = self.all.iter_mut().find(|other| other.place == place && !other.lacks_shadow) {
            holder.lacks_shadow = true;
            self.all[index].contents.shadow = std::mem::take(&mut holder.contents.shadow);
        }
        self.all[index].lacks_shadow = false;
    }

    pub fn remove(&mut self, allocation: &Allocation) {
        let heir = self.other_mappings(allocation.address).pop();
        if let Some(tracked) = self.find(allocation.address).filter(|tracked| tracked.allocation.id == allocation.id) {
            let shadow = std::mem::take(&mut tracked.contents).shadow;
            (tracked.end, tracked.place) = (0, None);
            self.freed += 1;
            if let Some(heir) = heir.and_then(|heir| self.find(heir.start)) {
                heir.contents.shadow = shadow;
            }
        }
        if self.freed > self.all.len() / 2 {
            self.drop_freed();
        }
    }

    fn drop_freed(&mut self) {
        self.all.retain(|tracked| tracked.end != 0);
        self.freed = 0;
    }

    /// The allocation that has the byte at `address`.
    #[inline]
    pub fn find(&mut self, address: u64) -> Option<&mut Tracked> {
        let index = self.count_up_to(address).checked_sub(1)?;
        if self.all[index].lacks_shadow {
            self.fetch_shadow(index);
        }
        self.all.get_mut(index).filter(|tracked| address < tracked.end)
    }

    /// The contents that have these addresses, and their offsets there.
    pub fn locate(&mut self, addresses: &Range<u64>) -> Option<(&mut Contents, Range<u64>)> {
        let Tracked { allocation, contents, .. } = self.find(addresses.start)?;
        let offsets = addresses.start - allocation.address..addresses.end.min(allocation.end()) - allocation.address;
        Some((contents, offsets))
    }

    /// After a copy, only those of its bytes are written that were where they come from.
    pub fn transfer(&mut self, from: Option<&Range<u64>>, to: &Range<u64>) {
        let source = from.and_then(|from| self.locate(from));
        let has_spare_bytes = source.as_ref().is_some_and(|(contents, _)| contents.has_spare_bytes);
        let stretches = source.map(|(contents, offsets)| contents.written.stretches(offsets));
        if let Some((contents, offsets)) = self.locate(to) {
            contents.has_spare_bytes |= has_spare_bytes;
            let Some(stretches) = stretches else { return contents.written.mark(offsets) };
            if stretches.first().is_none_or(|first| first.end - first.start < offsets.end - offsets.start) {
                contents.written.unmark(offsets.clone());
            }
            for stretch in stretches {
                contents.written.mark(offsets.start + stretch.start..offsets.end.min(offsets.start + stretch.end));
            }
        }
    }

    pub fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.all.iter().filter(|tracked| tracked.end != 0).map(|tracked| &*tracked.allocation)
    }

    pub fn forget_accesses(&mut self) {
        self.all.iter_mut().for_each(|tracked| tracked.contents.shadow = Shadow::default());
    }

    fn count_up_to(&self, address: u64) -> usize {
        self.all.partition_point(|tracked| tracked.allocation.address <= address)
    }
}
