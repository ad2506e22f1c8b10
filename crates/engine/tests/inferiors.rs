//! Inferiors other than the one live process: a second one, and one that can only be looked at.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use lanedb_engine::{
    Backends, BreakpointKind, BreakpointRequest, Debugger, Error, ExitStatus, LocationSpec, Movement, Notice,
    Selection, Wakeup,
};
use lanedb_expr::{ContextError, Expression};
use lanedb_linux::Linux;
use lanedb_machine::{Address, LaneMask, Register};
use lanedb_target::{
    Architecture, Focus, HostBackend, Image, Inspect, Module, ModuleId, SavedTarget, Snapshot, ThreadId, ThreadInfo,
};
use lanedb_testkit::{Program, tests};

fn main() {
    lanedb_testkit::run_tests(tests![a_snapshot_shows_frames_and_values, two_inferiors_share_a_breakpoint])
}

fn granted<T>(outcome: lanedb_engine::Result<T>) -> Result<T> {
    outcome.map_err(|error| anyhow!("{error:?}"))
}

fn program() -> Program {
    Program::new("crates/engine/tests/programs/nested.c")
}

/// A debugger whose program has stopped in `inner`.
fn stopped() -> Result<Debugger> {
    let mut debugger = Debugger::new(Backends { host: Box::new(Linux), gpus: Vec::new() });
    granted(debugger.set_program(Some(&program().build()?)))?;
    let spec = LocationSpec::line("nested.c", program().line("inner")?);
    granted(debugger.add_breakpoint(BreakpointKind::Code(spec), BreakpointRequest::default()))?;
    granted(debugger.launch(None))?;
    assert!(matches!(run(&mut debugger)?, Notice::Stopped(_)));
    Ok(debugger)
}

fn run(debugger: &mut Debugger) -> Result<Notice> {
    granted(debugger.resume())?;
    loop {
        match granted(debugger.wait(&[]))? {
            Wakeup::Notice(notice) if notice.ends_command() => return Ok(notice),
            Wakeup::Notice(Notice::Warning(warning)) => bail!("{warning:?}"),
            _ => {}
        }
    }
}

fn integer(debugger: &mut Debugger, text: &str) -> Result<i128> {
    let expression = Expression::parse(text)?;
    Ok(debugger.evaluate_mut(|evaluator| evaluator.integer(&evaluator.evaluate(&expression)?))?)
}

fn two_inferiors_share_a_breakpoint() -> Result<()> {
    let mut debugger = stopped()?;
    let (first, second) = (debugger.current_inferior(), debugger.add_inferior());
    granted(debugger.select_inferior(second))?;
    granted(debugger.set_program(Some(&program().build()?)))?;
    debugger.settings.arguments = "two more".into();
    granted(debugger.launch(None))?;
    assert!(matches!(run(&mut debugger)?, Notice::Stopped(_)));
    assert_eq!((integer(&mut debugger, "at->x")?, integer(&mut debugger, "$_inferior")?), (3, 2));
    assert_eq!(granted(debugger.breakpoint(1))?.locations.len(), 2);

    for (inferior, code) in [(first, 7), (second, 21)] {
        granted(debugger.select_inferior(inferior))?;
        assert_eq!(integer(&mut debugger, "at->x * at->y")?, code.into());
        assert!(matches!(run(&mut debugger)?, Notice::Exited { status, .. } if status == ExitStatus::Code(code)));
    }
    Ok(())
}

/// A copy of one thread's registers and its process's memory.
struct Dump {
    registers: Vec<(Register, Vec<u8>)>,
    memory: BTreeMap<u64, Vec<u8>>,
}

