//! Lifts a formula from the syntax tree, through the local variables whose values are sure. This file is pure.

use crate::fix::source::{Definition, Function, Variable, same};
use crate::formula::{Expr, Input, Op, Precision};
use crate::syntax::{Kind, Node, tokens};

/// No variable is looked through once a formula has so many operations, or so many variables.
const MOST_OPERATIONS: usize = 40;
const MOST_LEAVES: usize = 12;
/// So many formulas are tried that have one operation in them.
const MOST_FORMULAS: usize = 3;

/// How often an operand may be evaluated.
#[derive(Clone, Copy, PartialEq)]
pub enum Evaluation {
    Any,
    /// It is volatile, and is read at least once but no more often than before.
    Sparing,
    /// It has side effects.
    Once,
}

/// An operand that is not looked into. It is the formula's variable with its index.
#[derive(Clone)]
pub struct Leaf<'a> {
    /// Where it is first written, without implicit conversions.
    pub node: &'a Node,
    /// Its text, which binds as tightly as a unary operator.
    pub text: String,
    pub input: Input,
    /// Whether it has another type than the formula.
    pub is_foreign: bool,
    pub evaluation: Evaluation,
}

/// A variable that was looked through.
#[derive(Clone)]
pub struct Local<'a> {
    pub variable: Variable<'a>,
    pub definition: Definition<'a>,
    pub formula: Expr,
}

/// A whole expression of the source, as a formula.
#[derive(Clone)]
pub struct Site<'a> {
    /// It may be an assignment with an operator, and the formula is then its new value.
    pub root: &'a Node,
    pub precision: Precision,
    pub formula: Expr,
    pub leaves: Vec<Leaf<'a>>,
    /// Each comes after those that its own definition has.
    pub locals: Vec<Local<'a>>,
    /// The nodes of its operations and numbers, those in definitions too.
    pub nodes: Vec<&'a Node>,
}

/// Finds the formulas of one function.
pub struct Lifter<'a> {
    pub function: &'a Function<'a>,
    /// Nothing on these lines is arithmetic on real numbers.
    trick_lines: Vec<u32>,
}

/// What is inside a node's parentheses, and inside the conversions that do not change its type.
fn peeled(node: &Node) -> &Node {
    match (node.kind, node.children.last()) {
        (Kind::Parentheses, Some(inner)) => peeled(inner),
        (Kind::Implicit | Kind::Cast, Some(inner)) if inner.ty.name == node.ty.name && node.ty.is_float() => {
            peeled(inner)
        }
        _ => node,
    }
}

impl<'a> Lifter<'a> {
    pub fn new(function: &'a Function<'a>, trick_lines: Vec<u32>) -> Self {
        Self { function, trick_lines }
    }

    fn is_trick(&self, node: &Node) -> bool {
        let source = self.function.source;
        !self.trick_lines.is_empty() && {
            let [first, last] =
                [node.range.start, node.range.end].map(|at| source.place(at.min(source.text.len())).line);
            self.trick_lines.iter().any(|line| (first..=last).contains(line))
        }
    }

    /// The operation that a node is in the source's own text, and its operands.
    pub fn operation(&self, node: &'a Node) -> Option<(Op, Vec<&'a Node>)> {
        let source = self.function.source;
        let (op, operands) = match node.kind {
            _ if !node.ty.is_float() => return None,
            Kind::Binary if source.has_plain_operator(node) => (Op::binary(&node.name)?, &node.children[..]),
            Kind::Prefix if node.name == "-" && source.bytes(node.range.clone()).starts_with(b"-") => {
                (Op::Neg, &node.children[..])
            }
            Kind::Call => (self.function.libm_call(node)?, node.arguments()),
            _ => return None,
        };
        (!self.is_trick(node)).then(|| (op, operands.iter().collect()))
    }

    /// The same for an assignment such as `x -= y`, if it is computed in the type of `x`.
    fn update(&self, node: &'a Node) -> Option<(Op, Vec<&'a Node>)> {
        let (target, value) = node
            .operands()
            .filter(|_| node.kind == Kind::Compound && self.function.source.has_plain_operator(node))?;
        let is_plain =
            target.ty.name == value.ty.name && self.function.is_pure(target) && !self.is_trick(node);
        is_plain.then_some((Op::binary(node.name.strip_suffix('=')?)?, vec![target, value]))
    }

