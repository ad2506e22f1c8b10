//! Seeded random encodings of every opcode number in every format.

use lanedb_amdgcn::Generation;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// A field of an encoding, by its lowest bit.
#[derive(Clone, Copy)]
pub enum Field {
    /// Any value of this many bits.
    Bits(u32, u32),
    /// A register, in this many bits. It is mostly aligned, as wide operands must be.
    Register(u32, u32),
    /// An operand code of this many bits.
    Source(u32, u32),
    OneOf(u32, &'static [u64]),
}

use Field::{Bits, OneOf, Register, Source};

pub struct Format {
    fixed: u128,
    /// The opcode's lowest bit, and how many numbers there are.
    opcodes: (u32, u64),
    /// Each is left 0 at random, as an opcode that doesn't use it needs.
    fields: &'static [&'static [Field]],
}

pub const LITERAL: &[Field] = &[OneOf(32, &[0x1234, 0x4048_f5c3, 0xdead_beef, 0x3f80_0000, 0xffff_ffff, 7])];
const DPP_CONTROLS: &[u64] =
    &[0xe4, 0x1b, 0x103, 0x111, 0x12f, 0x130, 0x134, 0x138, 0x13c, 0x140, 0x141, 0x142, 0x143, 0x155];
const DPP: &[Field] = &[Register(32, 8), OneOf(40, DPP_CONTROLS), Bits(51, 1), Bits(52, 2), Bits(54, 2), Bits(56, 8)];
/// `llvm-mc` crashes on the one other value.
const SELECTORS: &[u64] = &[0, 1, 2, 3, 4, 5, 6];
pub const SDWA: &[Field] = &[
    Register(32, 8),
    OneOf(40, SELECTORS),
    OneOf(43, &[1, 2]),
    Bits(45, 1),
    Bits(46, 2),
    OneOf(48, SELECTORS),
    Bits(51, 1),
    Bits(52, 2),
    Bits(55, 1),
    OneOf(56, SELECTORS),
    Bits(59, 1),
    Bits(60, 2),
    Bits(63, 1),
];
pub const DESTINATION: &[Field] = &[Register(17, 8)];
pub const SECOND: &[Field] = &[Register(9, 8)];
pub const FIRST: &[Field] = &[Source(0, 9)];
pub const THREE_SOURCES: &[Field] = &[Register(0, 8), Source(32, 9), Source(41, 9), Source(50, 9)];

pub const VOP1: u128 = 0x7e00_0000;
pub const VOPC: u128 = 0x7c00_0000;
pub const WITH_SDWA: u128 = 0xf9;
pub const WITH_DPP: u128 = 0xfa;

pub const fn format(fixed: u128, opcodes: (u32, u64), fields: &'static [&'static [Field]]) -> Format {
    Format { fixed, opcodes, fields }
}

const FLAT: &[Field] = &[
    Bits(0, 13),
    Bits(13, 1),
    Bits(16, 1),
    Bits(17, 1),
    Bits(25, 1),
    Register(32, 8),
    Register(40, 8),
    OneOf(48, &[4, 0x7f]),
    Bits(55, 1),
    Register(56, 8),
];

