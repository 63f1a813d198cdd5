//! The tables of a campaign's report. No I/O.

use super::scores::{self, Score};
use super::statistics::{Distribution, Rate, Statistics};
use super::wording::short;
use super::{figures, sheets};
use crate::mutate::mutant::{LeftOut, Summary};
use crate::mutate::results::Results;
use crate::mutate::source::omission::Omission;
use crate::mutate::survey::entropy::Flow;
use crate::report::{Table, count, name_of};

const BAR: f64 = 20.0;
/// A brief report has this many rows of each ranking.
const BRIEF_ROWS: usize = 8;

fn shares<K: serde::Serialize>(title: &str, counts: &std::collections::BTreeMap<K, usize>) -> Table {
    let total: usize = counts.values().sum();
    let row = |(key, &number): (&K, &usize)| {
        vec![name_of(key), format!("{number:>6}"), format!("{:>5.1}%", 100.0 * number as f64 / total as f64)]
    };
    Table { title: title.into(), rows: counts.iter().map(row).collect() }
}

fn propagation(statistics: &Statistics) -> Table {
    let rates = &statistics.failed_propagation;
    let row = |name: &str, rate: &Option<Rate>| {
        let Rate { count, of, rate, interval: [low, high] } = rate.as_ref()?;
        let figures = format!("{:.1}% ({:.1}% to {:.1}%)", 100.0 * rate, 100.0 * low, 100.0 * high);
        Some(vec![name.into(), format!("{count} of {of}"), figures])
    };
    let rows = [
        row("of all", &rates.of_all),
        row("of those not identical or unreached", &rates.of_non_equivalent),
        row("of those that infect", &rates.of_infected),
    ];
    Table { title: "Masked mutants, with 95% intervals:".into(), rows: rows.into_iter().flatten().collect() }
}

fn depths(statistics: &Statistics) -> Table {
    let groups = [&statistics.masked_depths, &statistics.propagated_depths];
    let bands = statistics.infections_by_band();
    let tallest = bands.iter().flat_map(|&(_, heights)| heights).fold(1.0, f64::max);
    // Adding zero turns the `-0.0` of an empty sum into `0.0`.
    let bar = |height: f64| {
        format!("{:>7.1} {}", height + 0.0, "#".repeat((height / tallest * BAR).ceil() as usize))
    };
    let row = |(name, [masked, propagated]): (String, [f64; 2])| vec![name, bar(masked), bar(propagated)];
    let quartiles = |group: &Distribution| {
        let Some([_, low, middle, high, _]) = group.quartiles else { return String::new() };
        format!("{low:.1}, {middle:.1}, {high:.1}")
    };
    let mut rows: Vec<_> = bands.into_iter().map(row).collect();
    if !rows.is_empty() {
        rows.insert(0, ["depth", " masked", " reach the output"].map(String::from).to_vec());
        rows.push(vec!["quartiles".into(), quartiles(groups[0]), quartiles(groups[1])]);
    }
    for test in &statistics.sign_tests {
        rows.push(vec![
            format!("beyond {}", test.deeper_than),
            format!("{:>7}", test.masked),
            format!("{:>7}  sign test p = {:.2}", test.propagated, test.p),
        ]);
    }
    Table { title: format!("{}:", figures::INFECTIONS), rows }
}

fn entropy(flows: &[Flow]) -> Table {
    let mut lossy: Vec<_> = flows.iter().filter(|flow| flow.loss() > 0.5).collect();
    lossy.sort_by(|one, other| other.loss().total_cmp(&one.loss()));
    let row = |flow: &&Flow| {
        let bound = if flow.is_saturated { "at least " } else { "" };
        let (bits_in, bits_out) = (flow.entropy_in.unwrap_or_default().0, flow.entropy_out.0);
        let model = flow.model.as_ref().map(|model| format!("; {} model {:.1}", model.name, model.entropy.0));
        let sample = format!("{} of {} sampled", flow.samples, count(flow.calls, "call"));
        let bits = format!("{bound}{bits_in:.1} bits in, {bits_out:.1} out");
        vec![short(&flow.function), bits, sample + &model.unwrap_or_default()]
    };
    let rows = lossy.iter().take(5).map(row).collect();
    Table { title: "Functions that lose the most information:".into(), rows }
}

