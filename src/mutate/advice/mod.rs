//! Proposes an assertion that would kill a masked mutant, and confirms it by running the test with it.

mod assertion;

use super::building::builder::Objects;
use super::building::built::Built;
use super::building::placement::TrialId;
use super::mutant::Suggestion;
use super::source::outline::{Edit, UnitId};
use super::testing::engine::{Engine, Trials};
use super::testing::suite::TestId;
use super::testing::tester::Verdict;
use super::trace::Explanation;
use super::trace::lead::{Caller, Lead};
use crate::failure::{Result, tolerate};
use crate::patch::{self, Patch};
use crate::run::Memo;
use crate::syntax::{Piece, Splice, Spliced};
use assertion::{Assertion, Place, Style};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Each attempt compiles a test twice, so only this many mutants get one.
const MOST_ATTEMPTS: usize = 20;
/// C would guess the type of a function that the test cannot see.
const FLAGS: [&str; 3] = ["-g0", "-Wno-everything", "-Werror=implicit-function-declaration"];

/// The maker of suggestions for a campaign's masked mutants.
pub struct Adviser<'a> {
    engine: &'a Engine<'a>,
    /// The mutants for which an assertion is tried.
    chosen: Trials,
    /// Whether a test passes on the original with these edits.
    holds: Memo<(TestId, PathBuf, Vec<patch::Edit>), Result<bool>>,
}

impl<'a> Adviser<'a> {
    pub fn new(engine: &'a Engine<'a>, explanations: &[(TrialId, Explanation)]) -> Self {
        let mut ranked = Vec::new();
        let mut counts = BTreeMap::new();
        for (id, explanation) in explanations {
            let Explanation::Masked(_, Some(lead)) = explanation else { continue };
            if Self::assertions(engine, lead).is_some_and(|(_, all)| !all.is_empty()) {
                // Each function gets its first before any gets its second.
                ranked
                    .push((*counts.entry(&lead.function).and_modify(|count| *count += 1).or_insert(0), *id));
            }
        }
        ranked.sort();
        Self {
            engine,
            chosen: ranked.into_iter().take(MOST_ATTEMPTS).map(|(_, id)| id).collect(),
            holds: Memo::default(),
        }
    }

    /// Gives the test's text, and the assertions to try in it.
    fn assertions(engine: &Engine, lead: &Lead) -> Option<(Vec<u8>, Vec<Assertion>)> {
        let (Caller { file, line }, builder) = (lead.caller.as_ref()?, engine.builder);
        let unit = builder.unit(Self::units_with(engine, file).next()?);
        let text = builder
            .base
            .read(file)
            .ok()
            .filter(|_| builder.harness.subject.root.join(builder.base.relative(file)).is_file())?;
        let style =
            Style::of(&unit.inputs().unwrap_or_default(), !unit.words.iter().any(|word| word == "-DNDEBUG"));
        let (place, name) = (Place::new(&text, *line)?, lead.function.rsplit("::").next()?);
        let by_values =
            lead.arguments.as_ref().map(|arguments| format!("{}({})", lead.function, arguments.join(", ")));
        let mut calls: Vec<_> = place.call_text(name).into_iter().chain(by_values).collect();
        calls.dedup();
        let all =
            calls.iter().filter_map(|call| place.assert(name, style, call, lead.literal.as_ref()?)).collect();
        Some((text, all))
    }

    fn units_with(engine: &Engine, file: &Path) -> impl Iterator<Item = UnitId> {
        let has = move |(_, unit): &(UnitId, &crate::toolchain::Unit)| {
            unit.inputs().is_some_and(|inputs| inputs.iter().any(|input| input == file))
        };
        UnitId::all(engine.builder.base.units()).filter(has).map(|(id, _)| id)
    }

    pub fn suggest(&self, id: TrialId, test: TestId, lead: Option<&Lead>) -> Result<Suggestion> {
        let mut suggestion =
            Suggestion { test: self.engine.tester.suite.tests[test].name.clone(), ..Suggestion::default() };
        let Some(lead) = lead else { return Ok(suggestion) };
        [suggestion.function, suggestion.original, suggestion.mutant] =
            [&lead.function, &lead.values[0], &lead.values[1]].map(|text| Some(text.clone()));
        let found = self.chosen.contains(&id).then(|| Self::assertions(self.engine, lead)).flatten();
        let Some(((text, assertions), Caller { file, .. })) = found.zip(lead.caller.as_ref()) else {
            return Ok(suggestion);
        };
        for Assertion { code, edits } in assertions {
            let passes = |mutant| self.passes(test, file, &text, &edits, mutant);
            let holds =
                self.holds.get((test, file.clone(), edits.clone()), || Ok(passes(None)? == Some(true)))?;
            if holds && passes(Some(&self.engine.trials[id].edit))? == Some(false) {
                let patch = Patch::default().with(&self.engine.builder.base.relative(file), &text, edits);
                (suggestion.assertion, suggestion.patch) = (Some(code), String::from_utf8(patch.diff()).ok());
                break;
            }
        }
        Ok(suggestion)
    }

    /// Runs a test with edits in its `file`, and perhaps a mutant. It is `None` if that cannot be built.
    fn passes(
        &self,
        test: TestId,
        file: &Path,
        text: &[u8],
        edits: &[patch::Edit],
        mutant: Option<&Edit>,
    ) -> Result<Option<bool>> {
        let builder = self.engine.builder;
        let splice =
            |range: &Range<usize>, new: &str| Splice { range: range.clone(), pieces: vec![Piece::text(new)] };
        let mut files = BTreeMap::<&Path, _>::from([(
            file,
            (text, Vec::from_iter(edits.iter().map(|edit| splice(&edit.range, &edit.text)))),
        )]);
        if let Some(Edit { file, range, replacement }) = mutant {
            let outline = &builder.sources[*file];
            let (_, splices) = files.entry(&*outline.path).or_insert((&outline.text, Vec::new()));
            splices.push(splice(range, replacement));
        }
        let mut stand_ins = BTreeMap::<UnitId, Vec<_>>::new();
        for (path, (text, splices)) in files {
            let written = builder.write(&Spliced::new("", text, splices.iter().collect()).text)?;
            Self::units_with(self.engine, path)
                .for_each(|unit| stand_ins.entry(unit).or_default().push((path, written.clone())));
        }
        let compile = |(unit, texts): (UnitId, Vec<(&Path, PathBuf)>)| {
            let texts: Vec<_> = texts.iter().map(|(path, text)| [*path, &**text]).collect();
            Ok((unit, builder.translate_as(unit, &texts, "-c", &FLAGS.map(Into::into))?))
        };
        let objects = stand_ins.into_iter().map(compile).collect::<Result<Objects>>();
        let Ok(Some(relinked)) = tolerate(objects.and_then(|objects| builder.relink(&objects, &[])))? else {
            return Ok(None);
        };
        let verdict = self.engine.tester.run(Built::Linked(builder.base, Some(relinked)).with(None), test)?;
        Ok(Some(matches!(verdict, Verdict::Passed(_))))
    }
}
