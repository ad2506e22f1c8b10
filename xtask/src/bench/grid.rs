//! What a large grid costs: under a breakpoint whose condition is never true, and as it grows.

use std::process::Command;

use anyhow::{Context, Result};
use lanedb_testkit::{Program, measure, needs};

use super::{Bench, Benchmark};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "grid",
    summary: "An -O0 kernel of 4 million threads. A false condition should add at most half, and ten times the threads \
              should take ten times as long and no more memory than their buffer.",
    needs: &[&needs::HIP],
    run,
};

const GROUPS: u32 = 1 << 14;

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

fn run(bench: &Bench) -> Result<()> {
    let (plain, _) = cost(batch(bench.lanedb(), &["run"]), GROUPS)?;
    for condition in ["i == -1", "blockIdx.x == 99999 && threadIdx.x == 70", "state == 7 && out[i] > rounds"] {
        let breakpoint = format!("break grid.hip:{} if {condition}", program().line("store")?);
        let (time, _) = cost(batch(bench.lanedb(), &[&breakpoint, "run"]), GROUPS)?;
        bench.compare(&format!("if {condition}"), "ms", time, ("no breakpoint", plain));
    }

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
