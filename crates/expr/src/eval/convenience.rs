//! Names that start with `$`.

use lanedb_machine::{Address, Space};
use lanedb_symbols::Type;

use super::Evaluator;
use crate::error::refuse;
use crate::value::Storage;
use crate::{LanePosition, NamedValue, Result, Value};

type Reader = fn(LanePosition) -> Value;

/// ROCgdb's variables for where a lane is.
const POSITION_VARIABLES: [(&str, Reader); 9] = [
    ("_lane", |at| Value::int(at.lane as i32)),
    ("_lane_count", |at| Value::int(at.used_lanes as i32)),
    ("_agent", |at| Value::int(at.wave.agent as i32)),
    ("_queue", |at| Value::int(at.wave.queue as i32)),
    ("_dispatch", |at| Value::long(at.wave.dispatch as i64)),
    ("_dispatch_pos", dispatch_position),
    ("_wave_id", dispatch_position),
    ("_thread_workgroup_pos", |at| Value::string(at.wave.wave.to_string())),
    ("_lane_workgroup_pos", |at| {
        let [x, y, z] = at.wave.work_item(at.lane);
        Value::string(format!("[{x},{y},{z}]"))
    }),
];

pub(super) fn tells_position(name: &str) -> bool {
    POSITION_VARIABLES.iter().any(|(other, _)| *other == name)
}

fn dispatch_position(at: LanePosition) -> Value {
    let [x, y, z] = at.wave.group;
    Value::string(format!("({x},{y},{z})/{}", at.wave.wave))
}

impl Evaluator<'_> {
    /// The convenience variables that the user has set, and those that tell where the lane is.
    pub fn convenience_variables(&self) -> Vec<NamedValue> {
        let set = self.store.variables().into_iter().map(|(name, _)| name);
        let names = set.chain(POSITION_VARIABLES.map(|(name, _)| name.to_owned()));
        names.map(|name| NamedValue { value: self.dollar(&name), name }).collect()
    }

    pub(super) fn dollar(&self, name: &str) -> Result<Value> {
        if let Some(register) = self.register_named(name) {
            return self.register(&register);
        }
        if matches!(name, "pc" | "sp" | "fp") && self.context.architecture().is_none() {
            refuse!("No registers.");
        }
        if let Some(value) =
            self.position_variable(name).or_else(|| (name == "_dynamic_shared").then(|| self.dynamic_shared())?)
        {
            return Ok(value);
        }
        let value = self.context.variable(name).or_else(|| self.store.get(name)).unwrap_or_else(Value::void);
        Ok(value.detached().stored_in(Storage::Convenience { name: name.to_owned(), offset: None }))
    }

    fn position_variable(&self, name: &str) -> Option<Value> {
        let (_, read) = POSITION_VARIABLES.into_iter().find(|(other, _)| *other == name)?;
        Some(match (self.context.lane(), name) {
            (Some(position), _) => read(position),
            (None, "_lane" | "_lane_count" | "_agent" | "_queue" | "_dispatch") => Value::int(0),
            (None, "_wave_id") => Value::void(),
            (None, _) => Value::string(""),
        })
    }

    /// A pointer to the kernel's `extern __shared__` array, which compilers leave out of the debug information.
    fn dynamic_shared(&self) -> Option<Value> {
        let kernel = self.context.lane()?.wave.kernel;
        let module = self.modules().iter().find(|module| module.contains(kernel))?;
        let offset = module.object.dynamic_shared_offset(module.file_address(kernel))?;
        Some(Value::pointer(&Type::void(), Address::new(Space::Local, offset)))
    }

    pub(super) fn set_convenience(&self, name: &str, source: &Value) -> Result<Value> {
        let value = self.fetch(source)?.detached();
        if !self.types_only.get() {
            self.store.set(name, value.clone());
        }
        Ok(value)
    }
}
