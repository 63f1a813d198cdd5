//! The flame graph of the unmutated run, with each function's share of survivors. This file is pure.

use super::scores::{self, Score};
use crate::mutate::mutant::Mutant;
use crate::report::count;
use crate::report::figure::{Drawing, Figure, Frame, Heat, Link};
use std::collections::HashMap;

/// The page keeps so many frames, which are those with the most calls.
const MOST_FRAMES: usize = 3000;

/// One function on one path from the outermost caller.
struct Call<'a> {
    label: &'a str,
    caller: Option<usize>,
    /// These count the calls of it, and those below it too.
    calls: u64,
    total: u64,
}

/// Makes a tree in which a recursive call counts for the frame that its function has already.
fn tree(folded: &str) -> Vec<Call<'_>> {
    let (mut tree, mut known) = (Vec::<Call>::new(), HashMap::new());
    for (labels, calls) in folded.lines().filter_map(|line| line.rsplit_once(' ')) {
        let (mut path, calls) = (Vec::<usize>::new(), calls.parse().unwrap_or(0));
        for label in labels.split(';') {
            if let Some(outer) = path.iter().position(|&frame| tree[frame].label == label) {
                path.truncate(outer + 1);
                continue;
            }
            let caller = path.last().copied();
            path.push(*known.entry((caller, label)).or_insert_with(|| {
                tree.push(Call { label, caller, calls: 0, total: 0 });
                tree.len() - 1
            }));
        }
        path.iter().for_each(|&frame| tree[frame].total = tree[frame].total.saturating_add(calls));
        path.last()
            .into_iter()
            .for_each(|&frame| tree[frame].calls = tree[frame].calls.saturating_add(calls));
    }
    tree
}

/// Takes a label such as `Set::add(int) [set.cpp:12]` apart. Format 1 has only the name.
fn parts(label: &str) -> (&str, Option<Link>) {
    let split = || {
        let (name, place) = label.strip_suffix(']')?.rsplit_once(" [")?;
        let (file, line) = place.rsplit_once(':')?;
        Some((name, Some(Link { file: file.into(), line: line.parse().ok()? })))
    };
    split().unwrap_or((label, None))
}

fn heat(name: &str, place: Option<&Link>, scores: &[Score]) -> Option<Heat> {
    let is_it = |score: &&Score| match place {
        Some(Link { file, line }) => score.file == file && score.line == Some(*line),
        None => score.function == name.split('(').next().and_then(|name| name.rsplit("::").next()),
    };
    let &Score { killed, survived, .. } = scores.iter().find(is_it).filter(|score| score.score.is_some())?;
    let note = format!("{survived} of {} survive", count((killed + survived) as u64, "mutant"));
    Some(Heat { share: survived as f64 / (killed + survived) as f64, note })
}

/// `folded` has a line for each stack.
pub fn figure(mutants: &[Mutant], folded: &str) -> Option<Figure> {
    let (tree, scores) = (tree(folded), scores::scores(mutants, true));
    // A caller comes before what it calls, and has at least as many calls, so it is kept with them.
    let mut kept = Vec::from_iter(0..tree.len());
    kept.sort_by_key(|&frame| std::cmp::Reverse(tree[frame].total));
    kept.truncate(MOST_FRAMES);
    kept.sort_unstable();
    let frame = |&index: &usize| {
        let Call { label, caller, calls, total } = tree[index];
        let ((name, place), caller) = (parts(label), caller.and_then(|at| kept.binary_search(&at).ok()));
        Frame { name: name.into(), caller, calls, total, heat: heat(name, place.as_ref(), &scores), place }
    };
    let note = "The calls of the unmutated run, with callers on top and recursion folded. A function is as wide as \
                the calls to and below it, and the redder the more of its mutants survive. Choose one to zoom in.";
    (!kept.is_empty()).then(|| {
        Figure::new("Flame graph", note, Drawing::Flame { frames: kept.iter().map(frame).collect() })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::report::figures::tests::mutant;

    fn frames(mutants: &[Mutant], folded: &str) -> Vec<Frame> {
        let Drawing::Flame { frames } = figure(mutants, folded).unwrap().drawing else { panic!("no flame") };
        frames
    }

    #[test]
    fn recursion_of_any_depth_has_one_frame_for_each_function() {
        let folded: String = (1..40).map(|depth| format!("main{} 1\n", ";even;odd".repeat(depth))).collect();
        let calls = Vec::from_iter(frames(&[], &folded).iter().map(|frame| (frame.calls, frame.total)));
        assert_eq!(calls, [(0, 39), (0, 39), (39, 39)]);
    }

    #[test]
    fn functions_of_one_name_have_their_own_frames_and_scores() {
        let at = |outcome, line| Mutant { function_line: Some(line), ..mutant(outcome, 1) };
        let folded = "A::f(int) [a.c:1] 2\nint B<int>::operator()<3>(int) [a.c:7] 5\nf [b.c:1] 1\n";
        let frames = frames(&[at("masked", 1), at("abort", 7)], folded);
        let shares = Vec::from_iter(frames.iter().map(|frame| Some(frame.heat.as_ref()?.share)));
        assert_eq!(shares, [Some(1.0), Some(0.0), None]);
    }

    #[test]
    fn without_stacks_there_is_no_figure() {
        assert!(figure(&[mutant("masked", 1)], "").is_none());
    }
}
