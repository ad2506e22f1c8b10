//! Notifications. Whatever changes the session, be it a script or another front end, a client hears of it here: the
//! session is compared with what the client was last told.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};

use lanedb_engine::{Breakpoint, ExitStatus, InferiorId, Selection, Thread};
use lanedb_session::Session;
use lanedb_symbols::Module;
use rustc_hash::FxBuildHasher;

use crate::describe::{self, Dialect, group};
use crate::syntax::{Fields, stream_records};

/// What one client knows, and the records that are to tell it more.
#[derive(Default)]
pub struct Told {
    groups: BTreeMap<InferiorId, Group>,
    /// Each thread's group, and whether it is running.
    threads: BTreeMap<u32, (InferiorId, bool)>,
    /// A hash of each.
    breakpoints: BTreeMap<u32, u64>,
    pub selection: Option<Selection>,
    records: Vec<String>,
}

/// An inferior.
#[derive(Default)]
struct Group {
    pid: Option<u32>,
    /// How its last process ended, if by `exit`.
    exit_code: Option<i32>,
    libraries: Vec<(String, Module)>,
}

/// As GDB writes it, in octal.
fn octal(code: i32) -> String {
    if code == 0 { "0".to_owned() } else { format!("0{code:o}") }
}

fn fingerprint(breakpoint: &Breakpoint) -> u64 {
    fn hash(value: impl Hash) -> u64 {
        FxBuildHasher.hash_one(value)
    }
    let Breakpoint { enabled, temporary, disable_after, condition, thread, ignore, hits, commands, .. } = breakpoint;
    let places =
        breakpoint.locations.iter().map(|own| (own.place.address, own.enabled, own.invalid_condition.is_some()));
    let condition = condition.as_ref().map(|condition| condition.text());
    places.fold(hash((enabled, temporary, disable_after, condition, thread, ignore, hits, commands)), |all, place| {
        hash((all, place))
    })
}

impl Told {
    pub fn tell(&mut self, head: &str, fields: Fields) {
        self.records.push(fields.record(head));
    }

    /// Adds text for the client's console.
    pub fn say(&mut self, text: &str) {
        self.records.extend(stream_records('~', text));
    }

    pub fn take_records(&mut self) -> Vec<String> {
        std::mem::take(&mut self.records)
    }

    /// Catches up with everything but deleted breakpoints and the selection, which come after a stop's record.
    pub fn catch_up(&mut self, session: &Session, dialect: Dialect) {
        self.update_groups(session);
        self.update_libraries(session);
        for breakpoint in session.debugger.breakpoints() {
            self.update_breakpoint(session, dialect, breakpoint);
        }
    }

    pub fn update_groups(&mut self, session: &Session) {
        let inferiors = session.debugger.inferiors();
        for id in self.groups.keys().copied().filter(|&id| inferiors.iter().all(|it| it.id != id)).collect::<Vec<_>>() {
            self.end_process(id, None);
            self.groups.remove(&id);
            self.tell("=thread-group-removed", Fields::one("id", group(id)));
        }
        for inferior in inferiors {
            if !self.groups.contains_key(&inferior.id) {
                self.tell("=thread-group-added", Fields::one("id", group(inferior.id)));
            }
            if self.groups.entry(inferior.id).or_default().pid == inferior.pid {
                continue;
            }
            self.end_process(inferior.id, None);
            if let Some(pid) = inferior.pid {
                self.groups.insert(inferior.id, Group { pid: Some(pid), ..Group::default() });
                self.selection = session.debugger.selection().ok();
                self.tell("=thread-group-started", Fields::one("id", group(inferior.id)).with("pid", pid));
                self.list_threads(session);
            }
        }
    }

    pub fn exit_code(&self, id: InferiorId) -> Option<String> {
        self.groups.get(&id)?.exit_code.map(octal)
    }

    pub fn update_breakpoint(&mut self, session: &Session, dialect: Dialect, breakpoint: &Breakpoint) {
        let new = fingerprint(breakpoint);
        match self.breakpoints.insert(breakpoint.number, new) {
            None => self.tell("=breakpoint-created", describe::breakpoint(session, dialect, breakpoint)),
            Some(old) if old != new => {
                self.tell("=breakpoint-modified", describe::breakpoint(session, dialect, breakpoint))
            }
            Some(_) => {}
        }
    }

    pub fn forget_deleted_breakpoints(&mut self, session: &Session) {
        let deleted = self.breakpoints.extract_if(.., |&number, _| session.debugger.breakpoint(number).is_err());
        self.records.extend(deleted.map(|(number, _)| Fields::one("id", number).record("=breakpoint-deleted")));
    }

