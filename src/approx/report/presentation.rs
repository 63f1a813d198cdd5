//! The report of `approx`. This file is pure.

use super::figures;
use super::sheets::{self, Sheet};
use super::wording::cut;
use crate::approx::NAME;
use crate::approx::results::{self, Branch, Candidate, Injection, PATCH, Region, Results, Spot};
use crate::approx::results::{Tradeoff, Trials, Tuning, Unanalysed, Variable, Verdict};
use crate::approx::verdicts::wording::percent;
use crate::patch::timing::Speedup;
use crate::report::{
    Annotation, Baseline, Diagnostic, Document, Presentation, Real, Report, Severity, Table,
};
use crate::report::{count, csv, figure::Figure, name_of};
use schemars::JsonSchema;
use serde_json::{Value, json};
use std::iter::zip;
use std::path::{Path, PathBuf};

/// In text a table has at most so many rows.
const ROWS: usize = 40;
const FEW_ROWS: usize = 10;

/// All the results of one analysis, ready to be shown.
#[derive(serde::Serialize, JsonSchema)]
pub struct Advice {
    #[serde(flatten)]
    pub results: Results,
    pub variables: Vec<Variable>,
    /// The stored folder.
    #[serde(skip)]
    pub outputs: PathBuf,
}

/// The cell for a value that may be missing.
fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn list(numbers: &[usize]) -> String {
    if numbers.len() > 6 {
        count(numbers.len() as u64, "path")
    } else {
        numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
    }
}

fn annotation(title: String, spot: &Spot, label: &str) -> Annotation {
    let Spot { file, line, column, source } = spot.clone();
    Annotation { title, file, line, column, source, label: label.into(), step: 0 }
}

/// Warns of a real that is critical, or of advice that injection refutes. Counters and pointers get no
/// warning, since everyone expects them to be critical.
fn surprise(variable: &Variable) -> Option<Diagnostic> {
    let (name, advice) = (&variable.name, &variable.advice);
    let is_unexpected = variable.holds == "real"
        && advice.verdict == Verdict::Critical
        && !["untried", "by-inputs"].contains(&&*advice.ground);
    let (rule, title, label) = match &variable.refuted {
        Some(why) => ("refuted", format!("injection refutes that `{name}` is approximable"), why),
        None if is_unexpected => ("critical", format!("`{name}` must stay precise"), &advice.reason),
        None => return None,
    };
    let subject = annotation(title, &variable.spot, label);
    let reasons =
        advice.used_at.iter().map(|spot| annotation("its value gets here".into(), spot, "")).collect();
    let (rule, keys) = (rule.into(), vec![variable.full_name()]);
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

fn approximable_table(results: &Results, variables: &[&Variable]) -> Option<Sheet> {
    let likeliest =
        results.paths.iter().min_by_key(|path| (path.problem.is_some(), path.datasets.is_empty()));
    let likeliest = likeliest.map_or(&[][..], |path| &path.variables);
    let row = |variable: &&Variable| {
        let Variable { function, name, spot, advice, share, .. } = variable;
        let identity = (function, name, spot.line);
        let on_path = likeliest.iter().find(|other| (&other.function, &other.name, other.line) == identity);
        let spare = share.spare_bits.map(|bits| format!("{bits} spare"));
        vec![
            variable.full_name(),
            cell(advice.gain.map(|gain| gain.to_digits(2))),
            cell(share.bits.map(|bits| bits.to_string()).or(spare)),
            cell(share.fewest_bits),
            cell(on_path.filter(|other| other.slope.is_some()).map(|other| name_of(other.paper_verdict))),
            cell(on_path.map(|other| &*other.error_expression).filter(|&text| text != "0").map(cut)),
        ]
    };
    let header = ["variable", "gain", "bits", "fewest", "by ApproxSymate", "relative error"];
    Sheet::new("Approximable", &header, variables.iter().map(row), ROWS)
}

/// Lists the critical variables by what makes them so.
fn critical_table(variables: &[&Variable]) -> Option<Table> {
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for variable in variables {
        let reason = match &*variable.advice.ground {
            "address" | "size" => "address or size",
            "loop-exit" => "loop exit",
            ground @ ("case" | "pointer") => ground,
            "untried" => "not tried",
            "unseen" => "read by a forked child",
            "by-inputs" => "no gentle error from an input",
            _ => "effect on the output",
        };
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(variable.full_name()),
            None => reasons.push((reason, vec![variable.full_name()])),
        }
    }
    let rows = reasons
        .iter()
        .map(|(reason, names)| vec![format!("{reason} ({})", names.len()), cut(&names.join(", "))]);
    (!reasons.is_empty()).then(|| Table { title: "Critical".into(), rows: rows.collect() })
}

