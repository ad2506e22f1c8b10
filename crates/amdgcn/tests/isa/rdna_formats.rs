//! The formats of gfx10, gfx11 and gfx12, for [`crate::encodings`].

use lanedb_amdgcn::Generation;

use crate::encodings::Field::{self, Bits, OneOf, Register, Source};
use crate::encodings::{
    DESTINATION, FIRST, Format, LITERAL, SDWA, SECOND, THREE_SOURCES, VOP1, VOPC, WITH_DPP, WITH_SDWA, format,
};

const THIRD_WORD_LITERAL: &[Field] = &[OneOf(64, &[0x1234, 0x4048_f5c3, 0xdead_beef, 0x3456, 7])];
const CONTROLS: &[u64] = &[0xe4, 0x1b, 0x103, 0x111, 0x12f, 0x140, 0x141, 0x155, 0x163];
const DPP: &[Field] = &[Register(32, 8), OneOf(40, CONTROLS), Bits(50, 2), Bits(52, 2), Bits(54, 2), Bits(56, 8)];
const DPP8: &[Field] = &[Register(32, 8), Bits(40, 24)];
const LONG_DPP: &[Field] =
    &[Register(0, 8), Register(41, 8), Register(64, 8), OneOf(72, CONTROLS), Bits(82, 2), Bits(88, 8)];
const LONG_MODIFIERS: &[Field] = &[Bits(8, 3), Bits(11, 4), Bits(15, 1), Bits(59, 2), Bits(61, 3)];
const VECTOR_SOURCES: &[Field] = &[Register(0, 7), Register(32, 7), Register(41, 7), Register(50, 7)];

const WITH_DPP8: u128 = 0xe9;
const VOP3: u128 = 0xd400_0000;
const VOP3P: u128 = 0xcc00_0000;
const IN_VGPRS: u128 = 0x0402_0100 << 32;
const HIGH_HALVES: u128 = 0x1800_0000_0000_4000;

const COMMON: &[Format] = &[
    format(0x8000_0000, (23, 96), &[&[Source(0, 8), Source(8, 8), Register(16, 7)], LITERAL]),
    format(0xb000_0000, (23, 29), &[&[Bits(0, 16), Register(16, 7)], LITERAL]),
    format(0xbe80_0000, (8, 78), &[&[Source(0, 8), Register(16, 7)], LITERAL]),
    // `llvm-mc` crashes on a barrier whose number is a literal.
    format(0xbe80_4e00, (8, 11), &[&[OneOf(0, &[125, 193])]]),
    format(0xbe80_6000, (8, 16), &[&[Source(0, 8), Register(16, 7)], LITERAL]),
    format(0xbe80_0083, (8, 80), &[&[Register(16, 7)]]),
    format(0xbf00_0000, (16, 96), &[&[Source(0, 8), Source(8, 8)], LITERAL]),
    format(0xbf80_0000, (16, 80), &[&[Bits(0, 4), Bits(4, 12)]]),
    format(0, (25, 62), &[DESTINATION, FIRST, SECOND, LITERAL]),
    format(WITH_DPP, (25, 62), &[DESTINATION, SECOND, DPP]),
    format(WITH_DPP8, (25, 62), &[DESTINATION, SECOND, DPP8]),
    format(VOP1 | (WITH_DPP8 + 1), (9, 112), &[DESTINATION, DPP8]),
    format(VOP1, (9, 112), &[DESTINATION, FIRST, LITERAL]),
    format(VOP1 | 0x100, (9, 112), &[DESTINATION, &[Register(0, 8)]]),
    format(VOP1 | WITH_DPP, (9, 112), &[DESTINATION, DPP]),
    format(VOPC, (17, 256), &[FIRST, SECOND, LITERAL]),
    format(VOP3, (16, 0x380), &[THREE_SOURCES, LONG_MODIFIERS, THIRD_WORD_LITERAL]),
    format(VOP3 | 0x100 << 32, (16, 0x380), &[&[Register(0, 7), Register(32, 7), Bits(11, 4)]]),
    // With EXEC as the result, as `v_cmpx` needs.
    format(VOP3 | 0x7e, (16, 0x100), &[&[Source(32, 9), Source(41, 9), Bits(8, 2), Bits(61, 2)], THIRD_WORD_LITERAL]),
    format(VOP3P, (16, 0x30), &[THREE_SOURCES, LONG_MODIFIERS, THIRD_WORD_LITERAL]),
    format(VOP3P | HIGH_HALVES, (16, 0x30), &[THREE_SOURCES, &[Bits(61, 2)], THIRD_WORD_LITERAL]),
    format(
        0xd800_0000,
        (18, 256),
        &[&[Bits(0, 16), Register(32, 8), Register(40, 8), Register(48, 8), Register(56, 8)]],
    ),
];

/// The instructions of the global data share.
const GRID: &[Field] = &[Bits(0, 16), Register(32, 8)];

const FLAT10: &[Field] =
    &[Bits(0, 12), Bits(12, 1), Bits(16, 2), Register(32, 8), Register(40, 8), OneOf(48, &[4, 0x7d]), Register(56, 8)];

