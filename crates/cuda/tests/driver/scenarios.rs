//! Sessions on the programs of `crates/lanedb/tests/programs/cuda`.

use anyhow::{Result, bail};
use lanedb_machine::{FileAddress, LaneMask};
use lanedb_symbols::{Location, StaticLocation};
use lanedb_target::{Binary, Builtin, Condition, Event, Focus, Motion, Number, Resume, Scope, StopReason};

use crate::rig::{Rig, at};

pub struct Scenario {
    pub name: &'static str,
    pub source: &'static str,
    pub arguments: &'static str,
    /// Above 0, it is built with only `-lineinfo`.
    pub level: u8,
    pub run: fn(&mut Rig) -> Result<()>,
}

pub const ALL: &[Scenario] = &[
    Scenario { name: "tour", source: "tour.cu", arguments: "", level: 0, run: tour },
    Scenario { name: "hits", source: "trouble.cu", arguments: "loop", level: 0, run: hits },
    Scenario { name: "fault", source: "trouble.cu", arguments: "stray", level: 0, run: fault },
    Scenario { name: "assertion", source: "trouble.cu", arguments: "assert", level: 0, run: assertion },
    Scenario { name: "lines", source: "tour.cu", arguments: "", level: 2, run: lines },
    Scenario { name: "late-fault", source: "trouble.cu", arguments: "askew", level: 2, run: late_fault },
    Scenario { name: "barrier", source: "barriers.cu", arguments: "uneven 1 128", level: 0, run: barrier },
    Scenario { name: "stuck", source: "barriers.cu", arguments: "stuck 1 64", level: 0, run: stuck },
];

fn equals(left: Condition, right: u64) -> Condition {
    Condition::Binary(Binary::Equal(Number::Unsigned), left.into(), Condition::Constant(right).into())
}

/// The condition that a variable in registers has this value at a marked line.
fn variable_equals(rig: &Rig, marker: &str, name: &str, size: u8, value: u64) -> Result<Condition> {
    let pc = rig.address(marker)?;
    match rig.variable(name, pc)?.static_location(at(pc)) {
        Some(StaticLocation::Register { register, offset, stride }) => {
            Ok(equals(Condition::Register { register, offset, stride, size }, value))
        }
        other => bail!("{name} is at {other:?}"),
    }
}

/// Reads every kind of variable, and follows an even lane through a branch, a barrier and a recursive call.
fn tour(rig: &mut Rig) -> Result<()> {
    let filter = variable_equals(rig, "branch", "wide", 8, (1 << 40) + 54)?;
    let branch = rig.break_at("branch", Some(filter))?;
    let (thread, reason) = rig.stop()?;
    let (focus, neighbour) = (Focus { thread, lane: 6 }, Focus { thread, lane: 7 });
    assert_eq!((reason, rig.pc(focus)?), (StopReason::Breakpoint, branch));
    assert_eq!(rig.gpu.thread_info(thread)?.target_id, "CUDA Warp 0:1 (1,0,0)/0");
    assert_eq!([rig.int(focus, "index", 0)?, rig.int(neighbour, "index", 0)?], [54, 55]);
    assert_eq!([rig.read(focus, "odd", 0)?, rig.read(neighbour, "odd", 0)?], [[0], [1]]);
    assert_eq!(f64::from_le_bytes(rig.read(focus, "half", 0)?), 270.0);
    assert_eq!([rig.int(focus, "pair", 0)?, rig.int(focus, "pair", 1)?], [540, 5]);
    assert_eq!([rig.int(focus, "scale", 0)?, rig.int(focus, "weights", 3)?, rig.int(focus, "bias", 0)?], [4, 7, 100]);
    assert_eq!(rig.locate(focus, "sum")?, Location::OptimizedOut);

    let Location::Memory(pair) = rig.locate(focus, "pair")? else { bail!("an array is in memory") };
    rig.gpu.write_memory(Some(focus), pair, &1000i32.to_le_bytes())?;
    assert_eq!(rig.step(focus)?, rig.address("else")?);
    assert_eq!(rig.gpu.active_lanes(thread)?, LaneMask(0x5555_5555));
    assert!(rig.gpu.waiting_lane_pc(neighbour).is_some());
    assert_eq!(rig.step(focus)?, rig.address("barrier")?);
    assert_eq!(rig.step(focus)?, rig.address("mirror")?);
    assert_eq!([rig.int(focus, "tile", 6)?, rig.int(focus, "tile", 47)?], [1100, 950 * 7]);

    let bottom = rig.address("bottom")?;
    assert_eq!(rig.go(focus, Motion::To(bottom))?, bottom);
    let callers = rig.gpu.callers(focus)?.unwrap_or_default();
    let name = |address| rig.cubin.functions_at(FileAddress(address))[0].name();
    assert!(callers.iter().map(|caller| name(caller.return_address)).eq(["triangle", "triangle", "tour"]));
    rig.gpu.resume(thread, Resume { motion: Motion::End, ..Resume::default() })?;
    assert!(matches!(rig.event()?, Event::ThreadExited(ended) if ended == thread));
    assert_eq!(rig.warnings, [""; 0]);
    Ok(())
}

/// Every hit is reported once, though some warps are stepped off the breakpoint and some onto it.
fn hits(rig: &mut Rig) -> Result<()> {
    let line = rig.break_at("loop", Some(equals(Condition::Builtin(Builtin::BlockIdx(0)), 1)))?;
    let mut hits = Vec::new();
    for count in 0..8 * 4 {
        let (thread, reason) = rig.stop()?;
        let focus = Focus { thread, lane: 0 };
        assert!(matches!(reason, StopReason::Breakpoint | StopReason::Arrived));
        let round = rig.int(focus, "i", 0)?;
        hits.push((rig.gpu.thread_info(thread)?.position.map(|position| position.wave), round));
        if count % 5 == 4 {
            rig.go(focus, Motion::Instruction)?;
        }
        let motion = if count % 7 == 3 && round < 3 { Motion::To(line) } else { Motion::Continue };
        rig.gpu.resume(thread, Resume { motion, ..Resume::default() })?;
    }
    hits.sort_unstable();
    assert!(hits.iter().copied().eq((0..8).flat_map(|wave| (0..4).map(move |round| (Some(wave), round)))), "{hits:?}");
    Ok(())
}

