//! Types in C's declaration syntax, as `whatis` and `ptype` show them.

use lanedb_expr::TypeExt;
use lanedb_symbols::{
    Access, BaseLocation, CompositeKind, Language, Member, MemberLocation, Method, Qualifier, Signature, Type, TypeKind,
};

use crate::escape;
use crate::integer::enumerator_name;

/// How many types one text may mention. Damaged debug information can make a type contain itself.
const BUDGET: usize = 20_000;
/// A long name uses up as much of that limit as several types.
const BYTES_PER_VISIT: usize = 1024;
const DEEPEST: usize = 48;

/// The name of `ty`, as `whatis` shows it.
pub fn type_name(ty: &Type) -> String {
    declaration(ty, "")
}

/// The declaration of a variable or a function called `name`, without its semicolon.
pub fn declaration(ty: &Type, name: &str) -> String {
    Writer::default().declare(ty, escape(name), Detail::Name)
}

/// `ty` with typedefs resolved and the struct or enumeration at its bottom spelled out, as `ptype` shows it.
pub fn type_definition(ty: &Type) -> String {
    type_definition_with(ty, TypeOptions::default())
}

/// As [`type_definition`], with some parts left out.
pub fn type_definition_with(ty: &Type, options: TypeOptions) -> String {
    Writer { options, ..Writer::default() }.declare(ty, String::new(), Detail::Definition)
}

/// What the definition of a class leaves out.
#[derive(Clone, Copy, Default)]
pub struct TypeOptions {
    /// The names of template parameters, so that their types are spelled out.
    pub raw: bool,
    /// Its methods.
    pub no_methods: bool,
    /// Its typedefs.
    pub no_typedefs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Name,
    /// As a member: a type that has no name is spelled out.
    Member,
    Definition,
}

#[derive(Default)]
struct Writer {
    options: TypeOptions,
    visited: usize,
    depth: usize,
    indent: usize,
    /// The template parameters and typedefs of the class being defined, which stand for their types inside it.
    aliases: Vec<(String, String)>,
}

impl Writer {
    /// C declares from the inside out: each step from `ty` towards its base wraps the declarator `inner`.
    fn declare(&mut self, ty: &Type, inner: String, detail: Detail) -> String {
        self.visited += 1;
        if self.visited > BUDGET || self.depth == DEEPEST {
            return join("...", &inner);
        }
        self.depth += 1;
        let text = self.qualified(ty, inner, detail);
        self.depth -= 1;
        text
    }

    /// The name of `ty`, with no alias in it.
    fn plain_name(&mut self, ty: &Type) -> String {
        let aliases = std::mem::take(&mut self.aliases);
        let name = self.declare(ty, String::new(), Detail::Name);
        self.aliases = aliases;
        name
    }

    fn qualified(&mut self, ty: &Type, inner: String, detail: Detail) -> String {
        let (ty, qualifiers) = peel(ty, detail == Detail::Definition);
        let pointer = |symbol: &str, target: &Type| {
            let declarator = match qualifiers.as_str() {
                "" => format!("{symbol}{inner}"),
                qualifiers if inner.starts_with('[') => format!("{symbol} {qualifiers}{inner}"),
                qualifiers => join(&format!("{symbol} {qualifiers}"), &inner),
            };
            let (target, _) = peel(target, detail == Detail::Definition);
            let suffixed = matches!(target.kind(), TypeKind::Array { vector: false, .. } | TypeKind::Function(_));
            if suffixed && target.name().is_none() { format!("({declarator})") } else { declarator }
        };
        match ty.kind() {
            _ if detail != Detail::Definition && ty.name().is_some() => {
                join(&join(&qualifiers, &self.base(&ty, detail)), &inner)
            }
            TypeKind::Pointer { target, .. } => self.declare(&target, pointer("*", &target), detail),
            TypeKind::Reference { target, rvalue, .. } => {
                self.declare(&target, pointer(if rvalue { "&&" } else { "&" }, &target), detail)
            }
            TypeKind::MemberPointer { class, target } => {
                let class = self.plain_name(&class);
                self.declare(&target, pointer(&format!("{class}::*"), &target), detail)
            }
            TypeKind::Array { element, count, vector } => {
                let count = count.map(|count| count.to_string()).unwrap_or_default();
                let inner = if vector {
                    join(&inner, &format!("__attribute__ ((vector_size({count})))"))
                } else {
                    format!("{inner}[{count}]")
                };
                let text = self.declare(&element, inner, detail);
                if text.starts_with(&qualifiers) { text } else { join(&qualifiers, &text) }
            }
            TypeKind::Function(signature) => {
                let parameters = self.parameters(&signature, 0, ty.language());
                self.declare(&signature.returns, format!("{inner}{parameters}"), detail)
            }
            _ => join(&join(&qualifiers, &self.base(&ty, detail)), &inner),
        }
    }

