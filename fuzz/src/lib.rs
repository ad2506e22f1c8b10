//! What is done with an arbitrary input, for each parser.
//!
//! A target is a module with `run`, which panics if it finds a fault, and `seeds`, which makes valid inputs from the
//! test programs. No input can start a program, write a file or signal a process.

pub mod bundle;
pub mod call_frames;
pub mod commands;
pub mod dap;
pub mod elf;
pub mod expression;
pub mod forge;
pub mod instruction;
pub mod location;
mod noise;
mod samples;
mod survey;
pub mod types;
pub mod wire;

use lanedb_testkit::Result;

pub use noise::scramble;

/// One parser under test.
pub struct Target {
    /// Its module and its program.
    pub name: &'static str,
    /// Makes its first inputs.
    pub seeds: fn() -> Result<Vec<Vec<u8>>>,
    /// How many damaged seeds the tests try, which is about a second's worth.
    pub rounds: usize,
}

/// Every target.
pub const TARGETS: [Target; 10] = [
    Target { name: "bundle", seeds: bundle::seeds, rounds: 500 },
    Target { name: "call_frames", seeds: call_frames::seeds, rounds: 300 },
    Target { name: "commands", seeds: commands::seeds, rounds: 300 },
    Target { name: "dap", seeds: dap::seeds, rounds: 200 },
    Target { name: "elf", seeds: elf::seeds, rounds: 60 },
    Target { name: "expression", seeds: expression::seeds, rounds: 500 },
    Target { name: "instruction", seeds: instruction::seeds, rounds: 500 },
    Target { name: "location", seeds: location::seeds, rounds: 1000 },
    Target { name: "types", seeds: types::seeds, rounds: 200 },
    Target { name: "wire", seeds: wire::seeds, rounds: 2000 },
];

#[cfg(fuzzing)]
pub use libfuzzer_sys::fuzz_target;

/// A target's program. cargo-fuzz builds a fuzzer, and any other build [`replay`]s files.
#[macro_export]
macro_rules! program {
    ($run:path) => {
        #[cfg(fuzzing)]
        $crate::fuzz_target!(init: $crate::catch_stack_overflows(), |input: &[u8]| $run(input));

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            $crate::replay($run)
        }
    };
}

/// Gives signal handlers a stack of their own. With no sanitizer to do so, libFuzzer would die without saving the input.
pub fn catch_stack_overflows() {
    let stack = vec![0_u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: the memory is never freed, and nothing else uses it.
    unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
}

/// Gives `run` each file on the command line. The last name printed is the one to blame for a crash, a hang, or
/// the use of over 1 GiB.
pub fn replay(run: fn(&[u8])) -> std::io::Result<()> {
    for path in std::env::args_os().skip(1) {
        println!("{}", path.display());
        run(&std::fs::read(path)?);
        let peak = peak_mebibytes(&std::fs::read_to_string("/proc/self/status")?);
        assert!(peak.is_some_and(|peak| peak < 1024), "it took {peak:?} MiB");
    }
    Ok(())
}

fn peak_mebibytes(status: &str) -> Option<u64> {
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
}
