//! The line on the terminal while a program waits long for its kernels.

use lanedb_vgpu::{DrawProgress, Progress};

/// The line must not wrap, or erasing it would leave a part.
const WIDTH: usize = 79;
const ERASE: &str = "\x1b[K";

/// A terminal that can't erase the line gets none.
pub fn progress() -> Option<DrawProgress> {
    std::env::var_os("TERM").filter(|name| !name.is_empty() && name != "dumb")?;
    Some(draw)
}

fn draw(progress: Option<Progress<'_>>) -> String {
    let Some(Progress { waited, launch, kernel, groups, ended }) = progress else { return ERASE.into() };
    let name = lanedb_symbols::demangle_name(kernel).unwrap_or_else(|| kernel.to_owned());
    let (seconds, percent) = (waited.as_secs(), ended * 100 / groups);
    let line =
        format!("lanedb: {seconds} s, launch {launch}: {percent}% of {groups} blocks of {}", name.escape_debug());
    // The cursor is saved and restored. Wrapping is off meanwhile, as the program may have left it anywhere.
    format!("\x1b7\x1b[?7l{line:.WIDTH$}{ERASE}\x1b[?7h\x1b8")
}
