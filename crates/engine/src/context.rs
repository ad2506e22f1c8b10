//! What an expression sees of the program, from one frame or from none.

use std::os::fd::AsFd;
use std::sync::Arc;

use lanedb_expr::{Context, Evaluator, FramePlace, LanePosition, StaticContext, Value};
use lanedb_machine::{Address, Lane, Register};
use lanedb_symbols::Module;
use lanedb_target::{Architecture, Call};

use crate::process::{Process, TargetId, ThreadKey};
use crate::siginfo::siginfo;
use crate::stack::Registers;
use crate::{Debugger, Error, Frame, Result};

type ExprResult<T> = lanedb_expr::Result<T>;

/// A point of view in a live process.
pub(crate) struct View<'a> {
    debugger: &'a Debugger,
    process: &'a Process,
    frame: Option<Frame>,
    /// Where names are looked up.
    place: Option<FramePlace>,
}

impl Debugger {
    /// Runs `work` with an evaluator for the selected frame. With no frame it sees global names and memory, and with
    /// no process the program's file.
    pub fn evaluate<T>(&self, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        let frame = self.selected_frame().ok();
        let place = frame.as_ref().and_then(Frame::place);
        self.evaluate_with(frame, place, work)
    }

    /// Runs `work` with an evaluator for `frame`.
    pub fn evaluate_in<T>(&self, frame: &Frame, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        self.evaluate_with(Some(frame.clone()), frame.place(), work)
    }

    /// As [`evaluate`](Debugger::evaluate), for an expression that the user typed: it may call the program's functions.
    pub fn evaluate_mut<T>(&mut self, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        self.evaluate(work)
    }

    /// As [`evaluate_mut`](Debugger::evaluate_mut), in `frame`.
    pub fn evaluate_mut_in<T>(&mut self, frame: &Frame, work: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        self.evaluate_in(frame, work)
    }

    /// Runs `work` with the registers and memory of `frame`, and the names that `place` sees.
    pub(crate) fn evaluate_with<T>(
        &self,
        frame: Option<Frame>,
        place: Option<FramePlace>,
        work: impl FnOnce(&Evaluator<'_>) -> T,
    ) -> T {
        match &self.process {
            Some(process) => work(&Evaluator::new(&View { debugger: self, process, frame, place }, &self.store)),
            None => self.evaluate_statically(TargetId::HOST, place, work),
        }
    }

    /// Runs `work` with the names that code of `target` sees at `place`, and no process.
    pub(crate) fn evaluate_statically<T>(
        &self,
        target: TargetId,
        place: Option<FramePlace>,
        work: impl FnOnce(&Evaluator<'_>) -> T,
    ) -> T {
        work(&Evaluator::new(&StaticContext { modules: self.search_order(target), place }, &self.store))
    }

    /// A thread finds the names of its own target first.
    fn search_order(&self, target: TargetId) -> Vec<Module> {
        let of = |own: bool| self.modules().iter().filter(move |module| (module.target == target) == own);
        of(true).chain(of(false)).map(|module| module.symbols.clone()).collect()
    }

    /// The instruction set of the code at a run-time address, or else of the selected thread.
    pub fn architecture_at(&self, address: u64) -> Result<Arc<dyn Architecture>> {
        let Some(process) = &self.process else { return Ok(self.backends.host.architecture()) };
        match self.module_at(address) {
            Some(module) => Ok(process.target(module.target).module_architecture(module.id)?),
            None => Ok(self
                .selected_frame()
                .map_or_else(|_| self.backends.host.architecture(), |frame| frame.stack.architecture.clone())),
        }
    }
}

impl View<'_> {
    fn lane_of_thread(&self) -> Option<(ThreadKey, Lane)> {
        self.frame.as_ref().map(|frame| (frame.stack.thread, frame.stack.lane))
    }

    fn require_frame(&self) -> ExprResult<&Frame> {
        self.frame.as_ref().ok_or_else(|| match self.debugger.selected_frame() {
            Err(Error::ThreadRunning) => lanedb_expr::Error::new(Error::ThreadRunning.to_string()),
            _ => lanedb_expr::Error::new("No frame selected."),
        })
    }

    fn registers(&self) -> ExprResult<Registers<'_>> {
        self.require_frame().map(|frame| Registers::new(self.process, &frame.stack, frame.machine.index))
    }

