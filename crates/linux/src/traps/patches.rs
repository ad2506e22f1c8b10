//! Jumps to [trampolines](crate::x86::trampoline), which stand in for traps. To the rest of lanedb such a site still has
//! a trap, and it gets its `int3` back as soon as anything else happens to the code that the jump covers.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use lanedb_target::{Condition, Result};

use super::{INT3, Table, Traps};
use crate::memory::Memory;
use crate::x86::trampoline::{JUMP_SIZE, Progress, Trampoline};

/// A patch costs more than it saves if the program jumps into the middle of it this often between two stops there.
const MOST_DETOURS: u32 = 256;

pub struct Patch {
    pub site: u64,
    /// The instructions that the jump covers.
    pub original: Vec<u8>,
    /// Where those after the first start. Each has a trap while the patch is applied.
    pub inner_starts: Vec<u64>,
    pub filter: Arc<Condition>,
    pub trampoline: Trampoline,
    /// How often a thread has come to an inner start since one trapped at the site.
    pub detours: Cell<u32>,
}

impl Patch {
    fn overlaps(&self, range: &Range<u64>) -> bool {
        self.site < range.end && range.start < self.site + self.original.len() as u64
    }

    /// False if the code has been unmapped or rewritten. The first byte may be on its way in or out.
    fn is_in(&self, memory: &Memory) -> bool {
        let jump = self.trampoline.jump;
        memory.array::<JUMP_SIZE>(self.site).is_ok_and(|now| now[1..] == jump[1..] && [INT3, jump[0]].contains(&now[0]))
    }

    /// Puts the original in a memory where nothing runs.
    pub(super) fn clean(&self, memory: &Memory) {
        if self.is_in(memory) {
            _ = memory.write(self.site, &self.original[..JUMP_SIZE]);
        }
    }

    /// Puts the original in `bytes`, which were read at `address`.
    pub(super) fn hide(&self, address: u64, bytes: &mut [u8]) {
        for (at, &original) in (self.site..).zip(&self.original[..JUMP_SIZE]) {
            if let Some(byte) = at.checked_sub(address).and_then(|index| bytes.get_mut(index as usize)) {
                *byte = original;
            }
        }
    }
}

impl Table {
    /// Turns the jumps that cover any of `range` back into traps. Threads may be running: the first write keeps them
    /// from the bytes that the second changes.
    pub(super) fn unpatch(&mut self, memory: &Memory, range: Range<u64>) {
        for patch in self.applied.extract_if(.., |patch| patch.overlaps(&range)).collect::<Vec<_>>() {
            if patch.is_in(memory) {
                _ = memory.write(patch.site, &[INT3]);
                let mut trapped = patch.original.clone();
                patch.inner_starts.iter().for_each(|&start| trapped[(start - patch.site) as usize] = INT3);
                _ = memory.write(patch.site + 1, &trapped[1..JUMP_SIZE]);
            }
            patch.inner_starts.iter().for_each(|&address| self.release(memory, address));
        }
    }
}

impl Traps {
    /// Whether the one trap in `range` is at its start, and has one user.
    pub fn can_patch(&self, range: Range<u64>) -> bool {
        let table = self.table.borrow();
        let planted = table.traps.range(range.clone()).filter(|(_, trap)| trap.users > 0);
        planted.map(|(&address, trap)| (address, trap.users)).eq([(range.start, 1)])
            && !table.applied.iter().any(|patch| patch.overlaps(&range))
            && Rc::strong_count(&self.table) == 1
    }

    /// All that have been applied at some time.
    pub fn patches(&self) -> Vec<Rc<Patch>> {
        self.table.borrow().patches.clone()
    }

    /// Writes the jump, while no thread runs.
    pub fn apply(&mut self, patch: Rc<Patch>) -> Result<()> {
        patch.inner_starts.iter().try_for_each(|&address| self.plant(address))?;
        let table = &mut *self.table.borrow_mut();
        if !table.patches.iter().any(|earlier| Rc::ptr_eq(earlier, &patch)) {
            table.patches.push(Rc::clone(&patch));
        }
        patch.detours.set(0);
        table.applied.push(Rc::clone(&patch));
        self.memory.write(patch.site, &patch.trampoline.jump)
    }

    pub fn unpatch(&mut self, range: Range<u64>) {
        self.table.borrow_mut().unpatch(&self.memory, range);
    }

    /// Notes that a thread has trapped at `address`.
    pub fn count_detour(&mut self, address: u64) {
        let here = address..address + 1;
        let Some(patch) = self.table.borrow().applied.iter().find(|patch| patch.overlaps(&here)).cloned() else {
            return;
        };
        patch.detours.update(|count| if address == patch.site { 0 } else { count + 1 });
        if patch.detours.get() > MOST_DETOURS {
            self.unpatch(here);
        }
    }

    /// The site whose trampoline `pc` is in.
    pub fn trampoline_at(&self, pc: u64) -> Option<(u64, Progress)> {
        self.table.borrow().patches.iter().find_map(|patch| Some((patch.site, patch.trampoline.progress_at(pc)?)))
    }
}
