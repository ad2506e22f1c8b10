//! The tokens of a C++ source file.

use regex_lite::Regex;

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

const TOKEN: &str = r#"(?x)
    //.* | /\*(?s:.*?)\*/ | \\\r?\n
    | "(?:\\(?s:.)|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \d[\w.']* | [\w$]+
    | \+\+ | -- | -> | :: | && | \|\| | (?:<<|>>|[-+*/%&|^<>=!])=? | \S | \n"#;

/// The tokens outside directives, and those of each `#define` from its name on.
pub(crate) fn tokenize(source: &str) -> (Vec<Token<'_>>, Vec<Vec<Token<'_>>>) {
    let (mut code, mut macros, mut logical_line, mut line) = (Vec::new(), Vec::new(), Vec::<Token>::new(), 1);
    let pattern = Regex::new(TOKEN).expect("the pattern is valid");
    for text in pattern.find_iter(source).map(|found| found.as_str()).chain(["\n"]) {
        if text == "\n" {
            match &logical_line[..] {
                [Token { text: "#", .. }, Token { text: "define", .. }, definition @ ..] if !definition.is_empty() => {
                    macros.push(definition.to_vec());
                }
                [Token { text: "#", .. }, ..] => {}
                tokens => code.extend(tokens),
            }
            logical_line.clear();
        } else if !["//", "/*", "\\"].iter().any(|start| text.starts_with(start)) {
            logical_line.push(Token { text, line });
        }
        line += text.matches('\n').count() as u32;
    }
    (code, macros)
}
