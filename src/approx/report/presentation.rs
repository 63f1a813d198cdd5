//! The report of `approx`. This file is pure.

use super::figures;
use super::wording::cut;
use crate::approx::NAME;
use crate::approx::results::{self, Branch, Candidate, Injection, PATCH, Region, Results, Spot};
use crate::approx::results::{Trials, Tuning, Variable, Verdict};
use crate::approx::verdicts::wording::percent;
use crate::report::{
    Annotation, Baseline, Diagnostic, Document, Presentation, Real, Report, Severity, Table,
};
use crate::report::{count, csv::Sheet, document_schema, figure::Figure, name_of};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// A table has at most so many rows. JSON has the rest.
const ROWS: usize = 40;
const FEW_ROWS: usize = 10;

#[derive(serde::Serialize, JsonSchema)]
pub struct Advice {
    #[serde(flatten)]
    pub results: Results,
    pub variables: Vec<Variable>,
    /// The stored folder.
    #[serde(skip)]
    pub outputs: PathBuf,
}

pub fn schema(generator: &mut SchemaGenerator) -> Schema {
    document_schema::<Advice>(NAME, generator)
}

fn number(number: Option<Real>) -> String {
    number.map_or("-".into(), |own| own.to_digits(2))
}

fn list(numbers: &[usize]) -> String {
    if numbers.len() > 6 {
        count(numbers.len() as u64, "path")
    } else {
        numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
    }
}

/// `None` without rows. A column with nothing in it is left out.
fn table(
    title: impl Into<String>,
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
    most: usize,
) -> Option<Table> {
    let mut rows: Vec<_> = rows.collect();
    let more = rows
        .len()
        .checked_sub(most)
        .filter(|&more| more > 0)
        .map(|more| vec![format!("and {more} more in --json")]);
    rows.truncate(most);
    let is_used: Vec<_> = (0..header.len()).map(|column| rows.iter().any(|row| row[column] != "-")).collect();
    let keep =
        |row: Vec<String>| row.into_iter().zip(&is_used).filter(|own| *own.1).map(|own| own.0).collect();
    let header = header.iter().map(|&own| own.into()).collect();
    (!rows.is_empty()).then(|| Table {
        title: title.into(),
        rows: [header].into_iter().chain(rows).map(keep).chain(more).collect(),
    })
}

fn annotation(title: String, spot: &Spot, label: &str) -> Annotation {
    let Spot { file, line, column, source } = spot.clone();
    Annotation { title, file, line, column, source, label: label.into(), step: 0 }
}

/// Counters and pointers are critical as everyone expects. These are the surprises.
fn surprise(variable: &Variable) -> Option<Diagnostic> {
    let (name, advice) = (&variable.name, &variable.advice);
    let is_unexpected =
        variable.holds == "real" && advice.verdict == Verdict::Critical && advice.ground != "untried";
    let subject = match &variable.refuted {
        Some(why) => {
            annotation(format!("injection refutes that `{name}` is approximable"), &variable.spot, why)
        }
        None if is_unexpected => {
            annotation(format!("`{name}` must stay precise"), &variable.spot, &advice.reason)
        }
        None => return None,
    };
    let reasons =
        advice.used_at.iter().map(|spot| annotation("its value gets here".into(), spot, "")).collect();
    let rule = if variable.refuted.is_some() { "refuted" } else { "critical" }.into();
    let keys = vec![variable.full_name()];
    Some(Diagnostic { severity: Severity::Warning, rule, keys, subject, reasons, ..Diagnostic::default() })
}

fn mark(name: &str, spot: &Spot, advice: &results::Advice) -> Diagnostic {
    let rule = name_of(advice.verdict);
    let subject = annotation(format!("{name} is {rule}"), spot, &advice.reason);
    let severity = if advice.verdict == Verdict::Critical { Severity::Note } else { Severity::Info };
    Diagnostic { severity, rule, keys: vec![name.into()], subject, ..Diagnostic::default() }
}

fn branch_mark(branch: &Branch) -> Diagnostic {
    let title = format!("the way `{}` holds under {} of errors", branch.way, percent(branch.kept));
    Diagnostic {
        severity: if branch.tolerant { Severity::Info } else { Severity::Note },
        rule: if branch.tolerant { "tolerant-branch" } else { "fragile-branch" }.into(),
        keys: vec![branch.way.clone()],
        subject: annotation(title, &branch.spot, &format!("paths: {}", list(&branch.paths))),
        ..Diagnostic::default()
    }
}

