//! Writes an assertion into a test's source. No I/O.

use crate::patch::Edit;
use crate::syntax::tokens::{flatten, split};
use std::ops::Range;
use std::path::PathBuf;

/// The way in which a test's file checks a value.
#[derive(Clone, Copy)]
pub enum Style {
    GoogleTest,
    /// Catch2 and doctest have the same macro.
    Check,
    Unity,
    Assert,
    /// For a build that turns `assert` off.
    Abort,
}

/// A line of code for a test, and the edits that put it there.
pub struct Assertion {
    pub code: String,
    pub edits: Vec<Edit>,
}

impl Style {
    /// `inputs` are the files that the test's unit includes.
    pub fn of(inputs: &[PathBuf], has_assert: bool) -> Self {
        let includes =
            |names: &[&str]| inputs.iter().any(|input| names.iter().any(|name| input.ends_with(name)));
        match () {
            () if includes(&["gtest/gtest.h"]) => Self::GoogleTest,
            () if includes(&["doctest.h", "catch.hpp", "catch_test_macros.hpp", "catch_amalgamated.hpp"]) => {
                Self::Check
            }
            () if includes(&["unity.h"]) => Self::Unity,
            () if has_assert => Self::Assert,
            () => Self::Abort,
        }
    }

    /// Gives the statement, and the header that it needs.
    fn write(self, call: &str, value: &str) -> (String, Option<&'static str>) {
        match self {
            Self::GoogleTest => (format!("EXPECT_EQ({call}, {value});"), None),
            Self::Check => (format!("CHECK({call} == {value});"), None),
            Self::Unity => (format!("TEST_ASSERT_TRUE({call} == {value});"), None),
            Self::Assert => (format!("assert({call} == {value});"), Some("assert")),
            Self::Abort => (format!("if ({call} != {value}) abort();"), Some("stdlib")),
        }
    }
}

/// One line of a test's file, on which it calls the code under test.
pub struct Place<'a> {
    text: &'a [u8],
    tokens: Vec<Range<usize>>,
    /// The tokens that are on the line.
    on_line: Range<usize>,
}

impl<'a> Place<'a> {
    pub fn new(text: &'a [u8], line: u32) -> Option<Self> {
        let mut starts = [0]
            .into_iter()
            .chain(memchr::memchr_iter(b'\n', text).map(|at| at + 1))
            .skip((line as usize).checked_sub(1)?);
        let (start, end, tokens) = (starts.next()?, starts.next().unwrap_or(text.len()), split(text));
        let on_line = tokens.partition_point(|token| token.start < start)
            ..tokens.partition_point(|token| token.start < end);
        (!on_line.is_empty()).then_some(Self { text, tokens, on_line })
    }

    fn token(&self, index: usize) -> &[u8] {
        self.tokens.get(index).map_or(&[], |token| &self.text[token.clone()])
    }

    /// Finds the tokens of a call of `name` on the line, with the object that it is a member of.
    fn call(&self, name: &str) -> Option<Range<usize>> {
        let at = self
            .on_line
            .clone()
            .find(|&at| self.token(at) == name.as_bytes() && self.token(at + 1) == b"(")?;
        let mut depth = 0;
        let end = (at + 1..self.tokens.len()).find(|&at| {
            depth += i32::from(self.token(at) == b"(") - i32::from(self.token(at) == b")");
            depth == 0
        })?;
        let mut start = at;
        loop {
            start -= match [2, 1].map(|back| self.token(start.wrapping_sub(back))) {
                [_, b"." | b"::"] if start >= 2 => 2,
                [b"-", b">"] if start >= 3 => 3,
                _ => return Some(start..end + 1),
            };
        }
    }

    pub fn call_text(&self, name: &str) -> Option<String> {
        let call = self.call(name)?;
        flatten(&self.text[self.tokens[call.start].start..self.tokens[call.end - 1].end])
    }

    /// Puts an assertion before the statement that calls `name`, or else before the line's last.
    pub fn assert(&self, name: &str, style: Style, call: &str, value: &str) -> Option<Assertion> {
        let is_end = |at: &usize| matches!(self.token(*at), b";" | b"{" | b"}");
        let within = self
            .call(name)
            .map(|call| call.start)
            .or(self.on_line.clone().rfind(|&at| self.token(at) == b"("))?;
        let start = self.tokens[(0..within).rfind(is_end)? + 1].start;
        let before = &self.text[memchr::memrchr(b'\n', &self.text[..start]).map_or(0, |at| at + 1)..start];
        let newline = if memchr::memmem::find(self.text, b"\r\n").is_some() { "\r\n" } else { "\n" };
        let gap = if before.trim_ascii().is_empty() {
            format!("{newline}{}", String::from_utf8_lossy(before))
        } else {
            " ".into()
        };
        let (code, header) = style.write(call, value);
        let has = |text: String| memchr::memmem::find(self.text, text.as_bytes()).is_some();
        let header = header.filter(|name| !has(format!("<{name}.h>")) && !has(format!("<c{name}>")));
        // A macro that chooses the library's features must stay before every header.
        let top = memchr::memmem::find(&self.text[..start], b"\n#include")
            .filter(|_| !self.text.starts_with(b"#include"));
        let top = top.map_or(if self.text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 }, |at| at + 1);
        let include =
            header.map(|name| Edit { range: top..top, text: format!("#include <{name}.h>{newline}") });
        Some(Assertion {
            edits: include
                .into_iter()
                .chain([Edit { range: start..start, text: format!("{code}{gap}") }])
                .collect(),
            code,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::Patch;

    #[test]
    fn the_tests_own_call_is_repeated_before_its_statement() {
        let text = b"void t() {\n    int a = 1;\n    if (0 <\n        p->box.size(g(a), \")\")) fail();\n}\n";
        let place = Place::new(text, 4).unwrap();
        let call = place.call_text("size").unwrap();
        assert_eq!((&*call, place.call_text("other")), ("p->box.size(g(a), \")\")", None));
        let patch = Patch::default().with(
            "t.c",
            text,
            place.assert("size", Style::Assert, &call, "3").unwrap().edits,
        );
        let new = String::from_utf8_lossy(patch.files().next().unwrap().1).into_owned();
        assert!(
            new.starts_with("#include <assert.h>\n")
                && new.contains(&format!("1;\n    assert({call} == 3);\n    if")),
            "{new}"
        );
    }
}
