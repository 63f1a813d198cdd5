//! All the analyses in one folder of results, and the page that joins them.

use super::origin::Origin;
use crate::analysis;
use crate::report::html;
use crate::report::{self, Baseline, Layer, Presentation, Snapshot, Stopped};
use crate::store;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

/// Gives the subject's folder. Results that do not say where it is are taken to be of the current one.
pub fn root(folder: &Path, analysis: &str) -> PathBuf {
    let stored = Origin::stored(folder, analysis).ok().flatten().and_then(|origin| origin.root(folder));
    stored.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
}

/// Sources that were not stored, or have changed, are looked for under `root`.
pub fn layer(results: &dyn Presentation, folder: &Path, root: &Path, baseline: &Baseline) -> Layer {
    let (analysis, report, marks) = (results.analysis(), results.report(baseline), results.marks());
    let stored = store::sources::<Snapshot>(folder, analysis).unwrap_or_default();
    Layer {
        analysis,
        root: root.canonicalize().unwrap_or_default(),
        started: store::started(folder, analysis),
        flags: Origin::stored(folder, analysis).ok().flatten().map(|origin| origin.flags),
        snapshot: stored.complete(report.diagnostics.iter().chain(&marks), root),
        figures: results.figures(&store::outputs(folder, analysis)),
        report,
        marks,
    }
}

/// Keeps the sources and the origin of `fresh` results, and writes the page with those and all that is stored.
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
                if !results.has_stopped() {
                    store::keep_origin(folder, analysis, &Origin::of_this_command(analysis, root, folder))?;
                }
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
        store::write_whole(&path, html::render(&layers).as_bytes())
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
