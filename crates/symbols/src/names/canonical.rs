//! One spelling for each type, the demangler's. GCC writes `vector<const long int*>` and Clang
//! `vector<const long *>` for `vector<long const*>`.

use std::borrow::Cow;

use super::{is_operator, is_word_char};

const INTEGER_WORDS: [&str; 7] = ["signed", "unsigned", "short", "long", "int", "char", "__int128"];

/// `name`, spelled as GDB shows it.
pub(crate) fn canonical(name: &str) -> Cow<'_, str> {
    if !name.contains([' ', ',', '>']) || is_operator(name) || name.contains(['{', '\'']) || name.contains("<lambda") {
        return name.into();
    }
    let mut text = String::with_capacity(name.len());
    // The qualifiers that wait for the end of their type's name, at each depth of brackets.
    let mut waiting: Vec<Vec<&str>> = vec![Vec::new()];
    let mut starts_type = true;
    let tokens = tokens(name);
    let mut rest = &tokens[..];
    while let [token, after @ ..] = rest {
        let integer = rest.iter().take_while(|word| INTEGER_WORDS.contains(word)).count();
        if starts_type && matches!(*token, "const" | "volatile") && after.first().is_some_and(|next| is_name(next)) {
            waiting.last_mut().into_iter().for_each(|qualifiers| qualifiers.push(token));
            rest = after;
            continue;
        }
        if !is_name(token) && !matches!(*token, "<" | "::") {
            waiting.last_mut().into_iter().flat_map(std::mem::take).for_each(|qualifier| append(&mut text, qualifier));
        }
        match *token {
            "<" | "(" => waiting.push(Vec::new()),
            ">" | ")" if waiting.len() > 1 => drop(waiting.pop()),
            _ => {}
        }
        append(&mut text, if integer > 0 { integer_name(&rest[..integer]) } else { token });
        starts_type = matches!(*token, "<" | "(" | ",");
        rest = &rest[integer.max(1)..];
    }
    waiting.into_iter().flatten().for_each(|qualifier| append(&mut text, qualifier));
    text.into()
}

fn is_name(token: &str) -> bool {
    token.starts_with(is_word_char) || token == super::ANONYMOUS_NAMESPACE
}

fn tokens(name: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = name.trim_start();
    while let Some(first) = rest.chars().next() {
        let fixed = ["::", super::ANONYMOUS_NAMESPACE].into_iter().find(|token| rest.starts_with(token));
        let word = rest.find(|c| !is_word_char(c)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(fixed.map_or(word.max(first.len_utf8()), str::len));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

fn append(text: &mut String, token: &str) {
    let after_type = text.ends_with(|c| is_word_char(c) || matches!(c, '>' | '*' | '&'));
    let spaced = match token {
        _ if text.ends_with(',') => true,
        ">" => text.ends_with('>'),
        "(" | "[" => after_type && !text.ends_with("decltype"),
        "const" | "volatile" => after_type || text.ends_with(')'),
        _ => after_type && is_name(token),
    };
    if spaced {
        text.push(' ');
    }
    // Clang writes `8UL` for the demangler's `8ul`.
    let is_number = token.starts_with(|c: char| c.is_ascii_digit());
    text.extend(token.chars().map(|c| if is_number { c.to_ascii_lowercase() } else { c }));
}

fn integer_name(words: &[&str]) -> &'static str {
    let has = |word| words.contains(&word);
    let [signed, unsigned] = match words.iter().filter(|word| **word == "long").count() {
        _ if has("char") && has("signed") => return "signed char",
        _ if has("char") => ["char", "unsigned char"],
        _ if has("short") => ["short", "unsigned short"],
        _ if has("__int128") => ["__int128", "unsigned __int128"],
        0 => ["int", "unsigned int"],
        1 => ["long", "unsigned long"],
        _ => ["long long", "unsigned long long"],
    };
    if has("unsigned") { unsigned } else { signed }
}
