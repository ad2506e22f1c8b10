//! The user's start-up files and what the command line asks for, in GDB's order.

use std::path::PathBuf;
use std::rc::Rc;

use crate::error::{Error, Result, file_error};
use crate::folders;
use crate::interpreter::{Job, MachineInterface, Session};

/// How to start.
#[derive(Clone, Default)]
pub struct Startup {
    /// The first prompt.
    pub prompt: String,
    /// Whether to leave out the greeting.
    pub quiet: bool,
    /// Whether to exit after the commands, answer every question with its default, and read no line from the user.
    pub batch: bool,
    /// Whether to print nothing but errors.
    pub silent: bool,
    /// Whether to leave out the user's start-up files.
    pub no_init_file: bool,
    /// Whether to exit with the program's status.
    pub return_child_result: bool,
    /// Whether a stop's line is marked for Emacs, in place of being printed.
    pub marks_source: bool,
    /// Whether to start with the TUI.
    pub has_panes: bool,
    /// The working directory to change to.
    pub directory: Option<PathBuf>,
    /// The program's terminal.
    pub terminal: Option<PathBuf>,
    /// More folders to look for source in.
    pub source_directories: Vec<PathBuf>,
    /// The program.
    pub program: Option<PathBuf>,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The process to attach to.
    pub pid: Option<u32>,
    /// The core file to look at.
    pub core: Option<PathBuf>,
    /// The ranks to debug, in place of a program.
    pub job: Option<Rc<dyn Job>>,
    /// What to run before the program is read.
    pub early_commands: Vec<StartupCommand>,
    /// What to run afterwards.
    pub commands: Vec<StartupCommand>,
    /// What `new-ui` and `interpreter-exec` use.
    pub machine_interface: Option<Rc<dyn MachineInterface>>,
}

/// Commands from the command line.
#[derive(Clone, Debug)]
pub enum StartupCommand {
    /// One line.
    Line(String),
    /// A file of them.
    File(PathBuf),
}

impl StartupCommand {
    fn run(&self, session: &mut Session) -> Result {
        match self {
            StartupCommand::Line(line) => session.execute_fully(line),
            StartupCommand::File(path) => session.source(path),
        }
    }
}

impl Startup {
    /// Starts up, has the front end `converse` with its user unless this is a batch, and lets the program go. Gives
    /// the exit status.
    pub fn serve(&self, session: &mut Session, converse: impl FnOnce(&mut Session) -> Result) -> i32 {
        let outcome =
            self.begin(session).and_then(|ok| if self.batch { Ok(ok) } else { converse(session).map(|()| true) });
        let status = match outcome {
            Ok(last_succeeded) => i32::from(!last_succeeded),
            Err(Error::Exit(status)) => status,
            Err(error) => {
                session.output.error(error);
                1
            }
        };
        session.finish(status);
        self.job.iter().for_each(|job| job.end(session));
        if let Err(error) = session.debugger.let_process_go() {
            session.output.error(Error::from(error));
        }
        session.child_status.filter(|_| self.return_child_result).unwrap_or(status)
    }

    /// One failure doesn't stop the rest. Says whether the last thing succeeded.
    fn begin(&self, session: &mut Session) -> Result<bool> {
        let options = &mut session.options;
        (options.prompt, options.batch, options.confirm) = (self.prompt.clone(), self.batch, !self.batch);
        options.marks_source = self.marks_source;
        session.machine_interface = self.machine_interface.clone();
        session.job = self.job.clone();
        self.job.iter().for_each(|job| session.add_frontend(job.clone()));
        self.run_files(session, folders::gdb_file("gdbearlyinit"))?;
        if !self.quiet && !self.batch && !session.options.starts_quietly {
            let version = env!("CARGO_PKG_VERSION");
            session.output.write(format_args!("lanedb {version}. Type \"help\" for the commands, which are GDB's.\n"));
        }
        self.run_files(session, folders::gdb_file("gdbinit").into_iter().chain(folders::own_init_file()))?;

        let mut succeeded = true;
        let mut attempt = |session: &mut Session, work: &dyn Fn(&mut Session) -> Result| -> Result {
            succeeded = session.attempt(work)?;
            Ok(())
        };
        for command in &self.early_commands {
            attempt(session, &|session| command.run(session))?;
        }
        if let Some(directory) = &self.directory {
            attempt(session, &|_| std::env::set_current_dir(directory).map_err(|error| file_error(directory, &error)))?;
        }
        self.source_directories.iter().rev().for_each(|directory| session.add_source_directory(directory.clone()));
        if let Some(program) = &self.program {
            attempt(session, &|session| session.load_program(program))?;
        }
        if !self.arguments.is_empty() {
            session.debugger.settings.arguments = shlex::try_join(self.arguments.iter().map(String::as_str))
                .map_err(|error| Error::Message(error.to_string()))?;
        }
        if let Some(core) = &self.core {
            attempt(session, &|session| session.open_core(core))?;
        }
        if let Some(pid) = self.pid {
            attempt(session, &|session| session.attach(pid))?;
        }
        if self.terminal.is_some() {
            session.options.program_terminal = self.terminal.clone();
        }
        let local = if self.no_init_file { None } else { session.local_init_file() };
        self.run_files(session, local)?;
        if self.has_panes {
            attempt(session, &|session| session.execute("tui enable"))?;
        }
        for command in &self.commands {
            attempt(session, &|session| command.run(session))?;
        }
        Ok(succeeded)
    }

    fn run_files(&self, session: &mut Session, files: impl IntoIterator<Item = PathBuf>) -> Result {
        for file in files.into_iter().filter(|_| !self.no_init_file) {
            session.attempt(&|session| session.source_leniently(&file))?;
        }
        Ok(())
    }
}
