//! What a report says of the comparison with the baseline of `--against`.

use super::wording::percent;
use crate::bench::results::{Against, Measurement};
use crate::bench::timing::gate::{Change, Measure};
use crate::report::Table;

/// A ratio as the percentage by which it is above or below 1.
fn signed(ratio: f64) -> String {
    // Adding zero turns a negative zero into a positive one.
    format!("{:+.1}%", ((ratio - 1.0) * 1000.0).round() / 10.0 + 0.0)
}

fn noun(measure: Measure) -> &'static str {
    match measure {
        Measure::CpuTime => "CPU time",
        Measure::ElapsedTime => "elapsed time",
        Measure::Instructions => "instructions",
    }
}

/// A variant of the subject on one data set, beside the baseline's.
pub struct Pair<'a> {
    /// The variant, and the data set if there are several.
    pub label: String,
    pub before: &'a Measurement,
    pub after: &'a Measurement,
    pub change: Change,
}

impl Pair<'_> {
    fn code(&self) -> Option<f64> {
        Some(self.after.code_size? as f64 / self.before.code_size? as f64)
    }

    fn cost(&self) -> String {
        format!("{} {}", noun(self.change.measure), signed(self.change.ratio))
    }
}

pub fn table(against: &Against, pairs: &[Pair]) -> Option<Table> {
    let header =
        ["variant", "change", "interval", "code"].into_iter().chain(against.fail_slower.map(|_| "gate"));
    let row = |pair: &Pair| {
        let Change { interval, too_slow, .. } = pair.change;
        let confidence = percent(interval.confidence.min(0.99));
        let interval = format!("{} … {} ({confidence})", signed(interval.low), signed(interval.high));
        let verdict = against.fail_slower.map(|_| if too_slow { "fails" } else { "passes" }.into());
        [pair.label.clone(), pair.cost(), interval, pair.code().map_or("-".into(), signed)]
            .into_iter()
            .chain(verdict)
            .collect()
    };
    let rows = [header.map(String::from).collect()].into_iter().chain(pairs.iter().map(row)).collect();
    (!pairs.is_empty()).then(|| Table { title: format!("Against {}", against.name), rows })
}

pub fn failures<'a>(against: &'a Against, pairs: &'a [Pair]) -> impl Iterator<Item = String> + 'a {
    let limit = against.fail_slower.unwrap_or_default();
    let sentence = move |pair: &Pair| {
        format!("{} is slower than {} by more than {limit}%: {}", pair.label, against.name, pair.cost())
    };
    pairs.iter().filter(|pair| pair.change.too_slow).map(sentence)
}

/// For the verdicts that could have gone the other way.
pub fn notices<'a>(pairs: &'a [Pair]) -> impl Iterator<Item = String> + 'a {
    let close = pairs.iter().filter(|pair| !pair.change.settled && pair.change.measure == Measure::CpuTime);
    close.map(|pair| {
        format!(
            "the verdict on {} is not certain; more --runs or a quieter machine would settle it",
            pair.label
        )
    })
}

/// The worst change, for the report's last line.
pub fn conclusion(against: &Against, pairs: &[Pair]) -> Option<String> {
    let gravity = |pair: &Pair| (pair.change.too_slow, pair.change.ratio);
    let worst =
        pairs.iter().reduce(|worst, pair| if gravity(pair) > gravity(worst) { pair } else { worst })?;
    let side = if worst.change.too_slow { "over" } else { "within" };
    let verdict =
        against.fail_slower.map(|limit| format!(", {side} the limit of {limit}%")).unwrap_or_default();
    let extent = if pairs.len() > 1 { " at worst" } else { "" };
    Some(format!("{}{extent} against {}{verdict}", worst.cost(), against.name))
}
