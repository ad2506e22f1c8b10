//! The functions of AMD's device library that an OpenCL program calls.
//!
//! The library has over ten thousand, and reading it takes clang longer than compiling most programs. Programs call
//! much the same few, so each set is taken out once and kept.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::TRIPLE;
use crate::REVISION;
use crate::install::{Home, digest};
use crate::words;

/// The IR of all that `ir` declares and the library has. clang's `flags` name the chip and the library's files.
pub fn functions_for(ir: &str, clang: &Path, flags: &[OsString]) -> Result<String> {
    let declarations = ir.lines().filter(|line| line.starts_with("declare ") && !line.contains(" @llvm."));
    let mut names: Vec<_> = declarations.filter_map(|line| line.split_once(" @")?.1.split('(').next()).collect();
    names.sort_unstable();
    // The linker goes by names alone.
    let wanted: String = names.iter().map(|name| format!("declare void @{name}()\n")).collect();
    let wanted = format!("target triple = \"{TRIPLE}\"\n{wanted}");

    let folder = Home::find()?.path().join("opencl-functions");
    let kept = folder.join(digest([format!("{:?}", (REVISION, clang, flags, &wanted))]));
    if let Ok(text) = fs::read_to_string(&kept) {
        return Ok(text);
    }
    fs::create_dir_all(&folder)?;
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    fs::write(&file, wanted)?;
    let as_text = ["-w", "-disable-llvm-passes", "-emit-llvm", "-o", "-", "-x", "ir"];
    let linked = String::from_utf8(words::output(Command::new(clang).args(flags).args(as_text).arg(file.path()))?)?;
    // clang has made private what it linked, and what the library lacks is still declared with the wrong type.
    let export = |line: &str| {
        let is_wanted = |name: &str| names.binary_search(&name).is_ok();
        match line.split_once('@').and_then(|(_, rest)| rest.split(['(', ' ']).next()).is_some_and(is_wanted) {
            true if line.starts_with("declare ") => String::new(),
            true if line.starts_with(['d', '@']) => line.replacen(" internal ", " linkonce_odr hidden ", 1),
            _ => line.to_owned(),
        }
    };
    let text: String = linked.split_inclusive('\n').map(export).collect();
    fs::write(&file, &text)?;
    file.persist(kept)?;
    Ok(text)
}

/// Has the functions that give a work-item's place, and barriers, inlined even in unoptimized code. Each is a few
/// instructions once its argument is known, and a call is hundreds.
pub fn inline_small_functions(library: &str) -> String {
    const SMALL: [&str; 8] = [
        "get_global_",
        "get_local_",
        "get_group_id",
        "get_num_groups",
        "get_work_dim",
        "barrierj",
        "work_item_fence",
        "wait_group_events",
    ];
    let mark =
        |line: &str| match line.strip_prefix("define ").and_then(|rest| rest.split_once(" @")?.1.split('(').next()) {
            Some(name) if SMALL.iter().any(|part| name.contains(part)) => line.replacen(" #", " alwaysinline #", 1),
            _ => line.to_owned(),
        };
    library.split_inclusive('\n').map(mark).collect()
}
