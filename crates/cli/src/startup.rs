//! What the command line asks for, in GDB's order, and then the prompt.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::rc::Rc;

use lanedb_engine::Debugger;
use lanedb_session::{Error, Result, Session, file_error};

use crate::console::Console;
use crate::editor::is_dumb_terminal;
use crate::{folders, history};

/// How to start.
#[derive(Clone, Debug, Default)]
pub struct Startup {
    /// The first prompt.
    pub prompt: String,
    /// Whether to leave out the greeting.
    pub quiet: bool,
    /// Whether to exit after the commands, answer every question with its default, and read no line from the user.
    pub batch: bool,
    /// Whether to print nothing but errors.
    pub silent: bool,
    /// Whether to leave out the user's init file.
    pub no_init_file: bool,
    /// Whether to exit with the program's status.
    pub return_child_result: bool,
    /// The working directory to change to.
    pub directory: Option<PathBuf>,
    /// More folders to look for source in.
    pub source_directories: Vec<PathBuf>,
    /// The program.
    pub program: Option<PathBuf>,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The process to attach to.
    pub pid: Option<u32>,
    /// What to run before the program is read.
    pub early_commands: Vec<StartupCommand>,
    /// What to run afterwards.
    pub commands: Vec<StartupCommand>,
}

/// Commands from the command line.
#[derive(Clone, Debug)]
pub enum StartupCommand {
    /// One line.
    Line(String),
    /// A file of them.
    File(PathBuf),
}

/// Serves one user until they quit, and gives the exit status.
pub fn run(debugger: Debugger, startup: Startup) -> i32 {
    serve(debugger, &startup).unwrap_or_else(|error| {
        eprintln!("lanedb: {error}");
        1
    })
}

fn serve(mut debugger: Debugger, startup: &Startup) -> Result<i32> {
    let console = Rc::new(Console::new(startup.silent)?);
    debugger.cancel = Some(console.signals.fd().try_clone_to_owned()?);
    let mut session = Session::new(debugger, console.clone());
    let colourless = is_dumb_terminal() || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    session.output.styled = stdout().is_terminal() && !colourless;
    session.options.history.file = history::own_file();
    session.options.prompt = startup.prompt.clone();
    (session.options.batch, session.options.confirm) = (startup.batch, !startup.batch);
    let status = match begin(&mut session, startup)
        .and_then(|ok| if startup.batch { Ok(ok) } else { console.converse(&mut session) })
    {
        Ok(last_succeeded) => i32::from(!last_succeeded),
        Err(Error::Exit(status)) => status,
        Err(error) => {
            session.output.error(error);
            1
        }
    };
    if let Err(error) = session.debugger.let_process_go() {
        session.output.error(Error::from(error));
    }
    Ok(session.child_status.filter(|_| startup.return_child_result).unwrap_or(status))
}

/// Does what the command line asks. One failure doesn't stop the rest. Says whether the last thing succeeded.
fn begin(session: &mut Session, startup: &Startup) -> Result<bool> {
    let mut succeeded = true;
    let mut attempt = |session: &mut Session, work: &dyn Fn(&mut Session) -> Result| -> Result {
        succeeded = session.attempt(work)?;
        Ok(())
    };
    if !startup.quiet && !startup.batch {
        let version = env!("CARGO_PKG_VERSION");
        session.output.write(format_args!("lanedb {version}. Type \"help\" for the commands, which are GDB's.\n"));
    }
    let init_file =
        folders::config().map(|folder| folder.join("init")).filter(|file| !startup.no_init_file && file.exists());
    for command in init_file.map(StartupCommand::File).iter().chain(&startup.early_commands) {
        attempt(session, &|session| command.run(session))?;
    }
    if let Some(directory) = &startup.directory {
        attempt(session, &|_| std::env::set_current_dir(directory).map_err(|error| file_error(directory, &error)))?;
    }
    startup.source_directories.iter().rev().for_each(|directory| session.add_source_directory(directory.clone()));
    if let Some(program) = &startup.program {
        attempt(session, &|session| session.load_program(program))?;
    }
    if !startup.arguments.is_empty() {
        session.debugger.settings.arguments = shlex::try_join(startup.arguments.iter().map(String::as_str))
            .map_err(|error| Error::Message(error.to_string()))?;
    }
    if let Some(pid) = startup.pid {
        attempt(session, &|session| session.attach(pid))?;
    }
    for command in &startup.commands {
        attempt(session, &|session| command.run(session))?;
    }
    Ok(succeeded)
}

impl StartupCommand {
    fn run(&self, session: &mut Session) -> Result {
        match self {
            StartupCommand::Line(line) => session.execute_fully(line),
            StartupCommand::File(path) => session.source(path),
        }
    }
}
