//! What the user can set.

mod signals;
mod skip;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use lanedb_symbols::{DEBUG_FOLDER, DebugSearch};

pub(crate) use signals::bit as signal_bit;
pub use signals::{Handling, SignalTable, signal_number};
pub use skip::{SkipPattern, SkipRule};

/// Whether other threads run while one is resumed, in all-stop mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchedulerLocking {
    /// They always do.
    #[default]
    Off,
    /// They never do.
    On,
    /// They do, but for during a step.
    Step,
}

/// What the user can set.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The program's arguments, as a shell would take them.
    pub arguments: String,
    /// The program's environment.
    pub environment: BTreeMap<OsString, OsString>,
    /// The program's working directory, if not the debugger's.
    pub directory: Option<PathBuf>,
    /// Whether the user has asked for stops at the very access that faults. It changes nothing, as no GPU has a choice.
    pub precise_memory: bool,
    /// Where to look for separate debug files of the code that is loaded from now on.
    pub debug_search: DebugSearch,
    /// Whether the program gets the same addresses in every run.
    pub disable_randomization: bool,
    /// Whether other threads run on when one stops. A process keeps the mode that it started in.
    pub non_stop: bool,
    /// Whether the child of a fork takes over from its parent.
    pub follow_child: bool,
    /// Whether the one of the two that isn't followed is let go. Otherwise it is an inferior too.
    pub detach_on_fork: bool,
    /// Whether a child that would be let go while there are breakpoints is watched for them instead.
    pub watch_children: bool,
    /// Whether a process that calls `exec` moves to a new inferior.
    pub exec_makes_inferior: bool,
    /// Whether every inferior runs when one is resumed, in all-stop mode.
    pub schedule_multiple: bool,
    /// See [`SchedulerLocking`].
    pub scheduler_locking: SchedulerLocking,
    /// Whether stepping passes over code where the current lane is inactive.
    pub follow_lane: bool,
    /// Whether a backtrace goes on beyond `main`.
    pub past_main: bool,
    /// Whether a stack has the calls that CPython interprets, in place of the interpreter's own frames.
    pub python_frames: bool,
    /// The most frames that a stack has.
    pub backtrace_limit: Option<usize>,
    /// The code that a step doesn't stop in, and that no stop is blamed on.
    pub skips: Vec<SkipRule>,
    /// Whether the same goes for the headers of GPU toolchains.
    pub skip_toolchain: bool,
    /// Whether expressions may call the program's functions.
    pub may_call_functions: bool,
    /// Whether the host's instructions are shown in Intel's syntax.
    pub intel_syntax: bool,
    /// Whether breakpoints apply to a thread while it runs a called function. A front end turns this off for
    /// expressions that it evaluates again at every stop, or one stop in them would lead to the next.
    pub stop_in_calls: bool,
    /// Whether a called function that gets a signal is abandoned. Otherwise the program stops in it.
    pub unwind_on_signal: bool,
    /// Whether a watchpoint uses the host's debug registers where a comparison after each instruction would do.
    pub hardware_watchpoints: bool,
    /// What to do when a signal arrives.
    pub signals: SignalTable,
}

/// The settings that each inferior has for itself.
#[derive(Clone, Default)]
pub(crate) struct Invocation {
    arguments: String,
    environment: BTreeMap<OsString, OsString>,
    directory: Option<PathBuf>,
    precise_memory: bool,
}

impl Settings {
    pub(crate) fn invocation(&self) -> Invocation {
        let Settings { arguments, environment, directory, precise_memory, .. } = self.clone();
        Invocation { arguments, environment, directory, precise_memory }
    }

    pub(crate) fn swap_invocation(&mut self, other: &mut Invocation) {
        std::mem::swap(&mut self.arguments, &mut other.arguments);
        std::mem::swap(&mut self.environment, &mut other.environment);
        std::mem::swap(&mut self.directory, &mut other.directory);
        std::mem::swap(&mut self.precise_memory, &mut other.precise_memory);
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            arguments: String::new(),
            environment: std::env::vars_os().collect(),
            directory: None,
            precise_memory: false,
            debug_search: DebugSearch { folders: vec![DEBUG_FOLDER.into()], server: None },
            disable_randomization: true,
            non_stop: false,
            follow_child: false,
            detach_on_fork: true,
            watch_children: true,
            exec_makes_inferior: false,
            schedule_multiple: false,
            scheduler_locking: SchedulerLocking::Off,
            follow_lane: true,
            past_main: false,
            python_frames: true,
            backtrace_limit: None,
            skips: Vec::new(),
            skip_toolchain: true,
            may_call_functions: true,
            intel_syntax: false,
            stop_in_calls: true,
            unwind_on_signal: true,
            hardware_watchpoints: true,
            signals: SignalTable::default(),
        }
    }
}
