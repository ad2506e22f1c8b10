//! The general registers as the kernel lays them out, and what it keeps in them around system calls and signals.

use lanedb_target::Result;
use libc::user_regs_struct;

use crate::memory::Memory;

const WORDS: usize = size_of::<user_regs_struct>() / 8;
/// `orig_rax` outside a system call.
pub const NO_SYSTEM_CALL: u64 = u64::MAX;
/// The kernel's private result for "start again, unless a signal handler runs".
const ERESTARTNOHAND: i64 = 514;
/// All its private results that mean "start again".
const RESTARTS: [i64; 4] = [512, 513, ERESTARTNOHAND, 516];
const SYSCALL_LENGTH: u64 = 2;

/// `syscall`, and `int $0x80`.
pub const SYSTEM_CALLS: [[u8; 2]; 2] = [[0x0f, 0x05], [0xcd, 0x80]];

pub fn zeroed() -> user_regs_struct {
    // SAFETY: every field is an integer.
    unsafe { std::mem::zeroed() }
}

pub fn words(registers: &user_regs_struct) -> &[u64; WORDS] {
    // SAFETY: the struct is `repr(C)` and holds exactly that many `u64`s.
    unsafe { &*std::ptr::from_ref(registers).cast() }
}

pub fn words_mut(registers: &mut user_regs_struct) -> &mut [u64; WORDS] {
    // SAFETY: as in `words`, and any value is valid for each field.
    unsafe { &mut *std::ptr::from_mut(registers).cast() }
}

/// The register that instructions encode as `number`.
pub fn encoded(registers: &mut user_regs_struct, number: usize) -> &mut u64 {
    let user_regs_struct { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, .. } =
        registers;
    [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15][number]
}

/// The `syscall` instruction that the kernel will run again, if the thread was stopped while it waited in one.
pub fn restart_address(registers: &user_regs_struct) -> Option<u64> {
    let is_interrupted = registers.orig_rax as i64 >= 0 && RESTARTS.contains(&(registers.rax as i64).wrapping_neg());
    is_interrupted.then(|| registers.rip.wrapping_sub(SYSCALL_LENGTH))
}

/// Makes a thread that is entering a system call skip it, and run its instruction again.
pub fn undo_entry(registers: &mut user_regs_struct) {
    registers.rax = std::mem::replace(&mut registers.orig_rax, NO_SYSTEM_CALL);
    registers.rip = registers.rip.wrapping_sub(SYSCALL_LENGTH);
}

/// A few system calls fail with `EINTR` when a debugger only pauses the thread. This makes them start again.
pub fn undo_interruption(registers: &mut user_regs_struct) {
    use libc::{SYS_epoll_pwait, SYS_epoll_pwait2, SYS_epoll_wait, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop};
    let fragile = [SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop];
    if fragile.contains(&(registers.orig_rax as i64)) && registers.rax as i64 == -i64::from(libc::EINTR) {
        registers.rax = -ERESTARTNOHAND as u64;
    }
}

/// The address in the `jmp_buf` that a thread is passing to glibc's `longjmp`. It is kept rotated, and mixed with a
/// secret from the thread's control block.
pub fn long_jump_destination(registers: &user_regs_struct, memory: &Memory) -> Result<u64> {
    const SAVED_PC: u64 = 56;
    const POINTER_GUARD: u64 = 0x30;
    let hidden = memory.word(registers.rdi.wrapping_add(SAVED_PC))?;
    Ok(hidden.rotate_right(17) ^ memory.word(registers.fs_base.wrapping_add(POINTER_GUARD))?)
}

/// The registers that a signal handler will return to, in the order of `mcontext_t`.
pub struct SignalContext([u64; 17]);

impl SignalContext {
    /// Reads it from the stack of a thread at a handler's first instruction.
    pub fn of_handler(registers: &user_regs_struct, memory: &Memory) -> Result<SignalContext> {
        let context = registers.rdx.wrapping_add(std::mem::offset_of!(libc::ucontext_t, uc_mcontext) as u64);
        memory.words(context).map(SignalContext)
    }

    pub fn pc(&self) -> u64 {
        self.0[libc::REG_RIP as usize]
    }

    /// Whether the thread is at the same instruction in the same frame.
    pub fn is_at(&self, registers: &user_regs_struct) -> bool {
        self.pc() == registers.rip && self.0[libc::REG_RSP as usize] == registers.rsp
    }

    pub fn equals(&self, registers: &user_regs_struct) -> bool {
        let user_regs_struct {
            r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, ..
        } = *registers;
        self.0 == [r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip]
    }
}
