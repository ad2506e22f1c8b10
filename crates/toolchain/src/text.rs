//! Compiles a source that is a string, as hipRTC does.

use std::fs;
use std::path::{Component, Path};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::words::cannot_run;

/// The headers that ROCm's hipRTC gives every source.
const BUILT_IN: [&str; 6] = [
    "hip/hip_runtime.h",
    "hip/hip_bfloat16.h",
    "hip/hip_complex.h",
    "hip/hip_cooperative_groups.h",
    "hip/hip_fp16.h",
    "hip/hip_math_constants.h",
];

/// Device code in HIP. It needn't include the runtime's header, nor those of 16-bit floats, complex numbers,
/// cooperative groups and constants.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    /// The name of its file, in messages and debug information.
    pub name: &'a str,
    /// The source.
    pub source: &'a [u8],
    /// What it may include, each with its name.
    pub headers: &'a [(&'a str, &'a [u8])],
    /// Flags for `hipcc`.
    pub options: &'a [String],
    /// The chip to compile for, such as `gfx942`, unless `options` names one.
    pub chip: &'a str,
}

/// What came of a [`Text`].
#[derive(Debug)]
pub struct Compiled {
    /// A code object with debug information, unless the source has errors.
    pub code: Option<Vec<u8>>,
    /// The compiler's errors and warnings.
    pub log: String,
}

impl Text<'_> {
    /// Writes its files to `folder`, where the debug information says they are, and compiles them in a child process.
    pub fn compile(&self, folder: &Path) -> Result<Compiled> {
        for (name, text) in self.headers.iter().copied().chain([(self.name, self.source)]) {
            let stays =
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            ensure!(
                stays && !name.is_empty(),
                "{name:?} can't name a source file: it must be a path within one folder"
            );
            let path = folder.join(name);
            fs::create_dir_all(path.with_file_name(""))?;
            fs::write(&path, text).with_context(|| format!("can't write {}", path.display()))?;
        }
        let code = tempfile::NamedTempFile::new_in(folder)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["hipcc", "--genco", "--no-gpu-bundle-output", "-g"]);
        command.args(BUILT_IN.into_iter().flat_map(|header| ["-include", header]));
        if !self.options.iter().any(|option| option.starts_with("--offload-arch")) {
            command.arg(format!("--offload-arch={}", self.chip));
        }
        command.arg("-I").arg(folder).args(self.options).arg("-o").arg(code.path());
        command.args(["-x", "hip"]).arg(std::path::absolute(folder.join(self.name))?).stdin(Stdio::null());
        let output = command.output().with_context(|| cannot_run(&command))?;
        let code = output.status.success().then(|| fs::read(code.path())).transpose()?;
        Ok(Compiled { code, log: String::from_utf8_lossy(&output.stderr).into_owned() })
    }
}
