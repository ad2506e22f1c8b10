//! The settings for scripts that come with a program.

use crate::error::{Result, bail};
use crate::interpreter::arguments::{self, basic_regex};
use crate::interpreter::{Command, DEFAULT_FOLDERS, Family, Session, Setting, Topic, complete, parse_switch};
use crate::output::{out, outln};
use crate::table::Table;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("add-auto-load-safe-path", |session, text| append(&mut session.auto_load.safe_path, text))
            .once()
            .usage("PATH")
            .summary("Trust the scripts in a folder, or one script.")
            .complete(complete::path),
        Command::new("add-auto-load-scripts-directory", |session, text| {
            append(&mut session.auto_load.script_folders, text)
        })
        .once()
        .usage("FOLDER")
        .summary("Look for objects' scripts under one more folder.")
        .complete(complete::path),
        Command::new("info auto-load", list)
            .aliases(&["info auto-load-scripts"])
            .usage("[python-scripts|gdb-scripts] [REGEX]")
            .summary("List the scripts that came with the program, and whether they ran."),
        Command::new("set auto-load", switch_off)
            .once()
            .usage("off")
            .summary("Run no script that comes with a program."),
    ],
    settings: &[
        Setting::switch("auto-load python-scripts", |session| &mut session.auto_load.python_scripts)
            .summary("Whether an object's `OBJECT-gdb.py` and `.debug_gdb_scripts` run.")
            .shows("Auto-loading of Python scripts is {}."),
        Setting::switch("auto-load gdb-scripts", |session| &mut session.auto_load.gdb_scripts)
            .summary("Whether an object's `OBJECT-gdb.gdb` runs.")
            .shows("Auto-loading of canned sequences of commands scripts is {}."),
        Setting::switch("auto-load local-gdbinit", |session| &mut session.auto_load.local_init_file)
            .summary("Whether the working directory's `.gdbinit` runs at start-up, if it is in the safe path.")
            .shows("Auto-loading of .gdbinit script in current directory is {}."),
        Setting::text(
            "auto-load safe-path",
            |session| session.auto_load.safe_path.clone(),
            |session, text| replace(&mut session.auto_load.safe_path, text),
        )
        .summary("The folders, separated by colons, from which those may run. `/` trusts all.")
        .shows("List of directories from which it is safe to auto-load files is {}."),
        Setting::text(
            "auto-load scripts-directory",
            |session| session.auto_load.script_folders.clone(),
            |session, text| replace(&mut session.auto_load.script_folders, text),
        )
        .summary("The folders under which those are looked for, besides the object's own.")
        .shows("List of directories from which to load auto-loaded scripts is {}."),
        Setting::text(
            "data-directory",
            |session| session.auto_load.data_folder.display().to_string(),
            |session, text| {
                session.auto_load.data_folder = std::path::absolute(arguments::path(text))?;
                Ok(())
            },
        )
        .summary("What `$datadir` stands for in those two lists.")
        .shows("GDB's data directory is \"{}\"."),
    ],
};

fn append(list: &mut String, entry: &str) -> Result {
    if entry.is_empty() {
        bail!("Directory argument required.");
    }
    *list += &format!(":{entry}");
    Ok(())
}

fn replace(list: &mut String, text: &str) -> Result {
    *list = if text.is_empty() { DEFAULT_FOLDERS } else { text }.to_owned();
    Ok(())
}

fn switch_off(session: &mut Session, text: &str) -> Result {
    if !matches!(parse_switch(text), Ok(false)) {
        bail!("\"set auto-load\" must be followed by the name of a setting, or by \"off\" for all of them.");
    }
    let switches = &mut session.auto_load;
    (switches.python_scripts, switches.gdb_scripts, switches.local_init_file) = (false, false, false);
    Ok(())
}

fn list(session: &mut Session, text: &str) -> Result {
    let (kind, pattern) = arguments::split_word(text);
    let pattern = (!pattern.is_empty()).then(|| basic_regex(pattern)).transpose()?;
    let mut table = Table::new(&[("Loaded", 7), ("Script", 0)]);
    for (name, &ran) in &session.auto_load.found {
        let own_kind = if name.ends_with("-gdb.gdb") { "gdb-scripts" } else { "python-scripts" };
        if own_kind.starts_with(kind) && pattern.as_ref().is_none_or(|pattern| pattern.is_match(name)) {
            table.row(vec![if ran { "Yes" } else { "No" }.to_owned(), name.clone()]);
        }
    }
    if table.is_empty() {
        outln!(session, "No auto-load scripts.")
    } else {
        out!(session, "{table}")
    }
    Ok(())
}
