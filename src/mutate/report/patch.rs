//! Finds a stored mutant by its id, and writes it as a patch.

use crate::failure::{Failure, OrCannot, Result};
use crate::mutate::NAME;
use crate::mutate::mutant::{Mutant, Summary};
use crate::{patch::Edit, patch::Patch, store};
use std::{fs, path::Path};

/// The start of an id is enough.
pub fn stored(out: &Path, id: &str) -> Result<Mutant> {
    let mutants = store::load::<Summary, Mutant>(out, NAME)?.map(|(_, mutants)| mutants).unwrap_or_default();
    let mut matching = mutants.into_iter().filter(|mutant| mutant.id.starts_with(id));
    match (matching.next(), matching.next()) {
        (Some(mutant), None) => Ok(mutant),
        (Some(_), _) => {
            Err(Failure::usage(format!("several mutants' ids start with `{id}`")).help("give more of it"))
        }
        _ => Err(Failure::usage(format!("{} has no mutant `{id}`", out.display()))
            .help("`errflow report --all` lists them; --out names another folder")),
    }
}

/// For `patch -p1` or `git apply` in the subject's folder.
pub fn patch(out: &Path, id: &str, folder: &Path) -> Result<Vec<u8>> {
    let Mutant { file, start, end, original, replacement, .. } = stored(out, id)?;
    let text = fs::read(folder.join(&file)).or_cannot("read", &file)?;
    if text.get(start..end).is_none_or(|bytes| String::from_utf8_lossy(bytes) != original) {
        return Err(Failure::usage(format!("{file} has changed since the campaign"))
            .help("run `errflow mutate` again"));
    }
    Ok(Patch::default().with(&file, &text, [Edit { range: start..end, text: replacement }]).diff())
}

/// Gives the patch that adds an assertion to the tests, with which they kill a mutant.
pub fn suggestion(out: &Path, id: &str) -> Result<Vec<u8>> {
    let patch = stored(out, id)?.suggestion.and_then(|suggestion| suggestion.patch);
    patch.map(String::into_bytes).ok_or_else(|| {
        Failure::usage(format!("no assertion was confirmed for `{id}`"))
            .help(format!("`--replay {id} --json` tries one for this mutant alone"))
    })
}
