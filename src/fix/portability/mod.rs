//! Repairs the causes that `matrix` has found, one after the other, and runs the matrix again for each.

mod access;
mod cells;
mod repairs;
mod sequence;
mod width;

use super::proposal::{self, Examine, Proposal, Reasons};
use super::results::{Outcome, Summary, Unrepaired};
use super::source::Sources;
use crate::analysis::Context;
use crate::failure::{Failure, Result, tolerate};
use crate::patch::timing::Times;
use crate::patch::{Draft, Patch};
use crate::store;
use crate::subject::{Extras, Program};
use crate::toolchain::{BuildSpec, Toolset};
use cells::{Cause, Cell, Matrix};
use std::path::PathBuf;

pub const ANALYSIS: &str = "matrix";
/// With these flags, a changed type that a format or a pointer has not followed is an error.
const STRICT: [&str; 2] = ["-Werror=format", "-Werror=incompatible-pointer-types"];
const TIMED_ROUNDS: usize = 3;
const MOST_CAUSES: usize = 20;

/// A matrix, and the folder that has its cells' outputs.
struct Run {
    matrix: Matrix,
    outputs: PathBuf,
}

/// A patch that has cured a cause.
struct Cure<'a> {
    proposal: Proposal,
    edits: Draft,
    run: Run,
    program: Program<'a>,
}

struct Mender<'a> {
    context: &'a Context<'a>,
    examine: Examine<'a>,
    /// Those of the strict flags with which the original builds.
    flags: Vec<String>,
}

impl<'a> Mender<'a> {
    fn build(&self, patch: Patch) -> Result<Program<'a>> {
        let spec = BuildSpec {
            jobs: self.context.subject.jobs,
            ..BuildSpec::new(Toolset::native_clang()?, self.flags.clone())
        };
        self.context.harness.build_with(spec, Extras { label: "trying a repair", patch, driver: None })
    }

    fn run(&self, edits: &Draft) -> Result<Run> {
        let examined = (self.examine)(edits.patch())?;
        Ok(Run {
            matrix: proposal::read::<Matrix>(&examined)?.traced_back(edits),
            outputs: store::outputs(&examined.folder, ANALYSIS),
        })
    }

    /// For each data set, the cell of `before` whose output the reference now gives, if there is one.
    fn models<'r>(&self, before: &'r Run, after: &Run) -> Result<Vec<Option<&'r Cell>>> {
        let model = |new: &Cell| {
            let mut cells: Vec<_> = before
                .matrix
                .cells
                .iter()
                .filter(|old| old.dataset == new.dataset && !old.has_failed())
                .collect();
            cells.sort_by_key(|old| !old.reference);
            for (old, (old_name, new_name)) in cells
                .into_iter()
                .filter_map(|old| Some((old, old.outputs.as_ref().zip(new.outputs.as_ref())?)))
            {
                let folders = [&*before.outputs.join(old_name), &after.outputs.join(new_name)];
                let comparison = self.context.subject.compare_results(self.context.judge, folders)?;
                if comparison.is_none_or(|comparison| comparison.verdict != crate::judge::Verdict::Different)
                {
                    return Ok(Some(old));
                }
            }
            Ok(None)
        };
        after.matrix.cells.iter().filter(|cell| cell.reference).map(model).collect()
    }

    /// Tries a proposal together with the `earlier` edits, whose matrix is `before`.
    fn attempt(
        &self,
        mut proposal: Proposal,
        cause: &Cause,
        earlier: &Draft,
        before: &Run,
    ) -> Result<std::result::Result<Cure<'a>, String>> {
        let Some(edits) = earlier.join(&proposal.edits) else {
            return Ok(Err("an earlier repair is in the way".into()));
        };
        let tried = self.build(edits.patch()).and_then(|program| Ok((program, self.run(&edits)?)));
        let (program, run) = match tolerate(tried)? {
            Ok(tried) => tried,
            Err(failure) => return Ok(Err(failure.notice("it does not build or run"))),
        };
        if let Some(objection) = run.matrix.objection(&before.matrix, cause) {
            return Ok(Err(objection));
        }
        // That all cells agree is not enough, since a patch could make them agree on nonsense.
        let models = self.models(before, &run)?;
        proposal.evidence.push(match models.iter().find(|model| model.is_none_or(|cell| !cell.reference)) {
            None => "the reference's output stays as it was".into(),
            Some(Some(cell)) => format!(
                "the reference's output changes to what {} gave; check that this is meant",
                cell.name()
            ),
            Some(None) if cause.is_undefined() => {
                "the output is one that no cell gave before; check that it is meant".into()
            }
            Some(None) => return Ok(Err("the output is then one that no cell gave before".into())),
        });
        proposal.evidence.push(run.matrix.standing());
        Ok(Ok(Cure { proposal, edits, run, program }))
    }
}

