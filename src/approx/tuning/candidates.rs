//! What the runs showed of each group of declarations: how hot it is, and how much error it may cause.

use crate::approx::instrument::FOLLOWED;
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::table::{Nature, Place};
use crate::approx::recording::yardstick::LEAST_PROBE;
use crate::approx::results::Tuning;
use crate::approx::verdicts::assessment::{Assessment, Ground};
use crate::approx::verdicts::study::Judged;
use crate::syntax::retype::{Declared, Group, GroupId};
use std::collections::{BTreeSet, HashMap};

/// In a program that can be timed, a number with less than this share of the hottest one's uses stays as it is.
const COLD: f64 = 1e-4;

/// One group, as the runs saw it.
pub struct Profile {
    /// How often its variables were assigned and read, or a line that names one ran, if that is more.
    pub heat: u64,
    /// By its variables' gains. It is NaN where none is known.
    pub estimated_error: f64,
    pub is_array: bool,
}

/// A declaration's file, line and name.
type Key = (String, u32, String);

/// What the runs showed of each declaration and each line.
pub struct Profiles {
    heats: HashMap<Key, u64>,
    gains: HashMap<Key, f64>,
    /// How often the coldest part of a line ran, by file and line. A line may hold a branch that never did.
    lines: HashMap<(String, u32), u64>,
}

/// The declaration that gives a place its type, and the variable that it is part of, from which a template's
/// fields have theirs.
fn keys(lab: &Lab, place: &Place) -> [Key; 2] {
    let (file, declaration) = (lab.program.relative(&place.file), &place.declaration);
    let own = match place.nature {
        Nature::Return | Nature::Function => (file.clone(), place.line, place.name.clone()),
        _ => (lab.program.relative(&declaration.file), declaration.line, declaration.name.clone()),
    };
    let root = place.name.split(['.', '[', '-']).next().unwrap_or_default();
    [own, (file, place.line, root.to_owned())]
}

/// Gives a verdict to each real that there was no time to try, and that a choice within the budget has lowered.
pub fn vouch(lab: &Lab, tuning: &Tuning, judged: &mut [Judged]) {
    let passing = tuning.tradeoffs.iter().filter(|tradeoff| tradeoff.within_tolerance);
    let declarations = passing.flat_map(|it| &it.lowered).flat_map(|&at| &tuning.candidates[at].declarations);
    let lowered: BTreeSet<Key> = declarations.map(|it| (it.file.clone(), it.line, it.name.clone())).collect();
    for Judged { place, assessment, .. } in judged {
        let is_open = place.is_real() && assessment.is_untried();
        if is_open && keys(lab, place).iter().any(|key| lowered.contains(key)) {
            *assessment = Assessment::new(Ground::AsFloat, None);
        }
    }
}

impl Profiles {
    pub fn new(lab: &Lab, recordings: &[&Recording], judged: &[Judged]) -> Self {
        let (mut heats, mut parts) = (HashMap::<_, u64>::new(), HashMap::new());
        let tapes = recordings.iter().map(|recording| &recording.tape);
        for (place, used) in tapes.flat_map(|tape| tape.table.places.iter().zip(tape.uses())) {
            if place.nature == Nature::Line {
                let (_, count) = parts.entry(place.key).or_insert((place, 0u64));
                *count = count.saturating_add(used.count);
            } else if used.count > 0 {
                for key in BTreeSet::from(keys(lab, place)) {
                    let heat = heats.entry(key).or_default();
                    *heat = heat.saturating_add(used.count).saturating_add(used.reads);
                }
            }
        }
        let (mut lines, mut gains) = (HashMap::new(), HashMap::new());
        for (place, count) in parts.into_values() {
            let least = lines.entry((lab.program.relative(&place.file), place.line)).or_insert(count);
            *least = count.min(*least);
        }
        for variable in judged.iter().filter(|variable| variable.place.is_real()) {
            let [own, _] = keys(lab, variable.place);
            let worst = gains.entry(own).or_insert(f64::NAN);
            *worst = worst.max(variable.assessment.gain.unwrap_or(f64::NAN));
        }
        Self { heats, gains, lines }
    }

    pub fn of(&self, group: &Group) -> Profile {
        let key = |declared: &Declared| (declared.file.to_string(), declared.line, declared.name.clone());
        let keys = || group.declarations.iter().map(key);
        let by_name = keys().filter_map(|key| self.heats.get(&key).copied()).fold(0, u64::saturating_add);
        let by_line =
            group.mentions.iter().filter_map(|(file, line)| self.lines.get(&(file.to_string(), *line)));
        let gain = keys().filter_map(|key| self.gains.get(&key).copied()).fold(f64::NAN, f64::max);
        Profile {
            heat: by_line.copied().fold(by_name, u64::max),
            estimated_error: gain * LEAST_PROBE,
            is_array: group.declarations.iter().any(|declared| declared.is_array),
        }
    }
}

/// The least heat at which a float can gain time. A summary's counts say only whether a loop was hot.
pub fn least_heat(lab: &Lab, profiles: &[Profile]) -> u64 {
    let hottest = profiles.iter().map(|profile| profile.heat).max().unwrap_or(0);
    if lab.is_summarising { FOLLOWED / 2 } else { (COLD * hottest as f64) as u64 }
}

/// The groups that could change and that ran, but too seldom to gain any time.
pub fn cold(groups: &[Group], profiles: &[Profile], least_heat: u64) -> BTreeSet<GroupId> {
    let is_hot = |index: usize| profiles[index].heat >= least_heat;
    let hot = || (0..groups.len()).filter(|&index| is_hot(index));
    let fed: BTreeSet<_> = hot().flat_map(|index| &groups[index].feeds).collect();
    let is_cold = |id: &GroupId| {
        let (group, profile) = (&groups[id.0], &profiles[id.0]);
        // The uses of a container that a function returns count for whichever variable gets it, if any does.
        let may_be_hot = profile.is_array && (fed.contains(id) || group.feeds.iter().any(|it| is_hot(it.0)));
        group.obstacle.is_none()
            && profile.heat > 0
            && !is_hot(id.0)
            && !may_be_hot
            && !is_folded(group, profile)
    };
    (0..groups.len()).map(GroupId).filter(is_cold).collect()
}

/// The compiler folds a constant, so no run shows its uses.
fn is_folded(group: &Group, profile: &Profile) -> bool {
    let is_constant = !profile.is_array && group.declarations.iter().all(|declared| declared.is_const);
    is_constant && profile.heat <= 1 && !group.mentions.is_empty()
}

/// Why a group is not even tried.
pub fn obstacle(group: &Group, profile: &Profile, is_cold: bool) -> Option<String> {
    let is_idle = profile.heat == 0 && !is_folded(group, profile);
    let idle = is_idle.then(|| "no run was seen to use it, so nothing shows that a float would do".into());
    group.obstacle.clone().or(idle).or(is_cold.then(|| "it is used too seldom to gain any time".into()))
}

/// A declaration's name as verdicts have it, such as `solve:x`. A result is `solve()`.
pub fn name(declared: &Declared) -> String {
    let suffix = if declared.is_result { "()" } else { "" };
    crate::approx::recording::table::qualified(&declared.scope, &declared.name) + suffix
}