fn path_table(paths: &[results::Path]) -> Option<Sheet> {
    let row = |(path, rank): (&results::Path, usize)| {
        let fragile = path.inputs.iter().filter(|input| !input.tolerant);
        let fragile: Vec<_> =
            fragile.map(|input| format!("`{}` ({})", input.name, percent(input.path_kept))).collect();
        let tolerant = match &path.problem {
            Some(problem) => format!("it {problem}"),
            None if fragile.is_empty() => "yes".into(),
            None => format!("not in {}", fragile.join(", ")),
        };
        let datasets = if path.datasets.is_empty() { "-".into() } else { cut(&path.datasets.join(", ")) };
        let (probability, depth) = (percent(path.probability), path.depth.to_string());
        vec![rank.to_string(), probability, depth, datasets, cut(&tolerant), cut(&path.condition)]
    };
    let header = ["path", "probability", "depth", "data set", "tolerates error", "condition"];
    Sheet::new(
        "Paths, by rank",
        &header,
        zip(paths, 1..).filter(|(path, _)| path.depth > 0).map(row),
        FEW_ROWS,
    )
}

fn branch_table(branches: &[Branch]) -> Option<Sheet> {
    let row = |Branch { spot, way, kept, paths, .. }: &Branch| {
        vec![format!("{}:{}", spot.file, spot.line), way.clone(), percent(*kept), list(paths)]
    };
    let header = ["branch", "way", "holds under error", "paths"];
    Sheet::new("Branches that inputs decide", &header, branches.iter().map(row), FEW_ROWS)
}

fn region_table(title: &str, regions: &[Region], shows_paths: bool) -> Option<Sheet> {
    let name = |region: &Region| match regions.iter().filter(|other| other.name == region.name).count() {
        _ if !region.has_source => format!("{} (no source)", region.name),
        1 => region.name.clone(),
        _ => format!("{} ({}:{})", region.name, region.spot.file, region.spot.line),
    };
    let (untried, tried): (Vec<_>, Vec<_>) = regions.iter().partition(|it| it.advice.ground == "untried");
    let rest = untried.first().map(|first| {
        let name = if untried.len() == 1 {
            name(first)
        } else {
            format!("{} and {} more", name(first), untried.len() - 1)
        };
        vec![name, name_of(first.advice.verdict), "-".into(), first.advice.reason.clone()]
    });
    let row = |region: &Region| {
        let tolerant = cell(shows_paths.then_some(if region.tolerant { "yes" } else { "no" }));
        vec![name(region), name_of(region.advice.verdict), tolerant, region.advice.reason.clone()]
    };
    Sheet::new(
        title,
        &["name", "verdict", "on tolerant paths", "reason"],
        tried.into_iter().map(row).chain(rest),
        ROWS,
    )
}

fn injection_table(injection: &Injection) -> Option<Sheet> {
    let row = |(name, trials): (String, &Trials)| {
        let error = |Real(error)| cell((!error.is_nan()).then(|| percent(error)));
        let judged = cell(trials.comparison.as_ref().map(|comparison| cut(&comparison.sentence())));
        let (runs, crashes) = (trials.runs.to_string(), trials.crashes.to_string());
        vec![name, runs, crashes, error(trials.median_error), error(trials.max_error), judged]
    };
    let variables = [
        ("approximable variables", &injection.approximable),
        ("critical variables", &injection.critical),
        ("the chosen", &injection.chosen),
    ];
    let variables = variables.into_iter().filter_map(|(name, trials)| Some((name.into(), trials.as_ref()?)));
    let paths = injection.paths.iter().flat_map(|path| {
        [
            (format!("{}, on tolerant paths", path.input), &path.on_tolerant_paths),
            (format!("{}, on every path", path.input), &path.on_every_path),
        ]
    });
    let header = ["errors in", "runs", "crashes", "median error", "largest", "worst output"];
    Sheet::new(format!("Injection: {}", injection.level), &header, variables.chain(paths).map(row), ROWS)
}

