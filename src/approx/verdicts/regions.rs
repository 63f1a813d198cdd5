//! Verdicts on functions, marked blocks and branches.

use super::assessment::{Assessment, Ground};
use super::study::Study;
use super::verdict;
use super::wording::{Wording, percent};
use crate::approx::recording::lab::{Experiment, Lab};
use crate::approx::recording::table::{Nature, Place, Table, Way};
use crate::approx::results::{Branch, Path, Region, Turn};
use crate::failure::Result;
use crate::run::pool;
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

/// Disturbs all the data that is assigned while the region runs: its reals, but for those that steer, and
/// its approximable integers.
fn assess<'a>(lab: &Lab<'a>, study: &Study<'a, '_>, region: &Place, deadline: Instant) -> Result<Assessment> {
    let recording = &study.visit.recording;
    if let Some((_, assessment)) = study.assessed().find(|(used, _)| used.place.key == region.key) {
        return Ok(assessment.clone());
    }
    if !lab.can_try(recording) {
        return Ok(Assessment::UNTRIED);
    } else if Instant::now() >= deadline {
        return Ok(Assessment::OUT_OF_TIME);
    }
    let data = study.assessed().filter(|(used, assessment)| {
        assessment.is_approximable() || used.kind().is_real() && used.structural_use().is_none()
    });
    let all = recording.tape.used();
    let returned =
        all.iter().filter(|used| used.place.nature == Nature::Return && used.structural_use().is_none());
    let disturbances: Vec<_> =
        data.map(|(used, _)| used).chain(returned).map(|used| verdict::probe(lab, recording, used)).collect();
    let mut is_reached = false;
    let effect = verdict::worst(lab, recording, 1, |seed| {
        let experiment = Experiment { disturbances: disturbances.clone(), region: region.key, seed };
        let effect = lab.effect(recording, &experiment)?;
        is_reached |= effect.disturbed > 0;
        Ok(effect)
    })?;
    if is_reached {
        return verdict::by_effect(effect, lab.probe(recording), lab, recording);
    }
    let is_open = study
        .assessed()
        .any(|(_, assessment)| assessment.is_untried() || matches!(assessment.ground, Ground::Unseen));
    Ok(if is_open { Assessment::UNTRIED } else { Assessment::new(Ground::Bookkeeping, None) })
}

/// The verdicts on the code that ran.
#[derive(Default)]
pub struct Regions {
    pub functions: Vec<Region>,
    pub blocks: Vec<Region>,
}

/// A region, with the first study that runs it and the ranks of all the paths that do.
struct Found<'a, 'b> {
    study: &'b Study<'a, 'b>,
    place: &'b Place,
    ranks: Vec<usize>,
}

/// Tries each function and block on the first study that runs it. `ranks` has each study's index in `paths`.
pub fn regions<'a>(
    lab: &Lab<'a>,
    wording: &Wording,
    studies: &[Study<'a, '_>],
    ranks: &[usize],
    paths: &[Path],
) -> Result<Regions> {
    let (mut found, mut positions) = (Vec::new(), HashMap::new());
    for (study, &rank) in studies.iter().zip(ranks) {
        let places = study.visit.recording.tape.used().into_iter().map(|used| used.place);
        let callees = study.used.iter().map(|used| used.place).filter(|place| place.nature == Nature::Result);
        for place in places.filter(|place| place.is_region()).chain(callees) {
            let position = *positions.entry(place.key).or_insert(found.len());
            if position == found.len() {
                found.push(Found { study, place, ranks: Vec::new() });
            }
            found[position].ranks.push(rank + 1);
        }
    }
    // Each function of a long program takes a whole run, which would hold up tuning.
    let share = match lab.is_summarising {
        true if lab.settings.tunes => 0.0,
        true => 0.25,
        false => 1.0,
    };
    let deadline = Instant::now() + lab.trial_time().mul_f64(share);
    let describe = |Found { study, place, ranks }: &Found<'a, '_>| {
        let has_source = place.nature != Nature::Result;
        let assessment = assess(lab, study, place, deadline)?;
        let error = format!(
            "an error of {} in its {}",
            percent(assessment.probe),
            if has_source { "data" } else { "result" }
        );
        Ok(Region {
            name: place.name.clone(),
            spot: wording.place(place),
            has_source,
            advice: wording.advice(&assessment, &study.visit.recording.tape.table, &error),
            tolerant: ranks.iter().all(|rank| paths[rank - 1].tolerant),
            paths: distinct(ranks.clone()),
        })
    };
    let described = pool::map("trying functions", lab.jobs(), &found, describe)?;
    let mut all = Regions::default();
    for (region, Found { place, .. }) in described.into_iter().zip(&found) {
        if place.nature == Nature::Block { &mut all.blocks } else { &mut all.functions }.push(region);
    }
    Ok(all)
}

fn distinct(mut ranks: Vec<usize>) -> Vec<usize> {
    ranks.sort_unstable();
    ranks.dedup();
    ranks
}

/// How often each way holds, as a mean over the runs that take it.
pub fn branches(lab: &Lab, wording: &Wording, studies: &[Study], ranks: &[usize]) -> Vec<Branch> {
    // Until the end, `kept` is the sum over the runs.
    let mut branches = BTreeMap::new();
    for (study, &rank) in studies.iter().zip(ranks) {
        let table = &study.visit.recording.tape.table;
        for (&way, held) in &study.findings.sensitivity.held {
            let (spot, way) = (wording.site(table, way.site), way_name(table, way));
            let key = (spot.file.clone(), spot.line, spot.column, way.clone());
            let empty = Branch { spot, way, paths: Vec::new(), kept: 0.0, tolerant: false };
            let branch = branches.entry(key).or_insert(empty);
            branch.paths.push(rank + 1);
            branch.kept += held;
        }
    }
    let finish = |branch: Branch| {
        let kept = branch.kept / branch.paths.len() as f64;
        Branch { paths: distinct(branch.paths), kept, tolerant: kept >= lab.settings.path_share, ..branch }
    };
    branches.into_values().map(finish).collect()
}

fn way_name(table: &Table, Way { site, index }: Way) -> String {
    match (&table.site(site).cases, index) {
        (None, _) => (index == 0).to_string(),
        (Some(_), 0) => "default".into(),
        (Some(cases), _) => format!("case {}", cases[index - 1] as i64),
    }
}

/// The branches at which `study` parts from the others of `all`.
pub fn turns(wording: &Wording, study: &Study, all: &[&Study]) -> Vec<Turn> {
    let (route, table) = (&study.visit.route, &*study.visit.recording.tape.table);
    let parting =
        |other: &&Study| route.starts.iter().zip(&other.visit.route.starts).position(|(a, b)| a != b);
    let turn = |index: usize| Turn {
        spot: wording.site(table, route.ways[index].site),
        way: way_name(table, route.ways[index]),
    };
    distinct(all.iter().filter_map(parting).collect()).into_iter().map(turn).collect()
}
