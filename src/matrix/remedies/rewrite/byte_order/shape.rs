//! How the bytes of a type fall into words.

use super::super::layout::innermost;
use super::super::site::{Parsed, fields};
use crate::syntax::{Class, Type};

/// A larger struct would bloat each site, which spells its steps out.
const LARGEST: u64 = 1 << 15;
const STAY: u8 = b'i';

/// What memory holds, as far as the order of its bytes goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// It has no type yet, as a block from `malloc`.
    Fresh,
    /// It holds pointers, or something else whose bytes are left alone.
    Opaque,
    /// It holds numbers of this many bytes.
    Words(u64),
    /// It holds a struct, with these steps. `prelude.h` explains them.
    Record(String),
}

fn word_steps(width: u64) -> impl Iterator<Item = u8> + Clone {
    (0..width as u8).map(move |at| STAY + (width as u8 - 1) - 2 * at)
}

/// The sizes of all numbers in a type, but for its bit-fields.
fn widths(ty: &Type) -> Vec<u64> {
    match innermost(ty) {
        number if number.is_number() => vec![number.size],
        other => fields(other)
            .iter()
            .filter(|field| field.bits.is_none())
            .flat_map(|field| widths(&field.ty))
            .collect(),
    }
}

pub fn has_bit_fields(ty: &Type) -> bool {
    fields(innermost(ty)).iter().any(|field| field.bits.is_some() || has_bit_fields(&field.ty))
}

/// For a union whose members divide it in different ways, the size of its widest number.
pub fn punned_width(ty: &Type) -> Option<u64> {
    let widths = matches!(ty.class, Class::Record { is_union: true, .. }).then(|| widths(ty))?;
    let widest = widths.iter().copied().filter(|&width| width <= 8).max()?;
    (has_bit_fields(ty) || widths.iter().any(|&width| width != widest)).then_some(widest)
}

fn fill(steps: &mut [u8], ty: &Type) {
    let ty = innermost(ty);
    match punned_width(ty).or(ty.is_number().then_some(ty.size)).filter(|width| (1..=8).contains(width)) {
        Some(width) => {
            steps.iter_mut().zip(word_steps(width).cycle()).for_each(|(step, value)| *step = value)
        }
        None => {
            for one in steps.chunks_mut(ty.size.max(1) as usize) {
                for field in fields(ty).iter().filter(|field| field.bits.is_none()) {
                    let start = field.offset as usize / 8;
                    fill(one.get_mut(start..start + field.size as usize).unwrap_or_default(), &field.ty);
                }
            }
        }
    }
}

impl Shape {
    pub fn of(ty: &Type, file: &Parsed) -> Self {
        let ty = file.complete(innermost(ty));
        match ty.class {
            _ if ty.is_number() && (1..=8).contains(&ty.size) => Self::Words(ty.size),
            Class::Record { .. } if (1..=LARGEST).contains(&ty.size) => {
                let mut steps = vec![STAY; ty.size as usize];
                fill(&mut steps, ty);
                let is_all = |&width: &u64| {
                    let has_other =
                        has_bit_fields(ty) && punned_width(ty).is_none() || !widths(ty).contains(&width);
                    !has_other && steps.iter().copied().eq(word_steps(width).cycle().take(steps.len()))
                };
                let uniform = [1, 2, 4, 8].into_iter().find(is_all);
                uniform.map_or_else(|| Self::Record(String::from_utf8_lossy(&steps).into()), Self::Words)
            }
            Class::Other if ty.defined_at.is_none() => Self::Fresh,
            _ => Self::Opaque,
        }
    }

    /// The C expression of its view, for an object that starts at `base`.
    pub fn view(&self, base: &str) -> String {
        let steps = match self {
            Self::Words(width) => word_steps(*width).map(char::from).collect(),
            Self::Record(steps) => steps.clone(),
            Self::Fresh | Self::Opaque => char::from(STAY).into(),
        };
        format!("errflow_view_of({base}, {}, \"{steps}\")", steps.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_of_a_word_steps_to_its_mirror_image() {
        assert_eq!(Shape::Words(1).view("0"), r#"errflow_view_of(0, 1, "i")"#);
        assert_eq!(Shape::Words(4).view("p"), r#"errflow_view_of(p, 4, "ljhf")"#);
    }
}
