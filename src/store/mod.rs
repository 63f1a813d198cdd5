//! The folder of results. It holds the latest run of each analysis:
//!
//! ```text
//! errflow-store.json      the format's version
//! ANALYSIS/run.json       when the run started, and its summary
//! ANALYSIS/worker-N.jsonl one result on each line
//! ANALYSIS/outputs/       what the program wrote
//! ANALYSIS/sources.json   the source files that the results name
//! ANALYSIS/origin.json    where the subject was, and the flags that described it
//! ANALYSIS/inputs.jsonl   the files that a campaign read
//! ANALYSIS/stale.json     why a later run failed
//! errflow-shards/         a folder like this one for each shard
//! .errflow-unfinished-*/  a campaign that has not ended
//! ```

mod draft;
mod journal;

pub use draft::Draft;
pub use journal::{Earlier, Journal};

use crate::failure::{Failure, OrCannot, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io, time::SystemTime};

/// Users keep these folders, so every earlier version must stay readable.
const FORMAT: u32 = 1;
const MANIFEST: &str = "errflow-store.json";
const RUN: &str = "run.json";
const SOURCES: &str = "sources.json";
const ORIGIN: &str = "origin.json";
const INPUTS: &str = "inputs.jsonl";
const OUTPUTS: &str = "outputs";
const STALE: &str = "stale.json";
const SHARDS: &str = "errflow-shards";
const DEBUG_LOG: &str = "errflow-debug.log";
const UNFINISHED: &str = ".errflow-unfinished-";
const BUILD_LOG: &str = "errflow-build.log";

pub const DEFAULT_FOLDER: &str = "errflow-out";
/// Tells a program that errflow built where to write.
pub const OUT_VARIABLE: &str = "ERRFLOW_OUT";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
}

/// What is stored of a run as a whole, apart from its list of results.
#[derive(Serialize, Deserialize)]
pub struct Header<S> {
    /// Nanoseconds since 1970.
    pub started: u64,
    pub summary: S,
    /// How many there are, and the names of the outputs. The first release wrote neither.
    results: Option<usize>,
    outputs: Option<Vec<String>>,
}

pub fn is_store(folder: &Path) -> bool {
    folder.join(MANIFEST).exists()
}

/// Within a folder of results, it holds a folder of results for each shard.
pub fn shards_folder(out: &Path) -> PathBuf {
    out.join(SHARDS)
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

fn damaged(path: &Path, error: impl std::fmt::Display) -> Failure {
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

/// Files that are there already stay. The values of the environment do not get in.
fn link_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let copy = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).or_cannot("create", &copy)?;
        } else if entry.file_type().is_file() && !copy.exists() {
            match crate::secrets::masked_file(entry.path()).or_cannot("read", entry.path())? {
                Some(masked) => fs::write(&copy, masked),
                None => {
                    fs::hard_link(entry.path(), &copy).or_else(|_| fs::copy(entry.path(), &copy).map(drop))
                }
            }
            .or_cannot("write", &copy)?;
        }
    }
    Ok(())
}

fn keep_log(folder: &Path, mut failure: Failure) -> Failure {
    let path = folder.join(BUILD_LOG);
    let masked = failure.log.take().map(|log| crate::secrets::mask(&String::from_utf8_lossy(&log)));
    if masked.is_some_and(|log| fs::write(&path, log).is_ok()) {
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

/// The latest run of an analysis, if there is one.
pub fn load<S: DeserializeOwned, R: DeserializeOwned>(
    folder: &Path,
    analysis: &str,
) -> Result<Option<(Header<S>, Vec<R>)>> {
    check_format(folder)?;
    let folder = folder.join(analysis);
    let Some(header) = read_json::<Header<S>>(&folder.join(RUN))? else { return Ok(None) };
    let mut results = Vec::new();
    let workers = (0..).map(|worker| (worker, worker_file(&folder, worker)));
    for (_, path) in workers.take_while(|(worker, path)| *worker == 0 || path.exists()) {
        results.extend(parse_lines(&fs::read(&path).or_cannot("read", &path)?, &path)?);
    }
    match header.results {
        Some(count) if count != results.len() => Err(damaged(
            &worker_file(&folder, 0),
            format!("it has {} of the run's {count} results", results.len()),
        )),
        // Sources are kept only for results that name them.
        None if results.is_empty() && folder.join(SOURCES).exists() => {
            Err(damaged(&worker_file(&folder, 0), "it is empty"))
        }
        _ => Ok(Some((header, results))),
    }
}

/// Notes that the stored run, if there is one, is from before one that failed.
pub fn mark_stale(folder: &Path, analysis: &str, failure: &Failure) {
    let (run, reason) = (folder.join(analysis), failure.message.lines().next().unwrap_or_default());
    let is_ours = check_format(folder).is_ok()
        && matches!(read_json::<Header<serde::de::IgnoredAny>>(&run.join(RUN)), Ok(Some(_)));
    if is_ours {
        let _ = write_whole(&run.join(STALE), serde_json::json!(reason).to_string().as_bytes());
    }
}

/// Why the run after the stored one failed, if one did.
pub fn staleness(folder: &Path, analysis: &str) -> Result<Option<String>> {
    let path = folder.join(analysis).join(STALE);
    let is_latest = path.metadata().and_then(|file| file.modified()).ok() >= last_written(folder, analysis);
    Ok(read_json(&path)?.filter(|_| is_latest))
}

/// Starts the debug log anew.
pub fn debug_log(folder: &Path) -> Option<fs::File> {
    let path = folder.join(DEBUG_LOG);
    let _ = fs::remove_file(&path);
    fs::File::options().create(true).append(true).open(path).ok()
}

/// Removes a folder of results, unless a newer errflow or anything else wrote it.
pub fn discard(folder: &Path) -> Result<()> {
    check_format(folder)?;
    if is_store(folder) { fs::remove_dir_all(folder).or_cannot("remove", folder) } else { Ok(()) }
}

/// Where the latest run of an analysis keeps what its programs wrote.
pub fn outputs(folder: &Path, analysis: &str) -> PathBuf {
    folder.join(analysis).join(OUTPUTS)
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

pub fn keep_origin(folder: &Path, analysis: &str, origin: &impl Serialize) -> Result<()> {
    let path = folder.join(analysis).join(ORIGIN);
    write_whole(&path, &serde_json::to_vec(origin).or_cannot("write", &path)?)
}

pub fn origin<O: DeserializeOwned>(folder: &Path, analysis: &str) -> Result<Option<O>> {
    read_json(&folder.join(analysis).join(ORIGIN))
}

/// When the latest run started. Unlike a file's time, that survives a copy of the folder.
pub fn started(folder: &Path, analysis: &str) -> Option<SystemTime> {
    let (path, written) = (folder.join(analysis).join(RUN), last_written(folder, analysis));
    let header = read_json::<Header<serde::de::IgnoredAny>>(&path).ok().flatten();
    let is_latest = path.metadata().and_then(|file| file.modified()).ok() == written;
    let start = |header: Header<_>| SystemTime::UNIX_EPOCH + std::time::Duration::from_nanos(header.started);
    header.filter(|_| is_latest).map(start).or(written)
}

/// When an analysis last left results, itself or through a program that was built for it.
pub fn last_written(folder: &Path, analysis: &str) -> Option<SystemTime> {
    let places = [folder.join(analysis).join(RUN), folder.join(format!("{analysis}-records"))];
    places.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max()
}
