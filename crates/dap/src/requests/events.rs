//! Telling the editor what has happened to the program.

use dapts::{
    ContinuedEvent, ExitedEvent, OutputEvent, OutputEventCategory, ProcessEvent, ProcessEventStartMethod, StoppedEvent,
    StoppedEventReason as Reason, TerminatedEvent, ThreadEvent, ThreadEventReason, event,
};
use lanedb_engine::{BreakpointKind, Cause, Hit, HitDetail, Notice, Selection, Stop, signal_name};
use lanedb_expr::Value;
use lanedb_session::{Event, Session, refusal_text, signal_description};

use super::Adapter;
use super::variables::preview;

impl Adapter {
    /// Brings the editor up to date. It hears of a stop only if the program is still there, and so not of those that a
    /// script or a breakpoint's commands went on from.
    pub fn catch_up(&mut self, session: &mut Session, events: Vec<Event>) {
        let mut ending = None;
        for event in events {
            match event {
                Event::Resumed => {
                    ending = None;
                    self.forget_stop();
                    if !self.running {
                        self.tell_continued(session);
                    }
                }
                Event::Notice(notice) if notice.ends_command() => ending = Some(notice),
                Event::Notice(Notice::ThreadStarted(thread)) => {
                    self.tell_thread(ThreadEventReason::Started, thread.number)
                }
                Event::Notice(Notice::ThreadExited(thread)) => {
                    self.tell_thread(ThreadEventReason::Exited, thread.number)
                }
                Event::Notice(Notice::BreakpointChanged(number) | Notice::WatchpointExpired(number)) => {
                    self.update_breakpoint(session, number);
                }
                _ => {}
            }
        }
        let is_new = session.debugger.pid().is_some() && self.pid != session.debugger.pid();
        if is_new {
            self.tell_process(session);
        }
        match ending {
            Some(Notice::Exited { status, .. }) if session.debugger.pid().is_none() => {
                self.tell::<event::Exited>(ExitedEvent { exit_code: status.shell_code() as u64 });
                self.tell_terminated();
            }
            // `kill` and `detach` leave no notice.
            _ if session.debugger.pid().is_none() && self.pid.is_some() => self.tell_terminated(),
            _ if session.debugger.pid().is_none() => {}
            Some(Notice::Stopped(stop)) if !is_new || session.last_stop().is_some() => self.tell_stop(session, &stop),
            Some(Notice::StepAbandoned) => self.stop_elsewhere(session, Reason::Step, "The thread has ended."),
            Some(Notice::NothingRunning) => {
                self.stop_elsewhere(session, Reason::Pause, "Every running thread has ended.")
            }
            Some(Notice::Failed(reason)) => self.stop_elsewhere(session, Reason::Pause, &refusal_text(&reason)),
            _ if session.debugger.is_running() => {}
            _ if is_new => self.tell_entry(session),
            _ if self.running => self.stop_elsewhere(session, Reason::Pause, "The command was abandoned."),
            _ => {}
        }
        if !self.events.is_empty() {
            self.flush_streams();
        }
        self.events.drain(..).for_each(|event| self.client.event(event));
    }

    /// Sends all that the program has printed so far.
    pub fn flush_streams(&self) {
        self.streams.iter().for_each(|streams| streams.flush());
    }

    /// Drops what describes the program as it was at its last stop.
    fn forget_stop(&mut self) {
        self.console_frame = None;
        self.frames.clear();
        self.nodes.clear();
    }

    pub(super) fn tell_process(&mut self, session: &Session) {
        self.pid = session.debugger.pid();
        self.forget_stop();
        let attached = session.debugger.is_attached();
        self.tell::<event::Process>(ProcessEvent {
            name: session.debugger.program().unwrap_or("".as_ref()).to_string_lossy().into(),
            system_process_id: self.pid.map(u64::from),
            start_method: Some(if attached {
                ProcessEventStartMethod::Attach
            } else {
                ProcessEventStartMethod::Launch
            }),
            ..ProcessEvent::default()
        });
    }

    pub(super) fn tell_terminated(&mut self) {
        self.pid = None;
        self.forget_stop();
        self.tell::<event::Terminated>(TerminatedEvent::default());
    }

    fn tell_thread(&mut self, reason: ThreadEventReason, number: u32) {
        self.tell::<event::Thread>(ThreadEvent { reason, thread_id: number.into() });
    }

    fn tell_continued(&mut self, session: &Session) {
        self.running = true;
        let thread_id = session.debugger.selection().map_or(1, |at| at.thread.into());
        self.tell::<event::Continued>(ContinuedEvent {
            thread_id,
            all_threads_continued: Some(!session.debugger.is_non_stop()),
        });
    }

