//! Where a function reads and writes its variables, and which value reaches a use. When in doubt, an
//! answer is the one that forbids a repair. This file is pure.

use super::{Function, same};
use crate::formula::Op;
use crate::syntax::tokens::holds;
use crate::syntax::{Class, Kind, Node};
use std::ops::Range;

/// A local variable or a parameter.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub declaration: &'a Node,
}

impl PartialEq for Variable<'_> {
    fn eq(&self, other: &Self) -> bool {
        same(self.declaration, other.declaration)
    }
}

impl<'a> Variable<'a> {
    pub fn name(self) -> &'a str {
        &self.declaration.name
    }
}

/// What a use does to a variable.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Read,
    /// By this assignment or step.
    Write(&'a Node),
    /// Its address is taken as that of a constant.
    Lend,
    /// Its address is taken, or something else may change it later.
    Escape,
}

/// One mention of a variable.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub node: &'a Node,
    pub access: Access<'a>,
}

/// An initialisation or a plain assignment.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    /// The declarator or the assignment.
    pub node: &'a Node,
    pub value: &'a Node,
}

fn adds_const(conversion: &Node) -> bool {
    conversion.kind == Kind::Implicit && matches!(&conversion.ty.class, Class::Pointer(to) if to.is_const)
}

impl<'a> Function<'a> {
    /// The variable that a node names, if it is the function's own.
    pub fn variable(&self, node: &Node) -> Option<Variable<'a>> {
        let node = node.bare();
        let at = node.declared_at.filter(|_| node.kind == Kind::Reference)?;
        // The declarators of one statement all start where that does.
        let is_it = |other: &&&Node| {
            let starts_there =
                other.range.start == at || self.parent(other).is_some_and(|parent| parent.range.start == at);
            matches!(other.kind, Kind::Local | Kind::Parameter) && other.name == node.name && starts_there
        };
        self.nodes.iter().find(is_it).map(|&declaration| Variable { declaration })
    }

    pub fn uses(&self, variable: Variable<'a>) -> Vec<Use<'a>> {
        let named =
            self.nodes.iter().filter(|node| node.kind == Kind::Reference && node.name == variable.name());
        let own = named.filter(|node| self.variable(node) == Some(variable));
        own.map(|&node| Use { node, access: self.access(node, variable) }).collect()
    }

    fn access(&self, node: &'a Node, variable: Variable) -> Access<'a> {
        let lambda = |node| {
            self.ancestors(node).find(|outer| outer.kind == Kind::Lambda).map(|lambda| lambda.range.start)
        };
        let Some(parent) = self.ancestors(node).find(|parent| parent.kind != Kind::Parentheses) else {
            return Access::Escape;
        };
        let is_target = parent.children.first().is_some_and(|first| same(first.bare(), node));
        match parent.kind {
            _ if lambda(node) != lambda(variable.declaration) => Access::Escape,
            Kind::Implicit | Kind::SizeOf => Access::Read,
            Kind::Prefix if parent.name == "&" && self.parent(parent).is_some_and(adds_const) => Access::Lend,
            _ if is_target
                && (parent.is_assignment() || parent.is_step() || parent.kind == Kind::Compound) =>
            {
                Access::Write(parent)
            }
            _ => Access::Escape,
        }
    }

    /// Whether no other code can change it or read it.
    pub fn is_private(&self, variable: Variable<'a>) -> bool {
        self.is_guarded(variable) && self.uses(variable).iter().all(|it| !matches!(it.access, Access::Lend))
    }

    /// Whether only its own assignments can change it.
    fn is_guarded(&self, variable: Variable<'a>) -> bool {
        let ty = &variable.declaration.ty;
        (ty.is_number() || matches!(ty.class, Class::Pointer(_)))
            && !ty.is_volatile
            && self.uses(variable).iter().all(|it| !matches!(it.access, Access::Escape))
    }

    /// The assignments and steps of a variable.
    pub fn writes(&self, variable: Variable<'a>) -> Vec<&'a Node> {
        let writer = |it: Use<'a>| if let Access::Write(writer) = it.access { Some(writer) } else { None };
        self.uses(variable).into_iter().filter_map(writer).collect()
    }

    pub fn initialiser(&self, variable: Variable<'a>) -> Option<&'a Node> {
        let is_value =
            |last: &&Node| last.kind != Kind::Other && last.range.end == variable.declaration.range.end;
        variable
            .declaration
            .children
            .last()
            .filter(|_| variable.declaration.kind == Kind::Local)
            .filter(is_value)
    }

    /// The bytes whose code may run after `from` and before `to`, with the next turns of loops.
    pub fn between(&self, from: &Node, to: &Node) -> Range<usize> {
        let outermost = self.loops_around(to).filter(|outer| !holds(&outer.range, &from.range)).last();
        from.range.end..outermost.map_or(to.range.start, |outer| outer.range.end)
    }

    /// The one definition whose value a variable has at `node`, if that is sure.
    pub fn definition(&self, variable: Variable<'a>, node: &Node) -> Option<Definition<'a>> {
        let writes = self.writes(variable);
        let last = writes
            .iter()
            .filter(|write| write.range.end <= node.range.start)
            .max_by_key(|write| write.range.end);
        let definition = match last {
            Some(write) => {
                let block =
                    self.parent(write).filter(|block| block.kind == Kind::Block && write.is_assignment())?;
                holds(&block.range, &node.range)
                    .then_some(Definition { node: write, value: write.operands()?.1 })?
            }
            None => Definition { node: variable.declaration, value: self.initialiser(variable)? },
        };
        let span = self.between(definition.node, node);
        let is_entry = |inner: &&Node| {
            inner.kind == Kind::Statement
                && span.contains(&inner.range.start)
                && match &*inner.name {
                    "case" => self
                        .ancestors(inner)
                        .find(|it| it.name == "switch")
                        .is_none_or(|it| it.range.start < span.start),
                    name => name == "label",
                }
        };
        let is_sure =
            !writes.iter().any(|write| holds(&span, &write.range)) && !self.nodes.iter().any(is_entry);
        (is_sure && self.is_private(variable)).then_some(definition)
    }

    /// The function of libm that a node calls.
    pub fn libm_call(&self, node: &Node) -> Option<Op> {
        let op = Op::function(&node.name)
            .filter(|op| node.kind == Kind::Call && node.arguments().len() == op.arity())?;
        let callee = self.source.spelling(node.children.first()?)?;
        let is_plain = callee.trim_start_matches("::").trim_start_matches("std::") == node.name;
        let is_users = self.source.function_nodes().iter().any(|function| function.name == node.name);
        (is_plain && !is_users && node.ty.is_float()).then_some(op)
    }

    /// Whether evaluating a node can change anything. A call to libm does not count.
    pub fn acts(&self, node: &Node) -> bool {
        node.contains(&|inner| {
            inner.kind == Kind::Call && self.libm_call(inner).is_none() && !self.is_subscript_call(inner)
                || inner.kind == Kind::Compound
                || inner.is_step()
                || inner.is_assignment()
        })
    }

    /// Whether a node indexes a C++ container of numbers. A map's may insert, but gives the same each time.
    fn is_subscript_call(&self, node: &Node) -> bool {
        node.name == "operator[]" && node.ty.is_number()
    }

    /// Whether a node can be evaluated more or less often than it is.
    pub fn is_pure(&self, node: &Node) -> bool {
        !self.acts(node) && !node.contains(&|inner| inner.ty.is_volatile)
    }

    /// Whether a node has the same value and meaning all through these bytes, if `excused` is left out of them.
    pub fn is_steady(&self, node: &Node, span: Range<usize>, excused: Option<&Node>) -> bool {
        let counts = |inner: &&Node| excused.is_none_or(|excused| !same(inner, excused));
        let is_private = |node: &Node| self.variable(node).is_some_and(|variable| self.is_private(variable));
        let is_guarded = |node: &Node| self.variable(node).is_some_and(|variable| self.is_guarded(variable));
        let is_disturbed = |inner: &Node| {
            let is_rewritten = |variable| {
                self.writes(variable).iter().any(|write| holds(&span, &write.range) && counts(write))
            };
            let is_hidden = || {
                self.within(span.clone()).any(|other| other.kind == Kind::Local && other.name == inner.name)
            };
            inner.kind == Kind::Reference && (self.variable(inner).is_some_and(is_rewritten) || is_hidden())
        };
        let reads_memory = node.contains(&|inner| match inner.kind {
            Kind::Reference => !is_guarded(inner),
            kind => {
                matches!(kind, Kind::Member | Kind::Subscript) || inner.name == "*" && kind == Kind::Prefix
            }
        });
        let writes_memory = |inner: &Node| match inner.children.first() {
            Some(target) if inner.is_assignment() || inner.is_step() || inner.kind == Kind::Compound => {
                !is_private(target)
            }
            _ => {
                inner.kind == Kind::Call && self.libm_call(inner).is_none() && !self.is_subscript_call(inner)
            }
        };
        self.is_pure(node)
            && !node.contains(&is_disturbed)
            && !(reads_memory && self.within(span.clone()).filter(counts).any(writes_memory))
    }
}
