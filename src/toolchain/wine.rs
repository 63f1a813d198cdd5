//! Starts a Wine of errflow's own, which shares nothing with the user's.
//!
//! A new prefix takes seconds and 700 MB, so one is kept in the cache as a template. Each errflow
//! copies its registry and links its drive, and so gets a server that it may stop.

use super::support;
use crate::failure::{Failure, OrCannot, Result};
use crate::run::{self, Ending, Limits};
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::{fs, path::Path};

const REGISTRY: [&str; 4] = ["system.reg", "user.reg", "userdef.reg", ".update-timestamp"];

fn variables(prefix: &Path, scratch: &Path) -> Vec<(String, OsString)> {
    // No offers to install Mono or Gecko, no entries in the user's menus, no debugger and no windows.
    let fixed = [
        ("WINEDEBUG", "-all"),
        ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="),
        ("WINEARCH", "win64"),
        ("DISPLAY", ""),
    ];
    let own = [("WINEPREFIX", prefix), ("TMPDIR", scratch)].map(|(name, path)| (name.into(), path.into()));
    own.into_iter().chain(fixed.map(|(name, value)| (name.into(), value.into()))).collect()
}

/// Runs a script, and returns what it printed.
fn call(script: &str, prefix: &Path, scratch: &Path) -> Result<String> {
    let (mut command, log, limits) = (Command::new("/bin/sh"), scratch.join("wine.log"), Limits::default());
    let _ = fs::remove_file(&log);
    command.args(["-ec", script]).current_dir(scratch).stdin(Stdio::null()).env("HOME", scratch);
    command.envs(variables(prefix, scratch));
    let ending = run::execute(command, &limits, &log, &log)?.ending;
    let printed = String::from_utf8_lossy(&fs::read(&log).or_cannot("read", &log)?).trim().to_owned();
    match ending {
        Ending::Exited(0) => Ok(printed),
        _ => Err(Failure::subject(format!("Wine {}: {printed}", ending.describe(&limits)))),
    }
}

/// Returns the variables for a run. Wine stops with the scratch folder, or after two idle minutes.
pub fn start(scratch: &Path) -> Result<Vec<(String, OsString)>> {
    let prefix = scratch.join("prefix");
    let version = call("wine --version", &prefix, scratch)?;
    let name = format!("wine-{:016x}", xxhash_rust::xxh3::xxh3_64(version.as_bytes()));
    let template = support::provide_cached(&name, |home| provide_template(home, scratch))?;
    let clone = || {
        fs::create_dir_all(prefix.join("dosdevices"))?;
        REGISTRY.iter().try_for_each(|file| fs::copy(template.join(file), prefix.join(file)).map(drop))?;
        symlink(template.join("drive_c"), prefix.join("drive_c"))?;
        symlink("../drive_c", prefix.join("dosdevices/c:"))?;
        symlink("/", prefix.join("dosdevices/z:"))
    };
    clone().or_cannot("copy", &template)?;
    // Wine's services start with the first program, and would otherwise inherit its files.
    call("wineserver -p120; wine cmd /c exit", &prefix, scratch)?;
    Ok(variables(&prefix, scratch))
}

fn provide_template(home: &Path, scratch: &Path) -> Result<std::path::PathBuf> {
    let (template, ready) = (home.join("template"), home.join("ready"));
    let guard = fs::create_dir_all(home)
        .and_then(|()| fs::File::create(home.join("lock")))
        .or_cannot("write to", home)?;
    rustix::fs::flock(&guard, rustix::fs::FlockOperation::LockExclusive).or_cannot("lock", home)?;
    if !ready.exists() {
        let _ = fs::remove_dir_all(&template);
        // The server writes the registry as it stops.
        call("wine wineboot -i; wineserver -k; wineserver -w", &template, scratch)?;
        fs::write(&ready, "").or_cannot("write", &ready)?;
    }
    Ok(template)
}
