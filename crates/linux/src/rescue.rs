//! Keeps a process that was attached to alive if lanedb is killed.
//!
//! The kernel then lets the threads go, and the first to reach a breakpoint would die of `SIGTRAP`. No other process
//! could take the traps out soon enough, so the program gets a handler that does so itself, from a ledger of the bytes
//! that they replace. While lanedb lives it takes each trap first, and the handler never runs.

use std::io;

use lanedb_target::{Error, Result};
use libc::SIGTRAP;

use crate::inject::{map_code, system_call};
use crate::memory::Memory;
use crate::task::Task;
use crate::traps::INT3;

/// The offsets in the mapping, after the code, of the action that the program had and of the ledger.
const OLD_ACTION: u64 = 0x800;
const LEDGER: u64 = 0x1000;
const SIZE: u64 = 4 << 20;
/// The handler's code comes after the restorer's.
const HANDLER: u64 = 16;
/// Says that an action brings the code that its handler returns to.
const SA_RESTORER: u64 = 0x0400_0000;
/// The bytes below the stack pointer that the running function may be using.
const RED_ZONE: u64 = 128;

// The handler gets the signal's `siginfo_t` in `rsi`, and the thread's `ucontext_t` in `rdx`.
std::arch::global_asm!(
    ".pushsection .rodata",
    ".balign 16",
    ".globl lanedb_rescue_code",
    ".hidden lanedb_rescue_code",
    "lanedb_rescue_code:",
    "2:  mov eax, {sigreturn}",
    "    syscall",
    ".org lanedb_rescue_code + {handler}",
    // The thread may have been in the middle of a step.
    "    and qword ptr [rdx + {flags}], ~0x100",
    "    mov eax, [rsi + 8]",
    "    test eax, eax",
    "    jle 6f",
    "    cmp eax, {int3_code}",
    "    je 3f",
    // That step has ended, or a watchpoint was set off.
    "    ret",
    // Finds the newest entry for the address of the `int3`.
    "3:  mov r8, rdx",
    "    mov r10, [r8 + {pc}]",
    "    dec r10",
    "    lea rcx, [rip + 2b + {ledger}]",
    "    xor r9d, r9d",
    "4:  mov rax, [rcx]",
    "    add rcx, 8",
    "    shl rax, 8",
    "    jz 5f",
    "    shr rax, 8",
    "    cmp rax, r10",
    "    jne 4b",
    "    lea r9, [rcx - 1]",
    "    jmp 4b",
    // Puts its byte back through a file, which ignores the page's protection, and runs the instruction.
    "5:  test r9, r9",
    "    jz 6f",
    "    mov eax, {open}",
    "    lea rdi, [rip + 7f]",
    "    mov esi, {writing}",
    "    syscall",
    "    mov edi, eax",
    "    mov eax, {pwrite}",
    "    mov rsi, r9",
    "    mov edx, 1",
    "    syscall",
    "    mov r9, rax",
    "    mov eax, {close}",
    "    syscall",
    "    cmp r9, 1",
    "    jne 6f",
    "    mov [r8 + {pc}], r10",
    "    ret",
    // The signal is the program's own, so it is raised again under the action that the program had.
    "6:  mov eax, {sigaction}",
    "    mov edi, {trap}",
    "    lea rsi, [rip + 2b + {old_action}]",
    "    xor edx, edx",
    "    mov r10d, 8",
    "    syscall",
    "    mov eax, {gettid}",
    "    syscall",
    "    mov edi, eax",
    "    mov esi, {trap}",
    "    mov eax, {tkill}",
    "    syscall",
    "    ret",
    "7:  .asciz \"/proc/thread-self/mem\"",
    ".org lanedb_rescue_code + {size}",
    ".popsection",
    handler = const HANDLER,
    size = const CODE_SIZE,
    ledger = const LEDGER,
    old_action = const OLD_ACTION,
    pc = const saved_register(libc::REG_RIP),
    flags = const saved_register(libc::REG_EFL),
    int3_code = const libc::SI_KERNEL,
    trap = const SIGTRAP,
    writing = const libc::O_WRONLY | libc::O_CLOEXEC,
    sigreturn = const libc::SYS_rt_sigreturn,
    sigaction = const libc::SYS_rt_sigaction,
    open = const libc::SYS_open,
    pwrite = const libc::SYS_pwrite64,
    close = const libc::SYS_close,
    gettid = const libc::SYS_gettid,
    tkill = const libc::SYS_tkill,
);

