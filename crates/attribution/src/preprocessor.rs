//! Enough of C's preprocessor to see what a macro's use expands to. The compiler puts all of that code at the use.

use std::collections::VecDeque;
use std::sync::Arc;

use lanedb_symbols::Lexer;
use rustc_hash::FxHashMap;

use crate::sources::SourceText;

/// The most tokens that one use of a macro is read to, or may expand to on the way.
const MOST_TOKENS: usize = 1 << 14;

/// How deep uses of macros may be nested in each other's arguments.
const DEEPEST: usize = 32;

/// What is defined, and what isn't, wherever HIP device code is compiled for an AMD GPU.
const DEFINED: [&str; 9] = [
    "1",
    "__HIP__",
    "__HIPCC__",
    "__HIP_DEVICE_COMPILE__",
    "__HIP_PLATFORM_AMD__",
    "__AMDGCN__",
    "__AMDGPU__",
    "__clang__",
    "__GNUC__",
];
const UNDEFINED: [&str; 6] = ["0", "__CUDA_ARCH__", "__CUDACC__", "__NVCC__", "__HIP_PLATFORM_NVIDIA__", "_MSC_VER"];

fn owned(token: &[u8]) -> String {
    String::from_utf8_lossy(token).into_owned()
}

/// What a file defines and includes, leaving out branches that HIP's compiler is known to skip.
#[derive(Default)]
pub struct Directives {
    macros: FxHashMap<String, Vec<Macro>>,
    pub includes: Vec<String>,
}

struct Macro {
    /// The offsets in its file between which it is defined.
    scope: std::ops::Range<usize>,
    /// A variadic one's last is `__VA_ARGS__`.
    parameters: Option<Vec<String>>,
    body: Vec<String>,
}

/// One `#if` that is open. Each is `None` if it depends on what can't be known, such as the compiler's flags.
struct Conditional {
    is_active: Option<bool>,
    was_taken: Option<bool>,
}

impl Directives {
    pub fn read(text: &[u8]) -> Directives {
        let (mut directives, mut open, mut lexer) = (Directives::default(), Vec::<Conditional>::new(), Lexer(text));
        while let Some(first) = lexer.next() {
            if first != b"#" {
                std::iter::once(first).chain(&mut lexer).find(|token| token == b"\n");
                continue;
            }
            let offset = text.len() - lexer.0.len();
            let mut ahead = Lexer(lexer.0);
            let has_parameters = ahead.nth(1).is_some() && ahead.0.starts_with(b"(");
            let line = lexer.by_ref().take_while(|token| token != b"\n").map(owned).collect::<Vec<_>>();
            let words: Vec<&str> = line.iter().map(String::as_str).collect();
            let is_skipped = open.iter().any(|conditional| conditional.is_active == Some(false));
            match words[..] {
                [keyword @ ("if" | "ifdef" | "ifndef"), ref condition @ ..] if open.len() < DEEPEST => {
                    let is_active = evaluate(condition).map(|holds| holds != (keyword == "ifndef"));
                    open.push(Conditional { is_active, was_taken: is_active });
                }
                [keyword @ ("elif" | "else"), ref condition @ ..] => {
                    let Some(Conditional { is_active, was_taken }) = open.last_mut() else { continue };
                    let holds = if keyword == "else" { Some(true) } else { evaluate(condition) };
                    *is_active = either(*was_taken, holds.map(|holds| !holds)).map(|is_skipped| !is_skipped);
                    *was_taken = either(*was_taken, holds);
                }
                ["endif", ..] => drop(open.pop()),
                _ if is_skipped => {}
                ["define", name, ..] => {
                    let definition = Macro::new(offset, has_parameters, &line[2..]);
                    directives.macros.entry(name.to_owned()).or_default().push(definition);
                }
                ["undef", name] if open.iter().skip(1).all(|conditional| conditional.is_active.is_some()) => {
                    let current = directives.macros.get_mut(name).into_iter().flatten().rev();
                    current.take_while(|old| old.scope.end == usize::MAX).for_each(|old| old.scope.end = offset);
                }
                ["include", ..] => directives.includes.push(words[1..].concat().trim_matches(['"', '<', '>']).into()),
                _ => {}
            }
        }
        directives
    }
}

