//! What the HIP runtime costs: starting, launching and copying.

use std::process::Command;

use anyhow::{Result, bail};
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "runtime",
    summary: "A program with one tiny kernel, which should start and end within 50 ms; launches; copies.",
    needs: &[&needs::HIP],
    run,
};

const NO_GPU: &str = "#include <iostream>\nint main() {}\n";

fn run(bench: &Harness) -> Result<()> {
    let program = Program::new("xtask/src/bench/runtime.hip").level(2).build()?;
    let plain = measure(20, &mut Command::new(Program::from_text("empty.cpp", NO_GPU).build()?))?;
    let peer = ("empty C++ program", plain.seconds * 1e3);
    let tiny = measure(20, bench.lanedb().arg("exec").arg(&program))?;
    bench.compare("a tiny program", "ms", tiny.seconds * 1e3, peer);
    // Without the socket it starts a server of its own, as under `lanedb env`.
    let nested = measure(20, bench.lanedb().args(["exec", "env", "-u", "LANEDB_SOCKET"]).arg(&program))?;
    bench.compare("the same, starting its own server", "ms", nested.seconds * 1e3, peer);

    for line in measure(1, bench.lanedb().arg("exec").arg(&program).arg("all"))?.output.lines() {
        let [what, ours, peer, theirs] = line.split('|').collect::<Vec<_>>()[..] else { bail!("it printed {line}") };
        bench.compare(what, "us", ours.parse()?, (peer, theirs.parse()?));
    }
    Ok(())
}
