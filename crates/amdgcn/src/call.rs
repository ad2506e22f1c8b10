//! Starting a device function with no caller, as a debugger does.

use lanedb_machine::Lane;

use crate::wave::sgpr;
use crate::{Launch, Row, Wave};

/// A call of a function in one lane.
pub struct FunctionCall<'a> {
    /// Its first instruction.
    pub function: u64,
    /// Where it returns to.
    pub return_address: u64,
    /// The lane that runs it.
    pub lane: Lane,
    /// The lane's `threadIdx`.
    pub work_item: [u32; 3],
    /// Its `blockIdx`.
    pub group: [u32; 3],
    /// The address of the arguments that the runtime adds to the kernel's own, or 0 if it has none.
    pub hidden_arguments: u64,
    /// What goes in `v0` and on: [`FunctionCall::MOST_WORDS`] at most.
    pub words: &'a [u32],
    /// Where its frames start in private memory, which must be a multiple of 16.
    pub stack: u32,
}

impl FunctionCall<'_> {
    /// More go on the stack, as `v31` has the work-item's id.
    pub const MOST_WORDS: usize = 31;

    /// The bytes that its frames may take.
    pub const STACK_SIZE: u32 = 1 << 16;
}

/// What a function takes for its kernel's number, to look up where shared variables are. Only the kernel's code knows
/// the real one, so this one makes the lookup fault.
const UNKNOWN_KERNEL: u32 = 1 << 27;

impl Wave {
    /// Puts a wave of `launch` at the start of a function, with the registers that LLVM's calling convention gives it.
    pub fn start_call(&mut self, launch: &Launch, call: &FunctionCall<'_>) {
        self.sgprs[..launch.implicit_arguments().len()].copy_from_slice(launch.implicit_arguments());
        self.set_pair(8, call.hidden_arguments);
        self.sgprs[12..15].copy_from_slice(&call.group);
        self.set_sgpr(15, UNKNOWN_KERNEL);
        self.set_pair(30, call.return_address);
        self.set_sgpr(sgpr::STACK_POINTER, call.stack.wrapping_mul(launch.subtarget.stack_scale()));
        self.set_pair(sgpr::EXEC, 1 << call.lane);
        self.vgprs.resize(256, Row::ZERO);
        self.agprs.resize(256, Row::ZERO);
        let [x, y, z] = call.work_item;
        self.vgprs[FunctionCall::MOST_WORDS][call.lane as usize] = x | y << 10 | z << 20;
        self.vgprs.iter_mut().zip(call.words).for_each(|(row, &word)| row[call.lane as usize] = word);
        self.private_size = call.stack.saturating_add(FunctionCall::STACK_SIZE);
        (self.pc, self.borrowed_exec, self.shadow) = (call.function, crate::wave::BorrowedExec::NONE, None);
    }
}
