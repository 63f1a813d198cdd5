//! Explains a masked mutant, by comparing its trace with the original's.

mod fate;
mod frames;
pub mod instrument;
mod recorder;
mod stacks;

use super::abi::CHUNK;
use super::building::forge::{Goal, Objects, Texts, unoptimised_or_not};
use super::building::runtime;
use super::mutant::Masking;
use super::outcome::Mechanism;
use super::source::outline::{Edit, Outline};
use super::testing::engine::{Engine, Trial};
use crate::failure::{Result, tolerate};
use crate::llvm::Module;
use crate::paths::normalise;
use crate::run::Memo;
use crate::subject::{Program, Relinked};
use crate::syntax::{Piece, Splice};
use crate::toolchain::Unit;
use fate::Story;
use instrument::Sites;
use recorder::{Mode, Recorder, Reference, Variant, WINDOWS};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// What tracing showed of a mutant's state.
enum Seen {
    Nothing,
    Same,
    Differing(Story),
}

pub enum Explanation {
    /// Nothing that it stores, decides or returns ever differs.
    NotInfected,
    Masked(Masking),
}

pub struct Tracer<'a, 'b> {
    engine: &'b Engine<'a>,
    sites: Sites,
    texts: Texts,
    /// The mutants that have a switch.
    switched: BTreeSet<usize>,
    is_optimised: bool,
    program: Program<'a>,
    /// By the data set, and by the file that is linked apart.
    references: Memo<(usize, Option<usize>), Result<Arc<Reference>>>,
    noise: Mutex<BTreeSet<u32>>,
    /// The objects of a file's units, without any edit.
    objects: Objects,
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(engine: &'b Engine<'a>, masked: &[usize]) -> Result<Self> {
        let (forge, sites) = (engine.forge, Sites::default());
        let runtime = forge.runtime(runtime::TRACE)?;
        let rewrite =
            |module: &Module, unit: &Unit| instrument::instrument(module, Path::new(&unit.folder), &sites);
        // A copy that is not exact still shows where a difference dies.
        let mut switched: BTreeSet<_> =
            masked.iter().copied().filter(|&index| engine.trials[index].placement.slot.is_some()).collect();
        let (objects, texts, program, is_optimised) = unoptimised_or_not(|is_optimised| {
            let work = (&forge.all_units(), Goal::Instrumented(&rewrite, is_optimised));
            let (objects, texts) = engine.switch("building to trace", work, &mut switched, |_, _| {})?;
            let program = forge.build(&objects, &[&engine.guard, &runtime])?;
            Ok((objects, texts, program, is_optimised))
        })?;
        Ok(Self {
            engine,
            sites,
            texts,
            switched,
            is_optimised,
            program,
            references: Memo::default(),
            noise: Mutex::default(),
            objects,
        })
    }

    /// `is_probed` if a probe has seen it infect.
    pub fn explain(&self, index: usize, is_probed: bool) -> Result<Explanation> {
        let trial = &self.engine.trials[index];
        let (outline, range) =
            (&self.engine.forge.sources[trial.candidate.edit.file], &trial.candidate.edit.range);
        let line = outline.line_of(range.start);
        let here = |mechanism| Masking {
            mechanism,
            file: outline.name.clone(),
            line: line as u32,
            source: outline.line(line).map(|line| outline.words(&line)),
        };
        let story = tolerate(self.story(&self.program, index))?.unwrap_or(Seen::Nothing);
        if matches!(story, Seen::Nothing) {
            return Ok(Explanation::Masked(here(Mechanism::Unknown)));
        }
        let token = outline.token(range);
        let Seen::Differing(story) = story else {
            return Ok(match token {
                // It is in data that nothing loads.
                Some(_) if trial.placement.anchor.is_none() => {
                    Explanation::Masked(here(Mechanism::UnusedData))
                }
                Some(token)
                    if is_probed
                        || token.operation.is_none()
                            && !outline.is_in_macro(range)
                            && token.absorber.is_some_and(|own| own != Mechanism::Logic) =>
                {
                    Explanation::Masked(here(token.absorber.unwrap_or(Mechanism::Logic)))
                }
                Some(_) => Explanation::NotInfected,
                None => Explanation::Masked(here(Mechanism::RedundantStatement)),
            });
        };
        Ok(Explanation::Masked(match (story.decisive, story.incidental) {
            (Some(fate), _) => self.describe(fate),
            _ if story.is_open => here(Mechanism::Unknown),
            _ if is_deleted_loop(outline, trial) => here(Mechanism::EmptyLoop),
            (_, None | Some((Mechanism::Logic, _))) if token.is_none() => here(Mechanism::RedundantStatement),
            (_, Some(fate)) => self.describe(fate),
            _ => here(Mechanism::Unknown),
        }))
    }

