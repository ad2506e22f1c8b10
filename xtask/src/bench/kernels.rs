//! How fast the virtual GPU runs kernels, beside plain C++ and two other ways to run a kernel on a CPU.

use std::process::Command;

use anyhow::{Result, bail};
use lanedb_testkit::{Architecture, Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "kernels",
    summary: "Five kernels on all cores, over the same work in C++ on one. At -O2 the geometric mean should be under 3.",
    needs: &[&needs::HIP, &needs::POCL, &needs::OCLGRIND],
    run,
};

fn run(bench: &Harness) -> Result<()> {
    // Unoptimized kernels run for long enough to need no second round.
    for (architecture, level, rounds) in
        [(Architecture::Gfx942, 2, "5"), (Architecture::Gfx90a, 2, "5"), (Architecture::Gfx942, 0, "1")]
    {
        let program = Program::new("xtask/src/bench/kernels.hip").architecture(architecture).level(level).build()?;
        let variant = format!("{} -O{level}", architecture.name());
        let times = report(bench, &variant, bench.lanedb().arg("exec").arg(program).arg(rounds))?;
        let mean = |side: usize| times.iter().map(|pair| pair[side]).product::<f64>().powf(1.0 / times.len() as f64);
        bench.compare(&format!("geometric mean, {variant}"), "ms", mean(0), ("C++", mean(1)));
    }

    let product = Program::new("xtask/src/bench/product.cpp").level(2).flags(["-lOpenCL"]).build()?;
    report(bench, "PoCL, not lanedb", Command::new(&product).args(["512", "5"]).env("OCL_ICD_VENDORS", "pocl.icd"))?;
    report(bench, "Oclgrind, not lanedb, side 256", Command::new("oclgrind").arg(&product).args(["256", "1"]))?;
    Ok(())
}

/// Runs a program that prints a kernel's name and two times on each line. Shows those, and gives them in milliseconds.
fn report(bench: &Harness, variant: &str, command: &mut Command) -> Result<Vec<[f64; 2]>> {
    let row = |line: &str| {
        let [name, kernel, plain] = line.split(' ').collect::<Vec<_>>()[..] else { bail!("it printed {line}") };
        let [kernel, plain] = [kernel.parse::<f64>()? * 1e3, plain.parse::<f64>()? * 1e3];
        bench.compare(&format!("{name}, {variant}"), "ms", kernel, ("C++", plain));
        Ok([kernel, plain])
    };
    measure(1, command)?.output.lines().map(row).collect()
}
