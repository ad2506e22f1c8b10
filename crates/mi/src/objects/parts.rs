//! The children that a type has, as GDB names and groups them. Editors depend on both.

use std::ops::Range;

use lanedb_expr::{TypeExt, Value};
use lanedb_render::{escape, type_name};
use lanedb_symbols::{Access, Base, CompositeKind, Member, Type, TypeKind};

use super::View;

/// How a child's value comes from its parent's.
#[derive(Clone)]
pub enum Step {
    Root,
    Element(u64),
    /// What a pointer points to.
    Target,
    Base(Base),
    Member(Member),
    /// The same object, of which only the members with this access are children.
    Group(Access),
    /// A printer gives it.
    Printed,
}

/// A child that has yet to be made.
pub struct Part {
    /// What follows the parent's name and a dot.
    pub name: String,
    pub expression: String,
    pub ty: Type,
    pub step: Step,
    pub value: Option<Value>,
}

const GROUPS: [(Access, &str); 3] =
    [(Access::Public, "public"), (Access::Private, "private"), (Access::Protected, "protected")];

/// The class whose members are the children of an object of type `ty`, or of a pointer.
fn class_of(ty: &Type) -> Option<Type> {
    let ty = ty.referent();
    Some(ty.pointee().unwrap_or(ty)).filter(Type::is_composite)
}

pub fn is_pointer(ty: &Type) -> bool {
    ty.referent().pointee().is_some()
}

impl Step {
    /// The child's value. It is not read yet.
    pub fn follow(&self, view: &View<'_>, parent: &Value) -> Option<Value> {
        let evaluator = view.evaluator;
        let parent = evaluator.referent(parent).ok()?;
        let object = || if is_pointer(parent.ty()) { evaluator.dereference(&parent) } else { Ok(parent.clone()) };
        match self {
            Step::Element(index) => evaluator.element(&parent, *index).ok(),
            Step::Target => object().ok(),
            Step::Base(base) => evaluator.base(&object().ok()?, base).ok(),
            Step::Member(member) => evaluator.field(&object().ok()?, member).ok(),
            Step::Group(_) => Some(parent),
            Step::Root | Step::Printed => None,
        }
    }

    /// An expression for the child, given one for its parent. GDB gives none for a group or an anonymous member.
    pub fn path(&self, parent: &str, parent_type: &Type, is_cpp: bool) -> Option<String> {
        let join = if is_pointer(parent_type) { "->" } else { "." };
        Some(match self {
            _ if parent.is_empty() => return None,
            Step::Element(index) => format!("({parent})[{index}]"),
            Step::Target => format!("*({parent})"),
            Step::Base(base) if is_pointer(parent_type) => format!("(*(class {}*) {parent})", type_name(&base.ty)),
            Step::Base(base) => format!("((class {}) {parent})", type_name(&base.ty)),
            Step::Member(member) if is_cpp => format!("(({parent}){join}{})", escape(member.name.as_ref()?)),
            Step::Member(member) => format!("({parent}){join}{}", escape(member.name.as_ref()?)),
            Step::Root | Step::Group(_) | Step::Printed => return None,
        })
    }
}

/// How many children an object of type `ty` has. `step` is the one that led to it.
pub fn count(ty: &Type, step: &Step, is_cpp: bool) -> u64 {
    match ty.referent().class() {
        TypeKind::Array { count, .. } => count.unwrap_or(0),
        _ => named(ty, step, "", is_cpp).len() as u64,
    }
}

/// Those in `range`, with no values yet. `expression` is the parent's.
pub fn parts(ty: &Type, step: &Step, expression: &str, is_cpp: bool, range: Range<u64>) -> Vec<Part> {
    match ty.referent().class() {
        TypeKind::Array { element, count, .. } => (range.start..range.end.min(count.unwrap_or(0)))
            .map(|index| part(index.to_string(), element.clone(), Step::Element(index)))
            .collect(),
        _ => named(ty, step, expression, is_cpp)
            .into_iter()
            .take(range.end as usize)
            .skip(range.start as usize)
            .collect(),
    }
}

fn part(name: String, ty: Type, step: Step) -> Part {
    Part { expression: name.clone(), name, ty, step, value: None }
}

fn named(ty: &Type, step: &Step, expression: &str, is_cpp: bool) -> Vec<Part> {
    let Some(class) = class_of(ty) else {
        let target =
            ty.referent().pointee().filter(|target| !matches!(target.class(), TypeKind::Void | TypeKind::Function(_)));
        return target.map(|target| part(format!("*{expression}"), target, Step::Target)).into_iter().collect();
    };
    let mut members = class.members();
    members.retain(|member| !member.artificial);
    match step {
        Step::Group(access) => members.retain(|member| member.access == *access),
        _ if is_cpp => {
            let bases =
                class.bases().into_iter().map(|base| part(type_name(&base.ty), base.ty.clone(), Step::Base(base)));
            let used = GROUPS.into_iter().filter(|(access, _)| members.iter().any(|member| member.access == *access));
            return bases
                .chain(used.map(|(access, name)| part(name.to_owned(), ty.clone(), Step::Group(access))))
                .collect();
        }
        _ => {}
    }
    members.into_iter().enumerate().map(|(index, member)| member_part(index, member)).collect()
}

fn member_part(index: usize, member: Member) -> Part {
    let (ty, name) = (member.ty.clone(), member.name.as_deref().map(escape));
    let kind = if matches!(ty.class(), TypeKind::Composite(CompositeKind::Union)) { "union" } else { "struct" };
    let expression = name.clone().unwrap_or_else(|| format!("<anonymous {kind}>"));
    Part { expression, ..part(name.unwrap_or_else(|| format!("{index}_anonymous")), ty, Step::Member(member)) }
}
