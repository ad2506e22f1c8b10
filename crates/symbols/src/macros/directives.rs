//! What a source file defines and includes, read with no knowledge of the compiler's flags.

use std::sync::Arc;

use super::definition::{Macro, take_line};
use crate::tokens::Lexer;

/// Deeper conditionals end the reading.
const DEEPEST: usize = 256;

/// What is defined, and what isn't, wherever HIP device code is compiled for an AMD GPU.
const DEFINED: [&str; 8] = [
    "__HIP__",
    "__HIPCC__",
    "__HIP_DEVICE_COMPILE__",
    "__HIP_PLATFORM_AMD__",
    "__AMDGCN__",
    "__AMDGPU__",
    "__clang__",
    "__GNUC__",
];
const UNDEFINED: [&str; 5] = ["__CUDA_ARCH__", "__CUDACC__", "__NVCC__", "__HIP_PLATFORM_NVIDIA__", "_MSC_VER"];

/// A line that starts with `#`.
pub struct Directive {
    /// Where it is in its file.
    pub offset: usize,
    /// Whether the compiler is sure to have obeyed it, whatever its flags were.
    pub is_certain: bool,
    /// What it says.
    pub kind: DirectiveKind,
}

/// What a [`Directive`] says.
#[expect(missing_docs, reason = "they are C's own words")]
pub enum DirectiveKind {
    Define(Arc<Macro>),
    Undefine(String),
    Include(String),
}

/// One `#if` that is open. Each is `None` if it depends on what can't be known, such as the compiler's flags.
struct Conditional {
    is_active: Option<bool>,
    was_taken: Option<bool>,
}

/// The directives of `text`, less those in branches that are known to be skipped. `is_hip` says that it was compiled as
/// device code for an AMD GPU.
pub fn directives(text: &[u8], is_hip: bool) -> Vec<Directive> {
    let (mut found, mut open, mut lexer) = (Vec::new(), Vec::<Conditional>::new(), Lexer(text));
    while let Some(first) = lexer.next().filter(|_| open.len() < DEEPEST) {
        if first != b"#" {
            std::iter::once(first).chain(&mut lexer).find(|token| token == b"\n");
            continue;
        }
        let offset = text.len() - lexer.0.len();
        let line = take_line(&mut lexer);
        let words: Vec<&str> = line.iter().map(|token| token.text.as_str()).collect();
        let mut kind = None;
        match words[..] {
            ["ifndef", name] if open.is_empty() && found.is_empty() && defines_guard(lexer.0, name) => {
                open.push(Conditional { is_active: Some(true), was_taken: Some(true) });
            }
            [keyword @ ("if" | "ifdef" | "ifndef"), ref condition @ ..] => {
                let is_active = evaluate(condition, is_hip).map(|holds| holds != (keyword == "ifndef"));
                open.push(Conditional { is_active, was_taken: is_active });
            }
            [keyword @ ("elif" | "elifdef" | "elifndef" | "else"), ref condition @ ..] => {
                let Some(Conditional { is_active, was_taken }) = open.last_mut() else { continue };
                let holds = if keyword == "else" { Some(true) } else { evaluate(condition, is_hip) };
                let holds = holds.map(|holds| holds != (keyword == "elifndef"));
                *is_active = either(*was_taken, holds.map(|holds| !holds)).map(|is_skipped| !is_skipped);
                *was_taken = either(*was_taken, holds);
            }
            ["endif", ..] => drop(open.pop()),
            _ if open.iter().any(|conditional| conditional.is_active == Some(false)) => {}
            ["define", ..] => kind = Macro::of(&line[1..]).map(|found| DirectiveKind::Define(found.into())),
            ["undef", name] => kind = Some(DirectiveKind::Undefine(name.to_owned())),
            ["include", ..] => {
                kind = Some(DirectiveKind::Include(words[1..].concat().trim_matches(['"', '<', '>']).into()));
            }
            _ => {}
        }
        let is_certain = open.iter().all(|conditional| conditional.is_active == Some(true));
        found.extend(kind.map(|kind| Directive { offset, is_certain, kind }));
    }
    found
}

/// Whether `text` starts by defining `name` as nothing, as a header's guard does.
fn defines_guard(text: &[u8], name: &str) -> bool {
    let tokens = Lexer(text).skip_while(|token| token == b"\n");
    tokens.take(4).eq(["#", "define", name, "\n"].map(str::as_bytes))
}

/// `a || b`, where either may be unknown.
fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// The value of a condition that only asks which compiler this is.
fn evaluate(condition: &[&str], is_hip: bool) -> Option<bool> {
    let mut words = condition;
    let mut alternatives = Vec::new();
    while !words.is_empty() {
        let end = words.iter().position(|&word| word == "|").unwrap_or(words.len());
        alternatives.push(words.split_off(..end)?);
        words = words.get(2..).unwrap_or_default();
    }
    let value = |words: &[&str]| {
        let (is_negated, words) = words.strip_prefix(&["!"]).map_or((false, words), |rest| (true, rest));
        let (&[name] | &["defined", name] | &["defined", "(", name, ")"]) = words else { return None };
        let is_true = name == "1" || (is_hip && DEFINED.contains(&name));
        (is_true || name == "0" || (is_hip && UNDEFINED.contains(&name))).then_some(is_true != is_negated)
    };
    let is_grouped = condition.windows(2).any(|pair| pair[1] == "(" && pair[0] != "defined");
    alternatives.into_iter().map(value).reduce(either)?.filter(|_| !is_grouped && condition[0] != "(")
}
