//! Where an image's texels are, and what they mean.

use crate::field;

/// The most texels along a side of an image that isn't a buffer.
pub const LARGEST_SIDE: u32 = 1 << 14;
/// The most slices or layers.
pub const LARGEST_DEPTH: u32 = 1 << 13;

/// The faces of a cube.
pub const FACES: u32 = 6;

/// The high half of the fourth word, which tells these descriptors from those of hardware.
const MARK: u32 = 0x7a9e;

/// How one channel of a texel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are named as Rust's types are")]
pub enum Channel {
    I8,
    I16,
    I32,
    U8,
    U16,
    U32,
    F16,
    F32,
}

impl Channel {
    /// All of them, in the order of HSA's channel types from 8 on.
    pub const ALL: [Channel; 8] = {
        use Channel::*;
        [I8, I16, I32, U8, U16, U32, F16, F32]
    };

    /// Its bytes.
    pub fn size(self) -> u32 {
        match self {
            Channel::I8 | Channel::U8 => 1,
            Channel::I16 | Channel::U16 | Channel::F16 => 2,
            Channel::I32 | Channel::U32 | Channel::F32 => 4,
        }
    }
}

/// How a texel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// What each channel is.
    pub channel: Channel,
    /// How many there are: 1, 2 or 4.
    pub count: u32,
}

impl Format {
    /// A texel's bytes.
    pub fn size(self) -> u32 {
        self.channel.size() * self.count
    }
}

/// What integers of 8 and 16 bits are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Themselves.
    Element,
    /// Floats from 0 to 1, or from -1 if they are signed.
    Normalized,
    /// The same, with sRGB's curve undone in the first three channels.
    Srgb,
}

/// The coordinates that an image has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// An index.
    Buffer,
    /// x.
    Line,
    /// x and y.
    Plane,
    /// x, y and z.
    Volume,
    /// x and a layer.
    Lines,
    /// x, y and a layer.
    Planes,
    /// x and y on a face of one or more cubes. Each face is a layer, in the order +x, -x, +y, -y, +z, -z.
    Cubes,
}

impl Shape {
    /// How many coordinates come before any layer.
    pub fn axes(self) -> usize {
        match self {
            Shape::Buffer | Shape::Line | Shape::Lines => 1,
            Shape::Plane | Shape::Planes | Shape::Cubes => 2,
            Shape::Volume => 3,
        }
    }

    /// Whether it has layers.
    pub fn is_layered(self) -> bool {
        matches!(self, Shape::Lines | Shape::Planes | Shape::Cubes)
    }
}

/// An image. Its mipmap levels follow each other with no gaps, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The first byte of level 0.
    pub address: u64,
    /// How its texels are stored.
    pub format: Format,
    /// What they are read as.
    pub reading: Reading,
    /// Whether blue is stored first, and red third.
    pub is_bgra: bool,
    /// Its coordinates.
    pub shape: Shape,
    /// Level 0's width, height, and slices or layers. None is 0.
    pub extent: [u32; 3],
    /// The bytes from one row to the next, or 0 if rows adjoin.
    pub pitch: u32,
    /// The first and the last level that can be seen, below 16.
    pub levels: [u32; 2],
    /// The first and the last layer that can be seen.
    pub layers: [u32; 2],
}

/// One mipmap level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// Its first byte.
    pub address: u64,
    /// Its width, height, and slices or layers.
    pub extent: [u32; 3],
    /// The bytes from one row to the next.
    pub row_pitch: u64,
}

impl Level {
    /// The bytes from one slice or layer to the next.
    pub fn slice_pitch(&self) -> u64 {
        self.row_pitch * u64::from(self.extent[1])
    }

    /// The address after its last row.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.slice_pitch().wrapping_mul(self.extent[2].into()))
    }
}

impl Image {
    /// An image with one level and rows that adjoin, all of which can be seen.
    pub fn new(address: u64, format: Format, shape: Shape, extent: [u32; 3]) -> Image {
        let layers = [0, if shape.is_layered() { extent[2] - 1 } else { 0 }];
        Image {
            address,
            format,
            reading: Reading::Element,
            is_bgra: false,
            shape,
            extent,
            pitch: 0,
            levels: [0; 2],
            layers,
        }
    }

