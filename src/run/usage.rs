//! What a process used, with its threads and the children that it waited for.

use procfs::{FromRead, process::Io};
use rustix::process::Pid;
use std::os::unix::process::ExitStatusExt;
use std::{fs::File, io, process::ExitStatus, time::Duration};

/// The time, memory and input and output that a process used.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    pub user: Duration,
    pub system: Duration,
    /// Resident bytes, of the largest process.
    pub peak_memory: u64,
    /// These two are zero if the kernel does not count them.
    pub reads: Traffic,
    pub writes: Traffic,
    /// Those executed outside the kernel, if they were asked for and the machine counts them.
    pub instructions: Option<u64>,
}

impl Usage {
    pub fn cpu(&self) -> Duration {
        self.user + self.system
    }
}

/// System calls, and the bytes that they moved.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
pub struct Traffic {
    pub calls: u64,
    pub bytes: u64,
}

/// The means to read a process's usage once it ends.
pub(super) struct Meter {
    process: Pid,
    /// Opened early, since only root may open it once the process has ended.
    counters: Option<File>,
}

impl Meter {
    pub fn attach(process: Pid) -> Self {
        Self { process, counters: File::open(format!("/proc/{}/io", process.as_raw_pid())).ok() }
    }

    /// Call this when the process has ended.
    pub fn reap(self) -> io::Result<(ExitStatus, Usage)> {
        let counters = self.counters.and_then(|file| Io::from_read(file).ok());
        // SAFETY: `rusage` holds only integers, for which zero is valid.
        let (mut status, mut used) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
        // SAFETY: both pointers are to live values of the types that `wait4` writes.
        if unsafe { libc::wait4(self.process.as_raw_pid(), &mut status, 0, &mut used) } < 0 {
            return Err(io::Error::last_os_error());
        }
        let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let usage = Usage {
            user: duration(used.ru_utime),
            system: duration(used.ru_stime),
            peak_memory: used.ru_maxrss as u64 * 1024,
            reads: counters.map(|io| Traffic { calls: io.syscr, bytes: io.rchar }).unwrap_or_default(),
            writes: counters.map(|io| Traffic { calls: io.syscw, bytes: io.wchar }).unwrap_or_default(),
            instructions: None,
        };
        Ok((ExitStatus::from_raw(status), usage))
    }
}
