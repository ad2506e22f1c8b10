//! When a range of memory gets a [`Log`], and when its pages are told of that.

use std::collections::VecDeque;

use super::log::{Log, Shape};
use super::{Effect, Judged, PAGE, Retention, Shadow, Touch};
use crate::stamp::{Packed, Serial, Stamp};

/// A dispatch of fewer waves would gain little.
const FEWEST_WAVES: u64 = 256;

/// A log is slower than the pages are for whole rows. So it begins once so many lanes of one instruction were on their own.
const FEWEST_LONE_LANES: u32 = 6;

/// The most logs that wait for one range.
const MOST_LOGS: usize = 4;

#[derive(Default)]
pub(super) struct Logs {
    /// Each dispatch here is after the one before it, and after all that the pages have but its own accesses of the same kind.
    waiting: VecDeque<Log>,
    /// For each effect, the highest serial that the pages have been told of.
    latest: [Serial; Effect::Write as usize + 1],
    /// The first wave of the last dispatch that has begun a log. It gets no other.
    last_begun: Serial,
    /// The last instruction that had lanes on their own, and how many.
    scattered: (Stamp, u32),
}

impl Logs {
    /// Whether an access may go in a log, or must come after one.
    #[inline(always)]
    pub fn concern(&self, touch: &Touch) -> bool {
        let is_lone_lane = touch.bytes.end - touch.bytes.start == touch.lane_size;
        !self.waiting.is_empty()
            || touch.peers.end - touch.peers.start >= FEWEST_WAVES && is_lone_lane && self.may_begin(touch)
    }

    #[inline(always)]
    fn may_begin(&self, touch: &Touch) -> bool {
        // A kernel's first group may be about to fence, and so has no log. One that begins next marks what has been written.
        let second_group_end = touch.peers.start + 2 * (touch.horizon.group.end - touch.horizon.group.start);
        let is_harmless = |effect: usize| {
            effect == touch.effect as usize && (touch.effect != Effect::Write || self.latest[effect] < second_group_end)
        };
        self.last_begun != touch.peers.start
            && touch.retention == Retention::Two
            && matches!(touch.effect, Effect::Read | Effect::Update | Effect::Write)
            && (0..self.latest.len())
                .all(|effect| self.latest[effect] < touch.first_concurrent() || is_harmless(effect))
    }

    #[inline(always)]
    pub fn note_unlogged(&mut self, touch: &Touch) {
        let latest = &mut self.latest[touch.effect as usize];
        *latest = touch.stamp.wave().max(*latest);
    }

    /// Whether any has accesses by waves from `floor` on.
    pub fn reach(&self, floor: Serial) -> bool {
        self.waiting.back().is_some_and(|last| last.peers.end > floor)
    }
}

impl Shadow {
    /// The log that takes the accesses with this effect by the dispatch of `first_peer`, if there is one.
    #[inline(always)]
    pub fn open_log(&mut self, effect: Effect, first_peer: Serial, retention: Retention) -> Option<&mut Log> {
        let last = self.logs.waiting.back_mut()?;
        ((last.effect, last.peers.start, retention) == (effect, first_peer, Retention::Two)).then_some(last)
    }

    /// Puts an access in a log. If it can't, it plays them all.
    #[inline(never)]
    pub(super) fn log(&mut self, touch: &Touch) -> bool {
        let &Touch { effect, ref peers, retention, silent, .. } = touch;
        if self.open_log(effect, peers.start, retention).is_none() {
            if self.logs.waiting.is_empty() && !self.is_scattered(touch) {
                return false;
            }
            self.begin_log(touch);
        }
        let shape = || {
            let (length, lag) = (touch.bytes.end - touch.bytes.start, touch.stamp.clock() - touch.horizon.barrier);
            Some(Shape {
                length: length.try_into().ok()?,
                lane_size: touch.lane_size.try_into().ok()?,
                lag: lag.try_into().ok()?,
            })
        };
        let (log, packed) = (self.open_log(effect, peers.start, retention), Packed::new(touch.stamp).zip(shape()));
        let is_logged =
            log.zip(packed).is_some_and(|(log, (stamp, shape))| log.add(stamp, touch.bytes.start, shape, silent));
        if !is_logged {
            self.play_logs(Some(touch));
        }
        is_logged
    }

    /// Counts a lane that is on its own, and says whether its instruction has had enough of those.
    fn is_scattered(&mut self, touch: &Touch) -> bool {
        // Whoever makes this test first doesn't come here, and that must make no difference.
        if touch.effect == Effect::Read && self.stands_for_read(&touch.bytes, touch.peers.start, touch.silent) {
            return false;
        }
        let (last, count) = self.logs.scattered;
        self.logs.scattered = (touch.stamp, if last.is_of_instruction(touch.stamp) { count + 1 } else { 1 });
        self.logs.scattered.1 >= FEWEST_LONE_LANES
    }

    /// Drops the logs that are of no more use, and begins one for this access if it may have one.
    #[cold]
    fn begin_log(&mut self, touch: &Touch) {
        let logs = &mut self.logs;
        logs.waiting.retain(|log| log.peers.end > touch.settled);
        if logs.reach(touch.first_concurrent()) {
            return;
        }
        if let Some(last) = logs.waiting.pop_back() {
            logs.waiting.retain(|earlier| !last.covers(earlier));
            logs.waiting.push_back(last);
        }
        if touch.peers.end - touch.peers.start >= FEWEST_WAVES && logs.may_begin(touch) {
            logs.last_begun = touch.peers.start;
            let mut log = Log::new(touch);
            if touch.effect == Effect::Write && logs.latest[Effect::Write as usize] >= touch.peers.start {
                let written = self.since(touch.peers.start, 0..self.pages.len() as u64 * PAGE, false);
                written.for_each(|(offset, _)| _ = log.mark(offset..(offset | 3) + 1));
            }
            self.logs.waiting.push_back(log);
        }
        if self.logs.waiting.len() > MOST_LOGS {
            self.play_oldest(None);
        }
    }

    /// `cause` is the access that can't wait.
    #[cold]
    pub(super) fn play_logs(&mut self, cause: Option<&Touch>) {
        while self.play_oldest(cause).is_some() {}
    }

    fn play_oldest(&mut self, cause: Option<&Touch>) -> Option<()> {
        let log = self.logs.waiting.pop_front()?;
        let keeps_all = cause.is_some_and(|cause| cause.retention == Retention::All && cause.peers == log.peers);
        for touch in log.touches(if keeps_all { Retention::All } else { Retention::Two }) {
            self.access_pages(&touch, &mut Judged);
        }
        Some(())
    }
}
