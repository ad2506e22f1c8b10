//! How each family of chips numbers its instructions. What they do is in [`crate::table`], by mnemonic.

/// For each encoding, runs of a number and then the mnemonics that have it and the numbers after it.
///
/// `mnemonic=name` gives an instruction the meaning that the table has under another name. A wave that reaches a
/// mnemonic with no meaning stops and names it.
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

use crate::Architecture;
use crate::execute::instruction::Encoding;
use crate::table::{self, Meaning};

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

fn runs(architecture: Architecture) -> impl Iterator<Item = &'static Run> {
    let own = match architecture {
        Architecture::Gfx90a => cdna::GFX90A,
        Architecture::Gfx942 => cdna::GFX942,
    };
    own.iter().chain(cdna::COMMON)
}

impl Run {
    fn get(&self, number: u32) -> Option<Opcode> {
        let entry = self.mnemonics.get(number.checked_sub(self.first)? as usize)?;
        let (mnemonic, name) = entry.split_once('=').unwrap_or((entry, entry));
        Some(Opcode { encoding: self.encoding, mnemonic, meaning: table::find(name) })
    }
}

pub fn find(architecture: Architecture, encoding: Encoding, number: u32) -> Option<Opcode> {
    runs(architecture).filter(|run| run.encoding == encoding).find_map(|run| run.get(number))
}
