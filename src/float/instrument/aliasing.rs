//! Tells the optimiser that the planes and the program's memory never overlap.

use crate::float::abi::PLANES;
use crate::llvm::{Module, Value};

/// This is the metadata that keeps the planes apart. Scopes work without strict aliasing, and types
/// still work after inlining.
pub struct Aliasing {
    scopes: Vec<Value>,
    types: Option<Vec<Value>>,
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
        let tag = |root, name| {
            let ty = context.metadata_node(&[name, root, offset]);
            context.metadata_node(&[ty, ty, offset])
        };
        Self {
            scopes: names().map(|name| context.metadata_node(&[name, domain])).collect(),
            types: root.map(|root| names().map(|name| tag(root, name)).collect()),
        }
    }

    pub fn mark_native(&self, access: Value) {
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
        if let Some(types) = &self.types {
            access.set_metadata("tbaa", types[plane]);
        }
    }
}
