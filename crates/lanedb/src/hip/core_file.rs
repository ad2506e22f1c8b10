//! `--core FILE`: saving a program whose kernel has faulted, and letting debuggers reach a GPU that none started.
//!
//! The core is written by a second lanedb, which attaches as a user's would. The first can't trace a child that it is
//! also waiting for.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Arg, ArgMatches, value_parser};
use lanedb_attribution::SourceAnnotator;
use lanedb_engine::{Notice, Warning};
use lanedb_vgpu::{Monitor, VirtualGpu};

use super::Environment;
use crate::{file_pattern, job};

/// The first argument of the lanedb that writes a core. The process id and the file follow.
pub const WRITE_CORE_ARGUMENT: &str = "--write-core";
/// The environment variable that says where the core goes, with `%p` and `%r` still in it.
const CORE: &str = "LANEDB_CORE";

/// The `--core` flag.
pub fn core_flag() -> Arg {
    let flag = Arg::new("core").long("core").value_name("FILE").value_parser(value_parser!(PathBuf));
    flag.help("If a kernel faults, save the program and its GPU here; %p is the process id, and %r its rank")
}

/// What `--core` adds to an environment. A folder that isn't there is refused now, and not after a night's run.
pub fn core_setting(arguments: &ArgMatches) -> Result<Option<(OsString, OsString)>> {
    let Some(pattern) = arguments.get_one::<PathBuf>("core") else { return Ok(None) };
    let pattern = file_pattern::absolute(pattern);
    let path = expand(&pattern, 0)?;
    ensure!(!path.is_dir(), "can't write {}: it is a folder", path.display());
    tempfile::tempfile_in(path.with_file_name("")).with_context(|| format!("can't write {}", path.display()))?;
    Ok(Some((CORE.into(), pattern.into())))
}

fn expand(pattern: &Path, pid: u32) -> Result<PathBuf> {
    file_pattern::expand(pattern, pid, job::rank().unwrap_or(0))
}

/// The monitor of the GPU of a program with this environment. It must be made before that can launch a kernel.
pub fn monitor(gpu: &VirtualGpu, environment: &Environment) -> Result<Monitor> {
    let mut monitor = Monitor::new(gpu, Arc::new(SourceAnnotator::default()));
    if let Some(pattern) = environment.get(OsStr::new(CORE)).filter(|pattern| !pattern.is_empty()).cloned() {
        monitor.on_fault(move |pid| {
            let write = |path| {
                let mut writer = Command::new("/proc/self/exe");
                Ok(writer.arg(WRITE_CORE_ARGUMENT).arg(pid.to_string()).arg(path).stdin(Stdio::null()).status()?)
            };
            if let Err(error) = expand(Path::new(&pattern), pid).and_then(write) {
                eprintln!("lanedb: can't save the program: {}", lanedb_engine::plain_words(error));
            }
        })?;
    }
    Ok(monitor)
}

/// Attaches to the process that the command line names, saves it, and lets it go on to its end.
pub fn write_core() -> Result<ExitCode> {
    let mut words = std::env::args_os().skip(2);
    let pid = words.next().and_then(|pid| pid.to_str()?.parse().ok());
    let (pid, path) = pid.zip(words.next().map(PathBuf::from)).context("a process id and a file must follow")?;
    let mut debugger = crate::debug::debugger();
    let saved = debugger.attach(pid).and_then(|()| debugger.write_core(&path));
    while let Some(notice) = debugger.take_notice() {
        if let Notice::Warning(Warning::Backend(sentence)) = notice {
            eprintln!("lanedb: {sentence}");
        }
    }
    if saved.is_ok() {
        eprintln!("lanedb: saved process {pid} in {}", path.display());
    }
    let outcome = saved.and(debugger.let_process_go());
    outcome.map_err(|error| anyhow!("can't save process {pid}: {}", lanedb_session::refusal_text(&error)))?;
    Ok(ExitCode::SUCCESS)
}
