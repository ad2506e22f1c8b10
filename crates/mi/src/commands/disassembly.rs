//! `-data-disassemble`.

use std::ops::Range;

use lanedb_engine::LocationSpec;
use lanedb_session::{Disassembled, Result};

use super::memory::{address_in, hexadecimal};
use super::{Call, Command, Effect, number};
use crate::describe;
use crate::syntax::{Fields, Item, Options, address};

pub const FAMILY: &[Command] = &[("data-disassemble", Effect::Other, disassemble)];

const USAGE: &str = "Usage: ( -f filename -l linenum [-n howmany] | -s startaddr -e endaddr | -a addr ) \
                     [ --opcodes mode ] [ --source ] [ [--] mode ].";

/// The most instructions in one result.
const LONGEST: usize = 1 << 20;

/// The addresses that are asked for.
fn code(call: &mut Call<'_>, options: &Options) -> Result<Range<u64>> {
    let inside = match ["-s", "-e", "-a", "-f", "-l"].map(|option| options.value(option)) {
        [Some(start), Some(end), None, None, None] => {
            return Ok(address_in(call, start)?.offset..address_in(call, end)?.offset);
        }
        [None, None, Some(inside), None, None] => address_in(call, inside)?.offset,
        [None, None, None, Some(file), Some(line)] => {
            let debugger = &call.session.debugger;
            if debugger.modules().iter().all(|module| module.symbols.object.source_files_named(file).is_empty()) {
                return Err(call.refuse("Invalid filename."));
            }
            let places = debugger.locate(&LocationSpec::line(file, number(line)?)).unwrap_or_default();
            places.first().ok_or_else(|| call.refuse("Invalid line number"))?.address
        }
        _ => return Err(call.refuse(USAGE)),
    };
    Ok(call.session.function_around(inside).ok_or_else(|| call.refuse("No function contains specified address"))?.1)
}

fn disassemble(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-s=", "-e=", "-a=", "-f=", "-l=", "-n=", "--opcodes=", "--source"])?;
    let mode = match &options.words[..] {
        [] => 0,
        [mode] => mode
            .parse()
            .ok()
            .filter(|mode| *mode <= 5u8)
            .ok_or_else(|| call.refuse("Mode argument must be in the range 0-5."))?,
        _ => return Err(call.refuse(USAGE)),
    };
    if mode != 0 && (options.has("--opcodes") || options.has("--source")) {
        return Err(call.refuse("--opcodes and --source can only be used with mode 0"));
    }
    let with_source = options.has("--source") || matches!(mode, 1 | 3 | 4 | 5);
    let with_bytes = match options.value("--opcodes") {
        None => matches!(mode, 2 | 3 | 5),
        Some("none") => false,
        Some("bytes" | "display") => true,
        Some(_) => return Err(call.refuse("unknown value for -opcodes argument")),
    };
    let most = options.value("-n").map_or(Ok(-1), number::<i64>)?.try_into().unwrap_or(usize::MAX);
    let (code, session) = (code(call, &options)?, &*call.session);
    let (mut rows, mut next) = (Vec::new(), code.start);
    while next < code.end && rows.len() < most {
        session.check_interrupt()?;
        if rows.len() == LONGEST {
            return Err(call.refuse(&format!("lanedb disassembles at most {LONGEST} instructions at once.")));
        }
        let instruction = session.disassemble(next)?;
        next = next.saturating_add(instruction.bytes.len() as u64);
        rows.push((
            with_source.then(|| session.debugger.location_at(instruction.address).source).flatten(),
            instruction,
        ));
    }
    let describe = |Disassembled { address: at, function, bytes, text }: &Disassembled| {
        let (name, offset) = function.clone().unzip();
        let fields = Fields::one("address", address(*at)).maybe("func-name", name).maybe("offset", offset);
        fields.maybe("opcodes", with_bytes.then(|| hexadecimal(bytes, " "))).with("inst", text)
    };
    let first_line = with_source.then(|| session.debugger.location_at(code.start).source).flatten();
    if first_line.is_none() && rows.iter().all(|(line, _)| line.is_none()) {
        return Ok(Fields::one("asm_insns", Item::list(rows.iter().map(|(_, instruction)| describe(instruction)))));
    }
    // An instruction that has no line goes with those before it, or at the start with those after it.
    let mut last = first_line.or_else(|| rows.iter().find_map(|(line, _)| line.clone()));
    let mut lines = vec![(last.clone(), Vec::new())];
    for (line, instruction) in &rows {
        if line.is_some() && *line != last {
            last = line.clone();
            lines.push((last.clone(), Vec::new()));
        }
        lines.iter_mut().next_back().into_iter().for_each(|(_, group)| group.push(describe(instruction)));
    }
    let lines = lines.into_iter().filter_map(|(line, group)| {
        let line = line?;
        Some(
            Fields::one("line", line.line)
                .and(describe::source(session, &line.file))
                .with("line_asm_insn", Item::list(group)),
        )
    });
    Ok(Fields::one("asm_insns", Item::NamedList(Fields::each("src_and_asm_line", lines))))
}
