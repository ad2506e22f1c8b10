//! What an expression sees of the program, from one frame or from none.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use lanedb_expr::{Context, ContextError, Evaluator, LanePosition, LexicalScope, StaticContext, Value};
use lanedb_machine::{Address, Lane, Register};
use lanedb_symbols::Module;
use lanedb_target::{Architecture, Call};

use super::Debugger;
use super::siginfo::siginfo;
use crate::error::{Error, Result};
use crate::ids::{TargetId, ThreadKey};
use crate::inferior::Frame;
use crate::inferior::process::Process;
use crate::inferior::stack::Registers;

type ExprResult<T> = lanedb_expr::Result<T>;

/// How many writes are remembered. A condition that assigns may make millions with no command between them.
const MOST_WRITES: usize = 64;

/// A point of view in a process.
struct ProcessContext<'a, 'd> {
    debugger: Access<'a, 'd>,
    frame: Option<Frame>,
    /// Where names are looked up.
    place: Option<LexicalScope>,
}

#[derive(Clone, Copy)]
enum Access<'a, 'd> {
    Shared(&'a Debugger),
    /// Calling a function runs the program, which can change anything in the debugger.
    Exclusive(&'a RefCell<&'d mut Debugger>),
}

impl Debugger {
    /// Runs `work` with an evaluator for the selected frame. With no frame it sees global names and memory, and with
    /// no process the program's file. It can't call the program's functions.
    pub fn evaluate<T>(&self, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        match self.selected_frame() {
            Ok(frame) => self.evaluate_in(&frame, work),
            Err(_) if self.inferiors.process().is_none() => self.evaluate_statically(self.host_id(), None, work),
            Err(_) => ProcessContext { debugger: Access::Shared(self), frame: None, place: None }.evaluate(work),
        }
    }

    /// As [`evaluate`](Debugger::evaluate), in `frame`.
    pub fn evaluate_in<T>(&self, frame: &Frame, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        let context =
            ProcessContext { debugger: Access::Shared(self), frame: Some(frame.clone()), place: frame.place() };
        self.viewing_from(frame, || context.evaluate(work))
    }

    /// As [`evaluate`](Debugger::evaluate), for an expression that the user typed: it may call the program's functions.
    /// The program may stop or end in one, so there may be [notices](Debugger::take_notice) afterwards.
    pub fn evaluate_mut<T>(&mut self, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        let frame = self.selected_frame().ok();
        let place = frame.as_ref().and_then(Frame::place);
        self.evaluate_mut_with(frame, place, work)
    }

    /// As [`evaluate_mut`](Debugger::evaluate_mut), in `frame`.
    pub fn evaluate_mut_in<T>(&mut self, frame: &Frame, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        let evaluate = |debugger: &mut Debugger| debugger.evaluate_mut_with(Some(frame.clone()), frame.place(), work);
        match frame.stack.thread.target.inferior {
            other if other != self.current_key() && self.process_in(other).is_ok() => self.in_inferior(other, evaluate),
            _ => evaluate(self),
        }
    }

