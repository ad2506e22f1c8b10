//! What all checks together cost.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "check",
    summary: "What checking costs beside an exec on one core. It should take at most 10 times the buffers in memory.",
    needs: &[&needs::HIP],
    run,
};

/// The two device buffers of `kernels.hip`.
const BUFFERS_MIB: f64 = 32.0;

fn run(bench: &Harness) -> Result<()> {
    let program = Program::new("xtask/src/bench/kernels.hip").level(2).build()?;
    let on_one_core = |subcommand| {
        measure(1, Command::new("taskset").args(["-c", "0"]).arg(&bench.binary).arg(subcommand).arg(&program).arg("3"))
    };
    let (checked, plain) = (on_one_core("check")?, on_one_core("exec")?);
    let (ours, theirs) = (times(&checked.output), times(&plain.output));
    ensure!(!ours.is_empty() && ours.len() == theirs.len(), "they printed:\n{}{}", checked.output, plain.output);
    let peer = "exec on one core";
    for (&(kernel, ours), &(_, theirs)) in ours.iter().zip(&theirs) {
        bench.compare(kernel, "ms", ours, (peer, theirs));
    }
    let total = |times: &[(&str, f64)]| times.iter().map(|(_, time)| time).sum();
    bench.compare("all kernels", "ms", total(&ours), (peer, total(&theirs)));
    bench.compare("the whole program", "s", checked.seconds, (peer, plain.seconds));
    bench.compare("lanedb's peak memory", "MiB", checked.own_peak_mib, ("device buffers", BUFFERS_MIB));
    Ok(())
}

/// Each kernel's name and milliseconds.
pub fn times(output: &str) -> Vec<(&str, f64)> {
    let rows = output.lines().filter_map(|line| line.split_once(' '));
    rows.filter_map(|(name, times)| Some((name, times.split(' ').next()?.parse::<f64>().ok()? * 1e3))).collect()
}
