//! Explains a masked mutant, by comparing its trace with the original's.

mod fate;
mod frames;
mod instrument;
pub mod lead;
mod recorder;
mod shifts;
mod stacks;

use super::abi::CHUNK;
use super::building::builder::{Compiled, Goal, Level};
use super::building::built::{Built, Target};
use super::building::placement::TrialId;
use super::building::runtime;
use super::mutant::Masking;
use super::outcome::Mechanism;
use super::source::omission::is_framework;
use super::source::outline::{Edit, FileId, Outline};
use super::testing::engine::{Engine, Trials};
use super::testing::suite::TestId;
use crate::failure::{Result, tolerate};
use crate::llvm::Module;
use crate::paths::normalise;
use crate::run::Memo;
use crate::subject::Relinked;
use crate::syntax::{Piece, Splice};
use crate::toolchain::Unit;
use fate::{Endings, Fate, Returned};
use instrument::{Owner, Site, SiteId, Sites};
use lead::{Caller, Lead};
use recorder::{Mode, Recorder, Reference, WINDOWS};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// A mutant is traced in at most this many tests, if none of them shows a difference.
const MOST_TESTS: usize = 24;

/// What tracing showed of a mutant's state.
enum Seen {
    Nothing,
    Same,
    Differing(TestId, Endings),
}

/// What a trace shows of a mutant that ran and survived.
pub enum Explanation {
    /// Nothing that it stores, decides or returns ever differs.
    NotInfected,
    Masked(Masking, Option<Box<Lead>>),
}

/// The traced build of the subject, which explains one masked mutant at a time.
pub struct Tracer<'a, 'b> {
    engine: &'b Engine<'a>,
    sites: Sites,
    compiled: Compiled,
    /// The mutants that have a switch.
    switched: Trials,
    level: Level,
    built: Built<'a>,
    runtime: PathBuf,
    test_files: &'b BTreeSet<String>,
    /// The original's trace in each test, and again for each file that is linked apart.
    references: Memo<(TestId, Option<FileId>), Result<Arc<Reference>>>,
    noise: Mutex<BTreeSet<SiteId>>,
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(engine: &'b Engine<'a>, masked: &[TrialId], test_files: &'b BTreeSet<String>) -> Result<Self> {
        let (builder, sites) = (engine.builder, Sites::default());
        let runtime = builder.runtime(runtime::TRACE)?;
        let rewrite = |module: &Module, unit: &Unit| {
            instrument::instrument(module, unit, &sites, &owners(engine, test_files))
        };
        // A copy that is not exact still shows where a difference dies.
        let mut switched: Trials = masked
            .iter()
            .copied()
            .filter(|&id| engine.trials[id].placement.slot.is_some() && !engine.outline(id).is_in_module)
            .collect();
        let (compiled, built, level) = builder.unoptimised_or_not(|level| {
            let (units, goal) = (builder.all_units(), Goal::Instrumented(&rewrite, level));
            let (compiled, _) = engine.switch("building to trace", &units, goal, &mut switched)?;
            Ok(builder.link(&compiled.objects, &[runtime.as_os_str()]).map(|built| (compiled, built, level)))
        })?;
        let (references, noise) = Default::default();
        Ok(Self { engine, sites, compiled, switched, level, built, runtime, test_files, references, noise })
    }

    /// `is_probed` says whether a probe has seen the mutant infect.
    pub fn explain(&self, id: TrialId, tests: &[TestId], is_probed: bool) -> Result<Explanation> {
        let (trial, outline) = (&self.engine.trials[id], self.engine.outline(id));
        let range = &trial.edit.range;
        let (line, token) = (outline.line_of(range.start), outline.token(range));
        let here = |mechanism| {
            let (file, source) = (outline.name.clone(), outline.line_text(line));
            Masking { mechanism, file, line: line as u32, source }
        };
        let seen = tolerate(self.compare(id, tests))?.unwrap_or(Seen::Nothing);
        let lead = if let Seen::Differing(test, Endings { returned: Some(returned), .. }) = seen {
            self.lead(test, returned)
        } else {
            None
        };
        let masking = match (seen, token) {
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
            (Seen::Differing(_, endings), _) => match (endings.decisive, endings.incidental) {
                (Some(fate), _) => self.describe(fate),
                _ if endings.is_open => here(Mechanism::Unknown),
                _ if is_deleted_loop(outline, &trial.edit) => here(Mechanism::EmptyLoop),
                (_, None | Some(Fate(Mechanism::Logic, _))) if token.is_none() => {
                    here(Mechanism::RedundantStatement)
                }
                (_, Some(fate)) => self.describe(fate),
                // It has only given something more or less room.
                _ if endings.has_moved => here(Mechanism::UnusedData),
                _ => here(Mechanism::Unknown),
            },
        };
        Ok(Explanation::Masked(masking, lead.map(Box::new)))
    }

