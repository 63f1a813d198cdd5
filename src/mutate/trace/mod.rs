//! Explains a masked mutant, by comparing its trace with the original's.

mod fate;
pub mod instrument;

use super::engine::{Engine, Trial, Workers};
use super::forge::{Forge, Goal, Texts, unoptimised_or_not};
use super::mutant::{Masking, Mechanism};
use super::outline::Outline;
use super::tester::choose;
use crate::failure::{Kind, OrCannot, Result};
use crate::llvm::Module;
use crate::report::source_line;
use crate::run::Memo;
use crate::subject::{Overlay, Program};
use crate::syntax::{Piece, Splice};
use crate::toolchain::Unit;
use fate::{Event, Story};
use instrument::Sites;
use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How many events of state go into one hash, and how many hashes there can be.
const CHUNK: u64 = 256;
const CHUNKS: u64 = 1 << 23;
/// How many events are compared: at first, and while that decides nothing.
const WINDOWS: [u64; 3] = [1 << 13, 1 << 16, 1 << 19];

/// As `runtime/mutate/trace.c` numbers them.
#[derive(Clone, Copy)]
enum Mode {
    KeepHashes,
    CompareHashes,
    KeepEvents { first_chunk: u64, capacity: u64 },
}

struct Trace {
    /// How many events were hashed, and to what.
    state: (u64, u64),
    is_stopped: bool,
    /// Whether another thread ran, unseen.
    has_threads: bool,
    events: Vec<Event>,
}

/// The original's hashes on one data set.
struct Reference {
    hashes: PathBuf,
    state: (u64, u64),
    /// If it does not repeat itself to the end, the number of chunks for which it does.
    steady_chunks: Option<u64>,
    has_threads: bool,
}

impl Reference {
    /// Whether a mutant is in an element of a table that the original never loads.
    fn never_reads(&self, mutant: usize) -> bool {
        let (mut state, at) = ([0], 8 * CHUNKS + mutant as u64 + 1);
        fs::File::open(&self.hashes).and_then(|file| file.read_exact_at(&mut state, at)).is_ok()
            && state == [1]
    }
}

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
    workers: Workers<'a>,
    /// By the data set, and by the file that is linked apart.
    references: Memo<(usize, Option<usize>), Result<Arc<Reference>>>,
    /// The objects of a file's units, without any edit.
    objects: super::forge::Objects,
}

