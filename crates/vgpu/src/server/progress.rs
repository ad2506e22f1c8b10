//! How far the GPU has come, while the program waits long for its kernels.

use std::time::{Duration, Instant};

use super::session::Session;

/// A shorter wait shows nothing.
const QUIET: Duration = Duration::from_secs(2);
const REFRESH: Duration = Duration::from_millis(250);

/// The oldest launch that is running.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// How long the program has waited.
    pub waited: Duration,
    /// The launch's number, from 1.
    pub launch: u64,
    /// The kernel's mangled name.
    pub kernel: &'a str,
    /// How many groups it has.
    pub groups: u64,
    /// How many of those have ended.
    pub ended: u64,
}

/// Gives what to write to the program's terminal to show some progress, or with `None` to take that away.
pub type DrawProgress = fn(Option<Progress<'_>>) -> String;

impl Session {
    /// How soon the progress is to be drawn again.
    pub fn timeout(&self) -> Option<Duration> {
        self.waiting_since.map(|_| REFRESH)
    }

    pub fn show_progress(&mut self) {
        let Some(draw) = self.progress.filter(|_| self.queues.has_waiters() || self.drains.are_waiting()) else {
            return;
        };
        let waited = self.waiting_since.get_or_insert_with(Instant::now).elapsed();
        if waited >= QUIET
            && let Some(&(ref dispatch, ended)) = self.gpu.progress().first()
        {
            let (kernel, groups) = (&dispatch.launch.kernel.name, dispatch.launch.groups());
            let status = draw(Some(Progress { waited, launch: dispatch.id, kernel, groups, ended }));
            self.context.console().set_status(&status, draw(None));
        }
    }

    pub fn hide_progress(&mut self) {
        if self.waiting_since.take().is_some() {
            self.context.console().clear_status();
        }
    }
}
