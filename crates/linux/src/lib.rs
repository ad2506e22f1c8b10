//! Host processes, through ptrace.