    fn parameters(&mut self, signature: &Signature, skipped: usize, language: Language) -> String {
        let declared = signature.parameters.iter().skip(skipped);
        let mut names: Vec<_> = declared.map(|ty| self.declare(ty, String::new(), Detail::Name)).collect();
        if signature.variadic && (signature.prototyped || language.is_cpp()) {
            names.push("...".to_owned());
        }
        if names.is_empty() && (signature.prototyped || language.is_cpp()) {
            names.push("void".to_owned());
        }
        format!("({})", names.join(", "))
    }

    fn base(&mut self, ty: &Type, detail: Detail) -> String {
        let name = ty.name().map(|name| escape(&name));
        self.visited += name.as_ref().map_or(0, |name| name.len() / BYTES_PER_VISIT);
        let Some(keyword) = keyword(ty) else {
            let unnamed = if matches!(ty.kind(), TypeKind::NullPointer) { "decltype(nullptr)" } else { "void" };
            return self.alias(name.unwrap_or_else(|| unnamed.to_owned()));
        };
        let tagged = !ty.language().is_cpp() && ty.language() != Language::Python;
        match (name, detail) {
            (Some(name), Detail::Name | Detail::Member) if tagged => format!("{keyword} {name}"),
            (Some(name), Detail::Name | Detail::Member) => self.alias(name),
            (None, Detail::Name) => format!("{keyword} {{...}}"),
            (name, _) if ty.is_composite() => self.composite(ty, &join(keyword, &name.unwrap_or_default()), detail),
            (name, _) => enumeration(ty, &join(keyword, &name.unwrap_or_default())),
        }
    }

    fn alias(&self, name: String) -> String {
        self.aliases.iter().find(|(full, _)| *full == name).map_or(name, |(_, short)| short.clone())
    }

    fn composite(&mut self, ty: &Type, head: &str, detail: Detail) -> String {
        let outer_aliases = self.aliases.len();
        let head = format!("{head}{}{}", self.template_arguments(ty), bases(ty));
        let mut body = Body::new(ty, self.indent);
        self.indent += 4;
        let inner = if detail == Detail::Definition { Detail::Member } else { Detail::Name };
        let members = ty.members().into_iter().filter(|member| !member.artificial);
        members.for_each(|member| body.line(member.access, &self.member(&member, inner)));
        body.separate = body.access.is_some();
        let labelled = std::mem::replace(&mut body.labelled, true);
        let methods = ty.methods().into_iter().filter(|method| !method.artificial && !self.options.no_methods);
        let methods: Vec<_> = methods.collect();
        methods.into_iter().for_each(|method| body.line(method.access, &self.method(ty, &method)));
        (body.separate, body.labelled) = (!body.text.is_empty(), labelled);
        for (nested, access) in ty.nested_types() {
            if let (TypeKind::Typedef(target), Some(name), false) =
                (nested.kind(), nested.name(), self.options.no_typedefs)
            {
                let name = escape(name.rsplit("::").next().unwrap_or_default());
                body.line(access, &format!("typedef {}", self.declare(&target, name, Detail::Name)));
            }
        }
        self.indent -= 4;
        self.aliases.truncate(outer_aliases);
        format!("{head} {{\n{}{}}}", body.finish(ty), " ".repeat(self.indent))
    }

