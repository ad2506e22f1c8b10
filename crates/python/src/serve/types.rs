//! `gdb.Type` and `gdb.Field`.

use lanedb_expr::{Number, TypeExt, Value, complex_part, sized_integer};
use lanedb_symbols::{BaseLocation, CompositeKind, Encoding, MemberLocation, Qualifier, Type, TypeKind};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Server;
use crate::handles::{Handles, is_signed};
use crate::{Error, Result};

/// The most qualifiers and typedefs around one type. More means that the debug information is damaged.
const LONGEST_CHAIN: usize = 128;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Lookup(String),
    /// The integer of so many bytes, and whether it has a sign.
    Integer(u64, bool),
    Describe(usize),
    Alignment(usize),
    Fields(usize),
    /// Each is a type's number or a value.
    TemplateArguments(usize),
    Pointer(usize),
    Reference(usize),
    /// With so many elements, and whether it is a SIMD vector.
    Array(usize, u64, bool),
    /// With no qualifiers but `const` and `volatile` as these say.
    Qualify(usize, bool, bool),
}

impl Server<'_> {
    pub(super) fn type_request(&mut self, request: Request) -> Result<Json> {
        let handles = &self.python.handles;
        let ty = |number| handles.borrow().ty(number);
        let made = match request {
            Request::Describe(number) => return Ok(describe(&ty(number)?, &mut handles.borrow_mut())),
            Request::Alignment(number) => return Ok(ty(number)?.alignment().into()),
            Request::Fields(number) => return Ok(fields(&ty(number)?, &mut handles.borrow_mut())),
            Request::TemplateArguments(number) => {
                let (arguments, mut handles) = (ty(number)?.template_arguments(), handles.borrow_mut());
                let described = arguments.into_iter().map(|argument| match argument.value {
                    Some(number) => handles.lend(Value::from_number(argument.ty, Number::Integer(number)), None),
                    None => handles.type_number(&argument.ty).into(),
                });
                return Ok(described.collect());
            }
            Request::Lookup(name) => self.evaluate(None, |evaluator| {
                evaluator.type_called(&name).ok_or_else(|| Error::new(format!("No type named {name}.")))
            })?,
            Request::Integer(size, signed) => sized_integer(size, signed),
            Request::Pointer(number) => ty(number)?.pointer(),
            Request::Reference(number) => ty(number)?.reference(),
            Request::Array(number, count, vector) => {
                Type::new(TypeKind::Array { element: ty(number)?, count: Some(count), vector }, None, None)
            }
            Request::Qualify(number, constant, volatile) => {
                let wanted = [(volatile, Qualifier::Volatile), (constant, Qualifier::Const)].into_iter();
                wanted.filter(|&(is, _)| is).fold(peel(&ty(number)?).0, |ty, (_, qualifier)| ty.qualified(qualifier))
            }
        };
        Ok(handles.borrow_mut().type_number(&made).into())
    }
}

/// `ty` without its qualifiers, and those.
fn peel(ty: &Type) -> (Type, Vec<Qualifier>) {
    let (mut ty, mut qualifiers) = (ty.clone(), Vec::new());
    while let TypeKind::Qualified(qualifier, inner) = ty.kind()
        && qualifiers.len() < LONGEST_CHAIN
    {
        qualifiers.push(qualifier);
        ty = inner;
    }
    (ty, qualifiers)
}

/// In GDB's model a qualifier is a property of a type, and no type of its own.
fn describe(whole: &Type, handles: &mut Handles) -> Json {
    let (ty, qualifiers) = peel(whole);
    let (code, target) = match ty.kind() {
        TypeKind::Void | TypeKind::Qualified(..) => ("VOID", None),
        TypeKind::Base(Encoding::Bool) => ("BOOL", None),
        TypeKind::Base(Encoding::Utf) => ("CHAR", None),
        TypeKind::Base(Encoding::Float | Encoding::BrainFloat) => ("FLT", None),
        TypeKind::Base(Encoding::Complex) => ("COMPLEX", complex_part(&ty)),
        TypeKind::Base(_) => ("INT", None),
        TypeKind::NullPointer => ("PTR", Some(Type::void())),
        TypeKind::Pointer { target, .. } => ("PTR", Some(target)),
        TypeKind::Reference { target, rvalue, .. } => (if rvalue { "RVALUE_REF" } else { "REF" }, Some(target)),
        TypeKind::Array { element, .. } => ("ARRAY", Some(element)),
        TypeKind::Composite(CompositeKind::Union) => ("UNION", None),
        TypeKind::Composite(_) => ("STRUCT", None),
        TypeKind::Enum { underlying, .. } => ("ENUM", Some(underlying)),
        TypeKind::Typedef(target) => ("TYPEDEF", Some(target)),
        TypeKind::Function(signature) => (if signature.has_this { "METHOD" } else { "FUNC" }, Some(signature.returns)),
        TypeKind::MemberPointer { target, .. } => {
            (if matches!(target.class(), TypeKind::Function(_)) { "METHODPTR" } else { "MEMBERPTR" }, Some(target))
        }
    };
    json!({
        "code": format!("TYPE_CODE_{code}"),
        "name": ty.name(),
        "text": lanedb_render::type_name(whole),
        "sizeof": ty.stride(),
        "const": qualifiers.contains(&Qualifier::Const),
        "volatile": qualifiers.contains(&Qualifier::Volatile),
        "unqualified": handles.type_number(&ty),
        "target": target.map(|target| handles.type_number(&target)),
        "count": if let TypeKind::Array { count, .. } = ty.kind() { count } else { None },
        "is_signed": is_signed(&ty),
        "objfile": ty.object().map(|object| handles.objects.number(&object)),
    })
}

/// The attributes of each field.
fn fields(ty: &Type, handles: &mut Handles) -> Json {
    if let TypeKind::Function(signature) = ty.class() {
        let parameter = |(index, parameter): (usize, &Type)| {
            let artificial = signature.has_this && index == 0;
            let parameter = if artificial { parameter.qualified(Qualifier::Const) } else { parameter.clone() };
            json!({"type": handles.type_number(&parameter), "bitpos": 0, "artificial": artificial})
        };
        return signature.parameters.iter().enumerate().map(parameter).collect();
    }
    let mut fields = Vec::new();
    for base in ty.bases() {
        let bitpos = if let BaseLocation::Offset(offset) = base.place { Some(offset.saturating_mul(8)) } else { None };
        let number = handles.type_number(&base.ty);
        fields
            .push(json!({"name": base.ty.stripped().name(), "type": number, "bitpos": bitpos, "is_base_class": true}));
    }
    for member in ty.members() {
        let mut field =
            json!({"name": member.name, "type": handles.type_number(&member.ty), "artificial": member.artificial});
        match member.place {
            MemberLocation::Offset(offset) => field["bitpos"] = offset.saturating_mul(8).into(),
            MemberLocation::Bits { offset, size } => (field["bitpos"], field["bitsize"]) = (offset.into(), size.into()),
            MemberLocation::Static(_) => {}
        }
        fields.push(field);
    }
    // GDB gives an enumerator's name with the scope that it is declared in.
    let scope = match (ty.class(), ty.stripped().name()) {
        (TypeKind::Enum { scoped: true, .. }, Some(name)) => format!("{name}::"),
        (_, name) => name.and_then(|name| Some(format!("{}::", name.rsplit_once("::")?.0))).unwrap_or_default(),
    };
    for enumerator in ty.enumerators() {
        fields.push(json!({"name": format!("{scope}{}", enumerator.name), "enumval": enumerator.value.to_string()}));
    }
    fields.into()
}
