//! Reading, writing, copying, filling and mapping buffers and images.

use lanedb_hip::driver::{In, Out};
use opencl_sys::*;

use super::queue::{Events, enqueue};
use crate::lock;
use crate::objects::{Command, Device, Handle, Mapping, Memory, Picture, Queue, Ref, Region, fill, get};
use crate::status::{Error, Result, require, valid};

/// An origin or an extent.
type Triple = In<[u64; 3]>;

/// A box of a memory object.
struct Part(Ref<Memory>, Region);

impl Part {
    fn of(queue: &Queue, handle: Handle, find: impl FnOnce(&Memory) -> Result<Region>) -> Result<Part> {
        let memory = memory_for(queue, handle)?;
        find(&memory).map(|region| Part(memory, region))
    }

    fn range(queue: &Queue, buffer: Handle, offset: u64, size: u64) -> Result<Part> {
        Part::of(queue, buffer, |buffer| buffer.range(offset, size))
    }

    fn rectangle(queue: &Queue, buffer: Handle, origin: Triple, extent: Triple, pitches: [u64; 2]) -> Result<Part> {
        Part::of(queue, buffer, |buffer| buffer.region(origin.get()?, extent.get()?, pitches))
    }

    fn texels(queue: &Queue, image: Handle, origin: Triple, extent: Triple) -> Result<Part> {
        Part::of(queue, image, |image| picture(image)?.region(origin.get()?, extent.get()?))
    }

    /// As many bytes of a buffer as it has, with no gaps.
    fn packed_in(&self, queue: &Queue, buffer: Handle, offset: u64) -> Result<Part> {
        Part::of(queue, buffer, |buffer| buffer.region([offset, 0, 0], self.1.extent, [0; 2]))
    }

    /// A box of the host's that has its extent.
    fn on_host(&self, host: u64, origin: [u64; 3], pitches: [u64; 2]) -> Result<Region> {
        valid(host != 0).and_then(|()| Region::new(host, origin, self.1.extent, pitches))
    }

    fn read(
        self,
        kind: cl_command_type,
        blocks: cl_bool,
        host: u64,
        origin: [u64; 3],
        pitches: [u64; 2],
    ) -> Result<Command> {
        self.0.check_host_access(true, false)?;
        let host = self.on_host(host, origin, pitches)?;
        let (operations, host) = (vec![host.copy_from(&self.1)], Some(host.span()));
        Ok(Command { kind, operations, host, keeps: vec![self.0], blocks: blocks != 0, ..Command::default() })
    }

    fn write(
        self,
        kind: cl_command_type,
        blocks: cl_bool,
        host: u64,
        origin: [u64; 3],
        pitches: [u64; 2],
    ) -> Result<Command> {
        self.0.check_host_access(false, true)?;
        let host = self.on_host(host, origin, pitches)?;
        let (operations, host) = (vec![self.1.copy_from(&host)], Some(host.span()));
        self.0.note_write();
        Ok(Command { kind, operations, host, keeps: vec![self.0], blocks: blocks != 0, ..Command::default() })
    }

    fn copy_to(self, to: Part, kind: cl_command_type) -> Result<Command> {
        require(!self.1.overlaps(&to.1), CL_MEM_COPY_OVERLAP)?;
        to.0.note_write();
        Ok(Command { kind, operations: vec![to.1.copy_from(&self.1)], keeps: vec![self.0, to.0], ..Command::default() })
    }

    fn fill(self, kind: cl_command_type, pattern: &[u8]) -> Command {
        self.0.note_write();
        Command { kind, operations: fill(self.1, pattern), keeps: vec![self.0], ..Command::default() }
    }

    fn map(self, kind: cl_command_type, blocks: cl_bool, flags: cl_map_flags, host: Region) -> Result<Command> {
        let is_discarded = flags == CL_MAP_WRITE_INVALIDATE_REGION;
        valid(is_discarded || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0)?;
        let is_written = flags & !CL_MAP_READ != 0;
        self.0.check_host_access(flags & CL_MAP_READ != 0, is_written)?;
        // Programs map a new buffer to fill it, which is no copy of unwritten memory to warn of.
        let is_copied = !is_discarded && self.0.has_contents();
        let mapping = Mapping { host, device: self.1, is_written: is_written || flags == 0 };
        let copy = is_copied.then(|| host.copy_from(&self.1));
        let operations = copy.into_iter().chain(mapping.marks().map(|[begins, _]| begins)).collect();
        lock(&self.0.mappings).push(mapping);
        let host = is_copied.then(|| self.0.mapped_span(host));
        Ok(Command { kind, operations, host, keeps: vec![self.0], blocks: blocks != 0, ..Command::default() })
    }
}

fn memory_for(queue: &Queue, handle: Handle) -> Result<Ref<Memory>> {
    let memory = get::<Memory>(handle)?;
    require(memory.context == queue.context, CL_INVALID_CONTEXT).map(|()| memory)
}

