//! Starting and ending a session and its program.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use dapts::{
    Capabilities, DisconnectArguments, Module, ModuleId, ModulesArguments, ModulesResponse, OutputEventCategory,
    RunInTerminalRequestArgumentsKind as TerminalKind, event,
};
use lanedb_engine::{BreakpointKind, BreakpointRequest, Debugger, HistoryOptions, LocationSpec, plain_words};
use lanedb_render::escape;
use lanedb_session::{Result, Session, StreamKind, Streams, open_terminal};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Adapter, NoArguments, breakpoints, page, refusal};
use crate::terminal::Terminal;

const ESCAPED_IN_URIS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What the editor has said of itself.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Editor {
    lines_start_at1: bool,
    columns_start_at1: bool,
    path_format: Option<String>,
    pub supports_invalidated_event: bool,
    supports_run_in_terminal_request: bool,
}

impl Default for Editor {
    fn default() -> Editor {
        Editor {
            lines_start_at1: true,
            columns_start_at1: true,
            path_format: None,
            supports_invalidated_event: false,
            supports_run_in_terminal_request: false,
        }
    }
}

impl Editor {
    /// The editor's number for a line.
    pub fn its_line(&self, line: u32) -> u32 {
        line.saturating_sub(u32::from(!self.lines_start_at1))
    }

    /// The line that the editor means.
    pub fn our_line(&self, line: u32) -> u32 {
        line.saturating_add(u32::from(!self.lines_start_at1))
    }

    /// The editor's name for a file.
    pub fn its_path(&self, path: &Path) -> String {
        match self.path_format.as_deref() {
            Some("uri") => format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URIS)),
            _ => path.to_string_lossy().into(),
        }
    }

    /// The file that the editor means.
    pub fn our_path(&self, name: &str) -> String {
        let uri = name.strip_prefix("file:").filter(|_| self.path_format.as_deref() == Some("uri"));
        // The machine's name, if any, comes between two slashes and the third.
        let path = uri.map(|uri| uri.strip_prefix("//").map_or(uri, |rest| &rest[rest.find('/').unwrap_or(0)..]));
        path.map_or_else(|| name.to_owned(), |path| percent_decode_str(path).decode_utf8_lossy().into())
    }

    pub fn first_column(&self) -> u32 {
        u32::from(self.columns_start_at1)
    }
}

/// How far the session has got. The program runs once it is there and configured, in either order.
#[derive(Default)]
pub struct Progress {
    started: bool,
    configured: bool,
    stop_on_entry: bool,
    /// The breakpoint in `main` that stops on entry, which the editor doesn't see.
    pub entry: Option<u32>,
}

pub fn initialize(adapter: &mut Adapter, _: &mut Session, editor: Editor) -> Result<Capabilities> {
    adapter.editor = editor;
    adapter.tell::<event::Initialized>(None);
    let yes = Some(true);
    Ok(Capabilities {
        supports_configuration_done_request: yes,
        supports_function_breakpoints: yes,
        supports_conditional_breakpoints: yes,
        supports_hit_conditional_breakpoints: yes,
        supports_log_points: yes,
        supports_data_breakpoints: yes,
        supports_instruction_breakpoints: yes,
        exception_breakpoint_filters: Some(breakpoints::exception_filters()),
        supports_exception_info_request: yes,
        supports_stepping_granularity: yes,
        supports_step_back: yes,
        supports_delayed_stack_trace_loading: yes,
        supports_evaluate_for_hovers: yes,
        supports_clipboard_context: yes,
        supports_set_variable: yes,
        supports_set_expression: yes,
        supports_value_formatting_options: yes,
        supports_completions_request: yes,
        supports_modules_request: yes,
        supports_read_memory_request: yes,
        supports_write_memory_request: yes,
        supports_disassemble_request: yes,
        supports_terminate_request: yes,
        support_terminate_debuggee: yes,
        ..Capabilities::default()
    })
}

/// What `launch` and `attach` share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    #[serde(default)]
    stop_on_entry: bool,
    max_waves: Option<usize>,
    /// Folders as the compiler saw them, and where each is now.
    #[serde(default, alias = "sourceFileMap")]
    source_map: BTreeMap<PathBuf, PathBuf>,
}