fn time_ratio(original: &Program, patched: &Program) -> Result<Option<f64>> {
    let [mut old, mut new] = [Times::default(), Times::default()];
    while old.rounds() < TIMED_ROUNDS {
        old.take(original)?;
        new.take(patched)?;
    }
    // A run that fails counts as long as the time limit.
    let has_run = old.typical() < original.harness.subject.limits.time.as_secs_f64();
    Ok(new.against(&old).filter(|_| has_run && old.is_measurable()).map(|speedup| 1.0 / speedup.ratio))
}

pub fn repair(context: &Context, examine: Examine) -> Result<Outcome> {
    let mut mender = Mender { context, examine, flags: STRICT.map(String::from).into() };
    let (mut edits, mut latest) = (Draft::default(), mender.run(&Draft::default())?);
    if latest.matrix.summary.incomplete {
        return Err(Failure::subject("a target or a compiler that was asked for is not available")
            .help("`errflow doctor` says how to get it"));
    }
    let (findings, notices) = (latest.matrix.causes().len(), latest.matrix.summary.notices.clone());
    let mut summary = Summary { analysis: ANALYSIS.into(), findings, trials: 0, notices };
    if findings == 0 {
        return Ok(Outcome::new(summary, Vec::new(), Vec::new(), Patch::default()));
    }
    let program = tolerate(mender.build(Patch::default()))?.or_else(|_| {
        mender.flags.clear();
        mender.build(Patch::default())
    })?;
    let (sources, mut repairs, mut refused) =
        (Sources::new(&program), Vec::new(), Vec::<(Cause, String)>::new());
    let files = sources.texts();
    // A repair may bring to light a cause that the first one hid.
    while repairs.len() + refused.len() < MOST_CAUSES {
        let is_open = |cause: &Cause| !refused.iter().any(|(known, _)| known.is_like(cause));
        let Some(cause) = latest.matrix.causes().into_iter().find(is_open) else { break };
        let (mut reasons, mut cured, mut tried) = (Reasons::default(), None, Vec::new());
        let source = cause.place().map(|place| sources.get(&place.file)).transpose()?;
        let source = source.and_then(|source| source.map_err(|reason| reasons.add(reason)).ok());
        for proposal in source.iter().flat_map(|source| repairs::propose(source, &files, &cause)) {
            if cured.is_none() && !tried.contains(&proposal.edits) {
                tried.push(proposal.edits.clone());
                cured = mender
                    .attempt(proposal.clone(), &cause, &edits, &latest)?
                    .map_err(|it| reasons.refuse(&proposal, &it))
                    .ok();
            }
        }
        summary.trials += tried.len();
        match cured {
            Some(cure) => {
                let proposal = Proposal { time_ratio: time_ratio(&program, &cure.program)?, ..cure.proposal };
                repairs.push(proposal.into_repair(ANALYSIS, &cause.sentence()));
                (edits, latest) = (cure.edits, cure.run);
            }
            None => refused.push((cause.clone(), reasons.or(cause.why_unrepaired()))),
        }
    }
    let left = |cause: Cause| {
        let reason =
            refused.iter().find(|(known, _)| known.is_like(&cause)).map(|(_, reason)| reason.clone());
        Unrepaired {
            place: cause.place().unwrap_or_default(),
            finding: cause.sentence(),
            reason: reason.unwrap_or(format!("no more than {MOST_CAUSES} causes are worked on in one run")),
            help: Some(cause.fix).filter(|fix| !fix.is_empty()),
        }
    };
    Ok(Outcome::new(summary, repairs, latest.matrix.causes().into_iter().map(left).collect(), edits.patch()))
}
