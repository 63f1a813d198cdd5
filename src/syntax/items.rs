//! Source as a change of type needs it: what each name refers to, and where each type has a `double` in it.

use std::{ops::Range, sync::Arc};

/// Stands for one declaration, in every unit that has it.
pub type Identity = Arc<str>;

/// The user's code in one translation unit.
#[derive(Default)]
pub struct Items {
    pub declarations: Vec<Item>,
    pub macro_uses: Vec<Span>,
    /// Each starts with the macro's name.
    pub macro_definitions: Vec<Span>,
    /// What the preprocessor left out.
    pub skipped: Vec<Span>,
}

/// Some bytes of a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: Arc<str>,
    pub start: usize,
    pub end: usize,
}

/// What an item is.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Function,
    Variable,
    Parameter,
    Field,
    Alias,
    Record,
    Union,
    /// The statement that declares some variables.
    Declaration,
    Return,
    Loop,
    /// A `for` over a range.
    Each,
    /// An `if` or a `switch`, whose head may declare a variable.
    Branch,
    /// Any other statement or declaration.
    Other,
    /// The name of a field, before its initialiser. All that follow are expressions.
    Designator,
    Reference,
    Member,
    /// Its children are the callee, where the source has one.
    Call,
    Construct,
    Binary,
    Unary,
    Subscript,
    Choice,
    Cast,
    /// Parentheses, or a conversion that the source does not spell out.
    Wrapper,
    New,
    Delete,
    SizeOf,
    List,
    Lambda,
    Real,
    Text,
    /// An integer or a null pointer.
    Whole,
    /// An expression that is none of the above, or inline assembly.
    Unknown,
}

/// What is left of a type without its pointers, arrays and references.
#[derive(Clone, Default, PartialEq)]
pub enum Core {
    Double,
    /// A template's instance that has a `double` among its arguments.
    Container,
    /// A `float`, or a template's parameter that could stand for one.
    Float,
    Record(Identity),
    Void,
    #[default]
    Other,
}

/// A type, as far as it matters to its `double`s.
#[derive(Clone, Default)]
pub struct Shape {
    pub core: Core,
    /// Whether it is a pointer or an array.
    pub is_indirect: bool,
    /// How many pointers lead to its core, and whether it is one itself.
    pub pointers: u8,
    pub is_pointer: bool,
    pub is_reference: bool,
    pub is_const: bool,
}

/// A declaration, as seen from itself or from a use.
#[derive(Default)]
pub struct Entity {
    pub identity: Identity,
    /// What all the declarations of one function or global have in common.
    pub symbol: Option<Arc<str>>,
    pub is_function: bool,
    /// Whether other units can name it.
    pub is_external: bool,
    /// Whether a shared library would export it.
    pub is_visible: bool,
    pub is_definition: bool,
    pub is_virtual: bool,
    /// Whether it is a template's instance, and whether it is a member of one.
    pub is_instance: bool,
    pub is_in_instance: bool,
    pub parameters: Vec<Shape>,
}

/// A declaration, a statement or an expression.
pub struct Item {
    pub form: Form,
    /// An operator, a callee, or what is declared or referred to.
    pub name: String,
    /// What a macro's body makes is at the macro's use.
    pub span: Span,
    pub name_at: usize,
    /// Where its name or its literal is written, which may be in a macro's body. It is empty.
    pub spelling: Span,
    pub line: u32,
    /// For a function, that of its result.
    pub shape: Shape,
    pub number: Option<f64>,
    pub entity: Option<Arc<Entity>>,
    pub children: Vec<Item>,
    pub arguments: Vec<Item>,
}

impl Span {
    pub fn with(&self, Range { start, end }: Range<usize>) -> Self {
        Self { file: Arc::clone(&self.file), start, end }
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

impl Shape {
    pub fn has_double(&self) -> bool {
        matches!(self.core, Core::Double | Core::Container)
    }

    /// Whether it is a `double` itself, which converts to a `float` and back.
    pub fn is_scalar(&self) -> bool {
        self.core == Core::Double && !self.is_indirect
    }
}

impl Item {
    pub fn is_expression(&self) -> bool {
        self.form as u8 > Form::Designator as u8
    }

    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_expression())
    }

    /// What is inside its parentheses and implicit conversions.
    pub fn bare(&self) -> &Self {
        self.operands().next().filter(|_| self.form == Form::Wrapper).map_or(self, Self::bare)
    }

    /// What is inside its casts too.
    pub fn uncast(&self) -> &Self {
        let bare = self.bare();
        bare.operands().next_back().filter(|_| bare.form == Form::Cast).map_or(bare, Self::uncast)
    }

    /// Both sides of this binary operator, if it is one.
    pub fn sides(&self, operator: &str) -> Option<[&Self; 2]> {
        match &self.bare().children[..] {
            [left, right] if self.bare().form == Form::Binary && self.bare().name == operator => {
                Some([left, right])
            }
            _ => None,
        }
    }

    /// The variable or the field that it names.
    pub fn named(&self) -> Option<&Identity> {
        let bare = Some(self.bare()).filter(|bare| matches!(bare.form, Form::Reference | Form::Member))?;
        Some(&bare.entity.as_ref()?.identity)
    }

    /// Calls `visit` for it and for all that is in it.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children.iter().chain(&self.arguments).for_each(|child| child.each(visit));
    }

    /// Its file and line, such as `solve.c:12`.
    pub fn position(&self) -> String {
        format!("{}:{}", self.span.file, self.line)
    }
}