    /// The level with this number, which is below 16.
    pub fn level(&self, number: u32) -> Level {
        let at = |address, number: u32| {
            let side = |axis: usize| (self.extent[axis] >> if axis < self.shape.axes() { number } else { 0 }).max(1);
            let adjoining = u64::from(side(0)) * u64::from(self.format.size());
            Level { address, extent: [0, 1, 2].map(side), row_pitch: adjoining.max(self.pitch.into()) }
        };
        (1..=number).fold(at(self.address, 0), |above, number| at(above.end(), number))
    }

    /// Its descriptor, of which a buffer needs only the first half. The device library reads the height and the depth.
    pub fn to_words(&self) -> [u32; 8] {
        let Image { address, format, reading, is_bgra, shape, extent: [width, height, depth], pitch, levels, layers } =
            *self;
        let kinds = format.channel as u32
            | format.count << 3
            | (reading as u32) << 6
            | (shape as u32) << 8
            | u32::from(is_bgra) << 11;
        [
            address as u32,
            (address >> 32) as u32 | kinds << 16,
            if shape == Shape::Buffer { width } else { (height - 1) << 14 },
            MARK << 16 | levels[1] << 4 | levels[0],
            depth - 1,
            width,
            pitch,
            layers[1] << 16 | layers[0],
        ]
    }

    /// What follows the descriptor for the device library to read: HSA's channel type and order, and the width.
    pub(crate) fn queried_words(&self) -> [u32; 4] {
        let order = match self.format.count {
            1 => 1,
            2 => 3,
            _ => 8 + u32::from(self.is_bgra),
        };
        let kind = match (self.reading, self.format.channel) {
            (Reading::Element, channel)
            | (_, channel @ (Channel::I32 | Channel::U32 | Channel::F16 | Channel::F32)) => 8 + channel as u32,
            (_, Channel::I8) => 0,
            (_, Channel::I16) => 1,
            (_, Channel::U8) => 2,
            (_, Channel::U16) => 3,
        };
        [kind, order, self.extent[0], 0]
    }

    /// The image that these words describe, if [`to_words`](Image::to_words) could have made them.
    pub fn from_words(words: [u32; 8]) -> Option<Image> {
        use Shape::*;
        let shape = *[Buffer, Line, Plane, Volume, Lines, Planes, Cubes].get(field(words[1], 24, 3) as usize)?;
        let reading = *[Reading::Element, Reading::Normalized, Reading::Srgb].get(field(words[1], 22, 2) as usize)?;
        let format = Format { channel: Channel::ALL[field(words[1], 16, 3) as usize], count: field(words[1], 19, 3) };
        let address = u64::from(words[0]) | u64::from(field(words[1], 0, 16)) << 32;
        let is_bgra = field(words[1], 27, 1) != 0;
        let image = match shape {
            Buffer => Image { reading, is_bgra, ..Image::new(address, format, shape, [words[2], 1, 1]) },
            _ => Image {
                address,
                format,
                reading,
                is_bgra,
                shape,
                extent: [words[5], field(words[2], 14, 14) + 1, field(words[4], 0, 13) + 1],
                pitch: words[6],
                levels: [field(words[3], 0, 4), field(words[3], 4, 4)],
                layers: [field(words[7], 0, 16), field(words[7], 16, 16)],
            },
        };
        let is_sound = matches!(format.count, 1 | 2 | 4)
            && (shape == Buffer || (1..=LARGEST_SIDE).contains(&image.extent[0]))
            && image.levels.is_sorted()
            && image.layers.is_sorted();
        (words[3] >> 16 == MARK && is_sound).then_some(image)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format { channel: Channel::I16, count: 2 };

    #[test]
    fn a_descriptor_gives_its_image_back() {
        let whole = Image::new(0x7f12_3456_7800, FORMAT, Shape::Planes, [LARGEST_SIDE, LARGEST_SIDE, LARGEST_DEPTH]);
        let image = Image { reading: Reading::Srgb, is_bgra: true, levels: [2, 14], layers: [3, 8191], ..whole };
        assert_eq!(Image::from_words(image.to_words()), Some(image));
        assert_eq!(Image::from_words([0; 8]), None);
    }

    #[test]
    fn levels_halve_all_sides_but_the_layers() {
        let level = |shape| Image::new(1000, FORMAT, shape, [5, 2, 6]).level(2);
        assert_eq!(level(Shape::Volume), Level { address: 1000 + 240 + 24, extent: [1, 1, 1], row_pitch: 4 });
        assert_eq!(level(Shape::Planes), Level { address: 1000 + 240 + 48, extent: [1, 1, 6], row_pitch: 4 });
    }
}
