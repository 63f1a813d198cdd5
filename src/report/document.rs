//! What every JSON document has, and the document of an analysis that could not run. This file is pure.

use super::{Baseline, Diagnostic, Presentation, Report};
use crate::failure::Failure;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Value, json};

/// Fields may be added within one version.
const FORMAT: u32 = 1;

// An analysis's JSON, with the fields that all have. A doc comment here would describe each one's schema.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Document<Body> {
    /// The version of this format.
    format: u32,
    analysis: &'static str,
    #[serde(flatten)]
    body: Body,
    /// How the findings compare with a baseline, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Standing>,
    /// If these stored results are from before a run that failed: why that one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    stale: Option<String>,
}

/// How the findings of a run compare with a baseline.
#[derive(Serialize, JsonSchema)]
pub struct Standing {
    /// How many findings the baseline has.
    known: usize,
    new: Vec<NewFinding>,
}

#[derive(Serialize, JsonSchema)]
struct NewFinding {
    rule: String,
    file: String,
    line: u32,
    message: String,
}

impl<Body> Document<Body> {
    pub fn new(analysis: &'static str, body: Body) -> Self {
        Self { format: FORMAT, analysis, body, baseline: None, stale: None }
    }
}

/// `report` is that of `results` under `baseline`.
pub fn document(results: &dyn Presentation, report: &Report, baseline: &Baseline) -> Value {
    let mut document = results.document();
    if baseline.is_given() {
        let new = report.diagnostics.iter().filter(|found| found.is_finding() && !found.is_known);
        let new = new.map(|Diagnostic { rule, subject, .. }| {
            let (file, line) = (subject.file.clone(), subject.line);
            NewFinding { rule: rule.clone(), file, line, message: subject.sentence() }
        });
        document["baseline"] = json!(Standing { known: report.known(), new: new.collect() });
    }
    document
}

pub fn document_schema<Body: JsonSchema>(analysis: &str, generator: &mut SchemaGenerator) -> Schema {
    let mut schema = generator.subschema_for::<Document<Body>>();
    schema.insert("title".into(), analysis.into());
    if let Some(properties) = schema.get_mut("properties") {
        properties["analysis"] = json_schema!({"const": analysis}).into();
    }
    schema
}

/// An analysis that ended without results.
pub struct Stopped {
    pub analysis: &'static str,
    pub failure: Failure,
}

#[derive(Serialize, JsonSchema)]
struct Excuse<'a> {
    summary: Cause<'a>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Failure")]
struct Cause<'a> {
    error: &'a str,
    /// The way out.
    help: Option<&'a str>,
}

impl Stopped {
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<Document<Excuse>>();
        schema.insert("title".into(), "an analysis that could not run".into());
        schema
    }
}

impl Presentation for Stopped {
    fn analysis(&self) -> &'static str {
        self.analysis
    }

    fn has_stopped(&self) -> bool {
        true
    }

    fn report(&self, _: &Baseline) -> Report {
        Report {
            failures: vec![self.failure.to_string()],
            conclusion: format!("{}: did not run", self.analysis),
            exit_code: self.failure.exit_code(),
            ..Report::default()
        }
    }

    fn document(&self) -> Value {
        let summary = Cause { error: &self.failure.message, help: self.failure.help.as_deref() };
        json!(Document::new(self.analysis, Excuse { summary }))
    }
}

/// Stored results from before a run that failed.
pub struct Stale {
    pub results: Box<dyn Presentation>,
    /// Why that run failed.
    pub reason: String,
}

impl Stale {
    /// Stale results say nothing of the program as it is now, so they must not pass.
    pub const EXIT_CODE: u8 = 3;

    pub fn complaint(reason: &str) -> String {
        format!("these results are stale, since a later run failed: {reason}")
    }
}

impl Presentation for Stale {
    fn analysis(&self) -> &'static str {
        self.results.analysis()
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let mut report = self.results.report(baseline);
        report.failures.insert(0, Self::complaint(&self.reason));
        for text in report.headline.iter_mut().chain([&mut report.conclusion]) {
            text.insert_str(0, "stale: ");
        }
        Report { exit_code: Self::EXIT_CODE, ..report }
    }

    fn brief(&self, report: &Report) -> Option<super::Brief> {
        self.results.brief(report)
    }

    fn document(&self) -> Value {
        let mut document = self.results.document();
        document["stale"] = json!(self.reason);
        document
    }

    fn sheets(&self) -> &'static [super::csv::Sheet] {
        self.results.sheets()
    }

    fn marks(&self) -> Vec<Diagnostic> {
        self.results.marks()
    }

    fn figures(&self, outputs: &std::path::Path) -> Vec<super::figure::Figure> {
        self.results.figures(outputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stopped() -> Stopped {
        Stopped { analysis: "float", failure: Failure::usage("no source").help("name one") }
    }

    #[test]
    fn an_analysis_that_stopped_still_has_a_document() {
        let summary = json!({"error": "no source", "help": "name one"});
        assert_eq!(stopped().document(), json!({"format": 1, "analysis": "float", "summary": summary}));
    }

    #[test]
    fn stale_results_say_so_and_fail() {
        let stale = Stale { results: Box::new(stopped()), reason: "it did not build".into() };
        let report = stale.report(&Baseline::default());
        assert_eq!((&*report.conclusion, report.exit_code), ("stale: float: did not run", Stale::EXIT_CODE));
        assert_eq!(stale.document()["stale"], "it did not build");
    }
}
