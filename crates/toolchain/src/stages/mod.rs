//! Stands in for the programs that clang's driver starts, and gives those that make device code to AMD's back end.

mod absent;
mod alignment;
mod atomics;
mod back_end;
mod components;
mod declarations;
mod definitions;
mod evidence;
mod initializers;
mod kernels;
mod library;
mod locations;
mod precompiled;
mod ptx;
mod registers;
mod shared_layout;
mod shifts;
mod spelling;
mod subscripts;
mod waits;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::install::{Home, Llvm, ROCM};
use crate::words::{self, has, suffixes, text, values, variable};
use back_end::Job;

/// The variable that chooses the back end for device code: `amd` or `upstream`.
pub const BACK_END: &str = "HIPCC_BACKEND";

/// The macro that `nvcc` defines for a CUDA source, as the value of `__CUDA_ARCH__`.
pub const CUDA_MACRO: &str = "__LANEDB_NVCC__";

/// The flag that every step of an OpenCL program has. Those before it apply to the device library too.
pub const OPENCL_FLAG: &str = "-cl-kernel-arg-info";

/// The flag that has an OpenCL program keep [evidence] for the checker.
pub const EVIDENCE_FLAG: &str = "-D__LANEDB_EVIDENCE__";

/// The flag that has it keep plain variables in [registers], as no debugger will show them.
pub const REGISTERS_FLAG: &str = "-D__LANEDB_REGISTERS__";

pub const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// How many lanes the waves of `chip` have. `wide` is whether the flags ask for 64.
pub fn wave_width(chip: &str, wide: bool) -> u32 {
    if chip.starts_with("gfx1") && !wide { 32 } else { 64 }
}

/// The headers of HIP 6 need this macro, which clang 22 no longer has.
pub fn wave_width_macro(width: u32) -> String {
    format!("-D__AMDGCN_WAVEFRONT_SIZE={width}")
}

fn uses_amd_back_end() -> Result<bool> {
    match variable(BACK_END).as_deref().map(text) {
        None | Some("amd") => Ok(true),
        Some("upstream") => Ok(false),
        Some(other) => bail!("{BACK_END} is {other:?}, and must be amd or upstream"),
    }
}

/// `clang -cc1`, which compiles one source for the host or for one chip.
pub fn compile(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let home = Home::find()?;
    let clang = Llvm::get(&home)?.tool("clang");
    let value = |flag| values(&arguments, flag).last().map(OsStr::to_owned).unwrap_or_default();
    let (chip, output) = (value("-target-cpu"), value("-o"));
    let is_device = arguments[0] == "-cc1" && value("-triple") == TRIPLE;
    if is_device {
        let width = wave_width(text(&chip), has(&arguments, "+wavefrontsize64"));
        arguments.insert(1, wave_width_macro(width).into());
        if width != wave_width(text(&chip), false) {
            // HIP 6 refuses waves of 64 on all but the chips before RDNA, and uses this macro for nothing else.
            arguments.insert(1, "-D__GFX7__".into());
        }
    }
    let is_cuda = values(&arguments, "-D").any(|definition| text(definition).starts_with(CUDA_MACRO));
    if !is_cuda {
        precompiled::add_header(&clang, &mut arguments)?;
    }
    let keeps_evidence = has(&arguments, EVIDENCE_FLAG);
    if is_device && (is_cuda || keeps_evidence) {
        // An access that is misaligned is then the program's doing, as on NVIDIA's GPUs, and never the optimizer's.
        arguments.splice(1..1, ["-target-feature".into(), "-unaligned-access-mode".into()]);
    }
    let level = suffixes(&arguments, "-O").last().unwrap_or("0").to_owned();
    let makes_code = has(&arguments, "-emit-obj") || has(&arguments, "-S");
    let is_amds = is_device && (makes_code || has(&arguments, "-fgpu-rdc")) && uses_amd_back_end()?;
    // AMD's optimizer must be the one to run, as only it keeps AMD's form of variable locations.
    if is_amds && level != "0" {
        arguments.insert(1, "-disable-llvm-passes".into());
    }
    if !(is_amds && (makes_code || is_cuda && has(&arguments, "-emit-llvm-bc"))) {
        if !is_cuda {
            return words::exec(Command::new(clang).args(arguments));
        }
        let Some(output) = run_clang(Command::new(clang).args(arguments), true)? else { return Ok(ExitCode::FAILURE) };
        std::io::stdout().write_all(&output)?;
        return Ok(ExitCode::SUCCESS);
    }
    // An OpenCL program is compiled without the device library, whose files are named last.
    let library_flags = arguments.iter().position(|flag| flag == OPENCL_FLAG).map(|own| {
        let files = arguments.iter().position(|flag| flag == "-mlink-builtin-bitcode").unwrap_or(arguments.len());
        let files = arguments.split_off(files);
        [&arguments[..own], &files].concat()
    });
    let Some(mut ir) = front_end(&clang, &arguments, is_cuda)? else { return Ok(ExitCode::FAILURE) };
    if !makes_code {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, ir)?;
        let as_bitcode = ["-cc1", "-triple", TRIPLE, "-emit-llvm-bc", "-disable-llvm-passes", "-x", "ir"];
        words::output(Command::new(clang).args(as_bitcode).arg(file.path()).arg("-o").arg(output))?;
        return Ok(ExitCode::SUCCESS);
    }
    let (mut level, mut library) = (&*level, None);
    if let Some(flags) = library_flags {
        let mut functions = kernels::keep_image_functions(&library::functions_for(&ir, &clang, &flags)?);
        (level, ir) = (kernels::level_for(&functions, level), kernels::rewrite(&ir));
        if keeps_evidence {
            ir = evidence::add(&atomics::drop_unused_results(&components::split_stores(&ir)));
        }
        if has(&arguments, REGISTERS_FLAG) {
            (ir, functions) = (registers::choose(&ir), library::inline_small_functions(&functions));
        }
        library = Some(functions);
    }
    let job = Job {
        chip: text(&chip),
        features: values(&arguments, "-target-feature").map(text).collect(),
        // With this one, functions that nothing calls would be dropped, and a debugger couldn't show them.
        options: values(&arguments, "-mllvm")
            .map(text)
            .filter(|&option| option != "-amdgpu-internalize-symbols")
            .collect(),
        level,
        as_text: has(&arguments, "-S"),
        output: &output,
        library: library.as_deref(),
    };
    job.run(&ROCM.get(&home)?, &ir)?;
    Ok(ExitCode::SUCCESS)
}

