//! Saying where to find source.

use crate::error::{Result, bail};
use crate::interpreter::arguments::{self, split_quoted};
use crate::interpreter::{Command, Family, Session, Setting, Topic, complete};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Files,
    commands: &[
        Command::new("directory", directory)
            .aliases(&["dir"])
            .once()
            .usage("[FOLDER...]")
            .summary("Look for source in these folders first, or forget those given before.")
            .complete(complete::path),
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
    settings: &[DIRECTORIES],
};

const DIRECTORIES: Setting = Setting::text("directories", directories, |session, text| {
    forget_directories(session);
    add_directories(session, text);
    Ok(())
})
.summary("The folders, separated by colons, that source is looked for in first.")
.shows("Source directories searched: {}");

fn directory(session: &mut Session, text: &str) -> Result {
    session.changing(&DIRECTORIES, |session| {
        if text.is_empty() && session.ask("Reinitialize source path to empty? ", None)? {
            forget_directories(session);
        }
        add_directories(session, text);
        Ok(())
    })?;
    if session.is_typed() {
        let sentence = DIRECTORIES.describe(session);
        outln!(session, "{sentence}");
    }
    Ok(())
}

fn forget_directories(session: &mut Session) {
    session.sources.directories.clear();
    session.sources.forget_files();
}

fn add_directories(session: &mut Session, text: &str) {
    let whole = Some(arguments::path(text)).filter(|path| !text.is_empty() && path.is_dir());
    let parts = || text.split([' ', ':']).filter(|part| !matches!(*part, "" | "$cdir" | "$cwd")).map(arguments::path);
    for folder in whole.map_or_else(|| parts().collect(), |folder| vec![folder]).into_iter().rev() {
        if !folder.is_dir() {
            session.output.warning(format_args!("{}: No such file or directory", folder.display()));
        }
        session.sources.add_directory(folder);
    }
}

fn directories(session: &Session) -> String {
    let chosen: String = session.sources.directories.iter().map(|folder| format!("{}:", folder.display())).collect();
    chosen + "$cdir:$cwd"
}

fn substitute(session: &mut Session, text: &str) -> Result {
    let [from, to] = &split_quoted(text)?[..] else { bail!("Incorrect usage: it takes two paths.") };
    session.substitute_path(from.into(), to.into());
    Ok(())
}

fn stop_substituting(session: &mut Session, text: &str) -> Result {
    let before = session.sources.substitutions.len();
    session.sources.substitutions.retain(|(from, _)| !text.is_empty() && *from != arguments::path(text));
    if !text.is_empty() && session.sources.substitutions.len() == before {
        bail!("No substitution rule defined for `{text}'");
    }
    session.sources.forget_files();
    Ok(())
}

fn show_substitutions(session: &mut Session, _: &str) -> Result {
    outln!(session, "List of all source path substitution rules:");
    session
        .sources
        .substitutions
        .iter()
        .for_each(|(from, to)| outln!(session, "  `{}' -> `{}'.", from.display(), to.display()));
    Ok(())
}
