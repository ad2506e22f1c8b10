//! Makes a thread wait before it uses shared memory, if it or another has just been started or woken.
//!
//! A program that hands work to a thread may forget to wait for that. Whether the GPU is then at work when the host uses
//! its memory is luck. So a handoff *guards* every buffer, and the first access to each is held until the other threads
//! have run as far as they can. Work that they give the GPU meanwhile can't be ordered with that access.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lanedb_wire::{HostReport, Span};
use libc::ucontext_t;

use super::faults::describe;
use super::regions::EVERY_PAGE;
use super::{pages, raw};

/// Each hold takes milliseconds. So only this many handoffs of a kind count, and then the 32nd, the 64th and so on.
const FIRST_HANDOFFS: u64 = 16;
/// A handoff holds at most this many accesses.
const MOST_HELD: u64 = 8;

static HELD: AtomicU64 = AtomicU64::new(0);
static MAIN_HOLDS: Holds = Holds { begun: AtomicU64::new(0), ended: AtomicU64::new(0) };

struct Holds {
    begun: AtomicU64,
    ended: AtomicU64,
}

#[derive(Clone, Copy)]
pub enum Handoff {
    Start,
    Wake,
}

/// The calling thread is about to start or wake another.
pub fn begin(handoff: Handoff) {
    static COUNTS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; _];
    let count = COUNTS[handoff as usize].fetch_add(1, Relaxed) + 1;
    if count <= FIRST_HANDOFFS || count.is_power_of_two() {
        let mut table = pages::lock();
        if table.intercepts_all {
            HELD.store(0, Relaxed);
            table.guard();
        }
    }
}

/// Holds the interrupted thread, if the access that it is about to make is guarded. Says whether it was.
pub fn hold(span: Span, writes: bool, context: &mut ucontext_t) -> bool {
    let byte = span.address..span.address.saturating_add(1);
    if !pages::lock().guards(&byte) {
        return false;
    }
    let report = HostReport::Held(describe(span, writes, context));
    let wait = || {
        let (batch, sockets) = {
            let mut table = pages::lock();
            (table.sockets.ask(&report), table.sockets)
        };
        sockets.wait_for_release(batch);
    };
    // SAFETY: these calls take no arguments.
    if unsafe { raw::syscall(libc::SYS_gettid, &[]) == raw::syscall(libc::SYS_getpid, &[]) } {
        MAIN_HOLDS.begun.fetch_add(1, Relaxed);
        wait();
        MAIN_HOLDS.ended.fetch_add(1, Relaxed);
    } else {
        let ended = MAIN_HOLDS.ended.load(Relaxed);
        wait();
        // The main thread is the likeliest to launch, so if it was held too, it now runs ahead alone.
        if MAIN_HOLDS.begun.load(Relaxed) > ended {
            wait();
        }
    }
    pages::lock().unguard(if HELD.fetch_add(1, Relaxed) + 1 < MOST_HELD { byte } else { EVERY_PAGE });
    true
}
