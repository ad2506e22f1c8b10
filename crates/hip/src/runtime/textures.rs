//! Texture and surface objects. Each is a small allocation that holds descriptors, and its handle is their address.

use std::collections::BTreeMap;

use lanedb_wire::texture::{self, AddressMode, Channel, Format, Image, LARGEST_SIDE, Reading, Sampler, Shape};
use lanedb_wire::{Operation, Span};

use super::table::Handle;
use super::{Gpu, MemoryKind};
use crate::status::{Error, Result, require, valid};

/// What a texture's address and pitch in linear memory must be multiples of.
pub const TEXTURE_ALIGNMENT: u64 = 256;
/// The most texels of a texture in linear memory.
pub const LONGEST_BUFFER: u32 = i32::MAX as u32;

#[derive(Default)]
pub struct Textures {
    objects: BTreeMap<u64, Texture>,
    /// Where the device's copy is of each reference that `hipModuleGetTexRef` gave, by the address of the host's.
    pub references: BTreeMap<u64, u64>,
    /// The border colour of each reference, which its struct has no room for. As on ROCm, sampling doesn't use it.
    pub borders: BTreeMap<u64, [f32; 4]>,
}

/// What an object was made from.
#[derive(Clone, Copy)]
pub struct Texture {
    pub resource: Resource,
    pub sampling: Sampling,
    pub view: Option<View>,
}

#[derive(Clone, Copy)]
pub enum Resource {
    Array(Handle),
    Mipmapped(Handle),
    Linear { span: Span, format: Format },
    Pitched { address: u64, format: Format, width: u64, height: u64, pitch: u64 },
}

/// `hipTextureDesc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sampling {
    pub modes: [u32; 3],
    pub filter: u32,
    pub read_mode: u32,
    pub srgb: u32,
    pub border: [f32; 4],
    pub normalized: u32,
    pub mipmapping: Mipmapping,
}

/// The fields that `hipTextureDesc`, `HIP_TEXTURE_DESC` and `textureReference` have in the same order.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mipmapping {
    pub anisotropy: u32,
    pub filter: u32,
    pub bias: f32,
    pub range: [f32; 2],
}

/// `hipResourceViewDesc`, and the start of `HIP_RESOURCE_VIEW_DESC`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct View {
    format: u32,
    extent: [u64; 3],
    levels: [u32; 2],
    layers: [u32; 2],
}

impl View {
    fn apply(self, mut image: Image) -> Result<Image> {
        use Channel::*;
        if let Some(index) = self.format.checked_sub(1) {
            // The formats after these are compressed.
            let channel = *[U8, I8, U16, I16, U32, I32, F16, F32].get(index as usize / 3).ok_or(Error::NotSupported)?;
            let format = Format { channel, count: 1 << (index % 3) };
            valid(format.size() == image.format.size())?;
            image.format = format;
        }
        let fits = |[first, last]: [u32; 2], whole: [u32; 2]| first <= last && last <= whole[1];
        if image.levels[1] > 0 {
            image.levels = valid(fits(self.levels, image.levels)).map(|()| self.levels)?;
        }
        if image.shape.is_layered() {
            image.layers = valid(fits(self.layers, image.layers)).map(|()| self.layers)?;
        }
        Ok(image)
    }
}

impl Sampling {
    fn sampler(&self) -> Result<Sampler> {
        let Mipmapping { anisotropy, filter, bias, range } = self.mipmapping;
        valid(self.modes.iter().all(|&mode| mode < 4) && self.filter <= 1 && filter <= 1 && self.read_mode <= 1)?;
        require(anisotropy <= 1, Error::NotSupported)?;
        let normalized = self.normalized != 0;
        let modes = self.modes.map(|mode| match AddressMode::ALL[mode as usize] {
            AddressMode::Wrap | AddressMode::Mirror if !normalized => AddressMode::Clamp,
            mode => mode,
        });
        Ok(Sampler {
            modes,
            normalized,
            blends_texels: self.filter == 1,
            blends_levels: filter == 1,
            bias,
            level_range: range,
        })
    }

    fn reading(&self, format: Format) -> Reading {
        match (self.read_mode, self.srgb) {
            (0, _) => Reading::Element,
            (_, 1..) if format.channel == Channel::U8 => Reading::Srgb,
            _ => Reading::Normalized,
        }
    }
}

impl Gpu {
    /// Makes an object, of `kind` [`MemoryKind::Texture`] if the program is to destroy it.
    pub fn create_texture(&mut self, texture: Texture, kind: MemoryKind, device: u32) -> Result<u64> {
        self.require_images()?;
        let (mut image, sampler) = (self.image_of(texture.resource)?, texture.sampling.sampler()?);
        if let Some(view) = texture.view {
            valid(matches!(texture.resource, Resource::Array(_) | Resource::Mipmapped(_)))?;
            image = view.apply(image)?;
        }
        image.reading = texture.sampling.reading(image.format);
        valid(sampler.normalized || !matches!(texture.resource, Resource::Mipmapped(_)))?;
        let blends_slices = sampler.blends_texels && image.shape == Shape::Volume;
        require(!blends_slices || self.description()?.architecture != "gfx90a", Error::NotSupported)?;
        let bytes = texture::object(&image, &sampler);
        let address = self.allocate(bytes.len() as u64, kind, device, 0)?;
        self.textures.objects.insert(address, texture);
        self.run_at_once(device, Operation::Write { address, bytes }).map(|()| address)
    }

    fn image_of(&self, resource: Resource) -> Result<Image> {
        let (image, size) = match resource {
            Resource::Array(array) => return Ok(self.find_array(array, false, Error::InvalidValue)?.image),
            Resource::Mipmapped(array) => return Ok(self.find_array(array, true, Error::InvalidValue)?.image),
            Resource::Linear { span, format } => {
                let width = span.size / u64::from(format.size());
                valid((1..=LONGEST_BUFFER.into()).contains(&width))?;
                (Image::new(span.address, format, Shape::Buffer, [width as u32, 1, 1]), span.size)
            }
            Resource::Pitched { address, format, width, height, pitch } => {
                valid([width, height].iter().all(|side| (1..=LARGEST_SIDE.into()).contains(side)))?;
                let row = width * u64::from(format.size());
                valid((row..=u32::MAX.into()).contains(&pitch) && pitch.is_multiple_of(TEXTURE_ALIGNMENT))?;
                let image = Image::new(address, format, Shape::Plane, [width as u32, height as u32, 1]);
                (Image { pitch: pitch as u32, ..image }, pitch * (height - 1) + row)
            }
        };
        valid(image.address != 0 && image.address.is_multiple_of(TEXTURE_ALIGNMENT))?;
        if !self.is_allocated(image.address, size) {
            let span = Span { address: image.address, size };
            return Err(Error::InvalidValue.misuse("its memory is not within one live allocation", Some(span)));
        }
        Ok(image)
    }

    pub fn texture(&self, object: u64) -> Result<Texture> {
        valid(object != 0)?;
        let texture = self.textures.objects.get(&object).filter(|_| self.allocation(object).is_some());
        texture.copied().ok_or_else(|| Error::InvalidValue.misuse("the object was destroyed, or never created", None))
    }

    /// Destroys an object that no work is using.
    pub fn destroy_texture(&mut self, object: u64) -> Result {
        self.texture(object)?;
        self.textures.objects.remove(&object);
        self.free(object)
    }
}