    /// Takes the breakpoints as known, after the client's own command has changed them.
    pub fn accept_breakpoints(&mut self, session: &Session) {
        self.breakpoints = session.debugger.breakpoints().map(|own| (own.number, fingerprint(own))).collect();
    }

    pub fn update_selection(&mut self, session: &Session) {
        let selection = session.debugger.selection().ok();
        let was = std::mem::replace(&mut self.selection, selection);
        let changed = selection.filter(|_| selection != was).and_then(|at| session.debugger.thread(at.thread).ok());
        // A running thread has no frames, so its selection falls back to level 0 by itself.
        if let Some(thread) = changed.filter(|new| !new.running || was.is_none_or(|was| was.thread != new.number)) {
            self.add_thread(&thread);
            self.tell("=thread-selected", Fields::one("id", thread.number).and(describe::selection(session)));
        }
    }

    /// `ending` is the process that has ended and how, if that is known.
    pub fn end_process(&mut self, id: InferiorId, ending: Option<(u32, ExitStatus)>) {
        let is_its = |own: &&mut Group| own.pid.is_some() && ending.is_none_or(|(pid, _)| own.pid == Some(pid));
        let Some(own) = self.groups.get_mut(&id).filter(is_its) else { return };
        let exit_code = if let Some((_, ExitStatus::Code(code))) = ending { Some(code) } else { None };
        *own = Group { exit_code, ..Group::default() };
        let threads = self.threads.iter().filter(|(_, (owner, _))| *owner == id).map(|(&number, _)| number);
        threads.collect::<Vec<_>>().into_iter().for_each(|number| self.drop_thread(number));
        self.tell("=thread-group-exited", Fields::one("id", group(id)).maybe("exit-code", exit_code.map(octal)));
    }

    /// Another inferior's are caught up with when it becomes the current one.
    fn update_libraries(&mut self, session: &Session) {
        let (id, loaded) = (session.debugger.current_inferior(), session.libraries("").unwrap_or_default());
        let known = &mut self.groups.entry(id).or_default().libraries;
        if loaded.iter().map(|(module, _)| &module.symbols).eq(known.iter().map(|(_, known)| known)) {
            return;
        }
        let now = loaded.iter().map(|(module, _)| (module.name.clone(), module.symbols.clone())).collect();
        let known = std::mem::replace(known, now);
        for (name, _) in known.iter().filter(|(_, old)| loaded.iter().all(|(module, _)| module.symbols != *old)) {
            let fields = Fields::one("id", name).with("target-name", name).with("host-name", name);
            self.tell("=library-unloaded", fields.with("thread-group", group(id)));
        }
        for (module, is_read) in loaded.iter().filter(|(module, _)| known.iter().all(|(_, old)| module.symbols != *old))
        {
            self.tell("=library-loaded", describe::library(session, module, *is_read));
        }
    }

    /// The threads that an editor is shown, and how many waves are left out. The client hears of those that are new to
    /// it, and of those that have ended.
    pub fn list_threads(&mut self, session: &Session) -> (Vec<Thread>, usize) {
        let (threads, unlisted) = session.listed_threads();
        let known: BTreeSet<u32> = threads.iter().map(|thread| thread.number).collect();
        let others: Vec<u32> = self.threads.keys().copied().filter(|number| !known.contains(number)).collect();
        // Looking for a thread that has ended is a search of all that are left, so that is done once.
        let live: BTreeSet<u32> = match others.is_empty() {
            true => BTreeSet::new(),
            false => session.debugger.threads().iter().map(|thread| thread.number).collect(),
        };
        others.into_iter().filter(|number| !live.contains(number)).for_each(|number| self.drop_thread(number));
        threads.iter().for_each(|thread| self.add_thread(thread));
        (threads, unlisted)
    }

    pub fn add_thread(&mut self, thread: &Thread) {
        if !thread.exited && !self.threads.contains_key(&thread.number) {
            self.threads.insert(thread.number, (thread.inferior, false));
            self.tell("=thread-created", Fields::one("id", thread.number).with("group-id", group(thread.inferior)));
        }
    }

    pub fn drop_thread(&mut self, number: u32) {
        if let Some((owner, _)) = self.threads.remove(&number) {
            self.tell("=thread-exited", Fields::one("id", number).with("group-id", group(owner)));
        }
    }

    /// Notes whether a thread runs, and says whether that is news.
    pub fn set_running(&mut self, number: u32, running: bool) -> bool {
        self.threads.get_mut(&number).is_some_and(|(_, known)| std::mem::replace(known, running) != running)
    }

    /// The threads that the client takes to be stopped.
    pub fn stopped_threads(&self) -> Vec<u32> {
        self.threads.iter().filter(|(_, (_, running))| !running).map(|(&number, _)| number).collect()
    }
}
