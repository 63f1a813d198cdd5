//! What a process may use, and how it ended.

use procfs::Current;
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub const MEBIBYTE: u64 = 1 << 20;

/// The most that a task may use.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    /// Resident bytes, of all its processes. Shadow memory rules out a limit on address space.
    pub memory: u64,
    /// Bytes on stdout and stderr together.
    pub output: u64,
    /// Bytes in any one file.
    pub file_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(300),
            memory: procfs::Meminfo::current().map_or(u64::MAX, |memory| memory.mem_total / 10 * 8),
            output: 256 * MEBIBYTE,
            file_size: 16384 * MEBIBYTE,
        }
    }
}

/// A time limit as users write it.
pub fn seconds(count: f64) -> Result<Duration, String> {
    let duration = Duration::try_from_secs_f64(count.min(1e9)).ok().filter(|_| count > 0.0);
    duration.ok_or_else(|| "expected a positive number of seconds".into())
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    OutOfMemory,
    TooMuchOutput,
}

impl Ending {
    /// What the process did, as the rest of a sentence.
    pub fn describe(self, limits: &Limits) -> String {
        let name = |signal| signal_hook::low_level::signal_name(signal);
        let raise = |what: &str, bytes: u64, key: &str| {
            format!(
                "{what} {} MiB; raise `{key}` under [limits] in errflow.toml if it needs more",
                bytes / MEBIBYTE
            )
        };
        match self {
            Self::Signalled(signal_hook::consts::SIGXFSZ) => raise(
                "wrote a file that is too large for `ulimit -f` or for the limit of",
                limits.file_size,
                "file_size",
            ),
            Self::Signalled(signal) => {
                format!("was killed by {}", name(signal).map_or(format!("signal {signal}"), String::from))
            }
            Self::Exited(code) => match name(code - 128) {
                Some(signal) => format!("exited with status {code}, which is how a shell reports {signal}"),
                None => format!("exited with status {code}"),
            },
            Self::TimedOut => format!("reached its time limit of {} s", limits.time.as_secs_f64()),
            Self::OutOfMemory => raise("used more memory than", limits.memory, "memory"),
            Self::TooMuchOutput => raise("printed more than the output limit of", limits.output, "output"),
        }
    }
}
