//! The file that a run leaves, checked so that a program that wrote over it cannot mislead us.

use super::table::{Nature, Place, PlaceId, SiteId, Table};
use crate::approx::abi::{self, File, Header, Link, Mark, Node, NodeId, Op, Origin, PlaceKey, Sink, Use};
use crate::run::Memo;
use memmap2::Mmap;
use std::collections::HashMap;
use std::mem::offset_of;
use std::{fs, path::Path, sync::Arc};
use xxhash_rust::xxh3::xxh3_64;

macro_rules! plain {
    ($($name:ty),*) => {$(
        // SAFETY: it is `repr(C)`, holds only numbers, and has no padding.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $name {}
    )*};
}

plain!(
    Header,
    Link,
    Mark,
    Node,
    Use,
    abi::Request,
    abi::Disturbance,
    abi::Unit,
    abi::Object,
    abi::Field,
    PlaceKey
);

/// Lets an id pick from a list that has an entry for each of its kind.
macro_rules! indexes {
    ($id:ty: $($list:ty),*) => {$(
        impl<T> std::ops::Index<$id> for $list {
            type Output = T;

            fn index(&self, id: $id) -> &T {
                &self[id.0 as usize]
            }
        }
    )*};
}

indexes!(NodeId: [T], Vec<T>);
indexes!(crate::approx::symbolic::Term: [T], Vec<T>);

/// The tables that have been parsed, by the hash of their text, so that each is parsed once.
pub type Tables = Memo<u64, Option<Arc<Table>>>;

/// The record of one process: its operations, its marks, and what it did with each place.
pub struct Tape {
    map: Mmap,
    pub table: Arc<Table>,
}

/// A variable, a function or a block that ran. A header gives one a place in each file that includes it.
pub struct Used<'a> {
    pub place: &'a Place,
    pub ids: Vec<PlaceId>,
    pub all: Use,
}

/// A use that leaves a value no room for error.
#[derive(Clone, Copy)]
pub struct Flow {
    pub sink: Sink,
    pub site: SiteId,
}

impl Used<'_> {
    /// Gives the first use in which it decides an address, a size, a loop's end or a case.
    pub fn structural_use(&self) -> Option<Flow> {
        let mut uses =
            Sink::ALL.iter().zip(self.all.sinks).map(|(&sink, site)| Flow { sink, site: SiteId(site) });
        // Data that a loop merely waits for to settle is left to an experiment.
        let is_data = self.place.is_real() || self.place.is_array;
        let is_strict = |sink| if sink == Sink::Convergence { !is_data } else { sink != Sink::Step };
        uses.find(|flow| flow.site.0 != 0 && is_strict(flow.sink))
    }

    pub fn crosses_a_step(&self) -> bool {
        self.all.sinks[Sink::Step as usize] != 0
    }

    pub fn holds_numbers(&self) -> bool {
        matches!(self.place.nature, Nature::Number | Nature::Constant | Nature::Result)
    }

    pub fn kind(&self) -> abi::Kind {
        abi::Kind::of(self.place.kind)
    }
}

impl Tape {
    /// Maps a tape into memory. Gives `None` if it is missing. Only its header is safe to use until it is known to be sound.
    pub fn open(path: &Path, tables: &Tables) -> Option<Self> {
        // SAFETY: the process that wrote it has ended, and nothing else knows the file.
        let map = unsafe { Mmap::map(&fs::File::open(path).ok()?) }
            .ok()
            .filter(|map| map.len() == size_of::<File>())?;
        map.advise_range(memmap2::Advice::Random, 0, abi::SPARSE_BYTES).ok()?;
        let mut tape = Self { map, table: Arc::default() };
        let text = tape.part(offset_of!(File, tables), tape.header().tables);
        tape.table = tables.get(xxh3_64(text), || Table::parse(text).map(Arc::new))?;
        Some(tape)
    }

    pub fn is_sound(&self) -> bool {
        let (count, places) = (self.nodes().len() as u32, self.table.places.len() as u32);
        let fits = |(node, index): (&Node, u32)| {
            node.a.max(node.b).0 < index.max(1) && (node.op() != Op::Assign || node.site < places)
        };
        (1..=abi::MOST_NODES).contains(&(count as usize))
            && self.header().marks as usize <= abi::MOST_MARKS
            && self.nodes().iter().zip(0..).all(fits)
            && self.marks().iter().all(|mark| mark.node.0 < count)
            && self.uses().iter().all(|used| used.last.0 < count)
    }

    fn part<T: bytemuck::Pod>(&self, offset: usize, count: u32) -> &[T] {
        bytemuck::cast_slice(
            self.map[offset..].get(..count as usize * size_of::<T>()).unwrap_or(&self.map[..0]),
        )
    }

    pub fn header(&self) -> &Header {
        &self.part(0, 1)[0]
    }

    pub fn nodes(&self) -> &[Node] {
        self.part(offset_of!(File, nodes), self.header().nodes)
    }

    pub fn marks(&self) -> &[Mark] {
        self.part(offset_of!(File, marks), self.header().marks)
    }

    pub fn uses(&self) -> &[Use] {
        self.part(offset_of!(File, places), self.table.places.len() as u32)
    }

    fn links(&self) -> &[Link] {
        self.part(offset_of!(File, links), self.header().links)
    }

    /// Each pointer or instruction of this sort, with a place that it has reached.
    pub fn reached(&self, origin: Origin) -> impl Iterator<Item = (PlaceKey, &Place)> {
        let places = &self.table.places;
        self.links().iter().filter(move |link| link.origin == origin as u32).filter_map(move |link| {
            let from = if origin == Origin::Pointer {
                places.get(link.from as usize)?.key
            } else {
                PlaceKey(link.from)
            };
            Some((from, places.get(link.place as usize)?))
        })
    }

    pub fn names(&self) -> Vec<String> {
        let bytes: &[u8] = self.part(offset_of!(File, names), self.header().names);
        bytes.split(|&byte| byte == 0).map(|name| String::from_utf8_lossy(name).into()).collect()
    }

    /// Whether it holds all that the program did with its reals and its inputs.
    pub fn is_whole(&self) -> bool {
        self.header().escape == 0 && self.header().is_cut == 0 && self.header().has_forked == 0
    }

    /// The places that ran, in the order of the source.
    pub fn used(&self) -> Vec<Used<'_>> {
        let mut by_key: HashMap<_, Used> = HashMap::new();
        for ((place, part), id) in self.table.places.iter().zip(self.uses()).zip(0..) {
            if part.count > 0 && !matches!(place.nature, Nature::Hidden | Nature::Line) {
                let empty = Used { place, ids: Vec::new(), all: Use { count: 0, reads: 0, ..*part } };
                let Used { ids, all, .. } = by_key.entry(place.key).or_insert(empty);
                ids.push(PlaceId(id));
                all.count = all.count.saturating_add(part.count);
                all.last = all.last.max(part.last);
                all.reads = all.reads.saturating_add(part.reads);
                all.is_read_in_child |= part.is_read_in_child;
                for (first, site) in all.sinks.iter_mut().zip(part.sinks).filter(|(first, _)| **first == 0) {
                    *first = site;
                }
            }
        }
        let mut used: Vec<_> = by_key.into_values().collect();
        used.sort_by_key(|used| (&used.place.file, used.place.line, used.ids[0]));
        used
    }
}
