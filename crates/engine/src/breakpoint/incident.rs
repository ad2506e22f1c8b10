//! What a process does that can be caught, and that no place in its code marks.

use std::path::PathBuf;

use regex_lite::Regex;

/// Something that a process has done.
#[derive(Clone, Debug)]
pub enum Incident {
    /// It made a child.
    Fork {
        /// The child.
        pid: u32,
        /// Whether by `vfork`.
        vfork: bool,
    },
    /// It replaced its program by this one.
    Exec(PathBuf),
    /// It loaded these libraries.
    Load(Vec<String>),
    /// It unloaded these.
    Unload(Vec<String>),
    /// A thread is entering or leaving a system call.
    SystemCall {
        /// The call's number.
        number: u32,
        /// Whether it is leaving.
        returning: bool,
    },
    /// A thread is about to take this signal.
    Signal(i32),
}

/// The [`Incident`]s that a catchpoint is for.
#[derive(Clone, Debug)]
pub enum Catch {
    /// Children made by `fork`.
    Forks,
    /// Children made by `vfork`.
    Vforks,
    /// New programs.
    Execs,
    /// Libraries that are loaded, if their names match.
    Loads(Option<Regex>),
    /// Libraries that are unloaded, if their names match.
    Unloads(Option<Regex>),
    /// The system calls with these numbers, or with none listed all.
    SystemCalls(Vec<u32>),
    /// These signals.
    Signals(Vec<i32>),
}

impl Catch {
    pub(crate) fn covers(&self, incident: &Incident) -> bool {
        match (self, incident) {
            (Catch::Forks, Incident::Fork { vfork: false, .. })
            | (Catch::Vforks, Incident::Fork { vfork: true, .. })
            | (Catch::Execs, Incident::Exec(_)) => true,
            (Catch::Loads(pattern), Incident::Load(names)) | (Catch::Unloads(pattern), Incident::Unload(names)) => {
                names.iter().any(|name| pattern.as_ref().is_none_or(|pattern| pattern.is_match(name)))
            }
            (Catch::SystemCalls(all), Incident::SystemCall { number, .. }) => all.is_empty() || all.contains(number),
            (Catch::Signals(all), Incident::Signal(number)) => all.contains(number),
            _ => false,
        }
    }
}
