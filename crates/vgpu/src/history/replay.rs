//! Runs a recorded interval again.

use crate::amd::{Interpreter, Memory};
use crate::execute::{Control, Executor, Group, Outcome, Traps, members};
use lanedb_target::{Error, Event, Moment, Result, Scope, StopReason, ThreadId};

use super::interval::{self, Entry};
use super::past::{Cursor, Past, PastPort, Sources};

/// Runs a past state forward.
pub(crate) struct Replay<'a> {
    pub past: &'a mut Past,
    pub sources: Sources<'a>,
    pub interpreter: &'a mut Interpreter,
}

fn diverged() -> Error {
    Error::Refused(
        "This part of the history can't be replayed: the host changed pinned or managed memory while a kernel was reading it."
            .into(),
    )
}

/// The wave that an [`Entry::Run`] is at.
fn wave_of_entry<'a>(logged: Option<u8>, group: impl FnOnce() -> Option<&'a Group>) -> usize {
    logged.map(usize::from).or_else(|| members(group()?.ready).next()).unwrap_or(0)
}

fn is_watchpoint_stop(event: &Event) -> bool {
    matches!(event, Event::Stopped { reason: StopReason::Watchpoints(_), .. })
}

impl Past {
    /// The state at a moment, and the wave whose instruction that is.
    pub fn at(sources: Sources<'_>, interpreter: &mut Interpreter, moment: Moment) -> Result<(Past, ThreadId)> {
        let (Moment::Before(step) | Moment::After(step)) = moment;
        let missing = || Error::Refused(format!("Instruction {step} is not in the history."));
        let mut past = Past::new(sources, sources.recording.interval_of(step).ok_or_else(missing)?)?;
        let mut replay = Replay { past: &mut past, sources, interpreter };
        let wave = loop {
            let wave = replay.next_wave().ok_or_else(missing)?;
            match step - replay.past.step() {
                0 => break wave,
                left => replay.run(left, None, Scope::All)?,
            };
        };
        if moment == Moment::After(step) {
            replay.run(1, None, Scope::All)?;
        }
        if let Some((group, index)) = past.find(sources, wave) {
            let control = Control::stopped_at(group.slots[index].wave.pc);
            past.controls.insert(wave, control);
        }
        Ok((past, wave))
    }
}

impl Replay<'_> {
    fn entry(&self) -> Option<Entry> {
        let Cursor { interval, entry, .. } = self.past.cursor;
        self.sources.recording.interval(interval).entries.get(entry).copied()
    }

    /// Goes on to the interval's next instruction, and gives its wave. `None` at the end of the interval.
    pub(super) fn next_wave(&mut self) -> Option<ThreadId> {
        let interval = self.sources.recording.interval(self.past.cursor.interval);
        loop {
            match self.entry()? {
                Entry::Run { group, wave, .. } => {
                    return Some(ThreadId(group + wave_of_entry(wave, || self.past.group(self.sources, group)) as u64));
                }
                Entry::Begin { dispatch, number } => {
                    let mut group = Group::for_dispatch(&interval.dispatches[dispatch as usize], None);
                    group.start(number);
                    self.past.groups.insert(group.id.key(), Some(group));
                }
                Entry::Store { word } => {
                    let (address, value) = interval.words[word as usize];
                    let mut port = PastPort::new(&mut self.past.overlay, self.sources, self.past.cursor.interval);
                    port.write_unmapped(address, &value.to_le_bytes());
                }
            }
            self.past.cursor.entry += 1;
        }
    }

    /// Runs the [next wave](Replay::next_wave) for as long as it ran, but for `most` instructions at most, and only
    /// until it has events, which it returns.
    pub(super) fn run(&mut self, most: u64, traps: Option<&Traps>, scope: Scope) -> Result<Vec<Event>> {
        let Some(Entry::Run { group: key, wave, steps, fingerprint }) = self.entry() else { return Ok(Vec::new()) };
        let Past { cursor, groups, overlay, controls } = &mut *self.past;
        let sources = self.sources;
        let place = groups
            .entry(key)
            .or_insert_with(|| sources.group(key, cursor.interval).map(|group| group.snapshot().into()));
        let index = wave_of_entry(wave, || place.as_deref());
        let group = place.as_deref_mut().filter(|group| group.ready >> index & 1 != 0).ok_or_else(diverged)?;
        let wave = group.id.wave_id(index);

        let asked = controls.remove(&wave);
        let keeps_control = asked.is_some() || traps.is_some();
        group.slots[index].control = asked.unwrap_or_default();
        let mut executor = Executor { interpreter: self.interpreter, traps, scope, events: Vec::new(), steps: 0 };
        let mut port = PastPort::new(overlay, sources, cursor.interval);
        let outcome = executor.advance(&mut port, None, group, index, most.min(u64::from(steps) - cursor.within));
        let control = std::mem::take(&mut group.slots[index].control);
        if keeps_control && !control.is_idle() && !matches!(outcome, Outcome::Ended) {
            controls.insert(wave, control);
        }

        cursor.step += executor.steps;
        cursor.within += executor.steps;
        if cursor.within == steps.into() {
            (cursor.entry, cursor.within) = (cursor.entry + 1, 0);
            (interval::fingerprint(group) == fingerprint).then_some(()).ok_or_else(diverged)?;
        }
        match outcome {
            Outcome::Faulted(_) => return Err(diverged()),
            Outcome::Barrier | Outcome::Ended => drop(group.retire(index, matches!(outcome, Outcome::Barrier))),
            _ => {}
        }
        place.take_if(|group| group.has_ended());
        Ok(executor.events)
    }

    /// Replays under the debugger's traps until there are events, or to the next checkpoint.
    pub fn go_on(&mut self, traps: &Traps, scope: Scope) -> Vec<Event> {
        let stepping = self.past.controls.iter().find(|(_, control)| control.is_stepping()).map(|(&wave, _)| wave);
        let followed = if let Scope::Only(wave) = scope { Some(wave) } else { stepping };
        let place =
            followed.and_then(|wave| self.past.find(self.sources, wave)).map(|(group, index)| (group.id.key(), index));
        let mut notes = Vec::new();
        while let Some(wave) = self.next_wave() {
            match self.run(u64::MAX, followed.is_none_or(|followed| followed == wave).then_some(traps), scope) {
                Ok(events) if events.is_empty() => {}
                Ok(events) if followed.is_none() || events.iter().any(is_watchpoint_stop) => return events,
                Ok(events) => return traps.overwritten(0..u64::MAX).into_iter().chain(events).collect(),
                Err(error) => {
                    notes.push(Event::Warning(format!("{error} It is skipped.")));
                    self.past.cursor.entry = usize::MAX;
                }
            }
        }
        let recording = self.sources.recording;
        let wanted =
            |&number: &u64| place.is_none_or(|(key, index)| recording.interval(number).may_have_run(key, Some(index)));
        if self.past.cursor.interval < recording.last() {
            let next = (self.past.cursor.interval + 1..recording.last()).find(wanted).unwrap_or(recording.last());
            self.past.restart(self.sources, next);
        }
        // The host may have written between the two, and no watchpoint saw the waves that weren't followed.
        notes.extend(traps.overwritten(0..u64::MAX));
        notes
    }

    /// Whether nothing is left to replay.
    pub fn is_at_end(&self) -> bool {
        self.past.cursor.interval == self.sources.recording.last() && self.entry().is_none()
    }

    /// Whether anything but a wave has changed the state since the last instruction.
    pub fn host_has_acted(&self) -> bool {
        self.sources.recording.interval(self.sources.recording.last()).closed
    }
}
