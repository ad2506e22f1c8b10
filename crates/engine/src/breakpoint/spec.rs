//! How a user names a place in the code.

use std::fmt;
use std::path::Path;

use lanedb_expr::Expression;
use lanedb_machine::FileAddress;
use lanedb_symbols::{Matching, SourceLine};
use regex_lite::Regex;

use super::Catch;
use crate::error::{Error, Result};

/// A place as the user named it.
#[derive(Clone, Debug)]
pub struct LocationSpec {
    text: String,
    pub(crate) form: Form,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// `file` is `None` only when there was no file to default to.
    Line {
        file: Option<String>,
        line: u32,
        named_file: bool,
    },
    Function {
        file: Option<String>,
        name: String,
        matching: Matching,
    },
    Label {
        file: Option<String>,
        function: String,
        label: String,
    },
    Address(Expression),
    /// The start of the kernels with this name, or of all.
    Launches(Option<String>),
    /// Where a C++ exception is thrown whose type's name matches.
    Throws(Regex),
    /// Where a GPU's run-time library reports a call that failed.
    ApiErrors,
    /// Any instruction that makes a NaN or an infinity. It has no places: the target finds those itself.
    Nans,
    /// Something that the process does. It has no places either.
    Incidents(Catch),
    /// An address that was worked out from the program's state, kept so that it survives a new run.
    Pinned {
        module: String,
        address: FileAddress,
    },
}

/// Options that give the parts of a place one by one.
const OPTIONS: [&str; 5] = ["-qualified", "-source", "-function", "-line", "-label"];

/// The function that throws a C++ exception.
pub(crate) const THROW: &str = "__cxa_throw";

/// The function that every C++ handler calls first.
pub(crate) const BEGIN_CATCH: &str = "__cxa_begin_catch";

impl LocationSpec {
    /// A line of the files whose paths end with `file`.
    pub fn line(file: &str, line: u32) -> LocationSpec {
        LocationSpec {
            text: format!("{file}:{line}"),
            form: Form::Line { file: Some(file.to_owned()), line, named_file: true },
        }
    }

    /// The functions with exactly this qualified name.
    pub fn function(name: &str) -> LocationSpec {
        let form = Form::Function { file: None, name: name.to_owned(), matching: Matching::Qualified };
        LocationSpec { text: name.to_owned(), form }
    }

    /// Where a C++ exception is thrown.
    pub fn throws() -> LocationSpec {
        LocationSpec::function(THROW)
    }

    /// Where one is thrown whose type's name matches `types`, which the user wrote as `text`.
    pub fn throws_of(text: &str, types: Regex) -> LocationSpec {
        LocationSpec { text: text.to_owned(), form: Form::Throws(types) }
    }

    /// Where one is thrown again.
    pub fn rethrows() -> LocationSpec {
        LocationSpec::function("__cxa_rethrow")
    }

    /// Where one is caught.
    pub fn catches() -> LocationSpec {
        LocationSpec::function(BEGIN_CATCH)
    }

    /// Where a thread goes when one of its calls of a GPU's run-time library fails.
    pub fn api_errors() -> LocationSpec {
        LocationSpec { text: String::new(), form: Form::ApiErrors }
    }

    /// Just after each instruction of the virtual GPU that makes a NaN or an infinity from finite operands.
    pub fn nans() -> LocationSpec {
        LocationSpec { text: String::new(), form: Form::Nans }
    }

    /// The incidents that the user wrote as `text`.
    pub fn incidents(text: &str, catch: Catch) -> LocationSpec {
        LocationSpec { text: text.to_owned(), form: Form::Incidents(catch) }
    }

    /// The incidents, if it stands for some.
    pub fn as_catch(&self) -> Option<&Catch> {
        if let Form::Incidents(catch) = &self.form { Some(catch) } else { None }
    }

    /// The start of each launch of the kernels with this name, or of every kernel if it is empty. Only the grid's
    /// first wave stops there.
    pub fn launches(name: &str) -> LocationSpec {
        let form = Form::Launches(Some(unquote(name).to_owned()).filter(|name| !name.is_empty()));
        LocationSpec { text: name.to_owned(), form }
    }

