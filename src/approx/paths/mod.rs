//! Finds the program's other paths, the likeliest first, by taking the forks of those that are known.

mod goal;
mod route;
pub mod solver;

pub use route::Route;

use super::abi::{Node, Op};
use super::recording::lab::{Lab, Recording};
use super::symbolic::{Term, smt::Theory};
use crate::approx::recording::table::SiteId;
use crate::failure::{Failure, Result, tolerate};
use crate::run::{pool, progress::Progress};
use goal::Goal;
use solver::{Answer, Solver};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// How many forks are tried at once. It does not follow the cores, so that the paths do not either.
const WAVE: usize = 4;
/// How many inputs are run to get past a callee without source.
const GUESSES: u64 = 24;

/// A run, and the way that it took.
pub struct Visit<'a> {
    pub recording: Recording<'a>,
    pub route: Route,
}

/// What kept the search from covering every path.
#[derive(Default)]
pub struct Gaps {
    pub has_more_paths: bool,
    pub is_out_of_time: bool,
    /// The sites of the forks that the solver had no time for, and of those that were neither taken nor ruled out.
    pub timed_out: Vec<SiteId>,
    pub not_found: Vec<SiteId>,
    /// Why there is no solver.
    pub no_solver: Option<Failure>,
}

/// A fork of a visit, by their indices.
#[derive(Clone, Copy)]
struct Lead {
    visit: usize,
    fork: usize,
    /// Whether sampling and the solver's quick theory have already failed on it.
    is_hard: bool,
}

/// What came of trying to take a fork.
enum Finding<'a> {
    Taken(Box<Visit<'a>>),
    Impossible,
    Missed { timed_out: bool },
}

struct Explorer<'a, 'b> {
    lab: &'b Lab<'a>,
    solver: Option<Solver>,
    deadline: Instant,
}

impl<'a> Visit<'a> {
    pub fn new(recording: Recording<'a>) -> Self {
        let Recording { tape, inputs, .. } = &recording;
        Self { route: Route::new(tape.nodes(), &tape.table, inputs, tape.header().is_cut != 0), recording }
    }
}

/// Adds a visit for each new path. `cost` is what it takes to analyse one. The time has to cover that too,
/// for the first path and for each new one.
pub fn explore<'a>(lab: &Lab<'a>, visits: &mut Vec<Visit<'a>>, cost: Duration) -> Result<Gaps> {
    let (mut gaps, _progress) = (Gaps::default(), Progress::start("exploring paths", 1));
    let solver = Solver::new(&lab.harness.sandbox).map_err(|failure| gaps.no_solver = Some(failure)).ok();
    let mut explorer =
        Explorer { lab, solver, deadline: Instant::now() + lab.settings.explore_time.saturating_sub(cost) };
    let (mut reached, mut listed, mut paths, mut leads, mut known) =
        (HashSet::new(), HashSet::new(), HashSet::new(), Vec::new(), 0);
    loop {
        for (visit, Visit { route, recording }) in visits.iter().enumerate().skip(known) {
            paths.insert(route.id);
            reached.extend(route.starts.iter().copied());
            let forks = route.forks.iter().enumerate();
            let forks = forks.filter(|(_, fork)| !recording.is_endless() && listed.insert(fork.id));
            leads.extend(forks.map(|(fork, _)| Lead { visit, fork, is_hard: false }));
        }
        known = visits.len();
        let fork = |lead: &Lead| &visits[lead.visit].route.forks[lead.fork];
        leads.retain(|lead| !reached.contains(&fork(lead).id));
        leads.sort_by(|one, other| {
            other.is_hard.cmp(&one.is_hard).then(fork(one).probability.total_cmp(&fork(other).probability))
        });
        let room = lab.settings.max_paths.saturating_sub(paths.len());
        // The first path had all the cores to itself.
        let affordable = (explorer.left().as_secs_f64() / 2.0 / cost.as_secs_f64().max(1e-6)) as usize;
        gaps.is_out_of_time = (affordable == 0 || lab.is_summarising) && !leads.is_empty();
        if leads.is_empty() || gaps.is_out_of_time || gaps.has_more_paths {
            return Ok(gaps);
        }
        // Once the budget is used, the search goes on only to learn whether anything is missing.
        let wave = leads.split_off(leads.len().saturating_sub(room.clamp(1, WAVE).min(affordable)));
        let found = pool::map("", lab.jobs(), &wave, |lead| explorer.follow(&visits[lead.visit], *lead))?;
        for (lead, finding) in wave.into_iter().zip(found).rev() {
            let site = visits[lead.visit].route.forks[lead.fork].site;
            match finding {
                Finding::Taken(_) if room == 0 => gaps.has_more_paths = true,
                Finding::Taken(visit) if paths.insert(visit.route.id) => {
                    explorer.deadline = explorer.deadline.checked_sub(cost).unwrap_or(explorer.deadline);
                    visits.push(*visit);
                }
                Finding::Taken(_) | Finding::Impossible => {}
                Finding::Missed { .. } if !lead.is_hard => leads.push(Lead { is_hard: true, ..lead }),
                Finding::Missed { timed_out: true } => gaps.timed_out.push(site),
                Finding::Missed { .. } => gaps.not_found.push(site),
            }
        }
    }
}

impl<'a> Explorer<'a, '_> {
    fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn follow(&self, from: &Visit<'a>, lead: Lead) -> Result<Finding<'a>> {
        let (fork, recording) = (&from.route.forks[lead.fork], &from.recording);
        let (goal, seed) =
            (Goal::new(&from.route, fork, &recording.inputs), self.lab.settings.seed ^ fork.id);
        let run = |witness| {
            let visit =
                tolerate(self.lab.record(recording.start.with_witness(witness)))?.ok().map(Visit::new);
            Ok::<_, Failure>(visit.filter(|visit| visit.route.starts.contains(&fork.id)).map(Box::new))
        };
        let has = |test: &dyn Fn(&Node<Term>) -> bool| goal.parts.iter().any(|&term| test(&goal.terms[term]));
        let guesses = if has(&|node| node.op() == Op::Foreign) { GUESSES } else { 0 };
        let guesses = (0..guesses).map(|index| goal.guess(seed ^ index, index as f64 / guesses as f64));
        if !lead.is_hard {
            let witnesses = goal.solve().or_else(|| goal.sample(seed)).into_iter().chain(guesses);
            for witness in witnesses.take_while(|_| !self.left().is_zero()) {
                if let Some(visit) = run(witness)? {
                    return Ok(Finding::Taken(visit));
                }
            }
        }
        let theories: &[Theory] = match (lead.is_hard, has(&|node| node.kind().is_real())) {
            (false, true) => &[Theory::Reals],
            (true, true) => &[Theory::Comparisons, Theory::Bits],
            (_, false) => &[Theory::Bits],
        };
        let mut timed_out = false;
        let Some(solver) = &self.solver else { return Ok(Finding::Missed { timed_out }) };
        for &theory in theories {
            let time = self.lab.settings.solver_time.min(self.left());
            match solver.solve(&goal, &recording.tape.table, theory, time)? {
                Answer::Impossible if theory != Theory::Reals => return Ok(Finding::Impossible),
                Answer::Witness(witness) => {
                    if let Some(visit) = run(witness)? {
                        return Ok(Finding::Taken(visit));
                    }
                }
                answer => timed_out |= matches!(answer, Answer::TimedOut),
            }
        }
        Ok(Finding::Missed { timed_out })
    }
}
