//! The operands of scalar instructions that are fields of their own.

use super::joined;
use crate::Architecture;
use crate::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::execute::hardware::HardwareField;
use crate::execute::instruction::Immediate;
use crate::execute::waits::Counters;

pub(super) fn plain_immediate(meaning: Immediate, value: u16, generation: Generation) -> Option<String> {
    Some(match meaning {
        Immediate::Number if value > 64 => format!("{value:#x}"),
        Immediate::Optional if value == 0 => return None,
        Immediate::Number | Immediate::Optional | Immediate::Branch => value.to_string(),
        Immediate::Bits => format!("{value:#x}"),
        Immediate::Counters => {
            let [given, most] = [value, u16::MAX].map(|value| Counters::new(generation, value));
            counts(&[
                ("vmcnt", given.vector, most.vector),
                ("expcnt", given.export, most.export),
                ("lgkmcnt", given.local, most.local),
            ])
        }
        Immediate::Dependencies => dependencies(value),
        Immediate::Delay => delay(value),
        Immediate::Message => message(value, generation),
        Immediate::Version => version(value),
        Immediate::IndexMode if value > 15 => format!("{value:#x}"),
        Immediate::IndexMode => {
            let indexed = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]).filter(|(bit, _)| value >> bit & 1 != 0);
            format!("gpr_idx({})", joined(indexed.map(|(_, name)| name)))
        }
        _ => return None,
    })
}

/// Those of the counts that are below their greatest values, or all if none is.
fn counts(all: &[(&str, u16, u16)]) -> String {
    let waits_for_nothing = all.iter().all(|(_, count, most)| count == most);
    let shown = all.iter().filter(|(_, count, most)| waits_for_nothing || count != most);
    shown.map(|(name, count, _)| format!("{name}({count})")).collect::<Vec<_>>().join(" ")
}

fn dependencies(value: u16) -> String {
    const UNUSED: u16 = 0x60;
    const FIELDS: [(&str, u16, u16); 7] = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 15),
        ("depctr_va_sdst", 9, 7),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 7),
    ];
    match value & UNUSED {
        0 => counts(&FIELDS.map(|(name, lowest, most)| (name, value >> lowest & most, most))),
        _ => format!("{value:#x}"),
    }
}

fn delay(value: u16) -> String {
    let instruction = |id: u16| match id {
        1..=4 => format!("VALU_DEP_{id}"),
        5..=7 => format!("TRANS32_DEP_{}", id - 4),
        8 => "FMA_ACCUM_CYCLE_1".into(),
        9..=11 => format!("SALU_CYCLE_{}", id - 8),
        _ => id.to_string(),
    };
    let skip = |count: u16| if count == 1 { "NEXT".into() } else { format!("SKIP_{}", count - 1) };
    let shown = [(0, 15), (4, 7), (7, 15)].map(|(lowest, mask)| match (lowest, value >> lowest & mask) {
        (_, 0) => None,
        (4, count) => Some(format!("instskip({})", skip(count))),
        (_, id) => Some(format!("instid{}({})", lowest / 7, instruction(id))),
    });
    let shown: Vec<String> = shown.into_iter().flatten().collect();
    if shown.is_empty() { "0".into() } else { shown.join(" | ") }
}

fn message(value: u16, generation: Generation) -> String {
    let name = match (value, generation) {
        (1, _) => "INTERRUPT",
        (3, Gfx11 | Gfx12) => "DEALLOC_VGPRS",
        (4, Gfx9 | Gfx10) => "SAVEWAVE",
        (5, _) => "STALL_WAVE_GEN",
        (6, _) => "HALT_WAVES",
        (10, Gfx9 | Gfx10) => "GET_DOORBELL",
        (128, Gfx11 | Gfx12) => "RTN_GET_DOORBELL",
        (131, Gfx11 | Gfx12) => "RTN_GET_REALTIME",
        _ => return value.to_string(),
    };
    format!("sendmsg(MSG_{name})")
}

fn version(value: u16) -> String {
    let known = [(0, 7), (4, 10), (6, 11), (9, 12)].into_iter().find(|&(code, _)| code == value);
    known.map_or_else(|| format!("{value:#x}"), |(_, generation)| format!("UC_VERSION_GFX{generation}"))
}

/// The names of hardware registers, as runs of a number and the names that have it and the numbers after it.
fn register_names(architecture: Architecture) -> &'static [(u32, &'static str)] {
    const STATE: (u32, &str) = (1, "MODE STATUS TRAPSTS");
    const ALLOCATIONS: (u32, &str) = (5, "GPR_ALLOC LDS_ALLOC IB_STS");
    const BASES: (u32, &str) = (15, "SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI");
    match architecture.generation() {
        Gfx9 if architecture.is_gfx94() => &[
            STATE,
            (4, "HW_ID"),
            ALLOCATIONS,
            BASES,
            (20, "XCC_ID SQ_PERF_SNAPSHOT_DATA SQ_PERF_SNAPSHOT_DATA1 SQ_PERF_SNAPSHOT_PC_LO SQ_PERF_SNAPSHOT_PC_HI"),
        ],
        Gfx9 => &[STATE, (4, "HW_ID"), ALLOCATIONS, BASES],
        Gfx10 => &[
            STATE,
            ALLOCATIONS,
            BASES,
            (20, "FLAT_SCR_LO FLAT_SCR_HI"),
            (23, "HW_ID1 HW_ID2 POPS_PACKER"),
            (29, "SHADER_CYCLES"),
        ],
        Gfx11 => &[
            STATE,
            ALLOCATIONS,
            (15, "SH_MEM_BASES"),
            (18, "PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI FLAT_SCR_LO FLAT_SCR_HI"),
            (23, "HW_ID1 HW_ID2"),
            (27, "PERF_SNAPSHOT_DATA"),
            (29, "SHADER_CYCLES"),
        ],
        Gfx12 => &[
            (1, "WAVE_MODE WAVE_STATUS"),
            (4, "WAVE_STATE_PRIV WAVE_GPR_ALLOC WAVE_LDS_ALLOC IB_STS"),
            (10, "PERF_SNAPSHOT_DATA PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI"),
            (15, "PERF_SNAPSHOT_DATA1 PERF_SNAPSHOT_DATA2 WAVE_EXCP_FLAG_PRIV WAVE_EXCP_FLAG_USER WAVE_TRAP_CTRL"),
            (20, "WAVE_SCRATCH_BASE_LO WAVE_SCRATCH_BASE_HI"),
            (23, "WAVE_HW_ID1 WAVE_HW_ID2"),
            (26, "WAVE_SCHED_MODE"),
            (29, "SHADER_CYCLES_LO SHADER_CYCLES_HI WAVE_DVGPR_ALLOC_LO WAVE_DVGPR_ALLOC_HI"),
        ],
    }
}

pub(super) fn hardware_field(value: u16, architecture: Architecture) -> String {
    let HardwareField { register, lowest, width } = HardwareField::new(value);
    let named = |&(first, names): &(u32, &'static str)| names.split(' ').nth(register.checked_sub(first)? as usize);
    let name = register_names(architecture).iter().find_map(named);
    let name = name.map_or_else(|| register.to_string(), |name| format!("HW_REG_{name}"));
    if (lowest, width) == (0, 32) { format!("hwreg({name})") } else { format!("hwreg({name}, {lowest}, {width})") }
}
