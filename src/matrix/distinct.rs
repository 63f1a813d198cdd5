//! Lists values once each, in the order in which they first come.

/// The values of `key`, in the order of their first items.
pub fn distinct<I, T: PartialEq>(items: impl IntoIterator<Item = I>, key: impl Fn(I) -> T) -> Vec<T> {
    let mut values = Vec::new();
    for value in items.into_iter().map(key) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}
