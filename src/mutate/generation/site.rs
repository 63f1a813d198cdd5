//! What operators are asked and what they answer, with the steps that several of them share.

use crate::mutate::source::outline::{Expression, FileId, Outline, Scalar, Statement, Surroundings, Token};
use crate::syntax::tokens::newlines;
use std::ops::Range;

/// How many of its possible mutants an operator makes.
#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    /// The few that tell the most.
    Usual,
    /// All, since the user named the operator.
    Full,
    /// Those of the published study.
    Paper,
}

/// A place in a file where an operator applies.
pub struct Site {
    pub range: Range<usize>,
    pub surroundings: Surroundings,
}

impl Site {
    pub fn tokens(outline: &Outline, breadth: Breadth, is_site: impl Fn(&Token) -> bool) -> Vec<Self> {
        let tokens = outline
            .tokens
            .iter()
            .filter(|token| is_site(token) && !(token.is_minor && breadth == Breadth::Usual));
        tokens.map(|token| Self { range: token.range.clone(), surroundings: Default::default() }).collect()
    }

    pub fn expressions(outline: &Outline, is_site: impl Fn(&Expression) -> bool) -> Vec<Self> {
        let found = outline.expressions.iter().filter(|expression| is_site(expression));
        found.map(|found| Self { range: found.range.clone(), surroundings: Default::default() }).collect()
    }
}

/// Gives a site for each statement that can be removed.
pub fn statements(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    let movable =
        outline.statements.iter().filter(|statement| is_movable(statement, breadth == Breadth::Paper));
    let movable = movable.filter(|statement| !(statement.is_coarse && breadth == Breadth::Usual));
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
    pub breadth: Breadth,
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

    pub fn expression(&self) -> Option<&'a Expression> {
        self.outline().expression(&self.site.range)
    }

    /// Looks the site's token up in `table`, whose rows have commas between them: a token and what it becomes.
    pub fn opposites(&self, table: &str) -> Vec<Replacement> {
        let original = self.original();
        let row = table.split(", ").find_map(|row| row.strip_prefix(&*original)?.strip_prefix(' '));
        Replacement::tame(row.into_iter().flat_map(|row| row.split(' ')))
    }

    /// Gives the opposites that are `usual`, or else `all`.
    pub fn swaps(&self, usual: &str, all: &[&str]) -> Vec<Replacement> {
        if self.breadth == Breadth::Usual {
            self.opposites(usual)
        } else {
            Replacement::tame(all.iter().copied())
        }
    }

    /// Fits each text to the site, so that it joins no word before it and moves no line.
    pub fn values(&self, texts: &[&str]) -> Vec<Replacement> {
        let before = self.outline().text[..self.site.range.start].last();
        let space = if before.is_some_and(u8::is_ascii_alphanumeric) { " " } else { "" };
        Replacement::tame(texts.iter().map(|text| format!("{space}{text}{}", self.padding())))
    }

    pub fn truths(&self) -> [&'static str; 2] {
        if self.outline().is_cxx { ["false", "true"] } else { ["0", "1"] }
    }

    /// Gives constants of the expression's type. For a number, the first of `numbers` is the usual one.
    pub fn constants(&self, numbers: [&str; 2]) -> Vec<Replacement> {
        match self.expression().and_then(|expression| expression.scalar) {
            Some(Scalar::Boolean) => self.values(&self.truths()),
            Some(Scalar::Pointer) => self.values(&["0"]),
            _ => self.values(&numbers[..if self.breadth == Breadth::Usual { 1 } else { 2 }]),
        }
    }

    /// Draws statements that may be copied to the site. `write` fits each one's code to its new place.
    pub fn copies(&mut self, write: impl Fn(&str) -> String) -> Vec<Replacement> {
        let (file, here, is_paper) = (self.file, self.site.surroundings, self.breadth == Breadth::Paper);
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
