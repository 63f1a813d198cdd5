//! Gives the baseline's runs the subject's data, so that both do the same work.

use super::Trees;
use crate::bench::timing::variant::Variant;
use crate::failure::{Failure, Result};
use crate::paths::relative;
use crate::run::sandbox::FilesRead;
use crate::subject::{Harness, Job, StandIn};
use crate::toolchain::Language;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How programs and libraries start, which the baseline must build for itself.
const COMPILED: [&[u8]; 2] = [b"\x7fELF", b"!<arch>"];
const SCRIPT: &[u8] = b"#!";

/// The files that runs of the subject read, and that its build did not.
pub fn read_by_runs(variant: &Variant) -> Result<Vec<PathBuf>> {
    let program = &variant.programs[0];
    let Harness { subject, sandbox, .. } = program.harness;
    let known = sandbox.files_read.after(0).len();
    for dataset in &subject.datasets {
        let outcome = program.run(&Job { is_watched: true, ..Job::new(dataset, subject.limits) })?;
        outcome.discard();
        // Any other failure is a wrong result, which the timed runs will show.
        outcome
            .failure
            .filter(|_| outcome.is_void)
            .map_or(Ok(()), |failure| Err(Failure::subject(failure)))?;
    }
    Ok(sandbox.files_read.after(known))
}

/// Data that the subject names replaces the baseline's. Other files that it `read` only fill gaps, since
/// they may be a part of what has changed.
pub fn stand_ins(variant: &Variant, trees: &Trees, read: Vec<PathBuf>) -> Vec<StandIn> {
    let program = &variant.programs[0];
    let (harness, named) = (program.harness, FilesRead::default());
    let root = &harness.subject.root;
    let own_inputs =
        harness.subject.named_inputs().into_iter().filter(|path| path.starts_with(&trees.subject));
    // A folder that holds the program, as `.` does, is not data.
    let holds_code = |path: &PathBuf| {
        program.units().iter().any(|unit| root.join(program.relative(&unit.path())).starts_with(path))
    };
    own_inputs.filter(|path| path.is_file() || !holds_code(path)).for_each(|path| named.add_all(&path));
    let is_code = |path: &Path| {
        let is_source = program.builds_when_run() && Language::of_file(path) != Language::Other;
        is_source || starts_with_any(path, &COMPILED)
    };
    let replaced: BTreeSet<_> =
        named.after(0).into_iter().filter(|path| !starts_with_any(path, &[SCRIPT])).collect();
    let all: BTreeSet<_> = read.into_iter().chain(named.after(0)).collect();
    let stand_in = |file: PathBuf| {
        let place = trees.counterpart(&file).filter(|_| file.is_file() && !is_code(&file))?;
        let is_needed =
            !place.exists() || replaced.contains(&file) && !super::have_same_content(&file, &place);
        // Behind a link that leads elsewhere, the place may be a real file of the user's.
        let folder = place.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok())?;
        // Without overlays, only the subject's folder is a copy.
        let is_safe =
            folder.starts_with(&trees.baseline) && (harness.sandbox.has_overlays() || file.starts_with(root));
        (is_needed && is_safe).then(|| StandIn { name: relative(&file, root), file })
    };
    all.into_iter().filter_map(stand_in).collect()
}

fn starts_with_any(path: &Path, signatures: &[&[u8]]) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(8).read_to_end(&mut start)).is_ok()
        && signatures.iter().any(|signature| start.starts_with(signature))
}
