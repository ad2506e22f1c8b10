//! The program's own memory that commands use while it runs on: what they read to, write from, map and unmap.
//!
//! Under `lanedb check` the host's accesses to it are watched until the program has seen those commands end. Anywhere
//! else there is no loan.

use std::sync::Mutex;

use lanedb_hip::driver;
use lanedb_wire::{Point, Span};

use crate::lock;

/// With so many, all work is let end, and the oldest is watched no more.
const MOST_LOANS: usize = 128;

/// The oldest is first, and no two overlap.
static LOANS: Mutex<Vec<Loan>> = Mutex::new(Vec::new());

struct Loan {
    span: Span,
    /// Where the commands that use it end, in each stream.
    ends: Vec<Point>,
}

impl Loan {
    fn overlaps(&self, span: Span) -> bool {
        self.span.address < span.address + span.size && span.address < self.span.address + self.span.size
    }

    fn holds(&self, span: Span) -> bool {
        self.span.address <= span.address && span.address + span.size <= self.span.address + self.span.size
    }
}

/// Has `enqueue` send a command that uses `span`, which is watched if the program `runs_on` meanwhile.
pub fn lend<E>(span: Span, runs_on: bool, enqueue: impl FnOnce() -> Result<Point, E>) -> Result<Point, E> {
    let loans = &mut *lock(&LOANS);
    if !loans.iter().any(|loan| loan.holds(span)) {
        let oldest = loans.first().filter(|_| runs_on && loans.len() == MOST_LOANS).map(|loan| loan.span);
        recall(loans, |loan| loan.overlaps(span) || Some(loan.span) == oldest);
        loans.extend((runs_on && driver::watch(span)).then_some(Loan { span, ends: Vec::new() }));
    }
    let end = enqueue()?;
    if let Some(loan) = loans.iter_mut().find(|loan| loan.holds(span)) {
        loan.ends.retain(|earlier| earlier.queue != end.queue);
        loan.ends.push(end);
    }
    Ok(end)
}

/// The program has seen these points reached.
pub fn end_before(seen: &[Point]) {
    lock(&LOANS).retain_mut(|loan| {
        loan.ends.retain(|end| !seen.iter().any(|point| point.queue == end.queue && point.count >= end.count));
        if loan.ends.is_empty() {
            driver::unwatch(loan.span.address);
        }
        !loan.ends.is_empty()
    });
}

/// This memory is about to be freed.
pub fn end_within(span: Span) {
    recall(&mut lock(&LOANS), |loan| span.size > 0 && loan.overlaps(span));
}

/// A copy is about to use this memory, and must lie within one loan or in none.
pub fn end_across(span: Span) {
    recall(&mut lock(&LOANS), |loan| loan.overlaps(span) && !loan.holds(span));
}

/// Ends loans whose commands the program has not seen end.
fn recall(loans: &mut Vec<Loan>, is_recalled: impl Fn(&Loan) -> bool) {
    if loans.iter().any(&is_recalled) {
        driver::outlast_all_work();
        loans.extract_if(.., |loan| is_recalled(loan)).for_each(|loan| driver::unwatch(loan.span.address));
    }
}
