//! Where a call of one of the allocator's functions goes.
//!
//! Under a check, lanedb preloads one more small library, whose `malloc` and the like jump to the entries here. Each of
//! those jumps on: to the allocator that the program would have had, or to [this one](super) once that is switched on.
//! A jump leaves no frame, so a sanitizer's allocator still sees who has called it.

use std::arch::naked_asm;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Declares each function: its entry, its name, and what stands in for it. That gets its caller as a fourth argument.
macro_rules! functions {
    ($($function:ident $entry:ident $name:literal $stand_in:ident,)*) => {
        #[derive(Clone, Copy)]
        pub enum Function { $($function,)* }

        const NAMES: &[&CStr] = &[$($name,)*];

        fn stand_ins() -> [u64; NAMES.len()] {
            [$(super::$stand_in as *const () as u64,)*]
        }

        $(
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $entry() {
                naked_asm!("mov r11d, {}", "jmp {}", const Function::$function as u32, sym dispatch)
            }
        )*
    };
}

functions! {
    Malloc __lanedb_malloc c"malloc" malloc,
    Calloc __lanedb_calloc c"calloc" calloc,
    Realloc __lanedb_realloc c"realloc" realloc,
    Free __lanedb_free c"free" free,
    Memalign __lanedb_memalign c"memalign" memalign,
    AlignedAlloc __lanedb_aligned_alloc c"aligned_alloc" aligned_alloc,
    PosixMemalign __lanedb_posix_memalign c"posix_memalign" posix_memalign,
    UsableSize __lanedb_malloc_usable_size c"malloc_usable_size" usable_size,
}

/// The functions that the program would have had, and where calls go. All are 0 until the first call.
static NEXT: [AtomicU64; NAMES.len()] = [const { AtomicU64::new(0) }; _];
static ROUTES: [AtomicU64; NAMES.len()] = [const { AtomicU64::new(0) }; _];

/// Jumps along the route with the number in `r11`.
#[unsafe(naked)]
extern "C" fn dispatch() {
    naked_asm!(
        "lea rax, [rip + {routes}]",
        "mov rax, [rax + 8 * r11]",
        "test rax, rax",
        "jnz 2f",
        "push rdi; push rsi; push rdx",
        "mov rdi, r11",
        "call {first_route}",
        "pop rdx; pop rsi; pop rdi",
        "2: mov rcx, [rsp]",
        "jmp rax",
        routes = sym ROUTES,
        first_route = sym first_route,
    )
}

/// The first call comes before there is a second thread, as it takes one to start a thread.
extern "C" fn first_route(index: usize) -> u64 {
    /// Before glibc 2.34, `dlsym` calls `calloc`, and does without if that fails.
    extern "C" fn refuse() -> u64 {
        0
    }
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if !HAS_BEGUN.swap(true, Relaxed) {
        for ((name, next), route) in NAMES.iter().zip(&NEXT).zip(&ROUTES) {
            next.store(next_definition(name), Relaxed);
            route.store(next.load(Relaxed), Relaxed);
        }
    }
    Some(ROUTES[index].load(Relaxed)).filter(|&route| route != 0).unwrap_or(refuse as *const () as u64)
}

/// What a name would stand for without lanedb's libraries, which are preloaded in a row with this one after the small one.
pub fn next_definition(name: &CStr) -> u64 {
    // SAFETY: the name is terminated.
    unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) as u64 }
}

/// The address of the `malloc` that the program would have had, or 0 if no call has come this way.
pub fn next_malloc() -> u64 {
    NEXT[Function::Malloc as usize].load(Relaxed)
}

/// Sends all later calls to the stand-ins. Those that release blocks go first, so that they miss none.
pub fn divert() {
    let first = [Function::Free, Function::Realloc, Function::UsableSize].map(|function| function as usize);
    let stand_ins = stand_ins();
    first.into_iter().chain(0..NAMES.len()).for_each(|index| ROUTES[index].store(stand_ins[index], Relaxed));
}

impl Function {
    /// Calls the one that the program would have had. It ignores the arguments that it has no use for.
    ///
    /// # Safety
    /// The arguments must be as it requires, and the call must come from a stand-in.
    pub unsafe fn call_next(self, [a, b, c]: [u64; 3]) -> u64 {
        let address = NEXT[self as usize].load(Relaxed);
        // SAFETY: all take and give at most integers and pointers, and have been found before a stand-in runs.
        unsafe { std::mem::transmute::<u64, extern "C" fn(u64, u64, u64) -> u64>(address)(a, b, c) }
    }
}
