//! Breakpoints, run control and frames.
