//! Keeps each test's verdict on each mutant in the cache, for as long as neither of them changes.
//!
//! `kept` keeps the build and its survey, and `narrowing` finds the tests that a change can concern.

mod code;
mod inputs;
pub mod kept;
pub mod narrowing;
mod touched;

use super::building::builder::{self, MutantBuilder};
use super::building::listing;
use super::building::placement::Trial;
use super::mutant::{Masking, Suggestion};
use super::source::outline::{Outline, UnitId};
use super::survey::reach::Survey;
use super::testing::suite::{Suite, TestId};
use super::testing::tester::Verdict;
use crate::failure::Result;
use crate::paths::normalise;
use crate::run::{Memo, pool};
use crate::syntax::tokens::next_token;
use crate::toolchain::cache::{Cache, Entry, Key};
use crate::toolchain::{Unit, is_system};
use code::Graph;
use inputs::Inputs;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// What the tests that have run say of one mutant.
pub type Verdicts = BTreeMap<TestId, Verdict>;

/// What tracing found out about a mutant that ran and survived.
#[derive(Clone, Serialize, Deserialize)]
pub struct Insight {
    /// There is none if the trace shows that it does not infect.
    pub masking: Option<Masking>,
    pub suggestion: Option<Suggestion>,
    /// The files whose lines it names.
    pub files: Vec<String>,
}

/// The results of earlier campaigns that still hold.
pub struct Memory<'a> {
    builder: &'a MutantBuilder<'a>,
    cache: &'a Cache,
    /// It stands for all that every result depends on.
    key: Key,
    /// Each test's code and inputs. A test that is absent is always run.
    fingerprints: BTreeMap<TestId, String>,
    contexts: Memo<PathBuf, Key>,
    contents: Memo<PathBuf, u64>,
}

/// Gives what a file has outside its functions, without comments and white space.
fn skeleton(outline: &Outline) -> Vec<u8> {
    let (mut kept, mut at) = (Vec::new(), next_token(&outline.text, 0));
    let ends: BTreeMap<_, _> = outline.functions.iter().map(|(_, range)| (range.start, range.end)).collect();
    while at < outline.text.len() {
        let end = ends.get(&at).copied().filter(|&end| end > at);
        kept.extend(end.is_none().then_some(outline.text[at]));
        at = next_token(&outline.text, end.unwrap_or(at + 1));
    }
    kept
}

impl<'a> Memory<'a> {
    /// It is `None` if nothing can be reused. `settings` stands for those that a verdict depends on.
    pub fn open(
        builder: &'a MutantBuilder<'a>,
        suite: &Suite,
        survey: &Survey,
        settings: &str,
    ) -> Result<Option<Self>> {
        let (harness, inputs) = (builder.harness, Inputs::new(builder.base));
        let own = Key::of_errflow().map(|key| key.with(inputs.of_build().name()).with(settings));
        // What a run compiles for itself is not seen.
        let is_known = !builder.base.builds_when_run()
            && !survey.tests.is_empty()
            && builder.base.unrepeatable_files().is_empty();
        let Some((cache, key)) = harness.cache().zip(own).filter(|_| is_known) else { return Ok(None) };
        let (fingerprints, contexts, contents) = Default::default();
        let mut memory = Self { builder, cache, key, fingerprints, contexts, contents };
        let graph = memory.graph()?;
        let tests = Vec::from_iter(&survey.tests);
        let fingerprints =
            pool::map("comparing with earlier campaigns", builder.jobs(), &tests, |&(&id, reach)| {
                let test = &suite.tests[id];
                let executed = reach
                    .executed
                    .iter()
                    .map(|&id| (survey.definitions[id].unit, &*survey.definitions[id].symbol));
                let code = graph.digest(executed, !test.is_group).filter(|_| reach.is_complete);
                Ok(code.zip(inputs.of_test(test)).map(|(code, key)| (id, key.with(code.to_string()).name())))
            })?;
        memory.fingerprints = fingerprints.into_iter().flatten().collect();
        Ok(Some(memory))
    }

    fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        serde_json::from_slice(&self.cache.get(&key)?.product).ok()
    }

    fn put(&self, key: Key, value: &impl Serialize) {
        self.cache
            .put(&key, &Entry { product: serde_json::to_vec(value).unwrap_or_default(), ..Entry::default() });
    }

    fn content(&self, path: &Path) -> u64 {
        self.contents.get(path.into(), || xxh3_64(&self.builder.base.read(path).unwrap_or_default()))
    }

    /// The object stands for what the machine's headers and the clock have made of a unit.
    fn listing_key(&self, unit: &Unit) -> Option<Key> {
        let key = Key::of_errflow()?.with("listing").with_all(&unit.command("-c", "".as_ref()));
        let inputs = unit.inputs()?.into_iter().filter(|input| !is_system(input));
        let key = inputs.fold(key, |key, input| key.with(self.content(&input).to_string()));
        Some(key.with_bytes(&std::fs::read(&unit.object).ok()?))
    }

    fn graph(&self) -> Result<Graph> {
        let (builder, mut graph) = (self.builder, Graph::default());
        let units = Vec::from_iter(builder.all_units());
        let read = |&unit: &UnitId| {
            let key = self.listing_key(builder.unit(unit));
            if let Some(items) = key.and_then(|key| self.get(key)) {
                return Ok(items);
            }
            let items = listing::items(&builder::read_bitcode(&builder.plain_bitcode(unit)?)?.text());
            key.into_iter().for_each(|key| self.put(key, &items));
            Ok(items)
        };
        for (&unit, items) in units.iter().zip(pool::map("reading the code", builder.jobs(), &units, read)?) {
            // The listing shows what all other flags did.
            let steers_back_end = |word: &&std::ffi::OsString| {
                matches!(word.as_encoded_bytes(), [b'-', b'O' | b'm' | b'f', ..])
                    && !word.as_encoded_bytes().contains(&b'/')
            };
            let flags =
                builder.unit(unit).words.iter().filter(steers_back_end).fold(Key::default(), Key::with);
            let flags = flags.with_program(builder.unit(unit).words[0].as_ref()).unwrap_or(flags);
            graph.add(unit, xxh3_64(flags.name().as_bytes()), items);
        }
        Ok(graph)
    }

    /// Hashes the flags, macros and declarations that give an edit its meaning, even if the original
    /// code does not show a change in them.
    fn context(&self, outline: &Outline) -> Key {
        self.contexts.get(outline.path.clone(), || {
            let key = self.key.with(&outline.name).with_bytes(&skeleton(outline));
            let units = outline.units.iter().map(|&unit| self.builder.unit(unit));
            let Some(unit) = units.min_by_key(|unit| normalise(&unit.path()) != outline.path) else {
                return key;
            };
            let macros = unit.words.iter().filter(|word| word.as_encoded_bytes().starts_with(b"-D"));
            let is_header = |path: &&PathBuf| {
                !is_system(path) && **path != outline.path && **path != normalise(&unit.path())
            };
            unit.inputs().iter().flatten().filter(is_header).fold(
                macros.fold(key, Key::with),
                |key, header| {
                    // Only a header's macros can change a value and leave no trace.
                    let text = self.builder.base.read(header).unwrap_or_default();
                    let is_value = |line: &&[u8]| {
                        !line.trim_ascii_end().ends_with(b");") && !line.trim_ascii().is_empty()
                    };
                    match self
                        .builder
                        .sources
                        .iter()
                        .find(|other| other.path == *header && !other.functions.is_empty())
                    {
                        Some(other) => key.with_bytes(&skeleton(other)),
                        None => text
                            .split(|&byte| byte == b'\n')
                            .filter(|line| is_value(line) || line.contains(&b'=') || line.contains(&b'#'))
                            .fold(key, Key::with_bytes),
                    }
                },
            )
        })
    }

    /// Knows a mutant by its function's text and its place in that, so that it may move.
    fn identity(&self, Trial { edit, .. }: &Trial) -> Key {
        let outline = &self.builder.sources[edit.file];
        let around = outline.function_around(edit.range.start).cloned().unwrap_or(0..outline.text.len());
        let place = format!("{} {}", edit.range.start - around.start, edit.range.len());
        self.context(outline).with_bytes(&outline.text[around]).with(place).with(&edit.replacement)
    }

    pub fn verdicts(&self, trial: &Trial, tests: &[TestId]) -> Verdicts {
        let known: BTreeMap<String, Verdict> = self.get(self.identity(trial)).unwrap_or_default();
        tests
            .iter()
            .filter_map(|test| Some((*test, known.get(self.fingerprints.get(test)?)?.clone())))
            .collect()
    }

    pub fn keep_verdicts(&self, trial: &Trial, verdicts: &Verdicts) {
        let known =
            verdicts.iter().filter_map(|(test, verdict)| Some((self.fingerprints.get(test)?, verdict)));
        self.put(self.identity(trial), &known.collect::<BTreeMap<_, _>>());
    }

    fn insight_key(&self, trial: &Trial, tests: &[TestId]) -> Option<Key> {
        tests.iter().try_fold(self.identity(trial).with("insight"), |key, test| {
            Some(key.with(self.fingerprints.get(test)?))
        })
    }

    fn contents(&self, insight: &Insight) -> Vec<u64> {
        insight.files.iter().map(|name| self.content(&self.builder.base.tree().join(name))).collect()
    }

    pub fn insight(&self, trial: &Trial, tests: &[TestId]) -> Option<Insight> {
        let (insight, contents): (Insight, Vec<u64>) = self.get(self.insight_key(trial, tests)?)?;
        (contents == self.contents(&insight)).then_some(insight)
    }

    pub fn keep_insight(&self, trial: &Trial, tests: &[TestId], insight: &Insight) {
        self.insight_key(trial, tests)
            .into_iter()
            .for_each(|key| self.put(key, &(insight, self.contents(insight))));
    }
}

#[cfg(test)]
mod tests {
    use super::skeleton;
    use crate::mutate::source::walk::tests::outline;

    #[test]
    fn a_new_function_or_comment_leaves_the_skeleton_and_a_macro_does_not() {
        let [old, more, other] =
            ["#define N 1\n", "#define N 1\n/* New. */\nint g(void) { return 2; }\n", "#define N 2\n"]
                .map(|start| skeleton(&outline(&format!("{start}int f(void) {{ return N > 0; }}"))));
        assert!(old == more && old != other);
    }
}
