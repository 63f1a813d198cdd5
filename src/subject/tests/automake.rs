//! The tests that Automake's `make check` would run. Each is started through `make`, which alone knows
//! its driver and its environment.

use super::invocation::Invocation;
use super::rule::Rule;
use super::start::{Start, Test};
use crate::failure::Result;
use crate::subject::Program;
use std::path::{Path, PathBuf};

/// A Makefile that runs each test by itself sets this variable.
const SIGN: &str = "TEST_LOGS = ";
const QUESTION: &str = "--eval=errflow-tests: ; @printf 'errflow-test %s\\n' $(TESTS)";

fn folder_of(invocation: &Invocation) -> Option<PathBuf> {
    let goal =
        invocation.goal().filter(|goal| goal.target == "check" && invocation.program().ends_with("make"))?;
    Some(Path::new(".").join(goal.folder))
}

pub fn preparation(invocation: &Invocation, root: &Path) -> Option<String> {
    let folder = folder_of(invocation).filter(|_| root.join("Makefile.am").is_file())?;
    let folder = shlex::try_quote(folder.to_str()?).ok()?;
    // An empty `TESTS` would not do, since the list of programs is often made from it.
    Some(format!("grep -rqs --include=Makefile '^{SIGN}' {folder} && make -C {folder} check TEST_LOGS="))
}

pub fn tests(program: &Program, whole: &Start, invocation: &Invocation) -> Result<Option<Vec<Test>>> {
    let Some(top) = folder_of(invocation) else { return Ok(None) };
    let mut makefiles = program.lease()?.files_in(&program.built(&top));
    makefiles.retain(|file| {
        let has_tests = |text: Vec<u8>| memchr::memmem::find(&text, format!("\n{SIGN}").as_bytes()).is_some();
        file.ends_with("Makefile") && program.read(file).is_ok_and(has_tests)
    });
    let mut tests = Vec::new();
    for makefile in makefiles {
        let folder = makefile.parent().and_then(|folder| folder.strip_prefix(program.tree()).ok());
        let make = invocation.command_in(folder.unwrap_or(&top)).instead([&*invocation.words[0], "-s"]);
        let answer = program.ask(&whole.running(make.with([QUESTION, "errflow-tests"]), Rule::default()))?;
        let names =
            answer.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix("errflow-test "));
        for name in names.filter(|name| !name.is_empty()) {
            let command = make.with(["check-TESTS", "VERBOSE=1", &format!("TESTS={name}")]);
            let starts = vec![whole.running(command, Rule::default())];
            tests.push(Test { name: name.into(), starts, parts: Vec::new() });
        }
    }
    Ok(Some(tests).filter(|tests| !tests.is_empty()))
}
