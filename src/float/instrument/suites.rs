//! Finds the functions that are tests of GoogleTest, Catch2, doctest or Rust, so that a finding can name its test.

use super::emitter::Emitter;
use crate::float::site::Kind;
use crate::llvm::effects::is_among;
use crate::llvm::{Module, Position, Value};
use std::collections::HashMap;
use std::path::PathBuf;

/// A function with this attribute is the test that it names.
const ATTRIBUTE: &str = "errflow-test";

fn is_cxx_test(symbol: &str) -> bool {
    symbol.ends_with("8TestBodyEv")
        || ["C_A_T_C_H_T_E_S_T_", "CATCH2_INTERNAL_TEST_", "DOCTEST_ANON_FUNC_"]
            .iter()
            .any(|part| symbol.contains(part))
            && is_among(symbol, "_ZL* *4testEv *1fEv")
}

/// A macro defines a test and registers it on one line. The texts that are used there, outside the test, name it.
fn cxx_tests(module: &Module) -> Vec<(Value, String)> {
    let (tests, others): (Vec<_>, Vec<_>) =
        module.definitions().into_iter().partition(|function| is_cxx_test(&function.name()));
    let line_of = |test: &Value| test.definition().map(|place| (place.file, place.line));
    let mut texts: HashMap<(PathBuf, u32), Vec<String>> =
        tests.iter().filter_map(line_of).map(|line| (line, Vec::new())).collect();
    for call in others
        .into_iter()
        .filter(|_| !tests.is_empty())
        .flat_map(Value::instructions)
        .filter(|call| call.is_call())
    {
        let mut found = call
            .arguments()
            .into_iter()
            .filter_map(Value::as_text)
            .filter(|text| !text.is_empty())
            .peekable();
        let Some(place) = found.peek().and_then(|_| call.locations().next()) else { continue };
        let name = place.file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(known) = texts.get_mut(&(place.file, place.line)) {
            known.extend(found.filter(|text| !text.ends_with(&name)));
            known.dedup();
        }
    }
    let name = |test: &Value| match &texts.get(&line_of(test)?)?[..] {
        [suite, name, ..] if test.name().ends_with("8TestBodyEv") => Some(format!("{suite}.{name}")),
        names => names.first().cloned(),
    };
    tests.iter().filter_map(|test| Some((*test, name(test)?))).collect()
}

/// Rust's harness is handed a table, each of whose entries points to a test's name and to its function.
fn rust_tests(module: &Module) -> Vec<(Value, String)> {
    let pointers = |global: Value| global.initialiser().map(Value::operands).unwrap_or_default();
    let test = |entry: Value| {
        let is_path =
            |text: &String| text.chars().all(|letter| letter.is_alphanumeric() || "_:#".contains(letter));
        let name =
            pointers(entry).into_iter().filter_map(Value::as_text).filter(is_path).max_by_key(String::len)?;
        Some((pointers(entry).into_iter().find(|pointer| pointer.is_function())?, name))
    };
    let starts =
        module.functions().into_iter().filter(|function| function.name().contains("16test_main_static"));
    let tables = starts.flat_map(Value::users).filter(|user| user.is_call()).map(|call| call.operand(0));
    tables.flat_map(pointers).filter_map(test).collect()
}

/// Goes before anything is inlined.
pub fn mark(module: &Module) {
    for (function, name) in [cxx_tests(module), rust_tests(module)].concat() {
        function.set(ATTRIBUTE, &name);
        function.remove_attribute("alwaysinline");
        function.add_attribute(Position::Function, "noinline", 0);
    }
}

impl Emitter<'_> {
    /// Tells the runtime when the function runs, if it is a test. `returns` are its own.
    pub fn bracket_test(&self, returns: &[Value]) {
        let name = self.function.setting(ATTRIBUTE);
        if !name.is_empty() {
            self.b.go_before(self.function.entry().start());
            self.runtime("enter_test", &[self.site(Kind::Test, &name)]);
            for &last in returns {
                self.b.go_before(last);
                self.runtime("enter_test", &[self.context.pointer().zero()]);
            }
        }
    }
}
