//! All that is learnt from one run, and the advice that the data sets' runs add up to.

use super::assessment::{Assessment, Ground};
use super::sensitivity::{self, Sensitivity};
use super::verdict;
use crate::approx::paths::Visit;
use crate::approx::recording::lab::Lab;
use crate::approx::recording::table::{Place, Table};
use crate::approx::recording::tape::Used;
use crate::failure::Result;
use crate::run::pool;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// The verdicts and the sensitivities that one run gives.
pub struct Findings {
    /// One for each of [`variables`].
    pub assessments: Vec<Assessment>,
    pub sensitivity: Sensitivity,
}

/// A run, its variables, and what was found about them.
pub struct Study<'a, 'b> {
    pub visit: &'b Visit<'a>,
    pub used: Vec<Used<'b>>,
    pub findings: Findings,
}

/// A variable, with the worst that any data set showed.
pub struct Judged<'b> {
    pub place: &'b Place,
    /// The table that the assessment's site refers to.
    pub table: &'b Table,
    pub assessment: Assessment,
    pub is_structural: bool,
    pub crosses_a_step: bool,
}

/// The variables that ran, and the results of callees without source.
pub fn variables<'b>(visit: &'b Visit) -> Vec<Used<'b>> {
    use crate::approx::recording::table::Nature::*;
    let all = visit.recording.tape.used();
    let defined: HashSet<_> =
        all.iter().filter(|used| used.place.nature == Function).map(|used| &*used.place.name).collect();
    let is_wanted = |used: &Used| match used.place.nature {
        Result => !defined.contains(used.place.name.rsplit("::").next().unwrap_or_default()),
        nature => used.holds_numbers() || nature == Pointer,
    };
    all.into_iter().filter(is_wanted).collect()
}

pub fn examine<'a>(lab: &Lab<'a>, visit: &Visit<'a>, jobs: usize) -> Result<Findings> {
    let used = variables(visit);
    let (assessments, sensitivity) = pool::both(
        jobs,
        || verdict::assess(lab, &visit.recording, &Vec::from_iter(&used), jobs, lab.trial_time()),
        || sensitivity::analyse(lab, &visit.recording, &used, &visit.route.firsts, jobs),
    );
    let (mut assessments, sensitivity) = (assessments?, sensitivity?);
    // A program that was marked for ApproxSymate often has no output, and can only be judged in its way.
    if visit.recording.tape.header().has_symbols != 0
        && !lab.yardstick.has_results(visit.recording.reference())
    {
        let reached = sensitivity::reached(&visit.recording);
        for ((assessment, used), &slope) in assessments.iter_mut().zip(&used).zip(&sensitivity.slopes) {
            if assessment.is_untried() {
                let gain = slope.filter(|slope| slope.is_finite());
                let is_reached = used.ids.iter().any(|id| reached.contains(id));
                let is_approximable = is_reached && gain.is_none_or(|gain| gain <= lab.settings.max_gain);
                *assessment = Assessment::new(Ground::Inputs { is_approximable }, gain);
            }
        }
    }
    Ok(Findings { assessments, sensitivity })
}

impl<'b> Study<'_, 'b> {
    pub fn assessed(&self) -> impl Iterator<Item = (&Used<'b>, &Assessment)> {
        self.used.iter().zip(&self.findings.assessments)
    }
}

/// Tries the variables that there was no time for, on each data set for its share of `time`.
pub fn try_the_rest<'a, 'b>(
    lab: &Lab<'a>,
    studies: &[Study<'a, 'b>],
    judged: &mut [Judged<'b>],
    time: Duration,
) -> Result<()> {
    let is_open = |judged: &&mut Judged| matches!(judged.assessment.ground, Ground::OutOfTime);
    let mut open: HashMap<_, _> = judged.iter_mut().filter(is_open).map(|it| (it.place.key, it)).collect();
    let mut tried = HashSet::new();
    for Study { visit, used, .. } in studies {
        let used: Vec<_> = used.iter().filter(|used| open.contains_key(&used.place.key)).collect();
        let all = verdict::assess(lab, &visit.recording, &used, lab.jobs(), time / studies.len() as u32)?;
        for (used, assessment) in used.iter().zip(all) {
            let Some(judged) = open.get_mut(&used.place.key) else { continue };
            if tried.insert(used.place.key) || assessment.is_worse_than(&judged.assessment) {
                (judged.assessment, judged.table) = (assessment, &visit.recording.tape.table);
            }
        }
    }
    Ok(())
}

/// Gives each variable its worst assessment over the studies, in the order of the source.
pub fn join<'b>(studies: &[Study<'_, 'b>]) -> Vec<Judged<'b>> {
    let (mut all, mut positions) = (Vec::<Judged>::new(), HashMap::new());
    for study in studies.iter().filter(|study| study.visit.recording.tape.header().is_excluded == 0) {
        let table = &*study.visit.recording.tape.table;
        for (used, assessment) in study.assessed() {
            let (is_structural, crosses_a_step) =
                (used.structural_use().is_some() || !used.holds_numbers(), used.crosses_a_step());
            let position = *positions.entry(used.place.key).or_insert(all.len());
            let Some(judged) = all.get_mut(position) else {
                let assessment = assessment.clone();
                all.push(Judged { place: used.place, table, assessment, is_structural, crosses_a_step });
                continue;
            };
            if assessment.is_worse_than(&judged.assessment) {
                (judged.assessment, judged.table) = (assessment.clone(), table);
            }
            judged.is_structural |= is_structural;
            judged.crosses_a_step |= crosses_a_step;
        }
    }
    all.sort_by_key(|judged| (&judged.place.file, judged.place.line));
    all
}
