//! The words for what a catchpoint has caught a process doing.

use lanedb_engine::{Incident, signal_name};
use lanedb_render::escape;

use crate::interpreter::Session;

impl Session {
    /// A system call's name, or its number if it has none.
    pub(crate) fn system_call_name(&self, number: u32) -> String {
        let known = self.debugger.system_calls().into_iter().find(|&(other, _)| other == number);
        known.map_or(number.to_string(), |(_, name)| name.to_owned())
    }

    /// What follows `Catchpoint 2`. That of libraries takes lines of its own.
    pub(super) fn incident_text(&self, incident: &Incident) -> String {
        let libraries = |verb: &str, names: &[String]| {
            let names: Vec<String> = names.iter().map(|name| escape(name)).collect();
            format!("\n  Inferior {verb} {}", names.join("\n    "))
        };
        match incident {
            Incident::Fork { pid, vfork } => format!(" ({}forked process {pid})", if *vfork { "v" } else { "" }),
            Incident::Exec(path) => format!(" (exec'd {})", escape(&path.to_string_lossy())),
            Incident::Load(names) => libraries("loaded", names),
            Incident::Unload(names) => libraries("unloaded", names),
            Incident::SystemCall { number, returning } => {
                let way = if *returning { "returned from" } else { "call to" };
                format!(" ({way} syscall {})", self.system_call_name(*number))
            }
            Incident::Signal(number) => format!(" (signal {})", signal_name(*number)),
        }
    }
}