/// A program, as one mutant or the original.
#[derive(Clone, Copy)]
struct Variant<'a> {
    overlay: &'a Overlay,
    mutant: Option<usize>,
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(engine: &'b Engine<'a>, masked: &[usize]) -> Result<Self> {
        let (forge, sites) = (engine.forge, Sites::default());
        let definitions = [format!("-DCHUNK={CHUNK}"), format!("-DCHUNKS={CHUNKS}")];
        let runtime = Forge::runtime(
            forge.workshop,
            forge.order,
            include_str!("../../../runtime/mutate/trace.c"),
            &definitions,
        )?;
        let rewrite =
            |module: &Module, unit: &Unit| instrument::instrument(module, Path::new(&unit.folder), &sites);
        // A copy that is not exact still shows where a difference dies.
        let mut switched: BTreeSet<_> =
            masked.iter().copied().filter(|&index| engine.trials[index].placement.slot.is_some()).collect();
        let (objects, texts, workers, is_optimised) = unoptimised_or_not(|is_optimised| {
            let work = (&forge.all_units(), Goal::Instrumented(&rewrite, is_optimised));
            let (objects, texts) = engine.switch("building to trace", work, &mut switched, |_, _| {})?;
            let workers = Workers::new(forge, &objects, &[&engine.guard, &runtime])?;
            Ok((objects, texts, workers, is_optimised))
        })?;
        Ok(Self {
            engine,
            sites,
            texts,
            switched,
            is_optimised,
            workers,
            references: Memo::default(),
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
        let story = match self.workers.with(|program| self.story(program, index)) {
            Err(failure) if failure.kind == Kind::Subject => Seen::Nothing,
            other => other?,
        };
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
        let source = source_line(&path, line);
        Masking { mechanism, file: self.engine.forge.base.relative(&path), line, source }
    }

    fn story(&self, program: &Program, index: usize) -> Result<Seen> {
        let is_switched = self.switched.contains(&index);
        let overlays = if is_switched { Some(Default::default()) } else { self.link_apart(program, index)? };
        let Some([original, edited]) = &overlays else { return Ok(Seen::Nothing) };
        let original = Variant { overlay: original, mutant: None };
        let mutant = Variant { overlay: edited, mutant: is_switched.then_some(index) };
        let apart = (!is_switched).then_some(self.engine.trials[index].candidate.edit.file);
        let mut is_all_seen = true;
        for dataset in 0..self.engine.forge.workshop.subject.datasets.len() {
            let reference =
                self.references.get((dataset, apart), || self.reference(program, original, dataset))?;
            is_all_seen &= !reference.has_threads;
            if is_switched && reference.steady_chunks.is_none() && reference.never_reads(index) {
                continue;
            }
            let run = |variant, mode| self.run(program, variant, dataset, &reference.hashes, mode);
            let compared = run(mutant, Mode::CompareHashes)?;
            if !compared.is_stopped && compared.state == reference.state && reference.steady_chunks.is_none()
            {
                continue;
            }
            // The difference may have been computed just before the chunk in which it is stored.
            let first_chunk =
                (compared.state.0.min(reference.state.0).saturating_sub(1) / CHUNK).saturating_sub(1);
            if reference.steady_chunks.is_some_and(|steady| first_chunk + 2 > steady) {
                return Ok(Seen::Nothing);
            }
            let room = reference.steady_chunks.map_or(u64::MAX, |steady| (steady - first_chunk) * CHUNK);
            let mut story = Story::default();
            for capacity in WINDOWS.map(|capacity| capacity.min(room)) {
                let mode = Mode::KeepEvents { first_chunk, capacity };
                let (one, other) = (run(original, mode)?, run(mutant, mode)?);
                let is_whole = !one.is_stopped && !other.is_stopped;
                story = fate::follow([&one.events, &other.events], &self.sites.actions(), is_whole);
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

    /// For a mutant without a switch: the original and the mutant, linked alike so that their addresses agree.
    fn link_apart(&self, program: &Program, index: usize) -> Result<Option<[Overlay; 2]>> {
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
        let (original, edited) =
            (forge.workshop.relink(program, &original)?, forge.workshop.relink(program, &edited)?);
        Ok(original.zip(edited).map(Into::into))
    }

    fn reference(&self, program: &Program, original: Variant, dataset: usize) -> Result<Arc<Reference>> {
        let hashes = self
            .shared_file(&[], 9 * CHUNKS)?
            .keep()
            .map(|(_, path)| path)
            .or_cannot("write to", self.engine.shared)?;
        let first = self.run(program, original, dataset, &hashes, Mode::KeepHashes)?;
        let second = self.run(program, original, dataset, &hashes, Mode::CompareHashes)?;
        let repeats =
            !first.is_stopped && !second.is_stopped && first.state == second.state && first.state.0 > 0;
        let steady_chunks = (!repeats).then_some(first.state.0.min(second.state.0).saturating_sub(1) / CHUNK);
        Ok(Arc::new(Reference { hashes, state: first.state, steady_chunks, has_threads: first.has_threads }))
    }

    fn shared_file(&self, header: &[u64], size: u64) -> Result<tempfile::NamedTempFile> {
        let make = || {
            let mut file = tempfile::NamedTempFile::new_in(self.engine.shared)?;
            file.write_all(bytemuck::cast_slice(header))?;
            file.as_file().set_len(size).map(|()| file)
        };
        make().or_cannot("write to", self.engine.shared)
    }

    fn run(
        &self,
        program: &Program,
        variant: Variant,
        dataset: usize,
        hashes: &Path,
        mode: Mode,
    ) -> Result<Trace> {
        let header = match mode {
            Mode::KeepHashes => [0, 0, 0],
            Mode::CompareHashes => [1, 0, 0],
            Mode::KeepEvents { first_chunk, capacity } => [2, first_chunk, capacity],
        };
        // Of one size in every mode, so that what is mapped after it does not move.
        let file = self.shared_file(&header, 64 + 32 * WINDOWS[WINDOWS.len() - 1])?;
        let variables = vec![
            choose(variant.mutant),
            ("ERRFLOW_TRACE".into(), file.path().into()),
            ("ERRFLOW_HASHES".into(), hashes.into()),
        ];
        self.engine.tester.observe(program, variant.overlay, dataset, variables)?;
        let read = || {
            let (mut file, mut header) = (fs::File::open(file.path())?, [0u64; 8]);
            file.read_exact(bytemuck::cast_slice_mut(&mut header))?;
            let [_, _, _, hashed, hash, kept, is_stopped, has_threads] = header;
            let mut events = vec![Event::default(); kept.min(WINDOWS[WINDOWS.len() - 1]) as usize];
            file.read_exact(bytemuck::cast_slice_mut(&mut events))?;
            Ok::<_, std::io::Error>(Trace {
                state: (hashed, hash),
                is_stopped: is_stopped != 0,
                has_threads: has_threads != 0,
                events,
            })
        };
        read().or_cannot("read", file.path())
    }
}

fn is_deleted_loop(outline: &Outline, trial: &Trial) -> bool {
    let edit = &trial.candidate.edit;
    edit.replacement.trim().len() <= 1
        && outline.statements.iter().any(|statement| statement.is_loop && statement.range == edit.range)
}
