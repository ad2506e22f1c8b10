//! Damaged executables and runaway stacks. lanedb may refuse or misread one, but must not crash, hang or eat memory.

use std::process::Command;

use lanedb_testkit::{Program, Result, Test, capture, ensure, tests};

use super::{rounds, victim};
use crate::support::LANEDB;

/// Commands that read most of what a file has. None runs it, as damaged code could do anything.
const COMMANDS: &[&str] = &[
    "break main",
    "break suffer if name != 0",
    "break victim.hip:40",
    "list scribble",
    "info line main",
    "list work",
    "info scope work",
    "info scope scribble",
    "ptype flags",
    "ptype/o struct termios",
    "print flags",
    "print sizeof(termios)",
    "disassemble /s suffer",
    "info functions s",
    "info variables f",
    "info types F",
    "shell grep VmHWM /proc/$PPID/status",
    "echo the end\\n",
];

pub fn tests() -> Vec<Test> {
    tests![damaged_executables_are_survived, a_backtrace_ends_at_its_limit]
}

/// A fixed sequence of numbers: xorshift.
struct Numbers(u64);

impl Numbers {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 as usize % limit
    }
}

/// Cuts the file short, or overwrites bytes in its header, in its section table or anywhere.
fn damaged(whole: &[u8], seed: usize) -> Vec<u8> {
    let (mut bytes, mut numbers) = (whole.to_vec(), Numbers(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(seed as u64 + 1)));
    let (region, edits) = match seed % 8 {
        0 => return whole[..numbers.below(whole.len())].to_vec(),
        1 => (16..800, 8),
        2 | 3 => (whole.len() - 2500..whole.len(), 20),
        _ => (0..whole.len(), 1 + numbers.below(whole.len() / 100)),
    };
    for _ in 0..edits {
        bytes[region.start + numbers.below(region.len())] =
            [0, 0x7f, 0x80, 0xff, numbers.below(256) as u8][numbers.below(5)];
    }
    bytes
}

fn damaged_executables_are_survived() -> Result<()> {
    let (whole, folder) = (std::fs::read(victim().build()?)?, tempfile::tempdir()?);
    let path = folder.path().join("damaged");
    // The limit only guards the machine. An allocation that it refuses may be handled, so the peak is checked too.
    for seed in 0..rounds(24, 1000) {
        std::fs::write(&path, damaged(&whole, seed))?;
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -d 4194304; exec "$@""#, "sh", LANEDB, "-batch", "-nx"]).arg(&path);
        let ended = capture(command.args(COMMANDS.iter().flat_map(|command| ["-ex", command])))?;
        let survived = ended.stdout.ends_with("the end\n") && !ended.stderr.contains("panicked");
        ensure!(survived, "damage {seed} ended with {}:\n{}", ended.status, ended.stderr);
        let peak =
            ended.stdout.rsplit_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        ensure!(peak.is_some_and(|kibibytes: u64| kibibytes < 1 << 20), "damage {seed} took {peak:?} KiB");
    }
    Ok(())
}

/// The limit that always applies takes a minute to reach, so the quick run sets a lower one.
fn a_backtrace_ends_at_its_limit() -> Result<()> {
    let source = "int down(int n) { return n ? down(n - 1) + 1 : *(volatile int *)0; } int main() { down(1100000); }";
    let (built, outermost) = (Program::from_text("deep.c", source).build()?, rounds(999, 1 << 20));
    let limit = format!("set backtrace limit {}", rounds(1000, 0));
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -s 65536; exec "$@""#, "sh", LANEDB, "-batch", "-nx"]).arg(built);
    let shown = capture(command.args(["-ex", &limit, "-ex", "run", "-ex", "backtrace -1"]))?.success()?;
    ensure!(shown.lines().last().is_some_and(|line| line.starts_with(&format!("#{outermost} "))), "{shown}");
    Ok(())
}
