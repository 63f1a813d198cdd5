//! Finds where the operators apply, and samples their mutants. No I/O.

pub mod edits;
pub mod operators;
mod site;

use super::source::outline::{Edit, FileId, Outline};
use crate::syntax::tokens::flatten;
use operators::Operator;
use site::{Replacement, Request, Site};
use std::collections::HashSet;

/// A mutant that has been chosen, but not yet placed or run.
pub struct Candidate {
    pub edit: Edit,
    pub operator: Operator,
    /// Whether its replacement is known to declare nothing, and to name only what its file knows.
    pub is_tame: bool,
}

/// The mutants of one operator at one site that have not been drawn yet.
pub struct Urn {
    operator: Operator,
    pub file: FileId,
    pub site: Site,
    /// They are made only when the site is first drawn.
    left: Option<Vec<Candidate>>,
}

/// The source of a campaign's mutants, unless the user wrote them.
pub struct Generator<'a> {
    pub sources: &'a [Outline],
    pub is_paper: bool,
}

impl Generator<'_> {
    /// Gives an urn for each of the operator's sites.
    pub fn urns(&self, operator: Operator) -> Vec<Urn> {
        let in_file = |(file, outline)| {
            let sites = operator.sites(outline, self.is_paper);
            sites.into_iter().map(move |site| Urn { operator, file, site, left: None })
        };
        FileId::all(self.sources).flat_map(in_file).collect()
    }

    fn fill(&self, urn: &Urn, most: usize, random: &mut fastrand::Rng) -> Vec<Candidate> {
        let (&Self { sources, is_paper }, &Urn { operator, file, ref site, .. }) = (self, urn);
        let mut request = Request { sources, is_paper, file, site, most, random };
        let original = flatten(request.original().as_bytes());
        let changes = |new: &Replacement| is_paper || original.as_deref() != Some(new.text.trim_end());
        let candidate = |Replacement { text, is_tame }| {
            let edit = Edit { file, range: site.range.clone(), replacement: text };
            Candidate { edit, operator, is_tame }
        };
        operator.replacements(&mut request).into_iter().filter(changes).map(candidate).collect()
    }

    /// Draws an operator, one of its sites and one of that site's mutants, each uniformly, and none twice.
    pub fn sample(&self, mut by_operator: Vec<Vec<Urn>>, count: usize, seed: u64) -> Vec<Candidate> {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut seen, mut chosen) = (HashSet::new(), Vec::new());
        by_operator.retain(|urns| !urns.is_empty());
        while chosen.len() < count && !by_operator.is_empty() {
            let operator = random.usize(..by_operator.len());
            let urns = &mut by_operator[operator];
            let index = random.usize(..urns.len());
            let most = (count / urns.len()).saturating_mul(4).saturating_add(16);
            let urn = &mut urns[index];
            let mut left = urn.left.take().unwrap_or_else(|| self.fill(urn, most, &mut random));
            if !left.is_empty() {
                let candidate = left.swap_remove(random.usize(..left.len()));
                chosen.extend(seen.insert(candidate.edit.clone()).then_some(candidate));
            }
            if left.is_empty() {
                urns.swap_remove(index);
                by_operator.retain(|urns| !urns.is_empty());
            } else {
                urn.left = Some(left);
            }
        }
        chosen.sort_by_cached_key(|Candidate { edit, .. }| {
            (edit.file, edit.range.start, edit.range.end, edit.replacement.clone())
        });
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::source::walk::tests::outline;

    fn sample(code: &str, operator: Operator, is_paper: bool, count: usize) -> Vec<String> {
        let generator = Generator { sources: &[outline(code)], is_paper };
        let candidates = generator.sample(vec![generator.urns(operator)], count, 1);
        candidates.into_iter().map(|candidate| candidate.edit.replacement).collect()
    }

    #[test]
    fn only_the_papers_mutants_may_change_nothing() {
        let code = "int f(int a, int b) { return a + b; }";
        assert_eq!(sample(code, Operator::Arithmetic, false, 100), ["%", "*", "-", "/"]);
        assert_eq!(sample(code, Operator::Arithmetic, true, 100), ["%", "*", "+", "-", "/"]);
        assert_eq!(sample(code, Operator::Arithmetic, false, 3).len(), 3);
    }

    #[test]
    fn a_deletion_keeps_the_lines_and_spares_declarations() {
        assert_eq!(
            sample("void f(void) { int a; a =\n1; }", Operator::StatementDeletion, false, 100),
            [";\n"]
        );
    }

    #[test]
    fn a_statement_is_copied_only_within_its_function() {
        let code = "int a; void f(void) { a++; } void g(void) { a--; }";
        assert_eq!(
            sample(code, Operator::StatementInsertion, false, 100),
            ["a++; ", "a++; ", "a--; ", "a--; "]
        );
    }
}
