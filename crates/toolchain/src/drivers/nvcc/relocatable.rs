//! The device link, which joins the device code of objects that were compiled with `-rdc` into one more object.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use memchr::memmem;

use super::{Build, CHIP};
use crate::kits::commands;
use crate::words::{joined, suffixes, values};

/// The name of a section that only an object with unlinked device code has.
const UNLINKED: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__hip-amdgcn";
/// The same for the result of a device link.
const LINKED: &[u8] = b".hip_gpubin_handle\0";

fn holds(file: &Path, name: &[u8]) -> Result<bool> {
    let bytes = fs::read(file).with_context(|| format!("can't read {}", file.display()))?;
    Ok(memmem::find(&bytes, name).is_some())
}

impl Build {
    /// Those of `objects`, and of the archives that `-l` names, that hold `name`.
    fn holding(&self, objects: &[PathBuf], name: &[u8]) -> Result<Vec<PathBuf>> {
        let link = &self.request.link;
        let find = |library| {
            suffixes(link, "-L")
                .map(|folder| format!("{folder}/lib{library}.a").into())
                .find(|it: &PathBuf| it.exists())
        };
        let is_static = |file: &&PathBuf| file.extension().is_some_and(|ending| ending == "o" || ending == "a");
        let files = objects.iter().filter(is_static).cloned().chain(suffixes(link, "-l").filter_map(find));
        files.filter_map(|file| holds(&file, name).map(|holds| holds.then_some(file)).transpose()).collect()
    }

    pub(super) fn needs_device_link(&self, objects: &[PathBuf]) -> Result<bool> {
        Ok(!self.holding(objects, UNLINKED)?.is_empty() && self.holding(objects, LINKED)?.is_empty())
    }

    pub(super) fn link_device(&self, objects: &[PathBuf], output: &Path) -> Result<()> {
        let inputs = self.holding(objects, UNLINKED)?;
        if inputs.is_empty() {
            return self.execute(self.host_compiler().args(["-c", "-x", "c", "/dev/null", "-o"]).arg(output));
        }
        // clang has no device link by itself, so it does a whole one with a linker that keeps only that part.
        let linker = joined("--ld-path=", commands::get(&self.home)?.join(commands::DEVICE_LINKER));
        let mut clang = self.clang(vec![CHIP.into(), "-fgpu-rdc".into(), "--hip-link".into(), linker])?;
        self.execute(clang.args(inputs).arg("-o").arg(output))
    }
}

/// Stands in for the host's linker, and makes its output the input that has the linked device code.
pub fn keep_device_code(arguments: &[OsString]) -> Result<ExitCode> {
    let arguments = crate::words::expand_response_files(arguments)?;
    let output = values(&arguments, "-o").last().context("no output is named")?;
    let mut inputs = arguments.iter().rev().filter(|&word| word != output).map(Path::new);
    let found =
        inputs.find(|file| file.extension().is_some_and(|it| it == "o") && holds(file, LINKED).unwrap_or(false));
    fs::copy(found.context("no input has device code")?, output)?;
    Ok(ExitCode::SUCCESS)
}
