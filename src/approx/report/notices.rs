//! Says what limits the results, and what to do about it.

use crate::approx::instrument::FOLLOWED;
use crate::approx::options::Settings;
use crate::approx::paths::{Gaps, Visit};
use crate::approx::recording::inputs::MOST_SEPARATE_ERRORS;
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::run::Effect;
use crate::approx::recording::table::{Nature, SiteId};
use crate::approx::results::{Spot, Unanalysed};
use crate::approx::verdicts::assessment::Ground;
use crate::approx::verdicts::study::Judged;
use crate::approx::verdicts::wording::{Wording, percent};
use crate::failure::{Failure, Result, did_you_mean};
use crate::report::count;
use crate::toolchain::Language;
use std::collections::BTreeSet;

/// Fails if a flag names an input that no run marked.
pub fn check_names(settings: &Settings, visits: &[Visit]) -> Result<()> {
    let known: BTreeSet<_> =
        visits.iter().flat_map(|visit| &visit.recording.inputs.groups).map(|group| &*group.name).collect();
    let mut named =
        settings.ranges.iter().flat_map(|range| &range.name).chain(&settings.precise).chain(&settings.each);
    let Some(unknown) = named.find(|name| !known.contains(name.as_str())) else { return Ok(()) };
    let list = match known.is_empty() {
        true => "mark one with errflow_input, or use --function".into(),
        false => format!("the inputs are {}", known.iter().copied().collect::<Vec<_>>().join(", ")),
    };
    let problem =
        format!("a flag or errflow.toml names the input `{unknown}`, which the program does not have");
    Err(Failure::usage(problem).help(did_you_mean(unknown, known.into_iter()).unwrap_or(list)))
}

/// What keeps the paths from being all that there are. Exploration is complete if there is nothing.
pub fn incompleteness(settings: &Settings, wording: &Wording, visits: &[Visit], gaps: &Gaps) -> Vec<String> {
    let table = &visits[0].recording.tape.table;
    let places = |sites: &[SiteId]| {
        let all: BTreeSet<_> = sites.iter().map(|&site| wording.position(table, site)).collect();
        let first: Vec<_> = all.into_iter().take(5).collect();
        format!("{}, at {}", count(sites.len() as u64, "way"), first.join(", "))
    };
    let first = |find: &dyn Fn(&Visit) -> Option<SiteId>| {
        visits.iter().find_map(|visit| Some((&visit.recording.tape.table, find(visit)?)))
    };
    let escape =
        first(&|visit| Some(visit.recording.tape.header().escape).filter(|&site| site != 0).map(SiteId));
    let open = !gaps.timed_out.is_empty() || !gaps.not_found.is_empty();
    let all = [
        visits.iter().all(|visit| visit.recording.inputs.elements.is_empty()).then(|| {
            "no input is marked, so there are no error expressions and no other paths; include <errflow.h> and call \
             errflow_input(pointer, count, \"name\"), or name a function with --function".into()
        }),
        gaps.has_more_paths.then(|| format!("there are more paths than the {} explored; raise --max-paths", settings.max_paths)),
        gaps.is_out_of_time.then(|| format!("the {} s to explore paths ran out; raise --explore-time", settings.explore_time.as_secs_f64())),
        (!gaps.timed_out.is_empty()).then(|| format!("the solver timed out on {}; raise --solver-time, or narrow the inputs with --range", places(&gaps.timed_out))),
        (!gaps.not_found.is_empty()).then(|| format!("no input was found for {}, which does not prove that there is none", places(&gaps.not_found))),
        gaps.no_solver.as_ref().filter(|_| open).map(|Failure { message, help, .. }| {
            help.as_ref().map_or(message.clone(), |help| format!("{message}, so paths were only sampled; {help}"))
        }),
        visits.iter().any(|visit| visit.route.is_cut && !visit.recording.is_endless() && !visit.recording.inputs.elements.is_empty()).then(|| "a path is so long that only its first branches were explored; try a smaller input".into()),
        visits.iter().any(|visit| visit.recording.is_endless()).then(|| "on some path the program did not end, so it was stopped; --range keeps the inputs away from there".into()),
        first(&|visit| visit.route.pin).map(|(table, site)| {
            format!("an input decides an address or a size at {}, and other values there were not explored", wording.position(table, site))
        }),
        escape.map(|(table, site)| {
            let what = match (site, &*table.site(site).callee) {
                (SiteId(1), "") => "code that takes a number's bytes apart".into(),
                (_, "") => format!("the code at {}", wording.position(table, site)),
                (_, callee) => format!("`{callee}` at {}", wording.position(table, site)),
            };
            format!("data goes through {what}, which expressions and paths cannot follow; the verdicts come from runs instead")
        }),
    ];
    all.into_iter().flatten().collect()
}

