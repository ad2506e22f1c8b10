//! As much of an engine as the tests need.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use lanedb_linux::Linux;
use lanedb_machine::{Address, Register};
use lanedb_target::{
    Event, ExitStatus, Focus, Host, HostBackend, Image, Launch, Module, Motion, Resume, Scope, StopReason, ThreadId,
};
use lanedb_testkit::{PATIENCE, Program};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use object::{Object, ObjectSymbol};

pub fn build(name: &str, flags: &[&str]) -> Result<PathBuf> {
    Program::new(format!("crates/linux/tests/programs/{name}.c")).flags(flags.iter().copied()).build()
}

pub fn launch_of(program: &Path, arguments: &str) -> Launch {
    let environment = std::env::vars_os().collect();
    Launch { program: program.into(), arguments: arguments.into(), environment, ..Launch::default() }
}

/// The value of a symbol in a module's file.
pub fn symbol_value(module: &Module, name: &str) -> Option<u64> {
    let Image::File(path) = &module.image else { return None };
    let bytes = std::fs::read(path).ok()?;
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&bytes[..]).ok()?;
    let mut symbols = file.symbols().chain(file.dynamic_symbols());
    symbols.find(|symbol| !symbol.is_undefined() && symbol.name() == Ok(name)).map(|symbol| symbol.address())
}

pub struct Debuggee {
    pub host: Box<dyn Host>,
    pub modules: Vec<Module>,
    pub main: ThreadId,
}

impl Debuggee {
    /// One of the test programs, before its first instruction.
    pub fn start(name: &str, arguments: &str) -> Result<Debuggee> {
        Debuggee::new(Linux.launch(launch_of(&build(name, &[])?, arguments))?)
    }

    pub fn new(host: Box<dyn Host>) -> Result<Debuggee> {
        let mut debuggee = Debuggee { main: host.threads()[0], host, modules: Vec::new() };
        while !matches!(debuggee.event()?, Event::Loaded(_)) {}
        Ok(debuggee)
    }

    pub fn event(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.host.next_event()? {
                match &event {
                    Event::Loaded(modules) => self.modules.extend(modules.iter().cloned()),
                    Event::Unloaded(ids) => self.modules.retain(|module| !ids.contains(&module.id)),
                    Event::Exec { .. } => self.modules.clear(),
                    _ => {}
                }
                return Ok(event);
            }
            let mut descriptors = [PollFd::new(self.host.event_fd(), PollFlags::POLLIN)];
            match poll(&mut descriptors, PollTimeout::try_from(PATIENCE)?) {
                Ok(ready) => ensure!(ready > 0, "no event came"),
                Err(error) => ensure!(error == Errno::EINTR, error),
            }
        }
    }

    /// Lets all threads run until one stops or the process ends.
    fn stop_or_exit(&mut self) -> Result<Event> {
        self.host.set_scope(Scope::All)?;
        loop {
            match self.event()? {
                event @ (Event::Stopped { .. } | Event::Exited(_)) => return Ok(event),
                Event::Forked { pid, .. } => self.host.release_child(pid)?,
                _ => {}
            }
        }
    }

    pub fn stop(&mut self) -> Result<(ThreadId, StopReason)> {
        match self.stop_or_exit()? {
            Event::Stopped { thread, reason } => Ok((thread, reason)),
            event => bail!("{event:?} instead of a stop"),
        }
    }

    /// Resumes the main thread, and waits for the end.
    pub fn finish(&mut self) -> Result<ExitStatus> {
        self.host.resume(self.main, Resume::default())?;
        match self.stop_or_exit()? {
            Event::Exited(status) => Ok(status),
            event => bail!("{event:?} instead of the end"),
        }
    }

    /// Resumes the main thread, and waits for the next stop.
    pub fn go(&mut self, motion: Motion, signal: Option<i32>) -> Result<StopReason> {
        self.host.resume(self.main, Resume { motion, signal, lane: None })?;
        Ok(self.stop()?.1)
    }

    pub fn run_to(&mut self, name: &str) -> Result<()> {
        assert_eq!(self.go(Motion::To(self.address(name)?), None)?, StopReason::Arrived);
        Ok(())
    }

    pub fn break_at(&mut self, name: &str) -> Result<u64> {
        let address = self.address(name)?;
        self.host.insert_breakpoint(address, None)?;
        Ok(address)
    }

    pub fn address(&self, name: &str) -> Result<u64> {
        let find = |module: &Module| Some(symbol_value(module, name)? + module.bias);
        self.modules.iter().find_map(find).with_context(|| format!("no symbol {name}"))
    }

    pub fn read<const N: usize>(&self, address: u64) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.host.read_memory(None, Address::global(address), &mut bytes)?;
        Ok(bytes)
    }

    pub fn focus(&self) -> Focus {
        Focus { thread: self.main, lane: 0 }
    }

    pub fn register_named(&self, name: &str) -> Result<Register> {
        let architecture = self.host.architecture(self.main)?;
        Ok(architecture.registers().iter().find(|info| info.name == name).context("no such register")?.register)
    }

    /// Up to 8 bytes of a register of the main thread.
    pub fn register(&self, name: &str) -> Result<u64> {
        let bytes = self.host.read_register(self.focus(), self.register_named(name)?)?;
        Ok(bytes.iter().take(8).rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// The addresses of the instructions from `start` to the first `ret`.
    pub fn instructions(&self, start: u64) -> Result<Vec<u64>> {
        let architecture = self.host.architecture(self.main)?;
        let mut addresses = vec![start];
        loop {
            let address = addresses[addresses.len() - 1];
            let instruction =
                architecture.disassemble(&self.read::<15>(address)?, address).context("no instruction")?;
            if instruction.text == "ret" {
                return Ok(addresses);
            }
            addresses.push(address + instruction.length as u64);
        }
    }

    /// Returns once the main thread sleeps in this system call.
    pub fn await_system_call(&mut self, number: i64) -> Result<()> {
        let (path, expected) = (format!("/proc/{}/syscall", self.host.pid()), format!("{number} "));
        let stat = format!("/proc/{}/stat", self.host.pid());
        while !(std::fs::read_to_string(&stat)?.contains(") S ")
            && std::fs::read_to_string(&path)?.starts_with(&expected))
        {
            let event = self.host.next_event()?;
            ensure!(!matches!(event, Some(Event::Stopped { .. } | Event::Exited(_))), "{event:?} too early");
            std::thread::yield_now();
        }
        Ok(())
    }

    pub fn send(&self, signal: nix::sys::signal::Signal) -> Result<()> {
        Ok(nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.host.pid() as i32), signal)?)
    }
}
