//! Which code a step passes over, and no stop is blamed on.

use lanedb_symbols::SourceFile;
use regex_lite::Regex;

use super::Settings;
use crate::error::{Error, Result};

/// Functions or files that a step passes over.
#[derive(Clone, Debug)]
pub struct SkipPattern {
    /// As the user wrote it.
    pub text: String,
    /// Whether it is matched against files' paths, rather than functions' names.
    pub is_for_files: bool,
    regex: Regex,
}

impl SkipPattern {
    /// The functions whose names match a regular expression.
    pub fn functions(regex: &str) -> Result<SkipPattern> {
        SkipPattern::new(regex, false, regex)
    }

    /// The files whose paths end as a shell's pattern says.
    pub fn files(glob: &str) -> Result<SkipPattern> {
        let plain = regex_lite::escape(glob).replace(r"\[", "[").replace(r"\]", "]").replace(r"\-", "-");
        SkipPattern::new(glob, true, &format!("(^|/){}$", plain.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")))
    }

    fn new(text: &str, is_for_files: bool, regex: &str) -> Result<SkipPattern> {
        let regex = Regex::new(regex).ok().filter(|_| !text.is_empty());
        let regex = regex.ok_or_else(|| Error::InvalidPattern(text.to_owned()))?;
        Ok(SkipPattern { text: text.to_owned(), is_for_files, regex })
    }
}

impl Settings {
    /// Whether `file` is one of [`skipped_files`](Settings::skipped_files).
    pub fn skips_file(&self, file: &SourceFile) -> bool {
        let path = file.path().to_string_lossy();
        self.skipped_files.iter().any(|part| path.contains(part))
            || self
                .skipped_patterns
                .iter()
                .any(|pattern| pattern.is_for_files && pattern.regex.is_match(&normalized(&path)))
    }

    /// Whether `function` is code that the user doesn't want to be taken into.
    pub fn skips(&self, function: &lanedb_symbols::Function) -> bool {
        function.is_launch_stub()
            || function.declared_at().is_some_and(|source| self.skips_file(&source.file))
            || (!self.skipped_functions.is_empty() && self.skipped_functions.contains(&function.name()))
            || self
                .skipped_patterns
                .iter()
                .any(|pattern| !pattern.is_for_files && pattern.regex.is_match(&function.name()))
    }
}

/// `path` without its `..`, as Clang reaches the C++ library's headers through GCC's own folder.
fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}
