//! Explains a masked mutant, by comparing its trace with the original's.

mod fate;
mod frames;
mod instrument;
mod recorder;
mod stacks;

use super::abi::CHUNK;
use super::building::builder::{Compiled, Goal, Level, Objects, unoptimised_or_not};
use super::building::placement::TrialId;
use super::building::runtime;
use super::mutant::Masking;
use super::outcome::Mechanism;
use super::source::outline::{Edit, FileId, Outline};
use super::testing::engine::{Engine, Trials};
use super::testing::tester::DatasetId;
use crate::failure::{Result, tolerate};
use crate::llvm::Module;
use crate::paths::normalise;
use crate::run::Memo;
use crate::subject::{Program, Relinked};
use crate::syntax::{Piece, Splice};
use crate::toolchain::Unit;
use fate::{Endings, Fate};
use instrument::{SiteId, Sites};
use recorder::{Mode, Recorder, Reference, Variant, WINDOWS};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// What tracing showed of a mutant's state.
enum Seen {
    Nothing,
    Same,
    Differing(Endings),
}

/// What a trace shows of a mutant that ran and survived.
pub enum Explanation {
    /// Nothing that it stores, decides or returns ever differs.
    NotInfected,
    Masked(Masking),
}

/// The traced build of the subject, which explains one masked mutant at a time.
pub struct Tracer<'a, 'b> {
    engine: &'b Engine<'a>,
    sites: Sites,
    compiled: Compiled,
    /// The mutants that have a switch.
    switched: Trials,
    level: Level,
    program: Program<'a>,
    /// The original's trace on each data set, and again for each file that is linked apart.
    references: Memo<(DatasetId, Option<FileId>), Result<Arc<Reference>>>,
    noise: Mutex<BTreeSet<SiteId>>,
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(engine: &'b Engine<'a>, masked: &[TrialId]) -> Result<Self> {
        let (builder, sites) = (engine.builder, Sites::default());
        let runtime = builder.runtime(runtime::TRACE)?;
        let rewrite = |module: &Module, unit: &Unit| instrument::instrument(module, unit, &sites);
        // A copy that is not exact still shows where a difference dies.
        let mut switched: Trials =
            masked.iter().copied().filter(|&id| engine.trials[id].placement.slot.is_some()).collect();
        let (compiled, program, level) = unoptimised_or_not(|level| {
            let (units, goal) = (builder.all_units(), Goal::Instrumented(&rewrite, level));
            let (compiled, _) = engine.switch("building to trace", &units, goal, &mut switched)?;
            let program = builder.build(&compiled.objects, &[&engine.guard, &runtime]);
            Ok(program.map(|program| (compiled, program, level)))
        })?;
        let (references, noise) = Default::default();
        Ok(Self { engine, sites, compiled, switched, level, program, references, noise })
    }

    /// `is_probed` says whether a probe has seen the mutant infect.
    pub fn explain(&self, id: TrialId, is_probed: bool) -> Result<Explanation> {
        let (trial, outline) = (&self.engine.trials[id], self.engine.outline(id));
        let range = &trial.edit.range;
        let (line, token) = (outline.line_of(range.start), outline.token(range));
        let here = |mechanism| {
            let (file, source) = (outline.name.clone(), outline.line_text(line));
            Masking { mechanism, file, line: line as u32, source }
        };
        Ok(Explanation::Masked(match (tolerate(self.compare(id))?.unwrap_or(Seen::Nothing), token) {
            (Seen::Nothing, _) => here(Mechanism::Unknown),
            (Seen::Same, None) => here(Mechanism::RedundantStatement),
            // It is in data that nothing loads.
            (Seen::Same, _) if trial.placement.anchor.is_none() => here(Mechanism::UnusedData),
            (Seen::Same, Some(token)) => {
                let absorber = token.absorber.unwrap_or(Mechanism::Logic);
                let is_untestable = token.operation.is_none() && !outline.is_in_macro(range);
                let may_infect = is_probed || is_untestable && absorber != Mechanism::Logic;
                if !may_infect {
                    return Ok(Explanation::NotInfected);
                }
                here(absorber)
            }
            (Seen::Differing(endings), _) => match (endings.decisive, endings.incidental) {
                (Some(fate), _) => self.describe(fate),
                _ if endings.is_open => here(Mechanism::Unknown),
                _ if is_deleted_loop(outline, &trial.edit) => here(Mechanism::EmptyLoop),
                (_, None | Some(Fate(Mechanism::Logic, _))) if token.is_none() => {
                    here(Mechanism::RedundantStatement)
                }
                (_, Some(fate)) => self.describe(fate),
                _ => here(Mechanism::Unknown),
            },
        }))
    }

