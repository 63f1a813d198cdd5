//! The figures of `approx`: the path tree, gains, sensitivity, and speed against error. This file is pure.

use super::wording::cut;
use crate::approx::results::{Curve, Input, Path, Results, Tradeoff, Tuning, Variable};
use crate::approx::verdicts::wording::percent;
use crate::report::count;
use crate::report::figure::{Axis, Bar, Drawing, Figure, Key, Link, Node, Series, Tone};

pub const TRADEOFFS: &str = "Speed against error";
const MOST_BARS: usize = 25;
const MOST_PLOTS: usize = 8;

fn leaf(path: &Path, rank: usize) -> Node {
    let fragile: Vec<_> =
        path.inputs.iter().filter(|input| !input.tolerant).map(|input| &*input.name).collect();
    let (verdict, tone) = match &path.problem {
        Some(problem) => (format!("it {problem}"), Tone::Doubtful),
        None if path.tolerant => ("tolerates error".into(), Tone::Good),
        None => (format!("does not tolerate error in {}", fragile.join(", ")), Tone::Bad),
    };
    let mut note = format!("{}; {verdict}", percent(path.probability));
    if !path.datasets.is_empty() {
        note += &format!("; taken by {}", path.datasets.join(", "));
    }
    Node { depth: path.turns.len(), label: format!("path {rank}"), note, tone, place: None }
}

fn tree(paths: &[Path]) -> Option<Figure> {
    let mut ordered: Vec<_> = paths.iter().zip(1..).collect();
    ordered.sort_by_key(|(path, _)| &path.turns);
    let (mut nodes, mut previous) = (Vec::new(), &[][..]);
    for (path, rank) in ordered {
        let shared = path.turns.iter().zip(previous).take_while(|(turn, before)| turn == before).count();
        nodes.extend(path.turns.iter().enumerate().skip(shared).map(|(depth, turn)| Node {
            depth,
            label: cut(turn.spot.source.as_deref().unwrap_or("a branch").trim()),
            note: format!("goes {}", turn.way),
            tone: Tone::Faint,
            place: Some(Link { file: turn.spot.file.clone(), line: turn.spot.line }),
        }));
        nodes.push(leaf(path, rank));
        previous = &path.turns;
    }
    let note = "The branches at which the explored paths part, and each path's probability.";
    (!nodes.is_empty()).then(|| Figure::new("Path tree", note, Drawing::Tree { nodes }))
}

fn gains(variables: &[Variable], limit: f64) -> Option<Figure> {
    let measured = variables.iter().filter_map(|variable| Some((variable.advice.gain?.0, variable)));
    let mut measured: Vec<_> = measured.filter(|&(gain, _)| gain.is_finite() && gain > 0.0).collect();
    measured.sort_by(|one, other| other.0.total_cmp(&one.0));
    let bar = |&(gain, variable): &(f64, &Variable)| Bar {
        label: variable.full_name(),
        values: if variable.is_approximable() { vec![gain, 0.0] } else { vec![0.0, gain] },
        place: Some(Link { file: variable.spot.file.clone(), line: variable.spot.line }),
    };
    let rows: Vec<_> = measured.iter().take(MOST_BARS).map(bar).collect();
    let legend = vec![Key("approximable".into(), Tone::Good), Key("critical".into(), Tone::Bad)];
    let note =
        format!("The output's relative error over the variable's. Beyond {limit} a variable is critical.");
    (!rows.is_empty())
        .then(|| Figure::new("Largest gains", note, Drawing::Bars { legend, rows, is_stacked: true }))
}

fn sensitivity(input: &Input, rank: usize) -> Figure {
    let series = |curve: &Curve| {
        Series::line(&curve.variable, curve.points.iter().map(|[x, y]| [x.0, y.0.abs()]).collect())
    };
    let series: Vec<_> = input.curves.iter().map(series).collect();
    let x = Axis::linear(format!("relative error of {}", input.name));
    let y =
        Axis::fitting("relative error", series.iter().flat_map(|line| &line.points).map(|point| point[1]));
    let note = format!(
        "The variables that it moves most. {} of its errors keep the path.",
        percent(input.path_kept)
    );
    Figure::new(format!("Sensitivity to {} on path {rank}", input.name), note, Drawing::Plot { x, y, series })
}

