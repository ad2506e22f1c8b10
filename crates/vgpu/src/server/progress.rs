//! A line on the terminal while the program waits long for its kernels.

use std::time::{Duration, Instant};

use super::session::Session;

/// A shorter wait shows nothing.
const QUIET: Duration = Duration::from_secs(2);
const REFRESH: Duration = Duration::from_millis(250);

pub(super) struct Progress {
    /// When the wait began.
    since: Option<Instant>,
    readable: fn(&str) -> String,
}

impl Progress {
    pub fn new(readable: fn(&str) -> String) -> Progress {
        Progress { since: None, readable }
    }
}

impl Session {
    /// How soon the line is to be drawn again.
    pub fn patience(&self) -> Option<Duration> {
        self.progress.as_ref()?.since.map(|_| REFRESH)
    }

    pub fn show_progress(&mut self) {
        let Some(progress) = self.progress.as_mut().filter(|_| self.queues.has_waiters()) else { return };
        let waited = progress.since.get_or_insert_with(Instant::now).elapsed();
        if waited >= QUIET
            && let Some((dispatch, ended)) = self.gpu.progress().first()
        {
            let (groups, name) = (dispatch.launch.groups(), (progress.readable)(&dispatch.launch.kernel.name));
            let (seconds, launch, percent) = (waited.as_secs(), dispatch.id, ended * 100 / groups);
            let line = format!(
                "lanedb: {seconds} s, launch {launch}: {percent}% of {groups} blocks of {}",
                name.escape_debug()
            );
            self.context.console().set_status(&line);
        }
    }

    pub fn hide_progress(&mut self) {
        if self.progress.as_mut().and_then(|progress| progress.since.take()).is_some() {
            self.context.console().clear_status();
        }
    }
}
