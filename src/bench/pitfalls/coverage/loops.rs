//! The long loops in which an unoptimised program does its work. No I/O.

use super::profile::{Line, Position, Profile, pattern};
use regex::Regex;
use std::sync::LazyLock;

/// A loop counts from this share of all the lines that were executed, and from so many.
const LEAST_SHARE: f64 = 0.05;
const LEAST_COUNT: u64 = 50_000;
/// A shorter loop may be unrolled whole, which leaves no instruction on its own lines.
const LEAST_TRIPS: u64 = 100;

static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(for|while) *\("));

/// A loop, with those within it.
pub struct Loop<'a> {
    /// The first is its header.
    pub lines: Vec<(&'a Position, &'a Line)>,
    /// How many lines it executed.
    pub count: u64,
}

fn indentation(line: &Line) -> usize {
    line.source
        .chars()
        .map_while(|c| [(' ', 1), ('\t', 8)].into_iter().find(|blank| blank.0 == c))
        .map(|blank| blank.1)
        .sum()
}

/// An outer loop comes before those in it.
pub fn busiest(profile: &Profile) -> Vec<Loop<'_>> {
    let (lines, total): (Vec<_>, _) = (profile.executed().collect(), profile.total());
    let found = (0..lines.len()).filter_map(|index| {
        let ((file, _), header) = lines[index];
        let is_beside =
            |(position, line): &(&Position, &Line)| position.0 == *file && line.function == header.function;
        let entries = lines[..index].last().filter(|line| is_beside(line)).map_or(1, |(_, line)| line.count);
        if header.count / entries < LEAST_TRIPS || !HEADER.is_match(&header.source) {
            return None;
        }
        let is_within =
            |line: &Line| indentation(line) > indentation(header) || line.count >= header.count / 2;
        let body = lines[index + 1..].iter().take_while(|next| is_beside(next) && is_within(next.1));
        let lines: Vec<_> = [lines[index]].into_iter().chain(body.copied()).collect();
        Some(Loop { count: lines.iter().map(|(_, line)| line.count).sum(), lines })
    });
    found
        .filter(|found| found.count >= LEAST_COUNT && found.count as f64 >= LEAST_SHARE * total as f64)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_loop_is_found_with_its_body_and_a_short_one_is_not() {
        let profile = Profile::parse(
            "1 f int s = 0;\n100001 f for (i = 0; i < n; i++)\n100000 f s += i;\n1 f return s;\n\
             90000 g void g() {\n450000 g for (k = 0; k < 4; k++)\n360000 g step();",
        );
        let found: Vec<_> = busiest(&profile).iter().map(|found| (found.lines[0].0.1, found.count)).collect();
        assert_eq!(found, [(2, 200_001)]);
    }
}
