//! A tool that is started once and forks for each job, as `runtime/mutate/compiler.c` makes it.

use super::{Ending, interrupt};
use rustix::process::{Pid, Signal, kill_process_group};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);

/// It ends when dropped, or when errflow does.
pub struct Resident {
    process: Child,
    line: UnixStream,
}

impl Resident {
    pub fn start(mut command: Command, preloaded: &Path) -> io::Result<Self> {
        let (line, theirs) = UnixStream::pair()?;
        line.set_read_timeout(Some(TICK))?;
        command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs)).stderr(Stdio::null());
        Ok(Self { process: command.env("LD_PRELOAD", preloaded).process_group(0).spawn()?, line })
    }

    /// After an error it is of no more use.
    pub fn run(
        &mut self,
        words: &[OsString],
        folder: &Path,
        log: &Path,
        limit: Duration,
    ) -> io::Result<Ending> {
        let strings = [folder, log].map(Path::as_os_str).into_iter().chain(words.iter().map(|word| &**word));
        let request: Vec<_> =
            strings.map(OsStr::as_encoded_bytes).flat_map(|own| own.iter().chain(&[0])).copied().collect();
        self.line.write_all(&[&(request.len() as u32).to_ne_bytes(), &request[..]].concat())?;
        let (began, mut answer) = (Instant::now(), [0; 4]);
        while let Err(error) = self.line.read_exact(&mut answer) {
            if error.kind() != io::ErrorKind::WouldBlock || interrupt::requested() || began.elapsed() > limit
            {
                return Err(error);
            }
        }
        let status = ExitStatus::from_raw(i32::from_ne_bytes(answer));
        Ok(status.signal().map_or(Ending::Exited(status.code().unwrap_or(0)), Ending::Signalled))
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}
