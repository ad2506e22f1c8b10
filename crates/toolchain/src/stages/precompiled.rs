//! Keeps the runtime's header precompiled, which makes a small program compile several times faster.
//!
//! It is for tests only: the header is read before the program's first line, and so doesn't see its macros.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::install::{digest, make_once};
use crate::words::{self, has, text, variable};

/// The variable that names the folder to keep headers in. Without it, none is used.
const CACHE: &str = "HIPCC_PCH_CACHE";

/// The flags of `clang -cc1` that differ from one source to the next: those with a value, and those that start so.
const OWN_WITH_VALUE: [&str; 6] =
    ["-o", "-main-file-name", "-dumpdir", "-fcuda-include-gpubinary", "-dependency-file", "-MT"];
const OWN: [&str; 4] = ["-cuid=", "-fdebug-compilation-dir=", "-fcoverage-compilation-dir=", "-emit-obj"];

/// Makes `arguments`, which are those of `clang -cc1`, use a precompiled header if that is asked for.
pub fn add_header(clang: &Path, arguments: &mut Vec<OsString>) -> Result<()> {
    let (Some(cache), [flags @ .., language, _source]) = (variable(CACHE), &arguments[..]) else { return Ok(()) };
    if language != "hip" || !has(flags, "-emit-obj") {
        return Ok(());
    }
    let (mut shared, mut rest) = (Vec::new(), flags.iter());
    while let Some(flag) = rest.next() {
        if OWN_WITH_VALUE.contains(&text(flag)) {
            rest.next();
        } else if !OWN.iter().any(|start| text(flag).starts_with(start)) {
            shared.push(flag.clone());
        }
    }
    // It is valid for one build of clang, one set of flags and unchanged headers.
    let times = format!("{:?}", [clang.metadata()?.modified()?, Path::new("/usr/include").metadata()?.modified()?]);
    let folder =
        Path::new(&cache).join(digest(shared.iter().map(|flag| flag.as_encoded_bytes()).chain([times.as_bytes()])));
    let precompile = |partial: &Path| {
        let mut command = Command::new(clang);
        command.args(&shared).args(["hip", "-emit-pch", "-include", "hip/hip_runtime.h", "/dev/null", "-o"]);
        words::output(command.arg(partial.join("runtime.pch"))).map(drop)
    };
    make_once(&folder, || (), precompile)?;
    arguments.splice(1..1, ["-include-pch".into(), folder.join("runtime.pch").into()]);
    Ok(())
}