fn scores(title: &str, scores: &[Score], most: usize) -> Table {
    let row = |Score { file, function, line, killed, survived, score, .. }: &Score| {
        let place = line.map_or(file.to_string(), |line| format!("{file}:{line}"));
        let name = function.map(|function| format!("{function} ({place})")).unwrap_or(place);
        Some(vec![
            name,
            format!("{:>5.1}%", (*score)?),
            format!("{killed:>5} killed"),
            format!("{survived:>5} survived"),
        ])
    };
    let mut rows: Vec<_> = scores.iter().filter_map(row).collect();
    let more = rows.drain(most.min(rows.len())..).count();
    rows.extend((more > 0).then(|| vec![format!("and {more} more")]));
    Table { title: format!("{title}:"), rows }
}

fn vanishing_points(results: &Results, most: usize) -> Table {
    let row = |point: &scores::VanishingPoint| {
        let mechanisms = point.mechanisms.iter().map(name_of).collect::<Vec<_>>().join(", ");
        vec![
            format!("{}:{}", point.file, point.line),
            format!("{:>4}", point.mutants),
            mechanisms,
            short(point.source.unwrap_or_default()),
        ]
    };
    let rows = scores::vanishing_points(&results.mutants).iter().take(most).map(row).collect();
    Table { title: "Lines where most faults vanish:".into(), rows }
}

/// Says how much of the code and of the tests the score speaks for.
fn scope(Results { summary, mutants }: &Results) -> Table {
    let Summary { population, tests, left_out, reused, .. } = summary;
    let drawn = population.map(|all| match summary.shard.is_none() && mutants.len() < all {
        true => format!("{all} exist, and {} were drawn; `--mutants all` takes all", mutants.len()),
        false => format!("{all} exist"),
    });
    let mut rows = Vec::from_iter(drawn.map(|text| vec!["mutants".into(), text]));
    let earlier = if *reused > 0 {
        format!("; {} needed no new run", count(*reused as u64, "mutant"))
    } else {
        String::new()
    };
    let runs = format!("{}, with {} on mutants{earlier}", tests.len(), count(summary.runs as u64, "run"));
    rows.extend((!tests.is_empty()).then(|| vec!["tests".into(), runs]));
    for LeftOut { reason, files, mutants } in left_out {
        let what = match &files[..] {
            [] => count(*mutants as u64, "mutant"),
            [_, _, _, _, ..] => format!("{} and {} more files", files[..2].join(", "), files.len() - 2),
            _ => files.join(", "),
        };
        rows.push(vec!["left out".into(), format!("{}: {what}", name_of(reason))]);
    }
    let is_by_default =
        left_out.iter().any(|part| !matches!(part.reason, Omission::Excluded | Omission::Ignored));
    rows.extend(
        is_by_default.then(|| vec![String::new(), "`--everything` leaves out only what you name".into()]),
    );
    Table { title: "Scope:".into(), rows }
}

/// Unless `is_whole`, rankings are cut short, and only `--paper` brings the published study's statistics.
pub fn all(results: &Results, statistics: &Statistics, is_whole: bool) -> Vec<Table> {
    let (most, mutants) = (if is_whole { usize::MAX } else { BRIEF_ROWS }, &results.mutants);
    let mut functions = scores::scores(mutants, true);
    functions.retain(|score| is_whole || score.survived > 0);
    let mut tables = vec![
        scores(sheets::BY_FILE, &scores::scores(mutants, false), most),
        scores(sheets::BY_FUNCTION, &functions, most),
        vanishing_points(results, most.min(2 * BRIEF_ROWS)),
        shares(&format!("{}:", figures::OUTCOMES), &statistics.outcomes),
    ];
    if is_whole || results.summary.paper {
        let mechanisms = shares("Where masked mutants vanish:", &statistics.mechanisms);
        tables.extend([
            mechanisms,
            propagation(statistics),
            depths(statistics),
            entropy(&results.summary.entropy),
        ]);
    }
    tables.retain(|_| mutants.len() > 1);
    tables.extend((mutants.len() != 1 || results.summary.population.is_some()).then(|| scope(results)));
    tables.retain(|table| !table.rows.is_empty());
    tables
}