fn variable_tables(results: &Results, variables: &[Variable]) -> [Option<Table>; 2] {
    let likeliest =
        results.paths.iter().find(|path| !path.datasets.is_empty()).map_or(&[][..], |path| &path.variables);
    let (safe, critical): (Vec<_>, Vec<_>) = variables
        .iter()
        .filter(|own| own.holds != "struct")
        .partition(|own| own.advice.verdict == Verdict::Approximable);
    let row = |own: &Variable| {
        let on_path = likeliest.iter().find(|other| {
            (&other.function, &other.name, other.line) == (&own.function, &own.name, own.spot.line)
        });
        let bits = own
            .share
            .bits
            .map(|bits| bits.to_string())
            .or(own.share.spare_bits.map(|bits| format!("{bits} spare")));
        let expression = on_path.map(|other| &*other.error_expression).filter(|&text| text != "0");
        vec![
            own.full_name(),
            number(own.advice.gain),
            bits.unwrap_or("-".into()),
            own.share.fewest_bits.map_or("-".into(), |bits| bits.to_string()),
            on_path
                .filter(|other| other.slope.is_some())
                .map_or("-".into(), |other| name_of(other.paper_verdict)),
            expression.map_or("-".into(), cut),
        ]
    };
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for own in critical {
        let reason = match &*own.advice.ground {
            "address" | "size" => "address or size",
            "loop-exit" => "loop exit",
            "case" => "case",
            "pointer" => "pointer",
            "untried" => "not tried",
            _ => "effect on the output",
        };
        match reasons.iter_mut().find(|known| known.0 == reason) {
            Some(known) => known.1.push(own.full_name()),
            None => reasons.push((reason, vec![own.full_name()])),
        }
    }
    let reasons = reasons
        .into_iter()
        .map(|(reason, names)| vec![format!("{reason} ({})", names.len()), cut(&names.join(", "))]);
    [
        table(
            "Approximable",
            &["variable", "gain", "bits", "fewest", "by the paper", "relative error"],
            safe.into_iter().map(row),
            ROWS,
        ),
        Some(Table { title: "Critical".into(), rows: reasons.collect() }).filter(|own| !own.rows.is_empty()),
    ]
}

fn path_tables(results: &Results) -> [Option<Table>; 2] {
    let path = |(path, rank): (&results::Path, usize)| {
        let fragile: Vec<_> = path
            .inputs
            .iter()
            .filter(|input| !input.tolerant)
            .map(|input| format!("`{}` ({})", input.name, percent(input.path_kept)))
            .collect();
        let tolerant = match &path.problem {
            Some(problem) => format!("it {problem}"),
            None if fragile.is_empty() => "yes".into(),
            None => format!("not in {}", fragile.join(", ")),
        };
        let datasets = if path.datasets.is_empty() { "-".into() } else { cut(&path.datasets.join(", ")) };
        vec![
            rank.to_string(),
            percent(path.probability),
            path.depth.to_string(),
            datasets,
            cut(&tolerant),
            cut(&path.condition),
        ]
    };
    let branch = |own: &Branch| {
        vec![
            format!("{}:{}", own.spot.file, own.spot.line),
            own.way.clone(),
            percent(own.kept),
            list(&own.paths),
        ]
    };
    let paths = results.paths.iter().zip(1..).filter(|own| own.0.depth > 0).map(path);
    [
        table(
            "Paths, by rank",
            &["path", "probability", "depth", "data set", "tolerates error", "condition"],
            paths,
            FEW_ROWS,
        ),
        table(
            "Branches that inputs decide",
            &["branch", "way", "holds under error", "paths"],
            results.branches.iter().map(branch),
            FEW_ROWS,
        ),
    ]
}

fn region_table(title: &str, regions: &[Region], shows_paths: bool) -> Option<Table> {
    let row = |own: &Region| {
        let name = format!("{}{}", own.name, if own.has_source { "" } else { " (no source)" });
        let tolerant = if !shows_paths {
            "-"
        } else if own.tolerant {
            "yes"
        } else {
            "no"
        };
        vec![name, name_of(own.advice.verdict), tolerant.into(), own.advice.reason.clone()]
    };
    table(title, &["name", "verdict", "on tolerant paths", "reason"], regions.iter().map(row), ROWS)
}