/// The store that fails is the kernel's last instruction.
fn late_fault(rig: &mut Rig) -> Result<()> {
    let (thread, StopReason::Signal(signal)) = rig.stop()? else { bail!("no fault") };
    assert_eq!(signal.number, nix::libc::SIGBUS);
    let function = rig.cubin.functions_at(FileAddress(rig.pc(Focus { thread, lane: 0 })?)).pop();
    assert_eq!(function.map(|function| function.name()).as_deref(), Some("askew"));
    Ok(())
}

/// A step over a barrier ends only when the whole block has reached it, and each hit on their way there is reported.
fn barrier(rig: &mut Rig) -> Result<()> {
    let enter = rig.break_at("enter", Some(equals(Condition::Builtin(Builtin::ThreadIdx(0)), 0)))?;
    let focus = Focus { thread: rig.stop()?.0, lane: 0 };
    rig.gpu.remove_breakpoint(enter)?;
    let meet = rig.address("meet")?;
    assert_eq!(rig.go(focus, Motion::To(meet))?, meet);
    rig.break_at("add", Some(equals(Condition::Builtin(Builtin::Lane), 0)))?;

    let (mut hits, mut arrivals) = (Vec::new(), 0);
    let past = Resume { motion: Motion::To(rig.address("gather")?), lane: Some(0), signal: None };
    rig.gpu.resume(focus.thread, past)?;
    loop {
        match rig.event()? {
            Event::Stopped { thread, reason: StopReason::Arrived } if thread == focus.thread => break,
            Event::Stopped { reason: StopReason::Arrived, .. } => arrivals += 1,
            Event::Stopped { thread, reason: StopReason::Breakpoint } => {
                let wave = rig.gpu.thread_info(thread)?.position.map(|position| position.wave);
                hits.push((wave, rig.int(Focus { thread, lane: 0 }, "i", 0)?));
            }
            Event::Blocked { thread, on } => {
                assert_eq!(thread, focus.thread);
                let escort = Resume { motion: Motion::Barrier, ..Resume::default() };
                on.into_iter().try_for_each(|mate| rig.gpu.resume(mate, escort.clone()))?;
            }
            event => bail!("{event:?} on the way"),
        }
    }
    hits.sort_unstable();
    let rounds = (1..4).flat_map(|wave| (0..wave).map(move |round| (Some(wave), round as i32)));
    assert!(hits.iter().copied().eq(rounds), "{hits:?}");
    assert_eq!((arrivals, rig.int(focus, "sums", 127)?), (3, 1 + 2 + 3));
    assert_eq!(rig.warnings, [""; 0]);
    Ok(())
}

/// A step over a barrier that a spinning warp never reaches leaves the engine free to stop the GPU.
fn stuck(rig: &mut Rig) -> Result<()> {
    let wait = rig.break_at("wait", Some(equals(Condition::Builtin(Builtin::ThreadIdx(0)), 0)))?;
    let focus = Focus { thread: rig.stop()?.0, lane: 0 };
    rig.gpu.set_scope(Scope::Only(focus.thread))?;
    rig.gpu.resume(focus.thread, Resume { motion: Motion::End, ..Resume::default() })?;
    for _ in 0..20 {
        assert!(rig.gpu.next_event()?.is_none());
    }
    rig.gpu.set_scope(Scope::None)?;
    assert!((wait..rig.address("freed")?).contains(&rig.pc(focus)?));
    Ok(())
}

fn assertion(rig: &mut Rig) -> Result<()> {
    let (_, StopReason::Signal(signal)) = rig.stop()? else { bail!("no fault") };
    assert_eq!((signal.number, signal.lanes), (nix::libc::SIGABRT, LaneMask::only(9)));
    assert_eq!(signal.explanation.as_deref(), Some("Assertion `index != limit' failed."));
    Ok(())
}

/// Line tables alone give breakpoints, inlined calls, and functions that are private to a kernel.
fn lines(rig: &mut Rig) -> Result<()> {
    let names = |rig: &Rig, marker| -> Result<Vec<String>> {
        Ok(rig.cubin.functions_at(FileAddress(rig.address(marker)?)).iter().map(|function| function.name()).collect())
    };
    assert_eq!(names(rig, "product")?, ["scaled", "tour"]);
    assert_eq!(names(rig, "recurse")?, ["triangle"]);
    let product = rig.break_at("product", None)?;
    let (thread, reason) = rig.stop()?;
    assert_eq!((reason, rig.pc(Focus { thread, lane: 0 })?), (StopReason::Breakpoint, product));
    Ok(())
}

fn fault(rig: &mut Rig) -> Result<()> {
    let (thread, StopReason::Signal(signal)) = rig.stop()? else { bail!("no fault") };
    assert_eq!(signal.number, nix::libc::SIGSEGV);
    assert!(signal.explanation.is_some_and(|words| words.starts_with("Illegal address")));
    let row = rig.cubin.line_at(FileAddress(rig.pc(Focus { thread, lane: 5 })?));
    assert_eq!(row.map(|row| row.range.start.0), Some(rig.address("stray")?));
    assert_eq!(rig.gpu.thread_info(thread)?.position.map(|position| position.wave), Some(1));
    Ok(())
}
