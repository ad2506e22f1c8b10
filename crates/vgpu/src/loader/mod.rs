//! Turns a fat binary into kernels and variables in global memory.

pub(crate) mod bundle;
mod elf;
mod heap;
mod target_id;

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

pub use lanedb_amdgcn::Architecture as Chip;
pub use lanedb_amdgcn::Argument;
use lanedb_amdgcn::{Code, Compiler, Filter, KernelDescriptor, KernelNote, Subtarget};
use lanedb_target::{Image, ModuleId, ModuleKind};
use lanedb_wire::{Declaration, KernelKind};

use self::elf::Elf;
pub(crate) use self::heap::BLOCK_MARK;
pub use self::target_id::{DeviceChoice, TargetId};
use crate::memory::{Memory, Request};
use crate::{Allocation, Error, MemoryKind, Result, Variable};

/// Where the program keeps a fat binary or code object. It gives the module its name in a debugger.
#[derive(Clone, Debug)]
pub enum Origin {
    /// In a file, from this byte on.
    File {
        /// The file.
        path: PathBuf,
        /// Where in it.
        offset: u64,
    },
    /// In its memory.
    Memory {
        /// Where in it.
        address: u64,
    },
}

impl Origin {
    /// ROCm's URI for the `size` bytes that are `skip` bytes further on.
    fn uri(&self, pid: u32, skip: u64, size: usize) -> String {
        match self {
            Origin::File { path, offset } => {
                let mut uri = String::from("file://");
                for &byte in path.as_os_str().as_bytes() {
                    let plain = byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte);
                    let _ = if plain { uri.write_char(byte.into()) } else { write!(uri, "%{byte:02X}") };
                }
                format!("{uri}#offset={}&size={size}", offset.wrapping_add(skip))
            }
            Origin::Memory { address } => {
                format!("memory://{pid}#offset={:#x}&size={size}", address.wrapping_add(skip))
            }
        }
    }
}

/// A code object in a device's memory.
pub struct CodeObject {
    /// Its URI.
    pub name: String,
    /// The ELF file.
    pub image: Arc<[u8]>,
    /// The memory that it is loaded in. That starts at file address 0, so its address is the load bias.
    pub allocation: Arc<Allocation>,
    /// Whether `lanedb nvcc` made it.
    pub is_cuda: bool,
    /// Its code for each width of wave that its kernels have. There is at least one.
    codes: Vec<Code>,
}

impl CodeObject {
    /// The chip that it was built for.
    pub fn chip(&self) -> Chip {
        self.subtarget().architecture
    }

    /// That, and the width of its first kernel's waves.
    pub(crate) fn subtarget(&self) -> Subtarget {
        self.codes[0].subtarget()
    }

    /// Its code, as waves of this chip and width run it.
    #[inline]
    pub(crate) fn code_for(&self, subtarget: Subtarget) -> Option<&Code> {
        self.codes.iter().find(|code| code.subtarget() == subtarget)
    }

    pub(crate) fn has_code_at(&self, address: u64) -> bool {
        self.codes[0].contains(address)
    }

    pub(crate) fn set_breakpoint(&self, address: u64, filter: Option<Arc<dyn Filter>>) {
        self.codes.iter().for_each(|code| code.set_breakpoint(address, filter.clone()));
    }

    pub(crate) fn clear_breakpoint(&self, address: u64) {
        self.codes.iter().for_each(|code| code.clear_breakpoint(address));
    }

    /// What a debugger knows it as.
    pub(crate) fn module(&self) -> lanedb_target::Module {
        lanedb_target::Module {
            id: ModuleId(self.allocation.id),
            name: self.name.clone(),
            kind: ModuleKind::Device,
            image: Image::Bytes(self.image.clone()),
            bias: self.allocation.address,
        }
    }
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A function that can be launched.
#[derive(Debug)]
pub struct Kernel {
    /// Its mangled name.
    pub name: String,
    /// The code object that it is in.
    pub object: Arc<CodeObject>,
    /// The address of its first instruction.
    pub entry: u64,
    /// The arguments that the program passes, in order.
    pub arguments: Vec<Argument>,
    /// The bytes that all its arguments take, hidden ones included.
    pub arguments_size: u32,
    /// The bytes of its `__shared__` variables.
    pub shared_size: u32,
    /// The bytes of private memory that a lane is known to need.
    pub private_size: u32,
    /// The most work-items that a group may have.
    pub max_group_size: u32,
    /// How many vector registers it uses.
    pub vgprs: u32,
    /// How many scalar registers it uses.
    pub sgprs: u32,
    kind: KernelKind,
    pub(crate) dynamic_stack: bool,
    pub(crate) allows_partial_groups: bool,
    /// What OpenCL's source says of it, and of each argument.
    pub(crate) declarations: (Declaration, Vec<Declaration>),
    pub(crate) hidden: Vec<(String, Argument)>,
    pub(crate) printf_formats: Arc<HashMap<u64, Vec<u8>>>,
    pub(crate) descriptor: KernelDescriptor,
    pub(crate) descriptor_address: u64,
    pub(crate) subtarget: Subtarget,
}

impl Kernel {
    /// How many lanes its waves have.
    pub fn wave_width(&self) -> u32 {
        self.subtarget.wave_width
    }

