//! Kernels, their arguments, and what launches them.

use std::sync::{Arc, Mutex};

use lanedb_hip::driver;
use lanedb_wire::launch::{GROUP_SIZE, PRIVATE_SIZE};
use lanedb_wire::{Binding, Declaration, Launch, NdRange, Operation, Reach, Span};
use opencl_sys::*;

use super::program::Executable;
use super::{Command, Device, Handle, Kind, Memory, Program, Queue, Ref, Sampler, get};
use crate::lock;
use crate::status::{Error, Result, require};

/// The most work-items in a group whose size the program leaves open.
const CHOSEN_GROUP_SIZE: u64 = 256;
/// Bytes of stack for a kernel whose compiler couldn't tell.
const STACK_SIZE: u32 = 4 << 10;
/// The most unused bytes around each `__local` argument, in which the checker sees an overrun.
const LARGEST_GAP: u64 = 1 << 10;

pub struct Kernel {
    pub program: Ref<Program>,
    pub name: String,
    pub facts: lanedb_wire::Kernel,
    pub parameters: Vec<Parameter>,
    attributes: Declaration,
    executable: Arc<Executable>,
    pub values: Mutex<Vec<Option<Value>>>,
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
    const NAME: &str = "kernel";
}

pub struct Parameter {
    /// Where it goes among the launch's arguments.
    pub span: Span,
    declaration: Declaration,
}

impl Parameter {
    /// A field of its metadata, or nothing.
    pub fn field(&self, name: &str) -> &str {
        self.declaration.get(name).map_or("", String::as_str)
    }
}

/// What an argument is set to.
#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    /// A kernel doesn't keep a memory object alive.
    Memory(Handle),
    Sampler(Ref<Sampler>),
    /// So many bytes of local memory.
    Local(u64),
}

/// The work-items that a launch asks for, with a number for each dimension.
pub struct Grid {
    pub offset: Vec<u64>,
    pub size: Vec<u64>,
    pub group: Option<Vec<u64>>,
}

impl Kernel {
    pub fn new(program: Ref<Program>, name: &str) -> Result<Kernel> {
        let executable = program.executable()?;
        require(executable.kernel_names.iter().any(|known| known == name), CL_INVALID_KERNEL_NAME)?;
        let module = executable.module(program.context.home().number)?;
        let (facts, (attributes, declarations)) = (driver::kernel(module, name)?, driver::declaration(module, name)?);
        require(declarations.len() == facts.parameters.len(), CL_INVALID_KERNEL_DEFINITION)?;
        let parameters =
            facts.parameters.iter().zip(declarations).map(|(&span, declaration)| Parameter { span, declaration });
        let (parameters, values) = (parameters.collect(), Mutex::new(vec![None; facts.parameters.len()]));
        Ok(Kernel { program, name: name.to_owned(), facts, parameters, attributes, executable, values })
    }

    /// As its source has them.
    pub fn attributes(&self) -> String {
        let names = [
            ("reqd_workgroup_size", "reqd_work_group_size"),
            ("workgroup_size_hint", "work_group_size_hint"),
            ("vec_type_hint", "vec_type_hint"),
        ];
        let present = names.iter().filter_map(|(key, name)| Some(format!("{name}({})", self.attributes.get(*key)?)));
        present.collect::<Vec<_>>().join(" ")
    }

    pub fn required_group(&self) -> Option<[u64; 3]> {
        let sides = self.attributes.get("reqd_workgroup_size")?.split(',').filter_map(|side| side.parse().ok());
        sides.collect::<Vec<u64>>().try_into().ok()
    }

    /// Where each `__local` argument is, with `gap` bytes before each, and the bytes of local memory in all.
    pub fn local_memory(&self, values: &[Option<Value>], gap: u64) -> (Vec<u64>, u64) {
        let (mut starts, mut end) = (Vec::new(), u64::from(self.facts.shared_size));
        for (parameter, value) in self.parameters.iter().zip(values) {
            if let Some(Value::Local(size)) = value {
                let alignment = parameter.field("pointee_align").parse().unwrap_or(Device::ALIGNMENT).max(4);
                starts.push((end + gap).next_multiple_of(alignment));
                end = starts[starts.len() - 1] + size.min(&u32::MAX.into());
            }
        }
        (starts, end)
    }

