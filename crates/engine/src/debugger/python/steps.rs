//! Steps by Python lines, into compiled code and out of it.

use std::time::{Duration, Instant};

use lanedb_cpython::site::is_installed;
use lanedb_expr::{Expression, Primitive, Value};
use lanedb_machine::Address;
use lanedb_symbols::{Language, SourceLine, Type};
use lanedb_target::ModuleKind;

use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::{TargetId, ThreadKey};
use crate::inferior::python::{PythonGoal, PythonStep};
use crate::inferior::stack::{Due, Stack, exported};
use crate::inferior::{Frame, Movement};
use crate::notice::{Cause, Returned};

/// The functions that launch a kernel.
const LAUNCHES: [&str; 8] = [
    "hipLaunchKernel",
    "hipModuleLaunchKernel",
    "hipExtModuleLaunchKernel",
    "hipExtLaunchKernel",
    "hipLaunchCooperativeKernel",
    "hipGraphLaunch",
    "cuLaunchKernel",
    "clEnqueueNDRangeKernel",
];

/// How long a step waits for a kernel that it has launched. The launch may have failed.
const LONGEST_LAUNCH: Duration = Duration::from_secs(5);

impl Debugger {
    /// Sets up a step of an interpreted frame, and says whether `movement` is one.
    pub(crate) fn plan_python_step(&mut self, frame: &Frame, movement: &Movement) -> Result<bool> {
        let Some(call) = frame.interpreted.clone() else { return Ok(false) };
        let goal = match movement {
            Movement::Line { enter_calls: true } => PythonGoal::AnyLine,
            Movement::Line { .. } => PythonGoal::Line { beyond: 0 },
            Movement::LaterLine => PythonGoal::Line { beyond: call.line },
            Movement::Finish => self.caller_of(frame).map(|_| PythonGoal::Return).ok_or(Error::OutermostFrame)?,
            Movement::To { places, .. } => {
                PythonGoal::Places(places.iter().filter_map(|place| place.interpreted_line().cloned()).collect())
            }
            Movement::Instruction { .. } => return Ok(false),
        };
        let (process, thread) = (self.process()?, frame.stack.thread);
        let python = frame.stack.python(process);
        if python.helper.is_none() && process.host()?.threads().first() != Some(&thread.id) {
            return Err(Error::PythonThread);
        }
        let (handle, depth) = (python.handle, python.calls.len() + 1 - frame.python_calls);
        let frame = (frame.level == 0).then_some(call.address);
        let launches = if matches!(goal, PythonGoal::AnyLine) { self.launch_functions() } else { Vec::new() };
        let python = &mut self.process_mut()?.python;
        python.steps += 1;
        python.step = Some(PythonStep { thread, handle, depth, frame, goal, launched: None, launches });
        Ok(true)
    }

    /// Goes on by Python lines, if a step has left a function of Numba's for the code that the interpreter calls it
    /// through. Says whether it does.
    pub(crate) fn step_on_in_python(&mut self, thread: ThreadKey, cause: &Cause) -> Result<bool> {
        let process = self.process()?;
        let step = process.control.steps.get(&thread).filter(|step| step.began_in_python);
        if step.is_none() || !matches!(cause, Cause::Stepped { new_frame: true }) {
            return Ok(false);
        }
        let caller = self.frames_of(thread, 0)?.find(|frame| frame.language() == Some(Language::Python));
        let next = Movement::Line { enter_calls: false };
        if !caller.is_some_and(|caller| self.plan_python_step(&caller, &next).unwrap_or(false)) {
            return Ok(false);
        }
        self.process_mut()?.control.steps.remove(&thread);
        self.meet_helper_now(thread);
        Ok(true)
    }

    /// Where a `step` from Python may arrive in compiled code: the user's Numba functions, and every kernel.
    pub(crate) fn python_step_entries(&self) -> Vec<(TargetId, u64)> {
        let step = self.inferiors.process().and_then(|process| process.python.step.as_ref());
        let Some(step) = step.filter(|step| matches!(step.goal, PythonGoal::AnyLine)) else { return Vec::new() };
        let mut entries = Vec::new();
        for module in self.modules() {
            let object = &module.symbols.object;
            let addresses = match module.kind {
                ModuleKind::Device if step.launched.is_some() => {
                    object.kernel_sites(None).into_iter().map(|site| site.address).collect()
                }
                ModuleKind::Jit if object.has_debug_info() => {
                    let functions = object.symbols().into_iter().filter_map(|it| object.functions_at(it.address).pop());
                    let is_users =
                        |at: SourceLine| at.file.path().is_file() && !is_installed(&at.file.path().to_string_lossy());
                    let own = functions.filter(|function| function.declared_at().is_some_and(is_users));
                    own.map(|function| function.body_start()).collect()
                }
                _ => Vec::new(),
            };
            entries.extend(addresses.into_iter().map(|address| (module.target, module.symbols.address(address))));
        }
        entries
    }

