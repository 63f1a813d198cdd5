//! Finds where the operators apply, and samples their mutants. No I/O.

mod candidate;
mod comments;
pub mod edits;
pub mod operators;
mod sampling;
mod site;

pub use candidate::{Candidate, Urn};

use super::options::Options;
use super::source::omission::Omission;
use super::source::outline::{Edit, FileId, Outline};
use crate::syntax::tokens::{flatten, holds};
use clap::ValueEnum;
use comments::Comments;
use operators::Operator;
use site::{Breadth, Replacement, Request};
use std::collections::{BTreeMap, HashSet};

/// The mutants that a campaign has drawn, and what it has drawn them from.
#[derive(Default)]
pub struct Sample {
    pub candidates: Vec<Candidate>,
    /// How many there were to choose from, unless they are too many to count.
    pub population: Option<usize>,
    /// How many more each reason left out.
    pub omitted: BTreeMap<Omission, usize>,
}

/// The source of a campaign's mutants, unless the user wrote them.
pub struct Generator<'a> {
    sources: &'a [Outline],
    operators: Vec<Operator>,
    breadth: Breadth,
    comments: Vec<Comments>,
    /// The kinds of code that get no mutants.
    omissions: Vec<Omission>,
    /// Whoever names a function means it, whatever its purpose.
    names_functions: bool,
}

impl<'a> Generator<'a> {
    /// `finds_leaks` says whether the tests would notice memory that is not freed.
    pub fn new(sources: &'a [Outline], options: &Options, finds_leaks: bool) -> Self {
        let breadth = match options.operators.is_empty() {
            _ if options.paper => Breadth::Paper,
            true => Breadth::Usual,
            false => Breadth::Full,
        };
        let mut operators = Operator::value_variants().to_vec();
        operators.retain(|operator| match options.operators.is_empty() {
            true if options.paper => operator.is_in_paper(),
            true => !operator.copies(),
            false => options.operators.contains(operator),
        });
        let mut omissions = vec![Omission::Assertions, Omission::Logging];
        if breadth == Breadth::Usual {
            omissions.extend([Omission::AllocationFailures, Omission::Seeding]);
            omissions.extend((!finds_leaks).then_some(Omission::Deallocation));
        }
        omissions.retain(|_| !options.everything && !options.paper);
        Self {
            sources,
            operators,
            breadth,
            comments: sources.iter().map(Comments::read).collect(),
            omissions,
            names_functions: !options.functions.is_empty(),
        }
    }

    /// Gives an urn for each site, in a list for each operator.
    pub fn urns(&self) -> Vec<Vec<Urn>> {
        let of_operator = |&operator: &Operator| {
            let in_file = |(file, outline)| {
                let sites = operator.sites(outline, self.breadth);
                sites.into_iter().map(move |site| Urn { operator, file, site, left: None })
            };
            FileId::all(self.sources).flat_map(in_file).collect()
        };
        self.operators.iter().map(of_operator).collect()
    }

    fn fill(&self, urn: &Urn, most: usize, random: &mut fastrand::Rng) -> Vec<Candidate> {
        let (&Self { sources, breadth, .. }, &Urn { operator, file, ref site, .. }) = (self, urn);
        let mut request = Request { sources, breadth, file, site, most, random };
        let original = flatten(request.original().as_bytes());
        let changes =
            |new: &Replacement| breadth == Breadth::Paper || original.as_deref() != Some(new.text.trim_end());
        let candidate = |Replacement { text, is_tame }| {
            let edit = Edit { file, range: site.range.clone(), replacement: text };
            Candidate { edit, operator, is_tame }
        };
        operator.replacements(&mut request).into_iter().filter(changes).map(candidate).collect()
    }

    fn omission(&self, candidate: &Candidate) -> Option<Omission> {
        let Edit { file, range, .. } = &candidate.edit;
        let outline = &self.sources[*file];
        if self.comments[file.0].forbid(outline, candidate) {
            return Some(Omission::Ignored);
        }
        let is_named = |code| self.names_functions && outline.function_around(range.start) == Some(code);
        let mut around = outline
            .omissions
            .iter()
            .filter(|(code, _)| !range.is_empty() && holds(code, range) && !is_named(code));
        around.find(|(_, reason)| self.omissions.contains(reason)).map(|&(_, reason)| reason)
    }

