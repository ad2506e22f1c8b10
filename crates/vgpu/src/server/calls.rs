//! The requests that have replies.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use lanedb_check::Detector;
use lanedb_wire::{Call, Device, Failure, Reply, Span};

use super::image;
use super::session::Session;
use super::shortcut;
use crate::launch::describe_chip;
use crate::memory::PAGE;
use crate::{Error, Kernel, MemoryKind, Misuse, Module, Result, limits, lock};

/// The most fat binaries whose headers are read to choose an architecture.
const MOST_IMAGES: usize = 256;
/// The most characters of an allocation's label.
const LONGEST_LABEL: usize = 200;

/// The modules and kernels that the program has names for. Each is named by its address.
#[derive(Default)]
pub(super) struct Code {
    modules: HashMap<u64, Arc<Module>>,
    kernels: HashMap<u64, Arc<Kernel>>,
}

impl Code {
    fn module(&self, id: u64) -> Result<&Arc<Module>> {
        self.modules.get(&id).ok_or(Error::Unknown("module"))
    }

    pub fn kernel(&self, id: u64) -> Result<Arc<Kernel>> {
        self.kernels.get(&id).cloned().ok_or(Error::Unknown("kernel"))
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Reply {
        // Programs expect the common failures and handle them. The rest need more words than an error code has.
        let (failure, explain) = match error {
            Error::OutOfMemory => (Failure::OutOfMemory, false),
            Error::Unknown(_) => (Failure::NotFound, false),
            Error::Address(_) | Error::AlreadyRegistered => (Failure::BadAddress, true),
            Error::NoCodeForDevice(..) => (Failure::NoCode, true),
            Error::Image(_) => (Failure::BadImage, true),
            Error::Launch(_) => (Failure::BadLaunch, true),
            Error::Io { .. } => (Failure::System, true),
        };
        let message = if explain { error.to_string().chars().take(1000).collect() } else { String::new() };
        Reply::Failed { failure, message }
    }
}

fn number(number: u64) -> Reply {
    Reply::Number { number }
}

impl Session {
    pub fn call(&mut self, line: u32, call: Call) {
        let (mut file, lent) = (None, self.lent.take());
        let reply = match call {
            Call::Wait { points } => return self.wait(line, points, true),
            Call::Throttle { points } => return self.wait(line, points, false),
            Call::WaitForAll { device } => return self.wait_for_all(line, device),
            Call::OpenExchange => shortcut::open().map(|(shortcut, shared)| {
                (self.shortcut, file) = (Some(shortcut.into()), Some(shared));
                Reply::Done
            }),
            Call::Drain { in_callback, may_poll_unseen } => return self.drain(line, in_callback, may_poll_unseen),
            Call::Failed { call } => {
                self.call_failed(call);
                Ok(Reply::Done)
            }
            Call::AskedForError { thread } => {
                self.context.check(|checker| checker.asked_for_error(thread));
                Ok(Reply::Done)
            }
            Call::Use { buffer } => Ok(number(self.use_host_buffer(buffer))),
            Call::Faulted { address, writes, site } => {
                let misuse = self
                    .context
                    .allocation_at(address)
                    .map_or_else(|| self.context.diagnose(address, 1), Misuse::Outside);
                self.context.check(|checker| checker.host_faulted(address, writes, &misuse, &site));
                Ok(Reply::Done)
            }
            Call::NextCallback => return self.collect_callback(line),
            Call::Exit => {
                self.context.allocations().iter().for_each(|allocation| self.context.check_slack(allocation));
                self.context.check(Detector::exiting);
                Ok(number(self.supervisor.as_ref().is_some_and(|it| it.fails_at_exit()).into()))
            }
            Call::Query { points, site } => return self.query(line, points, &site),
            Call::EventTime { event } => self.stamps.get(&event).copied().map(number).ok_or(Error::Unknown("time")),
            Call::Describe { images } => Ok(Reply::Device { device: self.describe(&images) }),
            Call::PreferImages => {
                self.context
                    .settle_device(&[vec![crate::TargetId { chip: crate::Chip::Gfx90a, ..Default::default() }]]);
                Ok(Reply::Done)
            }
            Call::Declaration { kernel } => self.code.kernel(kernel).map(|found| {
                let (kernel, parameters) = found.declarations.clone();
                Reply::Declaration { kernel, parameters }
            }),
            Call::FreeMemory => Ok(number(self.context.memory_usage().0)),
            Call::Load { image, size, device } => self.load(image, size, device).map(number),
            Call::Unload { module } => self.unload(module).map(|()| Reply::Done),
            Call::Kernel { module, name } => self.find_kernel(module, &name).map(|kernel| Reply::Kernel { kernel }),
            Call::KernelNames { module, kind } => {
                self.code.module(module).map(|module| Reply::Names { names: module.kernel_names(kind) })
            }
            Call::ManagedNames { module } => {
                self.code.module(module).map(|module| Reply::Names { names: module.managed_names() })
            }
            Call::Variable { module, name } => self.find_variable(module, &name).map(|span| Reply::Span { span }),
            Call::Allocate { size, device, site } => self.allocate(size, MemoryKind::Device, device, site, &mut file),
            Call::Share { size, managed, device, site } => self.allocate(
                size,
                if managed { MemoryKind::Managed } else { MemoryKind::Pinned },
                device,
                site,
                &mut file,
            ),
            Call::Register { span, pages, alias, site } => {
                self.register(span, pages.zip(lent), alias, site).map(|()| Reply::Done)
            }
            Call::Reserve { size, alignment, hint } => self.context.memory().reserve(size, alignment, hint).map(number),
            Call::Unreserve { address } => {
                self.context.memory().unreserve(address);
                Ok(Reply::Done)
            }
            Call::Map { mapping } => {
                lent.ok_or(Error::Unknown("file")).and_then(|file| self.context.map(mapping, &file)).map(number)
            }
            Call::Export { address } => self.context.expose(address).map(|moved| {
                // A mapping of physical memory starts where that does.
                moved.iter().chain(&lent).for_each(|file| self.context.share(address, file, address % PAGE));
                self.delays.expects_peer |= moved.is_some();
                file = moved;
                number(address % PAGE)
            }),
            Call::Label { address, label } => self.context.memory().holder(address, 1).map(|allocation| {
                *lock(&allocation.label) =
                    Some(label.chars().filter(|it| !it.is_control()).take(LONGEST_LABEL).collect());
                Reply::Done
            }),
            Call::Free { address, site } => self.free(address, site).map(|()| Reply::Done),
        };
        self.reply(line, &reply.unwrap_or_else(Reply::from), file.as_ref());
    }

