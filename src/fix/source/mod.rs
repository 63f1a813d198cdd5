//! The user's files as a repair sees them: their trees, their variables and their layout.

mod file;
mod flow;
mod layout;

pub use file::{Function, Source, same};
pub use flow::{Access, Definition, Variable};

use crate::failure::{Result, tolerate};
use crate::paths::{normalise, stays_inside};
use crate::subject::Program;
use crate::syntax::{self, Tree};
use crate::toolchain::Language;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

/// A parsed file, or why it cannot be repaired.
type Parsed = std::result::Result<Rc<Source>, String>;

/// A file that has not been parsed.
pub struct Text {
    pub name: String,
    pub bytes: Arc<[u8]>,
}

/// Why a file is not patched, if that is its language.
pub fn foreign(name: &str) -> Option<String> {
    let is_foreign = matches!(Language::of_file(name.as_ref()), Language::Fortran | Language::Rust);
    is_foreign.then(|| format!("{name} is not C or C++, and only those are patched"))
}

/// Parses each file once, when it is first asked for.
pub struct Sources<'a> {
    program: &'a Program<'a>,
    known: RefCell<HashMap<String, Parsed>>,
}

impl<'a> Sources<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self { program, known: RefCell::default() }
    }

    /// `name` is the file's from the subject's folder.
    pub fn get(&self, name: &str) -> Result<Parsed> {
        if let Some(known) = self.known.borrow().get(name) {
            return Ok(known.clone());
        }
        let parsed = tolerate(self.read(name))?
            .unwrap_or_else(|failure| Err(failure.notice(&format!("{name} cannot be read"))));
        self.known.borrow_mut().insert(name.into(), parsed.clone());
        Ok(parsed)
    }

    /// All the files that the program is compiled from and that can be patched.
    pub fn texts(&self) -> Vec<Text> {
        let paths = self.program.units().iter().flat_map(|unit| unit.inputs().unwrap_or(vec![unit.path()]));
        let names: BTreeSet<_> = paths.map(|path| self.program.relative(&path)).collect();
        names
            .into_iter()
            .filter_map(|name| Some(Text { bytes: self.original(&name).ok()?.into(), name }))
            .collect()
    }

    /// The user's own text of a file, or why that cannot be patched.
    fn original(&self, name: &str) -> std::result::Result<Vec<u8>, String> {
        let (program, path) = (self.program, self.program.harness.subject.root.join(name));
        if let Some(reason) = foreign(name) {
            return Err(reason);
        } else if !stays_inside(name.as_ref()) {
            return Err(format!("{name} is outside the subject's folder"));
        } else if path.canonicalize().is_ok_and(|real| real != normalise(&path)) {
            return Err(format!("{name} is reached through a link, which `patch` does not follow"));
        }
        let is_built =
            |text: &Vec<u8>| program.read(&program.tree().join(name)).is_ok_and(|built| built == *text);
        std::fs::read(&path).ok().filter(is_built).ok_or(format!("the build generates or changes {name}"))
    }

    fn read(&self, name: &str) -> Result<Parsed> {
        let text = match self.original(name) {
            Ok(text) => text,
            Err(reason) => return Ok(Err(reason)),
        };
        Ok(match self.parse(&normalise(&self.program.tree().join(name)))? {
            Some((tree, is_cxx)) => Ok(Source::new(name, text, tree, is_cxx).into()),
            None => Err(format!("no C or C++ file of the build includes {name}")),
        })
    }

    /// Reads a file as part of a unit that has it. Also gives whether that is C++.
    fn parse(&self, path: &Path) -> Result<Option<(Tree, bool)>> {
        let (program, view) = (self.program, self.program.parser_view()?);
        let own = program.units().iter().find(|unit| normalise(&unit.path()) == path);
        let including = || {
            program
                .units()
                .iter()
                .find(|unit| unit.inputs().is_some_and(|inputs| inputs.iter().any(|it| it == path)))
        };
        if let Some(unit) = own.or_else(including) {
            let flags = syntax::without_openmp(view.flags_of(unit));
            let tree =
                syntax::parse_part(&unit.path(), &flags, &|origin| program.path_of(unit, origin) == path)?;
            return Ok(Some((tree, unit.is_cxx)));
        }
        // A library's files are compiled only together with a driver.
        let is_cxx = match Language::of_file(path) {
            Language::Other => return Ok(None),
            Language::Header if path.extension() == Some("h".as_ref()) => {
                program.source_files()?.iter().any(|file| Language::of_file(file) == Language::Cxx)
            }
            language => language != Language::C,
        };
        let flags = syntax::without_openmp(program.parser_flags(&view, path, is_cxx)?);
        let is_wanted = |origin: &str| normalise(&program.tree().join(origin)) == path;
        Ok(Some((syntax::parse_part(path, &flags, &is_wanted)?, is_cxx)))
    }
}
