//! The tokens of a C++ source file.

/// Gives words, numbers, literals, `##`, other single characters, and `\n` at the end of each logical line.
/// It holds the text that is left.
pub struct Lexer<'a>(pub &'a [u8]);

impl<'a> Iterator for Lexer<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
        loop {
            let text = self.0;
            let until = |from: usize, is_end: &dyn Fn(usize) -> bool| (from..text.len()).find(|&at| is_end(at));
            let (end, is_token) = match text {
                [] => return None,
                [b'\\', b'\r', b'\n', ..] | [0xef, 0xbb, 0xbf, ..] => (Some(3), false),
                [b'\\', b'\r' | b'\n', ..] => (Some(2), false),
                [b' ' | b'\t' | b'\x0c', ..] | [b'\r', b'\n', ..] => (Some(1), false),
                [b'/', b'/', ..] => (until(2, &|at| b"\r\n".contains(&text[at])), false),
                [b'/', b'*', ..] => (until(4, &|at| text[..at].ends_with(b"*/")), false),
                [b'#', b'#', ..] => (Some(2), true),
                [b'"' | b'\'', ..] => (Some(literal_length(text)), true),
                [b'0'..=b'9', ..] => (until(1, &|at| !is_word(&text[at]) && text[at] != b'\''), true),
                [first, ..] if is_word(first) => (until(1, &|at| !is_word(&text[at])), true),
                _ => (Some(1), true),
            };
            let token = self.0.split_off(..end.unwrap_or(text.len()))?;
            if is_token {
                return Some(if token == b"\r" { b"\n" } else { token });
            }
        }
    }
}

/// A literal that isn't closed ends with its line.
fn literal_length(text: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = text.get(length).filter(|&&byte| byte != b'\n') {
        length += if byte == b'\\' { 2 } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    length.min(text.len())
}

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

/// The operators of several characters.
const OPERATORS: &str = "++ -- -> :: && || << >> <<= >>= += -= *= /= %= &= |= ^= <= >= == !=";

/// The tokens outside directives, and those of each `#define` from its name on. An operator is one token.
pub(crate) fn tokenize(source: &str) -> (Vec<Token<'_>>, Vec<Vec<Token<'_>>>) {
    let (mut code, mut macros, mut logical_line) = (Vec::new(), Vec::new(), Vec::<Token>::new());
    let (mut lexer, mut line, mut read) = (Lexer(source.as_bytes()), 1, 0);
    while let Some(length) = lexer.next().map(<[u8]>::len) {
        let (start, end) = (source.len() - lexer.0.len() - length, source.len() - lexer.0.len());
        let is_operator = |text: &&str| start == read && OPERATORS.split(' ').any(|operator| operator == *text);
        let joined = logical_line.last().and_then(|last| source.get(start - last.text.len()..end)).filter(is_operator);
        line += source.as_bytes()[read..end].iter().filter(|&&byte| byte == b'\n').count() as u32;
        read = end;
        match (source.get(start..end).unwrap_or_default(), joined, &mut logical_line[..]) {
            ("\n" | "\r", _, [Token { text: "#", .. }, Token { text: "define", .. }, definition @ ..]) => {
                macros.extend((!definition.is_empty()).then(|| definition.to_vec()));
                logical_line.clear();
            }
            ("\n" | "\r", _, [Token { text: "#", .. }, ..]) => logical_line.clear(),
            ("\n" | "\r", ..) => code.append(&mut logical_line),
            (_, Some(joined), [.., last]) => last.text = joined,
            (text, ..) => logical_line.push(Token { text, line }),
        }
    }
    code.append(&mut logical_line);
    (code, macros)
}
