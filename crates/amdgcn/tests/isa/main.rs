//! Tests of the instruction set on single waves. LLVM assembles their code, and is the oracle for encodings.

mod compiler;
mod control;
mod decoder;
mod encodings;
mod groups;
mod handlers;
mod llvm;
mod modes;
mod rdna;
mod rdna_formats;
mod rig;
mod taint;

fn main() {
    lanedb_testkit::run_tests(
        [
            decoder::tests(),
            handlers::tests(),
            compiler::tests(),
            control::tests(),
            modes::tests(),
            rdna::tests(),
            taint::tests(),
        ]
        .into_iter()
        .flatten(),
    )
}
