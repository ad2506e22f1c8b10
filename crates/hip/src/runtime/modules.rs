//! Code on the GPU, and the kernels and variables in it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use lanedb_wire::{Call, KernelKind, Operation, Reply, Span, Strided};

use super::table::{Handle, Object, Table};
use super::{Arguments, Gpu, KernelWork, MemoryKind, Work};
use crate::status::{Error, Result};
use crate::system::complain;

#[derive(Default)]
pub struct Modules {
    modules: Table<Module>,
    functions: Table<Arc<Kernel>>,
    /// The function of a registered kernel, by its host address and a device.
    registered: BTreeMap<(u64, u32), Handle>,
    /// Where each managed variable is, by the address of the host's pointer to it.
    managed: BTreeMap<u64, Span>,
}

struct Module {
    /// The GPU's name for it.
    id: u64,
    device: u32,
    /// The registered fat binary that it came from, unless the module API loaded it.
    binary: Option<Handle>,
    functions: BTreeMap<String, Handle>,
    variables: BTreeMap<String, Span>,
    /// Its `__managed__` variables, if the module API loaded it.
    managed: BTreeMap<String, Span>,
}

impl Object for Module {
    const UNKNOWN: Error = Error::InvalidHandle;
}

/// A kernel of a loaded module.
pub struct Kernel {
    pub name: CString,
    pub facts: lanedb_wire::Kernel,
}

impl Object for Arc<Kernel> {
    const UNKNOWN: Error = Error::InvalidHandle;
}

impl Gpu {
    /// Loads the code object or bundle at `image`, which is no longer than `size`.
    pub fn load_module(&mut self, image: u64, size: u64, device: u32) -> Result<Handle> {
        let module = self.load_image(image, size, device)?;
        self.make_managed(module)?;
        self.run_structors(module, KernelKind::Init).map(|()| module)
    }

    /// Gives each `__managed__` variable of a module its memory and its first value.
    fn make_managed(&mut self, module: Handle) -> Result {
        let Module { id, device, .. } = *self.modules.modules.get(module)?;
        let Reply::Names { names } = self.connection.call(Call::ManagedNames { module: id })? else {
            return Err(Error::Unknown);
        };
        for name in names {
            let Span { address: first_value, size } = self.module_variable(module, &format!("{name}.managed"))?;
            let address = self.allocate(size.max(1), MemoryKind::ManagedVariable, device, 0)?;
            let [to, from] =
                [address, first_value].map(|address| Strided { address, row_pitch: size, slice_pitch: size });
            self.run_at_once(device, Operation::Copy { to, from, extent: [size, 1, 1] })?;
            self.point_at(module, &name, address, device)?;
            self.modules.modules.get_mut(module)?.managed.insert(name, Span { address, size });
        }
        Ok(())
    }

    /// A `__managed__` variable of a module that the module API loaded.
    pub fn module_managed(&self, module: Handle, name: &str) -> Result<Span> {
        self.modules.modules.get(module)?.managed.get(name).copied().ok_or(Error::NotFound)
    }

    fn load_image(&mut self, image: u64, size: u64, device: u32) -> Result<Handle> {
        // This settles which chip the device is, and so which of a fat binary's code objects is loaded.
        self.description()?;
        let id = self.connection.ask(Call::Load { image, size, device: self.physical(device) })?;
        let (functions, variables, managed) = Default::default();
        let module = Module { id, device, binary: None, functions, variables, managed };
        Ok(self.modules.modules.add(module))
    }

    /// Unloads a module that no kernel is running.
    pub fn unload_module(&mut self, handle: Handle) -> Result {
        self.run_structors(handle, KernelKind::Fini)?;
        let module = self.modules.modules.remove(handle)?;
        for &function in module.functions.values() {
            self.modules.functions.remove(function)?;
        }
        self.modules.registered.retain(|_, function| self.modules.functions.get(*function).is_ok());
        module.variables.values().for_each(|variable| {
            self.forget(variable.address);
        });
        module.managed.values().try_for_each(|variable| self.free(variable.address))?;
        self.connection.call(Call::Unload { module: module.id }).map(drop)
    }

