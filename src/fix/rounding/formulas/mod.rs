//! Repairs a formula: learns its operands, has the search find a better form, and writes that in its place.

mod probe;
pub mod replacing;
mod stopwatch;

use super::lifting::{Lifter, Site};
use super::proof::Prover;
use crate::failure::{Result, tolerate};
use crate::fix::proposal::{Proposal, Reasons};
use crate::fix::results::Method;
use crate::formula::{self, Miss, Mpfr, Problem};
use crate::run::progress::Progress;
use crate::syntax::Node;
use probe::Operands;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

/// A proposal, or why there is none.
type Answer = std::result::Result<Proposal, String>;

/// Searches each formula once, however many findings lead to it.
pub struct Formulas<'a, 'b> {
    prover: &'b Prover<'a>,
    seed: u64,
    known: RefCell<HashMap<(String, Range<usize>), Answer>>,
    /// The names of the functions that proposals define.
    helpers: RefCell<Vec<String>>,
}

impl<'a, 'b> Formulas<'a, 'b> {
    pub fn new(prover: &'b Prover<'a>, seed: u64) -> Self {
        Self { prover, seed, known: RefCell::default(), helpers: RefCell::default() }
    }

    /// Proposals for the formulas that have an operation in them.
    pub fn propose<'f>(
        &self,
        lifter: &Lifter<'f>,
        operation: &'f Node,
        tolerance: f64,
        reasons: &mut Reasons,
    ) -> Result<Vec<Proposal>> {
        let (source, sites) = (lifter.function.source, lifter.formulas_with(operation));
        let key = |site: &Site| (source.name.clone(), site.root.range.clone());
        // Each group is a formula and its twins, which get the same repair.
        let is_new = |site: &&Site| !self.known.borrow().contains_key(&key(site));
        let groups: Vec<_> = sites
            .iter()
            .filter(is_new)
            .map(|site| [vec![site.clone()], lifter.twins(site)].concat())
            .collect();
        if !groups.is_empty() {
            let mut operands =
                probe::operands(self.prover, source, &Vec::from_iter(groups.iter().flatten()))?
                    .map(Vec::into_iter);
            for group in &groups {
                let answer = match &mut operands {
                    Ok(all) => {
                        self.search(lifter, group, &all.take(group.len()).flatten().collect(), tolerance)?
                    }
                    Err(objection) => Err(format!(
                        "the operands in {} cannot be recorded, since with probes {objection}",
                        source.name
                    )),
                };
                self.known.borrow_mut().extend(group.iter().map(|site| (key(site), answer.clone())));
            }
        }
        let known = self.known.borrow();
        let answers = sites.iter().filter_map(|site| known.get(&key(site)).cloned());
        Ok(answers.filter_map(|answer| answer.map_err(|reason| reasons.add(reason)).ok()).collect())
    }

    fn search<'f>(
        &self,
        lifter: &Lifter<'f>,
        group: &[Site<'f>],
        observed: &Operands,
        tolerance: f64,
    ) -> Result<Answer> {
        let (source, site) = (lifter.function.source, &group[0]);
        let subject = format!("the formula at {}:{}", source.name, source.place(site.root.range.start).line);
        if observed.is_empty() {
            return Ok(Err(format!("{subject} did not run with probes in it")));
        }
        let _progress = Progress::start("searching for a better formula", 1);
        let inputs = &Vec::from_iter(site.leaves.iter().map(|leaf| leaf.input));
        let problem = Problem {
            formula: &site.formula,
            precision: site.precision,
            inputs,
            observed,
            tolerance,
            seed: self.seed,
        };
        let found = match formula::improve(Mpfr::load()?, &problem) {
            Ok(found) => found,
            Err(Miss::Accurate) => {
                return Ok(Err(format!("{subject} is accurate for its operands, so the error is in those")));
            }
            Err(Miss::NoBetterForm) => {
                return Ok(Err(format!("no more accurate form of {subject} was found")));
            }
            Err(Miss::WorseElsewhere) => {
                return Ok(Err(format!("each better form of {subject} is worse on other operands")));
            }
        };
        let time_ratio = match tolerate(stopwatch::time_ratio(
            self.prover.program.harness,
            &site.formula,
            site.precision,
            &found,
        ))? {
            Ok(Some(ratio)) => ratio,
            Ok(None) => {
                return Ok(Err(format!("the new form of {subject} gives other values once it is compiled")));
            }
            Err(failure) => {
                return Ok(Err(
                    failure.notice(&format!("the new form of {subject} cannot be tried by itself"))
                ));
            }
        };
        let (method, how) =
            if found.has_series { (Method::Series, " with a series") } else { (Method::Rewrite, "") };
        let description = format!("rewrite `{}`{how}", replacing::abridged(source, site));
        let name = replacing::helper_name(lifter.function, site, &self.helpers.borrow());
        let edits = replacing::edits(lifter.function, group, &found, &name);
        self.helpers.borrow_mut().extend(edits.iter().any(|edit| edit.text.contains(&name)).then_some(name));
        let Some(proposal) = Proposal::new(method, description, source, site.root.range.start, edits) else {
            return Ok(Err(format!("the new form of {subject} does not fit in its place")));
        };
        let evidence = format!(
            "against MPFR it is nowhere notably worse, on {} fresh operands with zeros, infinities and NaN",
            found.tried.len()
        );
        Ok(Ok(Proposal {
            evidence: vec![evidence],
            digits: Some(found.digits),
            time_ratio: Some(time_ratio),
            ..proposal
        }))
    }
}
