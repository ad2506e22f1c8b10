//! Compiled kernels give the results that the same functions give on the host.

use std::process::Command;

use lanedb_testkit::Architecture::{Gfx90a, Gfx942};
use lanedb_testkit::Compiler::{Amd, Upstream};
use lanedb_testkit::{Program, Result, Test, Variant, capture, ensure};

use crate::support::{LANEDB, program};

/// Every level of optimization, and every pair of a compiler and an architecture.
const VARIANTS: [Variant; 4] = [
    Variant { compiler: Amd, architecture: Gfx90a, level: 0 },
    Variant { compiler: Upstream, architecture: Gfx942, level: 1 },
    Variant { compiler: Amd, architecture: Gfx942, level: 2 },
    Variant { compiler: Upstream, architecture: Gfx90a, level: 3 },
];

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for (variant, seed) in VARIANTS.into_iter().zip(1..) {
        let written =
            ["arithmetic", "library", "lanes"].map(|name| (name, program(&format!("instructions/{name}.hip"))));
        let generated = program("instructions/generated.hip").flags([format!("-DSEED={seed}")]);
        for (name, program) in written.into_iter().chain([("generated", generated)]) {
            tests.push(Test::new(format!("instructions::{name}::{variant}"), move || {
                agrees(program.clone().variant(variant))
            }));
        }
    }
    tests
}

fn agrees(program: Program) -> Result<()> {
    let executable = program.flags(["-g0"]).build()?;
    let output = capture(Command::new(LANEDB).arg("exec").arg(executable))?.success()?;
    ensure!(output == "ok\n", "{output}");
    Ok(())
}
