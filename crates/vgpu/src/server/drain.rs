//! Lets the GPU do what it can before a host that is watched goes on, so that what it has used is known.

use std::time::{Duration, Instant};

use lanedb_wire::{Protections, Reply};

use super::session::Session;

/// The longest that the host is held back. It may be that the GPU waits for the host in a way that isn't recognized.
const LONGEST: Duration = Duration::from_secs(1);
/// Each time that passes it is halved, down to this.
const SHORTEST: Duration = Duration::from_millis(20);
/// How often the GPU is looked at meanwhile.
const INTERVAL: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Drains {
    /// The lines that wait, and since when the first has.
    lines: Vec<u32>,
    since: Option<Instant>,
    timeouts: u32,
    /// Whether waiting has been given up for the work that is under way.
    has_given_up: bool,
}

impl Drains {
    pub fn timeout(&self) -> Option<Duration> {
        self.since.map(|_| INTERVAL)
    }
}

impl Session {
    pub fn drain(&mut self, line: u32, in_callback: bool) {
        self.context.host_waits();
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
        let Some(since) = drains.since else { return };
        if !is_idle && !drains.has_given_up && !self.aborted {
            self.context.host_waits();
            let is_late = since.elapsed() >= (LONGEST / (1 << drains.timeouts.min(8))).max(SHORTEST);
            if !is_late && !self.context.is_spinning() {
                return;
            }
            (drains.has_given_up, drains.timeouts) = (true, drains.timeouts.saturating_add(is_late.into()));
        }
        drains.since = None;
        let reply = if self.aborted { Reply::Abort } else { Reply::Protections { protections: self.protections() } };
        std::mem::take(&mut self.drains.lines).into_iter().for_each(|line| self.reply(line, &reply, None));
    }
}
