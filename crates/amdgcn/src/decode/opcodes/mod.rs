//! How each family of chips numbers its instructions. What they do is in [`crate::table`], by mnemonic.

/// For each encoding, runs of a number and then the mnemonics that have it and the numbers after it.
///
/// `mnemonic=name` gives an instruction the meaning that the table has under another name. So does
/// [`renames`], for all chips. A wave that reaches a mnemonic with no meaning stops and names it.
macro_rules! opcodes {
    ($($encoding:ident { $($first:literal $($mnemonic:ident $(= $name:ident)?)+;)* })*) => {
        &[$($($crate::decode::opcodes::Run {
            encoding: $crate::execute::instruction::Encoding::$encoding,
            first: $first,
            mnemonics: &[$(concat!(stringify!($mnemonic) $(, "=", stringify!($name))?)),+],
        },)*)*]
    };
}

mod cdna;
mod gfx9;
mod rdna2;
mod rdna3;
mod rdna4;
mod renames;

use crate::execute::instruction::Encoding;
use crate::table::{self, Meaning};
use crate::{Architecture, Family};

/// Opcodes with consecutive numbers.
pub struct Run {
    encoding: Encoding,
    first: u32,
    mnemonics: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub struct Opcode {
    pub encoding: Encoding,
    pub mnemonic: &'static str,
    pub meaning: Option<Meaning>,
}

/// The first table that has a number says what it is. A chip that shares tables with a later one accepts a few
/// instructions that its hardware lacks, which no compiler gives it.
fn tables(family: Family) -> Vec<&'static [Run]> {
    match family {
        Family::Vega20 | Family::Cdna1 => vec![gfx9::BEFORE_GFX90A, cdna::GFX90A, cdna::COMMON],
        Family::Cdna2 => vec![cdna::GFX90A, cdna::COMMON],
        Family::Cdna3 => vec![cdna::GFX942, cdna::COMMON],
        Family::Cdna4 => vec![gfx9::GFX950, cdna::GFX942, cdna::COMMON],
        Family::Rdna2 => vec![rdna2::GFX103],
        Family::Rdna3 => vec![rdna3::GFX11, rdna3::COMMON],
        Family::Rdna35 => vec![rdna3::SCALAR_FLOATS, rdna3::GFX11, rdna3::COMMON],
        Family::Rdna4 => vec![rdna4::GFX12, rdna3::SCALAR_FLOATS, rdna3::COMMON],
    }
}

pub fn find(architecture: Architecture, encoding: Encoding, number: u32) -> Option<Opcode> {
    let runs = tables(architecture.family()).into_iter().flatten().filter(|run| run.encoding == encoding);
    let entry = { runs }.find_map(|run| run.mnemonics.get(number.checked_sub(run.first)? as usize))?;
    let (mnemonic, meaning) = match entry.split_once('=') {
        Some((mnemonic, name)) => (mnemonic, table::find(name)),
        None if architecture.is_rdna() => (*entry, table::find(&renames::row_name(entry))),
        None => (*entry, table::find(entry)),
    };
    Some(Opcode { encoding, mnemonic, meaning })
}
