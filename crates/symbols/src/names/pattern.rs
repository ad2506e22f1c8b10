//! Matching a name that a user typed against the names in a program.

use super::{ANONYMOUS_NAMESPACE, canonical, components, is_operator, key, split_parameters, without_abi_tags};

/// How much of a function's qualified name must be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matching {
    /// Its last components: `f` finds `ns::f`.
    Wild,
    /// All of it.
    Qualified,
}

/// A name as a user typed it. ABI tags may be left out, and so may a function's template arguments and parameters.
pub(crate) struct Pattern<'a> {
    text: &'a str,
    components: Vec<&'a str>,
    parameters: Option<String>,
    matching: Matching,
}

/// A spelling in which equal names are equal text.
fn comparable(name: &str) -> String {
    let mut text = canonical(&without_abi_tags(name)).into_owned();
    text.retain(|c| c != ' ');
    // A demangler gives `Tile<4u>` for what Clang calls `Tile<4U>` and GCC `Tile<4>`.
    let words = text.split_inclusive(['<', ',', '>', '-']);
    let number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    words.map(|word| if number(word) { word.replace(['u', 'U', 'l', 'L'], "") } else { word.to_owned() }).collect()
}

/// Whether code outside the scope can name what is in it without naming it.
fn is_transparent(scope: &str) -> bool {
    matches!(scope, ANONYMOUS_NAMESPACE | "__cxx11" | "__1" | "_V2")
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str, matching: Matching) -> Pattern<'a> {
        let text = text.trim();
        let rooted = text.strip_prefix("::");
        let (name, parameters) = split_parameters(rooted.unwrap_or(text));
        Pattern {
            text: rooted.unwrap_or(text),
            components: components(name).collect(),
            parameters: parameters.map(|list| comparable(list).replace("(void)", "()")),
            matching: if rooted.is_some() { Matching::Qualified } else { matching },
        }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The [key] of every name that it matches.
    pub fn key(&self) -> &'a str {
        key(self.components.last().copied().unwrap_or_default())
    }

    /// The key of the scope that it names last.
    pub fn scope_key(&self) -> Option<&'a str> {
        self.components.iter().rev().nth(1).map(|scope| key(scope))
    }

    /// Text that is in the raw name of every symbol that it matches.
    pub fn symbol_key(&self) -> &'a str {
        if self.key() == "operator" { self.scope_key().unwrap_or("_Z") } else { self.key() }
    }

    /// Text that is in every mangled name that it matches.
    pub fn mangled_key(&self) -> String {
        match self.symbol_key() {
            "_Z" => String::new(),
            key => format!("{}{key}", key.len()),
        }
    }

    /// Whether it names the function with this qualified name and, perhaps, parameter list.
    pub fn matches(&self, function: &str) -> bool {
        let (name, parameters) = split_parameters(function);
        let same_parameters = |wanted: &String| {
            let actual = parameters.map(comparable).unwrap_or_default();
            actual.strip_prefix(wanted).is_some_and(|qualifiers| !qualifiers.contains(['(', ')']))
        };
        self.matches_components(name, true) && self.parameters.as_ref().is_none_or(same_parameters)
    }

    /// Whether it names the type or variable with this qualified name.
    pub fn matches_exactly(&self, name: &str) -> bool {
        name == self.text || (self.parameters.is_none() && self.matches_components(name, false))
    }

    fn matches_components(&self, name: &str, any_arguments: bool) -> bool {
        let mut actual: Vec<_> = components(name).collect();
        for wanted in self.components.iter().rev() {
            loop {
                match actual.pop() {
                    Some(component) if same_component(wanted, component, any_arguments) => break,
                    Some(component) if is_transparent(component) => {}
                    _ => return false,
                }
            }
        }
        self.matching == Matching::Wild || actual.into_iter().all(is_transparent)
    }
}

fn same_component(wanted: &str, actual: &str, any_arguments: bool) -> bool {
    if wanted == actual {
        return true;
    }
    let (ours, theirs) = (comparable(wanted), comparable(actual));
    // `operator<` must not match `operator<<`.
    let are_arguments = |rest: &str| rest.starts_with(['<', '(']) && (!is_operator(actual) || rest.len() > 2);
    theirs.strip_prefix(&ours).is_some_and(|rest| rest.is_empty() || (any_arguments && are_arguments(rest)))
}
