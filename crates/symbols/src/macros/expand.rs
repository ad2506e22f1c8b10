//! Replaces macros as the C standard says.

use std::sync::Arc;

use super::definition::{Gap, Macro, Token, spell};

/// The most tokens that one expansion may make on its way. A long token counts as several.
const MOST_TOKENS: usize = 1 << 15;

/// How deep uses of macros may be nested in each other's arguments.
const DEEPEST: usize = 64;

/// Why text can't be expanded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum MacroError {
    #[error("The expansion of macros is too long.")]
    TooLong,
    #[error("Malformed argument list for macro `{0}'.")]
    Unclosed(String),
    #[error("Wrong number of arguments to macro `{name}' (expected {expected}, got {given}).")]
    ArgumentCount { name: String, expected: usize, given: usize },
    #[error("__VA_OPT__ {0}")]
    Optional(&'static str),
    #[error("Unterminated __VA_OPT__")]
    UnclosedOptional,
}

type Result<T> = std::result::Result<T, MacroError>;

/// `tokens` with each macro that `find` knows replaced.
pub fn expand(tokens: &[Token], find: &mut dyn FnMut(&str) -> Option<Arc<Macro>>) -> Result<Vec<Token>> {
    Expander { find, active: Vec::new(), budget: MOST_TOKENS, depth: 0 }.scan(tokens.to_vec())
}

struct Expander<'a> {
    find: &'a mut dyn FnMut(&str) -> Option<Arc<Macro>>,
    /// The macros whose replacements are being read, which don't expand again.
    active: Vec<String>,
    budget: usize,
    depth: usize,
}

/// What is still to be read, with the next last. `None` ends the replacement of the newest active macro.
type Input = Vec<Option<Token>>;

impl Expander<'_> {
    fn scan(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>> {
        let (mut input, mut output): (Input, _) = (tokens.into_iter().rev().map(Some).collect(), Vec::new());
        while let Some(token) = self.take(&mut input) {
            let Some(definition) = (!token.is_painted).then(|| (self.find)(&token.text)).flatten() else {
                output.push(token);
                continue;
            };
            let arguments = match &definition.parameters {
                None => Vec::new(),
                Some(_) if input.iter().rev().flatten().next().is_some_and(|next| next.text == "(") => {
                    self.take_arguments(&definition, &mut input)?
                }
                Some(_) => {
                    output.push(token);
                    continue;
                }
            };
            let mut replacement = self.substitute(&definition, &definition.body, &arguments)?;
            replacement.iter_mut().take(1).for_each(|first| first.gap = token.gap.max(Gap::Seam));
            input.iter_mut().rev().flatten().take(1).for_each(|next| next.gap = next.gap.max(Gap::Seam));
            self.spend(1 + self.active.len() / 16)?;
            self.active.push(token.text);
            input.push(None);
            input.extend(replacement.into_iter().rev().map(Some));
        }
        Ok(output)
    }

    fn spend(&mut self, cost: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(cost).ok_or(MacroError::TooLong)?;
        Ok(())
    }

    fn take(&mut self, input: &mut Input) -> Option<Token> {
        loop {
            match input.pop()? {
                None => drop(self.active.pop()),
                Some(token) => {
                    return Some(Token { is_painted: token.is_painted || self.active.contains(&token.text), ..token });
                }
            }
        }
    }

    /// Takes a list in parentheses, and gives an argument for each parameter.
    fn take_arguments(&mut self, definition: &Macro, input: &mut Input) -> Result<Vec<Vec<Token>>> {
        let expected = definition.parameters.as_ref().map_or(0, Vec::len);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        self.take(input);
        loop {
            let token = self.take(input).ok_or_else(|| MacroError::Unclosed(definition.name.clone()))?;
            let takes_rest = definition.is_variadic && arguments.len() + 1 == expected;
            match (token.text.as_str(), depth) {
                (")", 0) => break,
                (",", 0) if !takes_rest => arguments.push(std::mem::take(&mut current)),
                (text, _) => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(token);
                }
            }
        }
        arguments.extend((expected > 0 || !arguments.is_empty() || !current.is_empty()).then_some(current));
        arguments.extend((definition.is_variadic && arguments.len() + 1 == expected).then(Vec::new));
        match arguments.len() {
            given if given == expected => Ok(arguments),
            given => Err(MacroError::ArgumentCount { name: definition.name.clone(), expected, given }),
        }
    }

    /// `body`, which is all or part of that of `definition`, with its parameters replaced.
    fn substitute(&mut self, definition: &Macro, body: &[Token], arguments: &[Vec<Token>]) -> Result<Vec<Token>> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let argument = |token: &Token| Some(&arguments[parameters.iter().position(|name| *name == token.text)?]);
        let mut output: Vec<Token> = Vec::new();
        let (mut rest, mut pastes, mut left_is_empty, mut least_gap) = (body, false, false, Gap::None);
        while let Some(token) = rest.split_off_first() {
            let is_pasted = pastes || rest.first().is_some_and(|next| next.text == "##");
            let mut piece = match (token.text.as_str(), argument(token)) {
                ("##", _) => {
                    pastes = true;
                    continue;
                }
                ("#", _) if let Some(operand) = rest.first().and_then(argument) => {
                    rest = &rest[1..];
                    vec![stringize(operand)]
                }
                ("__VA_OPT__", _) => {
                    let optional = take_optional(definition, &mut rest)?;
                    let is_wanted = arguments.last().is_some_and(|last| !last.is_empty());
                    self.substitute(definition, if is_wanted { optional } else { &[] }, arguments)?
                }
                (_, Some(argument)) if is_pasted => argument.clone(),
                (_, Some(argument)) => self.scan_argument(argument)?,
                (_, None) => vec![token.clone()],
            };
            self.spend(1 + piece.iter().map(|token| token.text.len().div_ceil(64)).sum::<usize>())?;
            let seam = if argument(token).is_some() { Gap::Seam } else { Gap::None };
            piece.iter_mut().take(1).for_each(|first| first.gap = token.gap.max(seam).max(least_gap));
            let is_empty = piece.is_empty();
            match output.last_mut().filter(|_| pastes && !left_is_empty) {
                // GNU's `, ## __VA_ARGS__` drops the comma when there are no arguments, and pastes nothing.
                Some(last) if last.text == "," && is_empty => drop(output.pop()),
                Some(last) if last.text != "," && !is_empty => {
                    (last.text, last.is_painted) = (last.text.clone() + &piece.remove(0).text, false);
                }
                _ => {}
            }
            output.append(&mut piece);
            (left_is_empty, pastes, least_gap) = (is_empty && (left_is_empty || !pastes), false, seam);
        }
        Ok(output)
    }

    fn scan_argument(&mut self, argument: &[Token]) -> Result<Vec<Token>> {
        if self.depth == DEEPEST {
            return Err(MacroError::TooLong);
        }
        self.spend(argument.len())?;
        self.depth += 1;
        let expanded = self.scan(argument.to_vec());
        self.depth -= 1;
        expanded
    }
}

