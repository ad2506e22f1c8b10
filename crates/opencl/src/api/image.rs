//! Images and samplers.

use lanedb_hip::driver::{In, Out};
use opencl_sys::*;

use super::buffer::memory_properties;
use crate::call::{give_list, pairs, properties};
use crate::objects::{Context, Handle, Memory, Picture, Region, Sampler, create, formats, get, release, retain};
use crate::status::{Error, Result, require, valid};

fn create_image(
    context: Handle,
    list: In<u64>,
    flags: u64,
    format: In<[u32; 2]>,
    description: Option<cl_image_desc>,
    host: u64,
) -> Result<Handle> {
    let (context, properties) = (get::<Context>(context)?, memory_properties(list)?);
    require(context.home().facts.has_images(), CL_INVALID_OPERATION)?;
    Memory::check_flags(flags, host)?;
    let format = format.get().map_err(|_| CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let description = description.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    // Two-dimensional images from buffers are an optional feature.
    require(description.image_type != CL_MEM_OBJECT_IMAGE2D || description.buffer.is_null(), CL_INVALID_OPERATION)?;
    let mut picture = Picture::new(format, &description)?;
    let (extent, device) = (picture.extent(), context.home().number);
    let slice_pitch = if picture.has_slices() { description.image_slice_pitch } else { 0 };
    let pitches = [description.image_row_pitch as u64, slice_pitch as u64];
    let is_view = picture.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
    require(
        is_view != description.buffer.is_null() && (host != 0 || is_view || pitches == [0; 2]),
        CL_INVALID_IMAGE_DESCRIPTOR,
    )?;
    require(pitches[0].is_multiple_of(picture.texel_size()), CL_INVALID_IMAGE_DESCRIPTOR)?;

    let mut memory = if is_view {
        let buffer =
            get::<Memory>(description.buffer as Handle).ok().filter(|it| it.picture.is_none() && it.size >= extent[0]);
        Memory::part_of(buffer.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?, flags, 0, extent[0])?
    } else {
        let contents = (host != 0).then(|| Region::new(host, [0; 3], extent, pitches)).transpose();
        let contents = contents.map_err(|_| Error::from(CL_INVALID_IMAGE_DESCRIPTOR))?;
        if let Some(Region { place, .. }) = contents.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0) {
            picture.mapped_pitches = [place.row_pitch, place.slice_pitch];
        }
        Memory::allocate(context, flags, extent, contents)?
    };
    picture.place(memory.address, device)?;
    (memory.picture, memory.properties) = (Some(picture), properties);
    Ok(create(memory).handle)
}

/// What the calls of OpenCL 1.1 describe.
fn describe(
    image_type: cl_mem_object_type,
    [width, height, depth]: [usize; 3],
    [row, slice]: [usize; 2],
) -> Option<cl_image_desc> {
    Some(cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: 0,
        image_row_pitch: row,
        image_slice_pitch: slice,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    })
}

creators! {
    fn clCreateImage(context: Handle, flags: u64, format: In<[u32; 2]>, description: In<cl_image_desc>, host: u64) {
        create_image(context, In::NULL, flags, format, description.get().ok(), host)
    }

    fn clCreateImageWithProperties(
        context: Handle, list: In<u64>, flags: u64, format: In<[u32; 2]>, description: In<cl_image_desc>, host: u64,
    ) {
        create_image(context, list, flags, format, description.get().ok(), host)
    }

    fn clCreateImage2D(
        context: Handle, flags: u64, format: In<[u32; 2]>, width: usize, height: usize, pitch: usize, host: u64,
    ) {
        let description = describe(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [pitch, 0]);
        create_image(context, In::NULL, flags, format, description, host)
    }

    fn clCreateImage3D(
        context: Handle, flags: u64, format: In<[u32; 2]>, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: u64,
    ) {
        let description = describe(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
        create_image(context, In::NULL, flags, format, description, host)
    }

    fn clCreateSampler(context: Handle, normalized: cl_bool, addressing: cl_addressing_mode, filter: cl_filter_mode) {
        Ok(create(Sampler::new(get(context)?, [normalized, addressing, filter], Vec::new())?).handle)
    }

    fn clCreateSamplerWithProperties(context: Handle, list: In<u64>) {
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let (properties, mut values) = (properties(list), [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST]);
        for &[name, value] in pairs(&properties, CL_INVALID_VALUE)? {
            values[names.iter().position(|&known| name == known.into()).ok_or(CL_INVALID_VALUE)?] = value as u32;
        }
        Ok(create(Sampler::new(get(context)?, values, properties)?).handle)
    }
}

actions! {
    fn clGetSupportedImageFormats(
        context: Handle, flags: u64, kind: cl_mem_object_type, room: u32, array: Out<[u32; 2]>, count: Out<u32>,
    ) {
        let has_any = get::<Context>(context)?.home().facts.has_images() && flags & CL_MEM_KERNEL_READ_AND_WRITE == 0;
        Memory::check_combination(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        valid((CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind))?;
        // SAFETY: the caller says how much room it has.
        unsafe { give_list(if has_any { formats() } else { Vec::new() }, room, array, count) }
    }

    fn clRetainSampler(sampler: Handle) {
        retain::<Sampler>(sampler)
    }

    fn clReleaseSampler(sampler: Handle) {
        release::<Sampler>(sampler)
    }
}

queries! {
    fn clGetImageInfo(image: Handle, name: cl_image_info) {
        let memory = get::<Memory>(image)?;
        let picture = memory.picture.as_ref().ok_or(CL_INVALID_MEM_OBJECT)?;
        let ([width, height, depth], shape) = (picture.image.extent.map(u64::from), picture.image.shape);
        let only_if = |condition: bool, number: u64| if condition { number } else { 0 }.into();
        match name {
            CL_IMAGE_FORMAT => picture.format.to_vec().into(),
            CL_IMAGE_ELEMENT_SIZE => picture.texel_size().into(),
            CL_IMAGE_ROW_PITCH => picture.mapped_pitches[0].into(),
            CL_IMAGE_SLICE_PITCH => only_if(picture.has_slices(), picture.mapped_pitches[1]),
            CL_IMAGE_WIDTH => width.into(),
            CL_IMAGE_HEIGHT => only_if(shape.axes() > 1, height),
            CL_IMAGE_DEPTH => only_if(shape.axes() > 2, depth),
            CL_IMAGE_ARRAY_SIZE => only_if(shape.is_layered(), depth),
            CL_IMAGE_BUFFER => memory.parent.as_ref().map_or(0, |buffer| buffer.handle).into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }

    fn clGetSamplerInfo(sampler: Handle, name: cl_sampler_info) {
        let sampler = get::<Sampler>(sampler)?;
        match name {
            CL_SAMPLER_REFERENCE_COUNT => sampler.count().into(),
            CL_SAMPLER_CONTEXT => sampler.context.handle.into(),
            CL_SAMPLER_NORMALIZED_COORDS => sampler.is_normalized.into(),
            CL_SAMPLER_ADDRESSING_MODE => sampler.addressing.into(),
            CL_SAMPLER_FILTER_MODE => sampler.filter.into(),
            CL_SAMPLER_PROPERTIES => sampler.properties.clone().into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
