//! The session, as scripts see it.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use lanedb_engine::{BreakpointRequest, Debugger, LocationSpec, WatchKind};
use lanedb_python::{Error, Host, Result, ScriptCommand, SettingValue};
use lanedb_symbols::SourceFile;

use crate::commands::breakpoints::{set_breakpoint, watch_with};
use crate::commands::list::parse_location;
use crate::interpreter::{Action, Mode, OFF_ON, Session, split_command_word};
use crate::output::out;

impl Host for Session {
    fn debugger(&mut self) -> &mut Debugger {
        &mut self.debugger
    }

    fn print_options(&self) -> &lanedb_render::Options {
        &self.options.print
    }

    fn write(&self, text: &str, is_error: bool) {
        if is_error { self.output.error(text.strip_suffix('\n').unwrap_or(text)) } else { out!(self, "{text}") }
    }

    fn read_line(&mut self, prompt: &str) -> Result<Option<String>> {
        Ok(self.frontend.clone().read_line(self, prompt)?)
    }

    fn check_interrupt(&self) -> Result {
        Ok(self.frontend.check_interrupt()?)
    }

    fn child_streams(&self) -> Result<Option<[OwnedFd; 3]>> {
        Ok(self.frontend.child_streams()?)
    }

    fn execute(&mut self, lines: &str, typed: bool, captured: bool) -> Result<Option<String>> {
        let run = |session: &mut Session| match typed && !lines.contains('\n') {
            true => session.execute_fully(lines),
            false => session.run_text(lines),
        };
        if !captured {
            return Ok(run(self).map(|()| None)?);
        }
        let styled = std::mem::take(&mut self.output.styled);
        let (outcome, text) = self.capture(run);
        self.output.styled = styled;
        Ok(outcome.map(|()| Some(text))?)
    }

    fn setting(&mut self, name: &str) -> Result<SettingValue> {
        let line = format!("show {name}");
        let found = self.commands.find(&line).map(|(node, rest)| (node.action, node.name.clone(), rest));
        match found {
            Ok((Some(Action::Show(setting)), _, "")) if setting.choices() == OFF_ON => {
                Ok(SettingValue::Switch(setting.get(self) == "on"))
            }
            Ok((Some(Action::Show(setting)), _, "")) => Ok(SettingValue::Text(setting.get(self))),
            Ok((Some(Action::Script), name, "")) => Ok(SettingValue::Scripts(name)),
            Ok((_, name, "")) if name == "show args" => {
                Ok(SettingValue::Text(self.debugger.settings.arguments.clone()))
            }
            Ok((_, name, "")) if name == "show directories" => {
                let chosen: String =
                    self.sources.directories.iter().map(|folder| format!("{}:", folder.display())).collect();
                Ok(SettingValue::Text(chosen + "$cdir:$cwd"))
            }
            Err(error) if error.to_string().starts_with("Ambiguous") => {
                Err(Error::Message(format!("Parameter `{name}' is ambiguous.")))
            }
            _ => Err(Error::Message(format!("Could not find parameter `{name}'."))),
        }
    }

    fn define(&mut self, command: ScriptCommand) -> Result<String> {
        let (prefix, word) = command.name.trim().rsplit_once(char::is_whitespace).unwrap_or(("", command.name.trim()));
        let (node, rest) = self.commands.descend(prefix);
        if word.is_empty() || split_command_word(word).0 != word {
            return Err(Error::Message("No command name found.".to_owned()));
        }
        if !rest.is_empty() {
            return Err(Error::Message(format!("Could not find command prefix {prefix}.")));
        }
        let name = format!("{} {word}", node.name).trim_start().to_owned();
        self.commands.define(&name, Action::Script);
        self.scripts.script_commands.insert(name.clone(), command);
        Ok(name)
    }

    fn dont_repeat(&mut self) {
        self.repeated.clear();
    }

    fn set_breakpoint(&mut self, command: &str, arguments: &str, temporary: bool, internal: bool) -> Result {
        let request = BreakpointRequest { temporary, internal, ..BreakpointRequest::default() };
        // A script can't be asked whether it wants a pending one.
        let pending = std::mem::replace(&mut self.options.pending_breakpoints, Mode::On);
        let set = |session: &mut Session| match command {
            "watch" => watch_with(session, arguments, WatchKind::Write, request),
            "rwatch" => watch_with(session, arguments, WatchKind::Read, request),
            "awatch" => watch_with(session, arguments, WatchKind::Access, request),
            _ => set_breakpoint(session, arguments, request),
        };
        let outcome = if internal { self.capture(set).0 } else { set(self) };
        self.options.pending_breakpoints = pending;
        Ok(outcome?)
    }

    fn parse_location(&self, text: &str) -> Result<LocationSpec> {
        Ok(parse_location(self, text)?)
    }

    fn find_source(&self, file: &SourceFile) -> Option<PathBuf> {
        self.sources.find(file)
    }
}
