//! The compilers that the other tests rely on really differ as they should.

use lanedb_testkit::{Architecture, Compiler, Result, Test, Variant, ensure, tests};

use crate::support::program;

pub fn tests() -> Vec<Test> {
    tests![each_hip_variant_has_its_own_architecture_and_dwarf]
}

fn each_hip_variant_has_its_own_architecture_and_dwarf() -> Result<()> {
    for variant in Variant::matrix(&Compiler::HIP, &Architecture::ALL, &[0]) {
        let executable = std::fs::read(program("reduce.hip").variant(variant).build()?)?;
        let holds = |text: &str| executable.windows(text.len()).any(|window| window == text.as_bytes());
        ensure!(holds(&format!("amdhsa--{}", variant.architecture.name())), "{variant} has no code for its GPU");
        // Only AMD's back end describes call frames, and it marks them with this augmentation.
        ensure!(holds("[llvm:v0.0]") == (variant.compiler == Compiler::Amd), "{variant} has the wrong call frames");
    }
    Ok(())
}
