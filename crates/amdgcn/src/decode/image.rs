//! The formats MIMG, VIMAGE and VSAMPLE, and buffer instructions that convert a format.
//!
//! These are the instructions and modifiers that AMD's device library uses for textures and surfaces. The rest are
//! left to be refused.

use lanedb_texture::Shape;

use crate::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::Subtarget;
use crate::execute::instruction::ImageAction::{Gather, Load, Sample, Store};
use crate::execute::instruction::{Detail, Dimension, File, ImageAction, ImageInstruction, Registers};

/// Each instruction with its number before RDNA 3, and since.
const IMAGE: [(&str, ImageAction, [u32; 2]); 9] = [
    ("image_load", Load { has_level: false }, [0x00, 0x00]),
    ("image_load_mip", Load { has_level: true }, [0x01, 0x01]),
    ("image_store", Store { has_level: false }, [0x08, 0x06]),
    ("image_store_mip", Store { has_level: true }, [0x09, 0x07]),
    // A compute kernel has no neighbours to take gradients from.
    ("image_sample", Sample(Detail::Zero), [0x20, 0x1b]),
    ("image_sample_d", Sample(Detail::Gradients), [0x22, 0x1c]),
    ("image_sample_l", Sample(Detail::Level), [0x24, 0x1d]),
    ("image_sample_lz", Sample(Detail::Zero), [0x27, 0x1f]),
    ("image_gather4_lz", Gather, [0x47, 0x32]),
];

/// By number, on every chip.
const BUFFER: [&str; 8] = [
    "buffer_load_format_x",
    "buffer_load_format_xy",
    "buffer_load_format_xyz",
    "buffer_load_format_xyzw",
    "buffer_store_format_x",
    "buffer_store_format_xy",
    "buffer_store_format_xyz",
    "buffer_store_format_xyzw",
];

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
}

/// The instruction at the start of `bytes`, if it is one of these.
pub(super) fn decode(subtarget: Subtarget, bytes: &[u8]) -> Option<Decoded> {
    let (generation, has_images) = (subtarget.generation(), !subtarget.architecture.is_gfx94());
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
        _ if is_buffer => buffer(generation, &mut fields),
        Gfx12 => vimage(format == 0x39, &mut fields),
        _ => mimg(generation, &mut fields, rest),
    };
    decoded.filter(|_| fields.0 == 0)
}

fn buffer(generation: Generation, fields: &mut Fields) -> Option<Decoded> {
    // The index is the whole address, so the scalar offset must be the constant 0 or the null register.
    let (number, indexed, has_no_offset, data, index, resource, length) = match generation {
        Gfx12 => {
            let (number, indexed, offset) = (fields.take(14, 8), fields.take(63, 1), fields.take(0, 7));
            // Only a typed instruction reads its format.
            fields.take(55, 7);
            (number, indexed, offset == 0x7c, fields.take(32, 8), fields.take(64, 8), fields.take(41, 9), 12)
        }
        _ => {
            let (number, indexed) = (fields.take(18, 8), fields.take(if generation == Gfx11 { 55 } else { 13 }, 1));
            let has_no_offset = fields.take(56, 8) == 0x80;
            (number, indexed, has_no_offset, fields.take(40, 8), fields.take(32, 8), 4 * fields.take(48, 5), 8)
        }
    };
    let mnemonic = BUFFER.get(number as usize).filter(|_| indexed == 1 && has_no_offset)?;
    let instruction = ImageInstruction {
        action: if number < 4 { Load { has_level: false } } else { Store { has_level: false } },
        dimension: Dimension::Given(Shape::Buffer),
        channels: (2 << (number % 4)) - 1,
        data: Registers::new(File::Vector, data, number as usize % 4 + 1)?,
        addresses: vec![Registers::new(File::Vector, index, 1)?],
        image: Registers::new(File::Scalar, resource, 4)?,
        sampler: None,
        unnormalized: false,
    };
    Some((mnemonic, instruction, length))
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
}

/// Cubes and images with several samples a texel are left out.
fn given(dimension: u32) -> Option<Dimension> {
    use Shape::*;
    let shapes = [Some(Line), Some(Plane), Some(Volume), None, Some(Lines), Some(Planes)];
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
    let more = rest.get(..4 * more_words as usize)?.iter().map(|&number| number.into());
    let addresses = [fields.take(32, 8)].into_iter().chain(more).collect();
    let (channels, data, image) = (fields.take(8, 4), fields.take(40, 8), 4 * fields.take(48, 5));
    let common = Common { number, dimension, channels, data, addresses, image, sampler: 4 * sampler, unnormalized };
    common.finish(generation == Gfx11, 8 + 4 * more_words as u8)
}

fn vimage(samples: bool, fields: &mut Fields) -> Option<Decoded> {
    let mut addresses: Vec<u32> = [64, 72, 80, 88].map(|lowest| fields.take(lowest, 8)).into();
    let (unnormalized, sampler) = if samples { (fields.take(13, 1), fields.take(55, 9)) } else { (0, 0) };
    addresses.extend((!samples).then(|| fields.take(56, 8)));
    let (number, dimension, channels) = (fields.take(14, 8), given(fields.take(0, 3))?, fields.take(22, 4));
    let (data, image) = (fields.take(32, 8), fields.take(41, 9));
    let common = Common { number, dimension, channels, data, addresses, image, sampler, unnormalized };
    common.finish(true, 12).filter(|(_, instruction, _)| instruction.sampler.is_some() == samples)
}

impl Common {
    fn finish(self, is_recent: bool, length: u8) -> Option<Decoded> {
        let (mnemonic, action, _) = *IMAGE.iter().find(|row| row.2[usize::from(is_recent)] == self.number)?;
        let size = match self.dimension {
            Dimension::Given(shape) => action.address_size(shape.axes(), shape.is_layered()),
            // The disassembler can't know either, and names the fewest.
            Dimension::Described { .. } => action.gradients(1).max(1),
        };
        let parts = &self.addresses[..self.addresses.len().min(size)];
        let part = |(index, &first): (usize, &u32)| {
            Registers::new(File::Vector, first, if index + 1 == parts.len() { size - index } else { 1 })
        };
        let count = self.channels.count_ones() as usize;
        let samples = matches!(action, Sample(_) | Gather);
        let instruction = ImageInstruction {
            action,
            dimension: self.dimension,
            channels: self.channels as u8,
            data: Registers::new(File::Vector, self.data, if action == Gather { 4 } else { count })?,
            addresses: parts.iter().enumerate().map(part).collect::<Option<_>>()?,
            image: Registers::new(File::Scalar, self.image, 8)?,
            sampler: if samples { Some(Registers::new(File::Scalar, self.sampler, 4)?) } else { None },
            unnormalized: self.unnormalized != 0,
        };
        (count == 1 || count > 1 && action != Gather).then_some((mnemonic, instruction, length))
    }
}
