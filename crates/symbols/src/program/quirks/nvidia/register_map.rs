//! `.nv_debug_info_reg_sass`: where the assembler put each PTX register, over ranges of code.
//!
//! For each function it has the name and a count, then that many entries: which 32-bit word of the register, its name,
//! its home, and the offsets of the first and last instruction that have a use for it.

use lanedb_machine::Register;

use crate::processor::nvidia::GENERAL;
use crate::program::object::ObjectFile;

const INSTRUCTION_SIZE: usize = 16;
/// No PTX register has more 32-bit words.
const MOST_WORDS: u32 = 4;
const UNIFORM: u32 = 11;

/// Where one word of a PTX register is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Register(Register),
    UpperHalf(Register),
    /// Spilled to this address of local memory.
    Local(u64),
    /// Spilled to the stack.
    Stack {
        register: Register,
        offset: i64,
    },
    Nowhere,
}

impl Home {
    fn decode(word: u32) -> Home {
        let (class, number) = (word >> 24, word & 0xff_ffff);
        let half = |bank: u32| {
            let register = Register(bank << 24 | (number / 2));
            if number.is_multiple_of(2) { Home::Register(register) } else { Home::UpperHalf(register) }
        };
        match class {
            // Predicates and whole registers, of a lane and uniform.
            2 | GENERAL | 9 | UNIFORM => Home::Register(Register(word)),
            4 => half(GENERAL),
            10 => half(UNIFORM),
            6 => Home::Local(number.into()),
            7 => Home::Stack { register: Register(GENERAL << 24 | number >> 16), offset: (number & 0xffff).into() },
            _ => Home::Nowhere,
        }
    }

    /// Whether `instruction` may be what puts the value here. Its third byte is the first register that it writes.
    fn may_be_written_by(self, instruction: &[u8; INSTRUCTION_SIZE]) -> bool {
        match self {
            Home::Register(register) | Home::UpperHalf(register) if register.0 >> 24 == GENERAL => {
                (register.0 & 0xff).wrapping_sub(instruction[2].into()) < MOST_WORDS
            }
            _ => true,
        }
    }
}

struct Entry<'a> {
    word: u32,
    name: &'a [u8],
    home: Home,
    first: u32,
    last: u32,
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn number(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.split_off(..4)?.first_chunk()?))
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        Some(self.0.split_off(..=memchr::memchr(0, self.0)?)?.split_last()?.1)
    }

    fn entry(&mut self) -> Option<Entry<'a>> {
        let (word, name, home) = (self.number()?, self.string()?, Home::decode(self.number()?));
        Some(Entry { word, name, home, first: self.number()?, last: self.number()? })
    }
}

fn entries_of<'a>(section: &'a [u8], function: &str) -> Option<impl Iterator<Item = Entry<'a>> + use<'a>> {
    // The byte before a function's name is the top one of an offset, or of a count of zero.
    let name = [function.as_bytes(), b"\0"].concat();
    let start = memchr::memmem::find_iter(section, &name).find(|&at| at == 0 || section[at - 1] == 0)?;
    let mut input = Input(&section[start + name.len()..]);
    Some((0..input.number()?).map_while(move |_| input.entry()))
}

/// The homes of the words of the PTX register `name`, before the instruction at `pc` runs. Empty if it is dead.
pub(super) fn homes(object: &ObjectFile, name: &[u8], pc: u64) -> Vec<Home> {
    let find = || {
        let elf = object.elf();
        let function = elf.symbol_at(pc)?;
        let offset = u32::try_from(pc - function.address.0).ok()?;
        let entries = entries_of(elf.contents(".nv_debug_info_reg_sass"), &function.linkage_name)?;
        let entries: Vec<Entry> = entries.filter(|entry| entry.name == name && entry.word < MOST_WORDS).collect();

        // A range starts at the instruction that sets the value, or else at the start of a block.
        let mut instruction = [0; INSTRUCTION_SIZE];
        let is_whole = elf.read(pc, &mut instruction).is_some();
        let has_begun = |entry: &Entry| {
            entry.first < offset || (entry.first == offset && is_whole && !entry.home.may_be_written_by(&instruction))
        };
        let home = |word| {
            let live = entries.iter().filter(|entry| entry.word == word && has_begun(entry) && offset <= entry.last);
            // Any other is a copy that is about to be dropped.
            live.max_by_key(|entry| entry.last).map_or(Home::Nowhere, |entry| entry.home)
        };
        let homes: Vec<Home> = (0..=entries.iter().map(|entry| entry.word).max()?).map(home).collect();
        homes.iter().any(|&home| home != Home::Nowhere).then_some(homes)
    };
    find().unwrap_or_default()
}
