//! Translates branches, calls and barriers. A trace goes the way that the recorded wave went, and leaves on any other.

use lanedb_jit::{Argument, Compare, Symbol};

use super::record::Translation;
use super::registers::{PC, RETIRED, SCC};
use super::runner::{self, pointer};
use super::traces::Reason;
use crate::Wave;
use crate::execute::control::{Branch, Tested, has_no_effect, is_group_barrier};
use crate::execute::ends_divergence;
use crate::execute::instruction::{Instruction, Role, ScalarInstruction};
use crate::wave::sgpr;

/// Where a wave goes after an instruction.
pub(super) enum Sequel {
    Next,
    /// The interpreter runs the instruction.
    Interpreted,
    /// To the instruction's target, if the condition holds.
    Branch(Symbol<bool>),
    Jump(Symbol<u64>),
    Barrier,
    End,
}

/// What the next commit has compiled code call.
pub(super) enum PendingCall {
    /// Has the arguments of [`runner::enter_call`].
    Enter(u64, [Argument; 3]),
    Leave(Symbol<u64>),
    Other(*const (), Vec<Argument>),
}

impl Translation<'_> {
    pub fn scalar(&mut self, instruction: &Instruction, scalar: &ScalarInstruction, wave: &Wave) -> Option<Sequel> {
        let (next, result) = (instruction.next(), scalar.result.map(|registers| registers.first));
        if let Some(Branch { tested, if_zero }) = scalar.op.branch {
            let value = match tested {
                Tested::Nothing => Symbol::default(),
                Tested::Scc => self.trace.read::<bool>(SCC).cast(),
                Tested::Vcc => self.mask(sgpr::VCC),
                Tested::Exec => self.exec(),
            };
            let is_zero = value.eq(&Symbol::default());
            return Some(Sequel::Branch(if if_zero { is_zero } else { !is_zero }));
        }
        Some(match scalar.op.name {
            _ if matches!(scalar.op.role, Role::Hint | Role::Fence) || has_no_effect(instruction) => Sequel::Next,
            _ if is_group_barrier(instruction) => Sequel::Barrier,
            "s_endpgm" => Sequel::End,
            "s_getpc_b64" => {
                self.set_sgprs(result?, 2, Symbol::constant(next));
                Sequel::Next
            }
            "s_setpc_b64" => {
                let target = self.operand(scalar.sources[0], 2, wave);
                // A call that returns before the next commit leaves no mark.
                let is_undone =
                    |change: &mut _| matches!(*change, PendingCall::Enter(to, _) if target.known() == Some(to));
                if self.calls.pop_if(is_undone).is_none() {
                    self.calls.push(PendingCall::Leave(target));
                }
                Sequel::Jump(target)
            }
            "s_swappc_b64" | "s_call_b64" => {
                let target = instruction.target().map(Symbol::constant);
                let (target, result) = (target.unwrap_or_else(|| self.operand(scalar.sources[0], 2, wave)), result?);
                self.enter_call(next);
                self.set_sgprs(result, 2, Symbol::constant(next));
                Sequel::Jump(target)
            }
            _ => self.scalar_arithmetic(instruction, scalar, wave).map(|()| Sequel::Next)?,
        })
    }

    fn enter_call(&mut self, return_address: u64) {
        let pointers = Symbol::join([sgpr::STACK_POINTER, sgpr::FRAME_POINTER].map(|number| self.sgpr(number)));
        let (exec, v0) = (self.exec(), self.row(pointer::VECTORS, 0));
        let arguments = [Argument::Scalar(pointers), Argument::Scalar(exec), Argument::Row(self.trace.read_row(v0))];
        self.calls.push(PendingCall::Enter(return_address, arguments));
    }

    pub fn commit_calls(&mut self) {
        for change in self.calls.drain(..) {
            match change {
                PendingCall::Enter(return_address, [pointers, exec, v0]) => {
                    let return_address = Argument::Scalar(Symbol::constant(return_address));
                    self.trace.call(runner::enter_call as *const (), &[return_address, pointers, exec, v0])
                }
                PendingCall::Leave(to) => self.trace.call(runner::leave_call as *const (), &[Argument::Scalar(to)]),
                PendingCall::Other(function, arguments) => self.trace.call(function, &arguments),
            };
        }
    }

    /// Follows a wave that has just run an instruction.
    pub fn follow(&mut self, sequel: Sequel, instruction: &Instruction, wave: &Wave) {
        match sequel {
            Sequel::Next | Sequel::Interpreted if ends_divergence(&instruction.body) => self.expect_exec(wave),
            Sequel::Branch(is_taken) if is_taken.known().is_none() => {
                let (next, target) = (instruction.next(), instruction.target().unwrap_or_default());
                let (goes_elsewhere, elsewhere) = if wave.pc == next { (is_taken, target) } else { (!is_taken, next) };
                self.commit(wave.pc);
                let exit = self.jump(elsewhere);
                self.trace.leave_if(goes_elsewhere, exit, &[]);
                self.expect_exec(wave);
            }
            Sequel::Jump(target) if target.known().is_none() => {
                self.trace.write(PC, target);
                self.commit(wave.pc);
                let exit = self.exit(wave.pc, Reason::Indirect, None);
                self.trace.leave_if(target.ne(&Symbol::constant(wave.pc)), exit, &[]);
            }
            Sequel::Barrier => {
                self.commit(wave.pc);
                self.jump(wave.pc);
                let exit = self.exit(wave.pc, Reason::Barrier, None);
                self.leave(exit);
            }
            Sequel::End => {
                // Nothing but an observer reads the registers of a wave that has ended.
                self.skim = None;
                self.commit_effects();
                let is_observed = self.watcher.observes() && !self.watcher.skims();
                self.trace.discard(|place| place != RETIRED && !is_observed);
                self.trace.commit();
                let exit = self.exit(wave.pc, Reason::End, None);
                self.leave(exit);
            }
            _ => {}
        }
    }

    /// Code for a full EXEC needs no masks, and in unoptimized code most of its branches are known. Code for the first few
    /// lanes skips the others.
    pub fn expect_exec(&mut self, wave: &Wave) {
        let (seen, exec) = (wave.exec().0, self.exec());
        let first_few =
            [0xffff, 0xffff_ffff].into_iter().find(|&few| (1..=few).contains(&seen) && few < self.all_lanes);
        if self.expects_exec && seen == self.all_lanes {
            self.assume(exec, seen);
        } else if let Some(few) = first_few.filter(|_| self.expects_exec).map(Symbol::constant) {
            self.require((exec & !few).eq(&Symbol::default()));
            self.set_mask(sgpr::EXEC, exec & few);
        }
    }
}
