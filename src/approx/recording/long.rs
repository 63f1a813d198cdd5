//! Records a program that runs too long for a tape: one build summarises its loops, and another runs the
//! experiments at nearly the program's own speed.

use super::driver;
use super::lab::{Fast, Lab, Recording, Start};
use super::tape::Tape;
use crate::approx::abi::{Origin, PlaceKey};
use crate::approx::instrument::Mode;
use crate::approx::options::Settings;
use crate::failure::Result;
use crate::patch::Patch;
use crate::run::pool;
use std::collections::{BTreeMap, BTreeSet};

/// The instructions at which each variable that may be disturbed gets its values.
struct Accesses {
    by_place: BTreeMap<PlaceKey, BTreeSet<PlaceKey>>,
    /// The build that can disturb them.
    mode: Mode,
}

fn accesses(tapes: &[&Tape]) -> Accesses {
    let (mut by_place, mut signs) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
    // Loops stay fast only while their counters and indices are left alone.
    let structural = tapes.iter().flat_map(|tape| tape.used()).filter(|used| used.structural_use().is_some());
    let mut done: BTreeSet<_> = structural.map(|used| used.place.key).collect();
    // What only a library fills, as `fread` does, is disturbed where it is read.
    for origin in [Origin::Store, Origin::Load] {
        for (access, place) in
            tapes.iter().flat_map(|tape| tape.reached(origin)).filter(|(_, place)| !done.contains(&place.key))
        {
            by_place.entry(place.key).or_default().insert(access);
            signs.insert(access.0, place.sign);
        }
        done.extend(by_place.keys());
    }
    Accesses { by_place, mode: Mode::Disturbing(signs) }
}

/// Records the data sets, and changes the lab's builds if one of them is long. `given` are the settings
/// before the first build.
pub fn record_all<'a>(
    lab: &mut Lab<'a>,
    given: &Settings,
    starts: &[Start<'a>],
) -> Result<Vec<Recording<'a>>> {
    let whole = pool::map("recording", lab.jobs(), starts, |start| lab.record_if_short(start.clone()))?;
    if let Some(recordings) = whole.into_iter().collect() {
        return Ok(recordings);
    }
    let harness = lab.harness;
    let build = |mode| driver::build(harness, &mut given.clone(), Patch::default(), mode);
    (lab.program, lab.is_summarising) = (build(Mode::Summarising)?, true);
    let mut recordings = pool::map("summarising", lab.jobs(), starts, |start| lab.record(start.clone()))?;
    if recordings.iter().all(|recording| recording.problem().is_none()) {
        let Accesses { by_place, mode } =
            accesses(&recordings.iter().map(|recording| &recording.tape).collect::<Vec<_>>());
        lab.fast = Some(Fast { program: build(mode)?, accesses: by_place });
        recordings.iter_mut().try_for_each(|recording| lab.repeat_fast(recording))?;
    }
    Ok(recordings)
}
