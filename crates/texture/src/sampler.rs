//! How coordinates choose and blend texels.

use crate::field;

/// Levels are stored in fixed point, with so many steps from one to the next.
const STEPS: f32 = 256.0;
const LAST_LEVEL: f32 = 15.0;

/// What lies beyond an edge, in the order of `hipTextureAddressMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    /// The image again.
    Wrap,
    /// The texel at the edge.
    #[default]
    Clamp,
    /// The image reflected.
    Mirror,
    /// Zeros.
    Border,
}

impl AddressMode {
    /// All of them, in order.
    pub const ALL: [AddressMode; 4] = [AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border];

    /// Its number in a descriptor. These are the hardware's, which OpenCL's constant samplers have too.
    fn code(self) -> u32 {
        [0, 2, 1, 6][self as usize]
    }

    fn from_code(code: u32) -> AddressMode {
        AddressMode::ALL.into_iter().find(|mode| mode.code() == code).unwrap_or_default()
    }
}

/// A sampler.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// For x, y and z.
    pub modes: [AddressMode; 3],
    /// Whether coordinates run from 0 to 1 across the image, and don't count texels.
    pub normalized: bool,
    /// Whether neighbouring texels are blended.
    pub blends_texels: bool,
    /// Whether neighbouring levels are.
    pub blends_levels: bool,
    /// What is added to the level that an instruction asks for.
    pub bias: f32,
    /// The least and the greatest level after that.
    pub level_range: [f32; 2],
}

impl Sampler {
    /// Its descriptor. The device library reads whether it is normalized, and whether it blends texels.
    pub fn to_words(&self) -> [u32; 4] {
        let [x, y, z] = self.modes.map(AddressMode::code);
        let [least, greatest] = self.level_range.map(|level| (level.clamp(0.0, LAST_LEVEL) * STEPS) as u32);
        let bias = (self.bias.clamp(-LAST_LEVEL, LAST_LEVEL) * STEPS) as i16;
        [
            x | y << 3 | z << 6 | u32::from(!self.normalized) << 15,
            least | greatest << 12,
            u32::from(bias.cast_unsigned()) | u32::from(self.blends_texels) << 20 | u32::from(self.blends_levels) << 27,
            0,
        ]
    }

    /// The sampler that these words describe.
    pub fn from_words(words: [u32; 4]) -> Sampler {
        Sampler {
            modes: [0, 3, 6].map(|lowest| AddressMode::from_code(field(words[0], lowest, 3))),
            normalized: field(words[0], 15, 1) == 0,
            blends_texels: field(words[2], 20, 1) != 0,
            blends_levels: field(words[2], 27, 1) != 0,
            bias: f32::from(words[2] as i16) / STEPS,
            level_range: [0, 12].map(|lowest| field(words[1], lowest, 12) as f32 / STEPS),
        }
    }
}
