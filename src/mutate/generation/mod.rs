//! The seven operators, and the sampling of their mutants. No I/O.

pub mod edits;

use super::mutant::{Candidate, Edit, Operator};
use super::source::outline::{Outline, Statement, Surroundings, TokenKind};
use crate::syntax::tokens::newlines;
use std::collections::HashSet;
use std::ops::Range;

/// Where an operator applies.
#[derive(Clone)]
pub struct Site {
    pub file: usize,
    pub range: Range<usize>,
    operator: Operator,
    surroundings: Surroundings,
}

pub struct Generator<'a> {
    pub sources: &'a [Outline],
    pub is_paper: bool,
}

impl Generator<'_> {
    pub fn sites(&self, operator: Operator) -> Vec<Site> {
        let mut sites = Vec::new();
        for (file, outline) in self.sources.iter().enumerate() {
            let site = |range: &Range<usize>, surroundings| Site {
                file,
                range: range.clone(),
                operator,
                surroundings,
            };
            let tokens = |kinds: &[TokenKind]| {
                let is_site = |range: &Range<usize>| !self.is_paper || outline.text[range.start] != b'%';
                let tokens = outline
                    .tokens
                    .iter()
                    .filter(|token| kinds.contains(&token.kind) && is_site(&token.range));
                tokens.map(|token| site(&token.range, Surroundings::default())).collect::<Vec<_>>()
            };
            sites.extend(match operator {
                Operator::Comparison => tokens(&[TokenKind::Comparison]),
                Operator::Arithmetic if self.is_paper => tokens(&[TokenKind::Arithmetic, TokenKind::Unary]),
                Operator::Arithmetic => tokens(&[TokenKind::Arithmetic]),
                Operator::Numeric | Operator::RelativeNumeric => tokens(&[TokenKind::Number]),
                Operator::StatementInsertion => {
                    outline.gaps.iter().map(|&(at, own)| site(&(at..at), own)).collect()
                }
                _ => {
                    let movable = outline.statements.iter().filter(|statement| self.is_movable(statement));
                    movable.map(|statement| site(&statement.range, statement.surroundings)).collect()
                }
            });
        }
        sites
    }

    /// Without its declaration or its label, the code around a statement would hardly ever compile.
    fn is_movable(&self, statement: &Statement) -> bool {
        statement.flat.is_some() && (self.is_paper || !statement.is_declaration && !statement.has_labels)
    }

    /// The statements that may be copied to a site, each with its file.
    fn donors(&self, site: &Site) -> Vec<(usize, &Statement)> {
        let fits = |&(file, donor): &(usize, &Statement)| {
            let here = site.surroundings;
            self.is_paper
                || file == site.file
                    && donor.surroundings.function == here.function
                    && donor.region.contains(&site.range.start)
                    && (here.can_break || !donor.breaks)
                    && (here.can_continue || !donor.continues)
        };
        let files = self.sources.iter().enumerate().filter(|(file, _)| self.is_paper || *file == site.file);
        let all = files.flat_map(|(file, outline)| outline.statements.iter().map(move |donor| (file, donor)));
        all.filter(|(_, donor)| self.is_movable(donor)).filter(fits).collect()
    }

    /// The site's mutants, or as many of them, drawn at random, as `most`.
    fn mutants(&self, site: &Site, most: usize, random: &mut fastrand::Rng) -> Vec<Candidate> {
        let outline = &self.sources[site.file];
        let original = outline.words(&site.range);
        // Later lines keep their numbers, which `__LINE__` would show.
        let padding = "\n".repeat(newlines(original.as_bytes()));
        let list = |words: &[&str]| words.iter().map(|word| (word.to_string(), true)).collect::<Vec<_>>();
        let choices = match site.operator {
            Operator::Comparison => list(&["==", "!=", "<", "<=", ">", ">="]),
            Operator::Arithmetic => list(&["+", "-", "*", "/", "%"]),
            Operator::Numeric => list(&["-1", "0", "1"]),
            Operator::RelativeNumeric => {
                // `0x1E+1` would be one token.
                let space = if original.ends_with(['e', 'E']) { " " } else { "" };
                ["+1", "-1", "/2", "*2", "*3/2", "*2/3"]
                    .map(|change| (format!("({original}{space}{change})"), true))
                    .to_vec()
            }
            Operator::StatementDeletion => vec![(format!(";{padding}"), true)],
            _ => {
                let end = if site.range.is_empty() { " " } else { &padding };
                let copy = |(file, donor): (usize, &Statement)| {
                    // A bare `if` would take the `else` that follows its new place.
                    let flat = donor.flat.clone().unwrap_or_default();
                    let is_open = !site.range.is_empty()
                        && flat.contains("if")
                        && outline.text[crate::syntax::tokens::next_token(&outline.text, site.range.end)..]
                            .starts_with(b"else");
                    let text = if is_open { format!("{{ {flat} }}{end}") } else { format!("{flat}{end}") };
                    // Elsewhere a macro or a local that it calls may be unknown, which only the linker would say.
                    let is_near =
                        file == site.file && donor.surroundings.function == site.surroundings.function;
                    (text, is_near && !donor.is_declaration && !donor.has_labels)
                };
                random.choose_multiple(self.donors(site), most.min(1 << 16)).into_iter().map(copy).collect()
            }
        };
        let own = crate::syntax::tokens::flatten(original.as_bytes());
        let changes = |(text, _): &(String, bool)| self.is_paper || own.as_deref() != Some(text.trim_end());
        let candidate = |(replacement, is_tame)| Candidate {
            edit: Edit { file: site.file, range: site.range.clone(), replacement },
            operator: site.operator,
            is_tame,
        };
        choices.into_iter().filter(changes).map(candidate).collect()
    }

    /// Draws an operator, one of its sites and one of that site's mutants, each uniformly, and none twice.
    pub fn sample(&self, sites: Vec<Vec<Site>>, count: usize, seed: u64) -> Vec<Candidate> {
        let mut random = fastrand::Rng::with_seed(seed);
        let unopened = |sites: Vec<Site>| sites.into_iter().map(|site| (site, None)).collect::<Vec<_>>();
        let mut open: Vec<_> = sites.into_iter().filter(|sites| !sites.is_empty()).map(unopened).collect();
        let (mut seen, mut chosen) = (HashSet::new(), Vec::new());
        while chosen.len() < count && !open.is_empty() {
            let operator = random.usize(..open.len());
            let sites = &mut open[operator];
            let (index, most) =
                (random.usize(..sites.len()), (count / sites.len()).saturating_mul(4).saturating_add(16));
            let (site, left) = &mut sites[index];
            let left: &mut Vec<_> = left.get_or_insert_with(|| self.mutants(site, most, &mut random));
            if !left.is_empty() {
                let candidate = left.swap_remove(random.usize(..left.len()));
                chosen.extend(seen.insert(candidate.edit.clone()).then_some(candidate));
            }
            if left.is_empty() {
                sites.swap_remove(index);
                open.retain(|sites| !sites.is_empty());
            }
        }
        let key = |Candidate { edit, .. }: &Candidate| {
            (edit.file, edit.range.start, edit.range.end, edit.replacement.clone())
        };
        chosen.sort_by_cached_key(key);
        chosen
    }
}
