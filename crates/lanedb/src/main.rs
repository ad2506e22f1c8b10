//! One source-level debugger for GPU kernels, with a virtual GPU built in.

pub mod hip;

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("lanedb: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|first| first == lanedb_wire::SERVE_ARGUMENT) {
        return hip::serve();
    }
    let command = Command::new("lanedb").version(env!("CARGO_PKG_VERSION")).about(env!("CARGO_PKG_DESCRIPTION"));
    let command = command.subcommand_required(true).subcommands([hip::exec_command(), hip::env_command()]);
    match command.get_matches().subcommand() {
        Some(("exec", arguments)) => hip::exec(arguments),
        Some(("env", arguments)) => hip::env(arguments),
        _ => unreachable!("clap requires one of the subcommands"),
    }
}
