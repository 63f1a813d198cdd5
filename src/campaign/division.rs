//! How a campaign is divided: resuming, shards, their merge, and Slurm.

use super::slurm::Array;
use super::{Scope, Shard, find_shards};
use crate::config::Words;
use crate::failure::{Failure, Result};
use crate::store;
use crate::subject::Subject;
use serde::de::IgnoredAny;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

const USUAL_TASKS: usize = 8;
/// Slurm's usual `MaxArraySize` allows no more.
const MOST_TASKS: usize = 1000;

/// The flags that resume a campaign, or divide it into shards.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Campaign")]
pub struct Division {
    /// Keep the results of the last campaign, finished or not, and do the rest
    #[arg(long)]
    resume: bool,
    /// Do only part I of N, and keep it under errflow-shards in --out
    #[arg(long, value_name = "I/N", conflicts_with_all = ["merge", "slurm"], allow_hyphen_values = true)]
    shard: Option<Shard>,
    /// Join the shards of this same command that are in these folders [default: --out]
    #[arg(long, value_name = "DIR", num_args = 0.., conflicts_with = "slurm")]
    merge: Option<Vec<PathBuf>>,
    /// Run the shards as a Slurm job array, wait for them and join them
    #[arg(long)]
    slurm: bool,
    #[command(flatten)]
    cluster: Cluster,
    /// Makes this a task of the job array.
    #[arg(long, hide = true)]
    task: Option<Shard>,
}

/// How a campaign runs on Slurm. The flags override the `[slurm]` table.
#[derive(Default, clap::Args, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    /// How many tasks the job array has [default: 8]
    #[arg(long, value_name = "N", requires = "slurm")]
    tasks: Option<NonZeroU16>,
    /// Options for sbatch, such as "--partition=short --time=30"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "slurm")]
    sbatch: Option<Words>,
}

impl Division {
    pub fn is_asked_for(&self) -> bool {
        self.resume || self.slurm || self.shard.is_some() || self.merge.is_some()
    }

    /// A task of a job array has only to store its results.
    pub fn is_task(&self) -> bool {
        self.task.is_some()
    }

    /// Where this run's results go.
    pub fn folder(&self, analysis: &str, out: &Path) -> PathBuf {
        self.task.or(self.shard).map_or(out.into(), |shard| shard.folder(out, analysis))
    }

    /// With Slurm, this first runs the job array. `jobs` is the number of cores that the user asked for.
    pub fn scope(
        &self,
        analysis: &str,
        subject: &Subject,
        jobs: Option<NonZeroUsize>,
        out: &Path,
    ) -> Result<Scope> {
        let (folder, shard) = (self.folder(analysis, out), self.task.or(self.shard));
        let merged = match &self.merge {
            _ if shard.is_some() => Vec::new(),
            _ if self.slurm => self.run_array(analysis, jobs, subject, out)?,
            Some(places) if places.is_empty() => shards_in(&[out.into()], analysis)?,
            Some(places) => shards_in(places, analysis)?,
            None => Vec::new(),
        };
        Ok(Scope { folder, resumes: self.resume || self.is_task(), shard, merged })
    }

    /// Gives the shards' folders.
    fn run_array(
        &self,
        analysis: &str,
        jobs: Option<NonZeroUsize>,
        subject: &Subject,
        out: &Path,
    ) -> Result<Vec<PathBuf>> {
        let written: Cluster = subject.config.table("slurm")?;
        let tasks = self.cluster.tasks.or(written.tasks).map_or(USUAL_TASKS, |tasks| tasks.get().into());
        if tasks > MOST_TASKS {
            return Err(Failure::usage(format!("{tasks} tasks are too many for one job array"))
                .help(format!("choose up to {MOST_TASKS}, and give each more cores with --jobs")));
        }
        let words =
            [written.sbatch, self.cluster.sbatch.clone()].into_iter().flatten().flat_map(|words| words.0);
        let options = jobs.map(|jobs| format!("--cpus-per-task={jobs}")).into_iter().chain(words);
        let folder = store::shards_folder(out).join(format!("slurm-{analysis}"));
        let array = Array::new(&folder, tasks, options.collect())?;
        let folders: Vec<_> =
            (1..=tasks).map(|number| Shard { number, of: tasks }.folder(out, analysis)).collect();
        // Tasks always resume, for the sake of those that are lost.
        for folder in folders.iter().filter(|_| !self.resume) {
            store::discard(folder)?;
        }
        let arguments: Vec<_> = std::env::args_os().skip(1).collect();
        let has_arrived = |task: usize| {
            matches!(store::load::<IgnoredAny, IgnoredAny>(&folders[task - 1], analysis), Ok(Some(_)))
        };
        array.run(&arguments, has_arrived)?;
        Ok(folders)
    }
}

fn shards_in(places: &[PathBuf], analysis: &str) -> Result<Vec<PathBuf>> {
    let find = |place: &PathBuf| match find_shards(place, analysis)? {
        none if none.is_empty() => {
            Err(Failure::usage(format!("{} has no shard of `{analysis}`", place.display()))
                .help("name the folders that the runs with --shard had as --out"))
        }
        found => Ok(found),
    };
    Ok(places.iter().map(find).collect::<Result<Vec<_>>>()?.concat())
}
