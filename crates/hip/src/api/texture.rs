//! Texture and surface objects, as the runtime's and the driver's structs describe them.

use lanedb_wire::Span;

use super::current_device;
use crate::ffi::{In, Out};
use crate::runtime::{
    ChannelFormat, DriverFormat, MemoryKind, Mipmapping, Resource, Sampling, Texture, View, finish_all, with,
};
use crate::status::{Error, Result, valid};

/// The flags of `HIP_TEXTURE_DESC` and `hipTexRefSetFlags`.
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const SRGB: u32 = 0x10;

/// `hipResourceDesc`, or with a [`DriverFormat`] the start of `HIP_RESOURCE_DESC`. Its union's members begin alike.
#[repr(C)]
struct ResourceDescription<F> {
    kind: u32,
    /// An array or an address.
    memory: u64,
    format: F,
    /// A size, or a width, a height and a pitch.
    sizes: [u64; 3],
}

impl<F: From<lanedb_wire::texture::Format>> ResourceDescription<F> {
    fn read(self, format: fn(F) -> Result<lanedb_wire::texture::Format>) -> Result<Resource> {
        let (address, [width, height, pitch]) = (self.memory, self.sizes);
        Ok(match self.kind {
            0 => Resource::Array(address),
            1 => Resource::Mipmapped(address),
            2 => Resource::Linear { span: Span { address, size: width }, format: format(self.format)? },
            3 => Resource::Pitched { address, format: format(self.format)?, width, height, pitch },
            _ => return Err(Error::InvalidValue),
        })
    }

    fn describe(resource: Resource, none: F) -> Self {
        let (kind, memory, format, sizes) = match resource {
            Resource::Array(array) => (0, array, none, [0; 3]),
            Resource::Mipmapped(array) => (1, array, none, [0; 3]),
            Resource::Linear { span, format } => (2, span.address, format.into(), [span.size, 0, 0]),
            Resource::Pitched { address, format, width, height, pitch } => {
                (3, address, format.into(), [width, height, pitch])
            }
        };
        ResourceDescription { kind, memory, format, sizes }
    }
}

/// The start of `HIP_TEXTURE_DESC`.
#[repr(C)]
struct DriverSampling {
    modes: [u32; 3],
    filter: u32,
    flags: u32,
    mipmapping: Mipmapping,
    border: [f32; 4],
}

/// The read mode, whether coordinates are normalized, and whether colours are sRGB.
pub fn from_flags(flags: u32) -> [u32; 3] {
    [flags & READ_AS_INTEGER == 0, flags & NORMALIZED_COORDINATES != 0, flags & SRGB != 0].map(u32::from)
}

pub fn to_flags(read_mode: u32, normalized: u32, srgb: u32) -> u32 {
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    flag(read_mode == 0, READ_AS_INTEGER) | flag(normalized != 0, NORMALIZED_COORDINATES) | flag(srgb != 0, SRGB)
}

fn create(out: &Out<u64>, resource: Resource, sampling: Sampling, view: In<View>) -> Result {
    let texture = Texture { resource, sampling, view: view.get().ok() };
    out.fill(|| with(|gpu| gpu.create_texture(texture, MemoryKind::Texture, current_device())))
}

/// As freeing memory does, it waits for every device.
pub fn destroy(object: u64) -> Result {
    if object == 0 {
        return Ok(());
    }
    texture(object).and_then(|_| finish_all()).and_then(|()| with(|gpu| gpu.destroy_texture(object)))
}

pub fn texture(object: u64) -> Result<Texture> {
    with(|gpu| gpu.texture(object))
}

exports! {
    fn hipCreateTextureObject(
        out: Out<u64>, resource: In<ResourceDescription<ChannelFormat>>, sampling: In<Sampling>, view: In<View>,
    ) {
        create(&out, resource.get()?.read(ChannelFormat::format)?, sampling.get()?, view)
    }

    fn hipTexObjectCreate(
        out: Out<u64>, resource: In<ResourceDescription<DriverFormat>>, sampling: In<DriverSampling>, view: In<View>,
    ) {
        let DriverSampling { modes, filter, flags, mipmapping, border } = sampling.get()?;
        let [read_mode, normalized, srgb] = from_flags(flags);
        let sampling = Sampling { modes, filter, read_mode, srgb, border, normalized, mipmapping };
        create(&out, resource.get()?.read(DriverFormat::format)?, sampling, view)
    }

    fn hipCreateSurfaceObject & _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc(
        out: Out<u64>, resource: In<ResourceDescription<ChannelFormat>>,
    ) {
        let resource = resource.get()?.read(ChannelFormat::format)?;
        let Resource::Array(array) = resource else { return Err(Error::InvalidValue) };
        let found = with(|gpu| gpu.require_images().and(gpu.find_array(array, false, Error::InvalidValue)))?;
        valid(found.allows_surfaces())?;
        create(&out, resource, Sampling::default(), In::NULL)
    }

    fn hipDestroyTextureObject
        & hipTexObjectDestroy
        & hipDestroySurfaceObject
        & _Z23hipDestroySurfaceObjectP13__hip_surface(object: u64) {
        destroy(object)
    }

    fn hipGetTextureObjectResourceDesc(out: Out<ResourceDescription<ChannelFormat>>, object: u64) {
        out.set(ResourceDescription::describe(texture(object)?.resource, ChannelFormat::default()))
    }

    fn hipTexObjectGetResourceDesc(out: Out<ResourceDescription<DriverFormat>>, object: u64) {
        out.set(ResourceDescription::describe(texture(object)?.resource, DriverFormat(0, 0)))
    }

    fn hipGetTextureObjectResourceViewDesc & hipTexObjectGetResourceViewDesc(out: Out<View>, object: u64) {
        out.set(texture(object)?.view.unwrap_or_default())
    }

    fn hipGetTextureObjectTextureDesc(out: Out<Sampling>, object: u64) {
        out.set(texture(object)?.sampling)
    }

    fn hipTexObjectGetTextureDesc(out: Out<DriverSampling>, object: u64) {
        let Sampling { modes, filter, read_mode, srgb, border, normalized, mipmapping } = texture(object)?.sampling;
        out.set(DriverSampling { modes, filter, flags: to_flags(read_mode, normalized, srgb), mipmapping, border })
    }
}
