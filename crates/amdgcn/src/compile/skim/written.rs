//! Follows which lanes have written each byte of private memory, as [`Shadow::written`](crate::shadow::Shadow) has it.

use std::collections::BTreeMap;

use lanedb_jit::{Argument, Base, Compare, Frame, Place, Symbol};

use crate::Wave;
use crate::compile::record::Translation;
use crate::compile::runner::{Shared, pointer, wave_of};
use crate::execute::instruction::{Instruction, ScalarInstruction};
use crate::wave::sgpr;

const WRITTEN: Base = Base::Pointer(pointer::WRITTEN);

/// Most frames come and go between two commits, and then memory is never told of them.
#[derive(Default)]
pub(super) struct Written {
    /// The lanes of the bytes that have been written since the last commit, by address.
    unsaved: BTreeMap<u32, Symbol<u64>>,
    /// No other byte from this address on has been written.
    unwritten_from: Option<u32>,
    /// The same, if memory doesn't say so yet.
    forgotten_from: Option<u32>,
}

fn place(address: u32) -> Place {
    Place { base: WRITTEN, offset: 8 * address as i32 }
}

impl Translation<'_> {
    fn writers(&mut self, address: u32) -> Option<Symbol<u64>> {
        let written = &self.skim.as_ref()?.written;
        Some(match written.unsaved.get(&address) {
            Some(&lanes) => lanes,
            None if written.unwritten_from.is_some_and(|start| start <= address) => Symbol::default(),
            None => self.trace.read(place(address)),
        })
    }

    /// The active lanes store `size` bytes at one address.
    pub fn note_written(&mut self, address: u32, size: u32) -> Option<()> {
        for byte in address..address + size {
            let lanes = self.writers(byte)? | self.exec();
            self.skim.as_mut()?.written.unsaved.insert(byte, lanes);
        }
        Some(())
    }

    /// Falls back unless the active lanes have written what they load. Gives `None` if those of this wave haven't.
    pub fn require_written(&mut self, address: u32, size: u32, wave: &Wave) -> Option<()> {
        let (seen, mut missing) = (wave.shadow.as_ref()?.written.as_flattened(), Symbol::default());
        for byte in address..address + size {
            (wave.exec().0 & !seen.get(byte as usize).unwrap_or(&0) == 0).then_some(())?;
            missing = missing | self.exec() & !self.writers(byte)?;
        }
        self.require(missing.eq(&Symbol::default()));
        Some(())
    }

    /// A function's frame is unwritten again once it returns, by which time it has put the stack pointer back.
    pub(super) fn leave_frame(
        &mut self,
        instruction: &Instruction,
        jump: &ScalarInstruction,
        wave: &Wave,
    ) -> Option<()> {
        let call = wave.calls.last().filter(|call| call.return_address == wave.scalar_operand(jump.sources[0]))?;
        (self.may_assume && call.stack_pointer == wave.sgpr(sgpr::STACK_POINTER)).then_some(())?;
        let stack_pointer = self.sgpr(sgpr::STACK_POINTER);
        self.assume(stack_pointer, call.stack_pointer);
        let start = (call.stack_pointer / instruction.subtarget.stack_scale()).next_multiple_of(4);
        let written = &mut self.skim.as_mut()?.written;
        written.unsaved.split_off(&start);
        if written.unwritten_from.is_none_or(|known| start < known) {
            (written.unwritten_from, written.forgotten_from) = (Some(start), Some(start));
        }
        Some(())
    }

    pub(super) fn commit_written(&mut self) {
        let Some(written) = self.skim.as_mut().map(|skim| &mut skim.written) else { return };
        if let Some(start) = written.forgotten_from.take() {
            self.trace.call(forget_frames as *const (), &[Argument::Scalar(Symbol::constant(start.into()))]);
            self.trace.discard(|at| at.base == WRITTEN && at >= place(start));
        }
        for (address, lanes) in std::mem::take(&mut written.unsaved) {
            written.unwritten_from = written.unwritten_from.map(|start| start.max(address + 1));
            self.trace.write(place(address), lanes);
        }
    }

    /// The interpreter has run an instruction.
    pub fn forget_written(&mut self) {
        if let Some(skim) = &mut self.skim {
            skim.written = Written::default();
            self.trace.discard(|at| at.base == WRITTEN);
        }
    }
}

/// For a trace: makes private memory unwritten from this byte on, and keeps its room.
extern "sysv64" fn forget_frames(frame: &Frame<Shared>, start: u64) {
    let written = wave_of(frame).shadow.as_mut().and_then(|shadow| shadow.written.get_mut(start as usize / 4..));
    written.unwrap_or_default().fill([0; 4]);
}