fn picture(memory: &Memory) -> Result<&Picture> {
    Ok(memory.picture.as_ref().ok_or(CL_INVALID_MEM_OBJECT)?)
}

fn bytes(pointer: In<u8>, size: u64) -> Result<Vec<u8>> {
    // SAFETY: the callers are given that many.
    Ok(unsafe { pointer.list(size as usize) }?)
}

actions! {
    fn clEnqueueReadBuffer(
        queue: Handle, buffer: Handle, blocks: cl_bool, offset: u64, size: u64, host: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| match size {
            0 => memory_for(queue, buffer).map(|_| Command { kind: CL_COMMAND_READ_BUFFER, blocks: blocks != 0, ..Command::default() }),
            _ => Part::range(queue, buffer, offset, size)?.read(CL_COMMAND_READ_BUFFER, blocks, host, [0; 3], [0; 2]),
        })
    }

    fn clEnqueueWriteBuffer(
        queue: Handle, buffer: Handle, blocks: cl_bool, offset: u64, size: u64, host: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| match size {
            0 => memory_for(queue, buffer).map(|_| Command { kind: CL_COMMAND_WRITE_BUFFER, blocks: blocks != 0, ..Command::default() }),
            _ => Part::range(queue, buffer, offset, size)?.write(CL_COMMAND_WRITE_BUFFER, blocks, host, [0; 3], [0; 2]),
        })
    }

    fn clEnqueueCopyBuffer(
        queue: Handle, from: Handle, to: Handle, from_offset: u64, to_offset: u64, size: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let to = Part::range(queue, to, to_offset, size)?;
            Part::range(queue, from, from_offset, size)?.copy_to(to, CL_COMMAND_COPY_BUFFER)
        })
    }

    fn clEnqueueReadBufferRect(
        queue: Handle, buffer: Handle, blocks: cl_bool, origin: Triple, host_origin: Triple, extent: Triple,
        row: u64, slice: u64, host_row: u64, host_slice: u64, host: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let part = Part::rectangle(queue, buffer, origin, extent, [row, slice])?;
            part.read(CL_COMMAND_READ_BUFFER_RECT, blocks, host, host_origin.get()?, [host_row, host_slice])
        })
    }

    fn clEnqueueWriteBufferRect(
        queue: Handle, buffer: Handle, blocks: cl_bool, origin: Triple, host_origin: Triple, extent: Triple,
        row: u64, slice: u64, host_row: u64, host_slice: u64, host: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let part = Part::rectangle(queue, buffer, origin, extent, [row, slice])?;
            part.write(CL_COMMAND_WRITE_BUFFER_RECT, blocks, host, host_origin.get()?, [host_row, host_slice])
        })
    }

    fn clEnqueueCopyBufferRect(
        queue: Handle, from: Handle, to: Handle, from_origin: Triple, to_origin: Triple, extent: Triple,
        from_row: u64, from_slice: u64, to_row: u64, to_slice: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let to = Part::rectangle(queue, to, to_origin, extent, [to_row, to_slice])?;
            let from = Part::rectangle(queue, from, from_origin, extent, [from_row, from_slice])?;
            from.copy_to(to, CL_COMMAND_COPY_BUFFER_RECT)
        })
    }

    fn clEnqueueFillBuffer(
        queue: Handle, buffer: Handle, pattern: In<u8>, pattern_size: u64, offset: u64, size: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            valid(pattern_size.is_power_of_two() && pattern_size <= Device::ALIGNMENT)?;
            valid((offset | size).is_multiple_of(pattern_size))?;
            match (size, bytes(pattern, pattern_size)?) {
                (0, _) => memory_for(queue, buffer).map(|_| Command { kind: CL_COMMAND_FILL_BUFFER, ..Command::default() }),
                (_, pattern) => Ok(Part::range(queue, buffer, offset, size)?.fill(CL_COMMAND_FILL_BUFFER, &pattern)),
            }
        })
    }

    fn clEnqueueReadImage(
        queue: Handle, image: Handle, blocks: cl_bool, origin: Triple, extent: Triple, row: u64, slice: u64, host: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            Part::texels(queue, image, origin, extent)?.read(CL_COMMAND_READ_IMAGE, blocks, host, [0; 3], [row, slice])
        })
    }

    fn clEnqueueWriteImage(
        queue: Handle, image: Handle, blocks: cl_bool, origin: Triple, extent: Triple, row: u64, slice: u64, host: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            Part::texels(queue, image, origin, extent)?.write(CL_COMMAND_WRITE_IMAGE, blocks, host, [0; 3], [row, slice])
        })
    }

    fn clEnqueueCopyImage(
        queue: Handle, from: Handle, to: Handle, from_origin: Triple, to_origin: Triple, extent: Triple,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let (from, to) = (Part::texels(queue, from, from_origin, extent)?, Part::texels(queue, to, to_origin, extent)?);
            require(picture(&from.0)?.format == picture(&to.0)?.format, CL_IMAGE_FORMAT_MISMATCH)?;
            // A one-dimensional array's layers may be copied to or from another image's rows.
            let flat = |Part(memory, region)| Part(memory, region.with_slices_as_rows());
            let (from, to) = if from.1.extent == to.1.extent { (from, to) } else { (flat(from), flat(to)) };
            valid(from.1.extent == to.1.extent)?;
            from.copy_to(to, CL_COMMAND_COPY_IMAGE)
        })
    }

    fn clEnqueueCopyImageToBuffer(
        queue: Handle, image: Handle, buffer: Handle, origin: Triple, extent: Triple, offset: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let from = Part::texels(queue, image, origin, extent)?;
            let to = from.packed_in(queue, buffer, offset)?;
            from.copy_to(to, CL_COMMAND_COPY_IMAGE_TO_BUFFER)
        })
    }

    fn clEnqueueCopyBufferToImage(
        queue: Handle, buffer: Handle, image: Handle, offset: u64, origin: Triple, extent: Triple,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let to = Part::texels(queue, image, origin, extent)?;
            to.packed_in(queue, buffer, offset)?.copy_to(to, CL_COMMAND_COPY_BUFFER_TO_IMAGE)
        })
    }

    fn clEnqueueFillImage(
        queue: Handle, image: Handle, colour: In<[u32; 4]>, origin: Triple, extent: Triple,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let part = Part::texels(queue, image, origin, extent)?;
            let texel = picture(&part.0)?.texel(colour.get()?);
            Ok(part.fill(CL_COMMAND_FILL_IMAGE, &texel))
        })
    }

    fn clEnqueueUnmapMemObject(queue: Handle, memory: Handle, host: u64, count: u32, waits: In<Handle>, event: Out<Handle>) {
        enqueue(queue, Events(count, waits, event), |queue| {
            let memory = memory_for(queue, memory)?;
            let mut mappings = lock(&memory.mappings);
            let index = mappings.iter().position(|mapping| mapping.host.place.address == host);
            let index = index.ok_or_else(|| Error::misuse(CL_INVALID_VALUE, "its memory object is not mapped there"))?;
            let mapping @ Mapping { host, device, is_written } = mappings.remove(index);
            let copy = is_written.then(|| device.copy_from(&host)).inspect(|_| memory.note_write());
            let operations = mapping.marks().map(|[_, ends]| ends).into_iter().chain(copy).collect();
            let (kind, host) = (CL_COMMAND_UNMAP_MEM_OBJECT, is_written.then(|| memory.mapped_span(host)));
            Ok(Command { kind, operations, host, keeps: vec![memory.clone()], ..Command::default() })
        })
    }

    /// Every device reaches all memory, so nothing moves.
    fn clEnqueueMigrateMemObjects(
        queue: Handle, length: u32, objects: In<Handle>, flags: cl_mem_migration_flags,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        enqueue(queue, Events(count, waits, event), |queue| {
            valid(length > 0 && flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0)?;
            // SAFETY: the caller passes `length` objects.
            unsafe { objects.list(length as usize) }?.into_iter().try_for_each(|it| memory_for(queue, it).map(drop))?;
            Ok(Command { kind: CL_COMMAND_MIGRATE_MEM_OBJECTS, ..Command::default() })
        })
    }
}

