//! Replacing the trap of a breakpoint whose filter keeps failing by a jump to a [trampoline](crate::x86::trampoline).

use std::ops::Range;
use std::rc::Rc;

use lanedb_machine::Register;
use lanedb_target::{Result, ThreadId};

use super::thread::{Role, State, Thread};
use super::{Process, Program};
use crate::inject::{map_code, system_call};
use crate::mappings::mappings;
use crate::memory::{Memory, PAGE, readable_length};
use crate::task::Task;
use crate::traps::Patch;
use crate::x86::condition::slot;
use crate::x86::trampoline::{Covered, JUMP_SIZE, LARGEST, Progress, Trampoline};
use crate::x86::{LONGEST_INSTRUCTION, registers, xmm};

/// A breakpoint is patched once its trap has been for nothing this often.
const HOT: u64 = 32;

/// Trampolines stay mapped, as a thread may be in one, so a process gets no more than this.
const MOST_TRAMPOLINES: usize = 256;

/// The kernel maps nothing lower.
const LOWEST_ADDRESS: u64 = 1 << 16;

const MXCSR: Register = Register(64);

/// Bits of `eflags`: those that `lahf` copies, and the overflow.
const STATUS_FLAGS: u64 = 0xd5;
const OVERFLOW_FLAG: u64 = 0x800;

/// The pages of a trampoline that starts at `start`.
fn pages_of(start: u64) -> Range<u64> {
    start & !(PAGE - 1)..(start + LARGEST).next_multiple_of(PAGE)
}

/// How often a breakpoint has trapped with its filter false.
#[derive(Default)]
pub struct Misses {
    count: u64,
    /// The count at the last try to patch it. Each stops every thread, so the next comes at twice that.
    tried_at: u64,
}

impl Process {
    /// Counts a trap at which a breakpoint's filter was false.
    pub fn note_miss(&mut self, site: u64) {
        let misses = self.program.misses.entry(site).or_default();
        misses.count += 1;
        if misses.count.is_multiple_of(HOT) && misses.count >= 2 * misses.tried_at && self.coverable(site).is_some() {
            self.program.misses.entry(site).and_modify(|misses| misses.tried_at = misses.count);
            self.program.hot.push(site);
        }
    }

    /// Patches the breakpoints that have become hot. One that can't be patched keeps its trap.
    pub fn patch_hot_sites(&mut self) -> Result<()> {
        let hot = std::mem::take(&mut self.program.hot);
        if hot.is_empty() {
            return Ok(());
        }
        self.while_paused(|process| {
            hot.into_iter().for_each(|site| _ = process.patch(site));
            Ok(())
        })
    }

    /// The instructions that a jump at `site` would cover and their bytes, if one may go there now.
    fn coverable(&self, site: u64) -> Option<(Covered, Vec<u8>)> {
        let Program { traps, rescue, watches, .. } = &self.program;
        // A process that is to outlive lanedb knows how to pass a trap by itself, but not how to leave a trampoline.
        if rescue.is_some() || !watches.ignore_reads() {
            return None;
        }
        let mut bytes = [0; JUMP_SIZE + LONGEST_INSTRUCTION];
        let length = readable_length(traps.read(site, &mut bytes), site, bytes.len());
        let covered = Covered::new(&bytes[..length], site).filter(|covered| traps.can_patch(covered.range()))?;
        let original = bytes[..(covered.range().end - site) as usize].to_vec();
        Some((covered, original))
    }

    fn patch(&mut self, site: u64) -> Option<()> {
        let (filter, traps) = (self.program.breakpoints.get(&site)?.clone()?, &self.program.traps);
        let (covered, original) = self.coverable(site)?;
        let (patches, task) = (traps.patches(), self.idle_task()?);
        let is_same = |patch: &&Rc<Patch>| (patch.site, &patch.original, &patch.filter) == (site, &original, &filter);
        let patch = match patches.iter().find(is_same) {
            Some(earlier) => Rc::clone(earlier),
            None if patches.len() >= MOST_TRAMPOLINES => return None,
            None => {
                let trampoline = Trampoline::new(&covered, &filter, free_place(task, &covered)?)?;
                map_trampoline(task, &traps.memory, &trampoline)?;
                let (inner_starts, detours) = (covered.inner_starts(), Default::default());
                Rc::new(Patch { site, original, inner_starts, filter, trampoline, detours })
            }
        };
        self.program.traps.apply(patch).ok()
    }

