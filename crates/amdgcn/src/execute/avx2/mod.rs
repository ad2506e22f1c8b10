//! Quick handlers for the common cases, on hosts with AVX2 and FMA.
//!
//! They reach rows through the raw pointers in [`Context::banks`]. That is sound because lowering counts every
//! register that a block names, and [`Context::enter`] makes the wave that large before the block runs.

/// Compiles functions for the hosts that [`is_available`] accepts.
macro_rules! with_avx2 {
    ($($function:item)*) => {$(
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        $function
    )*};
}

/// Runs a block for the number of each half of a row up to the last of `$lanes`. Unlike a loop it has no count to keep,
/// so the loops inside it are unrolled.
macro_rules! for_each_half {
    ($half:ident in $lanes:expr => $body:block) => {{
        {
            let $half: usize = 0;
            $body
        }
        if $crate::execute::avx2::rows::halves($lanes) == 2 {
            let $half: usize = 1;
            $body
        }
    }};
}

/// The same for the number of each vector in those halves.
macro_rules! for_each_chunk {
    ($index:ident in $lanes:expr => $body:block) => {
        for_each_half!(half in $lanes => {
            for $index in (0..HALF_CHUNKS).map(|index| HALF_CHUNKS * half + index) $body
        })
    };
}

mod arithmetic;
mod consecutive;
mod linear;
mod memory;
mod plan;
mod private;
mod rows;

pub(super) use self::arithmetic::run_modified;
pub use self::arithmetic::{Compiled, compile};
pub(super) use self::memory::lower_memory;
pub(super) use self::plan::{constant_rows, plan};
pub use self::rows::lanes_equal_to;
use super::{Bank, Context, Slot};
use crate::Row;

/// Where a scalar operand is spread over all lanes.
const SPREAD: Slot = Slot { bank: Bank::Staging, row: 0 };

/// Where a result waits when only some lanes take it.
const RESULT: Slot = Slot { bank: Bank::Staging, row: 2 };

/// Where an operand waits once a step of its own has prepared it.
const fn prepared(index: usize) -> Slot {
    Slot { bank: Bank::Staging, row: 6 + 2 * index as u8 }
}

pub(super) const STAGING_ROWS: usize = prepared(3).row as usize;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

impl Context<'_, '_> {
    #[inline(always)]
    fn row(&self, slot: Slot) -> *mut Row {
        self.banks[slot.bank as usize].wrapping_add(slot.row.into())
    }
}
