//! The deprecated texture references: variables that hold a sampler's settings, and once bound a texture object.

use lanedb_wire::Span;

use super::array::{Descriptor, array};
use super::current_device;
use super::texture::{destroy, from_flags, texture, to_flags};
use crate::ffi::{In, Out, Text};
use crate::runtime::{
    ChannelFormat, DriverFormat, Gpu, Handle, MemoryKind, Mipmapping, NULL_STREAM, Resource, Sampling,
    TEXTURE_ALIGNMENT, Texture, Work, with,
};
use crate::status::{Error, Result, valid};

/// `HIP_TRSA_OVERRIDE_FORMAT`.
const OVERRIDE_FORMAT: u32 = 1;
/// The size that `hipBindTexture` is given when the program gives none.
const WHOLE: u64 = u32::MAX as u64;

/// `textureReference`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Reference {
    normalized: u32,
    read_mode: u32,
    filter: u32,
    modes: [u32; 3],
    channels: ChannelFormat,
    srgb: u32,
    mipmapping: Mipmapping,
    object: u64,
    count: u32,
    format: u32,
}

fn change(reference: &Out<Reference>, change: impl FnOnce(&mut Reference)) -> Result {
    let mut value = reference.get()?;
    with(Gpu::require_images)?;
    change(&mut value);
    reference.set(value)
}

fn read(reference: &Out<Reference>) -> Result<Reference> {
    reference.get().and_then(|value| with(Gpu::require_images).map(|()| value))
}

/// Gives a reference a new object, in the host's copy and in the device's. With no `resource` it gets none.
fn bind(reference: &Out<Reference>, resource: Option<Resource>) -> Result {
    let old = read(reference)?;
    let Reference { normalized, read_mode, filter, modes, srgb, mipmapping, .. } = old;
    // The constructor of `texture<...>` leaves the mipmap filter unset.
    let mipmapping = Mipmapping { filter: (mipmapping.filter == 1).into(), ..mipmapping };
    let sampling = Sampling { modes, filter, read_mode, srgb, border: [0.0; 4], normalized, mipmapping };
    with(|gpu| {
        let on_device = match gpu.textures.references.get(&reference.address()) {
            Some(&address) => address,
            None => gpu.variable(reference.address(), current_device())?.address,
        };
        let create = |resource| {
            gpu.create_texture(Texture { resource, sampling, view: None }, MemoryKind::Internal, current_device())
        };
        let object = resource.map_or(Ok(0), create)?;
        reference.set(Reference { object, ..old })?;
        let field = on_device + std::mem::offset_of!(Reference, object) as u64;
        gpu.submit(NULL_STREAM, Work::Write(field, object.to_le_bytes().to_vec()))?;
        gpu.await_stream(NULL_STREAM)
    })?;
    // A reset of the device has destroyed it already.
    if with(|gpu| Ok(gpu.allocation(old.object).is_some()))? { destroy(old.object) } else { Ok(()) }
}

/// Rounds an address down to where a texture may start. A program that isn't told by how much must need none.
fn aligned(address: u64, offset: &Out<u64>) -> Result<u64> {
    let excess = address % TEXTURE_ALIGNMENT;
    offset.offer(excess);
    valid(excess == 0 || !offset.is_null()).map(|()| address - excess)
}

fn linear(offset: &Out<u64>, address: u64, size: u64, format: lanedb_wire::texture::Format) -> Result<Resource> {
    let start = aligned(address, offset)?;
    let rest = with(|gpu| Ok(gpu.allocation(address).map_or(size, |it| it.span.address + it.span.size - address)))?;
    let size = (address - start).saturating_add(if size == WHOLE { rest } else { size });
    Ok(Resource::Linear { span: Span { address: start, size }, format })
}

fn bound(reference: &Out<Reference>) -> Result<Resource> {
    Ok(texture(read(reference)?.object)?.resource)
}