    /// Runs `work` with the registers and memory of `frame`, and the names that `place` sees.
    pub fn evaluate_mut_with<T>(
        &mut self,
        frame: Option<Frame>,
        place: Option<LexicalScope>,
        work: impl FnOnce(&Evaluator<'_>) -> T,
    ) -> T {
        if self.inferiors.process().is_none() {
            return self.evaluate_statically(self.host_id(), place, work);
        }
        ProcessContext { debugger: Access::Exclusive(&RefCell::new(self)), frame, place }.evaluate(work)
    }

    /// Runs `work` with the names that code of `target` sees at `place`, and no process.
    pub(crate) fn evaluate_statically<T>(
        &self,
        target: TargetId,
        place: Option<LexicalScope>,
        work: impl FnOnce(&Evaluator<'_>) -> T,
    ) -> T {
        work(&Evaluator::new(&StaticContext { modules: self.search_order(target), place }, &self.store))
    }

    /// Where expressions have written to memory since the last call, and how many bytes. Watchpoints on that memory
    /// compare with its new value from here on.
    pub fn take_writes(&mut self) -> Vec<(Address, usize)> {
        let writes = self.writes.take();
        if !writes.is_empty() {
            self.read_watchpoints_on(&writes);
        }
        writes
    }

    /// A thread finds the names of its own target first.
    fn search_order(&self, target: TargetId) -> Vec<Module> {
        let of = |own: bool| self.modules().iter().filter(move |module| (module.target == target) == own);
        of(true).chain(of(false)).map(|module| module.symbols.clone()).collect()
    }

    /// The instruction set of the code at a run-time address, or else of the selected thread.
    pub fn architecture_at(&self, address: u64) -> Result<Arc<dyn Architecture>> {
        let Some(process) = self.inferiors.process() else { return Ok(self.backends.host.architecture()) };
        match self.module_at(address) {
            Some(module) => Ok(process.target(module.target).module_architecture(module.id)?),
            None => Ok(self
                .selected_frame()
                .map_or_else(|_| self.backends.host.architecture(), |frame| frame.stack.architecture.clone())),
        }
    }
}

impl ProcessContext<'_, '_> {
    fn evaluate<T>(&self, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        work(&Evaluator::new(self, &self.with_debugger(|debugger| debugger.store.clone())))
    }

    fn with_debugger<T>(&self, work: impl FnOnce(&Debugger) -> T) -> T {
        match self.debugger {
            Access::Shared(debugger) => work(debugger),
            Access::Exclusive(debugger) => work(&debugger.borrow()),
        }
    }

    fn with_process<T>(&self, work: impl FnOnce(&Process) -> Result<T>) -> ExprResult<T> {
        Ok(self.with_debugger(|debugger| work(debugger.process()?))?)
    }

    fn with_registers<T>(&self, work: impl FnOnce(Registers<'_>) -> Result<T>) -> ExprResult<T> {
        self.with_process(|process| {
            let frame = self.require_frame()?;
            work(Registers::new(process, &frame.stack, frame.machine.index))
        })
    }

    fn lane_of_thread(&self) -> Option<(ThreadKey, Lane)> {
        self.frame.as_ref().map(|frame| (frame.stack.thread, frame.stack.lane))
    }

    fn require_frame(&self) -> Result<&Frame> {
        self.frame.as_ref().ok_or_else(|| match self.with_debugger(Debugger::selected_frame) {
            Err(Error::ThreadRunning) => Error::ThreadRunning,
            _ => ContextError::NoFrame.into(),
        })
    }
}

impl Context for ProcessContext<'_, '_> {
    fn modules(&self) -> Vec<Module> {
        let own = self.lane_of_thread().map(|(key, _)| key.target);
        self.with_debugger(|debugger| debugger.search_order(own.unwrap_or(debugger.host_id())))
    }

    fn frame(&self) -> Option<LexicalScope> {
        self.place.clone()
    }

    fn interpreted(&self) -> Option<Rc<lanedb_cpython::Frame>> {
        self.frame.as_ref()?.interpreted.clone()
    }

    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> ExprResult<()> {
        self.with_process(|process| process.read_memory(self.lane_of_thread(), address, bytes))
    }

    fn write_memory(&self, address: Address, bytes: &[u8]) -> ExprResult<()> {
        self.with_process(|process| process.write_memory(self.lane_of_thread(), address, bytes))?;
        self.with_debugger(|debugger| {
            let mut writes = debugger.writes.borrow_mut();
            if writes.len() < MOST_WRITES {
                writes.push((address, bytes.len()));
            }
        });
        Ok(())
    }

    fn architecture(&self) -> Option<Arc<dyn Architecture>> {
        self.frame.as_ref().map(|frame| frame.stack.architecture.clone())
    }

    fn read_register(&self, register: Register) -> ExprResult<Option<Vec<u8>>> {
        self.with_registers(|registers| registers.whole(register))
    }

    fn write_register(&self, register: Register, bytes: &[u8]) -> ExprResult<()> {
        self.with_registers(|registers| registers.write(register, 0, bytes))
    }

    fn entry_value(&self, register: Register) -> Option<u64> {
        self.with_registers(|registers| Ok(registers.on_entry(register))).ok()?
    }

    fn cfa(&self) -> ExprResult<Address> {
        let frame = self.require_frame()?;
        self.with_debugger(|debugger| debugger.frame_address(frame)).ok_or(lanedb_expr::Error::OptimizedOut)
    }

    fn thread_local(&self, module: &Module, offset: u64) -> ExprResult<u64> {
        self.with_process(|process| {
            let thread = self.require_frame()?.stack.thread;
            let loaded = process.modules.iter().find(|loaded| loaded.symbols == *module);
            Ok(process.target(thread.target).thread_local(
                thread.id,
                loaded.ok_or(ContextError::LibraryNotLoaded)?.id,
                offset,
            )?)
        })
    }

    fn lane(&self) -> Option<LanePosition> {
        let (key, lane) = self.lane_of_thread().filter(|(key, _)| !key.is_host())?;
        let info = self.with_process(|process| Ok(process.target(key.target).thread_info(key.id)?)).ok()?;
        Some(LanePosition { lane, used_lanes: info.used_lanes, wave: info.position? })
    }

    fn generic_pointer(&self, address: Address) -> ExprResult<u64> {
        let Some((key, lane)) = self.lane_of_thread() else { return Ok(address.offset) };
        self.with_process(|process| Ok(process.target(key.target).generic_pointer(key.focus(lane), address)?))
    }

    fn call(&self, call: &Call<'_>) -> ExprResult<Vec<u8>> {
        let result = self.require_frame().and_then(|frame| match self.debugger {
            _ if !self.with_debugger(|debugger| debugger.settings.may_call_functions) => {
                Err(ContextError::CallsAreOff.into())
            }
            _ if !frame.stack.thread.is_host() => self.with_debugger(|debugger| {
                let (process, thread) = (debugger.process()?, frame.stack.thread);
                Ok(process.live(thread.target)?.call(thread.focus(frame.stack.lane), call)?)
            }),
            Access::Shared(_) => Err(ContextError::CallNotAllowed.into()),
            Access::Exclusive(debugger) => debugger.borrow_mut().call(frame.stack.thread, call),
        });
        Ok(result?)
    }

    fn variable(&self, name: &str) -> Option<Value> {
        self.with_debugger(|debugger| {
            let (process, thread) = (debugger.inferiors.process()?, self.lane_of_thread().map(|(key, _)| key));
            let number = match name {
                "_thread" | "_gthread" => {
                    let selected = || debugger.selection().ok().map(|selection| selection.thread);
                    let number = thread.map_or_else(selected, |key| process.number_of(key));
                    let local = || Some(debugger.thread(number?).ok()?.local);
                    (name == "_thread").then(local).flatten().or(number).unwrap_or(0)
                }
                "_inferior" => debugger.current_inferior().0,
                "_inferior_thread_count" => process.live_threads().len() as u32,
                "_exception" => return debugger.exception_value(thread?),
                "_siginfo" => return process.target(thread?.target).signal_info(thread?.id).map(siginfo),
                _ => return debugger.api_error_value(self.frame.as_ref()?, name),
            };
            Some(Value::int(number as i32))
        })
    }

    fn lend_debugger(&self, work: &mut dyn FnMut(&dyn std::any::Any)) {
        self.with_debugger(|debugger| work(debugger));
    }

    fn caller(&self) -> Option<Box<dyn Context + '_>> {
        let frame = self.with_debugger(|debugger| debugger.caller_of(self.frame.as_ref()?))?;
        Some(Box::new(ProcessContext { place: frame.place(), frame: Some(frame), ..*self }))
    }
}
