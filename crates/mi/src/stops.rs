//! Telling a client that the program runs, and that it has stopped.

use std::collections::{BTreeSet, VecDeque};

use lanedb_engine::{Cause, Notice, Stop};
use lanedb_session::Session;

use crate::changes::Told;
use crate::client::Client;
use crate::describe;
use crate::syntax::Fields;

#[derive(Default)]
pub struct Stops {
    /// Whether the program has been let go, and has yet to stop.
    pub is_awaited: bool,
    /// Whether a command of the console let it go. If not, the end of a step is not put into words.
    by_console: bool,
    /// The processes that the client has heard to run or to stop.
    pids: BTreeSet<u32>,
    /// The text of a stop whose cause is not yet known, each piece with whether it is part of the report.
    held: Vec<(String, bool)>,
    /// In non-stop mode, the waves whose stops have been told and that have not run since.
    told_waves: BTreeSet<u32>,
    /// The stops of further waves. An editor does much work for each, so they wait until it has let some of those go.
    deferred: VecDeque<(Stop, String)>,
}

impl Stops {
    pub fn hold(&mut self, text: String, is_report: bool) {
        self.held.push((text, is_report));
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    fn release(&mut self, with_report: bool) -> String {
        self.held.drain(..).filter(|(_, is_report)| with_report || !is_report).map(|(text, _)| text).collect()
    }

    pub fn resume(&mut self, session: &Session, told: &mut Told, by_console: bool) {
        told.say(&self.release(self.by_console));
        (self.is_awaited, self.by_console) = (true, by_console);
        self.pids.extend(session.debugger.pid());
        if !session.debugger.is_non_stop() {
            return told.tell("*running", Fields::one("thread-id", "all"));
        }
        // A thread that has stopped again already has yet to be told of.
        let selected = session.debugger.selection().ok().map(|at| at.thread);
        let is_gone = |number| session.debugger.thread(number).map_or(true, |thread| thread.running || thread.exited);
        let resumed = told.stopped_threads().into_iter().filter(|&number| selected == Some(number) || is_gone(number));
        for number in resumed.collect::<Vec<_>>() {
            self.told_waves.remove(&number);
            told.set_running(number, true);
            told.tell("*running", Fields::one("thread-id", number));
        }
        if !self.deferred.is_empty() {
            let stopped = session.debugger.threads().into_iter().filter(|thread| !thread.running);
            let stopped: BTreeSet<u32> = stopped.map(|thread| thread.number).collect();
            self.deferred.retain(|(stop, _)| stopped.contains(&stop.at.thread) && selected != Some(stop.at.thread));
        }
    }

    /// Tells what has been held back, now that nothing else is to come.
    pub fn settle(&mut self, session: &Session, client: &Client) {
        // These are the first steps of a counted one.
        client.told.borrow_mut().say(&self.release(self.by_console));
        if session.debugger.inferiors().iter().all(|inferior| inferior.pid.is_none()) {
            self.is_awaited = false;
            self.told_waves.clear();
            self.deferred.clear();
        }
        // A process that was attached to is stopped without ever having been let go.
        let is_new = session.debugger.pid().is_some_and(|pid| self.pids.insert(pid)) && !self.is_awaited;
        self.pids.extend(session.debugger.inferiors().iter().filter_map(|inferior| inferior.pid));
        if let (true, Ok(at)) = (is_new, session.debugger.selection())
            && let Ok(fields) = describe::stop(session, at, None)
        {
            let mut told = client.told.borrow_mut();
            told.catch_up(session, client.dialect.get());
            told.tell("*stopped", fields);
        }
        while self.has_room(session)
            && let Some((stop, text)) = self.deferred.pop_front()
        {
            self.tell_stop(session, client, &stop, &text);
        }
    }

    fn has_room(&self, session: &Session) -> bool {
        session.options.max_listed_waves.is_none_or(|most| self.told_waves.len() < most.max(1))
    }

    pub fn on_notice(&mut self, session: &Session, client: &Client, notice: &Notice) {
        self.is_awaited &= !notice.ends_command();
        if let Notice::Stopped(stop) = notice {
            return self.on_stop(session, client, stop);
        }
        let told = &mut *client.told.borrow_mut();
        told.say(&self.release(self.by_console));
        if let &Notice::Exited { inferior, pid, status, .. } = notice {
            told.end_process(inferior, Some((pid, status)));
        }
        told.catch_up(session, client.dialect.get());
        match notice {
            Notice::Exited { status, goes_on: false, .. } => told.tell("*stopped", describe::exit(*status)),
            Notice::ThreadStarted(thread) => {
                told.add_thread(thread);
                if session.debugger.is_non_stop() && told.set_running(thread.number, true) {
                    told.tell("*running", Fields::one("thread-id", thread.number));
                }
            }
            Notice::ThreadExited(thread) => told.drop_thread(thread.number),
            Notice::NothingRunning => told.tell("*stopped", Fields::one("reason", "no-resumed")),
            // An editor needs a live thread to show.
            _ if notice.ends_command() => {
                let threads = told.list_threads(session).0;
                let at = threads.iter().find_map(|thread| session.top_frame(thread.number).ok());
                told.tell("*stopped", at.and_then(|at| describe::stop(session, at, None).ok()).unwrap_or_default());
            }
            _ => {}
        }
    }

    fn on_stop(&mut self, session: &Session, client: &Client, stop: &Stop) {
        let ends_step = matches!(stop.cause, Cause::Stepped { .. } | Cause::Finished(_) | Cause::Reached);
        let text = self.release(self.by_console || !ends_step);
        let is_selected = session.debugger.selection().is_ok_and(|at| at.thread == stop.at.thread);
        let is_wave = session.debugger.thread(stop.at.thread).is_ok_and(|thread| thread.position.is_some());
        if session.debugger.is_non_stop() && is_wave && !is_selected && !ends_step && !self.has_room(session) {
            return self.deferred.push_back((stop.clone(), text));
        }
        self.tell_stop(session, client, stop, &text);
    }

    fn tell_stop(&mut self, session: &Session, client: &Client, stop: &Stop, text: &str) {
        let (told, dialect) = (&mut *client.told.borrow_mut(), client.dialect.get());
        told.catch_up(session, dialect);
        if let Cause::Hits { hits, .. } = &stop.cause {
            let deleted = hits.iter().filter(|hit| session.debugger.breakpoint(hit.breakpoint.number).is_err());
            deleted.for_each(|hit| told.update_breakpoint(session, dialect, &hit.breakpoint));
        }
        if !session.debugger.is_non_stop() {
            told.list_threads(session);
        } else if let Ok(thread) = session.debugger.thread(stop.at.thread) {
            told.add_thread(&thread);
            told.set_running(thread.number, false);
            self.told_waves.extend(thread.position.map(|_| thread.number));
        }
        self.pids.extend(session.debugger.pid());
        told.say(text);
        let unreadable = |_| Fields::one("thread-id", stop.at.thread);
        told.tell("*stopped", describe::stop(session, stop.at, Some(stop)).unwrap_or_else(unreadable));
        told.selection = session.debugger.selection().ok();
        told.forget_deleted_breakpoints(session);
    }
}