/// `a || b`, where either may be unknown.
fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// The value of a condition that only asks which compiler this is.
fn evaluate(condition: &[&str]) -> Option<bool> {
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
        (DEFINED.contains(&name) || UNDEFINED.contains(&name)).then(|| DEFINED.contains(&name) != is_negated)
    };
    let is_grouped = condition.windows(2).any(|pair| pair[1] == "(" && pair[0] != "defined");
    alternatives.into_iter().map(value).reduce(either)?.filter(|_| !is_grouped && condition[0] != "(")
}

impl Macro {
    fn new(offset: usize, has_parameters: bool, words: &[String]) -> Macro {
        let end = words.iter().position(|word| word == ")").filter(|_| has_parameters);
        let name = |words: &[String]| words.first().filter(|word| *word != ".").cloned();
        let parameters = end.map(|end| words[1..end].split(|word| word == ","));
        let parameters = parameters.map(|all| all.map(|words| name(words).unwrap_or("__VA_ARGS__".into())).collect());
        Macro { scope: offset..usize::MAX, parameters, body: words[end.map_or(0, |end| end + 1)..].to_vec() }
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
    call.map(|(_, token)| owned(token)).collect()
}

/// Expands the macros of a unit as they are at one offset in one of its files.
pub struct Expander<'a> {
    here: (&'a SourceText, usize),
    unit: &'a [Arc<SourceText>],
    /// Which definition to take of a macro that has several, and the most that one has had.
    choice: usize,
    choices: usize,
    /// The macros that are being expanded, which don't expand again.
    active: Vec<String>,
    budget: usize,
}

impl<'a> Expander<'a> {
    /// What `tokens` may expand to. There are several results if a macro has several definitions, as under `#ifdef`,
    /// and none if it is too much work.
    pub fn expansions(tokens: &[String], here: (&SourceText, usize), unit: &[Arc<SourceText>]) -> Vec<Vec<String>> {
        let mut expander = Expander { here, unit, choice: 0, choices: 1, active: Vec::new(), budget: MOST_TOKENS };
        let mut results = Vec::new();
        while expander.choice < expander.choices {
            let Some(result) = expander.expand(tokens) else { return Vec::new() };
            results.push(result);
            expander.choice += 1;
        }
        results
    }

    fn definition(&mut self, name: &str) -> Option<&'a Macro> {
        let (here, offset) = self.here;
        let others = self.unit.iter().filter(|text| text.path != here.path).map(|text| (&**text, usize::MAX - 1));
        let visible = std::iter::once((here, offset)).chain(others).flat_map(|(text, offset)| {
            text.directives().macros.get(name).into_iter().flatten().filter(move |found| found.scope.contains(&offset))
        });
        let definitions: Vec<&Macro> = visible.collect();
        self.choices = self.choices.max(definitions.len());
        definitions.get(self.choice).or(definitions.last()).copied()
    }

    fn expand(&mut self, tokens: &[String]) -> Option<Vec<String>> {
        self.budget = self.budget.checked_sub(tokens.len()).filter(|_| self.active.len() < DEEPEST)?;
        let (mut input, mut output) = (VecDeque::from(tokens.to_vec()), Vec::new());
        while let Some(name) = input.pop_front() {
            let definition = self.definition(&name).filter(|_| !self.active.contains(&name));
            let replacement = match definition {
                Some(Macro { parameters: None, body, .. }) => self.substitute(body, &[], &[])?,
                Some(Macro { parameters: Some(parameters), body, .. })
                    if let Some((arguments, length)) = arguments(input.make_contiguous()) =>
                {
                    let replacement = self.substitute(body, parameters, &arguments)?;
                    input.drain(..length);
                    replacement
                }
                _ => {
                    output.push(name);
                    continue;
                }
            };
            self.active.push(name);
            output.extend(self.expand(&replacement)?);
            let name = self.active.pop();
            // Its last word may be a macro whose arguments follow it.
            if input.front().is_some_and(|next| next == "(") && output.last() != name.as_ref() {
                self.budget = self.budget.checked_sub(1)?;
                input.extend(output.pop());
                input.rotate_right(1);
            }
        }
        Some(output)
    }

