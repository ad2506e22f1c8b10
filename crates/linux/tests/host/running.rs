//! Breakpoints, motions, signals and watchpoints.

use std::collections::HashMap;
use std::io::{PipeWriter, Write};
use std::sync::Arc;

use anyhow::Result;
use lanedb_linux::Linux;
use lanedb_machine::{Address, LaneMask};
use lanedb_target::{
    Binary, Condition, Event, ExitStatus, HostBackend, Motion, Number, Resume, Scope, Signal, StopReason, Watch,
    WatchId, WatchKind,
};
use lanedb_testkit::{Test, tests};
use nix::sys::signal::SIGUSR1;

use crate::debuggee::{Debuggee, build, launch_of};

pub fn tests() -> Vec<Test> {
    tests![
        a_breakpoint_is_hidden_from_reads_and_survives_writes,
        every_kind_of_instruction_runs_under_a_breakpoint,
        a_filter_skips_the_hits_where_it_is_false,
        motions_arrive,
        racing_threads_are_each_reported_once,
        a_thousand_threads_hit_a_breakpoint_while_signals_arrive,
        a_destination_is_invisible_to_other_threads,
        a_signal_does_not_derail_a_step,
        pauses_and_signals_do_not_disturb_system_calls,
        watchpoints_stop_after_the_access,
    ]
}

fn user_signal() -> StopReason {
    StopReason::Signal(Signal { number: libc::SIGUSR1, lanes: LaneMask::only(0), explanation: None })
}

fn never() -> Option<Arc<Condition>> {
    Some(Arc::new(Condition::Constant(0)))
}

fn a_breakpoint_is_hidden_from_reads_and_survives_writes() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    let code: [u8; 4] = program.read(program.address("done")?)?;
    let done = program.break_at("done")?;
    assert_eq!(program.read(done)?, code);
    program.host.write_memory(None, Address::global(done), &code)?;
    assert_eq!(program.stop()?.1, StopReason::Breakpoint);
    assert_eq!(program.register("rip")?, done);
    assert_eq!(program.read::<1>(8).unwrap_err().to_string(), "Cannot access memory at address 0x8");
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}

/// The loader is too far from the copies for its operands to be reached, and the program is near.
fn every_kind_of_instruction_runs_under_a_breakpoint() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    let mut addresses = program.instructions(program.address("main")?)?;
    for _ in 0..5000 {
        addresses.push(program.register("rip")?);
        assert_eq!(program.go(Motion::Instruction, None)?, StopReason::Arrived);
    }
    let mut program = Debuggee::start("basic", "")?;
    for address in addresses {
        program.host.insert_breakpoint(address, never())?;
    }
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}

fn a_filter_skips_the_hits_where_it_is_false() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    let second = Condition::Register { register: program.register_named("rsi")?, offset: 0, stride: 0, size: 8 };
    let filter = Condition::Binary(Binary::Equal(Number::Signed), second.into(), Condition::Constant(700).into());
    program.host.insert_breakpoint(program.address("add")?, Some(Arc::new(filter)))?;
    assert_eq!(program.stop()?.1, StopReason::Breakpoint);
    assert_eq!((program.register("rsi")?, program.register("sil")?), (700, 700 % 256));
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}

fn motions_arrive() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    let add = program.instructions(program.address("add")?)?;
    program.run_to("add")?;
    program.run_to("add")?;
    assert_eq!(program.register("rsi")?, 1);
    for &address in &add[..3] {
        program.host.insert_breakpoint(address, None)?;
    }
    assert_eq!(program.go(Motion::Instruction, None)?, StopReason::Arrived);
    assert_eq!(program.register("rip")?, add[1]);
    assert_eq!(program.go(Motion::Range(add[0]..add[5]), None)?, StopReason::Breakpoint);
    assert_eq!(program.register("rip")?, add[2]);
    assert_eq!(program.go(Motion::Range(add[0]..add[5]), None)?, StopReason::Arrived);
    assert_eq!(program.register("rip")?, add[5]);
    Ok(())
}

/// Counts each thread's hits, pausing all threads at one stop in `pause_every`.
fn race(threads: usize, rounds: usize, pause_every: usize) -> Result<()> {
    let mut program = Debuggee::start("racing", &format!("{threads} {rounds}"))?;
    program.break_at("visit")?;
    program.host.set_scope(Scope::All)?;
    let mut hits = HashMap::new();
    for count in 0.. {
        match program.event()? {
            Event::Stopped { thread, reason } => {
                if count % pause_every == 0 {
                    program.host.set_scope(Scope::None)?;
                    program.host.set_scope(Scope::All)?;
                }
                *hits.entry(thread).or_default() += usize::from(reason == StopReason::Breakpoint);
                let signal = (reason == user_signal()).then_some(libc::SIGUSR1);
                program.host.resume(thread, Resume { signal, ..Resume::default() })?;
            }
            Event::Exited(status) => {
                assert_eq!(status, ExitStatus::Code(0));
                break;
            }
            _ => {}
        }
    }
    assert_eq!(hits.into_values().collect::<Vec<usize>>(), vec![rounds; threads]);
    Ok(())
}

