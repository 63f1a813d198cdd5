//! C and C++ source as a plain tree. Only `libclang` calls the parser, and the tree outlives it.

pub mod items;
mod libclang;
pub mod retype;
pub mod signature;
mod splice;
pub mod tokens;
mod types;

pub use libclang::{
    check_parser, declarations, parse, parse_items, parse_part, prefer_clangs_own, without_openmp,
};
pub use splice::{Piece, Splice, Spliced};
pub use types::{Class, Field, Type, Width};

use std::ops::Range;
use std::sync::Arc;

/// What a node of the tree is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// A variable that is initialised when it is reached.
    Local,
    /// A global or static variable, or an enumerator: C needs its value while compiling.
    Static,
    /// A call, whose first child is the callee.
    Call,
    Binary,
    /// An assignment with an operator, such as `+=`.
    Compound,
    Prefix,
    Postfix,
    Cast,
    /// A conversion that the source does not spell out, or the read of a variable.
    Implicit,
    Parentheses,
    SizeOf,
    Member,
    Subscript,
    /// The use of a variable.
    Reference,
    Literal,
    /// The conditional operator, `?:`.
    Choice,
    Lambda,
    /// An initialiser in braces.
    List,
    Block,
    Declaration,
    /// Its name is its keyword. A range's `for` is "each", and a label is "label".
    Statement,
    Parameter,
    /// The declaration of a member of a struct, a union or a class.
    Field,
    Other,
}

/// The user's code in one translation unit.
pub struct Tree {
    /// The outermost declarations of each file that is not a system header.
    pub declarations: Vec<Node>,
    /// Each use of a macro outside them: its file and its bytes.
    pub macros: Vec<(Arc<str>, Range<usize>)>,
}

/// A declaration, a statement or an expression.
pub struct Node {
    pub kind: Kind,
    /// An operator, a callee, or what is declared or referred to.
    pub name: String,
    /// The file that holds its text.
    pub origin: Arc<str>,
    /// Its bytes there. What a macro's body makes is at the macro's use.
    pub range: Range<usize>,
    /// For the use of a local variable, where that is declared.
    pub declared_at: Option<usize>,
    /// Its file and line as line markers have them.
    pub file: Arc<str>,
    pub line: u32,
    pub ty: Arc<Type>,
    /// What a `sizeof` measures, where that can be told.
    pub measured: Option<Arc<Type>>,
    pub children: Vec<Node>,
}

impl Node {
    /// What is inside its parentheses and implicit conversions.
    pub fn bare(&self) -> &Self {
        match (self.kind, &self.children[..]) {
            (Kind::Implicit | Kind::Parentheses, [inner]) => inner.bare(),
            _ => self,
        }
    }

    /// What is inside its casts too.
    pub fn uncast(&self) -> &Self {
        let bare = self.bare();
        bare.children.last().filter(|_| bare.kind == Kind::Cast).map_or(bare, Self::uncast)
    }

    /// Whether `test` holds for it or for anything in it that is evaluated.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.kind != Kind::SizeOf && self.children.iter().any(|child| child.contains(test))
    }

    pub fn is_constant(&self) -> bool {
        !self.contains(&|node| matches!(node.kind, Kind::Reference | Kind::Call | Kind::Member))
    }

    pub fn is_step(&self) -> bool {
        matches!(self.kind, Kind::Prefix | Kind::Postfix) && ["++", "--"].contains(&&*self.name)
    }

    pub fn is_assignment(&self) -> bool {
        self.kind == Kind::Binary && self.name == "="
    }

    pub fn has_effects(&self) -> bool {
        self.contains(&|node| {
            matches!(node.kind, Kind::Call | Kind::Compound) || node.is_step() || node.is_assignment()
        })
    }

    /// Both sides of a binary or compound operator.
    pub fn operands(&self) -> Option<(&Self, &Self)> {
        match (self.kind, &self.children[..]) {
            (Kind::Binary | Kind::Compound, [left, right]) => Some((left, right)),
            _ => None,
        }
    }

    /// A call's arguments.
    pub fn arguments(&self) -> &[Self] {
        self.children.get(1..).filter(|_| self.kind == Kind::Call).unwrap_or_default()
    }
}