exports! {
    fn hipGetTextureReference(out: Out<u64>, symbol: u64) {
        with(Gpu::require_images).and(valid(symbol != 0)).and_then(|()| out.set(symbol))
    }

    fn hipModuleGetTexRef(out: Out<u64>, module: Handle, name: Text) {
        out.fill(|| with(|gpu| {
            gpu.require_images()?;
            let variable = gpu.module_variable(module, &name.get()?.to_string_lossy())?;
            valid(variable.size == size_of::<Reference>() as u64)?;
            let known = gpu.textures.references.iter().find(|(_, address)| **address == variable.address);
            // As on ROCm, it starts as one channel of floats. The program may keep it for ever.
            let new =
                || Box::into_raw(Box::new(Reference { read_mode: 1, count: 1, format: 0x20, ..Reference::default() }));
            let host = known.map_or_else(|| new() as u64, |(&host, _)| host);
            gpu.textures.references.insert(host, variable.address);
            Ok(host)
        }))
    }

    fn hipBindTexture(
        offset: Out<u64>, reference: Out<Reference>, address: u64, channels: In<ChannelFormat>, size: u64
    ) {
        bind(&reference, Some(linear(&offset, address, size, channels.get()?.format()?)?))
    }

    fn hipBindTexture2D(
        offset: Out<u64>, reference: Out<Reference>, address: u64, channels: In<ChannelFormat>,
        width: u64, height: u64, pitch: u64,
    ) {
        let (start, format) = (aligned(address, &offset)?, channels.get()?.format()?);
        let width = width.saturating_add((address - start) / u64::from(format.size()));
        bind(&reference, Some(Resource::Pitched { address: start, format, width, height, pitch }))
    }

    fn hipBindTextureToArray(reference: Out<Reference>, array: Handle, channels: In<ChannelFormat>) {
        channels.get().and_then(|_| bind(&reference, Some(Resource::Array(array))))
    }

    fn hipBindTextureToMipmappedArray(reference: Out<Reference>, array: Handle, channels: In<ChannelFormat>) {
        channels.get().and_then(|_| bind(&reference, Some(Resource::Mipmapped(array))))
    }

    fn hipUnbindTexture(reference: Out<Reference>) {
        bind(&reference, None)
    }

    /// As on ROCm, only the call that binds tells of an offset.
    fn hipGetTextureAlignmentOffset(out: Out<u64>, reference: Out<Reference>) {
        read(&reference).and_then(|_| out.set(0))
    }

    fn hipTexRefSetAddress(offset: Out<u64>, reference: Out<Reference>, address: u64, size: u64) {
        let Reference { format, count, .. } = read(&reference)?;
        bind(&reference, Some(linear(&offset, address, size, DriverFormat(format, count).format()?)?))
    }

    fn hipTexRefSetAddress2D(reference: Out<Reference>, descriptor: In<Descriptor>, address: u64, pitch: u64) {
        let Descriptor([width, height], format) = descriptor.get()?;
        bind(&reference, Some(Resource::Pitched { address, format: format.format()?, width, height, pitch }))
    }

    fn hipTexRefSetArray(reference: Out<Reference>, handle: Handle, flags: u32) {
        valid(handle != 0 && flags == OVERRIDE_FORMAT)?;
        let DriverFormat(format, count) = array(handle)?.image.format.into();
        change(&reference, |it| (it.format, it.count) = (format, count))?;
        bind(&reference, Some(Resource::Array(handle)))
    }

    fn hipTexRefSetMipmappedArray(reference: Out<Reference>, array: Handle, flags: u32) {
        valid(flags == OVERRIDE_FORMAT).and_then(|()| bind(&reference, Some(Resource::Mipmapped(array))))
    }

    fn hipTexRefGetAddress(out: Out<u64>, reference: Out<Reference>) {
        match bound(&reference)? {
            Resource::Linear { span: Span { address, .. }, .. } | Resource::Pitched { address, .. } => out.set(address),
            _ => Err(Error::InvalidValue),
        }
    }

    fn hipTexRefGetArray(out: Out<Handle>, reference: Out<Reference>) {
        if let Resource::Array(array) = bound(&reference)? { out.set(array) } else { Err(Error::InvalidValue) }
    }

    fn hipTexRefGetMipMappedArray(out: Out<Handle>, reference: Out<Reference>) {
        if let Resource::Mipmapped(array) = bound(&reference)? { out.set(array) } else { Err(Error::InvalidValue) }
    }

    fn hipTexRefSetAddressMode(reference: Out<Reference>, axis: u32, mode: u32) {
        valid(axis < 3).and_then(|()| change(&reference, |it| it.modes[axis as usize] = mode))
    }

    fn hipTexRefGetAddressMode(out: Out<u32>, reference: Out<Reference>, axis: u32) {
        out.set(*read(&reference)?.modes.get(axis as usize).ok_or(Error::InvalidValue)?)
    }

    fn hipTexRefSetBorderColor(reference: Out<Reference>, colour: In<[f32; 4]>) {
        let colour = colour.get().and_then(|colour| read(&reference).map(|_| colour))?;
        with(|gpu| Ok(gpu.textures.borders.insert(reference.address(), colour))).map(drop)
    }

    fn hipTexRefGetBorderColor(out: Out<[f32; 4]>, reference: Out<Reference>) {
        let colour = || with(|gpu| Ok(gpu.textures.borders.get(&reference.address()).copied().unwrap_or_default()));
        out.fill(|| read(&reference).and_then(|_| colour()))
    }

    fn hipTexRefSetFilterMode(reference: Out<Reference>, filter: u32) {
        change(&reference, |it| it.filter = filter)
    }

    fn hipTexRefGetFilterMode(out: Out<u32>, reference: Out<Reference>) {
        out.set(read(&reference)?.filter)
    }

    fn hipTexRefSetFlags(reference: Out<Reference>, flags: u32) {
        change(&reference, |it| [it.read_mode, it.normalized, it.srgb] = from_flags(flags))
    }

    fn hipTexRefGetFlags(out: Out<u32>, reference: Out<Reference>) {
        let Reference { read_mode, normalized, srgb, .. } = read(&reference)?;
        out.set(to_flags(read_mode, normalized, srgb))
    }

    fn hipTexRefSetFormat(reference: Out<Reference>, format: u32, count: u32) {
        change(&reference, |it| (it.format, it.count) = (format, count))
    }

    fn hipTexRefGetFormat(format: Out<u32>, count: Out<u32>, reference: Out<Reference>) {
        let value = read(&reference)?;
        format.set(value.format).and(count.set(value.count))
    }

    fn hipTexRefSetMaxAnisotropy(reference: Out<Reference>, anisotropy: u32) {
        change(&reference, |it| it.mipmapping.anisotropy = anisotropy)
    }

    fn hipTexRefGetMaxAnisotropy(out: Out<u32>, reference: Out<Reference>) {
        out.set(read(&reference)?.mipmapping.anisotropy)
    }

    fn hipTexRefSetMipmapFilterMode(reference: Out<Reference>, filter: u32) {
        change(&reference, |it| it.mipmapping.filter = filter)
    }

    fn hipTexRefGetMipmapFilterMode(out: Out<u32>, reference: Out<Reference>) {
        out.set(read(&reference)?.mipmapping.filter)
    }

    fn hipTexRefSetMipmapLevelBias(reference: Out<Reference>, bias: f32) {
        change(&reference, |it| it.mipmapping.bias = bias)
    }

    fn hipTexRefGetMipmapLevelBias(out: Out<f32>, reference: Out<Reference>) {
        out.set(read(&reference)?.mipmapping.bias)
    }

    fn hipTexRefSetMipmapLevelClamp(reference: Out<Reference>, least: f32, greatest: f32) {
        change(&reference, |it| it.mipmapping.range = [least, greatest])
    }

    fn hipTexRefGetMipmapLevelClamp(least: Out<f32>, greatest: Out<f32>, reference: Out<Reference>) {
        let range = read(&reference)?.mipmapping.range;
        least.set(range[0]).and(greatest.set(range[1]))
    }
}
