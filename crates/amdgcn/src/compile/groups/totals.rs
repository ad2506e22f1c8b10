//! A thread's own totals for a kernel that writes global memory only by one integer atomic, as a histogram does.
//!
//! An indivisible step costs many times a plain one, and more when cores take its cache line from each other. So the operands
//! are combined here, and global memory gets them after a few hundred groups. The kernel has no way to tell.

use lanedb_jit::Frame;

use crate::Row;
use crate::compile::runner::Shared;
use crate::execute::instruction::{Atomic, MemoryInstruction};

/// How many of a window's first bytes have totals. It is a power of two.
const COVERED: usize = 64 << 10;

/// An atomic whose operands may be combined in any order.
#[derive(Clone, Copy)]
pub(in crate::compile) struct Reduction {
    atomic: Atomic,
    /// The operand that changes nothing.
    identity: u64,
}

impl Reduction {
    pub fn of(instruction: &MemoryInstruction, atomic: Atomic) -> Option<Reduction> {
        let ones = u64::MAX >> (64 - 8 * atomic.size);
        let identity = match instruction.op.name.trim_end_matches("_x2") {
            "atomic_add" | "atomic_umax" | "atomic_or" | "atomic_xor" => 0,
            "atomic_umin" | "atomic_and" => ones,
            "atomic_smin" => ones >> 1,
            "atomic_smax" => ones ^ ones >> 1,
            _ => return None,
        };
        Some(Reduction { atomic, identity })
    }

    /// What a trace would call if it didn't combine.
    pub fn function(self) -> *const () {
        self.atomic.blind[1] as *const ()
    }

    /// The identity in each value of 8 bytes.
    fn blank(self) -> u64 {
        if self.atomic.size == 4 { self.identity << 32 | self.identity } else { self.identity }
    }
}

#[derive(Default)]
pub(in crate::compile) struct Totals {
    reduction: Option<Reduction>,
    /// The start of the window that they are for.
    start: usize,
    /// As many as are in use.
    values: Vec<u64>,
}

impl Totals {
    /// For a trace that is about to run. There must be none left from another.
    pub fn begin(&mut self, reduction: Option<Reduction>) {
        self.reduction = reduction;
    }

    /// Gives global memory what has been combined. Their window must still be open.
    pub fn flush(&mut self) {
        let Some(reduction @ Reduction { atomic, identity }) = self.reduction else { return };
        let (size, start) = (atomic.size as usize, std::ptr::with_exposed_provenance_mut(self.start));
        for (values, first) in self.values.chunks(8 * size).zip((0..).step_by(64 * size)) {
            if values.iter().all(|&value| value == reduction.blank()) {
                continue;
            }
            let ([mut offsets, mut low, mut high], mut lanes) = ([Row::ZERO; 3], 0);
            for lane in 0..values.len() * 8 / size {
                let value = values[lane * size / 8] >> (8 * (lane * size % 8)) & u64::MAX >> (64 - 8 * size);
                (offsets[lane], low[lane], high[lane]) =
                    ((first + lane * size) as u32, value as u32, (value >> 32) as u32);
                lanes |= u64::from(value != identity) << lane;
            }
            // SAFETY: a value that isn't the identity is at an offset that the trace has tested.
            unsafe { atomic.blind[1](std::ptr::null(), start, lanes, &offsets, &low, &high) };
        }
        self.values.clear();
    }
}

/// For a trace, in place of its atomic's own function.
///
/// # Safety
///
/// That function's conditions must hold.
pub(super) unsafe extern "sysv64" fn combine(
    frame: &mut Frame<Shared>,
    start: *mut u8,
    lanes: u64,
    offsets: &Row,
    low: &Row,
    high: &Row,
) {
    let totals = &mut frame.shared.totals;
    let Some(reduction @ Reduction { atomic, .. }) = totals.reduction else { return };
    if totals.start != start.expose_provenance() {
        totals.flush();
        totals.start = start.expose_provenance();
    }
    // It is at least the greatest offset, and is quicker to find.
    let bits = match lanes {
        u64::MAX => offsets.iter().fold(0, |bits, offset| bits | offset),
        _ => lanedb_machine::LaneMask(lanes).iter().fold(0, |bits, lane| bits | offsets[lane as usize]),
    } as usize;
    let is_covered = bits < COVERED && bits.is_multiple_of(atomic.size as usize);
    if is_covered && totals.values.len() <= bits / 8 {
        totals.values.resize(bits / 8 + 1, reduction.blank());
    }
    let (function, start) = if is_covered { (0, totals.values.as_mut_ptr().cast()) } else { (1, start) };
    // SAFETY: the totals reach past every offset, and are this thread's. Otherwise the caller vouches for the window.
    unsafe { atomic.blind[function](std::ptr::null(), start, lanes, offsets, low, high) };
}
