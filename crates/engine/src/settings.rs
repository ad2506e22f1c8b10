use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use lanedb_symbols::SourceFile;

use crate::SignalTable;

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

/// Parts of the paths of the headers that GPU toolchains compile into every kernel.
pub(crate) const TOOLCHAIN_HEADERS: [&str; 6] = [
    "/include/hip/",
    "/lib/clang/",
    "/include/crt/",
    "/targets/x86_64-linux/include/",
    "/cuda/include/",
    "/device-libs/",
];

/// What the user can set.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The program's arguments, as a shell would take them.
    pub arguments: String,
    /// The program's environment.
    pub environment: BTreeMap<OsString, OsString>,
    /// The program's working directory, if not the debugger's.
    pub directory: Option<PathBuf>,
    /// Where to look for separate debug files of the code that is loaded from now on.
    pub debug_folders: Vec<PathBuf>,
    /// Whether the program gets the same addresses in every run.
    pub disable_randomization: bool,
    /// Whether other threads run on when one stops. A process keeps the mode that it started in.
    pub non_stop: bool,
    /// See [`SchedulerLocking`].
    pub scheduler_locking: SchedulerLocking,
    /// Whether stepping passes over code where the current lane is inactive.
    pub follow_lane: bool,
    /// Whether a backtrace goes on beyond `main`.
    pub past_main: bool,
    /// The most frames that a stack has.
    pub backtrace_limit: Option<usize>,
    /// A step doesn't stop in a source file whose path contains one of these, and no stop is blamed on it.
    pub skipped_files: Vec<String>,
    /// A step doesn't enter a function with one of these names.
    pub skipped_functions: Vec<String>,
    /// What to do when a signal arrives.
    pub signals: SignalTable,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            arguments: String::new(),
            environment: std::env::vars_os().collect(),
            directory: None,
            debug_folders: vec![lanedb_symbols::DEBUG_FOLDER.into()],
            disable_randomization: true,
            non_stop: false,
            scheduler_locking: SchedulerLocking::Off,
            follow_lane: true,
            past_main: false,
            backtrace_limit: None,
            skipped_files: TOOLCHAIN_HEADERS.map(str::to_owned).to_vec(),
            skipped_functions: Vec::new(),
            signals: SignalTable::default(),
        }
    }
}

impl Settings {
    /// Whether `file` is one of [`skipped_files`](Settings::skipped_files).
    pub fn skips_file(&self, file: &SourceFile) -> bool {
        let path = file.path().to_string_lossy();
        self.skipped_files.iter().any(|part| path.contains(part))
    }

    /// Whether `function` is code that the user doesn't want to be taken into.
    pub fn skips(&self, function: &lanedb_symbols::Function) -> bool {
        function.is_launch_stub()
            || function.declared_at().is_some_and(|source| self.skips_file(&source.file))
            || (!self.skipped_functions.is_empty() && self.skipped_functions.contains(&function.name()))
    }
}
