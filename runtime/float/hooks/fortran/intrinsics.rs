//! The intrinsics that compute: each is replayed with errors, and its result gets the error that follows.

use super::descriptor::{Descriptor, Element};
use crate::abi::{Precision, Reduction, reduction};
use crate::binary::{exponent, power_of_two};
use crate::hooks::call::{Call, bytes, number_at, peek};
use crate::replay::{Calculator, Pair, Tracked};
use crate::sinks;

fn calculator<'a>(call: &Call<'a>, element: Element) -> Option<Calculator<'a>> {
    let (Element::Real(precision) | Element::Complex(precision)) = element else { return None };
    Some(Calculator { site: call.site, precision, is_complex: matches!(element, Element::Complex(_)) })
}

fn settle(calculator: Calculator, address: usize, model: Pair) {
    // SAFETY: the library has stored a result of this type there.
    unsafe { calculator.settle(address, model) }
}

fn pair_at(call: &Call, address: usize, precision: Precision) -> Pair {
    [0, precision.bytes().next_power_of_two()]
        .map(|offset| number_at(call.site, address + offset, precision).into())
}

fn element(call: &Call, array: Descriptor, position: usize) -> Pair {
    let address = array.address_of(position);
    let real = match (array.element(), array.header.size) {
        (Element::Complex(precision), _) => return pair_at(call, address, precision),
        (Element::Real(precision), _) => number_at(call.site, address, precision).into(),
        (_, 1) => Tracked::exact(peek::<i8>(address).into()),
        (_, 2) => Tracked::exact(peek::<i16>(address).into()),
        (_, 4) => Tracked::exact(peek::<i32>(address).into()),
        _ => Tracked::exact(peek::<i64>(address) as f64),
    };
    [real, Tracked::default()]
}

fn norm(calculator: Calculator, elements: impl Iterator<Item = Pair> + Clone) -> Option<Pair> {
    let largest = elements.clone().map(|[x, _]| x.native.abs().max(x.error.abs())).reduce(f64::max)?;
    let scale = if largest > 0.0 { exponent(largest) } else { 0 };
    let squares = elements.map(|[x, _]| x.scaled(power_of_two(-scale))).map(|x| calculator.multiply(x, x));
    let root = calculator.square_root(squares.reduce(|sum, square| calculator.add(sum, square))?);
    Some([root.scaled(power_of_two(scale)), Tracked::default()])
}

fn fold(
    calculator: Calculator,
    kind: Reduction,
    elements: impl Iterator<Item = Pair> + Clone,
) -> Option<Pair> {
    match kind {
        Reduction::Norm => norm(calculator, elements),
        _ => elements.reduce(|x, y| calculator.combine(kind, x, y)),
    }
}

/// Follows `SUM`, `PRODUCT`, `MAXVAL`, `MINVAL` and `NORM2`. The call's detail is as [`reduction`] says.
pub fn reduce(call: &Call) {
    let has = |flag: u32| call.detail() as u32 & flag != 0;
    let first = usize::from(has(reduction::ALONG | reduction::STORES));
    let (Some(kind), Some(array)) =
        (Reduction::from_code(call.detail() as u32 & 0xff), Descriptor::at(call.word(first)))
    else {
        return;
    };
    let Some(calculator) = calculator(call, array.element()) else { return };
    let mask = Descriptor::at(call.word(if has(reduction::ALONG) { 5 } else { first + 4 }));
    let counts = |&position: &usize| {
        mask.is_none_or(|mask| {
            bytes(mask.address_of(position), mask.header.size).iter().any(|&byte| byte != 0)
        })
    };
    let reduce_to = |address: usize, start: usize, step: usize, count: usize| {
        let elements = (0..count)
            .map(|index| start + index * step)
            .filter(counts)
            .map(|position| element(call, array, position));
        fold(calculator, kind, elements).into_iter().for_each(|model| settle(calculator, address, model));
    };
    if !has(reduction::ALONG) {
        return reduce_to(
            if has(reduction::STORES) { call.word(0) } else { call.result() },
            0,
            1,
            array.count(),
        );
    }
    let dimension = call.word(2) - 1;
    let (step, count): (usize, _) =
        ((0..dimension).map(|index| array.extent(index)).product(), array.extent(dimension));
    for (position, address) in
        Descriptor::at(call.word(0)).into_iter().flat_map(Descriptor::addresses).enumerate()
    {
        reduce_to(address, position % step + position / step * step * count, step, count);
    }
}

