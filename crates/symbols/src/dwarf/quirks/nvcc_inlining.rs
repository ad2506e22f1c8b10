//! nvcc's inlined calls. The range of one starts late.

use crate::dwarf::Die;
use crate::elf::Machine;
use crate::source::SourceLine;

fn is_inlined_call(die: Die) -> bool {
    die.tag() == gimli::DW_TAG_inlined_subroutine && die.debug.elf().machine == Machine::Nvidia
}

fn call_line(call: Die) -> Option<SourceLine> {
    call.source_line(gimli::DW_AT_call_file, gimli::DW_AT_call_line)
}

/// Where the code of `die` starts, if it is stated to start at `stated`. Where an inlined function begins with another
/// inlined call, the code that leads into that call is left out of both.
pub(crate) fn true_start(die: Die, stated: u64) -> u64 {
    let lead_in = || {
        let row = die.unit.line_at(die.debug, stated.checked_sub(1)?)?;
        let begins_it = |call: &Die| is_inlined_call(*call) && call.address(gimli::DW_AT_low_pc) == Some(stated);
        die.descendants()
            .filter(begins_it)
            .any(|call| call_line(call) == Some(row.source()))
            .then_some(row.range.start.0)
    };
    let is_in_call = die.debug.elf().machine == Machine::Nvidia && {
        let is_block = die.tag() == gimli::DW_TAG_lexical_block;
        is_inlined_call(die) || (is_block && die.parent().is_some_and(is_inlined_call))
    };
    is_in_call.then(lead_in).flatten().unwrap_or(stated)
}
