//! Says which repairs to try for a finding, the least invasive first.

use super::findings::Finding;
use super::formulas::Formulas;
use super::lifting::Lifter;
use super::proof::Prover;
use super::statements::{clamping, shifting, sums, widening};
use crate::failure::Result;
use crate::fix::proposal::{Proposal, Reasons};
use crate::fix::source::Sources;
use crate::float::document::Role;

/// So many of a finding's causes are looked at.
const MOST_CAUSES: usize = 3;

/// A kind of repair.
#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    Shifting,
    Formula,
    Sum,
    Clamping,
    Widening,
}

impl Strategy {
    pub const ALL: [Self; 5] = [Self::Shifting, Self::Formula, Self::Sum, Self::Clamping, Self::Widening];
}

/// Makes proposals from the source.
pub struct Planner<'a, 'b> {
    prover: &'b Prover<'a>,
    sources: &'b Sources<'a>,
    formulas: Formulas<'a, 'b>,
}

impl<'a, 'b> Planner<'a, 'b> {
    pub fn new(prover: &'b Prover<'a>, sources: &'b Sources<'a>, seed: u64) -> Self {
        Self { prover, sources, formulas: Formulas::new(prover, seed) }
    }

    pub fn propose(
        &self,
        strategy: Strategy,
        finding: &Finding,
        reasons: &mut Reasons,
    ) -> Result<Vec<Proposal>> {
        let causes = finding.causes.iter().take(MOST_CAUSES).map(|cause| (&cause.place, Some(cause.role)));
        let own = (!finding.is_new).then_some((&finding.place, None));
        let (original, mut proposals) = (self.prover.original, Vec::new());
        for (place, role) in causes.chain(own).filter(|(place, _)| place.line > 0) {
            let source = match self.sources.get(&place.file)? {
                Ok(source) => source,
                Err(reason) => {
                    reasons.add(reason);
                    continue;
                }
            };
            let Some(offset) = source.offset(&place.into()) else { continue };
            let Some(function) = source.function_at(offset..offset + 1) else { continue };
            let Some(operation) = function.operation_at(offset) else { continue };
            let tricks = original.trick_places().filter(|trick| trick.file == source.name);
            let lifter = Lifter::new(&function, tricks.map(|trick| trick.line).collect());
            if strategy == Strategy::Formula && role.is_some() {
                lifter.obstacle(operation).into_iter().for_each(|reason| reasons.add(reason));
            }
            proposals.extend(match strategy {
                Strategy::Shifting => lifter
                    .formulas_with(operation)
                    .iter()
                    .filter_map(|site| shifting::propose(&lifter, site))
                    .collect(),
                // Where nothing is to blame but the finding's own operation, that may be an overflow.
                Strategy::Formula if role != Some(Role::Accumulated) => {
                    self.formulas.propose(&lifter, operation, original.threshold(finding), reasons)?
                }
                Strategy::Formula => Vec::new(),
                Strategy::Sum => sums::propose(&function, operation),
                Strategy::Clamping if role.is_none() => {
                    clamping::propose(&lifter, operation, finding).into_iter().collect()
                }
                Strategy::Clamping => Vec::new(),
                Strategy::Widening => widening::propose(&function, operation),
            });
        }
        Ok(proposals)
    }
}