fn pointer_table(variables: &[Variable]) -> Option<Sheet> {
    let row = |pointer: &Variable| {
        let data = pointer.data.as_ref()?;
        Some(vec![pointer.full_name(), name_of(data.advice.verdict), cut(&data.variables.join(", "))])
    };
    Sheet::new(
        "Pointers",
        &["pointer", "its data is", "it points to"],
        variables.iter().filter_map(row),
        ROWS,
    )
}

fn unanalysed_table(all: &[Unanalysed]) -> Option<Sheet> {
    let row = |code: &Unanalysed| {
        vec![code.name.clone(), format!("{}:{}", code.file, code.line), code.reason.clone()]
    };
    Sheet::new("Not analysed", &["function", "at", "reason"], all.iter().map(row), FEW_ROWS)
}

fn tuning_table(tuning: &Tuning) -> Option<Sheet> {
    let row = |candidate: &Candidate| {
        let ty = if candidate.lowered { "float" } else { "double" };
        vec![cut(&candidate.variables.join(", ")), ty.into(), cell(candidate.reason.as_ref())]
    };
    let (floats, doubles): (Vec<_>, Vec<_>) =
        tuning.candidates.iter().partition(|candidate| candidate.lowered);
    Sheet::new(
        "Tuning",
        &["variables", "type", "why it stays"],
        floats.into_iter().chain(doubles).map(row),
        ROWS,
    )
}

fn tradeoff_table(tuning: &Tuning) -> Option<Sheet> {
    let row = |tradeoff: &Tradeoff| {
        let status = if tradeoff.chosen {
            "the patch"
        } else if tradeoff.within_tolerance {
            "within"
        } else {
            "beyond"
        };
        Some(vec![
            tuning.floats_in(tradeoff).to_string(),
            tradeoff.error.to_digits(2),
            speed(tradeoff.speedup?),
            status.into(),
        ])
    };
    let rows = tuning.tradeoffs.iter().filter(|_| tuning.is_measurable).filter_map(row);
    Sheet::new(figures::TRADEOFFS, &["floats", "error", "speed-up", "tolerance"], rows, ROWS)
}

/// An interval from too few runs is left out.
fn speed(Speedup { ratio, interval }: Speedup) -> String {
    match interval.confidence >= 0.95 {
        true => format!("{ratio:.2} ({:.2} to {:.2})", interval.low, interval.high),
        false => format!("about {ratio:.1}"),
    }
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
        let (error, allowed) = (error.to_digits(2), Real(tolerance).to_digits(6));
        text +=
            &format!("\nWith every real at its bits the output is off by {error}, of the {allowed} allowed.");
    }
    if let Some(tuning) = &results.tuning {
        let size = |candidate: &Candidate| candidate.variables.len() as u64;
        let floats: u64 = tuning.candidates.iter().filter(|candidate| candidate.lowered).map(size).sum();
        let doubles = count(tuning.candidates.iter().map(size).sum(), "double");
        text += &format!("\n{floats} of {doubles} can be float");
        if !tuning.patch.is_empty() {
            let (error, patch) = (tuning.error.to_digits(2), outputs.join(PATCH));
            let gain = match tuning.speedup.filter(|_| tuning.is_measurable) {
                Some(speedup) => format!("the speed-up is {}", speed(speedup)),
                None => "the run is too short to time".into(),
            };
            text += &format!(
                "; the output is then off by {error}, and {gain}.\nTo apply: patch -p1 < {}",
                patch.display()
            );
        } else {
            text += ".";
        }
    }
    let paths = outputs.join("paths");
    format!("{text}\nConditions and error expressions, as text and SMT-LIB: {}", paths.display())
}

