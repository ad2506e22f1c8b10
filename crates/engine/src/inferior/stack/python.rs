//! Puts the calls that CPython interprets in the place of the interpreter's own frames.

use std::rc::Rc;

use lanedb_cpython::{Reader, Version, is_interpreter};
use lanedb_machine::Address;
use lanedb_symbols::Module;

use super::{Frame, MachineFrame, Stack};
use crate::ids::ThreadKey;
use crate::inferior::process::{Process, little_endian};
use crate::inferior::python::Interpreter;

/// The name of the file of the code that lanedb runs in the interpreter.
pub(crate) const HELPER_FILE: &str = "<lanedb>";

/// A thread's Python calls.
#[derive(Default)]
pub(crate) struct PythonStack {
    /// The thread's `pthread_t`.
    pub handle: u64,
    /// The program's own, innermost first. One that the helper has stopped at its return is gone already.
    pub calls: Vec<Rc<lanedb_cpython::Frame>>,
    /// The innermost of the helper's, if the thread is in it.
    pub helper: Option<Rc<lanedb_cpython::Frame>>,
    /// What the helper has stopped for.
    pub due: Option<Due>,
}

/// Why the helper stops a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Due {
    /// The next line has a breakpoint.
    Line,
    /// The next line ends a step.
    Step,
    /// The call that is being finished returns.
    Return,
}

/// The address of a symbol that `module` defines.
pub(crate) fn exported(module: &Module, name: &str) -> Option<u64> {
    Some(module.address(module.object.symbols_named(name).into_iter().find(|symbol| symbol.global)?.address))
}

impl Process {
    /// Its interpreter, if it has one whose layouts are known.
    pub fn interpreter(&self) -> Option<Rc<Interpreter>> {
        let modules = self.modules.iter().filter(|module| is_interpreter(&module.name));
        let candidates: Vec<Module> = modules.map(|module| module.symbols.clone()).collect();
        let (searched, found) = &mut *self.python.interpreter.borrow_mut();
        if *searched != candidates {
            *found = candidates.iter().find_map(|module| self.interpreter_in(module)).map(Rc::new);
            *searched = candidates;
        }
        found.clone()
    }

    fn interpreter_in(&self, module: &Module) -> Option<Interpreter> {
        let find = |name: &str| exported(module, name);
        Some(Interpreter {
            runtime: find("_PyRuntime")?,
            version: Version::of(&find, &|address, bytes| self.read_host(address, bytes))?,
            evaluate: find("_PyEval_EvalFrameDefault")?,
            is_initialized: find("Py_IsInitialized")?,
            add_pending_call: find("Py_AddPendingCall")?,
            run_string: find("PyRun_SimpleString")?,
            module: module.clone(),
        })
    }

    fn read_host(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.read_memory(None, Address::global(address), bytes).is_ok()
    }

    fn python_stack(&self, thread: ThreadKey) -> Option<PythonStack> {
        let interpreter = self.interpreter().filter(|_| thread.is_host())?;
        let target = self.target(thread.target);
        // glibc's `pthread_t` is the address of the thread's control block.
        let architecture = target.architecture(thread.id).ok()?;
        let base = architecture.registers().iter().find(|info| info.name == "fs_base")?.register;
        let handle = little_endian(&target.read_register(thread.focus(0), base).ok()?);
        let memory = |address, bytes: &mut [u8]| self.read_host(address, bytes);
        let reader = Reader::new(interpreter.version, &memory);
        let state = reader.thread_state(interpreter.runtime, handle)?;
        let frames = reader.frames(state, usize::MAX).into_iter().map(Rc::new);
        let (helpers, mut calls): (Vec<_>, Vec<_>) = frames.partition(|call| call.file == HELPER_FILE);
        let helper = helpers.into_iter().next();
        let due = helper.as_ref().and_then(|helper| match helper.function.as_str() {
            "stop_at_line" => Some(Due::Line),
            "stop_at_step" => Some(Due::Step),
            "stop_at_return" => Some(Due::Return),
            _ => None,
        });
        calls.drain(..calls.len().min((due == Some(Due::Return)).into()));
        Some(PythonStack { handle, calls, helper, due })
    }
}

fn file_name(frame: &MachineFrame) -> &str {
    frame.module.as_ref().and_then(|module| module.object.name().rsplit('/').next()).unwrap_or_default()
}

impl Stack {
    /// The Python calls of its thread.
    pub fn python(&self, process: &Process) -> &PythonStack {
        self.python.get_or_init(|| process.python_stack(self.thread).unwrap_or_default())
    }

    /// Whether `machine` is the run of the interpreter's loop that has the Python call with this index.
    fn runs(&self, process: &Process, machine: &MachineFrame, index: usize) -> bool {
        let is_inside = |call: &Rc<lanedb_cpython::Frame>| {
            self.cfa(process, machine.index).is_some_and(|cfa| call.stack_address < cfa.offset)
        };
        is_interpreter(file_name(machine)) && self.python(process).calls.get(index).is_some_and(is_inside)
    }
}

impl Frame {
    fn with_call(&self, process: &Process, machine: Rc<MachineFrame>, index: usize) -> Option<Frame> {
        let interpreted = Some(self.stack.python(process).calls.get(index)?.clone());
        Some(Frame { machine, inline_depth: 0, interpreted, python_calls: index + 1, ..self.clone() })
    }

    /// What to show in place of this innermost frame: the Python call that it runs, or the one that lanedb's helper
    /// has stopped.
    pub(crate) fn as_python(&self, process: &Process) -> Option<Frame> {
        let stack = &self.stack;
        if process.python.signal != Some(self.machine.pc) {
            return stack.runs(process, &self.machine, 0).then(|| self.with_call(process, self.machine.clone(), 0))?;
        }
        stack.python(process).due?;
        let mut machines = (0..).map_while(|index| stack.frame(process, index));
        self.with_call(process, machines.find(|machine| stack.runs(process, machine, 0))?, 0)
    }

    /// The next frame out that isn't inlined, with the same level.
    pub(crate) fn outer(&self, process: &Process, shows_python: bool) -> Option<Frame> {
        let (stack, next) = (&self.stack, self.python_calls);
        let mut machine = self.machine.clone();
        if self.interpreted.is_some() && stack.runs(process, &machine, next) {
            return self.with_call(process, machine, next);
        }
        let shows_python = shows_python && stack.thread.is_host();
        loop {
            let Some(outer) = stack.frame(process, machine.index + 1) else {
                // Code that can't be unwound doesn't hide the script.
                return shows_python.then(|| self.with_call(process, machine, next))?;
            };
            machine = outer;
            if shows_python && stack.runs(process, &machine, next) {
                return self.with_call(process, machine, next);
            }
            let started_it =
                || next > 0 && next == stack.python(process).calls.len() && file_name(&machine) == "libc.so.6";
            let interprets = || is_interpreter(file_name(&machine)) && !stack.python(process).calls.is_empty();
            if !shows_python || !(interprets() || started_it()) {
                return Some(Frame { machine, inline_depth: 0, interpreted: None, ..self.clone() });
            }
        }
    }
}
