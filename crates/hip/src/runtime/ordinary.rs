//! Under `lanedb check`, holds a copy to the block or the variable that it has in the program's ordinary memory.

use lanedb_wire::{Call, Holder, HostBuffer, Operation, Span, Strided};

use super::Gpu;
use super::work::Side;
use crate::system::{self, call_site, heap};

impl Gpu {
    /// Reports what is wrong with the ordinary memory of a copy. A store that would damage other data is left out.
    pub(super) fn checked(&self, operation: Operation) -> Operation {
        let (true, &Operation::Copy { to, from, extent }) = (self.welcome.checks_host, &operation) else {
            return operation;
        };
        let shortfall = |Strided { address, row_pitch, slice_pitch }, writes| {
            let size = Side { address, row_pitch, slice_pitch, given: None }.reach(extent);
            let size = size.filter(|_| !self.window.contains(address))?;
            Some(self.usable_size(Span { address, size }, writes)).filter(|&usable| usable < size)
        };
        shortfall(from, false);
        match shortfall(to, true) {
            Some(usable @ 1..) if extent[1..] == [1, 1] => Operation::Copy { to, from, extent: [usable, 1, 1] },
            Some(_) => Operation::Marker,
            None => operation,
        }
    }

    /// How many of the first bytes of `span` are its buffer's. If they aren't all, that is a finding.
    fn usable_size(&self, span: Span, writes: bool) -> u64 {
        if heap::take_failure() {
            self.fail_check("A use of unwritten host memory may be missed: it has too many large blocks.".into());
        }
        let holder = match heap::block_at(span.address) {
            Some(block) => heap::misused(block, span.address.saturating_add(span.size)).map(Holder::Block),
            None => system::object_at(span.address).or_else(|| system::frame_at(span.address)),
        };
        let ask =
            |holder| self.connection.ask(Call::Use { buffer: HostBuffer { span, writes, holder, site: call_site() } });
        // A lost connection has been explained.
        holder.and_then(|holder| ask(holder).ok()).unwrap_or(span.size)
    }
}
