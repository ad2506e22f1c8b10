//! What an image has that a buffer lacks, and samplers.

use lanedb_hip::driver;
use lanedb_wire::Operation;
use lanedb_wire::texture::{self, AddressMode, Channel, Format, Image, Reading, Shape};
use opencl_sys::*;

use super::{Context, Handle, Kind, Ref, Region};
use crate::status::{Error, Result, require, valid};

const ORDERS: [(cl_channel_order, u32); 4] = [(CL_R, 1), (CL_RG, 2), (CL_RGBA, 4), (CL_BGRA, 4)];
const TYPES: [(cl_channel_type, Channel, Reading); 12] = [
    (CL_SNORM_INT8, Channel::I8, Reading::Normalized),
    (CL_SNORM_INT16, Channel::I16, Reading::Normalized),
    (CL_UNORM_INT8, Channel::U8, Reading::Normalized),
    (CL_UNORM_INT16, Channel::U16, Reading::Normalized),
    (CL_SIGNED_INT8, Channel::I8, Reading::Element),
    (CL_SIGNED_INT16, Channel::I16, Reading::Element),
    (CL_SIGNED_INT32, Channel::I32, Reading::Element),
    (CL_UNSIGNED_INT8, Channel::U8, Reading::Element),
    (CL_UNSIGNED_INT16, Channel::U16, Reading::Element),
    (CL_UNSIGNED_INT32, Channel::U32, Reading::Element),
    (CL_HALF_FLOAT, Channel::F16, Reading::Element),
    (CL_FLOAT, Channel::F32, Reading::Element),
];

/// The order and the type of each format that images may have.
pub fn formats() -> Vec<[u32; 2]> {
    let all = ORDERS.iter().flat_map(|&(order, _)| TYPES.map(|(kind, channel, _)| (order, kind, channel)));
    all.filter(|&(order, _, channel)| order != CL_BGRA || channel.size() == 1)
        .map(|(order, kind, _)| [order, kind])
        .collect()
}

/// How an image's bytes are texels. An array's layers are slices, even if it has one dimension.
pub struct Picture {
    pub kind: cl_mem_object_type,
    /// Its order and its type.
    pub format: [u32; 2],
    pub image: Image,
    /// The pitches of the memory that it is mapped to.
    pub mapped_pitches: [u64; 2],
    /// Where kernels find it described.
    pub descriptor: u64,
}

