//! What a breakpoint on the host costs each time that its condition is false, beside GDB.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::{Bench, Benchmark};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "condition",
    summary: "A host breakpoint in a C loop, whose condition holds only in the last round.",
    needs: &[&needs::GCC, &needs::GDB],
    run,
};

const HITS: u32 = 20_000;

const SOURCE: &str = "int main(void) {
  volatile long total = 0;
  for (int i = 0; i < 1000000; i++)
    total += i;
}
";

fn run(bench: &Bench) -> Result<()> {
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
    let microseconds = |debugger: &dyn Fn() -> Command| -> Result<f64> {
        Ok((seconds(debugger(), HITS)? - seconds(debugger(), 0)?) * 1e6 / f64::from(HITS))
    };
    let (ours, gdb) = (microseconds(&|| bench.lanedb())?, microseconds(&|| Command::new("gdb"))?);
    bench.compare("a false hit", "µs", ours, ("GDB", gdb));
    Ok(())
}
