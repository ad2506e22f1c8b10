//! `nvcc`: compiles CUDA source as HIP, for an AMD chip whose waves are as wide as a warp.

mod flags;
mod relocatable;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, bail, ensure};

use super::clang;
use crate::install::{BUILTINS, Home, ROCM};
use crate::kits::{commands, cuda, rocm};
use crate::stages::{BACK_END, CUDA_MACRO};
use crate::words::{self, has, joined, text};
use flags::{Goal, Request};

pub use relocatable::keep_device_code;

const CHIP: &str = "--offload-arch=gfx1100";

/// What makes clang take, and mean, what nvcc does. The last flag lets a thread pass a variable that it hasn't set, as
/// all but one may to a shuffle.
const DIALECT: &str = "\
    -include lanedb/prelude.h -D__NVCC__ -D__CUDACC_RELAXED_CONSTEXPR__ -D__CUDACC_EXTENDED_LAMBDA__ \
    -fno-strict-return -fno-strict-aliasing -Wno-c++11-narrowing -Wno-register \
    -Wno-reserved-user-defined-literal -Wno-unknown-warning-option -Wno-missing-template-arg-list-after-template-kw \
    -Wno-vla-cxx-extension -Wno-unknown-pragmas -Wno-pass-failed -Xarch_device -fno-strict-float-cast-overflow \
    -Xarch_device -O3 -Xclang -no-enable-noundef-analysis";

/// A tool that failed, and has said why.
#[derive(Debug)]
struct Failed;

impl std::fmt::Display for Failed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a tool failed")
    }
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let (before, after) = (words::from_variable("NVCC_PREPEND_FLAGS")?, words::from_variable("NVCC_APPEND_FLAGS")?);
    let request = Request::parse(words::expand_response_files(&[&before, arguments, &after].concat())?)?;
    if request.goal == Goal::Version {
        // Build systems look for the quoted words, and for the form of the last line.
        let [major, minor, patch] = cuda::VERSION;
        println!("lanedb {}, in place of \"nvcc: NVIDIA (R) Cuda compiler driver\"", env!("CARGO_PKG_VERSION"));
        println!("Takes the language of release {major}.{minor}, V{major}.{minor}.{patch}");
        return Ok(ExitCode::SUCCESS);
    }
    let home = Home::find()?;
    let build = Build { kit: cuda::get(&home)?, home, scratch: tempfile::tempdir()?, request };
    match build.run() {
        Err(error) if error.is::<Failed>() => Ok(ExitCode::FAILURE),
        result => result.map(|()| ExitCode::SUCCESS),
    }
}

struct Build {
    request: Request,
    home: Home,
    kit: PathBuf,
    scratch: tempfile::TempDir,
}

