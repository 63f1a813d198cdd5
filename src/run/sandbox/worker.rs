//! errflow's end of the line to one supervisor.

use super::bubblewrap;
use crate::failure::{Failure, OrCannot, Result};
use crate::run::protocol::{Request, SUPERVISE, Setup, View};
use crate::run::{interrupt, processes};
use serde::{Serialize, de::DeserializeOwned};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::{net::UnixStream, process::CommandExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs};

/// How often a wait for the supervisor looks out for Ctrl-C.
const TICK: Duration = Duration::from_millis(50);
const LOG: &str = "supervisor.log";

/// A running supervisor, and the socket to it.
pub struct Worker {
    process: Child,
    line: BufReader<UnixStream>,
    /// Leads to the stdin and stdout of a resident task.
    pub resident_line: UnixStream,
    /// Its own part of the scratch folder.
    pub home: PathBuf,
    pub view: View,
    /// Whether a task may have written to the view.
    pub is_used: bool,
    /// Whether it may be in the middle of a request.
    pub is_broken: bool,
    /// Where errflow sees its `/`.
    window: Option<PathBuf>,
}

impl Worker {
    pub fn start(home: PathBuf, mut words: Vec<OsString>, has_overlays: bool, setup: &Setup) -> Result<Self> {
        if !words.is_empty() {
            words.extend(bubblewrap::conclusion(has_overlays.then_some(&home)));
        }
        let errflow = env::current_exe().or_cannot("find", "the errflow program")?;
        words.extend([errflow.into(), SUPERVISE.into(), home.join("variables").into()]);
        log::debug!("starting {}", crate::logging::command(&words));
        let start = || -> io::Result<_> {
            let ((line, stdin), (resident_line, stdout)) = (UnixStream::pair()?, UnixStream::pair()?);
            line.set_read_timeout(Some(TICK))?;
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout));
            // In a group of its own, it outlives a kill of errflow's group, and can end the tasks.
            Ok((
                command.stderr(fs::File::create(home.join(LOG))?).process_group(0).spawn()?,
                line,
                resident_line,
            ))
        };
        let (process, line, resident_line) = start().or_cannot("start", &words[0])?;
        let (line, view) = (BufReader::new(line), View::default());
        let mut worker =
            Self { process, line, resident_line, home, view, is_used: false, is_broken: false, window: None };
        worker.ask::<()>(setup).map(|()| worker)
    }

    pub fn tell(&mut self, request: &impl Serialize) {
        self.is_broken = true;
        let line = serde_json::to_string(request).unwrap_or_default() + "\n";
        // If the supervisor has gone, reading its answer says so.
        let _ = self.line.get_mut().write_all(line.as_bytes());
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T> {
        interrupt::check()?;
        self.tell(request);
        let mut line = Vec::new();
        while self
            .line
            .read_until(b'\n', &mut line)
            .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        {
            interrupt::check()?;
        }
        interrupt::check()?;
        let answer: Result<T> = serde_json::from_slice(&line).map_err(|_| {
            let said = fs::read_to_string(self.home.join(LOG)).unwrap_or_default();
            Failure::usage(said.lines().next().unwrap_or("the sandbox's supervisor was killed"))
        })?;
        self.is_broken = false;
        answer
    }

    pub fn enter(&mut self, view: View) -> Result<()> {
        if view != self.view || self.is_used {
            self.ask::<()>(&Request::Enter(view.clone())).inspect_err(|_| self.is_broken = true)?;
            (self.view, self.is_used) = (view, false);
        }
        Ok(())
    }

    /// The supervisor is bubblewrap's only child.
    pub fn window(&mut self) -> PathBuf {
        let find = || {
            let supervisor = processes::descendants(self.process.id() as i32, |_| false)
                .first()
                .map(|process| process.pid);
            format!("/proc/{}/root", supervisor.unwrap_or(0)).into()
        };
        self.window.get_or_insert_with(find).clone()
    }

    /// The supervisor then kills what is running, and exits.
    pub fn hang_up(&self) {
        let _ = self.line.get_ref().shutdown(std::net::Shutdown::Both);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.hang_up();
        let _ = self.process.wait();
    }
}
