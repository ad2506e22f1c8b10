//! Colours one line of C, C++, OpenCL or Python. A line is taken alone, so a comment that spans lines isn't seen.

use crate::output::{Output, Style};

const C_KEYWORDS: &str = "__constant__ __device__ __global __global__ __host__ __kernel __local __shared__ auto bool \
    break case catch char class const constexpr continue default delete do double else enum extern false float for goto \
    if inline int long namespace new nullptr operator private public return short signed sizeof static struct switch \
    template this throw true try typedef typename union unsigned using virtual void volatile while";
const PYTHON_KEYWORDS: &str = "False None True and as assert break class continue def del elif else except finally for \
    from global if import in is lambda not or pass raise return try while with yield";

pub fn line(output: &Output, file: &str, text: &str) -> String {
    let paint = |(token, style): (&str, Option<Style>)| {
        style.map_or_else(|| token.to_owned(), |style| output.paint(style, token))
    };
    tokens(file, text).into_iter().map(paint).collect()
}

/// The pieces of a line of the file with this name, each with what it is.
pub fn tokens<'a>(file: &str, mut rest: &'a str) -> Vec<(&'a str, Option<Style>)> {
    let (keywords, comment) = if file.ends_with(".py") { (PYTHON_KEYWORDS, "#") } else { (C_KEYWORDS, "//") };
    let in_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let up_to = |end: Option<usize>| end.unwrap_or(rest.len());
        let (length, style) = match first {
            _ if rest.starts_with(comment) => (rest.len(), Some(Style::Faint)),
            '/' if rest.starts_with("/*") => (up_to(rest.find("*/").map(|index| index + 2)), Some(Style::Faint)),
            '"' | '\'' => (up_to(closing_quote(rest, first)), Some(Style::Literal)),
            '0'..='9' => (up_to(rest.find(|c| !in_word(c) && c != '.')), Some(Style::Literal)),
            _ if in_word(first) => {
                let word = &rest[..up_to(rest.find(|c| !in_word(c)))];
                (word.len(), keywords.split(' ').any(|keyword| keyword == word).then_some(Style::Keyword))
            }
            _ => (first.len_utf8(), None),
        };
        let token;
        (token, rest) = rest.split_at(length);
        tokens.push((token, style));
    }
    tokens
}

/// The length of the quoted text that `text` starts with.
fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    let (index, _) = text.char_indices().skip(1).find(|&(_, character)| {
        let closes = character == quote && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    })?;
    Some(index + 1)
}
