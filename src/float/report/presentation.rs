//! Turns findings, tricks and samples into the report's plain data.

use super::{advice, coverage, figures, wording};
use crate::float::NAME;
use crate::float::choices::{Engine, Tricks};
use crate::float::findings::coverage::Output;
use crate::float::findings::finding::{Finding, Place, Role, Trick, Verdict};
use crate::float::function::Sample;
use crate::float::instrument::TRACE_VARIABLE;
use crate::float::stored::{Entry, Summary};
use crate::report::{Annotation, Baseline, Diagnostic, Document, Function, Presentation, Report, Severity};
use crate::report::{count, csv::Sheet, figure::Figure, name_of};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

const COLUMNS: &str = "kind file line column function verdict count max_relative_error native precise dataset \
                       causes/0/file causes/0/line causes/0/role message help effect/description rank test";

/// These are the results of one run, sorted into the lists that reports show.
#[derive(Default)]
pub struct Results {
    summary: Summary,
    findings: Vec<Finding>,
    notes: Vec<Finding>,
    suppressed: Vec<Finding>,
    tricks: Vec<Trick>,
    samples: Vec<Sample>,
    outputs: Vec<Output>,
}

/// The fields of the JSON document.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Body<'a> {
    summary: Counts<'a>,
    findings: Vec<Worded<'a>>,
    /// What is probably harmless.
    notes: Vec<Worded<'a>>,
    suppressed: Vec<Worded<'a>>,
    tricks: &'a [Trick],
    outputs: &'a [Output],
    /// These two come with `--function`.
    #[serde(skip_serializing_if = "Option::is_none")]
    worst: Option<&'a Option<Sample>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<&'a [Sample]>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Counts<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    findings: usize,
    notes: usize,
    suppressed: usize,
    tricks: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FloatWordedFinding")]
struct Worded<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    message: String,
    help: Option<&'a str>,
}

fn annotation(place: &Place, title: String, label: String, step: u8) -> Annotation {
    let Place { file, line, column, source, .. } = place.clone();
    Annotation { title, label, file, line, column, source, step }
}

fn information(trick: &Trick) -> Diagnostic {
    let subject = annotation(&trick.place, format!("a trick: {}", trick.evidence), String::new(), 0);
    Diagnostic { rule: "trick".into(), subject, ..Diagnostic::default() }
}

impl Results {
    pub fn gather(summary: Summary, entries: Vec<Entry>) -> Box<dyn Presentation> {
        let mut all = Self { summary, ..Self::default() };
        for entry in entries {
            match entry {
                Entry::Finding(finding) if finding.suppressed.is_some() => all.suppressed.push(*finding),
                Entry::Finding(finding) if finding.is_note() => all.notes.push(*finding),
                Entry::Finding(finding) => all.findings.push(*finding),
                Entry::Trick(trick) => all.tricks.push(*trick),
                Entry::Sample(sample) => all.samples.push(sample),
                Entry::Output(output) => all.outputs.push(output),
                Entry::Part(_) => {}
            }
        }
        Box::new(all)
    }

    fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let reasons = finding.causes.iter().filter(|cause| cause.place != finding.place).map(|cause| {
            let (title, label) = wording::cause(cause, finding.ty);
            annotation(&cause.place, title, label, u8::from(cause.role != Role::Born))
        });
        let reaches =
            finding.reaches.iter().map(|sink| annotation(sink, "it is used here".into(), String::new(), 3));
        let caller = finding
            .called_from
            .iter()
            .map(|call| annotation(call, "called from here".into(), String::new(), 3));
        Diagnostic {
            severity: if finding.is_note() { Severity::Note } else { Severity::Error },
            rule: name_of(finding.kind),
            keys: vec![finding.place.operation.clone()],
            subject: annotation(&finding.place, wording::title(finding), wording::label(finding), 2),
            reasons: reasons.chain(reaches).chain(caller).collect(),
            remarks: finding
                .effect
                .iter()
                .filter(|_| finding.verdict != Verdict::NoEffect)
                .map(|effect| effect.description.clone())
                .collect(),
            help: advice::help(finding, self.summary.engine).map(String::from),
            function: Some(Function { name: finding.place.function.clone(), line: None }),
            ..Diagnostic::default()
        }
    }

    fn worded<'a>(&self, findings: &'a [Finding]) -> Vec<Worded<'a>> {
        let one = |finding| Worded {
            finding,
            message: [wording::title(finding), wording::label(finding)]
                .join(": ")
                .trim_end_matches(": ")
                .into(),
            help: advice::help(finding, self.summary.engine),
        };
        findings.iter().map(one).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let Self { summary, findings, notes, .. } = self;
        let mut warnings = summary.notices.clone();
        let is_unexplained =
            |finding: &Finding| finding.causes.iter().all(|cause| cause.place == finding.place);
        if summary.datasets.is_empty() && !findings.is_empty() && findings.iter().all(is_unexplained) {
            warnings.push(format!("to see the causes, build with {TRACE_VARIABLE}=1 and run again"));
        }
        let is_drop_in = summary.datasets.is_empty();
        if is_drop_in && findings.iter().any(|finding| finding.unconfirmed) {
            warnings.push("only the shadow speaks for the unconfirmed findings; `errflow float` tests them by experiments".into());
        }
        let way_out = match summary.lacks_disturbed_runs {
            _ if is_drop_in || summary.trick_mode == Tricks::Paper => {
                "`errflow float` would look there with disturbed runs"
            }
            true => "without disturbed runs, error there goes unseen",
            false => "disturbed runs have judged the outputs instead",
        };
        warnings.extend(coverage::warning(&summary.blind_spots, way_out));
        if notes.iter().any(|note| note.verdict == Verdict::Unreliable) {
            let way_out =
                if summary.engine == Engine::Fast { "`--engine mpfr`" } else { "a larger `--bits`" };
            warnings.push(format!(
                "a shadow has lost its own accuracy, so error may have gone unseen; try {way_out}"
            ));
        }
        warnings.extend(summary.shard.map(|shard| shard.notice()));
        warnings
    }
}

