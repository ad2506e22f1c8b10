//! The math library's functions, which a kernel has no code for unless it calls them, and then only inlined.

use super::Evaluator;
use crate::number::{FloatFormat, Number, Numeric};
use crate::types::Primitive;
use crate::{Result, Value};

/// Its names for `double` and `float`, how many arguments it takes, and what it gives.
type Row = ([&'static str; 2], usize, fn(&[f64]) -> f64);

macro_rules! rows {
    ($($name:ident($($argument:ident),+) = $result:expr;)*) => {
        &[$((
            [stringify!($name), concat!(stringify!($name), "f")],
            [$(stringify!($argument)),+].len(),
            |arguments| if let &[$($argument),+] = arguments { $result } else { f64::NAN },
        )),*]
    };
}

const FUNCTIONS: &[Row] = rows! {
    sqrt(x) = x.sqrt();
    rsqrt(x) = x.sqrt().recip();
    cbrt(x) = x.cbrt();
    hypot(x, y) = x.hypot(y);
    pow(x, y) = x.powf(y);
    exp(x) = x.exp();
    exp2(x) = x.exp2();
    expm1(x) = x.exp_m1();
    log(x) = x.ln();
    log2(x) = x.log2();
    log10(x) = x.log10();
    log1p(x) = x.ln_1p();
    sin(x) = x.sin();
    cos(x) = x.cos();
    tan(x) = x.tan();
    asin(x) = x.asin();
    acos(x) = x.acos();
    atan(x) = x.atan();
    atan2(y, x) = y.atan2(x);
    sinh(x) = x.sinh();
    cosh(x) = x.cosh();
    tanh(x) = x.tanh();
    floor(x) = x.floor();
    ceil(x) = x.ceil();
    trunc(x) = x.trunc();
    round(x) = x.round();
    rint(x) = x.round_ties_even();
    fmod(x, y) = x % y;
    fmin(x, y) = x.min(y);
    fmax(x, y) = x.max(y);
    copysign(x, y) = x.copysign(y);
};

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().flat_map(|(names, ..)| *names)
}

/// `None` unless a function has this name and takes this many arguments.
pub(super) fn call(evaluator: &Evaluator<'_>, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
    let (names, _, function) =
        FUNCTIONS.iter().find(|(names, arity, _)| names.contains(&name) && *arity == arguments.len())?;
    let is_float = |value: &Value| {
        evaluator
            .referent(value)
            .is_ok_and(|value| Numeric::of(value.ty()) == Some(Numeric::Float(FloatFormat::Single)))
    };
    let is_single = name == names[1] || (evaluator.language().is_cpp() && arguments.iter().all(is_float));
    let ty = if is_single { Primitive::Float } else { Primitive::Double }.ty();
    let number = |value| Ok(evaluator.number(&evaluator.convert(&ty, &evaluator.operand(value)?)?)?.float());
    let numbers = arguments.iter().map(number).collect::<Result<Vec<_>>>();
    Some(numbers.map(|numbers| Value::from_number(ty.clone(), Number::Float(function(&numbers)))))
}
