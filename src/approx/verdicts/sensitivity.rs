//! The sensitivity analysis of De Silva and others: how an input's error grows on its way to each variable,
//! and how often it leaves the path as it is.

use crate::approx::abi::{Node, NodeId, Op, Sign};
use crate::approx::options::{Regression, Settings};
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::table::{Nature, PlaceId, SiteId, Way};
use crate::approx::recording::tape::Used;
use crate::approx::replay::{Departure, lanes::Lanes, numbered};
use crate::approx::results::Curve;
use crate::failure::{Result, tolerate};
use crate::report::Real;
use crate::run::pool;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// How one path and its variables respond to errors in the inputs.
#[derive(Default)]
pub struct Sensitivity {
    /// For each source of error, the share of the samples that keep the path.
    pub kept: Vec<f64>,
    /// For each variable, the least slope over the sources that reach it.
    pub slopes: Vec<Option<f64>>,
    /// For each way on the path, the share that holds it, of the samples that get there. The worst source counts.
    pub held: BTreeMap<Way, f64>,
    /// The steepest curves of each of the first few sources.
    pub curves: Vec<Vec<Curve>>,
}

/// So many sources get curves, and so many each.
const MOST_CURVES: usize = 6;

/// Each variable's relative error, or else the node at which the path was left.
type Observation = std::result::Result<Vec<f64>, NodeId>;

/// One error of one source, which is known by its index.
#[derive(Clone, Copy)]
struct Trial {
    source: usize,
    error: f64,
}

/// The errors that each source is given, in order.
pub fn errors(settings: &Settings, count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(settings.seed);
    let mut errors: Vec<_> = (0..count).map(|_| (1.0 - random.f64()) * settings.max_error).collect();
    errors.sort_by(f64::total_cmp);
    errors
}

/// The places that get a value which an input's error reaches.
pub fn reached(Recording { tape, inputs, .. }: &Recording) -> BTreeSet<PlaceId> {
    let (mut errs, mut places) = (Vec::with_capacity(tape.nodes().len()), BTreeSet::new());
    for node in tape.nodes() {
        let is_source = node.op() == Op::Input
            && inputs.elements.get(node.site as usize).is_some_and(|input| input.source.is_some());
        let is_reached = is_source || !errs.is_empty() && (errs[node.a] || errs[node.b]);
        errs.push(is_reached);
        let assignment = if is_source { &tape.nodes()[node.a] } else { node };
        places.extend((is_reached && assignment.op() == Op::Assign).then_some(PlaceId(assignment.site)));
    }
    // An integer input is on the tape only from its mark on.
    let lasts = tape.uses().iter().zip(0..).filter(|(used, _)| errs[used.last]);
    places.into_iter().chain(lasts.map(|(_, id)| PlaceId(id))).collect()
}

/// `values` are the variables' last ones.
fn relative_errors(nodes: &[Node], used: &[Used], values: impl Iterator<Item = u64>) -> Vec<f64> {
    let one = |(used, value): (&Used, u64)| {
        let node = nodes[used.all.last];
        let number = |value| node.kind().number(Sign::of(used.place.sign), value);
        let (right, wrong) = (number(node.value), number(value));
        if right == wrong { 0.0 } else { 1.0 - wrong / right }
    };
    used.iter().zip(values).map(one).collect()
}

/// Observes by running the program, since no replay can tell what a callee without source does.
fn observe_run<'a>(
    lab: &Lab<'a>,
    recording: &Recording<'a>,
    used: &[Used],
    witness: Vec<u64>,
) -> Result<Observation> {
    let (nodes, table) = (recording.tape.nodes(), &*recording.tape.table);
    let Ok(other) = tolerate(lab.record(recording.start.with_witness(witness)))? else {
        return Ok(Err(NodeId(0)));
    };
    let turn = |node: &Node| match node.op() {
        Op::Decision => Some((table.way_of(node), 0)),
        Op::Pin => Some((Way { site: SiteId(node.site), index: 0 }, node.value)),
        _ => None,
    };
    let mut theirs = other.tape.nodes().iter().filter_map(turn);
    let mut parts = |node| turn(node).is_some_and(|ours| theirs.next() != Some(ours));
    if let Some((index, _)) = numbered(nodes).find(|(_, node)| parts(node)) {
        return Ok(Err(index));
    }
    let last = |used: &Used| (used.place.key, other.tape.nodes()[used.all.last].value);
    let lasts: HashMap<_, _> = other.tape.used().iter().map(last).collect();
    let values = used.iter().map(|used| lasts.get(&used.place.key).copied().unwrap_or(0));
    Ok(Ok(relative_errors(nodes, used, values)))
}

