//! What the command line asks for, in GDB's order, and then the prompt.

use std::path::PathBuf;

use lanedb_engine::Debugger;

use crate::commands::{attach_to, load_program};
use crate::console::outln;
use crate::error::{Error, Result, file_error};
use crate::folders;
use crate::shell::Shell;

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
    let mut shell = match Shell::new(debugger, &startup) {
        Ok(shell) => shell,
        Err(error) => {
            eprintln!("lanedb: {error}");
            return 1;
        }
    };
    let status = match begin(&mut shell, &startup).and_then(|ok| if startup.batch { Ok(ok) } else { shell.converse() })
    {
        Ok(last_succeeded) => i32::from(!last_succeeded),
        Err(Error::Exit(status)) => status,
        Err(error) => {
            shell.output.error(error);
            1
        }
    };
    if let Err(error) = shell.debugger.let_process_go() {
        shell.output.error(error);
    }
    shell.child_status.filter(|_| startup.return_child_result).unwrap_or(status)
}

/// Does what the command line asks. One failure doesn't stop the rest. Says whether the last thing succeeded.
fn begin(shell: &mut Shell, startup: &Startup) -> Result<bool> {
    let mut succeeded = true;
    let mut attempt = |shell: &mut Shell, work: &dyn Fn(&mut Shell) -> Result| -> Result {
        succeeded = shell.attempt(work)?;
        Ok(())
    };
    if !startup.quiet && !startup.batch {
        outln!(shell, "lanedb {}. Type \"help\" for the commands, which are GDB's.", env!("CARGO_PKG_VERSION"));
    }
    let init_file =
        folders::config().map(|folder| folder.join("init")).filter(|file| !startup.no_init_file && file.exists());
    for command in init_file.map(StartupCommand::File).iter().chain(&startup.early_commands) {
        attempt(shell, &|shell| command.run(shell))?;
    }
    if let Some(directory) = &startup.directory {
        attempt(shell, &|_| std::env::set_current_dir(directory).map_err(|error| file_error(directory, &error)))?;
    }
    startup.source_directories.iter().rev().for_each(|directory| shell.sources.add_directory(directory.clone()));
    if let Some(program) = &startup.program {
        attempt(shell, &|shell| load_program(shell, program))?;
    }
    if !startup.arguments.is_empty() {
        shell.debugger.settings.arguments = shlex::try_join(startup.arguments.iter().map(String::as_str))?;
    }
    if let Some(pid) = startup.pid {
        attempt(shell, &|shell| attach_to(shell, pid))?;
    }
    for command in &startup.commands {
        attempt(shell, &|shell| command.run(shell))?;
    }
    Ok(succeeded)
}

impl StartupCommand {
    fn run(&self, shell: &mut Shell) -> Result {
        match self {
            StartupCommand::Line(line) => shell.execute_fully(line),
            StartupCommand::File(path) => shell.source(path),
        }
    }
}
