//! Running other programs to their end.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

/// How long a test waits for anything. It only ends hangs, so it is far above what a loaded machine needs.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What a program did.
#[derive(Debug)]
pub struct Finished {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Finished {
    /// Its standard output if it succeeded, or else an error with all that it printed.
    pub fn success(self) -> Result<String> {
        ensure!(self.status.success(), "{}\n{}{}", self.status, self.stdout, self.stderr);
        Ok(self.stdout)
    }
}

/// Runs a program on this process's terminal, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} failed with {status}");
    Ok(())
}

/// Runs a program with no input and collects its output. It is killed after [`PATIENCE`], as is what it leaves behind.
pub fn capture(command: &mut Command) -> Result<Finished> {
    // Files, unlike pipes, neither fill up nor stay open in a process that outlives its parent.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let in_time = exits_within(&child, PATIENCE);
    let status = end_group(&mut child)?;
    let (stdout, stderr) = (contents(stdout)?, contents(stderr)?);
    ensure!(in_time, "{command:?} was still running after {PATIENCE:?}\n{stdout}{stderr}");
    Ok(Finished { status, stdout, stderr })
}

/// Waits for the child to exit but doesn't reap it, so its id can't pass to another process.
pub(crate) fn exits_within(child: &Child, limit: Duration) -> bool {
    let pid = pid_of(child);
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)));
    receiver.recv_timeout(limit).is_ok()
}

/// Kills the process group that `child` leads, and reaps the child.
pub(crate) fn end_group(child: &mut Child) -> std::io::Result<ExitStatus> {
    killpg(pid_of(child), Signal::SIGKILL).ok();
    child.wait()
}

fn pid_of(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

pub(crate) fn contents(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
