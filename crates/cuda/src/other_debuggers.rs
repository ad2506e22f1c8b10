//! Other debuggers. The driver lets several use one GPU, but then loses some traps and may hang.

use std::fs;
use std::path::Path;

/// The driver starts a thread of this name in a program that has a context. Any user may read a thread's name.
const DRIVER_THREAD: &str = "cuda-EvtHandlr\n";

/// The thread that traces the process with this folder in `/proc`.
pub fn tracer_of(process: &Path) -> Option<u32> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim().parse().ok().filter(|&tracer| tracer != 0)
}

fn is_debugged_with_cuda(process: &Path) -> Option<bool> {
    tracer_of(process).filter(|&tracer| tracer != nix::unistd::gettid().as_raw() as u32)?;
    let mut threads = fs::read_dir(process.join("task")).ok()?.flatten();
    Some(threads.any(|thread| fs::read_to_string(thread.path().join("comm")).is_ok_and(|name| name == DRIVER_THREAD)))
}

/// A CUDA program other than `own` that another debugger traces. `processes` is `/proc`.
pub fn find(processes: &Path, own: u32) -> Option<u32> {
    fs::read_dir(processes).ok()?.flatten().find_map(|process| {
        let pid = process.file_name().to_str()?.parse().ok().filter(|&pid| pid != own)?;
        is_debugged_with_cuda(&process.path())?.then_some(pid)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_debuggers_program_is_traced_and_has_the_drivers_thread() -> std::io::Result<()> {
        let root = tempfile::tempdir()?;
        let add = |pid: u32, tracer: u32, thread: &str| {
            let process = root.path().join(pid.to_string());
            fs::create_dir_all(process.join("task/9"))?;
            fs::write(process.join("status"), format!("Name:\tapp\nTracerPid:\t{tracer}\n"))?;
            fs::write(process.join("task/9/comm"), thread)
        };
        add(1, 7, DRIVER_THREAD)?;
        add(2, 0, DRIVER_THREAD)?;
        add(3, 7, "app\n")?;
        assert_eq!([find(root.path(), 1), find(root.path(), 2)], [None, Some(1)]);
        Ok(())
    }
}
