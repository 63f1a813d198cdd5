//! All the analyses in one folder of results, and the page that joins them.

use crate::analysis;
use crate::report::html::{self, Layer};
use crate::report::{self, Baseline, Presentation, Snapshot, Stopped};
use crate::store;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// Sources that were not stored, or have changed, are looked for under `root`.
pub fn layer(results: &dyn Presentation, folder: &Path, root: &Path, baseline: &Baseline) -> Layer {
    let (analysis, report, marks) = (results.analysis(), results.report(baseline), results.marks());
    let stored = store::sources::<Snapshot>(folder, analysis).unwrap_or_default();
    let written = store::last_written(folder, analysis).and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Layer {
        analysis,
        written: written.map(|time| time.as_secs()),
        snapshot: stored.complete(report.diagnostics.iter().chain(&marks), root),
        figures: results.figures(&store::outputs(folder, analysis)),
        report,
        marks,
    }
}

pub fn page(layers: &[Layer], root: &Path) -> String {
    let root = root.canonicalize().unwrap_or_default();
    html::render(&root.file_name().unwrap_or_default().to_string_lossy(), layers)
}

/// Keeps the sources of `fresh` results, and writes the page with those and all that is stored.
/// The results themselves are safe by now, so a failure here is only a warning.
pub fn publish(
    folder: &Path,
    root: &Path,
    fresh: &[&dyn Presentation],
    baseline: &Baseline,
) -> Option<PathBuf> {
    let (path, mut layers) = (folder.join(html::FILE_NAME), Vec::new());
    let mut write = || {
        for entry in analysis::with_results() {
            let analysis = entry.name;
            if let Some(results) = fresh.iter().find(|results| results.analysis() == analysis) {
                let fresh_layer = layer(*results, folder, root, baseline);
                if !fresh_layer.snapshot.is_empty() {
                    store::keep_sources(folder, analysis, &fresh_layer.snapshot)?;
                }
                layers.push(fresh_layer);
            } else if let Some(stored) = entry.latest(folder).transpose() {
                let stored = stored.unwrap_or_else(|failure| Box::new(Stopped { analysis, failure }));
                layers.push(layer(&*stored, folder, root, baseline));
            }
        }
        store::write_whole(&path, page(&layers, root).as_bytes())
    };
    write()
        .inspect_err(|failure| report::warn(&failure.notice("there is no HTML report")))
        .ok()
        .map(|()| path)
}

/// Like progress, it is only for someone who watches.
pub fn point_to(page: Option<&Path>) {
    if let Some(page) = page.filter(|_| std::io::stderr().is_terminal()) {
        let _ = writeln!(std::io::stderr(), "report: {}", report::printable(&page.to_string_lossy()));
    }
}