    /// Why an operation that is to blame is in no formula.
    pub fn obstacle(&self, node: &'a Node) -> Option<String> {
        let source = self.function.source;
        let what = match node.ty.name {
            _ if self.is_trick(node) => "shares its line with a trick",
            _ if source.is_macro(node) || node.operands().is_some() && !source.has_plain_operator(node) => {
                "is within a macro"
            }
            "long double" => "is in long double",
            "" if node.operands().is_some() => "is in a template, or has no plain real type",
            _ => return None,
        };
        Some(format!(
            "the cause at {}:{} {what}, so its formula is left alone",
            source.name,
            source.place(node.range.start).line
        ))
    }

    /// The whole expressions whose formulas have an operation, first the one in which it is written.
    pub fn formulas_with(&self, operation: &'a Node) -> Vec<Site<'a>> {
        let is_root = |node: &&&'a Node| {
            let is_passed_on =
                |outer: &&Node| peeled(outer).range == node.range || outer.kind == Kind::Parentheses;
            let user = self
                .function
                .ancestors(node)
                .find(|outer| !is_passed_on(outer) || self.operation(outer).is_some());
            let is_operand =
                user.is_some_and(|user| user.ty.name == node.ty.name && self.operation(user).is_some());
            node.range.end > operation.range.start
                && (self.operation(node).is_some() && !is_operand || self.update(node).is_some())
        };
        let mut roots: Vec<_> = self.function.nodes.iter().filter(is_root).collect();
        roots.sort_by_key(|root| (root.range.end, root.range.len()));
        // The later uses of a variable that are tried must be near, or a long function would take long.
        let sites = roots.into_iter().take(40).filter_map(|root| self.lift(root));
        sites.filter(|site| site.nodes.iter().any(|node| same(node, operation))).take(MOST_FORMULAS).collect()
    }

