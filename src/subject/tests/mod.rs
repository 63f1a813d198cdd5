//! The tests behind a run command, so that each can be started by itself.
//!
//! They form a tree: the command, the tests that its runner lists, and the cases of a program that was
//! written with a framework. What is not recognised stays one test.

mod automake;
mod code;
pub(super) mod command;
mod ctest;
mod frameworks;
mod invocation;
mod meson;
mod questions;
mod rule;
mod start;

pub use start::{Start, Test};

use super::{Dataset, Program, Subject};
use crate::failure::Result;
use invocation::Invocation;

impl Subject {
    /// A shell command that builds the programs which the run command would build for itself.
    pub fn test_preparation(&self) -> Option<String> {
        let invocation = Invocation::parse(self.recipe.run.as_deref()?)?;
        meson::preparation(&invocation).or_else(|| automake::preparation(&invocation, &self.root))
    }
}

impl Program<'_> {
    /// The way to run a whole data set again. Meson would link its programs anew against a library that
    /// stands in for the build's own, and so is told not to build, once a run has shown that it need not.
    pub fn whole_again(&self, dataset: &Dataset) -> Start {
        let invocation = self.harness.subject.recipe.run.as_deref().and_then(Invocation::parse);
        let is_mesons =
            invocation.is_some_and(|call| call.program() == "meson" && meson::preparation(&call).is_some());
        let mut start = Start::whole(dataset);
        start
            .dataset
            .arguments
            .extend((is_mesons && !self.builds_when_run()).then(|| start::NO_REBUILD.into()));
        start
    }

    /// The way to run a whole data set for the first time. A restored build has shown that it need not build.
    pub fn whole_first(&self, dataset: &Dataset) -> Start {
        if self.is_restored() { self.whole_again(dataset) } else { Start::whole(dataset) }
    }

    /// Lists the tests of one data set. There are none if it cannot be divided.
    pub fn tests(&self, dataset: &Dataset) -> Result<Vec<Test>> {
        let whole = Start::whole(dataset);
        let Some(run) = &self.harness.subject.recipe.run else {
            return frameworks::cases(self, &whole, &self.program_file(), &dataset.arguments);
        };
        let Some(mut invocation) = Invocation::parse(run).filter(|_| dataset.expect_exit == 0) else {
            return Ok(Vec::new());
        };
        invocation.words.extend(dataset.arguments.iter().map(|word| word.to_string_lossy().into()));
        for runner in [ctest::tests, meson::tests, automake::tests] {
            let Some(mut tests) = runner(self, &whole, &invocation)? else { continue };
            for test in &mut tests {
                let Some(start @ Start { command: Some(command), .. }) = test.starts.first() else {
                    continue;
                };
                if start.rule.is_plain() {
                    test.parts =
                        frameworks::cases(self, start, &self.program_of(command), &command.words[1..])?;
                }
            }
            return Ok(tests);
        }
        let command = invocation.command();
        frameworks::cases(self, &whole, &self.program_of(&command), &command.words[1..])
    }
}
