//! Tells the optimiser that the planes and the program's memory never overlap.

use crate::float::abi::PLANES;
use crate::llvm::{Module, Value};

/// This is the metadata that keeps the planes apart. Scopes work without strict aliasing, and types
/// still work after inlining, and in a loop that declares scopes of its own.
pub struct Aliasing {
    scopes: Vec<Value>,
    types: Vec<Value>,
    /// The type of all that the program accesses, if its compiler has given none. Rust's never does.
    program: Option<Value>,
}

impl Aliasing {
    pub fn new(module: &Module) -> Self {
        let context = module.context;
        let names = || (0..PLANES).map(|plane| context.metadata_text(&format!("errflow plane {plane}")));
        let domain = context.metadata_node(&[context.metadata_text("errflow")]);
        let mut instructions = module.definitions().into_iter().flat_map(Value::instructions);
        let root = instructions.find_map(|instruction| instruction.metadata("tbaa")).and_then(|tag| {
            std::iter::successors(Some(tag.operand(1)), |node| node.operands().get(1).copied()).last()
        });
        let offset = context.int(64).zero();
        let top = root.unwrap_or_else(|| context.metadata_node(&[context.metadata_text("errflow types")]));
        let tag = |name| {
            let ty = context.metadata_node(&[name, top, offset]);
            context.metadata_node(&[ty, ty, offset])
        };
        Self {
            scopes: names().map(|name| context.metadata_node(&[name, domain])).collect(),
            types: names().map(tag).collect(),
            program: root.is_none().then(|| tag(context.metadata_text("errflow program"))),
        }
    }

    pub fn mark_native(&self, access: Value) {
        self.program.into_iter().for_each(|ty| access.set_metadata("tbaa", ty));
        let earlier = access.metadata("noalias").map(Value::operands).unwrap_or_default();
        access.set_metadata(
            "noalias",
            access.ty().context().metadata_node(&[&earlier[..], &self.scopes].concat()),
        );
    }

    pub fn mark_shadow(&self, access: Value, plane: usize) {
        let context = access.ty().context();
        let mut others = self.scopes.clone();
        access.set_metadata("alias.scope", context.metadata_node(&[others.remove(plane)]));
        access.set_metadata("noalias", context.metadata_node(&others));
        access.set_metadata("tbaa", self.types[plane]);
    }
}
