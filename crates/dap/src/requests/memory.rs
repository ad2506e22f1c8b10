//! Raw memory and machine code.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use dapts::{
    DisassembleResponse, DisassembledInstruction, DisassembledInstructionPresentationHint, ReadMemoryResponse,
    WriteMemoryResponse,
};
use lanedb_engine::Selection;
use lanedb_machine::{Address, Space};
use lanedb_session::{Result, Session, memory};
use serde::Deserialize;

use super::{Adapter, refusal};

const LONGEST_READ: usize = 1 << 20;
const MOST_INSTRUCTIONS: u32 = 10_000;

/// A `memoryReference`: `0x1000`, or `local#0x10@3.6` for memory that only thread 3 and its lane 6 would mean by that.
pub(super) struct Reference {
    pub address: Address,
    pub at: Option<Selection>,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at.filter(|_| self.address.space != Space::Global) {
            Some(at) => write!(f, "{}@{}.{}", self.address, at.thread, at.lane),
            None => write!(f, "{}", self.address),
        }
    }
}

impl Reference {
    /// The memory `offset` bytes on from `text`.
    pub fn parse(text: &str, offset: i64) -> Result<Reference> {
        let parse = || {
            let (address, owner) = text.split_once('@').map_or((text, None), |(address, owner)| (address, Some(owner)));
            let (space, number) = address.split_once('#').unwrap_or((Space::Global.name(), address));
            let number = number.strip_prefix("0x").map_or_else(|| number.parse(), |hex| u64::from_str_radix(hex, 16));
            let at = match owner.map(|owner| owner.split_once('.')) {
                Some(Some((thread, lane))) => {
                    Some(Selection { thread: thread.parse().ok()?, lane: lane.parse().ok()?, level: 0 })
                }
                Some(None) => return None,
                None => None,
            };
            Some(Reference {
                address: Address::new(Space::named(space)?, number.ok()?.wrapping_add_signed(offset)),
                at,
            })
        };
        parse().ok_or_else(|| refusal(format!("`{text}` is not a memory reference.")))
    }
}

/// What the requests for memory share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct At<T> {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
    #[serde(flatten)]
    rest: T,
}

impl<T> At<T> {
    fn reference(&self) -> Result<Reference> {
        Reference::parse(&self.memory_reference, self.offset)
    }
}

#[derive(Deserialize)]
pub struct Read {
    count: usize,
}

pub fn read(_: &mut Adapter, session: &mut Session, arguments: At<Read>) -> Result<ReadMemoryResponse> {
    let (Reference { address, at }, count) = (arguments.reference()?, arguments.rest.count.min(LONGEST_READ));
    let (bytes, unreadable) = session.inspect(at, |evaluator| {
        let bytes = memory::readable_start(evaluator, address, count);
        let end = Address::new(address.space, address.offset.wrapping_add(bytes.len() as u64));
        let unreadable = memory::unreadable_start(evaluator, end, count - bytes.len());
        (bytes, unreadable)
    })?;
    let (address, data) = (format!("{:#x}", address.offset), BASE64_STANDARD.encode(&bytes));
    Ok(ReadMemoryResponse { address, data: Some(data), unreadable_bytes: Some(unreadable as u64) })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    data: String,
    #[serde(default)]
    allow_partial: bool,
}

pub fn write(adapter: &mut Adapter, session: &mut Session, arguments: At<Write>) -> Result<WriteMemoryResponse> {
    let Reference { address, at } = arguments.reference()?;
    let bytes = BASE64_STANDARD.decode(&arguments.rest.data).map_err(|_| refusal("The data is not in base 64."))?;
    // A debugger can write whatever it can read.
    let length = session.inspect(at, |evaluator| memory::readable_start(evaluator, address, bytes.len()).len())?;
    if length < bytes.len() && !arguments.rest.allow_partial {
        let first = Address::new(address.space, address.offset.wrapping_add(length as u64));
        return Err(lanedb_expr::Error::Memory(first).into());
    }
    if length > 0 {
        session.inspect(at, |evaluator| evaluator.context().write_memory(address, &bytes[..length]))??;
        adapter.refresh_variables();
    }
    let offset = arguments.rest.allow_partial.then_some(0);
    Ok(WriteMemoryResponse { bytes_written: Some(length as u64), offset })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disassemble {
    #[serde(default)]
    instruction_offset: i32,
    instruction_count: u32,
}

/// The protocol wants exactly the rows that were asked for, so those that can't be had are marked as invalid.
pub fn disassemble(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: At<Disassemble>,
) -> Result<DisassembleResponse> {
    let Disassemble { instruction_offset: offset, instruction_count: count } = arguments.rest;
    if count.max(offset.unsigned_abs()) > MOST_INSTRUCTIONS {
        return Err(refusal(format!("lanedb disassembles at most {MOST_INSTRUCTIONS} instructions at once.")));
    }
    let (anchor, before) = (arguments.reference()?.address.offset, offset.min(0).unsigned_abs() as usize);
    let earlier = session.debugger.instructions_before(anchor, before);
    let first = earlier.first().copied().unwrap_or(anchor);
    let missing = (1..=(before - earlier.len()) as u64).rev().map(|distance| invalid(first.wrapping_sub(distance)));
    let mut next = anchor;
    let onward = std::iter::repeat_with(|| {
        let (row, length) = adapter.instruction(session, next);
        next = next.wrapping_add(length);
        row
    });
    let rows = missing.chain(earlier.iter().map(|&address| adapter.instruction(session, address).0)).chain(onward);
    Ok(DisassembleResponse { instructions: rows.skip(offset.max(0) as usize).take(count as usize).collect() })
}

fn invalid(address: u64) -> DisassembledInstruction {
    let (column, end_column, end_line, instruction_bytes, line, location, symbol) = Default::default();
    let (address, instruction) = (format!("{address:#x}"), "??".to_owned());
    let presentation_hint = Some(DisassembledInstructionPresentationHint::Invalid);
    DisassembledInstruction {
        address,
        instruction,
        presentation_hint,
        column,
        end_column,
        end_line,
        instruction_bytes,
        line,
        location,
        symbol,
    }
}

impl Adapter {
    /// The row of the instruction at `address`, and its length.
    fn instruction(&self, session: &Session, address: u64) -> (DisassembledInstruction, u64) {
        let Ok((Some(instruction), bytes)) = session.debugger.instruction_at(address) else {
            return (invalid(address), 1);
        };
        let symbol = |address| session.debugger.evaluate(|evaluator| lanedb_render::symbol(evaluator, address));
        let target = instruction.target.and_then(symbol).map(|name| format!(" <{name}>")).unwrap_or_default();
        let place = session.debugger.location_at(address).source;
        let row = DisassembledInstruction {
            instruction_bytes: Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")),
            instruction: instruction.text + &target,
            symbol: symbol(address),
            location: place.as_ref().map(|place| self.source(session, &place.file)),
            line: place.map(|place| self.editor.its_line(place.line)),
            presentation_hint: None,
            ..invalid(address)
        };
        (row, bytes.len() as u64)
    }
}
