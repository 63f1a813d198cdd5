//! Reads flang's descriptors of arrays, and its descriptions of derived types.

use crate::abi::Precision;
use crate::hooks::call::peek;

/// A descriptor of the highest rank, with all that may follow its dimensions, fits into this many words.
pub const MOST_WORDS: usize = 64;

/// These codes are those of `ISO_Fortran_binding.h`.
const FIRST_REAL: i8 = 25;
pub const CHARACTER: i8 = 40;

/// This is how every descriptor starts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub base: usize,
    pub size: usize,
    version: i32,
    pub rank: u8,
    pub ty: i8,
    attribute: u8,
    /// Its lowest bit says that the address of a derived type follows the dimensions.
    pub extra: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Dimension {
    lower_bound: isize,
    extent: isize,
    stride: isize,
}

/// This says what an array's elements are.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Real(Precision),
    Complex(Precision),
    Integer,
    /// It has the address of the type's description.
    Derived(usize),
    Other,
}

/// A descriptor describes an array, or a scalar.
#[derive(Clone, Copy)]
pub struct Descriptor {
    address: usize,
    pub header: Header,
}

impl Descriptor {
    /// Gives `None` for an absent argument, or for an array that is not allocated.
    pub fn at(address: usize) -> Option<Self> {
        (address != 0).then(|| Self { address, header: peek(address) }).filter(|this| this.header.base != 0)
    }

    fn dimension(self, index: usize) -> Dimension {
        peek(self.address + size_of::<Header>() + index * size_of::<Dimension>())
    }

    pub fn rank(self) -> usize {
        self.header.rank.into()
    }

    pub fn extent(self, index: usize) -> usize {
        if index < self.rank() { self.dimension(index).extent.max(0) as usize } else { 1 }
    }

    pub fn count(self) -> usize {
        (0..self.rank()).map(|index| self.extent(index)).product()
    }

    pub fn element(self) -> Element {
        match self.header.ty {
            27 => Element::Real(Precision::Single),
            28 => Element::Real(Precision::Double),
            29 | 30 => Element::Real(Precision::Extended),
            34 => Element::Complex(Precision::Single),
            35 => Element::Complex(Precision::Double),
            36 | 37 => Element::Complex(Precision::Extended),
            42 if self.header.extra & 1 == 1 => {
                Element::Derived(self.dimension(self.rank()).lower_bound as usize)
            }
            1..FIRST_REAL => Element::Integer,
            _ => Element::Other,
        }
    }

    /// Gives the address of an element, by its position in Fortran's order. A scalar is its every element.
    pub fn address_of(self, mut position: usize) -> usize {
        (0..self.rank()).fold(self.header.base, |address, index| {
            let Dimension { extent, stride, .. } = self.dimension(index);
            let (rest, within) = match extent.max(1) as usize {
                extent if position < extent => (0, position),
                extent => (position / extent, position % extent),
            };
            position = rest;
            address.wrapping_add_signed(within as isize * stride)
        })
    }

    pub fn addresses(self) -> impl Iterator<Item = usize> {
        (0..self.count()).map(move |position| self.address_of(position))
    }

    pub fn is_contiguous(self) -> bool {
        let next = |size: usize, index| {
            let is_dense = self.extent(index) == 1 || self.dimension(index).stride == size as isize;
            is_dense.then(|| size * self.extent(index))
        };
        (0..self.rank()).try_fold(self.header.size, next).is_some()
    }

    /// Gives the addresses between which all its elements lie.
    pub fn span(self) -> core::ops::Range<usize> {
        let start = self.header.base..self.header.base + self.header.size;
        (0..self.rank()).map(|index| self.dimension(index)).fold(
            start,
            |span, Dimension { extent, stride, .. }| {
                let reach = (extent.max(1) - 1) * stride;
                span.start.wrapping_add_signed(reach.min(0))..span.end.wrapping_add_signed(reach.max(0))
            },
        )
    }

    /// Gives a copy whose elements are plain bytes at `base`.
    pub fn as_bytes_at(self, base: usize) -> [usize; MOST_WORDS] {
        let mut copy = [0; MOST_WORDS];
        (3..3 + 3 * self.rank()).for_each(|word| copy[word] = peek(self.address + 8 * word));
        let header = Header { base, ty: CHARACTER, extra: 0, ..self.header };
        crate::hooks::call::poke(copy.as_mut_ptr() as usize, header);
        copy
    }
}

/// A part is one component of a derived type, in one object of that type.
pub enum Part {
    /// It lies in the object itself. Elements that are not reals or of derived type have no `size`.
    Inline {
        address: usize,
        element: Element,
        count: usize,
        size: usize,
    },
    Allocated(Descriptor),
}

/// Gives the components of the object at `address`, whose type is described at `description`.
pub fn parts(address: usize, description: usize) -> impl Iterator<Item = Part> {
    // These are offsets in `DerivedType` and `Component` of flang's module `__fortran_type_info`.
    const SIZE: usize = 88;
    const COMPONENTS: usize = 232;
    const KINDS: usize = 24;
    const OFFSET: usize = 32;
    const DERIVED: usize = 56;
    const BOUNDS: usize = 160;
    let components = (description != 0).then(|| Descriptor::at(description + COMPONENTS)).flatten();
    components.into_iter().flat_map(Descriptor::addresses).filter_map(move |component| {
        let [genre, category, kind, _] = peek::<[u8; 4]>(component + KINDS);
        let address = address + peek::<usize>(component + OFFSET);
        match genre {
            1 => {}
            3 | 4 => return Descriptor::at(address).map(Part::Allocated),
            _ => return None,
        }
        let bound = |bounds: Descriptor, index| peek::<isize>(bounds.address_of(index) + 8);
        let extent = |bounds, index: usize| {
            (bound(bounds, 2 * index + 1) - bound(bounds, 2 * index) + 1).max(0) as usize
        };
        let count = Descriptor::at(component + BOUNDS)
            .map_or(1, |bounds| (0..bounds.extent(1)).map(|index| extent(bounds, index)).product());
        let precision =
            Precision::ALL.iter().copied().find(|precision| precision.bytes() == usize::from(kind));
        let (size, derived) = (usize::from(kind).next_power_of_two(), peek::<usize>(component + DERIVED));
        let (element, size) = match (category, precision) {
            (2, Some(precision)) => (Element::Real(precision), size),
            (3, Some(precision)) => (Element::Complex(precision), 2 * size),
            (6, _) if derived != 0 => (Element::Derived(derived), peek(derived + SIZE)),
            _ => (Element::Other, 0),
        };
        Some(Part::Inline { address, element, count, size })
    })
}