const GFX10: &[Format] = &[
    format(WITH_SDWA, (25, 62), &[DESTINATION, SECOND, SDWA]),
    format(VOP1 | WITH_SDWA, (9, 112), &[DESTINATION, SDWA]),
    format(VOPC | WITH_SDWA, (17, 256), &[SECOND, SDWA]),
    format(
        0xf400_0000,
        (18, 48),
        &[&[Register(0, 6), Register(6, 7), Bits(14, 1), Bits(16, 1), Bits(32, 21), OneOf(57, &[4, 0x7c, 0x7d])]],
    ),
    format(0xd862_0000, (18, 6), &[GRID]),
    format(0x7d << 48 | 0xdc00_0000, (18, 112), &[FLAT10]),
    format(0xdc00_4000, (18, 48), &[FLAT10, &[OneOf(48, &[0, 0x7f])]]),
    format(0xdc00_8000, (18, 112), &[FLAT10]),
    format(
        0xe000_0000,
        (18, 136),
        &[&[
            Bits(0, 12),
            Bits(12, 2),
            Bits(14, 2),
            Register(32, 8),
            Register(40, 8),
            Bits(48, 4),
            Bits(54, 1),
            Source(56, 8),
        ]],
    ),
];

const FROM_GFX11: &[Format] = &[
    format(VOPC | WITH_DPP, (17, 256), &[SECOND, DPP]),
    format(VOP3 | WITH_DPP << 32 | 0x100 << 41, (16, 0x380), &[LONG_DPP, &[Bits(8, 2), Bits(61, 2)]]),
    format(VOP3P | IN_VGPRS | HIGH_HALVES | 0x40 << 16, (16, 0x20), &[VECTOR_SOURCES, &[OneOf(61, &[1, 2, 4])]]),
    format(VOP3P | IN_VGPRS | HIGH_HALVES | 0x40 << 16, (16, 0x20), &[&[OneOf(11, &[1, 4]), Bits(15, 1), Bits(8, 3)]]),
    // The two halves read different banks of registers.
    format(0x0000_0200_c800_0100 | 0x101 << 32, (17, 0x1c0), &[&[Bits(2, 6), Bits(34, 6), Bits(49, 7), Bits(56, 8)]]),
    format(0x0000_0200_c800_0000 | 0x101 << 32, (17, 0x1c0), &[&[Source(0, 9), Bits(56, 8)], THIRD_WORD_LITERAL]),
    format(0xc810_0100 | 0x101 << 32, (22, 14), &[&[Bits(2, 6), Bits(49, 7)], THIRD_WORD_LITERAL]),
];

const FLAT11: &[Field] =
    &[Bits(0, 13), Bits(13, 3), Register(32, 8), Register(40, 8), OneOf(48, &[4, 0x7c]), Register(56, 8)];

const GFX11: &[Format] = &[
    format(
        0xf400_0000,
        (18, 48),
        &[&[Register(0, 6), Register(6, 7), Bits(13, 2), Bits(32, 21), OneOf(57, &[4, 0x7c, 0x7d])]],
    ),
    format(0xd862_0000, (18, 6), &[GRID]),
    format(0x7c << 48 | 0xdc00_0000, (18, 96), &[FLAT11]),
    format(0xdc01_0000, (18, 48), &[FLAT11, &[Bits(55, 1)]]),
    format(0xdc02_0000, (18, 96), &[FLAT11]),
    format(
        0xe000_0000,
        (18, 96),
        &[&[Bits(0, 12), Bits(12, 3), Register(32, 8), Register(40, 8), Bits(48, 4), Bits(54, 2), Source(56, 8)]],
    ),
];

const POLICY: &[Field] = &[Bits(50, 2), Bits(52, 3)];
const FLAT12: &[Field] = &[OneOf(0, &[4, 0x7c]), Register(32, 8), Register(55, 8), Register(64, 8), Bits(72, 24)];

const GFX12: &[Format] = &[
    format(
        0xf400_0000,
        (13, 48),
        &[&[Register(0, 6), Register(6, 7), Bits(21, 2), Bits(23, 2), Bits(32, 24), OneOf(57, &[4, 0x7c, 0x7d])]],
    ),
    format(0xec00_007c, (14, 128), &[FLAT12, POLICY]),
    format(0xed00_0000, (14, 96), &[FLAT12, POLICY, &[Bits(49, 1)]]),
    format(0xee00_0000, (14, 128), &[FLAT12, POLICY]),
    format(0xee00_007c, (14, 128), &[&[Bits(50, 2)]]),
    format(
        1 << 55 | 0xc400_0000,
        (14, 96),
        &[&[OneOf(0, &[4, 0x7c]), Register(32, 8), Bits(43, 4), Bits(62, 2), Register(64, 8), Bits(72, 23)], POLICY],
    ),
];

pub fn of(generation: Generation) -> Vec<&'static [Format]> {
    match generation {
        Generation::Gfx11 => vec![COMMON, FROM_GFX11, GFX11],
        Generation::Gfx12 => vec![COMMON, FROM_GFX11, GFX12],
        _ => vec![COMMON, GFX10],
    }
}
