//! Turns the names of types into types.

use lanedb_symbols::{CompositeKind, Language, Qualifier, Signature, Type, TypeKind};

use super::Evaluator;
use super::lookup::Meaning;
use crate::error::refuse;
use crate::syntax::tree::{BaseType, Derivation, Name, Tag, TypeName};
use crate::{Error, Result};

impl Evaluator<'_> {
    pub(crate) fn resolve_type(&self, name: &TypeName) -> Result<Type> {
        let base = match &name.base {
            BaseType::Primitive(primitive) => primitive.ty(),
            BaseType::Named(Some(tag), name) => self.tagged_type(*tag, name)?,
            BaseType::Named(None, name) => self.plain_type(name)?,
            BaseType::TypeOf(node) => self.type_of(node)?,
        };
        name.derivations.iter().try_fold(base, |ty, derivation| self.derive(ty, derivation))
    }

    fn plain_type(&self, name: &Name) -> Result<Type> {
        let alias =
            self.type_named(name, |ty| self.language() != Language::C || matches!(ty.kind(), TypeKind::Typedef(_)));
        match alias.or_else(|| self.type_named(name, |_| true)) {
            Some(ty) => Ok(ty),
            None => match self.meaning(name)? {
                Meaning::Type(ty) => Ok(ty),
                _ => Err(Error::new(format!("\"{name}\" is not a type."))),
            },
        }
    }

    fn tagged_type(&self, tag: Tag, name: &Name) -> Result<Type> {
        let fits = |ty: &Type| match ty.kind() {
            TypeKind::Composite(CompositeKind::Union) => tag == Tag::Union,
            TypeKind::Composite(_) => matches!(tag, Tag::Struct | Tag::Class),
            TypeKind::Enum { .. } => tag == Tag::Enum,
            _ => false,
        };
        match (self.type_named(name, fits), tag) {
            (Some(ty), _) => Ok(ty),
            (None, Tag::Struct | Tag::Class) => refuse!("No struct type named {name}."),
            (None, Tag::Union) => refuse!("No union type named {name}."),
            (None, Tag::Enum) => refuse!("No enum type named {name}."),
        }
    }

    fn derive(&self, ty: Type, derivation: &Derivation) -> Result<Type> {
        Ok(match derivation {
            Derivation::Const => ty.qualified(Qualifier::Const),
            Derivation::Volatile => ty.qualified(Qualifier::Volatile),
            Derivation::Pointer => ty.pointer(),
            Derivation::Reference { rvalue } => {
                Type::new(TypeKind::Reference { target: ty, space: None, rvalue: *rvalue }, None, Some(8))
            }
            Derivation::Array(count) => ty.array(*count),
            Derivation::Function { parameters, variadic } => {
                let mut parameters: Vec<_> =
                    parameters.iter().map(|name| self.resolve_type(name)).collect::<Result<_>>()?;
                // As in C, empty parentheses say nothing of the parameters.
                let prototyped = !parameters.is_empty() || *variadic;
                parameters.retain(|ty| !matches!(ty.kind(), TypeKind::Void));
                let signature = Signature { returns: ty, parameters, variadic: *variadic, prototyped, has_this: false };
                Type::new(TypeKind::Function(signature), None, None)
            }
        })
    }
}
