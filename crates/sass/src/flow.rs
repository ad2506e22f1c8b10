//! What stepping must know of an instruction.

use crate::{Bits, Generation, Instruction};

/// What an instruction may do to the flow of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// It goes on to the next.
    Straight,
    /// It may jump ahead, call, return, or give way to other lanes.
    Control,
    /// It may jump back by this many bytes.
    Back(u64),
    /// It may jump anywhere.
    Indirect,
    /// It may end its lanes.
    Exit,
    /// It stops the warp, as a breakpoint does.
    Trap,
    /// It waits for the lanes that took the other side of a branch.
    Join,
    /// It waits for the lanes that the program names.
    WarpSync,
    /// It may wait for other warps, with the program counter already past it.
    Barrier(Barrier),
}

/// Whom a barrier waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// So many of the block's warps, or all of them, at any barrier with this id.
    Named {
        /// The barrier's number.
        id: u8,
        /// How many warps, if not all.
        warps: Option<usize>,
    },
    /// The four warps that share a matrix instruction.
    WarpGroup,
    /// Other blocks, or warps that only a register names.
    Unknown,
}

impl Flow {
    /// That of one instruction.
    pub fn of(instruction: &Instruction, generation: Generation) -> Flow {
        const BAR_WITH_CONSTANTS: u64 = 0xb1d;
        const ARRIVE_ONLY: u64 = 1;
        let bits = Bits::of(instruction);
        let field = |start, length| bits.field(start, length);
        match bits.opcode() {
            // BSSY only notes where lanes will meet again.
            0x145 => Flow::Straight,
            0x141 => Flow::Join,
            0x148 => Flow::WarpSync,
            0x14d => Flow::Exit,
            0x15c => Flow::Trap,
            // BRA, and CALL.REL, which serves as a branch too.
            0x144 | 0x147 => u64::try_from(-bits.distance(generation)).map_or(Flow::Control, Flow::Back),
            // BRX, JMP, JMX, BRXU and JMXU.
            0x149 | 0x14a | 0x14c | 0x158 | 0x159 => Flow::Indirect,
            // ENDCOLLECTIVE; CALL.ABS, RET and their kin.
            0x11b | 0x140..=0x15f => Flow::Control,
            0x11d if field(77, 2) == ARRIVE_ONLY => Flow::Straight,
            0x11d if field(0, 12) == BAR_WITH_CONSTANTS => {
                let warps = Some(field(42, 12) as usize / 32).filter(|&warps| warps > 0);
                Flow::Barrier(Barrier::Named { id: field(54, 4) as u8, warps })
            }
            0x1c5 => Flow::Barrier(Barrier::WarpGroup),
            // BAR with a register, the barriers of clusters, and the wait for more registers.
            0x11d | 0x1c6..=0x1c8 => Flow::Barrier(Barrier::Unknown),
            _ => Flow::Straight,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_from_nvcc_are_understood() {
        let named = |id, warps| Flow::Barrier(Barrier::Named { id, warps });
        let cases: [(&str, &str, u64, u64, Flow); 16] = [
            ("sm_75", "0040 @!P0 BRA 0xf0", 0xa000008947, 0xfea0003800000, Flow::Control),
            ("sm_75", "00e0 @!P1 BRA P2, 0x70", 0xffffff8000009947, 0xfea000103ffff, Flow::Back(0x70)),
            ("sm_75", "2de0 @!P0 BRA.U 0x7c0", 0xffffd9d100008947, 0xfea000383ffff, Flow::Back(0x2620)),
            ("sm_89", "2fc0 BRA 0x2fc0", 0xfffffff000007947, 0xfc0000383ffff, Flow::Back(0)),
            ("sm_89", "2e30 @!P0 CALL.REL.NOINC 0x2e50", 0x1000008944, 0xfe20003c00000, Flow::Control),
            ("sm_90", "0060 @!P0 BRA 0x110", 0x288947, 0xfea0003800000, Flow::Control),
            ("sm_90a", "0100 @!P1 BRA P2, 0xa0", 0xfffffffc00e49947, 0xfea000103ffff, Flow::Back(0x60)),
            ("sm_120", "00f0 @P0 BRA P1, 0x90", 0xfffffffc00e40947, 0xfea000083ffff, Flow::Back(0x60)),
            ("sm_90", "0250 BRX R2 -0x260", 0xfffffffc02687949, 0xfea000383ffff, Flow::Indirect),
            ("sm_90", "0640 WARPSYNC.ALL", 0x7948, 0xfea0003800000, Flow::WarpSync),
            ("sm_75", "0140 BAR.SYNC 0x3", 0xc0000000007b1d, 0xfea0000000000, named(3, None)),
            ("sm_90", "0140 BAR.RED.POPC 0x0, P1", 0x7b1d, 0xfec0000814000, named(0, None)),
            ("sm_90", "0180 BAR.SYNC 0x1, 0x40", 0x41000000007b1d, 0xff00000010000, named(1, Some(2))),
            ("sm_90", "0190 BAR.ARV 0x2, 0x60", 0x81800000007b1d, 0xff00000002000, Flow::Straight),
            ("sm_90", "01b0 BAR.SYNC R5", 0x50000751d, 0x1f00000010000, Flow::Barrier(Barrier::Unknown)),
            ("sm_90", "06f0 UCGABAR_WAIT", 0x7dc7, 0xfe20008000000, Flow::Barrier(Barrier::Unknown)),
        ];
        for (architecture, text, low, high, expected) in cases {
            let instruction = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
            assert_eq!(Flow::of(&instruction, Generation::of(architecture)), expected, "{architecture} {text}");
        }
    }
}
