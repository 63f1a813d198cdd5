//! Joins the events of runs into one finding for each key, and ranks those. This file is pure.

use super::finding::{Finding, Key, Kind, Place};
use crate::float::site::RUST_LIBRARY;
use std::collections::{BTreeMap, BTreeSet};

/// How much a finding changes the program's result, as far as that is known.
fn change(finding: &Finding) -> f64 {
    match &finding.effect {
        Some(effect) if finding.is_flip() => effect.change.0,
        _ => finding.max_relative_error.0,
    }
}

/// One finding for each key, with its gravest verdict and that verdict's worst values. The worst come first.
pub fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    let rank = |a: &Finding, b: &Finding| {
        (a.verdict, a.unconfirmed)
            .cmp(&(b.verdict, b.unconfirmed))
            .then(change(b).total_cmp(&change(a)))
            .then(b.max_relative_error.0.total_cmp(&a.max_relative_error.0))
    };
    findings.sort_by(rank);
    let mut by_site: BTreeMap<Key, Finding> = BTreeMap::new();
    for finding in findings {
        match by_site.get_mut(&finding.key()) {
            Some(worst) if worst.verdict == finding.verdict => {
                worst.count = worst.count.saturating_add(finding.count)
            }
            Some(worst) => worst.reaches = worst.reaches.take().or(finding.reaches),
            None => _ = by_site.insert(finding.key(), finding),
        }
    }
    let mut merged: Vec<_> = by_site.into_values().rev().collect();
    // A library may format a number twice: first only to learn its width.
    merged.dedup_by(|a, b| {
        let event = |finding: &Finding| {
            (finding.kind, finding.place.file.clone(), finding.native.0, finding.precise.0, finding.count)
        };
        a.kind == Kind::Output
            && a.called_from.is_some()
            && a.called_from == b.called_from
            && a.place != b.place
            && event(a) == event(b)
    });
    merged.reverse();
    // Beyond "no correct digits" a larger error says nothing more, so those stay in source order.
    let gravity = |finding: &Finding| -change(finding).min(0.1);
    merged.sort_by(|a, b| {
        a.is_note().cmp(&b.is_note()).then(gravity(a).total_cmp(&gravity(b))).then(a.kind.cmp(&b.kind))
    });
    merged
}

/// Moves each finding in Rust's library to the line that led there. An assertion may make several comparisons, and
/// keeps only its first finding. `findings` must be merged.
pub fn at_users_lines(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut assertions = BTreeSet::new();
    findings.retain_mut(|finding| {
        if let Some(caller) = finding.called_from.take_if(|_| finding.place.file.starts_with(RUST_LIBRARY)) {
            finding.place = Place { operation: std::mem::take(&mut finding.place.operation), ..caller };
        }
        let place = finding.called_from.as_ref().unwrap_or(&finding.place);
        !(finding.is_flip() && finding.is_of_assertion())
            || assertions.insert((place.file.clone(), place.line, finding.test.clone()))
    });
    findings
}
