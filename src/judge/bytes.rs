//! Compares files byte by byte, a block at a time.

use super::comparison::{Difference, Place, share_that_differs};
use super::{Comparator, Comparison, Method, Verdict, input::Input};
use crate::failure::{OrCannot, Result};
use crate::report::count;
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;

/// Two blocks stay in the processor's cache between being read and being compared.
const BLOCK: usize = 64 << 10;

/// Bytes are compared on request, and when no comparator accepts the files.
pub(super) const METHOD: Method =
    Method { accepts: |_, _| false, compare: |inputs, _| Ok(compare(inputs)?), draw: None };

pub fn identical(inputs: &[Input; 2]) -> Result<Option<Comparison>> {
    let stop_at_difference =
        |[a, b]: [&[u8]; 2]| if a == b { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    if inputs[0].size != inputs[1].size || visit_blocks(inputs, stop_at_difference)?.is_break() {
        return Ok(None);
    }
    let description = format!("the same {}", count(inputs[0].size, "byte"));
    Ok(Some(with_metrics(Comparison::new(Verdict::Identical, Comparator::Bytes, description), inputs, 0)))
}

/// For files that are not identical. Bytes that only one of them has count as differing.
pub fn compare(inputs: &[Input; 2]) -> Result<Comparison> {
    let (mut offset, mut differing, mut first) = (0, 0, None);
    let _ = visit_blocks(inputs, |blocks @ [reference, candidate]| {
        let length = reference.len().max(candidate.len());
        let equal = reference.iter().zip(candidate).filter(|(a, b)| a == b).count();
        if equal < length && first.is_none() {
            let at = common_prefix(reference, candidate);
            let shown =
                blocks.map(|block| block.get(at).map_or("the end".into(), |byte| format!("{byte:#04x}")));
            first = Some(Difference::new(Some(Place::Byte { offset: offset + at as u64 }), shown));
        }
        offset += length as u64;
        differing += (length - equal) as u64;
        ControlFlow::Continue(())
    })?;
    let mut extent = share_that_differs(differing, offset, "byte");
    if inputs[0].size != inputs[1].size {
        extent += &format!(", and the size went from {} to {}", inputs[0].size, inputs[1].size);
    }
    let comparison = Comparison::different(Comparator::Bytes, &extent, first.unwrap_or_default());
    Ok(with_metrics(comparison, inputs, differing))
}

fn with_metrics(comparison: Comparison, [reference, candidate]: &[Input; 2], differing: u64) -> Comparison {
    comparison
        .metric("reference_bytes", reference.size)
        .metric("candidate_bytes", candidate.size)
        .metric("differing_bytes", differing)
        .metric("differing_share", differing as f64 / reference.size.max(candidate.size).max(1) as f64)
}

/// The two blocks have one length, except that a file which has ended gives an empty one.
fn visit_blocks(
    [reference, candidate]: &[Input; 2],
    mut visit: impl FnMut([&[u8]; 2]) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    let open = |input: &Input| input.reader().map(|file| BufReader::with_capacity(BLOCK, file));
    let (mut left, mut right) = (open(reference)?, open(candidate)?);
    loop {
        let blocks = [
            left.fill_buf().or_cannot("read", &reference.path)?,
            right.fill_buf().or_cannot("read", &candidate.path)?,
        ];
        let Some(length) = blocks.iter().map(|block| block.len()).filter(|&length| length > 0).min() else {
            return Ok(ControlFlow::Continue(()));
        };
        if visit(blocks.map(|block| &block[..length.min(block.len())])).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        left.consume(length);
        right.consume(length);
    }
}

/// How many bytes two slices start with in common.
#[inline(always)]
pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    const STRIDE: usize = 16;
    let strides = left.as_chunks::<STRIDE>().0.iter().zip(right.as_chunks::<STRIDE>().0);
    let skipped = STRIDE * strides.take_while(|(a, b)| a == b).count();
    skipped + left[skipped..].iter().zip(&right[skipped..]).take_while(|(a, b)| a == b).count()
}
