//! `cargo xtask dist`: an archive and a Python wheel, each tried in a new place.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanedb_testkit::{Program, capture, needs, repository, run};

use crate::{build_release, licences};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The values of `lanedb --generate`, and where each goes under an installation's prefix.
const GENERATED: [(&str, &str); 4] = [
    ("man", "share/man/man1/lanedb.1"),
    ("bash", "share/bash-completion/completions/lanedb"),
    ("zsh", "share/zsh/site-functions/_lanedb"),
    ("fish", "share/fish/vendor_completions.d/lanedb.fish"),
];

/// Packs `binary`, or else a new release build.
pub fn build(binary: Option<&str>) -> Result<()> {
    let notices = licences::notices(&licences::check()?)?;
    let binary = binary.map_or_else(build_release, |path| Ok(std::path::absolute(path)?))?;
    let (work, output) = (tempfile::tempdir()?, repository().join("target/dist"));
    fs::create_dir_all(&output)?;
    let archive = pack_archive(&binary, &notices, work.path(), &output)?;
    let wheel = pack_wheel(&binary, &notices, work.path(), &output)?;

    let (unpacked, environment) = (work.path().join("unpacked"), work.path().join("environment"));
    fs::create_dir(&unpacked)?;
    run(Command::new("tar").args(["--strip-components=1", "-xf"]).arg(&archive).current_dir(&unpacked))?;
    run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    run(Command::new(environment.join("bin/pip")).args(["install", "--quiet", "--no-index"]).arg(&wheel))?;
    for (package, prefix) in [(archive, unpacked), (wheel, environment)] {
        debug_a_kernel(&prefix).with_context(|| format!("{} doesn't work", package.display()))?;
        println!("{}", package.display());
    }
    Ok(())
}

fn pack_archive(binary: &Path, notices: &str, work: &Path, output: &Path) -> Result<PathBuf> {
    let name = format!("lanedb-{VERSION}-x86_64-linux");
    let (prefix, archive) = (work.join(&name), output.join(format!("{name}.tar.gz")));
    install(binary, &prefix.join("bin"), &prefix)?;
    let documents = prefix.join("share/doc/lanedb");
    write_licences(notices, &documents)?;
    run(Command::new("cp").args(["-r", "README.md", "docs"]).arg(documents).current_dir(repository()))?;
    run(Command::new("tar")
        .args(["--owner=0", "--group=0", "--sort=name", "-czf"])
        .arg(&archive)
        .arg(name)
        .current_dir(work))?;
    Ok(archive)
}

fn pack_wheel(binary: &Path, notices: &str, work: &Path, output: &Path) -> Result<PathBuf> {
    let root = work.join("wheel");
    let (data, info) = (root.join(format!("lanedb-{VERSION}.data")), root.join(format!("lanedb-{VERSION}.dist-info")));
    let tag = format!("py3-none-manylinux_2_{}_x86_64", newest_glibc(&fs::read(binary)?)?);
    install(binary, &data.join("scripts"), &data.join("data"))?;
    write_licences(notices, &info.join("licenses"))?;
    write(&info.join("WHEEL"), &format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"))?;
    let metadata = format!(
        "Metadata-Version: 2.4\nName: lanedb\nVersion: {VERSION}\nSummary: A source-level debugger for GPU kernels\n\
         License-Expression: {}\nDescription-Content-Type: text/markdown\n\n{}",
        env!("CARGO_PKG_LICENSE"),
        fs::read_to_string(repository().join("README.md"))?
    );
    write(&info.join("METADATA"), &metadata)?;
    let mut wheel = Command::new(needs::WHEEL.install()?.join("bin/wheel"));
    capture(wheel.arg("pack").arg(root).arg("--dest-dir").arg(output))?.success()?;
    Ok(output.join(format!("lanedb-{VERSION}-{tag}.whl")))
}

/// The minor version of the newest glibc that the binary, or the library inside it, takes a symbol from.
fn newest_glibc(binary: &[u8]) -> Result<u32> {
    let minor = |text: &[u8]| str::from_utf8(text.strip_prefix(b"GLIBC_2.")?).ok()?.split('.').next()?.parse().ok();
    binary.split(|&byte| byte == 0).filter_map(minor).max().context("the binary doesn't use glibc")
}

fn install(binary: &Path, programs: &Path, prefix: &Path) -> Result<()> {
    fs::create_dir_all(programs)?;
    fs::copy(binary, programs.join("lanedb"))?;
    GENERATED.iter().try_for_each(|(what, path)| {
        write(&prefix.join(path), &capture(Command::new(binary).args(["--generate", what]))?.success()?)
    })
}

fn write_licences(notices: &str, folder: &Path) -> Result<()> {
    write(&folder.join("THIRD-PARTY"), notices)?;
    for name in ["LICENSE-MIT", "LICENSE-APACHE"] {
        fs::copy(repository().join(name), folder.join(name))?;
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, text)?)
}

/// Runs the lanedb under `prefix` with an empty cache, so that it has only what the package brought.
fn debug_a_kernel(prefix: &Path) -> Result<()> {
    needs::HIP.install()?;
    let program = Program::new("crates/lanedb/tests/programs/reduce.hip");
    let stop = format!("break reduce.hip:{} if index == 838", program.line("after-load")?);
    let mut lanedb = Command::new(prefix.join("bin/lanedb"));
    for command in ["set breakpoint pending on", &stop, "run", "print in[index]"] {
        lanedb.args(["-ex", command]);
    }
    lanedb.args(["-batch", "-nx"]).arg(program.build()?).env("XDG_CACHE_HOME", prefix).current_dir(prefix);
    let output = capture(&mut lanedb)?.success()?;
    ensure!(output.ends_with("$1 = 838\n"), "{output}");
    Ok(())
}
