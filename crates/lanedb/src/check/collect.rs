//! Gathers the reports of the programs that a checked program starts, such as a script's or a test runner's.
//!
//! The lanedb of each connects to an abstract socket, which leaves no file behind, and sends its whole report as one
//! line whenever that changes.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::socket::{Shutdown, getsockopt, shutdown, sockopt::PeerCredentials};
use nix::unistd::geteuid;

use super::report::Report;
use crate::hip::Environment;

const SOCKET_VARIABLE: &str = "LANEDB_CHECK_SOCKET";
/// When time is up for all of them, in seconds since 1970.
const DEADLINE_VARIABLE: &str = "LANEDB_CHECK_DEADLINE";

/// How long a report may take once the program above has ended. Only one that was left running takes so long.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Collector {
    name: String,
    listener: Arc<UnixListener>,
    deadline: Option<Duration>,
    /// Nothing is sent: it closes when every thread has ended.
    threads: mpsc::Receiver<()>,
}

impl Collector {
    /// `receive` gets each report, with a number for its process that grows in the order that they began.
    pub fn start(timeout: Option<Duration>, receive: impl Fn(usize, Report) + Clone + Send + 'static) -> Result<Self> {
        let name = unique_name();
        let listener = SocketAddr::from_abstract_name(&name).and_then(|address| UnixListener::bind_addr(&address));
        let listener = Arc::new(listener.context("can't listen for the reports of other processes")?);
        let (alive, threads) = mpsc::channel();
        let accepting = listener.clone();
        std::thread::spawn(move || {
            for (number, socket) in std::iter::from_fn(|| accept(&accepting)).filter(is_same_user).enumerate() {
                let (receive, alive) = (receive.clone(), alive.clone());
                std::thread::spawn(move || {
                    let lines = BufReader::new(socket).lines().map_while(io::Result::ok);
                    lines.filter_map(|line| serde_json::from_str(&line).ok()).for_each(|part| receive(number, part));
                    drop(alive);
                });
            }
        });
        Ok(Collector { name, listener, deadline: timeout.map(|timeout| now() + timeout), threads })
    }

    pub fn environment(&self) -> Environment {
        let deadline = self.deadline.map(|deadline| deadline.as_secs_f64().to_string()).unwrap_or_default();
        [(SOCKET_VARIABLE.into(), (&self.name).into()), (DEADLINE_VARIABLE.into(), deadline.into())].into()
    }

    /// Takes no more processes, and waits for the last reports of those that have connected.
    pub fn finish(self) {
        // After this, `accept` gives those that are waiting and then fails.
        let _ = shutdown(self.listener.as_raw_fd(), Shutdown::Read);
        let _ = self.threads.recv_timeout(PATIENCE);
    }
}

/// The next connection, until the listener is shut down. With too many open, it waits for one to close.
fn accept(listener: &UnixListener) -> Option<UnixStream> {
    loop {
        match listener.accept() {
            Ok((socket, _)) => return Some(socket),
            Err(error) if error.raw_os_error() == Some(Errno::EINVAL as i32) => return None,
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// Anybody can connect to an abstract name, or take one whose owner has gone.
fn is_same_user(socket: &UnixStream) -> bool {
    getsockopt(socket, PeerCredentials).is_ok_and(|peer| peer.uid() == geteuid().as_raw())
}

/// The way from a lanedb to the [`Collector`] above it.
pub struct Contribution(UnixStream);

impl Contribution {
    pub fn begin() -> Option<Contribution> {
        let address = SocketAddr::from_abstract_name(std::env::var_os(SOCKET_VARIABLE)?.as_bytes()).ok()?;
        UnixStream::connect_addr(&address).ok().filter(is_same_user).map(Contribution)
    }

    /// How long the collector's time-out has left to run.
    pub fn time_left(&self) -> Option<Duration> {
        let deadline = Duration::try_from_secs_f64(std::env::var(DEADLINE_VARIABLE).ok()?.parse().ok()?).ok()?;
        Some(deadline.saturating_sub(now()))
    }

    pub fn send(&mut self, report: &Report) -> Result<()> {
        let line = format!("{}\n", serde_json::json!(report));
        self.0.write_all(line.as_bytes()).context("can't report to the `lanedb check` that started the program")
    }
}

/// A name that no other run has, on this machine or in its containers.
pub fn unique_name() -> String {
    format!("lanedb-check-{}-{:x}", std::process::id(), now().as_nanos())
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
