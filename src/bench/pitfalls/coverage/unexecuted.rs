//! Finds work among the lines that never ran, and leaves out error handling and messages. No I/O.

use super::profile::{Line, Position, Profile, pattern};
use crate::bench::pitfalls::warning::{Pitfall, Warning};
use crate::report::count;
use regex::Regex;
use std::{cmp::Reverse, sync::LazyLock};

/// Of all the program's lines.
const LEAST_SHARE: f64 = 0.1;
/// Code without a loop is work from this many lines that compute.
const LONG: usize = 8;
const SHOWN_PLACES: usize = 3;

static STOP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(exit|abort|longjmp|fatal|\bdie|\bpanic) *\(|\bthrow\b"));
static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    let calls = r"(?i)(printf|puts|putc|putchar|error|usage|free|close|fflush) *\(";
    pattern(&[calls, r"\b(stderr|cerr|cout|delete|va_\w+)\b", r#"^""#].join("|"))
});
static HANDLER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^|_|::)(usage|help|err|error|fatal|die|fail|panic|warn|warning)($|_)"));
static LOOP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(for|while) *\("));
/// It assigns, steps, calls or returns something worked out.
static STATEMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(=|\+\+|--|\().*[;,]\s*\}?\s*(/[/*].*)?$|\breturn\b.*\w.*[-+*/^&|]"));

/// Neighbouring lines of one function that never ran.
struct Stretch<'a> {
    lines: &'a [(&'a Position, &'a Line)],
    is_whole_function: bool,
}

impl Stretch<'_> {
    fn function(&self) -> &str {
        &self.lines[0].1.function
    }

    fn is_work(&self) -> bool {
        let body = &self.lines[usize::from(self.is_whole_function && self.lines.len() > 1)..];
        let sources = || body.iter().map(|(_, line)| line.source.trim());
        let chatter = sources().filter(|source| CHATTER.is_match(source)).count();
        let computing =
            sources().filter(|source| STATEMENT.is_match(source) && !CHATTER.is_match(source)).count();
        let own_call = format!("{}(", self.function());
        let repeats = sources().any(|source| LOOP.is_match(source) || source.contains(&own_call));
        // A function that may also return ends with a line for its closing brace.
        let stops = sources().next_back().is_some_and(|source| STOP.is_match(source));
        let is_handler = stops || chatter > 0 && HANDLER.is_match(self.function());
        !is_handler && computing > chatter && (repeats || computing >= LONG)
    }

    fn name(&self) -> String {
        let part = if self.is_whole_function { "" } else { "part of " };
        format!("{part}`{}`", self.function())
    }
}

pub fn warning(profile: &Profile) -> Option<Warning> {
    let lines: Vec<_> = profile.lines.iter().collect();
    let functions = lines.chunk_by(|(a, first), (b, second)| a.0 == b.0 && first.function == second.function);
    let stretches = functions.flat_map(|function| {
        let idle = function.split(|(_, line)| line.count > 0).filter(|lines| !lines.is_empty());
        idle.map(|lines| Stretch { lines, is_whole_function: lines.len() == function.len() })
    });
    let mut work: Vec<_> = stretches.filter(Stretch::is_work).collect();
    work.sort_by_key(|stretch| Reverse(stretch.lines.len()));
    let idle: usize = work.iter().map(|stretch| stretch.lines.len()).sum();
    if work.is_empty() || (idle as f64) < LEAST_SHARE * lines.len() as f64 {
        return None;
    }
    let mut parts = Vec::new();
    for name in work.iter().map(Stretch::name) {
        if !parts.contains(&name) {
            parts.push(name);
        }
    }
    let places = work.iter().take(SHOWN_PLACES).map(|stretch| {
        let (position, line) = stretch.lines[0];
        line.place(
            position,
            format!("{} never runs ({})", stretch.name(), count(stretch.lines.len() as u64, "line")),
        )
    });
    Some(Pitfall::NeverExecuted { lines: idle, all_lines: lines.len(), parts }.at(places.collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_flagged(function: &str, sources: &[&str]) -> bool {
        let idle: String = sources.iter().map(|source| format!("0 {function} {source}\n")).collect();
        warning(&Profile::parse(&format!("1 main int main(void) {{\n{idle}"))).is_some()
    }

    #[test]
    fn loops_and_recursion_are_work() {
        assert!(is_flagged("main", &["for (i = 0; i < n; i++)", "sum += a[i]; /* all */"]));
        assert!(is_flagged("fib", &["int fib(int n) {", "return n < 2 ? n : fib(n - 1) + fib(n - 2);"]));
    }

    #[test]
    fn a_check_that_may_exit_is_work() {
        let check =
            ["void rms_error(void) {", "while (n--)", "sum += a[n];", "if (sum > 1)", "exit(1);", "}"];
        assert!(is_flagged("rms_error", &check));
    }

    #[test]
    fn messages_cleaning_up_and_dying_are_not() {
        assert!(!is_flagged(
            "show",
            &["void show(void) {", "for (i = 0; i < n; i++)", "puts(lines[i]);", "}"]
        ));
        assert!(!is_flagged("main", &["while (n--)", "free(rows[n]);", "return -1;"]));
        assert!(!is_flagged("stop", &["void stop(void) {", "while (*p)", "p++;", "exit(p - text);"]));
    }
}
