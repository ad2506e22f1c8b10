//! The GPUs' devices, queues and dispatches.

use lanedb_engine::{Dim3, WavePosition};

use crate::error::Result;
use crate::interpreter::arguments::{NumberList, basic_regex, take_options};
use crate::interpreter::{Command, Family, Session, Topic};
use crate::output::{out, outln};
use crate::table::{Table, marker};

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("info agents", info_agents).usage("[NUMBERS]").summary("List the GPUs that the program uses."),
        Command::new("info queues", info_queues)
            .usage("[NUMBERS]")
            .summary("List the GPUs' queues, one for each stream."),
        Command::new("info dispatches", info_dispatches)
            .usage("[-full] [NUMBERS]")
            .summary("List the kernel launches that are running.")
            .details(
                "Sizes are in work-items. `-full` adds the sizes of shared and private memory, and where the \
                 arguments are.",
            ),
        Command::new("queue find", find_queues).usage("REGEX").summary("Find queues by target id."),
        Command::new("dispatch find", find_dispatches)
            .usage("REGEX")
            .summary("Find dispatches by target id or kernel."),
        Command::new("show architecture", show_architecture).summary("Name the selected thread's instruction set."),
    ],
    settings: &[],
};

fn show_architecture(session: &mut Session, _: &str) -> Result {
    let architecture =
        session.debugger.architecture_at(session.debugger.selected_frame().map_or(0, |frame| frame.pc()))?;
    outln!(session, "The target architecture is set to \"auto\" (currently \"{}\").", architecture.name());
    Ok(())
}

fn position(session: &Session) -> Option<WavePosition> {
    session.selected_thread().ok()?.position
}

fn print(session: &Session, table: &Table, nouns: &str, numbers: &str) -> Result {
    match (table.is_empty(), numbers) {
        (true, "") => outln!(session, "No {nouns} are currently active."),
        (true, _) => outln!(session, "No active {nouns} match '{numbers}'."),
        _ => out!(session, "{table}"),
    }
    Ok(())
}

fn info_agents(session: &mut Session, numbers: &str) -> Result {
    let (list, current) = (NumberList::parse(session, numbers)?, position(session).map(|position| position.agent));
    let headings = ["", "Id", "State", "Target Id", "Architecture", "Device Name", "Cores", "Threads", "Location"];
    let mut table = Table::new(&headings.map(|heading| (heading, 1)));
    for agent in session.debugger.agents().into_iter().filter(|agent| list.selects(agent.id)) {
        let [id, cores, threads] = [agent.id, agent.cores, agent.threads].map(|number| number.to_string());
        let mark = marker(current == Some(agent.id));
        table.row(vec![
            mark,
            id,
            "A".into(),
            agent.target_id,
            agent.architecture,
            agent.name,
            cores,
            threads,
            agent.location,
        ]);
    }
    print(session, &table, "agents", numbers)
}

fn info_queues(session: &mut Session, numbers: &str) -> Result {
    let (list, current) = (NumberList::parse(session, numbers)?, position(session).map(|position| position.queue));
    let mut table = Table::new(&[("", 1), ("Id", 4), ("Target Id", 0), ("Type", 12), ("Read", 6), ("Write", 6)]);
    for queue in session.debugger.queues().into_iter().filter(|queue| list.selects(queue.id)) {
        let [id, read, write] = [queue.id.into(), queue.read, queue.write].map(|number| number.to_string());
        table.row(vec![marker(current == Some(queue.id)), id, queue.target_id, queue.kind.into(), read, write]);
    }
    print(session, &table, "queues", numbers)
}

/// The kernel's name with its parameters' types.
pub fn kernel_name(session: &Session, entry: u64) -> String {
    let module = session.debugger.module_at(entry).map(|module| &module.symbols);
    let symbol = module.and_then(|module| module.object.symbol_at(module.file_address(entry)));
    symbol.map_or_else(|| format!("{:#x}", entry), |symbol| lanedb_render::escape(&symbol.name()))
}

fn info_dispatches(session: &mut Session, text: &str) -> Result {
    let (options, numbers) = take_options(text, &["-full"]);
    let (list, current) = (NumberList::parse(session, numbers)?, position(session).map(|position| position.dispatch));
    let brief = [("", 1), ("Id", 4), ("Target Id", 0), ("Grid", 0), ("Workgroup", 0), ("Fence", 7)];
    let full = ["Address Spaces", "Kernel Descriptor", "Kernel Args", "Completion Signal"].map(|heading| (heading, 0));
    let shown = [&brief[..], if options.is_empty() { &[] } else { &full }].concat();
    let mut table = Table::new(&[&shown[..], &[("Kernel Function", 0)]].concat());
    let pointer = |address: Option<u64>| address.map_or("(nil)".to_owned(), |address| format!("{address:#018x}"));
    for dispatch in session.debugger.dispatches().iter().filter(|dispatch| list.selects(dispatch.id as u32)) {
        let sizes = |groups: Dim3| {
            let [x, y, z] = [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(dispatch.block[axis]));
            format!("[{x},{y},{z}]")
        };
        let mut row = vec![
            marker(current == Some(dispatch.id)),
            dispatch.id.to_string(),
            dispatch.target_id.clone(),
            sizes(dispatch.grid),
            sizes([1; 3]),
            dispatch.fence.into(),
            format!("Shared({}), Private({})", dispatch.shared_size, dispatch.private_size),
            pointer(dispatch.descriptor),
            pointer(dispatch.arguments),
            // No back end ends a dispatch through a signal in the program's memory.
            pointer(None),
        ];
        row.truncate(shown.len());
        row.push(kernel_name(session, dispatch.kernel));
        table.row(row);
    }
    print(session, &table, "dispatches", numbers)
}

/// Prints those of `properties` that match: each is an owner, the property's name and its value.
fn find(
    session: &Session,
    text: &str,
    nouns: &str,
    properties: impl Iterator<Item = (String, &'static str, String)>,
) -> Result {
    let regex = basic_regex(text)?;
    let matching = properties.filter(|(_, _, value)| regex.is_match(value));
    if matching.inspect(|(owner, property, value)| outln!(session, "{owner} has {property} '{value}'")).count() == 0 {
        outln!(session, "No {nouns} match '{text}'");
    }
    Ok(())
}

fn find_queues(session: &mut Session, text: &str) -> Result {
    let queues = session.debugger.queues().into_iter();
    find(session, text, "queues", queues.map(|queue| (format!("Queue {}", queue.id), "Target Id", queue.target_id)))
}

fn find_dispatches(session: &mut Session, text: &str) -> Result {
    let dispatches = session.debugger.dispatches();
    let properties = dispatches.iter().flat_map(|dispatch| {
        let values =
            [("Target Id", dispatch.target_id.clone()), ("Kernel Function", kernel_name(session, dispatch.kernel))];
        values.map(|(property, value)| (format!("Dispatch {}", dispatch.id), property, value))
    });
    find(session, text, "dispatches", properties)
}
