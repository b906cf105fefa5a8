//! Algorithms and their commands, gathered into one program.

use crate::batch::Shard;
use crate::commands::Generic;
use crate::failure::exit_with;
use crate::table_job::{TableCommand, TableJob};
use crate::{Command, CommonFlags, Outcome, compare};
use clap::{ArgMatches, Args, FromArgMatches, Subcommand};
use scicube_core::Registry;
use std::ffi::OsString;
use std::process::ExitCode;

struct Listed {
    name: &'static str,
    define: fn(clap::Command) -> clap::Command,
    run: fn(&ArgMatches, CommonFlags) -> Outcome,
}

/// What a plugin offers, or a whole binary: algorithms, and commands beside the generic ones.
#[derive(Default)]
pub struct Program {
    registry: Registry,
    commands: Vec<Listed>,
    identity: Option<clap::Command>,
}

impl From<Registry> for Program {
    fn from(registry: Registry) -> Self {
        Self {
            registry,
            ..Self::default()
        }
    }
}

fn parsed<T: FromArgMatches>(matches: &ArgMatches) -> T {
    T::from_arg_matches(matches).unwrap_or_else(|error| error.exit())
}

impl Program {
    /// With a subcommand of this name.
    pub fn with_command<C: Command>(mut self, name: &'static str) -> Self {
        self.commands.push(Listed {
            name,
            define: C::augment_args,
            run: |matches, flags| parsed::<C>(matches).run(flags),
        });
        self
    }

    /// With the algorithm, and a subcommand of its name that runs it on each of any number of tables.
    pub fn with_table_job<A: TableJob>(mut self) -> Self {
        self.registry = self.registry.with::<A>();
        self.with_command::<TableCommand<A>>(A::NAME)
    }

    /// With all that `other` offers.
    pub fn and(mut self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.registry = self.registry.and(other.registry);
        self.commands.extend(other.commands);
        self
    }

    /// With the name, the version and the line that `--help` and `--version` show.
    pub fn named(self, name: &'static str, version: &'static str, about: &'static str) -> Self {
        Self {
            identity: Some(clap::Command::new(name).version(version).about(about)),
            ..self
        }
    }

    /// The algorithms.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Every command and flag.
    pub fn definition(&self) -> clap::Command {
        let program = self.identity.clone().unwrap_or_else(|| {
            clap::Command::new("scicube")
                .about("Runs, checks and times algorithms on CPU, CUDA and wgpu")
        });
        let about = program.get_about().cloned().unwrap_or_default();
        let own = self.commands.iter().map(|listed| {
            (listed.define)(clap::Command::new(listed.name)).allow_negative_numbers(true)
        });
        CommonFlags::augment_args(Generic::augment_subcommands(program.subcommands(own)))
            .about(about)
            .subcommand_required(true)
            .arg_required_else_help(true)
    }

    /// Runs the command that `arguments` name, the program's own name first. It is for an entry
    /// point: it takes over Ctrl-C, and ends the process on bad usage.
    pub fn run(&self, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
        let matches = self.definition().get_matches_from(arguments);
        let mut flags = parsed::<CommonFlags>(&matches);
        flags.turn = Shard::in_command(&matches).map_or(0, Shard::index);
        let own = (self.commands.iter())
            .find_map(|listed| Some((listed, matches.subcommand_matches(listed.name)?)));
        let command = |flags| match own {
            Some((listed, matches)) => (listed.run)(matches, flags),
            None => parsed::<Generic>(&matches).run(&self.registry, flags, &mut self.definition()),
        };
        exit_with(|| {
            if !flags.compare_precisions {
                return command(flags);
            }
            let precisions = match own {
                Some(_) => compare::usual_precisions(),
                None => parsed::<Generic>(&matches).precisions(&self.registry)?,
            };
            compare::run(flags, precisions, command)
        })
    }
}

/// Runs a [`Program`], or the generic commands of a [`Registry`], on the process's arguments.
pub fn main(program: impl Into<Program>) -> ExitCode {
    program.into().run(std::env::args_os())
}
