//! Why a breakpoint found no code in a whole run.

use std::ffi::OsStr;

use super::Jit;
use crate::{Debugger, LocationSpec, Notice};

impl Debugger {
    /// Explains each breakpoint that never had code, if the process that is ending could compile some.
    pub(crate) fn explain_unbound_breakpoints(&mut self) {
        let Some(jit) = self.process.as_ref().map(|process| &process.jit).filter(|jit| jit.scratch.is_some()) else {
            return;
        };
        let unbound = self.breakpoints().filter(|breakpoint| breakpoint.enabled && !breakpoint.ever_bound);
        let notes = unbound.filter_map(|breakpoint| {
            let spec = breakpoint.kind.spec()?;
            Some(Notice::Note(format!(
                "Breakpoint {} ({spec}) never had code: {}",
                breakpoint.number,
                self.reason(jit, spec)
            )))
        });
        self.notices.extend(notes.collect::<Vec<_>>());
    }

    fn reason(&self, jit: &Jit, spec: &LocationSpec) -> String {
        let is_set =
            |name: &str, value: &str| self.settings.environment.get(OsStr::new(name)).is_some_and(|set| set == value);
        let is_compiled = |file| jit.sources.iter().any(|source| source.matches(file));
        match spec.as_line() {
            Some((file, _)) if is_compiled(file) => {
                format!(
                    "other functions of {file} were compiled, but none with that line. A function is compiled \
                     only if it is called."
                )
            }
            Some((file, _)) if file.ends_with(".cl") => format!(
                "no kernel was built from {file} with debug information. Build with \"-g -cl-opt-disable\", \
                 and keep the file near the working directory."
            ),
            _ if is_set("NUMBA_DISABLE_JIT", "1") => {
                "NUMBA_DISABLE_JIT=1 is set, so Numba compiled nothing.".to_owned()
            }
            _ if is_set("NUMBA_DEBUGINFO", "0") => {
                "NUMBA_DEBUGINFO=0 is set, so only functions with debug=True have debug information.".to_owned()
            }
            Some((file, _)) => format!(
                "nothing was compiled from a file named {file}. Only compiled code can stop, not the interpreter's."
            ),
            None => {
                "no function of that name was compiled. Only compiled code can stop, not the interpreter's.".to_owned()
            }
        }
    }
}
