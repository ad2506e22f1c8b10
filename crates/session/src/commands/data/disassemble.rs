//! Machine code as text.

use std::ops::Range;

use lanedb_engine::Frame;
use lanedb_expr::{Evaluator, Expression};
use lanedb_symbols::SourceLine;

use super::{address_in, complete_expression};
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::split_word;
use crate::interpreter::{Command, Session};
use crate::output::{Style, outln};

pub const DISASSEMBLE: Command = Command::new("disassemble", disassemble)
    .aliases(&["disas"])
    .once()
    .usage("[/r] [/s] [ADDRESS | START,END | START,+LENGTH]")
    .summary("Show the machine code of a function, or of a range of addresses.")
    .details(
        "/r adds the bytes of each instruction, and /s or /m the source lines. The default is the frame's function.",
    )
    .complete(complete_expression);

/// What is shown of each instruction.
struct Listing {
    bytes: bool,
    source: bool,
    /// The start of the function, which offsets are counted from. `None` for a range that the user gave.
    function: Option<u64>,
}

/// An instruction, for a front end to lay out.
pub struct Disassembled {
    /// Where it is.
    pub address: u64,
    /// Its function's name, and how far into that it is.
    pub function: Option<(String, u64)>,
    /// Its encoding.
    pub bytes: Vec<u8>,
    /// Its mnemonic and operands.
    pub text: String,
}

impl Session {
    /// The instruction at `address`.
    pub fn disassemble(&self, address: u64) -> Result<Disassembled> {
        let (text, bytes) = self.debugger.evaluate(|evaluator| instruction_at(self, evaluator, address))?;
        let function = self.function_around(address).map(|(name, code)| (name, address.wrapping_sub(code.start)));
        Ok(Disassembled { address, function, bytes, text })
    }

    /// The name and the code of the function that `address` is in.
    pub fn function_around(&self, address: u64) -> Option<(String, Range<u64>)> {
        let module = &self.debugger.module_at(address)?.symbols;
        let symbol = module.object.symbol_at(module.file_address(address))?;
        let start = module.address(symbol.address);
        Some((lanedb_render::escape(&symbol.name()), start..start.saturating_add(symbol.size)))
    }
}

/// What goes before an instruction's address: an arrow if the selected frame is there.
pub fn marker(session: &Session, address: u64) -> &'static str {
    if session.debugger.selected_frame().is_ok_and(|frame| frame.pc() == address) { "=> " } else { "   " }
}

/// The text and the bytes of the instruction at `address`.
pub fn instruction_at(session: &Session, evaluator: &Evaluator<'_>, address: u64) -> Result<(String, Vec<u8>)> {
    let (instruction, bytes) = session.debugger.instruction_at(address)?;
    let Some(instruction) = instruction else { return Ok(("(bad)".to_owned(), bytes)) };
    let symbol = instruction.target.and_then(|target| lanedb_render::symbol(evaluator, target));
    Ok((instruction.text + &symbol.map(|symbol| format!(" <{symbol}>")).unwrap_or_default(), bytes))
}

/// The address of the `count`th instruction before `address`, or the start of its function if that is nearer.
pub fn instructions_before(session: &Session, address: u64, count: u64) -> Result<u64> {
    session.debugger.instructions_before(address, count as usize).first().copied().ok_or_else(no_function)
}

fn no_function() -> crate::error::Error {
    error!("No function contains specified address.")
}

fn disassemble(session: &mut Session, text: &str) -> Result {
    let (flags, text) = text.strip_prefix('/').map_or(("", text), split_word);
    if flags.contains(|flag| !matches!(flag, 'r' | 'b' | 's' | 'm')) {
        bail!("Invalid disassembly modifier.");
    }
    let mut listing = Listing { bytes: flags.contains(['r', 'b']), source: flags.contains(['s', 'm']), function: None };
    let offset =
        |session: &mut Session, expression: &Expression| address_in(session, expression.text()).map(|at| at.offset);
    let code = match &Expression::parse_list(text)?[..] {
        [start, end] => {
            let start = offset(session, start)?;
            let end = if end.text().starts_with('+') {
                start.wrapping_add(offset(session, end)?)
            } else {
                offset(session, end)?
            };
            outln!(session, "Dump of assembler code from {start:#x} to {end:#x}:");
            start..end
        }
        expressions => {
            let address = match expressions.first() {
                Some(expression) => offset(session, expression)?,
                None => session
                    .debugger
                    .selected_frame()
                    .as_ref()
                    .map(Frame::pc)
                    .map_err(|_| error!("No frame selected."))?,
            };
            let (name, code) = session.function_around(address).ok_or_else(no_function)?;
            outln!(session, "Dump of assembler code for function {name}:");
            listing.function = Some(code.start);
            code
        }
    };
    list(session, code, &listing)?;
    outln!(session, "End of assembler dump.");
    Ok(())
}

/// Shows the instructions of the selected frame's line, or the next one if it has no line.
pub fn show_line_instructions(session: &Session) -> Result {
    let frame = session.debugger.selected_frame()?;
    let line = frame.module().and_then(|module| {
        let range = module.object.line_at(module.file_address(frame.pc()))?.range;
        Some(module.address(range.start)..module.address(range.end))
    });
    list(
        session,
        line.unwrap_or(frame.pc()..frame.pc().saturating_add(1)),
        &Listing { bytes: true, source: false, function: None },
    )
}

fn list(session: &Session, code: Range<u64>, listing: &Listing) -> Result {
    let mut address = code.start;
    let mut last_line = None;
    while address < code.end {
        session.check_interrupt()?;
        if let Some(line) = session.debugger.location_at(address).source.filter(|_| listing.source) {
            announce(session, &line, last_line.as_ref());
            last_line = Some(line);
        }
        address += row(session, address, listing)?;
    }
    Ok(())
}

/// Shows `line` unless the instruction before was on it too.
fn announce(session: &Session, line: &SourceLine, last: Option<&SourceLine>) {
    if last == Some(line) {
        return;
    }
    if last.is_some() {
        outln!(session);
    }
    if last.is_none_or(|last| last.file != line.file) {
        outln!(session, "{}:", session.output.paint(Style::File, lanedb_render::escape(line.file.name())));
    }
    session.print_source_line("", line);
}

/// Shows one instruction, and gives its length.
fn row(session: &Session, address: u64, listing: &Listing) -> Result<u64> {
    let Disassembled { text, bytes, function, .. } = session.disassemble(address)?;
    let place = match (listing.function, function) {
        (Some(start), _) => format!(" <+{}>", address - start),
        (None, Some((name, offset))) => format!(" <{name}+{offset}>"),
        (None, None) => String::new(),
    };
    let hex: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let raw = if listing.bytes { format!("{:19}\t", hex.join(" ")) } else { String::new() };
    let shown = session.output.paint(Style::Address, format_args!("{address:#018x}"));
    outln!(session, "{}{shown}{place}:\t{raw}{text}", marker(session, address));
    Ok(bytes.len() as u64)
}
