//! What indentation tells of a Python file. Lines count from 1.

/// The text of a Python file.
pub struct Source<'a>(Vec<&'a str>);

fn indent(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

fn has_code(text: &str) -> bool {
    !text.trim().is_empty() && !text.trim_start().starts_with('#')
}

fn defined_name(text: &str) -> Option<&str> {
    let rest = text.trim_start().trim_start_matches("async ").strip_prefix("def ")?;
    rest.split(['(', '[']).next().map(str::trim)
}

impl<'a> Source<'a> {
    /// The lines of `text`.
    pub fn new(text: &'a str) -> Source<'a> {
        Source(text.lines().collect())
    }

    fn text(&self, line: u32) -> &'a str {
        (line as usize).checked_sub(1).and_then(|index| self.0.get(index)).copied().unwrap_or_default()
    }

    /// The first line from `line` on that the interpreter reports running. For a `def`, that is in its body.
    pub fn statement_from(&self, line: u32) -> Option<u32> {
        let mut lines = (line..=self.0.len() as u32).map(|line| (line, self.text(line).trim()));
        let mut in_signature = false;
        while let Some((line, text)) = lines.find(|(_, text)| has_code(text)) {
            in_signature |= defined_name(text).is_some();
            let code = text.split('#').next().unwrap_or_default().trim_end();
            if in_signature {
                if code.contains("):") && !code.ends_with(':') {
                    return Some(line);
                }
                in_signature = !code.ends_with(':');
            } else if let Some(quotes) = ["\"\"\"", "\'\'\'"].into_iter().find(|quotes| text.starts_with(quotes)) {
                if text.matches(quotes).count() == 1 {
                    lines.find(|(_, text)| text.contains(quotes));
                }
            } else if !matches!(code, "else:" | "finally:")
                && !code.starts_with("global ")
                && !code.starts_with("nonlocal ")
            {
                return Some(line);
            }
        }
        None
    }

    /// The lines that define a function with this name.
    pub fn definitions(&self, name: &str) -> impl Iterator<Item = u32> {
        (1..=self.0.len() as u32).filter(move |&line| defined_name(self.text(line)) == Some(name))
    }

    /// The lines that open the blocks around `line`, innermost first.
    fn headers(&self, line: u32) -> impl Iterator<Item = u32> {
        let mut depth = indent(self.text(line));
        (1..line).rev().filter(move |&above| {
            let text = self.text(above);
            let opens = has_code(text) && indent(text) < depth && !text.trim_start().starts_with([')', ']']);
            depth = if opens { indent(text) } else { depth };
            opens
        })
    }

    /// Whether `line` is in a function or a class that a decorator hands to a compiler, such as Numba's or Triton's.
    pub fn is_compiled(&self, line: u32) -> bool {
        const COMPILERS: [&str; 7] = ["jit", "kernel", "vectorize", "cfunc", "stencil", "device_func", "dpex.func"];
        self.headers(line).any(|header| {
            // A decorator's arguments may take several lines.
            let is_decoration = |text: &&str| {
                let is_closing = text.trim_start().starts_with([')', ']', '@']);
                is_closing || (indent(text) > indent(self.text(header)) && text.trim_end().ends_with([',', '(', '[']))
            };
            let above = (1..header).rev().map(|line| self.text(line)).take_while(is_decoration);
            let mut names = above.filter_map(|text| text.trim().strip_prefix('@')?.split('(').next());
            names.any(|name| COMPILERS.iter().any(|compiler| name.contains(compiler)))
        })
    }

    /// The variable of the outermost `prange` loop around `line`.
    pub fn parallel_index(&self, line: u32) -> Option<&'a str> {
        let index = |header| {
            let (name, range) = self.text(header).trim().strip_prefix("for ")?.split_once(" in ")?;
            range.contains("prange(").then_some(name.trim())
        };
        self.headers(line).filter_map(index).last()
    }
}

#[cfg(test)]
mod tests {
    use super::Source;

    const TEXT: &str = r#"@njit(
    parallel=True,
)
def fill(
    out,
):
    """Fills
    it."""
    for i in nb.prange(3):
        # A comment.
        for j in range(2):
            out[i] = j

@cache
def main():
    global x

    fill(x)
"#;

    #[test]
    fn a_line_slides_to_a_statement() {
        let lines = [4, 10, 13, 15, 19].map(|line| Source::new(TEXT).statement_from(line));
        assert_eq!(lines, [Some(9), Some(11), Some(14), Some(18), None]);
    }

    #[test]
    fn blocks_are_told_by_their_indentation() {
        let source = Source::new(TEXT);
        assert_eq!([12, 18].map(|line| source.is_compiled(line)), [true, false]);
        assert_eq!([9, 12].map(|line| source.parallel_index(line)), [None, Some("i")]);
        assert_eq!(source.definitions("main").collect::<Vec<_>>(), [15]);
    }
}
