//! How a program starts under `lanedb check`: with the pattern of unwritten memory on its [heap](super::heap) and its stack.
//!
//! The small library that stands in for the allocator does so for `__libc_start_main` too, which calls `main`.

use std::arch::naked_asm;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lanedb_wire::UNWRITTEN_WORD;

use super::{heap, objects, python};

/// The most of the stack that gets the pattern.
const DEPTH: u64 = 1 << 20;

/// The program's `main`, and how many bytes below its return address get the pattern.
static MAIN: AtomicU64 = AtomicU64::new(0);
static FILLED: AtomicU64 = AtomicU64::new(0);

/// Goes on to the C library's function, with a first argument that [`prepare`] may have changed.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __lanedb___libc_start_main() {
    naked_asm!(
        "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        "mov rdi, rsp",
        "call {prepare}",
        "pop rdi; pop rsi; pop rdx; pop rcx; pop r8; pop r9; pop r11",
        "jmp rax",
        prepare = sym prepare,
    )
}

/// Gives the C library's function. A program that is neither linked for a GPU nor Python, such as a shell or a compiler,
/// is left alone.
extern "C" fn prepare(main: &mut u64) -> u64 {
    let is_for_gpus = |name: &str| ["libamdhip64.so", "libOpenCL.so"].iter().any(|start| name.starts_with(start));
    if objects::find_needed(|name| is_for_gpus(name).then_some(())).is_some() {
        heap::take_over(false);
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: it gets a pointer to a live `rlimit`.
        unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
        FILLED.store(DEPTH.min(limit.rlim_cur / 4) / 16 * 16, Relaxed);
        MAIN.store(std::mem::replace(main, fill_stack as *const () as u64), Relaxed);
    } else if python::has_interpreter() {
        heap::take_over(true);
    }
    heap::next_definition(c"__libc_start_main")
}

/// Fills the stack that is not in use, and goes on to `main` with its three arguments.
#[unsafe(naked)]
extern "C" fn fill_stack() {
    naked_asm!(
        "mov r8, rdi",
        "mov rcx, [rip + {filled}]",
        // Older kernels grow a stack only as far as its pointer.
        "sub rsp, rcx",
        "mov rdi, rsp",
        "shr rcx, 2",
        "mov eax, {word}",
        "rep stosd",
        "mov rsp, rdi",
        "mov rdi, r8",
        "jmp [rip + {main}]",
        filled = sym FILLED,
        word = const UNWRITTEN_WORD,
        main = sym MAIN,
    )
}
