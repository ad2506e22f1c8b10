//! Starting a program under ptrace.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use lanedb_target::{Error, Launch, Result, signal_name};
use nix::sys::personality::{self, Persona};
use nix::sys::signal::SigSet;
use nix::unistd::{AccessFlags, access};

use crate::task::{Status, Task};

/// Starts the program, and gives its process stopped at its `exec`.
pub fn start(launch: Launch) -> Result<Task> {
    let program = std::path::absolute(&launch.program).unwrap_or_else(|_| launch.program.clone());
    check_program(&program)?;
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(shell_command(&program, &launch.arguments));
    command.env_clear().envs(&launch.environment).process_group(0);
    if let Some(directory) = &launch.directory {
        access(directory, AccessFlags::X_OK)
            .map_err(|error| Error::io(format!("Error changing to {}", directory.display()), error))?;
        command.current_dir(directory);
    }
    if let Some([input, output, error]) = launch.streams {
        command.stdin(input).stdout(output).stderr(error);
    }
    let task = spawn_traced(command, launch.randomize)?;
    // The shell's own `exec`, and then the program's.
    run_to_exec(task)?;
    task.resume(false, None).map_err(cannot_start)?;
    run_to_exec(task)?;
    Ok(task)
}

fn cannot_start(error: io::Error) -> Error {
    Error::io("Cannot start the program", error)
}

fn check_program(path: &Path) -> Result<()> {
    let unusable = |error| Error::io(format!("Cannot run {}", path.display()), error);
    access(path, AccessFlags::X_OK).map_err(|error| unusable(error.into()))?;
    if !path.is_file() {
        return Err(Error::Refused(format!("Cannot run {}: it is not a regular file.", path.display())));
    }
    let mut header = Vec::new();
    File::open(path).and_then(|file| file.take(20).read_to_end(&mut header)).map_err(unusable)?;
    match header[..] {
        // 64-bit, and for `EM_X86_64`.
        [0x7f, b'E', b'L', b'F', 2, .., 62, 0] => Ok(()),
        [0x7f, b'E', b'L', b'F', ..] => {
            Err(Error::Refused(format!("Cannot run {}: it is not an x86-64 program.", path.display())))
        }
        _ => Ok(()),
    }
}

fn shell_command(program: &Path, arguments: &OsString) -> OsString {
    let pieces: Vec<&[u8]> = program.as_os_str().as_bytes().split(|&byte| byte == b'\'').collect();
    OsString::from_vec([b"exec '", &pieces.join(&b"'\\''"[..])[..], b"' ", arguments.as_bytes()].concat())
}

/// Forks a child that waits to be seized before it runs `command`.
fn spawn_traced(mut command: Command, randomize: bool) -> Result<Task> {
    let (mut ours, theirs) = UnixStream::pair().map_err(cannot_start)?;
    let prepare = move || {
        reset_signals();
        if !randomize {
            // Some sandboxes forbid it, and the program can be debugged all the same.
            _ = personality::get().and_then(|persona| personality::set(persona | Persona::ADDR_NO_RANDOMIZE));
        }
        (&theirs).write_all(&std::process::id().to_ne_bytes())?;
        (&theirs).read_exact(&mut [0])
    };
    // SAFETY: between `fork` and `exec` the closure only makes system calls: it takes no lock and allocates nothing.
    unsafe { command.pre_exec(prepare) };

    // `spawn` returns only after the `exec`, so it needs a thread other than the tracer.
    std::thread::scope(|scope| {
        let spawner = scope.spawn(move || command.spawn());
        let mut pid = [0; 4];
        let seized = ours.read_exact(&mut pid).map_err(cannot_start).and_then(|()| {
            let task = Task(i32::from_ne_bytes(pid));
            task.seize(libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_EXITKILL).map_err(|error| refusal(task, error))?;
            ours.write_all(&[1]).map_err(cannot_start)?;
            Ok(task)
        });
        _ = ours.shutdown(std::net::Shutdown::Both);
        let spawned = spawner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        match (seized, spawned) {
            (Err(refusal @ Error::Refused(_)), _) => Err(refusal),
            (_, Err(error)) => Err(cannot_start(error)),
            (seized, Ok(_)) => seized,
        }
    })
}

/// Signals that lanedb ignores or blocks would stay so across `exec`.
fn reset_signals() {
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the default action runs none of this program's code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    _ = SigSet::empty().thread_set_mask();
}

fn run_to_exec(task: Task) -> Result<()> {
    loop {
        let signal = match task.wait().map_err(cannot_start)? {
            Status::Event(libc::PTRACE_EVENT_EXEC) => return Ok(()),
            Status::Event(_) | Status::SystemCall => None,
            Status::Signal(signal) => Some(signal),
            Status::Exited(code) => {
                return Err(Error::Refused(format!("During startup program exited with code {code}.")));
            }
            Status::Killed(signal) => {
                let name = signal_name(signal);
                return Err(Error::Refused(format!("During startup program terminated with signal {name}.")));
            }
        };
        task.resume(false, signal).map_err(cannot_start)?;
    }
}

/// Says why the kernel would not let lanedb trace `task`.
pub fn refusal(task: Task, error: io::Error) -> Error {
    let yama = || std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok();
    let advice = if error.raw_os_error() == Some(libc::ESRCH) {
        return Error::Refused("ptrace: No such process.".into());
    } else if let Some(tracer) = task.status_field("TracerPid").filter(|tracer| tracer != "0") {
        format!("Process {} is already traced by process {tracer}.", task.0)
    } else if let Some(scope) = yama().filter(|scope| scope.trim() != "0") {
        format!("kernel.yama.ptrace_scope is {}; 0 lets you debug any process of your own.", scope.trim())
    } else {
        "The process may be another user's, or a sandbox may forbid ptrace (Docker needs --cap-add=SYS_PTRACE).".into()
    };
    let reason = nix::errno::Errno::from_raw(error.raw_os_error().unwrap_or(libc::EPERM)).desc();
    Error::Refused(format!("ptrace: {reason}. {advice}"))
}
