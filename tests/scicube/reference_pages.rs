//! `docs/commands.md` is made from the commands' own definitions, so a change to a flag or a default
//! shows there. `SCICUBE_WRITE_DOCS=1` rewrites it.

use clap::{Arg, Command};
use std::fmt::Write;

const OPENING: &str = "# Commands

This page is made from the definitions behind `--help`. The pages on [each job](../README.md#the-tools) explain the methods.
";

fn row(flag: &Arg) -> String {
    let values = flag
        .get_value_names()
        .unwrap_or_default()
        .iter()
        .map(ToString::to_string);
    let mut value = Vec::from_iter(values).join(" ");
    let takes_value = flag.get_action().takes_values();
    let choices = Vec::from_iter(
        flag.get_possible_values()
            .iter()
            .map(|own| own.get_name().to_owned()),
    );
    if !choices.is_empty() {
        value = choices.join("|");
    }
    let name = match flag.get_long() {
        Some(long) if takes_value => format!("--{long} {value}"),
        Some(long) => format!("--{long}"),
        None => value,
    };
    let mut help = flag.get_help().expect("every flag has help").to_string();
    if let Some(default) = flag.get_default_values().first().filter(|_| takes_value) {
        write!(help, " [default: {}]", default.display()).unwrap();
    }
    for alias in flag.get_all_aliases().unwrap_or_default() {
        write!(help, " [or `--{alias}`]").unwrap();
    }
    format!(
        "| `{}` | {} |\n",
        name.replace('|', "\\|"),
        help.replace('|', "\\|")
    )
}

fn table<'a>(flags: impl Iterator<Item = &'a Arg>) -> String {
    let rows = String::from_iter(flags.map(row));
    if rows.is_empty() {
        rows
    } else {
        format!("\n| argument | meaning |\n|---|---|\n{rows}")
    }
}

fn section(name: &str, command: &Command, page: &mut String) {
    if !command.has_subcommands() {
        let is_own =
            |flag: &&Arg| !(flag.is_global_set() || flag.is_hide_set() || flag.get_id() == "help");
        let about = command.get_about().expect("every command has help");
        write!(
            page,
            "\n## `{name}`\n\n{about}.\n{}",
            table(command.get_arguments().filter(is_own))
        )
        .unwrap();
    }
    for inner in command
        .get_subcommands()
        .filter(|own| own.get_name() != "help")
    {
        section(&format!("{name} {}", inner.get_name()), inner, page);
    }
}

#[test]
fn the_page_of_commands_is_current() {
    let mut program = scicube::program().definition();
    program.build();
    let common = table(program.get_arguments().filter(|flag| flag.is_global_set()));
    let mut page = format!("{OPENING}\n## Every command\n{common}");
    section("scicube", &program, &mut page);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
    if std::env::var_os("SCICUBE_WRITE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|kept| kept == page);
    assert!(is_current, "run this test with SCICUBE_WRITE_DOCS=1");
}

/// clap checks this itself only in a debug build.
#[test]
fn no_command_has_two_flags_of_one_name() {
    fn check(command: &Command) {
        let mut seen = std::collections::HashSet::new();
        for flag in command.get_arguments() {
            assert!(
                seen.insert(format!("id {}", flag.get_id())),
                "{}",
                flag.get_id()
            );
            for name in flag
                .get_all_aliases()
                .unwrap_or_default()
                .into_iter()
                .chain(flag.get_long())
            {
                assert!(
                    seen.insert(name.to_owned()),
                    "--{name} in {}",
                    command.get_name()
                );
            }
        }
        command.get_subcommands().for_each(check);
    }

    let mut program = scicube::program().definition();
    program.build();
    check(&program);
}
