//! The last resort: computes an expression in a wider type, and as few of the variables and functions
//! behind it as will do. Every other use of those is converted back, so that nothing else changes its type.

use super::splitting::Joint;
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::source::{Access, Function, Variable, same};
use crate::formula::Op;
use crate::patch::Edit;
use crate::syntax::{Kind, Node, tokens};

/// Through how many variables and calls the slices reach, the smallest first.
const DEPTHS: [usize; 4] = [0, 1, 2, 8];

/// The slice that is widened so far, in one file.
struct Slice<'a> {
    narrow: &'static str,
    wide: &'static str,
    edits: Vec<Edit>,
    variables: Vec<Variable<'a>>,
    /// The declarations that those share with other variables.
    joints: Vec<Joint<'a>>,
    callees: Vec<&'a str>,
    /// The uses of those that take the wide value as it is.
    consumed: Vec<&'a Node>,
}

impl<'a> Slice<'a> {
    fn new(narrow: &'static str) -> Option<Self> {
        let wide =
            [("float", "double"), ("double", "long double")].into_iter().find(|(name, _)| *name == narrow)?.1;
        Some(Self {
            narrow,
            wide,
            edits: Vec::new(),
            variables: Vec::new(),
            joints: Vec::new(),
            callees: Vec::new(),
            consumed: Vec::new(),
        })
    }

    /// Converts a node to a type. The edits within it must not have been made yet, or must start later.
    fn convert(&mut self, node: &Node, ty: &str, first_inner_edit: usize) {
        let written = node.bare();
        let is_loose = matches!(written.kind, Kind::Binary | Kind::Compound | Kind::Choice)
            && written.range == node.range;
        self.edits.insert(
            first_inner_edit,
            Edit::insertion(node.range.start, format!("({ty}){}", if is_loose { "(" } else { "" })),
        );
        self.edits.extend(is_loose.then(|| Edit::insertion(node.range.end, ")")));
    }

    fn force(&mut self, node: &Node) {
        self.convert(node, self.wide, self.edits.len());
    }

    /// Widens the operations within a node. Returns whether its value is then wide.
    fn expression(&mut self, function: &Function<'a>, node: &'a Node, depth: usize) -> bool {
        let source = function.source;
        if node.ty.name != self.narrow || source.is_macro(node) {
            return false;
        }
        match (node.kind, &node.children[..]) {
            (Kind::Parentheses | Kind::Implicit, [inner]) => self.expression(function, inner, depth),
            (Kind::Prefix, [inner]) if node.name == "-" => self.expression(function, inner, depth),
            (Kind::Choice, [_, then, otherwise]) => {
                self.expression(function, then, depth) | self.expression(function, otherwise, depth)
            }
            (Kind::Binary, [left, right])
                if Op::binary(&node.name).is_some() && source.has_plain_operator(node) =>
            {
                if !(self.expression(function, left, depth) | self.expression(function, right, depth)) {
                    self.force(if left.bare().kind == Kind::Literal { right } else { left });
                }
                true
            }
            (Kind::Cast, [.., inner]) if source.bytes(node.range.clone()).starts_with(b"(") => {
                self.edits.push(Edit::new(node.range.start..inner.range.start, format!("({})", self.wide)));
                self.expression(function, inner, depth);
                true
            }
            (Kind::Call, [callee, arguments @ ..]) => match function.libm_call(node) {
                Some(op) => {
                    let is_overloaded =
                        source.spelling(callee).is_some_and(|text| text == format!("std::{}", op.name()));
                    // In C++ even a plain name may be overloaded, so its arguments must have the type too.
                    for argument in arguments {
                        if !self.expression(function, argument, depth) && source.is_cxx {
                            self.force(argument);
                        }
                    }
                    let name = format!("{}{}", op.name(), if self.wide == "double" { "" } else { "l" });
                    self.edits.extend((!is_overloaded).then(|| Edit::new(callee.range.clone(), name)));
                    true
                }
                None => self.callee(function, node, depth),
            },
            (Kind::Reference, _) => {
                let is_wide =
                    function.variable(node).is_some_and(|variable| self.variable(function, variable, depth));
                self.consumed.extend(is_wide.then_some(node));
                is_wide
            }
            _ => false,
        }
    }

