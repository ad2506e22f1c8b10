//! `cargo xtask bench`. A benchmark is one file here, and one row of [`ALL`].

mod check;
mod condition;
mod cuda;
mod grid;
mod kernels;
mod large;
mod numba;
mod opencl;
mod ranks;
mod reverse;
mod runtime;
mod startup;
mod threads;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanedb_testkit::needs::{Need, Source};

const ALL: &[Benchmark] = &[
    startup::BENCHMARK,
    large::BENCHMARK,
    condition::BENCHMARK,
    numba::BENCHMARK,
    runtime::BENCHMARK,
    threads::BENCHMARK,
    kernels::BENCHMARK,
    grid::BENCHMARK,
    reverse::BENCHMARK,
    check::BENCHMARK,
    opencl::BENCHMARK,
    ranks::BENCHMARK,
    cuda::BENCHMARK,
];

/// A set of measurements of lanedb, each beside a peer's from the same run.
struct Benchmark {
    name: &'static str,
    summary: &'static str,
    /// Installed before it runs.
    needs: &'static [&'static Need],
    run: fn(&Harness) -> Result<()>,
}

/// What a benchmark measures with and reports to.
struct Harness {
    /// The release build.
    binary: PathBuf,
}

impl Harness {
    fn lanedb(&self) -> Command {
        Command::new(&self.binary)
    }

    /// Prints lanedb's figure, a peer's name and figure, and the first over the second.
    fn compare(&self, what: &str, unit: &str, ours: f64, (peer, theirs): (&str, f64)) {
        println!("  {what:<50}{ours:>10.3} {unit:<4}{theirs:>10.3} {unit:<4}{peer:<20} ratio {:.3}", ours / theirs);
    }
}

pub fn run_all() -> Result<()> {
    let bench = Harness { binary: crate::build_release()? };
    let failures = ALL.iter().filter_map(|benchmark| perform(benchmark, &bench).err());
    let count = failures.inspect(|error| eprintln!("  {error:#}")).count();
    ensure!(count == 0, "{count} of {} benchmarks failed.", ALL.len());
    Ok(())
}

pub fn run_one(name: &str) -> Result<()> {
    let known = || ALL.iter().map(|benchmark| format!("\n  {:<12}{}", benchmark.name, benchmark.summary));
    let benchmark = ALL.iter().find(|benchmark| benchmark.name == name);
    let benchmark = benchmark.with_context(|| format!("The benchmarks are:{}", known().collect::<String>()))?;
    perform(benchmark, &Harness { binary: crate::build_release()? })
}

fn perform(benchmark: &Benchmark, bench: &Harness) -> Result<()> {
    println!("\n{}: {}", benchmark.name, benchmark.summary);
    for need in benchmark.needs {
        if let (Source::Machine { what, .. }, false) = (&need.source, need.is_installed()) {
            println!("  skipped: needs {what}");
            return Ok(());
        }
        need.install()?;
    }
    (benchmark.run)(bench)
}
