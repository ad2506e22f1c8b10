//! Whether a function's source may change one of its parameters. This reads tokens, not C++, so whatever it can't
//! show to be a plain use counts as a change.

use std::ops::Range;

use crate::names::Matching;
use crate::program::function::Function;
use crate::program::types::{Qualifier, Type, TypeKind};
use crate::program::variable::Variable;
use crate::tokens::{Token, tokenize};

const CHANGING_OPERATORS: [&str; 13] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];

/// What comes before parentheses that only read their contents, and that the debug information doesn't describe.
const READERS: &str = "if while switch for return sizeof decltype else do constexpr bool char short int long unsigned \
    float double size_t static_cast printf assert min max";

/// The first line from which `parameter` may differ from its argument: 0 if the source is gone or was edited, and
/// `u32::MAX` if it never does.
pub(super) fn first_change(function: &Function, parameter: &Variable) -> u32 {
    if is_const(&parameter.ty()) {
        return u32::MAX;
    }
    let search = || {
        let start = function.declared_at()?;
        let bytes = start.file.as_compiled(function.object().built())?;
        let text = String::from_utf8_lossy(&bytes);
        let (code, macros) = tokenize(&text);
        let body = body(&code, start.line, function, parameter)?;
        let (name, ty) = (parameter.name(), parameter.ty());
        let first_in = |tokens: &[Token]| {
            let uses = Uses { tokens, file: &code, function };
            let is_local_macro = |word| macros.iter().any(|tokens| tokens[0].text == word);
            (0..tokens.len()).find(|&at| {
                (tokens[at].text == name && uses.may_change(at, &ty))
                    || (uses.is_macro_statement(at) && !is_local_macro(tokens[at].text))
            })
        };
        // A macro can name the parameter without being given it.
        let is_given = |tokens: &[Token]| {
            tokens.iter().take_while(|token| token.text != ")").any(|token| token.text == name) && tokens[1].text == "("
        };
        if macros
            .iter()
            .filter(|tokens| tokens.len() > 1 && !is_given(tokens))
            .any(|tokens| first_in(&tokens[1..]).is_some())
        {
            return None;
        }
        let Some(change) = first_in(body) else { return Some(u32::MAX) };
        // A loop brings the change back to its own start.
        let in_loop = body[..change].iter().find(|token| matches!(token.text, "for" | "while" | "do"));
        body.iter().all(|token| token.text != "goto").then_some(in_loop.unwrap_or(&body[change]).line)
    };
    search().unwrap_or(0)
}

fn is_const(ty: &Type) -> bool {
    let aliased = |ty: &Type| match ty.kind() {
        TypeKind::Typedef(inner) | TypeKind::Qualified(_, inner) => Some(inner),
        _ => None,
    };
    std::iter::successors(Some(ty.clone()), aliased)
        .take(16)
        .any(|ty| matches!(ty.kind(), TypeKind::Qualified(Qualifier::Const, _)))
}

/// The tokens of the body of `function`, whose name is on `line`. `None` if a macro wrote its head.
fn body<'a>(code: &'a [Token<'a>], line: u32, function: &Function, parameter: &Variable) -> Option<&'a [Token<'a>]> {
    let tokens = &code[code.partition_point(|token| token.line < line)..];
    let name = function.0.die().name()?;
    let tokens =
        &tokens[tokens.iter().position(|token| token.line == line && token.text == crate::names::key(&name))?..];
    let uses = Uses { tokens, file: code, function };
    let parameters_end = uses.closer(tokens.iter().position(|token| token.text == "(")?)?;
    tokens[..parameters_end].iter().find(|token| token.text == parameter.name())?;
    let open = parameters_end + tokens[parameters_end..].iter().position(|token| token.text == "{")?;
    Some(&tokens[open..=uses.closer(open)?])
}

struct Uses<'a> {
    tokens: &'a [Token<'a>],
    /// All of the file that they are in.
    file: &'a [Token<'a>],
    function: &'a Function,
}