    fn describe(&self, (mechanism, site): fate::Fate) -> Masking {
        let (path, line) = self.sites.get(site).map(|site| (site.file, site.line)).unwrap_or_default();
        let source = self.engine.forge.base.source_line(&path, line);
        Masking { mechanism, file: self.engine.forge.base.relative(&path), line, source }
    }

    fn story(&self, program: &Program, index: usize) -> Result<Seen> {
        let is_switched = self.switched.contains(&index);
        let relinked = if is_switched { None } else { self.link_apart(program, index)? };
        if !is_switched && relinked.is_none() {
            return Ok(Seen::Nothing);
        }
        let original = Variant { relinked: relinked.as_ref().map(|[original, _]| original), mutant: None };
        let mutant = Variant {
            relinked: relinked.as_ref().map(|[_, edited]| edited),
            mutant: is_switched.then_some(index),
        };
        let edit = &self.engine.trials[index].candidate.edit;
        let (apart, actions) = ((!is_switched).then_some(edit.file), self.sites.actions());
        let mut is_all_seen = true;
        for dataset in 0..self.engine.forge.workshop.subject.datasets.len() {
            let recorder = Recorder { engine: self.engine, program, dataset };
            let key = (dataset, apart);
            let reference = self
                .references
                .get(key, || recorder.reference(original, &actions, &self.noise).map(Arc::new))?;
            is_all_seen &= !reference.noise.iter().any(|&site| self.is_at(site, edit));
            if is_switched && reference.steady_chunks.is_none() && reference.never_reads(index) {
                continue;
            }
            let run = |variant, mode| recorder.run(variant, &reference, mode);
            let compared = run(mutant, Mode::CompareHashes)?;
            if !compared.is_stopped && compared.state == reference.state && reference.steady_chunks.is_none()
            {
                continue;
            }
            let first_chunk = reference.chunk_before(&compared);
            if reference.steady_chunks.is_some_and(|steady| first_chunk + 2 > steady) {
                return Ok(Seen::Nothing);
            }
            let room = reference.steady_chunks.map_or(u64::MAX, |steady| (steady - first_chunk) * CHUNK);
            let mut story = Story::default();
            for capacity in WINDOWS.map(|capacity| capacity.min(room)) {
                let mode = Mode::KeepEvents { first_chunk, capacity };
                let (one, other) = (run(original, mode)?, run(mutant, mode)?);
                if one.state != other.state {
                    // They had parted before, so one of them has not repeated itself.
                    return Ok(Seen::Nothing);
                }
                let is_whole = !one.is_stopped && !other.is_stopped;
                story = fate::follow([&one.events, &other.events], &actions, is_whole);
                if is_whole
                    || story.decisive.is_some()
                    || story.incidental.is_some() && !story.is_open && capacity > WINDOWS[0]
                {
                    break;
                }
            }
            return Ok(Seen::Differing(story));
        }
        Ok(if is_all_seen { Seen::Same } else { Seen::Nothing })
    }

    fn is_at(&self, site: u32, edit: &Edit) -> bool {
        let outline = &self.engine.forge.sources[edit.file];
        let lines = outline.line_of(edit.range.start)..=outline.line_of(edit.range.end);
        self.sites.get(site).is_some_and(|site| {
            lines.contains(&(site.line as usize)) && normalise(&site.file) == outline.path
        })
    }

    /// For a mutant without a switch: the original and the mutant, linked alike so that their addresses agree.
    fn link_apart(&self, program: &Program, index: usize) -> Result<Option<[Relinked; 2]>> {
        let (forge, edit) = (self.engine.forge, &self.engine.trials[index].candidate.edit);
        let mut splices = self.engine.switches(&self.switched, edit.file);
        splices
            .push(Splice { range: edit.range.clone(), pieces: vec![Piece::text(edit.replacement.clone())] });
        let mut texts = self.texts.clone();
        texts.insert(edit.file, forge.write(&forge.splice(edit.file, &splices).text)?);
        let rewrite = |module: &Module, unit: &Unit| {
            instrument::instrument(module, Path::new(&unit.folder), &self.sites)
        };
        let (mut original, mut edited) = (Vec::new(), Vec::new());
        for &unit in &forge.sources[edit.file].units {
            original.push((&forge.base.units()[unit], self.objects[&unit].clone()));
            edited.push((
                &forge.base.units()[unit],
                forge.compile(unit, &texts, Goal::Instrumented(&rewrite, self.is_optimised))?,
            ));
        }
        let (original, edited) = (program.relink(&original)?, program.relink(&edited)?);
        Ok(original.zip(edited).map(Into::into))
    }
}

fn is_deleted_loop(outline: &Outline, trial: &Trial) -> bool {
    let edit = &trial.candidate.edit;
    edit.replacement.trim().len() <= 1
        && outline.statements.iter().any(|statement| statement.is_loop && statement.range == edit.range)
}
