//! A tool that is started once and forks for each job, as `runtime/mutate/compiler.c` makes it.

use super::{Lease, worker::Worker};
use crate::run::{Ending, Task, interrupt};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(50);

/// A tool that stays loaded. It ends when dropped, or when errflow does.
pub struct Resident(Worker);

impl Resident {
    /// It keeps the lease's supervisor for itself.
    pub fn start(lease: Lease, task: &Task) -> io::Result<Self> {
        let worker = lease.give_away(&Task { is_resident: true, ..task.clone() });
        worker.resident_line.set_read_timeout(Some(TICK)).map(|()| Self(worker))
    }

    /// After an error it is of no more use.
    pub fn run(
        &mut self,
        words: &[OsString],
        folder: &Path,
        log: &Path,
        limit: Duration,
    ) -> io::Result<Ending> {
        log::info!("in {}: {}", folder.display(), crate::logging::command(words));
        let strings = [folder, log].map(Path::as_os_str).into_iter().chain(words.iter().map(|word| &**word));
        let request: Vec<_> =
            strings.map(OsStr::as_encoded_bytes).flat_map(|text| text.iter().chain(&[0])).copied().collect();
        self.0.resident_line.write_all(&[&(request.len() as u32).to_ne_bytes(), &request[..]].concat())?;
        // Counting ticks leaves out the time for which the job is suspended.
        let (mut waited, mut answer) = (Duration::ZERO, [0; 4]);
        while let Err(error) = self.0.resident_line.read_exact(&mut answer) {
            waited += TICK;
            let is_waiting = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted);
            if !is_waiting || interrupt::requested() || waited > limit {
                return Err(error);
            }
        }
        let status = ExitStatus::from_raw(i32::from_ne_bytes(answer));
        Ok(status.signal().map_or(Ending::Exited(status.code().unwrap_or(0)), Ending::Signalled))
    }
}