    /// Replaces the last word of a type that stands before a name.
    fn retype(&mut self, function: &Function, declaration: &Node, name: &str) -> Option<()> {
        let text = function.source.bytes(declaration.range.clone());
        let words = tokens::split(text);
        let head = words.iter().take_while(|word| text[(*word).clone()] != *name.as_bytes());
        let word = head.filter(|word| text[(*word).clone()] != *b"const").last()?;
        let is_plain = text[word.start].is_ascii_alphabetic()
            && !text[..word.start].ends_with(b":")
            && text[word.clone()] != *b"auto";
        let start = declaration.range.start;
        is_plain.then(|| self.edits.push(Edit::new(start + word.start..start + word.end, self.wide)))
    }

    /// Widens a variable, and the values that it gets. If its declaration cannot be split, the others in it follow.
    fn variable(&mut self, function: &Function<'a>, variable: Variable<'a>, depth: usize) -> bool {
        if self.variables.contains(&variable) {
            return true;
        }
        let Some(statement) =
            function.parent(variable.declaration).filter(|it| it.kind == Kind::Declaration && depth > 0)
        else {
            return false;
        };
        let mut all: Vec<_> = statement.children.iter().map(|declaration| Variable { declaration }).collect();
        let joint = Joint::of(function, statement);
        all.retain(|other| joint.is_none() || *other == variable);
        let values = |variable: Variable<'a>| {
            let assigned = function
                .writes(variable)
                .into_iter()
                .filter_map(|write| write.operands())
                .map(|(_, value)| value);
            Vec::from_iter(function.initialiser(variable).into_iter().chain(assigned))
        };
        let is_fit = |it: &Variable<'a>| {
            let is_plain = function.uses(*it).iter().all(|used| function.is_separable(used.node));
            it.declaration.kind == Kind::Local
                && it.declaration.ty.name == self.narrow
                && function.is_private(*it)
                && is_plain
        };
        // A mere copy of a narrow value gains nothing.
        let is_computed = function.writes(variable).iter().any(|write| write.kind == Kind::Compound)
            || values(variable).iter().any(|value| {
                matches!(
                    value.bare().kind,
                    Kind::Binary | Kind::Call | Kind::Choice | Kind::Cast | Kind::Prefix
                )
            });
        if !is_computed
            || !all.iter().all(is_fit)
            || joint.is_none() && self.retype(function, statement, all[0].name()).is_none()
        {
            return false;
        }
        let is_known = self.joints.iter().any(|known| same(known.statement, statement));
        self.joints.extend(joint.filter(|_| !is_known));
        self.variables.extend(&all);
        for other in all {
            for value in values(other) {
                self.expression(function, value, if other == variable { depth - 1 } else { 0 });
            }
        }
        true
    }

    /// Widens the result of a function that only this file can call.
    fn callee(&mut self, function: &Function<'a>, call: &'a Node, depth: usize) -> bool {
        let source = function.source;
        if !self.callees.contains(&&*call.name) {
            let declarations: Vec<_> =
                source.function_nodes().into_iter().filter(|node| node.name == call.name).collect();
            let is_static = declarations
                .first()
                .is_some_and(|first| source.bytes(first.range.clone()).starts_with(b"static"));
            let mut definitions = source.functions().filter(|other| other.node.name == call.name);
            let (Some(callee), None, true) = (definitions.next(), definitions.next(), is_static && depth > 0)
            else {
                return false;
            };
            let count = self.edits.len();
            if declarations.iter().any(|declaration| self.retype(function, declaration, &call.name).is_none())
            {
                self.edits.truncate(count);
                return false;
            }
            self.callees.push(&call.name);
            let returns =
                callee.nodes.iter().filter(|node| node.kind == Kind::Statement && node.name == "return");
            for value in returns.filter_map(|statement| statement.children.first()) {
                self.expression(&callee, value, depth - 1);
            }
        }
        self.consumed.push(call);
        true
    }

    /// Converts back each other use of what was widened, and describes the whole.
    fn finish(mut self, function: &Function<'a>, at: &Node, what: String) -> Option<Proposal> {
        let source = function.source;
        for other in source.functions() {
            let own = self
                .variables
                .iter()
                .filter(|variable| tokens::holds(&other.node.range, &variable.declaration.range));
            let reads = own
                .flat_map(|&variable| other.uses(variable))
                .filter(|used| matches!(used.access, Access::Read));
            let calls = other
                .nodes
                .iter()
                .copied()
                .filter(|node| node.kind == Kind::Call && self.callees.contains(&&*node.name));
            for node in reads.map(|used| used.node).chain(calls).collect::<Vec<_>>() {
                if !self.consumed.iter().any(|consumed| same(consumed, node)) {
                    self.force_back(node);
                }
            }
        }
        let is_wide = |node: &Node| self.variables.iter().any(|it| same(it.declaration, node));
        self.edits.extend(self.joints.iter().flat_map(|joint| joint.edits(function, self.wide, is_wide)));
        let names = self.variables.iter().map(|variable| variable.name()).chain(self.callees.iter().copied());
        let names: Vec<_> = names.map(|name| format!("`{name}`")).filter(|name| *name != what).collect();
        let with = if names.is_empty() { String::new() } else { format!(", with {},", names.join(" and ")) };
        let mut proposal = Proposal::new(
            Method::WiderType,
            format!("compute {what}{with} in {}", self.wide),
            source,
            at.range.start,
            self.edits,
        )?;
        let caveat = "`long double` is no wider than `double` on some platforms, such as 32-bit ARM";
        proposal.evidence.extend((self.wide == "long double").then(|| caveat.into()));
        Some(proposal)
    }

    fn force_back(&mut self, node: &Node) {
        self.convert(node, self.narrow, self.edits.len());
    }
}

