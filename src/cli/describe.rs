//! `errflow schema`, `completions` and `manuals`: errflow described for other programs.

use super::{Command, check, diff};
use crate::analysis::{self, ANALYSES};
use crate::campaign::Cluster;
use crate::config::Settings;
use crate::failure::{OrCannot, Result};
use crate::judge;
use crate::report::{self, Stopped};
use crate::toolchain::targets::Target;
use clap::CommandFactory;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use std::{collections::BTreeMap, fs, path::Path};

/// The JSON Schemas that `errflow schema` can print.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Schema {
    /// What --json prints
    Results,
    /// errflow.toml
    Config,
}

fn results() -> Value {
    let mut generator = SchemaSettings::draft07().for_serialize().into_generator();
    let documents = analysis::with_results().map(|entry| entry.schema).chain([
        diff::schema,
        check::schema,
        Stopped::schema,
    ]);
    let documents: Vec<_> = documents.map(|schema| schema(&mut generator)).collect();
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "The results of errflow",
        "description": "Later releases may add fields.",
        "oneOf": documents,
        "definitions": generator.take_definitions(true),
    })
}

fn config() -> Value {
    let mut generator = SchemaSettings::draft07().into_generator();
    let mut tables =
        Vec::from(ANALYSES.map(|analysis| (analysis.name, (analysis.table_schema)(&mut generator))));
    tables.extend([
        ("judge", generator.subschema_for::<judge::Options>()),
        ("target", generator.subschema_for::<BTreeMap<String, Target>>()),
        ("slurm", generator.subschema_for::<Cluster>()),
    ]);
    let mut schema = generator.into_root_schema_for::<Settings>().to_value();
    schema["title"] = crate::config::CONFIG_NAME.into();
    tables.into_iter().for_each(|(name, table)| schema["properties"][name] = table.to_value());
    schema
}

pub fn schema(which: Schema) -> Result<u8> {
    report::print_json(&match which {
        Schema::Results => results(),
        Schema::Config => config(),
    })
    .map(|()| 0)
}

pub fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "errflow", &mut script);
    report::print_exactly(&script).map(|()| 0)
}

pub fn manuals(folder: &Path) -> Result<u8> {
    let write = |()| clap_mangen::generate_to(Command::command(), folder);
    fs::create_dir_all(folder).and_then(write).or_cannot("write to", folder).map(|()| 0)
}