impl Advice {
    fn scalars(&self, are_approximable: bool) -> Vec<&Variable> {
        let scalars = self.variables.iter().filter(|variable| variable.holds != "struct");
        scalars.filter(|variable| variable.is_approximable() == are_approximable).collect()
    }

    fn whole_tables(&self) -> [Option<Sheet>; 10] {
        let Self { results, variables, .. } = self;
        [
            approximable_table(results, &self.scalars(true)),
            pointer_table(variables),
            path_table(&results.paths),
            branch_table(&results.branches),
            region_table("Functions", &results.functions, false),
            region_table("Blocks", &results.blocks, !results.branches.is_empty()),
            unanalysed_table(&results.unanalysed),
            results.injection.as_ref().and_then(injection_table),
            results.tuning.as_ref().and_then(tuning_table),
            results.tuning.as_ref().and_then(tradeoff_table),
        ]
    }
}

impl Presentation for Advice {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let Self { results, variables, outputs } = self;
        let mut ordered: Vec<_> = variables.iter().collect();
        ordered.sort_by_key(|variable| variable.refuted.is_none());
        let ([approximable, others @ ..], critical) =
            (self.whole_tables(), critical_table(&self.scalars(false)));
        let others = others.into_iter().flatten().map(Sheet::shortened);
        Report {
            headline: None,
            diagnostics: baseline.sift(NAME, ordered.into_iter().filter_map(surprise)),
            tables: approximable.map(Sheet::shortened).into_iter().chain(critical).chain(others).collect(),
            warnings: results.summary.notices.clone(),
            failures: results.summary.failures.clone(),
            conclusion: conclusion(results, outputs),
            exit_code: if results.summary.failures.is_empty() { 0 } else { 3 },
        }
    }

    fn document(&self) -> Value {
        json!(Document::new(NAME, self))
    }

    fn sheets(&self) -> &'static [csv::Sheet] {
        &[
            csv::Sheet {
                list: "variables",
                columns: "function name file line holds verdict ground gain bits reason data/verdict",
            },
            csv::Sheet {
                list: "paths",
                columns: "probability depth most_likely tolerant datasets/* condition",
            },
            csv::Sheet { list: "functions", columns: "name file line verdict ground gain reason" },
            csv::Sheet { list: "branches", columns: "file line way kept tolerant paths/*" },
        ]
    }

    fn marks(&self) -> Vec<Diagnostic> {
        let Results { functions, blocks, branches, .. } = &self.results;
        let variables = self.variables.iter().filter(|variable| surprise(variable).is_none());
        let variables =
            variables.map(|Variable { name, spot, advice, .. }| mark(&format!("`{name}`"), spot, advice));
        let regions = [("function", functions), ("block", blocks)].into_iter().flat_map(|(noun, regions)| {
            let with_source = regions.iter().filter(|region| region.has_source);
            with_source.map(move |Region { name, spot, advice, .. }| {
                mark(&format!("the {noun} `{name}`"), spot, advice)
            })
        });
        variables.chain(regions).chain(branches.iter().map(branch_mark)).collect()
    }

    fn figures(&self, _: &Path) -> Vec<Figure> {
        let Self { results, variables, .. } = self;
        let tables = self.whole_tables().into_iter().flatten().map(|sheet| sheet.figure(results, variables));
        sheets::verdicts(variables)
            .into_iter()
            .chain(figures::all(results, variables))
            .chain(tables)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::variable;

    #[test]
    fn only_critical_reals_and_refuted_advice_get_a_warning() {
        let rule = |variable: Variable| surprise(&variable).map(|warning| warning.rule);
        assert_eq!(rule(variable("x", "real", 50.0)).unwrap(), "critical");
        assert_eq!(rule(variable("i", "integer", 50.0)), None);
        let safe = variable("x", "real", 1.0);
        assert_eq!(rule(safe.clone()), None);
        assert_eq!(rule(Variable { refuted: Some("it crashed".into()), ..safe }).unwrap(), "refuted");
    }
}
