//! Finds the lanedb above the program, or starts one: to be its GPU, or to compile its code.

use std::ffi::{CString, c_int, c_void};
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::{env, ptr};

use lanedb_wire::compiler::{self, Job, Outcome};
use lanedb_wire::{SERVE_ARGUMENT, own_socket, variables};

use super::{checked, socket, without_signals};

/// A socket to the lanedb that started this process or one of its ancestors, which may yet decline to serve it.
pub fn find() -> Option<UnixStream> {
    let inherited = env::var(variables::SOCKET).ok()?;
    [own_socket(&inherited, std::process::id()), inherited].iter().find_map(|name| connect(name))
}

fn connect(name: &str) -> Option<UnixStream> {
    let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name).ok()?).ok()?;
    let peer = socket::peer(&socket).ok()?;
    // SAFETY: it takes no arguments and can't fail.
    let user = unsafe { libc::geteuid() };
    // Anybody can take an abstract name once its owner has gone.
    (peer.uid == user).then(|| socket::out_of_the_way(socket))
}

/// What the process in the middle is to do, and how that went.
struct Spawn {
    program: CString,
    argument: CString,
    socket: RawFd,
    error: c_int,
    pid: libc::pid_t,
}

/// Starts a lanedb for this process alone, which ends when the socket closes.
pub fn start() -> io::Result<UnixStream> {
    let (socket, pid) = spawn(SERVE_ARGUMENT)?;
    // Yama lets only ancestors copy memory unless told otherwise. Without Yama this fails, and isn't needed.
    // SAFETY: it takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, pid as libc::c_ulong, 0, 0, 0) };
    Ok(socket)
}

/// Has a new lanedb compile something, and waits for it.
pub fn compile(job: &Job) -> io::Result<Outcome> {
    let ((mut socket, _), mut answer) = (spawn(compiler::ARGUMENT)?, Vec::new());
    socket::send_bytes(&socket, &compiler::encode(job), &[])?;
    socket.shutdown(Shutdown::Write)?;
    socket.read_to_end(&mut answer)?;
    compiler::decode(&answer).map_err(|_| io::Error::other("it ended with no answer"))
}

/// Starts a lanedb with one argument, and gives a socket that is its standard input.
///
/// The program must never meet it in `wait` or get a `SIGCHLD` for it. So it is started by a process in the middle,
/// which has no exit signal and ends at once.
fn spawn(argument: &str) -> io::Result<(UnixStream, libc::pid_t)> {
    let program = env::var_os(variables::SERVER).ok_or_else(|| {
        io::Error::other(format!("{} is not set; start the program with `lanedb exec`", variables::SERVER))
    })?;
    let (ours, theirs) = UnixStream::pair()?;
    let (ours, theirs) = (socket::out_of_the_way(ours), socket::out_of_the_way(theirs));
    let mut spawn = Spawn {
        program: CString::new(program.into_vec())?,
        argument: CString::new(argument)?,
        socket: theirs.as_raw_fd(),
        error: 0,
        pid: 0,
    };
    let mut stack = vec![0u128; 1 << 14];
    without_signals(|| {
        let top = stack.as_mut_ptr_range().end.cast();
        // SAFETY: with CLONE_VFORK this thread sleeps until the new process ends, so that one has sole use of
        // `stack`, `spawn` and this thread's thread-local state.
        unsafe {
            let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_UNTRACED;
            let middle = checked(libc::clone(middle, top, flags, (&raw mut spawn).cast()))?;
            libc::waitpid(middle, ptr::null_mut(), libc::__WALL);
        }
        io::Result::Ok(())
    })?;
    if spawn.error != 0 {
        let error = io::Error::from_raw_os_error(spawn.error);
        return Err(io::Error::other(format!("{}: {error}", spawn.program.to_string_lossy())));
    }
    Ok((ours, spawn.pid))
}

extern "C" fn middle(spawn: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its `Spawn` and sleeps. The descriptors changed are this process's own copies, and the
    // argument list is terminated.
    unsafe {
        let spawn = &mut *spawn.cast::<Spawn>();
        libc::dup2(spawn.socket, 0);
        libc::fcntl(0, libc::F_SETFD, 0);
        // Ctrl-C is the program's to handle.
        libc::setsid();
        let arguments = [spawn.program.as_ptr(), spawn.argument.as_ptr(), ptr::null()];
        let (program, arguments) = (arguments[0], arguments.as_ptr().cast());
        spawn.error = libc::posix_spawn(&mut spawn.pid, program, ptr::null(), ptr::null(), arguments, environ);
    }
    0
}

unsafe extern "C" {
    static environ: *const *mut libc::c_char;
}
