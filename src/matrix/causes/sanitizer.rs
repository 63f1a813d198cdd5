//! Reads places out of a sanitizer's report. No I/O.

use crate::matrix::remedies::rewrite::Spot;

/// MemorySanitizer's heading for the stack at which the memory was born.
const ORIGIN: &str = "Uninitialized value was created";

const UNDEFINED: &str = ": runtime error: ";

const STRAY_ACCESS: &str = "ERROR: AddressSanitizer: ";

/// What AddressSanitizer complains of, or else UndefinedBehaviorSanitizer's first complaint, which is more often harmless.
pub fn headline(report: &str) -> Option<&str> {
    match report.split_once(STRAY_ACCESS) {
        Some((_, rest)) => rest.split_whitespace().next(),
        None => report.split_once(UNDEFINED)?.1.lines().next(),
    }
}

/// Whether AddressSanitizer found an access beyond the end of something, by the name that it gives the fault.
pub fn shows_overflow(report: &str) -> bool {
    report.contains(STRAY_ACCESS) && headline(report).is_some_and(|name| name.ends_with("-buffer-overflow"))
}

/// The frames that a report blames, best first, each with its column.
pub fn frames(report: &str) -> impl Iterator<Item = (Spot, Option<u32>)> {
    let blamed =
        report.find(ORIGIN).or_else(|| report.find(STRAY_ACCESS)).map_or(report, |start| &report[start..]);
    let variable =
        blamed.lines().next().filter(|line| line.contains(ORIGIN)).and_then(|line| line.split('\'').nth(1));
    blamed.lines().filter_map(move |line| frame(line, variable.unwrap_or_default()))
}

/// Such as `#0 0x55d0 in total /src/rain.c:17:5`, or `rain.c:17:5: runtime error: ...`.
fn frame(line: &str, variable: &str) -> Option<(Spot, Option<u32>)> {
    let (function, place) = match line.split_once(UNDEFINED) {
        Some((place, _)) => ("", place),
        None => {
            let (_, rest) = line.trim_start().strip_prefix('#')?.split_once(" in ")?;
            rest.split_at(rest.find(" /")?)
        }
    };
    let (start, last) = place.trim().rsplit_once(':')?;
    let last = last.parse().ok()?;
    let (file, line, column) =
        match start.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
            Some((file, line)) => (file, line, Some(last)),
            None => (start, last, None),
        };
    let function = function.split('(').next().filter(|name| !name.is_empty()).map(String::from);
    Some((Spot { file: file.into(), line, function, token: variable.into() }, column))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_access_comes_before_an_earlier_shift() {
        let report = "key.c:3:9: runtime error: left shift\n\
                      ==7==ERROR: AddressSanitizer: stack-buffer-overflow on address 0x7f\n\
                      #0 0x55d0 in main /src/key.c:8:13\n";
        assert_eq!(headline(report), Some("stack-buffer-overflow"));
        assert!(shows_overflow(report) && !shows_overflow("key.c:3:9: runtime error: left shift"));
        assert_eq!(frames(report).next().unwrap().0.line, 8);
    }
}
