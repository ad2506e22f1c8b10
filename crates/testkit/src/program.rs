//! Test programs, compiled once for each content and set of flags.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::{cache_folder, fill_once};
use crate::{needs, repository};

/// A compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compiler {
    /// HIP through AMD's back end, with AMD's DWARF.
    Amd,
    /// HIP through plain clang.
    Upstream,
    /// C or C++ for the host alone.
    Gcc,
    /// C or C++ for the host alone.
    Clang,
    /// CUDA, with `-G` at level 0 and only `-lineinfo` above it. It needs an NVIDIA GPU unless a flag has `-arch=`.
    Nvcc,
}

impl Compiler {
    /// Those that compile HIP.
    pub const HIP: [Compiler; 2] = [Compiler::Amd, Compiler::Upstream];
    /// Those that compile for the host alone.
    pub const HOST: [Compiler; 2] = [Compiler::Gcc, Compiler::Clang];

    /// Its name in transcripts and in the names of tests.
    pub fn name(self) -> &'static str {
        match self {
            Compiler::Amd => "amd",
            Compiler::Upstream => "upstream",
            Compiler::Gcc => "gcc",
            Compiler::Clang => "clang",
            Compiler::Nvcc => "nvcc",
        }
    }

    /// Those that compile the language of `source`, the default first.
    pub(crate) fn of(source: &Path) -> &'static [Compiler] {
        match source.extension().and_then(|ending| ending.to_str()) {
            Some("hip") => &Compiler::HIP,
            Some("cu") => &[Compiler::Nvcc],
            _ => &Compiler::HOST,
        }
    }

    fn is_hip(self) -> bool {
        Compiler::HIP.contains(&self)
    }
}

/// A GPU architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// MI300.
    Gfx942,
    /// MI200.
    Gfx90a,
    /// MI350.
    Gfx950,
    /// MI100.
    Gfx908,
    /// MI50.
    Gfx906,
    /// RDNA 2.
    Gfx1030,
    /// RDNA 3.
    Gfx1100,
    /// RDNA 4.
    Gfx1201,
}

impl Architecture {
    /// Those that a test runs on unless it names others.
    pub const ALL: [Architecture; 2] = [Architecture::Gfx942, Architecture::Gfx90a];

    /// One of each family.
    pub const FAMILIES: [Architecture; 8] = {
        use Architecture::*;
        [Gfx942, Gfx90a, Gfx950, Gfx908, Gfx906, Gfx1030, Gfx1100, Gfx1201]
    };

    /// [`Architecture::ALL`], or else those that the variable `LANEDB_CHIPS` names.
    pub fn usual() -> Vec<Architecture> {
        let Ok(names) = std::env::var("LANEDB_CHIPS") else { return Architecture::ALL.into() };
        let named = |name| Architecture::FAMILIES.into_iter().find(|known| known.name() == name);
        names.split(',').map(|name| named(name).expect("LANEDB_CHIPS names chips that tests are built for")).collect()
    }

    /// What `--offload-arch` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Architecture::Gfx942 => "gfx942",
            Architecture::Gfx90a => "gfx90a",
            Architecture::Gfx950 => "gfx950",
            Architecture::Gfx908 => "gfx908",
            Architecture::Gfx906 => "gfx906",
            Architecture::Gfx1030 => "gfx1030",
            Architecture::Gfx1100 => "gfx1100",
            Architecture::Gfx1201 => "gfx1201",
        }
    }
}

/// One way to compile a program. It prints as `amd-gfx942-O0` or `gcc-O2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The compiler.
    pub compiler: Compiler,
    /// The GPU. Host compilers have no use for it.
    pub architecture: Architecture,
    /// The number after `-O`.
    pub level: u8,
}

impl Variant {
    /// Every combination, each once.
    pub fn matrix(compilers: &[Compiler], architectures: &[Architecture], levels: &[u8]) -> Vec<Variant> {
        let mut variants = Vec::new();
        for &compiler in compilers {
            for &architecture in if compiler.is_hip() { architectures } else { &Architecture::ALL[..1] } {
                variants.extend(levels.iter().map(|&level| Variant { compiler, architecture, level }));
            }
        }
        variants
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.compiler.name())?;
        if self.compiler.is_hip() {
            write!(f, "-{}", self.architecture.name())?;
        }
        write!(f, "-O{}", self.level)
    }
}

