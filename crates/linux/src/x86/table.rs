//! The registers: GDB's names, DWARF's numbers, and where the kernel keeps each.

use std::arch::x86_64::__cpuid_count;
use std::mem::offset_of;
use std::ops::Range;

use lanedb_machine::Register;
use lanedb_target::{Error, RegisterInfo, RegisterKind, Result};
use libc::user_regs_struct;
use rustc_hash::FxHashMap;

pub const RAX: Register = Register(0);
pub const RDX: Register = Register(1);
pub const RBP: Register = Register(6);
pub const RSP: Register = Register(7);
pub const RIP: Register = Register(16);
/// The first of the numbers for registers that DWARF leaves out.
const UNNUMBERED: u32 = 1000;

pub const fn xmm(index: u32) -> Register {
    Register(if index < 16 { 17 + index } else { 67 + index - 16 })
}

pub const fn st(index: u32) -> Register {
    Register(33 + index)
}

#[rustfmt::skip]
const EFLAGS: &[(&str, u8, u8)] = &[
    ("CF", 0, 1), ("PF", 2, 1), ("AF", 4, 1), ("ZF", 6, 1), ("SF", 7, 1), ("TF", 8, 1), ("IF", 9, 1), ("DF", 10, 1),
    ("OF", 11, 1), ("NT", 14, 1), ("RF", 16, 1), ("VM", 17, 1), ("AC", 18, 1), ("VIF", 19, 1), ("VIP", 20, 1),
    ("ID", 21, 1),
];
#[rustfmt::skip]
const MXCSR: &[(&str, u8, u8)] = &[
    ("IE", 0, 1), ("DE", 1, 1), ("ZE", 2, 1), ("OE", 3, 1), ("UE", 4, 1), ("PE", 5, 1), ("DAZ", 6, 1), ("IM", 7, 1),
    ("DM", 8, 1), ("ZM", 9, 1), ("OM", 10, 1), ("UM", 11, 1), ("PM", 12, 1), ("FZ", 15, 1),
];

/// Rows of a name, a DWARF number and an index in the kernel's general registers.
macro_rules! general {
    ($($name:ident $number:literal),*) => {
        [$((stringify!($name), Register($number), offset_of!(user_regs_struct, $name) / 8)),*]
    };
}

const INTEGERS: [(&str, Register, usize); 16] = general!(
    rax 0, rbx 3, rcx 2, rdx 1, rsi 4, rdi 5, rbp 6, rsp 7, r8 8, r9 9, r10 10, r11 11, r12 12, r13 13, r14 14, r15 15
);
const OTHERS: [(&str, Register, usize); 10] =
    general!(rip 16, eflags 49, cs 51, ss 52, ds 53, es 50, fs 54, gs 55, fs_base 58, gs_base 59);

/// The parts of the `xsave` area, by their numbers.
#[derive(Clone, Copy)]
enum Component {
    X87 = 0,
    Sse = 1,
    YmmHigh = 2,
    Masks = 5,
    ZmmHigh = 6,
    Zmm16 = 7,
}

/// Bytes of the `xsave` area.
#[derive(Clone)]
pub struct Piece {
    component: Component,
    pub bytes: Range<usize>,
}

impl Piece {
    /// The first byte of the header, which has a bit for each component that isn't in its initial state.
    const IN_USE: usize = 512;

    fn new(component: Component, offset: usize, size: usize) -> Piece {
        let base = match component {
            Component::X87 | Component::Sse => 0,
            _ => __cpuid_count(0xd, component as u32).ebx as usize,
        };
        Piece { component, bytes: base + offset..base + offset + size }
    }

    pub fn write(&self, area: &mut [u8], bytes: &[u8]) -> Option<()> {
        area.get_mut(self.bytes.clone())?.copy_from_slice(bytes);
        *area.get_mut(Piece::IN_USE)? |= 1 << self.component as u8;
        Some(())
    }
}

/// Where a register's bytes are.
pub enum Storage {
    General { word: usize, bytes: Range<usize> },
    Extended(Vec<Piece>),
}

impl Storage {
    pub fn size(&self) -> usize {
        match self {
            Storage::General { bytes, .. } => bytes.len(),
            Storage::Extended(pieces) => pieces.iter().map(|piece| piece.bytes.len()).sum(),
        }
    }
}

#[derive(Default)]
pub struct Table {
    descriptions: Vec<RegisterInfo>,
    storage: FxHashMap<Register, Storage>,
}

impl Table {
    pub fn of_this_processor() -> Table {
        let mut table = Table::default();
        table.add_general();
        table.add_x87();
        table.add_vectors();
        table.add_parts();
        table
    }

    pub fn descriptions(&self) -> &[RegisterInfo] {
        &self.descriptions
    }

