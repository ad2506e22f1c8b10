//! Dummy frames: setting a thread up to call one of the program's functions, and putting it back afterwards.

use lanedb_machine::Register;
use lanedb_target::{Call, DummyFrame, Error, Result, ThreadId};

use super::Process;
use super::registers::extract;
use super::thread::SavedState;
use crate::modules::foreign_program;
use crate::x86::abi::Frame;

/// The largest result that a call makes room for.
const RESULT_LIMIT: u64 = 1 << 20;

fn cannot_call(error: std::io::Error) -> Error {
    Error::io("Cannot call the function", error)
}

impl Process {
    pub fn push_dummy_frame(&mut self, id: ThreadId, call: &Call<'_>) -> Result<DummyFrame> {
        if call.result.size > RESULT_LIMIT {
            return Err(Error::Refused(format!("A called function may return at most {RESULT_LIMIT} bytes.")));
        }
        if self.awaits_vfork_child(id) {
            return Err(Error::Refused("A thread that waits for its vfork child can't call a function.".into()));
        }
        let return_address = self.program.scratch_pad.as_ref().ok_or_else(foreign_program)?.return_trap();
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        thread.require_still()?;
        thread.back_out_of_system_call();
        let frame = Frame::new(call, thread.registers, return_address);
        self.program.traps.memory.write(frame.registers.rsp, &frame.stack)?;
        thread.dummy_frames.push(SavedState {
            function: call.function,
            extended: thread.task.extended_state().map_err(cannot_call)?,
            signal_info: thread.task.signal_info().map_err(cannot_call)?,
            registers: std::mem::replace(&mut thread.registers, frame.registers),
            stepping: std::mem::take(&mut thread.stepping),
        });
        for (register, value) in frame.vectors {
            thread.write_register(register, &u128::from(value).to_le_bytes())?;
        }
        Ok(DummyFrame { return_address, stack_pointer: frame.registers.rsp.wrapping_add(8) })
    }

    pub fn pop_dummy_frame(&mut self, id: ThreadId, restore: bool) -> Result<()> {
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        thread.require_still()?;
        let Some(mut saved) = thread.dummy_frames.pop() else { return Ok(()) };
        if restore {
            thread.registers = saved.registers;
            std::mem::swap(&mut thread.stepping, &mut saved.stepping);
            thread.task.set_extended_state(&saved.extended).map_err(cannot_call)?;
            thread.task.set_signal_info(&saved.signal_info).map_err(cannot_call)?;
        }
        saved.stepping.traps().for_each(|address| self.program.traps.release(address));
        Ok(())
    }

    pub fn saved_register(&self, id: ThreadId, index: usize, register: Register) -> Result<Vec<u8>> {
        let saved = self.thread(id)?.dummy_frames.get(index).ok_or(Error::Register(register))?;
        extract(register, &saved.registers, || Ok(&saved.extended))
    }
}
