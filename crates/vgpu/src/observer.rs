//! The seam for tools that watch a whole run.

use std::ops::Range;
use std::sync::Arc;

pub use lanedb_amdgcn::{Access, AccessKind, CachePolicy, Fence, NonFinite};
use lanedb_amdgcn::{Fate, Taint, Wave};
use lanedb_machine::LaneMask;
use lanedb_target::{Signal, ThreadId, WavePosition};

use crate::schedule::GroupPlace;
use crate::{Allocation, Dispatch, Fault, Freed, HostCall, Module, Output, QueueId};

/// Is told of everything that happens on the GPU, in one order: while there is an observer, one wave runs at a time.
///
/// It is called with the GPU locked, so it must not call the [`Context`](crate::Context).
pub trait Observer: Send {
    /// Memory was allocated or registered. What exists when the observer is installed is told then.
    fn allocated(&mut self, _allocation: &Arc<Allocation>) {}

    /// All that was there before the observer has been told.
    fn installed(&mut self) {}

    /// The program is gone with all its memory, and another may connect.
    fn disconnected(&mut self) {}

    /// Memory was freed or unregistered.
    fn freed(&mut self, _freed: &Freed) {}

    /// A code object was loaded.
    fn loaded(&mut self, _module: &Arc<Module>) {}

    /// The host, or the debugger, is about to copy or fill. Each range that is given is within one allocation.
    fn transfer(&mut self, _call: &HostCall, _from: Option<Range<u64>>, _to: Option<Range<u64>>) {}

    /// All that `before` has done so far happens before all that `after` does from now on.
    fn ordered(&mut self, _before: Timeline, _after: Timeline) {}

    /// A dispatch begins. Returns whether to tell of its groups, accesses and barriers.
    fn dispatch_began(&mut self, _dispatch: &Arc<Dispatch>) -> bool {
        true
    }

    /// A dispatch has ended, or was abandoned with its groups.
    fn dispatch_ended(&mut self, _dispatch: &Arc<Dispatch>) {}

    /// A group and all its waves begin. Its shared memory is uninitialized.
    fn group_began(&mut self, _dispatch: &Arc<Dispatch>, _group: u64) {}

    /// The last wave of a group has ended.
    fn group_ended(&mut self, _dispatch: &Arc<Dispatch>, _group: u64) {}

    /// A wave has ended.
    fn wave_ended(&mut self, _wave: &WaveView<'_>) {}

    /// A wave has arrived at its group's barrier. Its program counter is after the instruction.
    fn barrier_reached(&mut self, _wave: &WaveView<'_>) -> Option<Signal> {
        None
    }

    /// Every wave of a group has arrived at the barrier or ended, and those that arrived go on. Returns one of
    /// those to stop, by its number in the group.
    fn barrier_released(&mut self, _dispatch: &Arc<Dispatch>, _group: u64) -> Option<(usize, Signal)> {
        None
    }

    /// A wave has arrived at a barrier that the hardware keeps for its whole grid.
    fn grid_barrier_reached(&mut self, _wave: &WaveView<'_>) {}

    /// A wave goes on from its grid's barrier, as a wave of every group has arrived there.
    fn grid_barrier_passed(&mut self, _wave: &WaveView<'_>) {}

    /// An instruction is about to access memory, or to fault trying.
    fn access(&mut self, _wave: &WaveView<'_>, _access: &Access<'_>) -> Verdict {
        Verdict::default()
    }

    /// Whether to call [`Observer::instruction`] for this wave's next one. It is asked after each access too.
    fn follows(&self, _wave: &WaveView<'_>) -> bool {
        false
    }

    /// A wave that it follows is about to run an instruction, and may be shown at it again. Returns a signal that
    /// stops it there, if there is a debugger.
    fn instruction(&mut self, _wave: &WaveView<'_>) -> Option<Signal> {
        None
    }

    /// An instruction orders memory accesses.
    fn fence(&mut self, _wave: &WaveView<'_>, _fence: Fence) {}

    /// Whether to look for what [`Observer::non_finite`] is told.
    fn watches_floats(&self) -> bool {
        false
    }

    /// An instruction makes a NaN or an infinity from finite operands.
    fn non_finite(&mut self, _wave: &WaveView<'_>, _event: &NonFinite) -> Option<Signal> {
        None
    }

    /// A kernel prints. Returns whether the text goes on to the program's descriptor.
    fn print(&mut self, _output: Output, _text: &[u8]) -> bool {
        true
    }

    /// A wave has faulted, with no debugger to stop it. Returns whether only that wave ends, and its dispatch runs
    /// on and fails at its end.
    fn fault(&mut self, _fault: &Fault) -> bool {
        false
    }
}

/// What an observer wants done about an access.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Lanes that leave memory alone, and so can't fault. They load 0.
    pub skip: LaneMask,
    /// A signal that stops the wave before the instruction, if there is a debugger. Delivering it does nothing, and
    /// the observer then sees the access again.
    pub stop: Option<Signal>,
    /// Whether the wave goes no further than this instruction, as if it had trapped.
    pub abort: bool,
}

/// A sequence of work, for [`Observer::ordered`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timeline {
    /// The program's host threads.
    Host,
    /// A queue's dispatches and copies.
    Queue(QueueId),
    /// A point that others wait for, such as an event, by a number of the runtime's choice.
    Marker(u64),
}

/// A wave that is running.
#[derive(Clone, Copy)]
pub struct WaveView<'a> {
    pub(crate) place: &'a GroupPlace,
    pub(crate) index: usize,
    pub(crate) wave: &'a Wave,
}

impl<'a> WaveView<'a> {
    /// Its dispatch.
    pub fn dispatch(&self) -> &'a Arc<Dispatch> {
        &self.place.dispatch
    }

    /// Its group's number in the dispatch, counting along x first.
    pub fn group(&self) -> u64 {
        self.place.number
    }

    /// Its number in its group.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its number among all waves.
    pub fn id(&self) -> ThreadId {
        self.place.wave_id(self.index)
    }

    /// Where it is in its grid.
    pub fn position(&self) -> WavePosition {
        self.place.position(self.index)
    }

    /// The lanes that hold a work-item.
    pub fn used_lanes(&self) -> LaneMask {
        self.place.shape().start.lanes(self.index)
    }

    /// The lanes that the source program has active.
    pub fn active_lanes(&self) -> LaneMask {
        LaneMask(self.wave.logical_exec().0 & self.used_lanes().0)
    }

    /// The lanes that called the function that it is in.
    pub fn calling_lanes(&self) -> LaneMask {
        self.wave.calls().last().map_or(self.used_lanes(), |call| call.exec)
    }

    /// The address of its instruction.
    pub fn pc(&self) -> u64 {
        self.wave.pc
    }

    /// How many instructions it has finished.
    pub fn instructions(&self) -> u64 {
        self.wave.retired()
    }

    /// See [`Taint::add_load`].
    pub(crate) fn taint_load(&self, taint: &mut Taint, part: u8) -> bool {
        taint.add_load(&self.dispatch().launch.kernel.object.code, self.wave, part)
    }

    /// See [`Taint::follow`].
    pub(crate) fn follow(&self, taint: &mut Taint) -> Fate {
        taint.follow(&self.dispatch().launch.kernel.object.code, self.wave)
    }

    /// The program counter, and then the return address of each call that led there.
    pub fn stack(&self) -> impl Iterator<Item = u64> + Clone + use<'a> {
        std::iter::once(self.wave.pc).chain(self.wave.calls().iter().rev().map(|call| call.return_address))
    }
}