const GFX9: &[Format] = &[
    format(0x8000_0000, (23, 96), &[&[Source(0, 8), Source(8, 8), Register(16, 7)], LITERAL]),
    format(0xb000_0000, (23, 29), &[&[Bits(0, 16), Register(16, 7)], LITERAL]),
    format(0xbe80_0000, (8, 64), &[&[Source(0, 8), Register(16, 7)], LITERAL]),
    format(0xbf00_0000, (16, 32), &[&[Source(0, 8), Source(8, 8)], LITERAL]),
    format(0xbf80_0000, (16, 32), &[&[Bits(0, 4), Bits(4, 12)]]),
    format(
        0xc000_0000,
        (18, 176),
        &[&[
            Register(0, 6),
            Register(6, 7),
            Bits(14, 1),
            Bits(16, 1),
            Bits(17, 1),
            Bits(32, 7),
            Bits(39, 14),
            Bits(57, 7),
        ]],
    ),
    format(0, (25, 62), &[DESTINATION, FIRST, SECOND, LITERAL]),
    format(WITH_SDWA, (25, 62), &[DESTINATION, SECOND, SDWA]),
    format(WITH_DPP, (25, 62), &[DESTINATION, SECOND, DPP]),
    format(VOP1, (9, 96), &[DESTINATION, FIRST, LITERAL]),
    format(VOP1 | WITH_SDWA, (9, 96), &[DESTINATION, SDWA]),
    format(VOP1 | WITH_DPP, (9, 96), &[DESTINATION, DPP]),
    format(VOPC, (17, 256), &[FIRST, SECOND, LITERAL]),
    format(VOPC | WITH_SDWA, (17, 256), &[SECOND, SDWA]),
    format(
        0xd000_0000,
        (16, 0x2b0),
        &[THREE_SOURCES, &[Bits(8, 3), Bits(11, 4), Bits(15, 1), Bits(59, 2), Bits(61, 3)]],
    ),
    format(0xd380_0000, (16, 128), &[THREE_SOURCES, &[Bits(8, 3), Bits(11, 3), Bits(14, 2), Bits(59, 2), Bits(61, 3)]]),
    // With the first operand or two in vector registers, as conversions of 32 numbers need.
    format(0x0000_0100_d250_0000, (16, 0x14), &[&[OneOf(41, &[0x100])]]),
    // With every bit of `op_sel_hi` set, as packed instructions that have fewer than three operands need.
    format(0x1800_0000_d380_4000, (16, 0x60), &[THREE_SOURCES]),
    // With three operands in vector registers, as matrix instructions need.
    format(0x0402_0100_d380_0000, (16, 128), &[&[Register(0, 7), Register(32, 7), Register(41, 7), Register(50, 7)]]),
    format(
        0xd800_0000,
        (17, 256),
        &[&[Bits(0, 16), Bits(25, 1), Register(32, 8), Register(40, 8), Register(48, 8), Register(56, 8)]],
    ),
    // The instructions of the global data share.
    format(0xd931_0000, (17, 6), &[&[Bits(0, 16), Register(32, 8)]]),
    format(0xdc00_0000, (18, 112), &[FLAT]),
    format(0xdc00_4000, (18, 48), &[FLAT]),
    format(0xdc00_8000, (18, 127), &[FLAT]),
    format(
        0xe000_0000,
        (18, 112),
        &[&[
            Bits(0, 12),
            Bits(12, 2),
            Bits(14, 2),
            Bits(16, 1),
            Bits(17, 1),
            Register(32, 8),
            Register(40, 8),
            Bits(48, 4),
            Bits(55, 1),
            Source(56, 8),
        ]],
    ),
];

impl Field {
    fn sample(self, generation: Generation, random: &mut Random) -> u128 {
        let register =
            |random: &mut Random, width: u32| random.below((1 << width) - 1) & random.pick(&[!0, !1, !3, !3, 0x30]);
        let (value, lowest) = match self {
            Bits(lowest, width) => (random.below(1 << width), lowest),
            Register(lowest, width) => (register(random, width), lowest),
            OneOf(lowest, choices) => (random.pick(choices), lowest),
            Source(lowest, width) => {
                let code = match random.below(if width == 9 { 10 } else { 5 }) {
                    0 | 1 => register(random, 7),
                    2 => 128 + random.below(81),
                    3 => random.pick(&[235, 236, 237, 238, 240, 243, 246, 248, 251, 252, 253]),
                    // On gfx9 only an instruction of one word can have a literal, and `llvm-mc` crashes on the others.
                    4 if lowest < 32 || generation != Generation::Gfx9 && width == 9 => 255,
                    4 => 128,
                    _ => 256 + register(random, 8),
                };
                (code, lowest)
            }
        };
        u128::from(value) << lowest
    }
}

/// `count` encodings for each opcode number of each format, from one with every field 0 to one with none. Words
/// are there even where the instruction has fewer. Many are not valid.
pub fn sample(generation: Generation, count: u64, random: &mut Random) -> Vec<u128> {
    let mut encodings = Vec::new();
    let formats = if generation == Generation::Gfx9 { vec![GFX9] } else { crate::rdna_formats::of(generation) };
    for format in formats.into_iter().flatten() {
        let (lowest, numbers) = format.opcodes;
        for (number, density) in (0..numbers).flat_map(|number| (0..count).map(move |density| (number, density))) {
            let fields = format.fields.iter().copied().flatten();
            let chosen = fields
                .map(|field| if random.below(count - 1) < density { field.sample(generation, random) } else { 0 });
            encodings.push(chosen.fold(format.fixed + (u128::from(number) << lowest), |bits, field| bits | field));
        }
    }
    encodings
}
