//! A graph as text for Graphviz.

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use crate::ffi::Text;
use crate::runtime::{Callback, Gpu, Handle, Side, Work, with};
use crate::status::{Error, Result};

/// The letter for an array, device memory or the host's.
fn letter(gpu: &Gpu, side: Side) -> char {
    match (side.given, gpu.allocation(side.address)) {
        (Some([array, ..]), _) if array != 0 => 'A',
        (_, Some(allocation)) if !allocation.is_host() => 'D',
        _ => 'H',
    }
}

/// What a node is, in ROCm's words, and its parameters.
fn describe(gpu: &Gpu, work: &Work) -> (String, String) {
    let (title, details) = match work {
        Work::Kernel(work) => {
            let details = format!("grid {:?}, block {:?}, {} shared bytes", work.grid, work.block, work.shared_size);
            return (format!("KERNEL {}", work.kernel.name.to_string_lossy()), details);
        }
        Work::Copy(copy) => {
            let details = format!("{:?} from {:#x} to {:#x}", copy.extent, copy.from.address, copy.to.address);
            return (format!("MEMCPY {}to{}", letter(gpu, copy.from), letter(gpu, copy.to)), details);
        }
        Work::Fill(fill) => ("MEMSET", format!("{:?} at {:#x} with {:#x}", fill.extent, fill.to.address, fill.value)),
        Work::Write(address, _) => ("MEMSET", format!("at {address:#x}")),
        Work::WaitValue(_) | Work::Batch(_) => ("BATCH_MEM_OP", String::new()),
        Work::Host(Callback::Host { data, .. } | Callback::Stream { data, .. }) => ("HOST", format!("with {data:#x}")),
        Work::Empty => ("EMPTY", String::new()),
        Work::Child(child) => ("GRAPH", format!("graph_{child:x}")),
        Work::WaitEvent(event) => ("EVENT_WAIT", format!("{event:#x}")),
        Work::RecordEvent(event) => ("EVENT_RECORD", format!("{event:#x}")),
        Work::Allocate(address) => ("MEM_ALLOC", format!("{address:#x}")),
        Work::Free(address) => ("MEM_FREE", format!("{address:#x}")),
    };
    (title.to_owned(), details)
}

/// A cluster for the graph, and one for each graph inside it.
fn dot(gpu: &Gpu, graph: Handle, has_details: bool) -> Result<String> {
    let (mut text, mut graphs) = (String::from("digraph dot {\n"), vec![graph]);
    while let Some(graph) = graphs.pop() {
        let _ = writeln!(text, "subgraph cluster_{graph:x} {{\n  label=\"graph_{graph:x}\";");
        for &node in gpu.nodes(graph)? {
            let work = &gpu.node(node)?.work;
            if let &Work::Child(child) = work {
                graphs.push(child);
            }
            let (title, details) = describe(gpu, work);
            let label = if has_details { format!("{title}\n{details}") } else { title };
            let _ = writeln!(text, "  node_{node:x} [label={:?}];", label.trim_end());
        }
        text.extend(gpu.edges(graph)?.into_iter().map(|(from, to)| format!("  node_{from:x} -> node_{to:x};\n")));
        text += "}\n";
    }
    Ok(text + "}\n")
}

exports! {
    /// Any flag asks for the parameters of every node.
    fn hipGraphDebugDotPrint(graph: Handle, path: Text, flags: u32) {
        let text = with(|gpu| dot(gpu, graph, flags != 0))?;
        std::fs::write(OsStr::from_bytes(path.get()?.to_bytes()), text).map_err(|_| Error::OperatingSystem)
    }
}
