//! Chooses among overloaded functions.

use lanedb_symbols::{Type, TypeKind};

use super::members::path_to_base;
use crate::Value;
use crate::number::{FloatFormat, Numeric};
use crate::types::TypeExt;

/// How well an argument suits a parameter, best first, after C++'s ranks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Promotion,
    /// Between integers, between floating-point numbers, or to a base.
    Conversion,
    /// Between an integer and a floating-point number or a pointer.
    Distant,
}

/// The candidate whose worst argument fits best, and the first of those that tie.
pub(super) fn best_overload<'a, T>(
    candidates: &'a [T],
    parameters: impl Fn(&T) -> Option<Vec<Type>>,
    arguments: &[Value],
) -> Option<&'a T> {
    let rank = |candidate: &T| {
        let parameters = parameters(candidate).filter(|parameters| parameters.len() == arguments.len())?;
        let fits = parameters.iter().zip(arguments).map(|(parameter, argument)| fit(parameter, argument.ty()));
        let mut fits = fits.collect::<Option<Vec<_>>>()?;
        fits.sort_by(|a, b| b.cmp(a));
        Some(fits)
    };
    let ranked = candidates.iter().filter_map(|candidate| Some((rank(candidate)?, candidate)));
    ranked.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, candidate)| candidate)
}

fn fit(parameter: &Type, argument: &Type) -> Option<Fit> {
    let (parameter, argument) = (parameter.referent(), decayed(argument.referent()));
    if parameter.is_like(&argument) {
        return Some(Fit::Exact);
    }
    match (parameter.pointee(), argument.pointee()) {
        (Some(to), Some(from)) => {
            let converts = matches!(to.class(), TypeKind::Void) || path_to_base(&from, &to).is_some();
            return converts
                .then_some(Fit::Conversion)
                .or(matches!(from.class(), TypeKind::Void).then_some(Fit::Distant));
        }
        (None, Some(_)) => {
            return parameter.stripped().name().is_some_and(|name| name == "bool").then_some(Fit::Distant);
        }
        (Some(_), None) => return matches!(Numeric::of(&argument)?, Numeric::Integer { .. }).then_some(Fit::Distant),
        (None, None) if parameter.is_composite() => {
            return path_to_base(&argument, &parameter).map(|_| Fit::Conversion);
        }
        (None, None) => {}
    }
    Some(match (Numeric::of(&parameter)?, Numeric::of(&argument)?) {
        (Numeric::Integer { size: 4, signed: true }, Numeric::Integer { size: ..4, .. })
        | (Numeric::Float(FloatFormat::Double), Numeric::Float(FloatFormat::Single)) => Fit::Promotion,
        (Numeric::Integer { .. }, Numeric::Integer { .. }) | (Numeric::Float(_), Numeric::Float(_)) => Fit::Conversion,
        _ => Fit::Distant,
    })
}

fn decayed(ty: Type) -> Type {
    match ty.class() {
        TypeKind::Array { element, vector: false, .. } => element.pointer(),
        TypeKind::Function(_) => ty.pointer(),
        _ => ty,
    }
}
