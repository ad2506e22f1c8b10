//! What nvcc reads and clang doesn't, such as `<< <` for `<<<`.
//!
//! Only if a source fails are the files that its errors name looked at. clang then reads a changed copy in place of
//! each, under the file's own name and with every line where it was.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Context, Result};
use regex_lite::{Captures, Regex};

use crate::words::{self, joined};

/// clang gives up after 20 errors, so a source may take several rounds.
const MOST_ROUNDS: usize = 8;

/// An error or a note of clang's. Its line and column count from 0.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Message {
    line: usize,
    column: usize,
    text: String,
}

/// Runs a `clang -cc1` on CUDA source, and again for as long as a change may mend its errors.
pub fn compile(command: &mut Command) -> Result<Output> {
    let (scratch, mut copies) = (tempfile::tempdir()?, BTreeMap::<String, PathBuf>::new());
    let is_device = command.get_args().any(|word| word == "-fcuda-is-device");
    let mut rounds = 1..MOST_ROUNDS;
    loop {
        let output = command.output().with_context(|| words::cannot_run(command))?;
        if output.status.success() || rounds.next().is_none() {
            return Ok(output);
        }
        let mut has_changed = false;
        for (file, messages) in by_file(&String::from_utf8_lossy(&output.stderr))? {
            let Ok(bytes) = std::fs::read(copies.get(&file).map_or(file.as_ref(), PathBuf::as_path)) else { continue };
            // Each byte stands for itself, so that a file in any encoding keeps the rest of them.
            let text = encoding_rs::mem::decode_latin1(&bytes);
            let changed = respell(&mend(&text, &messages)?, is_device)?;
            if changed != text {
                let new = scratch.path().join(copies.len().to_string());
                let copy = copies.entry(file).or_insert_with_key(|file| {
                    command.arg("-remap-file").arg(joined(&format!("{file};"), &new));
                    new
                });
                std::fs::write(copy, encoding_rs::mem::encode_latin1_lossy(&changed))?;
                has_changed = true;
            }
        }
        if !has_changed {
            return Ok(output);
        }
    }
}

fn by_file(printed: &str) -> Result<BTreeMap<String, BTreeSet<Message>>> {
    let plain = Regex::new(r"\x1b\[[0-9;]*m")?.replace_all(printed, "");
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    let message = Regex::new(r"(?m)^(.+?):([1-9][0-9]{0,8}):([1-9][0-9]{0,8}): ((?:error|note): .*)")?;
    for found in message.captures_iter(&plain) {
        let (line, column) = (found[2].parse::<usize>()? - 1, found[3].parse::<usize>()? - 1);
        files.entry(found[1].to_owned()).or_default().insert(Message { line, column, text: found[4].to_owned() });
    }
    Ok(files)
}

/// Changes the lines at which clang has an error, and nvcc at most a warning.
fn mend(text: &str, messages: &BTreeSet<Message>) -> Result<String> {
    let shared = Regex::new(r"^(.*?)(?:static\s+)?__shared__\s+(?:static\s+)?([^;=]+)$")?;
    let declarator = Regex::new(r"^(\w+)((?:\s*\[[^;]*\])?)\s*;")?;
    let template = Regex::new(r"^\s*(template\s*<.*?>)?")?;
    let unroll = Regex::new(r"^\s*#\s*pragma\s+(no)?unroll\b")?;
    let mut lines: Vec<String> = text.split('\n').map(String::from).collect();
    // From the end, so that each column is still right.
    for Message { line: number, column, text } in messages.iter().rev() {
        let Some(line) = lines.get(*number) else { continue };
        let (before, after) = line.split_at(line.char_indices().nth(*column).map_or(line.len(), |(at, _)| at));
        let is_marked = |mark: &str| lines[number.saturating_sub(1)..=*number].iter().any(|line| line.contains(mark));
        let qualified = |qualifiers: &str| template.replace(line, format!("$0 {qualifiers} ")).into_owned();
        if text.contains("initialization is not supported for __shared__")
            && let Some((start, end)) = shared.captures(before).zip(declarator.captures(after))
        {
            // nvcc runs no constructor on shared memory.
            let (indent, kind, name, sizes, rest) = (&start[1], &start[2], &end[1], &end[2], &after[end[0].len()..]);
            lines[*number] = format!(
                "{indent}typedef {kind}__{name}_t{sizes}; \
                 alignas(__{name}_t) __shared__ char {name}_[sizeof(__{name}_t)]; \
                 __{name}_t &{name} = *(__{name}_t *){name}_;{rest}"
            );
        } else if text.contains("__ function '") && text.contains("cannot overload __host__ __device__ function") {
            // A definition needn't repeat where its declaration said that it runs.
            if !before.contains("__host__ __device__") {
                lines[*number] = qualified("__host__ __device__");
            }
        } else if text.contains("out-of-line definition of") && !is_marked("__device__") && !is_marked("__host__") {
            lines[*number] = qualified("__device__");
        } else if text.contains("loop to follow '#pragma") {
            lines[..*number].iter_mut().rfind(|line| unroll.is_match(line)).into_iter().for_each(String::clear);
        }
    }
    Ok(lines.join("\n"))
}

/// Changes what clang can never read. For the host, the letters of an operand mean x86's registers, and stay.
fn respell(text: &str, is_device: bool) -> Result<String> {
    let launch = Regex::new(r#"(operator\s*)?<(\s*)<(\s*)<([^;"]*?)>(\s*)>(\s*)>(\s*\()"#)?;
    let text = launch.replace_all(text, |found: &Captures<'_>| match found.get(1) {
        Some(_) => found[0].to_owned(),
        None => format!("<<<{}{}{}{}{}>>>{}", &found[2], &found[3], &found[4], &found[5], &found[6], &found[7]),
    });
    let text = Regex::new(r"(mov\.[usb](?:32|64)\s+%0\s*,\s*)(%[a-z])")?.replace_all(&text, "$1%$2");
    // The stage after the front end replaces or refuses each PTX statement, so its operands need only be accepted.
    let constraint = Regex::new(r#"([:,][\s\\]*"[=+]?&?)[hlfd]("\s*\()"#)?;
    Ok(if is_device { constraint.replace_all(&text, "${1}r$2").into_owned() } else { text.into_owned() })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_launches_and_ptx_change_and_lines_stay() -> anyhow::Result<()> {
        let same = "friend S &operator<< <V<V<T>> >(S &, T); V<V<V<int>> > v(1); a = b << c >> d; f(x, \"d\");";
        assert_eq!(super::respell(same, true)?, same);
        assert_eq!(super::respell("k<T> << <n >> 1,\n 32 >> > (a);", false)?, "k<T> <<< n >> 1,\n 32  >>> (a);");
        assert_eq!(
            super::respell(r#"asm("mov.u64 %0, %clock64;" : "=l"(t) : "f" (x));"#, true)?,
            r#"asm("mov.u64 %0, %%clock64;" : "=r"(t) : "r" (x));"#
        );
        Ok(())
    }
}
