//! Where the `log` macros go: warnings to stderr, commands there too with `--verbose`, and everything
//! to the debug log.

use crate::run::lock;
use crate::{report, secrets};
use log::{Level, LevelFilter, Metadata, Record};
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

struct Logger {
    is_verbose: bool,
    started: Instant,
    file: Mutex<Option<File>>,
}

static LOGGER: OnceLock<Logger> = OnceLock::new();

pub fn start(is_verbose: bool) {
    let logger =
        LOGGER.get_or_init(|| Logger { is_verbose, started: Instant::now(), file: Mutex::default() });
    if log::set_logger(logger).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

/// Opens the debug log, unless an earlier analysis of this command has.
pub fn write_to(open: impl FnOnce() -> Option<File>) {
    if let Some(mut file) = LOGGER.get().map(|logger| lock(&logger.file)).filter(|file| file.is_none()) {
        *file = open();
    }
}

/// A command as a shell would read it.
pub fn command(words: &[OsString]) -> String {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default()
}

impl log::Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let text = report::printable(&secrets::mask(&record.args().to_string()));
        match record.level() {
            Level::Error | Level::Warn => report::warn(&text),
            Level::Info if self.is_verbose => _ = writeln!(std::io::stderr(), "errflow: {text}"),
            _ => {}
        }
        if let Some(file) = &mut *lock(&self.file) {
            let _ =
                file.write_all(format!("{:9.3} {text}\n", self.started.elapsed().as_secs_f64()).as_bytes());
        }
    }

    fn flush(&self) {}
}
