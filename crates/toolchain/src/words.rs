//! Command lines: reading them, and running them.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};

/// How deep response files may name others.
const DEEPEST: usize = 16;

/// A word as text, for comparing with flags. One that isn't UTF-8 is no flag that we know, and is passed on as it is.
pub fn text(word: &OsStr) -> &str {
    word.to_str().unwrap_or_default()
}

pub fn has(words: &[OsString], flag: &str) -> bool {
    words.iter().any(|word| word == flag)
}

/// The word after each `flag`.
pub fn values<'a>(words: &'a [OsString], flag: &'a str) -> impl Iterator<Item = &'a OsStr> {
    words.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_os_str())
}

/// What follows `prefix` in each word that starts with it.
pub fn suffixes<'a>(words: &'a [OsString], prefix: &'a str) -> impl Iterator<Item = &'a str> {
    words.iter().filter_map(move |word| text(word).strip_prefix(prefix))
}

/// `prefix` and `path` as one word.
pub fn joined(prefix: &str, path: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(prefix);
    word.push(path);
    word
}

/// Replaces each `@FILE` with the words in that file. As in gcc, the word stays if there is no such file.
pub fn expand_response_files(words: &[OsString]) -> Result<Vec<OsString>> {
    fn expand(words: &[OsString], depth: usize, expanded: &mut Vec<OsString>) -> Result<()> {
        for word in words {
            match text(word).strip_prefix('@').map(Path::new).filter(|path| path.exists()) {
                Some(path) => {
                    ensure!(depth < DEEPEST, "the response file {} includes itself", path.display());
                    expand(&read(path)?, depth + 1, expanded)?;
                }
                None => expanded.push(word.clone()),
            }
        }
        Ok(())
    }
    let mut expanded = Vec::new();
    expand(words, 0, &mut expanded)?;
    Ok(expanded)
}

/// The words in a file, split as a shell would.
pub fn read(path: &Path) -> Result<Vec<OsString>> {
    let bytes = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    split(&encoding_rs::UTF_8.decode(&bytes).0).with_context(|| format!("in {}", path.display()))
}

/// The words in an environment variable.
pub fn from_variable(name: &str) -> Result<Vec<OsString>> {
    split(&std::env::var(name).unwrap_or_default()).with_context(|| format!("in {name}"))
}

pub fn split(line: &str) -> Result<Vec<OsString>> {
    let words = shlex::split(&line.replace("\r\n", "\n")).context("a quotation mark is not closed")?;
    Ok(words.into_iter().map(OsString::from).collect())
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Each file of this name in a folder of `PATH`.
pub fn on_path(name: &str) -> Vec<PathBuf> {
    let path = variable("PATH").unwrap_or_default();
    std::env::split_paths(&path).map(|folder| folder.join(name)).filter(|file| file.is_file()).collect()
}

/// Makes this process `command`. It returns only if that fails.
pub fn exec(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| cannot_run(command))
}

pub fn status(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| cannot_run(command))
}

/// Runs a command that must succeed, and gives its standard output.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| cannot_run(command))?;
    let (program, errors) = (command.get_program().display(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{program} failed: {}", errors.trim_end());
    Ok(output.stdout)
}

pub fn cannot_run(command: &Command) -> String {
    format!("can't run {}", command.get_program().display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_files_nest_and_may_come_from_windows_but_not_include_themselves() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let at = |name: &str| joined("@", folder.path().join(name));
        std::fs::write(folder.path().join("outer"), format!("\u{feff}-O1\r\n{}\r\n", at("inner").display()))?;
        std::fs::write(folder.path().join("inner"), "'-DA=b c' x.hip")?;
        std::fs::write(folder.path().join("loop"), text(&at("loop")))?;
        assert_eq!(expand_response_files(&[at("outer"), "@absent".into()])?, ["-O1", "-DA=b c", "x.hip", "@absent"]);
        assert!(expand_response_files(&[at("loop")]).is_err());
        Ok(())
    }
}
