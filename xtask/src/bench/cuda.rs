//! Breakpoints on a real NVIDIA GPU, beside cuda-gdb.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "cuda",
    summary: "From the shell to a stop in a CUDA kernel, with a condition that holds in the last thread only.",
    needs: &[&needs::NVIDIA],
    run,
};

/// What is measured, the threads, the condition, the thread that stops, and how many runs to take the best of.
const CASES: [(&str, u32, &str, u32, u32); 3] = [
    ("first stop, 4,096 threads", 4096, "", 0, 5),
    ("a local, 65,536 threads", 65_536, "index == 65535", 65_535, 1),
    ("blockIdx and threadIdx, 1,048,576 threads", 1 << 20, "blockIdx.x == 4095 && threadIdx.x == 255", 1_048_575, 1),
];

fn run(bench: &Harness) -> Result<()> {
    let source = Program::new("crates/lanedb/tests/programs/cuda/many.cu");
    let (program, line) = (source.build()?, source.line("store")?);
    for (what, threads, condition, last, rounds) in CASES {
        // cuda-gdb takes a condition on a kernel's variables only once the kernel is loaded, so it is stopped at the
        // launch first.
        let time = |mut debugger: Command, commands: &[String]| -> Result<f64> {
            debugger.args(["-nx", "-batch"]).args(commands.iter().flat_map(|command| ["-ex", command]));
            debugger.args(["-ex", "print index", "--args"]).arg(&program).arg(threads.to_string());
            let run = measure(rounds, &mut debugger)?;
            ensure!(run.output.contains(&format!("$1 = {last}\n")), "it did not stop there:\n{}", run.output);
            Ok(run.seconds)
        };
        let stop = format!("break many.cu:{line}{}{condition}", if condition.is_empty() { "" } else { " if " });
        let direct = [stop.clone(), "run".into()];
        let after_launch = ["set cuda break_on_launch application".into(), "run".into(), stop, "continue".into()];
        let theirs = time(Command::new("cuda-gdb"), if condition.is_empty() { &direct } else { &after_launch })?;
        bench.compare(what, "s", time(bench.lanedb(), &direct)?, ("cuda-gdb", theirs));
    }
    Ok(())
}
