//! `info registers`.

use lanedb_engine::{RegisterInfo, RegisterKind};
use lanedb_expr::{Evaluator, Value, little_endian};
use lanedb_render::{Format, Options};

use crate::error::{Result, bail};
use crate::interpreter::{Command, Session};
use crate::output::outln;

pub const INFO_REGISTERS: Command = Command::new("info registers", |session, text| show(session, text, "general"))
    .aliases(&["info r"])
    .usage("[REGISTER|GROUP...]")
    .summary("Print the general registers of the selected frame, or those named.")
    .details("The groups are general, vector, scalar, float, system and all.");

pub const INFO_ALL_REGISTERS: Command = Command::new("info all-registers", |session, text| show(session, text, "all"))
    .usage("[REGISTER|GROUP...]")
    .summary("Print all the registers of the selected frame.");

fn show(session: &Session, text: &str, default_group: &str) -> Result {
    session.debugger.evaluate(|evaluator| {
        let Some(architecture) = evaluator.context().architecture() else { bail!("The program has no registers now.") };
        let names = if text.is_empty() { default_group } else { text };
        for name in names.split_whitespace().map(|name| name.trim_start_matches('$')) {
            if let Some(register) = evaluator.register_named(name) {
                outln!(
                    session,
                    "{name:14} {}",
                    columns(session, evaluator, &register, &evaluator.register(&register)?)
                );
                continue;
            }
            let in_group = |info: &&RegisterInfo| info.groups.iter().any(|group| *group == name || name == "all");
            let group: Vec<_> = architecture.registers().iter().filter(in_group).collect();
            if group.is_empty() {
                bail!("Invalid register `{name}'");
            }
            // A wave has only the registers that its kernel asked for.
            for (register, value) in group.into_iter().filter_map(|info| Some((info, evaluator.register(info).ok()?))) {
                outln!(session, "{:14} {}", register.name, columns(session, evaluator, register, &value));
            }
        }
        Ok(())
    })
}

fn columns(session: &Session, evaluator: &Evaluator<'_>, register: &RegisterInfo, value: &Value) -> String {
    let text = |format| {
        lanedb_render::value(evaluator, value, &Options { format, radix: None, ..session.options.print.clone() })
    };
    match (register.kind, value.bytes()) {
        (_, Err(_)) | (RegisterKind::Lanes | RegisterKind::Simd, _) => text(Some(Format::Hexadecimal)),
        (RegisterKind::Float, Ok(bytes)) => {
            format!("{:19} (raw 0x{:0digits$x})", text(None), little_endian(bytes), digits = 2 * bytes.len())
        }
        _ => format!("{:19} {}", text(Some(Format::Hexadecimal)), text(None)),
    }
}
