//! Libraries to link with that have the symbols of AMD's, and neither their code nor their need for the rest of ROCm.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::write;
use crate::words::{joined, output};

/// What every function does. A program calls one only if it has found no real library.
const BODY: &str = r#"#include <stdio.h>
#include <unistd.h>
static void absent(void) {
  fputs("This program needs a GPU. Run it with `lanedb exec`, or after `eval \"$(lanedb env)\"`.\n", stderr);
  _exit(127);
}
"#;

/// Makes a library at `path` that exports the functions of `original`, with the same versions, and the `extra` ones.
pub fn make(original: &Path, extra: &[&str], path: &Path) -> Result<()> {
    let needs_gcc = "the compiler needs g++ and binutils from the system";
    let symbols = output(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(original)).context(needs_gcc)?;
    let symbols = String::from_utf8(symbols)?;
    let (mut source, mut versions) = (BODY.to_owned(), BTreeMap::<&str, String>::new());
    let exported = symbols.lines().filter_map(|line| line.split_once(" T ").or(line.split_once(" W ")));
    for symbol in exported.map(|(_, symbol)| symbol).chain(extra.iter().copied()) {
        let (name, version) = symbol.split_once("@@").unwrap_or((symbol, ""));
        writeln!(source, "void {name}(void) __attribute__((alias(\"absent\")));")?;
        write!(versions.entry(version).or_default(), "{name}; ")?;
    }
    let script: String = versions.iter().map(|(version, names)| format!("{version} {{ {names}}};\n")).collect();
    let scratch = tempfile::tempdir()?;
    write(&scratch.path().join("library.c"), source)?;
    write(&scratch.path().join("versions"), script)?;
    let mut compiler = Command::new("g++");
    compiler.args(["-shared", "-fPIC", "-Wl,--version-script=versions", "-x", "c", "library.c", "-o"]).arg(path);
    compiler.arg(joined("-Wl,-soname,", path.file_name().unwrap_or_default())).current_dir(scratch.path());
    output(&mut compiler).context(needs_gcc).map(drop)
}
