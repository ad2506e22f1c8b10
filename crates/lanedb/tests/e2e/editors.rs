//! `lanedb dap`, driven by Microsoft's client through the scenarios in `tests/editor`, and the VS Code extension.

use std::path::PathBuf;
use std::process::Command;

use lanedb_testkit::{Compiler, Result, Test, capture, ensure, needs, repository, tests};

use crate::support::{LANEDB, program};

/// A file of scenarios, and the program that they debug.
struct Script {
    name: &'static str,
    source: &'static str,
    executable: fn() -> Result<PathBuf>,
    scenarios: &'static [&'static str],
}

const SCRIPTS: &[Script] = &[
    Script {
        name: "hip",
        source: "tour.hip",
        executable: || program("editor/tour.hip").compiler(Compiler::Amd).build(),
        scenarios: &[
            "stepping",
            "variables",
            "lanes",
            "breakpoints",
            "console",
            "machine",
            "fault",
            "failed_call",
            "backwards",
            "pause",
        ],
    },
    Script {
        name: "host",
        source: "host.c",
        executable: || program("editor/host.c").build(),
        scenarios: &[
            "launch",
            "counts_and_watches",
            "large_array_without_paging",
            "pause_abandons_a_call",
            "console_breakpoints",
            "console_language",
            "console_is_interrupted",
            "attach_and_disconnect",
            "attach_and_close",
            "attach_and_signal",
            "attach_and_stop_reading",
            "memory_with_a_hole",
            "moved_source_by_uri",
            "a_launched_program_is_left_running",
            "in_a_terminal",
            "a_terminal_is_refused",
            "bad_requests",
            "core_file",
            "ranks",
        ],
    },
    Script {
        name: "numba",
        source: "kernel.py",
        executable: || Ok(needs::NUMBA.require()?.join("bin/python")),
        scenarios: &["kernel"],
    },
];

pub fn tests() -> Vec<Test> {
    let mut tests = tests![the_extension_packages];
    for script in SCRIPTS {
        let test = |name| Test::new(format!("editors::{}::{name}", script.name), move || play(script, name));
        tests.extend(script.scenarios.iter().copied().map(test));
    }
    tests
}

fn play(script: &Script, scenario: &str) -> Result<()> {
    let (tests, folder) = (repository().join("crates/lanedb/tests"), tempfile::tempdir()?);
    let mut node = Command::new("node");
    node.arg(tests.join(format!("editor/{}.js", script.name))).arg(scenario).current_dir(&folder);
    node.env("NODE_PATH", needs::DAP_CLIENT.require()?.join("node_modules")).env("LANEDB", LANEDB);
    node.env("LANEDB_JOB_ADDRESS", "127.0.0.1");
    // A compiled program's debug information names the copy of its source that is beside it.
    let executable = (script.executable)()?;
    let copy = Some(executable.with_file_name(script.source)).filter(|copy| copy.exists());
    node.env("SOURCE", copy.unwrap_or_else(|| tests.join("programs/editor").join(script.source)))
        .env("PROGRAM", executable);
    capture(&mut node)?.success().map(drop)
}

fn the_extension_packages() -> Result<()> {
    let (vsce, folder) = (needs::VSCE.require()?.join("node_modules/.bin/vsce"), tempfile::tempdir()?);
    let package = folder.path().join("lanedb.vsix");
    let mut command = Command::new(vsce);
    command.args(["package", "--allow-missing-repository", "--out"]).arg(&package);
    let listing = capture(command.current_dir(repository().join("editors/vscode")))?.success()?;
    ensure!(package.is_file() && listing.contains("extension.js"), "{listing}");
    Ok(())
}