    /// The functions whose calls tell a `step` to wait for a kernel.
    fn launch_functions(&self) -> Vec<u64> {
        // OpenCL's loader serves platforms with no GPU too. Ours loads a kernel as soon as it is built.
        let has_kernels = self.modules().iter().any(|module| module.kind == ModuleKind::Device);
        let is_runtime = |name: &str| {
            name.contains("libamdhip64.so") || name.contains("libcuda.so") || has_kernels && name.contains("libOpenCL")
        };
        let runtimes = self.modules().iter().filter(|module| is_runtime(&module.name));
        runtimes.flat_map(|module| LAUNCHES.iter().filter_map(|name| exported(&module.symbols, name))).collect()
    }

    /// The line that the helper has stopped a thread before, if it has.
    pub(crate) fn python_line(&self, thread: ThreadKey, pc: u64) -> Option<SourceLine> {
        let process =
            self.inferiors.process().filter(|process| thread.is_host() && process.python.signal == Some(pc))?;
        let stack = process.stack(thread, 0).ok()?;
        let python = stack.python(process);
        python
            .calls
            .first()
            .filter(|_| matches!(python.due, Some(Due::Line | Due::Step)))
            .map(|call| SourceLine { file: lanedb_symbols::SourceFile::interpreted(&call.file), line: call.line })
    }

    /// Shows a stop to the step by Python lines, if there is one. Gives the cause if the step ends there.
    pub(crate) fn advance_python_step(&mut self, thread: ThreadKey, pc: u64) -> Result<Option<Cause>> {
        let process = self.process()?;
        let Some(step) = &process.python.step else { return Ok(None) };
        if self.python_step_entries().contains(&(thread.target, pc)) {
            return Ok(Some(Cause::Stepped { new_frame: true }));
        }
        if step.thread == thread && step.launches.contains(&pc) {
            self.process_mut()?
                .python
                .step
                .iter_mut()
                .for_each(|step| (step.launched, step.launches) = (Some(Instant::now()), Vec::new()));
            self.meet_helper_now(thread);
            return Ok(None);
        }
        if step.thread != thread || process.python.signal != Some(pc) {
            return Ok(None);
        }
        let stack = process.stack(thread, 0)?;
        let python = stack.python(process);
        Ok(match (python.due, &step.goal) {
            (Some(Due::Step), _) if step.launched.is_some_and(|then| then.elapsed() < LONGEST_LAUNCH) => None,
            (Some(Due::Line | Due::Step), PythonGoal::Places(places))
                if self
                    .python_line(thread, pc)
                    .is_some_and(|line| places.iter().any(|place| is_same(place, &line))) =>
            {
                Some(Cause::Reached)
            }
            (Some(Due::Step | Due::Return), PythonGoal::Places(_)) => Some(Cause::Reached),
            (Some(Due::Return), _) => Some(Cause::Finished(self.python_result(&stack))),
            (Some(Due::Step), PythonGoal::Return) => Some(Cause::Finished(None)),
            (Some(Due::Step), _) => {
                let same_depth = python.calls.len() == step.depth;
                let is_same = same_depth && python.calls.first().map(|call| call.address) == step.frame;
                Some(Cause::Stepped { new_frame: !is_same })
            }
            _ => None,
        })
    }

    /// What the call is returning that the helper has stopped: the argument of the helper's own frame.
    fn python_result(&self, stack: &Stack) -> Option<Returned> {
        let mut frame = self.frames_of(stack.thread, 0).ok()?.next()?;
        frame.interpreted = stack.python(self.process().ok()?).helper.clone();
        let value = self.evaluate_in(&frame, |evaluator| evaluator.value_of(&Expression::parse("value")?));
        value.ok().map(Returned::Value)
    }

    /// What a function of Numba's has just returned. `ty` is that of the pointer that it stores its result through,
    /// and its own result is a status.
    pub(crate) fn numba_result(&self, frame: &Frame, ty: &Type) -> Option<Value> {
        let (stack, module, int) = (&frame.stack, frame.module()?, Primitive::Int.ty());
        let status = stack.architecture.return_location(&lanedb_expr::shape(&int), 0)?;
        let top = stack.integer(self.process().ok()?, 0, stack.architecture.stack_pointer()?)?;
        let offset = module.object.first_argument_on_stack(module.file_address(frame.pc()))?;
        self.evaluate_in(frame, |evaluator| {
            let status = evaluator.integer(&evaluator.returned(&int, &status).ok()?).ok()?;
            evaluator.numba_result(status, ty, Address::global(top).plus(offset as u64))
        })
    }
}

/// Whether two lines are the same, however their files are named.
pub(crate) fn is_same(one: &SourceLine, other: &SourceLine) -> bool {
    one.line == other.line && one.file.matches(&other.file.path().to_string_lossy())
}
