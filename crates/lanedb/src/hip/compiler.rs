//! Compiles the code that a program gives hipRTC or OpenCL.
//!
//! Its source stays in a folder that is named after it, where the debugger and the checker's report find it.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use lanedb_attribution::RUN_TIME_SOURCES;
use lanedb_toolchain::Text;
use lanedb_toolchain::opencl::{Input, Options, Purpose, Step};
use lanedb_wire::compiler::{Job, Language, Outcome, Watcher, decode, encode};

use super::library::{in_own_folder, install, make_private};

/// A source that nothing has compiled for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// Followed by a number, the variable that holds the address which a name expression gives.
const ADDRESS: &str = "__lanedb_name_";

/// The file that an OpenCL source is kept in. `symbols` looks for the one that the program read it from.
const OPENCL_SOURCE: &str = "string.cl";

/// Does the job on standard input, which is a socket.
pub fn serve() -> Result<ExitCode> {
    let (mut socket, mut bytes) = (File::from(std::io::stdin().as_fd().try_clone_to_owned()?), Vec::new());
    socket.read_to_end(&mut bytes)?;
    let failure = |error| Outcome { log: format!("lanedb: {error:#}\n"), ..Outcome::default() };
    socket.write_all(&encode(&compile(decode(&bytes)?).unwrap_or_else(failure)))?;
    Ok(ExitCode::SUCCESS)
}

fn compile(job: Job) -> Result<Outcome> {
    let Language::OpenCl { ref options, ref features, is_last, watcher } = job.language else {
        return compile_hip(job);
    };
    let options = match Options::parse(options) {
        Ok(options) => options,
        Err(error) => {
            return Ok(Outcome { log: format!("error: {error}\n"), has_bad_options: true, ..Outcome::default() });
        }
    };
    let (folder, _lock) = folder_for(&job)?;
    let source = folder.join(OPENCL_SOURCE);
    let headers = job.headers.iter().map(|(name, text)| (folder.join(within_folder(name)), text));
    for (path, text) in headers.chain([(source.clone(), &job.source)]) {
        fs::create_dir_all(path.with_file_name(""))?;
        install(path, text)?;
    }
    let input = if job.bitcode.is_empty() { Input::Source(&source) } else { Input::Bitcode(&job.bitcode) };
    let purpose = match watcher {
        None => Purpose::Running,
        Some(Watcher::Debugger) => Purpose::Debugging,
        Some(Watcher::Checker) => Purpose::Checking,
    };
    let compiled = Step { input, is_last, options: &options, purpose, chip: &job.chip, features }.run(&folder)?;
    Ok(Outcome { code: compiled.code, log: compiled.log, ..Outcome::default() })
}

fn compile_hip(mut job: Job) -> Result<Outcome> {
    let mut addresses = String::new();
    for (index, expression) in job.expressions.iter().enumerate() {
        let name = expression.trim().trim_start_matches('&');
        write!(addresses, "\nextern \"C\" {{ __device__ auto {ADDRESS}{index} = &{name}; }}")?;
    }
    job.source.extend(addresses.into_bytes());
    let (folder, _lock) = folder_for(&job)?;
    let mut options: Vec<_> = job.options.iter().map(|option| for_hipcc(option)).collect();
    for (index, bitcode) in job.bitcode.iter().enumerate() {
        let path = folder.join(format!("{index}.bc"));
        fs::write(&path, bitcode)?;
        options.extend(["-Xclang", "-mlink-bitcode-file", "-Xclang", &path.to_string_lossy()].map(String::from));
    }
    let names: Vec<_> = job.headers.iter().map(|(name, _)| within_folder(name)).collect();
    let headers: Vec<_> = names.iter().zip(&job.headers).map(|(name, (_, text))| (&name[..], &text[..])).collect();
    let name = within_folder(&job.name);
    let run = |more: &[&str]| {
        let options: Vec<_> = options.iter().cloned().chain(more.iter().map(ToString::to_string)).collect();
        Text { name: &name, source: &job.source, headers: &headers, options: &options, chip: &job.chip }
            .compile(&folder)
    };
    let compiled = run(if options.iter().any(|option| option == "-fgpu-rdc") { &["-emit-llvm"] } else { &[] })?;
    let mut outcome = Outcome { code: compiled.code, log: compiled.log, ..Outcome::default() };
    if outcome.code.is_some() && !job.expressions.is_empty() {
        let module = run(&["-S", "-emit-llvm"])?.code.unwrap_or_default();
        let module = String::from_utf8_lossy(&module);
        outcome.names = (0..job.expressions.len()).map(|index| lowered_name(&module, index)).collect();
    }
    Ok(outcome)
}

/// The folder for a job's files, and a lock that keeps others from writing them meanwhile.
fn folder_for(job: &Job) -> Result<(PathBuf, File)> {
    let mut digest = DefaultHasher::new();
    (&job.name, &job.source, &job.headers, &job.bitcode).hash(&mut digest);
    in_own_folder(|parent| {
        let all = make_private(&parent.join(RUN_TIME_SOURCES))?;
        // One job in so many clears up, as there may be thousands of folders.
        for entry in fs::read_dir(&all)?.flatten().take_while(|_| digest.finish().is_multiple_of(32)) {
            if entry
                .metadata()
                .and_then(|status| status.modified())
                .is_ok_and(|time| time + KEPT_FOR < SystemTime::now())
            {
                // Another lanedb may be removing it too.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let folder = make_private(&all.join(format!("{:016x}", digest.finish())))?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        Ok((folder, lock))
    })
}

/// A name for a file that leads out of no folder. Programs often name a source by the path that they read it from.
fn within_folder(name: &str) -> String {
    let parts = Path::new(name).components().filter(|part| matches!(part, Component::Normal(_)));
    parts.collect::<PathBuf>().to_string_lossy().into_owned()
}

fn for_hipcc(option: &str) -> String {
    match option.split_once('=') {
        Some(("--gpu-architecture" | "--amdgpu-target", chip)) => format!("--offload-arch={chip}"),
        _ => option.to_owned(),
    }
}

/// The symbol that the variable for a name expression points at, in LLVM's text of a module.
fn lowered_name(module: &str, index: usize) -> Option<String> {
    let start = format!("@{ADDRESS}{index} = ");
    let (_, symbol) = module.lines().find_map(|line| line.strip_prefix(&start))?.split_once('@')?;
    symbol.split([',', ' ', ')']).next().map(|name| name.trim_matches('"').to_owned())
}
