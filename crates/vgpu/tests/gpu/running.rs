use anyhow::Result;
use lanedb_testkit::{Test, tests};
use lanedb_vgpu::{Activity, Error, Launch, Schedule, limits};

use crate::support::{Driver, Host, kernels};

const SCHEDULES: [Schedule; 3] =
    [Schedule::Parallel, Schedule::Deterministic { seed: 0 }, Schedule::Deterministic { seed: 5 }];

pub fn tests() -> Vec<Test> {
    tests![
        every_thread_runs_once,
        resident_groups_that_wait_for_each_other_all_progress,
        a_queue_that_spins_lets_another_run,
        a_seed_decides_the_order,
        kernels_print_and_allocate,
        impossible_launches_are_refused,
    ]
}

fn every_thread_runs_once() -> Result<()> {
    for schedule in SCHEDULES {
        let host = Host::new(schedule)?;
        let out = host.buffer(1)?;
        let launch = Launch { grid: [31, 9, 5], block: [7, 5, 3], ..host.launch("count", [1, 1], out, 0)? };
        let pending = host.submit(0, launch)?;
        host.context.host_waits();
        pending.finish()?;
        assert_eq!(host.read(out, 1)?, [31 * 9 * 5 * 7 * 5 * 3]);
    }
    Ok(())
}

fn resident_groups_that_wait_for_each_other_all_progress() -> Result<()> {
    let groups = limits::RESIDENT_WAVES / 16;
    for schedule in SCHEDULES {
        let host = Host::new(schedule)?;
        let done = host.buffer(groups.into())?;
        host.start("wait_for_next_group", [groups, 1024], done, 0)?.finish()?;
        assert_eq!(host.read(done, groups as usize)?, vec![1; groups as usize]);
    }
    Ok(())
}

fn a_queue_that_spins_lets_another_run() -> Result<()> {
    for schedule in SCHEDULES {
        let host = Host::new(schedule)?;
        let flag = host.buffer(1)?;
        let waiter = host.start("wait_for_flag", [1, 192], flag, 0)?;
        let activities = || host.gpu.waves().iter().map(|wave| wave.activity).collect::<Vec<_>>();
        while activities() != [Activity::AtBarrier, Activity::Spinning, Activity::AtBarrier] {
            std::thread::yield_now();
        }
        host.submit(1, host.launch("count", [1, 1], flag, 0)?)?.finish()?;
        waiter.finish()?;
    }
    Ok(())
}

fn a_seed_decides_the_order() -> Result<()> {
    let result = |seed| {
        // The debugger keeps the first launch from beginning alone, however long this thread is kept waiting.
        let (host, mut driver) = Driver::new(&kernels())?;
        host.gpu.set_schedule(Schedule::Deterministic { seed });
        let data = host.buffer(16 + 512)?;
        let launches = [0, 1, 0].map(|queue| host.submit(queue, host.launch("mingle", [4, 128], data, 3)?));
        host.context.host_waits();
        for pending in launches {
            assert!(driver.run_out(&pending?)?.is_ok());
        }
        host.read(data, 16 + 512)
    };
    for seed in [0, 1] {
        assert_eq!(result(seed)?, result(seed)?);
        assert_ne!(result(seed)?, result(2)?);
    }
    Ok(())
}

fn kernels_print_and_allocate() -> Result<()> {
    let host = Host::new(Schedule::Parallel)?;
    host.start("greet", [1, 64], 0, -3)?.finish()?;
    let line = |thread| format!("a greeting that needs several packets -3 from {thread}: 0.5\n");
    assert_eq!(host.printed()?, line(0) + &line(1));

    let out = host.buffer(256)?;
    // The device library cuts small blocks from slabs, and asks the host for each large one.
    for (shape, size) in [([2, 128], 10), ([1, 2], 2000)] {
        host.start("use_heap", shape, out, size)?.finish()?;
        let threads = (shape[0] * shape[1]) as usize;
        assert_eq!(host.read(out, threads)?, vec![size * (size - 1) / 2; threads]);
    }
    Ok(())
}

fn impossible_launches_are_refused() -> Result<()> {
    let host = Host::new(Schedule::Parallel)?;
    let fine = host.launch("count", [1, 64], 0, 0)?;
    for launch in [
        Launch { grid: [0, 1, 1], ..fine.clone() },
        Launch { block: [33, 32, 1], ..fine.clone() },
        Launch { grid: [u32::MAX; 3], ..fine.clone() },
        Launch { dynamic_shared: fine.kernel.object.chip().local_size() + 1, ..fine.clone() },
        Launch { grid: [limits::RESIDENT_WAVES + 1, 1, 1], cooperative: true, ..fine.clone() },
    ] {
        assert!(matches!(launch.validate(None), Err(Error::Launch(_))), "{launch:?}");
    }
    Ok(fine.validate(None)?)
}
