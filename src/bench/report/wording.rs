//! What each pitfall is called, what shows it, and what to try.

use crate::bench::pitfalls::warning::{Basis, Bias, Drift, Pitfall, Removal, Spent};
use crate::bench::timing::time;
use crate::report::count;
use crate::run::Traffic;

/// How many functions a sentence names.
const NAMED: usize = 5;

/// What a report says of one pitfall.
pub struct Wording {
    pub title: String,
    pub evidence: String,
    pub help: &'static str,
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

pub fn kibibytes(bytes: u64) -> String {
    format!("{:.1} KiB", bytes as f64 / 1024.0)
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn list(items: &[String]) -> String {
    let more = (items.len() > NAMED).then(|| format!(" and {} more", items.len() - NAMED));
    items[..items.len().min(NAMED)].join(", ") + &more.unwrap_or_default()
}

pub fn of(pitfall: &Pitfall) -> Wording {
    let wording = |title: &str, evidence, help| Wording { title: title.into(), evidence, help };
    match pitfall {
        Pitfall::TooShort { fastest } => wording(
            "the run is too short to time",
            format!("it takes as little as {}, where starting a process counts for much", time(*fastest)),
            "give it a larger input, so that it runs for 100 ms or more",
        ),
        Pitfall::NoOutput => wording(
            "the benchmark has no output to check",
            "stdout and the output files are empty, or hold only what is ignored, so a wrong result would pass".into(),
            "print a checksum of the result, which also keeps the optimiser from removing the work; or name its file with --output",
        ),
        Pitfall::OptimisedAway { removal } => wording(
            "the optimiser removed work",
            match removal {
                Removal::NoCode { share } => format!(
                    "the timed program has no instructions for this loop, which is {} of the lines that the source executes",
                    percent(*share)
                ),
                Removal::TooFast { lines, cpu } => {
                    format!("the source executes {lines} lines, which no processor does in {}", time(*cpu))
                }
            },
            "print what each iteration computes, as a sum or a checksum, and take the input from outside the program",
        ),
        Pitfall::IoTime { elapsed, cpu, spent } => wording(
            "much of the time goes to I/O",
            format!("a run takes {} and uses {} of CPU time; {}", time(*elapsed), time(*cpu), io_time(spent)),
            "this times the storage or the wait, not the code; read less, or compute more",
        ),
        Pitfall::NetworkFileSystem { path, file_system, is_scratch } => {
            let (what, help) = match is_scratch {
                true => ("runs work in a folder under", "set TMPDIR to a folder on a local disk"),
                false => ("runs read", "copy it to a local disk"),
            };
            wording(
                "runs use a network file system",
                format!("{what} {path}, which is on {file_system}"),
                help,
            )
        }
        Pitfall::SmallIo { reads, writes, system, cpu } => {
            let each = [(reads, "reads"), (writes, "writes")].into_iter();
            let each: Vec<_> =
                each.filter_map(|(traffic, noun)| Some(transfers((*traffic)?, noun))).collect();
            let share = percent(system / cpu.max(f64::MIN_POSITIVE));
            wording(
                "the program reads or writes in small unbuffered pieces",
                format!("a run makes {}, and {share} of its CPU time is in the kernel", each.join(" and ")),
                "buffer them, as fread and fwrite do, and flush less; over a network each is far slower",
            )
        }
        Pitfall::EnvironmentBias(found) => wording(
            "the size of the environment changes the time",
            bias(found, "size"),
            "distrust any smaller speed-up measured in one environment; align arrays on the stack",
        ),
        Pitfall::LinkOrderBias(found) => wording(
            "the link order changes the time",
            bias(found, "order"),
            "distrust any smaller speed-up measured with one order; try --flags -falign-functions=64",
        ),
        Pitfall::KernelState { function, calls, input, state, changed_output } => {
            let output = (*changed_output > 0)
                .then(|| format!(", and {} of its output change", count(*changed_output, "byte")));
            wording(
                &format!("`{function}` keeps state from one iteration to the next"),
                format!(
                    "{calls} calls of `{function}` repeat with the same arguments and {input} bytes of the same \
                     input, but one starts from {} that the one before changed{}",
                    count(*state, "byte"),
                    output.unwrap_or_default()
                ),
                "if the loop is there to lengthen the run, restore the state before each call",
            )
        }
        Pitfall::KernelTime { function, calls, drift } => wording(
            &format!("the time of `{function}` changes from one iteration to another"),
            format!("{calls} calls of `{function}` repeat with the same arguments, but {}", costs(drift)),
            "if the loop is there to lengthen the run, restore the data before each call",
        ),
        Pitfall::NeverExecuted { lines, all_lines, parts } => wording(
            "part of the benchmark is never executed",
            format!(
                "no data set runs {lines} of its {all_lines} lines, not counting error handling: {}",
                list(parts)
            ),
            "check that the run finds its files and takes the path you mean to time, or add a data set",
        ),
        Pitfall::PlatformWork { share, target, is_here, functions, basis } => {
            let mut platforms =
                ["this machine".into(), format!("{target} (big-endian, LITTLE_ENDIAN undefined)")];
            platforms.rotate_left(usize::from(!is_here));
            let [doer, other] = platforms;
            let verb = if *basis == Basis::Executed { "executed" } else { "compiled" };
            wording(
                "some work is done on one platform only",
                format!(
                    "{} of the lines executed on {doer} are never {verb} on {other}: {}",
                    percent(*share),
                    list(functions)
                ),
                "do not compare times across platforms, or give both the same work: load bytes with shifts",
            )
        }
    }
}

fn io_time(spent: &Spent) -> String {
    match spent {
        Spent::Waiting { share } => {
            format!("for {} of it every thread is blocked or asleep", percent(*share))
        }
        Spent::Copying { system, bytes } => {
            format!("the kernel takes {} of that to read and write {}", time(*system), mebibytes(*bytes))
        }
    }
}

fn transfers(Traffic { calls, bytes }: Traffic, noun: &str) -> String {
    format!("{calls} {noun} of {} on average", count((bytes + calls / 2) / calls.max(1), "byte"))
}

fn bias(bias: &Bias, factor: &str) -> String {
    format!(
        "the median {}time is {} with one {factor} and {} with another; the {factor} explains {} of the variance ({})",
        if bias.is_cpu_time { "CPU " } else { "" },
        time(bias.fastest),
        time(bias.slowest),
        percent(bias.share),
        p_value(bias.p_value)
    )
}

fn costs(&Drift { iterations: [early, late], costs: [before, after], is_time }: &Drift) -> String {
    match is_time {
        true => {
            format!("instrumented, call {early} takes {} and call {late} takes {}", time(before), time(after))
        }
        false => format!("call {early} makes {before} loads and stores and call {late} makes {after}"),
    }
}
