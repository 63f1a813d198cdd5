//! Finds a function in the subject's files, and asks clang what it takes and gives.

pub mod driver;
mod foreign;
pub mod inputs;
pub mod parameters;
pub mod range;

use super::Program;
use crate::failure::{Failure, Result, did_you_mean};
use crate::syntax::signature::{Declaration, Form, Signature};
use crate::toolchain::Language;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each costs a run of clang, so in a large tree only this many files that mention the name are read.
const MOST_FILES: usize = 12;

/// The function or the expression that a driver is to call.
#[derive(Default)]
pub struct Target {
    /// What the driver must include: headers, and at most one source file, which comes last.
    pub includes: Vec<PathBuf>,
    pub is_cxx: bool,
    /// Whether what is included has the function's body.
    pub defines: bool,
    /// An expression has no signature.
    pub signature: Option<Signature>,
    /// What must be added to a file of Rust, to export the function.
    pub for_rust: Option<String>,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The word that some code ends with, which is empty if it ends otherwise.
fn last_word(code: &str) -> &str {
    code.trim_end().rsplit(|c| !is_word(c)).next().unwrap_or_default()
}

fn text_of(build: &Program, file: &Path) -> String {
    String::from_utf8_lossy(&build.read(file).unwrap_or_default()).into()
}

fn mentions(build: &Program, file: &Path, word: &str) -> bool {
    text_of(build, file).split(|c| !is_word(c)).any(|found| found == word)
}

fn is_header(file: &Path) -> bool {
    Language::of_file(file) == Language::Header
}

pub fn find(build: &Program, name: &str) -> Result<Target> {
    let files = build.source_files()?;
    let mentions = |file: &Path, word: &str| mentions(build, file, word);
    let is_cxx = |file: &Path| {
        Language::of_file(file) == Language::Cxx || is_header(file) && file.extension() != Some("h".as_ref())
    };
    let is_name = name.chars().all(|c| is_word(c) || c == ':');
    let last = name.rsplit("::").next().unwrap_or(name);
    let mut likely: Vec<_> = files.iter().filter(|file| is_name && mentions(file, last)).collect();
    // A `.h` file is in the language of the sources that use the name, or else of the project.
    let users: Vec<_> = likely.iter().copied().filter(|file| !is_header(file)).collect();
    let deciding = if users.is_empty() { files.iter().collect() } else { users };
    let any_cxx = name.contains("::") || deciding.into_iter().any(|file| is_cxx(file));
    let language = |file: &Path| is_cxx(file) || is_header(file) && any_cxx;
    if !is_name {
        return Ok(for_expression(build, name, files, language));
    }
    if let Some(target) = foreign::find(build, name)? {
        return Ok(target);
    }
    // Definitions tend to be in a file of the same name. Or a macro may make the name.
    likely.sort_by_key(|file| file.file_stem() != Some(last.as_ref()));
    let candidates = if likely.is_empty() { files.iter().collect() } else { likely };
    let (mut declared, mut problem, view) = (None, None, build.parser_view()?);
    for file in candidates.into_iter().take(MOST_FILES).filter(|_| !last.is_empty()) {
        let mut declarations = match build.declarations(&view, file, language(file), name) {
            Err(failure) if failure.kind == crate::failure::Kind::Subject => {
                problem = problem.or(Some(failure));
                continue;
            }
            other => other?,
        };
        let defines = declarations.iter().any(|declaration| declaration.has_body);
        declarations.retain(|declaration| declaration.has_body == defines);
        let Some(last) = declarations.pop() else { continue };
        let signature = Some(callable(name, last, &declarations)?);
        let target = Target {
            includes: vec![file.clone()],
            is_cxx: language(file),
            defines,
            signature,
            for_rust: None,
        };
        if defines || is_header(file) {
            return Ok(target);
        }
        declared = declared.or(Some(target));
    }
    declared.ok_or_else(|| problem.unwrap_or_else(|| unknown(build, name, &files)))
}

/// Includes the files that mention what the expression calls.
fn for_expression(
    build: &Program,
    expression: &str,
    files: Vec<PathBuf>,
    is_cxx: impl Fn(&Path) -> bool,
) -> Target {
    let called: Vec<_> = expression.split(['(', '<']).map(last_word).collect();
    let called = &called[..called.len().saturating_sub(1)];
    let relevant = files
        .into_iter()
        .filter(|file| called.iter().any(|word| !word.is_empty() && mentions(build, file, word)));
    let (mut includes, sources): (Vec<_>, Vec<_>) = relevant.partition(|file| is_header(file));
    includes.truncate(MOST_FILES);
    if includes.is_empty() {
        includes.extend(sources.into_iter().next());
    }
    let is_cxx = includes.is_empty() || includes.iter().any(|file| is_cxx(file));
    Target { includes, is_cxx, ..Target::default() }
}

/// The signature of a declaration, if its name is enough to call it. `others` have the same name.
fn callable(name: &str, declaration: Declaration, others: &[Declaration]) -> Result<Signature> {
    let types = |declaration: &Declaration| -> Vec<String> {
        declaration.signature.parameters.iter().map(|parameter| parameter.value.canonical.clone()).collect()
    };
    let obstacle = match declaration.form {
        _ if others.iter().any(|other| types(other) != types(&declaration)) => "is overloaded",
        Form::Template => "is a template",
        Form::Member => "is a member of a class",
        Form::Variadic => "takes a variable number of arguments",
        Form::Plain => return Ok(declaration.signature),
    };
    Err(Failure::usage(format!("`{name}` {obstacle}, so errflow cannot tell how to call it"))
        .help(format!("give a call in x, y, z and w, such as --function '{name}(x)'")))
}

fn unknown(build: &Program, name: &str, files: &[PathBuf]) -> Failure {
    let called = |text: &str| text.split('(').map(|before| last_word(before).into()).collect::<Vec<_>>();
    let names: BTreeSet<String> =
        files.iter().flat_map(|file| called(&text_of(build, file))).filter(|other| other != name).collect();
    let help = did_you_mean(name, names.iter().map(String::as_str))
        .unwrap_or_else(|| {
        "name the source file that defines it, or a header that declares it; in Rust, it must stand at the top level of a named file".into()
    });
    Failure::usage(format!("no function `{name}` is declared in the subject's files")).help(help)
}