fn injection_table(injection: &Injection) -> Option<Table> {
    let row = |(name, trials): (String, &Trials)| {
        let error = |own: Real| if own.0.is_nan() { "-".into() } else { percent(own.0) };
        let judged = trials.comparison.as_ref().map_or("-".into(), |own| cut(&own.sentence()));
        vec![
            name,
            trials.runs.to_string(),
            trials.crashes.to_string(),
            error(trials.median_error),
            error(trials.max_error),
            judged,
        ]
    };
    let variables = [
        ("approximable variables", &injection.approximable),
        ("critical variables", &injection.critical),
        ("the chosen", &injection.chosen),
    ];
    let paths = injection.paths.iter().flat_map(|own| {
        [
            (format!("{}, on tolerant paths", own.input), &own.on_tolerant_paths),
            (format!("{}, on every path", own.input), &own.on_every_path),
        ]
    });
    let rows = variables
        .into_iter()
        .filter_map(|(name, trials)| Some((name.to_owned(), trials.as_ref()?)))
        .chain(paths)
        .map(row);
    table(
        format!("Injection: {}", injection.level),
        &["errors in", "runs", "crashes", "median error", "largest", "worst output"],
        rows,
        ROWS,
    )
}

fn tuning_table(tuning: &Tuning) -> Option<Table> {
    let row = |own: &Candidate| {
        vec![
            cut(&own.variables.join(", ")),
            if own.lowered { "float" } else { "double" }.into(),
            number(Some(own.estimated_error)),
        ]
    };
    table(
        "Tuning",
        &["variables", "type", "output error as the only float"],
        tuning.candidates.iter().map(row),
        ROWS,
    )
}

fn conclusion(results: &Results, outputs: &Path) -> String {
    let summary = &results.summary;
    let mut text = format!(
        "{NAME}: {} of {} can be approximate. {} explored{}.",
        summary.approximable,
        count((summary.approximable + summary.critical) as u64, "variable"),
        count(summary.paths as u64, "path"),
        if summary.complete { ", and there are no others" } else { "; there may be others" },
    );
    if let Some((tolerance, error)) = summary.tolerance.zip(summary.error_with_bits) {
        text += &format!(
            "\nWith every real at its bits the output is off by {}, of the {} allowed.",
            error.to_digits(2),
            Real(tolerance).to_digits(6)
        );
    }
    if let Some(tuning) = &results.tuning {
        let names = |lowered: bool| {
            tuning
                .candidates
                .iter()
                .filter(|own| own.lowered || !lowered)
                .map(|own| own.variables.len() as u64)
                .sum()
        };
        text += &format!("\n{} of {} can be float", names(true), count(names(false), "double"));
        text += &match tuning.patch.is_empty() {
            true => ".".into(),
            false => format!(
                "; the output is then off by {}. To apply: patch -p1 < {}",
                tuning.error.to_digits(2),
                outputs.join(PATCH).display()
            ),
        };
    }
    text + &format!(
        "\nConditions and error expressions, as text and SMT-LIB: {}",
        outputs.join("paths").display()
    )
}

impl Presentation for Advice {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let Self { results, variables, outputs } = self;
        let mut ordered: Vec<_> = variables.iter().collect();
        ordered.sort_by_key(|own| own.refuted.is_none());
        let rest = [
            region_table("Functions", &results.functions, false),
            region_table("Blocks", &results.blocks, !results.branches.is_empty()),
            results.injection.as_ref().and_then(injection_table),
            results.tuning.as_ref().and_then(tuning_table),
        ];
        let tables = variable_tables(results, variables).into_iter().chain(path_tables(results)).chain(rest);
        Report {
            headline: None,
            diagnostics: baseline.sift(NAME, ordered.into_iter().filter_map(surprise)),
            tables: tables.flatten().collect(),
            warnings: results.summary.notices.clone(),
            failures: results.summary.failures.clone(),
            conclusion: conclusion(results, outputs),
            exit_code: if results.summary.failures.is_empty() { 0 } else { 3 },
        }
    }

    fn document(&self) -> Value {
        json!(Document::new(NAME, self))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[
            Sheet {
                list: "variables",
                columns: "function name file line holds verdict ground gain bits reason",
            },
            Sheet { list: "paths", columns: "probability depth most_likely tolerant datasets/* condition" },
            Sheet { list: "functions", columns: "name file line verdict ground gain reason" },
            Sheet { list: "branches", columns: "file line way kept tolerant paths/*" },
        ]
    }

    fn marks(&self) -> Vec<Diagnostic> {
        let Results { functions, blocks, branches, .. } = &self.results;
        let variables = self.variables.iter().filter(|own| surprise(own).is_none());
        let variables = variables.map(|own| mark(&format!("`{}`", own.name), &own.spot, &own.advice));
        let regions = [("function", functions), ("block", blocks)].into_iter().flat_map(|(noun, regions)| {
            let own = regions.iter().filter(|own| own.has_source);
            own.map(move |own| mark(&format!("the {noun} `{}`", own.name), &own.spot, &own.advice))
        });
        variables.chain(regions).chain(branches.iter().map(branch_mark)).collect()
    }

    fn figures(&self, _: &Path) -> Vec<Figure> {
        figures::all(&self.results, &self.variables)
    }
}
