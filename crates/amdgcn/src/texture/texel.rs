//! A texel's bytes in memory, and its four channels in registers.

use half::f16;
use lanedb_texture::{Channel, Image, Reading};

/// The bits of red, green, blue and alpha, or a texel's bytes as words.
pub type Texel = [u32; 4];

/// The greatest integer of a channel that is read as a float, if it is one of those.
fn scale(image: &Image) -> Option<f32> {
    let greatest = match image.format.channel {
        Channel::I8 => i8::MAX.into(),
        Channel::I16 => i16::MAX.into(),
        Channel::U8 => u8::MAX.into(),
        Channel::U16 => u16::MAX.into(),
        _ => return None,
    };
    (image.reading != Reading::Element).then_some(greatest)
}

/// Where red, green, blue and alpha are stored, and so also which of them each stored channel is.
fn order(image: &Image) -> [u32; 4] {
    if image.is_bgra { [2, 1, 0, 3] } else { [0, 1, 2, 3] }
}

/// Whether its channels are floats in registers. Only those can be blended.
pub fn is_float(image: &Image) -> bool {
    matches!(image.format.channel, Channel::F16 | Channel::F32) || scale(image).is_some()
}

/// The channels of the texel whose bytes are `stored`. One that the format lacks is 0, or 1 if it is alpha.
pub fn decode(image: &Image, stored: Texel) -> Texel {
    let width = 8 * image.format.channel.size();
    let channel = |index: u32| {
        let bits = stored[(index * width / 32) as usize] >> (index * width % 32);
        let element = match image.format.channel {
            Channel::I8 => bits as i8 as u32,
            Channel::I16 => bits as i16 as u32,
            Channel::U8 => bits & 0xff,
            Channel::U16 => bits & 0xffff,
            Channel::F16 => f16::from_bits(bits as u16).to_f32().to_bits(),
            Channel::I32 | Channel::U32 | Channel::F32 => bits,
        };
        let Some(scale) = scale(image) else { return element };
        let value = (element as i32 as f32 / scale).max(-1.0);
        (if image.reading == Reading::Srgb && index < 3 { linear_of_srgb(value) } else { value }).to_bits()
    };
    order(image).map(|index| match index {
        _ if index < image.format.count => channel(index),
        3 if is_float(image) => 1f32.to_bits(),
        _ => (index == 3).into(),
    })
}

fn linear_of_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((f64::from(value) + 0.055) / 1.055).powf(2.4) as f32 }
}

/// The bytes to store for a texel. An integer that doesn't fit is clamped.
pub fn encode(image: &Image, channels: Texel) -> Texel {
    let (width, mut stored) = (8 * image.format.channel.size(), [0; 4]);
    for (index, bits) in (0..image.format.count).zip(order(image).map(|index| channels[index as usize])) {
        let scaled = scale(image).map(|scale| (f32::from_bits(bits) * scale).round_ties_even().max(-scale) as i32);
        let (signed, unsigned) = scaled.map_or((bits as i32, bits), |value| (value, value.max(0) as u32));
        let element = match image.format.channel {
            Channel::I8 => signed.clamp(i8::MIN.into(), i8::MAX.into()) as u32 & 0xff,
            Channel::I16 => signed.clamp(i16::MIN.into(), i16::MAX.into()) as u32 & 0xffff,
            Channel::U8 => unsigned.min(0xff),
            Channel::U16 => unsigned.min(0xffff),
            Channel::F16 => f16::from_f32(f32::from_bits(bits)).to_bits().into(),
            Channel::I32 | Channel::U32 | Channel::F32 => bits,
        };
        stored[(index * width / 32) as usize] |= element << (index * width % 32);
    }
    stored
}

/// A channel as the half of a register that a `d16` instruction loads.
pub fn narrow(image: &Image, bits: u32) -> u32 {
    if is_float(image) { f16::from_f32(f32::from_bits(bits)).to_bits().into() } else { bits & 0xffff }
}

/// The channel that a `d16` instruction stores from the half of a register.
pub fn widen(image: &Image, half: u16) -> u32 {
    match image.format.channel {
        _ if is_float(image) => f16::from_bits(half).to_f32().to_bits(),
        Channel::I8 | Channel::I16 | Channel::I32 => half as i16 as u32,
        _ => half.into(),
    }
}

/// The sum of texels that each have a weight. One that has all the weight keeps its bits.
pub fn blend(texels: impl Iterator<Item = (Texel, f32)>) -> Texel {
    let mut sums = [0.0; 4];
    for (texel, weight) in texels {
        if weight == 1.0 {
            return texel;
        }
        sums.iter_mut().zip(texel).for_each(|(sum, bits)| *sum += f64::from(f32::from_bits(bits)) * f64::from(weight));
    }
    sums.map(|sum| (sum as f32).to_bits())
}