impl<'a> Uses<'a> {
    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn before(&self, at: usize, distance: usize) -> &'a str {
        self.text(at.wrapping_sub(distance))
    }

    /// The bracket that closes the one at `open`.
    fn closer(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.tokens.len()).find(|&at| {
            depth += nesting(self.text(at));
            depth == 0
        })
    }

    /// The innermost bracket that is open at `inside`.
    fn opener(&self, inside: usize) -> Option<usize> {
        let mut depth = 0;
        (0..inside).rfind(|&at| {
            depth += nesting(self.text(at));
            depth == 1
        })
    }

    /// Whether a statement such as `NEXT;` or `STEP(i)` starts at `at`. A macro from a header may do anything.
    fn is_macro_statement(&self, at: usize) -> bool {
        let word = self.text(at);
        matches!(self.before(at, 1), ";" | "{" | "}" | ")" | "else")
            && matches!(self.text(at + 1), ";" | "(")
            && word.starts_with(|c: char| c.is_ascii_uppercase())
            && !word.contains(|c: char| c.is_ascii_lowercase())
    }

    /// Whether the name at `at` may be changed there, if it is a variable of type `ty`.
    fn may_change(&self, at: usize, ty: &Type) -> bool {
        if matches!(self.before(at, 1), "." | "->" | "::") {
            return false;
        }
        let (mut span, mut ty) = (at..at + 1, ty.clone());
        // Members and elements are parts of the variable. What a pointer leads to is not.
        loop {
            (span, ty) = match (self.text(span.end), ty.stripped().kind()) {
                _ if is_const(&ty) => return false,
                ("[" | "->" | "(", TypeKind::Pointer { .. }) => return false,
                ("[", TypeKind::Array { element, .. }) if let Some(end) = self.closer(span.end) => {
                    (span.start..end + 1, element)
                }
                (".", _) => {
                    match ty.members().into_iter().find(|it| it.name.as_deref() == Some(self.text(span.end + 1))) {
                        Some(member) => (span.start..span.end + 2, member.ty),
                        None if self.text(span.end + 2) == "(" => return !has_only_const(&ty, self.text(span.end + 1)),
                        // A member of a base or of an unnamed union, as in `float4`.
                        None if matches!(self.text(span.end + 1), "x" | "y" | "z" | "w") => {
                            (span.start..span.end + 2, Type::void())
                        }
                        None => return true,
                    }
                }
                ("[", _) => return !has_only_const(&ty, "operator[]"),
                ("(", _) => return !has_only_const(&ty, "operator()"),
                (")", _) if self.before(span.start, 1) == "(" && !ends_operand(self.before(span.start, 2)) => {
                    (span.start - 1..span.end + 1, ty)
                }
                ("->", _) | (_, TypeKind::Array { vector: false, .. }) => return true,
                _ => return self.may_change_object(span, &ty),
            };
        }
    }

    /// Whether the object of type `ty` that the tokens of `span` stand for may be changed there.
    fn may_change_object(&self, span: Range<usize>, ty: &Type) -> bool {
        let (before, after) = (self.before(span.start, 1), self.text(span.end));
        match before {
            _ if matches!(after, "++" | "--") => true,
            "++" | "--" => true,
            "*" => false,
            _ if CHANGING_OPERATORS.contains(&after) => true,
            // An address, unless it follows an operand. A cast such as `(char *)` or `(T)` is none.
            "&" if self.before(span.start, 2) == ")" => {
                matches!(self.before(span.start, 3), "*" | ">") || self.before(span.start, 4) == "("
            }
            "&" => !ends_operand(self.before(span.start, 2)) || matches!(self.before(span.start, 2), ">" | "return"),
            ")" if self.before(span.start, 2) == "&" => true,
            "(" | "," | "{" | "=" | "?" | ":" | "return" if matches!(after, ")" | "," | "}" | ";" | ":") => {
                self.may_bind(span.start, ty)
            }
            _ => false,
        }
    }

    /// Whether an object of type `ty` that is a whole operand at `at` may be bound to a reference.
    fn may_bind(&self, at: usize, ty: &Type) -> bool {
        let statement = &self.tokens[(0..at).rfind(|&at| matches!(self.text(at), ";" | "{" | "}")).unwrap_or(0)..at];
        let declares_reference = |tokens: &[Token]| {
            matches!(tokens[0].text, "&" | "&&")
                && (tokens[1].text == "[" || matches!(tokens[2].text, "=" | ":" | "(" | ">"))
                || (tokens[0].text, tokens[1].text) == ("&", ">")
        };
        if statement.windows(3).any(declares_reference) && statement.iter().all(|token| token.text != "const") {
            return true;
        }
        let Some(open) = self.opener(at) else { return false };
        match self.text(open) {
            "[" => false,
            // A block, unless it is an item of a list that initializes something.
            "{" if matches!(self.before(at, 1), "{" | ",") => self.unit_refers_to(ty),
            "{" => self.before(at, 1) == "return",
            _ if self.closer(open).is_some_and(|close| CHANGING_OPERATORS.contains(&self.text(close + 1))) => true,
            _ if !ends_operand(self.before(open, 1)) => self.may_bind(open, ty),
            _ => !self.only_reads(open, ty),
        }
    }

    /// Whether the call whose arguments start at `open` takes no `ty` by a reference that it can write through.
    fn only_reads(&self, open: usize, ty: &Type) -> bool {
        let mut depth = 0;
        let name = (0..open).rev().map(|at| self.text(at)).find(|&text| {
            depth += match text {
                ">" => 1,
                ">>" => 2,
                "<" => -1,
                _ => 0,
            };
            depth == 0 && text != "<"
        });
        let Some(name) = name.filter(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_')) else {
            return false;
        };
        let may_write = |parameter: &Type| match parameter.stripped().kind() {
            TypeKind::Reference { target, .. } => {
                !is_const(&target) && (ty.size().is_none() || target.size() <= ty.size())
            }
            _ => false,
        };
        let is_reader = |callee: &Function| matches!(callee.ty().kind(), TypeKind::Function(signature) if !signature.parameters.iter().any(may_write));
        let callees = self.function.object().functions_named(name, Matching::Wild);
        match callees.is_empty() {
            true => {
                READERS.split(' ').any(|reader| reader == name)
                    || name.starts_with("__builtin_")
                    || self.is_declared_by_value(name)
            }
            false => callees.iter().all(is_reader),
        }
    }

    /// Whether the file declares a function `name`, and none with a reference. The optimizer may leave no trace of it.
    fn is_declared_by_value(&self, name: &str) -> bool {
        let file = Uses { tokens: self.file, ..*self };
        let follows_type = |at| {
            file.before(at, 1).starts_with(char::is_alphabetic)
                && !matches!(file.before(at, 1), "return" | "else" | "do")
        };
        let is_declaration = |&at: &usize| file.text(at) == name && file.text(at + 1) == "(" && follows_type(at);
        let has_reference =
            |at: usize| file.closer(at + 1).is_none_or(|end| (at..end).any(|at| file.text(at).starts_with('&')));
        let mut declarations = (0..file.tokens.len()).filter(is_declaration).peekable();
        declarations.peek().is_some() && !declarations.any(has_reference)
    }

    /// Whether anything in the function's compilation unit, such as a member, is a reference that can change a `ty`.
    fn unit_refers_to(&self, ty: &Type) -> bool {
        let (object, die) = (&self.function.0.object, self.function.0.die());
        let references = die.unit.entries(die.debug).filter(|die| die.tag() == gimli::DW_TAG_reference_type);
        let mut targets = references.map(|reference| Type::read(object, reference.ty()));
        targets.any(|target| {
            !is_const(&target) && (ty.size().is_none() || target.stripped().name() == ty.stripped().name())
        })
    }
}

fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"))
}

/// Whether an operand, or the name of something to call, can end with `token`.
fn ends_operand(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphanumeric() || "_\"')]".contains(c)) || token == ">"
}

/// Whether `class` has methods with this name, and all are `const`.
fn has_only_const(class: &Type, name: &str) -> bool {
    let is_const_this =
        |this: &Type| matches!(this.stripped().kind(), TypeKind::Pointer { target, .. } if is_const(&target));
    let mut methods = class.methods().into_iter().filter(|method| method.name == name).peekable();
    methods.peek().is_some()
        && methods.all(|it| !it.signature.has_this || it.signature.parameters.first().is_some_and(is_const_this))
}
