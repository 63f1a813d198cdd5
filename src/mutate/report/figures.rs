//! The figures of a campaign: outcomes by depth and the entropy map. This file is pure.

use super::statistics::{Statistics, depth_bands};
use super::wording::short;
use super::{flame, sheets};
use crate::mutate::mutant::Mutant;
use crate::mutate::outcome::Outcome;
use crate::mutate::results::Results;
use crate::mutate::survey::entropy::Flow;
use crate::report::figure::{Axis, Bar, Drawing, Figure, Key, Series, Tone};
use crate::report::name_of;

pub const OUTCOMES: &str = "Outcomes";
pub const INFECTIONS: &str = "Mutants by the call depth at which they infect";

const GROUPS: [(&str, Tone); 5] = [
    ("masked", Tone::Bad),
    ("not infected", Tone::Doubtful),
    ("reach the output", Tone::Good),
    ("crash or hang", Tone::Neutral),
    ("never run", Tone::Faint),
];

/// Gives the index of an outcome's entry in [`GROUPS`].
fn group(outcome: Outcome) -> usize {
    match outcome {
        Outcome::Masked => 0,
        Outcome::NotInfected => 1,
        _ if outcome.is_propagated() => 2,
        _ if outcome.is_killed() => 3,
        _ => 4,
    }
}

fn bars(groups: &[(&str, Tone)], rows: Vec<Bar>, is_stacked: bool) -> Drawing {
    let legend = groups.iter().map(|&(name, tone)| Key(name.into(), tone)).collect();
    Drawing::Bars { legend, rows, is_stacked }
}

fn outcomes(statistics: &Statistics) -> Figure {
    let row = |(&outcome, &number): (&Outcome, &usize)| {
        let values = (0..GROUPS.len()).map(|index| if index == group(outcome) { number as f64 } else { 0.0 });
        Bar { label: name_of(outcome), values: values.collect(), place: None }
    };
    Figure::new(OUTCOMES, "", bars(&GROUPS, statistics.outcomes.iter().map(row).collect(), true))
}

fn outcomes_by_depth(mutants: &[Mutant]) -> Option<Figure> {
    let deepest = mutants.iter().filter_map(|mutant| mutant.depth.min).max()?;
    let row = |(label, band): (String, std::ops::Range<u32>)| {
        let mut values = vec![0.0; GROUPS.len()];
        let within = mutants.iter().filter(|mutant| mutant.depth.min.is_some_and(|min| band.contains(&min)));
        within.for_each(|mutant| values[group(mutant.outcome)] += 1.0);
        Bar { label: format!("depth {label}"), values, place: None }
    };
    let note = "Each mutant counts at the least depth at which it runs; main is at depth 1.";
    let rows = depth_bands(deepest).into_iter().map(row).collect();
    Some(Figure::new("Outcomes by call depth", note, bars(&GROUPS, rows, true)))
}

fn infections(statistics: &Statistics) -> Option<Figure> {
    let row =
        |(label, weights)| Bar { label: format!("depth {label}"), values: Vec::from(weights), place: None };
    let tests = statistics.sign_tests.iter().map(|test| {
        let (depth, masked, propagated) = (test.deeper_than, test.masked, test.propagated);
        format!(" Beyond depth {depth}, {masked} are masked and {propagated} reach the output (sign test p = {:.2}).", test.p)
    });
    let note =
        "Each mutant is spread over the depths of its infections.".to_owned() + &tests.collect::<String>();
    let rows: Vec<_> = statistics.infections_by_band().into_iter().map(row).collect();
    (!rows.is_empty()).then(|| Figure::new(INFECTIONS, note, bars(&[GROUPS[0], GROUPS[2]], rows, false)))
}

fn entropy_map(flows: &[Flow]) -> Option<Figure> {
    let series = |name: &str, is_saturated: bool| {
        let members = flows.iter().filter(|flow| flow.is_saturated == is_saturated);
        let point = |flow: &Flow| Some(([flow.entropy_in?.0, flow.entropy_out.0], short(&flow.function)));
        let (points, labels) = members.filter_map(point).unzip();
        Series { labels, ..Series::dots(name, points) }
    };
    let most = flows.iter().filter_map(|flow| Some(flow.entropy_in?.0)).reduce(f64::max)?.max(1.0);
    let series = vec![
        series("functions", false),
        series("with more input than the sample shows", true),
        Series::line("nothing lost", vec![[0.0; 2], [most; 2]]),
    ];
    let (x, y) = (Axis::linear("bits in the arguments"), Axis::linear("bits in the result"));
    let note =
        "The further a function lies below the line, the more it forgets, and the more faults it can hide.";
    Some(Figure::new("Entropy map", note, Drawing::Plot { x, y, series }))
}

/// Draws each figure that has something to show. `folded` has a line for each stack.
pub fn all(Results { summary, mutants }: &Results, folded: &str) -> Vec<Figure> {
    let statistics = Statistics::of(mutants);
    let figures = [
        sheets::scores(mutants, false),
        sheets::scores(mutants, true),
        (!mutants.is_empty()).then(|| outcomes(&statistics)),
        sheets::tests(&summary.tests),
        flame::figure(mutants, folded),
        outcomes_by_depth(mutants),
        infections(&statistics),
        entropy_map(&summary.entropy),
    ];
    figures.into_iter().flatten().collect()
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use serde_json::json;

    pub fn mutant(outcome: &str, depth: u32) -> Mutant {
        let stored = json!({
            "id": "", "file": "a.c", "line": 1, "column": 1, "function": "f", "operator": "numeric",
            "start": 0, "end": 1, "original": "0", "replacement": "1", "source": "", "campaign": "",
            "outcome": outcome, "executions": 1, "infections": 1, "depth": {"min": depth, "max": depth},
            "infections_by_depth": [[depth, 1]],
        });
        serde_json::from_value(stored).unwrap()
    }

    fn heights(figure: Option<Figure>) -> Vec<Vec<f64>> {
        let Drawing::Bars { rows, .. } = figure.unwrap().drawing else { panic!("it has no bars") };
        rows.into_iter().map(|bar| bar.values).collect()
    }

    #[test]
    fn each_mutant_counts_at_its_depth_and_in_its_group() {
        let mutants = [mutant("masked", 2), mutant("output-changed", 1), mutant("segfault", 2)];
        assert_eq!(heights(outcomes_by_depth(&mutants)), [[0., 0., 1., 0., 0.], [1., 0., 0., 1., 0.]]);
        assert_eq!(heights(infections(&Statistics::of(&mutants))), [[0., 1.], [1., 0.]]);
    }

    #[test]
    fn a_figure_without_data_is_left_out() {
        assert!(outcomes_by_depth(&[]).is_none() && infections(&Statistics::of(&[])).is_none());
        assert!(entropy_map(&[]).is_none());
    }
}
