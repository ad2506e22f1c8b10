//! C++ names as text: demangling, one spelling for each, and matching what users type.

mod canonical;
pub(crate) mod numba;
mod pattern;

use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

pub(crate) use self::canonical::canonical;
pub use self::pattern::Matching;
pub(crate) use self::pattern::Pattern;

/// A longer name is taken for damage. Substitutions let a short mangled name stand for gigabytes.
pub(crate) const LONGEST_NAME: usize = 64 << 10;

/// How deep the demangler may recurse, which it does about five times for each level of template arguments.
const DEEPEST_RECURSION: u32 = 2048;

/// Enough stack for that in an unoptimized build.
const DEEP_STACK: usize = 64 << 20;

/// The most bytes of names in one list: a class's members, say. Any number of entries can share one long name.
pub(crate) const LONGEST_LIST: usize = 16 << 20;

/// A test for `take_while` that fails once the sizes that it was given add up to more than `room`.
pub(crate) fn while_within(mut room: usize) -> impl FnMut(usize) -> bool {
    move |size| room.checked_sub(size).map(|left| room = left).is_some()
}

pub(crate) const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// A mangled C++ name as `c++filt` shows it: `void ns::f<int>(int)`.
pub fn demangle(name: &str) -> Option<String> {
    demangle_with(name, DemangleOptions::new())
}

/// A mangled C++ name with no parameters or return type: `ns::f<int>`.
pub fn demangle_name(name: &str) -> Option<String> {
    demangle_signature(name).map(|signature| split_parameters(&signature).0.to_owned())
}

/// A mangled C++ name with no return type: `ns::f<int>(int)`.
pub(crate) fn demangle_signature(name: &str) -> Option<String> {
    demangle_with(name, DemangleOptions::new().no_return_type())
}

/// Whether a mangled name is Rust's, as in the HIP library. Those look like C++'s, and end in a hash.
pub(crate) fn is_rusts(name: &str) -> bool {
    const HASH: &str = "17h0123456789abcdefE";
    let end = name.len().checked_sub(HASH.len()).and_then(|at| name.get(at..)?.strip_prefix("17h")?.strip_suffix('E'));
    end.is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

fn demangle_with(name: &str, options: DemangleOptions) -> Option<String> {
    if let Some(rust) = is_rusts(name).then(|| rustc_demangle::try_demangle(name).ok()).flatten() {
        return Some(format!("{rust:#}"));
    }
    // Without the prefix, a C name such as `f` would be read as a type.
    name.starts_with("_Z").then_some(())?;
    let text = match demangle_cpp(name, ParseOptions::default(), options) {
        // The default limits are safe on any stack. Tile libraries nest their templates deeper.
        Err(Failure::TooDeep) => thread::scope(|scope| {
            let parsing = ParseOptions::default().recursion_limit(DEEPEST_RECURSION);
            let demangle = move || demangle_cpp(name, parsing, options.recursion_limit(DEEPEST_RECURSION)).ok();
            thread::Builder::new().stack_size(DEEP_STACK).spawn_scoped(scope, demangle).ok()?.join().ok()?
        }),
        outcome => outcome.ok(),
    };
    text.map(with_literal_suffixes)
}

enum Failure {
    TooDeep,
    Invalid,
}

fn demangle_cpp(name: &str, parsing: ParseOptions, options: DemangleOptions) -> Result<String, Failure> {
    struct Bounded(String);

    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let symbol = Symbol::new_with_options(name.as_bytes(), &parsing).map_err(|error| match error {
        cpp_demangle::error::Error::TooMuchRecursion => Failure::TooDeep,
        _ => Failure::Invalid,
    })?;
    let mut text = Bounded(String::new());
    match symbol.structured_demangle(&mut text, &options) {
        Ok(()) => Ok(text.0),
        Err(_) if text.0.len() > LONGEST_NAME => Err(Failure::Invalid),
        Err(_) => Err(Failure::TooDeep),
    }
}

/// `name` with `8ul` for the demangler's `(unsigned long)8`.
fn with_literal_suffixes(name: String) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    SUFFIXES.into_iter().fold(name, |name, (cast, suffix)| {
        if !name.contains(cast) {
            return name;
        }
        let mut parts = name.split(cast);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| match part.find(|c: char| !c.is_ascii_digit() && c != '-') {
            Some(end @ 1..) => text + &part[..end] + suffix + &part[end..],
            _ => text + cast + part,
        })
    })
}

