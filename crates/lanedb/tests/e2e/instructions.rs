//! Compiled kernels give the results that the same functions give on the host.

use std::process::Command;

use lanedb_testkit::Architecture::{Gfx90a, Gfx906, Gfx908, Gfx942, Gfx950, Gfx1030, Gfx1100, Gfx1201};
use lanedb_testkit::Compiler::{Amd, Upstream};
use lanedb_testkit::{Architecture, Compiler, Program, Result, Test, Variant, capture, ensure};

use crate::support::{LANEDB, program};

/// Every level of optimization, and every pair of a compiler and an architecture.
const VARIANTS: [Variant; 4] = [
    Variant { compiler: Amd, architecture: Gfx90a, level: 0 },
    Variant { compiler: Upstream, architecture: Gfx942, level: 1 },
    Variant { compiler: Amd, architecture: Gfx942, level: 2 },
    Variant { compiler: Upstream, architecture: Gfx90a, level: 3 },
];

/// The other families share most rows with those two, so each takes only some of the programs.
const OTHERS: [(&str, Compiler, Architecture, u8); 9] = [
    ("arithmetic", Upstream, Gfx1201, 2),
    ("radeon", Amd, Gfx1030, 2),
    ("radeon", Amd, Gfx1100, 2),
    ("radeon", Upstream, Gfx1201, 1),
    ("lanes", Amd, Gfx1100, 0),
    ("lanes", Upstream, Gfx1030, 2),
    ("lanes", Upstream, Gfx950, 2),
    ("lanes", Upstream, Gfx908, 1),
    ("lanes", Amd, Gfx906, 2),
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
    for (name, compiler, architecture, level) in OTHERS {
        let (program, variant) =
            (program(&format!("instructions/{name}.hip")), Variant { compiler, architecture, level });
        tests.push(Test::new(format!("instructions::{name}::{variant}"), move || {
            agrees(program.clone().variant(variant))
        }));
    }
    let wide = program("instructions/radeon.hip").architecture(Gfx1100).level(2).flags(["-mwavefrontsize64"]);
    tests.push(Test::new("instructions::radeon::in_waves_of_64", move || agrees(wide.clone())));
    tests
}

fn agrees(program: Program) -> Result<()> {
    let executable = program.flags(["-g0"]).build()?;
    let output = capture(Command::new(LANEDB).arg("exec").arg(executable))?.success()?;
    ensure!(output == "ok\n", "{output}");
    Ok(())
}
