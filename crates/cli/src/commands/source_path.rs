//! Saying where to find source.

use crate::arguments::{self, split_quoted};
use crate::command::{Command, Family, Topic};
use crate::complete;
use crate::console::outln;
use crate::error::{Result, bail};
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Files,
    commands: &[
        Command::new("directory", directory)
            .aliases(&["dir"])
            .once()
            .usage("[FOLDER...]")
            .summary("Look for source in these folders first, or forget those given before.")
            .complete(complete::path),
        Command::new("show directories", show_directories).summary("Show where source is looked for."),
        Command::new("set substitute-path", substitute)
            .once()
            .usage("FROM TO")
            .summary("Look under TO for source that was compiled under FROM."),
        Command::new("unset substitute-path", stop_substituting)
            .once()
            .usage("[FROM]")
            .summary("Forget one such rule, or all."),
        Command::new("show substitute-path", show_substitutions).summary("List those rules."),
    ],
    settings: &[],
};

fn directory(shell: &mut Shell, text: &str) -> Result {
    if text.is_empty() && shell.ask("Reinitialize source path to empty? ", None)? {
        shell.sources.directories.clear();
        shell.sources.forget_files();
    }
    let whole = Some(arguments::path(text)).filter(|path| !text.is_empty() && path.is_dir());
    let parts = || text.split([' ', ':']).filter(|part| !part.is_empty()).map(arguments::path).collect();
    for folder in whole.map_or_else(parts, |folder| vec![folder]).into_iter().rev() {
        if !folder.is_dir() {
            shell.output.warning(format_args!("{}: No such file or directory", folder.display()));
        }
        shell.sources.add_directory(folder);
    }
    if shell.is_typed() { show_directories(shell, "") } else { Ok(()) }
}

fn show_directories(shell: &mut Shell, _: &str) -> Result {
    let chosen: String = shell.sources.directories.iter().map(|folder| format!("{}:", folder.display())).collect();
    outln!(shell, "Source directories searched: {chosen}$cdir:$cwd");
    Ok(())
}

fn substitute(shell: &mut Shell, text: &str) -> Result {
    let [from, to] = &split_quoted(text)?[..] else { bail!("Incorrect usage: it takes two paths.") };
    shell.sources.substitutions.insert(0, (from.into(), to.into()));
    shell.sources.forget_files();
    Ok(())
}

fn stop_substituting(shell: &mut Shell, text: &str) -> Result {
    let before = shell.sources.substitutions.len();
    shell.sources.substitutions.retain(|(from, _)| !text.is_empty() && *from != arguments::path(text));
    if !text.is_empty() && shell.sources.substitutions.len() == before {
        bail!("No substitution rule defined for `{text}'");
    }
    shell.sources.forget_files();
    Ok(())
}

fn show_substitutions(shell: &mut Shell, _: &str) -> Result {
    outln!(shell, "List of all source path substitution rules:");
    shell
        .sources
        .substitutions
        .iter()
        .for_each(|(from, to)| outln!(shell, "  `{}' -> `{}'.", from.display(), to.display()));
    Ok(())
}
