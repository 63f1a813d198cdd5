//! A reduction of reals is made again on records that hold their errors, with an operation that adds its own rounding.

use super::arguments::Arguments;
use super::library::{Library, ask, wait};
use super::requests::Work;
use crate::abi::{Precision, Reduction, Site};
use crate::hooks::call::{number_at, peek, poke, text};
use crate::hooks::list::{allocate, release};
use crate::hooks::symbols::call;
use crate::process::process;
use crate::replay::{Calculator, Pair, Tracked};

/// This stands for one element. All zeros is one that has not been filled in.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Record {
    value: Pair,
    /// These are 1 more than the code of a [`Reduction`], that of a [`Precision`], and 1 for a complex number.
    kind: [u32; 3],
}

/// These are MPI's handles for records and for their operation, and the site of the latest reduction.
#[repr(C)]
pub struct Reducer {
    datatype: usize,
    operation: usize,
    site: *const Site,
}

/// This is a reduction whose records are under way.
#[derive(Clone, Copy)]
pub struct Reducing {
    site: *const Site,
    request: Option<usize>,
    /// The block of the records that are sent, behind which those of the result lie.
    block: usize,
    records: usize,
    result: usize,
    count: usize,
    stride: usize,
}

impl Record {
    fn calculator(self, site: *const Site) -> Option<(Calculator<'static>, Reduction)> {
        let (kind, precision) =
            (Reduction::from_code(self.kind[0].checked_sub(1)?)?, Precision::from_code(self.kind[1])?);
        // SAFETY: a site is a constant.
        Some((Calculator { site: unsafe { &*site }, precision, is_complex: self.kind[2] == 1 }, kind))
    }
}

extern "C" fn combine(from: usize, into: usize, count: usize, _: usize) {
    let site = process().hooks.mpi.reducer.with(|reducer| reducer.site);
    for offset in (0..peek::<i32>(count) as usize).map(|index| index * size_of::<Record>()) {
        let [x, y] = [from, into].map(|records| peek::<Record>(records + offset));
        if let Some((calculator, kind)) = x.calculator(site) {
            poke(into + offset, Record { value: calculator.combine(kind, x.value, y.value), ..x });
        }
    }
}

fn handles(library: Library, site: &Site) -> [usize; 2] {
    process().hooks.mpi.reducer.with(|reducer| {
        if reducer.datatype == 0 {
            reducer.datatype = ask!(c"PMPI_Type_contiguous", size_of::<Record>(), library.byte());
            call!(c"PMPI_Type_commit", &raw mut reducer.datatype);
            reducer.operation = ask!(c"PMPI_Op_create", combine as *const (), 1);
        }
        reducer.site = site;
        [reducer.datatype, reducer.operation]
    })
}

/// MPICH warns of each handle that is left at the end.
pub fn free_handles() {
    process().hooks.mpi.reducer.with(|reducer| {
        if reducer.datatype != 0 {
            call!(c"PMPI_Type_free", &raw mut reducer.datatype);
            call!(c"PMPI_Op_free", &raw mut reducer.operation);
        }
    });
}

/// Tells from its name and its size whether a type starts with a real, and whether it is complex.
fn element(name: &[u8], size: usize) -> Option<(Precision, bool)> {
    let has = |word: &[u8]| name.windows(word.len()).any(|window| window == word);
    let is_complex = has(b"COMPLEX");
    (is_complex || has(b"FLOAT") || has(b"DOUBLE") || has(b"REAL")).then_some(())?;
    let precision = match size {
        _ if has(b"LONG_DOUBLE") => Precision::Extended,
        _ if has(b"DOUBLE") => Precision::Double,
        _ if has(b"FLOAT") || name == b"MPI_2REAL" => Precision::Single,
        size => [Precision::Single, Precision::Double]
            .into_iter()
            .find(|precision| precision.bytes() << u8::from(is_complex) == size)?,
    };
    Some((precision, is_complex))
}

