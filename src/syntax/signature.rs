//! What a function takes and gives, with every typedef seen through.

/// One declaration of a function.
pub struct Declaration {
    pub form: Form,
    pub has_body: bool,
    pub signature: Signature,
}

/// The kind of function, which decides whether its name is enough to call it.
#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    Variadic,
    Template,
    Member,
}

/// A function's parameters and result.
pub struct Signature {
    pub result: Value,
    pub parameters: Vec<Parameter>,
    /// Where its name stands.
    pub place: Place,
}

/// A position in the source. Lines and columns count from 1.
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// One parameter of a function. Its name may be empty.
pub struct Parameter {
    pub name: String,
    /// Its type as the source spells it, but a pointer for an array.
    pub written: String,
    pub value: Value,
}

/// The type of a parameter or a result.
pub struct Value {
    /// What it is, points to or refers to.
    pub base: Base,
    pub indirection: Indirection,
    /// Whether the base is `const`.
    pub is_const: bool,
    /// A spelling that is the same for all names of the type.
    pub canonical: String,
}

/// How a value is reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Indirection {
    None,
    Pointer,
    Reference,
}

/// The kinds of type that a driver tells apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    Void,
    /// Plain `char`, of which an array is a string.
    Char,
    /// Any other integer, a `bool` or an enumeration.
    Integer,
    Real,
    /// A struct, or a number of a kind that has no shadow.
    Composite,
    /// A function, a pointer, an array or a template's instance.
    Opaque,
}

impl Value {
    pub fn is_pointer(&self) -> bool {
        self.indirection == Indirection::Pointer
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.base, Base::Integer | Base::Char)
    }

    /// Whether a function that returns this gives nothing that could be checked.
    pub fn is_void_or_pointer(&self) -> bool {
        self.base == Base::Void || self.is_pointer()
    }
}
