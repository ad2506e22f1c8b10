//! What lanedb knows about one thread.

use lanedb_target::{Error, Motion, Result, ThreadId};
use libc::user_regs_struct;

use crate::detour::Detour;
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

/// On whose behalf a thread runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The program's: it obeys the scope and reports its stops.
    Program,
    /// The debugger's, in a call of one of the program's functions.
    Caller,
    /// A child's, which shares the program's memory until it calls `exec`. It must be helped past the traps.
    Guest,
}

/// Where a signal handler will return to. There is a trap there until it does.
pub struct HandlerReturn {
    pub context: SignalContext,
    /// Whether the thread had leave to pass a breakpoint there.
    pub passes: bool,
    /// Whether the thread's steps wait for this return.
    pub suspends_steps: bool,
}

/// Where a thread is going. A function call sets it aside as a whole.
#[derive(Default)]
pub struct Course {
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
    pub respite: u32,
}

impl Course {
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

pub struct Thread {
    pub id: ThreadId,
    pub task: Task,
    pub role: Role,
    pub state: State,
    pub is_held: bool,
    /// How many events about it the engine must see before it may run.
    pub gates: u32,
    pub course: Course,
    /// Its registers when it last stopped, with any changes since.
    pub registers: user_regs_struct,
    /// The same as the kernel has them.
    pub kernel_registers: user_regs_struct,
    /// Whether it last ran for a single instruction.
    pub was_stepped: bool,
    /// The copy of an instruction that it was last sent through.
    pub detour: Option<Detour>,
    /// Whether it stopped to take a signal. Only then can it be given one as it resumes.
    pub takes_signal: bool,
    /// Signals that lanedb has sent it, which are not news.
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
            course: Course::default(),
            registers: registers::zeroed(),
            kernel_registers: registers::zeroed(),
            was_stepped: false,
            detour: None,
            takes_signal: false,
            sent_signals: Vec::new(),
            postponed: 0,
            debug_registers: DebugRegisters::default(),
        }
    }

    pub fn require_still(&self) -> Result<()> {
        match self.state {
            State::Still => Ok(()),
            State::Running => Err(Error::Running),
            State::Exiting => Err(Error::NoThread),
        }
    }

    pub fn fetch_registers(&mut self) -> std::io::Result<()> {
        self.registers = self.task.registers()?;
        self.kernel_registers = self.registers;
        Ok(())
    }

    pub fn flush_registers(&mut self) -> std::io::Result<()> {
        if registers::words(&self.registers) != registers::words(&self.kernel_registers) {
            self.task.set_registers(&self.registers)?;
            self.kernel_registers = self.registers;
        }
        Ok(())
    }
}