/// Where the program reads and prints.
#[derive(Default, Deserialize)]
enum Console {
    #[default]
    #[serde(rename = "internalConsole")]
    Internal,
    #[serde(rename = "integratedTerminal")]
    Integrated,
    #[serde(rename = "externalTerminal")]
    External,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    program: PathBuf,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<PathBuf>,
    /// A null takes a variable away.
    #[serde(default)]
    env: BTreeMap<String, Option<String>>,
    stdin: Option<PathBuf>,
    #[serde(default)]
    console: Console,
    #[serde(default)]
    record: bool,
    #[serde(flatten)]
    start: Start,
}

pub fn launch(adapter: &mut Adapter, session: &mut Session, launch: Launch) -> Result {
    adapter.require_no_program()?;
    let directory = launch.cwd.filter(|cwd| !cwd.as_os_str().is_empty());
    let in_directory = |path: &Path| directory.as_deref().unwrap_or(Path::new("")).join(path);
    // A name that isn't a file there is looked for along `PATH`.
    let program = Some(in_directory(&launch.program)).filter(|path| path.exists()).unwrap_or(launch.program);
    adapter.input = launch.stdin.map(|path| in_directory(&path));
    let mut streams = adapter.child_streams()?;

    let settings = &mut session.debugger.settings;
    settings.arguments = launch.args.iter().map(|argument| shell_word(argument)).collect::<Vec<_>>().join(" ");
    settings.directory = directory;
    for (name, value) in launch.env {
        match value {
            Some(value) => settings.environment.insert(name.into(), value.into()),
            None => settings.environment.remove(std::ffi::OsStr::new(&name)),
        };
    }
    session.debugger.set_program(Some(&program))?;
    session
        .debugger
        .set_history_options(HistoryOptions { record: launch.record, ..session.debugger.history_options() })?;
    let kind = match launch.console {
        Console::Internal => None,
        _ if !adapter.editor.supports_run_in_terminal_request => {
            return Err(refusal("This editor has no terminal to lend. Leave `console` out."));
        }
        Console::Integrated => Some(TerminalKind::Integrated),
        Console::External => Some(TerminalKind::External),
    };
    if let Some(kind) = kind {
        let (title, cancel) = (escape(&program.to_string_lossy()), session.debugger.cancel.as_ref().map(AsFd::as_fd));
        let terminal = adapter.terminal.insert(Terminal::borrow(&adapter.client, kind, title, cancel)?);
        let [file, ..] = std::mem::replace(&mut streams, open_terminal(&terminal.path)?);
        if adapter.input.is_some() {
            streams[0] = file;
        }
        session.options.program_terminal = Some(terminal.path.clone());
    }
    session.debugger.launch(Some(streams))?;
    adapter.terminal.as_mut().zip(session.debugger.pid()).map_or(Ok(()), |(terminal, pid)| terminal.give_to(pid))?;
    adapter.adopt(session, launch.start)
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[derive(Deserialize)]
pub struct Attach {
    #[serde(default, alias = "processId")]
    pid: Json,
    /// GDB's adapter, lldb-dap and cppdbg each have a name for it.
    #[serde(alias = "coreFile", alias = "coreDumpPath")]
    core: Option<PathBuf>,
    program: Option<PathBuf>,
    #[serde(flatten)]
    start: Start,
}

pub fn attach(adapter: &mut Adapter, session: &mut Session, attach: Attach) -> Result {
    adapter.require_no_program()?;
    if let Some(core) = attach.core {
        session.debugger.set_program(attach.program.as_deref())?;
        session.open_core(&core)?;
        return adapter.adopt(session, attach.start);
    }
    // VS Code's prompts and pickers give strings.
    let text = attach.pid.as_str().map_or_else(|| attach.pid.to_string(), |text| text.trim().to_owned());
    session.debugger.attach(text.parse().map_err(|_| refusal(format!("`{text}` is not a process id.")))?)?;
    adapter.adopt(session, attach.start)
}

pub fn configuration_done(adapter: &mut Adapter, session: &mut Session, _: NoArguments) -> Result {
    if !std::mem::replace(&mut adapter.progress.configured, true) && adapter.progress.started {
        adapter.begin(session)?;
    }
    Ok(())
}

pub fn terminate(adapter: &mut Adapter, session: &mut Session, _: NoArguments) -> Result {
    adapter.terminate(session, true)
}

pub fn disconnect(adapter: &mut Adapter, session: &mut Session, arguments: DisconnectArguments) -> Result {
    let launched = session.debugger.pid().filter(|_| !session.debugger.is_attached());
    if launched.is_some() && arguments.terminate_debuggee == Some(false) {
        session.debugger.detach()?;
        adapter.left_running = launched;
    }
    release(&mut session.debugger, arguments.terminate_debuggee == Some(true))
}

/// Ends the program, or if it was attached to and isn't to be killed, lets it run on.
fn release(debugger: &mut Debugger, kill: bool) -> Result {
    Ok(if kill && debugger.pid().is_some() { debugger.kill() } else { debugger.let_process_go() }?)
}

pub fn modules(_: &mut Adapter, session: &mut Session, arguments: ModulesArguments) -> Result<ModulesResponse> {
    let all = session.debugger.modules();
    let describe = |index: u64| {
        let module = &all[index as usize];
        let status = if module.symbols.object.has_debug_info() { "Symbols loaded." } else { "No debug information." };
        Module {
            id: ModuleId::String(escape(&module.name)),
            name: escape(module.name.rsplit('/').next().unwrap_or_default()),
            path: Some(escape(&module.name)),
            symbol_status: Some(status.to_owned()),
            address_range: None,
            date_time_stamp: None,
            is_optimized: None,
            is_user_code: None,
            symbol_file_path: None,
            version: None,
        }
    };
    let modules = page(arguments.start_module, arguments.module_count, all.len() as u64).map(describe).collect();
    Ok(ModulesResponse { modules, total_modules: Some(all.len() as u64) })
}

impl Adapter {
    fn require_no_program(&self) -> Result {
        if self.progress.started { Err(refusal("This session has a program already.")) } else { Ok(()) }
    }

    /// The standard streams of the program, or of a shell command.
    pub fn child_streams(&mut self) -> Result<[OwnedFd; 3]> {
        let path = self.input.as_deref().unwrap_or("/dev/null".as_ref());
        let input = File::open(path)
            .map_err(|error| refusal(format!("Cannot read {}: {}.", path.display(), plain_words(error))))?;
        let client = self.client.clone();
        let pass_on = move |kind, text| match kind {
            StreamKind::Output => client.output(OutputEventCategory::Stdout, text),
            StreamKind::Error => client.output(OutputEventCategory::Stderr, text),
        };
        let streams = self.streams.take().map_or_else(|| Streams::open(pass_on), Ok)?;
        Ok(self.streams.insert(streams).for_child(input)?)
    }

    fn adopt(&mut self, session: &mut Session, start: Start) -> Result {
        (self.progress.started, self.progress.stop_on_entry) = (true, start.stop_on_entry);
        session.options.max_listed_waves = start.max_waves.or(session.options.max_listed_waves);
        // A folder's rule comes after its parent's, and the last rule wins.
        start.source_map.into_iter().for_each(|(from, to)| session.substitute_path(from, to));
        self.map_breakpoints(session);
        self.tell_process(session);
        if self.progress.configured { self.begin(session) } else { Ok(()) }
    }

    /// Lets the program go, as far as `main` if it is to stop on entry. One with no `main` stops where it is.
    fn begin(&mut self, session: &mut Session) -> Result {
        if let Some(stop) = session.last_stop().filter(|_| !session.debugger.is_live()) {
            self.tell_stop(session, stop);
            return Ok(());
        }
        if self.progress.stop_on_entry {
            let main = BreakpointKind::Code(LocationSpec::function("main"));
            let once = BreakpointRequest { temporary: true, ..BreakpointRequest::default() };
            let is_launched = !session.debugger.is_attached();
            self.progress.entry = is_launched.then(|| session.debugger.add_breakpoint(main, once).ok()).flatten();
            if self.progress.entry.is_none() {
                self.tell_entry(session);
                return Ok(());
            }
        }
        self.resume(session, Debugger::resume_all)
    }

    pub fn terminate(&mut self, session: &mut Session, kill: bool) -> Result {
        release(&mut session.debugger, kill)?;
        self.tell_terminated();
        Ok(())
    }
}
