//! A test, and the ways to start it.

use super::command::Command;
use super::rule::Rule;
use crate::subject::{Dataset, Job};

pub(super) const NO_REBUILD: &str = "--no-rebuild";

/// One way to start a test, and to tell whether it passed.
#[derive(Clone, Debug)]
pub struct Start {
    pub dataset: Dataset,
    /// Without one, the subject's own command gets the data set's arguments.
    pub command: Option<Command>,
    pub rule: Rule,
    /// Whether it is one case of a framework's program.
    pub is_case: bool,
}

/// A test, or a group of them that can also run as one.
pub struct Test {
    /// The name is the one that its runner or its framework prints.
    pub name: String,
    /// The quickest comes first. A test that needs others to run before it has none.
    pub starts: Vec<Start>,
    pub parts: Vec<Test>,
}

impl Start {
    /// The subject's own command, on one data set.
    pub fn whole(dataset: &Dataset) -> Self {
        Self {
            dataset: dataset.clone(),
            command: None,
            rule: Rule::status(dataset.expect_exit),
            is_case: false,
        }
    }

    /// Whether its runner is told not to build first.
    pub fn skips_build(&self) -> bool {
        self.dataset.arguments.iter().any(|word| word == NO_REBUILD)
    }

    pub fn job(&self, limits: crate::run::Limits) -> Job<'_> {
        Job { command: self.command.as_ref(), ..Job::new(&self.dataset, limits) }
    }

    pub(super) fn running(&self, command: Command, rule: Rule) -> Self {
        Self { dataset: self.dataset.clone(), command: Some(command), rule, is_case: false }
    }

    pub(super) fn with(&self, more: &[&str]) -> Self {
        let mut start = Self { is_case: true, ..self.clone() };
        match &mut start.command {
            Some(command) => *command = command.with(more),
            None => start.dataset.arguments.extend(more.iter().map(Into::into)),
        }
        start
    }
}
