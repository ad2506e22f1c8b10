//! `cargo xtask demo`: finds the bugs of the programs in `examples/`, in front of the user.

use std::io::IsTerminal;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use lanedb_testkit::{needs, repository, run};

use crate::{cargo, target_folder};

/// The line of `smooth.hip` to stop at.
const STOP_AT: &str = "out[i] = sum / 3;";

pub fn show() -> Result<()> {
    let folder = target_folder()?.join("demo");
    std::fs::create_dir_all(&folder)?;
    if lanedb_toolchain::users_hipcc()
        .is_none_or(|hipcc| compile(&hipcc, &folder).inspect_err(|error| eprintln!("{error:#}")).is_err())
    {
        needs::HIP.install()?;
        compile(&repository().join("toolchain/hipcc"), &folder)?;
    }
    run(cargo().args(["build", "--package", "lanedb"]))?;
    let binary = target_folder()?.join("debug/lanedb");
    let lanedb = || {
        let mut command = Command::new(&binary);
        command.current_dir(&folder);
        command
    };

    say("There is no need for a GPU. `lanedb check` names the bugs that it can see by itself, such as this race:");
    show_failure(lanedb(), &["check", "./transpose"])?;
    say("This program only gets three numbers wrong:");
    show_failure(lanedb(), &["exec", "./smooth"])?;
    say("So stop its kernel in the one thread that computes sample 511, and look.\n$ lanedb ./smooth");
    debug(lanedb())?;
    say(&format!("To go again: {} {}", binary.display(), folder.join("smooth").display()));
    Ok(())
}

fn compile(hipcc: &Path, folder: &Path) -> Result<()> {
    for name in ["smooth", "transpose"] {
        let mut command = Command::new(hipcc);
        // Every ROCm release with a wave of 64 lanes knows this architecture.
        command.current_dir(repository().join("examples")).args(["-g", "-O0", "--offload-arch=gfx90a"]);
        run(command.arg(format!("{name}.hip")).arg("-o").arg(folder.join(name)))?;
    }
    Ok(())
}

fn show_failure(mut lanedb: Command, arguments: &[&str]) -> Result<()> {
    println!("$ lanedb {}", arguments.join(" "));
    let status = lanedb.args(arguments).status()?;
    ensure!(status.code() == Some(1), "The example should have failed with status 1, and ended with {status}.");
    Ok(())
}

fn debug(mut lanedb: Command) -> Result<()> {
    let source = std::fs::read_to_string(repository().join("examples/smooth.hip"))?;
    let line = 1 + source.lines().position(|line| line.contains(STOP_AT)).context("the example has changed")?;
    let steps = [
        &format!("break smooth.hip:{line} if i == 511"),
        "run",
        "print blockIdx",
        "print threadIdx",
        "print sum",
        "print tile[t - 1]@3",
        "print in[i - 1]@3",
        "print in[255]",
        "list smooth.hip:15,17",
    ];
    lanedb.args(["-q", "-nx", "-ex", "set breakpoint pending on"]);
    for step in steps {
        lanedb.args(["-ex", &format!("echo (lanedb) {step}\\n"), "-ex", step]);
    }
    let verdict = "The right neighbour in shared memory is sample 255, not 512: line 17 clamps to BLOCK, not SAMPLES.";
    lanedb.args(["-ex", &format!("echo \\n{verdict}\\n")]);
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        lanedb.args([
            "-ex",
            "echo The kernel is still stopped. Try next, info lanes, print -lanes sum, help or quit.\\n",
        ]);
    } else {
        lanedb.arg("-batch").stdin(Stdio::null());
    }
    run(lanedb.arg("./smooth"))
}

fn say(text: &str) {
    println!("\n{text}");
}
