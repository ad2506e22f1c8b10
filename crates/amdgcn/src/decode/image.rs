//! The formats MIMG, VIMAGE and VSAMPLE, and buffer instructions that convert a format.
//!
//! These are the instructions and modifiers that AMD's device library uses for textures and surfaces, and those that
//! the optimizer makes of them. The rest are left to be refused.

use lanedb_texture::Shape;

use super::Reader;
use crate::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::execute::instruction::ImageAction::{Gather, Load, Sample, Store};
use crate::execute::instruction::{
    Detail, Dimension, File, Halves, ImageAction, ImageInstruction, Offsets, Registers, Slot,
};
use crate::rule::Kind;

/// Each instruction with its number before RDNA 3, and since.
const IMAGE: [(&str, ImageAction, [u32; 2]); 10] = [
    ("image_load", Load { has_level: false }, [0x00, 0x00]),
    ("image_load_mip", Load { has_level: true }, [0x01, 0x01]),
    ("image_store", Store { has_level: false }, [0x08, 0x06]),
    ("image_store_mip", Store { has_level: true }, [0x09, 0x07]),
    // A compute kernel has no neighbours to take gradients from.
    ("image_sample", Sample(Detail::Zero), [0x20, 0x1b]),
    ("image_sample_d", Sample(Detail::Gradients), [0x22, 0x1c]),
    ("image_sample_d_g16", Sample(Detail::Gradients), [0xa2, 0x39]),
    ("image_sample_l", Sample(Detail::Level), [0x24, 0x1d]),
    ("image_sample_lz", Sample(Detail::Zero), [0x27, 0x1f]),
    ("image_gather4_lz", Gather, [0x47, 0x32]),
];

macro_rules! buffer_names {
    ($format:literal) => {
        buffer_names!($format: "load" "x", "load" "xy", "load" "xyz", "load" "xyzw",
            "store" "x", "store" "xy", "store" "xyz", "store" "xyzw")
    };
    ($format:literal: $($action:literal $channels:literal),*) => {
        [$(concat!("buffer_", $action, "_", $format, "_", $channels)),*]
    };
}

/// By the low three bits of their numbers: the plain ones, those for halves, and those as they are named since RDNA 3.
const BUFFER: [[&str; 8]; 3] = [buffer_names!("format"), buffer_names!("format_d16"), buffer_names!("d16_format")];

/// An instruction's mnemonic, operands and length.
type Decoded = (&'static str, ImageInstruction, u8);

/// The bits of the first three words. Each field is taken out as it is read, so that what is left isn't understood.
struct Fields(u128);

impl Fields {
    fn take(&mut self, lowest: u32, width: u32) -> u32 {
        let mask = ((1 << width) - 1) << lowest;
        let value = (self.0 & mask) >> lowest;
        self.0 &= !mask;
        value as u32
    }

    fn flag(&mut self, bit: u32) -> bool {
        self.take(bit, 1) != 0
    }
}

/// The instruction at the start of `bytes`, if it is one of these.
pub(super) fn decode(reader: &mut Reader, bytes: &[u8]) -> Option<Decoded> {
    let (generation, has_images) = (reader.generation, !reader.subtarget.architecture.is_gfx94());
    let format = bytes.get(3)? >> 2;
    let is_buffer = match (format, generation) {
        (0x31, Gfx12) | (0x38, Gfx9 | Gfx10 | Gfx11) => true,
        (0x34 | 0x39, Gfx12) | (0x3c, Gfx9 | Gfx10 | Gfx11) if has_images => false,
        _ => return None,
    };
    let (words, rest) = bytes.split_at_checked(if generation == Gfx12 { 12 } else { 8 })?;
    let mut fields = Fields(words.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)));
    fields.take(26, 6);
    let decoded = match generation {
        _ if is_buffer => buffer(reader, &mut fields),
        Gfx12 => vimage(format == 0x39, &mut fields),
        _ => mimg(generation, &mut fields, rest),
    };
    decoded.filter(|_| fields.0 == 0)
}

fn buffer(reader: &mut Reader, fields: &mut Fields) -> Option<Decoded> {
    let generation = reader.generation;
    let (places, switches, length) = match generation {
        Gfx12 => {
            // Only a typed instruction reads its format.
            fields.take(55, 7);
            ([(14, 8), (32, 8), (64, 8), (43, 7), (0, 7), (72, 23)], 62, 12)
        }
        _ => ([(18, 8), (40, 8), (32, 8), (48, 5), (56, 8), (0, 12)], if generation == Gfx11 { 54 } else { 12 }, 8),
    };
    let [number, data, index, resource, scalar, immediate] = places.map(|(lowest, width)| fields.take(lowest, width));
    let (by_lane, is_indexed) = (fields.flag(switches), fields.flag(switches + 1));
    let names = match (number & !7, generation) {
        (0, _) => 0,
        (8, Gfx9) | (0x80, Gfx10) => 1,
        (8, Gfx11 | Gfx12) => 2,
        _ => return None,
    };
    // The codes from 209 on are floats, conditions and the like.
    if !is_indexed || scalar >= 209 {
        return None;
    }
    let (count, halves) = (number as usize % 4 + 1, Halves { data: names > 0, ..Halves::default() });
    let instruction = ImageInstruction {
        action: if number & 4 == 0 { Load { has_level: false } } else { Store { has_level: false } },
        dimension: Dimension::Given(Shape::Buffer),
        channels: (1 << count) - 1,
        data: Registers::new(File::Vector, data, Slot::size(Slot::run(0, count, halves.data)))?,
        addresses: vec![Registers::new(File::Vector, index, 1 + usize::from(by_lane))?],
        image: Registers::new(File::Scalar, 4 * resource, 4)?,
        sampler: None,
        unnormalized: false,
        halves,
        offsets: Offsets { by_lane, scalar: reader.source(scalar, Kind::B32, 1)?, immediate },
    };
    Some((BUFFER[names][number as usize % 8], instruction, length))
}