fn racing_threads_are_each_reported_once() -> Result<()> {
    race(6, 500, 3)
}

fn a_thousand_threads_hit_a_breakpoint_while_signals_arrive() -> Result<()> {
    race(1000, 2, 500)
}

fn a_destination_is_invisible_to_other_threads() -> Result<()> {
    let mut program = Debuggee::start("racing", "4 50")?;
    let motion = Motion::To(program.address("visit")?);
    program.host.resume(program.main, Resume { motion, ..Resume::default() })?;
    program.host.set_scope(Scope::All)?;
    loop {
        match program.event()? {
            Event::Stopped { thread, reason } => {
                assert_eq!(reason, user_signal());
                program.host.resume(thread, Resume::default())?;
            }
            Event::Exited(status) => {
                assert_eq!(status, ExitStatus::Code(0));
                return Ok(());
            }
            _ => {}
        }
    }
}

/// `waiting.c`, and its standard input.
fn start_waiting() -> Result<(Debuggee, PipeWriter)> {
    let (reader, writer) = std::io::pipe()?;
    let mut launch = launch_of(&build("waiting", &[])?, "");
    launch.streams = Some([reader.into(), writer.try_clone()?.into(), writer.try_clone()?.into()]);
    Ok((Debuggee::new(Linux.launch(launch)?)?, writer))
}

fn a_signal_does_not_derail_a_step() -> Result<()> {
    let (mut program, _input) = start_waiting()?;
    let start = program.break_at("read_byte")?;
    let code = program.instructions(start)?;
    assert_eq!(program.stop()?.1, StopReason::Breakpoint);
    program.send(SIGUSR1)?;
    let motion = Motion::Range(code[0]..code[2]);
    assert_eq!(program.go(motion.clone(), None)?, user_signal());
    assert_eq!(program.register("rip")?, code[0]);
    assert_eq!(program.go(motion, Some(libc::SIGUSR1))?, StopReason::Arrived);
    assert_eq!(program.register("rip")?, code[2]);
    assert_eq!(program.read(program.address("handled")?)?, [1]);
    Ok(())
}

fn pauses_and_signals_do_not_disturb_system_calls() -> Result<()> {
    let (mut program, mut input) = start_waiting()?;
    let system_call = program.break_at("at_syscall")?;
    assert_eq!(program.stop()?.1, StopReason::Breakpoint);
    let step = Resume { motion: Motion::Instruction, ..Resume::default() };
    program.host.resume(program.main, step.clone())?;
    for _ in 0..3 {
        program.await_system_call(libc::SYS_read)?;
        program.host.set_scope(Scope::None)?;
        assert_eq!(program.register("rip")?, system_call + 2);
        program.host.set_scope(Scope::All)?;
    }
    program.await_system_call(libc::SYS_read)?;
    program.send(SIGUSR1)?;
    assert_eq!(program.stop()?.1, user_signal());
    program.host.resume(program.main, Resume { signal: Some(libc::SIGUSR1), ..step })?;
    input.write_all(b"a")?;
    assert_eq!(program.stop()?.1, StopReason::Arrived);
    assert_eq!((program.register("rip")?, program.register("rax")?), (system_call + 2, 1));

    program.host.resume(program.main, Resume::default())?;
    program.await_system_call(libc::SYS_epoll_wait)?;
    program.host.hold(program.main)?;
    input.write_all(b"b")?;
    assert_eq!(program.finish()?, ExitStatus::Code(1));
    Ok(())
}

fn watchpoints_stop_after_the_access() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    let total = program.address("total")?;
    let watch = Watch { address: Address::global(total), length: 8, kind: WatchKind::Write, owner: None };
    program.run_to("main")?;
    let watchpoints = program.host.watchpoints().expect("a host has watchpoints");
    watchpoints.insert(WatchId(7), watch)?;
    assert!(watchpoints.insert(WatchId(8), Watch { length: 64, ..watch }).is_err());
    for expected in [0, 1, 3] {
        let reason = program.go(Motion::Continue, None)?;
        assert_eq!(reason, StopReason::Watchpoints(vec![(WatchId(7), LaneMask::only(0))]));
        assert_eq!(u64::from_le_bytes(program.read(total)?), expected);
    }
    program.host.watchpoints().expect("a host has watchpoints").remove(WatchId(7))?;
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}