/// Gives how many elements this rank sends, and how many it gets.
fn counts(arguments: &Arguments, communicator: usize) -> Option<[usize; 2]> {
    let (rank, size) = (ask!(c"PMPI_Comm_rank", communicator), ask!(c"PMPI_Comm_size", communicator));
    if let Some(counts) = arguments.get(b"a") {
        let count = |rank: usize| peek::<i32>(counts + 4 * rank) as usize;
        return Some([(0..size).map(count).sum(), count(rank)]);
    }
    let count: usize = arguments.integer(b"nN")?.try_into().ok()?;
    let gets = arguments.integer(b"R").is_none_or(|root| root as usize == rank);
    Some([if arguments.get(b"N").is_some() { count * size } else { count }, if gets { count } else { 0 }])
}

/// Goes before the call, which may overwrite what it sends.
pub fn begin(arguments: &Arguments) -> Option<Work> {
    let (call, library) = (arguments.call, arguments.library);
    let (datatype, communicator, mut name, mut start) =
        (arguments.get(b"t")?, arguments.get(b"c")?, [0u8; 256], 0usize);
    ask!(c"PMPI_Type_get_name", datatype, name.as_mut_ptr());
    let name = text(name.as_ptr() as usize);
    let element = element(name, ask!(c"PMPI_Type_size", datatype));
    if element.is_none() && name.starts_with(b"MPI_") {
        return None;
    }
    let kind =
        library.reduction(arguments.get(b"o")?).filter(|_| ask!(c"PMPI_Comm_test_inter", communicator) == 0);
    let (Some((precision, is_complex)), Some(kind)) = (element, kind) else {
        return (call.be_blind(), None).1;
    };

    let ([sent, count], result) = (counts(arguments, communicator)?, arguments.get(b"r")?);
    let source = arguments.get(b"s").filter(|&buffer| buffer != library.in_place()).unwrap_or(result);
    let stride = ask!(c"PMPI_Type_get_extent", datatype, &raw mut start);
    let block = allocate((sent + count) * size_of::<Record>());
    for index in 0..sent + count {
        let part =
            |part: usize| number_at(call.site, source + index * stride + part * stride / 2, precision).into();
        let record = (index < sent).then(|| Record {
            value: [part(0), if is_complex { part(1) } else { Tracked::default() }],
            kind: [kind as u32 + 1, precision as u32, is_complex.into()],
        });
        poke(block + index * size_of::<Record>(), record.unwrap_or_default());
    }
    let (records, [datatype, operation]) = (block + sent * size_of::<Record>(), handles(library, call.site));
    let changed = [(b's', block), (b'r', records), (b't', datatype), (b'o', operation)];
    let request = arguments
        .repeat(|letter| changed.iter().find(|pair| pair.0 == letter && sent > 0).map(|pair| pair.1));
    Some(Work::Reduce(Reducing { site: call.site, request, block, records, result, count, stride }))
}

impl Reducing {
    /// Goes after the result has come.
    pub fn finish(self) {
        self.request.into_iter().for_each(wait);
        for index in 0..self.count {
            let record: Record = peek(self.records + index * size_of::<Record>());
            if let Some((calculator, _)) = record.calculator(self.site) {
                // SAFETY: MPI has stored an element of this type there.
                unsafe { calculator.settle(self.result + index * self.stride, record.value) };
            }
        }
        release(self.block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_known_by_its_name_and_size() {
        assert_eq!(element(b"MPI_DOUBLE_INT", 12), Some((Precision::Double, false)));
        assert_eq!(element(b"MPI_COMPLEX16", 16), Some((Precision::Double, true)));
        assert_eq!(element(b"MPI_COMPLEX", 8), Some((Precision::Single, true)));
        assert_eq!(element(b"MPI_2REAL", 8), Some((Precision::Single, false)));
        assert_eq!([element(b"MPI_REAL16", 16), element(b"MPI_LONG", 8)], [None; 2]);
    }
}
