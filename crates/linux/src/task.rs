//! The kernel's tracing calls, made safe. They take plain signal numbers, as real-time signals have no names.

use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::path::PathBuf;

use libc::{c_int, c_uint, siginfo_t, user_regs_struct};

/// The register set that holds the `xsave` area.
pub const NT_X86_XSTATE: usize = 0x202;
/// More than the `xsave` area of any processor so far.
const XSAVE_LIMIT: usize = 16 << 10;

/// One of the kernel's threads, by its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Task(pub i32);

/// What `waitpid` said about a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Killed(i32),
    /// It is about to take this signal.
    Signal(i32),
    /// It is at one of the `PTRACE_EVENT_*` stops.
    Event(c_int),
    /// It is entering or leaving a system call.
    SystemCall,
}

impl Status {
    fn decode(raw: c_int) -> Status {
        if libc::WIFEXITED(raw) {
            Status::Exited(libc::WEXITSTATUS(raw))
        } else if libc::WIFSIGNALED(raw) {
            Status::Killed(libc::WTERMSIG(raw))
        } else if raw >> 16 != 0 {
            Status::Event(raw >> 16)
        } else if libc::WSTOPSIG(raw) == libc::SIGTRAP | 0x80 {
            Status::SystemCall
        } else {
            Status::Signal(libc::WSTOPSIG(raw))
        }
    }
}

/// Waits for any tracee of the calling thread. Without `block`, gives `None` if none has changed state.
pub fn wait_any(block: bool) -> io::Result<Option<(Task, Status)>> {
    // `__WCLONE` leaves out ordinary children, which other code waits for, but never a tracee.
    wait(-1, libc::__WCLONE | libc::__WNOTHREAD | if block { 0 } else { libc::WNOHANG })
}