const CODE_SIZE: usize = 320;

// SAFETY: the assembly above defines that many constant bytes under this name.
unsafe extern "C" {
    #[link_name = "lanedb_rescue_code"]
    safe static CODE: [u8; CODE_SIZE];
}

const fn saved_register(index: libc::c_int) -> usize {
    std::mem::offset_of!(libc::ucontext_t, uc_mcontext) + 8 * index as usize
}

/// The kernel's `struct sigaction`: a handler, flags, a restorer and a mask.
type Action = [u64; 4];

/// The handler in one address space.
#[derive(Clone, Copy)]
pub struct Rescue {
    start: u64,
}

/// The traps that have ever been planted: a word for each, with its address below the byte that it replaces.
#[derive(Clone)]
pub struct Ledger(std::ops::Range<u64>);

impl Ledger {
    pub fn record(&mut self, memory: &Memory, address: u64, original: u8) -> Result<()> {
        if original != INT3 {
            let entry = self.0.nth(7).map(|last| last - 7);
            let entry = entry.ok_or_else(|| Error::Refused("The process has had too many breakpoints.".into()))?;
            memory.write(entry, &(address | u64::from(original) << 56).to_le_bytes())?;
        }
        Ok(())
    }
}

impl Rescue {
    /// Installs the handler, through a task that is still while no other runs.
    pub fn install(task: Task, memory: &Memory) -> io::Result<(Rescue, Ledger)> {
        let start = map_code(task, memory, 0, SIZE)?;
        memory.write(start, &CODE).map_err(io::Error::other)?;
        let flags = (libc::SA_SIGINFO | libc::SA_RESTART) as u64 | SA_RESTORER;
        write_action(memory, start + OLD_ACTION, swap_action(task, memory, None)?)?;
        swap_action(task, memory, Some([start + HANDLER, flags, start, 0]))?;
        // The last word stays zero, and ends the search.
        Ok((Rescue { start }, Ledger(start + LEDGER..start + SIZE - 8)))
    }

    /// Gives the program its own action back, unless it has chosen another meanwhile.
    pub fn remove(self, task: Task, memory: &Memory) -> io::Result<()> {
        if swap_action(task, memory, None)?[0] == self.start + HANDLER {
            swap_action(task, memory, Some(memory.words(self.start + OLD_ACTION).map_err(io::Error::other)?))?;
        }
        system_call(task, memory, libc::SYS_munmap, [self.start, SIZE, 0, 0, 0, 0]).map(drop)
    }
}

fn write_action(memory: &Memory, address: u64, action: Action) -> io::Result<()> {
    memory.write(address, action.map(u64::to_le_bytes).as_flattened()).map_err(io::Error::other)
}

/// Gives the action for `SIGTRAP`, and replaces it if there is a `new` one.
fn swap_action(task: Task, memory: &Memory, new: Option<Action>) -> io::Result<Action> {
    let place = task.registers()?.rsp.wrapping_sub(RED_ZONE + size_of::<Action>() as u64);
    new.into_iter().try_for_each(|action| write_action(memory, place, action))?;
    system_call(task, memory, libc::SYS_rt_sigaction, [SIGTRAP as u64, new.map_or(0, |_| place), place, 8, 0, 0])?;
    memory.words(place).map_err(io::Error::other)
}
