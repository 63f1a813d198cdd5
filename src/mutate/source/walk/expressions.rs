//! Whole expressions that can be replaced.

use super::Walker;
use super::tokens::is_pure;
use crate::mutate::source::outline::{Anchor, Expression, Form, Role, Scalar};
use crate::syntax::tokens::can_repeat;
use crate::syntax::{Class, Kind, Node, Type};
use std::ops::Range;

fn scalar(ty: &Type) -> Option<Scalar> {
    match ty.class {
        Class::Float => Some(Scalar::Real),
        Class::Integer { .. } | Class::PlainChar => Some(Scalar::Integer),
        Class::Pointer(_) => Some(Scalar::Pointer),
        _ => (ty.name == "bool").then_some(Scalar::Boolean),
    }
}

impl Walker<'_> {
    /// Records a child that is whole. `form` is that of its anchor, if it has just got one.
    pub(super) fn expression(
        &mut self,
        parent: &Node,
        index: usize,
        range: Range<usize>,
        form: Option<Form>,
    ) {
        let (node, is_last) = (&parent.children[index], index + 1 == parent.children.len());
        let follows_equals = self.outline.text[..range.start].trim_ascii_end().ends_with(b"=");
        let role = match (form, parent.kind) {
            (Some(Form::Condition), _) if parent.name == "if" => Role::Condition,
            (Some(Form::Condition), _) => Role::LoopCondition,
            (Some(Form::Statement | Form::Effect), _) => return,
            (_, Kind::Choice) if index == 0 && parent.children.len() == 3 => Role::Condition,
            (_, Kind::Statement) if parent.name == "return" => Role::Returned,
            (_, Kind::Local) if is_last && follows_equals && node.kind != Kind::List => Role::Assigned,
            _ if parent.is_assignment() && is_last => Role::Assigned,
            // An overloaded operator may stand for a place, and a cast to `void` drops the result.
            _ if node.name.starts_with("operator")
                || parent.kind == Kind::Cast && scalar(&parent.ty).is_none() =>
            {
                return;
            }
            _ if node.kind == Kind::Call => Role::Call,
            _ => return,
        };
        // A conversion has the text of what it converts.
        let is_known = self.outline.expressions.last().is_some_and(|last| last.range == range);
        if is_known || !can_repeat(&self.outline.text[range.clone()]) {
            return;
        }
        if parent.kind == Kind::Local {
            self.initialiser(parent, node, &range);
        }
        let bare = node.bare();
        let is_test =
            matches!(bare.kind, Kind::Binary | Kind::Prefix) && bare.name.contains(['<', '>', '!', '=']);
        let sets_variable = node.contains(&|inner| {
            let target = inner.operands().filter(|_| inner.is_assignment()).map(|(target, _)| target.bare());
            target.and_then(|target| target.declared_at).is_some_and(|at| self.unset.contains_key(&at))
        });
        self.outline.expressions.push(Expression {
            sets_variable,
            range,
            role,
            scalar: scalar(&node.ty),
            is_call: bare.kind == Kind::Call,
            is_pure: is_pure(node),
            is_constant: node.is_constant(),
            is_logical: is_test || ["&&", "||"].contains(&&*bare.name),
        });
    }

    /// Makes an anchor of a scalar's first value. Otherwise its mutants would need a copy of the whole block.
    fn initialiser(&mut self, variable: &Node, value: &Node, range: &Range<usize>) {
        // C++ may need the value while compiling, or deduce the type from it.
        let head = self.outline.words(&(self.widen(variable).start.min(range.start)..range.start));
        let is_special = head.contains("auto") || head.contains("const") && value.is_constant();
        if !self.outline.is_cxx && !is_special && scalar(&variable.ty).is_some() {
            let form = Form::Initialiser(self.outline.variables.len());
            self.outline.variables.push(variable.name.clone());
            self.outline.anchors.push(Anchor { range: range.clone(), form, is_copyable: true });
        }
    }
}
