//! Carries out the analysis, on each data set or on each block of a function's samples.

use super::choices::{Engine, Tricks};
use super::findings::finding::{self, Trick};
use super::findings::records::{self, Records};
use super::findings::sources::Sources;
use super::findings::{checks::Labels, coverage, grouping, rewrite, tricks};
use super::report::presentation::Results;
use super::rounds::{self, Rounds};
use super::stored::{Entry, Part, Summary};
use super::{NAME, Options, Settings, site};
use crate::analysis::Context;
use crate::campaign::{Campaign, Job, JobResult, Scope};
use crate::config::ConfigFile;
use crate::failure::{Failure, OrCannot, Result};
use crate::paths;
use crate::report::{Presentation, name_of, source_lines};
use crate::store::{self, Draft};
use crate::subject::Subject;
use crate::toolchain::{Language, is_system};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each worker gets so many blocks before their results are kept.
const BLOCKS_IN_A_WAVE: usize = 4;

const NOTHING_CHECKED: &str = "nothing was checked: no real number reached an output, a comparison or a conversion; \
                               see that the run does the program's work, with its arguments and inputs";

/// Only the samples of a function can be divided, and the paper's detector must see them all.
pub fn check_campaign(subject: &Subject, options: &Options) -> Result<()> {
    let mode = configure(subject, options, &Settings::read(&subject.config)?)?.trick_mode;
    match (options.function.is_requested(), mode) {
        (false, _) => Err(Failure::usage("--resume, --shard, --merge and --slurm need --function")
            .help("to divide a program's runs, give each job a --dataset and an --out of its own")),
        (_, Tricks::Paper) => Err(Failure::usage("`--tricks paper` learns from all samples at once")
            .help("leave out --resume, --shard, --merge and --slurm")),
        _ => Ok(()),
    }
}

fn configure(subject: &Subject, options: &Options, settings: &Settings) -> Result<Summary> {
    let engine = options.engine.or(options.bits.map(|_| Engine::Mpfr)).or(settings.engine);
    let engine = engine.or(settings.bits.map(|_| Engine::Mpfr)).unwrap_or_default();
    if engine != Engine::Mpfr && options.bits.is_some() {
        return Err(Failure::usage(format!("the {} engine has no use for --bits", name_of(engine)))
            .help("leave it out, or use --engine mpfr"));
    }
    let trick_mode = options.tricks.or(settings.tricks).unwrap_or_default();
    if engine == Engine::Random && trick_mode == Tricks::Paper {
        return Err(Failure::usage("`--tricks paper` needs a shadow, and the random engine has none")
            .help("leave out one of the two"));
    }
    let min_digits = options.min_digits.or(settings.min_digits).map(|digits| u32::from(digits.get()));
    let by_digits = min_digits.map(|digits| 10f64.powf(-f64::from(digits)));
    Ok(Summary {
        runs: options.runs.or(settings.runs).map(|runs| runs.get().into()),
        min_digits,
        engine,
        bits: (engine == Engine::Mpfr).then(|| options.bits.or(settings.bits).unwrap_or_default().0),
        trick_mode,
        threshold: options.threshold.or(settings.threshold).map(|threshold| threshold.0).or(by_digits),
        datasets: subject.datasets.iter().map(|dataset| dataset.name.clone()).collect(),
        ..Summary::default()
    })
}

impl JobResult for Entry {
    fn job(&self) -> Option<String> {
        if let Self::Part(part) = self { Some(part.id.clone()) } else { None }
    }
}

pub fn analyse(options: &Options, context: &Context) -> Result<Box<dyn Presentation>> {
    let &Context { subject, harness, scope, .. } = context;
    let settings = Settings::read(&subject.config)?;
    let mut summary = Summary { shard: scope.shard, ..configure(subject, options, &settings)? };
    let is_campaign = options.function.is_requested() && summary.trick_mode != Tricks::Paper;
    let campaign = match is_campaign.then(|| Campaign::begin(scope, NAME, &harness.sandbox)) {
        // Several functions may be analysed at once with one folder; only one of them can then be resumed.
        Some(begun) if begun.is_ok() || !scope.is_plain() => begun?,
        _ => Campaign::unrecorded(scope, &harness.sandbox),
    };
    let draft = Draft::begin(&scope.folder, NAME)?;
    let mut rounds = Rounds::new(context, options, &settings, &summary, &draft)
        .map_err(|failure| draft.keep_log(failure))?;
    let parts = carry_out(&mut rounds, scope, &campaign)?;

    let mut tricks: Vec<_> = parts.iter().flat_map(|part| part.tricks.clone()).collect();
    tricks.extend(rounds.detected_tricks());
    summary.notices = rounds.notices();
    for part in &parts {
        add_new(&mut summary.notices, &part.notices);
        add_new(&mut summary.failures, part.failure.as_slice());
    }
    let mut samples = Vec::new();
    if let Some(sampler) = &rounds.lab.sampler {
        let survey;
        (survey, samples) = sampler.conclude(Part::samples(&parts), scope.shard.is_none())?;
        summary.failures.extend(survey.failure());
        summary.notices.extend(survey.doubt(summary.bits.is_some()));
        summary.function = Some(survey);
    }
    let spots: Vec<_> = tricks.iter().map(|trick| site::place(&trick.place.file, trick.place.line)).collect();
    for line in options.no_fix.iter().filter(|line| !spots.contains(&line.place())) {
        summary.notices.push(format!("--no-fix names {}:{}, where no trick ran", line.file, line.line));
    }

    let mut entries = conclude(&mut summary, &parts, tricks);
    entries.extend(samples.into_iter().map(Entry::Sample));
    entries.extend(parts.into_iter().filter(|_| scope.shard.is_some()).map(|part| Entry::Part(part.into())));
    drop(rounds);
    campaign.commit_draft(draft, &summary, &entries)?;
    Ok(Results::gather(summary, entries))
}

