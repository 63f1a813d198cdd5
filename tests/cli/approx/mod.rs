//! `errflow approx`.

mod budget;
mod injection;
mod limits;
mod long;
mod paths;
mod reach;
mod tuning;
mod verdicts;

use crate::harness::{Outcome, Sandbox};
use serde_json::Value;

/// The time limits are out of the way, so that a loaded machine changes no result.
fn approx(sandbox: &Sandbox, arguments: &str) -> Outcome {
    let solver = if arguments.contains("--solver-time") { "" } else { "--solver-time 60" };
    sandbox.run(&format!("exec errflow approx --json --out ../out --explore-time 600 {solver} {arguments}"))
}

#[track_caller]
fn report(fixture: &str, arguments: &str) -> Value {
    approx(&Sandbox::with(&[&format!("approx/{fixture}")]), arguments).exits(0).json()
}

/// A sandbox with `main.c`, whose `main` has this body.
fn with_main(body: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    let headers = ["math", "stdio", "stdlib", "string", "time", "unistd", "sys/wait"]
        .map(|name| format!("#include <{name}.h>\n"));
    sandbox.write(
        "main.c",
        &format!("{}int main(int argc, char **argv) {{\n{body}\nreturn 0;\n}}\n", headers.concat()),
    );
    sandbox
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// The entry of a list that is called `NAME` or `FUNCTION:NAME`.
#[track_caller]
fn named<'a>(entries: &'a Value, name: &str) -> &'a Value {
    let is_it = |own: &&Value| match name.split_once(':') {
        Some((function, name)) => own["function"] == function && own["name"] == name,
        None => own["name"] == name,
    };
    list(entries).iter().find(is_it).unwrap_or_else(|| panic!("no `{name}` in {entries}"))
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// `expected` has words of the form `NAME=GROUND`.
#[track_caller]
fn assert_grounds(report: &Value, expected: &str) {
    for (name, ground) in expected.split_whitespace().map(|word| word.split_once('=').unwrap()) {
        let variable = named(&report["variables"], name);
        assert_eq!(variable["ground"], ground, "{variable}");
        assert_eq!(
            variable["verdict"] == "approximable",
            ["small-gain", "unread"].contains(&ground),
            "{variable}"
        );
    }
}
