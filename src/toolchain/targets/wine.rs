//! Starts a Wine of errflow's own, which shares nothing with the user's.
//!
//! A new prefix takes seconds and 700 MB, so one is kept in the cache as a template. Each supervisor
//! copies its registry and links its drive, and gets a server that sees the files as its tasks do.

use crate::failure::{Failure, OrCannot, Result};
use crate::run::sandbox::{Access, Lease, Sandbox};
use crate::run::scratch::{self, Scratch};
use crate::run::{Ending, Limits, Task};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// The folder of a supervisor's prefix.
pub const SERVICE: &str = "wine";

const REGISTRY: [&str; 4] = ["system.reg", "user.reg", "userdef.reg", ".update-timestamp"];

fn variables(prefix: &Path, scratch: &Path) -> Vec<(OsString, OsString)> {
    // No offers to install Mono or Gecko, no entries in the user's menus, no debugger and no windows.
    let fixed = [
        ("WINEDEBUG", "-all"),
        ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="),
        ("WINEARCH", "win64"),
        ("DISPLAY", ""),
    ];
    let folders =
        [("WINEPREFIX", prefix), ("TMPDIR", scratch)].map(|(name, path)| (name.into(), path.into()));
    folders.into_iter().chain(fixed.map(|(name, value)| (name.into(), value.into()))).collect()
}

/// Runs a script, and returns what it printed. What it leaves running stays.
fn call(lease: &mut Lease, script: &str, prefix: &Path, scratch: &Path) -> Result<String> {
    let log = scratch.join("wine.log");
    let _ = fs::remove_file(&log);
    let mut task =
        Task::new(["/bin/sh", "-ec", script].map(Into::into).into(), scratch, [&log; 2], Limits::default());
    // The server opens a program's files for it, so it is watched too.
    (task.variables, task.starts_service, task.is_watched) = (variables(prefix, scratch), true, true);
    task.set("HOME", scratch);
    let ending = lease.run(&task)?.ending;
    let printed = String::from_utf8_lossy(&fs::read(&log).or_cannot("read", &log)?).trim().to_owned();
    match ending {
        Ending::Exited(0) => Ok(printed),
        _ => Err(Failure::subject(format!("Wine {}: {printed}", ending.describe(&task.limits)))),
    }
}

/// Returns the variables for a run. The first call for a supervisor starts a Wine, which ends with that.
pub fn serve(lease: &mut Lease, template: &Path) -> Result<Vec<(OsString, OsString)>> {
    let home = lease.home();
    let prefix = home.join(SERVICE);
    if !prefix.exists() {
        let clone = || {
            fs::create_dir_all(prefix.join("dosdevices"))?;
            REGISTRY
                .iter()
                .try_for_each(|file| fs::copy(template.join(file), prefix.join(file)).map(drop))?;
            // Programs write their temporary files among the users' folders, and only read the rest.
            for entry in
                walkdir::WalkDir::new(template.join("drive_c")).sort_by_file_name().into_iter().filter_entry(
                    |entry| entry.depth() < 2 || entry.path().starts_with(template.join("drive_c/users")),
                )
            {
                let entry = entry?;
                let copy = prefix.join(entry.path().strip_prefix(template).unwrap_or(entry.path()));
                let is_writable =
                    entry.depth() == 0 || entry.path().starts_with(template.join("drive_c/users"));
                if is_writable { fs::create_dir(copy) } else { symlink(entry.path(), copy) }?;
            }
            symlink("../drive_c", prefix.join("dosdevices/c:"))?;
            symlink("/", prefix.join("dosdevices/z:"))
        };
        clone().or_cannot("copy", template)?;
        // Wine's services start with the first program, and would otherwise inherit its files.
        call(lease, "wineserver -p; wine cmd /c exit", &prefix, &home)?;
    }
    Ok(variables(&prefix, &home))
}

/// Making it runs nothing of the user's, and writes to the cache, so it needs no sandbox.
pub fn provide_template(cache: &Path) -> Result<PathBuf> {
    let sandbox = Sandbox::unconfined(Scratch::new(cache, false)?, cache)?;
    let (mut lease, scratch) = (sandbox.lease(Access::Read(sandbox.base()))?, sandbox.scratch.path());
    let version = call(&mut lease, "wine --version", &scratch.join(SERVICE), scratch)?;
    let home = cache.join(format!("wine-{:016x}", xxhash_rust::xxh3::xxh3_64(version.as_bytes())));
    let (template, ready) = (home.join("template"), home.join("ready"));
    let guard = fs::create_dir_all(&home)
        .and_then(|()| fs::File::create(home.join("lock")))
        .or_cannot("write to", &home)?;
    rustix::fs::flock(&guard, rustix::fs::FlockOperation::LockExclusive).or_cannot("lock", &home)?;
    if !ready.exists() {
        scratch::remove(&template);
        // The server writes the registry as it stops.
        call(&mut lease, "wine wineboot -i; wineserver -k; wineserver -w", &template, scratch)?;
        fs::write(&ready, "").or_cannot("write", &ready)?;
    }
    Ok(template)
}