impl Picture {
    /// An image that has no memory yet.
    pub fn new(format: [u32; 2], description: &cl_image_desc) -> Result<Picture> {
        let [order, kind] = format;
        require(
            (CL_R..=CL_ABGR).contains(&order) && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&kind),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        )?;
        let (order, kind) = (ORDERS.iter().find(|it| it.0 == order), TYPES.iter().find(|it| it.0 == kind));
        let (&(_, count), &(_, channel, reading)) = order.zip(kind).ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
        let is_bgra = format[0] == CL_BGRA;
        require(!is_bgra || channel.size() == 1, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;

        let &cl_image_desc { image_width: width, image_height: height, image_array_size: layers, .. } = description;
        let (shape, extent) = match description.image_type {
            CL_MEM_OBJECT_IMAGE1D_BUFFER => (Shape::Buffer, [width, 1, 1]),
            CL_MEM_OBJECT_IMAGE1D => (Shape::Line, [width, 1, 1]),
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (Shape::Lines, [width, 1, layers]),
            CL_MEM_OBJECT_IMAGE2D => (Shape::Plane, [width, height, 1]),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (Shape::Planes, [width, height, layers]),
            CL_MEM_OBJECT_IMAGE3D => (Shape::Volume, [width, height, description.image_depth]),
            _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR.into()),
        };
        require(description.num_mip_levels == 0 && description.num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR)?;
        let widest = if shape == Shape::Buffer { Picture::LONGEST_BUFFER } else { texture::LARGEST_SIDE };
        let limits = [widest, texture::LARGEST_SIDE, texture::LARGEST_DEPTH];
        require((0..3).all(|axis| (1..=limits[axis] as usize).contains(&extent[axis])), CL_INVALID_IMAGE_SIZE)?;
        let image = Image {
            reading,
            is_bgra,
            ..Image::new(0, Format { channel, count }, shape, extent.map(|side| side as u32))
        };
        let mut picture =
            Picture { kind: description.image_type, format, image, mapped_pitches: [0; 2], descriptor: 0 };
        picture.mapped_pitches = picture.pitches();
        Ok(picture)
    }

    /// The most texels of an image that is a view of a buffer.
    pub const LONGEST_BUFFER: u32 = 1 << 27;

    /// Describes it to kernels as being at `address`.
    pub fn place(&mut self, address: u64, device: u32) -> Result {
        self.image.address = address;
        self.descriptor = describe(texture::object(&self.image, &texture::Sampler::default()), device)?;
        Ok(())
    }

    pub fn texel_size(&self) -> u64 {
        self.image.format.size().into()
    }

    /// Bytes a row, rows a slice, and slices.
    pub fn extent(&self) -> [u64; 3] {
        let [width, height, depth] = self.image.extent.map(u64::from);
        [width * self.texel_size(), height, depth]
    }

    /// From one row to the next, and from one slice to the next.
    pub fn pitches(&self) -> [u64; 2] {
        let [row, rows, _] = self.extent();
        [row, row * rows]
    }

    pub fn has_slices(&self) -> bool {
        self.image.shape == Shape::Volume || self.image.shape.is_layered()
    }

    /// The corner and the extent, in bytes, rows and slices, of a box that the program gives in texels.
    pub fn part(&self, mut origin: [u64; 3], mut extent: [u64; 3]) -> Result<[[u64; 3]; 2]> {
        if self.image.shape == Shape::Lines {
            origin.swap(1, 2);
            extent.swap(1, 2);
        }
        valid(!extent.contains(&0))?;
        if (0..3).any(|axis| origin[axis].saturating_add(extent[axis]) > self.image.extent[axis].into()) {
            return Err(Error::misuse(CL_INVALID_VALUE, "it runs past the edge of its image"));
        }
        Ok([origin, extent].map(|[x, y, z]| [x * self.texel_size(), y, z]))
    }

    /// Where such a box is.
    pub fn region(&self, origin: [u64; 3], extent: [u64; 3]) -> Result<Region> {
        let [origin, extent] = self.part(origin, extent)?;
        Region::new(self.image.address, origin, extent, self.pitches())
    }

    /// The texel that has this colour, whose channels are floats unless the image is read as integers.
    pub fn texel(&self, mut colour: [u32; 4]) -> Vec<u8> {
        if self.image.is_bgra {
            colour.swap(0, 2);
        }
        let Image { format: Format { channel, count }, reading, .. } = self.image;
        let bits = 8 * channel.size();
        let is_signed = matches!(channel, Channel::I8 | Channel::I16 | Channel::I32);
        let greatest = (1i64 << (bits - u32::from(is_signed))) - 1;
        let least = if is_signed { -greatest - 1 } else { 0 };
        let convert = |word: u32| match (channel, reading) {
            (Channel::F32, _) => word.into(),
            (Channel::F16, _) => driver::half_of(f32::from_bits(word)).into(),
            (_, Reading::Element) => {
                if is_signed { i64::from(word as i32) } else { word.into() }.clamp(least, greatest)
            }
            _ => ((f32::from_bits(word) * greatest as f32).round_ties_even() as i64).clamp(least, greatest),
        };
        let bytes = |word: u32| convert(word).to_le_bytes().into_iter().take(channel.size() as usize);
        colour.into_iter().take(count as usize).flat_map(bytes).collect()
    }
}

/// Puts a descriptor in device memory, and gives its address.
fn describe(bytes: Vec<u8>, device: u32) -> Result<u64> {
    let address = driver::allocate_internal(bytes.len() as u64, device)?;
    driver::run_at_once(device, Operation::Write { address, bytes })?;
    Ok(address)
}

pub struct Sampler {
    pub context: Ref<Context>,
    pub is_normalized: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    pub properties: Vec<u64>,
    /// Where kernels find it described.
    pub descriptor: u64,
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
    const NAME: &str = "sampler";

    fn destroy(&mut self, _: Handle) {
        driver::free_after_all_work(self.descriptor);
    }
}

impl Sampler {
    pub fn new(
        context: Ref<Context>,
        [normalized, addressing, filter]: [u32; 3],
        properties: Vec<u64>,
    ) -> Result<Sampler> {
        require(context.home().facts.has_images(), CL_INVALID_OPERATION)?;
        let mode = match addressing {
            CL_ADDRESS_NONE | CL_ADDRESS_CLAMP => AddressMode::Border,
            CL_ADDRESS_CLAMP_TO_EDGE => AddressMode::Clamp,
            CL_ADDRESS_REPEAT => AddressMode::Wrap,
            CL_ADDRESS_MIRRORED_REPEAT => AddressMode::Mirror,
            _ => return Err(CL_INVALID_VALUE.into()),
        };
        valid(matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR))?;
        let (normalized, blends_texels) = (normalized != 0, filter == CL_FILTER_LINEAR);
        let words = texture::Sampler { modes: [mode; 3], normalized, blends_texels, ..Default::default() }.to_words();
        let bytes = words.into_iter().chain([0; 4]).flat_map(u32::to_le_bytes).collect();
        let descriptor = describe(bytes, context.home().number)?;
        Ok(Sampler { context, is_normalized: normalized, addressing, filter, properties, descriptor })
    }
}
