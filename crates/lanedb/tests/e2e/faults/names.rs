//! A program whose names and strings would command the terminal.

use std::fs;
use std::process::Command;

use lanedb_testkit::{Result, Test, capture, ensure, tests};

use crate::support::{LANEDB, program};

/// It stops on the host, then in a kernel, and then faults there.
const COMMANDS: &str = "info functions J; info variables J; info types J; start; tbreak 111; continue; info locals; \
    info args; print box; print -pretty -- box; print text; print pointer; print *pointer; x/s text; x/4c text; \
    x/3i $pc; printf \"%s\\n\", text; ptype box; ptype/o box; whatis box; print box[0]; print hidden + 1; \
    complete print box.; info symbol pointer; info scope *$pc; info line; info source; info frame; info address box; \
    info threads; thread find J; info proc; info inferiors; list; disassemble /s; backtrace -full; display box; \
    skip; skip file; info skip; skip delete; tcatch launch; info breakpoints; record; continue; info threads; \
    info lanes; info dispatches -full; dispatch find J; backtrace -merged; step; finish; watch -l *(int *)local#0; \
    continue; who-wrote *(int *)local#0; delete; continue; continue; continue";

pub fn tests() -> Vec<Test> {
    tests![control_characters_print_escaped]
}

fn control_characters_print_escaped() -> Result<()> {
    let (built, folder) = (program("faults/names.hip").build()?, tempfile::tempdir()?);
    let path = folder.path().join("\x1b[2Jnames");
    fs::copy(&built, &path)?;
    let mut bytes = fs::read(&path)?;
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(b"EVIL") {
            bytes[at..at + 4].copy_from_slice(b"\x1b[2J");
        }
    }
    fs::write(&path, bytes)?;
    fs::write(folder.path().join("\x1b[2Jfile.hip"), "\x1b[2J\n".repeat(130))?;

    let (mut debugging, mut checking, mut plain) = (Command::new(LANEDB), Command::new(LANEDB), Command::new(LANEDB));
    debugging.args(["-batch", "-nx"]).args(COMMANDS.split("; ").flat_map(|command| ["-ex", command]));
    let expected: [&[&str]; 3] = [
        &["[2Jfunction (box=", "[2Jmember = ", "[2Jkernel (", "[2Jfile.hip:", "SIGSEGV"],
        &["[2Jkernel"],
        &["[2Jkernel"],
    ];
    for (command, expected) in [&mut debugging, checking.arg("check"), plain.arg("exec")].into_iter().zip(expected) {
        let ended = capture(command.arg(&path).current_dir(&folder))?;
        let output = ended.stdout + &ended.stderr;
        let raw: Vec<_> = output.lines().filter(|line| line.contains('\x1b')).collect();
        ensure!(raw.is_empty(), "these lines are not escaped: {raw:#?}");
        ensure!(expected.iter().all(|name| output.contains(name)), "some of {expected:?} are missing:\n{output}");
    }
    Ok(())
}
