//! A build whose calls, loads and stores go through `runtime/bench`, and what that logs.

use crate::bench::pitfalls::inspection::{Baseline, without_parameters};
use crate::bench::pitfalls::warning::Place;
use crate::failure::{Failure, Result};
use crate::subject::{Dataset, Job, Program};
use crate::toolchain::Compiler;
use crate::toolchain::targets::{NATIVE, Targets};
use serde::Deserialize;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs, time::Duration};

const RUNTIME: [(&str, &str); 4] = [
    ("watch.h", include_str!("../../../../runtime/bench/watch.h")),
    ("calls.c", include_str!("../../../../runtime/bench/calls.c")),
    ("log.c", include_str!("../../../../runtime/bench/log.c")),
    ("memory.c", include_str!("../../../../runtime/bench/memory.c")),
];
/// The hooks of two sanitizers, without their libraries. GNU's addr2line reads this DWARF best.
const FLAGS: [&str; 9] = [
    "-gdwarf-4",
    "-fno-omit-frame-pointer",
    "-U_FORTIFY_SOURCE",
    "-fsanitize-coverage=func,trace-loads,trace-stores",
    "-fsanitize=thread",
    "-fno-sanitize-thread-atomics",
    "-fno-sanitize-link-runtime",
    "-mllvm",
    "-tsan-instrument-memory-accesses=0",
];
/// The budget is of CPU time, which a busy machine hands out slowly.
const PATIENCE: u32 = 10;

/// A return address.
#[derive(Clone, Default, Deserialize)]
pub struct Code {
    pub offset: u64,
    module: Vec<u8>,
}

/// A call in the source, some of whose executions repeat the one before.
#[derive(Default, Deserialize)]
pub struct Site {
    pub from: Code,
    pub callee: Code,
    pub calls: u64,
    pub repeats: u64,
    /// Loads and stores, in all its calls.
    pub work: u64,
    /// Evenly spaced iterations of one loop.
    pub samples: Vec<Sample>,
}

/// What one iteration of a repeated call cost.
#[derive(Clone, Copy, Deserialize)]
pub struct Sample {
    pub iteration: u64,
    pub work: u64,
    /// Zero if the call was not timed.
    pub nanoseconds: u64,
}

/// How a call relates to the one that it repeats. The first four count bytes read before written.
#[derive(Clone, Default, Deserialize)]
pub struct Repeat {
    /// As the earlier call found them.
    pub same: u64,
    /// Changed by the earlier call.
    pub carried: u64,
    /// Changed by something else.
    pub fed: u64,
    /// Not used by the earlier call.
    pub fresh: u64,
    /// Bytes that the earlier call wrote, nothing read, and this one replaced with other values.
    pub discarded: u64,
    /// Whether something carried is read early, and is more than a count or a sum.
    pub steers: bool,
    /// Where something carried is read.
    pub reader: Option<Code>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    Site(Site),
    Repeat(Repeat),
    End { work: u64, is_cut: bool },
}

/// The repeated calls that one watched run made, and its loads and stores in all.
#[derive(Default)]
pub struct Survey {
    pub sites: Vec<Site>,
    pub work: u64,
    /// The budget ended the run.
    pub is_cut: bool,
}

/// Where an address is in the source.
pub struct Location {
    pub function: String,
    pub place: Option<Place>,
}

/// A build that logs its calls, loads and stores.
pub struct Watcher<'a> {
    baseline: &'a Baseline<'a>,
    program: Program<'a>,
    folder: PathBuf,
}

impl<'a> Watcher<'a> {
    pub fn build(baseline: &'a Baseline) -> Result<Self> {
        let (harness, subject) = (baseline.harness, baseline.harness.subject);
        let (targets, folder) = (Targets::read(&subject.config)?, harness.new_folder()?);
        let mut order = baseline.order(targets.named(NATIVE)?, &Compiler::clang(), &FLAGS)?;
        let objects =
            harness.compile_runtime(&order.toolset, ["-O2", "-fno-omit-frame-pointer"], &RUNTIME)?;
        // As flags the objects reach every link, and so a configure script's probes still work.
        for object in objects {
            order.flags.extend(["-Xlinker".into(), object.to_string_lossy().into()]);
        }
        Ok(Self { baseline, program: harness.build(order)?, folder })
    }

    /// Finds the sites that repeat.
    pub fn survey(&self, dataset: &Dataset, budget: Duration) -> Result<Survey> {
        let (records, problem) = self.run(dataset, budget, 0)?;
        let mut survey = Survey::default();
        for record in records {
            match record {
                Record::Site(site) => survey.sites.push(site),
                Record::End { work, is_cut } => {
                    (survey.work, survey.is_cut) = (survey.work + work, survey.is_cut || is_cut)
                }
                Record::Repeat(_) => {}
            }
        }
        if survey.work == 0 {
            let problem = problem.unwrap_or("left no log".into());
            return Err(Failure::subject(format!("when instrumented, the program {problem}")));
        }
        Ok(survey)
    }

    /// Compares each of a site's first repeats with the call before it.
    pub fn follow(&self, dataset: &Dataset, budget: Duration, site: &Site) -> Result<Vec<Repeat>> {
        let records = self.run(dataset, budget, site.from.offset)?.0.into_iter();
        Ok(records
            .filter_map(|record| if let Record::Repeat(repeat) = record { Some(repeat) } else { None })
            .collect())
    }

    /// Also gives the run's problem, which is to be expected when the runtime ends it early.
    fn run(&self, dataset: &Dataset, budget: Duration, site: u64) -> Result<(Vec<Record>, Option<String>)> {
        let log = self.baseline.harness.new_folder()?.join("log");
        let variables = vec![
            ("ERRFLOW_WATCH_LOG".into(), log.clone().into()),
            ("ERRFLOW_WATCH_NANOSECONDS".into(), budget.as_nanos().to_string().into()),
            ("ERRFLOW_WATCH_SITE".into(), site.to_string().into()),
        ];
        let limits = self.baseline.limits(budget * PATIENCE);
        let outcome = self.program.run(&Job { variables, ..Job::new(dataset, limits) })?;
        outcome.discard();
        // Processes that end together may tear each other's lines.
        let text = fs::read_to_string(&log).unwrap_or_default();
        Ok((text.lines().flat_map(serde_json::from_str).collect(), outcome.problem))
    }

    /// The function that holds an address, and its place if that is known.
    pub fn locate(&self, code: &Code, label: &str) -> Result<Location> {
        let module = self.program.lasting(OsString::from_vec(code.module.clone()).as_ref());
        let address = code.offset.saturating_sub(1);
        let command = ["addr2line".into(), "-Cfe".into(), module.into(), format!("{address:#x}").into()];
        let printed = self.program.tool(&command, &self.folder)?;
        let printed = String::from_utf8_lossy(&printed);
        let (function, position) = printed.split_once('\n').unwrap_or_default();
        let place = position.rsplit_once(':').and_then(|(file, line)| {
            let line = line.split_whitespace().next()?.parse().ok().filter(|&line| line > 0)?;
            let source = self.program.source_line(Path::new(file), line);
            Some(Place::new(self.program.relative(Path::new(file)), line, source.as_deref(), label.into()))
        });
        Ok(Location { function: without_parameters(function), place })
    }
}
