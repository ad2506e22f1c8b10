//! The ends of registered buffers on pages that can't be protected. The host's stores there show in the bytes.

use std::ops::Range;

use lanedb_wire::{HostAccess, Span};

use super::faults::python_words;
use super::{pages, raw};
use crate::system::process::call_site;

/// Such ends as they were when the GPU had done all its work, and the host had yet to wait for that.
#[derive(Default)]
pub struct Snapshots(Vec<(u64, Vec<u8>)>);

/// The program may have unmapped them.
fn read(bytes: Range<u64>) -> Option<Vec<u8>> {
    let (mut copy, size) = (vec![0u8; (bytes.end - bytes.start) as usize], bytes.end - bytes.start);
    let (local, remote) = ([copy.as_mut_ptr() as u64, size], [bytes.start, size]);
    let arguments = [raw::process_id(), &raw const local as u64, 1, &raw const remote as u64, 1, 0];
    // SAFETY: each pair is an `iovec`, and the local one is for the copy.
    (unsafe { raw::syscall(libc::SYS_process_vm_readv, &arguments) } == size as i64).then_some(copy)
}

impl Snapshots {
    pub fn of(ends: impl IntoIterator<Item = Range<u64>>) -> Snapshots {
        Snapshots(ends.into_iter().filter_map(|bytes| Some((bytes.start, read(bytes)?))).collect())
    }

    /// Reports the bytes that have changed since, as written by the caller of the current HIP call.
    pub fn report_changes(self) {
        for (start, before) in self.0 {
            let Some(now) = read(start..start + before.len() as u64).filter(|now| *now != before) else { continue };
            let mut site = call_site().into_iter();
            let callers = std::array::from_fn(|_| site.next().unwrap_or(0));
            let changes: Vec<bool> = before.iter().zip(&now).map(|(before, now)| before != now).collect();
            let mut address = start;
            for run in changes.chunk_by(|one, next| one == next) {
                let span = Span { address, size: run.len() as u64 };
                if run[0] {
                    let access = HostAccess { span, writes: true, registers: [0; _], callers, python: python_words() };
                    raw::without_interruption(|| pages::lock().report(&access));
                }
                address += span.size;
            }
        }
    }
}