    fn describe(&self, images: &[u64]) -> Device {
        // The program's own are registered last.
        let images = images.iter().rev().take(MOST_IMAGES);
        let binaries: Vec<_> = images.filter_map(|&address| image::targets(&self.context, address).ok()).collect();
        let device = self.context.settle_device(&binaries);
        Device {
            architecture: device.chip.name().into(),
            switches: device.switches(),
            name: limits::DEVICE_NAME.into(),
            chip: describe_chip(device.chip.into()),
            memory: self.context.memory_usage().1,
        }
    }

    fn load(&mut self, address: u64, size: u64, device: u32) -> Result<u64> {
        let bytes = image::read(&self.context, address, size)?;
        let module = self.context.load(&bytes, &image::origin(self.pid, address), device);
        if matches!(module, Ok(_) | Err(Error::NoCodeForDevice(_, Some(_)))) {
            self.supervisor.iter().for_each(|supervisor| supervisor.code_offered(module.is_ok()));
        }
        let module = module?;
        let id = module.object.allocation.address;
        self.code.modules.insert(id, module);
        Ok(id)
    }

    fn unload(&mut self, id: u64) -> Result<()> {
        let module = self.code.modules.remove(&id).ok_or(Error::Unknown("module"))?;
        self.code.kernels.retain(|_, kernel| !Arc::ptr_eq(&kernel.object, &module.object));
        self.context.unload(&module);
        Ok(())
    }

    fn find_kernel(&mut self, module: u64, name: &str) -> Result<lanedb_wire::Kernel> {
        let kernel = self.code.module(module)?.kernel(name).ok_or(Error::Unknown("kernel"))?;
        self.code.kernels.insert(kernel.descriptor_address, kernel.clone());
        Ok(kernel.describe())
    }

    fn find_variable(&self, module: u64, name: &str) -> Result<Span> {
        let variable = self.code.module(module)?.variable(name).ok_or(Error::Unknown("variable"))?;
        Ok(Span { address: variable.address, size: variable.size })
    }

    fn allocate(
        &self,
        size: u64,
        kind: MemoryKind,
        device: u32,
        site: Vec<u64>,
        file: &mut Option<OwnedFd>,
    ) -> Result<Reply> {
        let (allocation, shared) = self.context.allocate(size, kind, device, site)?;
        *file = shared;
        Ok(number(allocation.address))
    }

    fn register(&self, span: Span, loan: Option<(Span, OwnedFd)>, alias: Option<u64>, site: Vec<u64>) -> Result<()> {
        let allocation = self.context.register_host(span.address, span.size, site)?;
        if let Some((Span { address, size }, file)) = loan {
            // If this fails, kernels reach the pages as they do the rest of the buffer.
            let _ = self.context.memory().borrow(&allocation, address..address.saturating_add(size), &file);
        }
        if self.context.check(|checker| checker.checks_host()) == Some(true) {
            self.context.expect_protection(&allocation, alias);
        }
        Ok(())
    }

    fn free(&self, address: u64, site: Vec<u64>) -> Result<()> {
        match self.context.allocation_at(address) {
            Some(allocation) if allocation.kind == MemoryKind::Registered => self.context.unregister_host(address),
            _ => self.context.free(address, site).map(drop),
        }
    }
}