fn add_new(list: &mut Vec<String>, more: &[String]) {
    for text in more {
        list.extend((!list.contains(text)).then(|| text.clone()));
    }
}

/// Runs the jobs that fall to this run or shard, and gives their results in order.
fn carry_out(rounds: &mut Rounds, scope: &Scope, campaign: &Campaign<Entry>) -> Result<Vec<Part>> {
    let jobs = rounds.jobs()?.into_iter().enumerate();
    let jobs: Vec<_> = jobs.map(|(batch, work)| Job { id: work.id.clone(), batch, work }).collect();
    let done = campaign.carry_out(&jobs, "blocks of samples", |open| {
        let size =
            if rounds.lab.sampler.is_some() { BLOCKS_IN_A_WAVE * rounds.subject.jobs } else { usize::MAX };
        let waves = open.chunks(size);
        for (wave, number) in waves.clone().zip(1..) {
            let stage =
                if waves.len() > 1 { format!(", wave {number} of {}", waves.len()) } else { String::new() };
            for part in rounds.find(wave, &stage)? {
                campaign.keep(&Entry::Part(part.into()))?;
            }
        }
        Ok(())
    })?;
    let part = |entry| if let Entry::Part(part) = entry { Some(*part) } else { None };
    let mut parts: Vec<_> = done.results.into_iter().filter_map(part).collect();
    // The search learns from every sample, so it waits for the merge.
    if scope.shard.is_none() {
        parts.extend(rounds.search(&parts)?);
    }
    Ok(parts)
}

/// Suppression has come first, so that a known cause in one data set cannot hide a new one in another.
fn conclude(summary: &mut Summary, parts: &[Part], tricks: Vec<Trick>) -> Vec<Entry> {
    let checked = parts.iter().fold(0u64, |sum, part| sum.saturating_add(part.checked));
    summary.checked = Some(checked);
    summary.blind_spots =
        BTreeSet::from_iter(parts.iter().flat_map(|part| part.blind_spots.clone())).into_iter().collect();
    summary.lacks_disturbed_runs = parts.iter().any(|part| part.lacks_disturbed_runs);
    if checked == 0 && summary.failures.is_empty() {
        summary.notices.push(NOTHING_CHECKED.into());
    }
    let outputs = coverage::merge(parts.iter().flat_map(|part| part.outputs.clone()));
    let mut findings: Vec<_> = parts.iter().flat_map(|part| part.findings.clone()).collect();
    // A note that the shadow is unreliable warns of missed errors, so it is dropped once one has been found.
    if findings.iter().any(|finding| !finding.is_note()) {
        findings.retain(|finding| finding.kind != finding::Kind::Shadow);
    }
    let (suppressed, open) = findings.into_iter().partition(|finding| finding.suppressed.is_some());
    let mut findings: Vec<_> =
        [open, suppressed].into_iter().map(grouping::merge).flat_map(grouping::at_users_lines).collect();
    rewrite::add_to(&mut findings);
    let findings = findings.into_iter().map(|finding| Entry::Finding(finding.into()));
    findings
        .chain(tricks::merge(tricks).into_iter().map(|trick| Entry::Trick(trick.into())))
        .chain(outputs.into_iter().map(Entry::Output))
        .collect()
}

/// The latest results in a folder, from `errflow float` or from a program built with `errflow cc`.
pub fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
    let stored = store::load::<Summary, Entry>(folder, NAME)?;
    let is_newer =
        |records: &Records| stored.as_ref().is_none_or(|(header, _)| records.started > header.started);
    let Some(records) = records::read_latest(folder)?.filter(is_newer) else {
        return Ok(stored.map(|(header, entries)| Results::gather(header.summary, entries)));
    };
    if records.sites.values().any(|site| site.is_disturbed) {
        return Err(Failure::usage(
            "the latest run is of a disturbed build, which knows no errors of its own",
        )
        .help("compare its outputs with an undisturbed run's, by `errflow diff`"));
    }
    let here = Path::new(".").canonicalize().or_cannot("open", "the current folder")?;
    let settings = Settings::read(&ConfigFile::read(Path::new("."))?)?;
    let mut sources = Sources::default();
    // No build says which files were compiled, and `#line` can name any. Only code is quoted from elsewhere.
    let is_code = |real: PathBuf| {
        real.starts_with(&here)
            || Language::of_file(&real) != Language::Other
            || real.extension().is_some_and(|ending| ending == "py")
            || is_system(&real)
    };
    let read =
        |file: &Path| if file.canonicalize().is_ok_and(is_code) { source_lines(file) } else { Vec::new() };
    let mut events =
        sources.interpret(&records, |file| paths::relative(file, &here).to_string_lossy().into(), read);
    sources.tell_checks(&mut events, &Labels::default());
    events.mark_unconfirmed();
    sources.annotate(&mut events, &settings.suppress);
    let mut summary = Summary {
        engine: if records.bits.is_some() { Engine::Mpfr } else { Engine::Fast },
        bits: records.bits,
        failures: rounds::loss(&records).into_iter().collect(),
        ..Summary::default()
    };
    let part = Part::of(events);
    let entries = conclude(&mut summary, std::slice::from_ref(&part), part.tricks.clone());
    if !records.counts_checks {
        summary.checked = None;
        summary.notices.clear();
    }
    Ok(Some(Results::gather(summary, entries)))
}