/// A HIP, CUDA, C or C++ program to compile with `-g`: by default at `-O0`, with AMD's back end for gfx942 if its name ends
/// in `.hip`, with nvcc if in `.cu`, and with gcc otherwise.
///
/// Its sources and what they `#include "..."` are copied beside the executable and compiled there, so its debug
/// information has plain file names and no trace of the checkout.
#[derive(Clone, Debug)]
pub struct Program {
    sources: Vec<Origin>,
    variant: Variant,
    flags: Vec<String>,
}

#[derive(Clone, Debug)]
enum Origin {
    File(PathBuf),
    Text { name: String, text: String },
}

impl Origin {
    fn name(&self) -> &Path {
        match self {
            Origin::File(path) => Path::new(path.file_name().unwrap_or_default()),
            Origin::Text { name, .. } => Path::new(name),
        }
    }
}

/// Source files by their paths from the folder that they are compiled in.
type Files = BTreeMap<PathBuf, Vec<u8>>;

impl Program {
    /// The program in a file. A relative path starts at the root of the repository.
    pub fn new(source: impl AsRef<Path>) -> Program {
        Program::starting_with(Origin::File(repository().join(source)))
    }

    /// A program that a test has generated. The ending of `name` tells its language.
    pub fn from_text(name: &str, text: impl Into<String>) -> Program {
        Program::starting_with(Origin::Text { name: name.to_owned(), text: text.into() })
    }

    fn starting_with(source: Origin) -> Program {
        let compiler = Compiler::of(source.name())[0];
        let variant = Variant { compiler, architecture: Architecture::Gfx942, level: 0 };
        Program { sources: vec![source], variant, flags: Vec::new() }
    }

    /// Adds another source file.
    #[must_use]
    pub fn source(mut self, source: impl AsRef<Path>) -> Program {
        self.sources.push(Origin::File(repository().join(source)));
        self
    }

    /// Sets the compiler, the architecture and the level at once.
    #[must_use]
    pub fn variant(self, variant: Variant) -> Program {
        Program { variant, ..self }
    }

    /// Sets the compiler.
    #[must_use]
    pub fn compiler(mut self, compiler: Compiler) -> Program {
        self.variant.compiler = compiler;
        self
    }

    /// Sets the GPU.
    #[must_use]
    pub fn architecture(mut self, architecture: Architecture) -> Program {
        self.variant.architecture = architecture;
        self
    }

    /// Sets the number after `-O`.
    #[must_use]
    pub fn level(mut self, level: u8) -> Program {
        self.variant.level = level;
        self
    }

    /// Adds flags for the compiler, which come after all others: `-g0`, `-shared`, `--genco`, `-lm`.
    #[must_use]
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Program {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// The compiler's output, named after the first source less its ending. It is shared, so don't change it.
    pub fn build(&self) -> Result<PathBuf> {
        let files = self.files()?;
        let mut hasher = DefaultHasher::new();
        (&files, self.variant, &self.flags).hash(&mut hasher);
        if self.variant.compiler.is_hip() {
            lanedb_toolchain::REVISION.hash(&mut hasher);
        }
        let output = self.sources[0].name().with_extension("");
        let entry = format!("{}-{}-{:016x}", output.display(), self.variant, hasher.finish());
        let folder = cache_folder().join("programs").join(&entry);
        fill_once(&folder, &entry, || self.compile(&files, &folder, &output))?;
        Ok(folder.join(output))
    }

    /// The device code of a HIP program, as an ELF file.
    pub fn code_object(&self) -> Result<Vec<u8>> {
        let bundle = fs::read(self.clone().flags(["--genco"]).build()?)?;
        let start = bundle.windows(4).position(|magic| magic == b"\x7fELF").context("the bundle holds no ELF file")?;
        Ok(bundle[start..].to_vec())
    }

    /// The number of the line that ends in the comment `// @marker`.
    pub fn line(&self, marker: &str) -> Result<u32> {
        self.markers()?.remove(marker).with_context(|| format!("no line is marked @{marker}"))
    }

    /// Every `// @marker` in the sources, and its line.
    pub(crate) fn markers(&self) -> Result<BTreeMap<String, u32>> {
        let mut markers = BTreeMap::new();
        for text in self.files()?.values() {
            for (line, number) in String::from_utf8_lossy(text).lines().zip(1..) {
                let comment = ["// @", "/* @", "# @"].iter().find_map(|opening| line.split_once(opening));
                if let Some(name) = comment.and_then(|(_, rest)| rest.split_whitespace().next()) {
                    ensure!(markers.insert(name.to_owned(), number).is_none(), "two lines are marked @{name}");
                }
            }
        }
        Ok(markers)
    }

    fn files(&self) -> Result<Files> {
        let mut files = Files::new();
        for source in &self.sources {
            match source {
                Origin::File(path) => gather(path.parent().unwrap_or(path), source.name(), &mut files)?,
                Origin::Text { text, .. } => drop(files.insert(source.name().to_owned(), text.clone().into_bytes())),
            }
        }
        Ok(files)
    }

    fn compile(&self, files: &Files, folder: &Path, output: &Path) -> Result<()> {
        for (name, text) in files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        let mut command = self.driver()?;
        command.current_dir(folder).arg("-g").arg(format!("-O{}", self.variant.level));
        command.args(self.sources.iter().map(Origin::name)).args(&self.flags).arg("-o").arg(output);
        // The precompiled header makes a compilation several times faster. It can't see the program's own macros,
        // and it drops some weak definitions, so a failure gets a second try without it.
        if self.variant.compiler.is_hip() && self.flags.iter().all(|flag| !flag.starts_with("-D")) {
            command.env("HIPCC_PCH_CACHE", cache_folder().join("headers"));
            if !files.values().any(|text| defines_before_including(text)) && command.output()?.status.success() {
                return Ok(());
            }
        }
        let result = command.env_remove("HIPCC_PCH_CACHE").output()?;
        ensure!(result.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&result.stderr));
        Ok(())
    }

