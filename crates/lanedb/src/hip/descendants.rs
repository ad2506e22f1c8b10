//! The processes that a program has started, which must not outlive a run that is ended.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};

/// How long they have to end by themselves once they have had a signal, and then again after `SIGKILL`.
const GRACE: Duration = Duration::from_secs(5);

/// Nothing tells a process that another's child has ended, so it looks this often.
const INTERVAL: Duration = Duration::from_millis(20);

/// What `/proc/PID/stat` says of a process.
pub struct ProcessStatus(Vec<String>);

impl ProcessStatus {
    pub fn of(pid: i32) -> Option<ProcessStatus> {
        let line = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let after_name = String::from_utf8_lossy(line.rsplit(|&byte| byte == b')').next()?);
        Some(ProcessStatus(after_name.split_whitespace().map(str::to_owned).collect()))
    }

    /// The fields are numbered as in proc(5).
    fn field(&self, number: usize) -> i64 {
        self.0.get(number - 3).and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    /// Its first thread is a zombie once that has exited, even if others are left.
    fn has_ended(&self) -> bool {
        self.0.first().is_some_and(|state| state == "Z") && self.field(20) <= 1
    }

    /// Its status as `wait` gives it, if it has begun to exit.
    pub fn exit_status(&self) -> Option<i32> {
        (self.field(9) & i64::from(libc::PF_EXITING) != 0).then(|| self.field(52) as i32)
    }
}

/// A process id with its start time, as ids are used again.
type Process = (i32, i64);

pub struct Descendants {
    /// An entry of the program's environment that no other run has.
    mark: Vec<u8>,
    signalled: BTreeSet<Process>,
}

impl Descendants {
    pub fn new(mark: Vec<u8>) -> Descendants {
        Descendants { mark, signalled: BTreeSet::new() }
    }

    /// All below this process, and those in its session that were before they lost their parent. That leaves out
    /// daemons, among them each lanedb that serves a program and has yet to report.
    fn find(&self) -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let all: BTreeMap<i32, ProcessStatus> = pids.filter_map(|pid| Some((pid, ProcessStatus::of(pid)?))).collect();
        let session = getsid(None).map_or(-1, |session| session.as_raw().into());
        let is_marked = |pid: i32| {
            let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|entry| entry == self.mark)
        };
        let is_known = |&(&pid, status): &(&i32, &ProcessStatus)| {
            status.field(4) == i64::from(std::process::id())
                || self.signalled.contains(&(pid, status.field(22)))
                || (status.field(6) == session && is_marked(pid))
        };
        let roots: BTreeSet<i32> = all.iter().filter(is_known).map(|(&pid, _)| pid).collect();
        let is_below = |pid: i32| {
            let line = std::iter::successors(Some(pid), |pid| Some(all.get(pid)?.field(4) as i32));
            line.take(all.len()).any(|ancestor| roots.contains(&ancestor))
        };
        let mut found: Vec<Process> = (all.iter().filter(|&(&pid, status)| !status.has_ended() && is_below(pid)))
            .map(|(&pid, status)| (pid, status.field(22)))
            .collect();
        // A shell that saw its child end first would go on to its next command.
        found.sort_by_key(|&(pid, started)| (started, pid));
        found
    }

    /// Notes who they are before their parents end. It sends them `signal` if they have not had it from the terminal.
    pub fn signal(&mut self, signal: Signal, must_send: bool) {
        for process in self.find() {
            self.send(process, must_send.then_some(signal));
        }
    }

    /// Waits until all have ended. Each that has had no signal yet gets this one, and any that stays is killed.
    pub fn end(&mut self, signal: Signal) {
        let start = Instant::now();
        while let left @ [_, ..] = &self.find()[..]
            && start.elapsed() < 2 * GRACE
        {
            for &process in left {
                if start.elapsed() > GRACE {
                    self.send(process, Some(Signal::SIGKILL));
                } else if !self.signalled.contains(&process) {
                    self.send(process, Some(signal));
                }
            }
            std::thread::sleep(INTERVAL);
        }
    }

    fn send(&mut self, process: Process, signal: Option<Signal>) {
        self.signalled.insert(process);
        // It may have ended meanwhile, or have become another user's.
        let _ = kill(Pid::from_raw(process.0), signal);
    }
}