    /// Unloads a registered fat binary from every device.
    pub fn unload_binary(&mut self, binary: Handle) -> Result {
        for (pointer, _) in self.registry.managed_in(binary) {
            // Its memory stays, for the destructors that run after this.
            self.modules.managed.remove(&pointer);
        }
        let loaded = self.modules.modules.select(|module| module.binary == Some(binary));
        loaded.into_iter().try_for_each(|module| self.unload_module(module))
    }

    /// Runs a module's constructors or destructors.
    fn run_structors(&mut self, module: Handle, kind: KernelKind) -> Result {
        self.names_of(module, kind)?.iter().try_for_each(|name| self.run_alone(module, name))
    }

    fn names_of(&self, module: Handle, kind: KernelKind) -> Result<Vec<String>> {
        let call = Call::KernelNames { module: self.modules.modules.get(module)?.id, kind };
        let Reply::Names { names } = self.connection.call(call)? else { return Err(Error::Unknown) };
        Ok(names)
    }

    /// The kernels of a module that the program may launch.
    pub fn kernel_names(&self, module: Handle) -> Result<Vec<String>> {
        self.names_of(module, KernelKind::Normal)
    }

    /// The module that a `hipFunction_t` is of.
    pub fn module_with(&self, function: Handle) -> Result<Handle> {
        let has_it = |module: &Module| module.functions.values().any(|&own| own == function);
        self.modules.modules.select(has_it).pop().ok_or(Error::InvalidHandle)
    }

    /// Loads a registered fat binary on every device, and points it at the managed variables registered so far.
    pub fn load_everywhere(&mut self, binary: Handle) -> Result {
        (0..self.device_count()).try_for_each(|device| {
            let module = self.module_of(binary, device)?;
            self.point_at_managed(binary, module, device)
        })
    }

    /// Runs a kernel that has no arguments in one work-item, to its end.
    fn run_alone(&mut self, module: Handle, name: &str) -> Result {
        let function = self.module_function(module, name)?;
        let kernel = self.modules.functions.get(function)?.clone();
        let (one, arguments) = ([1; 3], Arguments::new(Vec::new()));
        let (items, shared_size, cooperative, multi_grid, hints) = Default::default();
        let work = KernelWork {
            function,
            kernel,
            grid: one,
            block: one,
            items,
            shared_size,
            cooperative,
            multi_grid,
            hints,
            arguments,
        };
        let operation = self.operation(&Work::Kernel(work))?;
        self.run_to_end(self.modules.modules.get(module)?.device, operation)
    }

    pub fn module_function(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let module = self.modules.modules.get_mut(module)?;
        if let Some(&function) = module.functions.get(name) {
            return Ok(function);
        }
        let call = Call::Kernel { module: module.id, name: name.to_owned() };
        let Reply::Kernel { kernel: facts } = self.connection.call(call)? else { return Err(Error::Unknown) };
        let kernel = Kernel { name: CString::new(name).map_err(|_| Error::InvalidValue)?, facts };
        let function = self.modules.functions.add(Arc::new(kernel));
        module.functions.insert(name.to_owned(), function);
        Ok(function)
    }

    pub fn module_variable(&mut self, module: Handle, name: &str) -> Result<Span> {
        let module = self.modules.modules.get_mut(module)?;
        if let Some(&span) = module.managed.get(name).or(module.variables.get(name)) {
            return Ok(span);
        }
        let call = Call::Variable { module: module.id, name: name.to_owned() };
        let Reply::Span { span } = self.connection.call(call)? else { return Err(Error::Unknown) };
        module.variables.insert(name.to_owned(), span);
        let device = module.device;
        self.remember(span, MemoryKind::Variable, device);
        Ok(span)
    }

