//! Reports an instruction that faults on a protected page, and runs it with the page open.

use std::arch::asm;
use std::ops::Range;

use lanedb_wire::{HostAccess, HostReport, Protection, Span};
use libc::{REG_EFL, REG_ERR, REG_RAX, REG_RCX, REG_RDI, REG_RIP, REG_RSI, c_int, siginfo_t, ucontext_t};

use super::pages::{self, Locked, Step, set_protection};
use super::raw::BLOCKABLE;
use super::regions::{PAGE, pages_of};
use super::{handoffs, signals, trace};
use crate::system::process::callers_from;
use crate::system::python::python_thread;
use crate::system::strays;

const SEGV_ACCERR: c_int = 2;
pub const TRAP_FLAG: i64 = 1 << 8;
const DIRECTION_FLAG: i64 = 1 << 10;
/// Bits of a page fault's error code.
const WRITE: i64 = 1 << 1;
const FETCH: i64 = 1 << 4;
/// The most bytes that an ordinary instruction accesses.
const WIDEST: u64 = 64;

/// Where the kernel saves each of [`HostAccess::registers`].
pub const REGISTERS: [c_int; 17] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11,
        REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    ]
};

pub fn register(context: &mut ucontext_t, register: c_int) -> &mut i64 {
    &mut context.uc_mcontext.gregs[register as usize]
}

pub extern "C" fn on_fault(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    // SAFETY: the field is a number in every kind of signal.
    let address = unsafe { info.si_addr() } as u64;
    let may_be_ours = info.si_code == SEGV_ACCERR && *register(context, REG_ERR) & FETCH == 0;
    let page = address / PAGE * PAGE..(address / PAGE * PAGE).saturating_add(PAGE);
    if let Some(table) = pages::resume_step() {
        // An instruction may need several pages.
        if may_be_ours && !table.buffers_near(&page).is_empty() {
            return step(table, page);
        }
        finish_step(&table, context);
    } else if may_be_ours && pages::is_current() {
        if pages::is_locked_here() {
            // The C library or a sanitizer has used data beside a registered buffer on this library's behalf.
            return set_protection(page, Protection::None);
        }
        if run_instruction(address, page, context) {
            return;
        }
    }
    strays::note(info, context);
    signals::forward(signal, info, context);
}

pub extern "C" fn on_step(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    match pages::resume_step() {
        Some(table) => finish_step(&table, context),
        None if trace::is_step(info) => {}
        None => return signals::forward(signal, info, context),
    }
    if *register(context, REG_EFL) & TRAP_FLAG != 0 {
        trace::inspect(context);
    }
}

/// Sees to an instruction that has faulted at `address`, and says whether that was due to watching.
fn run_instruction(address: u64, page: Range<u64>, context: &mut ucontext_t) -> bool {
    let writes = *register(context, REG_ERR) & WRITE != 0;
    if handoffs::hold(Span { address, size: 0 }, writes, context) {
        return true;
    }
    let (is_in_buffer, is_own_page) = {
        let table = pages::lock();
        let buffers = table.buffers_near(&page);
        if buffers.is_empty() {
            return false;
        }
        if !table.protects(&page) {
            // Another thread has opened it since the fault.
            set_protection(page, Protection::None);
            return true;
        }
        let is_in_buffer = buffers.iter().any(|buffer| buffer.start < address + WIDEST && address < buffer.end);
        (is_in_buffer, buffers.iter().any(|buffer| buffer.own_pages().contains(&address)))
    };
    if run_string_instruction(context) {
        return true;
    }
    let access = is_in_buffer.then(|| describe(Span { address, size: 0 }, writes, context));
    let mut table = pages::lock();
    let needed = access.map(|access| table.sockets.report(&HostReport::Access(access)));
    match needed.filter(|_| is_own_page && !table.is_covered()) {
        Some(needed @ Protection::None) => set_protection(page, needed),
        Some(needed @ Protection::ReadOnly) if !writes && table.protects(&page) => set_protection(page, needed),
        _ => {
            let blocked = std::mem::replace(signals::blocked(context), BLOCKABLE);
            let is_traced = *register(context, REG_EFL) & TRAP_FLAG != 0;
            *register(context, REG_EFL) |= TRAP_FLAG;
            table.step = Step { blocked, is_traced, start: page.start, end: page.end };
            step(table, page);
        }
    }
    true
}

