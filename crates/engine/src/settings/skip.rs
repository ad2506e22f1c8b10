//! Which code a step passes over, and no stop is blamed on.

use lanedb_symbols::{Function, SourceFile, TOOLCHAIN_HEADERS};
use regex_lite::Regex;

use super::Settings;
use crate::error::{Error, Result};

/// Code that a step passes over: what fits both its patterns.
#[derive(Clone, Debug)]
pub struct SkipRule {
    /// From 1.
    pub number: u32,
    /// Whether it is in force.
    pub enabled: bool,
    /// For the path of the function's file.
    pub file: Option<SkipPattern>,
    /// For the function's name.
    pub function: Option<SkipPattern>,
}

/// Names of functions, or paths of files.
#[derive(Clone, Debug)]
pub struct SkipPattern {
    /// As the user wrote it.
    pub text: String,
    /// Whether the text has wildcards, or is a regular expression.
    pub is_wild: bool,
    regex: Regex,
}

impl SkipPattern {
    /// The functions with this name.
    pub fn function(name: &str) -> Result<SkipPattern> {
        SkipPattern::new(name, false, &format!("^{}$", regex_lite::escape(name)))
    }

    /// The functions whose names match a regular expression.
    pub fn functions(regex: &str) -> Result<SkipPattern> {
        SkipPattern::new(regex, true, regex)
    }

    /// The files whose paths contain `part`.
    pub fn file(part: &str) -> Result<SkipPattern> {
        SkipPattern::new(part, false, &regex_lite::escape(part))
    }

    /// The files whose paths end as a shell's pattern says.
    pub fn files(glob: &str) -> Result<SkipPattern> {
        let plain = regex_lite::escape(glob).replace(r"\[", "[").replace(r"\]", "]").replace(r"\-", "-");
        SkipPattern::new(glob, true, &format!("(^|/){}$", plain.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")))
    }

    fn new(text: &str, is_wild: bool, regex: &str) -> Result<SkipPattern> {
        let regex = Regex::new(regex).ok().filter(|_| !text.is_empty());
        let regex = regex.ok_or_else(|| Error::InvalidPattern(text.to_owned()))?;
        Ok(SkipPattern { text: text.to_owned(), is_wild, regex })
    }

    fn has_file(&self, file: &SourceFile) -> bool {
        let path = file.path().to_string_lossy();
        self.regex.is_match(&path) || self.regex.is_match(&normalized(&path))
    }
}

impl Settings {
    /// Whether all of `file` is skipped.
    pub fn skips_file(&self, file: &SourceFile) -> bool {
        let path = file.path().to_string_lossy();
        let mut for_files = self.skips.iter().filter(|rule| rule.enabled && rule.function.is_none());
        (self.skip_toolchain && TOOLCHAIN_HEADERS.iter().any(|part| path.contains(part)))
            || for_files.any(|rule| rule.file.as_ref().is_some_and(|pattern| pattern.has_file(file)))
    }

    /// Whether `function` is code that the user doesn't want to be taken into.
    pub fn skips(&self, function: &Function) -> bool {
        let file = function.declared_at().map(|source| source.file);
        let applies = |rule: &SkipRule| {
            rule.enabled
                && rule.function.as_ref().is_some_and(|pattern| pattern.regex.is_match(&function.name()))
                && rule.file.as_ref().is_none_or(|pattern| file.as_ref().is_some_and(|file| pattern.has_file(file)))
        };
        function.is_launch_stub() || file.iter().any(|file| self.skips_file(file)) || self.skips.iter().any(applies)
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
