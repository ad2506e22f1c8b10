//! Registers as an outer frame sees them: wherever the frames inside it have put them.

use lanedb_expr::ContextError;
use lanedb_machine::{Address, Lane, Register};
use lanedb_symbols::{FrameContext, Location, LocationError};

use super::Stack;
use super::unwind::POINTER_SIZE;
use crate::error::{Error, Result};
use crate::inferior::process::Process;

/// The most times that a register is followed from one register into another.
const MOST_MOVES: usize = 256;

/// The registers and memory of one machine frame.
#[derive(Clone, Copy)]
pub(crate) struct Registers<'a> {
    process: &'a Process,
    stack: &'a Stack,
    index: usize,
    moves: usize,
}

/// Where a frame's register is.
enum Storage<'a> {
    /// In the thread's own register still.
    Live,
    /// At this location, in terms of that frame.
    Saved(Location, Registers<'a>),
}

fn unreadable(error: impl Into<lanedb_expr::Error>) -> LocationError {
    LocationError::Unreadable(error.into().to_string())
}

impl<'a> Registers<'a> {
    pub fn new(process: &'a Process, stack: &'a Stack, index: usize) -> Registers<'a> {
        Registers { process, stack, index, moves: 0 }
    }

    fn storage(self, register: Register) -> Result<Storage<'a>, LocationError> {
        if self.moves > MOST_MOVES {
            return Err(LocationError::OptimizedOut);
        }
        for index in (0..self.index).rev() {
            let callee = Registers { index, moves: self.moves + 1, ..self };
            if let Some(location) = callee.callers_register(register)? {
                return Ok(Storage::Saved(location, callee));
            }
        }
        Ok(Storage::Live)
    }

    /// Where this frame has put its caller's register. `None` if it has left it alone.
    fn callers_register(mut self, register: Register) -> Result<Option<Location>, LocationError> {
        let (stack, architecture) = (self.stack, &self.stack.architecture);
        let value = |number: u64| Ok(Some(Location::Value(number.to_le_bytes().to_vec())));
        let frame = stack.frame(self.process, self.index).ok_or(LocationError::OptimizedOut)?;
        if register == architecture.program_counter() {
            return value(stack.frame(self.process, self.index + 1).ok_or(LocationError::OptimizedOut)?.pc);
        }
        let call = stack.callers.as_ref().and_then(|callers| callers.get(self.index));
        if let Some((_, bytes)) = call.and_then(|call| call.registers.iter().find(|(saved, _)| *saved == register)) {
            return Ok(Some(Location::Value(bytes.clone())));
        }
        if let Some(bytes) = stack.saved(self.process, &frame, register) {
            return Ok(Some(Location::Value(bytes)));
        }
        // Without call frame information there is no telling what the function has done to a register.
        let cfa = self.cfa().map_err(|_| LocationError::OptimizedOut)?;
        let described = match frame.rules() {
            Some((rules, bias)) => rules.register(register, bias, cfa, &mut self)?,
            None => None,
        };
        match described {
            Some(location) => Ok(Some(location)),
            None if architecture.stack_pointer() == Some(register) => value(cfa.offset),
            None if frame.rules().is_some() || frame.is_outside_code() => {
                architecture.preserves(register).then_some(None).ok_or(LocationError::OptimizedOut)
            }
            None if architecture.frame_pointer() == Some(register) => {
                Ok(Some(Location::Memory(cfa.plus((2 * POINTER_SIZE).wrapping_neg()))))
            }
            None => Err(LocationError::OptimizedOut),
        }
    }

    /// Where in memory this frame has put its caller's register, by its call frame information.
    pub fn saved_at(mut self, register: Register) -> Option<Address> {
        let frame = self.stack.frame(self.process, self.index)?;
        let ((rules, bias), cfa) = (frame.rules()?, self.cfa().ok()?);
        let location = rules.register(register, bias, cfa, &mut self).ok()??;
        if let Location::Memory(address) = location { Some(address) } else { None }
    }

    fn live(self, register: Register) -> lanedb_target::Result<Vec<u8>> {
        let thread = self.stack.thread;
        self.process.target(thread.target).read_register(thread.focus(self.stack.lane), register)
    }

    /// A whole register. `None` if the frames inside this one didn't save it.
    pub fn whole(mut self, register: Register) -> Result<Option<Vec<u8>>> {
        let mut bytes = self.live(register)?;
        if self.index == 0 {
            return Ok(Some(bytes));
        }
        match self.register(register, 0, &mut bytes) {
            Ok(()) => Ok(Some(bytes)),
            Err(LocationError::OptimizedOut) => Ok(None),
            Err(error) => Err(Error::Expression(error.into())),
        }
    }

    /// What a register held when the frame's function was entered, where its caller says what it passed.
    pub fn on_entry(self, register: Register) -> Option<u64> {
        let callee = self.stack.frame(self.process, self.index)?;
        let caller = self.stack.frame(self.process, self.index + 1)?;
        let (module, function) = (caller.module.as_ref()?, callee.functions.last()?);
        let mut registers = Registers::new(self.process, self.stack, self.index + 1);
        module.object.value_passed(module.file_address(caller.pc), function, register, module.bias, &mut registers).ok()
    }

    /// Changes part of a register.
    pub fn write(self, register: Register, offset: usize, bytes: &[u8]) -> Result {
        self.process.invalidate();
        match self.storage(register).map_err(|_| ContextError::RegisterNotSaved)? {
            Storage::Saved(location, callee) => callee.write_at(&location, offset, bytes),
            Storage::Live => {
                let mut whole = self.live(register)?;
                whole
                    .get_mut(offset..offset + bytes.len())
                    .ok_or(ContextError::RegisterNotSaved)?
                    .copy_from_slice(bytes);
                let thread = self.stack.thread;
                Ok(self.process.live(thread.target)?.write_register(thread.focus(self.stack.lane), register, &whole)?)
            }
        }
    }

    fn write_at(self, location: &Location, offset: usize, bytes: &[u8]) -> Result {
        match location {
            Location::Memory(address) => {
                let from = Some((self.stack.thread, self.stack.lane));
                self.process.write_memory(from, address.plus(offset as u64), bytes)
            }
            Location::Register { register, offset: start } => self.write(*register, start + offset, bytes),
            Location::Pieces(pieces) => {
                let mut start = 0;
                for piece in pieces {
                    let (from, to) = (start.max(offset), (start + piece.size).min(offset + bytes.len()));
                    if from < to {
                        self.write_at(&piece.location, from - start, &bytes[from - offset..to - offset])?;
                    }
                    start += piece.size;
                }
                Ok(())
            }
            _ => Err(ContextError::RegisterNotSaved.into()),
        }
    }
}

impl FrameContext for Registers<'_> {
    fn register(&mut self, register: Register, offset: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        match self.storage(register)? {
            Storage::Saved(location, mut callee) => location.read(&mut callee, offset, buffer),
            Storage::Live => {
                let whole = self.live(register).map_err(unreadable)?;
                let part = whole.get(offset..).and_then(|rest| rest.get(..buffer.len()));
                buffer.copy_from_slice(part.ok_or(LocationError::Malformed)?);
                Ok(())
            }
        }
    }

    fn memory(&mut self, address: Address, buffer: &mut [u8]) -> Result<(), LocationError> {
        self.process.read_memory(Some((self.stack.thread, self.stack.lane)), address, buffer).map_err(unreadable)
    }

    fn cfa(&mut self) -> Result<Address, LocationError> {
        self.stack.cfa(self.process, self.index).ok_or(LocationError::OptimizedOut)
    }

    fn lane(&self) -> Lane {
        self.stack.lane
    }
}
