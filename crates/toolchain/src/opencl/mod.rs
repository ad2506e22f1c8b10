//! Compiles and links OpenCL C, for lanedb's OpenCL platform.

mod options;

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

pub use options::Options;

use crate::install::{Home, Llvm, ROCM, digest, make_once, write};
use crate::stages::{self, EVIDENCE_FLAG, OPENCL_FLAG, REGISTERS_FLAG, TRIPLE};
use crate::words::{cannot_run, joined};
use crate::{Compiled, REVISION};

/// Every source includes it.
const PRINTF: &str = include_str!("printf.h");

/// What clang's driver would give its front end.
const FLAGS: &str = "-mrelocation-model pic -pic-level 2 -fhalf-no-semantic-interposition -mframe-pointer=all \
    -ffp-contract=on -fno-rounding-math -fvisibility=hidden -fapply-global-visibility-to-externs -discard-value-names \
    -debug-info-kind=constructor -dwarf-version=5 -debugger-tuning=gdb -ferror-limit 19 -fgnuc-version=4.2.1";
const SOURCE_FLAGS: &str = "-cl-std=CL1.2 -finclude-default-header -fdeclare-opencl-builtins -D__OPENCL_VERSION__=300";

/// The parts of AMD's device library that are the same for every chip.
const LIBRARIES: &str = "opencl ocml ockl oclc_unsafe_math_off oclc_finite_only_off oclc_daz_opt_off \
    oclc_correctly_rounded_sqrt_on oclc_abi_version_600";

/// One step in making an OpenCL program.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// What it starts from.
    pub input: Input<'a>,
    /// Whether it makes a code object, and not bitcode to link.
    pub is_last: bool,
    /// What the program asks for.
    pub options: &'a Options,
    /// What the code is for.
    pub purpose: Purpose,
    /// Such as `gfx90a`.
    pub chip: &'a str,
    /// The extensions and optional features that the device claims.
    pub features: &'a [String],
}

/// What code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is optimized, unless the options forbid that.
    Running,
    /// It is not optimized, and tells the checker what its instructions don't show.
    Debugging,
    /// The same, but the variables that the checker has no use for are in registers.
    Checking,
}

