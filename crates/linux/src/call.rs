//! Calling the program's functions.

use std::os::fd::{AsFd, BorrowedFd};

use lanedb_target::{Call, Error, Result, ReturnLocation, ThreadId};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::launch::signal_name;
use crate::lifetime::foreign_program;
use crate::process::Process;
use crate::thread::Role;
use crate::x86::X86;
use crate::x86::abi::{self, Frame};

/// The largest result that a call makes room for.
const RESULT_LIMIT: u64 = 1 << 20;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOutcome {
    Returned,
    Signalled(i32),
    /// The process has another program now, so there is nothing to go back to.
    Replaced,
}

fn cannot_call(error: impl Into<std::io::Error>) -> Error {
    Error::io("Cannot call the function", error)
}

fn abandoned(why: &str) -> Error {
    Error::Refused(format!("{why} The call was abandoned, and the thread is where it was before."))
}

fn program_gone(how: &str) -> Error {
    Error::Refused(format!("The program being debugged {how} while in a function called from lanedb."))
}

impl Process {
    pub fn call(&mut self, id: ThreadId, call: &Call<'_>, cancel: Option<BorrowedFd<'_>>) -> Result<Vec<u8>> {
        if call.result.size > RESULT_LIMIT {
            return Err(Error::Refused(format!("A called function may return at most {RESULT_LIMIT} bytes.")));
        }
        let thread = self.thread_mut(id)?;
        thread.require_still()?;
        let task = thread.task;
        let extended = task.extended_state().map_err(cannot_call)?;
        let signal_info = task.signal_info().map_err(cannot_call)?;
        let (registers, was_held) = (thread.registers, thread.is_held);
        let course = std::mem::take(&mut thread.course);

        self.call_outcome = None;
        let result = self.enter_function(id, call).and_then(|()| self.await_return(id, cancel));
        let result = result.and_then(|()| self.returned_value(id, call));

        if self.call_outcome == Some(CallOutcome::Replaced) {
            self.wakeup.ring();
            return result;
        }
        if let Ok(thread) = self.thread_mut(id) {
            thread.role = Role::Program;
            self.hold(id)?;
        }
        // Events raised meanwhile are still to be fetched.
        self.wakeup.ring();
        let thread = self.thread_mut(id).ok().filter(|thread| thread.require_still().is_ok());
        let thread = thread.ok_or_else(|| program_gone("exited"))?;
        (thread.registers, thread.is_held) = (registers, was_held);
        thread.admit_signals();
        let abandoned_course = std::mem::replace(&mut thread.course, course);
        abandoned_course.traps().for_each(|address| self.program.traps.release(address));
        task.set_extended_state(&extended).and_then(|()| task.set_signal_info(&signal_info)).map_err(cannot_call)?;
        result
    }

    fn enter_function(&mut self, id: ThreadId, call: &Call<'_>) -> Result<()> {
        let return_address = self.program.detours.as_ref().ok_or_else(foreign_program)?.return_trap();
        let frame = Frame::new(call, self.thread(id)?.registers, return_address);
        self.program.traps.memory.write(frame.registers.rsp, &frame.stack)?;
        let thread = self.thread_mut(id)?;
        thread.registers = frame.registers;
        for (register, value) in frame.vectors {
            X86::get().write_register(thread, register, &u128::from(value).to_le_bytes())?;
        }
        thread.role = Role::Caller;
        self.called = call.function;
        self.run(id)
    }

    fn await_return(&mut self, id: ThreadId, cancel: Option<BorrowedFd<'_>>) -> Result<()> {
        loop {
            self.handle_ready()?;
            match self.call_outcome {
                Some(CallOutcome::Replaced) => return Err(program_gone("called exec")),
                Some(CallOutcome::Returned) => return Ok(()),
                Some(CallOutcome::Signalled(signal)) => {
                    return Err(abandoned(&format!("The called function received {}.", signal_name(signal))));
                }
                None if self.thread(id).is_ok_and(|thread| thread.role == Role::Caller) => {}
                None => return Err(program_gone("exited")),
            }
            let descriptors = [self.wakeup.as_fd()].into_iter().chain(cancel);
            let mut descriptors: Vec<PollFd> = descriptors.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
            match poll(&mut descriptors, PollTimeout::NONE) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(cannot_call(error)),
            }
            if descriptors.get(1).and_then(PollFd::any) == Some(true) {
                return Err(abandoned("The called function was interrupted."));
            }
        }
    }

    fn returned_value(&self, id: ThreadId, call: &Call<'_>) -> Result<Vec<u8>> {
        let thread = self.thread(id)?;
        let mut value = vec![0; call.result.size as usize];
        match abi::return_location(&call.result) {
            ReturnLocation::Memory(_) => self.program.traps.read(thread.registers.rax, &mut value)?,
            ReturnLocation::Registers(parts) => {
                for part in parts {
                    let bytes = X86::get().read_register(thread, part.register)?;
                    value[part.value_offset..][..part.size].copy_from_slice(&bytes[..part.size]);
                }
            }
        }
        Ok(value)
    }
}
