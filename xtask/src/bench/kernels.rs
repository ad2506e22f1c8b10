//! How fast the virtual GPU runs kernels, beside plain C++ and beside PoCL, which compiles them for the CPU.

use std::process::Command;

use anyhow::{Result, bail, ensure};
use lanedb_testkit::{Architecture, Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "kernels",
    summary: "Five kernels on all cores, over the same work in C++ on one. The geometric mean and the worst should be at \
              most 1 and 3 at -O2, 2 and 12 at -O0, and 8 and 60 under check.",
    needs: &[&needs::HIP, &needs::POCL],
    run,
};

/// What a program prints for a kernel.
struct Row {
    name: String,
    milliseconds: f64,
    /// Of its results.
    sum: f64,
    /// The milliseconds of the same work in C++, or 0.
    plain: f64,
}

fn run(bench: &Harness) -> Result<()> {
    use Architecture::{Gfx90a, Gfx942, Gfx1100};
    let on_gpu = |architecture, level, command: &[&str], rounds: &str| -> Result<Vec<Row>> {
        let program = Program::new("xtask/src/bench/kernels.hip").architecture(architecture).level(level).build()?;
        let rows = rows(bench.lanedb().args(command).arg(program).arg(rounds))?;
        let variant = format!("{} -O{level} {}", architecture.name(), command.join(" "));
        report(bench, &variant, &rows, ("C++", rows.iter().map(|row| row.plain).collect()));
        Ok(rows)
    };
    let times = |rows: &[Row]| rows.iter().map(|row| row.milliseconds).collect();
    let instinct = on_gpu(Gfx942, 2, &["exec"], "10")?;
    report(bench, "gfx1100", &on_gpu(Gfx1100, 2, &["exec"], "10")?, ("gfx942", times(&instinct)));
    on_gpu(Gfx90a, 2, &["exec"], "10")?;
    on_gpu(Gfx942, 0, &["exec"], "3")?;
    on_gpu(Gfx942, 2, &["check"], "3")?;
    on_gpu(Gfx942, 2, &["check", "--nan", "--leaks"], "3")?;

    let program = Program::new("xtask/src/bench/kernels_opencl.cpp").level(2).flags(["-lOpenCL"]).build()?;
    let pocl = rows(Command::new(program).arg("10").env("OCL_ICD_VENDORS", "pocl.icd"))?;
    ensure!(pocl.iter().map(|row| row.sum).eq(instinct.iter().map(|row| row.sum)), "PoCL's results differ");
    report(bench, "gfx942 -O2", &instinct, ("PoCL", times(&pocl)));
    Ok(())
}

fn rows(command: &mut Command) -> Result<Vec<Row>> {
    let row = |line: &str| {
        let [name, seconds, sum, ref plain @ ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("it printed {line}")
        };
        let plain = plain.first().map_or(Ok(0.0), |seconds| seconds.parse::<f64>())? * 1e3;
        Ok(Row { name: name.to_owned(), milliseconds: seconds.parse::<f64>()? * 1e3, sum: sum.parse()?, plain })
    };
    measure(1, command)?.output.lines().filter(|line| !line.starts_with("lanedb check")).map(row).collect()
}

/// Shows each kernel beside a peer's milliseconds, and then their geometric means.
fn report(bench: &Harness, variant: &str, rows: &[Row], (peer, theirs): (&str, Vec<f64>)) {
    let ours: Vec<f64> = rows.iter().map(|row| row.milliseconds).collect();
    for (row, &theirs) in rows.iter().zip(&theirs) {
        bench.compare(&format!("{}, {variant}", row.name), "ms", row.milliseconds, (peer, theirs));
    }
    let mean = |times: &[f64]| times.iter().product::<f64>().powf(1.0 / times.len() as f64);
    bench.compare(&format!("geometric mean, {variant}"), "ms", mean(&ours), (peer, mean(&theirs)));
}
