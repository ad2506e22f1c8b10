//! What recording costs, and how long a step back takes.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::grid::{self, CLOCK, batch, figures};
use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "reverse",
    summary: "Recording should cost at most twice an exec on one core, and a step back 100 ms after any run.",
    needs: &[&needs::HIP],
    run,
};

const KERNELS: [&str; 5] = ["axpy", "matmul", "reduce", "collatz", "blur"];
const STEPS: usize = 20;

fn run(bench: &Harness) -> Result<()> {
    let program = Program::new("xtask/src/bench/kernels.hip").level(2).build()?;
    let mut one_core = Command::new("taskset");
    one_core.args(["-c", "0"]).arg(&bench.binary).arg("exec");
    let [plain, recorded] = [one_core, batch(bench.lanedb(), &["record", "run"])].map(|mut command| {
        let output = measure(1, command.arg(&program).arg("3"))?.output;
        let time = |kernel| output.lines().find_map(|line| line.strip_prefix(kernel)?.split(' ').nth(1)?.parse().ok());
        let times: Vec<f64> = KERNELS.into_iter().filter_map(time).collect();
        ensure!(times.len() == KERNELS.len(), "it printed:\n{output}");
        Ok(times)
    });
    let with_total = |times: Vec<f64>| times.iter().copied().chain([times.iter().sum()]).collect::<Vec<_>>();
    let pairs = with_total(recorded?).into_iter().zip(with_total(plain?));
    for (kernel, (recorded, plain)) in KERNELS.iter().chain(&["all five"]).zip(pairs) {
        bench.compare(&format!("recording {kernel}"), "ms", recorded * 1e3, ("exec on one core", plain * 1e3));
    }

    let program = Program::new("xtask/src/bench/managed.hip").level(2).build()?;
    let milliseconds = |kind| -> Result<f64> {
        let output = measure(5, batch(bench.lanedb(), &["record", "run"]).arg(&program).arg(kind))?.output;
        ensure!(output.contains("exited normally"), "it printed:\n{output}");
        Ok(figures(&output, "seconds").iter().sum::<f64>() * 1e3)
    };
    bench.compare(
        "recording 4 MB of managed memory",
        "ms",
        milliseconds("managed")?,
        ("device memory", milliseconds("device")?),
    );

    let short = slowest_step(bench, 1, 100)?;
    for (what, groups, rounds) in [("one group's 500,000 rounds", 1, 500_000), ("256 groups' 3,000 rounds", 256, 3_000)]
    {
        let what = format!("step back after {what}");
        bench.compare(&what, "ms", slowest_step(bench, groups, rounds)?, ("after 100 rounds", short));
    }
    Ok(())
}

/// The most milliseconds that any of some steps back takes, from the end of an unoptimized kernel's last wave.
fn slowest_step(bench: &Harness, groups: u32, rounds: u32) -> Result<f64> {
    let breakpoint = format!("tbreak grid.hip:{} if i == {}", grid::program().line("store")?, 256 * groups - 1);
    let commands = [&["record", &breakpoint, "run", CLOCK][..], &["reverse-step", CLOCK].repeat(STEPS)].concat();
    let mut command = batch(bench.lanedb(), &commands);
    let output =
        measure(1, command.arg(grid::program().build()?).args([groups, rounds].map(|n| n.to_string())))?.output;
    let clocks = figures(&output, "clock");
    ensure!(clocks.len() == STEPS + 1 && output.contains("@loop"), "it printed:\n{output}");
    Ok(clocks.windows(2).map(|pair| (pair[1] - pair[0]) * 1e3).fold(0.0, f64::max))
}
