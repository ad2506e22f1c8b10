//! What the scheduler tells whoever records a run.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::LaneMask;
use lanedb_target::{Watch, Writer};

use crate::Allocation;
use crate::execute::Group;
use crate::memory::Memory;

/// Starts the recording of a program that has this memory.
pub(crate) type NewRecorder = Box<dyn Fn(Arc<Memory>) -> Box<dyn Recorder> + Send>;

/// Hears of every change before it is made. While there is one, turns run one at a time.
pub(crate) trait Recorder: Any + Send {
    /// A group has begun, from registers and memory that are all zeros.
    fn began(&mut self, group: &mut Group);

    /// A wave of the group is about to run.
    fn will_run(&mut self, group: &mut Group);

    /// A wave has run a slice. With no `wave`, the group's waves have run in order from barrier to barrier.
    fn ran(&mut self, group: &Group, wave: Option<usize>, steps: u32);

    /// A wave is about to write global memory.
    fn will_write(&mut self, addresses: &[u64], lanes: LaneMask, size: u32);

    /// A hostcall's answer is about to be stored.
    fn will_store(&mut self, address: u64, value: u64);

    /// Something other than a wave is about to change global memory. [`Recorder::settle`] must follow.
    fn will_change(&mut self, range: Range<u64>, writer: Writer);

    /// Something other than a wave is about to change a group, or drop it.
    fn will_change_group(&mut self, group: &mut Group);

    /// Notes who wrote some memory, after the last instruction.
    fn note(&mut self, memory: Watch, writer: Writer);

    /// A dispatch or a copy is over, and the host may now write what it wrote.
    fn settle(&mut self);

    /// Memory has been allocated or registered.
    fn allocated(&mut self, allocation: &Allocation);

    /// Memory is about to be freed or unregistered.
    fn will_free(&mut self, allocation: &Allocation);

    /// Records what the host has written with its own instructions since this was last called.
    fn catch_up(&mut self);

    /// Makes the next instruction start from a new checkpoint.
    fn close(&mut self);

    /// What the user should hear, once, when the oldest part has gone.
    fn take_warning(&mut self) -> Option<String>;

    /// Whether the debugger is looking at the past. Nothing runs meanwhile.
    fn is_rewound(&self) -> bool;
}
