//! As much of an engine as the scenarios need.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use lanedb_cuda::Cuda;
use lanedb_linux::Linux;
use lanedb_machine::{Address, FileAddress, Lane, Register};
use lanedb_symbols::{At, Entity, FrameContext, Location, LocationError, ObjectFile, Variable};
use lanedb_target::{
    Condition, Control, Event, Focus, GpuBackend, Hook, Host, HostBackend, Image, Launch, Motion, Resume, Scope,
    StopReason, ThreadId,
};
use lanedb_testkit::{PATIENCE, Program};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::scenarios::Scenario;

pub struct Rig {
    /// `None` in a replay.
    host: Option<Box<dyn Host>>,
    pub gpu: Box<dyn Control>,
    source: Program,
    file: &'static str,
    pub cubin: ObjectFile,
    pub warnings: Vec<String>,
}

fn program(file: &str) -> Program {
    Program::new(format!("crates/lanedb/tests/programs/cuda/{file}"))
}

impl Rig {
    /// The program, held where its cubin has just been loaded.
    pub fn live(scenario: &Scenario, record: &Path) -> Result<Rig> {
        let Scenario { source: file, arguments, level, .. } = *scenario;
        let (program, environment) = (program(file).level(level).build()?, std::env::vars_os().collect());
        let mut launch = Launch { program, arguments: arguments.into(), environment, ..Launch::default() };
        let agent = || unreachable!("one program at a time needs no agent");
        let gpu = Cuda { hosts: Rc::new(Linux), agent, record: Some(record.into()) }.prepare(&mut launch)?;
        let mut host = Linux.launch(launch)?;
        host.set_scope(Scope::All)?;
        Rig::new(file, Some(host), gpu)
    }

    pub fn replaying(file: &'static str, traffic: &str) -> Result<Rig> {
        Rig::new(file, None, lanedb_cuda::replay(traffic)?)
    }

    fn new(file: &'static str, mut host: Option<Box<dyn Host>>, mut gpu: Box<dyn Control>) -> Result<Rig> {
        gpu.set_scope(Scope::All)?;
        let event = next_event(&mut host, &mut *gpu)?;
        let Event::Loaded(modules) = event else { bail!("{event:?} instead of a cubin") };
        let Image::Bytes(bytes) = &modules[0].image else { bail!("the cubin is a file") };
        let cubin = ObjectFile::from_bytes(file, bytes.clone())?;
        Ok(Rig { host, gpu, source: program(file), file, cubin, warnings: Vec::new() })
    }

    pub fn event(&mut self) -> Result<Event> {
        loop {
            match next_event(&mut self.host, &mut *self.gpu)? {
                Event::Warning(text) => self.warnings.push(text),
                event => return Ok(event),
            }
        }
    }

    pub fn stop(&mut self) -> Result<(ThreadId, StopReason)> {
        match self.event()? {
            Event::Stopped { thread, reason } => Ok((thread, reason)),
            event => bail!("{event:?} instead of a stop"),
        }
    }

    /// The first instruction of a marked line.
    pub fn address(&self, marker: &str) -> Result<u64> {
        let sites = self.cubin.line_sites(self.file, self.source.line(marker)?).sites;
        Ok(sites.first().context("the line has no code")?.address.0)
    }

    pub fn break_at(&mut self, marker: &str, filter: Option<Condition>) -> Result<u64> {
        let address = self.address(marker)?;
        self.gpu.insert_breakpoint(address, filter.map(Arc::new))?;
        Ok(address)
    }

    pub fn pc(&self, focus: Focus) -> Result<u64> {
        let register = self.gpu.architecture(focus.thread)?.program_counter();
        Ok(u64::from_le_bytes(self.gpu.read_register(focus, register)?[..].try_into()?))
    }

    /// Moves a lane, and gives where it arrives.
    pub fn go(&mut self, focus: Focus, motion: Motion) -> Result<u64> {
        self.gpu.resume(focus.thread, Resume { motion, lane: Some(focus.lane), signal: None })?;
        assert_eq!(self.stop()?, (focus.thread, StopReason::Arrived));
        self.pc(focus)
    }

