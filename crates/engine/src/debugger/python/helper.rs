//! Starts the helper, and keeps its plan in step with the breakpoints.

use lanedb_cpython::site::INSTALLED;
use lanedb_expr::{Primitive, little_endian, shape};
use lanedb_machine::Address;
use lanedb_symbols::SourceLine;
use lanedb_target::{Argument, Call};
use nix::libc::{MAP_ANONYMOUS, MAP_PRIVATE, PROT_READ, PROT_WRITE};

use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::python::PythonGoal;
use crate::inferior::stack::{HELPER_FILE, exported};
use crate::notice::Warning;

/// The mailbox has the helper's text, and then its plan, in so many bytes each.
const HALF: u64 = 1 << 16;

/// What the helper calls. No program has a use for it, and Python has it in a built-in module.
const SIGNAL: &str = "ctermid";

fn text(plan: u64) -> String {
    let source = include_str!("helper.py");
    let globals = format!("{{'PLAN': {plan}, 'PLAN_SIZE': {HALF}, 'INSTALLED': {INSTALLED:?}}}");
    format!("exec(compile(r'''{source}''', '{HELPER_FILE}', 'exec'), {globals})\0")
}

impl Debugger {
    /// What the helper should watch for, as a Python expression: files and lines, and then any step.
    fn python_plan(&self) -> String {
        let python = self.inferiors.process().map(|process| &process.python);
        let Some(python) = python.filter(|python| !python.is_dismissed) else { return String::new() };
        let enabled = self.all_breakpoints().filter(|breakpoint| breakpoint.enabled);
        let locations = enabled
            .flat_map(|breakpoint| breakpoint.locations_in(self.current_key()))
            .filter(|location| location.is_active());
        let own = locations.map(|location| &location.place);
        let mut lines: Vec<&SourceLine> = own.filter_map(|place| place.interpreted_line()).collect();
        let step = python.step.as_ref().map(|step| {
            let (goal, beyond) = match &step.goal {
                PythonGoal::Line { beyond } => ("next", *beyond),
                PythonGoal::AnyLine => ("step", 0),
                PythonGoal::Return => ("finish", 0),
                PythonGoal::Places(places) => {
                    lines.extend(places);
                    ("finish", 0)
                }
            };
            let lingers = u8::from(step.launched.is_some());
            format!("({}, {}, {}, '{goal}', {beyond}, {lingers})", python.steps, step.handle, step.depth)
        });
        if lines.is_empty() && step.is_none() {
            return String::new();
        }
        let place = |at: &&SourceLine| format!("({:?}, {}),", at.file.path().file_name().unwrap_or_default(), at.line);
        format!("[{}], {}", lines.iter().map(place).collect::<String>(), step.as_deref().unwrap_or("None"))
    }

    /// The addresses in the host that need a breakpoint for the helper's sake.
    pub(crate) fn helper_sites(&self) -> Vec<u64> {
        let Some(process) = self.inferiors.process() else { return Vec::new() };
        let is_behind = !process.python.is_busy && process.python.sent != self.python_plan();
        let meeting = is_behind.then(|| Some(process.interpreter()?.evaluate)).flatten();
        let mut sites = match (meeting, &process.python.later_meetings[..]) {
            (Some(_), later @ [_, ..]) => later.to_vec(),
            _ => Vec::from_iter(meeting),
        };
        sites.extend(process.python.signal);
        sites
    }

    /// Brings the helper up to date before the program is let go. If no thread can do it now, one will on entering
    /// the interpreter's loop.
    pub(crate) fn update_helper(&mut self) {
        let Some(process) = self.inferiors.process().filter(|process| process.python.sent != self.python_plan()) else {
            return;
        };
        let main = process.host().ok().and_then(|host| host.threads().first().copied());
        let main = main.map(|id| ThreadKey { target: self.host_id(), id });
        // One that has run no Python may be too young to call anything.
        let is_ready = |&thread: &ThreadKey| {
            !process.control.is_running(thread)
                && process.stack(thread, 0).is_ok_and(|stack| !stack.python(process).calls.is_empty())
        };
        match main.filter(is_ready) {
            Some(thread) => self.update_helper_in(thread),
            None => self.send_plan(),
        }
        self.sync_sites();
    }