    fn lead(&self, test: TestId, Returned { site, values, arguments, caller }: Returned) -> Option<Lead> {
        let Site { file, signature, .. } = self.sites.get(site)?;
        let signature = signature?;
        // The type may stand on the line above the name.
        let lines = [signature.line.saturating_sub(1), signature.line]
            .map(|line| self.engine.builder.base.source_line(&file, line));
        let head = lines.map(Option::unwrap_or_default).join(" ");
        let head = head.rsplit_once(signature.name.rsplit("::").next()?).map_or("", |(head, _)| head);
        let is_unsigned = lead::is_unsigned(head.rsplit([';', '}', '/']).next()?);
        let described = values.map(|value| signature.result.describe(value, is_unsigned));
        let literals = |(shapes, values): (Vec<lead::Shape>, [u64; 3])| {
            shapes.iter().zip(values).map(|(shape, value)| shape.literal(value, false)).collect()
        };
        let caller = caller.and_then(|site| self.sites.get(site));
        (described[0] != described[1]).then(|| Lead {
            test,
            function: signature.name,
            values: described,
            literal: signature.result.literal(values[0], is_unsigned),
            arguments: signature.parameters.zip(arguments).and_then(literals),
            caller: caller.map(|site| Caller { file: normalise(&site.file), line: site.line }),
        })
    }

    fn describe(&self, Fate(mechanism, site): Fate) -> Masking {
        let (path, line) = self.sites.get(site).map(|site| (site.file, site.line)).unwrap_or_default();
        let source = self.engine.builder.base.source_line(&path, line);
        Masking { mechanism, file: self.engine.builder.base.relative(&path), line, source }
    }

    /// Traces the mutant beside the original, in one test after another until they differ.
    fn compare(&self, id: TrialId, tests: &[TestId]) -> Result<Seen> {
        let (is_switched, edit) = (self.switched.contains(&id), &self.engine.trials[id].edit);
        let relinked = if is_switched || tests.is_empty() { None } else { self.link_apart(edit)? };
        let [original, mutant] = match &relinked {
            Some(both) => both
                .each_ref()
                .map(|side| Target { relinked: Some(side), ..Target::plain(self.engine.builder.base) }),
            None if is_switched => [None, Some(id)].map(|mutant| self.built.with(mutant)),
            None => return Ok(Seen::Nothing),
        };
        let (apart, actions) = ((!is_switched).then_some(edit.file), self.sites.actions());
        let (mut is_all_seen, results) = ((1..=MOST_TESTS).contains(&tests.len()), self.sites.results());
        for &test in tests.iter().take(MOST_TESTS) {
            let recorder = Recorder { engine: self.engine, test };
            let record = || recorder.reference(original, &actions, &self.noise).map(Arc::new);
            let reference = self.references.get((test, apart), record)?;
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
                endings = fate::follow([&one.events, &other.events], &actions, &results, is_whole);
                let is_settled = endings.incidental.is_some() && !endings.is_open && capacity > WINDOWS[0];
                if is_whole || endings.decisive.is_some() || is_settled {
                    break;
                }
            }
            return Ok(Seen::Differing(test, endings));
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
        let rewrite = |module: &Module, unit: &Unit| {
            instrument::instrument(module, unit, &self.sites, &owners(self.engine, self.test_files))
        };
        let (original, mut edited) = (self.compiled.objects.clone(), self.compiled.objects.clone());
        for &unit in &builder.sources[edit.file].units {
            edited.insert(unit, builder.compile(unit, &texts, Goal::Instrumented(&rewrite, self.level))?);
        }
        let link = |objects| builder.relink(objects, &[self.runtime.as_os_str()]);
        Ok(link(&original)?.zip(link(&edited)?).map(Into::into))
    }
}

/// Tells whose code each function is. Where no file is a test's, `main` stands for the tests.
fn owners<'a>(engine: &'a Engine, test_files: &'a BTreeSet<String>) -> impl Fn(&Path, &str) -> Owner + 'a {
    let names = Memo::default();
    move |file, symbol| {
        let name: String = names.get(file.to_owned(), || engine.builder.base.relative(file));
        match () {
            () if Path::new(&name).is_absolute() || is_framework(&name) && !test_files.contains(&name) => {
                Owner::Library
            }
            () if test_files.contains(&name) || test_files.is_empty() && symbol == "main" => Owner::Test,
            () => Owner::Subject,
        }
    }
}

fn is_deleted_loop(outline: &Outline, edit: &Edit) -> bool {
    edit.replacement.trim().len() <= 1
        && outline.statements.iter().any(|statement| statement.is_loop && statement.range == edit.range)
}
