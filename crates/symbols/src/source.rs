//! Source files, lines and languages.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use lanedb_machine::FileAddress;

/// The language that code was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// C.
    C,
    /// C++.
    Cpp,
    /// C++ for an AMD GPU.
    Hip,
    /// C++ for an NVIDIA GPU.
    Cuda,
    /// OpenCL C.
    OpenCl,
    /// Python, as Numba compiles it.
    Python,
    /// Assembly.
    Assembly,
    /// Any other.
    Other,
}

impl Language {
    /// Whether it is C++ or a dialect of it.
    pub fn is_cpp(self) -> bool {
        matches!(self, Language::Cpp | Language::Hip | Language::Cuda)
    }
}

/// Parts of the paths of the headers that GPU toolchains compile into every kernel.
pub const TOOLCHAIN_HEADERS: [&str; 6] = [
    "/include/hip/",
    "/lib/clang/",
    "/include/crt/",
    "/targets/x86_64-linux/include/",
    "/cuda/include/",
    "/device-libs/",
];

/// The program's debug information names the files, so they may be anything.
const LARGEST_SOURCE: u64 = 16 << 20;

/// A source file. Two are equal if their paths are.
#[derive(Clone, Debug)]
pub struct SourceFile(Arc<Names>);

#[derive(Clone, Debug)]
struct Names {
    shown: String,
    path: PathBuf,
    directory: Option<PathBuf>,
    md5: Option<[u8; 16]>,
}

impl SourceFile {
    /// The file that a compiler running in `directory` called `name`.
    pub(crate) fn new(name: &Path, directory: Option<&Path>) -> SourceFile {
        SourceFile(Arc::new(Names {
            shown: name.to_string_lossy().into_owned(),
            path: directory.unwrap_or(Path::new("")).join(name).components().collect(),
            directory: directory.map(Path::to_owned),
            md5: None,
        }))
    }

    /// The file that an interpreter calls `name`. One in the working directory is shown without that.
    pub fn interpreted(name: &str) -> SourceFile {
        let (path, here) = (Path::new(name), std::env::current_dir().unwrap_or_default());
        SourceFile::new(path.strip_prefix(&here).ok().filter(|_| here.parent().is_some()).unwrap_or(path), Some(&here))
    }

    pub(crate) fn with_md5(mut self, md5: Option<[u8; 16]>) -> SourceFile {
        Arc::make_mut(&mut self.0).md5 = md5;
        self
    }

    /// The checksum of its text when it was compiled. Only DWARF 5 has one.
    pub fn md5(&self) -> Option<[u8; 16]> {
        self.0.md5
    }

    /// Its bytes, unless it is missing or has changed since it was compiled into a program that was `built` then.
    ///
    /// LLVM leaves every checksum out of a line table if one file lacks it, as libstdc++'s headers may. Then the file
    /// must be no newer than the program, which is GDB's test too.
    pub fn as_compiled(&self, built: Option<SystemTime>) -> Option<Vec<u8>> {
        let metadata = self.path().metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE)?;
        let bytes = std::fs::read(self.path()).ok()?;
        match self.0.md5 {
            Some(md5) => md5 == md5::compute(&bytes).0,
            None => metadata.modified().ok()? <= built?,
        }
        .then_some(bytes)
    }

    /// Its name as the compiler was given it, which is how GDB shows it.
    pub fn name(&self) -> &str {
        &self.0.shown
    }

    /// Where it was when it was compiled.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Where the compiler ran.
    pub fn compilation_directory(&self) -> Option<&Path> {
        self.0.directory.as_deref()
    }

    /// Whether a user who types `file` means it: that is its last components, or a path that leads to it.
    pub fn matches(&self, file: &str) -> bool {
        let file = Path::new(file);
        if file.file_name().is_none_or(|name| Some(name) != self.path().file_name()) {
            return false;
        }
        let same_file =
            || file.canonicalize().is_ok_and(|real| self.path().canonicalize().is_ok_and(|ours| ours == real));
        self.path().ends_with(file) || without_dots(self.path()).ends_with(without_dots(file)) || same_file()
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(component),
        }
    }
    plain
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &SourceFile) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.path() == other.path()
    }
}

impl Eq for SourceFile {}

impl Hash for SourceFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path().hash(state);
    }
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The file.
    pub file: SourceFile,
    /// The line, from 1.
    pub line: u32,
}

/// A run of code that comes from one line. A line usually has several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineRow {
    /// The file.
    pub file: SourceFile,
    /// The line. Code that the compiler gave no line takes that of the code before it, and is no statement; it is 0
    /// only where there is nothing before it.
    pub line: u32,
    /// The column, from 1, or 0 if the compiler gave none.
    pub column: u32,
    /// Whether its first instruction is a good place to stop.
    pub is_statement: bool,
    /// The code.
    pub range: Range<FileAddress>,
}

impl LineRow {
    /// Its file and line.
    pub fn source(&self) -> SourceLine {
        SourceLine { file: self.file.clone(), line: self.line }
    }
}
