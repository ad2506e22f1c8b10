//! The lanedb that a program starts for itself, which checks it if its environment says so.

use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;

use anyhow::Result;
use lanedb_vgpu::{Service, VirtualGpu};
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Pid;

use super::collect::Contribution;
use super::flags::Flags;
use super::reporter::{Destination, Reporter};
use crate::findings::FaultReporter;
use crate::hip::{self, ProcessStatus};

/// Serves the program whose socket is standard input, until it hangs up. Its library starts this when no lanedb is
/// above it.
pub fn serve() -> Result<ExitCode> {
    // A pipe or a lock that the program has let go of must not stay open here.
    // SAFETY: nothing in this process owns a descriptor above the standard three yet.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let options = hip::options(&std::env::vars_os().collect())?;
    match Flags::from_environment()? {
        Some(flags) => check(&Reporter::start(flags, options)?, socket)?,
        None => {
            let supervisor = Arc::new(FaultReporter::default());
            let service = Service { progress: hip::progress(), supervisor: Some(supervisor), ..Service::default() };
            serve_with_monitor(&VirtualGpu::new(options), &service, socket)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn serve_with_monitor(gpu: &VirtualGpu, service: &Service, socket: UnixStream) -> Result<()> {
    let pid = getsockopt(&socket, PeerCredentials)?.pid().cast_unsigned();
    // It fails if the program has called `exec` and its last lanedb has yet to end. The program can still run.
    let _ = hip::monitor(gpu, &std::env::vars_os().collect())?.start(pid);
    Ok(lanedb_vgpu::serve(gpu, service, socket)?)
}

fn check(reporter: &Arc<Reporter>, socket: UnixStream) -> Result<()> {
    let (pid, contribution) = (getsockopt(&socket, PeerCredentials)?.pid(), Contribution::begin());
    let pidfd = open_pidfd(pid);
    let timeout = contribution.as_ref().map_or(reporter.flags.timeout, Contribution::time_left);
    let file = reporter.flags.report_file(pid.cast_unsigned())?.map(Destination::File);
    // If the report can't be saved, the program is still checked, and then fails and says so.
    let _ = reporter.report_to(contribution.map(Destination::Collector).or(file));
    if let Some(timeout) = timeout {
        let reporter = reporter.clone();
        std::thread::spawn(move || {
            std::thread::sleep(timeout);
            reporter.note_timeout();
            reporter.finish(false);
            // It is still the same process, as this one ends when it hangs up.
            kill(Pid::from_raw(pid), Signal::SIGKILL)
        });
    }
    serve_with_monitor(&reporter.gpu, &reporter.service(), socket)?;
    let status = ProcessStatus::of(pid).and_then(|status| status.exit_status()).or_else(|| reaped_status(&pidfd?));
    if let Some(signal) = status.and_then(|status| ExitStatus::from_raw(status).signal()) {
        reporter.note_signal(signal);
    }
    reporter.finish(false);
    Ok(())
}

fn open_pidfd(pid: i32) -> Option<OwnedFd> {
    // SAFETY: the call takes only numbers, and the descriptor that it gives is new, so nothing else owns it.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, pid, 0);
        (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))
    }
}

/// The status of a process that its parent has already waited for. Linux keeps it since 6.15.
fn reaped_status(pidfd: &OwnedFd) -> Option<i32> {
    // SAFETY: the struct is all numbers, so zeros are valid, and the request tells the kernel its size.
    let info = unsafe {
        let mut info: libc::pidfd_info = std::mem::zeroed();
        info.mask = libc::PIDFD_INFO_EXIT.into();
        (libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info) == 0).then_some(info)?
    };
    (info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then_some(info.exit_code)
}
