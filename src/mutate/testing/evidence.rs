//! Whether the mutants can get into what the tests run. A score says nothing if they cannot.

use crate::failure::{Failure, Result};
use crate::mutate::building::builder::MutantBuilder;
use crate::mutate::generation::Candidate;
use crate::mutate::source::outline::Outline;
use std::collections::BTreeSet;

fn names(files: &[&Outline]) -> String {
    let more = if files.len() > 3 { format!(" and {} more", files.len() - 3) } else { String::new() };
    files.iter().take(3).map(|file| &*file.name).collect::<Vec<_>>().join(", ") + &more
}

/// Fails if no mutant can reach the run, and else warns of those that cannot. The tests must have been run.
pub fn check(builder: &MutantBuilder, candidates: &[Candidate]) -> Result<Vec<String>> {
    let &MutantBuilder { base, sources, .. } = builder;
    let mutated: BTreeSet<_> = candidates.iter().map(|candidate| candidate.edit.file).collect();
    let late_units = base.late_units()?;
    let late_inputs = late_units.iter().flat_map(|unit| unit.inputs().unwrap_or(vec![unit.path()]));
    let late: BTreeSet<_> = late_inputs.map(|path| base.relative(&path)).collect();
    let (mut unused, mut recompiled) = (Vec::new(), Vec::new());
    for file in mutated.iter().map(|&file| &sources[file]) {
        let mut verdicts = file.units.iter().map(|&unit| base.may_run(&base.units()[unit]));
        // A generator reaches the run through what it writes, and a module is no unit.
        let has_other_way = builder.runs_its_programs() || file.is_in_module;
        if !has_other_way && !verdicts.find(|verdict| !matches!(verdict, Ok(false))).unwrap_or(Ok(false))? {
            unused.push(file);
        }
        recompiled.extend(late.contains(&file.name).then_some(file));
    }
    if !mutated.is_empty() && unused.len() == mutated.len() {
        return Err(Failure::evidence(format!("nothing that the run uses was linked with {}, so no mutant could be tested", names(&unused)))
            .help("check that the tests use the build's own library and not an installed one, or choose other --files"));
    }
    let notice = |start: &str, files: &[&Outline], end: &str| {
        (!files.is_empty()).then(|| format!("{start} {}, {end}", names(files)))
    };
    let notices = [
        notice(
            "nothing that the run uses was linked with",
            &unused,
            "so the mutants there are never executed",
        ),
        notice(
            "the run itself compiles",
            &recompiled,
            "and that copy has no mutants; build the tests in --build too",
        ),
    ];
    let removed = |name| format!("{name} has no mutants, since the build removes a file that it includes");
    Ok(notices.into_iter().flatten().chain(base.unrepeatable_files().iter().map(removed)).collect())
}