    /// ` [with T = int]`. From here on, `int` is written `T`.
    fn template_arguments(&mut self, ty: &Type) -> String {
        let is_raw = self.options.raw;
        let arguments = ty.template_arguments().into_iter().filter(|argument| argument.value.is_none() && !is_raw);
        let pairs: Vec<_> =
            arguments.filter_map(|argument| Some((self.plain_name(&argument.ty), escape(&argument.name?)))).collect();
        let listed: Vec<_> = pairs.iter().map(|(argument, parameter)| format!("{parameter} = {argument}")).collect();
        self.aliases.extend(pairs);
        if listed.is_empty() { String::new() } else { format!(" [with {}]", listed.join(", ")) }
    }

    fn member(&mut self, member: &Member, detail: Detail) -> String {
        let declared = self.declare(&member.ty, escape(member.name.as_deref().unwrap_or_default()), detail);
        match member.place {
            MemberLocation::Offset(_) => declared,
            MemberLocation::Bits { size, .. } => format!("{declared} : {size}"),
            MemberLocation::Static(_) => format!("static {declared}"),
        }
    }

    fn method(&mut self, class: &Type, method: &Method) -> String {
        let signature = &method.signature;
        let parameters = self.parameters(signature, signature.has_this.into(), Language::Cpp);
        let this = signature.parameters.first().filter(|_| signature.has_this).and_then(TypeExt::pointee);
        let constness = this.map(|object| peel(&object, false).1).unwrap_or_default();
        let declarator = join(&format!("{}{parameters}", escape(&method.name)), &constness);
        let declared = match method.name.as_str() {
            name if name.starts_with('~') => format!("{}(void)", escape(name)),
            name if class.own_name().as_deref() == Some(name) || is_conversion(name) => declarator,
            _ => {
                let returns = self.declare(&signature.returns, String::new(), Detail::Name);
                format!("{returns} {declarator}")
            }
        };
        let prefix = if method.is_virtual {
            "virtual"
        } else if signature.has_this {
            ""
        } else {
            "static"
        };
        join(prefix, &declared)
    }
}

fn keyword(ty: &Type) -> Option<&'static str> {
    Some(match ty.kind() {
        TypeKind::Composite(CompositeKind::Struct) => "struct",
        TypeKind::Composite(CompositeKind::Class) => "class",
        TypeKind::Composite(CompositeKind::Union) => "union",
        TypeKind::Enum { scoped: true, .. } => "enum class",
        TypeKind::Enum { .. } => "enum",
        _ => return None,
    })
}

/// What comes before the opening brace in the definition of a class.
pub(crate) fn heading(class: &Type) -> String {
    join(keyword(class).unwrap_or_default(), &escape(&class.name().unwrap_or_default())) + &bases(class)
}

fn is_conversion(name: &str) -> bool {
    name.strip_prefix("operator ").is_some_and(|rest| !rest.starts_with("new") && !rest.starts_with("delete"))
}

/// The lines between a class's braces.
struct Body {
    text: String,
    indent: usize,
    /// The access that the last label set.
    access: Option<Access>,
    /// Whether to write labels. Data members have none if everything in the class has the default access.
    labelled: bool,
    /// Whether the next line starts another kind of member.
    separate: bool,
}

impl Body {
    fn new(ty: &Type, indent: usize) -> Body {
        let default = if matches!(ty.kind(), TypeKind::Composite(CompositeKind::Class)) {
            Access::Private
        } else {
            Access::Public
        };
        let members =
            ty.members().into_iter().map(|member| if member.artificial { Access::Private } else { member.access });
        let methods = ty.methods().into_iter().map(|method| method.access);
        let labelled = members
            .chain(methods)
            .chain(ty.nested_types().into_iter().map(|(_, access)| access))
            .any(|access| access != default);
        Body { text: String::new(), indent, access: None, labelled, separate: false }
    }