/// The longest part of `text` that is sure to be in the mangled form of any name that contains `text`.
pub(crate) fn mangled_word(text: &str) -> &str {
    // What a demangler writes that mangling has a code for.
    const ENCODED: &str = "std allocator basic_string char_traits basic_istream basic_ostream basic_iostream operator \
        new delete void bool wchar_t char8_t char16_t char32_t unsigned short int long float double __int128 __float128 \
        _Float16 __vector const volatile restrict true false auto decltype nullptr sizeof noexcept lambda unnamed type \
        anonymous namespace abi clone construction vtable VTT for typeinfo name virtual thunk covariant return guard \
        variable reference temporary TLS init wrapper function transaction";
    let is_literal = |word: &&str| !ENCODED.contains(word) && !word.starts_with(|c: char| c.is_ascii_digit());
    text.split(|c| !is_word_char(c)).filter(is_literal).max_by_key(|word| word.len()).unwrap_or_default()
}

/// Whether the demangler lost part of `name`, as it can with an empty parameter pack or one in a nested template.
pub(crate) fn has_gaps(name: &str) -> bool {
    [", >", "<, ", ", ,", "(, ", ", )", "(&&", ", &", "(&, "].iter().any(|gap| name.contains(gap))
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$') || !c.is_ascii()
}

/// Whether the name of an operator starts `text`.
fn is_operator(text: &str) -> bool {
    text.strip_prefix("operator").is_some_and(|rest| rest.starts_with(|c| !is_word_char(c)))
}

/// The scopes and last name of a qualified name with no parameters.
pub(crate) fn components(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(name);
    std::iter::from_fn(move || {
        let text = rest?;
        // An operator's name has brackets that don't pair, and ends a name unless it is a function's, with `()`.
        let end = if is_operator(text) { text.find(")::").map(|at| at + 1) } else { top_level_separator(text) };
        rest = end.map(|end| &text[end + 2..]);
        Some(text[..end.unwrap_or(text.len())].trim())
    })
}

fn top_level_separator(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.bytes().enumerate().position(|(at, byte)| {
        match byte {
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' | b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && text.as_bytes()[at..].starts_with(b"::")
    })
}

/// Splits `f(int) const` into `f` and `(int) const`.
pub(crate) fn split_parameters(name: &str) -> (&str, Option<&str>) {
    let unqualified = name.find(" [clone ").map_or(name, |at| &name[..at]);
    let Some(close) = unqualified.rfind(')') else { return (name, None) };
    let qualifiers = unqualified[close + 1..].split([' ', '&']).all(|word| matches!(word, "" | "const" | "volatile"));
    let mut depth = 0;
    let open = name.as_bytes()[..=close].iter().rposition(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    match open.map(|open| (name[..open].trim_end(), &name[open..])) {
        Some((head, tail)) if qualifiers && !head.is_empty() && head.rsplit(':').next() != Some("operator") => {
            (head, Some(tail))
        }
        _ => (name, None),
    }
}

/// What a name is indexed under: the identifier of its last component, with no template arguments.
pub(crate) fn key(name: &str) -> &str {
    let last = if name.contains("::") { components(name).last().unwrap_or(name) } else { name };
    let last = last.trim_start_matches('~');
    let end = last.find(|c| !is_word_char(c) && c != '.').unwrap_or(last.len());
    match &last[..end] {
        // Compilers order the words of an integer type differently.
        "signed" | "unsigned" | "long" | "short" | "__int128" => "int",
        // Numba names a nested function `outer.<locals>.inner`, and a method `Class.method`.
        word if word.contains('.') => last.rsplit('.').next().unwrap_or(word),
        word => word,
    }
}

/// `name` without tags such as `[abi:cxx11]`.
pub(crate) fn without_abi_tags(name: &str) -> String {
    let mut parts = name.split("[abi:");
    let first = parts.next().unwrap_or_default();
    std::iter::once(first).chain(parts.map(|part| part.split_once(']').map_or("", |(_, rest)| rest))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!("_Z1fI{}i{}Evv", "1AI".repeat(depth), "E".repeat(depth))
    }

    #[test]
    fn deep_templates_are_demangled_and_endless_ones_refused() {
        let name = format!("f<{}int{}>", "A<".repeat(200), "> ".repeat(200));
        assert_eq!(demangle_name(&nested(200)), Some(name));
        assert_eq!(demangle_name(&nested(15_000)), None);
    }

    #[test]
    fn rusts_names_lose_their_escapes_and_hash() {
        let name = demangle("_ZN3hip4sync28_$u7b$$u7b$closure$u7d$$u7d$17h8c89e394bb01662eE");
        assert_eq!(name.as_deref(), Some("hip::sync::{{closure}}"));
    }
}