/// What a [`Step`] starts from.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// A source file, beside which are the headers that came with it.
    Source(&'a Path),
    /// What earlier steps made.
    Bitcode(&'a [Vec<u8>]),
}

impl Step<'_> {
    /// Takes the step in child processes, unless `folder` has its result from an earlier time. The caller has locked
    /// that folder, and named it after the input.
    pub fn run(&self, folder: &Path) -> Result<Compiled> {
        let home = Home::find()?;
        let flags = self.flags(&home, folder)?;
        let (llvm, packages) = (Llvm::get(&home)?, ROCM.get(&home)?);
        // What a source includes may have changed.
        let included = match self.input {
            Input::Source(path) if String::from_utf8_lossy(&fs::read(path)?).contains("include") => {
                let mut clang = Command::new(llvm.tool("clang"));
                clang.args(&flags).args(["-E", "-C"]).stdin(Stdio::null()).output().context("can't run clang")?.stdout
            }
            _ => Vec::new(),
        };
        let recipe = format!("{:?}", (REVISION, self.is_last, &flags, &packages));
        let kept = folder.join(digest([recipe.as_bytes(), &included]));
        let kept_log = kept.with_extension("log");
        if let (Ok(code), Ok(log)) = (fs::read(&kept), fs::read_to_string(&kept_log)) {
            return Ok(Compiled { code: Some(code), log });
        }

        let scratch = tempfile::tempdir_in(folder)?;
        let (object, linked) = (scratch.path().join("program.o"), scratch.path().join("program"));
        let mut compiler = Command::new(if self.is_last { std::env::current_exe()? } else { llvm.tool("clang") });
        compiler.args(&flags).arg("-o").arg(&object);
        let mut linker = Command::new(llvm.tool("lld"));
        linker.args(["-flavor", "gnu", "-shared", "--no-undefined", "-o"]).args([&linked, &object]);
        let (commands, result) = if self.is_last {
            // The stage that this starts asks for IR, and clang allows a second action only after a file's name.
            let name = if let Input::Source(path) = self.input { path.file_name() } else { None };
            compiler.arg0("clang++").args(["-emit-obj", "-main-file-name"]).arg(name.unwrap_or("program".as_ref()));
            for library in self.libraries() {
                compiler.arg("-mlink-builtin-bitcode").arg(packages.join(format!("amdgcn/bitcode/{library}.bc")));
            }
            (vec![compiler, linker], linked)
        } else {
            compiler.args(["-emit-llvm-bc", "-disable-llvm-passes"]);
            (vec![compiler], object)
        };
        let mut log = String::new();
        for mut command in commands {
            let output = command.stdin(Stdio::null()).output().with_context(|| cannot_run(&command))?;
            log += &String::from_utf8_lossy(&output.stderr);
            if !output.status.success() {
                return Ok(Compiled { code: None, log });
            }
        }
        fs::write(kept_log, &log)?;
        fs::rename(result, &kept)?;
        Ok(Compiled { code: Some(fs::read(kept)?), log })
    }

    /// The flags of `clang -cc1` that say what to read and how.
    fn flags(&self, home: &Home, folder: &Path) -> Result<Vec<OsString>> {
        let level = if self.purpose == Purpose::Running && !self.options.is_unoptimized { "-O2" } else { "-O0" };
        let start = ["-cc1", "-triple", TRIPLE, "-target-cpu", self.chip, level];
        let mut flags: Vec<OsString> = start.into_iter().chain(FLAGS.split_whitespace()).map(Into::into).collect();
        let own: &[&str] = match self.purpose {
            Purpose::Running => &[OPENCL_FLAG],
            Purpose::Debugging => &[OPENCL_FLAG, EVIDENCE_FLAG],
            Purpose::Checking => &[OPENCL_FLAG, EVIDENCE_FLAG, REGISTERS_FLAG],
        };
        flags.extend(own.iter().map(Into::into));
        match self.input {
            Input::Source(path) => {
                let headers = home.entry("opencl", [PRINTF]);
                make_once(&headers, || (), |partial| write(&partial.join("printf.h"), PRINTF))?;
                flags.extend(SOURCE_FLAGS.split_whitespace().map(Into::into));
                // C gives a function that is only `inline` no definition, which unoptimized code would call.
                let inline =
                    if self.is_last { "-fgnu89-inline" } else { "-Dinline=inline __attribute__((internal_linkage))" };
                flags.push(inline.into());
                let resources = Llvm::get(home)?.resources();
                flags.extend(["-internal-isystem".into(), resources.join("include").into()]);
                flags.extend(["-include".into(), headers.join("printf.h").into()]);
                flags.push(format!("-cl-ext=-all,+{}", self.features.join(",+")).into());
                let has_images = self.features.iter().any(|feature| feature == "__opencl_c_images");
                flags.extend(has_images.then(|| "-D__IMAGE_SUPPORT__=1".into()));
                let here = std::env::current_dir().unwrap_or_else(|_| folder.to_owned());
                flags.extend([joined("-fdebug-compilation-dir=", here), joined("-I", folder)]);
                flags.extend(self.options.flags.iter().cloned());
                // Other platforms look in the working folder too.
                flags.extend(["-I.".into(), "-x".into(), "cl".into(), path.into()]);
            }
            Input::Bitcode(modules) => {
                for (index, module) in modules.iter().enumerate() {
                    let path = folder.join(format!("{index}.bc"));
                    write(&path, module)?;
                    let before: &[&str] = if index == 0 { &["-x", "ir"] } else { &["-mlink-bitcode-file"] };
                    flags.extend(before.iter().map(Into::into).chain([path.into()]));
                }
            }
        }
        Ok(flags)
    }

    fn libraries(&self) -> impl Iterator<Item = String> {
        let is_wide = if stages::wave_width(self.chip, false) == 64 { "on" } else { "off" };
        let version = self.chip.trim_start_matches("gfx");
        let own = [format!("oclc_wavefrontsize64_{is_wide}"), format!("oclc_isa_version_{version}")];
        LIBRARIES.split_whitespace().map(String::from).chain(own)
    }
}
