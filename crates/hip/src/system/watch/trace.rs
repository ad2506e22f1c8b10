//! Watches registered memory on pages that can't be protected, such as a stack's, by single-stepping the program.
//!
//! That is slow, so it lasts only while the GPU may be using such memory, and only between HIP calls. The processor's trap
//! flag is all that a thread needs to know that it is stepped, and one that it starts inherits that.

use std::arch::asm;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use iced_x86::{Decoder, DecoderOptions, Mnemonic, Register};
use lanedb_wire::{HostReport, Span};
use libc::{REG_EFL, REG_RIP, siginfo_t, ucontext_t};

use super::faults::{REGISTERS, TRAP_FLAG, describe, register};
use super::regions::{EVERY_PAGE, PAGE};
use super::{pages, raw, threads};
use crate::system::process::own_code;

/// The most instructions that are stepped from one HIP call to the next, which takes some seconds.
const MOST_STEPS: u64 = 1 << 20;
const LONGEST_INSTRUCTION: usize = 15;

/// How many more may be.
static STEPS_LEFT: AtomicU64 = AtomicU64::new(0);
/// How many [`Trace`]s there have been.
static TRACES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The number of the trace that this thread was stepped for when its last call returned, or 0.
    static STEPPED_FOR: Cell<u64> = const { Cell::new(0) };
}

/// A time in which the GPU may be using such memory.
pub struct Trace {
    number: u64,
    /// The threads that aren't stepped, each with how often it had left a processor, unless it was running.
    bystanders: BTreeMap<u64, Option<u64>>,
    /// Whether a thread has run a part of it unstepped.
    has_gap: bool,
}

impl Trace {
    pub fn begin() -> Trace {
        // The decoder allocates its tables when it is first used, which a signal handler must not.
        let _ = Decoder::new(64, &[0x90], DecoderOptions::NONE).decode();
        let bystanders = threads::others().map(|thread| (thread, threads::switches(thread))).collect();
        Trace { number: TRACES.fetch_add(1, Relaxed) + 1, bystanders, has_gap: false }
    }

    /// The calling thread has begun a HIP call, and [`pause`] has said this of it.
    pub fn enter(&mut self, was_stepped: bool) {
        self.has_gap |= STEPPED_FOR.take() == self.number && !was_stepped;
        self.bystanders.remove(&raw::thread_id());
    }

    /// What the calling thread needs to be stepped once its call has returned.
    pub fn ticket(&self) -> Option<Ticket> {
        (!self.has_gap).then_some(Ticket(self.number))
    }

    /// Says whether any access may have passed unseen.
    pub fn end(self) -> bool {
        let has_run =
            |(&thread, &before): (&u64, &Option<u64>)| before.is_none() || threads::switches(thread) != before;
        self.has_gap || self.bystanders.iter().any(has_run)
    }
}

pub struct Ticket(u64);

impl Ticket {
    /// Steps the calling thread from here on.
    pub fn resume(self) {
        STEPPED_FOR.set(self.0);
        STEPS_LEFT.store(MOST_STEPS, Relaxed);
        // SAFETY: the handler of the traps is installed, and changes nothing that the program can see.
        unsafe { asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG) };
    }
}

/// Stops stepping the calling thread, and says whether it was stepped.
pub fn pause() -> bool {
    let mut flags = 0;
    if TRACES.load(Relaxed) > 0 {
        // SAFETY: it changes only the trap flag.
        unsafe {
            asm!("pushfq", "mov {}, [rsp]", "and qword ptr [rsp], {}", "popfq", out(reg) flags, const !TRAP_FLAG);
        }
    }
    flags & TRAP_FLAG != 0
}

/// Whether a `SIGTRAP` is that of a step.
pub fn is_step(info: &siginfo_t) -> bool {
    info.si_code == libc::TRAP_TRACE && TRACES.load(Relaxed) > 0
}

/// Reports the instruction that a stepped thread is about to run, if it uses traced memory.
pub fn inspect(context: &mut ucontext_t) {
    let pc = *register(context, REG_RIP) as u64;
    // The library may have the lock.
    if own_code().contains(&pc) {
        return;
    }
    let has_steps = STEPS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
    if !has_steps || !pages::lock().traces(&EVERY_PAGE) {
        return *register(context, REG_EFL) &= !TRAP_FLAG;
    }
    let registers = REGISTERS.map(|it| *register(context, it) as u64);
    for (bytes, writes) in operands(pc, &registers).filter(|(bytes, _)| pages::lock().traces(bytes)) {
        let access = describe(Span { address: bytes.start, size: 0 }, writes, context);
        pages::lock().sockets.report(&HostReport::Access(access));
    }
}

/// The memory that the instruction at `pc` names, each with whether it is its destination.
fn operands(pc: u64, registers: &[u64; REGISTERS.len()]) -> impl Iterator<Item = (Range<u64>, bool)> {
    let decode = |length| {
        // SAFETY: the thread is about to fetch from that page, and from the next if the instruction goes on there.
        let bytes = unsafe { std::slice::from_raw_parts(pc as *const u8, length) };
        Some(Decoder::with_ip(64, bytes, pc, DecoderOptions::NONE).decode()).filter(|it| !it.is_invalid())
    };
    let in_page = LONGEST_INSTRUCTION.min((PAGE - pc % PAGE) as usize);
    let instruction = decode(in_page).or_else(|| decode(LONGEST_INSTRUCTION)).unwrap_or_default();
    let only_names = {
        use Mnemonic::{Lea, Nop, Prefetchnta, Prefetcht0, Prefetcht1, Prefetcht2, Prefetchw};
        [Lea, Nop, Prefetchnta, Prefetcht0, Prefetcht1, Prefetcht2, Prefetchw].contains(&instruction.mnemonic())
    };
    let value = |register: Register, _, _| match register {
        Register::ES | Register::CS | Register::SS | Register::DS => Some(0),
        _ => register.is_gpr64().then(|| registers[register.number()]),
    };
    (0..if only_names { 0 } else { instruction.op_count() }).filter_map(move |operand| {
        // It is 0 for an operand that isn't in memory.
        let address = instruction.virtual_address(operand, 0, value).filter(|&address| address != 0)?;
        Some((address..address.saturating_add(instruction.memory_size().size() as u64), operand == 0))
    })
}
