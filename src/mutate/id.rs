//! Indices with types of their own, so that one list's cannot be used in another.

/// Defines the index of a slice or a vector of `$item`, with its documentation.
macro_rules! id {
    ($name:ident => $item:ty, $doc:literal) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub usize);

        #[allow(dead_code, reason = "some lists are never walked")]
        impl $name {
            pub fn all(items: &[$item]) -> impl Iterator<Item = (Self, &$item)> {
                (0..).map(Self).zip(items)
            }
        }

        $crate::mutate::id::id!(@index $name, [$item], $item);
        $crate::mutate::id::id!(@index $name, Vec<$item>, $item);
    };
    (@index $name:ident, $list:ty, $item:ty) => {
        impl std::ops::Index<$name> for $list {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self[id.0]
            }
        }
    };
}

pub(super) use id;
