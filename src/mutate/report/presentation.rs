//! Turns mutants into the report's plain data.

use super::figures;
use super::statistics::{Distribution, Rate, Statistics};
use super::wording::{change, short};
use crate::campaign::Shard;
use crate::mutate::NAME;
use crate::mutate::mutant::{Mutant, Summary};
use crate::mutate::outcome::{Mechanism, Outcome};
use crate::mutate::results::{PROFILE, Results, STACKS};
use crate::mutate::survey::entropy::Flow;
use crate::report::{
    Annotation, Baseline, Diagnostic, Document, Presentation, Report, Severity, Table, count, csv::Sheet,
    figure::Figure, name_of,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use std::path::Path;

const BAR: f64 = 20.0;

/// The fields of the JSON document.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Body<'a> {
    summary: Figures,
    mutants: &'a [Mutant],
    entropy: &'a [Flow],
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Figures {
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    statistics: Statistics,
}

fn mechanism(mechanism: Mechanism) -> &'static str {
    match mechanism {
        Mechanism::Overwritten => "the wrong value is overwritten here",
        Mechanism::BoundedUse => "it is bounded here, to what the right one gives",
        Mechanism::Rounding => "it is rounded away here",
        Mechanism::Logic => "it leads to the same decision here",
        Mechanism::MultipliedByZero => "it is multiplied by zero here",
        Mechanism::OutOfScope => "it goes out of scope here",
        Mechanism::RedundantStatement => "the state comes out the same with this statement or without",
        Mechanism::UnusedData => "nothing reads what is stored here",
        Mechanism::UnusedVariable => "nothing reads this variable",
        Mechanism::EmptyLoop => "this loop has nothing to do",
        Mechanism::Unknown => "the trace does not show where it vanishes",
    }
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
    let title = format!("{rule} {}: {}", mutant.id, change(mutant));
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
    let costs = mutant.costs.iter().map(|cost| format!("it needs much more {cost}"));
    Diagnostic {
        severity: if mutant.outcome.survives() { Severity::Warning } else { Severity::Info },
        rule,
        id: Some(mutant.id.clone()),
        keys: vec![format!("{}: {}", mutant.function.as_deref().unwrap_or_default(), change(mutant))],
        is_known: false,
        subject,
        reasons: reasons.collect(),
        remarks: mutant.detail.iter().cloned().chain(costs).collect(),
        help: mutant.outcome.survives().then(|| help.into()),
    }
}

fn shares<K: serde::Serialize>(title: &str, counts: &std::collections::BTreeMap<K, usize>) -> Table {
    let total: usize = counts.values().sum();
    let row = |(key, &number): (&K, &usize)| {
        vec![name_of(key), format!("{number:>6}"), format!("{:>5.1}%", 100.0 * number as f64 / total as f64)]
    };
    Table { title: title.into(), rows: counts.iter().map(row).collect() }
}

fn propagation(statistics: &Statistics) -> Table {
    let rates = &statistics.failed_propagation;
    let row = |name: &str, rate: &Option<Rate>| {
        let Rate { count, of, rate, interval: [low, high] } = rate.as_ref()?;
        let figures = format!("{:.1}% ({:.1}% to {:.1}%)", 100.0 * rate, 100.0 * low, 100.0 * high);
        Some(vec![name.into(), format!("{count} of {of}"), figures])
    };
    let rows = [
        row("of all", &rates.of_all),
        row("of those not identical or unreached", &rates.of_non_equivalent),
        row("of those that infect", &rates.of_infected),
    ];
    Table { title: "Masked mutants, with 95% intervals:".into(), rows: rows.into_iter().flatten().collect() }
}

fn depths(statistics: &Statistics) -> Table {
    let groups = [&statistics.masked_depths, &statistics.propagated_depths];
    let bands = statistics.infections_by_band();
    let tallest = bands.iter().flat_map(|&(_, heights)| heights).fold(1.0, f64::max);
    // Adding zero turns the `-0.0` of an empty sum into `0.0`.
    let bar = |height: f64| {
        format!("{:>7.1} {}", height + 0.0, "#".repeat((height / tallest * BAR).ceil() as usize))
    };
    let row = |(name, [masked, propagated]): (String, [f64; 2])| vec![name, bar(masked), bar(propagated)];
    let quartiles = |group: &Distribution| {
        let Some([_, low, middle, high, _]) = group.quartiles else { return String::new() };
        format!("{low:.1}, {middle:.1}, {high:.1}")
    };
    let mut rows: Vec<_> = bands.into_iter().map(row).collect();
    if !rows.is_empty() {
        rows.insert(0, ["depth", " masked", " reach the output"].map(String::from).to_vec());
        rows.push(vec!["quartiles".into(), quartiles(groups[0]), quartiles(groups[1])]);
    }
    for test in &statistics.sign_tests {
        rows.push(vec![
            format!("beyond {}", test.deeper_than),
            format!("{:>7}", test.masked),
            format!("{:>7}  sign test p = {:.2}", test.propagated, test.p),
        ]);
    }
    Table { title: format!("{}:", figures::INFECTIONS), rows }
}

fn entropy(flows: &[Flow]) -> Table {
    let mut lossy: Vec<_> = flows.iter().filter(|flow| flow.loss() > 0.5).collect();
    lossy.sort_by(|one, other| other.loss().total_cmp(&one.loss()));
    let row = |flow: &&Flow| {
        let bound = if flow.is_saturated { "at least " } else { "" };
        let (bits_in, bits_out) = (flow.entropy_in.unwrap_or_default().0, flow.entropy_out.0);
        let model = flow.model.as_ref().map(|model| format!("; {} model {:.1}", model.name, model.entropy.0));
        let sample = format!("{} of {} sampled", flow.samples, count(flow.calls, "call"));
        let bits = format!("{bound}{bits_in:.1} bits in, {bits_out:.1} out");
        vec![short(&flow.function), bits, sample + &model.unwrap_or_default()]
    };
    let rows = lossy.iter().take(5).map(row).collect();
    Table { title: "Functions that lose the most information:".into(), rows }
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
        // With --diff, a change that touches no code passes without a score.
        let is_excused = summary.diff.is_some() && mutants.is_empty();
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
        let tables = [
            shares(&format!("{}:", figures::OUTCOMES), &statistics.outcomes),
            shares("Where masked mutants vanish:", &statistics.mechanisms),
            propagation(&statistics),
            depths(&statistics),
            entropy(&summary.entropy),
        ];
        Report {
            headline: Some(conclusion.clone()).filter(|_| diagnostics.len() > 1),
            diagnostics,
            tables: tables.into_iter().filter(|table| !table.rows.is_empty() && mutants.len() > 1).collect(),
            warnings: summary.notices.iter().cloned().chain(summary.shard.map(Shard::notice)).collect(),
            failures: Vec::from_iter(is_blind.then(|| no_score.into())),
            conclusion,
            exit_code: if is_blind { 3 } else { missed.is_some().into() },
        }
    }

    fn document(&self) -> Value {
        let summary = Summary { entropy: Vec::new(), ..self.summary.clone() };
        let summary = Figures { summary, statistics: Statistics::of(&self.mutants) };
        json!(Document::new(NAME, Body { summary, mutants: &self.mutants, entropy: &self.summary.entropy }))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[
            Sheet {
                list: "mutants",
                columns: "id file line column function operator start end original replacement outcome executions \
                          infections depth/min depth/max masked_by/mechanism masked_by/file masked_by/line dataset detail",
            },
            Sheet {
                list: "entropy",
                columns: "function file calls samples entropy_in entropy_out is_saturated",
            },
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
