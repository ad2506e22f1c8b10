//! Libraries of kernels. A library is a module of the device that loaded it, and its kernels are its functions.

use std::ffi::c_char;

use super::current_device;
use super::device::device;
use super::module::{attribute, load, load_file, set_attribute};
use crate::ffi::{Out, Text};
use crate::runtime::{Handle, finish_all, with};
use crate::status::{Error, valid};

exports! {
    /// ROCm takes no options for a run-time compiler either.
    fn hipLibraryLoadData(
        out: Out<Handle>, image: u64, _options: u64, _values: u64, count: u32, _more: u64, _theirs: u64, _their_count: u32,
    ) {
        valid(count == 0).and_then(|()| load(&out, image, u64::MAX))
    }

    fn hipLibraryLoadFromFile(
        out: Out<Handle>, path: Text, _options: u64, _values: u64, count: u32, _more: u64, _theirs: u64, _their_count: u32,
    ) {
        valid(count == 0).and_then(|()| load_file(&out, path, Error::InvalidValue))
    }

    fn hipLibraryUnload(library: Handle) {
        finish_all().and_then(|()| with(|gpu| gpu.unload_module(library)))
    }

    fn hipLibraryGetModule(out: Out<Handle>, library: Handle) {
        with(|gpu| gpu.kernel_names(library)).and_then(|_| out.set(library))
    }

    fn hipLibraryGetKernel(out: Out<Handle>, library: Handle, name: Text) {
        valid(library != 0)?;
        out.fill(|| with(|gpu| gpu.module_function(library, &name.get()?.to_string_lossy())))
    }

    fn hipLibraryGetKernelCount & hipModuleGetFunctionCount(out: Out<u32>, library: Handle) {
        out.fill(|| with(|gpu| Ok(gpu.kernel_names(library)?.len() as u32)))
    }

    fn hipLibraryEnumerateKernels(out: Out<Handle>, room: u32, library: Handle) {
        with(|gpu| {
            let names = gpu.kernel_names(library)?;
            let kernels = names.iter().take(room as usize).map(|name| gpu.module_function(library, name));
            let kernels = kernels.collect::<Result<Vec<_>, _>>()?;
            // SAFETY: the caller passes room for `room` kernels.
            unsafe { out.set_all(kernels) }
        })
    }

    fn hipLibraryGetGlobal(address: Out<u64>, size: Out<u64>, library: Handle, name: Text) {
        let span = with(|gpu| gpu.module_variable(library, &name.get()?.to_string_lossy()))?;
        address.offer(span.address);
        size.offer(span.size);
        valid(!address.is_null() || !size.is_null())
    }

    fn hipLibraryGetManaged(address: Out<u64>, size: Out<u64>, library: Handle, name: Text) {
        let span = with(|gpu| gpu.module_managed(library, &name.get()?.to_string_lossy()))?;
        address.offer(span.address);
        size.offer(span.size);
        valid(!address.is_null() || !size.is_null())
    }

    fn hipKernelGetLibrary(out: Out<Handle>, kernel: Handle) {
        valid(kernel != 0).and_then(|()| out.fill(|| with(|gpu| gpu.module_with(kernel))))
    }

    fn hipKernelGetFunction(out: Out<Handle>, kernel: Handle) {
        valid(kernel != 0).and_then(|()| out.fill(|| with(|gpu| gpu.function(kernel, current_device()))))
    }

    /// The name lasts as long as the library.
    fn hipKernelGetName(out: Out<*const c_char>, kernel: Handle) {
        valid(kernel != 0)?;
        out.fill(|| with(|gpu| Ok(gpu.kernel(kernel, current_device())?.name.as_ptr())))
    }

    fn hipKernelGetParamInfo(kernel: Handle, index: usize, offset: Out<u64>, size: Out<u64>) {
        let kernel = valid(kernel != 0).and_then(|()| with(|gpu| gpu.kernel(kernel, current_device())))?;
        let parameter = kernel.facts.parameters.get(index).ok_or(Error::InvalidValue)?;
        size.offer(parameter.size);
        offset.set(parameter.address)
    }

    fn hipKernelGetAttribute(out: Out<u32>, which: u32, kernel: Handle, ordinal: i32) {
        device(ordinal).and_then(|_| out.set(attribute(kernel, which)?))
    }

    fn hipKernelSetAttribute(which: u32, value: i32, kernel: Handle, ordinal: i32) {
        device(ordinal).and_then(|_| set_attribute(kernel, which, value))
    }
}
