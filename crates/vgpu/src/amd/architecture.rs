//! AMD's registers and calling convention, as a debugger needs them.

use std::sync::{Arc, OnceLock};

use lanedb_amdgcn::{self as amdgcn, Generation, Subtarget};
use lanedb_machine::{Lane, Register};
use lanedb_target::{Architecture, Instruction, RegisterInfo, RegisterKind, RegisterPart, ReturnLocation, Shape};

use super::registers::{self, Storage, agpr, sgpr, vgpr};
use crate::Chip;

const STATUS_FIELDS: &[(&str, u8, u8)] = &[("SCC", 0, 1), ("EXECZ", 9, 1), ("VCCZ", 10, 1), ("VALID", 16, 1)];
const MODE_FIELDS: &[(&str, u8, u8)] = &[
    ("FP_ROUND", 0, 4),
    ("FP_DENORM", 4, 4),
    ("DX10_CLAMP", 8, 1),
    ("IEEE", 9, 1),
    ("EXCP_EN", 12, 9),
    ("FP16_OVFL", 23, 1),
    ("GPR_IDX_EN", 27, 1),
];

/// Clang returns a larger aggregate through memory, at an address that is gone by the time of the return.
const LARGEST_RETURNED: u64 = 64;
const RETURN_REGISTERS: usize = 32;

fn describe_registers(Subtarget { architecture: chip, wave_width: width }: Subtarget) -> Vec<RegisterInfo> {
    let info =
        |name: &str, register, size, kind, groups| RegisterInfo { name: name.into(), register, size, kind, groups };
    let lanes =
        |name: String, register| info(&name, register, 4 * width as usize, RegisterKind::Lanes, &["general", "vector"]);
    let scalar = |number| info(&format!("s{number}"), sgpr(number), 4, RegisterKind::Signed, &["general", "scalar"]);
    let mode_fields = if chip.generation() == Generation::Gfx9 { MODE_FIELDS } else { &MODE_FIELDS[..6] };
    let special = [
        info("m0", registers::M0, 4, RegisterKind::Unsigned, &["general"]),
        info("pc", registers::PC, 8, RegisterKind::Code, &["general"]),
        info("exec", registers::exec(width), width as usize / 8, RegisterKind::Unsigned, &["general"]),
        info("vcc", registers::vcc(width), width as usize / 8, RegisterKind::Unsigned, &["general"]),
        info("status", registers::STATUS, 4, RegisterKind::Flags(STATUS_FIELDS), &["system"]),
        info("mode", registers::MODE, 4, RegisterKind::Flags(mode_fields), &["system"]),
    ];
    let on_gfx9 = [
        info("flat_scratch", registers::FLAT_SCRATCH, 8, RegisterKind::Unsigned, &["system"]),
        info("xnack_mask", registers::XNACK_MASK, 8, RegisterKind::Unsigned, &["system"]),
    ];
    (0..256)
        .map(|number| lanes(format!("v{number}"), vgpr(width, number)))
        .chain((0..256).filter(|_| chip.has_accumulators()).map(|number| lanes(format!("a{number}"), agpr(number))))
        .chain((0..if chip.is_rdna() { 106 } else { 102 }).map(scalar))
        .chain(special)
        .chain(on_gfx9.into_iter().filter(|_| !chip.is_rdna()))
        .collect()
}

/// The offset and size of the bytes of a value that each of its registers holds, unless it goes through memory.
pub(super) fn register_parts(shape: &Shape) -> Option<Vec<(u64, u64)>> {
    if shape.by_reference || shape.size > LARGEST_RETURNED {
        return None;
    }
    let elements: Vec<(u64, u64)> = match !shape.aggregate || shape.size <= 8 {
        true => vec![(0, shape.size)],
        false => shape.scalars.iter().map(|scalar| (scalar.offset, scalar.size)).collect(),
    };
    // Which member of a union decides its registers is the compiler's secret.
    if elements.is_empty() || elements.windows(2).any(|pair| pair[0].0 + pair[0].1 > pair[1].0) {
        return None;
    }
    let words = |(offset, size): (u64, u64)| (0..size).step_by(4).map(move |at| (offset + at, (size - at).min(4)));
    Some(elements.into_iter().flat_map(words).collect())
}

struct Amdgcn {
    subtarget: Subtarget,
    name: String,
    registers: Vec<RegisterInfo>,
}

pub(crate) fn architecture(subtarget: Subtarget) -> Arc<dyn Architecture> {
    static KNOWN: [[OnceLock<Arc<Amdgcn>>; 2]; Chip::ALL.len()] = [const { [const { OnceLock::new() }; 2] }; _];
    let name = || format!("amdgcn:{}", subtarget.architecture.name());
    let new = || Arc::new(Amdgcn { subtarget, name: name(), registers: describe_registers(subtarget) });
    KNOWN[subtarget.architecture as usize][usize::from(subtarget.wave_width == 64)].get_or_init(new).clone()
}

impl Architecture for Amdgcn {
    fn name(&self) -> &str {
        &self.name
    }

    fn lanes(&self) -> u32 {
        self.subtarget.wave_width
    }

    fn registers(&self) -> &[RegisterInfo] {
        &self.registers
    }

    fn program_counter(&self) -> Register {
        registers::PC
    }

    fn stack_pointer(&self) -> Option<Register> {
        None
    }

    fn frame_pointer(&self) -> Option<Register> {
        None
    }

    /// Those that every version of the calling convention has a callee save.
    fn preserves(&self, register: Register) -> bool {
        match Storage::of(register) {
            Some(Storage::Scalars(number, 1)) => (32..106).contains(&number) && (number & 8 == 0 || number >= 96),
            Some(Storage::Vector(number)) => number >= 40 && number & 8 != 0,
            Some(Storage::Accumulator(number)) => number >= 32,
            _ => false,
        }
    }

    fn return_location(&self, shape: &Shape, lane: Lane) -> Option<ReturnLocation> {
        let part = |((offset, size), number)| RegisterPart {
            register: vgpr(self.subtarget.wave_width, number),
            register_offset: 4 * lane as usize,
            value_offset: offset as usize,
            size: size as usize,
        };
        let parts: Vec<RegisterPart> = register_parts(shape)?.into_iter().zip(0..).map(part).collect();
        (parts.len() <= RETURN_REGISTERS).then_some(ReturnLocation::Registers(parts))
    }

    fn longest_instruction(&self) -> usize {
        amdgcn::LONGEST_INSTRUCTION
    }

    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        let amdgcn::Disassembly { text, length, target } = amdgcn::disassemble(self.subtarget, bytes, address)?;
        Some(Instruction { length, text, target })
    }
}
