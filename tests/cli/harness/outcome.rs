//! A finished command, and assertions about it that show the whole command when they fail.

use super::{Sandbox, markers};
use serde_json::Value;
use std::{fmt, process::Output};

pub struct Outcome {
    pub script: String,
    pub output: Output,
}

impl Outcome {
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.output.stdout).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into()
    }

    /// Fails unless stdout is one JSON document and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.output.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap_or_else(|| panic!("no findings[]\n{self}")).clone()
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.output.status.code(), Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout().contains(text), "stdout lacks `{text}`\n{self}");
        self
    }

    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(self.stderr().contains(text), "stderr lacks `{text}`\n{self}");
        self
    }

    /// One of the sentences in `summary.LIST` contains one of `wordings`.
    #[track_caller]
    pub fn summarises(&self, list: &str, wordings: &[&str]) -> &Self {
        let sentences = self.json()["summary"][list].to_string();
        assert!(wordings.iter().any(|text| sentences.contains(text)), "{list} lacks {wordings:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn finds_nothing(&self) -> &Self {
        assert!(self.findings().is_empty(), "{self}");
        self.exits(0)
    }

    /// The report is as the fixture's markers say, and the exit code is that for findings.
    #[track_caller]
    pub fn matches_markers(&self, sandbox: &Sandbox) -> &Self {
        self.reports_markers(sandbox).exits(1)
    }

    /// Like [`Self::matches_markers`], whatever the exit code.
    #[track_caller]
    pub fn reports_markers(&self, sandbox: &Sandbox) -> &Self {
        let report = self.json();
        let problems = markers::mismatches(&sandbox.project, &report).join("\n");
        let (script, summary) = (&self.script, &report["summary"]);
        assert!(problems.is_empty(), "$ {script}\n{problems}\nsummary: {summary}\n{}", self.stderr());
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "$ {}\n{}", self.script, self.output.status)?;
        write!(f, "stdout:\n{}\nstderr:\n{}", self.stdout(), self.stderr())
    }
}
