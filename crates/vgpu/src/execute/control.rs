use super::{Group, WaveSet, members};
use crate::amd::Wave;
use lanedb_machine::Lane;
use lanedb_target::{Event, Motion, Resume, Scope, StopReason};

use crate::Fault;

/// What the debugger has asked of one wave.
#[derive(Clone, Default)]
pub(crate) struct Control {
    pub motion: Motion,
    /// The lane that the motion follows.
    lane: Option<Lane>,
    /// Whether it has run an instruction since it was given its motion.
    has_moved: bool,
    /// The address of a breakpoint that doesn't stop it now.
    pub passes: Option<u64>,
    /// The fault that it is stopped at.
    pub fault: Option<Box<Fault>>,
    /// The held waves that it was last reported to wait for.
    blockers: WaveSet,
}

impl Control {
    /// For a wave that has stopped at `pc`.
    pub fn stopped_at(pc: u64) -> Control {
        Control { passes: Some(pc), ..Control::default() }
    }

    /// Replaces the motion. Returns the wave's fault, if it is to take the signal for that.
    pub fn resume(&mut self, resume: Resume) -> Option<Box<Fault>> {
        let fault = self.fault.take().filter(|_| resume.signal.is_some());
        *self = Control { motion: resume.motion, lane: resume.lane, passes: self.passes, ..Control::default() };
        fault
    }

    /// Whether it asks for nothing.
    pub fn is_idle(&self) -> bool {
        self.motion == Motion::Continue && self.passes.is_none()
    }

    /// Notes that the wave has run an instruction.
    pub fn moved(&mut self) {
        (self.has_moved, self.passes, self.blockers) = (true, None, 0);
    }

    /// Whether it could arrive after any instruction.
    pub fn is_stepping(&self) -> bool {
        matches!(self.motion, Motion::Instruction | Motion::Range(_) | Motion::To(_))
    }

    pub fn has_arrived(&self, wave: &Wave) -> bool {
        let there = match &self.motion {
            Motion::Continue | Motion::Barrier | Motion::End => false,
            Motion::Instruction => true,
            Motion::Range(range) => !range.contains(&wave.pc),
            Motion::To(address) => wave.pc == *address,
        };
        there && self.has_moved && self.lane.is_none_or(|lane| wave.logical_exec().contains(lane))
    }
}

impl Group {
    /// Releases a wave with a new motion. Returns its fault, if it is to take the signal for that.
    pub fn resume(&mut self, index: usize, resume: Resume) -> Option<Box<Fault>> {
        self.held &= !(1 << index);
        self.slots.iter_mut().for_each(|slot| slot.control.blockers &= !(1 << index));
        self.slots[index].control.resume(resume)
    }

    /// Ends every hold and motion.
    pub fn forget_debugger(&mut self) {
        self.held = 0;
        self.slots.iter_mut().for_each(|slot| slot.control = Control::default());
    }

    /// Holds a wave, and gives the event that tells the debugger why.
    pub fn stop(&mut self, index: usize, reason: StopReason) -> Event {
        let slot = &mut self.slots[index];
        (slot.control.motion, slot.control.passes) = (Motion::Continue, Some(slot.wave.pc));
        self.held |= 1 << index;
        Event::Stopped { thread: self.id.wave_id(index), reason }
    }

    /// The same for a wave that hasn't passed its barrier, and so has yet to hit a breakpoint just after that.
    pub fn stop_at_barrier(&mut self, index: usize, reason: StopReason) -> Event {
        let event = self.stop(index, reason);
        self.slots[index].control.passes = None;
        event
    }

    /// Whether the debugger is waiting for this very wave.
    pub fn is_followed(&self, index: usize, scope: Scope) -> bool {
        self.slots[index].control.motion != Motion::Continue || scope == Scope::Only(self.id.wave_id(index))
    }

    /// Raises an event for each wave that is followed, and has come to wait at the barrier for another held wave,
    /// or that was to go no further than there.
    pub fn report_blocked(&mut self, scope: Scope, events: &mut Vec<Event>) {
        let blockers = self.ready & self.held;
        for index in members(self.waiting & !self.held) {
            if self.slots[index].control.motion == Motion::Barrier {
                events.push(self.stop_at_barrier(index, StopReason::Arrived));
            } else if self.is_followed(index, scope) && blockers & !self.slots[index].control.blockers != 0 {
                self.slots[index].control.blockers = blockers;
                let on = members(blockers).map(|other| self.id.wave_id(other)).collect();
                events.push(Event::Blocked { thread: self.id.wave_id(index), on });
            }
        }
    }
}
