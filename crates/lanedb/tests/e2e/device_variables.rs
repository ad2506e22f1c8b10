//! What lanedb shows of a kernel's variables is what the kernel itself stores, or `<optimized out>`.

use std::process::Command;

use lanedb_testkit::{Architecture, Compiler, Result, Test, Variant, capture, ensure};

use crate::support::{LANEDB, program};

const VARIABLES: [&str; 13] = [
    "count",
    "lane_value",
    "pair.index",
    "uniform",
    "turn",
    "byte",
    "narrow",
    "odd",
    "wide",
    "pair.weight",
    "total",
    "precise",
    "pointer",
];

pub fn tests() -> Vec<Test> {
    let test = |variant| Test::new(format!("device_variables::{variant}"), move || agree_with_memory(variant));
    Variant::matrix(&Compiler::HIP, &Architecture::ALL, &[0, 2]).into_iter().map(test).collect()
}

fn agree_with_memory(variant: Variant) -> Result<()> {
    let built = program("witness.hip").variant(variant);
    // In the second wave, on the second turn of the loop.
    let stop =
        format!("break witness.hip:{} if threadIdx.x >= 64 && seen[threadIdx.x].turn == 1", built.line("written")?);
    let mut command = Command::new(LANEDB);
    command.args(["-q", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", &stop, "-ex", "run"]);
    for variable in VARIABLES {
        let member = variable.trim_start_matches("pair.");
        command.args(["-ex", &format!("print -lanes {variable} == seen[threadIdx.x].{member}")]);
    }
    let output = capture(command.arg(built.build()?))?.success()?;
    let answers: Vec<_> = output.lines().filter(|line| line.starts_with("lane")).collect();
    let agreeing = answers.iter().filter(|answer| **answer == "lanes 0-63: true").count();
    let lost = answers.iter().filter(|answer| **answer == "lanes 0-63: <optimized out>").count();
    ensure!(agreeing + lost == VARIABLES.len(), "some of {VARIABLES:?} are wrong:\n{output}");
    let least = match (variant.level, variant.compiler) {
        (0, _) => VARIABLES.len(),
        (_, Compiler::Amd) => 9,
        // Upstream LLVM describes only `total`, and `count` is among the kernel's arguments.
        _ => 2,
    };
    ensure!(agreeing >= least, "only {agreeing} of {VARIABLES:?} can be read:\n{output}");
    Ok(())
}
