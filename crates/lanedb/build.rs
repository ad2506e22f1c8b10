//! Builds the `libamdhip64` that the binary carries.
//!
//! A `cdylib` can't give its symbols versions, so the `hip` crate is built into a static library and linked here. That
//! gives `libamdhip64.so.6`. The other names that programs ask for are empty libraries that depend on it.
//!
//! The `opencl` crate is in the same library, and OpenCL's loader opens another small one that leads there.
//! A third, which only checked programs get, leads there from the C library's allocator.

use std::ffi::OsString;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARY: &str = "libamdhip64.so.6";
const STAND_INS: [&str; 7] = [
    "libamdhip64.so.5",
    "libamdhip64.so.7",
    "libamdhip64.so",
    "libhiprtc.so.5",
    "libhiprtc.so.6",
    "libhiprtc.so.7",
    "libhiprtc.so",
];

const OPENCL: &str = "liblanedb-opencl.so";
/// The function that the loader looks for, and the one that it stands for.
const OPENCL_ENTRY: [&str; 2] = ["clGetExtensionFunctionAddress", "__lanedbOpenClFunction"];

const FRONT: &str = "liblanedb-front.so";
/// The functions of the C library that it stands in for. Each leads to the one with `__lanedb_` before its name.
const FRONT_ENTRIES: [&str; 9] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "memalign",
    "aligned_alloc",
    "posix_memalign",
    "malloc_usable_size",
    "__libc_start_main",
];

fn main() {
    for name in ["opencl", "hip", "wire", "texture", "cpython"] {
        println!("cargo::rerun-if-changed=../{name}");
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let exports = fs::read_to_string("../hip/exports.txt").expect("the hip crate lists its exports");
    let mut versions = parse(&exports);
    versions.push(("lanedb_opencl", vec![OPENCL_ENTRY[1]]));
    let targets = FRONT_ENTRIES.map(|name| format!("__lanedb_{name}"));
    versions.push(("lanedb_front", targets.iter().map(String::as_str).collect()));

    let mut link = linker(&out, LIBRARY, &versions);
    link.args(versions.iter().flat_map(|(_, names)| names).map(|name| format!("-Wl,-u,{name}")));
    // Its own symbols stay, to name its frames. They end in a hash, so `break` never takes one for the program's.
    link.arg(compile(&out)).arg("-Wl,--no-undefined-version,--no-undefined,--gc-sections,-z,nodelete,-Bsymbolic,-S");
    run(link.args(["-Wl,--as-needed", "-lgcc_s", "-lpthread", "-lm", "-ldl"]));

    let empty: Versions = versions.iter().map(|&(version, _)| (version, Vec::new())).collect();
    for name in STAND_INS {
        run(linker(&out, name, &empty).args(["-nostdlib", "-Wl,--no-as-needed,-s"]).arg(out.join(LIBRARY)));
    }
    link_jumps(&out, OPENCL, &[OPENCL_ENTRY]);
    link_jumps(&out, FRONT, &FRONT_ENTRIES.iter().zip(&targets).map(|(&name, to)| [name, to]).collect::<Vec<_>>());
    write_index(&out);
}

/// Links a library whose functions only jump to others in the real one.
fn link_jumps(out: &Path, name: &str, jumps: &[[&str; 2]]) {
    let jump = |[entry, real]: &[&str; 2]| {
        format!(".globl {entry}\n.type {entry}, @function\n{entry}:\n  endbr64\n  jmp *{real}@GOTPCREL(%rip)\n")
    };
    let source = out.join(format!("{name}.s"));
    fs::write(&source, jumps.iter().map(jump).collect::<String>()).expect("the output folder can be written");
    let mut link = linker(out, name, &vec![("", jumps.iter().map(|[entry, _]| *entry).collect())]);
    run(link.args(["-nostdlib", "-Wl,-s,-z,noexecstack,-rpath,$ORIGIN"]).arg(source).arg(out.join(LIBRARY)));
}

/// Each symbol version, with its symbols.
type Versions<'a> = Vec<(&'a str, Vec<&'a str>)>;

fn parse(exports: &str) -> Versions<'_> {
    let mut versions = Versions::new();
    for word in exports.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
        match word.strip_suffix(':') {
            Some(version) => versions.push((version, Vec::new())),
            None => versions.last_mut().expect("a version comes before the first name").1.push(word),
        }
    }
    versions
}

/// Builds the static library, optimized if the binary is.
fn compile(out: &Path) -> PathBuf {
    let (profile, folder) = if variable("PROFILE") == "release" { ("release", "release") } else { ("dev", "debug") };
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--quiet", "--crate-type=staticlib", "--manifest-path=../opencl/Cargo.toml"]);
    cargo.args(["--profile", profile, "--config", &format!("profile.{profile}.panic='abort'")]);
    // With several units, the optimizer gives functions suffixes that clutter a backtrace.
    cargo.args(["--config", "profile.release.codegen-units=1"]);
    // Lints and instrumentation are for the outer build.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CARGO_ENCODED_RUSTFLAGS").env_remove("RUSTFLAGS");
    run(cargo.arg("--target").arg(variable("TARGET")).arg("--target-dir").arg(out.join("target")));
    out.join("target").join(variable("TARGET")).join(folder).join("liblanedb_opencl.a")
}

fn linker(out: &Path, name: &str, versions: &Versions<'_>) -> Command {
    let mut script = String::new();
    for (index, (version, names)) in versions.iter().enumerate() {
        let global = if names.is_empty() { String::new() } else { format!("global: {};", names.join("; ")) };
        let local = if index == 0 { "local: *;" } else { "" };
        let _ = writeln!(script, "{version} {{ {global} {local} }};");
    }
    let path = out.join(format!("{name}.map"));
    fs::write(&path, script).expect("the output folder can be written");
    let mut linker = Command::new(env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into()));
    linker.args(["-shared", &format!("-Wl,-soname,{name}"), "-Xlinker", "--version-script", "-Xlinker"]).arg(path);
    linker.arg("-o").arg(out.join(name));
    linker
}

/// Writes the Rust that includes the libraries, in the order that they are preloaded in.
fn write_index(out: &Path) {
    let (mut files, mut digest) = (String::new(), DefaultHasher::new());
    for name in [FRONT, LIBRARY].into_iter().chain(STAND_INS) {
        let path = out.join(name);
        fs::read(&path).expect("the linker wrote it").hash(&mut digest);
        let _ = write!(files, "({name:?}, include_bytes!({path:?})), ");
    }
    let (digest, path) = (digest.finish(), out.join(OPENCL));
    let index = format!("const FILES: &[(&str, &[u8])] = &[{files}];\nconst DIGEST: &str = \"{digest:016x}\";\n");
    let index = format!("{index}const OPENCL: (&str, &[u8]) = ({OPENCL:?}, include_bytes!({path:?}));\n");
    fs::write(out.join("libraries.rs"), index).expect("the output folder can be written");
}

fn variable(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"))
}

fn run(command: &mut Command) {
    let program = command.get_program().to_owned();
    let status = command.status().unwrap_or_else(|error| panic!("can't run {}: {error}", program.display()));
    assert!(status.success(), "{} failed", program.display());
}
