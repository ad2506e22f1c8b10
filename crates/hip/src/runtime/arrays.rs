//! Arrays: device memory that is laid out as an image, and that the program reaches only by copies and textures.

use std::collections::BTreeMap;

use lanedb_wire::texture::{Channel, FACES, Format, Image, LARGEST_DEPTH, LARGEST_SIDE, Shape};

use super::table::Handle;
use super::{Gpu, MemoryKind, Side};
use crate::status::{Error, Result, require, valid};

const LAYERED: u32 = 1;
const SURFACE_LOAD_STORE: u32 = 2;
const CUBE_MAP: u32 = 4;
const TEXTURE_GATHER: u32 = 8;

/// The `hipArray_Format` and the `hipChannelFormatKind` of each of [`Channel::ALL`].
const CHANNEL_CODES: [(u32, u32); 8] = [(8, 0), (9, 0), (10, 0), (1, 1), (2, 1), (3, 1), (16, 2), (32, 2)];

/// `hipChannelFormatDesc`: the bits of each channel, and their kind.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ChannelFormat(pub [u32; 4], pub u32);

impl ChannelFormat {
    pub fn format(self) -> Result<Format> {
        let formats = Channel::ALL.into_iter().flat_map(|channel| [1, 2, 4].map(|count| Format { channel, count }));
        let matches = |&format: &Format| {
            let ChannelFormat(bits, kind) = format.into();
            (bits, kind) == (self.0, self.1)
        };
        formats.into_iter().find(matches).ok_or(Error::InvalidValue)
    }
}

impl From<Format> for ChannelFormat {
    fn from(Format { channel, count }: Format) -> ChannelFormat {
        let bits = [0, 1, 2, 3].map(|index| if index < count { 8 * channel.size() } else { 0 });
        ChannelFormat(bits, CHANNEL_CODES[channel as usize].1)
    }
}

/// A `hipArray_Format` and a number of channels.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DriverFormat(pub u32, pub u32);

impl DriverFormat {
    pub fn format(self) -> Result<Format> {
        let index = CHANNEL_CODES.iter().position(|codes| codes.0 == self.0).filter(|_| matches!(self.1, 1 | 2 | 4));
        Ok(Format { channel: Channel::ALL[index.ok_or(Error::InvalidValue)?], count: self.1 })
    }
}

impl From<Format> for DriverFormat {
    fn from(format: Format) -> DriverFormat {
        DriverFormat(CHANNEL_CODES[format.channel as usize].0, format.count)
    }
}

/// Arrays and mipmapped arrays.
#[derive(Default)]
pub struct Arrays(BTreeMap<Handle, Array>);

#[derive(Clone, Copy)]
pub struct Array {
    pub image: Image,
    /// As the program gave it, with 0 for the sides that it lacks.
    pub extent: [u64; 3],
    pub flags: u32,
    pub is_mipmapped: bool,
    /// The mipmapped array that it is a level of.
    parent: Option<Handle>,
}

/// What a handle points at, as HIP's headers show programs `hipMipmappedArray`, and before ROCm 6 `hipArray`.
#[repr(C)]
struct Visible {
    data: u64,
    channels: ChannelFormat,
    kind: u32,
    extent: [u32; 3],
    rest: [u32; 5],
}

impl Array {
    pub fn allows_surfaces(&self) -> bool {
        self.flags == 0 || self.flags & SURFACE_LOAD_STORE != 0
    }

    pub fn element_size(&self) -> u64 {
        self.image.format.size().into()
    }

    /// Bytes a row, rows a slice, and slices.
    pub fn bounds(&self) -> [u64; 3] {
        let [width, height, depth] = self.image.extent.map(u64::from);
        [width * self.element_size(), height, depth]
    }

    /// Where a box of it is, whose corner and extent count bytes, rows and slices.
    pub fn side(&self, corner: [u64; 3], extent: [u64; 3]) -> Result<Side> {
        let bounds = self.bounds();
        if (0..3).any(|axis| corner[axis].saturating_add(extent[axis]) > bounds[axis]) {
            return Err(Error::InvalidValue.misuse("it runs past the edge of its array", None));
        }
        Ok(Side::rows(self.image.address, bounds[0], bounds[1]).from(corner))
    }
}

