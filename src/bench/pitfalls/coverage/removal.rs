//! Finds work that the source asks for and that the optimiser left out of a timed program.

use super::assembly::reachable_lines;
use super::loops::{self, Loop};
use super::profile::{Position, Profile};
use crate::bench::pitfalls::inspection::Baseline;
use crate::bench::pitfalls::warning::{Pitfall, Removal, Warning};
use crate::bench::timing::variant::Variant;
use crate::bench::timing::{Run, median_of};
use crate::failure::{OrCannot, Result};
use crate::paths::normalise;
use crate::toolchain::{Unit, sets_optimisation};
use std::collections::BTreeSet;
use std::path::Path;

/// No core executes so many lines of source in a second, even of a loop that became `memset`.
const IMPOSSIBLE_RATE: f64 = 2.5e11;

/// For the first variant that shows it.
pub fn warning(baseline: &Baseline, profile: &Profile) -> Result<Option<Warning>> {
    let other_flags = |variant: &Variant| -> Vec<String> {
        variant.flags.iter().filter(|flag| !sets_optimisation(flag.as_ref())).cloned().collect()
    };
    // With other flags, such as another size, the counts may not hold.
    let alike =
        baseline.variants().filter(|variant| other_flags(variant) == other_flags(baseline.series[0].variant));
    for variant in alike {
        let cpu: f64 = baseline.series_of(variant).map(|series| median_of(&series.runs, Run::cpu)).sum();
        let (mut loops, lines) = (without_code(baseline, variant, loops::busiest(profile))?, profile.total());
        let removal = if let Some(busiest) = loops.iter().map(|found| found.count).max() {
            Removal::NoCode { share: busiest as f64 / lines as f64 }
        } else if lines as f64 > IMPOSSIBLE_RATE * cpu {
            loops = loops::busiest(profile);
            Removal::TooFast { lines, cpu }
        } else {
            continue;
        };
        let place = |found: &Loop| {
            let (position, line) = found.lines[0];
            line.place(position, format!("runs {} times without optimisation", line.count))
        };
        let places = loops.iter().max_by_key(|found| found.count).map(place).into_iter().collect();
        return Ok(Some(Warning {
            variant: Some(variant.name()),
            ..Pitfall::OptimisedAway { removal }.at(places)
        }));
    }
    Ok(None)
}

/// The loops that have instructions without optimisation, and none in the timed build.
fn without_code<'a>(
    baseline: &Baseline,
    variant: &Variant,
    mut loops: Vec<Loop<'a>>,
) -> Result<Vec<Loop<'a>>> {
    let program = &variant.programs[0];
    let imports: BTreeSet<_> = program.units().iter().flat_map(Unit::imports).collect();
    let has_code =
        |found: &Loop, lines: &BTreeSet<Position>| found.lines.iter().any(|line| lines.contains(line.0));
    let holds_any = |unit: &Unit, loops: &[Loop]| {
        let inputs = unit.inputs().unwrap_or(vec![unit.path()]);
        inputs
            .iter()
            .map(|file| program.relative(file))
            .any(|file| loops.iter().any(|found| found.lines[0].0.0 == file))
    };
    for unit in program.units() {
        // The callers of a library or a plug-in are out of sight, and so are those in a unit for LTO.
        let is_open = imports.contains("dlsym")
            || !program.unrepeatable_files().is_empty()
            || unit.words.iter().flat_map(|word| word.to_str()).any(|word| {
                word.eq_ignore_ascii_case("-fpic") || word.starts_with("-flto") && program.units().len() > 1
            });
        if holds_any(unit, &loops) {
            let is_used = |symbol: &str| is_open || symbol == "main" || imports.contains(symbol);
            let lines = lines_with_code(baseline, variant, unit, None, is_used)?;
            loops.retain(|found| !has_code(found, &lines));
        }
    }
    // Another compiler than the one that counted may leave a loop out for its `#if`.
    let mut unoptimised = BTreeSet::new();
    for unit in program.units().iter().filter(|unit| holds_any(unit, &loops)) {
        unoptimised.extend(lines_with_code(baseline, variant, unit, Some("-O0"), |_| true)?);
    }
    loops.retain(|found| has_code(found, &unoptimised));
    Ok(loops)
}

fn lines_with_code(
    baseline: &Baseline,
    variant: &Variant,
    unit: &Unit,
    level: Option<&str>,
    is_used: impl Fn(&str) -> bool,
) -> Result<BTreeSet<Position>> {
    let (program, file) = (&variant.programs[0], baseline.harness.new_folder()?.join("unit.s"));
    let mut command = unit.command("-S", &file);
    // gcc would keep one of two equal functions, with the lines of that one.
    let unmerged = (!variant.is_clang).then_some("-fno-ipa-icf");
    command.extend(["-g1", "-fno-lto", "-w"].into_iter().chain(unmerged).chain(level).map(Into::into));
    program.tool(&command, unit.folder.as_ref())?;
    let assembly = std::fs::read(&file).or_cannot("read", &file)?;
    let lines = reachable_lines(&String::from_utf8_lossy(&assembly), is_used).into_iter();
    Ok(lines
        .map(|(path, line)| (program.relative(&normalise(&Path::new(&unit.folder).join(path))), line))
        .collect())
}