fn stringize(tokens: &[Token]) -> Token {
    Token::new(format!("\"{}\"", spell(tokens).replace('\\', "\\\\").replace('"', "\\\"")))
}

/// Takes the parentheses that follow a `__VA_OPT__`, and gives what is in them.
fn take_optional<'a>(definition: &Macro, rest: &mut &'a [Token]) -> Result<&'a [Token]> {
    if !definition.is_variadic {
        return Err(MacroError::Optional("is only valid in a variadic macro"));
    }
    if rest.first().is_none_or(|open| open.text != "(") {
        return Err(MacroError::Optional("must be followed by an open parenthesis"));
    }
    let mut depth = 0;
    let end = rest.iter().position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0
    });
    let (inside, after) = rest.split_at(end.ok_or(MacroError::UnclosedOptional)?);
    if inside.iter().any(|token| token.text == "__VA_OPT__") {
        return Err(MacroError::Optional("cannot appear inside __VA_OPT__"));
    }
    *rest = &after[1..];
    Ok(&inside[1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::macros::tokens;

    fn expanded(definitions: &[&str], text: &str) -> Result<String> {
        let macros: Vec<_> = definitions.iter().map(|text| Arc::new(Macro::parse(text).unwrap())).collect();
        let mut find = |name: &str| macros.iter().find(|found| found.name == name).cloned();
        expand(&tokens(text.as_bytes()), &mut find).map(|tokens| spell(&tokens))
    }

    #[test]
    fn macros_expand_as_in_c() {
        let cases: [(&[&str], &str, &str); 11] = [
            (&["A(x, y) f(y, x)"], "A((1, 2), ')') + 3", "f(')', (1, 2)) + 3"),
            (&["A B", "B(...) f(__VA_ARGS__)"], "A(1, 2)", "f(1, 2)"),
            (&["C(a, b) a##b", "D(b) C(f_, b)", "O n"], "D(O)(1) C(,O) C(O,)", "f_n(1) n n"),
            (&["S(x) #x", "T(x) S(x)", "N 5"], "S(N  \"a\") T(N)", "\"N \\\"a\\\"\" \"5\""),
            (&["f(x) f(x + 1)"], "f(f(1))", "f(f(1 + 1) + 1)"),
            (&["A B", "B A"], "A(1) B", "A(1) B"),
            (&["f(a) a*g", "g(a) f(a)"], "f(2)(9)", "2*9*g"),
            (&["MINUS -1", "NEGATE(x) -x"], "-MINUS NEGATE(-p->q)", "- -1 - -p->q"),
            (&["P(f, rest...) p(f, ## rest)"], "P(a) P(a, b)", "p(a) p(a, b)"),
            (&["O(x, ...) o(x __VA_OPT__(, __VA_ARGS__))"], "O(1) O(1, 2)", "o(1) o(1 , 2)"),
            (&["F() 1"], "F + F()", "F + 1"),
        ];
        for (definitions, text, expected) in cases {
            assert_eq!(expanded(definitions, text).unwrap(), expected);
        }
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(expanded(&["A(x) x"], "A(1"), Err(MacroError::Unclosed("A".into())));
        let count = MacroError::ArgumentCount { name: "A".into(), expected: 1, given: 2 };
        assert_eq!(expanded(&["A(x) x"], "A(1, 2)"), Err(count));
        assert_eq!(expanded(&["A(...) __VA_OPT__(x"], "A(1)"), Err(MacroError::UnclosedOptional));
    }

    #[test]
    fn an_expansion_without_end_is_given_up() {
        let doubling: Vec<_> = (0..30).map(|level| format!("M{level} M{0} M{0}", level + 1)).collect();
        let doubling: Vec<_> = doubling.iter().map(String::as_str).collect();
        assert_eq!(expanded(&doubling, "M0"), Err(MacroError::TooLong));
        assert_eq!(expanded(&["A(x) x"], &("A(".repeat(999) + &")".repeat(999))), Err(MacroError::TooLong));
    }
}
