//! What the runs showed of each group of declarations: how hot it is, and how much error it may cause.

use crate::approx::instrument::FOLLOWED;
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::table::{Nature, Place};
use crate::approx::recording::yardstick::LEAST_PROBE;
use crate::approx::verdicts::study::Judged;
use crate::syntax::retype::{Declared, Group};
use std::collections::{BTreeSet, HashMap};

/// In a program that can be timed, a number with less than this share of the hottest one's uses stays as it is.
const COLD: f64 = 1e-4;

/// One group, as the runs saw it.
pub struct Profile {
    /// How often its variables were assigned and read.
    pub heat: u64,
    /// By its variables' gains. It is NaN where none is known.
    pub estimated_error: f64,
    pub is_array: bool,
}

/// A declaration's file, line and name.
type Key = (String, u32, String);

/// The heat and the gain of each declaration.
pub struct Profiles(HashMap<Key, (u64, f64)>);

impl Profiles {
    pub fn new(lab: &Lab, recordings: &[&Recording], judged: &[Judged]) -> Self {
        let key = |place: &Place| match place.nature {
            Nature::Return | Nature::Function => {
                (lab.program.relative(&place.file), place.line, place.name.clone())
            }
            _ => (
                lab.program.relative(&place.declaration.file),
                place.declaration.line,
                place.declaration.name.clone(),
            ),
        };
        let mut all = HashMap::new();
        for tape in recordings.iter().map(|recording| &recording.tape) {
            for (place, used) in tape.table.places.iter().zip(tape.uses()).filter(|(_, used)| used.count > 0)
            {
                // A template's fields have their type from the variable that they are part of.
                let root = place.name.split(['.', '[', '-']).next().unwrap_or_default();
                let whole = (lab.program.relative(&place.file), place.line, root.to_owned());
                for key in BTreeSet::from([key(place), whole]) {
                    let (heat, _) = all.entry(key).or_insert((0u64, f64::NAN));
                    *heat = heat.saturating_add(used.count).saturating_add(used.reads);
                }
            }
        }
        for variable in judged.iter().filter(|variable| variable.place.is_real()) {
            let found = all.get_mut(&key(variable.place)).zip(variable.assessment.gain);
            found.into_iter().for_each(|((_, worst), gain)| *worst = worst.max(gain));
        }
        Self(all)
    }

    pub fn of(&self, group: &Group) -> Profile {
        let key = |declared: &Declared| (declared.file.to_string(), declared.line, declared.name.clone());
        let known = || group.declarations.iter().filter_map(|declared| self.0.get(&key(declared)));
        Profile {
            heat: known().map(|&(heat, _)| heat).fold(0, u64::saturating_add),
            estimated_error: known().map(|&(_, gain)| gain).fold(f64::NAN, f64::max) * LEAST_PROBE,
            is_array: group.declarations.iter().any(|declared| declared.is_array),
        }
    }
}

/// The least heat at which a float can gain time. A summary's counts say only whether a loop was hot.
pub fn least_heat(lab: &Lab, profiles: &[Profile]) -> u64 {
    let hottest = profiles.iter().map(|profile| profile.heat).max().unwrap_or(0);
    if lab.is_summarising { FOLLOWED / 2 } else { (COLD * hottest as f64) as u64 }
}

/// Why a group is not even tried.
pub fn obstacle(group: &Group, profile: &Profile, least_heat: u64) -> Option<String> {
    // The compiler folds a constant, so no run shows its uses.
    let is_constant =
        !profile.is_array && group.declarations.iter().all(|declared| declared.is_const) && profile.heat <= 1;
    group.obstacle.clone().or(match profile.heat {
        _ if is_constant && !group.mentions.is_empty() => None,
        0 => Some("no data set runs its code, so nothing shows that a float would do".into()),
        heat => (heat < least_heat).then(|| "it is used too seldom to gain any time".into()),
    })
}

/// A declaration's name as verdicts have it, such as `solve:x`. A result is `solve()`.
pub fn name(declared: &Declared) -> String {
    let suffix = if declared.is_result { "()" } else { "" };
    crate::approx::recording::table::qualified(&declared.scope, &declared.name) + suffix
}
