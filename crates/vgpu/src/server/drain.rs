//! Lets the GPU do what it can before a host that is watched goes on, so that what it has used is known.

use std::time::{Duration, Instant};

use lanedb_wire::{Protections, Reply};

use super::session::Session;

/// The longest that the host is held back while no group ends. The GPU may be waiting for the host in a way that isn't
/// recognized.
const LONGEST_STALL: Duration = Duration::from_secs(1);
/// Each time that passes it is halved, down to this.
const SHORTEST_STALL: Duration = Duration::from_millis(20);
/// How often the GPU is looked at meanwhile, at first and at last.
const INTERVALS: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(250));

#[derive(Default)]
pub(super) struct Drains {
    /// The lines that wait, and since when the first has.
    lines: Vec<u32>,
    since: Option<Instant>,
    /// How many groups each running dispatch had ended when that last changed, and when that was.
    progress: Option<(Vec<(u64, u64)>, Instant)>,
    stalls: u32,
    /// Whether waiting has been given up for the work that is under way.
    has_given_up: bool,
}

impl Drains {
    pub fn are_waiting(&self) -> bool {
        self.since.is_some()
    }

    /// How soon they are to be answered again.
    pub fn timeout(&self) -> Option<Duration> {
        self.since.map(|since| (since.elapsed() / 4).clamp(INTERVALS.0, INTERVALS.1))
    }
}

impl Session {
    pub fn drain(&mut self, line: u32, in_callback: bool, may_poll_unseen: bool) {
        self.may_poll_unseen = may_poll_unseen;
        self.context.host_waits();
        self.delays.left_in_flight();
        if in_callback {
            // What a callback holds back is after all that it does.
            let protections = Protections { unfinished: self.queues.has_work_beside_callbacks(), ..self.protections() };
            return self.reply(line, &Reply::Protections { protections }, None);
        }
        if !self.drains.lines.contains(&line) {
            self.drains.lines.push(line);
        }
        self.drains.since.get_or_insert_with(Instant::now);
    }

    pub fn answer_drains(&mut self) {
        let (drains, is_idle) = (&mut self.drains, self.queues.is_idle());
        drains.has_given_up &= !is_idle;
        if !drains.are_waiting() {
            return;
        }
        if !is_idle && !drains.has_given_up && !self.aborted && !self.queues.wait_for_delayed_callback() {
            self.context.host_waits();
            let progress: Vec<_> = self.gpu.progress().iter().map(|(dispatch, ended)| (dispatch.id, *ended)).collect();
            drains.progress.take_if(|(before, _)| *before != progress);
            let stalled = drains.progress.get_or_insert_with(|| (progress, Instant::now())).1.elapsed();
            let has_stalled = stalled >= (LONGEST_STALL / (1 << drains.stalls.min(8))).max(SHORTEST_STALL);
            if !has_stalled && !self.queues.are_all_held() && !self.context.is_spinning() {
                return;
            }
            (drains.has_given_up, drains.stalls) = (true, drains.stalls.saturating_add(has_stalled.into()));
        }
        (drains.since, drains.progress) = (None, None);
        self.hide_progress();
        let reply = if self.aborted { Reply::Abort } else { Reply::Protections { protections: self.protections() } };
        std::mem::take(&mut self.drains.lines).into_iter().for_each(|line| self.reply(line, &reply, None));
    }
}
