//! `lanedb --generate`: the manual page and shell completions, for packages.

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command};
use clap_complete::Shell;

pub fn flag() -> Arg {
    let flag = Arg::new("generate").long("generate").value_name("WHAT").value_parser(["man", "bash", "zsh", "fish"]);
    flag.exclusive(true).help("Print the manual page, or completions for a shell")
}

pub fn print(what: &str, mut command: Command) -> Result<ExitCode> {
    let mut text = Vec::new();
    match what.parse::<Shell>() {
        Ok(shell) => clap_complete::generate(shell, &mut command, "lanedb", &mut text),
        Err(_) => manual_page(command, &mut text)?,
    }
    stdout().write_all(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each subcommand.
fn manual_page(mut command: Command, page: &mut Vec<u8>) -> Result<()> {
    command.build();
    let manual = clap_mangen::Man::new(command.clone());
    manual.render_title(page)?;
    manual.render_name_section(page)?;
    manual.render_synopsis_section(page)?;
    manual.render_options_section(page)?;
    manual.render_extra_section(page)?;
    for subcommand in command.get_subcommands() {
        let (manual, mut section) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
        manual.render_synopsis_section(&mut section)?;
        manual.render_description_section(&mut section)?;
        manual.render_options_section(&mut section)?;
        writeln!(page, ".SH \"LANEDB {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(String::from_utf8(section)?.replace("\n.SH ", "\n.SS ").bytes());
    }
    Ok(())
}