    fn driver(&self) -> Result<Command> {
        let is_c = self.sources.iter().all(|source| source.name().extension().is_some_and(|ending| ending == "c"));
        let names_gpu = self.flags.iter().any(|flag| flag.starts_with("-arch="));
        let (need, program) = match (self.variant.compiler, is_c) {
            (Compiler::Amd | Compiler::Upstream, _) => (needs::HIP, hipcc()),
            (Compiler::Nvcc, _) if names_gpu => (needs::NVCC, needs::NVCC.folder().join("nvidia/cu13/bin/nvcc")),
            (Compiler::Nvcc, _) => (needs::NVIDIA, "nvcc".into()),
            (Compiler::Gcc, true) => (needs::GCC, "gcc".into()),
            (Compiler::Gcc, false) => (needs::GCC, "g++".into()),
            (Compiler::Clang, true) => (needs::LLVM, "clang-22".into()),
            (Compiler::Clang, false) => (needs::LLVM, "clang++-22".into()),
        };
        need.require()?;
        let mut command = Command::new(program);
        if self.variant.compiler == Compiler::Nvcc {
            command.arg(if self.variant.level == 0 { "-G" } else { "-lineinfo" });
            let libraries = needs::NVCC.folder().join("nvidia/cu13/lib");
            command.arg(if names_gpu { format!("-L{}", libraries.display()) } else { "-arch=native".into() });
        }
        if self.variant.compiler.is_hip() {
            // Cargo gives this to the binary's own tests, which so needn't build another driver.
            command.envs(std::env::var_os("CARGO_BIN_EXE_lanedb").map(|lanedb| ("LANEDB", lanedb)));
            command.env("HIPCC_BACKEND", self.variant.compiler.name());
            if !self.flags.iter().any(|flag| flag.starts_with("--offload-arch=")) {
                command.arg(format!("--offload-arch={}", self.variant.architecture.name()));
            }
        }
        Ok(command)
    }
}

fn hipcc() -> PathBuf {
    repository().join("toolchain/hipcc")
}

/// Adds the file `name` under `root`, and those there that it includes in quotes.
fn gather(root: &Path, name: &Path, files: &mut Files) -> Result<()> {
    let path = root.join(name);
    let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    if files.insert(name.to_owned(), text.clone()).is_some() {
        return Ok(());
    }
    for line in String::from_utf8_lossy(&text).lines() {
        if let Some(included) = line.strip_prefix("#include \"").and_then(|rest| rest.split('"').next()) {
            ensure!(!included.contains(".."), "{} includes {included}, which is outside its folder", path.display());
            let included = name.with_file_name(included);
            if root.join(&included).exists() {
                gather(root, &included, files)?;
            }
        }
    }
    Ok(())
}

fn defines_before_including(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    text.find("#define").is_some_and(|define| text[define..].contains("#include"))
}
