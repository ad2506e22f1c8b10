use anyhow::{Result, bail};
use lanedb_machine::{Address, LaneMask, Space};
use lanedb_target::{
    Binary, Builtin, Condition, Control, Event, Gpu, Inspect, Motion, Number, Resume, Scope, StopReason, ThreadId,
    Watch, WatchId, WatchKind, Watchpoints,
};
use lanedb_testkit::{Test, tests};
use lanedb_vgpu::limits;

use crate::support::{Driver, kernels, lane};

pub fn tests() -> Vec<Test> {
    tests![
        resident_waves_reach_a_breakpoint_in_order,
        a_filter_lets_other_waves_pass,
        a_step_across_a_barrier_names_the_waves_in_its_way,
        a_watchpoint_stops_in_the_lane_that_wrote,
        a_fault_is_retried_or_delivered,
    ]
}

fn equals(builtin: Builtin, value: u64) -> Box<Condition> {
    Condition::Binary(
        Binary::Equal(Number::Unsigned),
        Condition::Builtin(builtin).into(),
        Condition::Constant(value).into(),
    )
    .into()
}

fn resident_waves_reach_a_breakpoint_in_order() -> Result<()> {
    let (host, mut driver) = Driver::new(&kernels())?;
    let (out, entry) = (host.buffer(1)?, host.entry("count")?);
    driver.0.insert_breakpoint(entry, None)?;
    let pending = host.start("count", [5000, 100], out, 0)?;
    let mut stopped = Vec::new();
    for _ in 0..limits::STOPPED_WAVES {
        stopped.push(driver.run(Scope::All)?.0);
    }
    assert_eq!(stopped, (1..=limits::STOPPED_WAVES.into()).map(ThreadId).collect::<Vec<_>>());
    assert_eq!(driver.0.threads(), stopped);
    let info = driver.0.thread_info(ThreadId(4))?;
    assert_eq!((&*info.target_id, info.used_lanes), ("AMDGPU Wave 1:1:1:4 (1,0,0)/1", 36));
    assert_eq!(driver.0.lane_id(lane(ThreadId(4), 6))?, "AMDGPU Lane 1:1:1:4/6 (1,0,0)[70,0,0]");

    driver.0.remove_breakpoint(entry)?;
    stopped.into_iter().try_for_each(|wave| driver.resume(wave, Motion::Continue))?;
    assert!(driver.run_out(&pending)?.is_ok());
    assert_eq!(driver.integer(None, Address::global(out))?, 500_000);
    Ok(())
}

fn a_filter_lets_other_waves_pass() -> Result<()> {
    let (host, mut driver) = Driver::new(&kernels())?;
    let filter = Condition::And(equals(Builtin::BlockIdx(0), 4321), equals(Builtin::ThreadIdx(0), 70));
    driver.0.insert_breakpoint(host.entry("count")?, Some(filter.into()))?;
    let pending = host.start("count", [5000, 128], host.buffer(1)?, 0)?;
    let (wave, reason) = driver.run(Scope::All)?;
    assert_eq!((wave, reason), (ThreadId(2 * 4321 + 2), StopReason::Breakpoint));
    driver.resume(wave, Motion::Continue)?;
    assert!(driver.run_out(&pending)?.is_ok());
    Ok(())
}

fn a_step_across_a_barrier_names_the_waves_in_its_way() -> Result<()> {
    let (host, mut driver) = Driver::new(&kernels())?;
    let barrier = driver.find(&host, "mingle", "s_barrier")?;
    driver.0.insert_breakpoint(barrier, None)?;
    let _pending = host.start("mingle", [1, 128], host.buffer(256)?, 1)?;
    let (first, second) = (driver.run(Scope::All)?.0, driver.run(Scope::All)?.0);

    driver.resume(first, Motion::Instruction)?;
    driver.0.set_scope(Scope::Only(first))?;
    let Event::Blocked { thread, on } = driver.event()? else { bail!("the step was not blocked") };
    assert_eq!((thread, on), (first, vec![second]));
    driver.resume(second, Motion::Barrier)?;
    assert_eq!(driver.run(Scope::Only(first))?, (second, StopReason::Arrived));
    assert_eq!(driver.run(Scope::Only(first))?, (first, StopReason::Arrived));
    assert_eq!((driver.pc(first)?, driver.pc(second)?), (barrier + 4, barrier + 4));

    let (focus, slot) = (lane(second, 0), Address::new(Space::Local, 8));
    let generic = Address::new(Space::Generic, driver.0.generic_pointer(focus, slot)?);
    driver.0.write_memory(Some(lane(first, 3)), generic, &77i32.to_le_bytes())?;
    assert_eq!(driver.integer(Some(focus), slot)?, 77);
    let beyond = driver.integer(Some(focus), Address::new(Space::Local, 510)).unwrap_err();
    assert_eq!(beyond.to_string(), "Cannot access memory at address local#0x200");
    Ok(())
}

fn a_watchpoint_stops_in_the_lane_that_wrote() -> Result<()> {
    let (host, mut driver) = Driver::new(&kernels())?;
    let out = host.buffer(1 << 16)?;
    let address = Address::global(out + 4 * 40_006);
    driver.0.insert(WatchId(9), Watch { address: address.plus(3), length: 2, kind: WatchKind::Write, owner: None })?;
    let _pending = host.start("number", [256, 256], out, 1)?;
    let hit = StopReason::Watchpoints(vec![(WatchId(9), LaneMask(0b11 << 6))]);
    assert_eq!(driver.run(Scope::All)?, (ThreadId(626), hit));
    assert_eq!((driver.integer(None, address)?, driver.integer(None, address.plus(256))?), (40_007, 0));
    Ok(())
}

fn a_fault_is_retried_or_delivered() -> Result<()> {
    let (host, mut driver) = Driver::new(&kernels())?;
    let pending = host.start("poke", [1, 128], host.buffer(4)?, 4)?;
    let (wave, fault) = driver.run(Scope::All)?;
    let StopReason::Signal(signal) = &fault else { bail!("{fault:?} is no fault") };
    assert_eq!((signal.lanes, driver.pc(wave)?), (LaneMask::only(6), driver.find(&host, "poke", "global_store")?));

    driver.resume(wave, Motion::Continue)?;
    assert_eq!(driver.run(Scope::All)?, (wave, fault.clone()));
    let with = |number| Resume { signal: Some(number), ..Resume::default() };
    let refusal = driver.0.resume(wave, with(nix::libc::SIGUSR1)).unwrap_err();
    assert_eq!(refusal.to_string(), "Resuming with signal SIGUSR1 is not supported by this agent.");
    driver.0.resume(wave, with(signal.number))?;
    assert!(driver.run_out(&pending)?.is_err() && driver.0.threads().is_empty());
    Ok(())
}
