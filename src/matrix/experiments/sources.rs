//! The preprocessed and parsed units of one build, and what rewrites need to know of them all.

use crate::failure::{OrCannot, Result, tolerate};
use crate::matrix::platform::Macros;
use crate::matrix::remedies::rewrite::{Origins, Parsed, Reach, Rewrite, Sizes, Spot};
use crate::run::Memo;
use crate::subject::{Harness, Program};
use crate::syntax;
use crate::toolchain::Unit;
use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// A unit by its key, with the flags that remedies add.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    unit: u64,
    flags: Vec<String>,
}

/// Parses each unit once for each set of flags.
pub struct Sources<'a> {
    harness: &'a Harness<'a>,
    program: Arc<Program<'a>>,
    triple: String,
    sizes: OnceLock<Result<Sizes>>,
    parsed: Memo<Variant, Result<Arc<Parsed>>>,
    origins: Memo<Reach, Result<Arc<Origins>>>,
    lines: Memo<Rewrite, Result<Arc<[Spot]>>>,
}

impl<'a> Sources<'a> {
    pub fn new(harness: &'a Harness<'a>, program: Arc<Program<'a>>, triple: String) -> Self {
        let (sizes, parsed, origins, lines) = Default::default();
        Self { harness, program, triple, sizes, parsed, origins, lines }
    }

    /// Macros and headers are gone from preprocessed text, so that any expression can be rewritten.
    pub fn parse(&self, unit: &Unit, flags: &[String]) -> Result<Arc<Parsed>> {
        self.parsed.get(Variant { unit: unit.key, flags: flags.to_vec() }, || {
            let file = self.harness.new_folder()?.join("whole");
            let command = [unit.command("-E", &file), flags.iter().map(Into::into).collect()].concat();
            self.program.tool(&command, Path::new(&unit.folder))?;
            let is_kept = |word: &&str| word.starts_with("-std=") || ["-m32", "-m64", "-ansi"].contains(word);
            let dialect = unit.words.iter().filter_map(|word| word.to_str()).filter(is_kept);
            let (target, language) =
                (format!("--target={}", self.triple), if unit.is_cxx { "-xc++" } else { "-xc" });
            let flags: Vec<_> = [&target, language, "-undef"].into_iter().chain(dialect).collect();
            let declarations = syntax::parse(&file, &flags)?.declarations;
            let text = std::fs::read(&file).or_cannot("read", &file)?;
            Ok(Arc::new(Parsed::new(text, declarations, unit.is_cxx, self.sizes()?)))
        })
    }

    fn sizes(&self) -> Result<Sizes> {
        let ask = || {
            let macros = Macros::of(&self.program)?;
            Ok(Sizes {
                long: macros.size("__SIZEOF_LONG__").into(),
                pointer: macros.size("__SIZEOF_POINTER__").into(),
            })
        };
        self.sizes.get_or_init(ask).clone()
    }

    /// The units that can be parsed.
    fn all(&self) -> Result<Vec<Arc<Parsed>>> {
        let attempts = self.program.units().iter().map(|unit| tolerate(self.parse(unit, &[])));
        Ok(attempts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// What the program's pointers lead to, if the rewrite needs to know.
    pub fn origins(&self, rewrite: Rewrite) -> Result<Option<Arc<Origins>>> {
        let find = |reach| Ok(Arc::new(Origins::new(self.all()?.iter().map(|file| &**file), reach)));
        rewrite.reach().map(|reach| self.origins.get(reach, || find(reach))).transpose()
    }

    /// The first site on each line of the program, even if several units include that line.
    pub fn lines(&self, rewrite: Rewrite) -> Result<Arc<[Spot]>> {
        self.lines.get(rewrite, || {
            let (files, origins, mut seen) = (self.all()?, self.origins(rewrite)?, HashSet::new());
            let sites = files.iter().flat_map(|file| rewrite.sites(file, origins.as_deref()));
            Ok(sites.map(|site| site.spot).filter(|spot| seen.insert(spot.line_key())).collect())
        })
    }
}
