//! The groups of declarations that can only change together, and the patch for a choice of them.

use super::printing::Printed;
use super::slots::{Change, Declared, Shared, SlotId, Slots};
use super::spelling::Sources;
use super::walker::Walker;
use crate::patch::{Edit, Patch};
use crate::syntax::items::Span;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The position of a [`Group`] among all. Those past the last stand for the casts of printed `double`s.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupId(pub usize);

/// Declarations that must have one type.
#[derive(Default)]
pub struct Group {
    pub declarations: BTreeSet<Declared>,
    /// Why it cannot change.
    pub obstacle: Option<String>,
    /// Whether rounding is likely to grow in it, as in a sum that a loop adds to.
    pub is_risky: bool,
    /// The files and lines on which it is used.
    pub mentions: BTreeSet<(Arc<str>, u32)>,
    /// Where code that the preprocessor left out uses it, and would have to be changed with it.
    pub skipped_use: Option<String>,
    /// The groups that are given values which are computed from it.
    pub feeds: BTreeSet<GroupId>,
}

/// All that could become a `float`.
pub struct Retyping {
    pub groups: Vec<Group>,
    /// Each slot's group. A cast that meets no variable has none.
    group_of: Vec<Option<GroupId>>,
    printed: Vec<Printed>,
    slots: Slots,
    sources: Sources,
}

type Edits = BTreeMap<Span, String>;

impl Retyping {
    pub(super) fn new(Walker { slots, sources, printed, tricks, .. }: Walker) -> Self {
        let roots: Vec<_> = (0..slots.all.len()).map(|index| slots.root(SlotId(index))).collect();
        let mut by_root = BTreeMap::<_, Group>::new();
        for (slot, &root) in slots.all.iter().zip(&roots) {
            let group = by_root.entry(root).or_default();
            // The driver of `--function` has variables too, which mean nothing to the user.
            let declared = slot.declared.iter().filter(|declared| !declared.name.starts_with("errflow_"));
            group.declarations.extend(declared.cloned());
            group.mentions.extend(slot.mentions.iter().cloned());
            group.obstacle = group.obstacle.take().or(slot.obstacle.clone());
            group.skipped_use = group.skipped_use.take().or(slot.skipped_use.clone());
            group.is_risky |= slot.is_risky;
        }
        let mut groups: Vec<_> =
            by_root.into_iter().filter(|(_, group)| !group.declarations.is_empty()).collect();
        groups.sort_by(|(_, one), (_, other)| one.declarations.cmp(&other.declarations));
        let ids: BTreeMap<_, _> =
            groups.iter().enumerate().map(|(index, (root, _))| (*root, GroupId(index))).collect();
        let group_of: Vec<_> = roots.iter().map(|root| ids.get(root).copied()).collect();
        let mut groups: Vec<_> = groups.into_iter().map(|(_, group)| group).collect();
        for flow in tricks.flows() {
            if let [Some(target), Some(source)] = flow.map(|slot| group_of[slot.0]) {
                groups[source.0].feeds.insert(target);
            }
        }
        Self { groups, group_of, printed: printed.into_values().collect(), slots, sources }
    }

