//! Tells the checker what the host does besides giving the GPU work.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, Weak};

use lanedb_check::{FailedCall, HostBuffer, Polling, Usage};
use lanedb_cpython::{Reader, Version, site};
use lanedb_target::HostScope;
use lanedb_wire::{Excuse, Holder, HostAccess, HostBlock, Protection, Protections, Span};
use nix::sys::signal::SigSet;

use super::session::Session;
use super::socket::ProtocolError;
use super::x86::{self, Operand};
use crate::{Error, HostCall, Misuse, lock};

// The program's library fills its memory with what the checker looks for.
const _: () = assert!(lanedb_wire::UNWRITTEN_WORD == lanedb_check::UNWRITTEN_WORD);

/// The most ranges of each kind that fit a reply, for which there must be room in its socket.
const MOST_RANGES: usize = 4096;

impl Session {
    /// Starts the thread that answers the program's reports of its accesses, until it hangs up.
    pub fn watch_host(&mut self, socket: OwnedFd) -> Result<(), ProtocolError> {
        if std::mem::replace(&mut self.is_watching, true) {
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

    pub fn call_failed(&self, call: lanedb_wire::FailedCall) {
        let lanedb_wire::FailedCall { function, error, reason, memory, excuse, thread, site } = call;
        if excuse == Excuse::AskingOrTesting && x86::uses_status(&|at, bytes| self.context.peek(at, bytes), &site) {
            return;
        }
        let outcome = if error.is_empty() { "is the wrong call".into() } else { format!("fails with {error}") };
        let message = format!("{function} {outcome}{}{reason}", if reason.is_empty() { "" } else { ": " });
        let memory = memory.first().map(|&Span { address, size }| {
            (address..address.saturating_add(size), self.context.diagnose(address, size))
        });
        let excusable_by = (excuse != Excuse::None).then_some(thread);
        let call = FailedCall { function, message, memory, excusable_by, callers: site };
        self.context.check(|checker| checker.call_failed(call));
    }

    /// Has the checker judge a copy's ordinary memory, and gives how many of its first bytes may be used.
    pub fn use_host_buffer(
        &self,
        lanedb_wire::HostBuffer { span, writes, holder, site }: lanedb_wire::HostBuffer,
    ) -> u64 {
        let range = |Span { address, size }| address..address.saturating_add(size);
        let buffer = match holder {
            Holder::Block(HostBlock { span, allocated, freed }) => {
                HostBuffer::Block { bytes: range(span), allocated, freed }
            }
            Holder::Object { start, bias } => HostBuffer::Variable(HostScope::Object { start, bias }),
            Holder::Frame { return_address, frame_pointer } => {
                HostBuffer::Variable(HostScope::Frame { return_address, frame_pointer })
            }
        };
        self.context.check(|checker| checker.use_host_buffer(range(span), writes, buffer, site)).unwrap_or(span.size)
    }

    /// Tells of a copy or fill that can't be done with the `size` bytes at one of `addresses`.
    pub fn transfer_failed(&self, call: &HostCall, addresses: &[u64], size: u64, error: &Error) {
        let freed = addresses.iter().find_map(|&address| match self.context.diagnose(address, size) {
            Misuse::Freed(freed) => Some((address..address.saturating_add(size), freed)),
            _ => None,
        });
        let message = match freed {
            Some(_) => "a copy or fill fails, as its memory was freed".into(),
            None => format!("a copy or fill fails: {error}"),
        };
        let memory = freed.clone().map(|(bytes, freed)| (bytes, Misuse::Freed(freed)));
        let (function, callers) = ("copy or fill".into(), call.callers.clone());
        let failure = FailedCall { function, message, memory, excusable_by: None, callers };
        self.context.check(|checker| checker.operation_failed(call, freed, failure));
    }

    fn host_access(&mut self, access: &HostAccess) -> Protection {
        self.delays.has_called = true;
        let read = |address, bytes: &mut [u8]| self.context.peek(address, bytes);
        let (HostAccess { span: Span { address, size }, writes, .. }, pc) = (*access, access.registers[16]);
        let (operands, polling) = match size {
            0 => {
                let polling =
                    self.polling.entry((pc, access.callers[1])).or_insert_with(|| x86::polling(&read, access));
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
    let mut words = [[0; 8]; HostAccess::WORDS];
    while socket.read_exact(words.as_flattened_mut()).is_ok() {
        let access = HostAccess::from_words(words.map(u64::from_le_bytes));
        let answer = session.upgrade().map(|session: Arc<_>| lock(&session).host_access(&access));
        if answer.is_none_or(|protection| socket.write_all(&[protection as u8]).is_err()) {
            return;
        }
    }
}
