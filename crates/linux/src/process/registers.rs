//! Reading and writing a thread's registers.

use std::io;

use lanedb_machine::Register;
use lanedb_target::{Error, Result};
use libc::user_regs_struct;

use super::thread::Thread;
use crate::x86::{Storage, X86, registers};

/// One register, out of the general registers or the `xsave` area that `extended` gives.
pub fn extract<Area: AsRef<[u8]>>(
    register: Register,
    general: &user_regs_struct,
    extended: impl FnOnce() -> io::Result<Area>,
) -> Result<Vec<u8>> {
    match X86::get().storage(register)? {
        Storage::General { word, bytes } => Ok(registers::words(general)[*word].to_le_bytes()[bytes.clone()].to_vec()),
        Storage::Extended(pieces) => {
            let area = extended().map_err(|_| Error::Register(register))?;
            let pieces: Option<Vec<&[u8]>> =
                pieces.iter().map(|piece| area.as_ref().get(piece.bytes.clone())).collect();
            Ok(pieces.ok_or(Error::Register(register))?.concat())
        }
    }
}

impl Thread {
    pub fn read_register(&self, register: Register) -> Result<Vec<u8>> {
        self.require_still()?;
        extract(register, &self.registers, || self.task.extended_state())
    }

    pub fn write_register(&mut self, register: Register, value: &[u8]) -> Result<()> {
        self.require_still()?;
        let storage = X86::get().storage(register)?;
        if value.len() != storage.size() {
            return Err(Error::Refused(format!("The register takes {} bytes, not {}.", storage.size(), value.len())));
        }
        let refused = |error| Error::io("Cannot write the register", error);
        match storage {
            Storage::General { word, bytes } => {
                let before = self.registers;
                let word = &mut registers::words_mut(&mut self.registers)[*word];
                let mut whole = word.to_le_bytes();
                whole[bytes.clone()].copy_from_slice(value);
                *word = u64::from_le_bytes(whole);
                if self.registers.rip != before.rip {
                    // Or the kernel would move it back from its new address, to restart a system call.
                    self.registers.orig_rax = registers::NO_SYSTEM_CALL;
                }
                // The kernel refuses some values, and ignores some bits.
                let written = self.flush_registers().inspect_err(|_| self.registers = before);
                written.and_then(|()| self.fetch_registers()).map_err(refused)
            }
            Storage::Extended(pieces) => {
                let mut area = self.task.extended_state().map_err(refused)?;
                let mut rest = value;
                for piece in pieces {
                    let bytes = rest.split_off(..piece.bytes.len()).unwrap_or_default();
                    piece.write(&mut area, bytes).ok_or(Error::Register(register))?;
                }
                self.task.set_extended_state(&area).map_err(refused)
            }
        }
    }

    pub fn fetch_registers(&mut self) -> io::Result<()> {
        self.registers = self.task.registers()?;
        self.kernel_registers = self.registers;
        Ok(())
    }

    pub fn flush_registers(&mut self) -> io::Result<()> {
        if registers::words(&self.registers) != registers::words(&self.kernel_registers) {
            self.task.set_registers(&self.registers)?;
            self.kernel_registers = self.registers;
        }
        Ok(())
    }
}
