//! Source files, as far as they can be trusted to be what the compiler read.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use lanedb_symbols::SourceFile;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::preprocessor::Directives;

/// The program's debug information names the files, so they may be anything.
const LARGEST_FILE: u64 = 16 << 20;

/// The most files that are searched for one unit's macros.
const MOST_FILES: usize = 2048;

/// The headers of the compiler, HIP and the standard libraries. They are large, and give programs no macro that hides
/// a built-in.
const WITHOUT_MACROS: [&str; 5] =
    ["/lib/clang/", "/cuda/include/lanedb/", "/hip/amd_detail/", "/include/c++/", "-linux-gnu/"];

/// The files that have been read, by path.
#[derive(Default)]
pub struct Sources(FxHashMap<PathBuf, Option<Arc<SourceText>>>);

pub struct SourceText {
    pub path: PathBuf,
    bytes: Vec<u8>,
    modified: SystemTime,
    md5: OnceLock<[u8; 16]>,
    line_starts: OnceLock<Vec<usize>>,
    directives: OnceLock<Directives>,
}

/// The name of the folder under which lanedb keeps the texts that programs give hipRTC.
pub const RUN_TIME_SOURCES: &str = "hiprtc-sources";

impl Sources {
    /// The text of a file of a program that was `built` then, unless it is missing or has changed since.
    pub fn as_compiled(&mut self, file: &SourceFile, built: Option<SystemTime>) -> Option<Arc<SourceText>> {
        self.open(file.path()).filter(|text| text.is_unchanged(file.md5(), built))
    }

    pub fn exists(&mut self, file: &SourceFile) -> bool {
        self.open(file.path()).is_some()
    }

    /// The unchanged files that may define a unit's macros. A header that has nothing else is not among the `files`
    /// of its line table, so their `#include` lines are followed too.
    pub fn with_macros(&mut self, files: &[SourceFile], built: Option<SystemTime>) -> Vec<Arc<SourceText>> {
        let may_define = |path: &Path| {
            let name = path.to_string_lossy();
            path.parent() != Some(Path::new("/usr/include")) && !WITHOUT_MACROS.iter().any(|part| name.contains(part))
        };
        let mut seen = FxHashSet::default();
        let files = files.iter().filter(|file| may_define(file.path()) && seen.insert(real_path(file.path())));
        let mut texts: Vec<_> = files.take(MOST_FILES).filter_map(|file| self.as_compiled(file, built)).collect();
        let folders = search_path(&texts);
        for index in 0..MOST_FILES {
            let Some(text) = texts.get(index).cloned() else { break };
            for name in &text.directives().includes {
                let folders = text.path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
                let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
                let path = path.filter(|path| may_define(path) && seen.insert(real_path(path)));
                texts.extend(path.and_then(|path| self.open(&path)).filter(|text| text.is_unchanged(None, built)));
            }
        }
        texts
    }

    fn open(&mut self, path: &Path) -> Option<Arc<SourceText>> {
        self.0.entry(path.to_owned()).or_insert_with(|| SourceText::read(path).map(Arc::new)).clone()
    }
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// DWARF doesn't record `-I`. The folders of a unit's files, and the `include` folders above them, stand in for it.
fn search_path(texts: &[Arc<SourceText>]) -> Vec<PathBuf> {
    let folders = texts.iter().flat_map(|text| text.path.ancestors().enumerate());
    let folders = folders.filter(|&(height, folder)| height == 1 || folder.ends_with("include"));
    let mut seen = FxHashSet::default();
    folders.filter(|&(_, folder)| seen.insert(folder)).map(|(_, folder)| folder.to_owned()).collect()
}

impl SourceText {
    fn read(path: &Path) -> Option<SourceText> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)?;
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(metadata.len()).read_to_end(&mut bytes).ok()?;
        Some(SourceText::new(path, bytes, metadata.modified().ok()?))
    }

    pub fn new(path: &Path, bytes: Vec<u8>, modified: SystemTime) -> SourceText {
        let (md5, line_starts, directives) = Default::default();
        SourceText { path: path.to_owned(), bytes, modified, md5, line_starts, directives }
    }

    /// LLVM leaves every checksum out of a line table if one file lacks it, as libstdc++'s headers do. So most HIP
    /// programs have none, and then the file must be no newer than the program, which is GDB's test too.
    fn is_unchanged(&self, md5: Option<[u8; 16]>, built: Option<SystemTime>) -> bool {
        match md5 {
            Some(md5) => md5 == *self.md5.get_or_init(|| md5::compute(&self.bytes).0),
            None => self.is_compiled_at_run_time() || built.is_some_and(|built| self.modified <= built),
        }
    }

    /// Whether it is a kernel in Python or a text that hipRTC was given. The code of those is in no file, and is new.
    fn is_compiled_at_run_time(&self) -> bool {
        self.path.extension().is_some_and(|it| it == "py") || self.path.iter().any(|part| part == RUN_TIME_SOURCES)
    }

    pub fn directives(&self) -> &Directives {
        self.directives.get_or_init(|| Directives::read(&self.bytes))
    }

    /// The offset of a line and a column, which count from 1, the column in bytes.
    pub fn offset(&self, line: u32, column: u32) -> Option<usize> {
        let starts = self.line_starts.get_or_init(|| {
            let ends_line = |&at: &usize| matches!(self.bytes[at..], [b'\n', ..] | [b'\r', ..=9 | 11.., ..]);
            std::iter::once(0).chain((0..self.bytes.len()).filter(ends_line).map(|at| at + 1)).collect()
        });
        Some(starts.get(line.checked_sub(1)? as usize)? + column.checked_sub(1)? as usize)
    }

    /// The text from `offset` on.
    pub fn rest(&self, offset: usize) -> &[u8] {
        self.bytes.get(offset..).unwrap_or_default()
    }

    pub fn line(&self, line: u32) -> Option<String> {
        let bytes = self.rest(self.offset(line, 1)?).split(|byte| b"\r\n".contains(byte)).next()?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const EARLY: SystemTime = SystemTime::UNIX_EPOCH;

    #[test]
    fn a_checksum_counts_for_more_than_a_time() {
        let late = EARLY + Duration::from_secs(1);
        let abc = 0x900150983cd24fb0d6963f7d28e17f72_u128.to_be_bytes();
        let text = |bytes: &[u8], modified| SourceText::new(Path::new("a.hip"), bytes.to_vec(), modified);
        assert!(text(b"abc", late).is_unchanged(Some(abc), Some(EARLY)));
        assert!(!text(b"abd", EARLY).is_unchanged(Some(abc), Some(late)));
        assert!(text(b"abd", EARLY).is_unchanged(None, Some(late)));
        assert!(!text(b"abc", late).is_unchanged(None, Some(EARLY)));
        assert!(!text(b"abc", EARLY).is_unchanged(None, None));
    }

    #[test]
    fn lines_end_as_the_compiler_ends_them() {
        let text = SourceText::new(Path::new("a.hip"), b"a\r\nb\rc\xff\n\nd".to_vec(), EARLY);
        let lines: Vec<String> = (1..).map_while(|line| text.line(line)).collect();
        assert_eq!(lines, ["a", "b", "c\u{fffd}", "", "d"]);
    }
}
