//! One source-level debugger for GPU kernels, with a virtual GPU built in.

mod check;
mod compile;
mod dap;
mod debug;
mod env;
mod file_pattern;
mod findings;
mod generate;
mod hip;
mod job;
mod nvidia;
mod rank;
mod runtimes;

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;

fn main() -> ExitCode {
    if let Some(status) = lanedb_toolchain::run_if_asked() {
        return status;
    }
    run().unwrap_or_else(|error| {
        eprintln!("lanedb: {}", lanedb_engine::plain_words(format_args!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|first| first == lanedb_wire::SERVE_ARGUMENT) {
        return check::serve();
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == hip::WRITE_CORE_ARGUMENT) {
        return hip::write_core();
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == lanedb_wire::compiler::ARGUMENT) {
        return hip::compiler::serve();
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == nvidia::AGENT_ARGUMENT) {
        return nvidia::serve();
    }
    let command = Command::new("lanedb").version(env!("CARGO_PKG_VERSION")).about(env!("CARGO_PKG_DESCRIPTION"));
    let command =
        if debug::is_named_gdb() { command.display_name("GNU gdb").version(lanedb_mi::VERSION) } else { command };
    let command = command
        .args(debug::arguments())
        .arg(generate::flag())
        .args_override_self(true)
        .args_conflicts_with_subcommands(true)
        .disable_help_subcommand(true)
        .after_help("As in GDB, a long flag may have one dash or two.")
        .subcommands([hip::exec_command(), env::command(), dap::command(), check::command(), rank::command()])
        .subcommands(compile::commands());
    let words = debug::with_double_dashes(&command, std::env::args_os());
    let arguments = command.clone().get_matches_from(words);
    if let Some(what) = arguments.get_one::<String>("generate") {
        return generate::print(what, command);
    }
    match arguments.subcommand() {
        Some(("exec", arguments)) => hip::exec(arguments),
        Some(("env", arguments)) => env::print(arguments),
        Some(("check", arguments)) => check::check(arguments),
        Some(("rank", arguments)) => rank::serve(arguments),
        Some(("setup", _)) => compile::setup(),
        Some(("dap", _)) => dap::serve(),
        _ => debug::debug(&arguments),
    }
}
