//! Turns assessments into advice that names the user's source.

use super::assessment::{Assessment, Ground};
use super::study::Judged;
use crate::approx::abi::Sink;
use crate::approx::recording::table::{Nature, Place, SiteId, Table};
use crate::approx::recording::tape::Flow;
use crate::approx::results::{Advice, Data, Share, Spot, Variable};
use crate::report::Real;
use crate::subject::Program;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

const FOLDED: &str = "it could not be tried, since the compiler folds this constant; remove its `const`";
const UNSEEN: &str = "a forked child reads it, and errflow does not follow it there";
const UNTRIED: &str = "it was not tried, for lack of a steady output or of a way to disturb it";
const OUT_OF_TIME: &str = "it was not tried, since the time for trials ran out";

/// Puts assessments into words, and finds their positions in a program's source.
pub struct Wording<'a, 'b> {
    program: &'b Program<'a>,
}

pub fn percent(share: f64) -> String {
    if share.is_finite() { format!("{}%", Real(100.0 * share).to_digits(2)) } else { "inf".into() }
}

impl<'a, 'b> Wording<'a, 'b> {
    pub fn new(program: &'b Program<'a>) -> Self {
        Self { program }
    }

    fn spot(&self, file: &Path, line: u32, column: u32) -> Spot {
        let lines = self.program.source_lines(file);
        let source = lines.get((line as usize).wrapping_sub(1)).map(|text| text.chars().take(400).collect());
        Spot { file: self.program.relative(file), line, column, source }
    }

    pub fn place(&self, place: &Place) -> Spot {
        let spot = self.spot(&place.file, place.line, 0);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let name = place.name.split(|c| !is_word(c)).next().unwrap_or_default();
        let stands_alone = |text: &str, at: usize| {
            !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
        };
        let at = spot
            .source
            .as_ref()
            .and_then(|text| text.match_indices(name).map(|(at, _)| at).find(|&at| stands_alone(text, at)));
        Spot { column: at.map_or(0, |at| at as u32 + 1), ..spot }
    }

    pub fn site(&self, table: &Table, site: SiteId) -> Spot {
        let site = table.site(site);
        self.spot(table.files.get(site.file).map_or("".as_ref(), PathBuf::as_path), site.line, site.column)
    }

    /// A site's file and line, such as `solve.c:12`.
    pub fn position(&self, table: &Table, site: SiteId) -> String {
        let spot = self.site(table, site);
        format!("{}:{}", spot.file, spot.line)
    }

    /// `error` says what was tried, as in "an error of 0.1%".
    pub fn advice(&self, assessment: &Assessment, table: &Table, error: &str) -> Advice {
        let (gain, probe) = (assessment.gain.unwrap_or(0.0), assessment.probe);
        let moves = || match gain {
            0.0 => format!("{error} does not change the output"),
            f64::INFINITY => format!("{error} moves an output that was zero, or makes one infinite or NaN"),
            _ if gain * probe > 1.0 => {
                format!("{error} swamps the output: the gain is {}", Real(gain).to_digits(2))
            }
            _ => format!("{error} moves the output by {}", percent(gain * probe)),
        };
        let used_at = if let Ground::Flows(flow) = assessment.ground { Some(flow.site) } else { None };
        let flows = |what: &str, site| format!("it {what} at {}", self.position(table, site));
        let (ground, reason) = match &assessment.ground {
            Ground::Unread => ("unread", "nothing reads it".into()),
            Ground::Gain => ("small-gain", moves()),
            Ground::Together(count) => {
                ("small-gain", format!("{}, in it and {} more at once", moves(), count - 1))
            }
            Ground::AsFloat => ("as-float", "as a float it keeps the output within the tolerance".into()),
            Ground::Unseen => ("unseen", UNSEEN.into()),
            Ground::Inputs { is_approximable } => (
                "by-inputs",
                match (is_approximable, assessment.gain) {
                    (true, _) => {
                        "there is no output, but it carries an input's error and steers nothing".into()
                    }
                    (false, Some(_)) => {
                        format!("an input's error grows {} times on its way to it", Real(gain).to_digits(2))
                    }
                    (false, None) => "there is no output, and no input's error reaches it".into(),
                },
            ),
            Ground::LargeGain => ("large-gain", moves()),
            Ground::Breaks(problem) => ("breaks", format!("with {error} the program {problem}")),
            &Ground::Flows(Flow { sink: Sink::Size, site }) => ("size", flows("flows into a size", site)),
            &Ground::Flows(Flow { sink: Sink::LoopExit | Sink::Convergence, site }) => {
                ("loop-exit", flows("decides a loop's exit", site))
            }
            &Ground::Flows(Flow { sink: Sink::Case, site }) => ("case", flows("selects a case", site)),
            Ground::Flows(flow) => ("address", flows("flows into an address", flow.site)),
            Ground::Pointer => ("pointer", "it holds an address".into()),
            Ground::Folded => ("untried", FOLDED.into()),
            Ground::Untried => ("untried", UNTRIED.into()),
            Ground::OutOfTime => ("untried", OUT_OF_TIME.into()),
            Ground::Bookkeeping => ("bookkeeping", "it assigns nothing that tolerates error".into()),
        };
        Advice {
            verdict: assessment.is_approximable().into(),
            ground: ground.into(),
            reason,
            gain: assessment.gain.map(Real),
            used_at: used_at.map(|site| self.site(table, site)),
        }
    }