fn shape_of([width, height, depth]: [u64; 3], flags: u32) -> Result<Shape> {
    valid(flags & !(LAYERED | SURFACE_LOAD_STORE | CUBE_MAP | TEXTURE_GATHER) == 0)?;
    valid(width > 0 && width.max(height) <= LARGEST_SIDE.into() && depth <= LARGEST_DEPTH.into())?;
    let shape = match (height > 0, depth > 0, flags & LAYERED != 0) {
        (_, _, is_layered) if flags & CUBE_MAP != 0 => {
            let cubes = depth / u64::from(FACES);
            valid(width == height && depth.is_multiple_of(FACES.into()) && (cubes == 1 || cubes > 1 && is_layered))?;
            Shape::Cubes
        }
        (false, false, false) => Shape::Line,
        (true, false, false) => Shape::Plane,
        (true, true, false) => Shape::Volume,
        (false, true, true) => Shape::Lines,
        (true, true, true) => Shape::Planes,
        _ => return Err(Error::InvalidValue),
    };
    valid(flags & TEXTURE_GATHER == 0 || shape == Shape::Plane).map(|()| shape)
}

impl Gpu {
    /// Fails as ROCm does on a chip with no texture units.
    pub fn require_images(&mut self) -> Result {
        require(self.description()?.has_images(), Error::NotSupported)
    }

    /// Makes an array, which is mipmapped if it is given a number of `levels`.
    pub fn create_array(
        &mut self,
        format: Format,
        extent: [u64; 3],
        flags: u32,
        levels: Option<u32>,
        device: u32,
    ) -> Result<Handle> {
        self.forbid_in_capture(None)?;
        let shape = shape_of(extent, flags)?;
        self.require_images()?;
        let mut image = Image::new(0, format, shape, extent.map(|side| side.max(1) as u32));
        image.levels[1] = levels.unwrap_or(1).saturating_sub(1);
        valid(image.extent[..shape.axes()].iter().any(|side| side.ilog2() >= image.levels[1]))?;
        image.address = self.allocate(image.level(image.levels[1]).end(), MemoryKind::Array, device, 0)?;
        Ok(self.add_array(Array { image, extent, flags, is_mipmapped: levels.is_some(), parent: None }))
    }

    fn add_array(&mut self, array: Array) -> Handle {
        let Array { image, extent, flags, .. } = array;
        let DriverFormat(code, count) = image.format.into();
        let rest =
            if array.is_mipmapped { [0, image.levels[1], flags, code, count] } else { [code, count, 0, 0, flags] };
        let extent = extent.map(|side| side as u32);
        let visible = Visible { data: image.address, channels: image.format.into(), kind: 0, extent, rest };
        // It is never freed, so that no other array gets its handle.
        let handle = Box::into_raw(Box::new(visible)) as Handle;
        self.arrays.0.insert(handle, array);
        handle
    }

    pub fn is_array(&self, handle: Handle) -> bool {
        self.arrays.0.contains_key(&handle)
    }

    pub fn array(&self, handle: Handle) -> Result<Array> {
        self.find_array(handle, false, Error::InvalidHandle)
    }

    /// The array or the mipmapped array with this handle, or else `error`.
    pub fn find_array(&self, handle: Handle, is_mipmapped: bool, error: Error) -> Result<Array> {
        require(handle != 0, error)?;
        let array = self.arrays.0.get(&handle).filter(|array| array.is_mipmapped == is_mipmapped);
        array.copied().ok_or_else(|| error.misuse("the array was freed, or never allocated", None))
    }

    /// An array that is one level of a mipmapped one, and lasts as long.
    pub fn array_level(&mut self, handle: Handle, number: u32) -> Result<Handle> {
        let whole = self.find_array(handle, true, Error::InvalidHandle)?;
        valid(number <= whole.image.levels[1])?;
        let level = whole.image.level(number);
        let is_it = |array: &Array| array.parent == Some(handle) && array.image.address == level.address;
        if let Some((&known, _)) = self.arrays.0.iter().find(|(_, array)| is_it(array)) {
            return Ok(known);
        }
        let image = Image::new(level.address, whole.image.format, whole.image.shape, level.extent);
        let extent = [0, 1, 2].map(|axis| whole.extent[axis].min(level.extent[axis].into()));
        Ok(self.add_array(Array { image, extent, is_mipmapped: false, parent: Some(handle), ..whole }))
    }

    /// Frees an array that no work is using.
    pub fn destroy_array(&mut self, handle: Handle) -> Result {
        let array = self.arrays.0.remove(&handle).ok_or(Error::InvalidValue)?;
        if array.is_mipmapped {
            self.arrays.0.retain(|_, level| level.parent != Some(handle));
        }
        if array.parent.is_some() { Ok(()) } else { self.free(array.image.address) }
    }

    /// Forgets the arrays whose memory has been freed.
    pub(super) fn prune_arrays(&mut self) {
        let mut arrays = std::mem::take(&mut self.arrays);
        arrays.0.retain(|_, array| self.allocation(array.image.address).is_some());
        self.arrays = arrays;
    }
}
