//! Follows pointers back through casts, variables, members and calls, to learn what they really lead to.
//!
//! The order of statements is ignored. A wrong guess is safe: the rewrite then fails to cure.

use super::super::layout::innermost;
use super::super::site::{Parsed, Scope, descendants, fields};
use super::shape::{Shape, has_bit_fields, punned_width};
use crate::syntax::{Class, Field, Kind, Node, Type};
use std::collections::{BTreeSet, HashMap};

/// How much of a program is made little-endian. More is not always better, since a wrong guess spoils a cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Pointers are followed within each function.
    Function,
    Program,
    /// That, and the compiler stores unions and bit-fields little-endian. Only gcc can, and only in C.
    Records,
}

pub type Shapes = BTreeSet<Shape>;

/// Something that holds a pointer. Things of one name count as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Holder {
    Local { function: String, name: String },
    Global(String),
    Member(String),
    Argument { function: String, index: usize },
    Result(String),
}

/// A pointer is put into a holder.
pub struct Flow<'a> {
    pub holder: Holder,
    pub value: &'a Node,
}

/// A member, and where in the record that an access names it is.
pub struct Member<'a> {
    pub field: &'a Field,
    /// This is in bits, and counts through anonymous records.
    pub offset: u64,
    /// The widest number in the outermost union on the way, if that is used in several widths.
    punned: Option<u64>,
}

/// The shapes that each holder's pointers may lead to.
pub struct Origins {
    pub reach: Reach,
    holders: HashMap<Holder, Shapes>,
}

fn find_member<'a>(record: &'a Type, name: &str) -> Option<Member<'a>> {
    let found = fields(record).iter().find_map(|field| match &*field.name {
        "" => {
            find_member(&field.ty, name).map(|inner| Member { offset: field.offset + inner.offset, ..inner })
        }
        _ => (field.name == name).then_some(Member { field, offset: field.offset, punned: None }),
    })?;
    Some(Member { punned: punned_width(record).or(found.punned), ..found })
}

/// The struct or union that an access to a member looks into.
fn record_of<'a>(access: &'a Node, file: &'a Parsed) -> Option<&'a Type> {
    let whole = &access.children.first().filter(|_| access.kind == Kind::Member)?.ty;
    Some(file.complete(whole.element().unwrap_or(whole)))
}

pub fn member<'a>(access: &'a Node, file: &'a Parsed) -> Option<Member<'a>> {
    find_member(record_of(access, file)?, &access.name)
}

fn is_pointer(node: &Node) -> bool {
    node.ty.element().is_some()
}

fn holder_of(node: &Node, scope: &Scope) -> Option<Holder> {
    let name = node.name.clone();
    Some(match node.kind {
        Kind::Reference if node.declared_at.is_none() => Holder::Global(name),
        Kind::Reference | Kind::Local | Kind::Parameter => {
            Holder::Local { function: scope.function.name.clone(), name }
        }
        Kind::Member if matches!(node.ty.class, Class::Pointer(_)) => Holder::Member(name),
        Kind::Call => Holder::Result(name),
        _ => return None,
    })
}