    fn tell_stopped(&mut self, session: &Session, thread: u32, event: StoppedEvent) {
        (self.running, self.pausing, self.console_frame) = (false, false, None);
        let all_threads_stopped = Some(!session.debugger.is_non_stop());
        self.tell::<event::Stopped>(StoppedEvent { thread_id: Some(thread.into()), all_threads_stopped, ..event });
    }

    pub(super) fn tell_entry(&mut self, session: &Session) {
        let thread = session.debugger.selection().map_or(1, |at| at.thread);
        self.tell_stopped(session, thread, StoppedEvent { reason: Reason::Entry, ..StoppedEvent::default() });
    }

    /// A stop is the only event that moves an editor to a thread. Neovim resumes a stop that follows another, so a
    /// `continued` comes first.
    pub(super) fn show_thread(&mut self, session: &Session, thread: u32) {
        self.tell_continued(session);
        self.tell_stopped(session, thread, StoppedEvent { reason: Reason::Goto, ..StoppedEvent::default() });
    }

    pub(super) fn tell_stop(&mut self, session: &Session, stop: &Stop) {
        let (mut event, mut remarks) = (StoppedEvent { reason: Reason::Step, ..StoppedEvent::default() }, Vec::new());
        match &stop.cause {
            Cause::Hits { hits, .. } => {
                remarks.extend(hits.iter().flat_map(|hit| explain_hit(session, stop.at, hit)));
                let own: Vec<_> = hits
                    .iter()
                    .map(|hit| &hit.breakpoint)
                    .filter(|hit| self.progress.entry != Some(hit.number))
                    .collect();
                event.reason = own.first().map_or(Reason::Entry, |breakpoint| self.stop_reason(breakpoint));
                event.hit_breakpoint_ids = Some(own.iter().map(|breakpoint| breakpoint.number.into()).collect());
                if let BreakpointKind::Catch { event: name, .. } = hits[0].breakpoint.kind {
                    event.text = Some(name.to_owned());
                }
            }
            Cause::Signal(signal)
                if signal.number == nix::libc::SIGINT && (self.pausing || session.describes(stop)) =>
            {
                event.reason = Reason::Pause;
            }
            Cause::Signal(signal) => {
                let name = format!("{}, {}", signal_name(signal.number), signal_description(signal.number));
                let words = signal.explanation.as_ref().map_or(name.clone(), |why| format!("{name}. {why}"));
                remarks.push(format!("Thread {} received signal {words}", stop.at.thread));
                (event.reason, event.text) = (Reason::Exception, Some(words));
            }
            Cause::HistoryStart => remarks.push("This is the start of the recorded history.".to_owned()),
            Cause::Interrupted => event.reason = Reason::Pause,
            Cause::Stepped { .. } | Cause::Finished(_) | Cause::Reached | Cause::CallReturned => {}
        }
        for remark in remarks.into_iter().filter(|_| !session.describes(stop)) {
            let (category, output) = (Some(OutputEventCategory::Console), remark + "\n");
            self.tell::<event::Output>(OutputEvent { category, output, ..OutputEvent::default() });
        }
        self.tell_stopped(session, stop.at.thread, event);
        self.update_breakpoints(session);
    }

    /// An editor needs a live thread to show, so a stop that has none is put on the first.
    fn stop_elsewhere(&mut self, session: &mut Session, reason: Reason, why: &str) {
        if let Some(thread) = session.debugger.threads().first() {
            let _ = session.debugger.select(Selection { thread: thread.number, lane: thread.lane, level: 0 });
            self.tell_stopped(
                session,
                thread.number,
                StoppedEvent { reason, text: Some(why.to_owned()), ..StoppedEvent::default() },
            );
        }
    }
}

/// What the editor's own view of a hit doesn't show.
fn explain_hit(session: &Session, at: Selection, hit: &Hit) -> impl Iterator<Item = String> + use<> {
    let number = hit.breakpoint.number;
    let failure = hit.condition_error.as_ref();
    let failure =
        failure.map(|(lane, reason)| format!("The condition of breakpoint {number} failed in lane {lane}: {reason}"));
    let text = |value: &Option<Value>| {
        let show =
            |value| session.inspect(Some(at), |evaluator| lanedb_render::value(evaluator, value, &preview(None))).ok();
        value.as_ref().and_then(show).unwrap_or_else(|| "<unreadable>".to_owned())
    };
    let BreakpointKind::Watch(watchpoint) = &hit.breakpoint.kind else { return failure.into_iter().chain(None) };
    let happened = match &hit.detail {
        HitDetail::Changed { old, new } => format!("changed from {} to {}", text(old), text(new)),
        HitDetail::Touched(value) => format!("was used, and is {}", text(value)),
        _ => "has gone out of scope".to_owned(),
    };
    failure.into_iter().chain(Some(format!("{} {happened}.", watchpoint.request.expression)))
}
