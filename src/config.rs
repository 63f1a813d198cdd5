//! `errflow.toml`.

use crate::failure::{Failure, OrCannot, Result, did_you_mean};
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::{fs, io, time::Duration};
use toml::Spanned;
use toml::de::{DeTable, ValueDeserializer};

pub const CONFIG_NAME: &str = "errflow.toml";

/// The tables that are read with [`ConfigFile::table`]. All else is [`Settings`].
const TABLES: [&str; 8] = ["float", "judge", "target", "matrix", "bench", "mutate", "approx", "slurm"];

/// The text of the file, from which the core and each analysis read their own parts.
pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

/// The top-level keys of `errflow.toml`, which say how to build and run the subject.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub sources: Vec<PathBuf>,
    pub cflags: Words,
    pub ldflags: Words,
    pub build: Option<String>,
    pub run: Option<String>,
    pub outputs: Vec<PathBuf>,
    pub args: Words,
    pub stdin: Option<PathBuf>,
    pub inputs: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub expect_exit: u8,
    pub dataset: Vec<DatasetSettings>,
    pub limits: LimitSettings,
}

impl Settings {
    pub fn with_limits(self, limits: LimitSettings) -> Self {
        Self { limits, ..self }
    }
}

/// One `[[dataset]]` table: the input of one run.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DatasetSettings {
    pub name: String,
    pub args: Option<Words>,
    pub stdin: Option<PathBuf>,
    #[serde(default)]
    pub inputs: Vec<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub expect_exit: Option<u8>,
}

/// The limits on what a run may use. Sizes are in MiB.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    pub timeout: Option<Seconds>,
    pub build_timeout: Option<Seconds>,
    pub memory: Option<NonZeroU32>,
    pub output: Option<NonZeroU32>,
    pub file_size: Option<NonZeroU32>,
}

/// A length of time, written as a number of seconds.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(count: f64) -> std::result::Result<Self, String> {
        crate::run::seconds(count).map(Self)
    }
}

/// A list of words, or one string that is split as a shell would.
#[derive(Clone, Debug, Default)]
pub struct Words(pub Vec<String>);

impl std::str::FromStr for Words {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        shlex::split(text).map(Self).ok_or("a quote is not closed")
    }
}

impl JsonSchema for Words {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "A list of words, or one string that is split as a shell would.",
            "type": ["string", "integer", "array"],
            "items": {"type": ["string", "integer"]},
        })
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let word = |value| match value {
            toml::Value::String(word) => Ok(word),
            toml::Value::Integer(number) => Ok(number.to_string()),
            _ => Err(D::Error::custom("expected a string; put quotes around each word")),
        };
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(words) => {
                words.into_iter().map(word).collect::<std::result::Result<_, _>>().map(Self)
            }
            other => word(other)?.parse().map_err(D::Error::custom),
        }
    }
}

impl ConfigFile {
    /// A folder without the file has default settings.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = crate::paths::normalise(&folder.join(CONFIG_NAME));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Vec::new(),
            other => other.or_cannot("read", &path)?,
        };
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => {
                Ok(Self { text: text.trim_start_matches('\u{feff}').into(), path })
            }
            _ => {
                Err(Failure::usage(format!("{} is not UTF-8 text", path.display())).help("save it as UTF-8"))
            }
        }
    }

    pub fn imagine(folder: &Path, text: &str) -> Self {
        Self { path: folder.join(CONFIG_NAME), text: text.into() }
    }

    /// Where the file is, or would be.
    pub fn folder(&self) -> PathBuf {
        Path::new(".").join(self.path.with_file_name(""))
    }

    pub fn has_table(&self, name: &str) -> bool {
        DeTable::parse(&self.text).is_ok_and(|root| root.get_ref().contains_key(name))
    }

    /// One that the file lacks has its defaults.
    pub fn table<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let read = |mut root: Spanned<DeTable>| {
            let table = root.get_mut().remove(name);
            table.map_or_else(|| Ok(T::default()), |table| T::deserialize(ValueDeserializer::from(table)))
        };
        DeTable::parse(&self.text).and_then(read).map_err(|error| self.failure(&error, &[]))
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut root = DeTable::parse(&self.text).map_err(|error| self.failure(&error, &[]))?;
        TABLES.iter().for_each(|name| _ = root.get_mut().remove(*name));
        let keys: Vec<_> = root.get_ref().keys().map(Spanned::span).collect();
        Settings::deserialize(toml::de::Deserializer::from(root)).map_err(|error| {
            let is_at_top = error.span().is_some_and(|span| keys.contains(&span));
            self.failure(&error, if is_at_top { &TABLES } else { &[] })
        })
    }

    /// `also_known` are names that would have been right there, beside those that the error lists.
    fn failure(&self, error: &toml::de::Error, also_known: &[&str]) -> Failure {
        let (before, after) =
            self.text.split_at_checked(error.span().map_or(0, |span| span.start)).unwrap_or_default();
        let start = before.rsplit('\n').next().unwrap_or_default();
        let more = also_known.iter().filter(|_| error.message().starts_with("unknown field"));
        let message = more.fold(error.message().to_owned(), |all, name| format!("{all}, `{name}`"));
        let failure = Failure::usage(format!(
            "{}:{}:{}: {message}\n    {start}{}",
            self.path.display(),
            before.matches('\n').count() + 1,
            start.chars().count() + 1,
            after.lines().next().unwrap_or_default()
        ));
        failure.help(suggestion(&message).unwrap_or("docs/subjects.md describes every key".into()))
    }
}

/// Serde's message quotes the unknown name, and then the known ones.
fn suggestion(message: &str) -> Option<String> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let typed = quoted.next()?.to_lowercase();
    did_you_mean(&typed, quoted)
}
