//! Questions about the past, answered by replaying it on the side.

use crate::amd::Interpreter;
use crate::execute::Traps;
use lanedb_machine::Space;
use lanedb_target::{
    Error, Event, Focus, Footstep, PastStop, Result, Scope, StopReason, Stretch, ThreadId, Watch, WatchId, WatchKind,
    Writer,
};

use super::interval::{Entry, ExternalWrite, Interval};
use super::past::{Past, Sources};
use super::{Replay, pages};

/// The most instructions in a stretch that follows a wave. A trail is made by single steps, which are slow, and most
/// steps back need only its end.
const LONGEST_TRAIL: u64 = 1 << 14;

/// A wave, as the log names it.
#[derive(Clone, Copy)]
struct LoggedWave {
    key: u64,
    index: usize,
}

impl Sources<'_> {
    /// The number in its group of a wave that began within the history, though it may have ended.
    pub fn index_in_group(self, wave: ThreadId) -> Option<usize> {
        let intervals =
            (self.recording.first()..=self.recording.last()).rev().map(|number| self.recording.interval(number));
        intervals.flat_map(|interval| &interval.dispatches).find_map(|dispatch| {
            let is_its = (dispatch.first_wave..dispatch.key_of(dispatch.launch.groups())).contains(&wave.0);
            is_its.then(|| (wave.0 - dispatch.first_wave) as usize % dispatch.shapes.most_waves())
        })
    }

    /// See [`History::look_back`](lanedb_target::History::look_back). `index` is the followed wave's number in its
    /// group.
    pub fn look_back(
        self,
        interpreter: &mut Interpreter,
        traps: &Traps,
        before: u64,
        follow: Option<(Focus, usize)>,
    ) -> Result<Option<Stretch>> {
        let Some(latest) = before.checked_sub(1).and_then(|step| self.recording.interval_of(step)) else {
            return Ok(None);
        };
        let wave = follow.map(|(focus, index)| LoggedWave { key: focus.thread.0 - index as u64, index });
        let part_of = |number: u64| {
            let interval = self.recording.interval(number);
            let Some(wave) = wave else { return (interval.steps > 0).then_some((number, interval.start, before)) };
            let end = interval.end_of_last_run(wave.key, wave.index, before)?;
            Some((number, end.saturating_sub(LONGEST_TRAIL).max(interval.start), end))
        };
        let Some((number, start, before)) = (self.recording.first()..=latest).rev().find_map(part_of) else {
            return Ok(None);
        };
        let mut stretch = Stretch { start, trail: Vec::new(), stops: Vec::new() };
        if follow.is_some() || self.may_stop_in(number, traps) {
            let mut past = Past::new(self, number)?;
            Replay { past: &mut past, sources: self, interpreter }.collect_stops(
                traps,
                before,
                follow.map(|(focus, _)| focus),
                &mut stretch,
            )?;
        }
        Ok(Some(stretch))
    }

    /// Who last wrote `memory` before the state that `past` shows, or the present. The memory's address is resolved,
    /// and `index` is the number of its owner in its group.
    pub fn last_write(
        self,
        interpreter: &mut Interpreter,
        past: Option<&Past>,
        (memory, index): (Watch, usize),
        cancelled: impl Fn() -> bool,
    ) -> Result<Writer> {
        let owner = memory.owner.filter(|_| memory.address.space != Space::Global);
        let owner = owner.map(|owner| LoggedWave { key: owner.thread.0 - index as u64, index });
        let traps = Traps { watches: vec![(WatchId(0), memory)], ..Traps::default() };
        let (latest, before) =
            past.map_or((self.recording.last(), u64::MAX), |past| (past.cursor.interval, past.step()));
        for number in (self.recording.first()..=latest).rev() {
            let interval = self.recording.interval(number);
            let afterwards = if past.is_some() && number == latest { &[][..] } else { &interval.afterwards };
            if let Some(write) = afterwards.iter().rfind(|write| overlaps(write, &memory, owner)) {
                return Ok(write.writer.clone());
            }
            if self.may_have_written(number, &memory, owner) {
                if cancelled() {
                    return Err(Error::Refused("Quit".into()));
                }
                if let Some(writer) = self.last_writer_in(interpreter, number, before, &traps)? {
                    return Ok(writer);
                }
            }
            if owner.is_some_and(|owner| has_begun(interval, owner.key)) {
                return Ok(Writer::Nobody);
            }
        }
        Ok(Writer::Unknown)
    }

    /// Whether an interval is worth replaying under `traps`. Most don't write the page of a watched variable.
    fn may_stop_in(self, number: u64, traps: &Traps) -> bool {
        let may_fire = |(_, watch): &(WatchId, Watch)| {
            (watch.kind, watch.address.space) != (WatchKind::Write, Space::Global)
                || self.may_have_written(number, watch, None)
        };
        !traps.breakpoints.is_empty() || traps.watches.iter().any(may_fire)
    }

    fn may_have_written(self, number: u64, memory: &Watch, owner: Option<LoggedWave>) -> bool {
        let interval = self.recording.interval(number);
        match owner {
            Some(owner) => {
                interval.may_have_run(owner.key, (memory.address.space == Space::PrivateLane).then_some(owner.index))
            }
            None => {
                let wanted = pages(memory.address.offset, memory.length);
                interval.steps > 0 && interval.pages.iter().any(|page| wanted.contains(page))
            }
        }
    }

    fn last_writer_in(
        self,
        interpreter: &mut Interpreter,
        number: u64,
        before: u64,
        traps: &Traps,
    ) -> Result<Option<Writer>> {
        let mut stretch = Stretch { start: 0, trail: Vec::new(), stops: Vec::new() };
        let mut past = Past::new(self, number)?;
        Replay { past: &mut past, sources: self, interpreter }.collect_stops(traps, before, None, &mut stretch)?;
        let Some(PastStop { number, reason: StopReason::Watchpoints(hits) }) = stretch.stops.pop() else {
            return Ok(None);
        };
        // Of the lanes that store to one place at once, the highest wins.
        let lane = hits.iter().flat_map(|(_, lanes)| lanes.iter()).max().unwrap_or(0);
        let (past, wave) = Past::at(self, interpreter, lanedb_target::Moment::Before(number))?;
        Ok(past.find(self, wave).map(|(group, index)| Writer::Lane {
            position: group.id.position(index),
            lane,
            stack: group.view(index).stack().collect(),
        }))
    }
}

