//! The events for each of the debugger's notices.

use lanedb_engine::{
    BreakpointKind, Cause, ExitStatus, Hit, HitDetail, Notice, Selection, Stop, signal_description, signal_name,
};
use lanedb_expr::Value;
use lanedb_render::escape;
use serde_json::json;

use crate::requests::{Group, interpolate, preview};
use crate::session::Session;

impl Session {
    pub fn on_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Stopped(stop) => self.on_stop(stop),
            Notice::Logged { thread, hits } => hits.iter().for_each(|hit| self.log(thread, hit)),
            Notice::Overtaken { thread, hits } => {
                let numbers: Vec<_> = hits.iter().map(|hit| hit.breakpoint.number.to_string()).collect();
                self.say(format!("Thread {} was at breakpoint {}.", thread.number, numbers.join(", ")));
            }
            Notice::Signalled { thread, signal } => {
                self.say(format!("Thread {} received signal {}.", thread.number, signal_words(signal)));
            }
            Notice::Note(text) => self.say(text),
            Notice::Warning(text) => self.say(format!("warning: {text}")),
            Notice::ThreadStarted(thread) => {
                self.tell("thread", json!({"reason": "started", "threadId": thread.number}))
            }
            Notice::ThreadExited(thread) => self.tell("thread", json!({"reason": "exited", "threadId": thread.number})),
            Notice::StepAbandoned => self.on_stop_elsewhere("step", "The thread has ended."),
            Notice::NothingRunning => self.on_stop_elsewhere("pause", "Every running thread has ended."),
            Notice::Failed(reason) => self.on_stop_elsewhere("pause", &reason),
            Notice::BreakpointChanged(number) | Notice::WatchpointExpired(number) => self.update_breakpoint(number),
            Notice::Exec { path, .. } => self.say(format!("The process now runs {}.", escape(&path.to_string_lossy()))),
            Notice::Forked { pid, .. } => self.say(format!("Child process {pid} runs without the debugger.")),
            Notice::Exited { status, .. } => self.on_exit(status),
        }
    }

    fn on_stop(&mut self, stop: Stop) {
        let pausing = std::mem::take(&mut self.pausing);
        let (mut reason, mut text, mut numbers) = ("step", None, None);
        match &stop.cause {
            Cause::Hits { hits, .. } => {
                hits.iter().for_each(|hit| self.explain_hit(stop.at, hit));
                let own: Vec<_> = hits.iter().filter_map(|hit| self.placed(hit.breakpoint.number)).collect();
                reason = own.first().map_or("entry", |placed| placed.group.stop_reason());
                numbers = Some(own.iter().map(|placed| placed.number).collect::<Vec<_>>());
                if let BreakpointKind::Catch { event, .. } = hits[0].breakpoint.kind {
                    text = Some(event.to_owned());
                }
            }
            Cause::Signal(signal) if pausing && signal.number == nix::libc::SIGINT => reason = "pause",
            Cause::Signal(signal) => {
                let name = signal_words(signal.number);
                let words = signal.explanation.as_ref().map_or(name.clone(), |why| format!("{name}. {why}"));
                self.say(format!("Thread {} received signal {words}", stop.at.thread));
                (reason, text) = (Group::Exceptions.stop_reason(), Some(words));
            }
            Cause::HistoryStart => self.say("This is the start of the recorded history."),
            Cause::Interrupted => reason = "pause",
            Cause::Stepped { .. } | Cause::Finished(_) | Cause::Reached => {}
        }
        self.tell_stopped(stop.at.thread, reason, text.as_deref(), numbers);
        self.stop = Some(stop);
    }

    pub fn tell_stopped(&mut self, thread: u32, reason: &str, text: Option<&str>, hit: Option<Vec<u32>>) {
        let body = json!({
            "reason": reason,
            "threadId": thread,
            "allThreadsStopped": true,
            "text": text,
            "hitBreakpointIds": hit,
        });
        self.tell("stopped", body);
    }

    /// An editor needs a live thread to show, so a stop that has none is put on the first.
    fn on_stop_elsewhere(&mut self, reason: &str, why: &str) {
        self.pausing = false;
        self.say(why);
        if let Some(thread) = self.debugger.threads().first() {
            let _ = self.debugger.select(Selection { thread: thread.number, lane: thread.lane, level: 0 });
            self.tell_stopped(thread.number, reason, Some(why), None);
        }
    }

    /// Says what the editor's own view of a stop doesn't.
    fn explain_hit(&mut self, at: Selection, hit: &Hit) {
        if let Some((lane, reason)) = &hit.condition_error {
            self.say(format!("The condition of breakpoint {} failed in lane {lane}: {reason}", hit.breakpoint.number));
        }
        let BreakpointKind::Watch(watchpoint) = &hit.breakpoint.kind else { return };
        let text = |value: &Option<Value>| match (value, self.debugger.frame(at)) {
            (Some(value), Ok(frame)) => {
                self.debugger.evaluate_in(&frame, |evaluator| lanedb_render::value(evaluator, value, &preview(None)))
            }
            _ => "<unreadable>".to_owned(),
        };
        let happened = match &hit.detail {
            HitDetail::Changed { old, new } => format!("changed from {} to {}", text(old), text(new)),
            HitDetail::Touched(value) => format!("was used, and is {}", text(value)),
            _ => "has gone out of scope".to_owned(),
        };
        self.say(format!("{} {happened}.", watchpoint.request.expression));
        if matches!(hit.detail, HitDetail::OutOfScope) {
            self.update_breakpoint(hit.breakpoint.number);
        }
    }

    /// Prints a log point's message once for each lane that hit it.
    fn log(&mut self, thread: u32, hit: &Hit) {
        let Some(message) = &hit.breakpoint.log else { return };
        let line = |lane| match self.debugger.frame(Selection { thread, lane, level: 0 }) {
            Ok(frame) => self.debugger.evaluate_in(&frame, |evaluator| interpolate(evaluator, message)),
            Err(error) => format!("<error: {error}>"),
        };
        self.say(hit.lanes.iter().map(line).collect::<Vec<_>>().join("\n"));
    }

    fn on_exit(&mut self, status: ExitStatus) {
        if let ExitStatus::Signal(number) = status {
            self.say(format!("Program terminated with signal {}.", signal_words(number)));
        }
        self.forget_stop();
        self.tell("exited", json!({"exitCode": status.shell_code()}));
        self.tell("terminated", json!({}));
    }
}

/// `SIGSEGV, Segmentation fault`.
fn signal_words(number: i32) -> String {
    format!("{}, {}", signal_name(number), signal_description(number))
}