    /// Its code object's code, as its waves run it.
    #[inline]
    pub(crate) fn code(&self) -> &Code {
        self.object.code_for(self.subtarget).expect("a code object has code for each of its kernels")
    }
}

/// A loaded code object, with what it defines.
#[derive(Debug)]
pub struct Module {
    /// The code object.
    pub object: Arc<CodeObject>,
    kernels: HashMap<String, Arc<Kernel>>,
    variables: HashMap<String, Variable>,
    /// Where the part of it starts in which every byte that is in use belongs to a named variable.
    data: Option<u64>,
}

impl Module {
    /// The kernel with this mangled name.
    pub fn kernel(&self, name: &str) -> Option<Arc<Kernel>> {
        self.kernels.get(name).cloned()
    }

    /// The mangled names of its kernels of one kind, in order.
    pub(crate) fn kernel_names(&self, kind: KernelKind) -> Vec<String> {
        let mut names: Vec<_> = self.kernels.values().filter(|it| it.kind == kind).map(|it| it.name.clone()).collect();
        names.sort();
        names
    }

    /// The names of its `__managed__` variables, in order. Each is a pointer, and `NAME.managed` is its first value.
    pub(crate) fn managed_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.variables.keys().filter_map(|name| name.strip_suffix(".managed")).collect();
        names.sort();
        names.into_iter().map(str::to_owned).collect()
    }

    /// What the checker knows it as.
    pub(crate) fn describe(&self) -> lanedb_check::Module {
        let variables = self.variables.clone().into_iter().collect();
        lanedb_check::Module {
            allocation: self.object.allocation.clone(),
            code: self.object.module(),
            variables,
            data: self.data,
        }
    }

    /// The variable with this mangled name.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        self.variables.get(name).copied()
    }
}

/// The chip whose code would be chosen from a fat binary or code object.
pub fn chip_of(image: &[u8]) -> Result<Chip> {
    Ok(Elf::parse(&choose(image)?.bytes)?.target.chip)
}

/// The code object that would be chosen from each fat binary in a program's section of them.
pub fn code_objects(section: &[u8]) -> Vec<Arc<[u8]>> {
    /// How much larger than the section they may be, all together. The rest are left out.
    const MOST_GROWTH: usize = 256 << 20;
    let mut room = section.len() + MOST_GROWTH;
    let chosen = bundle::starts(section).filter_map(|start| Some(choose(&section[start..]).ok()?.bytes));
    chosen.take_while(|bytes| room.checked_sub(bytes.len()).map(|left| room = left).is_some()).map(Arc::from).collect()
}

fn choose(image: &[u8]) -> Result<bundle::Choice<'_>> {
    bundle::choose(image, &|targets| DeviceChoice::default().pick(None, targets))
}

/// The device that code is loaded on.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    pub agent: u32,
    pub choice: DeviceChoice,
    /// What it has told the program that it is, if the program has asked.
    pub device: Option<TargetId>,
}

/// `is_checked` says that the checker is to know each block of device `malloc`.
pub(crate) fn load(
    memory: &Memory,
    pid: u32,
    image: &[u8],
    origin: &Origin,
    Destination { agent, choice: wanted, device }: Destination,
    is_checked: bool,
) -> Result<Module> {
    let explain = |error| match error {
        Error::NoCodeForDevice(found, _) => {
            let is_known = found.iter().any(|name| name.parse::<TargetId>().is_ok());
            Error::NoCodeForDevice(found, is_known.then(|| wanted.to_string()))
        }
        error => error,
    };
    let choice = bundle::choose(image, &|targets| wanted.pick(device, targets)).map_err(explain)?;
    let name = origin.uri(pid, choice.offset.unwrap_or(0), choice.offset.map_or(image.len(), |_| choice.bytes.len()));
    let image: Arc<[u8]> = Arc::from(choice.bytes);
    let elf = Elf::parse(&image)?;
    if wanted.pick(device, &[elf.target]).is_none() {
        return Err(explain(Error::NoCodeForDevice(vec![elf.target.to_string()], None)));
    }
    let notes = elf.kernels()?;
    let size = elf.size().max(1);
    let read_only = elf.segments.iter().filter(|segment| segment.writable).map(|segment| segment.address).min();
    let request = Request { read_only: read_only.unwrap_or(size), ..Request::new(size, MemoryKind::Module, agent) };
    let (allocation, _) = memory.allocate(request)?;
    let base = allocation.address;
    let changed = is_checked.then(|| heap::asking_host_for_blocks(&elf, &image)).flatten();
    let first = notes.first().map_or(elf.target.chip.wave_width(), |note| note.wave_width);
    let widths = [first].into_iter().chain(notes.iter().map(|note| note.wave_width).find(|&width| width != first));
    let codes = widths.map(|width| code(&elf, width, changed.as_ref().unwrap_or(&image), base)).collect();
    let is_cuda = elf.objects().is_ok_and(|all| all.iter().any(|found| found.name == lanedb_check::CUDA_SIGNALS));
    let object = Arc::new(CodeObject { name, codes, image: image.clone(), allocation, is_cuda });
    place(memory, &elf, &object).and_then(|()| index(&elf, notes, object)).inspect_err(|_| {
        memory.free(base, Vec::new());
    })
}

