//! What signals are called.

/// `Segmentation fault`.
pub fn signal_description(number: i32) -> String {
    const DESCRIPTIONS: [&str; 31] = [
        "Hangup",
        "Interrupt",
        "Quit",
        "Illegal instruction",
        "Trace/breakpoint trap",
        "Aborted",
        "Bus error",
        "Arithmetic exception",
        "Killed",
        "User defined signal 1",
        "Segmentation fault",
        "User defined signal 2",
        "Broken pipe",
        "Alarm clock",
        "Terminated",
        "Stack fault",
        "Child status changed",
        "Continued",
        "Stopped (signal)",
        "Stopped (user)",
        "Stopped (tty input)",
        "Stopped (tty output)",
        "Urgent I/O condition",
        "CPU time limit exceeded",
        "File size limit exceeded",
        "Virtual timer expired",
        "Profiling timer expired",
        "Window size changed",
        "I/O possible",
        "Power fail/restart",
        "Bad system call",
    ];
    let known = usize::try_from(number - 1).ok().and_then(|index| DESCRIPTIONS.get(index));
    known.map_or_else(|| format!("Real-time event {number}"), |&description| description.to_owned())
}
