//! The words for each of the debugger's notices.

use lanedb_engine::{Cause, ExitStatus, Frame, Notice, Returned, Selection, Stop, Thread, VforkEnd, signal_name};
use lanedb_render::escape;

use super::hit::{is_silent, out_of_scope};
use super::signal_description;
use super::warning::{environment_note, unbound_note, warning_text};
use crate::error::{Result, refusal_text};
use crate::interpreter::Session;
use crate::output::{Audience, out, outln};

impl Session {
    pub(crate) fn show_notice(&mut self, notice: &Notice) {
        let (thread_events, inferior_events) = (self.options.thread_events, self.options.inferior_events);
        match notice {
            Notice::Stopped(stop) if !self.describes(stop) => {
                if let Some(source) = self.debugger.frame(stop.at).ok().and_then(|frame| frame.source()) {
                    self.sources.move_to(source);
                }
                self.show_displays_at_stop();
            }
            Notice::Stopped(stop) => self.show_stop(stop).unwrap_or_else(|error| self.output.error(error)),
            Notice::Logged { thread, hits } => self.log(*thread, hits).unwrap_or_else(|error| self.output.error(error)),
            Notice::Consulted { thread, hits } => {
                self.consult(*thread, hits).unwrap_or_else(|error| self.output.error(error))
            }
            Notice::Overtaken { thread, hits } => {
                hits.iter()
                    .for_each(|hit| outln!(self, "[{}, {}]", self.hit_title(thread, hit), self.hit_location(hit)));
            }
            Notice::Signalled { thread, signal } => outln!(self, "\n{}", self.received(thread, *signal)),
            Notice::LoggedInCall(text) => out!(self, "{text}"),
            Notice::EnvironmentSet(variables) => outln!(self, "[{}]", escape(&environment_note(variables))),
            Notice::NeverBound { number, spec, reason } => {
                outln!(self, "[{}]", escape(&unbound_note(*number, spec, *reason)));
            }
            Notice::BreakpointMoved { number, from, to } => {
                let (file, line) = (escape(to.file.name()), to.line);
                outln!(self, "[Breakpoint {number} moved to line {line}: line {from} of {file} has no code]");
            }
            Notice::Warning(warning) => self.output.warning(warning_text(warning)),
            Notice::ThreadStarted(thread) if thread_events => outln!(self, "[New {}]", thread.target_id),
            Notice::ThreadExited(thread) if thread_events => outln!(self, "[{} exited]", thread.target_id),
            Notice::StepAbandoned => outln!(self, "Command aborted, thread exited."),
            Notice::NothingRunning => outln!(self, "No unwaited-for children left."),
            Notice::Failed(reason) => self.output.error(format_args!("{}\nCommand aborted.", refusal_text(reason))),
            Notice::WatchpointExpired(number) => outln!(self, "\n{}", out_of_scope(*number)),
            Notice::Exec { pid, path } => {
                outln!(self, "process {pid} is executing new program: {}", escape(&path.to_string_lossy()));
            }
            Notice::Forked { pid, vfork } if inferior_events => {
                outln!(self, "[Detaching after {} from child process {pid}]", if *vfork { "vfork" } else { "fork" });
            }
            Notice::FollowingChild { parent, pid, vfork } if inferior_events => {
                let call = if *vfork { "vfork" } else { "fork" };
                outln!(self, "[Attaching after {} {call} to child process {pid}]", parent.target_id);
            }
            Notice::ParentDetached { inferior, pid, vfork } if inferior_events => {
                match vfork {
                    None => outln!(self, "[Detaching after fork from parent process {pid}]"),
                    Some(VforkEnd::Exec) => outln!(self, "[Detaching vfork parent process {pid} after child exec]"),
                    Some(VforkEnd::Exit) => outln!(self, "[Detaching vfork parent process {pid} after child exit]"),
                }
                outln!(self, "[Inferior {} (process {pid}) detached]", inferior.0);
            }
            Notice::InferiorAdded { id, pid } if inferior_events => {
                outln!(self, "[New inferior {} (process {pid})]", id.0);
            }
            Notice::Exited { inferior, pid, status, is_child, goes_on } => {
                self.show_exit(&format!("Inferior {} (process {pid})", inferior.0), *status, *is_child || *goes_on);
                self.child_status =
                    self.child_status.filter(|_| *is_child).or((!is_child).then(|| status.shell_code()));
            }
            Notice::ThreadStarted(_)
            | Notice::ThreadExited(_)
            | Notice::Forked { .. }
            | Notice::FollowingChild { .. }
            | Notice::ParentDetached { .. }
            | Notice::InferiorAdded { .. }
            | Notice::BreakpointChanged(_) => {}
        }
    }

