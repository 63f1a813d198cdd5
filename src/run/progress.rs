//! A line on stderr that shows what errflow is waiting for, if stderr is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

/// A line that shows progress until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Without a label it shows nothing, for a step within a longer wait.
    pub fn start(label: &str, steps: usize) -> Self {
        (!label.is_empty()).then(|| log::debug!("begins {label}"));
        let template = match steps {
            0 | 1 => "{spinner} {msg} {elapsed}",
            _ => "{spinner} {msg} [{bar:30}] {pos}/{len} {elapsed}",
        };
        let style =
            ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ");
        let bar = if label.is_empty() { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        let bar = bar.with_style(style).with_message(label.to_owned());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, done: usize, label: String) {
        self.0.set_position(done as u64);
        self.0.set_message(label);
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}
