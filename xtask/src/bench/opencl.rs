//! `lanedb check` on OpenCL kernels, beside Oclgrind with its race check.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Compiler, Program, measure, needs};

use super::check::times;
use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "opencl",
    summary: "All checks should take at most 0.01 of the time that Oclgrind takes with --data-races.",
    needs: &[&needs::HIP, &needs::POCL, &needs::OCLGRIND],
    run,
};

fn run(bench: &Harness) -> Result<()> {
    // At the smaller size much of lanedb's time is what each kernel costs once.
    [128, 256].into_iter().try_for_each(|side| compare(bench, side))
}

fn compare(bench: &Harness, side: u32) -> Result<()> {
    let row = |what: &str| format!("{what}, side {side}");
    let program = Program::new("crates/lanedb/tests/programs/opencl/everyday.c")
        .compiler(Compiler::Gcc)
        .flags(["-lOpenCL", &format!("-DSIDE={side}")])
        .build()?;
    // Oclgrind's race check uses one thread, however many it is given.
    let peer = measure(1, Command::new("oclgrind").arg("--data-races").arg(&program))?;
    let checked = measure(3, bench.lanedb().arg("check").arg(&program))?;
    let alone = measure(3, Command::new("taskset").args(["-c", "0"]).arg(&bench.binary).arg("check").arg(&program))?;
    let (ours, theirs) = (times(&checked.output), times(&peer.output));
    ensure!(!ours.is_empty() && ours.len() == theirs.len(), "they printed:\n{}{}", checked.output, peer.output);
    for (&(kernel, ours), &(_, theirs)) in ours.iter().zip(&theirs) {
        bench.compare(&row(kernel), "ms", ours, ("Oclgrind", theirs));
    }
    let total = |times: &[(&str, f64)]| times.iter().map(|(_, time)| time).sum();
    bench.compare(&row("all kernels"), "ms", total(&ours), ("Oclgrind", total(&theirs)));
    bench.compare(&row("all kernels, on one core"), "ms", total(&times(&alone.output)), ("Oclgrind", total(&theirs)));
    bench.compare(&row("the whole program"), "s", checked.seconds, ("Oclgrind", peer.seconds));
    Ok(())
}