    /// Chooses `count` of the urns' mutants, and puts them in the order of the text.
    pub fn sample(&self, urns: Vec<Vec<Urn>>, count: usize, seed: u64) -> Sample {
        let mut sample = Sample::default();
        if self.breadth == Breadth::Paper || self.operators.iter().any(|operator| operator.copies()) {
            sample.candidates = sampling::by_stages(urns, count, seed, |urn, most, random| {
                self.fill(urn, most, random)
                    .into_iter()
                    .filter(|candidate| self.omission(candidate).is_none())
                    .collect()
            });
        } else {
            let (mut random, mut seen, mut all) =
                (fastrand::Rng::with_seed(seed), HashSet::new(), Vec::new());
            let made = urns.iter().flatten().flat_map(|urn| self.fill(urn, usize::MAX, &mut random));
            for candidate in made.filter(|candidate| seen.insert(candidate.edit.clone())) {
                match self.omission(&candidate) {
                    Some(reason) => *sample.omitted.entry(reason).or_default() += 1,
                    None => all.push(candidate),
                }
            }
            sample.population = Some(all.len());
            sample.candidates = sampling::steady(all, self.sources, count, seed);
        }
        sample.candidates.sort_by_cached_key(|Candidate { edit, .. }| {
            (edit.file, edit.range.start, edit.range.end, edit.replacement.clone())
        });
        sample
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::source::walk::tests::outline;

    /// Gives each mutant as its original and its replacement.
    fn edits(code: &str, options: &Options, count: usize) -> Vec<String> {
        let sources = [outline(code)];
        let generator = Generator::new(&sources, options, false);
        let describe =
            |Candidate { edit, .. }| format!("{} => {}", sources[0].words(&edit.range), edit.replacement);
        generator.sample(generator.urns(), count, 1).candidates.into_iter().map(describe).collect()
    }

    fn only(operator: Operator) -> Options {
        Options { operators: vec![operator], ..Options::default() }
    }

    #[test]
    fn a_named_operator_makes_all_its_mutants_and_only_the_papers_may_change_nothing() {
        let code = "int f(int a, int b) { return a + b; }";
        assert_eq!(edits(code, &Options::default(), 100), ["a + b => 0", "+ => -"]);
        assert_eq!(edits(code, &only(Operator::Arithmetic), 100), ["+ => %", "+ => *", "+ => -", "+ => /"]);
        assert_eq!(edits(code, &Options { paper: true, ..only(Operator::Arithmetic) }, 100).len(), 5);
        assert_eq!(edits(code, &only(Operator::Arithmetic), 3).len(), 3);
    }

    #[test]
    fn each_of_mulls_mutators_has_a_counterpart_by_default() {
        let code = "void v(void); int g(void);
            int f(int a, int b) {
                int c = a; c = b; v(); a += g() + ~b; a -= -b; a *= a - b; a /= a * b; a %= a / b; a &= a % b;
                a |= a & b; a ^= a | b; a <<= a ^ b; a >>= a << b; a++; b--; ++a; --b;
                if (c) return(a >> b);
                return !a && (a < b || a <= b) && a > b && a >= b && a == b && a != b;
            }";
        let found = edits(code, &Options::default(), usize::MAX);
        let expected = "a => 42, b => 42, v(); => ;, g() => 42, ~ => , - => , ! => , c => !(c), c => 0, c => 1, \
            += => -=, -= => +=, *= => /=, /= => *=, %= => /=, &= => |=, |= => &=, ^= => |=, <<= => >>=, >>= => <<=, \
            + => -, - => +, * => /, / => *, % => /, & => |, | => &, ^ => |, << => >>, >> => <<, ++ => --, -- => ++, \
            < => <=, < => >=, <= => <, <= => >, > => >=, > => <=, >= => >, >= => <, == => !=, != => ==, \
            && => ||, || => &&, (a >> b) =>  0";
        for edit in expected.split(", ") {
            assert!(found.contains(&edit.into()), "{edit} is not among {found:?}");
        }
    }

    #[test]
    fn assertions_logging_and_sizes_are_left_out_unless_asked_for() {
        let code = "#include <assert.h>\n#include <stdio.h>\n\
                    void f(int a) { char b[9]; assert(a > 2); if (a) { fprintf(stderr, \"%d\", a + 3); } }";
        assert_eq!(edits(code, &Options::default(), 100), [""; 0]);
        assert!(
            edits(code, &Options { everything: true, ..Options::default() }, 100).contains(&"+ => -".into())
        );
    }

    #[test]
    fn a_sample_stays_when_code_moves() {
        let code = "int f(int a) { return a * 2 + a / 3 - a % 4 + a * 5 - 6; }";
        let [one, other] =
            ["", "int x;\n\n"].map(|start| edits(&format!("{start}{code}"), &Options::default(), 4));
        assert_eq!((one.len(), &one), (4, &other));
    }

    #[test]
    fn a_deletion_keeps_the_lines_and_spares_declarations() {
        assert_eq!(
            edits("void f(void) { int a; a =\n1; }", &only(Operator::StatementDeletion), 100),
            ["a =\n1; => ;\n"]
        );
    }

    #[test]
    fn no_deletion_leaves_a_variable_without_a_value() {
        let code =
            "int f(int c) { int a, b = c; if (c) a = 2; else a = 3; a = 4; { a = 5; } b = 6; return a + b; }";
        let mut found = edits(code, &Options::default(), 100);
        found.retain(|edit| edit.ends_with("=> ;"));
        assert_eq!(found, ["a = 5; => ;", "b = 6; => ;"]);
    }

    #[test]
    fn nor_does_a_forced_condition() {
        let found = edits(
            "int f(int c) { int a; if ((a = c)) c++; if (c) c--; return a + c; }",
            &Options::default(),
            100,
        );
        assert!(found.contains(&"c => 1".into()) && !found.contains(&"(a = c) => 1".into()), "{found:?}");
    }

    #[test]
    fn a_statement_is_copied_only_within_its_function() {
        let code = "int a; void f(void) { a++; } void g(void) { a--; }";
        assert_eq!(
            edits(code, &only(Operator::StatementInsertion), 100),
            [" => a++; ", " => a++; ", " => a--; ", " => a--; "]
        );
    }
}