    /// Moves a lane out of its row of the line table.
    pub fn step(&mut self, focus: Focus) -> Result<u64> {
        let row = self.cubin.line_at(FileAddress(self.pc(focus)?)).context("no line")?;
        self.go(focus, Motion::Range(row.range.start.0..row.range.end.0))
    }

    pub fn variable(&self, name: &str, pc: u64) -> Result<Variable> {
        let local = self.cubin.functions_at(FileAddress(pc)).iter().find_map(|f| f.variable(name, FileAddress(pc)));
        match (local, self.cubin.lookup(name).pop()) {
            (Some(variable), _) | (None, Some(Entity::Variable(variable))) => Ok(variable),
            _ => bail!("no variable {name}"),
        }
    }

    pub fn locate(&self, focus: Focus, name: &str) -> Result<Location> {
        let pc = self.pc(focus)?;
        Ok(self.variable(name, pc)?.locate(at(pc), &mut Frame { rig: self, focus, pc })?)
    }

    /// Bytes of a variable of the innermost frame.
    pub fn read<const N: usize>(&self, focus: Focus, name: &str, offset: usize) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.locate(focus, name)?.read(&mut Frame { rig: self, focus, pc: self.pc(focus)? }, offset, &mut bytes)?;
        Ok(bytes)
    }

    /// An `int` of a variable.
    pub fn int(&self, focus: Focus, name: &str, index: usize) -> Result<i32> {
        self.read(focus, name, 4 * index).map(i32::from_le_bytes)
    }
}

pub fn at(pc: u64) -> At {
    At { pc: Some(FileAddress(pc)), kernel: None, bias: 0 }
}

/// The GPU's next event. Meanwhile the host runs on.
fn next_event(host: &mut Option<Box<dyn Host>>, gpu: &mut dyn Control) -> Result<Event> {
    let began = Instant::now();
    loop {
        if let Some(event) = gpu.next_event()? {
            return Ok(event);
        }
        let Some(host) = host else {
            // A recording can't ring, so its next notice is asked for after a moment.
            poll(&mut [PollFd::new(gpu.event_fd(), PollFlags::POLLIN)], 1_u8)?;
            ensure!(began.elapsed() < PATIENCE, "the recording has no more events");
            continue;
        };
        while let Some(event) = host.next_event()? {
            match event {
                Event::Loaded(modules) => {
                    // The start of the driver's library is as good a time as the start of its first function.
                    let is_due = |hook: &&Hook| {
                        hook.function == "cuInit" && modules.iter().any(|it| it.name.contains(hook.library))
                    };
                    gpu.hooks().iter().filter(is_due).for_each(|&hook| gpu.hook_reached(hook, host.pid()));
                }
                Event::Stopped { thread, .. } => host.resume(thread, Resume::default())?,
                Event::Exited(status) => bail!("the program ended with {status:?}"),
                _ => {}
            }
        }
        let mut descriptors = [host.event_fd(), gpu.event_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        ensure!(poll(&mut descriptors, PollTimeout::try_from(PATIENCE)?) != Ok(0), "no event came");
    }
}

struct Frame<'a> {
    rig: &'a Rig,
    focus: Focus,
    pc: u64,
}

fn unreadable(error: impl ToString) -> LocationError {
    LocationError::Unreadable(error.to_string())
}

impl FrameContext for Frame<'_> {
    fn register(&mut self, register: Register, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        let bytes = self.rig.gpu.read_register(self.focus, register).map_err(unreadable)?;
        buffer.copy_from_slice(&bytes[offset..offset + buffer.len()]);
        Ok(())
    }

    fn memory(&mut self, address: Address, buffer: &mut [u8]) -> Result<(), LocationError> {
        self.rig.gpu.read_memory(Some(self.focus), address, buffer).map_err(unreadable)
    }

    fn cfa(&mut self) -> Result<Address, LocationError> {
        self.rig.cubin.unwind_rules(FileAddress(self.pc)).ok_or(LocationError::OptimizedOut)?.cfa(0, self)
    }

    fn lane(&self) -> Lane {
        self.focus.lane
    }
}
