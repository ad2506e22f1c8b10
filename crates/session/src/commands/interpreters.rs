//! Commands and settings for the programs that drive lanedb.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::rc::Rc;

use crate::error::{Result, bail, error, file_error};
use crate::interpreter::arguments::{self, split_word};
use crate::interpreter::{Command, Family, MachineInterface, Session, Setting, Topic, complete};
use crate::output::outln;

const ASYNCHRONOUS: &str = "Whether MI is run in asynchronous mode is {}.";

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("new-ui", new_ui)
            .once()
            .usage("mi TERMINAL")
            .summary("Speak GDB/MI on another terminal too.")
            .details("`mi2`, `mi3` and `mi4` choose a version."),
        Command::new("interpreter-exec", interpreter_exec)
            .once()
            .usage("console|mi COMMAND...")
            .summary("Run commands of this language, or of GDB/MI. Each is one word, or in quotes."),
        Command::new("server", |session, line| session.execute(line))
            .once()
            .usage("COMMAND")
            .summary("Run a command that an editor sends on the user's terminal.")
            .complete(complete::command),
    ],
    settings: &[
        Setting::switch("mi-async", |session| &mut session.options.mi_async)
            .summary("Whether GDB/MI reads commands while the program runs.")
            .shows(ASYNCHRONOUS),
        Setting::switch("target-async", |session| &mut session.options.mi_async)
            .summary("The same as `mi-async`, as GDB spelled it before version 7.8.")
            .shows(ASYNCHRONOUS),
        Setting::limit("max-listed-waves", |session| &mut session.options.max_listed_waves).summary(
            "The most waves that an editor's list of threads shows: the selected one and those nearest to it.",
        ),
        Setting::choice(
            "annotate",
            &["0", "1"],
            |session| session.options.marks_source.into(),
            |session, level| {
                session.options.marks_source = level == 1;
                Ok(())
            },
        )
        .summary("1 marks a stop's line for Emacs in place of printing it, as `--fullname` does.")
        .shows("Annotation_level is {}."),
    ],
};

fn machine_interface(session: &Session, name: &str) -> Option<Rc<dyn MachineInterface>> {
    session.machine_interface.clone().filter(|interface| interface.speaks(name))
}

fn new_ui(session: &mut Session, text: &str) -> Result {
    let (name, path) = match split_word(text) {
        (_, "") => bail!("Usage: new-ui INTERPRETER TTY"),
        ("console", _) => bail!("There is one console. Start lanedb on it, and add GDB/MI with `new-ui mi`."),
        (name, path) => (name, arguments::path(path)),
    };
    let interface = machine_interface(session, name).ok_or_else(|| error!("Interpreter `{name}' unrecognized"))?;
    let terminal = File::options().read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(&path);
    let terminal = terminal.map_err(|error| file_error(&path, &error))?;
    // Records would overwrite it.
    if terminal.metadata()?.is_file() {
        bail!("{} is a file, not a terminal.", path.display());
    }
    interface.open(session, name, terminal)?;
    outln!(session, "New UI allocated");
    Ok(())
}

fn interpreter_exec(session: &mut Session, text: &str) -> Result {
    let words = arguments::split_quoted(text)?;
    let [name, lines @ ..] = &words[..] else { bail!("Argument required (interpreter).") };
    if lines.is_empty() {
        bail!("Usage: interpreter-exec INTERPRETER COMMAND...");
    }
    if name == "console" {
        return lines.iter().try_for_each(|line| session.execute(line));
    }
    let interface = machine_interface(session, name).ok_or_else(|| error!("Could not find interpreter \"{name}\"."))?;
    lines.iter().try_for_each(|line| interface.execute(session, name, line))
}