    fn line(&mut self, access: Access, declaration: &str) {
        let margin = " ".repeat(self.indent);
        if std::mem::take(&mut self.separate) {
            self.text.push('\n');
        }
        if self.labelled && self.access.replace(access) != Some(access) {
            self.text.push_str(&format!("{margin}  {}:\n", access_name(access)));
        }
        self.text.push_str(&format!("{margin}    {declaration};\n"));
    }

    fn finish(self, ty: &Type) -> String {
        let absence = if ty.is_incomplete() { "<incomplete type>" } else { "<no data fields>" };
        if self.text.is_empty() && ty.bases().is_empty() {
            format!("{}    {absence}\n", " ".repeat(self.indent))
        } else {
            self.text
        }
    }
}

fn access_name(access: Access) -> &'static str {
    match access {
        Access::Public => "public",
        Access::Protected => "protected",
        Access::Private => "private",
    }
}

fn bases(ty: &Type) -> String {
    let describe = |base: lanedb_symbols::Base| {
        let sharing = if matches!(base.place, BaseLocation::Virtual { .. }) { " virtual" } else { "" };
        format!("{}{sharing} {}", access_name(base.access), escape(&base.ty.name().unwrap_or_default()))
    };
    let bases: Vec<_> = ty.bases().into_iter().map(describe).collect();
    if bases.is_empty() { String::new() } else { format!(" : {}", bases.join(", ")) }
}

fn enumeration(ty: &Type, head: &str) -> String {
    let mut expected = 0;
    let describe = |enumerator: lanedb_symbols::Enumerator| {
        let name = enumerator_name(ty, &enumerator);
        let follows = std::mem::replace(&mut expected, enumerator.value.wrapping_add(1)) == enumerator.value;
        if follows { name } else { format!("{name} = {}", enumerator.value) }
    };
    let enumerators: Vec<_> = ty.enumerators().into_iter().map(describe).collect();
    let underlying = match ty.kind() {
        TypeKind::Enum { underlying, .. } if ty.language().is_cpp() => underlying.stripped().name(),
        _ => None,
    };
    let underlying = underlying.map(|name| format!(" : {}", escape(&name))).unwrap_or_default();
    format!("{head}{underlying} {{{}}}", enumerators.join(", "))
}

/// `ty` without its qualifiers, and without its typedefs if they are to be `resolved`; and the qualifiers as words.
fn peel(ty: &Type, resolved: bool) -> (Type, String) {
    const WORDS: [(Qualifier, &str); 4] = [
        (Qualifier::Const, "const"),
        (Qualifier::Volatile, "volatile"),
        (Qualifier::Restrict, "restrict"),
        (Qualifier::Atomic, "_Atomic"),
    ];
    let mut ty = ty.clone();
    let mut found = Vec::new();
    for _ in 0..DEEPEST {
        ty = match ty.kind() {
            TypeKind::Qualified(qualifier, inner) => {
                found.push(qualifier);
                inner
            }
            TypeKind::Typedef(inner) if resolved => inner,
            _ => break,
        };
    }
    let words = WORDS.into_iter().filter(|(qualifier, _)| found.contains(qualifier));
    let spell = |(qualifier, word)| {
        if qualifier == Qualifier::Restrict && ty.language().is_cpp() { "__restrict__" } else { word }
    };
    let words = words.map(spell).collect::<Vec<_>>().join(" ");
    (ty, words)
}

/// Two words with a space between them, unless one is empty.
fn join(first: &str, second: &str) -> String {
    let space = if first.is_empty() || second.is_empty() { "" } else { " " };
    format!("{first}{space}{second}")
}