    /// The size of a group along each axis.
    fn group(&self, grid: &Grid, size: [u64; 3]) -> Result<[u64; 3]> {
        let (largest, required) = (u64::from(self.facts.largest_block), self.required_group());
        let Some(group) = grid.group.as_ref().map(|group| in_3d(group, 1)).or(required) else {
            let mut room = largest.min(CHOSEN_GROUP_SIZE);
            return Ok(size.map(|items| {
                let side = (1..=room).rfind(|&side| items.is_multiple_of(side)).unwrap_or(1);
                room /= side;
                side
            }));
        };
        let problem = if required.is_some_and(|required| required != group) {
            format!("{} requires groups of {:?}, and is given {group:?}", self.name, required.unwrap_or_default())
        } else if group.iter().fold(1, |all, &side| side.saturating_mul(all)) > largest {
            require(group.iter().all(|&side| side <= GROUP_SIZE.into()), CL_INVALID_WORK_ITEM_SIZE)?;
            format!("groups of {group:?} have more than {largest} work-items")
        } else if (0..3).any(|axis| group[axis] == 0 || !size[axis].is_multiple_of(group[axis])) {
            format!("groups of {group:?} don't divide {size:?} work-items")
        } else {
            return Ok(group);
        };
        Err(Error::because(CL_INVALID_WORK_GROUP_SIZE, problem))
    }

    /// The command that runs it with the arguments that it has now.
    pub fn launch(&self, queue: &Queue, grid: &Grid, kind: cl_command_type) -> Result<Command> {
        let values = lock(&self.values).clone();
        if let Some(index) = values.iter().position(Option::is_none) {
            let reason = format_args!("argument {index} of {} is not set", self.name);
            return Err(Error::because(CL_INVALID_KERNEL_ARGS, reason));
        }
        let (size, offset) = (in_3d(&grid.size, 1), in_3d(&grid.offset, 0));
        require(size.iter().all(|&items| items <= u32::MAX.into()), CL_INVALID_GLOBAL_WORK_SIZE)?;
        require((0..3).all(|axis| offset[axis].checked_add(size[axis]).is_some()), CL_INVALID_GLOBAL_OFFSET)?;
        let mut command = Command { kind, keeps: vec![self.executable.clone()], ..Command::default() };
        if size.contains(&0) {
            return Ok(command);
        }
        let group = self.group(grid, size)?;

        let (starts, needed) = self.local_memory(&values, 0);
        let spare = u64::from(self.facts.chip.shared_size).checked_sub(needed).ok_or(CL_OUT_OF_RESOURCES)?;
        require(self.facts.private_size <= PRIVATE_SIZE, CL_OUT_OF_RESOURCES)?;
        let gap = spare.checked_div(starts.len() as u64).filter(|_| driver::is_watched()).unwrap_or(0).min(LARGEST_GAP);
        let (starts, local_size) = self.local_memory(&values, gap - gap % Device::ALIGNMENT);

        let (mut arguments, mut bindings, mut starts) = (Vec::new(), Vec::new(), starts.into_iter());
        for (parameter, value) in self.parameters.iter().zip(values.into_iter().flatten()) {
            let mut bind = |address, size, reach| {
                bindings.push(Binding { name: parameter.field("name").into(), span: Span { address, size }, reach });
                address.to_le_bytes().to_vec()
            };
            let mut bytes = match value {
                Value::Bytes(bytes) => bytes,
                Value::Local(size) => bind(starts.next().unwrap_or_default(), size, Reach::Local),
                Value::Sampler(sampler) => {
                    command.keeps.push(sampler.clone());
                    sampler.descriptor.to_le_bytes().to_vec()
                }
                Value::Memory(handle) => {
                    let memory = get::<Memory>(handle)?;
                    command.keeps.push(memory.clone());
                    memory.note_write();
                    let reach = match memory.flags {
                        flags if flags & CL_MEM_READ_ONLY != 0 => Reach::ReadOnly,
                        flags if flags & CL_MEM_WRITE_ONLY != 0 => Reach::WriteOnly,
                        _ => Reach::ReadWrite,
                    };
                    let pointer = bind(memory.address, memory.size, reach);
                    memory.picture.as_ref().map_or(pointer, |picture| picture.descriptor.to_le_bytes().to_vec())
                }
            };
            bytes.resize(parameter.span.size as usize, 0);
            arguments.resize(parameter.span.address as usize, 0);
            arguments.extend(bytes);
        }
        let launch = Launch {
            kernel: driver::kernel(self.executable.module(queue.device.number)?, &self.name)?.id,
            grid: std::array::from_fn(|axis| (size[axis] / group[axis]) as u32),
            block: group.map(|side| side as u32),
            shared_size: local_size as u32 - self.facts.shared_size,
            stack_size: STACK_SIZE,
            cooperative: false,
            multi_grid: None,
            arguments,
            range: Some(Box::new(NdRange { dimensions: grid.size.len() as u32, offset, bindings })),
        };
        command.operations.push(Operation::Launch { launch });
        Ok(command)
    }
}

fn in_3d(numbers: &[u64], missing: u64) -> [u64; 3] {
    std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(missing))
}
