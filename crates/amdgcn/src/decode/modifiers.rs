//! The extra word of a vector instruction that picks parts of registers, or other lanes.

use super::Reader;
use super::vector::{FIRST_VGPR, Fields, VCC};
use crate::Generation;
use crate::execute::instruction::{Dpp, Encoding, Form, Sdwa, VectorOp};

/// Codes for the first source that announce such a word.
const SDWA: u32 = 249;
const DPP: u32 = 250;
const DPP8: u32 = 233;
const DPP8_FROM_INACTIVE: u32 = 234;

impl Reader {
    /// Reads the word that the first source announces, if it does.
    pub(super) fn read_extra_word(&mut self, encoding: Encoding, op: &VectorOp, fields: &mut Fields) -> Option<()> {
        let is_long = fields.form == Form::Long;
        match fields.sources[0] {
            _ if is_long && self.generation < Generation::Gfx11 => Some(()),
            SDWA if self.generation < Generation::Gfx11 => self.read_sdwa(encoding, op, fields),
            DPP => self.read_dpp(fields, false),
            DPP8 | DPP8_FROM_INACTIVE if self.generation > Generation::Gfx9 => self.read_dpp(fields, true),
            _ => Some(()),
        }
    }

    /// A bit for each of two sources.
    fn two_bits(&self, first: u32, second: u32) -> u8 {
        u8::from(self.bit(first)) | u8::from(self.bit(second)) << 1
    }

    fn read_sdwa(&mut self, encoding: Encoding, op: &VectorOp, fields: &mut Fields) -> Option<()> {
        self.extend();
        let byte = |lowest, width| self.field(lowest, width) as u8;
        let file = |scalar_bit| if self.bit(scalar_bit) { 0 } else { FIRST_VGPR };
        fields.sources = [file(55) + self.field(32, 8), file(63) + self.field(9, 8), VCC];
        fields.modifiers.negate = self.two_bits(52, 60);
        fields.modifiers.absolute = self.two_bits(53, 61);
        let mut sdwa =
            Sdwa { sources: [byte(48, 3), byte(56, 3)], sign_extend: self.two_bits(51, 59), result: 6, unused: 0 };
        if encoding == Encoding::Vopc {
            fields.flag_result = if self.bit(47) { self.field(40, 7) } else { VCC };
        } else {
            (sdwa.result, sdwa.unused) = (byte(40, 3), byte(43, 2));
            (fields.modifiers.clamp, fields.modifiers.scale) = (self.bit(45), byte(46, 2));
        }
        fields.form = Form::Sdwa(sdwa);
        let is_narrow = op.sources.iter().all(|kind| kind.rows() < 2);
        (is_narrow && !sdwa.sources.contains(&7) && sdwa.result != 7 && sdwa.unused != 3).then_some(())
    }

    fn read_dpp(&mut self, fields: &mut Fields, in_eights: bool) -> Option<()> {
        let (start, is_long) = (32 * self.words, fields.form == Form::Long);
        self.extend();
        let dpp = if in_eights {
            let control = self.field(start + 8, 24);
            let source = |lane: u32| lane & !7 | control >> (3 * (lane & 7)) & 7;
            Dpp { control, in_eights, ..Dpp::new(source, fields.sources[0] == DPP8_FROM_INACTIVE) }
        } else {
            if !is_long {
                fields.modifiers.negate = self.two_bits(52, 54);
                fields.modifiers.absolute = self.two_bits(53, 55);
            }
            let control = self.field(start + 8, 9);
            let is_gfx9 = self.generation == Generation::Gfx9;
            let is_foreign = if is_gfx9 { control >= 0x160 } else { matches!(control, 0x130..0x140 | 0x142 | 0x143) };
            Dpp::source_lane(control, 0).filter(|_| !is_foreign)?;
            let source = |lane| Dpp::source_lane(control, lane).flatten().unwrap_or(Dpp::NO_LANE.into());
            Dpp {
                control,
                row_mask: self.field(start + 28, 4) as u8,
                bank_mask: self.field(start + 24, 4) as u8,
                zero_missing: self.bit(start + 19),
                ..Dpp::new(source, self.bit(start + 18) && !is_gfx9)
            }
        };
        fields.sources[0] = FIRST_VGPR + self.field(start, 8);
        fields.form = Form::Dpp(Dpp { is_long, ..dpp });
        Some(())
    }
}