impl Dump {
    fn of(debugger: &Debugger) -> Result<Dump> {
        let architecture = Linux.architecture();
        let read = |register| debugger.evaluate(|evaluator| evaluator.context().read_register(register)).ok()?;
        let registers = architecture.registers().iter().filter_map(|info| Some((info.register, read(info.register)?)));
        let pid = debugger.pid().context("it has a process")?;
        let (file, mut memory) = (std::fs::File::open(format!("/proc/{pid}/mem"))?, BTreeMap::new());
        for line in std::fs::read_to_string(format!("/proc/{pid}/maps"))?.lines().filter(|line| line.contains(" rw")) {
            let mut bounds = line.split(['-', ' ']).map_while(|number| u64::from_str_radix(number, 16).ok());
            let (start, end) = bounds.next().zip(bounds.next()).context("a mapping has bounds")?;
            let mut bytes = vec![0; (end - start) as usize];
            file.read_exact_at(&mut bytes, start)?;
            memory.insert(start, bytes);
        }
        Ok(Dump { registers: registers.collect(), memory })
    }
}

impl Inspect for Dump {
    fn threads(&self) -> Vec<ThreadId> {
        vec![ThreadId(1)]
    }

    fn thread_info(&self, _: ThreadId) -> lanedb_target::Result<ThreadInfo> {
        Ok(ThreadInfo { target_id: "LWP 1".into(), name: None, used_lanes: 1, position: None })
    }

    fn architecture(&self, _: ThreadId) -> lanedb_target::Result<Arc<dyn Architecture>> {
        Ok(Linux.architecture())
    }

    fn module_architecture(&self, _: ModuleId) -> lanedb_target::Result<Arc<dyn Architecture>> {
        Ok(Linux.architecture())
    }

    fn active_lanes(&self, _: ThreadId) -> lanedb_target::Result<LaneMask> {
        Ok(LaneMask::only(0))
    }

    fn read_memory(&self, _: Option<Focus>, address: Address, bytes: &mut [u8]) -> lanedb_target::Result<()> {
        let mapping = self.memory.range(..=address.offset).next_back();
        let found = mapping.and_then(|(start, all)| all.get((address.offset - start) as usize..)?.get(..bytes.len()));
        bytes.copy_from_slice(found.ok_or(lanedb_target::Error::Memory(address))?);
        Ok(())
    }

    fn read_register(&self, _: Focus, register: Register) -> lanedb_target::Result<Vec<u8>> {
        let found = self.registers.iter().find(|(known, _)| *known == register);
        found.map(|(_, bytes)| bytes.clone()).ok_or(lanedb_target::Error::Register(register))
    }
}

fn a_snapshot_shows_frames_and_values() -> Result<()> {
    let mut debugger = stopped()?;
    let modules = debugger.modules().iter().zip(1..).filter_map(|(module, id)| {
        let (name, image) = (module.name.clone(), Image::File(module.symbols.object.path()?.into()));
        Some(Module { id: ModuleId(id), name, kind: module.kind, image, bias: module.symbols.bias })
    });
    let (dump, modules) = (Box::new(Dump::of(&debugger)?), modules.collect());
    granted(debugger.kill())?;
    granted(
        debugger.open_snapshot(Snapshot { pid: 1, targets: vec![SavedTarget { state: dump, modules, stop: None }] }),
    )?;

    let names: Vec<_> = granted(debugger.frames(1, 0))?.filter_map(|frame| frame.name()).collect();
    assert_eq!(names, ["inner", "main"]);
    assert_eq!(granted(debugger.selected_frame())?.source().map(|source| source.line), Some(program().line("inner")?));
    assert_eq!(integer(&mut debugger, "calls * 100 + at->y")?, 107);
    granted(debugger.select(Selection { thread: 1, lane: 0, level: 1 }))?;
    assert_eq!(integer(&mut debugger, "corner.x")?, 1);

    assert!(matches!(debugger.resume(), Err(Error::NoProcess)));
    assert!(matches!(debugger.step(&Movement::Line { enter_calls: false }), Err(Error::NoProcess)));
    for change in ["calls = 5", "inner(&corner)"] {
        assert_eq!(
            integer(&mut debugger, change).unwrap_err().downcast_ref(),
            Some(&lanedb_expr::Error::Context(ContextError::NoProcess))
        );
    }
    assert_eq!(integer(&mut debugger, "calls")?, 1);
    Ok(())
}
