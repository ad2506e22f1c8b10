//! Several front ends at once, as after `new-ui`: telling them all what happens, and serving whichever has input.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::rc::Rc;

use lanedb_engine::Wakeup;

use super::{Frontend, Session};
use crate::error::Result;
use crate::output::{Audience, Event};

impl Session {
    /// Adds a front end beside the one that the session was made with.
    pub fn add_frontend(&mut self, frontend: Rc<dyn Frontend>) {
        self.output.frontends.push(frontend);
    }

    /// Tells every front end of something other than text.
    pub(crate) fn announce(&mut self, event: Event) {
        for frontend in self.output.frontends.clone() {
            frontend.observe(self, &event);
        }
        self.output.emit(event);
    }

    /// Runs `work`, whose text goes to every front end.
    pub fn tell_all(&self, work: impl FnOnce(&Session)) {
        let audience = self.output.audience.replace(Audience::Everyone);
        work(self);
        self.output.audience.set(audience);
    }

    /// Waits until a front end has been served, for a command that waits for no program of this session's.
    pub fn wait_for_front_ends(&mut self) -> Result {
        self.frontend.clone().wait(self)?.map_or(Ok(()), |notice| self.handle_notice(notice))
    }

    /// The standard streams of a process that a command starts, if it isn't to share the debugger's.
    pub fn child_streams(&self) -> Result<Option<[OwnedFd; 3]>> {
        self.frontend.child_streams()
    }

    /// Announces the memory that expressions have written since the last call.
    pub fn announce_writes(&mut self) {
        for (address, length) in self.debugger.take_writes() {
            self.announce(Event::MemoryChanged { address, length });
        }
    }

    /// Keeps the program going until there is a notice, or one of `fds` is readable. `None` says that a front end's
    /// [input](Frontend::input) was served instead.
    pub fn wait(&mut self, fds: &[BorrowedFd<'_>]) -> Result<Option<Wakeup>> {
        if let Some(notice) = self.debugger.take_notice() {
            return Ok(Some(Wakeup::Notice(notice)));
        }
        let frontends = self.output.frontends.clone();
        frontends.iter().for_each(|frontend| frontend.observe(self, &Event::Idle));
        let (listening, inputs): (Vec<_>, Vec<_>) =
            frontends.iter().filter_map(|frontend| Some((frontend, frontend.input()?))).unzip();
        let ready = match listening.iter().find(|frontend| frontend.has_read_ahead()) {
            Some(frontend) => frontend,
            None => match self.debugger.wait(&[fds, &inputs].concat())? {
                Wakeup::Ready(index) if index >= fds.len() => listening[index - fds.len()],
                wakeup => return Ok(Some(wakeup)),
            },
        };
        let caller = self.output.caller.replace(ready.clone());
        let outcome = ready.serve(self);
        self.output.caller = caller;
        outcome.map(|()| None)
    }
}
