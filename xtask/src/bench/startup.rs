//! How soon a small host program stops, beside GDB.

use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Measurement, Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "startup",
    summary: "From the shell to a backtrace at main in a small C++ program.",
    needs: &[&needs::GCC, &needs::GDB],
    run,
};

const SOURCE: &str = "#include <iostream>\nint main() {\n  std::cout << 1;\n}\n";

fn run(bench: &Harness) -> Result<()> {
    let program = Program::from_text("small.cpp", SOURCE).build()?;
    let first_stop = |mut debugger: Command| -> Result<Measurement> {
        debugger.args(["-nx", "-batch", "-ex", "break main", "-ex", "run", "-ex", "backtrace"]).arg(&program);
        let run = measure(5, &mut debugger)?;
        ensure!(run.output.contains("#0  main () at small.cpp:3"), "it did not stop:\n{}", run.output);
        Ok(run)
    };
    let (ours, gdb) = (first_stop(bench.lanedb())?, first_stop(Command::new("gdb"))?);
    bench.compare("time", "s", ours.seconds, ("GDB", gdb.seconds));
    bench.compare("peak memory", "MiB", ours.peak_mib, ("GDB", gdb.peak_mib));
    Ok(())
}
