//! The test programs and sessions that seeds are made from.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use lanedb_engine::{Backends, Debugger};
use lanedb_target::{Architecture, Error, Host, HostBackend, Launch};
use lanedb_testkit::{Compiler, Program, Result, repository};
use object::LittleEndian as Le;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

pub fn shapes() -> Program {
    Program::new("crates/symbols/tests/programs/shapes.cpp")
        .source("crates/symbols/tests/programs/hidden.cpp")
        .flags(["-std=c++17"])
}

pub fn kernel() -> Program {
    Program::new("crates/symbols/tests/programs/kernel.hip").flags(["-nogpuinc", "-nogpulib"])
}

/// An ELF file from each compiler.
pub fn files() -> Result<Vec<Vec<u8>>> {
    let mut files = vec![kernel().level(2).code_object()?, kernel().compiler(Compiler::Upstream).code_object()?];
    for program in [shapes().level(2), shapes().compiler(Compiler::Clang), shapes().flags(["-r"])] {
        files.push(std::fs::read(program.build()?)?);
    }
    Ok(files)
}

/// The address and the contents of a section, which are empty if there is none.
pub fn section<'a>(file: &'a [u8], name: &str) -> Result<(u64, &'a [u8])> {
    let sections = FileHeader64::<Le>::parse(file)?.sections(Le, file)?;
    let Some((_, section)) = sections.section_by_name(Le, name.as_bytes()) else { return Ok((0, &[])) };
    Ok((section.sh_addr(Le), section.data(Le, file)?))
}

/// Every command that the tests type.
pub fn typed_commands() -> Result<Vec<String>> {
    let tests = repository().join("crates/lanedb/tests");
    let mut commands = Vec::new();
    for (folder, prompt) in [("transcripts", "(lanedb) "), ("differential", "")] {
        for path in files_under(&tests.join(folder))? {
            let text = String::from_utf8_lossy(&std::fs::read(path)?).into_owned();
            commands.extend(text.lines().filter_map(|line| line.strip_prefix(prompt)).map(str::to_owned));
        }
    }
    commands.sort();
    commands.dedup();
    Ok(commands)
}

fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    Ok(path.read_dir()?.map(|entry| files_under(&entry?.path())).collect::<Result<Vec<_>>>()?.concat())
}

/// A host on which no process can be started or reached.
struct NoProcesses;

impl HostBackend for NoProcesses {
    fn launch(&self, _: Launch) -> Result<Box<dyn Host>, Error> {
        Err(Error::Refused("No program may run.".to_owned()))
    }

    fn attach(&self, _: u32) -> Result<Box<dyn Host>, Error> {
        Err(Error::Refused("No process may be attached to.".to_owned()))
    }

    fn open_core(&self, _: &std::path::Path, _: Option<&std::path::Path>) -> Result<lanedb_target::CoreFile, Error> {
        Err(Error::Refused("No core file may be opened.".to_owned()))
    }

    fn architecture(&self) -> Arc<dyn Architecture> {
        lanedb_linux::Linux.architecture()
    }
}

/// A debugger that has read [`shapes`], and can't run it.
pub fn debugger() -> Debugger {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| shapes().build().expect("the program compiles"));
    let mut debugger = Debugger::new(Backends { host: Box::new(NoProcesses), gpus: Vec::new() });
    debugger.set_program(Some(&PROGRAM)).expect("the program can be read");
    debugger
}
