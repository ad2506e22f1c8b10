//! Folders that are laid out as build systems expect, made from the installed packages and the files that we carry.

pub mod commands;
pub mod cuda;
mod import_library;
pub mod rocm;

use std::fs;
use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, File};

use crate::install::write;

/// Every file in a folder that we carry.
fn files<'a>(folder: &'a Dir<'a>) -> Vec<&'a File<'a>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

/// What tells one version of such a folder from another.
fn contents<'a>(folder: &'a Dir<'a>) -> impl Iterator<Item = &'a [u8]> {
    files(folder).into_iter().flat_map(|file| [file.path().as_os_str().as_encoded_bytes(), file.contents()])
}

fn extract(folder: &Dir<'_>, to: &Path) -> Result<()> {
    files(folder).into_iter().try_for_each(|file| write(&to.join(file.path()), file.contents()))
}

/// Texts to replace, in order, each with its replacement.
type Edits = [(&'static str, &'static str)];

/// Copies a folder of headers, with `edits` made to each file.
fn copy_edited(from: &Path, to: &Path, edits: &Edits) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_edited(&from, &to, edits)?;
        } else {
            let text = String::from_utf8_lossy(&fs::read(from)?).into_owned();
            write(&to, edits.iter().fold(text, |text, (old, new)| text.replace(old, new)))?;
        }
    }
    Ok(())
}
