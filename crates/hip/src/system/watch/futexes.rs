//! Lets a thread wait for a lock that lies on a protected page, without keeping that page open.
//!
//! Linux reads a futex's word as a wait begins. So the word is read here, and the thread sleeps on a stand-in, which every
//! wake-up of any futex changes. Whoever waits for a futex must expect to be woken for nothing.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::regions::pages_of;
use super::{pages, raw};

static STAND_IN: AtomicU32 = AtomicU32::new(0);
/// How many threads may sleep on it.
static SLEEPERS: AtomicU32 = AtomicU32::new(0);

/// What a `futex` call does, as far as it matters here.
#[derive(PartialEq)]
pub enum Operation {
    /// It waits for a thread of this process.
    PrivateWait,
    Wake,
    Other,
}

impl Operation {
    pub fn of(arguments: &[u64; 6]) -> Operation {
        let is_private = arguments[1] as i32 & libc::FUTEX_PRIVATE_FLAG != 0;
        match arguments[1] as i32 & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET if is_private => Operation::PrivateWait,
            libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET | libc::FUTEX_WAKE_OP => Operation::Wake,
            libc::FUTEX_REQUEUE | libc::FUTEX_CMP_REQUEUE => Operation::Wake,
            _ => Operation::Other,
        }
    }
}

/// Gives the result of a private wait, unless its word is not in watched memory. `make` makes a `futex` call.
pub fn wait(mut arguments: [u64; 6], make: impl FnOnce([u64; 6]) -> i64) -> Option<i64> {
    let [address, _, expected, ..] = arguments;
    let (page, mut table) = (pages_of(address..address.saturating_add(1)), pages::lock());
    table.buffers_near(&page).first().filter(|_| address.is_multiple_of(4))?;
    SLEEPERS.fetch_add(1, SeqCst);
    (arguments[0], arguments[2]) = (STAND_IN.as_ptr() as u64, STAND_IN.load(SeqCst).into());
    table.hold(&page);
    // SAFETY: the word is aligned and on a watched page, which is mapped and now open.
    let is_expected = unsafe { AtomicU32::from_ptr(address as *mut u32) }.load(SeqCst) == expected as u32;
    table.release(&page);
    drop(table);
    let result = if is_expected { make(arguments) } else { -i64::from(libc::EAGAIN) };
    SLEEPERS.fetch_sub(1, SeqCst);
    Some(result)
}

/// Some futex has been woken.
pub fn wake_stand_in() {
    if SLEEPERS.load(SeqCst) > 0 {
        STAND_IN.fetch_add(1, SeqCst);
        let wake = (libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG) as u64;
        // SAFETY: a wake-up touches no memory.
        unsafe { raw::syscall(libc::SYS_futex, &[STAND_IN.as_ptr() as u64, wake, i32::MAX as u64]) };
    }
}
