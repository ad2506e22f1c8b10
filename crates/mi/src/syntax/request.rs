//! A line of input: `[TOKEN]-NAME [CONTEXT] WORD...`, or `[TOKEN]` and a command of the console.

use lanedb_session::Result;

use crate::refusal;

pub struct Request<'a> {
    /// The digits that the result repeats.
    pub token: &'a str,
    /// With no dash. `None` for a command of the console, which is all of `rest`.
    pub name: Option<&'a str>,
    pub rest: &'a str,
}

/// The options that any command takes before its own.
#[derive(Default)]
pub struct Context {
    pub all: bool,
    pub group: Option<u32>,
    pub thread: Option<u32>,
    pub lane: Option<u32>,
    pub frame: Option<usize>,
    pub language: Option<String>,
}

fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

impl<'a> Request<'a> {
    pub fn parse(line: &'a str) -> Request<'a> {
        let line = line.trim_start();
        let (token, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(line.len()));
        match rest.strip_prefix('-').map(split_word) {
            Some((name, rest)) => Request { token, name: Some(name), rest: rest.trim_end() },
            None => Request { token, name: None, rest },
        }
    }
}

impl Context {
    /// Takes them from the start of `text`, and gives the rest.
    pub fn parse(mut text: &str) -> Result<(Context, &str)> {
        fn once<T: std::str::FromStr>(field: &mut Option<T>, option: &str, value: &str) -> Result {
            let value = value.parse().map_err(|_| refusal(format!("Invalid value for the '{option}' option")))?;
            if field.replace(value).is_some() { Err(refusal(format!("Duplicate '{option}' option"))) } else { Ok(()) }
        }
        let mut context = Context::default();
        loop {
            let (option, after) = split_word(text);
            let (value, mut rest) = split_word(after);
            match option {
                "--all" => (context.all, rest) = (true, after),
                "--thread-group" => once(&mut context.group, option, value.strip_prefix('i').unwrap_or_default())?,
                "--thread" => once(&mut context.thread, option, value)?,
                "--lane" => once(&mut context.lane, option, value)?,
                "--frame" => once(&mut context.frame, option, value)?,
                "--language" => once(&mut context.language, option, value)?,
                _ => return Ok((context, text)),
            }
            text = rest;
        }
    }
}

/// A command's own options, and the words after them.
pub struct Options {
    given: Vec<(&'static str, String)>,
    pub words: Vec<String>,
}

impl Options {
    /// The words of `text`, with those that are C strings read as such.
    pub fn split(mut text: &str) -> Result<Vec<String>> {
        let mut words = Vec::new();
        while !text.is_empty() {
            let Some(inside) = text.strip_prefix('"') else {
                let (word, rest) = split_word(text);
                words.push(word.to_owned());
                text = rest;
                continue;
            };
            let mut escaped = false;
            let end = inside.find(|character| {
                let ends = character == '"' && !escaped;
                escaped = character == '\\' && !escaped;
                ends
            });
            let end = end.ok_or_else(|| refusal(format!("Problem parsing arguments: {text}")))?;
            words.push(String::from_utf8_lossy(&lanedb_expr::unescape(&inside[..end])).into_owned());
            text = inside[end + 1..].trim_start();
        }
        Ok(words)
    }

    /// `known` are the command's options. One that takes a value ends in `=`.
    pub fn parse(command: &str, words: &[String], known: &[&'static str]) -> Result<Options> {
        let (mut given, mut words) = (Vec::new(), words.iter().cloned().peekable());
        while let Some(word) = words.next_if(|word| word.starts_with('-') && word != "-").filter(|word| word != "--") {
            let Some(option) = known.iter().find(|option| option.trim_end_matches('=') == word) else {
                return Err(refusal(format!("-{command}: Unknown option ``{}''", &word[1..])));
            };
            let value = if option.ends_with('=') { words.next() } else { Some(String::new()) };
            let value = value.ok_or_else(|| refusal(format!("-{command}: Option {word} requires an argument")))?;
            given.push((option.trim_end_matches('='), value));
        }
        Ok(Options { given, words: words.collect() })
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.given.iter().rfind(|(name, _)| *name == option).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, option: &str) -> bool {
        self.value(option).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_a_token_a_name_a_context_options_and_words() {
        let request = Request::parse("12-break-insert --thread 3 --lane 6 -c \"s == \\\"a\\\\\\\"\" -t -- -5 \r");
        assert_eq!((request.token, request.name), ("12", Some("break-insert")));
        let (context, rest) = Context::parse(request.rest).unwrap();
        assert_eq!((context.thread, context.lane, context.frame), (Some(3), Some(6), None));
        let options = Options::parse("break-insert", &Options::split(rest).unwrap(), &["-t", "-c="]).unwrap();
        assert_eq!((options.value("-c"), options.has("-t")), (Some("s == \"a\\\""), true));
        assert_eq!(options.words, ["-5"]);
        assert!(Options::split("\"open").is_err() && Context::parse("--thread x").is_err());
    }
}