    fn describe(&self, Fate(mechanism, site): Fate) -> Masking {
        let (path, line) = self.sites.get(site).map(|site| (site.file, site.line)).unwrap_or_default();
        let source = self.engine.builder.base.source_line(&path, line);
        Masking { mechanism, file: self.engine.builder.base.relative(&path), line, source }
    }

    /// Traces the mutant beside the original, on one data set after another until they differ.
    fn compare(&self, id: TrialId) -> Result<Seen> {
        let (is_switched, edit) = (self.switched.contains(&id), &self.engine.trials[id].edit);
        let relinked = if is_switched { None } else { self.link_apart(edit)? };
        let [original, mutant] = match &relinked {
            Some(both) => both.each_ref().map(|side| Variant { relinked: Some(side), mutant: None }),
            None if is_switched => [None, Some(id)].map(|mutant| Variant { relinked: None, mutant }),
            None => return Ok(Seen::Nothing),
        };
        let (apart, actions) = ((!is_switched).then_some(edit.file), self.sites.actions());
        let mut is_all_seen = true;
        for (dataset, _) in self.engine.tester.datasets() {
            let recorder = Recorder { engine: self.engine, program: &self.program, dataset };
            let record = || recorder.reference(original, &actions, &self.noise).map(Arc::new);
            let reference = self.references.get((dataset, apart), record)?;
            is_all_seen &= !reference.noise.iter().any(|&site| self.is_at(site, edit));
            if is_switched && reference.steady_chunks.is_none() && reference.never_reads(id) {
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
            let mut endings = Endings::default();
            for capacity in WINDOWS.map(|capacity| capacity.min(room)) {
                let mode = Mode::KeepEvents { first_chunk, capacity };
                let (one, other) = (run(original, mode)?, run(mutant, mode)?);
                if one.state != other.state {
                    // They had parted before, so one of them has not repeated itself.
                    return Ok(Seen::Nothing);
                }
                let is_whole = !one.is_stopped && !other.is_stopped;
                endings = fate::follow([&one.events, &other.events], &actions, is_whole);
                let is_settled = endings.incidental.is_some() && !endings.is_open && capacity > WINDOWS[0];
                if is_whole || endings.decisive.is_some() || is_settled {
                    break;
                }
            }
            return Ok(Seen::Differing(endings));
        }
        Ok(if is_all_seen { Seen::Same } else { Seen::Nothing })
    }

    fn is_at(&self, site: SiteId, edit: &Edit) -> bool {
        let outline = &self.engine.builder.sources[edit.file];
        let lines = outline.line_of(edit.range.start)..=outline.line_of(edit.range.end);
        self.sites.get(site).is_some_and(|site| {
            lines.contains(&(site.line as usize)) && normalise(&site.file) == outline.path
        })
    }

    /// Links the original and a mutant that has no switch in the same way, so that their addresses agree.
    fn link_apart(&self, edit: &Edit) -> Result<Option<[Relinked; 2]>> {
        let builder = self.engine.builder;
        let mut splices = self.engine.switches(&self.switched, edit.file);
        let pieces = vec![Piece::text(edit.replacement.clone())];
        splices.push(Splice { range: edit.range.clone(), pieces });
        let mut texts = self.compiled.texts.clone();
        texts.insert(edit.file, builder.write(&builder.splice(edit.file, &splices).text)?);
        let rewrite = |module: &Module, unit: &Unit| instrument::instrument(module, unit, &self.sites);
        let (mut original, mut edited) = (Objects::new(), Objects::new());
        for &unit in &builder.sources[edit.file].units {
            original.insert(unit, self.compiled.objects[&unit].clone());
            edited.insert(unit, builder.compile(unit, &texts, Goal::Instrumented(&rewrite, self.level))?);
        }
        let link = |objects| builder.relink(&self.program, objects);
        Ok(link(&original)?.zip(link(&edited)?).map(Into::into))
    }
}

fn is_deleted_loop(outline: &Outline, edit: &Edit) -> bool {
    edit.replacement.trim().len() <= 1
        && outline.statements.iter().any(|statement| statement.is_loop && statement.range == edit.range)
}
