//! How the experiments of one analysis are made.

use crate::float::choices::Arithmetic;
use crate::float::settings::Suppression;
use crate::judge::Judge;

/// A method holds the settings that all experiments share.
#[derive(Clone)]
pub struct Method<'a> {
    pub judge: &'a Judge,
    /// That of each job's first run.
    pub arithmetic: Arithmetic,
    /// Whether to make disturbed runs also where nothing is in doubt.
    pub always_disturbs: bool,
    /// How many disturbed runs to make.
    pub runs: u32,
    pub seed: u64,
    /// `None` for each type's default.
    pub threshold: Option<f64>,
    pub seeks_causes: bool,
    /// The fast-math flags that the analysed builds lack.
    pub fast_math: Option<String>,
    pub suppressions: &'a [Suppression],
}