    /// Reads `LINE`, `+N`, `-N`, `FILE:LINE`, `FUNCTION`, `FILE:FUNCTION`, `FUNCTION:LABEL` or `*ADDRESS`, or the same
    /// given by `-source`, `-line`, `-function` and `-label`. `-qualified` says that a function's name is complete. A line with no file
    /// is counted in the file of `default`, and an offset from its line.
    pub fn parse(text: &str, default: Option<&SourceLine>) -> Result<LocationSpec> {
        let text = text.trim();
        if let Some(expression) = text.strip_prefix('*') {
            return Ok(LocationSpec { text: text.to_owned(), form: Form::Address(Expression::parse(expression)?) });
        }
        let (mut matching, mut file) = (Matching::Wild, None);
        let (mut rest, label) = text.split_once(" -label ").map_or((text, None), |(rest, label)| (rest, Some(label)));
        while let Some((option, after)) = take_option(rest) {
            rest = after;
            match option {
                "-qualified" => matching = Matching::Qualified,
                "-source" => {
                    let (name, after) = take_word(rest);
                    (file, rest) = (Some(name), after);
                }
                _ => {}
            }
        }
        if rest.starts_with('-') && rest[1..].starts_with(char::is_alphabetic) {
            return Err(Error::UnknownLocationOption(take_word(rest).0.to_owned()));
        }
        let (file, what) = match split_file(rest) {
            Some((named, what)) if file.is_none() => (Some(named), what),
            _ => (file, rest),
        };
        let (file, what) = (file.map(|file| unquote(file).to_owned()), unquote(what));
        let form = match line_number(what, default)? {
            Some(line) => {
                let default_file = || Some(text_tail(default?.file.path()));
                Form::Line { named_file: file.is_some(), file: file.or_else(default_file), line }
            }
            None if what.is_empty() => return Err(Error::EmptyLocation),
            None if let Some((function, label)) =
                label.map(|label| (what, label.trim())).or_else(|| split_file(what)) =>
            {
                Form::Label { file, function: function.trim().to_owned(), label: label.to_owned() }
            }
            None => Form::Function { file, name: what.to_owned(), matching },
        };
        Ok(LocationSpec { text: text.to_owned(), form })
    }

    /// The file and line, if that is how the place was named.
    pub fn as_line(&self) -> Option<(&str, u32)> {
        match &self.form {
            Form::Line { file, line, .. } => Some((file.as_deref()?, *line)),
            _ => None,
        }
    }

    /// The function's name, if that is how the place was named.
    pub fn as_function(&self) -> Option<&str> {
        match &self.form {
            Form::Function { name, .. } => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for LocationSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// As many of a path's last components as are UTF-8, since a file is named by text that its path ends with.
fn text_tail(path: &Path) -> String {
    let mut components = path.components();
    while components.as_path().to_str().is_none() {
        components.next();
    }
    components.as_path().to_string_lossy().into_owned()
}

/// The first word, which may be in quotes, and the rest.
fn take_word(text: &str) -> (&str, &str) {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''));
    let closed = quote.and_then(|quote| text[1..].find(quote)).map(|index| index + 2);
    let (word, rest) = text.split_at(closed.or_else(|| text.find(char::is_whitespace)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn take_option(text: &str) -> Option<(&'static str, &str)> {
    let (word, rest) = take_word(text);
    Some((OPTIONS.into_iter().find(|option| word.len() > 1 && option.starts_with(word))?, rest))
}

/// Splits at the first colon that is neither half of `::` nor inside brackets, as in `f[abi:cxx11]`.
fn split_file(text: &str) -> Option<(&str, &str)> {
    let text = Some(unquote(text)).filter(|inner| !inner.contains(['"', '\''])).unwrap_or(text);
    let mut depth = 0;
    let is_lone = |index: usize| !text[..index].ends_with(':') && !text[index + 1..].starts_with(':');
    let (index, _) = text.char_indices().find(|&(index, character)| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        character == ':' && depth == 0 && is_lone(index)
    })?;
    Some((text[..index].trim(), text[index + 1..].trim()))
}

fn unquote(text: &str) -> &str {
    ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn line_number(text: &str, default: Option<&SourceLine>) -> Result<Option<u32>> {
    let (digits, rest) = take_word(text.strip_prefix(['+', '-']).unwrap_or(text));
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(None);
    }
    if !rest.is_empty() {
        return Err(Error::AfterLocation(rest.to_owned()));
    }
    let number: u32 = digits.parse().map_err(|_| Error::LineOutOfRange(digits.to_owned()))?;
    let base = default.map_or(0, |source| source.line);
    Ok(Some(match text.as_bytes()[0] {
        b'+' => base.saturating_add(number),
        b'-' => base.saturating_sub(number).max(1),
        _ => number,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> (Option<String>, String) {
        match LocationSpec::parse(text, None).unwrap().form {
            Form::Line { file, line, .. } => (file, line.to_string()),
            Form::Function { file, name, matching: Matching::Wild } => (file, name),
            Form::Function { file, name, matching: Matching::Qualified } => (file, format!("::{name}")),
            other => panic!("{text} was read as {other:?}"),
        }
    }

    #[test]
    fn files_are_told_from_scopes_and_tags() {
        assert_eq!(parts("ns::f"), (None, "ns::f".into()));
        assert_eq!(parts("name[abi:cxx11]"), (None, "name[abi:cxx11]".into()));
        assert_eq!(parts("a-b.py:ns::f"), (Some("a-b.py".into()), "ns::f".into()));
        assert_eq!(parts("'my dir/é.c':12"), (Some("my dir/é.c".into()), "12".into()));
        assert_eq!(parts("\"my dir/a.c:12\""), (Some("my dir/a.c".into()), "12".into()));
    }

    #[test]
    fn options_give_the_parts() {
        assert_eq!(parts("-q main"), (None, "::main".into()));
        assert_eq!(parts("-source a.c -line 7"), (Some("a.c".into()), "7".into()));
        assert_eq!(parts("-function f"), (None, "f".into()));
    }
}
