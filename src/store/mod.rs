//! The folder of results. It holds the latest run of each analysis:
//!
//! ```text
//! errflow-store.json      the format's version
//! ANALYSIS/run.json       when the run started, and its summary
//! ANALYSIS/worker-N.jsonl one result on each line
//! ANALYSIS/outputs/       what the program wrote
//! ANALYSIS/sources.json   the source files that the results name
//! errflow-shards/         a folder like this one for each shard
//! .errflow-unfinished-*/  a campaign that has not ended
//! ```

mod campaign;
mod scope;

pub use campaign::Campaign;
pub use scope::{Scope, Shard, find_shards, shards_folder};

use crate::failure::{Failure, OrCannot, Result};
use rustix::fs::{CWD, RenameFlags};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io, time::SystemTime};

/// Users keep these folders, so every earlier version must stay readable.
const FORMAT: u32 = 1;
const MANIFEST: &str = "errflow-store.json";
const RUN: &str = "run.json";
const SOURCES: &str = "sources.json";
const UNFINISHED: &str = ".errflow-unfinished-";
const BUILD_LOG: &str = "errflow-build.log";

pub const DEFAULT_FOLDER: &str = "errflow-out";
/// Tells a program that errflow built where to write.
pub const OUT_VARIABLE: &str = "ERRFLOW_OUT";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Header<S> {
    /// Nanoseconds since 1970.
    pub started: u64,
    pub summary: S,
}

/// Whether a folder holds results and, as far as its name or its entries show, nothing of the user's.
pub fn is_only_results(folder: &Path) -> bool {
    let is_ours = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().contains("errflow-") || entry.path().join(RUN).exists()
    };
    folder.ends_with(DEFAULT_FOLDER)
        || (folder.join(MANIFEST).exists() || shards_folder(folder).exists())
            && folder.read_dir().is_ok_and(|entries| entries.flatten().all(is_ours))
}

fn damaged(path: &Path, error: serde_json::Error) -> Failure {
    Failure::usage(format!("{} is damaged: {error}", path.display()))
        .help("remove the folder and run the analysis again")
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => serde_json::from_slice(&other.or_cannot("read", path)?)
            .map(Some)
            .map_err(|error| damaged(path, error)),
    }
}

pub fn check_format(folder: &Path) -> Result<()> {
    match read_json(&folder.join(MANIFEST))? {
        Some(Manifest { format }) if format > FORMAT => Err(Failure::usage(format!(
            "{} was written by a newer errflow, in format {format}",
            folder.display()
        ))
        .help("upgrade errflow, or choose another folder with --out")),
        _ => Ok(()),
    }
}

/// Files that are there already stay.
fn link_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let copy = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).or_cannot("create", &copy)?;
        } else if entry.file_type().is_file() && !copy.exists() && fs::hard_link(entry.path(), &copy).is_err()
        {
            fs::copy(entry.path(), &copy).or_cannot("write", &copy)?;
        }
    }
    Ok(())
}

fn keep_log(folder: &Path, mut failure: Failure) -> Failure {
    let path = folder.join(BUILD_LOG);
    if failure.log.take().is_some_and(|log| fs::write(&path, log).is_ok()) {
        failure.message += &format!("\nThe whole output is in {}", path.display());
    }
    failure
}

fn worker_file(run: &Path, worker: usize) -> PathBuf {
    run.join(format!("worker-{worker}.jsonl"))
}

fn parse_lines<R: DeserializeOwned>(text: &[u8], path: &Path) -> Result<Vec<R>> {
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    lines.map(|line| serde_json::from_slice(line).map_err(|error| damaged(path, error))).collect()
}

/// A run that is being written. The earlier one stays whole until [`Self::commit`].
pub struct Draft {
    folder: PathBuf,
    destination: PathBuf,
    staging: tempfile::TempDir,
    started: u64,
}