/// The IR of a source, unless it has errors, which are then printed.
fn front_end(clang: &Path, arguments: &[OsString], is_cuda: bool) -> Result<Option<String>> {
    let ir = run_clang(Command::new(clang).args(arguments).args(["-emit-llvm", "-o", "-"]), is_cuda)?;
    let ir = ir.map(String::from_utf8).transpose()?;
    let as_nvidias = |ir: &str| ptx::replace(&waits::keep_critical_sections(&shifts::clamp(ir)));
    ir.map(|ir| if is_cuda { as_nvidias(&ir) } else { Ok(ir) }).transpose()
}

/// Prints the messages of a `clang -cc1`, and gives its standard output unless it fails.
fn run_clang(command: &mut Command, is_cuda: bool) -> Result<Option<Vec<u8>>> {
    command.stdin(Stdio::inherit());
    let output = match is_cuda {
        true => spelling::compile(command)?,
        false => command.output().with_context(|| words::cannot_run(command))?,
    };
    let messages = String::from_utf8_lossy(&output.stderr);
    eprint!("{messages}");
    ensure!(output.status.code().is_some(), "clang ended with {}", output.status);
    if is_cuda && !output.status.success() {
        eprint!("{}", absent::notes(&messages)?);
    }
    Ok(output.status.success().then_some(output.stdout))
}

/// `lld`, which links one chip's code. After `-fgpu-rdc` its inputs are bitcode, which is compiled only now.
pub fn link(arguments: &[OsString]) -> Result<ExitCode> {
    let (home, arguments) = (Home::find()?, words::expand_response_files(arguments)?);
    let llvm = Llvm::get(&home)?;
    let output = values(&arguments, "-o").last().unwrap_or_default();
    let has_bitcode = arguments.iter().any(|word| word != output && holds_bitcode(word));
    let mut lld = Command::new(llvm.tool("lld"));
    lld.args(&arguments);
    if !(has(&arguments, "elf64_amdgpu") && has_bitcode && uses_amd_back_end()?) {
        return words::exec(&mut lld);
    }

    let scratch = tempfile::tempdir()?;
    let (merged, object) = (scratch.path().join("merged.bc"), scratch.path().join("merged.o"));
    // AMD's back end must be the one to lay out shared memory, as only it says where the variables go.
    lld.arg("-plugin-opt=-amdgpu-enable-lower-module-lds=false");
    if !words::status(lld.args(["--lto-emit-llvm", "--lto-O0", "--lto-partitions=1", "-o"]).arg(&merged))?.success() {
        return Ok(ExitCode::FAILURE);
    }
    let as_text = ["-cc1", "-triple", TRIPLE, "-emit-llvm", "-disable-llvm-passes", "-o", "-", "-x", "ir"];
    let ir = words::output(Command::new(llvm.tool("clang")).args(as_text).arg(&merged))?;
    let job = Job {
        chip: suffixes(&arguments, "-plugin-opt=mcpu=").last().context("the link names no chip")?,
        features: suffixes(&arguments, "-plugin-opt=-mattr=").collect(),
        options: Vec::new(),
        level: suffixes(&arguments, "-plugin-opt=O").last().unwrap_or("2"),
        as_text: false,
        output: object.as_os_str(),
        library: None,
    };
    job.run(&ROCM.get(&home)?, &String::from_utf8(ir)?)?;
    let mut lld = Command::new(llvm.tool("lld"));
    lld.args(["-flavor", "gnu", "-shared", "--no-undefined", "-o"]).arg(output).arg(object);
    Ok(if words::status(&mut lld)?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether a word names bitcode or an archive, which for a device has only bitcode.
fn holds_bitcode(path: &OsStr) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && matches!(&magic, b"BC\xc0\xde" | b"!<ar")
}
