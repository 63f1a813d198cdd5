//! How a runner tells whether a test passed.

use crate::run::Ending;
use regex::bytes::Regex;

/// What counts as a pass for one test.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    status: u8,
    /// A test that ends with this status, or prints one of these, is skipped and so does not fail.
    pub(super) skip_status: Option<i32>,
    pub(super) skipping: Vec<Regex>,
    /// If there are any, the output must match one, and the status does not count.
    pub(super) required: Vec<Regex>,
    pub(super) forbidden: Vec<Regex>,
    pub(super) must_fail: bool,
}

impl Rule {
    pub fn status(status: u8) -> Self {
        Self { status, ..Self::default() }
    }

    fn reads_output(&self) -> bool {
        [&self.skipping, &self.required, &self.forbidden].iter().any(|patterns| !patterns.is_empty())
    }

    /// Whether it holds for a part of the test as well as for the whole.
    pub(super) fn is_plain(&self) -> bool {
        !self.must_fail && !self.reads_output()
    }

    /// `printed` is asked only if the output matters.
    pub fn passes(&self, ending: Ending, printed: impl FnOnce() -> Vec<u8>) -> bool {
        let Ending::Exited(status) = ending else { return false };
        let printed = if self.reads_output() { printed() } else { Vec::new() };
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(&printed));
        let is_good =
            if self.required.is_empty() { status == i32::from(self.status) } else { matches(&self.required) };
        let is_skipped = self.skip_status == Some(status) || matches(&self.skipping);
        is_skipped || (is_good && !matches(&self.forbidden)) != self.must_fail
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_overrule_the_status_and_a_crash_never_passes() {
        let patterns = |text| vec![Regex::new(text).unwrap()];
        let rule = Rule { required: patterns("ok"), forbidden: patterns("bad"), ..Rule::default() };
        let passes = |status, printed: &str| rule.passes(Ending::Exited(status), || printed.into());
        assert_eq!([passes(1, "ok"), passes(0, ""), passes(0, "ok, bad")], [true, false, false]);
        let inverted = Rule { must_fail: true, skip_status: Some(77), ..Rule::default() };
        let endings = [Ending::Exited(1), Ending::Exited(77), Ending::Exited(0), Ending::Signalled(11)];
        assert_eq!(endings.map(|ending| inverted.passes(ending, Vec::new)), [true, true, false, false]);
    }
}
