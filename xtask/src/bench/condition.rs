//! What a breakpoint on the host costs each time that its condition is false, beside GDB.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "condition",
    summary: "A host breakpoint in a C loop, whose condition holds only in the last round.",
    needs: &[&needs::GCC, &needs::GDB],
    run,
};

/// Enough for each debugger to take far longer than it does to start.
const OUR_HITS: u32 = 50_000_000;
const GDB_HITS: u32 = 20_000;

const SOURCE: &str = "int main(void) {
  volatile long total = 0;
  for (int i = 0; i < 100000000; i++)
    total += i;
}
";

fn run(bench: &Harness) -> Result<()> {
    let program = Program::from_text("loop.c", SOURCE).build()?;
    let seconds = |mut debugger: Command, round: u32| -> Result<f64> {
        let breakpoint = format!("break loop.c:4 if i == {round}");
        let run = measure(
            3,
            debugger.args(["-nx", "-batch", "-ex", &breakpoint, "-ex", "run", "-ex", "print i"]).arg(&program),
        )?;
        ensure!(run.output.contains(&format!("$1 = {round}\n")), "it did not stop:\n{}", run.output);
        Ok(run.seconds)
    };
    let nanoseconds = |debugger: &dyn Fn() -> Command, hits: u32| -> Result<f64> {
        Ok((seconds(debugger(), hits)? - seconds(debugger(), 0)?) * 1e9 / f64::from(hits))
    };
    let (ours, gdb) = (nanoseconds(&|| bench.lanedb(), OUR_HITS)?, nanoseconds(&|| Command::new("gdb"), GDB_HITS)?);
    bench.compare("a false hit", "ns", ours, ("GDB", gdb));
    Ok(())
}
