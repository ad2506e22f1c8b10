//! Compiled code that tests a breakpoint's condition stops just as often as the interpreter does.

use std::process::Command;

use lanedb_testkit::{Architecture, Compiler, Result, Test, Variant, capture, ensure};

use crate::support::{LANEDB, program};

/// Each holds seldom, in one launch of `hot_conditions.hip` or in both.
const CONDITIONS: [&str; 12] = [
    "i == 10000 || round == 90 && i == 200",
    "blockIdx.x == 99 && threadIdx.x == 23 && threadIdx.y == 4",
    "round == 77 && threadIdx.y == 3 && threadIdx.x == blockDim.x - 1",
    "$_lane == 9 && round == 99",
    "wide == -4096LL * 9000 * 9000 || wide == -4096LL * 130 * 130 - 80",
    "small == -128 && (i > 11000 || round > 97)",
    "half * 2 == 10001 || half > 218.25f && round > 9",
    "(state >> 22 ^ 5) == 100 && round > 50",
    "i - 11990 >= 0 && i % 7 == 0",
    "round == 60 && out[i] != 1",
    "i % 5011 == 5010 && round == 0",
    "(unsigned short)(i * 7) < 8 && i << 1 > 300",
];

pub fn tests() -> Vec<Test> {
    let variants = [(Architecture::Gfx1100, 0), (Architecture::Gfx90a, 0), (Architecture::Gfx942, 1)];
    let variants = variants.map(|(architecture, level)| Variant { compiler: Compiler::Amd, architecture, level });
    variants.map(|variant| Test::new(format!("hot_conditions::{variant}"), move || hits_agree(variant))).into()
}

fn hits_agree(variant: Variant) -> Result<()> {
    let source = program("hot_conditions.hip");
    let (line, executable) = (source.line("store")?, source.variant(variant).build()?);
    // Optimized code has lost the other variables.
    let conditions = if variant.level == 0 { &CONDITIONS[..] } else { &CONDITIONS[..4] };
    let hits = |patience: &str| -> Result<Vec<String>> {
        let mut command = Command::new(LANEDB);
        command.env("LANEDB_COMPILE_AFTER", patience).args(["-nx", "-batch", "-ex", "set breakpoint pending on"]);
        for condition in conditions {
            let commands = [
                &format!("break hot_conditions.hip:{line} if {condition}"),
                "ignore $bpnum 99999",
                "run",
                "info breakpoints",
                "delete",
            ];
            command.args(commands.iter().flat_map(|command| ["-ex", command]));
        }
        let output = capture(command.arg(&executable))?.stdout;
        Ok(output.lines().filter(|line| line.contains("already hit")).map(str::to_owned).collect())
    };
    let (compiled, interpreted) = (hits("2")?, hits("never")?);
    ensure!(compiled == interpreted && compiled.len() == conditions.len(), "{compiled:?}\n{interpreted:?}");
    Ok(())
}
