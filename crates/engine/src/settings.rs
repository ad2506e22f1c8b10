use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use lanedb_symbols::SourceFile;
use regex_lite::Regex;

use crate::{Error, Result, SignalTable};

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

/// Functions or files that a step passes over.
#[derive(Clone, Debug)]
pub struct SkipPattern {
    /// As the user wrote it.
    pub text: String,
    /// Whether it is matched against files' paths, rather than functions' names.
    pub is_for_files: bool,
    regex: Regex,
}

impl SkipPattern {
    /// The functions whose names match a regular expression.
    pub fn functions(regex: &str) -> Result<SkipPattern> {
        SkipPattern::new(regex, false, regex)
    }

    /// The files whose paths end as a shell's pattern says.
    pub fn files(glob: &str) -> Result<SkipPattern> {
        let plain = regex_lite::escape(glob).replace(r"\[", "[").replace(r"\]", "]").replace(r"\-", "-");
        SkipPattern::new(glob, true, &format!("(^|/){}$", plain.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")))
    }

    fn new(text: &str, is_for_files: bool, regex: &str) -> Result<SkipPattern> {
        let regex = Regex::new(regex).ok().filter(|_| !text.is_empty());
        let regex = regex.ok_or_else(|| Error::refused(format!("Invalid pattern \"{text}\".")))?;
        Ok(SkipPattern { text: text.to_owned(), is_for_files, regex })
    }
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
    /// More that is skipped.
    pub skipped_patterns: Vec<SkipPattern>,
    /// Whether the host's instructions are shown in Intel's syntax.
    pub intel_syntax: bool,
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
            skipped_patterns: Vec::new(),
            intel_syntax: false,
            signals: SignalTable::default(),
        }
    }
}

impl Settings {
    /// Whether `file` is one of [`skipped_files`](Settings::skipped_files).
    pub fn skips_file(&self, file: &SourceFile) -> bool {
        let path = file.path().to_string_lossy();
        self.skipped_files.iter().any(|part| path.contains(part))
            || self
                .skipped_patterns
                .iter()
                .any(|pattern| pattern.is_for_files && pattern.regex.is_match(&normalized(&path)))
    }

    /// Whether `function` is code that the user doesn't want to be taken into.
    pub fn skips(&self, function: &lanedb_symbols::Function) -> bool {
        function.is_launch_stub()
            || function.declared_at().is_some_and(|source| self.skips_file(&source.file))
            || (!self.skipped_functions.is_empty() && self.skipped_functions.contains(&function.name()))
            || self
                .skipped_patterns
                .iter()
                .any(|pattern| !pattern.is_for_files && pattern.regex.is_match(&function.name()))
    }
}

/// `path` without its `..`, as Clang reaches the C++ library's headers through GCC's own folder.
fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}
