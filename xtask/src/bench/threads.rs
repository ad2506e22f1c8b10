//! How the processor time of launching grows with the host's threads.

use anyhow::Result;
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "threads",
    summary: "500 host threads that each launch and wait 200 times should take at most 12 times the CPU time of 50.",
    needs: &[&needs::HIP],
    run,
};

fn run(bench: &Harness) -> Result<()> {
    let program = Program::new("xtask/src/bench/threads.hip").level(2).build()?;
    let ways =
        [("own", "a stream each"), ("null", "all in the null stream"), ("device", "each waiting for the device")];
    for (way, what) in ways {
        let cost = |threads| measure(3, bench.lanedb().arg("exec").arg(&program).args([threads, way]));
        bench.compare(what, "s", cost("500")?.cpu_seconds, ("50 threads", cost("50")?.cpu_seconds));
    }
    Ok(())
}