fn code(elf: &Elf<'_>, wave_width: u32, image: &Arc<[u8]>, base: u64) -> Code {
    struct Part(Arc<[u8]>, Range<usize>);
    impl AsRef<[u8]> for Part {
        fn as_ref(&self) -> &[u8] {
            &self.0[self.1.clone()]
        }
    }
    let text = elf.segments.iter().find(|segment| segment.executable);
    let (address, file) = text.map_or((0, 0..0), |text| (text.address, text.file.clone()));
    let subtarget = Subtarget { architecture: elf.target.chip, wave_width };
    let code = Code::new(subtarget, base + address, Part(image.clone(), file));
    code.with_sram_ecc(elf.allows_sram_ecc()).with_compiler(compiler())
}

/// The best that the host has. `LANEDB_COMPILE_AFTER` sets its patience, or with `never` turns it off.
fn compiler() -> Option<Compiler> {
    let compiler = Compiler::available().last()?;
    match std::env::var("LANEDB_COMPILE_AFTER") {
        Ok(text) if text == "never" => None,
        text => Some(
            text.ok().and_then(|text| text.parse().ok()).map_or(compiler, |patience| Compiler { patience, ..compiler }),
        ),
    }
}

/// Fills the object's memory, which is in fresh pages and so starts as zeros.
fn place(memory: &Memory, elf: &Elf<'_>, object: &CodeObject) -> Result<()> {
    let base = object.allocation.address;
    for segment in &elf.segments {
        memory.store(base + segment.address, &object.image[segment.file.clone()])?;
    }
    elf.relocate(base, |offset, bytes| memory.store(base + offset, bytes))
}

fn index(elf: &Elf<'_>, notes: Vec<KernelNote>, object: Arc<CodeObject>) -> Result<Module> {
    let base = object.allocation.address;
    let variable =
        |found: elf::Object<'_>| (found.name.to_owned(), Variable { address: base + found.address, size: found.size });
    let variables: HashMap<_, _> = elf.objects()?.into_iter().map(variable).collect();
    let kernel = |note: KernelNote| {
        let missing = || Error::image(format!("kernel {} has no descriptor", note.name.escape_debug()));
        let descriptor_address = variables.get(&note.symbol).ok_or_else(missing)?.address;
        let descriptor =
            elf.bytes_at(descriptor_address - base).and_then(KernelDescriptor::parse).ok_or_else(missing)?;
        let subtarget = descriptor.subtarget(elf.target.chip);
        if subtarget.wave_width != note.wave_width {
            return Err(Error::image(format!("kernel {} has two widths of wave", note.name.escape_debug())));
        }
        let kernel = Kernel {
            name: note.name.clone(),
            object: object.clone(),
            entry: descriptor.entry(descriptor_address),
            arguments: note.arguments,
            arguments_size: note.arguments_size,
            shared_size: descriptor.local_size(),
            private_size: descriptor.private_size(),
            max_group_size: note.max_group_size.min(crate::limits::GROUP_SIZE),
            vgprs: note.vgprs,
            sgprs: note.sgprs,
            kind: match note.kind.as_str() {
                "init" => KernelKind::Init,
                "fini" => KernelKind::Fini,
                _ => KernelKind::Normal,
            },
            dynamic_stack: note.dynamic_stack || descriptor.uses_dynamic_stack(),
            allows_partial_groups: note.allows_partial_groups,
            declarations: (note.attributes, note.declarations),
            hidden: note.hidden,
            printf_formats: note.printf_formats,
            descriptor,
            descriptor_address,
            subtarget,
        };
        Ok((note.name, Arc::new(kernel)))
    };
    let kernels = notes.into_iter().map(kernel).collect::<Result<_>>()?;
    // The first writable segment is what only the loader writes, and has tables with no names.
    let data = elf.segments.iter().filter(|segment| segment.writable).nth(1).map(|segment| base + segment.address);
    Ok(Module { object, kernels, variables, data })
}
