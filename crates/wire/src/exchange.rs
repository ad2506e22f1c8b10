//! A way past the socket, through memory that both sides map.
//!
//! Waking a thread on another core takes longer than a small kernel does. So each side spins for a moment before it
//! sleeps, and meanwhile requests go through a ring and short replies through a mailbox, with no system call. The socket
//! still carries descriptors and whatever finds the ring full, wakes a side that sleeps, and tells of one that has gone.
//!
//! Every field is atomic and any value is valid, so nothing that the program writes here can harm lanedb. Each side also
//! keeps its own counts, so a stray write costs only a trip by the socket unless it hits a message in flight.

use std::ops::Deref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use crate::Reply;
use crate::spinner::Spinner;

const RING_SIZE: u64 = 32 << 10;
/// How many of the first lines have a mailbox. With more threads waiting than that, spinning would only take their cores.
pub const MAILBOXES: usize = 3;
/// Says that the GPU will look at the ring before it next sleeps. No stray write is likely to.
const AWAKE: u32 = 0x6177_616b;

/// The shared memory, which starts as zeros.
#[repr(C)]
pub struct Exchange {
    program: Side,
    gpu: Side,
    gpu_state: CacheLine<AtomicU32>,
    mailboxes: [CacheLine<Mailbox>; MAILBOXES],
    ring: [AtomicU8; RING_SIZE as usize],
}

#[repr(C, align(64))]
struct CacheLine<T>(T);

/// What only one side writes.
#[derive(Default)]
#[repr(C, align(64))]
struct Side {
    /// The bytes that it has put in the ring, or taken out.
    bytes: AtomicU64,
    /// The requests that it has sent by the socket, or received, less those that only wake.
    bypassed: AtomicU64,
    /// The core that it last ran on.
    core: AtomicU32,
}

impl Side {
    /// Adds to a side's own counts, and shows them in `shared`.
    fn count(&self, bytes: u64, bypassed: u64, shared: &Side) {
        for (own, more, shared) in [(&self.bypassed, bypassed, &shared.bypassed), (&self.bytes, bytes, &shared.bytes)] {
            let total = own.load(Relaxed).wrapping_add(more);
            own.store(total, Relaxed);
            if shared.load(Relaxed) != total {
                shared.store(total, SeqCst);
            }
        }
    }

    /// Notes its core, and tells whether `other` last ran on another, without which spinning is in vain.
    fn is_apart(&self, other: &Side, core: u32) -> bool {
        if self.core.load(Relaxed) != core {
            self.core.store(core, Relaxed);
        }
        other.core.load(Relaxed) != core
    }
}

impl Exchange {
    fn mailbox(&self, line: u32) -> Option<&Mailbox> {
        self.mailboxes.get(line as usize).map(|mailbox| &mailbox.0)
    }

    /// The ring from `position` on, for at least once round.
    fn slots(&self, position: u64) -> impl Iterator<Item = &AtomicU8> {
        self.ring[(position % RING_SIZE) as usize..].iter().chain(&self.ring)
    }
}

/// The program's end of a mapping of an [`Exchange`]. Its threads take turns to send.
pub struct ProgramEnd<M> {
    shared: M,
    own: Side,
    spinner: Spinner,
}

impl<M: Deref<Target = Exchange>> ProgramEnd<M> {
    /// For an exchange that is new.
    pub fn new(shared: M) -> ProgramEnd<M> {
        ProgramEnd { shared, own: Side::default(), spinner: Spinner::default() }
    }

    /// Puts a framed request in the ring, unless there is no room or it would overtake one on the socket.
    pub fn post(&self, request: &[u8]) -> bool {
        let (gpu, start, length) = (&self.shared.gpu, self.own.bytes.load(Relaxed), request.len() as u64);
        let room = RING_SIZE.saturating_sub(start.wrapping_sub(gpu.bytes.load(Acquire)));
        if length > room || gpu.bypassed.load(Acquire) != self.own.bypassed.load(Relaxed) {
            return false;
        }
        self.shared.slots(start).zip(request).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
        self.own.count(length, 0, &self.shared.program);
        true
    }

    /// After a post: whether it must send [`Request::Wake`](crate::Request::Wake).
    pub fn must_wake(&self) -> bool {
        let state = &self.shared.gpu_state.0;
        state.load(SeqCst) != AWAKE && state.swap(AWAKE, SeqCst) != AWAKE
    }

    /// Says that another request than that is about to go by the socket.
    pub fn will_bypass(&self) {
        self.own.count(0, 1, &self.shared.program);
    }

    /// Says that a call is about to be made on `line`.
    pub fn will_call(&self, line: u32) {
        self.shared.mailbox(line).inspect(|mailbox| mailbox.open());
    }

    /// The reply for a thread on `core`, if it comes soon and is short. If not, it comes by the socket.
    pub fn reply(&self, line: u32, core: u32) -> Option<Reply> {
        let mailbox = self.shared.mailbox(line)?;
        if self.shared.program.is_apart(&self.shared.gpu, core) {
            self.spinner.spin(|| !mailbox.is_open());
        }
        mailbox.shut()
    }
}

/// The GPU's end. One thread takes the requests, and any may reply.
pub struct GpuEnd<M: Deref<Target = Exchange>> {
    shared: M,
    own: Side,
    spinner: Spinner,
}

impl<M: Deref<Target = Exchange>> GpuEnd<M> {
    /// For an exchange that is new.
    pub fn new(shared: M) -> GpuEnd<M> {
        GpuEnd { shared, own: Side::default(), spinner: Spinner::default() }
    }

