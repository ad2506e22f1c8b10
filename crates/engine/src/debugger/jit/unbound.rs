//! Why a breakpoint found no code in a whole run.

use std::ffi::OsStr;

use crate::breakpoint::LocationSpec;
use crate::debugger::Debugger;
use crate::inferior::jit::Jit;
use crate::notice::{Notice, Unbound};

impl Debugger {
    /// Explains each breakpoint that never had code, if the process that is ending could compile some.
    pub(crate) fn explain_unbound_breakpoints(&mut self) {
        let Some(jit) = self.inferiors.process().map(|process| &process.jit).filter(|jit| jit.scratch.is_some()) else {
            return;
        };
        let unbound = self.breakpoints().filter(|breakpoint| breakpoint.enabled && !breakpoint.ever_bound);
        let notices = unbound.filter_map(|breakpoint| {
            let spec = breakpoint.kind.spec()?.clone();
            Some(Notice::NeverBound { number: breakpoint.number, reason: self.why_unbound(jit, &spec), spec })
        });
        self.notices.extend(notices.collect::<Vec<_>>());
    }

    fn why_unbound(&self, jit: &Jit, spec: &LocationSpec) -> Unbound {
        let is_set =
            |name: &str, value: &str| self.settings.environment.get(OsStr::new(name)).is_some_and(|set| set == value);
        match spec.as_line() {
            Some((file, _)) if jit.sources.iter().any(|source| source.matches(file)) => Unbound::LineNotCompiled,
            Some((file, _)) if file.ends_with(".cl") => Unbound::KernelNotBuilt,
            _ if is_set("NUMBA_DISABLE_JIT", "1") => Unbound::JitDisabled,
            _ if is_set("NUMBA_DEBUGINFO", "0") => Unbound::DebugInfoDisabled,
            Some(_) => Unbound::FileNotCompiled,
            None => Unbound::FunctionNotCompiled,
        }
    }
}