impl Origins {
    pub fn new<'a>(files: impl IntoIterator<Item = &'a Parsed>, reach: Reach) -> Self {
        let (mut origins, mut flows, mut parameters) =
            (Self { reach, holders: HashMap::new() }, Vec::new(), Vec::new());
        for file in files {
            file.walk(&mut |node, scope| {
                flows.extend(origins.flows(node, &scope).into_iter().map(|flow| (flow, scope)));
                let declared = node
                    .children
                    .iter()
                    .filter(|child| node.kind == Kind::Function && child.kind == Kind::Parameter);
                for (index, parameter) in declared.enumerate() {
                    let argument = Holder::Argument { function: node.name.clone(), index };
                    parameters.extend(holder_of(parameter, &scope).map(|local| (argument, local)));
                }
            });
        }
        origins.holders = flows.iter().map(|(flow, _)| (flow.holder.clone(), Shapes::new())).collect();
        loop {
            let mut has_grown = false;
            for (argument, local) in &parameters {
                has_grown |=
                    origins.holders.get(argument).cloned().is_some_and(|shapes| origins.add(local, shapes));
            }
            for (flow, scope) in &flows {
                has_grown |= origins.add(&flow.holder, origins.pointed(flow.value, scope));
            }
            if !has_grown {
                return origins;
            }
        }
    }

    fn add(&mut self, holder: &Holder, shapes: Shapes) -> bool {
        let known = self.holders.entry(holder.clone()).or_default();
        let before = known.len();
        known.extend(shapes);
        known.len() > before
    }

    /// Whether a holder's pointers can be told apart only while the program runs.
    pub fn needs_notes(&self, holder: &Holder) -> bool {
        let is_record = |shape: &Shape| matches!(shape, Shape::Record(_));
        self.holders.get(holder).is_some_and(|shapes| shapes.len() > 1 || shapes.iter().any(is_record))
    }

    /// The pointers that one node puts into holders.
    pub fn flows<'a>(&self, node: &'a Node, scope: &Scope) -> Vec<Flow<'a>> {
        let flow =
            |holder: Option<Holder>, value: Option<&'a Node>| Some(Flow { holder: holder?, value: value? });
        let last = node.children.last();
        let mut flows = match node.kind {
            Kind::Local if matches!(node.ty.class, Class::Pointer(_)) => {
                Vec::from_iter(flow(holder_of(node, scope), last))
            }
            Kind::Binary if node.is_assignment() => {
                Vec::from_iter(flow(holder_of(node.children[0].bare(), scope), last))
            }
            Kind::Statement if node.name == "return" => {
                Vec::from_iter(flow(Some(Holder::Result(scope.function.name.clone())), last))
            }
            _ => {
                let holder = |index| Holder::Argument { function: node.name.clone(), index };
                node.arguments()
                    .iter()
                    .enumerate()
                    .map(|(index, value)| Flow { holder: holder(index), value })
                    .collect()
            }
        };
        let is_followed =
            |holder: &Holder| self.reach != Reach::Function || matches!(holder, Holder::Local { .. });
        flows.retain(|flow| is_pointer(flow.value) && is_followed(&flow.holder));
        flows
    }

    /// With [`Reach::Records`] the compiler keeps such a record little-endian.
    fn is_little_endian(&self, ty: &Type) -> bool {
        self.reach == Reach::Records
            && (punned_width(ty).is_some() || fields(ty).iter().any(|field| field.bits.is_some()))
    }

    pub fn shape(&self, ty: &Type, file: &Parsed) -> Shape {
        let whole = file.complete(innermost(ty));
        match self.reach {
            _ if self.is_little_endian(whole) => Shape::Words(1),
            Reach::Records if has_bit_fields(whole) => Shape::Opaque,
            _ => Shape::of(ty, file),
        }
    }

    /// What the memory holds that a pointer or an array leads to.
    pub fn pointed(&self, pointer: &Node, scope: &Scope) -> Shapes {
        let Some(element) = pointer.ty.element() else { return Shapes::new() };
        let own = || self.shape(element, scope.file);
        let or_own = |shapes: Shapes| if shapes.is_empty() { [own()].into() } else { shapes };
        let operands = || pointer.children.iter().filter(|child| is_pointer(child));
        let through =
            |operand: Option<&Node>| operand.map(|operand| self.pointed(operand, scope)).unwrap_or_default();
        let shapes = match (pointer.kind, &*pointer.name) {
            (Kind::Call, name) if name.contains("alloc") => [Shape::Fresh].into(),
            (Kind::Prefix, "&") => {
                or_own(pointer.children.iter().flat_map(|place| self.stored(place, scope)).collect())
            }
            (Kind::Parentheses | Kind::Implicit | Kind::Cast, _) | (Kind::Binary, "=" | ",") => {
                through(operands().next_back())
            }
            (Kind::Binary | Kind::Compound | Kind::Postfix, _) | (Kind::Prefix, "++" | "--") => {
                through(operands().next())
            }
            (Kind::Choice, _) => operands().flat_map(|branch| self.pointed(branch, scope)).collect(),
            _ => match holder_of(pointer, scope).and_then(|holder| self.holders.get(&holder)) {
                Some(shapes) => shapes.clone(),
                None if matches!(pointer.ty.class, Class::Array(_)) => or_own(self.stored(pointer, scope)),
                None => [own()].into(),
            },
        };
        shapes.into_iter().map(|shape| if shape == Shape::Fresh { own() } else { shape }).collect()
    }

    /// What the memory holds in which a place lies. It is empty if that is just the place's own type.
    pub fn stored(&self, place: &Node, scope: &Scope) -> Shapes {
        let Some(inner) = place.children.first() else { return Shapes::new() };
        let mut shapes = match (place.kind, &*place.name) {
            (Kind::Parentheses, _) => return self.stored(inner, scope),
            (Kind::Subscript | Kind::Member, _) | (Kind::Prefix, "*") if is_pointer(inner) => {
                self.pointed(inner, scope)
            }
            (Kind::Member, _) => self.stored(inner, scope),
            _ => return Shapes::new(),
        };
        let record = record_of(place, scope.file);
        if record.is_some_and(|record| self.is_little_endian(record)) {
            return [Shape::Opaque].into();
        }
        let own = self.shape(record.unwrap_or(&place.ty), scope.file);
        let is_own = shapes.iter().all(|shape| *shape == own);
        // One struct is often laid over the start of another, which has the same members.
        if is_own
            || record.is_some() && (shapes.len() > 1 || !matches!(shapes.first(), Some(Shape::Words(_))))
        {
            shapes.clear();
        }
        let punned = member(place, scope.file).and_then(|member| member.punned).filter(|_| shapes.is_empty());
        shapes.into_iter().chain(punned.map(Shape::Words)).collect()
    }
}

/// Whether a function converts between the host's order and the network's, and so minds byte order itself.
pub fn minds_order(function: &Node) -> bool {
    descendants(&function.children).any(|node| swapped_bits(node).is_some())
}

/// The width of the value, if the node calls `ntohl` or one of its kin.
pub fn swapped_bits(call: &Node) -> Option<u32> {
    match (call.kind, &*call.name) {
        (Kind::Call, "ntohl" | "htonl") => Some(32),
        (Kind::Call, "ntohs" | "htons") => Some(16),
        _ => None,
    }
}
