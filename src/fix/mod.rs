//! `errflow fix`: proposes a repair for each finding of another analysis, and offers those that are proven.
//!
//! It calls no analysis by name. It is given one, and reads that one's JSON document, for the original and for each patch.

mod portability;
mod presentation;
mod proposal;
mod results;
mod rounding;
mod source;

use crate::analysis::{Analysis, Context};
use crate::config::ConfigFile;
use crate::failure::Result;
use crate::report::Presentation;
use crate::store::{self, Draft};
use proposal::Sampler;
use results::{Outcome, Results};
use std::path::{Path, PathBuf};

pub const NAME: &str = "fix";
/// The name of the whole patch among the stored outputs.
pub const PATCH: &str = "repairs.patch";

/// The analysis whose findings are to be repaired, with its settings.
#[derive(Default, clap::Args)]
#[group(id = "fixing")]
pub struct Fixing<A: Analysis + clap::Args> {
    #[command(flatten)]
    pub analysis: A,
    #[arg(skip)]
    pub variants: Option<Variants<A>>,
}

/// Other settings that run a library on the same samples.
pub struct Variants<A> {
    /// Cheaper ones, for when its findings are not wanted.
    pub quick: A,
    /// Those with the most precise shadow, for when a sample's error is in dispute.
    pub precise: A,
}

impl<A: Analysis + clap::Args> Analysis for Fixing<A> {
    const NAME: &'static str = NAME;
    const NEEDS_FIXED_ADDRESSES: bool = A::NEEDS_FIXED_ADDRESSES;
    type Table = A::Table;
    type Document = presentation::Body<'static>;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        let draft = Draft::begin(&context.scope.folder, NAME)?;
        let examine = |patch| context.examine(&self.analysis, patch);
        let settings = self.variants.as_ref().map_or([&self.analysis; 2], |it| [&it.quick, &it.precise]);
        let [quickly, precisely] = settings.map(|settings| move |patch| context.examine(settings, patch));
        let sampler = Sampler { quickly: &quickly, precisely: &precisely };
        let outcome = match A::NAME {
            portability::ANALYSIS => portability::repair(context, &examine),
            _ => rounding::repair(context, &examine, self.is_for_library().then_some(sampler)),
        };
        let Outcome { summary, entries, patch } = outcome.map_err(|failure| draft.keep_log(failure))?;
        let folder = context.harness.new_folder()?;
        store::write_whole(&folder.join(PATCH), &patch.diff())?;
        draft.keep_outputs("", &folder)?;
        draft.commit(&summary, &entries)?;
        Ok(Box::new(Results::gather(summary, entries)))
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        let stored = store::load(folder, NAME)?;
        Ok(stored.map(|(header, entries)| Box::new(Results::gather(header.summary, entries)) as _))
    }

    fn is_for_library(&self) -> bool {
        self.analysis.is_for_library()
    }

    fn writable(config: &ConfigFile) -> Result<Vec<PathBuf>> {
        A::writable(config)
    }
}
