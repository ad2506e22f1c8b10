//! What a large grid costs: under a breakpoint whose condition is never true, with its waves stopped, and as it grows.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "grid",
    summary: "An -O0 kernel of 4 million threads. A false condition should add at most half, listing 8,000 stopped \
              waves a second, and ten times the threads should take ten times as long and no more memory than their \
              buffer.",
    needs: &[&needs::HIP],
    run,
};

const GROUPS: u32 = 1 << 14;

/// A command that prints the time, for [`figures`].
pub const CLOCK: &str = "shell date +'clock %s.%N'";

pub fn program() -> Program {
    Program::new("xtask/src/bench/grid.hip")
}

/// The numbers on the lines of `output` that start with `label`.
pub fn figures(output: &str, label: &str) -> Vec<f64> {
    output.lines().filter_map(|line| line.strip_prefix(label)?.trim().parse().ok()).collect()
}

/// Has `debugger` run `commands` on the program that is given next.
pub fn batch(mut debugger: Command, commands: &[&str]) -> Command {
    debugger.args(["-nx", "-batch", "-ex", "set breakpoint pending on"]);
    debugger.args(commands.iter().flat_map(|command| ["-ex", command])).arg("--args");
    debugger
}

/// The kernel's milliseconds and lanedb's peak MiB, from the best of some runs.
fn cost(mut command: Command, groups: u32) -> Result<(f64, f64)> {
    command.arg(program().build()?).args([&groups.to_string(), "1"]);
    let mut best = (f64::INFINITY, 0.0);
    for _ in 0..3 {
        let run = measure(1, &mut command)?;
        let seconds = figures(&run.output, "seconds").pop().with_context(|| format!("it printed:\n{}", run.output))?;
        best = (best.0.min(seconds * 1e3), run.own_peak_mib);
    }
    Ok(best)
}

/// How many waves stop at a breakpoint, and the milliseconds that `info threads` takes for them.
fn listing(bench: &Harness) -> Result<(usize, f64)> {
    let breakpoint = format!("break grid.hip:{} if rounds > 0", program().line("store")?);
    let mut command = batch(bench.lanedb(), &[&breakpoint, "run", CLOCK, "info threads", CLOCK]);
    let output = measure(1, command.arg(program().build()?).args([&GROUPS.to_string(), "1"]))?.output;
    let (waves, clocks) = (output.matches("AMDGPU Wave").count(), figures(&output, "clock"));
    ensure!(waves >= 8000 && clocks.len() == 2, "it listed {waves} waves, in:\n{output:.2000}");
    Ok((waves, (clocks[1] - clocks[0]) * 1e3))
}

fn run(bench: &Harness) -> Result<()> {
    let (plain, _) = cost(batch(bench.lanedb(), &["run"]), GROUPS)?;
    for condition in ["i == -1", "blockIdx.x == 99999 && threadIdx.x == 70", "state == 7 && out[i] > rounds"] {
        let breakpoint = format!("break grid.hip:{} if {condition}", program().line("store")?);
        let (time, _) = cost(batch(bench.lanedb(), &[&breakpoint, "run"]), GROUPS)?;
        bench.compare(&format!("if {condition}"), "ms", time, ("no breakpoint", plain));
    }

    let (waves, time) = listing(bench)?;
    bench.compare(&format!("info threads with {waves} stopped waves"), "ms", time, ("the aim", 1e3));

    let exec = |groups: u32| -> Result<(f64, f64)> {
        let mut command = bench.lanedb();
        command.arg("exec");
        let buffer = f64::from(groups) / 1024.0;
        cost(command, groups).map(|(time, peak)| (time, peak - buffer))
    };
    let (small, large) = (exec(GROUPS)?, exec(10 * GROUPS)?);
    bench.compare("time of 40 million threads", "ms", large.0, ("4 million", small.0));
    bench.compare("memory beyond their buffer", "MiB", large.1, ("4 million", small.1));
    Ok(())
}