impl Build {
    fn run(&self) -> Result<()> {
        let Request { goal, inputs, output, output_folder, .. } = &self.request;
        if self.request.is_verbose {
            self.describe()?;
        }
        ensure!(!inputs.is_empty(), "no input files");
        let stops_early = matches!(goal, Goal::Preprocess | Goal::Compile);
        let sources = inputs.iter().filter(|input| self.language(input).is_some()).count();
        ensure!(!(stops_early && output.is_some() && sources > 1), "-o names one file, and there are several sources");
        let mut objects = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            ensure!(input.exists(), "{}: no such file", input.display());
            let Some(language) = self.language(input) else {
                objects.push(input.clone());
                continue;
            };
            let name = Path::new(input.file_name().unwrap_or_default()).with_extension("o");
            let object = match goal {
                Goal::Preprocess => output.clone().unwrap_or("-".into()),
                Goal::Compile => output.clone().unwrap_or(output_folder.join(name)),
                _ => self.scratch.path().join(joined(&format!("{index}-"), name)),
            };
            self.execute(self.compiler(language)?.arg(input).arg("-o").arg(&object))?;
            objects.push(object);
        }
        let output = |default: &str| output.clone().unwrap_or(output_folder.join(default));
        match goal {
            Goal::LinkDevice => self.link_device(&objects, &output("a_dlink.o")),
            Goal::Archive => self.execute(Command::new("ar").arg("rcs").arg(output("a.a")).args(objects)),
            Goal::Link => self.link(objects, &output("a.out")),
            _ => Ok(()),
        }
    }

    /// What an input is written in, unless it is an object or a library.
    fn language(&self, input: &Path) -> Option<&str> {
        match (input.extension().map_or("", text), &self.request.language) {
            ("o" | "a" | "so", _) => None,
            (_, Some(language)) => Some(text(language)),
            ("cu", _) => Some("cu"),
            ("c", _) => Some("c"),
            ("cc" | "cxx" | "cpp" | "C", _) => Some("c++"),
            _ => None,
        }
    }

    fn host_compiler(&self) -> Command {
        let chosen = self.request.host_compiler.as_ref();
        Command::new(chosen.map_or("g++".into(), |path| if path.is_dir() { path.join("g++") } else { path.clone() }))
    }

    /// The command that compiles a source in `language`, but for its input and output.
    fn compiler(&self, language: &str) -> Result<Command> {
        let Request { goal, common, host, device, .. } = &self.request;
        let mut flags: Vec<OsString> = vec!["-c".into(), "-isystem".into(), self.kit.join("include").into()];
        flags.extend(
            ["MAJOR", "MINOR", "BUILD"]
                .iter()
                .zip(cuda::VERSION)
                .map(|(part, number)| format!("-D__CUDACC_VER_{part}__={number}").into()),
        );
        // The program is for lanedb alone, whose findings need lines and variables.
        flags.push("-g".into());
        if language != "cu" {
            let mut command = self.host_compiler();
            let fits = |flag: &&OsString| language != "c" || !text(flag).starts_with("-std=c++");
            command.args(flags).args(common.iter().filter(fits)).args(host).args(["-x", language]);
            return Ok(command);
        }

        flags.extend(DIALECT.split_whitespace().chain([CHIP]).map(Into::into));
        flags.push(format!("-D{CUDA_MACRO}={}", self.request.capability()).into());
        flags.extend(device.iter().flat_map(|flag| ["-Xarch_device".into(), flag.clone()]));
        flags.extend(common.iter().cloned());
        for flag in host {
            match text(flag) {
                // clang warns of other things than the compiler that the project has satisfied.
                word if word.starts_with("-Werror") || word == "-pedantic-errors" => {}
                // With gcc's library, clang runs parallel regions in one thread.
                "-fopenmp" => {
                    let headers = words::output(self.host_compiler().arg("-print-file-name=include"))?;
                    flags.extend([
                        "-fopenmp=libgomp".into(),
                        joined("-idirafter", String::from_utf8(headers)?.trim_end()),
                    ]);
                }
                word if ["-O", "-m", "-f"].iter().any(|start| word.starts_with(start)) => {
                    flags.extend(["-Xarch_host".into(), flag.clone()]);
                }
                _ => flags.push(flag.clone()),
            }
        }
        flags.extend(self.request.is_relocatable.then(|| "-fgpu-rdc".into()));
        flags.extend((*goal == Goal::Preprocess).then(|| "--cuda-host-only".into()));
        flags.extend((*goal == Goal::Preprocess && !has(common, "-E")).then(|| "-E".into()));
        let mut command = self.clang(flags)?;
        command.args(["-x", "hip"]);
        Ok(command)
    }

    fn clang(&self, flags: Vec<OsString>) -> Result<Command> {
        let mut command = clang::command(&self.home, flags)?;
        command.env_remove(BACK_END);
        Ok(command)
    }

    fn link(&self, mut objects: Vec<PathBuf>, output: &Path) -> Result<()> {
        if self.needs_device_link(&objects)? {
            let device_code = self.scratch.path().join("dlink.o");
            self.link_device(&objects, &device_code)?;
            objects.push(device_code);
        }
        let mut command = self.host_compiler();
        command.arg(joined("-L", self.kit.join("lib"))).arg("-o").arg(output).args(objects).args(&self.request.host);
        command
            .args(&self.request.link)
            .args(["-lcudart_static", "-lpthread", "-ldl"])
            .arg(ROCM.folder(&self.home).join(BUILTINS));
        // Outside lanedb, the library there tells the user how to run the program.
        self.execute(command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(rocm::folder(&self.home).join("lib")))
    }

    /// Prints what CMake reads from `nvcc -v`.
    fn describe(&self) -> Result<()> {
        let top = commands::get(&self.home)?.join("cuda");
        let (top, linker) = (top.display(), self.host_compiler());
        let libraries = format!("\"-L{top}/lib64\"");
        eprintln!("#$ TOP={top}\n#$ PATH={top}/bin\n#$ INCLUDES=\"-I{top}/include\"\n#$ LIBRARIES={libraries}");
        eprintln!("#$ clang++ -arch compute_{}", self.request.capability() / 10);
        eprintln!("#$ {} {libraries} -lcudadevrt -lcudart_static", linker.get_program().display());
        Ok(())
    }

    fn execute(&self, command: &mut Command) -> Result<()> {
        if !words::status(command)?.success() {
            bail!(Failed);
        }
        Ok(())
    }
}
