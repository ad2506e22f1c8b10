//! Code that a step passes over.

use crate::arguments::{NumberList, split_word};
use crate::command::{Command, Family, Topic};
use crate::complete;
use crate::console::{out, outln};
use crate::error::{Result, error};
use crate::shell::Shell;
use crate::table::Table;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("skip", skip)
            .once()
            .usage("[function] [NAME]")
            .summary("Never step into a function.")
            .complete(complete::location),
        Command::new("skip file", skip_file)
            .once()
            .usage("[TEXT]")
            .summary("Never step into files whose path contains TEXT.")
            .details(
                "The headers of GPU toolchains are skipped from the start. `skip file /c++/` adds the C++ library's.",
            ),
        Command::new("skip delete", delete).once().usage("[NUMBERS]").summary("Step into skipped code again."),
        Command::new("info skip", info).summary("List the code that is skipped."),
    ],
    settings: &[],
};

fn skip(shell: &mut Shell, text: &str) -> Result {
    let name = match split_word(text) {
        ("function" | "-function" | "-fu", name) => name,
        ("-file" | "-fi", name) => return skip_file(shell, name),
        _ => text,
    };
    let current = || Some(shell.debugger.selected_frame().ok()?.function()?.name());
    let name = Some(name.to_owned()).filter(|name| !name.is_empty()).or_else(current);
    let name = name.ok_or_else(|| error!("No default function now."))?;
    outln!(shell, "Function {name} will be skipped when stepping.");
    shell.debugger.settings.skipped_functions.push(name);
    Ok(())
}

fn skip_file(shell: &mut Shell, text: &str) -> Result {
    let current = || Some(shell.debugger.selected_frame().ok()?.source()?.file.path().display().to_string());
    let name = Some(text.to_owned()).filter(|name| !name.is_empty()).or_else(current);
    let name = name.ok_or_else(|| error!("No default file now."))?;
    outln!(shell, "File {name} will be skipped when stepping.");
    shell.debugger.settings.skipped_files.push(name);
    Ok(())
}

fn delete(shell: &mut Shell, text: &str) -> Result {
    let (doomed, mut number) = (NumberList::parse(shell, text)?, 0);
    let settings = &mut shell.debugger.settings;
    for list in [&mut settings.skipped_files, &mut settings.skipped_functions] {
        list.retain(|_| {
            number += 1;
            !doomed.selects(number)
        });
    }
    Ok(())
}

fn info(shell: &mut Shell, _: &str) -> Result {
    let settings = &shell.debugger.settings;
    let files = settings.skipped_files.iter().map(|name| ("file", name));
    let mut table = Table::new(&[("Num", 5), ("Kind", 8), ("Name", 0)]);
    for ((kind, name), number) in files.chain(settings.skipped_functions.iter().map(|name| ("function", name))).zip(1..)
    {
        table.row(vec![format!("{number}"), kind.into(), name.clone()]);
    }
    if table.is_empty() {
        outln!(shell, "Not skipping any files or functions.")
    } else {
        out!(shell, "{table}")
    }
    Ok(())
}