impl Presentation for Results {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let Self { summary, findings, notes, suppressed, tricks, outputs, .. } = self;
        let mut counts = vec![match findings.len() {
            0 if summary.failures.is_empty() => "no findings".into(),
            0 => "no findings in what ran".into(),
            number => count(number as u64, "finding"),
        }];
        let others = [(notes.len(), "note"), (tricks.len(), "trick")].into_iter().filter(|pair| pair.0 > 0);
        counts.extend(others.map(|(number, noun)| count(number as u64, noun)));
        counts.extend((!suppressed.is_empty()).then(|| format!("{} suppressed", suppressed.len())));
        let gate = summary.function.as_ref().and_then(|survey| survey.gate());
        counts.extend(gate.as_ref().map(|(_, sentence)| sentence.clone()));
        let digits_gate = summary
            .min_digits
            .filter(|_| summary.shard.is_none())
            .map(|least| coverage::gate(least, outputs));
        let mut clauses = vec![counts.join(", ")];
        clauses.extend(
            summary.checked.map(|checked| {
                coverage::conclusion(checked, if findings.is_empty() { outputs } else { &[] })
            }),
        );
        clauses.extend(digits_gate.as_ref().map(|(_, sentence)| sentence.clone()));
        let diagnostics = findings.iter().chain(notes).map(|finding| self.diagnostic(finding));
        let diagnostics = baseline.sift(NAME, diagnostics.chain(tricks.iter().map(information)));
        let has_findings = diagnostics.iter().any(Diagnostic::is_new_error);
        Report {
            headline: None,
            diagnostics,
            tables: summary
                .function
                .as_ref()
                .map_or_else(|| coverage::table(outputs).into_iter().collect(), |survey| survey.tables()),
            warnings: self.warnings(),
            failures: summary.failures.clone(),
            conclusion: format!("{NAME}: {}", clauses.join("; ")),
            exit_code: if summary.failures.is_empty() {
                (gate.map_or(has_findings, |(passed, _)| !passed)
                    || digits_gate.is_some_and(|(passed, _)| !passed))
                .into()
            } else {
                3
            },
        }
    }

    fn document(&self) -> Value {
        let Self { summary, findings, notes, suppressed, tricks, samples, outputs } = self;
        let body = Body {
            summary: Counts {
                summary,
                findings: findings.len(),
                notes: notes.len(),
                suppressed: suppressed.len(),
                tricks: tricks.len(),
            },
            findings: self.worded(findings),
            notes: self.worded(notes),
            suppressed: self.worded(suppressed),
            tricks,
            outputs,
            worst: summary.function.as_ref().map(|survey| &survey.worst),
            samples: summary.function.as_ref().map(|_| &samples[..]),
        };
        json!(Document::new(NAME, body))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[
            Sheet { list: "findings", columns: COLUMNS },
            Sheet { list: "notes", columns: COLUMNS },
            Sheet { list: "tricks", columns: "file line column function pattern evidence" },
            Sheet { list: "outputs", columns: "name file line count digits" },
            Sheet { list: "samples", columns: "args/* native shadow relative_error ulps" },
        ]
    }

    fn marks(&self) -> Vec<Diagnostic> {
        let mark = |finding: &Finding| {
            let remarks = finding.suppressed.iter().map(|reason| format!("suppressed: {reason}")).collect();
            Diagnostic {
                severity: Severity::Info,
                rule: "suppressed".into(),
                remarks,
                ..self.diagnostic(finding)
            }
        };
        self.suppressed.iter().map(mark).collect()
    }

    fn figures(&self, _: &std::path::Path) -> Vec<Figure> {
        let Some(survey) = &self.summary.function else {
            return Vec::from_iter(coverage::figure(&self.outputs));
        };
        figures::errors(&self.samples, survey.worst.as_ref()).into_iter().chain(survey.figure()).collect()
    }
}
