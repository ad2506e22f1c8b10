//! What a macro's use may expand to. The compiler puts all of that code at the use.

use std::ops::Range;
use std::sync::Arc;

use lanedb_symbols::Lexer;
use lanedb_symbols::macros::{self, DirectiveKind, Macro, MacroError, Token};
use rustc_hash::FxHashMap;

use crate::sources::SourceText;

/// The most tokens that one use of a macro is read to.
const MOST_TOKENS: usize = 1 << 14;

/// The most definitions of one macro that are tried.
const MOST_CHOICES: usize = 64;

/// A definition, with the offsets in its file between which it may hold.
type ScopedMacro = (Range<usize>, Arc<Macro>);

/// What a file may define and include.
#[derive(Default)]
pub struct Directives {
    macros: FxHashMap<String, Vec<ScopedMacro>>,
    pub includes: Vec<String>,
}

impl Directives {
    pub fn read(text: &[u8]) -> Directives {
        let mut all = Directives::default();
        for directive in macros::directives(text, true) {
            match directive.kind {
                DirectiveKind::Define(found) => {
                    all.macros.entry(found.name.clone()).or_default().push((directive.offset..usize::MAX, found));
                }
                DirectiveKind::Undefine(name) if directive.is_certain => {
                    let scopes = all.macros.get_mut(&name).into_iter().flatten().rev().map(|(scope, _)| scope);
                    scopes.take_while(|scope| scope.end == usize::MAX).for_each(|scope| scope.end = directive.offset);
                }
                DirectiveKind::Undefine(_) => {}
                DirectiveKind::Include(name) => all.includes.push(name),
            }
        }
        all
    }
}

/// The arguments of the call whose `(` comes first in `tokens`, and how many tokens it has up to its `)`.
pub fn arguments(tokens: &[String]) -> Option<(Vec<&[String]>, usize)> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 1, 0);
    for (index, token) in tokens.iter().enumerate() {
        match (token.as_str(), depth) {
            ("(", _) => depth += 1,
            (_, 0) => break,
            ("," | ")", 1) => {
                arguments.push(&tokens[std::mem::replace(&mut start, index + 1)..index]);
                if token == ")" {
                    return Some((arguments, index + 1));
                }
            }
            (")", _) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The name at `offset`, with its arguments if it is called.
pub fn call_at(text: &SourceText, offset: usize) -> Vec<String> {
    let mut depth = 0;
    let tokens = Lexer(text.rest(offset)).filter(|token| token != b"\n").take(MOST_TOKENS).enumerate();
    let call = tokens.take_while(|&(index, token)| {
        let is_inside = index == 0 || depth > 0 || (index == 1 && token == b"(");
        depth += i32::from(index > 0 && token == b"(") - i32::from(token == b")");
        is_inside
    });
    call.map(|(_, token)| String::from_utf8_lossy(token).into_owned()).collect()
}

/// What `call` may expand to at an offset in one of a unit's files. There are several results if a macro has several
/// definitions, as under `#ifdef`, and none if it is too much work.
pub fn expansions(call: &[String], (here, offset): (&SourceText, usize), unit: &[Arc<SourceText>]) -> Vec<Vec<String>> {
    let definitions = |name: &str| -> Vec<&Arc<Macro>> {
        let others = unit.iter().filter(|text| text.path != here.path).map(|text| (&**text, usize::MAX - 1));
        let visible = std::iter::once((here, offset)).chain(others).flat_map(|(text, offset)| {
            let all = text.directives().macros.get(name).into_iter().flatten();
            all.filter(move |(scope, _)| scope.contains(&offset)).map(|(_, found)| found)
        });
        visible.collect()
    };
    let tokens: Vec<Token> = call.iter().map(Token::new).collect();
    let (mut results, mut choice, mut choices) = (Vec::new(), 0, 1);
    while choice < choices {
        let expanded = macros::expand(&tokens, &mut |name| {
            let all = definitions(name);
            choices = choices.max(all.len());
            all.get(choice).or(all.last()).copied().cloned()
        });
        match expanded {
            _ if choices > MOST_CHOICES => return Vec::new(),
            Err(MacroError::TooLong) => return Vec::new(),
            Ok(tokens) => results.push(tokens.into_iter().map(|token| token.text).collect()),
            // The compiler took another definition.
            Err(_) => {}
        }
        choice += 1;
    }
    results
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::SystemTime;

    use super::*;

    /// What the call after the `@` may expand to.
    fn expansions(source: &str) -> Vec<String> {
        let offset = source.find('@').unwrap() + 1;
        let text = SourceText::new(Path::new("a.hip"), source.into(), SystemTime::UNIX_EPOCH);
        super::expansions(&call_at(&text, offset), (&text, offset), &[]).iter().map(|all| all.concat()).collect()
    }

    #[test]
    fn a_call_may_span_lines() {
        assert_eq!(
            expansions(
                "#define A(x, y) f(y, \
 x) // g
@A((1, 2),
')') + 3"
            ),
            ["f(')',(1,2))"]
        );
    }

    #[test]
    fn only_definitions_that_may_hold_count() {
        assert_eq!(expansions("/*\n#define A 1\n*/\n@A\n#define A 2"), ["A"]);
        assert_eq!(expansions("#define A 1\n#undef A\n#define A 2\n@A\n#undef A"), ["2"]);
        assert_eq!(expansions("#ifdef FAST\n#define A 1\n#else\n#define A 2\n#endif\n@A"), ["1", "2"]);
        let known = "#if 0\n#define A 1\n#elif X || defined(__HIPCC__)\n#define A 2\n#else\n#define A 3\n#endif\n@A";
        assert_eq!(expansions(known), ["2"]);
    }
}
