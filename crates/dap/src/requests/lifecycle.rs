//! Starting and ending a session and its program.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use lanedb_engine::{BreakpointKind, BreakpointRequest, HistoryOptions, LocationSpec, plain_words};
use lanedb_render::escape;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{NoArguments, breakpoints, page};
use crate::error::{Result, refusal};
use crate::session::Session;
use crate::streams::Streams;

/// An editor asks for the stack of each thread that it lists, and some do so at every stop.
const LISTED_WAVES: usize = 32;

/// What the editor has said of itself.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Editor {
    lines_start_at1: bool,
    columns_start_at1: bool,
    pub supports_variable_paging: bool,
    pub supports_invalidated_event: bool,
}

impl Default for Editor {
    fn default() -> Editor {
        Editor {
            lines_start_at1: true,
            columns_start_at1: true,
            supports_variable_paging: false,
            supports_invalidated_event: false,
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

    pub fn first_column(&self) -> usize {
        usize::from(self.columns_start_at1)
    }
}

/// How far the session has got. The program runs once it is there and configured, in either order.
#[derive(Default)]
pub struct Progress {
    started: bool,
    configured: bool,
    stop_on_entry: bool,
    pub disconnected: bool,
}

pub fn initialize(session: &mut Session, editor: Editor) -> Result<Json> {
    session.editor = editor;
    session.tell("initialized", json!({}));
    Ok(json!({
        "supportsConfigurationDoneRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsDataBreakpoints": true,
        "supportsInstructionBreakpoints": true,
        "exceptionBreakpointFilters": breakpoints::exception_filters(),
        "supportsExceptionInfoRequest": true,
        "supportsSteppingGranularity": true,
        "supportsStepBack": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsEvaluateForHovers": true,
        "supportsClipboardContext": true,
        "supportsSetVariable": true,
        "supportsSetExpression": true,
        "supportsValueFormattingOptions": true,
        "supportsCompletionsRequest": true,
        "supportsModulesRequest": true,
        "supportsReadMemoryRequest": true,
        "supportsWriteMemoryRequest": true,
        "supportsDisassembleRequest": true,
        "supportsTerminateRequest": true,
    }))
}

/// What `launch` and `attach` share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    #[serde(default)]
    stop_on_entry: bool,
    max_waves: Option<usize>,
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
    record: bool,
    #[serde(flatten)]
    start: Start,
}

pub fn launch(session: &mut Session, launch: Launch) -> Result<Json> {
    session.require_no_program()?;
    let directory = launch.cwd.filter(|cwd| !cwd.as_os_str().is_empty());
    let in_directory = |path: &Path| directory.as_deref().unwrap_or(Path::new("")).join(path);
    // A name that isn't a file there is looked for along `PATH`.
    let program = Some(in_directory(&launch.program)).filter(|path| path.exists()).unwrap_or(launch.program);
    let input = launch.stdin.map_or("/dev/null".into(), |path| in_directory(&path));
    let input = File::open(&input)
        .map_err(|error| refusal(format!("Cannot read {}: {}.", input.display(), plain_words(error))))?;

    let settings = &mut session.debugger.settings;
    settings.arguments = launch.args.iter().map(|argument| shell_word(argument)).collect::<Vec<_>>().join(" ");
    settings.directory = directory;
    for (name, value) in launch.env {
        match value {
            Some(value) => settings.environment.insert(name.into(), value.into()),
            None => settings.environment.remove(std::ffi::OsStr::new(&name)),
        };
    }
    let (streams, [output, error]) = Streams::open(&session.client)?;
    session.streams = Some(streams);
    session.debugger.set_program(Some(&program))?;
    session
        .debugger
        .set_history_options(HistoryOptions { record: launch.record, ..session.debugger.history_options() })?;
    session.debugger.launch(Some([input.into(), output, error]))?;
    session.adopt(launch.start)
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[derive(Deserialize)]
pub struct Attach {
    #[serde(alias = "processId")]
    pid: Json,
    #[serde(flatten)]
    start: Start,
}

pub fn attach(session: &mut Session, attach: Attach) -> Result<Json> {
    session.require_no_program()?;
    // VS Code's prompts and pickers give strings.
    let text = attach.pid.as_str().map_or_else(|| attach.pid.to_string(), |text| text.trim().to_owned());
    session.debugger.attach(text.parse().map_err(|_| refusal(format!("`{text}` is not a process id.")))?)?;
    session.adopt(attach.start)
}

pub fn configuration_done(session: &mut Session, _: NoArguments) -> Result<Json> {
    if !std::mem::replace(&mut session.progress.configured, true) && session.progress.started {
        session.begin()?;
    }
    Ok(Json::Null)
}

pub fn terminate(session: &mut Session, _: NoArguments) -> Result<Json> {
    session.release_program(true)?;
    session.tell("terminated", json!({}));
    Ok(Json::Null)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disconnect {
    #[serde(default)]
    terminate_debuggee: bool,
}

pub fn disconnect(session: &mut Session, arguments: Disconnect) -> Result<Json> {
    session.progress.disconnected = true;
    session.release_program(arguments.terminate_debuggee)?;
    Ok(Json::Null)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Modules {
    start_module: u64,
    module_count: u64,
}

pub fn modules(session: &mut Session, arguments: Modules) -> Result<Json> {
    let all = session.debugger.modules();
    let describe = |index: u64| {
        let module = &all[index as usize];
        let status = if module.symbols.object.has_debug_info() { "Symbols loaded." } else { "No debug information." };
        let (path, name) = (escape(&module.name), escape(module.name.rsplit('/').next().unwrap_or_default()));
        json!({"id": path, "name": name, "path": path, "symbolStatus": status})
    };
    let modules: Vec<_> =
        page(arguments.start_module, arguments.module_count, all.len() as u64).map(describe).collect();
    Ok(json!({"modules": modules, "totalModules": all.len()}))
}

impl Session {
    fn require_no_program(&self) -> Result {
        if self.progress.started { Err(refusal("This session has a program already.")) } else { Ok(()) }
    }

    fn adopt(&mut self, start: Start) -> Result<Json> {
        (self.progress.started, self.progress.stop_on_entry) = (true, start.stop_on_entry);
        self.listed_waves = start.max_waves.unwrap_or(LISTED_WAVES).max(1);
        let name = self.debugger.program().map(Path::to_string_lossy).unwrap_or_default();
        let method = if self.debugger.is_attached() { "attach" } else { "launch" };
        self.tell("process", json!({"name": name, "systemProcessId": self.debugger.pid(), "startMethod": method}));
        if self.progress.configured {
            self.begin()?;
        }
        Ok(Json::Null)
    }

    /// Lets the program go, as far as `main` if it is to stop on entry. One with no `main` stops where it is.
    fn begin(&mut self) -> Result {
        if self.progress.stop_on_entry {
            let main = BreakpointKind::Code(LocationSpec::function("main"));
            let once = BreakpointRequest { temporary: true, ..BreakpointRequest::default() };
            if self.debugger.is_attached() || self.debugger.add_breakpoint(main, once).is_err() {
                self.tell_stopped(self.debugger.selection()?.thread, "entry", None, None);
                return Ok(());
            }
        }
        Ok(self.debugger.resume_all()?)
    }

    /// Ends the program, or if it was attached to and isn't to be killed, lets it run on. One that was launched can't
    /// outlive the session, which holds its GPU and its output.
    pub fn release_program(&mut self, kill: bool) -> lanedb_engine::Result {
        self.forget_stop();
        if kill && self.debugger.pid().is_some() { self.debugger.kill() } else { self.debugger.let_process_go() }
    }
}
