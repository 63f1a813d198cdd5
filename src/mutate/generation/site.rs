//! What operators are asked and what they answer, with the steps that several of them share.

use crate::mutate::source::outline::{FileId, Outline, Statement, Surroundings, Token};
use crate::syntax::tokens::newlines;
use std::ops::Range;

/// A place in a file where an operator applies.
pub struct Site {
    pub range: Range<usize>,
    pub surroundings: Surroundings,
}

impl Site {
    pub fn tokens(outline: &Outline, is_site: impl Fn(&Token) -> bool) -> Vec<Self> {
        let tokens = outline.tokens.iter().filter(|token| is_site(token));
        tokens.map(|token| Self { range: token.range.clone(), surroundings: Default::default() }).collect()
    }
}

/// Gives a site for each statement that can be removed.
pub fn statements(outline: &Outline, is_paper: bool) -> Vec<Site> {
    let movable = outline.statements.iter().filter(|statement| is_movable(statement, is_paper));
    movable.map(|found| Site { range: found.range.clone(), surroundings: found.surroundings }).collect()
}

/// Without its declaration or its label, the code around a statement would hardly ever compile.
fn is_movable(statement: &Statement, is_paper: bool) -> bool {
    statement.flat.is_some() && (is_paper || !statement.is_declaration && !statement.has_labels)
}

/// A text that an operator puts at a site.
pub struct Replacement {
    pub text: String,
    /// Whether it is known to declare nothing, and to name only what its file knows.
    pub is_tame: bool,
}

impl Replacement {
    pub fn tame(texts: impl IntoIterator<Item = impl Into<String>>) -> Vec<Self> {
        texts.into_iter().map(|text| Self { text: text.into(), is_tame: true }).collect()
    }
}

/// A request to an operator for its replacements at one site.
pub struct Request<'a> {
    pub sources: &'a [Outline],
    pub is_paper: bool,
    pub file: FileId,
    pub site: &'a Site,
    /// An operator that has very many replacements draws only this many.
    pub most: usize,
    pub random: &'a mut fastrand::Rng,
}

impl<'a> Request<'a> {
    pub fn outline(&self) -> &'a Outline {
        &self.sources[self.file]
    }

    pub fn original(&self) -> String {
        self.outline().words(&self.site.range)
    }

    /// Gives the site's line ends, so that later lines keep the numbers that `__LINE__` would show.
    pub fn padding(&self) -> String {
        "\n".repeat(newlines(self.original().as_bytes()))
    }

    /// Draws statements that may be copied to the site. `write` fits each one's code to its new place.
    pub fn copies(&mut self, write: impl Fn(&str) -> String) -> Vec<Replacement> {
        let (file, here, is_paper) = (self.file, self.site.surroundings, self.is_paper);
        let mut donors = Vec::new();
        for (origin, outline) in FileId::all(self.sources).filter(|&(id, _)| is_paper || id == file) {
            for donor in outline.statements.iter().filter(|donor| is_movable(donor, is_paper)) {
                // Elsewhere a macro or a local that it calls may be unknown, which only the linker would say.
                let is_near = origin == file && donor.surroundings.function == here.function;
                let can_jump = (here.can_break || !donor.breaks) && (here.can_continue || !donor.continues);
                if is_paper || is_near && can_jump && donor.region.contains(&self.site.range.start) {
                    donors.push((donor, is_near));
                }
            }
        }
        let copy = |(donor, is_near): (&Statement, bool)| Replacement {
            text: write(donor.flat.as_deref().unwrap_or_default()),
            is_tame: is_near && is_movable(donor, false),
        };
        self.random.choose_multiple(donors, self.most.min(1 << 16)).into_iter().map(copy).collect()
    }
}
