//! What the tree says about a type.

use std::ops::Range;
use std::sync::Arc;

/// What an integer type's size follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Fixed,
    Long,
    /// It follows a pointer's, as that of `size_t` does.
    Pointer,
    Time,
    /// As C's `wchar_t` does.
    WideChar,
}

/// A member of a struct or a union.
pub struct Field {
    /// It is empty for an anonymous struct or union.
    pub name: String,
    /// These are the bytes of its declaration.
    pub range: Range<usize>,
    /// Its offset is in bits, and its size in bytes. Both are 0 where the layout is not known.
    pub offset: u64,
    pub size: u64,
    /// The width of a bit-field.
    pub bits: Option<u32>,
    pub file: Arc<str>,
    pub line: u32,
    pub ty: Arc<Type>,
}

/// The kind of a type, with the types that it is made of.
#[derive(Default)]
pub enum Class {
    /// `char` without `signed` or `unsigned`.
    PlainChar,
    Integer {
        is_signed: bool,
        width: Width,
    },
    Float,
    /// What it points to has no fields, since a type can point to itself.
    Pointer(Arc<Type>),
    Array(Arc<Type>),
    Record {
        is_union: bool,
        fields: Vec<Field>,
    },
    #[default]
    Other,
}

/// A canonical type.
#[derive(Default)]
pub struct Type {
    pub class: Class,
    /// Its size in bytes, or 0 if it has none.
    pub size: u64,
    /// For a number, its type's name without typedefs or qualifiers.
    pub name: &'static str,
    /// For a number, the typedef by which it is written.
    pub alias: Option<String>,
    pub is_const: bool,
    pub is_volatile: bool,
    /// For a struct or a union, even behind a pointer, the byte at which its definition starts.
    pub defined_at: Option<usize>,
}

impl Type {
    pub fn is_number(&self) -> bool {
        matches!(self.class, Class::PlainChar | Class::Integer { .. } | Class::Float)
    }

    /// For a number, what a declaration of another such would say.
    pub fn spelling(&self) -> &str {
        self.alias.as_deref().filter(|alias| !alias.starts_with('_')).unwrap_or(self.name)
    }

    pub fn is_float(&self) -> bool {
        matches!(self.class, Class::Float)
    }

    /// What a pointer points to, or an array holds.
    pub fn element(&self) -> Option<&Self> {
        match &self.class {
            Class::Pointer(element) | Class::Array(element) => Some(element),
            _ => None,
        }
    }
}
