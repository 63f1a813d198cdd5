//! Statements, conditions, gaps and tables: what a switch or a probe can attach to.

use super::{LOOPS, Walker};
use crate::mutate::source::omission::Omission;
use crate::mutate::source::outline::{Anchor, Form, Statement, Surroundings, Table, TableId};
use crate::syntax::tokens::{can_repeat, flatten, next_token};
use crate::syntax::{Class, Kind, Node};
use std::ops::Range;

/// Whether it holds one of `keywords` outside any statement of `owners`.
fn has_free(node: &Node, keywords: &[&str], owners: &[&str]) -> bool {
    let is = |names: &[&str]| node.kind == Kind::Statement && names.contains(&&*node.name);
    is(keywords) || !is(owners) && node.children.iter().any(|child| has_free(child, keywords, owners))
}

impl Walker<'_> {
    /// Makes anchors of an array's elements, if each one's index is its place in the list.
    pub(super) fn table(&mut self, variable: &Node, range: &Range<usize>) {
        let (Class::Array(element), Some(list)) = (&variable.ty.class, variable.children.last()) else {
            return;
        };
        let (text, whole) = (&self.outline.text, self.with_semicolon(range.clone()));
        let ranges: Vec<_> = list.children.iter().map(|child| self.widen(child)).collect();
        let is_scalar = element.is_number() || matches!(element.class, Class::Pointer(_));
        let is_plain = |(child, range): (&Node, &Range<usize>)| {
            (is_scalar || child.kind == Kind::List)
                && text.get(range.start) != Some(&b'[')
                && !child.has_effects()
        };
        let head = self.outline.words(&(range.start..self.widen(list).start.max(range.start)));
        let is_ordinary = !["constexpr", "thread", "inline", "::"].iter().any(|word| head.contains(word));
        let is_list = list.kind == Kind::List && list.children.iter().zip(&ranges).all(is_plain);
        if !is_list || !is_ordinary || whole == *range {
            return;
        }
        let table = TableId(self.outline.tables.len());
        self.outline.tables.push(Table { name: variable.name.clone(), end: whole.end });
        for (index, (child, range)) in list.children.iter().zip(&ranges).enumerate() {
            let is_alone = (index == 0 || ranges[index - 1].end <= range.start)
                && ranges.get(index + 1).is_none_or(|next| range.end <= next.start);
            if is_alone && *child.origin == *self.origin && can_repeat(&self.outline.text[range.clone()]) {
                let (range, form) = (range.clone(), Form::Element(table, index));
                self.outline.anchors.push(Anchor { range, form, is_copyable: true });
            }
        }
    }

    pub(super) fn gap(&mut self, at: usize, surroundings: Surroundings) {
        self.outline.gaps.push((at, surroundings));
        self.outline.anchors.push(Anchor { range: at..at, form: Form::Gap, is_copyable: true });
    }

    pub(super) fn anchor(
        &mut self,
        parent: &Node,
        index: usize,
        range: Range<usize>,
        surroundings: Surroundings,
    ) {
        let (node, text) = (&parent.children[index], &self.outline.text);
        let is_last = index + 1 == parent.children.len();
        let (before, after) =
            (text[..range.start].trim_ascii_end().last(), text.get(next_token(text, range.end)));
        let is_expression =
            !matches!(node.kind, Kind::Declaration | Kind::Local | Kind::Block | Kind::Statement);
        let in_header =
            is_expression && !parent.children[..index].iter().any(|other| other.kind == Kind::Local);
        let is_constexpr =
            text[next_token(text, (parent.range.start + 2).min(range.start))..].starts_with(b"constexpr");
        let form = match (parent.kind, &*parent.name) {
            (Kind::Block, _) => Form::Statement,
            (Kind::Function | Kind::Lambda, _) if node.kind == Kind::Block => Form::Statement,
            (Kind::Statement, "if" | "while") if in_header && after == Some(&b')') && !is_constexpr => {
                Form::Condition
            }
            (Kind::Statement, "if") if index > 0 && after != Some(&b')') => Form::Statement,
            (Kind::Statement, "do") if is_last => Form::Condition,
            (Kind::Statement, "do") => Form::Statement,
            (Kind::Statement, "for") if in_header && !is_last => match (before, after) {
                (Some(b';'), Some(b';')) => Form::Condition,
                (Some(b'('), _) | (_, Some(b')')) => Form::Effect,
                _ => return,
            },
            (Kind::Statement, "for" | "each" | "while" | "case" | "label") if is_last => Form::Statement,
            (Kind::Choice, _) if index > 0 && node.ty.is_number() && !parent.is_constant() => Form::Operand,
            (Kind::Binary, "&&" | "||") if index > 0 && !parent.is_constant() => Form::Operand,
            _ => return,
        };
        if form != Form::Statement {
            let is_copyable = form != Form::Operand && can_repeat(&text[range.clone()]);
            return self.outline.anchors.push(Anchor { range, form, is_copyable });
        }
        // A lone `;` may be taken as the end of the macro before it.
        if parent.kind == Kind::Block && node.name != ";" {
            self.gap(range.start, surroundings);
        }
        if node.kind != Kind::Statement || !["case", "label", ";"].contains(&&*node.name) {
            let has_braces = node.kind == Kind::Block && self.outline.text[range.start] == b'{';
            let range = if has_braces { range } else { self.with_semicolon(range) };
            let is_first_value = self.gives_first_value(parent, node);
            let before = parent.children[..index].last().filter(|_| parent.kind == Kind::Block);
            if self.handles_failed_allocation(before, node) {
                self.outline.omissions.push((range.clone(), Omission::AllocationFailures));
            }
            self.statement(node, range, surroundings, is_first_value);
        }
    }

    /// Whether a statement may be the first to assign to a variable. Without it, chance would decide the outcome.
    fn gives_first_value(&mut self, parent: &Node, node: &Node) -> bool {
        let Some((variable, value)) = node.operands().filter(|_| node.is_assignment()) else { return false };
        let is_chained = self.gives_first_value(parent, value.bare());
        let declared = variable.bare().declared_at.filter(|_| variable.bare().kind == Kind::Reference);
        let Some(known) = declared.and_then(|at| self.unset.get_mut(&at)) else { return is_chained };
        let is_first = !known.iter().any(|part| part.contains(&node.range.start));
        if parent.kind == Kind::Block {
            let is_entry = |other: &&Node| {
                other.range.start > node.range.start && ["case", "label"].contains(&&*other.name)
            };
            known.push(
                node.range.end
                    ..parent
                        .children
                        .iter()
                        .find(is_entry)
                        .map_or(parent.range.end, |entry| entry.range.start),
            );
        }
        is_first || is_chained
    }

    fn statement(
        &mut self,
        node: &Node,
        range: Range<usize>,
        surroundings: Surroundings,
        is_first_value: bool,
    ) {
        let code = &self.outline.text[range.clone()];
        let has_labels = has_free(node, &["label"], &[]) || has_free(node, &["case"], &["switch"]);
        let is_declaration = node.kind == Kind::Declaration;
        let form = if is_declaration { Form::Declaration } else { Form::Statement };
        let is_copyable = !is_declaration && !has_labels && can_repeat(code);
        let is_bare = node.kind == Kind::Block && code.starts_with(b"{")
            || node.name == "try" && node.kind == Kind::Statement;
        if !is_bare {
            let statement = Statement {
                region: self.region(node, &range),
                surroundings,
                is_declaration,
                is_loop: node.kind == Kind::Statement
                    && LOOPS.contains(&&*node.name)
                    && code.starts_with(node.name.replace("each", "for").as_bytes()),
                has_labels,
                is_coarse: is_first_value
                    || node.kind == Kind::Statement
                        && !node.children.is_empty()
                        && node.name != "goto"
                        && !self.outline.is_in_macro(&range),
                breaks: has_free(node, &["break"], &[&LOOPS[..], &["switch"]].concat()),
                continues: has_free(node, &["continue"], &LOOPS),
                flat: flatten(code),
                range: range.clone(),
            };
            self.outline.statements.push(statement);
            self.outline.omissions.extend(self.omission(node).map(|reason| (range.clone(), reason)));
        }
        self.outline.anchors.push(Anchor { range, form, is_copyable });
    }

    fn region(&self, node: &Node, statement: &Range<usize>) -> Range<usize> {
        let declared = node.declared_at.filter(|at| !statement.contains(at));
        let scope = declared.and_then(|at| Some(at + 1..*self.scope_ends.get(&at)?)).unwrap_or(0..usize::MAX);
        let inner = node.children.iter().map(|child| self.region(child, statement));
        inner.fold(scope, |all, one| all.start.max(one.start)..all.end.min(one.end))
    }
}
