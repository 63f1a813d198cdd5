//! The judge's tolerances as a budget of error, for an analysis that searches for what fits in it.

use super::column::{Rule, Treatment};
use super::options::Bound;
use super::{Comparator, Comparison, Judge, Options, Shell, Verdict};
use crate::report::Real;

/// How a comparison stands to a budget.
pub enum Spent {
    /// Only numbers or samples differ, and by this much at most, relative to the reference.
    Error(f64),
    /// The bytes differ, and nothing is known of what they mean.
    Bytes,
    /// More than numbers differ, or the user's command objects.
    Other,
}

impl Judge {
    fn all_options(&self) -> impl Iterator<Item = &Options> {
        [&self.flags, &self.configured].into_iter().chain(&self.by_file)
    }

    /// The same judge, with `--rel` if one is given here.
    pub fn with_relative(&self, relative: Option<f64>) -> Self {
        let Shell { folder, timeout, sandbox } = &self.shell;
        Self {
            configured: self.configured.clone(),
            by_file: self.by_file.clone(),
            flags: Options { rel: relative.map(Bound).or(self.flags.rel), ..self.flags.clone() },
            shell: Shell { folder: folder.clone(), timeout: *timeout, sandbox: sandbox.clone() },
            refuses_damage: self.refuses_damage,
        }
    }

    /// Whether the user has said how much error is acceptable.
    pub fn has_budget(&self) -> bool {
        let is_bound = |rule: &Rule| matches!(rule.treatment, Treatment::Within(_));
        self.all_options().any(|options| options.compare.is_some() || options.columns.iter().any(is_bound))
            || self.room(1.0).is_some()
    }

    /// Whether the user has said how outputs are to be read.
    pub fn has_reading(&self) -> bool {
        self.all_options().any(|options| {
            !options.ignore.is_empty()
                || options.read_as.is_some()
                || options.raw.is_some()
                || options.exact_integers
                || !options.columns.is_empty()
        })
    }

    /// About the relative error that the tightest bound allows, for numbers as large as `largest`.
    pub fn room(&self, largest: f64) -> Option<f64> {
        let room = |options: Options| {
            let either = [
                options.rel.map(|bound| bound.0),
                options.abs.map(|bound| bound.0 / largest),
                options.ulps.map(|ulps| ulps as f64 * f64::EPSILON),
            ];
            let each =
                [options.l1.map(|bound| bound.0), options.psnr.map(|bound| 10f64.powf(-bound.0 / 20.0))];
            each.into_iter().chain([either.into_iter().flatten().reduce(f64::max)]).flatten().reduce(f64::min)
        };
        let general = self.configured.clone().overridden_by(&self.flags);
        let by_file = self
            .by_file
            .iter()
            .map(|rule| self.configured.clone().overridden_by(rule).overridden_by(&self.flags));
        by_file.chain([general]).filter_map(room).reduce(f64::min)
    }

    /// Says whether a number is near enough to the right one, unless no bound is about single numbers.
    pub fn for_numbers(&self) -> Option<impl Fn(f64, f64) -> bool> {
        let Options { rel, abs, ulps, .. } = self.configured.clone().overridden_by(&self.flags);
        (rel.is_some() || abs.is_some() || ulps.is_some()).then_some(move |right: f64, other: f64| {
            let distance = (right - other).abs();
            rel.is_some_and(|bound| bound.admits(distance / right.abs()))
                || abs.is_some_and(|bound| bound.admits(distance))
                || ulps.is_some_and(|most| right.to_bits().abs_diff(other.to_bits()) <= most)
        })
    }
}

impl Comparison {
    pub fn spent(&self) -> Spent {
        let metric =
            |name: &str| Some(serde_json::from_value::<Real>(self.metrics.get(name)?.clone()).ok()?.0);
        let is_other_text = metric("differing_numbers") == Some(0.0)
            || metric("reference_lines") != metric("candidate_lines");
        let error = metric("max_relative_error").or(metric("relative_linf"));
        match (self.verdict, self.comparator) {
            (_, Comparator::Folder) => self.files.iter().fold(Spent::Error(0.0), |worst, entry| {
                match (worst, entry.comparison.spent()) {
                    (Spent::Error(worst), Spent::Error(error)) => Spent::Error(worst.max(error)),
                    (Spent::Error(_), other) | (other, _) => other,
                }
            }),
            (Verdict::Identical | Verdict::Equivalent, _) => Spent::Error(error.unwrap_or(0.0)),
            (_, Comparator::Bytes) => Spent::Bytes,
            _ => error.filter(|_| !is_other_text).map_or(Spent::Other, Spent::Error),
        }
    }
}
