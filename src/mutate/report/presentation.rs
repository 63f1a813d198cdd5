//! Turns mutants into the report's plain data.

use super::excerpts::excerpts;
use super::scores::{self, Score, VanishingPoint};
use super::statistics::Statistics;
use super::wording::{self, change, mechanism};
use super::{figures, tables};
use crate::campaign::Shard;
use crate::mutate::NAME;
use crate::mutate::mutant::{Mutant, Summary, TestRecord};
use crate::mutate::outcome::{Mechanism, Outcome};
use crate::mutate::results::{PROFILE, Results, STACKS};
use crate::mutate::survey::entropy::Flow;
use crate::report::{
    Annotation, Baseline, Brief, Diagnostic, Document, Edit, Function, Presentation, Report, Severity, count,
    csv::Sheet, figure::Figure, name_of,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::path::Path;

/// The fields of the JSON document.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Body<'a> {
    summary: Figures,
    mutants: &'a [Mutant],
    entropy: &'a [Flow],
    tests: &'a [TestRecord],
    files: Vec<Score<'a>>,
    functions: Vec<Score<'a>>,
    vanishing_points: Vec<VanishingPoint<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Figures {
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    statistics: Statistics,
}

fn diagnostic(mutant: &Mutant) -> Diagnostic {
    let depths = match (mutant.depth.min, mutant.depth.max) {
        (Some(min), Some(max)) if min < max => format!(", at depths {min} to {max}"),
        (Some(min), _) => format!(", at depth {min}"),
        _ => String::new(),
    };
    let (label, help) = match mutant.outcome {
        Outcome::NotExecuted => ("never runs".into(), "add a test that reaches it"),
        Outcome::NotInfected => (
            format!("runs {} with the same result{depths}", count(mutant.executions, "time")),
            "add a test on which the two differ",
        ),
        _ if mutant.executions == 0 => (String::new(), "check the value before it is lost"),
        _ => (
            format!("infects {} of {}{depths}", mutant.infections, count(mutant.executions, "execution")),
            "check the value before it is lost",
        ),
    };
    let rule = name_of(mutant.outcome);
    let title = format!("{rule} {}: {}", mutant.id, wording::telling_change(mutant));
    let subject = Annotation {
        title,
        file: mutant.file.clone(),
        line: mutant.line,
        column: mutant.column,
        source: Some(mutant.source.clone()),
        label,
        step: 0,
    };
    let known = mutant.masked_by.iter().filter(|masking| masking.mechanism != Mechanism::Unknown);
    let reasons = known.map(|masking| Annotation {
        title: format!("{}: {}", name_of(masking.mechanism), mechanism(masking.mechanism)),
        file: masking.file.clone(),
        line: masking.line,
        source: masking.source.clone(),
        step: 1,
        ..Annotation::default()
    });
    Diagnostic {
        severity: if mutant.outcome.survives() { Severity::Warning } else { Severity::Info },
        rule,
        id: Some(mutant.id.clone()),
        keys: vec![format!("{}: {}", mutant.function.as_deref().unwrap_or_default(), change(mutant))],
        subject,
        reasons: reasons.collect(),
        function: mutant.function.clone().map(|name| Function { name, line: mutant.function_line }),
        edit: Some(Edit { original: mutant.original.clone(), replacement: mutant.replacement.clone() }),
        remarks: wording::reach(mutant).into_iter().chain(wording::remarks(mutant)).collect(),
        help: wording::advice(mutant).or(mutant.outcome.survives().then(|| help.into())),
        ..Diagnostic::default()
    }
}

impl Results {
    /// A lone mutant was asked for by name, and is shown whatever became of it.
    fn is_shown(&self, mutant: &Mutant) -> bool {
        mutant.outcome.survives() || self.mutants.len() == 1
    }
}

impl Presentation for Results {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let (Self { summary, mutants }, statistics) = (self, Statistics::of(&self.mutants));
        let mut shown: Vec<_> = mutants.iter().filter(|mutant| self.is_shown(mutant)).collect();
        shown.sort_by_key(|mutant| std::cmp::Reverse(mutant.outcome));
        let diagnostics = baseline.sift(NAME, shown.into_iter().map(diagnostic));
        let known = diagnostics.iter().filter(|diagnostic| diagnostic.is_known).count();
        let score = super::statistics::score(statistics.killed, statistics.survived - known);
        // A shard is only a part of a campaign, so --fail-under does not judge it.
        let gate = summary.fail_under.filter(|_| summary.shard.is_none());
        let missed = gate.filter(|&least| score.is_some_and(|score| score < least));
        // With --diff, a change that has nothing to test passes without a score.
        let is_excused =
            summary.diff.is_some() && mutants.iter().all(|mutant| mutant.outcome == Outcome::IdenticalObject);
        let is_blind = gate.is_some() && statistics.killed + statistics.survived == 0 && !is_excused;
        let conclusion = format!(
            "{NAME}: {}, {} killed, {} survived: {}{}{}",
            count(mutants.len() as u64, "mutant"),
            statistics.killed,
            statistics.survived,
            score.map_or("no score".into(), |score| format!("score {score:.1}%")),
            if known > 0 { " without the known" } else { "" },
            missed.map(|least| format!(", which is under {least}%")).unwrap_or_default()
        );
        let no_score = "--fail-under has no score to judge, since no mutant could be tested";
        Report {
            headline: Some(conclusion.clone()).filter(|_| diagnostics.len() > 1),
            diagnostics,
            tables: tables::all(self, &statistics, true),
            warnings: summary.notices.iter().cloned().chain(summary.shard.map(Shard::notice)).collect(),
            failures: Vec::from_iter(is_blind.then(|| no_score.into())),
            conclusion,
            exit_code: if is_blind { 3 } else { missed.is_some().into() },
        }
    }

    fn brief(&self, report: &Report) -> Option<Brief> {
        let known: HashSet<_> =
            report.diagnostics.iter().filter(|found| found.is_known).flat_map(|found| &found.id).collect();
        let survivors =
            self.mutants.iter().filter(|mutant| mutant.outcome.survives() && !known.contains(&mutant.id));
        let brief = || Brief {
            excerpts: excerpts(survivors),
            tables: tables::all(self, &Statistics::of(&self.mutants), false),
        };
        (self.mutants.len() != 1).then(brief)
    }

    fn document(&self) -> Value {
        let summary = Summary { entropy: Vec::new(), tests: Vec::new(), ..self.summary.clone() };
        let summary = Figures { summary, statistics: Statistics::of(&self.mutants) };
        let (mutants, Summary { entropy, tests, .. }) = (&self.mutants, &self.summary);
        let ([files, functions], vanishing_points) = (
            [false, true].map(|by_function| scores::scores(mutants, by_function)),
            scores::vanishing_points(mutants),
        );
        json!(Document::new(
            NAME,
            Body { summary, mutants, entropy, tests, files, functions, vanishing_points }
        ))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[
            Sheet {
                list: "mutants",
                columns: "id file line column function operator start end original replacement outcome executions \
                          infections depth/min depth/max masked_by/mechanism masked_by/file masked_by/line dataset detail \
                          killed_by/* suggestion/assertion",
            },
            Sheet {
                list: "entropy",
                columns: "function file calls samples entropy_in entropy_out is_saturated",
            },
            Sheet { list: "tests", columns: "name seconds kills flaky" },
            Sheet { list: "files", columns: "file mutants killed survived score" },
            Sheet { list: "functions", columns: "file function mutants killed survived score line" },
        ]
    }

    fn marks(&self) -> Vec<Diagnostic> {
        self.mutants.iter().filter(|mutant| !self.is_shown(mutant)).map(diagnostic).collect()
    }

    fn figures(&self, outputs: &Path) -> Vec<Figure> {
        let stacks = std::fs::read(outputs.join(PROFILE).join(STACKS)).unwrap_or_default();
        figures::all(self, &String::from_utf8_lossy(&stacks))
    }
}
