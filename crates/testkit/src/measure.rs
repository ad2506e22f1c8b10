//! The time and memory that a command takes.

use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::libc;

use crate::process::contents;

/// The kernel forgets a process's own peak when it exits, so that is sampled this often.
const SAMPLE_PERIOD: Duration = Duration::from_millis(5);

/// What one run of a command cost.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// Elapsed seconds.
    pub seconds: f64,
    /// Processor seconds, its children's included.
    pub cpu_seconds: f64,
    /// The most resident memory that it or any one of its children had, in MiB.
    pub peak_mib: f64,
    /// The same without its children, such as a debugger's without its program's.
    pub own_peak_mib: f64,
    /// Its standard output and error.
    pub output: String,
}

/// Runs a command `rounds` times, and gives the quickest run. Each must succeed.
pub fn measure(rounds: u32, command: &mut Command) -> Result<Measurement> {
    let runs = (0..rounds).map(|_| measure_once(command)).collect::<Result<Vec<_>>>()?;
    runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("no rounds were asked for")
}

fn measure_once(command: &mut Command) -> Result<Measurement> {
    let output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let start = Instant::now();
    let pid = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?.id();
    let (running, ended) = mpsc::channel::<()>();
    let sampler = std::thread::spawn(move || {
        let mut peak = 0.0;
        while ended.recv_timeout(SAMPLE_PERIOD) == Err(RecvTimeoutError::Timeout) {
            peak = own_peak_kib(pid).unwrap_or(peak);
        }
        peak
    });
    let (status, usage) = reap(pid)?;
    let seconds = start.elapsed().as_secs_f64();
    drop(running);
    let output = contents(output)?;
    ensure!(status == 0, "{command:?} failed:\n{output}");
    let to_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Measurement {
        seconds,
        cpu_seconds: to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime),
        peak_mib: usage.ru_maxrss as f64 / 1024.0,
        own_peak_mib: sampler.join().ok().context("the sampler failed")? / 1024.0,
        output,
    })
}

fn reap(pid: u32) -> Result<(i32, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` is all integers, so zeros are valid, and both pointers are to live locals of the right types.
    let (result, usage) = unsafe {
        let mut usage = std::mem::zeroed();
        (libc::wait4(pid.cast_signed(), &mut status, 0, &mut usage), usage)
    };
    nix::errno::Errno::result(result)?;
    Ok((status, usage))
}

fn own_peak_kib(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}
