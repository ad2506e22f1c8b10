//! Starting, attaching, forking, `exec` and the ways to end.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use lanedb_linux::Linux;
use lanedb_target::{Event, ExitStatus, HostBackend, Motion, Resume, Scope, StopReason};
use lanedb_testkit::{Test, tests};

use crate::debuggee::{Debuggee, build, launch_of};

pub fn tests() -> Vec<Test> {
    tests![
        the_shell_expands_the_arguments,
        bad_programs_are_refused_clearly,
        children_run_free_and_exec_is_followed,
        a_program_killed_at_a_stop_is_reported,
        a_dropped_host_leaves_no_process,
        other_children_are_left_to_their_owners,
        two_processes_keep_their_own_statuses,
        a_detached_program_keeps_no_breakpoint,
    ]
}

fn the_shell_expands_the_arguments() -> Result<()> {
    let mut program = Debuggee::start("basic", "'one argument' $(echo two more) </dev/null")?;
    assert_eq!(program.host.thread_info(program.main)?.target_id, format!("process {}", program.host.pid()));
    program.run_to("main")?;
    let info = program.host.thread_info(program.main)?;
    assert_eq!(info.target_id, format!("Thread {:#x} (LWP {})", program.register("fs_base")?, program.host.pid()));
    assert_eq!(info.name.as_deref(), Some("basic"));
    assert_eq!(program.finish()?, ExitStatus::Code(14));
    Ok(())
}

fn bad_programs_are_refused_clearly() -> Result<()> {
    let refusal =
        |path: &Path, arguments| Linux.launch(launch_of(path, arguments)).err().map(|error| error.to_string());
    let missing = refusal(Path::new("/no/such/program"), "").unwrap_or_default();
    assert!(missing.starts_with("Cannot run /no/such/program: No such file"), "{missing}");

    let basic = build("basic", &[])?;
    let folder = tempfile::tempdir()?;
    let foreign = folder.path().join("arm");
    let mut bytes = std::fs::read(&basic)?;
    bytes[18] = 183;
    std::fs::write(&foreign, bytes)?;
    std::fs::set_permissions(&foreign, PermissionsExt::from_mode(0o755))?;
    assert!(refusal(&foreign, "").is_some_and(|message| message.ends_with("it is not an x86-64 program.")));

    let message = refusal(&basic, "2>/dev/null </no/such/input").unwrap_or_default();
    assert!(message.starts_with("During startup program exited with code"), "{message}");
    let message = Linux.attach(std::process::id()).err().map(|error| error.to_string()).unwrap_or_default();
    assert!(message.starts_with("ptrace: Operation not permitted."), "{message}");
    Ok(())
}

fn children_run_free_and_exec_is_followed() -> Result<()> {
    let basic = build("basic", &[])?;
    let mut program = Debuggee::start("family", &format!("'{}'", basic.display()))?;
    program.break_at("shared")?;
    program.host.set_scope(Scope::All)?;
    let mut story = Vec::new();
    loop {
        match program.event()? {
            Event::Forked { pid, vfork, .. } => {
                story.push(if vfork { "vfork" } else { "fork" });
                program.host.release_child(pid)?;
            }
            Event::Stopped { thread, reason } => {
                let signal = if let StopReason::Signal(signal) = reason { Some(signal.number) } else { None };
                story.extend(signal.is_none().then_some("breakpoint"));
                program.host.resume(thread, Resume { signal, ..Resume::default() })?;
            }
            Event::Exec { thread, path } => {
                assert_eq!((program.host.threads(), path), (vec![thread], basic.canonicalize()?));
                assert!(matches!(program.event()?, Event::Loaded(_)));
                program.break_at("done")?;
                story.push("exec");
            }
            Event::Exited(status) => {
                assert_eq!(status, ExitStatus::Code(11));
                assert_eq!(story, ["fork", "vfork", "breakpoint", "exec", "breakpoint"]);
                return Ok(());
            }
            _ => {}
        }
    }
}

fn a_program_killed_at_a_stop_is_reported() -> Result<()> {
    let mut program = Debuggee::start("racing", "8 100")?;
    program.stop()?;
    program.host.set_scope(Scope::None)?;
    program.send(nix::sys::signal::SIGKILL)?;
    loop {
        if let Event::Exited(status) = program.event()? {
            assert_eq!(status, ExitStatus::Signal(libc::SIGKILL));
            assert!(program.host.threads().is_empty());
            return Ok(());
        }
    }
}

fn a_dropped_host_leaves_no_process() -> Result<()> {
    let mut program = Debuggee::start("racing", "8 1000000")?;
    program.stop()?;
    let pid = program.host.pid();
    drop(program);
    assert!(!Path::new(&format!("/proc/{pid}")).exists());
    Ok(())
}

fn other_children_are_left_to_their_owners() -> Result<()> {
    let mut other = Command::new("sh").args(["-c", "exit 3"]).stdout(Stdio::piped()).spawn()?;
    std::io::copy(other.stdout.as_mut().expect("it is piped"), &mut std::io::sink())?;
    assert_eq!(Debuggee::start("basic", "")?.finish()?, ExitStatus::Code(11));
    assert_eq!(other.wait()?.code(), Some(3));
    Ok(())
}

fn two_processes_keep_their_own_statuses() -> Result<()> {
    let (mut first, mut second) = (Debuggee::start("basic", "")?, Debuggee::start("basic", "one two")?);
    second.run_to("main")?;
    let done = second.break_at("done")?;
    second.host.resume(second.main, Resume::default())?;
    // The second's stop is with the kernel before the first waits for anything.
    while !std::fs::read_to_string(format!("/proc/{}/stat", second.host.pid()))?.contains(") t ") {
        std::thread::yield_now();
    }
    first.run_to("add")?;
    assert_eq!(first.finish()?, ExitStatus::Code(11));
    drop(first);

    assert_eq!(second.stop()?.1, StopReason::Breakpoint);
    assert_eq!(second.register("rip")?, done);
    assert_eq!(second.finish()?, ExitStatus::Code(13));
    Ok(())
}

fn a_detached_program_keeps_no_breakpoint() -> Result<()> {
    let mut child = Command::new(build("waiting", &[])?).stdin(Stdio::piped()).spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    while !std::fs::read_to_string(format!("/proc/{}/fdinfo/3", child.id())).is_ok_and(|info| info.contains("tfd:")) {
        std::thread::yield_now();
    }
    let mut program = Debuggee::new(Linux.attach(child.id())?)?;
    assert!(program.modules.iter().any(|module| module.name.ends_with("libc.so.6")));
    program.break_at("got_byte")?;
    input.write_all(b"ab")?;
    assert_eq!(program.go(Motion::Continue, None)?, StopReason::Breakpoint);
    drop(program);
    assert_eq!(child.wait()?.code(), Some(0));
    Ok(())
}