    /// How many bytes the ring has. A count that makes no sense is put right by the program's next request.
    fn waiting(&self) -> u64 {
        let length = self.shared.program.bytes.load(SeqCst).wrapping_sub(self.own.bytes.load(Relaxed));
        if length <= RING_SIZE { length } else { 0 }
    }

    /// Adds what is in the ring to `bytes`. It all comes before any request that has been read from the socket by now.
    pub fn collect(&self, bytes: &mut Vec<u8>) {
        if self.shared.gpu_state.0.load(Relaxed) != AWAKE {
            self.shared.gpu_state.0.store(AWAKE, Relaxed);
        }
        let length = self.waiting();
        bytes.extend(self.shared.slots(self.own.bytes.load(Relaxed)).take(length as usize).map(|it| it.load(Relaxed)));
        self.own.count(length, 0, &self.shared.gpu);
    }

    /// Says that a request has come by the socket, other than one that only wakes.
    pub fn was_bypassed(&self) {
        self.own.count(0, 1, &self.shared.gpu);
    }

    /// Waits for a moment on `core`, and tells whether the ring has requests. If not, the socket will tell of the next.
    pub fn linger(&self, core: u32) -> bool {
        let is_bypassed = || self.shared.program.bypassed.load(Relaxed) != self.own.bypassed.load(Relaxed);
        if self.shared.gpu.is_apart(&self.shared.program, core) {
            self.spinner.spin(|| self.waiting() > 0 || is_bypassed());
        }
        self.waiting() > 0 || {
            self.shared.gpu_state.0.store(0, SeqCst);
            self.waiting() > 0
        }
    }

    /// Tells whether the reply went in. If not, it must go by the socket, as must one that is given as `None`.
    pub fn deliver(&self, line: u32, reply: Option<&Reply>) -> bool {
        self.shared.mailbox(line).is_some_and(|mailbox| mailbox.deliver(reply))
    }
}

impl<M: Deref<Target = Exchange>> Drop for GpuEnd<M> {
    /// The program's next request then goes by the socket, and learns that the connection is lost.
    fn drop(&mut self) {
        self.shared.gpu_state.0.store(0, SeqCst);
    }
}

/// Where a line's reply goes while its thread is awake.
#[repr(C)]
struct Mailbox {
    state: AtomicU32,
    number: AtomicU64,
}

impl Mailbox {
    /// The reply goes by the socket.
    const SHUT: u32 = 0;
    const OPEN: u32 = AWAKE + 1;
    const HAS_DONE: u32 = AWAKE + 2;
    const HAS_NUMBER: u32 = AWAKE + 3;

    fn open(&self) {
        self.state.store(Mailbox::OPEN, Release);
    }

    /// Whether the reply has yet to come, one way or the other.
    fn is_open(&self) -> bool {
        self.state.load(Relaxed) == Mailbox::OPEN
    }

    /// Takes the reply. Without one, the program must read it from the socket.
    fn shut(&self) -> Option<Reply> {
        match self.state.swap(Mailbox::SHUT, Acquire) {
            Mailbox::HAS_DONE => Some(Reply::Done),
            Mailbox::HAS_NUMBER => Some(Reply::Number { number: self.number.load(Relaxed) }),
            _ => None,
        }
    }

    fn deliver(&self, reply: Option<&Reply>) -> bool {
        let state = match reply {
            Some(Reply::Done) => Mailbox::HAS_DONE,
            Some(&Reply::Number { number }) => {
                self.number.store(number, Relaxed);
                Mailbox::HAS_NUMBER
            }
            _ => Mailbox::SHUT,
        };
        self.state.compare_exchange(Mailbox::OPEN, state, Release, Relaxed).is_ok() && state != Mailbox::SHUT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exchange() -> Exchange {
        let mailboxes = std::array::from_fn(|_| CacheLine(Mailbox { state: 0.into(), number: 0.into() }));
        let ring = std::array::from_fn(|_| 0.into());
        Exchange { program: Side::default(), gpu: Side::default(), gpu_state: CacheLine(0.into()), mailboxes, ring }
    }

    #[test]
    fn requests_keep_their_order_round_the_ring_and_beside_the_socket() {
        let (exchange, mut collected) = (exchange(), Vec::new());
        let (program, gpu) = (ProgramEnd::new(&exchange), GpuEnd::new(&exchange));
        let request: Vec<u8> = (0..20_000).map(|at| (at % 251) as u8).collect();
        for _ in 0..3 {
            assert!(program.post(&request) && !program.post(&request));
            gpu.collect(&mut collected);
        }
        assert_eq!(collected, request.repeat(3));
        program.will_bypass();
        assert!(!program.post(&[1]));
        gpu.was_bypassed();
        assert!(!gpu.linger(0) && program.post(&[1]) && program.must_wake() && !program.must_wake() && gpu.linger(0));
    }

    #[test]
    fn a_reply_goes_exactly_one_way() {
        let (exchange, seven) = (exchange(), Reply::Number { number: 7 });
        let (program, gpu) = (ProgramEnd::new(&exchange), GpuEnd::new(&exchange));
        program.will_call(0);
        assert!(gpu.deliver(0, Some(&seven)) && program.reply(0, 0) == Some(seven.clone()));
        program.will_call(0);
        assert!(program.reply(0, 0).is_none() && !gpu.deliver(0, Some(&seven)));
        program.will_call(0);
        assert!(!gpu.deliver(0, Some(&Reply::Abort)) && program.reply(0, 1).is_none());
    }
}