    fn substitute(&mut self, body: &[String], parameters: &[String], arguments: &[&[String]]) -> Option<Vec<String>> {
        let mut output: Vec<String> = Vec::new();
        for (index, word) in body.iter().enumerate().filter(|(_, word)| !word.starts_with('#')) {
            let before = index.checked_sub(1).map(|index| body[index].as_str());
            let is_pasted = before == Some("##") || body.get(index + 1).is_some_and(|next| next == "##");
            let argument = parameters.iter().position(|parameter| parameter == word).map(|position| {
                let end = if position + 1 == parameters.len() { arguments.len() } else { position + 1 };
                arguments.get(position..end).unwrap_or_default().join(&",".to_owned())
            });
            let mut words = match argument {
                Some(_) if before == Some("#") => vec!["\"\"".to_owned()],
                Some(argument) if is_pasted => argument,
                Some(argument) => {
                    self.active.push(String::new());
                    let expanded = self.expand(&argument);
                    self.active.pop().and(expanded)?
                }
                None => vec![word.clone()],
            };
            if let Some(last) = output.last_mut().filter(|last| before == Some("##") && *last != ",")
                && !words.is_empty()
            {
                *last += &words.remove(0);
            }
            self.budget = self.budget.checked_sub(words.iter().map(|word| word.len().div_ceil(64)).sum())?;
            output.append(&mut words);
        }
        Some(output)
    }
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
        Expander::expansions(&call_at(&text, offset), (&text, offset), &[]).iter().map(|all| all.concat()).collect()
    }

    #[test]
    fn macros_expand_as_in_c() {
        assert_eq!(expansions("#define A(x, y) f(y, \\\n x) // g\n@A((1, 2),\n')') + 3"), ["f(')',(1,2))"]);
        assert_eq!(expansions("#define A B\n#define B(...) f(__VA_ARGS__)\n@A(1, 2)"), ["f(1,2)"]);
        assert_eq!(expansions("#define C(a, b) a##b\n#define D(b) C(f_, b)\n#define O n\n@D(O)(1)"), ["f_n"]);
        assert_eq!(expansions("#define A (x)\n#define S(x) #x\n@f(A, S(g(1)))"), ["f((x),\"\")"]);
        assert_eq!(expansions("#define f(x) f(x + 1)\n@f(1)"), ["f(1+1)"]);
    }

    #[test]
    fn only_definitions_that_may_hold_count() {
        assert_eq!(expansions("/*\n#define A 1\n*/\n@A\n#define A 2"), ["A"]);
        assert_eq!(expansions("#define A 1\n#undef A\n#define A 2\n@A\n#undef A"), ["2"]);
        assert_eq!(expansions("#ifdef FAST\n#define A 1\n#else\n#define A 2\n#endif\n@A"), ["1", "2"]);
        let known = "#if 0\n#define A 1\n#elif X || defined(__HIPCC__)\n#define A 2\n#else\n#define A 3\n#endif\n@A";
        assert_eq!(expansions(known), ["2"]);
    }

    #[test]
    fn an_expansion_without_end_is_given_up() {
        let doubling: String = (0..30).map(|level| format!("#define M{level} M{0} M{0}\n", level + 1)).collect();
        assert!(expansions(&format!("{doubling}@M0")).is_empty());
        assert!(expansions("#define A B\n#define B A\n@A(1)").len() <= 1);
    }
}