    /// A thread that can be made to call the system, if none runs.
    fn idle_task(&self) -> Option<Task> {
        let is_idle = |thread: &&Thread| {
            let is_between_calls = thread.kernel_registers.orig_rax == registers::NO_SYSTEM_CALL
                || registers::restart_address(&thread.kernel_registers).is_some();
            thread.state == State::Still && is_between_calls
        };
        let all_are_paused = self.threads.values().all(|thread| thread.role == Role::Program);
        self.threads.values().find(is_idle).filter(|_| all_are_paused).map(|thread| thread.task)
    }

    /// Unmaps the trampolines, when no thread runs and no jump leads to one.
    pub fn unmap_trampolines(&self) {
        let Some(task) = self.idle_task() else { return };
        for patch in self.program.traps.patches() {
            unmap(task, &self.program.traps.memory, pages_of(patch.trampoline.start));
        }
    }

    /// Puts a thread that has stopped in a trampoline where it stands for, with the program's registers. Says how far
    /// it had come.
    pub fn leave_trampoline(&mut self, id: ThreadId) -> Result<Option<Progress>> {
        let Some(thread) = self.threads.get_mut(&id) else { return Ok(None) };
        let (traps, pc) = (&self.program.traps, thread.registers.rip);
        let Some((site, progress)) = traps.trampoline_at(pc) else { return Ok(None) };
        let stack = thread.registers.rsp;
        let saved = |at: i64| traps.memory.word(stack.wrapping_add_signed(at));
        thread.registers.rip = site;
        match progress {
            Progress::Entering => {}
            Progress::Saving => thread.registers.rax = saved(slot::RAX)?,
            Progress::Testing => {
                let (registers, flags) = (&mut thread.registers, saved(slot::FLAGS)?);
                (registers.rax, registers.rcx, registers.rdx) =
                    (saved(slot::RAX)?, saved(slot::RCX)?, saved(slot::RDX)?);
                registers.eflags &= !(STATUS_FLAGS | OVERFLOW_FLAG);
                registers.eflags |= flags >> 8 & STATUS_FLAGS | ((flags & 1) * OVERFLOW_FLAG);
                for (register, at, size) in
                    [(xmm(0), slot::XMM0, 16), (xmm(1), slot::XMM1, 16), (MXCSR, slot::MXCSR, 4)]
                {
                    thread
                        .write_register(register, &traps.memory.array::<16>(stack.wrapping_add_signed(at))?[..size])?;
                }
            }
            Progress::Past(address) => thread.registers.rip = address,
        }
        Ok(Some(progress))
    }
}

fn free_place(task: Task, covered: &Covered) -> Option<u64> {
    let taken = mappings(task, "maps").ok()?;
    covered.places().find(|&start| {
        let pages = pages_of(start);
        let next = taken.get(taken.partition_point(|mapping| mapping.range.end <= pages.start));
        pages.start >= LOWEST_ADDRESS && next.is_none_or(|next| pages.end <= next.range.start)
    })
}

fn map_trampoline(task: Task, memory: &Memory, trampoline: &Trampoline) -> Option<()> {
    let Range { start, end } = pages_of(trampoline.start);
    let mapped = map_code(task, memory, start, end - start).ok()?;
    if mapped != start {
        unmap(task, memory, mapped..mapped + (end - start));
        return None;
    }
    memory.write(trampoline.start, &trampoline.code).ok()
}

/// If this fails, the pages merely stay.
fn unmap(task: Task, memory: &Memory, pages: Range<u64>) {
    _ = system_call(task, memory, libc::SYS_munmap, [pages.start, pages.end - pages.start, 0, 0, 0, 0]);
}
