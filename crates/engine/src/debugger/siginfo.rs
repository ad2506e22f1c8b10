//! `$_siginfo`: Linux's `siginfo_t`, with the names that GDB gives its parts.

use lanedb_expr::{Primitive, Value};
use lanedb_symbols::{CompositeKind, Member, Type};

/// The struct or union with these members, laid out as C does.
fn composite(kind: CompositeKind, name: Option<&str>, parts: &[(&str, &Type)]) -> Type {
    let (mut members, mut end, mut alignment) = (Vec::new(), 0u64, 1);
    for &(name, ty) in parts {
        let offset = if kind == CompositeKind::Union { 0 } else { end.next_multiple_of(ty.alignment()) };
        (end, alignment) = (end.max(offset + ty.size().unwrap_or(0)), alignment.max(ty.alignment()));
        members.push(Member::at(name, ty.clone(), offset));
    }
    Type::structure(kind, name, end.next_multiple_of(alignment), members)
}

pub(crate) fn siginfo(bytes: Vec<u8>) -> Value {
    let record = |parts: &[(&str, &Type)]| composite(CompositeKind::Struct, None, parts);
    let [int, unsigned, short, long] =
        &[Primitive::Int, Primitive::UnsignedInt, Primitive::Short, Primitive::Long].map(Primitive::ty);
    let pointer = &Type::void().pointer();
    let (pid, uid) = (("si_pid", int), ("si_uid", unsigned));
    let value = ("si_sigval", &composite(CompositeKind::Union, None, &[("sival_int", int), ("sival_ptr", pointer)]));
    let bounds = &record(&[("_lower", pointer), ("_upper", pointer)]);
    let fields = [
        ("_pad", &int.array(Some(28))),
        ("_kill", &record(&[pid, uid])),
        ("_timer", &record(&[("si_tid", int), ("si_overrun", int), value])),
        ("_rt", &record(&[pid, uid, value])),
        ("_sigchld", &record(&[pid, uid, ("si_status", int), ("si_utime", long), ("si_stime", long)])),
        ("_sigfault", &record(&[("si_addr", pointer), ("_addr_lsb", short), ("_addr_bnd", bounds)])),
        ("_sigpoll", &record(&[("si_band", long), ("si_fd", int)])),
        ("_sigsys", &record(&[("_call_addr", pointer), ("_syscall", int), ("_arch", unsigned)])),
    ];
    let fields = &composite(CompositeKind::Union, None, &fields);
    let members = [("si_signo", int), ("si_errno", int), ("si_code", int), ("_sifields", fields)];
    Value::from_bytes(composite(CompositeKind::Struct, Some("siginfo"), &members), bytes)
}
