//! Verdicts on functions, marked blocks and branches.

use super::study::Study;
use super::verdict::{self, Assessment, Ground};
use super::wording::Wording;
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
    if let Some((_, assessment)) = study.assessed().find(|own| own.0.place.key == region.key) {
        return Ok(assessment.clone());
    }
    if Instant::now() > deadline || recording.is_endless() || recording.outputs.is_empty() {
        return Ok(Assessment { ground: Ground::Untried, gain: None });
    }
    let data = study.assessed().filter(|(used, assessment)| {
        assessment.is_approximable() || used.kind().is_real() && used.structural_use().is_none()
    });
    let all = recording.tape.used();
    let returned =
        all.iter().filter(|used| used.place.nature == Nature::Return && used.structural_use().is_none());
    let disturbances: Vec<_> = data.map(|own| own.0).chain(returned).map(verdict::probe).collect();
    let mut is_reached = false;
    let effect = verdict::worst(lab, recording, 1, |seed| {
        let effect = lab.effect(
            recording,
            &Experiment { disturbances: disturbances.clone(), region: region.key, seed },
        )?;
        is_reached |= effect.disturbed > 0;
        Ok(effect)
    })?;
    Ok(if is_reached {
        Assessment::by_effect(effect, lab, recording)?
    } else {
        let is_open = study.findings.assessments.iter().any(|own| matches!(own.ground, Ground::Untried));
        Assessment { ground: if is_open { Ground::Untried } else { Ground::Bookkeeping }, gain: None }
    })
}

/// The functions, and the blocks. Each is tried on the first study that runs it. `ranks` are the studies' paths.
pub fn regions<'a>(
    lab: &Lab<'a>,
    wording: &Wording,
    studies: &[Study<'a, '_>],
    ranks: &[usize],
    paths: &[Path],
) -> Result<[Vec<Region>; 2]> {
    let (mut found, mut positions) = (Vec::new(), HashMap::new());
    for (study, &rank) in studies.iter().zip(ranks) {
        let own = study
            .visit
            .recording
            .tape
            .used()
            .into_iter()
            .map(|used| used.place)
            .filter(|own| matches!(own.nature, Nature::Function | Nature::Block));
        for place in
            own.chain(study.used.iter().map(|used| used.place).filter(|own| own.nature == Nature::Result))
        {
            let position = *positions.entry(place.key).or_insert(found.len());
            if position == found.len() {
                found.push((study, place, Vec::new()));
            }
            found[position].2.push(rank + 1);
        }
    }
    let deadline = Instant::now() + lab.settings.trial_time;
    let describe = |(study, place, ranks): &(&Study<'a, '_>, &Place, Vec<usize>)| {
        let has_source = place.nature != Nature::Result;
        let error =
            if has_source { "an error of 0.1% in its data" } else { "an error of 0.1% in its result" };
        let region = Region {
            name: place.name.clone(),
            spot: wording.place(place),
            has_source,
            advice: wording.advice(
                &assess(lab, study, place, deadline)?,
                &study.visit.recording.tape.table,
                error,
            ),
            tolerant: ranks.iter().all(|rank| paths[rank - 1].tolerant),
            paths: distinct(ranks.clone()),
        };
        Ok((place.nature == Nature::Block, region))
    };
    let mut both = [Vec::new(), Vec::new()];
    pool::map("trying functions", lab.jobs(), &found, describe)?
        .into_iter()
        .for_each(|(is_block, own)| both[usize::from(is_block)].push(own));
    Ok(both)
}

fn distinct(mut ranks: Vec<usize>) -> Vec<usize> {
    ranks.sort_unstable();
    ranks.dedup();
    ranks
}

/// How often each way holds, as a mean over the runs that take it.
pub fn branches(lab: &Lab, wording: &Wording, studies: &[Study], ranks: &[usize]) -> Vec<Branch> {
    let mut ways: BTreeMap<_, (_, Vec<usize>, f64)> = BTreeMap::new();
    for (study, &rank) in studies.iter().zip(ranks) {
        let table = &study.visit.recording.tape.table;
        for (&way, held) in &study.findings.sensitivity.held {
            let name = way_name(table, way);
            let spot = wording.site(table, way.site);
            let own = ways.entry((spot.file.clone(), spot.line, spot.column, name)).or_insert((
                spot,
                Vec::new(),
                0.0,
            ));
            own.1.push(rank + 1);
            own.2 += held;
        }
    }
    let branch = |((.., way), (spot, ranks, sum)): ((_, _, _, String), (_, Vec<usize>, f64))| {
        let kept = sum / ranks.len() as f64;
        Branch { spot, way, paths: distinct(ranks), kept, tolerant: kept >= lab.settings.path_share }
    };
    ways.into_iter().map(branch).collect()
}

fn way_name(table: &Table, Way { site, index }: Way) -> String {
    match (&table.site(site).cases, index) {
        (None, _) => (index == 0).to_string(),
        (Some(_), 0) => "default".into(),
        (Some(cases), _) => format!("case {}", cases[index - 1] as i64),
    }
}

/// Where one of `all` parts from the others.
pub fn turns(wording: &Wording, own: &Study, all: &[&Study]) -> Vec<Turn> {
    let (route, table) = (&own.visit.route, &*own.visit.recording.tape.table);
    let parting =
        |other: &&Study| route.starts.iter().zip(&other.visit.route.starts).position(|(a, b)| a != b);
    let turn = |index: usize| Turn {
        spot: wording.site(table, route.ways[index].site),
        way: way_name(table, route.ways[index]),
    };
    distinct(all.iter().filter_map(parting).collect()).into_iter().map(turn).collect()
}