    fn host_thread(&self, refusal: &str) -> ExprResult<ThreadKey> {
        Some(self.require_frame()?.stack.thread)
            .filter(|key| key.is_host())
            .ok_or_else(|| lanedb_expr::Error::new(refusal))
    }

    fn thread_number(&self) -> Option<u32> {
        match self.lane_of_thread() {
            Some((key, _)) => self.process.number_of(key),
            None => self.debugger.selection().ok().map(|selection| selection.thread),
        }
    }
}

fn for_expression(error: Error) -> lanedb_expr::Error {
    match error {
        Error::Expression(error) => error,
        Error::Target(error) => error.into(),
        other => lanedb_expr::Error::new(other.to_string()),
    }
}

impl Context for View<'_> {
    fn modules(&self) -> Vec<Module> {
        self.debugger.search_order(self.lane_of_thread().map_or(TargetId::HOST, |(key, _)| key.target))
    }

    fn frame(&self) -> Option<FramePlace> {
        self.place.clone()
    }

    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> ExprResult<()> {
        Ok(self.process.read_memory(self.lane_of_thread(), address, bytes)?)
    }

    fn write_memory(&self, address: Address, bytes: &[u8]) -> ExprResult<()> {
        Ok(self.process.write_memory(self.lane_of_thread(), address, bytes)?)
    }

    fn architecture(&self) -> Option<Arc<dyn Architecture>> {
        self.frame.as_ref().map(|frame| frame.stack.architecture.clone())
    }

    fn read_register(&self, register: Register) -> ExprResult<Option<Vec<u8>>> {
        self.registers()?.whole(register).map_err(for_expression)
    }

    fn write_register(&self, register: Register, bytes: &[u8]) -> ExprResult<()> {
        self.registers()?.write(register, 0, bytes).map_err(for_expression)
    }

    fn entry_value(&self, register: Register) -> Option<u64> {
        self.registers().ok()?.on_entry(register)
    }

    fn cfa(&self) -> ExprResult<Address> {
        self.debugger.frame_address(self.require_frame()?).ok_or(lanedb_expr::Error::OptimizedOut)
    }

    fn thread_local(&self, module: &Module, offset: u64) -> ExprResult<u64> {
        let thread = self.host_thread("Thread-local variables belong to host threads.")?;
        let loaded = self.process.modules.iter().find(|loaded| loaded.symbols == *module);
        let loaded = loaded.ok_or_else(|| lanedb_expr::Error::new("The variable's library is not loaded."))?;
        Ok(self.process.host.thread_local(thread.id, loaded.id, offset)?)
    }

    fn lane(&self) -> Option<LanePosition> {
        let (key, lane) = self.lane_of_thread().filter(|(key, _)| !key.is_host())?;
        let info = self.process.target(key.target).thread_info(key.id).ok()?;
        Some(LanePosition { lane, used_lanes: info.used_lanes, wave: info.position? })
    }

    fn generic_pointer(&self, address: Address) -> ExprResult<u64> {
        let Some((key, lane)) = self.lane_of_thread() else { return Ok(address.offset) };
        Ok(self.process.target(key.target).generic_pointer(key.focus(lane), address)?)
    }

    fn call(&self, call: &Call<'_>) -> ExprResult<Vec<u8>> {
        let thread = self.host_thread("lanedb can call the program's functions only on a host thread.")?;
        self.process.invalidate();
        self.debugger.has_called.set(true);
        self.process.host.handle_signals(self.debugger.settings.signals.0);
        Ok(self.process.host.call(thread.id, call, self.debugger.cancel.as_ref().map(AsFd::as_fd))?)
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let number = match name {
            "_thread" | "_gthread" => self.thread_number().unwrap_or(0) as usize,
            "_hiperr" => return self.debugger.api_error_value(self.frame.as_ref()?),
            "_exception" => return self.debugger.exception_value(self.lane_of_thread()?.0),
            "_inferior" => 1,
            "_siginfo" => {
                let (thread, _) = self.lane_of_thread().filter(|(thread, _)| thread.is_host())?;
                return self.process.host.signal_info(thread.id).map(siginfo);
            }
            "_inferior_thread_count" => self.process.live_threads().len(),
            _ => return None,
        };
        Some(Value::int(number as i32))
    }

    fn caller(&self) -> Option<Box<dyn Context + '_>> {
        let frame = self.debugger.caller_of(self.frame.as_ref()?)?;
        Some(Box::new(View { place: frame.place(), frame: Some(frame), ..*self }))
    }
}
