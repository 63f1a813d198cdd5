//! A run on its way into the folder of results.

use super::{BUILD_LOG, FORMAT, Header, INPUTS, MANIFEST, Manifest, ORIGIN, OUTPUTS, RUN, SOURCES, STALE};
use super::{check_format, keep_log, link_tree};
use crate::failure::{Failure, OrCannot, Result};
use rustix::fs::{CWD, RenameFlags};
use serde::{Serialize, de::IgnoredAny};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, time::SystemTime};

/// The files among a run's outputs, from that folder.
fn output_names(run: &Path) -> Vec<String> {
    let (outputs, mut names) = (run.join(OUTPUTS), Vec::new());
    for entry in walkdir::WalkDir::new(&outputs).sort_by_file_name().into_iter().flatten() {
        let name = entry.path().strip_prefix(&outputs).ok().filter(|_| !entry.file_type().is_dir());
        names.extend(name.map(|name| name.to_string_lossy().into_owned()));
    }
    names
}

/// Something at the place of a run that errflow did not write.
fn stranger(folder: &Path, run: &Path) -> Option<PathBuf> {
    let entry = run.symlink_metadata().ok()?;
    let header = fs::read(run.join(RUN))
        .ok()
        .and_then(|text| serde_json::from_slice::<Header<IgnoredAny>>(&text).ok());
    let Some(header) = header.filter(|_| entry.is_dir() && folder.join(MANIFEST).exists()) else {
        return Some(run.into());
    };
    let is_ours = |name: &str| {
        let is_worker = name
            .strip_prefix("worker-")
            .and_then(|rest| rest.strip_suffix(".jsonl"))
            .is_some_and(|number| number.parse::<u32>().is_ok());
        [RUN, SOURCES, ORIGIN, STALE, INPUTS, OUTPUTS].contains(&name)
            || is_worker
            || name.starts_with(".errflow-")
    };
    let beside = run.read_dir().ok()?.flatten().find(|entry| !is_ours(&entry.file_name().to_string_lossy()));
    let within = || {
        let known: std::collections::HashSet<_> = header.outputs?.into_iter().collect();
        output_names(run)
            .into_iter()
            .find(|name| !known.contains(name))
            .map(|name| run.join(OUTPUTS).join(name))
    };
    beside.map(|entry| entry.path()).or_else(within)
}

fn check_place(folder: &Path, run: &Path) -> Result<()> {
    stranger(folder, run).map_or(Ok(()), |path| {
        Err(Failure::usage(format!("{} is in the way, and errflow did not write it", path.display()))
            .help("move it, or choose another folder with --out"))
    })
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
        check_place(folder, &destination)?;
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
        if !folder.join(MANIFEST).exists() {
            draft.write(MANIFEST, [Manifest { format: FORMAT }])?;
            fs::rename(draft.staging.path().join(MANIFEST), folder.join(MANIFEST))
                .or_cannot("write to", folder)?;
        }
        let _ = fs::remove_file(folder.join(BUILD_LOG));
        Ok(draft)
    }

    fn write(&self, name: &str, lines: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, &line).or_cannot("write to", &self.folder)?;
            text.push(b'\n');
        }
        // After a power cut, a file that was renamed into place must not be empty.
        let write = |mut file: fs::File| file.write_all(&text).and_then(|()| file.sync_data());
        fs::File::create(self.staging.path().join(name)).and_then(write).or_cannot("write to", &self.folder)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps the files that a program wrote in one run.
    pub fn keep_outputs(&self, name: &str, from: &Path) -> Result<()> {
        link_tree(from, &self.staging.path().join(OUTPUTS).join(name))
    }

    /// Keeps the list of what a campaign read, for the next one to resume by.
    pub(super) fn keep_inputs(&self, list: &Path) -> Result<()> {
        fs::copy(list, self.staging.path().join(INPUTS)).map(drop).or_cannot("write to", &self.folder)
    }

    /// Saves the whole output of a failed build, and says where.
    pub fn keep_log(&self, failure: Failure) -> Failure {
        keep_log(&self.folder, failure)
    }

    pub fn commit(self, summary: &impl Serialize, results: &[impl Serialize]) -> Result<()> {
        self.write("worker-0.jsonl", results)?;
        let (count, outputs) = (Some(results.len()), Some(output_names(self.staging.path())));
        self.write(RUN, [Header { started: self.started, summary, results: count, outputs }])?;
        check_place(&self.folder, &self.destination)?;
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