/// Warns if the program's output varies without any error, since every error then seems to matter.
pub fn repetition(lab: &Lab, recordings: &[&Recording]) -> Result<Option<String>> {
    for recording in recordings.iter().filter(|recording| recording.problem().is_none()) {
        let Effect { error, problem, is_beyond, .. } = lab.noise(recording)?;
        if is_beyond || error > lab.probe(recording) / 100.0 {
            let what = problem.unwrap_or_else(|| format!("moved its output by {}", percent(error)));
            return Ok(Some(format!(
                "run again without any error, the program {what}, so runs say little about its variables; fix its seed, leave out what varies with --ignore, or mark its results with errflow_output"
            )));
        }
    }
    Ok(None)
}

pub fn others(lab: &Lab, visits: &[Visit]) -> Vec<String> {
    let (settings, others) =
        (lab.settings, visits.iter().map(|visit| visit.recording.run.other_processes).max());
    let mut groups = visits.iter().flat_map(|visit| &visit.recording.inputs.groups);
    let crowded =
        groups.find(|group| group.count > MOST_SEPARATE_ERRORS && settings.each.contains(&group.name));
    let all = [
        visits.iter().all(|visit| !lab.yardstick.has_results(visit.recording.reference()) && visit.recording.problem().is_none()).then(|| {
            "the program marks and prints no number, so no variable could be tried; call errflow_output(pointer, count, \"name\"), or name its file with --output".into()
        }),
        lab.is_summarising.then(|| {
            format!("the run is too long for a tape, so the verdicts come from whole runs; values were followed in the first {FOLLOWED} rounds of each loop and a sample of the rest, and expressions cover only the start")
        }),
        visits.iter().any(|visit| visit.recording.tape.header().has_forked != 0).then(|| {
            "the program forks, and its children are not analysed; a variable that a child reads counts as critical".into()
        }),
        others.filter(|&others| others > 0).map(|others| {
            format!("the run starts {} programs from the build; only the one that computes most is analysed", others + 1)
        }),
        crowded.map(|group| format!("`{}` has more than {MOST_SEPARATE_ERRORS} elements, so they share one error", group.name)),
    ];
    all.into_iter().flatten().collect()
}

/// The functions of the analysed program that no data set was seen to run.
pub fn unanalysed(wording: &Wording, recordings: &[&Recording]) -> Vec<Unanalysed> {
    let ran: BTreeSet<_> =
        recordings.iter().flat_map(|exact| exact.tape.used()).map(|used| used.place.key).collect();
    let reason = match recordings.iter().any(|exact| exact.tape.header().has_forked != 0) {
        true => "it did not run, or only in a forked child",
        false => "it did not run",
    };
    let functions = recordings.iter().flat_map(|exact| &exact.tape.table.places);
    let functions = functions.filter(|place| place.nature == Nature::Function && !ran.contains(&place.key));
    let spots: BTreeSet<_> = functions.map(|place| (wording.place(place), &place.name)).collect();
    let describe = |(spot, name): (Spot, &String)| Unanalysed {
        name: name.clone(),
        file: spot.file,
        line: spot.line,
        reason: reason.into(),
    };
    spots.into_iter().map(describe).collect()
}

/// Says how many variables there was no time for.
pub fn untried(judged: &[Judged]) -> Option<String> {
    let left = judged.iter().filter(|judged| matches!(judged.assessment.ground, Ground::OutOfTime)).count();
    (left > 0).then(|| {
        format!(
            "there was no time to try {}; what is not tried counts as critical, so raise --trial-time",
            count(left as u64, "variable")
        )
    })
}

/// Warns if most variables are in headers, as happens when a template library is named with `-I`.
pub fn headers(judged: &[Judged]) -> Option<String> {
    let is_in_header =
        |judged: &&Judged| !matches!(Language::of_file(&judged.place.file), Language::C | Language::Cxx);
    let many = judged.iter().filter(is_in_header).count();
    (many >= 100 && many * 2 > judged.len()).then(|| {
        format!("{many} of the variables are in headers; to leave out a library's, name its folder with -isystem instead of -I")
    })
}
