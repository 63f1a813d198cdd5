//! Keeps the rounding error of a product by `fma`, as Kahan's determinant does. An e-graph cannot find
//! this, since the term that it adds is zero on paper.

use crate::formula::{Expr, Op};

/// The formula with one sum or difference of two products compensated, for each that it has.
pub fn compensated(formula: &Expr) -> Vec<Expr> {
    let fma = |product: &Expr, addend: Expr| Expr::apply(Op::Fma, [product.operands(), &[addend]].concat());
    let form = |part: &Expr| {
        let (op, [left, right]) = (part.op().filter(|op| op.is_sum())?, part.operands()) else { return None };
        let rounded = if op == Op::Sub { -right.clone() } else { right.clone() };
        (left.op() == Some(Op::Mul) && right.op() == Some(Op::Mul)).then(|| {
            formula.replace(part, &Expr::apply(op, [fma(left, rounded), fma(right, -right.clone())]))
        })
    };
    formula.parts().iter().filter_map(form).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::numeric::native::{Precision, evaluate};
    use crate::formula::text::template;

    #[test]
    fn products_that_cancel_keep_their_last_bits() {
        let tiny = 2f64.powi(-40);
        for (text, sign) in [("a * a - b * c", 1.0), ("a * a + b * c", -1.0)] {
            let point = [1.0 + tiny, 1.0 + 3.0 * tiny, sign * (1.0 - tiny)];
            assert_eq!(
                evaluate(&compensated(&template(text))[0], &point, Precision::Double),
                4.0 * tiny * tiny
            );
        }
    }
}
