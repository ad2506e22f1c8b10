//! Programs, a made-up frame, and short ways to ask for one thing.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use lanedb_machine::{Address, FileAddress, Lane, Register};
use lanedb_symbols::{At, Entity, FrameContext, Function, Location, LocationError, ObjectFile, Type, Variable};
use lanedb_testkit::Program;

pub const BIAS: u64 = 0x7000_0000;

pub fn shapes() -> Program {
    Program::new("crates/symbols/tests/programs/shapes.cpp")
        .source("crates/symbols/tests/programs/hidden.cpp")
        .flags(["-std=c++17"])
}

pub fn kernel() -> Program {
    Program::new("crates/symbols/tests/programs/kernel.hip").flags(["-nogpuinc", "-nogpulib"])
}

/// A frame with only the registers and memory that a test gives it.
#[derive(Default)]
pub struct Frame {
    pub registers: HashMap<u32, Vec<u8>>,
    pub memory: HashMap<Address, Vec<u8>>,
    pub cfa: Address,
    pub lane: Lane,
}

impl Frame {
    pub fn with(mut self, register: u32, bytes: impl Into<Vec<u8>>) -> Frame {
        self.registers.insert(register, bytes.into());
        self
    }
}

fn fill(buffer: &mut [u8], bytes: Option<&Vec<u8>>, offset: usize) -> Result<(), LocationError> {
    let bytes = bytes.and_then(|bytes| bytes.get(offset..)?.get(..buffer.len()));
    bytes.map(|bytes| buffer.copy_from_slice(bytes)).ok_or(LocationError::Unreadable("not given".to_owned()))
}

impl FrameContext for Frame {
    fn register(&mut self, register: Register, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        fill(buffer, self.registers.get(&register.0), offset)
    }

    fn memory(&mut self, address: Address, buffer: &mut [u8]) -> Result<(), LocationError> {
        fill(buffer, self.memory.get(&address), 0)
    }

    fn cfa(&mut self) -> Result<Address, LocationError> {
        Ok(self.cfa)
    }

    fn lane(&self) -> Lane {
        self.lane
    }

    fn thread_local(&mut self, offset: u64) -> Result<u64, LocationError> {
        Ok(0x9000 + offset)
    }
}

pub fn at(pc: FileAddress) -> At {
    At { pc: Some(pc), kernel: None, bias: BIAS }
}

pub fn type_named(object: &ObjectFile, name: &str) -> Result<Type> {
    match object.lookup(name).pop() {
        Some(Entity::Type(ty)) => Ok(ty),
        other => bail!("{name} is {other:?}"),
    }
}

pub fn global(object: &ObjectFile, name: &str) -> Result<Variable> {
    match object.lookup(name).first() {
        Some(Entity::Variable(variable)) => Ok(variable.clone()),
        other => bail!("{name} is {other:?}"),
    }
}

/// The bytes that a variable starts with.
pub fn initial_value(variable: &Variable) -> Result<Vec<u8>> {
    let mut bytes = vec![0; variable.ty().size().context("no size")? as usize];
    match variable.locate(At { pc: None, kernel: None, bias: BIAS }, &mut Frame::default())? {
        Location::Memory(address) if variable.object().read(FileAddress::of(address.offset, BIAS), &mut bytes) => {
            Ok(bytes)
        }
        Location::Value(bytes) => Ok(bytes),
        other => bail!("{variable:?} is at {other:?}"),
    }
}

/// The first place for a breakpoint on a marked line.
pub fn stop(object: &ObjectFile, program: &Program, file: &str, marker: &str) -> Result<(Function, FileAddress)> {
    let site =
        object.line_sites(file, program.line(marker)?).sites.into_iter().next().context("the line has no code")?;
    Ok((site.function.context("the line is in no function")?, site.address))
}
