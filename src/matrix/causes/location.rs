//! Finds a cause's file and line, by holding its remedy back from more and more of the program.

use super::sanitizer;
use crate::failure::{Result, tolerate};
use crate::judge::Judge;
use crate::matrix::catalogue::Remedy;
use crate::matrix::cell::{Cause, Place};
use crate::matrix::experiments::lab::{Base, Experiment, Lab};
use crate::matrix::experiments::treatment::Scope;
use crate::matrix::plan::Setup;
use crate::matrix::remedies::rewrite::{Rewrite, Spot};
use crate::matrix::topic::{mentions_in, users_files};
use crate::toolchain::Unit;
use std::fs;
use std::path::Path;

/// A bisection for the first place in the source that needs a remedy.
pub struct Search<'a> {
    pub lab: &'a Lab<'a>,
    pub judge: Option<&'a Judge>,
    pub remedy: Remedy,
    /// The output of this experiment changes without the remedy.
    pub experiment: Experiment,
}

impl Search<'_> {
    pub fn place(&self) -> Result<Option<Place>> {
        // The cause stands without its place.
        Ok(tolerate(self.search())?.unwrap_or(None))
    }

    /// Adds to a cause that nothing confirmed what the sanitizers make of the program.
    pub fn add_suspicion(&self, cause: &mut Cause) -> Result<()> {
        let (report, place) = self.reported(self.remedy, None)?;
        if let Some(headline) = sanitizer::headline(&report) {
            cause.evidence += &format!("; natively, a sanitizer reports: {headline}");
            cause.place = place;
        }
        Ok(())
    }

    fn search(&self) -> Result<Option<Place>> {
        let base = self.lab.base(&self.experiment.position.setup)?;
        let (entry, units) = (self.remedy.entry(), base.program.units());
        let index = match entry.rewrite {
            Some(rewrite) if rewrite.changes_types() => (!units.is_empty()).then_some(0),
            _ => self.unit(&base)?,
        };
        let unit = index.map(|index| &units[index]);
        if let Some(sanitizer) = entry.sanitizer
            && let Some(place) =
                self.reported(sanitizer, unit.map(|unit| base.program.relative(&unit.path())))?.1
        {
            return Ok(Some(place));
        }
        let Some(index) = index else { return Ok(None) };
        let Some(spot) = self.site(&base, index)?.or_else(|| self.mention(&base, &units[index])) else {
            let file = units[index].source.to_string_lossy().into();
            let whole_file = Spot { file, line: 0, function: None, token: String::new() };
            let is_known = !entry.rewrite.is_some_and(Rewrite::changes_types);
            return Ok(is_known.then(|| self.describe(&base, &units[index], whole_file, None)));
        };
        // A relative name starts at the folder of whichever unit it is in.
        let has_it =
            |unit: &&Unit| !base.program.source_lines(&Path::new(&unit.folder).join(&*spot.file)).is_empty();
        let unit = [&units[index]].into_iter().chain(units).find(has_it).unwrap_or(&units[index]);
        Ok(Some(self.describe(&base, unit, spot, None)))
    }

    /// The first line of a unit that speaks of the remedy's topic.
    fn mention(&self, base: &Base, unit: &Unit) -> Option<Spot> {
        let topic = self.remedy.entry().topic?;
        users_files(&base.program, unit).into_iter().find_map(|file| {
            let found =
                mentions_in(&base.program, &file).into_iter().find(|mention| mention.topic == topic)?;
            Some(Spot {
                file: file.to_string_lossy().into(),
                line: found.line,
                function: None,
                token: found.word,
            })
        })
    }

    fn scoped(&self, unit: usize, site: Option<usize>) -> Experiment {
        Experiment { scope: Some(Scope { remedy: self.remedy, unit, site }), ..self.experiment.clone() }
    }

    /// The first of `count` things whose remedy the output depends on. `from(n)` treats those from `n` on.
    fn first_that_matters(&self, count: usize, from: impl Fn(usize) -> Experiment) -> Result<Option<usize>> {
        if count == 0 {
            return Ok(None);
        }
        let treated = self.lab.trial(&from(0))?;
        let is_spoilt =
            |first| Ok(!self.lab.trial(&from(first))?.is_like(&treated, self.judge)?) as Result<bool>;
        if !treated.is_good() || !is_spoilt(count)? {
            return Ok(None);
        }
        let (mut whole, mut spoilt) = (0, count);
        while spoilt - whole > 1 {
            let middle = whole.midpoint(spoilt);
            *(if is_spoilt(middle)? { &mut spoilt } else { &mut whole }) = middle;
        }
        Ok(Some(whole))
    }

    fn unit(&self, base: &Base) -> Result<Option<usize>> {
        let units = base.program.units();
        let (all, none) =
            (self.lab.spec(&self.scoped(0, None))?, self.lab.spec(&self.scoped(units.len(), None))?);
        let is_changed = |&index: &usize| {
            let [treated, untreated] =
                [&all, &none].map(|spec| fs::read(&spec.ready[&units[index].key]).ok());
            treated != untreated
        };
        let changed: Vec<_> = (0..units.len()).filter(is_changed).collect();
        let from = |first: usize| self.scoped(changed.get(first).copied().unwrap_or(units.len()), None);
        Ok(self.first_that_matters(changed.len(), from)?.map(|first| changed[first]))
    }

    fn site(&self, base: &Base, unit: usize) -> Result<Option<Spot>> {
        let scope = Scope { remedy: self.remedy, unit, site: None };
        let Ok(spots) = tolerate(base.treater.spots(&self.experiment.remedies, scope))? else {
            return Ok(None);
        };
        // Only the line is wanted, so the sites of one line go together.
        let is_new_line = |&at: &usize| at == 0 || spots[at - 1].line_key() != spots[at].line_key();
        let starts: Vec<_> = (0..spots.len()).filter(is_new_line).collect();
        let from = |line: usize| self.scoped(unit, Some(starts.get(line).copied().unwrap_or(spots.len())));
        Ok(self.first_that_matters(starts.len(), from)?.map(|line| spots[starts[line]].clone()))
    }

    /// What a sanitizer says of the native program, and where: in `file`, if that is known.
    fn reported(&self, sanitizer: Remedy, file: Option<String>) -> Result<(String, Option<Place>)> {
        let report = self.lab.report(sanitizer, &self.experiment.position)?;
        let Ok(base) = tolerate(self.lab.base(&Setup::sanitized()))? else { return Ok(Default::default()) };
        let units = base.program.units();
        let place = sanitizer::frames(&report).find_map(|(spot, column)| {
            // A relative name starts at the folder of whichever unit it is in.
            let unit = units.iter().find(|unit| {
                !base.program.source_lines(&Path::new(&unit.folder).join(&*spot.file)).is_empty()
            })?;
            let is_system = spot.file.starts_with("/usr/");
            let place = self.describe(&base, unit, spot, column);
            let is_other_unit = file.as_ref().is_some_and(|file| *file != place.file)
                && units.iter().any(|unit| base.program.relative(&unit.path()) == place.file);
            (!is_system && !is_other_unit).then_some(place)
        });
        Ok((report, place))
    }

    fn describe(&self, base: &Base, unit: &Unit, spot: Spot, column: Option<u32>) -> Place {
        let path = Path::new(&unit.folder).join(&*spot.file);
        let source = base.program.source_line(&path, spot.line);
        let marked =
            source.as_ref().filter(|_| !spot.token.is_empty()).and_then(|line| find_token(line, &spot.token));
        Place {
            file: base.program.relative(&path),
            line: (spot.line > 0).then_some(spot.line),
            column: marked.map(|at| at as u32 + 1).or(column),
            function: spot.function,
            source,
            found_in: self.experiment.position.to_string(),
        }
    }
}

/// Preprocessed text has lost its columns, so a token is sought on its line again.
fn find_token(line: &str, token: &str) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let joins = |c: char| if token.starts_with(is_word) { is_word(c) } else { "+-<>=&|".contains(c) };
    let stands_alone =
        |&at: &usize| !line[..at].ends_with(joins) && !line[at + token.len()..].starts_with(joins);
    line.match_indices(token).map(|(at, _)| at).find(stands_alone)
}
