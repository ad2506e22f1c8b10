//! `lanedb rank`: the agent that a job's launcher starts for each rank.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::{ArgMatches, Command};
use lanedb_job::{Hello, Invitation, ToRank, VARIABLES};
use lanedb_session::Startup;

use crate::{check, debug, hip, job};

/// Its arguments.
pub fn command() -> Command {
    let command = Command::new("rank").about("Run one rank of a job for `lanedb --job` or `lanedb check --job`");
    command.arg(hip::program_argument())
}

/// Joins the job, and does as its console says.
pub fn serve(arguments: &ArgMatches) -> Result<ExitCode> {
    let Some(invitation) = VARIABLES.iter().find_map(|name| std::env::var(name).ok()) else {
        bail!("`lanedb rank` is for a launcher that `lanedb --job` runs, and that passes {} on", VARIABLES[0]);
    };
    for name in VARIABLES {
        // SAFETY: this process has no other thread yet.
        unsafe { std::env::remove_var(name) };
    }
    let node = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned();
    let hello = Hello { rank: job::rank(), size: job::size(), node };
    let (sender, mut receiver) = Invitation::decode(&invitation)?.accept(&hello)?;
    let words: Vec<OsString> = arguments.get_many("command").into_iter().flatten().cloned().collect();
    let texts = || words[1..].iter().map(|word| debug::argument_text(word.into())).collect::<Result<Vec<_>>>();
    match receiver.receive().context("the job's console has gone")? {
        ToRank::Debug => {
            let (program, arguments) = (Some(locate(&words[0])), texts()?);
            let startup = Startup { quiet: true, no_init_file: true, program, arguments, ..Startup::default() };
            let status = lanedb_job::serve(debug::debugger(), &startup, (sender, receiver));
            Ok(ExitCode::from(status.map_err(|error| anyhow!("{error}"))? as u8))
        }
        ToRank::Adapt => {
            let program = debug::argument_text(locate(&words[0]))?;
            let (input, output) = lanedb_dap::rank_streams(program, texts()?, (sender, receiver))?;
            lanedb_dap::serve(debug::debugger(), |_| true, input, output, None)?;
            Ok(ExitCode::SUCCESS)
        }
        ToRank::Check(flags) => {
            let words = flags.into_iter().chain(["--".into()]).chain(words);
            check::check_program(&check::command().no_binary_name(true).try_get_matches_from(words)?, Some(sender))
        }
        _ => {
            let mut command = std::process::Command::new(std::env::current_exe()?);
            Err(command.args(["exec", "--"]).args(words).exec().into())
        }
    }
}

/// A program as the launcher would have found it: by `PATH`, and then here.
fn locate(name: &OsString) -> PathBuf {
    let folders = std::env::var_os("PATH").filter(|_| !name.as_encoded_bytes().contains(&b'/')).unwrap_or_default();
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(name));
    paths.find(|path| path.is_file()).unwrap_or_else(|| name.into())
}