    fn show_exit(&mut self, who: &str, status: ExitStatus, is_part: bool) {
        match status {
            ExitStatus::Code(_) if self.foreground.quiet => {}
            ExitStatus::Code(0) => outln!(self, "[{who} exited normally]"),
            ExitStatus::Code(code) => outln!(self, "[{who} exited with code {code:02o}]"),
            ExitStatus::Signal(number) if is_part => outln!(self, "[{who} was ended by {}]", signal_name(number)),
            ExitStatus::Signal(number) => {
                outln!(self, "\nProgram terminated with signal {}\nThe program no longer exists.", signal_text(number));
            }
        }
    }

    fn received(&self, thread: &Thread, number: i32) -> String {
        format!("{} received signal {}", self.thread_title(thread).as_deref().unwrap_or("Program"), signal_text(number))
    }

    fn show_stop(&mut self, stop: &Stop) -> Result {
        let (thread, frame) = (self.debugger.thread(stop.at.thread)?, self.debugger.frame(stop.at)?);
        match &stop.cause {
            Cause::Hits { hits, .. } if hits.iter().all(is_silent) => return Ok(()),
            Cause::CallReturned => return Ok(()),
            Cause::Signal(signal) => {
                outln!(self, "\n{}", self.received(&thread, signal.number));
                signal
                    .explanation
                    .iter()
                    .for_each(|explanation| outln!(self, "{}", lanedb_render::escape_lines(explanation)));
                if let Some(site) = self.debugger.launch_site(stop.at.thread) {
                    let calls: Vec<_> = site.calls.iter().map(|call| format!("{}:{}", call.file, call.line)).collect();
                    let when = if site.is_certain { "" } else { "last " };
                    outln!(
                        self,
                        "The kernel was {when}launched at {}.",
                        lanedb_render::escape_lines(&calls.join(" from "))
                    );
                }
            }
            Cause::HistoryStart => outln!(self, "\nNo more reverse-execution history."),
            Cause::Interrupted => {
                outln!(self, "\n{} stopped.", self.thread_title(&thread).as_deref().unwrap_or("Program"))
            }
            _ => {}
        }
        if stop.switched {
            let title = self.focus_title(&thread, stop.at.lane);
            outln!(self, "[Switching to {title}]");
        }
        if let Cause::Hits { hits, .. } = &stop.cause {
            self.print_hits(&thread, stop.at, hits);
        }
        self.show_position(&frame, matches!(stop.cause, Cause::Stepped { new_frame: false }) && !stop.switched);
        match &stop.cause {
            Cause::Hits { hits, moved: true } => {
                let place = self.hit_location(&hits[0]);
                outln!(self, "[It hit the breakpoint {place}, and ran on to this barrier for another thread's step]");
            }
            Cause::Signal(signal) if signal.number == nix::libc::SIGINT => self.show_wave_groups(),
            Cause::Finished(Some(returned)) => self.show_returned(&frame, returned),
            _ => {}
        }
        if self.debugger.selection()? == stop.at {
            self.show_displays_at_stop();
        }
        Ok(())
    }

    /// They are shown even by a front end that has its own way to show the stop.
    fn show_displays_at_stop(&mut self) {
        let audience = self.output.audience.replace(Audience::Everyone);
        (self.show_displays)(self);
        self.output.audience.set(audience);
    }

    /// Prints where a thread is. The line alone does if it is in the `same_frame` as before.
    pub(crate) fn show_position(&mut self, frame: &Frame, same_frame: bool) {
        if self.frame_parts(frame, (!same_frame, true)) == (false, true) {
            let address =
                if frame.is_at_line_start() { String::new() } else { format!("{}\t", self.address(frame.pc())) };
            return self.print_source_of(frame, &address);
        }
        self.print_frame_parts(frame, &self.frame_line(frame), (true, true));
    }

    fn show_returned(&self, frame: &Frame, returned: &Returned) {
        match returned {
            Returned::Value(value) => {
                let text = self
                    .debugger
                    .evaluate_in(frame, |evaluator| lanedb_render::top_level(evaluator, value, &self.options.print));
                let text = if self.options.shows_returned { &text } else { "<not displayed>" };
                outln!(self, "Value returned is ${} = {text}", self.debugger.store.record(value.clone()));
            }
            Returned::Unknown(ty) => {
                outln!(self, "Value returned has type: {}. Cannot determine contents", lanedb_render::type_name(ty));
            }
        }
    }

    /// Runs `work`, which may select what it likes, and selects again what was selected before.
    pub(crate) fn keeping_selection(&mut self, work: impl FnOnce(&mut Session) -> Result) -> Result {
        let (selection, source) = (self.debugger.selection(), (self.sources.current.clone(), self.sources.listed));
        let outcome = work(self);
        // Its frame, or the whole thread, may have gone meanwhile.
        if let Ok(selection) = selection {
            let _ =
                self.debugger.select(selection).or_else(|_| self.debugger.select(Selection { level: 0, ..selection }));
        }
        (self.sources.current, self.sources.listed) = source;
        outcome
    }
}

/// `SIGSEGV, Segmentation fault.`
pub fn signal_text(number: i32) -> String {
    format!("{}, {}.", signal_name(number), signal_description(number))
}