fn sum_of_products(calculator: Calculator, factors: impl Iterator<Item = [Pair; 2]>) -> Option<Pair> {
    factors.map(|[x, y]| calculator.product(x, y)).reduce(|sum, product| calculator.sum(sum, product))
}

/// The call's detail is 0 for a real result. For a complex one, which is stored through the first argument, it is
/// the size of a part.
pub fn dot_product(call: &Call) {
    let first = usize::from(call.detail() != 0);
    let complex = Precision::ALL.iter().copied().find(|precision| precision.bytes() == call.detail());
    let Some(calculator) = complex
        .map(Element::Complex)
        .or(call.precision().map(Element::Real))
        .and_then(|result| calculator(call, result))
    else {
        return;
    };
    let [Some(x), Some(y)] = [first, first + 1].map(|index| Descriptor::at(call.word(index))) else { return };
    let conjugate = |[real, imaginary]: Pair| [real, imaginary.scaled(-1.0)];
    let factors = (0..x.count()).map(|index| [conjugate(element(call, x, index)), element(call, y, index)]);
    let address = if calculator.is_complex { call.word(0) } else { call.result() };
    sum_of_products(calculator, factors).into_iter().for_each(|model| settle(calculator, address, model));
}

/// The call's detail is 1 if the left factor is transposed.
pub fn matrix_product(call: &Call) {
    let [Some(result), Some(x), Some(y)] = [0, 1, 2].map(|index| Descriptor::at(call.word(index))) else {
        return;
    };
    let Some(calculator) = calculator(call, result.element()) else { return };
    let inner = y.extent(0);
    let rows = x.count() / inner.max(1);
    let [across, down] = if call.detail() == 1 { [inner, 1] } else { [1, rows] };
    for (position, address) in result.addresses().enumerate().filter(|_| inner > 0) {
        let (row, column) = (position % rows, position / rows);
        let factors =
            |index| [element(call, x, row * across + index * down), element(call, y, index + column * inner)];
        sum_of_products(calculator, (0..inner).map(factors))
            .into_iter()
            .for_each(|model| settle(calculator, address, model));
    }
}

/// Follows a complex number's power with a whole exponent, which is the last argument.
pub fn complex_power(call: &Call) {
    let Some(calculator) =
        call.precision().and_then(|precision| calculator(call, Element::Complex(precision)))
    else {
        return;
    };
    let last = call.header().count as usize - 1;
    let mut base = match last {
        1 => pair_at(call, call.slot(0), calculator.precision),
        _ => [0, 1].map(|index| number_at(call.site, call.slot(index), calculator.precision).into()),
    };
    let (mut power, mut left) =
        ([Tracked::exact(1.0), Tracked::default()], (call.word(last) as isize).unsigned_abs());
    while left > 0 {
        power = if left & 1 == 1 { calculator.product(power, base) } else { power };
        left >>= 1;
        base = if left > 0 { calculator.product(base, base) } else { base };
    }
    if (call.word(last) as isize) < 0 {
        let [size, _] = calculator.product(power, [power[0], power[1].scaled(-1.0)]);
        power = [calculator.divide(power[0], size), calculator.divide(power[1], size).scaled(-1.0)];
    }
    settle(calculator, call.result(), power);
}

/// A function that searches or keeps the array in its second argument is a blind spot if an element is wrong.
pub fn inspect(call: &Call) {
    let Some(array) = Descriptor::at(call.word(1)) else { return };
    let (Element::Real(precision) | Element::Complex(precision)) = array.element() else { return };
    if array.addresses().any(|address| sinks::is_wrong(&number_at(call.site, address, precision))) {
        call.be_blind();
    }
}