fn wait(which: i32, flags: c_int) -> io::Result<Option<(Task, Status)>> {
    loop {
        let mut raw = 0;
        // SAFETY: `raw` outlives the call.
        match check(unsafe { libc::waitpid(which, &mut raw, flags) }.into()) {
            Ok(0) => return Ok(None),
            Ok(id) => return Ok(Some((Task(id as i32), Status::decode(raw)))),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

fn check(result: i64) -> io::Result<i64> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Task {
    /// One of its files under `/proc`.
    pub fn file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// A field of its `status` file.
    pub fn status_field(self, name: &str) -> Option<String> {
        let status = std::fs::read(self.file("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
    }

    pub fn wait(self) -> io::Result<Status> {
        wait(self.0, libc::__WALL)?.map(|(_, status)| status).ok_or_else(|| io::ErrorKind::WouldBlock.into())
    }

    /// # Safety
    ///
    /// Where the request takes `address` or `data` for a pointer, it must be valid for what the request does.
    unsafe fn request(self, request: c_uint, address: usize, data: usize) -> io::Result<i64> {
        // SAFETY: the caller vouches for the pointers. The raw call, unlike libc's, never returns data as its result.
        check(unsafe { libc::syscall(libc::SYS_ptrace, u64::from(request), i64::from(self.0), address, data) })
    }

    /// # Safety
    ///
    /// The request must fill one `T` at its data pointer.
    unsafe fn get<T>(self, request: c_uint, address: usize) -> io::Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: there is room for one `T`, and the kernel has filled it if the request succeeds.
        unsafe {
            self.request(request, address, value.as_mut_ptr() as usize)?;
            Ok(value.assume_init())
        }
    }

    /// Makes a request that takes only numbers.
    fn command(self, request: c_uint, data: c_int) -> io::Result<()> {
        // SAFETY: every caller names a request that reads no pointer.
        unsafe { self.request(request, 0, data as usize) }.map(drop)
    }

    pub fn seize(self, options: c_int) -> io::Result<()> {
        self.command(libc::PTRACE_SEIZE, options)
    }

    pub fn set_options(self, options: c_int) -> io::Result<()> {
        self.command(libc::PTRACE_SETOPTIONS, options)
    }

    pub fn interrupt(self) -> io::Result<()> {
        self.command(libc::PTRACE_INTERRUPT, 0)
    }

    /// Lets it run, for one instruction if `step`.
    pub fn resume(self, step: bool, signal: Option<i32>) -> io::Result<()> {
        self.command(if step { libc::PTRACE_SINGLESTEP } else { libc::PTRACE_CONT }, signal.unwrap_or(0))
    }

    /// Lets it run until it enters or leaves a system call.
    pub fn resume_to_system_call(self, signal: Option<i32>) -> io::Result<()> {
        self.command(libc::PTRACE_SYSCALL, signal.unwrap_or(0))
    }

    /// Whether it is leaving the system call that it has stopped at.
    pub fn is_leaving_system_call(self) -> io::Result<bool> {
        // SAFETY: the request stores as many bytes as its address says, and the first is the kind of stop.
        unsafe { self.get::<u8>(libc::PTRACE_GET_SYSCALL_INFO, 1) }.map(|kind| kind == libc::PTRACE_SYSCALL_INFO_EXIT)
    }

    pub fn detach(self, signal: Option<i32>) -> io::Result<()> {
        self.command(libc::PTRACE_DETACH, signal.unwrap_or(0))
    }

    /// Sends a signal to this thread of `process`.
    pub fn send(self, process: Task, signal: i32) -> io::Result<()> {
        // SAFETY: the call takes only numbers.
        check(unsafe { libc::syscall(libc::SYS_tgkill, process.0, self.0, signal) }).map(drop)
    }

    /// Kills its whole process.
    pub fn kill(self) -> io::Result<()> {
        Ok(nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.0), nix::sys::signal::SIGKILL)?)
    }

    /// The task that the current event is about: the new child, or the thread that called `exec`.
    pub fn event_task(self) -> io::Result<Task> {
        // SAFETY: the request stores one `unsigned long`.
        unsafe { self.get::<u64>(libc::PTRACE_GETEVENTMSG, 0) }.map(|id| Task(id as i32))
    }

    pub fn registers(self) -> io::Result<user_regs_struct> {
        // SAFETY: the request stores one `user_regs_struct`.
        unsafe { self.get(libc::PTRACE_GETREGS, 0) }
    }

    pub fn set_registers(self, registers: &user_regs_struct) -> io::Result<()> {
        // SAFETY: the request reads one `user_regs_struct`.
        unsafe { self.request(libc::PTRACE_SETREGS, 0, std::ptr::from_ref(registers) as usize) }.map(drop)
    }

    pub fn signal_info(self) -> io::Result<siginfo_t> {
        // SAFETY: the request stores one `siginfo_t`.
        unsafe { self.get(libc::PTRACE_GETSIGINFO, 0) }
    }

    /// The process that sent the signal which it has stopped to take, unless the kernel raised that.
    pub fn signal_sender(self) -> Option<Task> {
        let is_sent = |info: &siginfo_t| [libc::SI_USER, libc::SI_TKILL, libc::SI_QUEUE].contains(&info.si_code);
        // SAFETY: with these codes, the union holds the sender's id.
        self.signal_info().ok().filter(is_sent).map(|info| Task(unsafe { info.si_pid() }))
    }

    /// Its `siginfo_t`, as the kernel lays it out.
    pub fn signal_bytes(self) -> io::Result<[u8; size_of::<siginfo_t>()]> {
        // SAFETY: the request stores one `siginfo_t`, which is as long.
        unsafe { self.get(libc::PTRACE_GETSIGINFO, 0) }
    }

    pub fn set_signal_info(self, info: &siginfo_t) -> io::Result<()> {
        // SAFETY: the request reads one `siginfo_t`.
        unsafe { self.request(libc::PTRACE_SETSIGINFO, 0, std::ptr::from_ref(info) as usize) }.map(drop)
    }

    /// The blocked signals, one bit each.
    pub fn signal_mask(self) -> io::Result<u64> {
        // SAFETY: the request stores as many bytes as its address says.
        unsafe { self.get(libc::PTRACE_GETSIGMASK, size_of::<u64>()) }
    }

    pub fn set_signal_mask(self, mask: u64) -> io::Result<()> {
        // SAFETY: the request reads as many bytes as its address says.
        unsafe { self.request(libc::PTRACE_SETSIGMASK, size_of::<u64>(), &raw const mask as usize) }.map(drop)
    }

    /// Whether the processor has trapped in this task and the `SIGTRAP` is still queued.
    pub fn has_queued_trap(self) -> bool {
        let queued = |index| {
            let which = libc::ptrace_peeksiginfo_args { off: index, flags: 0, nr: 1 };
            // SAFETY: the request reads `which` and stores at most one `siginfo_t`, for which zeros are valid too.
            let info: siginfo_t = unsafe { self.get(libc::PTRACE_PEEKSIGINFO, &raw const which as usize) }.ok()?;
            (info.si_signo != 0).then_some(info)
        };
        (0..).map_while(queued).any(|info| info.si_signo == libc::SIGTRAP && info.si_code > 0)
    }

    /// The `xsave` area: x87, SSE and AVX registers.
    pub fn extended_state(self) -> io::Result<Vec<u8>> {
        let mut area = vec![0; XSAVE_LIMIT];
        let mut vector = libc::iovec { iov_base: area.as_mut_ptr().cast(), iov_len: area.len() };
        // SAFETY: the request writes within `vector`, which is `area`, and then stores the length in it.
        unsafe { self.request(libc::PTRACE_GETREGSET, NT_X86_XSTATE, &raw mut vector as usize) }?;
        area.truncate(vector.iov_len);
        Ok(area)
    }

    pub fn set_extended_state(self, area: &[u8]) -> io::Result<()> {
        let mut vector = libc::iovec { iov_base: area.as_ptr().cast_mut().cast(), iov_len: area.len() };
        // SAFETY: the request only reads `area`, and stores the length in `vector`.
        unsafe { self.request(libc::PTRACE_SETREGSET, NT_X86_XSTATE, &raw mut vector as usize) }.map(drop)
    }

    pub fn debug_register(self, number: usize) -> io::Result<u64> {
        // SAFETY: the request stores one word.
        unsafe { self.get(libc::PTRACE_PEEKUSER, debug_register_offset(number)) }
    }

    pub fn set_debug_register(self, number: usize, value: u64) -> io::Result<()> {
        // SAFETY: the request takes an offset and a value, and no pointer.
        unsafe { self.request(libc::PTRACE_POKEUSER, debug_register_offset(number), value as usize) }.map(drop)
    }
}

fn debug_register_offset(number: usize) -> usize {
    offset_of!(libc::user, u_debugreg) + number * size_of::<u64>()
}
