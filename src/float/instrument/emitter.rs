//! The state that the rules share while one function is instrumented.

use super::number::{Number, Parts};
use super::{purpose::Purposes, shapes::Shapes, unit::Unit, vectorising::Vectorising};
use crate::llvm::{Builder, Context, Value};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// The emitter holds the state of one function's instrumentation. Each file of rules adds methods to it.
pub struct Emitter<'a> {
    pub unit: &'a Unit<'a>,
    pub context: Context,
    pub b: Builder<'a>,
    pub function: Value,
    pub has_fma: bool,
    /// The instruction being visited. New code goes behind it.
    pub current: Value,
    pub visited: HashSet<Value>,
    /// A value without an entry is exact.
    pub shadows: HashMap<Value, Parts>,
    /// The factors of each product, by its value and its shadow, for the one sum that may use it.
    pub factors: RefCell<HashMap<(Value, Value), [Number; 2]>>,
    pub shadow_pointers: HashMap<Value, Value>,
    pub open_pointer_phis: Vec<Value>,
    pub operand_space: StackSpace,
    pub frame: StackSpace,
    pub shapes: Shapes,
    /// The instructions that the user has marked as a trick.
    pub marked: HashSet<Value>,
    /// The subtractions outside loops that take a formula's leading term away again.
    pub cancellations: HashSet<Value>,
    pub purposes: Purposes,
    pub carriers: HashSet<Value>,
    pub vectorising: Vectorising,
}

/// A place is an address in the first plane of shadow memory, with how to access it.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    pub alignment: u32,
    pub volatile: bool,
    /// Only the residual plane is in use.
    pub is_private: bool,
}

/// This is an `alloca` that is made on first use, with its size in bytes.
pub type StackSpace = std::cell::Cell<Option<(Value, usize)>>;