    /// The `hipFunction_t` for a registered kernel's host address. A `hipFunction_t` stands for itself.
    pub fn function(&mut self, address: u64, device: u32) -> Result<Handle> {
        if let Some(&function) = self.modules.registered.get(&(address, device)) {
            return Ok(function);
        }
        let Some(symbol) = self.registry.symbol(address).cloned() else {
            return self.modules.functions.get(address).map(|_| address).map_err(|_| Error::InvalidDeviceFunction);
        };
        let module = self.module_of(symbol.binary, device)?;
        let function = self.module_function(module, &symbol.name).map_err(not_found_as(Error::InvalidDeviceFunction));
        if function == Err(Error::InvalidDeviceFunction) {
            complain(format_args!(
                "{} was compiled for the host only; a macro may hide its use from the GPU's compiler",
                symbol.name
            ));
        }
        let function = function?;
        self.modules.registered.insert((address, device), function);
        Ok(function)
    }

    /// The kernel that [`function`](Gpu::function) names.
    pub fn kernel(&mut self, address: u64, device: u32) -> Result<Arc<Kernel>> {
        let function = self.function(address, device)?;
        self.modules.functions.get(function).cloned()
    }

    /// The kernel that the GPU knows as `id`.
    pub(super) fn kernel_by_id(&self, id: u64) -> Option<Arc<Kernel>> {
        self.modules.functions.values().find(|kernel| kernel.facts.id == id).cloned()
    }

    /// Where a registered variable is, given its host address.
    pub fn variable(&mut self, address: u64, device: u32) -> Result<Span> {
        // Host code that names a managed variable gets the variable itself.
        if let Some(&span) = self.modules.managed.values().find(|span| span.address == address) {
            return Ok(span);
        }
        let symbol = self.registry.symbol(address).cloned().ok_or(Error::InvalidSymbol)?;
        if symbol.managed.is_some() {
            return self.managed_variable(address);
        }
        let module = self.module_of(symbol.binary, device)?;
        self.module_variable(module, &symbol.name).map_err(not_found_as(Error::InvalidSymbol))
    }

    /// Gives a registered managed variable its memory, unless it has some, and points the host's `pointer` there.
    pub fn managed_variable(&mut self, pointer: u64) -> Result<Span> {
        if let Some(&span) = self.modules.managed.get(&pointer) {
            return Ok(span);
        }
        let managed = self.registry.symbol(pointer).and_then(|symbol| symbol.managed).ok_or(Error::InvalidSymbol)?;
        let address = self.allocate(managed.size.max(1), MemoryKind::ManagedVariable, 0, 0)?;
        // SAFETY: the compiler registered a pointer to set and an initial value of that size, in an object that is
        // still loaded. The new memory is that large, and shared with the program.
        unsafe {
            (address as *mut u8).copy_from_nonoverlapping(managed.initial as *const u8, managed.size as usize);
            (pointer as *mut u64).write(address);
        }
        let span = Span { address, size: managed.size };
        self.modules.managed.insert(pointer, span);
        Ok(span)
    }

    /// Loads a registered fat binary on a device, the first time that it is needed there.
    fn module_of(&mut self, binary: Handle, device: u32) -> Result<Handle> {
        let loaded = self.modules.modules.select(|module| module.binary == Some(binary) && module.device == device);
        if let Some(&module) = loaded.first() {
            return Ok(module);
        }
        let module = self.load_image(self.registry.image(binary).ok_or(Error::InvalidImage)?, u64::MAX, device)?;
        self.modules.modules.get_mut(module)?.binary = Some(binary);
        self.point_at_managed(binary, module, device)?;
        self.run_structors(module, KernelKind::Init).map(|()| module)
    }

    fn point_at_managed(&mut self, binary: Handle, module: Handle, device: u32) -> Result {
        for (pointer, name) in self.registry.managed_in(binary) {
            let target = self.managed_variable(pointer)?.address;
            self.point_at(module, &name, target, device)?;
        }
        Ok(())
    }

    /// Stores `target` in the pointer by which kernels reach the managed variable `name`.
    fn point_at(&mut self, module: Handle, name: &str, target: u64, device: u32) -> Result {
        // The optimizer drops the pointer if no kernel uses it.
        let Ok(Span { address, .. }) = self.module_variable(module, name) else { return Ok(()) };
        self.run_at_once(device, Operation::Write { address, bytes: target.to_le_bytes().to_vec() })
    }
}

fn not_found_as(replacement: Error) -> impl Fn(Error) -> Error {
    move |error| if error == Error::NotFound { replacement } else { error }
}