fn has_begun(interval: &Interval, key: u64) -> bool {
    let is_it = |entry: &Entry| matches!(*entry, Entry::Begin { dispatch, number } if interval.dispatches[dispatch as usize].key_of(number) == key);
    interval.keys.as_ref().is_some_and(|keys| keys.contains(&key)) && interval.entries.iter().any(is_it)
}

/// A write to a group's own memory is noted with the group's key as its owner, unless it is a lane's.
fn overlaps(write: &ExternalWrite, memory: &Watch, owner: Option<LoggedWave>) -> bool {
    let Watch { address, length, .. } = write.memory;
    let same_copy = match address.space {
        Space::Local => write.memory.owner.map(|writer| writer.thread) == owner.map(|owner| ThreadId(owner.key)),
        Space::PrivateLane => write.memory.owner == memory.owner,
        _ => true,
    };
    let (start, end) = (memory.address.offset, memory.address.offset.saturating_add(memory.length));
    let within = || start.saturating_sub(address.offset)..end - address.offset;
    same_copy
        && address.space == memory.address.space
        && address.offset < end
        && start < address.offset + length
        && write.written.as_ref().is_none_or(|written| written.touches(within()))
}

impl Replay<'_> {
    /// Replays the rest of the interval, up to instruction `before`, and notes what it passes within the stretch.
    fn collect_stops(
        &mut self,
        traps: &Traps,
        before: u64,
        follow: Option<Focus>,
        stretch: &mut Stretch,
    ) -> Result<()> {
        while let Some(wave) = self.next_wave().filter(|_| self.past.step() < before) {
            let number = self.past.step();
            let events = match follow {
                _ if number < stretch.start => self.run(stretch.start - number, None, Scope::All)?,
                None => self.run(before - number, Some(traps), Scope::All)?,
                Some(focus) if focus.thread != wave => self.run(before - number, None, Scope::All)?,
                Some(focus) => {
                    let is_new = stretch.trail.last().is_none_or(|last| last.number != number);
                    stretch.trail.extend(self.footstep(focus).filter(|_| is_new));
                    self.run(1, Some(traps), Scope::All)?
                }
            };
            for event in events {
                let number = self.past.step();
                match event {
                    Event::Stopped { reason: reason @ StopReason::Breakpoint, .. } => {
                        stretch.stops.push(PastStop { number, reason })
                    }
                    Event::Stopped { thread, reason: reason @ StopReason::Watchpoints(_) } => {
                        stretch.stops.push(PastStop { number: number - 1, reason });
                        // Going back, a breakpoint at the next instruction is a stop of its own.
                        self.past.controls.remove(&thread);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn footstep(&self, focus: Focus) -> Option<Footstep> {
        let (group, index) = self.past.find(self.sources, focus.thread)?;
        let wave = &group.slots[index].wave;
        wave.logical_exec().contains(focus.lane).then(|| Footstep {
            number: self.past.step(),
            pc: wave.pc,
            depth: wave.calls().len(),
        })
    }
}
