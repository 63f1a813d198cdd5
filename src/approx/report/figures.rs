//! The figures of `approx`: the path tree, gains and sensitivity. This file is pure.

use super::wording::cut;
use crate::approx::results::{Curve, Input, Path, Results, Variable, Verdict};
use crate::approx::verdicts::wording::percent;
use crate::report::figure::{Axis, Bar, Drawing, Figure, Node, Series, Tone};

const MOST_BARS: usize = 25;
const MOST_PLOTS: usize = 8;

fn leaf(path: &Path, rank: usize) -> Node {
    let fragile: Vec<_> = path.inputs.iter().filter(|own| !own.tolerant).map(|own| &*own.name).collect();
    let (verdict, tone) = match &path.problem {
        Some(problem) => (format!("it {problem}"), Tone::Doubtful),
        None if path.tolerant => ("tolerates error".into(), Tone::Good),
        None => (format!("does not tolerate error in {}", fragile.join(", ")), Tone::Bad),
    };
    let takers = if path.datasets.is_empty() {
        String::new()
    } else {
        format!("; taken by {}", path.datasets.join(", "))
    };
    let note = format!("{}; {verdict}{takers}", percent(path.probability));
    Node { depth: path.turns.len(), label: format!("path {rank}"), note, tone, place: None }
}

fn tree(paths: &[Path]) -> Option<Figure> {
    let mut ordered: Vec<_> = paths.iter().zip(1..).collect();
    ordered.sort_by_key(|(path, _)| &path.turns);
    let (mut nodes, mut previous) = (Vec::new(), &[][..]);
    for (path, rank) in ordered {
        let shared = path.turns.iter().zip(previous).take_while(|(own, other)| own == other).count();
        nodes.extend(path.turns.iter().enumerate().skip(shared).map(|(depth, turn)| Node {
            depth,
            label: cut(turn.spot.source.as_deref().unwrap_or("a branch").trim()),
            note: format!("goes {}", turn.way),
            tone: Tone::Faint,
            place: Some((turn.spot.file.clone(), turn.spot.line)),
        }));
        nodes.push(leaf(path, rank));
        previous = &path.turns;
    }
    let note = "The branches at which the explored paths part, and each path's probability.";
    (!nodes.is_empty()).then(|| Figure::new("Path tree", note, Drawing::Tree { nodes }))
}

fn gains(variables: &[Variable], limit: f64) -> Option<Figure> {
    let gain =
        |own: &Variable| own.advice.gain.map(|gain| gain.0).filter(|gain| gain.is_finite() && *gain > 0.0);
    let mut measured: Vec<_> = variables.iter().filter_map(|own| Some((gain(own)?, own))).collect();
    measured.sort_by(|one, other| other.0.total_cmp(&one.0));
    let bar = |&(gain, own): &(f64, &Variable)| Bar {
        label: own.full_name(),
        values: if own.advice.verdict == Verdict::Approximable { vec![gain, 0.0] } else { vec![0.0, gain] },
        place: Some((own.spot.file.clone(), own.spot.line)),
    };
    let rows: Vec<_> = measured.iter().take(MOST_BARS).map(bar).collect();
    let legend = vec![("approximable".into(), Tone::Good), ("critical".into(), Tone::Bad)];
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
    let y = Axis::fitting("relative error", series.iter().flat_map(|own| &own.points).map(|point| point[1]));
    let note = format!(
        "The variables that it moves most. {} of its errors keep the path.",
        percent(input.path_kept)
    );
    Figure::new(format!("Sensitivity to {} on path {rank}", input.name), note, Drawing::Plot { x, y, series })
}

pub fn all(results: &Results, variables: &[Variable]) -> Vec<Figure> {
    let inputs =
        results.paths.iter().zip(1..).flat_map(|(path, rank)| path.inputs.iter().map(move |own| (own, rank)));
    let plots = inputs.filter(|(input, _)| !input.curves.is_empty()).take(MOST_PLOTS);
    let first = [tree(&results.paths), gains(variables, results.summary.max_gain)];
    first.into_iter().flatten().chain(plots.map(|(input, rank)| sensitivity(input, rank))).collect()
}
