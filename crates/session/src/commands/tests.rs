use super::*;

fn named(line: &str) -> (String, &str) {
    let table = table();
    let (node, rest) = table.find(line).unwrap_or_else(|error| panic!("{line}: {error}"));
    (node.name.clone(), rest)
}

fn message(line: &str) -> String {
    table().find(line).err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn abbreviations_and_aliases_find_their_commands() {
    assert_eq!(named("c&"), ("continue".to_owned(), "&"));
    assert_eq!(named("i b 2"), ("info breakpoints".to_owned(), "2"));
    assert_eq!(named("tb main"), ("tbreak".to_owned(), "main"));
    assert_eq!(
        ["cl", "do", "rev", "delete d"].map(|line| named(line).0),
        ["clear", "down", "reverse-search", "undisplay"]
    );
    assert_eq!(named("whe 3"), ("backtrace".to_owned(), "3"));
    assert_eq!(named("set scheduler on"), ("set scheduler-locking".to_owned(), "on"));
    assert_eq!(named("thread apply all bt"), ("thread apply".to_owned(), "all bt"));
}

#[test]
fn unknown_commands_are_explained() {
    assert_eq!(message("braek x"), "Undefined command: \"braek\".  Try \"help\".\nDid you mean \"break\"?");
    assert_eq!(message("info qqq"), "Undefined info command: \"qqq\".  Try \"help info\".");
    assert_eq!(message("checkp"), "lanedb does not have GDB's \"checkpoint\" command.");
    assert_eq!(message("info so"), "Ambiguous info command \"so\": source, sources.");
    assert!(message("de").starts_with("Ambiguous command \"de\": define, "));
}

#[test]
fn every_command_is_documented_and_reachable() {
    for command in FAMILIES.iter().flat_map(|family| family.commands) {
        assert!(command.summary.ends_with('.'), "{} has no summary", command.name);
        for name in command.aliases.iter().chain([&command.name]) {
            assert_eq!(named(name), (command.name.to_owned(), ""));
        }
    }
}
