//! Turns SIGINT, SIGTERM and SIGHUP into a flag, so that errflow cleans up before it exits.

use crate::failure::{Failure, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Call this before making anything that must be cleaned up. Until then a signal ends errflow at once.
pub fn watch() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let status = procfs::process::Process::myself().and_then(|process| process.status());
        let under_nohup = status.is_ok_and(|status| status.sigign & (1 << (SIGHUP - 1)) != 0);
        for signal in [SIGINT, SIGTERM].into_iter().chain((!under_nohup).then_some(SIGHUP)) {
            // Without the handler the signal still ends errflow, only less tidily.
            let _ = signal_hook::flag::register(signal, Arc::clone(&REQUESTED));
        }
        // A write beyond `ulimit -f` then fails with an error that can be explained.
        let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    });
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

pub fn check() -> Result<()> {
    if requested() { Err(Failure::interrupted()) } else { Ok(()) }
}