    /// These groups, and those that are computed from them.
    pub fn fed_from(&self, chosen: &BTreeSet<GroupId>) -> BTreeSet<GroupId> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(chosen));
        while let Some(&id) = pending.pop() {
            pending.extend(
                self.groups.get(id.0).filter(|_| reached.insert(id)).into_iter().flat_map(|it| &it.feeds),
            );
        }
        reached
    }

    /// The casts for the `double`s that a line prints: those that the chosen groups are seen to feed, or else all.
    pub fn casts_at(&self, file: &str, line: u32, chosen: &BTreeSet<GroupId>) -> BTreeSet<GroupId> {
        let fed = self.fed_from(chosen);
        let is_in = |groups: &BTreeSet<_>, slot: &SlotId| {
            self.group_of[slot.0].is_some_and(|it| groups.contains(&it))
        };
        let is_wide = |Printed { span, lines, value, .. }: &Printed| {
            let is_float = !value.is_fixed && value.slots.iter().all(|slot| is_in(chosen, slot));
            *span.file == *file && lines.contains(&line) && !is_float
        };
        let (seen, others): (Vec<_>, Vec<_>) = self
            .casts()
            .filter(|(_, printed)| is_wide(printed))
            .partition(|(_, printed)| printed.value.slots.iter().any(|slot| is_in(&fed, slot)));
        if seen.is_empty() { others } else { seen }.into_iter().map(|(id, _)| id).collect()
    }

    fn casts(&self) -> impl Iterator<Item = (GroupId, &Printed)> {
        (self.groups.len()..).map(GroupId).zip(&self.printed)
    }

    /// The patch that makes `float`s of these groups. It moves no line.
    pub fn lower(&self, chosen: &BTreeSet<GroupId>) -> Patch {
        let is_lowered = |slot: &SlotId| self.group_of[slot.0].is_some_and(|group| chosen.contains(&group));
        let required =
            self.slots.required.iter().filter(|(_, slot)| is_lowered(slot)).map(|(change, _)| change);
        let optional = self.slots.optional.iter();
        let optional = optional.filter(|(_, when)| when.wide_uses == 0 && when.slots.iter().all(is_lowered));
        // A macro's argument may be the type of both a cast and a declaration, and then the declaration decides.
        let optional =
            optional.map(|(change, _)| change).filter(|change| !self.slots.required.contains_key(change));
        let mut edits: Edits =
            required.chain(optional).map(|Change { span, text }| (span.clone(), (*text).into())).collect();
        for shared in self.slots.shared.values() {
            self.split(shared, &is_lowered, &mut edits);
        }
        self.move_to_definitions(&mut edits);
        for (_, Printed { span, is_primary, .. }) in self.casts().filter(|(id, _)| chosen.contains(id)) {
            let [open, close] = if *is_primary { ["(float)", ""] } else { ["(float)(", ")"] };
            edits.entry(span.with(span.start..span.start)).or_default().insert_str(0, open);
            edits.entry(span.with(span.end..span.end)).or_default().push_str(close);
        }
        self.sources.files.iter().fold(Patch::default(), |patch, (name, text)| {
            let within = edits.iter().filter(|(span, _)| span.file == *name);
            patch.with(
                name,
                text,
                within.map(|(span, text)| Edit { range: span.start..span.end, text: text.clone() }),
            )
        })
    }

    fn split(&self, shared: &Shared, is_lowered: &dyn Fn(&SlotId) -> bool, edits: &mut Edits) {
        let (Shared { specifiers, word, first, others }, sources) = (shared, &self.sources);
        let mut was_lowered = is_lowered(first);
        edits.extend(was_lowered.then(|| (word.clone(), "float".into())));
        for (&comma, slot) in others {
            if is_lowered(slot) != was_lowered {
                was_lowered = !was_lowered;
                let [before, after] =
                    [specifiers.start..word.start, word.end..specifiers.end].map(|part| word.with(part));
                let ty = if was_lowered { "float" } else { sources.text(word) };
                let is_spaced = sources
                    .rest(&word.with(comma + 1..comma + 1))
                    .first()
                    .is_some_and(u8::is_ascii_whitespace);
                let text = format!(
                    "; {}{ty}{}{}",
                    sources.text(&before),
                    sources.text(&after),
                    if is_spaced { "" } else { " " }
                );
                edits.insert(word.with(comma..comma + 1), text);
            }
        }
    }

    /// Where every use of a typedef or a macro would become `float`, changes its definition in their place.
    fn move_to_definitions(&self, edits: &mut Edits) {
        let sources = &self.sources;
        let replaced = edits.iter().filter(|(_, text)| *text == "float").map(|(span, _)| sources.text(span));
        for name in replaced.collect::<BTreeSet<_>>() {
            let aliases = sources.aliases.get(name).into_iter().flatten().map(|alias| &alias.span);
            let definitions: BTreeSet<_> =
                aliases.chain(sources.macros.get(name).into_iter().flatten()).collect();
            let words = definitions.iter().flat_map(|definition| sources.tokens(definition));
            let doubles: Vec<_> = words.filter(|word| sources.text(word) == "double").collect();
            let uses: Vec<_> = sources
                .uses_of(name)
                .into_iter()
                .filter(|used| !definitions.iter().any(|it| it.holds(used)))
                .collect();
            let is_split = edits.values().any(|text| text.starts_with(';') && text.contains(name));
            if !doubles.is_empty()
                && doubles.len() == definitions.len()
                && !is_split
                && definitions.iter().all(|it| sources.bystanders.user(&it.file, name).is_none())
                && uses.iter().all(|used| edits.contains_key(used))
            {
                edits.retain(|span, _| !uses.contains(span));
                edits.extend(doubles.into_iter().map(|word| (word, "float".into())));
            }
        }
    }
}