    fn advice_on(&self, judged: &Judged) -> Advice {
        let size = if judged.place.is_real() { percent(judged.assessment.probe) } else { "one step".into() };
        self.advice(&judged.assessment, judged.table, &format!("an error of {size}"))
    }

    /// What a pointer leads to, the worst first.
    pub fn data(&self, all: &[&Judged]) -> Option<Data> {
        Some(Data {
            advice: self.advice_on(all.first()?),
            variables: all.iter().map(|judged| judged.place.full_name()).collect(),
        })
    }

    pub fn variable(&self, judged: &Judged) -> Variable {
        let Place { function, name, nature, .. } = judged.place;
        let holds = match nature {
            Nature::Pointer => "pointer",
            _ if judged.place.is_real() => "real",
            _ => "integer",
        };
        Variable {
            function: function.clone(),
            name: name.clone(),
            spot: self.place(judged.place),
            holds: holds.into(),
            advice: self.advice_on(judged),
            data: None,
            share: Share::default(),
            refuted: None,
        }
    }
}

/// What is reported of a variable, with the place and the assessment that it was made from.
pub struct Entry<'a, T> {
    pub place: &'a Place,
    pub assessment: &'a Assessment,
    pub shown: T,
}

/// Puts each struct before its fields, with the verdict of the worst of them. `whole` makes the struct's
/// entry from that field's entry and the struct's name.
pub fn with_structs<'a, T: Clone>(entries: &[Entry<'a, T>], whole: impl Fn(&T, &str) -> T) -> Vec<T> {
    let owner = |place: &'a Place| Some((place.whole.as_deref()?, &place.function, &place.file, place.line));
    let mut worst = HashMap::new();
    for field in entries.iter().filter(|entry| entry.place.whole.is_some()) {
        let known = worst.entry(owner(field.place)).or_insert(field);
        if field.assessment.is_worse_than(known.assessment) {
            *known = field;
        }
    }
    let each = |entry: &Entry<'a, T>| {
        let field = worst.remove(&owner(entry.place)).zip(entry.place.whole.as_deref());
        field.map(|(field, name)| whole(&field.shown, name)).into_iter().chain([entry.shown.clone()])
    };
    entries.iter().flat_map(each).collect()
}

/// A library's matrix has one name for its elements and for its sizes. This keeps only the worst of
/// such integers, under a name that tells it from the reals.
pub fn set_integers_apart(entries: Vec<Entry<Variable>>) -> Vec<Entry<Variable>> {
    let identity =
        |place: &Place| (place.file.clone(), place.line, place.function.clone(), place.name.clone());
    let reals = entries.iter().filter(|entry| entry.shown.holds == "real");
    let reals: HashSet<_> = reals.map(|entry| identity(entry.place)).collect();
    let (mut kept, mut positions) = (Vec::<Entry<_>>::new(), HashMap::new());
    for mut entry in entries {
        if entry.shown.holds == "integer" && reals.contains(&identity(entry.place)) {
            entry.shown.name += " (integers)";
            let position = *positions.entry(identity(entry.place)).or_insert(kept.len());
            if let Some(earlier) = kept.get_mut(position) {
                if entry.assessment.is_worse_than(earlier.assessment) {
                    *earlier = entry;
                }
                continue;
            }
        }
        kept.push(entry);
    }
    kept
}
