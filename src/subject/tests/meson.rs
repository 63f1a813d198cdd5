//! The tests that Meson would run.

use super::invocation::Invocation;
use super::rule::Rule;
use super::start::{Start, Test};
use crate::failure::Result;
use crate::subject::Program;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

const LISTING: &str = "meson-info/intro-tests.json";
/// These change neither which tests run nor how.
const HARMLESS: [&str; 7] =
    ["--print-errorlogs", "--no-rebuild", "-v", "--verbose", "-q", "--quiet", "--no-stdsplit"];
const SKIPPED: i32 = 77;

#[derive(Deserialize)]
struct Listed {
    name: String,
    cmd: Vec<String>,
    env: BTreeMap<String, String>,
    workdir: Option<PathBuf>,
    protocol: Option<String>,
}

/// A call of `meson test`, or of what stands for it.
struct Call<'a> {
    folder: PathBuf,
    /// The names and the suites that it is limited to.
    choice: Vec<&'a str>,
}

fn call(invocation: &Invocation) -> Option<Call<'_>> {
    if invocation.program() == "ninja" {
        let goal = invocation.goal().filter(|goal| goal.target == "test")?;
        return Some(Call { folder: goal.folder, choice: Vec::new() });
    }
    let mut words = invocation.words[1..].iter().map(String::as_str);
    let mut call = Call { folder: invocation.folder.clone(), choice: Vec::new() };
    words.next().filter(|&word| invocation.program() == "meson" && word == "test")?;
    while let Some(word) = words.next() {
        match word {
            "-C" => call.folder.push(words.next()?),
            "--num-processes" | "-j" | "-t" | "--timeout-multiplier" => _ = words.next(),
            "--suite" | "--no-suite" => call.choice.extend([word, words.next()?]),
            _ if HARMLESS.contains(&word) => {}
            _ if word.starts_with("--suite=") || !word.starts_with('-') => call.choice.push(word),
            _ => return None,
        }
    }
    Some(call)
}

pub fn preparation(invocation: &Invocation) -> Option<String> {
    let folder = PathBuf::from(".").join(call(invocation)?.folder);
    let folder = shlex::try_quote(folder.to_str()?).ok()?;
    Some(format!("test -f {folder}/{LISTING} && ninja -C {folder} meson-test-prereq"))
}

pub fn tests(program: &Program, whole: &Start, invocation: &Invocation) -> Result<Option<Vec<Test>>> {
    let Some(Call { folder, choice }) = call(invocation) else { return Ok(None) };
    let meson = invocation.command_in(&folder).instead(["meson", "test", "--no-rebuild"]);
    let ask = |command| program.ask(&whole.running(command, Rule::default()));
    let listing = ask(meson.instead(["cat", LISTING]))?.unwrap_or_default();
    let Ok(mut listed) = serde_json::from_str::<Vec<Listed>>(&listing) else { return Ok(None) };
    if !choice.is_empty() {
        let chosen = ask(meson.with(["--list"]).with(choice))?.unwrap_or_default();
        listed.retain(|test| chosen.lines().any(|line| line.rsplit(" / ").next() == Some(&test.name)));
    }
    // A default setup may wrap each test, as in a memory checker, and the listing does not show it.
    let script = program.read(&program.tree().join("meson.build")).unwrap_or_default();
    let has_setup = memchr::memmem::find(&script, b"is_default").is_some();
    let test = |Listed { name, cmd, env, workdir, protocol }| {
        let mut command = meson.instead(&cmd);
        command.folder = workdir.unwrap_or(command.folder);
        // Meson has freed memory overwritten with a random byte.
        command.variables.extend([("MALLOC_PERTURB_".into(), "165".into())].into_iter().chain(env));
        let mut rule = Rule::default();
        rule.skip_status = Some(SKIPPED);
        let is_direct = !has_setup && !cmd.is_empty() && protocol.as_deref() != Some("tap");
        let by_runner = whole.running(meson.with(["--print-errorlogs", "--", &name]), Rule::default());
        let starts = is_direct.then(|| whole.running(command, rule)).into_iter().chain([by_runner]).collect();
        Test { name, starts, parts: Vec::new() }
    };
    Ok(Some(listed.into_iter().map(test).collect()))
}