/// Widens one variable and no more, as for a sum.
pub fn of_variable<'a>(function: &Function<'a>, variable: Variable<'a>, at: &Node) -> Option<Proposal> {
    let mut slice = Slice::new(variable.declaration.ty.name)?;
    slice.variable(function, variable, 1).then_some(())?;
    slice.finish(function, at, format!("`{}`", variable.name()))
}

/// The whole expressions of one real type that an operation is in, or else that it takes.
fn roots<'a>(function: &Function<'a>, operation: &'a Node) -> Vec<&'a Node> {
    let is_arithmetic = |node: &Node| match node.kind {
        Kind::Binary => Op::binary(&node.name).is_some(),
        Kind::Call => function.libm_call(node).is_some(),
        kind => {
            matches!(kind, Kind::Parentheses | Kind::Implicit) || kind == Kind::Prefix && node.name == "-"
        }
    };
    if is_arithmetic(operation) && operation.ty.is_float() {
        let outer = function
            .ancestors(operation)
            .take_while(|outer| is_arithmetic(outer) && outer.ty.name == operation.ty.name);
        return vec![outer.last().unwrap_or(operation)];
    }
    let operands = operation.children.iter().map(|child| {
        if child.kind == Kind::Implicit { child.children.first().unwrap_or(child) } else { child }
    });
    operands.filter(|operand| operand.ty.is_float()).collect()
}

pub fn propose<'a>(function: &Function<'a>, operation: &'a Node) -> Vec<Proposal> {
    let roots = roots(function, operation);
    let with_depth = |depth: usize| {
        let mut slice = Slice::new(roots.first()?.ty.name)?;
        for &root in roots.iter().filter(|root| function.is_separable(root)) {
            let (count, is_target) =
                (slice.edits.len(), operation.kind == Kind::Compound && same(root, &operation.children[0]));
            let is_wide = slice.expression(function, root, depth);
            let is_decided = function.parent(root).is_some_and(|user| {
                let is_comparison = user.kind == Kind::Binary && !user.ty.is_float();
                is_comparison
                    || user.kind == Kind::Compound
                    || matches!(user.kind, Kind::Cast | Kind::Implicit) && !user.ty.is_float()
            });
            let is_kept_wide = function
                .user(root)
                .is_some_and(|user| slice.variables.iter().any(|it| same(it.declaration, user)));
            if is_wide && !is_decided && !is_target && !is_kept_wide {
                slice.convert(root, slice.narrow, count);
            }
        }
        let line = function.source.place(operation.range.start).line;
        slice.finish(function, roots[0], format!("line {line}"))
    };
    DEPTHS.into_iter().filter_map(with_depth).collect()
}
