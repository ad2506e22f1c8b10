//! Programs, which another lanedb compiles.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lanedb_hip::driver;
use lanedb_wire::compiler::{Job, Language};
use opencl_sys::*;

use super::{Context, Kind, Ref};
use crate::lock;
use crate::status::{Error, Result, require};

/// What comes before the bitcode in a library's binary. The number is the format's version.
const LIBRARY: &[u8] = b"lanedb library 1";
const BITCODE: &[u8] = b"BC\xc0\xde";
const ELF: &[u8] = b"\x7fELF";
/// The `e_machine` of AMD's GPUs, and where it is.
const MACHINE: (usize, [u8; 2]) = (18, [224, 0]);

pub struct Program {
    pub context: Ref<Context>,
    pub source: Option<Vec<u8>>,
    pub build: Mutex<Build>,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
    const NAME: &str = "program";
}

/// What came of a program's last build. Its devices are all one chip, and so share it.
pub struct Build {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary: Option<Binary>,
    /// Its kernels share it.
    pub executable: Option<Arc<Executable>>,
}

/// A code object, bitcode or a library, as the program is given it.
#[derive(Clone)]
pub struct Binary(pub Arc<[u8]>);

impl Binary {
    /// `CL_PROGRAM_BINARY_TYPE_NONE` if it is none of ours.
    pub fn kind(&self) -> cl_program_binary_type {
        match &self.0[..] {
            bytes if bytes.starts_with(LIBRARY) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            bytes if bytes.starts_with(BITCODE) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            bytes if bytes.starts_with(ELF) && bytes.get(MACHINE.0..MACHINE.0 + 2) == Some(&MACHINE.1) => {
                CL_PROGRAM_BINARY_TYPE_EXECUTABLE
            }
            _ => CL_PROGRAM_BINARY_TYPE_NONE,
        }
    }

    pub fn bitcode(&self) -> Option<Vec<u8>> {
        Some(self.0.strip_prefix(LIBRARY).unwrap_or(&self.0)).filter(|it| it.starts_with(BITCODE)).map(Vec::from)
    }
}

/// A code object, loaded on each device that has needed it.
pub struct Executable {
    code: Binary,
    modules: Mutex<BTreeMap<u32, driver::Handle>>,
    pub kernel_names: Vec<String>,
}

impl Executable {
    fn load(code: Binary, device: u32) -> Result<Executable> {
        let mut executable = Executable { code, modules: Mutex::default(), kernel_names: Vec::new() };
        executable.kernel_names = driver::kernel_names(executable.module(device)?)?;
        Ok(executable)
    }

    pub fn module(&self, device: u32) -> Result<driver::Handle> {
        let mut modules = lock(&self.modules);
        let module = modules.get(&device).copied().map_or_else(|| driver::load(&self.code.0, device), Ok)?;
        Ok(*modules.entry(device).or_insert(module))
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        lock(&self.modules).values().copied().for_each(driver::unload);
    }
}

/// What is asked of a program.
pub enum Task {
    Build,
    /// With these headers, each with its name.
    Compile(Vec<(String, Vec<u8>)>),
    /// It is made from this bitcode.
    Link(Vec<Vec<u8>>),
}

impl Program {
    pub fn new(context: Ref<Context>, source: Option<Vec<u8>>, binary: Option<Binary>) -> Program {
        let (options, log) = Default::default();
        Program {
            context,
            source,
            build: Mutex::new(Build { status: CL_BUILD_NONE, options, log, binary, executable: None }),
        }
    }

    pub fn executable(&self) -> Result<Arc<Executable>> {
        Ok(lock(&self.build).executable.clone().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?)
    }

    pub fn run(&self, task: Task, options: String) -> Result {
        let mut build = lock(&self.build);
        let has_kernels = build.executable.as_ref().is_some_and(|executable| Arc::strong_count(executable) > 1);
        require(build.status != CL_BUILD_IN_PROGRESS && !has_kernels, CL_INVALID_OPERATION)?;
        // A program from a binary keeps it whatever happens.
        let given = if self.source.is_some() { build.binary.take().and(None) } else { build.binary.clone() };
        let old = build.executable.take();
        (build.status, build.options) = (CL_BUILD_IN_PROGRESS, options.clone());
        drop((build, old));

        let mut log = String::new();
        let made = self.make(task, options, given, &mut log);
        let mut build = lock(&self.build);
        (build.status, build.log) = (if made.is_ok() { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR }, log);
        (build.binary, build.executable) = made.map(|(binary, executable)| (Some(binary), executable))?;
        Ok(())
    }

    fn make(
        &self,
        task: Task,
        options: String,
        given: Option<Binary>,
        log: &mut String,
    ) -> Result<(Binary, Option<Arc<Executable>>)> {
        let device = self.context.home();
        let is_library = matches!(task, Task::Link(_)) && options.split_whitespace().any(|it| it == "-create-library");
        let is_last = !is_library && !matches!(task, Task::Compile(_));
        let features =
            device.extensions().chain(device.features()).filter(|&it| it != "cl_khr_icd").map(String::from).collect();
        let mut job = Job {
            source: self.source.clone().unwrap_or_default(),
            chip: device.facts.architecture.clone(),
            language: Language::OpenCl { options, features, is_last, watcher: driver::watcher() },
            ..Job::default()
        };
        let [failure, bad_options] = match task {
            Task::Build => {
                job.bitcode.extend(given.as_ref().and_then(Binary::bitcode));
                require(self.source.is_some() || given.is_some(), CL_INVALID_OPERATION)?;
                [CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS]
            }
            Task::Compile(headers) => {
                job.headers = headers;
                [CL_COMPILE_PROGRAM_FAILURE, CL_INVALID_COMPILER_OPTIONS]
            }
            Task::Link(modules) => {
                job.bitcode = modules;
                [CL_LINK_PROGRAM_FAILURE, CL_INVALID_LINKER_OPTIONS]
            }
        };
        let given = given.filter(|binary| binary.kind() == CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
        let unloadable = if given.is_some() { CL_INVALID_BINARY } else { failure };
        let binary = match given {
            Some(binary) => binary,
            None => {
                let outcome = driver::compile(&job)
                    .inspect_err(|error| *log = format!("lanedb: can't run the compiler: {error}\n"));
                let outcome = outcome.map_err(|_| failure)?;
                *log = outcome.log;
                let code = outcome.code.ok_or(if outcome.has_bad_options { bad_options } else { failure })?;
                Binary([if is_library { LIBRARY } else { &[] }, &code].concat().into())
            }
        };
        let executable = is_last.then(|| Executable::load(binary.clone(), device.number).map(Arc::new)).transpose();
        Ok((binary, executable.map_err(|_| Error::from(unloadable))?))
    }
}