impl Draft {
    /// Call this before the work, so that a folder that cannot be written costs no time.
    pub fn begin(folder: &Path, analysis: &str) -> Result<Self> {
        crate::run::interrupt::watch();
        fs::create_dir_all(folder).or_cannot("create", folder)?;
        check_format(folder)?;
        let destination = folder.join(analysis);
        if destination.symlink_metadata().is_ok()
            && !(destination.join(RUN).exists() && folder.join(MANIFEST).exists())
        {
            return Err(Failure::usage(format!(
                "{} is in the way, and errflow did not write it",
                destination.display()
            ))
            .help("choose another folder with --out"));
        }
        let mut staging = tempfile::Builder::new();
        let staging = staging
            .prefix(".errflow-draft-")
            .permissions(fs::Permissions::from_mode(0o777))
            .tempdir_in(folder);
        let draft = Self {
            folder: folder.into(),
            destination,
            staging: staging.or_cannot("write to", folder)?,
            started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64),
        };
        draft.write(MANIFEST, [Manifest { format: FORMAT }])?;
        fs::rename(draft.staging.path().join(MANIFEST), folder.join(MANIFEST))
            .or_cannot("write to", folder)?;
        let _ = fs::remove_file(folder.join(BUILD_LOG));
        Ok(draft)
    }

    fn write(&self, name: &str, lines: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, &line).or_cannot("write to", &self.folder)?;
            text.push(b'\n');
        }
        fs::write(self.staging.path().join(name), text).or_cannot("write to", &self.folder)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps the files that a program wrote in one run.
    pub fn keep_outputs(&self, name: &str, from: &Path) -> Result<()> {
        link_tree(from, &self.staging.path().join("outputs").join(name))
    }

    /// Saves the whole output of a failed build, and says where.
    pub fn keep_log(&self, failure: Failure) -> Failure {
        keep_log(&self.folder, failure)
    }

    pub fn commit(self, summary: &impl Serialize, results: &[impl Serialize]) -> Result<()> {
        self.write("worker-0.jsonl", results)?;
        self.write(RUN, [Header { started: self.started, summary }])?;
        // Dropping `staging` then removes the earlier run. Not every file system can exchange.
        if rustix::fs::renameat_with(CWD, self.staging.path(), CWD, &self.destination, RenameFlags::EXCHANGE)
            .is_err()
        {
            let earlier = tempfile::Builder::new()
                .prefix(".errflow-old-")
                .tempdir_in(&self.folder)
                .or_cannot("write to", &self.folder)?;
            let _ = fs::rename(&self.destination, earlier.path());
            fs::rename(self.staging.path(), &self.destination).or_cannot("write", &self.destination)?;
        }
        Ok(())
    }
}

/// The latest run of an analysis, if there is one.
pub fn load<S: DeserializeOwned, R: DeserializeOwned>(
    folder: &Path,
    analysis: &str,
) -> Result<Option<(Header<S>, Vec<R>)>> {
    check_format(folder)?;
    let folder = folder.join(analysis);
    let Some(header) = read_json(&folder.join(RUN))? else { return Ok(None) };
    let mut results = Vec::new();
    let workers = (0..).map(|worker| (worker, worker_file(&folder, worker)));
    for (_, path) in workers.take_while(|(worker, path)| *worker == 0 || path.exists()) {
        results.extend(parse_lines(&fs::read(&path).or_cannot("read", &path)?, &path)?);
    }
    Ok(Some((header, results)))
}

/// Removes a folder of results, unless a newer errflow or anything else wrote it.
pub fn discard(folder: &Path) -> Result<()> {
    check_format(folder)?;
    if folder.join(MANIFEST).exists() {
        fs::remove_dir_all(folder).or_cannot("remove", folder)
    } else {
        Ok(())
    }
}

/// Where the latest run of an analysis keeps what its programs wrote.
pub fn outputs(folder: &Path, analysis: &str) -> PathBuf {
    folder.join(analysis).join("outputs")
}

/// Readers see the old file or the new one, and never a part.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut builder = tempfile::Builder::new();
    let builder = builder.prefix(".errflow-part-").permissions(fs::Permissions::from_mode(0o666));
    let mut part = builder.tempfile_in(path.with_file_name(".")).or_cannot("write", path)?;
    io::Write::write_all(&mut part, bytes)
        .and_then(|()| Ok(part.persist(path).map(drop)?))
        .or_cannot("write", path)
}

pub fn keep_sources(folder: &Path, analysis: &str, sources: &impl Serialize) -> Result<()> {
    let path = folder.join(analysis).join(SOURCES);
    write_whole(&path, &serde_json::to_vec(sources).or_cannot("write", &path)?)
}

pub fn sources<S: DeserializeOwned + Default>(folder: &Path, analysis: &str) -> Result<S> {
    Ok(read_json(&folder.join(analysis).join(SOURCES))?.unwrap_or_default())
}

/// When an analysis last left results, itself or through a program that was built for it.
pub fn last_written(folder: &Path, analysis: &str) -> Option<SystemTime> {
    let places = [folder.join(analysis).join(RUN), folder.join(format!("{analysis}-records"))];
    places.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max()
}
