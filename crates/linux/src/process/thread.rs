//! What lanedb knows about one thread.

use lanedb_target::{Error, Motion, Result, ThreadId};
use libc::{siginfo_t, user_regs_struct};

use crate::displaced::DisplacedStep;
use crate::task::Task;
use crate::watch::DebugRegisters;
use crate::x86::registers::{self, SignalContext};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// In a ptrace stop.
    Still,
    /// The first thread, on its way out. The kernel reports its end only after all the others'.
    Exiting,
}

/// Whose thread it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The program's: it obeys the scope and reports its stops.
    Program,
    /// A child's, which shares the program's memory until it calls `exec`. It must be helped past the traps.
    VforkChild,
}

/// Where a signal handler will return to. There is a trap there until it does.
pub struct HandlerReturn {
    pub context: SignalContext,
    /// Whether a breakpoint there had been reported already, and is to be passed.
    pub passes: bool,
    /// Whether the thread's steps wait for this return.
    pub suspends_steps: bool,
}

/// A thread's motion, and what it must get past to make it. A function call sets this aside as a whole.
#[derive(Default)]
pub struct Stepping {
    /// It outlives a stop, so that the same motion can be taken up again.
    pub motion: Motion,
    /// The trap that [`Motion::To`] has planted.
    pub destination: Option<u64>,
    /// The signal that it stopped with.
    pub stop_signal: Option<i32>,
    /// The signal to deliver when it next runs.
    pub signal: Option<i32>,
    /// The address of a breakpoint that has been dealt with, though its instruction hasn't run.
    pub pass: Option<u64>,
    pub handlers: Vec<HandlerReturn>,
    /// How many more instructions it may run with signals postponed.
    pub masked_steps: u32,
}

impl Stepping {
    /// Whether it goes one instruction at a time just now.
    pub fn is_stepping(&self) -> bool {
        matches!(self.motion, Motion::Instruction | Motion::Range(_))
            && !self.handlers.iter().any(|handler| handler.suspends_steps)
    }

    /// The traps that it is a user of.
    pub fn traps(&self) -> impl Iterator<Item = u64> {
        self.destination.into_iter().chain(self.handlers.iter().map(|handler| handler.context.pc()))
    }
}

/// What a thread was before lanedb made it call a function.
pub struct SavedState {
    /// The first instruction of that function.
    pub function: u64,
    pub registers: user_regs_struct,
    /// The `xsave` area.
    pub extended: Vec<u8>,
    pub signal_info: siginfo_t,
    pub stepping: Stepping,
}

pub struct Thread {
    pub id: ThreadId,
    pub task: Task,
    pub role: Role,
    pub state: State,
    pub is_held: bool,
    /// How many events about it the engine must see before it may run.
    pub gates: u32,
    pub stepping: Stepping,
    /// One for each called function that has not returned, oldest first.
    pub dummy_frames: Vec<SavedState>,
    /// Its registers when it last stopped, with any changes since.
    pub registers: user_regs_struct,
    /// The same as the kernel has them.
    pub kernel_registers: user_regs_struct,
    /// Whether it last ran for a single instruction.
    pub was_stepped: bool,
    /// The copy of an instruction that it was last sent through.
    pub displaced: Option<DisplacedStep>,
    /// Whether it stopped to take a signal. Only then can it be given one as it resumes.
    pub takes_signal: bool,
    /// Whether it has stopped on its way into a system call.
    pub is_entering_call: bool,
    /// Signals that lanedb has sent it, which are not reported again.
    pub sent_signals: Vec<i32>,
    /// Signals that lanedb has blocked for the moment, one bit each.
    pub postponed: u64,
    pub debug_registers: DebugRegisters,
}

impl Thread {
    /// A thread whose first stop has yet to be handled.
    pub fn new(id: ThreadId, task: Task, role: Role) -> Thread {
        Thread {
            id,
            task,
            role,
            state: State::Running,
            is_held: false,
            gates: 0,
            stepping: Stepping::default(),
            dummy_frames: Vec::new(),
            registers: registers::zeroed(),
            kernel_registers: registers::zeroed(),
            was_stepped: false,
            displaced: None,
            takes_signal: false,
            is_entering_call: false,
            sent_signals: Vec::new(),
            postponed: 0,
            debug_registers: DebugRegisters::default(),
        }
    }

    /// The traps that it is a user of.
    pub fn traps(&self) -> impl Iterator<Item = u64> {
        self.dummy_frames.iter().map(|saved| &saved.stepping).chain([&self.stepping]).flat_map(Stepping::traps)
    }

    /// Moves it back before a system call that it is entering, which would be skipped if it ran other code first.
    pub fn back_out_of_system_call(&mut self) {
        if std::mem::take(&mut self.is_entering_call) {
            registers::undo_entry(&mut self.registers);
            self.stepping.pass = Some(self.registers.rip);
        }
    }

    pub fn require_still(&self) -> Result<()> {
        match self.state {
            State::Still => Ok(()),
            State::Running => Err(Error::Running),
            State::Exiting => Err(Error::NoThread),
        }
    }
}
