//! Looks findings up in the user's source: for the lines to show, and for what is suppressed.

use super::checks::Labels;
use super::events::{Candidate, Events};
use super::finding::{Finding, Kind, Place, Type, Verdict, asserts};
use super::records::Records;
use crate::float::settings::Suppression;
use crate::float::site::Form;
use std::collections::HashMap;
use std::path::Path;

const COMMENT: &str = "errflow: ignore";
const COMMENT_STARTS: [&str; 4] = ["//", "/*", "! ", "# "];
/// Longer lines are generated, and are not shown.
const LONGEST_LINE: usize = 2000;

/// This holds the lines of each file that a run named, under the file's name in the report.
#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    /// `name` gives a file's name in the report, and `read` those of its lines that may be quoted.
    pub fn interpret(
        &mut self,
        records: &Records,
        name: impl Fn(&Path) -> String,
        read: impl Fn(&Path) -> Vec<String>,
    ) -> Events {
        let mut events = Events::new(records, |file| {
            let name = name(file.as_ref());
            self.0.entry(name.clone()).or_insert_with(|| read(file.as_ref()));
            name
        });
        self.tell_assertions(&mut events);
        events
    }

    fn line(&self, file: &str, number: u32) -> Option<&str> {
        Some(self.0.get(file)?.get((number as usize).checked_sub(1)?)?)
    }

    /// What follows the comment, which may stand on the line or alone on the one above.
    fn comment_for(&self, place: &Place) -> Option<&str> {
        let is_comment =
            |line: &&str| COMMENT_STARTS.iter().any(|start| line.trim_start().starts_with(start));
        let above = self.line(&place.file, place.line.saturating_sub(1)).filter(is_comment);
        self.line(&place.file, place.line).into_iter().chain(above).find_map(|line| {
            let (before, after) = line.split_once(COMMENT)?;
            let reason = after.split("*/").next()?.trim_matches([' ', '\t', ':', ',', '-']);
            COMMENT_STARTS.iter().any(|start| before.contains(start)).then_some(reason)
        })
    }

    /// Why a finding is suppressed: at its own site, at its caller, or at the one most to blame.
    pub fn suppression(&self, finding: &Finding, rules: &[Suppression]) -> Option<String> {
        [&finding.place]
            .into_iter()
            .chain(&finding.called_from)
            .chain(finding.causes.first().map(|cause| &cause.place))
            .find_map(|place| {
                let rule = rules.iter().find(|rule| rule.covers(finding, place));
                let by_comment =
                    self.comment_for(place).map(|reason| if reason.is_empty() { COMMENT } else { reason });
                by_comment
                    .or(rule.map(|rule| rule.reason.as_deref().unwrap_or("errflow.toml")))
                    .map(String::from)
            })
    }

    /// Whether a small output, at the place of `event`, is the program's check on itself.
    pub fn is_check(&self, event: &Finding, form: Form, value: f64, labels: &Labels) -> bool {
        let lines = event
            .called_from
            .iter()
            .chain([&event.place])
            .filter_map(|place| self.line(&place.file, place.line));
        // The line that a function's result is placed at is its declaration.
        event.place.operation != "return" && labels.is_check(form, value, lines)
    }

    /// Makes each slight output a finding or a note, and drops the zeros that are checks.
    pub fn tell_checks(&self, events: &mut Events, labels: &Labels) {
        for Candidate { finding, form } in std::mem::take(&mut events.slight) {
            let verdict = if self.is_check(&finding, form, finding.native.0, labels) {
                Verdict::SelfCheck
            } else {
                Verdict::Wrong
            };
            events.findings.push(Finding { verdict, ..finding });
        }
        events.zeros.retain(|zero| !self.is_check(&zero.finding, zero.form, 0.0, labels));
    }

    /// An assertion that only the very last place decides is written for the type's own numbers, and is a note.
    fn tell_assertions(&self, events: &mut Events) {
        for finding in events
            .findings
            .iter_mut()
            .filter(|finding| finding.test.is_some() && finding.kind == Kind::Branch)
        {
            let place = finding.called_from.as_ref().unwrap_or(&finding.place);
            let last_place = if finding.ty == Type::Float { f32::EPSILON.into() } else { f64::EPSILON };
            let is_tie =
                finding.verdict == Verdict::Wrong && finding.max_relative_error.0 <= 2.0 * last_place;
            if is_tie && self.line(&place.file, place.line).is_some_and(asserts) {
                finding.verdict = Verdict::Tie;
            }
        }
    }

    pub fn annotate(&self, events: &mut Events, rules: &[Suppression]) {
        for finding in &mut events.findings {
            finding.suppressed = self.suppression(finding, rules);
            finding.places_mut().for_each(|place| self.quote(place));
        }
        events.tricks.iter_mut().for_each(|trick| self.quote(&mut trick.place));
    }

    fn quote(&self, place: &mut Place) {
        let line = self.line(&place.file, place.line);
        place.source = line.filter(|line| !line.is_empty() && line.len() <= LONGEST_LINE).map(String::from);
    }
}
