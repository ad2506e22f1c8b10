//! Finds the addresses that a [`LocationSpec`] names.

use lanedb_expr::{Evaluator, Expression, StaticContext};
use lanedb_symbols::{Matching, ObjectFile, Site, SourceLine};

use crate::breakpoint::{Form, Location, LocationSpec, THROW};
use crate::debugger::Debugger;
use crate::error::{Error, Result, Unresolved};
use crate::module::LoadedModule;

impl Debugger {
    /// The places in loaded code that `spec` names: at least one.
    pub fn locate(&self, spec: &LocationSpec) -> Result<Vec<Location>> {
        if let Form::Address(expression) = &spec.form {
            let address = self.evaluate(|evaluator| evaluator.address(&evaluator.evaluate(expression)?))?;
            return Ok(vec![self.location_at(address.offset)]);
        }
        let mut places: Vec<Location> = self.modules().iter().flat_map(|module| self.locate_in(module, spec)).collect();
        keep_nearest_line(spec, &mut places, |place| place);
        if places.is_empty() { Err(Error::Unresolved(self.why_unresolved(spec))) } else { Ok(places) }
    }

    /// As [`locate`](Debugger::locate), where an address may be the result of one of the program's functions.
    pub(super) fn locate_with_calls(&mut self, spec: &LocationSpec) -> Result<Vec<Location>> {
        let Form::Address(expression) = &spec.form else { return self.locate(spec) };
        let address = self.evaluate_mut(|evaluator| evaluator.address(&evaluator.evaluate(expression)?))?;
        Ok(vec![self.location_at(address.offset)])
    }

    /// The source line that `spec` names, whether or not it has code: for a function, where it is defined.
    pub fn source_of(&self, spec: &LocationSpec) -> Result<Option<SourceLine>> {
        let find = |object: &ObjectFile| match &spec.form {
            Form::Line { file: Some(file), line, .. } => {
                object.source_files_named(file).into_iter().next().map(|file| SourceLine { file, line: *line })
            }
            Form::Function { name, matching, file } => {
                let mut sources =
                    object.functions_named(name, *matching).into_iter().filter_map(|function| function.declared_at());
                sources.find(|source| file.as_ref().is_none_or(|file| source.file.matches(file)))
            }
            _ => None,
        };
        let loaded = self.modules().iter().find_map(|module| find(&module.symbols.object));
        let found = loaded.or_else(|| self.carried_code().iter().find_map(find));
        found.map_or_else(|| Ok(self.locate(spec)?.swap_remove(0).source), |source| Ok(Some(source)))
    }

    /// What is at a run-time address.
    pub fn location_at(&self, address: u64) -> Location {
        let Some(module) = self.module_at(address) else {
            return Location { address, module: None, function: None, source: None, target: self.host_id() };
        };
        let (object, address) = (&module.symbols.object, module.symbols.file_address(address));
        let functions = object.functions_at(address);
        let shown = functions.iter().position(|function| !self.settings.skips(function)).unwrap_or(0);
        let source = match shown.checked_sub(1) {
            Some(inner) => functions[inner].call_site(),
            None => object
                .line_at(address)
                .filter(|row| row.line != 0)
                .map(|row| SourceLine { file: row.file, line: row.line }),
        };
        Location::of_site(module, Site { address, function: functions.get(shown).cloned(), source })
    }

    /// Ties an address that came from a register, a local, a call or a convenience variable to its place in its module.
    pub(super) fn pin(&self, spec: &mut LocationSpec, place: &Location) {
        if let (Form::Address(expression), Some(module)) = (&spec.form, self.module_at(place.address))
            && (expression.text().contains('$')
                || expression.has_effects()
                || self.evaluate(|evaluator| evaluator.uses_frame(expression)))
        {
            spec.form =
                Form::Pinned { module: module.name.clone(), address: module.symbols.file_address(place.address) };
        }
    }