/// The choices that were tried, the user's budget, and the steps that show the best speed-up within each budget.
fn tradeoffs(tuning: &Tuning) -> Option<Figure> {
    // An error of 0 has no place on a logarithmic axis, and a double's rounding is as good as none.
    let point = |tradeoff: &Tradeoff| {
        Some([tradeoff.error.0.max(f64::EPSILON), tradeoff.speedup?.ratio])
            .filter(|_| tradeoff.error.0.is_finite())
    };
    let timed = || tuning.tradeoffs.iter().filter_map(|tradeoff| Some((point(tradeoff)?, tradeoff)));
    timed().next().filter(|_| tuning.is_measurable)?;
    let tolerance = tuning.tolerance.filter(|&tolerance| tolerance > 0.0);
    let errors = || timed().map(|([error, _], _)| error).chain(tolerance);
    // A tenth of the least error and ten times the largest leave room for ticks and labels.
    let (mut steps, mut best) = (vec![[errors().fold(f64::MAX, f64::min) / 10.0, 1.0]], 1.0);
    for ([error, ratio], _) in timed() {
        if ratio > best {
            steps.extend([[error, best], [error, ratio]]);
            best = ratio;
        }
    }
    steps.push([errors().fold(0.0, f64::max) * 10.0, best]);
    let dots = |name: &str, is_shown: fn(&Tradeoff) -> bool| {
        let those = timed().filter(|(_, tradeoff)| is_shown(tradeoff));
        let label = |tradeoff| count(tuning.floats_in(tradeoff) as u64, "float");
        let (points, labels) = those.map(|(point, tradeoff)| (point, label(tradeoff))).unzip();
        Series { labels, ..Series::dots(name, points) }
    };
    let least = timed().map(|([_, ratio], _)| ratio).fold(1.0, f64::min);
    let budget = tolerance.into_iter().flat_map(|error| [[error, 0.9 * least], [error, 1.1 * best]]);
    // The page colours series by their position, with red second and green third.
    let series = vec![
        Series::line("best within this error", steps),
        dots("beyond the tolerance", |tradeoff| !tradeoff.within_tolerance),
        dots("the patch", |tradeoff| tradeoff.chosen),
        dots("others within it", |tradeoff| tradeoff.within_tolerance && !tradeoff.chosen),
        Series::line("the tolerance", budget.collect()),
    ];
    let x = Axis { label: "relative error of the worst number".into(), is_logarithmic: true };
    let note = "Each dot is a choice of floats that was built and timed, though only once if it could not win. \
                The steps are what each budget buys.";
    Some(Figure::new(TRADEOFFS, note, Drawing::Plot { x, y: Axis::linear("speed-up"), series }).first())
}

pub fn all(results: &Results, variables: &[Variable]) -> Vec<Figure> {
    let ranked = results.paths.iter().zip(1..);
    let inputs = ranked.flat_map(|(path, rank)| path.inputs.iter().map(move |input| (input, rank)));
    let plots = inputs.filter(|(input, _)| !input.curves.is_empty()).take(MOST_PLOTS);
    let first = [
        results.tuning.as_ref().and_then(tradeoffs),
        tree(&results.paths),
        gains(variables, results.summary.max_gain),
    ];
    first.into_iter().flatten().chain(plots.map(|(input, rank)| sensitivity(input, rank))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::variable;

    #[test]
    fn gains_are_drawn_largest_first_in_the_colour_of_their_verdict() {
        let all = [variable("a", "real", 2.0), variable("b", "real", 50.0), variable("c", "real", 0.0)];
        let Drawing::Bars { rows, .. } = gains(&all, 30.0).unwrap().drawing else { panic!("not bars") };
        let bars: Vec<_> = rows.iter().map(|bar| (&*bar.label, bar.values.clone())).collect();
        assert_eq!(bars, [("main:b", vec![0.0, 50.0]), ("main:a", vec![2.0, 0.0])]);
    }

    #[test]
    fn the_steps_rise_only_where_a_larger_error_buys_speed() {
        let tradeoff = |error: f64, ratio: f64| {
            let interval = serde_json::json!({"low": ratio, "high": ratio, "confidence": 0.95});
            serde_json::json!({"lowered": [], "error": error, "within_tolerance": error < 0.25, "chosen": false,
                "speedup": {"ratio": ratio, "interval": interval}})
        };
        let tuning = serde_json::json!({"runs": 4, "error": 0, "tolerance": 0.25, "is_measurable": true, "patch": "",
            "candidates": [], "tradeoffs": [tradeoff(0.01, 1.5), tradeoff(0.1, 0.8), tradeoff(0.5, 2.0)]});
        let figure = tradeoffs(&serde_json::from_value(tuning).unwrap()).unwrap();
        let Drawing::Plot { series, .. } = figure.drawing else { panic!("no plot") };
        assert_eq!(
            series[0].points,
            [[0.001, 1.0], [0.01, 1.0], [0.01, 1.5], [0.5, 1.5], [0.5, 2.0], [5.0, 2.0]]
        );
        assert_eq!((&series[1].points[..], series[4].points[0][0]), (&[[0.5, 2.0]][..], 0.25));
    }

    #[test]
    fn there_is_no_figure_without_data() {
        assert!(tree(&[]).is_none() && gains(&[variable("unread", "real", 0.0)], 30.0).is_none());
    }
}
