//! Tells the checker of the host's calls that fail, and of the ordinary memory that its copies use.

use lanedb_check::{FailedCall, HostBuffer};
use lanedb_target::HostScope;
use lanedb_wire::{Excuse, Holder, HostBlock, Span};

use super::session::Session;
use super::x86;
use crate::{Error, HostCall, Misuse};

// The program's library fills its memory with what the checker looks for.
const _: () = assert!(lanedb_wire::UNWRITTEN_WORD == lanedb_check::UNWRITTEN_WORD);

impl Session {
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
            Holder::Frame { return_address, frame_pointer, stack_pointer } => {
                HostBuffer::Variable(HostScope::Frame { return_address, frame_pointer, stack_pointer })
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
        let failure = match freed.clone() {
            Some((bytes, freed)) => FailedCall::of_freed_memory(call, bytes, freed),
            None => {
                let (function, message) = ("copy or fill".into(), format!("a copy or fill fails: {error}"));
                FailedCall { function, message, memory: None, excusable_by: None, callers: call.callers.clone() }
            }
        };
        self.context.check(|checker| checker.operation_failed(call, freed, failure));
    }
}