    pub fn storage(&self, register: Register) -> Result<&Storage> {
        self.storage.get(&register).ok_or(Error::Register(register))
    }

    fn add(
        &mut self,
        name: impl Into<String>,
        number: Option<Register>,
        kind: RegisterKind,
        groups: &'static [&'static str],
        storage: Storage,
    ) {
        let register = number.unwrap_or(Register(UNNUMBERED + self.descriptions.len() as u32));
        self.descriptions.push(RegisterInfo { name: name.into(), register, size: storage.size(), kind, groups });
        self.storage.insert(register, storage);
    }

    fn add_general(&mut self) {
        for (name, register, word) in INTEGERS.into_iter().chain(OTHERS) {
            let (kind, size) = match name {
                "rbp" | "rsp" => (RegisterKind::Data, 8),
                "rip" => (RegisterKind::Code, 8),
                "eflags" => (RegisterKind::Flags(EFLAGS), 4),
                "cs" | "ss" | "ds" | "es" | "fs" | "gs" => (RegisterKind::Signed, 4),
                _ => (RegisterKind::Signed, 8),
            };
            self.add(name, Some(register), kind, &["general"], Storage::General { word, bytes: 0..size });
        }
    }

    fn add_x87(&mut self) {
        let storage = |offset, size| Storage::Extended(vec![Piece::new(Component::X87, offset, size)]);
        for index in 0..8 {
            let storage = storage(32 + 16 * index as usize, 10);
            self.add(format!("st{index}"), Some(st(index)), RegisterKind::Float, &["float"], storage);
        }
        let controls =
            [("fctrl", Some(65), 0, 2), ("fstat", Some(66), 2, 2), ("fioff", None, 8, 4), ("fooff", None, 16, 4)];
        for (name, number, offset, size) in controls {
            self.add(name, number.map(Register), RegisterKind::Unsigned, &["float"], storage(offset, size));
        }
    }

    fn add_vectors(&mut self) {
        let mxcsr = Storage::Extended(vec![Piece::new(Component::Sse, 24, 4)]);
        self.add("mxcsr", Some(Register(64)), RegisterKind::Flags(MXCSR), &["vector"], mxcsr);

        let has_avx512 = is_x86_feature_detected!("avx512f");
        let widest = if has_avx512 { 3 } else { 1 + usize::from(is_x86_feature_detected!("avx")) };
        for index in 0..if has_avx512 { 32 } else { 16 } {
            let mut pieces = Vec::new();
            for (prefix, part) in ["xmm", "ymm", "zmm"].into_iter().zip(0..widest) {
                pieces.push(match (index, part) {
                    (..16, 0) => Piece::new(Component::Sse, 160 + 16 * index, 16),
                    (..16, 1) => Piece::new(Component::YmmHigh, 16 * index, 16),
                    (..16, _) => Piece::new(Component::ZmmHigh, 32 * index, 32),
                    _ => Piece::new(Component::Zmm16, 64 * (index - 16) + 16 * part, if part == 2 { 32 } else { 16 }),
                });
                // As in GDB, only the widest form is listed.
                let groups: &[&str] = if part + 1 == widest { &["vector"] } else { &[] };
                let (number, storage) = ((part == 0).then(|| xmm(index as u32)), Storage::Extended(pieces.clone()));
                self.add(format!("{prefix}{index}"), number, RegisterKind::Simd, groups, storage);
            }
        }
        for index in 0..if has_avx512 { 8 } else { 0 } {
            let storage = Storage::Extended(vec![Piece::new(Component::Masks, 8 * index as usize, 8)]);
            self.add(format!("k{index}"), Some(Register(118 + index)), RegisterKind::Unsigned, &["general"], storage);
        }
    }

    /// `eax`, `ax`, `al` and their kin, which have names but aren't listed.
    fn add_parts(&mut self) {
        for (name, _, word) in INTEGERS {
            let stem = &name[1..];
            let mut parts = if stem.starts_with(|first: char| first.is_ascii_digit()) {
                vec![(format!("{name}d"), 0..4), (format!("{name}w"), 0..2), (format!("{name}l"), 0..1)]
            } else {
                let low = format!("{}l", stem.trim_end_matches('x'));
                vec![(format!("e{stem}"), 0..4), (stem.to_owned(), 0..2), (low, 0..1)]
            };
            parts.extend(stem.strip_suffix('x').map(|letter| (format!("{letter}h"), 1..2)));
            // `$sp` is the whole stack pointer on every architecture.
            for (name, bytes) in parts.into_iter().filter(|(name, _)| name != "sp") {
                self.add(name, None, RegisterKind::Signed, &[], Storage::General { word, bytes });
            }
        }
    }
}
