//! The counters of loops that were unrolled completely. Each is a different constant in each copy of the body.

use std::ops::Range;

use lanedb_machine::FileAddress;

use super::OptimizedCode;
use crate::dwarf::Die;
use crate::elf::Machine;
use crate::location::{self, Op};
use crate::program::object::ObjectFile;
use crate::program::types;
use crate::program::variable::Variable;

struct Counter<'a> {
    variable: Die<'a>,
    /// Its constants, each with the code that it holds for.
    values: Vec<(Range<u64>, u64)>,
}

impl<'a> Counter<'a> {
    fn of(variable: Die<'a>) -> Option<Counter<'a>> {
        let constant = |(code, ops): (Range<u64>, Vec<Op>)| match *ops {
            [Op::Constant(value), Op::StackValue]
            | [Op::Constant(value), Op::Constant(_), Op::Swap, Op::ReadInSpace, Op::StackValue] => Some((code, value)),
            _ => None,
        };
        let fixed = || match location::expression(variable, gimli::DW_AT_location, None).ok()? {
            Some(ops) => Some(ops),
            None => Some(vec![
                Op::Constant(types::constant(variable, gimli::DW_AT_const_value, None)? as u64),
                Op::StackValue,
            ]),
        };
        let list = location::list(variable, gimli::DW_AT_location).chain(fixed().map(|ops| (0..u64::MAX, ops)));
        // A variable that is also computed, as a sum is, only starts as a constant.
        let values: Vec<_> =
            list.filter(|(_, ops)| !matches!(**ops, [] | [Op::Undefined])).map(constant).collect::<Option<_>>()?;
        let counter = Counter { variable, values };
        // Where all its values were noted at one instruction, only the last is left. A `for` gives it a block of its own.
        let may_be_collapsed = || {
            variable.parent().is_some_and(|block| {
                block.tag() == gimli::DW_TAG_lexical_block && block.children_tagged(gimli::DW_TAG_variable).count() == 1
            }) && variable.ty().is_some_and(|ty| ty.tag() != gimli::DW_TAG_const_type)
        };
        (counter.varies() || (!counter.values.is_empty() && may_be_collapsed())).then_some(counter)
    }

    fn varies(&self) -> bool {
        self.values.iter().any(|(_, value)| *value != self.values[0].1)
    }

    fn at(&self, pc: u64) -> Option<&(Range<u64>, u64)> {
        self.values.iter().find(|(code, _)| code.contains(&pc))
    }
}

/// The counters of each scope around an instruction that has any, outermost first.
pub(super) struct Counters<'a>(Vec<Vec<Counter<'a>>>);

impl<'a> Counters<'a> {
    pub fn around(object: &'a ObjectFile, pc: u64) -> Counters<'a> {
        let of_scope = |scope: Die<'a>| {
            let counters = scope.children_tagged(gimli::DW_TAG_variable).filter_map(Counter::of);
            counters.collect::<Vec<_>>()
        };
        let mut scopes: Vec<_> = object.scopes_at(pc).into_iter().map(of_scope).collect();
        let any_varies = scopes.iter().flatten().any(Counter::varies);
        scopes.retain(|counters| counters.iter().any(|counter| counter.varies() || !any_varies));
        Counters(scopes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many values the counter steps through, if there is just one loop. The last may be the one that ends it.
    pub fn steps(&self) -> Option<usize> {
        let [counters] = &self.0[..] else { return None };
        let steps = |counter: &Counter| {
            let values = || counter.values.iter().map(|(_, value)| value.cast_signed());
            let (least, greatest) = values().min().zip(values().max())?;
            let step = values().fold(0, |step, value| greatest_common_divisor(step, value.abs_diff(least) as usize));
            (greatest.abs_diff(least) as usize).checked_div(step)?.checked_add(1)
        };
        counters.iter().map(steps).max()?
    }

    /// The values of the innermost loop's counters at `pc`.
    pub fn innermost_at(&self, pc: u64) -> Vec<u64> {
        self.0.last().into_iter().flatten().filter_map(|counter| Some(counter.at(pc)?.1)).collect()
    }

    /// `first`, and those of the `later` addresses at which the innermost loop has counted on.
    pub fn changes(&self, first: u64, later: impl Iterator<Item = u64>) -> Vec<u64> {
        let mut turns = vec![(first, self.innermost_at(first))];
        turns.extend(later.map(|address| (address, self.innermost_at(address))).filter(|(_, now)| !now.is_empty()));
        turns.dedup_by(|(_, now), (_, before)| {
            now == before
                || before.is_empty() && {
                    before.clone_from(now);
                    true
                }
        });
        turns.into_iter().map(|(address, _)| address).collect()
    }
}

/// Whether `variable` is the innermost counter at `pc`, and is said to keep one value while the line there runs several
/// times. The scheduler moved the turns away from the instructions that its values were noted at.
pub(crate) fn is_stale_counter(variable: &Variable, pc: u64) -> bool {
    let (object, die) = (&variable.0.object, variable.0.die());
    let spans_turns = || {
        let (code, _) = Counter::of(die)?.at(pc)?.clone();
        Counters::around(object, pc).0.last()?.iter().find(|counter| counter.variable == die)?;
        let scopes = object.scopes_at(pc);
        let line = object.line_at(FileAddress(pc))?.source();
        let rows = object.rows_of_line(*scopes.iter().rfind(|scope| scope.is_function())?, &line);
        let roots = OptimizedCode::of(object, *scopes.first()?)?.root_addresses(&rows);
        Some(roots.iter().filter(|root| code.contains(root)).count() > 1)
    };
    object.machine() == Machine::AmdGpu && spans_turns() == Some(true)
}

pub(super) fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
