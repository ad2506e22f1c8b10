//! Tells the checker of the host's own accesses to memory that it shares with the GPU.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, Weak};

use lanedb_check::{Polling, Usage};
use lanedb_cpython::{Reader, Version, site};
use lanedb_wire::{HostAccess, HostReport, Protection, Protections, Span};
use nix::sys::signal::SigSet;

use super::delays::News;
use super::session::Session;
use super::socket::ProtocolError;
use super::x86::{self, Operand};
use crate::lock;

/// The most ranges of each kind that fit a reply, for which there must be room in its socket.
const MOST_RANGES: usize = 4096;

/// The accesses that threads are about to make, and the socket on which those wait.
pub(super) struct HeldAccesses {
    all: Vec<HostAccess>,
    /// The number of their batch.
    batch: u8,
    releases: File,
}

impl Session {
    /// Starts the thread that answers the program's reports of its accesses, until it hangs up.
    pub fn watch_host(&mut self, socket: OwnedFd, releases: OwnedFd) -> Result<(), ProtocolError> {
        if self.held.replace(HeldAccesses { all: Vec::new(), batch: 0, releases: releases.into() }).is_some() {
            return Err(ProtocolError("a second socket for its accesses"));
        }
        let (session, thread) = (self.this.clone(), std::thread::Builder::new().name("host accesses".into()));
        let started = thread.spawn(move || answer_accesses(&session, socket.into()));
        started.map(drop).map_err(|_| ProtocolError("more than there are threads for"))
    }

    /// The memory that the host is to report its accesses to.
    pub fn protections(&mut self) -> Protections {
        let spans = |mut ranges: Vec<std::ops::Range<u64>>| {
            // To protect more than is needed only costs time.
            while ranges.len() > MOST_RANGES {
                ranges = ranges.chunks(2).map(|pair| pair[0].start..pair[pair.len() - 1].end).collect();
            }
            ranges.into_iter().map(|range| Span { address: range.start, size: range.end - range.start }).collect()
        };
        let in_use = self.context.check(|checker| {
            checker.host_may_poll_unseen(self.may_poll_unseen);
            checker.memory_in_use()
        });
        let [read, written] = in_use.unwrap_or_default().map(spans);
        Protections { version: self.queues.tick(), read, written, unfinished: self.queues.has_work() }
    }

    /// Gives the byte that answers it.
    fn take_report(&mut self, report: HostReport) -> u8 {
        self.delays.has_called = true;
        match report {
            HostReport::Access(access) => return self.host_access(&access) as u8,
            HostReport::Held(access) => {
                let Some(held) = &mut self.held else { return 0 };
                let batch = held.batch;
                held.all.push(access);
                // The program says so only in its next call.
                self.delays.has_threads = true;
                if held.all.len() == 1 {
                    self.announce(News::Release);
                }
                return batch;
            }
            HostReport::Opened => {
                self.may_poll_unseen = true;
                self.context.check(|checker| checker.host_may_poll_unseen(true));
            }
        }
        Protection::NoAccess as u8
    }

    /// Judges the accesses that are held as if they were made now, as their threads could have done.
    pub fn judge_held_accesses(&mut self) {
        for access in self.held.as_ref().map(|held| held.all.clone()).unwrap_or_default() {
            self.host_access(&access);
        }
    }

    pub fn release_held_accesses(&mut self) {
        if let Some(HeldAccesses { all, batch, releases }) = &mut self.held {
            // If this fails, the program has ended.
            let _ = all.drain(..).try_for_each(|_| releases.write_all(&[*batch]));
            *batch = batch.wrapping_add(1);
        }
    }

    fn host_access(&mut self, access: &HostAccess) -> Protection {
        let read = |address, bytes: &mut [u8]| self.context.peek(address, bytes);
        let (HostAccess { span: Span { address, size }, writes, .. }, pc) = (*access, access.registers[16]);
        let (operands, polling) = match size {
            0 => {
                let polling = self
                    .polling
                    .entry((pc, access.callers[1]))
                    .or_insert_with(|| x86::polling(&read, access, &self.last_launch));
                (x86::operands(&read, access), *polling)
            }
            _ => (vec![Operand { address, size, writes }], Polling::No),
        };
        let mut callers: Vec<u64> = access.callers.into_iter().take_while(|&caller| caller != 0).collect();
        if let Some(version) = u8::try_from(access.python[0]).ok().and_then(Version::new) {
            callers.extend(site::encode(&Reader::new(version, &read).frames(access.python[1], site::DEEPEST)));
        }
        let (time, is_concurrent) = (self.queues.tick(), self.queues.has_work());
        let usage = self.context.check(|checker| {
            let mut is_race = false;
            for Operand { address, size, writes } in operands {
                let Some(end) = address.checked_add(size) else { continue };
                let (bytes, callers) = (address..end, callers.clone());
                is_race |= checker.host_access(lanedb_check::HostAccess {
                    bytes,
                    writes,
                    polling,
                    callers,
                    time,
                    is_concurrent,
                });
            }
            // One finding for a page is enough, and a loop over a whole buffer would take long to step through.
            match (is_race, is_concurrent) {
                (true, _) => Usage::None,
                (false, true) => Usage::Written,
                (false, false) => checker.usage_of_page(address),
            }
        });
        match usage {
            None | Some(Usage::None) => Protection::None,
            Some(Usage::Read) => Protection::ReadOnly,
            Some(Usage::Written) => Protection::NoAccess,
        }
    }
}

fn answer_accesses(session: &Weak<Mutex<Session>>, mut socket: File) {
    // Signals are for the thread that waits for them. If this fails, they are merely handled here.
    let _ = SigSet::all().thread_block();
    let mut words = [[0; 8]; HostReport::WORDS];
    while socket.read_exact(words.as_flattened_mut()).is_ok() {
        let report = HostReport::from_words(words.map(u64::from_le_bytes));
        let answer = session.upgrade().map(|session: Arc<_>| lock(&session).take_report(report));
        if answer.is_none_or(|answer| socket.write_all(&[answer]).is_err()) {
            return;
        }
    }
}
