//! The tests that CTest would run.

use super::command::Command;
use super::invocation::Invocation;
use super::rule::Rule;
use super::start::{Start, Test};
use crate::failure::Result;
use crate::subject::Program;
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

/// With these, CTest does more than to run each test once.
const BEYOND_TESTS: [&str; 8] =
    ["-T", "-D", "-M", "-S", "-I", "--test-action", "--build-and-test", "--script"];

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

fn command_of(program: &Program, invocation: &Invocation) -> Option<Command> {
    if invocation.program() == "ctest" {
        let is_plain = !invocation.words.iter().any(|word| BEYOND_TESTS.contains(&&**word));
        return is_plain.then(|| invocation.command());
    }
    let goal = invocation.goal().filter(|goal| goal.target == "test")?;
    let is_cmakes = program.has_file(&goal.folder.join("CTestTestfile.cmake"));
    is_cmakes.then(|| invocation.command_in(&goal.folder).instead(["ctest"]))
}

pub fn tests(program: &Program, whole: &Start, invocation: &Invocation) -> Result<Option<Vec<Test>>> {
    let Some(ctest) = command_of(program, invocation) else { return Ok(None) };
    let answer = program.ask(&whole.running(ctest.with(["--show-only=json-v1"]), Rule::default()))?;
    Ok(answer.and_then(|answer| read(&answer, whole, &ctest)))
}

fn read(answer: &str, whole: &Start, ctest: &Command) -> Option<Vec<Test>> {
    // It may say first that it changes its folder.
    let document = &answer[answer.find("{\n").or(answer.find('{'))?..];
    let Listing { tests } = serde_json::Deserializer::from_str(document).into_iter().next()?.ok()?;
    let test = |listed: &Listed| {
        let by_runner =
            ctest.with(["--output-on-failure", "-R", &format!("^{}$", regex::escape(&listed.name))]);
        let direct = listed.direct(ctest).map(|(command, rule)| whole.running(command, rule));
        let starts = direct.into_iter().chain([whole.running(by_runner, Rule::default())]);
        let is_dependent = listed.value("DEPENDS").is_some();
        Test {
            name: listed.name.clone(),
            starts: starts.filter(|_| !is_dependent).collect(),
            parts: Vec::new(),
        }
    };
    Some(tests.iter().filter(|listed| !listed.is("DISABLED")).map(test).collect())
}

impl Listed {
    fn value(&self, name: &str) -> Option<&Value> {
        self.properties.iter().find(|property| property.name == name).map(|property| &property.value)
    }

    fn is(&self, name: &str) -> bool {
        self.value(name) == Some(&Value::Bool(true))
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.value(name).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// `None` if only CTest can start it rightly.
    fn direct(&self, ctest: &Command) -> Option<(Command, Rule)> {
        let needs_runner = ["FIXTURES_REQUIRED", "ENVIRONMENT_MODIFICATION", "RESOURCE_GROUPS"];
        if self.command.is_empty() || needs_runner.iter().any(|name| self.value(name).is_some()) {
            return None;
        }
        let patterns = |name| -> Option<Vec<_>> {
            self.list(name).map(|pattern| Regex::new(&format!("(?s-u){pattern}")).ok()).collect()
        };
        let mut rule = Rule::default();
        rule.required = patterns("PASS_REGULAR_EXPRESSION")?;
        rule.forbidden = patterns("FAIL_REGULAR_EXPRESSION")?;
        rule.skipping = patterns("SKIP_REGULAR_EXPRESSION")?;
        rule.skip_status = self.value("SKIP_RETURN_CODE").and_then(Value::as_i64).map(|status| status as i32);
        rule.must_fail = self.is("WILL_FAIL");
        let mut command = ctest.instead(&self.command);
        command.folder = self.value("WORKING_DIRECTORY")?.as_str()?.into();
        let variables = self.list("ENVIRONMENT").filter_map(|setting| setting.split_once('='));
        command.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
        Some((command, rule))
    }
}