creators! {
    fn clEnqueueMapBuffer(
        queue: Handle, buffer: Handle, blocks: cl_bool, flags: cl_map_flags, offset: u64, size: u64,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let mut address = 0;
        enqueue(queue, Events(count, waits, event), |queue| {
            let part = Part::range(queue, buffer, offset, size)?;
            address = part.0.mapped_address() + offset;
            part.map(CL_COMMAND_MAP_BUFFER, blocks, flags, Region::linear(address, size)?)
        })?;
        Ok(address)
    }

    fn clEnqueueMapImage(
        queue: Handle, image: Handle, blocks: cl_bool, flags: cl_map_flags, origin: Triple, extent: Triple,
        row: Out<u64>, slice: Out<u64>, count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let mut address = 0;
        enqueue(queue, Events(count, waits, event), |queue| {
            let part = Part::texels(queue, image, origin, extent)?;
            let picture = picture(&part.0)?;
            let [origin, _] = picture.part(origin.get()?, extent.get()?)?;
            let host = part.on_host(part.0.mapped_address(), origin, picture.mapped_pitches)?;
            row.set(host.place.row_pitch)?;
            if picture.has_slices() { slice.set(host.place.slice_pitch)? } else { slice.offer(0) }
            address = host.place.address;
            part.map(CL_COMMAND_MAP_IMAGE, blocks, flags, host)
        })?;
        Ok(address)
    }
}
