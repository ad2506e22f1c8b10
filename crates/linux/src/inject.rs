//! Making a thread of the program call the system on lanedb's behalf.

use std::io;

use libc::user_regs_struct;

use crate::memory::{Memory, PAGE};
use crate::task::{Status, Task};
use crate::traps::INT3;
use crate::x86::registers;

/// Makes a system call in a task that is still while no other runs, and leaves the task as it was.
pub fn system_call(task: Task, memory: &Memory, number: libc::c_long, arguments: [u64; 6]) -> io::Result<u64> {
    // `mov $number, %eax; syscall; int3`. The number can't go in a register: `exec` has yet to store its result.
    let code = [&[0xb8][..], &(number as u32).to_le_bytes(), &[0x0f, 0x05, INT3]].concat();
    let saved = task.registers()?;
    // The start of the page, as the program counter may be too near the end of the mapping.
    let place = saved.rip & !(PAGE - 1);
    let original: [u8; 8] = memory.array(place).map_err(io::Error::other)?;
    let [rdi, rsi, rdx, r10, r8, r9] = arguments;
    let call =
        user_regs_struct { rip: place, orig_rax: registers::NO_SYSTEM_CALL, rdi, rsi, rdx, r10, r8, r9, ..saved };
    memory.write(place, &code).map_err(io::Error::other)?;
    let outcome = run_to_trap(task, &call);
    memory.write(place, &original).map_err(io::Error::other)?;
    task.set_registers(&saved)?;
    match outcome? as i64 {
        error @ -4095..0 => Err(io::Error::from_raw_os_error(-error as i32)),
        result => Ok(result as u64),
    }
}

/// Maps pages that the program can run and not write, at `hint` if there is room.
pub fn map_code(task: Task, memory: &Memory, hint: u64, size: u64) -> io::Result<u64> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    system_call(task, memory, libc::SYS_mmap, [hint, size, protection as u64, flags as u64, u64::MAX, 0])
}

/// Runs with other signals held back until a `SIGTRAP`, and gives `rax`.
fn run_to_trap(task: Task, registers: &user_regs_struct) -> io::Result<u64> {
    let (mask, info) = (task.signal_mask()?, task.signal_info()?);
    task.set_signal_mask(!(1 << (libc::SIGTRAP - 1)))?;
    task.set_registers(registers)?;
    let status = loop {
        task.resume(false, None)?;
        match task.wait()? {
            Status::Event(libc::PTRACE_EVENT_STOP) | Status::Signal(libc::SIGSTOP) => {}
            status => break status,
        }
    };
    task.set_signal_mask(mask)?;
    task.set_signal_info(&info)?;
    match status {
        Status::Signal(libc::SIGTRAP) => Ok(task.registers()?.rax),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    }
}