    /// The same, for a thread that has stopped at `pc`, if that is where it is to be met.
    pub(crate) fn meet_helper(&mut self, thread: ThreadKey, pc: u64) {
        let Some(process) = self.inferiors.process().filter(|process| !process.python.is_busy) else { return };
        if thread.is_host() && process.python.signal != Some(pc) && self.helper_sites().contains(&pc) {
            self.meet_helper_now(thread);
        }
    }

    /// The same, for a thread that has stopped where it is safe to call a function.
    pub(super) fn meet_helper_now(&mut self, thread: ThreadKey) {
        self.update_helper_in(thread);
        self.sync_own_sites();
    }

    fn update_helper_in(&mut self, thread: ThreadKey) {
        if self.process_mut().map_or(true, |process| std::mem::replace(&mut process.python.is_busy, true)) {
            return;
        }
        // The user's own breakpoints may be on these functions.
        let stops = std::mem::replace(&mut self.settings.stop_in_calls, false);
        let outcome = self.wake_helper(thread);
        self.settings.stop_in_calls = stops;
        match (outcome, self.inferiors.process_mut()) {
            (Ok(()), Some(process)) => process.python.is_busy = false,
            (Err(error), Some(_)) => self.warn(Warning::PythonHelper(error)),
            (_, None) => {}
        }
    }

    /// Has the main thread run the helper's text at its next chance, which is before its next line.
    fn wake_helper(&mut self, thread: ThreadKey) -> Result {
        let process = self.process()?;
        let interpreter = process.interpreter().ok_or(Error::NoInterpreter)?;
        let libc = process.modules.iter().find(|module| module.name.ends_with("/libc.so.6"));
        let libc = libc.ok_or(Error::NoInterpreter)?.symbols.clone();
        let find = |name| exported(&libc, name).ok_or(Error::NoInterpreter);
        if self.call_with_words(thread, interpreter.is_initialized, &[])? as u32 == 0 {
            // It enters its loop over a thousand times while it starts, but must open a file to reach a line in it.
            self.process_mut()?.python.later_meetings = vec![find("open64")?, find("fopen64")?];
            return Ok(());
        }
        self.process_mut()?.python.later_meetings.clear();
        let mailbox = match self.process()?.python.mailbox {
            Some(mailbox) => mailbox,
            None => {
                let (access, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
                let arguments = [0, 2 * HALF, access as u64, kind as u64, u64::MAX, 0];
                let mailbox = self.call_with_words(thread, find("mmap")?, &arguments)?;
                let process = self.process_mut()?;
                process.write_memory(None, Address::global(mailbox), text(mailbox.wrapping_add(HALF)).as_bytes())?;
                (process.python.mailbox, process.python.signal) = (Some(mailbox), Some(find(SIGNAL)?));
                mailbox
            }
        };
        self.send_plan();
        self.call_with_words(thread, interpreter.add_pending_call, &[interpreter.run_string, mailbox])?;
        let plan = self.python_plan();
        self.process_mut()?.python.sent = plan;
        Ok(())
    }

    /// Leaves the plan where the helper looks after each of its stops.
    pub(super) fn send_plan(&self) {
        let plan = self.python_plan() + "\0";
        if let Some(process) = self.inferiors.process().filter(|_| plan.len() as u64 <= HALF)
            && let Some(mailbox) = process.python.mailbox
        {
            // It fails only if the process has gone.
            let _ = process.write_memory(None, Address::global(mailbox + HALF), plan.as_bytes());
        }
    }

    /// Has the helper stop watching, before the process is left to itself.
    pub(crate) fn dismiss_helper(&mut self) {
        let Some(process) = self.inferiors.process_mut().filter(|process| !process.python.sent.is_empty()) else {
            return;
        };
        process.python.is_dismissed = true;
        self.update_helper();
    }

    fn call_with_words(&mut self, thread: ThreadKey, function: u64, words: &[u64]) -> Result<u64> {
        let word = shape(&Primitive::UnsignedLong.ty());
        let argument = |value: &u64| Argument::Value(word.clone(), value.to_le_bytes().to_vec());
        let arguments: Vec<_> = words.iter().map(argument).collect();
        Ok(little_endian(&self.call(thread, &Call { function, arguments: &arguments, result: word })?) as u64)
    }
}