    pub(super) fn locate_in(&self, module: &LoadedModule, spec: &LocationSpec) -> Vec<Location> {
        let object = &module.symbols.object;
        let at = |address: Option<u64>| address.map(|address| self.location_at(address)).into_iter().collect();
        let sites = match &spec.form {
            Form::Function { file: Some(first), name, matching }
                if !first.contains(['.', '/']) && object.source_files_named(first).is_empty() =>
            {
                object.label_sites(first, *matching, None, name)
            }
            Form::Function { file, name, matching } => object.function_sites(name, *matching, file.as_deref()),
            Form::Label { file, function, label } => {
                object.label_sites(function, Matching::Wild, file.as_deref(), label)
            }
            Form::Throws(_) => object.function_sites(THROW, Matching::Qualified, None),
            Form::ApiErrors => self
                .error_hooks()
                .flat_map(|hook| object.function_sites(hook.function, Matching::Qualified, None))
                .collect(),
            Form::Launches(name) => object.kernel_sites(name.as_deref()),
            Form::Line { file: None, .. } | Form::Nans | Form::Incidents(_) => Vec::new(),
            Form::Line { file: Some(file), line, .. } => {
                let found = object.line_sites(file, *line);
                // The line of a device lambda is inside a host function, and has no code there.
                let is_devices = || self.carried_by(module).iter().any(|code| code.line_sites(file, *line).exact);
                if module.has_whole_files() || found.exact || (found.inside_function && !is_devices()) {
                    found.sites
                } else {
                    Vec::new()
                }
            }
            Form::Address(expression) => return at(self.address_in(module, expression)),
            Form::Pinned { module: name, address } => {
                return at((*name == module.name).then(|| module.symbols.address(*address)));
            }
        };
        sites
            .into_iter()
            .map(|site| Location::of_site(module, site))
            .chain(self.locate_interpreted(module, spec))
            .collect()
    }

    /// The value of `expression` by the names of `module`, if that is an address of its code.
    fn address_in(&self, module: &LoadedModule, expression: &Expression) -> Option<u64> {
        let context = StaticContext { modules: vec![module.symbols.clone()], place: None };
        let evaluator = Evaluator::new(&context, &self.store);
        let address = evaluator.address(&evaluator.evaluate(expression).ok()?).ok()?.offset;
        let in_file = module.symbols.file_address(address);
        module.symbols.object.code_ranges().iter().any(|range| range.contains(&in_file)).then_some(address)
    }

    fn why_unresolved(&self, spec: &LocationSpec) -> Unresolved {
        let objects = || self.modules().iter().map(|module| &module.symbols.object);
        let is_unknown = |file: &str| objects().all(|object| object.source_files_named(file).is_empty());
        match spec.form.clone() {
            Form::Line { file: None, .. }
            | Form::Address(_)
            | Form::Pinned { .. }
            | Form::Launches(_)
            | Form::Throws(_)
            | Form::ApiErrors
            | Form::Incidents(_)
            | Form::Nans => Unresolved::Symbols,
            _ if self.modules().is_empty() => Unresolved::Symbols,
            Form::Label { function, label, .. } => Unresolved::Label(label, function),
            Form::Function { file: Some(first), name, matching }
                if objects().any(|object| !object.functions_named(&first, matching).is_empty()) =>
            {
                Unresolved::Label(name, first)
            }
            Form::Line { file: Some(file), .. } | Form::Function { file: Some(file), .. } if is_unknown(&file) => {
                if objects().any(|object| object.has_debug_info()) {
                    Unresolved::File(file)
                } else {
                    Unresolved::Symbols
                }
            }
            Form::Line { file, line, named_file } => Unresolved::Line(line, file.filter(|_| named_file)),
            Form::Function { file, name, .. } => Unresolved::Function(name, file),
        }
    }
}

/// Each module slides a line to its own next code. A line in a device lambda has exact code in one module, and must
/// not also stop at the next line of the host function around it.
pub(super) fn keep_nearest_line<T>(spec: &LocationSpec, items: &mut Vec<T>, place: impl Fn(&T) -> &Location) {
    // What has been compiled is no longer interpreted.
    if items.iter().any(|item| place(item).interpreted_line().is_none() && place(item).source.is_some()) {
        items.retain(|item| place(item).interpreted_line().is_none());
    }
    if spec.as_line().is_some() {
        let line = |item: &T| place(item).source.as_ref().map(|source| source.line);
        let nearest = items.iter().filter_map(line).min();
        items.retain(|item| line(item) == nearest);
    }
}
