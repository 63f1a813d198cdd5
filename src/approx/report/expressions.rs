//! Describes one path: its conditions, its witness and each variable's error, also as text and SMT-LIB.

use crate::approx::abi::{Kind, Sign, Sink};
use crate::approx::options::Settings;
use crate::approx::recording::inputs::{Group, Inputs};
use crate::approx::recording::table::Nature;
use crate::approx::results::{Input, Path, PathVariable};
use crate::approx::symbolic::notation::{self, Names};
use crate::approx::symbolic::smt::{Script, Theory, quoted};
use crate::approx::symbolic::{Term, error::Errors};
use crate::approx::verdicts::study::Study;
use crate::approx::verdicts::wording::{Entry, with_structs};
use crate::report::Real;
use serde_json::{Map, Value, json};

/// An expression of more bytes than this is only in the exported files.
const LONGEST: usize = 4000;
/// A witness shows only so many elements of an array.
const MOST_ELEMENTS: usize = 10_000;
/// A slope of exactly 1 comes out a little above or below it.
const SLACK: f64 = 1e-4;

/// One path as it is reported, and the contents of its two exported files.
pub struct Description {
    pub path: Path,
    pub text: String,
    pub smt: String,
}

fn witness(inputs: &Inputs) -> Map<String, Value> {
    let mut groups = vec![Vec::new(); inputs.groups.len()];
    for element in inputs.elements.iter().filter(|element| element.index < MOST_ELEMENTS) {
        groups[element.group].push(match (element.kind, element.sign) {
            (Kind::F32 | Kind::F64 | Kind::F80, _) => json!(Real(element.number(element.value))),
            (_, Sign::Signed) => json!(element.value as i64),
            (kind, _) => json!(kind.unsigned(element.value)),
        });
    }
    let entry = |(group, mut values): (&Group, Vec<Value>)| {
        let is_single = group.count == 1 || group.is_constant;
        (group.name.clone(), if is_single { values.swap_remove(0) } else { values.into() })
    };
    inputs.groups.iter().zip(groups).map(entry).collect()
}

/// The rank, the turns and the data sets that take the path are left for the caller.
pub fn describe(study: &Study, settings: &Settings) -> Description {
    let (recording, route, sensitivity) =
        (&study.visit.recording, &study.visit.route, &study.findings.sensitivity);
    let (mut terms, inputs) = (route.terms.clone(), &recording.inputs);
    let lasts = study.used.iter().map(|used| used.all.last);
    let import =
        |last| (last != Default::default()).then(|| terms.import(recording.tape.nodes(), last, inputs));
    let values: Vec<_> = lasts.map(import).collect();
    let (zero, mut errors) = (terms.real(0.0), Errors::new(&mut terms, inputs));
    let disturbed: Vec<_> = route.conditions.iter().map(|&term| errors.of(term).disturbed).collect();
    let relative: Vec<_> = values
        .into_iter()
        .map(|value| value.map_or(Some(zero), |term| Some(errors.of(term?).relative)))
        .collect();

    let names = Names { inputs, table: &recording.tape.table };
    let line = |roots: &[Term]| {
        let mut room = 0..LONGEST;
        let is_small = terms.walk(roots.iter().copied(), |_| room.next().is_some()).len() < LONGEST;
        let text =
            is_small.then(|| notation::line(&terms, roots, &names)).filter(|text| text.len() <= LONGEST);
        text.unwrap_or("(too long for here; see the path's exported files)".into())
    };
    let condition = |roots: &[Term]| line(roots) + if route.is_cut { " && ..." } else { "" };
    let variable = |index: usize| {
        let (used, assessment) = (&study.used[index], &study.findings.assessments[index]);
        let slope = sensitivity.slopes[index].filter(|_| relative[index] != Some(zero));
        let is_gentle = slope.is_some_and(|slope| slope <= settings.max_slope * (1.0 + SLACK));
        let is_index = used.all.sinks[Sink::Address as usize] != 0;
        let shown = PathVariable {
            function: used.place.function.clone(),
            name: used.place.name.clone(),
            line: used.place.line,
            verdict: assessment.is_approximable().into(),
            gain: assessment.gain.map(Real),
            paper_verdict: (is_gentle && !is_index).into(),
            slope: slope.map(Real),
            error_expression: relative[index]
                .map_or("(too many operations to write out)".into(), |term| line(&[term])),
        };
        Entry { place: used.place, assessment, shown }
    };
    let shown = || (0..study.used.len()).filter(|&index| study.used[index].place.nature != Nature::Result);
    let input = |(index, (name, &path_kept)): (usize, (&String, &f64))| Input {
        name: name.clone(),
        curves: sensitivity.curves.get(index).cloned().unwrap_or_default(),
        path_kept,
        tolerant: path_kept >= settings.path_share,
    };
    let tried: Vec<_> = inputs.sources.iter().zip(&sensitivity.kept).enumerate().map(input).collect();
    let entries: Vec<_> = shown().map(variable).collect();
    let path = Path {
        probability: route.probability,
        depth: route.depth,
        most_likely: false,
        datasets: Vec::new(),
        tolerant: !recording.is_endless()
            && tried.len() == inputs.sources.len()
            && tried.iter().all(|input| input.tolerant),
        problem: recording.problem(),
        condition: condition(&route.conditions),
        condition_with_error: condition(&disturbed),
        witness: witness(inputs),
        inputs: tried,
        turns: Vec::new(),
        variables: with_structs(&entries, |field, name| PathVariable { name: name.into(), ..field.clone() }),
    };

    let label = |index: usize| {
        format!("error of {} (line {})", study.used[index].place.full_name(), study.used[index].place.line)
    };
    let erring: Vec<_> = shown()
        .filter_map(|index| Some((label(index), relative[index].filter(|&term| term != zero)?)))
        .collect();
    let conditions = [("condition", &route.conditions), ("condition with error", &disturbed)];
    let all = conditions
        .iter()
        .flat_map(|(label, roots)| roots.iter().map(|&root| (label.to_string(), root)))
        .chain(erring.iter().cloned());
    let (labels, roots): (Vec<_>, Vec<_>) = all.unzip();
    let (parts, definitions) = notation::write(&terms, &roots, &names);
    let lines = definitions
        .into_iter()
        .chain(labels.iter().zip(parts).map(|(label, part)| format!("{label}: {part}")));
    let text = lines.map(|line| line + "\n").collect();

    let script = Script::new(&terms, &roots, &names, Theory::Reals);
    let mut smt = format!("; Over the reals. Each input x is read as x * (1 - e).\n{}", script.text);
    for (label, roots) in conditions {
        let parts: String = roots.iter().map(|&root| format!(" {}", script.name(root))).collect();
        smt += &format!("(define-fun {} () Bool (and true{parts}))\n", quoted(label));
    }
    let mut seen = std::collections::HashSet::new();
    for (label, root) in erring.iter().filter(|(label, _)| seen.insert(label)) {
        smt += &format!("(define-fun {} () Real {})\n", quoted(label), script.name(*root));
    }
    Description { path, text, smt: smt + "(assert |condition|)\n(check-sat)\n" }
}
