//! Learns the operands that formulas really have, from a run of the subject with probes in its text.

use crate::failure::{OrCannot, Result};
use crate::fix::rounding::lifting::{Evaluation, Site};
use crate::fix::rounding::proof::Prover;
use crate::fix::source::Source;
use crate::patch::{Edit, Patch};
use crate::syntax::{Piece, Splice, Spliced};
use std::fs;
use std::os::unix::ffi::OsStrExt;

const RUNTIME: &str = include_str!("../../../../runtime/fix/probe.h");

/// The operands of each execution that was kept.
pub type Operands = Vec<Vec<f64>>;

/// Wraps a site, and within it each operand that must not be evaluated again.
fn splices(index: usize, site: &Site) -> Vec<Splice> {
    let (ty, mut inner, mut repeated) = (site.precision.name(), Vec::new(), String::new());
    for (column, leaf) in site.leaves.iter().enumerate() {
        let (call, range) = (format!("errflow_operand({index}, {column}, ({ty})("), leaf.node.range.clone());
        match leaf.evaluation {
            Evaluation::Any => repeated += &format!("{call}{})), ", leaf.text),
            _ => inner.push(Splice {
                pieces: vec![
                    Piece::text(format!("(({ty}){call}")),
                    Piece::Source(range.clone()),
                    Piece::text(")))"),
                ],
                range,
            }),
        }
    }
    let (opening, range) = (format!("(({ty})errflow_result({index}, ({repeated}"), site.root.range.clone());
    inner.insert(
        0,
        Splice {
            pieces: vec![Piece::text(opening), Piece::Source(range.clone()), Piece::text(")))")],
            range,
        },
    );
    inner
}

/// Gives the operands of each site, or why the probes cannot run.
pub fn operands(
    prover: &Prover,
    source: &Source,
    sites: &[&Site],
) -> Result<std::result::Result<Vec<Operands>, String>> {
    let file = prover.program.harness.new_folder()?.join("operands");
    fs::write(&file, "").or_cannot("write", &file)?;
    let width = sites.iter().map(|site| site.leaves.len()).max().unwrap_or(0) + 2;
    let path: String = file.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    let prelude = format!(
        "#define ERRFLOW_OPERANDS \"{path}\"\n#define ERRFLOW_FORMULAS {}\n#define ERRFLOW_WIDTH {width}\n{RUNTIME}",
        sites.len()
    );
    let splices: Vec<_> = sites.iter().enumerate().flat_map(|(index, site)| splices(index, site)).collect();
    let probed = Spliced::new(&prelude, &source.text, splices.iter().collect()).text;
    // Whatever is not UTF-8 can only be in comments and strings, which do not matter to this run.
    let whole = Edit::new(0..source.text.len(), String::from_utf8_lossy(&probed));
    if let Err(objection) = prover.exercise(Patch::default().with(&source.name, &source.text, [whole]))? {
        return Ok(Err(objection));
    }
    let mut all = vec![Operands::new(); sites.len()];
    for record in fs::read(&file).or_cannot("read", &file)?.chunks_exact(8 * width) {
        let words: Vec<u64> = bytemuck::pod_collect_to_vec(record);
        if let Some((operands, site)) = all.get_mut(words[0] as usize).zip(sites.get(words[0] as usize)) {
            operands.push(words[1..=site.leaves.len()].iter().map(|&bits| f64::from_bits(bits)).collect());
        }
    }
    // Threads and processes write in any order, and the search should not depend on that.
    for operands in &mut all {
        operands.sort_by_cached_key(|point| {
            (
                !point.iter().all(|value| value.is_normal()),
                Vec::from_iter(point.iter().map(|value| value.to_bits())),
            )
        });
        operands.dedup();
    }
    Ok(Ok(all))
}