/// The fields that every image format has.
struct Common {
    number: u32,
    dimension: Dimension,
    channels: u32,
    data: u32,
    /// The first register of each part of the address. The last part that is needed has all the rest.
    addresses: Vec<u32>,
    image: u32,
    sampler: u32,
    unnormalized: u32,
    halves: Halves,
}

/// Images with several samples a texel are left out.
fn given(dimension: u32) -> Option<Dimension> {
    use Shape::*;
    let shapes = [Some(Line), Some(Plane), Some(Volume), Some(Cubes), Some(Lines), Some(Planes)];
    shapes.get(dimension as usize)?.map(Dimension::Given)
}

fn mimg(generation: Generation, fields: &mut Fields, rest: &[u8]) -> Option<Decoded> {
    let (more_words, dimension, unnormalized, number, sampler) = match generation {
        Gfx9 => {
            let dimension = Dimension::Described { has_layer: fields.take(14, 1) != 0 };
            (0, dimension, fields.take(12, 1), fields.take(18, 7), fields.take(53, 5))
        }
        Gfx10 => {
            (fields.take(1, 2), given(fields.take(3, 3))?, fields.take(12, 1), fields.take(18, 7), fields.take(53, 5))
        }
        _ => (fields.take(0, 1), given(fields.take(2, 3))?, fields.take(7, 1), fields.take(18, 8), fields.take(58, 5)),
    };
    let number = if generation == Gfx10 { fields.take(0, 1) << 7 | number } else { number };
    let [coordinates, data] = match generation {
        Gfx9 => [15, 63],
        Gfx10 => [62, 63],
        _ => [16, 17],
    }
    .map(|bit| fields.flag(bit));
    // Before RDNA, gradients have no width of their own.
    let halves = Halves { data, coordinates, gradients: coordinates && generation == Gfx9 };
    let more = rest.get(..4 * more_words as usize)?.iter().map(|&number| number.into());
    let addresses = [fields.take(32, 8)].into_iter().chain(more).collect();
    let (channels, data, image) = (fields.take(8, 4), fields.take(40, 8), 4 * fields.take(48, 5));
    let common =
        Common { number, dimension, channels, data, addresses, image, sampler: 4 * sampler, unnormalized, halves };
    common.finish(generation == Gfx11, 8 + 4 * more_words as u8)
}

fn vimage(samples: bool, fields: &mut Fields) -> Option<Decoded> {
    let mut addresses: Vec<u32> = [64, 72, 80, 88].map(|lowest| fields.take(lowest, 8)).into();
    let (unnormalized, sampler) = if samples { (fields.take(13, 1), fields.take(55, 9)) } else { (0, 0) };
    addresses.extend((!samples).then(|| fields.take(56, 8)));
    let (number, dimension, channels) = (fields.take(14, 8), given(fields.take(0, 3))?, fields.take(22, 4));
    let (data, image) = (fields.take(32, 8), fields.take(41, 9));
    let halves = Halves { data: fields.flag(5), coordinates: fields.flag(6), gradients: false };
    let common = Common { number, dimension, channels, data, addresses, image, sampler, unnormalized, halves };
    common.finish(true, 12).filter(|(_, instruction, _)| instruction.sampler.is_some() == samples)
}

impl Common {
    fn finish(self, is_recent: bool, length: u8) -> Option<Decoded> {
        let (mnemonic, action, _) = *IMAGE.iter().find(|row| row.2[usize::from(is_recent)] == self.number)?;
        let halves = Halves { gradients: self.halves.gradients || mnemonic.ends_with("_g16"), ..self.halves };
        let size = match self.dimension {
            Dimension::Given(shape) => Slot::size(action.address(halves, shape.axes(), shape.is_layered())),
            // The disassembler can't know either, and names the fewest.
            Dimension::Described { .. } => action.gradients(1).max(1),
        };
        let parts = &self.addresses[..self.addresses.len().min(size)];
        let part = |(index, &first): (usize, &u32)| {
            Registers::new(File::Vector, first, if index + 1 == parts.len() { size - index } else { 1 })
        };
        let count = self.channels.count_ones() as usize;
        let values = if action == Gather { 4 } else { count };
        let samples = matches!(action, Sample(_) | Gather);
        let instruction = ImageInstruction {
            action,
            dimension: self.dimension,
            channels: self.channels as u8,
            data: Registers::new(File::Vector, self.data, Slot::size(Slot::run(0, values, halves.data)))?,
            addresses: parts.iter().enumerate().map(part).collect::<Option<_>>()?,
            image: Registers::new(File::Scalar, self.image, 8)?,
            sampler: if samples { Some(Registers::new(File::Scalar, self.sampler, 4)?) } else { None },
            unnormalized: self.unnormalized != 0,
            halves,
            offsets: Offsets::default(),
        };
        (count == 1 || count > 1 && action != Gather).then_some((mnemonic, instruction, length))
    }
}
