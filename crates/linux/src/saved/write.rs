//! What goes into the core file of a live process. It is what Linux itself would save.

use std::fs::File;
use std::io::{self, Write};

use lanedb_target::{Error, Gpu, Result, SavedStop};

use crate::dump::{DumpWriter, MappedFile, Notes, SavedThread};
use crate::mappings::{Mapping, mappings};
use crate::memory::{PAGE, readable_length};
use crate::process::Process;
use crate::task::Task;

const CHUNK: u64 = 1 << 20;

pub fn write(
    process: &Process,
    file: &File,
    stop: Option<&SavedStop>,
    gpus: &[(&dyn Gpu, Option<&SavedStop>)],
) -> Result<Vec<String>> {
    try_write(process, file, stop, gpus).map_err(|error| Error::io("Cannot write the core file", error))
}

fn try_write(
    process: &Process,
    file: &File,
    stop: Option<&SavedStop>,
    gpus: &[(&dyn Gpu, Option<&SavedStop>)],
) -> io::Result<Vec<String>> {
    let threads = saved_threads(process, stop)?;
    // The first thread's files are empty once it has ended.
    let task = Task(threads.first().ok_or(io::Error::from_raw_os_error(libc::ESRCH))?.lwp as i32);
    let mappings = mappings(task, "smaps")?;
    let mapped = |mapping: &Mapping| {
        Some(MappedFile { range: mapping.range.clone(), offset: mapping.offset, path: mapping.path.clone()? })
    };
    let notes = Notes {
        pid: process.leader.0 as u32,
        name: std::fs::read(process.leader.file("comm"))?.trim_ascii_end().into(),
        command: std::fs::read(task.file("cmdline"))?.split(|&byte| byte == 0).collect::<Vec<_>>().join(&b' '),
        auxiliary: std::fs::read(task.file("auxv"))?,
        threads,
        files: mappings.iter().filter_map(mapped).collect(),
    };
    let (mut out, mut warnings) = (DumpWriter::new(file, &notes, mappings.len() + gpus.len())?, Vec::new());
    for mapping in &mappings {
        let (start, wanted) = (mapping.range.start, saved_size(mapping));
        let saved = copy(process, start, wanted, &mut out)?;
        // With no permissions, what is left out reads as an error rather than as zeros.
        if saved < wanted {
            warnings.push(format!("The memory from {:#x} to {:#x} can't be read.", start + saved, start + wanted));
        }
        let is_partial = mapping.is_withheld || saved < wanted;
        out.end_mapping(mapping.range.clone(), if is_partial { "" } else { &mapping.permissions });
    }
    for (gpu, stop) in gpus {
        match gpu.save(*stop, &mut out) {
            Ok(()) => out.end_gpu(),
            Err(Error::Io { source, .. }) => return Err(source),
            Err(refusal) => {
                warnings.push(refusal.to_string());
                out.abandon_segment()?;
            }
        }
    }
    out.finish().map(|()| warnings)
}

fn saved_threads(process: &Process, stop: Option<&SavedStop>) -> io::Result<Vec<SavedThread>> {
    let mut threads = Vec::new();
    // As in Linux's cores, every thread names the signal, and the one that got it comes first. GDB reads the last.
    let stop = stop.filter(|stop| process.own_threads().any(|thread| thread.id == stop.focus.thread));
    let signal = stop.and_then(|stop| stop.signal.as_ref());
    for thread in process.own_threads().filter(|thread| thread.require_still().is_ok()) {
        let stop = stop.filter(|stop| stop.focus.thread == thread.id);
        let saved = SavedThread {
            lwp: thread.task.0 as u32,
            signal: signal.map_or(0, |signal| signal.number),
            registers: thread.registers,
            extended: thread.task.extended_state()?,
            signal_info: thread.task.signal_bytes().ok().map(Vec::from),
        };
        threads.insert(if stop.is_some() { 0 } else { threads.len() }, saved);
    }
    Ok(threads)
}

/// How much of a mapping the core must have.
fn saved_size(mapping: &Mapping) -> u64 {
    let Mapping { range, permissions, path, .. } = mapping;
    let may_change = permissions.ends_with('s') && permissions.contains('w');
    match path {
        _ if mapping.is_withheld || !permissions.starts_with('r') => 0,
        _ if mapping.has_own_pages || may_change => range.end - range.start,
        Some(path) if !path.exists() => range.end - range.start,
        // A program's first page tells which build it is.
        Some(_) if mapping.offset == 0 => PAGE,
        _ => 0,
    }
}

/// Copies memory for as far as it can be read, and says how much that was.
fn copy(process: &Process, start: u64, size: u64, out: &mut impl Write) -> io::Result<u64> {
    let (mut buffer, mut done) = (vec![0; size.min(CHUNK) as usize], 0);
    while done < size {
        let (address, wanted) = (start + done, (size - done).min(CHUNK) as usize);
        let length = readable_length(process.program.traps.read(address, &mut buffer[..wanted]), address, wanted);
        out.write_all(&buffer[..length])?;
        done += length as u64;
        if length < wanted {
            break;
        }
    }
    Ok(done)
}