fn step(mut table: Locked, page: Range<u64>) {
    (table.step.start, table.step.end) = (table.step.start.min(page.start), table.step.end.max(page.end));
    set_protection(page, Protection::None);
    table.keep();
}

fn finish_step(table: &Locked, context: &mut ucontext_t) {
    if !table.step.is_traced {
        *register(context, REG_EFL) &= !TRAP_FLAG;
    }
    *signals::blocked(context) = table.step.blocked & BLOCKABLE;
    table.close(table.step.start..table.step.end);
}

/// Runs `rep movs` or `rep stos`, with which large copies and fills are made, since a step would move one element.
fn run_string_instruction(context: &mut ucontext_t) -> bool {
    let [pc, to, from, count, value] = [REG_RIP, REG_RDI, REG_RSI, REG_RCX, REG_RAX].map(|it| *register(context, it));
    // SAFETY: each byte that is read is part of the instruction, as those before it are prefixes.
    let byte = |index: i64| unsafe { *((pc + index) as *const u8) };
    if byte(0) != 0xf3 || *register(context, REG_EFL) & DIRECTION_FLAG != 0 {
        return false;
    }
    let (length, word) = if byte(1) == 0x48 { (3, 8) } else { (2, 4) };
    let (copies, width) = match byte(length - 1) {
        0xa4 => (true, 1),
        0xa5 => (true, word),
        0xaa => (false, 1),
        0xab => (false, word),
        _ => return false,
    };
    let size = count.wrapping_mul(width);
    let bytes = |start: i64| start as u64..(start as u64).saturating_add(size as u64);
    if copies {
        report_range(bytes(from), false, context);
    }
    report_range(bytes(to), true, context);
    let needed = [pages_of(bytes(to)), pages_of(bytes(if copies { from } else { to }))];
    needed.iter().for_each(|pages| pages::lock().hold(pages));
    macro_rules! run {
        ($instruction:literal) => {
            asm!($instruction, inout("rdi") to => _, inout("rsi") from => _, inout("rcx") count => _, in("rax") value)
        };
    }
    // SAFETY: it is the program's own instruction with the program's own operands.
    unsafe {
        match (copies, width) {
            (true, 1) => run!("rep movsb"),
            (true, 4) => run!("rep movsd"),
            (true, _) => run!("rep movsq"),
            (false, 1) => run!("rep stosb"),
            (false, 4) => run!("rep stosd"),
            (false, _) => run!("rep stosq"),
        }
    }
    needed.iter().for_each(|pages| pages::lock().release(pages));
    *register(context, REG_RIP) += length;
    *register(context, REG_RDI) += size;
    *register(context, REG_RSI) += if copies { size } else { 0 };
    *register(context, REG_RCX) = 0;
    true
}

/// Reports the parts of `bytes` that are in protected buffers, as accessed by the interrupted instruction.
pub fn report_range(bytes: Range<u64>, writes: bool, context: &mut ucontext_t) {
    if bytes.is_empty() || !pages::lock().watches(&bytes) {
        return;
    }
    let access = describe(Span { address: 0, size: 0 }, writes, context);
    let mut table = pages::lock();
    for index in 0..table.buffers_near(&bytes).len() {
        let buffer = table.buffers_near(&bytes)[index];
        let (address, end) = (buffer.start.max(bytes.start), buffer.end.min(bytes.end));
        if address < end {
            table
                .sockets
                .report(&HostReport::Access(HostAccess { span: Span { address, size: end - address }, ..access }));
        }
    }
}

/// The lock must not be held, as unwinding may fault or make system calls.
pub fn describe(span: Span, writes: bool, context: &mut ucontext_t) -> HostAccess {
    let registers = REGISTERS.map(|it| *register(context, it) as u64);
    HostAccess {
        span,
        writes,
        registers,
        callers: callers_from(*register(context, REG_RIP) as u64),
        python: python_words(),
    }
}

/// See [`HostAccess::python`].
fn python_words() -> [u64; 2] {
    python_thread().map_or([0; 2], |(version, state)| [version.minor().into(), state])
}