/// Makes an observation for each trial.
fn observe<'a>(
    lab: &Lab<'a>,
    recording: &Recording<'a>,
    used: &[Used],
    trials: &[Trial],
    jobs: usize,
) -> Result<Vec<Observation>> {
    let Recording { inputs, tape, .. } = recording;
    let wanted: Vec<_> = used.iter().map(|used| used.all.last).collect();
    let lanes = Lanes::new(tape.nodes(), &tape.table, &wanted);
    let replay = |trials: &&[Trial]| {
        let input = |node: &Node, lane: usize| {
            let (Trial { source, error }, element) = (trials[lane], inputs.elements.get(node.site as usize));
            let erring = element.filter(|element| element.source == Some(source));
            erring.map_or(node.value, |element| element.with_error(error))
        };
        let unknown = || vec![Err(Departure::Unknown); trials.len()];
        Ok(if tape.header().escape == 0 { lanes.replay(trials.len(), input) } else { unknown() })
    };
    let replayed = pool::map("", jobs, &trials.chunks(lanes.width()).collect::<Vec<_>>(), replay)?.concat();
    let finish =
        |(Trial { source, error }, replayed): &(&Trial, std::result::Result<Vec<u64>, _>)| match replayed {
            Ok(values) => Ok(Ok(relative_errors(tape.nodes(), used, values.iter().copied()))),
            Err(Departure::Turn(index)) => Ok(Err(*index)),
            Err(Departure::Unknown) if lab.is_summarising => Ok(Err(NodeId(0))),
            Err(Departure::Unknown) => observe_run(lab, recording, used, inputs.with_error(*source, *error)),
        };
    pool::map("", jobs, &trials.iter().zip(replayed).collect::<Vec<_>>(), finish)
}

/// The steepest slope among the pieces. The points are in order of their first number.
fn slope(points: &[(f64, f64)], settings: &Settings) -> Option<f64> {
    let fit = |piece: &[(f64, f64)]| {
        let mean = |part: fn(&(f64, f64)) -> f64| piece.iter().map(part).sum::<f64>() / piece.len() as f64;
        let (x, y) = (mean(|point| point.0), mean(|point| point.1));
        let sum = |part: &dyn Fn(&(f64, f64)) -> f64| piece.iter().map(part).sum::<f64>();
        let slope = match settings.regression {
            Regression::LeastSquares => {
                sum(&|point| (point.0 - x) * (point.1 - y)) / sum(&|point| (point.0 - x).powi(2))
            }
            Regression::Means => y / x,
        };
        if slope.is_nan() { f64::INFINITY } else { slope.abs() }
    };
    let pieces = settings.pieces.min(points.len() / 2);
    let piece = |index: usize| &points[index * points.len() / pieces..(index + 1) * points.len() / pieces];
    let steepest = (0..pieces).map(|index| fit(piece(index))).reduce(f64::max);
    steepest.filter(|_| points.iter().any(|point| point.1 != 0.0))
}

/// `firsts` has the node at which each way is first taken.
pub fn analyse<'a>(
    lab: &Lab<'a>,
    recording: &Recording<'a>,
    used: &[Used],
    firsts: &BTreeMap<Way, NodeId>,
    jobs: usize,
) -> Result<Sensitivity> {
    let (Recording { inputs, tape, .. }, errors) = (recording, errors(lab.settings, lab.settings.samples));
    let mut result = Sensitivity { slopes: vec![None; used.len()], ..Sensitivity::default() };
    // Where a replay cannot tell, each error takes a whole run.
    let is_affordable = !lab.is_summarising || tape.header().escape == 0;
    let sources = (0..inputs.sources.len()).filter(|_| !recording.is_endless() && is_affordable);
    let trials: Vec<_> =
        sources.flat_map(|source| errors.iter().map(move |&error| Trial { source, error })).collect();
    for seen in observe(lab, recording, used, &trials, jobs)?.chunks(errors.len()) {
        let kept = || errors.iter().zip(seen).filter_map(|(&error, seen)| Some((error, seen.as_ref().ok()?)));
        result.kept.push(kept().count() as f64 / errors.len() as f64);
        let mut curves = Vec::new();
        for (index, least) in result.slopes.iter_mut().enumerate() {
            let points: Vec<_> = kept().map(|(error, relative)| (error, relative[index])).collect();
            let Some(slope) = slope(&points, lab.settings) else { continue };
            *least = Some(least.map_or(slope, |least| least.min(slope)));
            curves.extend((used[index].place.nature != Nature::Result).then_some((slope, index, points)));
        }
        if result.curves.len() < MOST_CURVES {
            curves.sort_by(|one, other| other.0.total_cmp(&one.0));
            curves.dedup_by(|one, other| one.2 == other.2);
            let curve = |(_, index, points): (_, usize, Vec<(f64, f64)>)| Curve {
                variable: used[index].place.full_name(),
                points: points.into_iter().map(|(x, y)| [Real(x), Real(y)]).collect(),
            };
            result.curves.push(curves.into_iter().take(MOST_CURVES).map(curve).collect());
        }
        for (&way, &first) in firsts {
            let arrivals: Vec<_> =
                seen.iter().filter(|seen| !matches!(seen, Err(index) if *index < first)).collect();
            let turns = |seen: &&&Observation| matches!(seen, Err(index) if tape.table.way_of(&tape.nodes()[*index]) == way);
            let held = 1.0 - arrivals.iter().filter(turns).count() as f64 / arrivals.len().max(1) as f64;
            result.held.entry(way).and_modify(|least| *least = least.min(held)).or_insert(held);
        }
    }
    Ok(result)
}