    /// The other expressions of the function that are the same formula in the same operands.
    pub fn twins(&self, site: &Site<'a>) -> Vec<Site<'a>> {
        let source = self.function.source;
        let is_alike = |node: &&&Node| {
            node.kind == site.root.kind
                && node.name == site.root.name
                && !same(node, site.root)
                && source.spelling(node) == source.spelling(site.root)
        };
        let leaves = |site: &Site| {
            Vec::from_iter(
                site.leaves.iter().map(|leaf| (leaf.text.clone(), leaf.node.ty.name, leaf.node.declared_at)),
            )
        };
        let sites = self.function.nodes.iter().filter(is_alike).filter_map(|node| self.lift(node));
        sites
            .filter(|twin| {
                twin.formula == site.formula
                    && leaves(twin) == leaves(site)
                    && twin.locals.is_empty()
                    && site.locals.is_empty()
            })
            .collect()
    }

    pub fn lift(&self, root: &'a Node) -> Option<Site<'a>> {
        let precision = Precision::of(root.ty.name).filter(|_| self.function.is_separable(root))?;
        let mut site = Site {
            root,
            precision,
            formula: Expr::integer(0),
            leaves: Vec::new(),
            locals: Vec::new(),
            nodes: vec![root],
        };
        let (op, operands) = self.operation(root).or_else(|| self.update(root))?;
        site.formula = Expr::apply(
            op,
            operands.into_iter().map(|operand| self.term(operand, &mut site)).collect::<Option<Vec<_>>>()?,
        );
        // An operand with side effects could change another, and a helper would evaluate them in another order.
        let changes_variables =
            root.kind != Kind::Compound && root.contains(&|node| node.is_step() || node.is_assignment());
        let is_safe = |leaf: &Leaf| {
            !changes_variables
                || leaf.evaluation == Evaluation::Once
                || self.function.is_steady(leaf.node, root.range.clone(), None)
        };
        (!site.leaves.is_empty() && site.leaves.iter().all(is_safe)).then_some(site)
    }

    fn term(&self, node: &'a Node, site: &mut Site<'a>) -> Option<Expr> {
        let inner = peeled(node);
        if let Some(number) = self.number(node) {
            site.nodes.push(node.bare());
            return Expr::real(site.precision.round(number));
        } else if let Some((op, operands)) =
            self.operation(inner).filter(|_| inner.ty.name == site.precision.name())
        {
            site.nodes.push(inner);
            return Some(Expr::apply(
                op,
                operands.into_iter().map(|operand| self.term(operand, site)).collect::<Option<Vec<_>>>()?,
            ));
        }
        self.local(inner, site).or_else(|| self.leaf(node, site))
    }

    /// The value of a literal with its sign.
    pub fn number(&self, node: &Node) -> Option<f64> {
        let (source, bare) = (self.function.source, node.bare());
        match bare.kind {
            _ if source.is_macro(bare) => None,
            Kind::Prefix if bare.name == "-" && !bare.ty.name.starts_with("unsigned") => {
                Some(-self.number(bare.children.first()?)?)
            }
            Kind::Literal => {
                let text = source.spelling(bare)?;
                let (value, _) =
                    tokens::evaluate(&text).or_else(|| Some((text.parse().ok()?, String::new())))?;
                Some(if bare.ty.name == "float" { Precision::Single.round(value) } else { value })
            }
            _ => None,
        }
    }

    /// The formula that a variable holds, if evaluating that at the site would give the same.
    fn local(&self, node: &'a Node, site: &mut Site<'a>) -> Option<Expr> {
        let function = self.function;
        let variable = function.variable(node).filter(|_| node.ty.name == site.precision.name())?;
        if let Some(known) = site.locals.iter().find(|local| local.variable == variable) {
            return Some(known.formula.clone());
        }
        let definition = function.definition(variable, site.root)?;
        self.operation(peeled(definition.value))
            .filter(|_| definition.value.contains(&|inner| inner.kind == Kind::Reference))?;
        let mut span = function.between(definition.node, site.root);
        span.end = span.end.max(site.root.range.end - usize::from(site.root.kind == Kind::Compound));
        // An assignment such as `x = x + 1` has changed its own operand.
        let is_circular = definition
            .value
            .contains(&|inner| inner.kind == Kind::Reference && function.variable(inner) == Some(variable));
        let is_open = site.nodes.len() < MOST_OPERATIONS && site.leaves.len() < MOST_LEAVES;
        (is_open && !is_circular && function.is_steady(definition.value, span, None)).then_some(())?;
        let mut wider = site.clone();
        let formula = self.term(definition.value, &mut wider)?;
        wider.locals.push(Local { variable, definition, formula: formula.clone() });
        *site = wider;
        Some(formula)
    }

    fn leaf(&self, mut node: &'a Node, site: &mut Site<'a>) -> Option<Expr> {
        let (function, source) = (self.function, self.function.source);
        while let (Kind::Implicit, [inner]) = (node.kind, &node.children[..]) {
            node = inner;
        }
        let text = source.spelling(node).filter(|_| node.ty.is_number() && function.is_separable(node))?;
        let text = if matches!(node.kind, Kind::Binary | Kind::Compound | Kind::Choice | Kind::Prefix)
            && node.name != "*"
            || node.kind == Kind::Binary
        {
            format!("({text})")
        } else {
            text
        };
        let evaluation = match () {
            () if function.acts(node) => Evaluation::Once,
            () if function.is_pure(node) => Evaluation::Any,
            () => Evaluation::Sparing,
        };
        let known = site.leaves.iter().position(|leaf| leaf.text == text && evaluation != Evaluation::Once);
        let input = match () {
            () if node.is_constant() => Input::Constant,
            () if node.uncast().ty.is_float() => Input::Real,
            () => Input::Integer,
        };
        let is_foreign = node.ty.name != site.precision.name();
        site.leaves.extend(known.is_none().then_some(Leaf { node, text, input, is_foreign, evaluation }));
        Some(Expr::variable(known.unwrap_or(site.leaves.len() - 1)))
    }
}
