//! Which hook of the runtime follows a call of flang's library, MPI, Python or GoogleTest. This file is pure.

use crate::float::abi::{Hook, MPI_CALLS, MpiRole, Reduction, TO_PYTHON, assignment, reduction};
use crate::float::site::Kind;
use crate::llvm::effects::is_among;

/// Every function of flang's library has a name that starts with this.
const FLANG: &str = "_FortranA";

/// This says when a hook runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Before,
    /// Before, and the call then gets the reals that the hook has left in the frame.
    Steering,
    After,
    Around,
}

/// A rule says how one function is followed.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub hook: Hook,
    pub when: When,
    pub detail: u32,
    pub operation: String,
}

/// A detail that names no argument.
const NO_FORMAT: u32 = 99;

/// The first row whose names fit is the one.
#[rustfmt::skip]
const FORTRAN: &[(&str, Hook, When, u32, &str)] = {
    use {Hook::*, When::*};
    &[
        ("ioBeginExternalFormattedOutput", BeginWrite, After, 0, ""),
        ("ioBeginInternalArrayFormattedOutput", BeginWrite, After, 1, ""),
        ("ioBeginInternalFormattedOutput", BeginWrite, After, 2, ""),
        ("*ListOutput ioBeginUnformattedOutput", BeginWrite, After, NO_FORMAT, ""),
        ("ioOutputDescriptor ioOutputDerivedType", WriteArray, Before, 0, "WRITE"),
        ("ioOutputNamelist", WriteNamelist, Before, 0, "WRITE"),
        ("ioOutput*", WriteScalar, Before, 0, "WRITE"),
        ("ioInputReal32", ReadScalar, After, 4, ""),
        ("ioInputReal64 ioInputComplex32", ReadScalar, After, 8, ""),
        ("ioInputComplex64", ReadScalar, After, 16, ""),
        ("ioInputDescriptor ioInputDerivedType", ReadArray, After, 1, ""),
        ("ioInputNamelist", ReadNamelist, After, 0, ""),
        ("RandomNumber", ReadArray, After, 0, ""),
        ("CopyOutAssign", Assign, Around, assignment::FREES_SOURCE, ""),
        ("CopyInAssign ShallowCopy", Assign, Around, assignment::MAKES_TARGET, ""),
        ("Assign AssignTemporary AssignPolymorphic *AllocateSource ShallowCopy*", Assign, Around, 0, ""),
        ("Cshift CshiftVector Spread Transpose Transfer TransferSize", Rearrange, After, 0b10, ""),
        ("Reshape Eoshift EoshiftVector Pack Unpack", Rearrange, After, 0b1010, ""),
        ("PushArrayConstructorValue", Construct, Around, 0, ""),
        ("PushArrayConstructorSimpleScalar", Construct, Around, 1, ""),
        ("DotProductReal4 DotProductReal8 DotProductReal10", DotProduct, After, 0, "DOT_PRODUCT"),
        ("CppDotProductComplex4", DotProduct, After, 4, "DOT_PRODUCT"),
        ("CppDotProductComplex8", DotProduct, After, 8, "DOT_PRODUCT"),
        ("CppDotProductComplex10", DotProduct, After, 10, "DOT_PRODUCT"),
        ("MatmulTranspose*", MatrixProduct, After, 1, "MATMUL"),
        ("Matmul*", MatrixProduct, After, 0, "MATMUL"),
        ("cpowi cpowk zpowi zpowk", ComplexPower, After, 0, "**"),
        ("Maxloc*", Inspect, Before, 0, "MAXLOC"),
        ("Minloc*", Inspect, Before, 0, "MINLOC"),
        ("Findloc*", Inspect, Before, 0, "FINDLOC"),
        ("PushValue", Inspect, Before, 0, "FORALL"),
    ]
};

/// These functions of MPI move no data.
const MPI_BOOKKEEPING: &str = "comm_* type_* group_* op_* cart_* graph_* dist_graph_* intercomm_* info_* error_* \
    errhandler_* attr_* keyval_* buffer_* get_count get_elements get_address get_processor_name get_version \
    get_library_version barrier ibarrier wtime wtick probe iprobe mprobe improbe abort initialized finalized \
    dims_create alloc_mem free_mem query_thread is_thread_main test_cancelled topo_test pack_size pcontrol";

fn fortran_reduction(name: &str) -> Option<Rule> {
    let kinds = [
        ("Sum", Reduction::Sum),
        ("Product", Reduction::Product),
        ("Maxval", Reduction::Largest),
        ("Minval", Reduction::Smallest),
        ("Norm2", Reduction::Norm),
    ];
    let (stores, name) = name.strip_prefix("Cpp").map_or((0, name), |name| (reduction::STORES, name));
    let (word, kind) = kinds.into_iter().find(|(word, _)| name.starts_with(word))?;
    let along = match &name[word.len()..] {
        "Dim" => reduction::ALONG,
        rest if is_among(rest, "Real* Complex* _*") && is_among(rest, "*4 *8 *10") => 0,
        _ => return None,
    };
    Some(Rule {
        hook: Hook::Reduce,
        when: When::After,
        detail: kind as u32 | stores | along,
        operation: word.to_uppercase(),
    })
}

/// Gives a function's name in MPI, in lower case and without its prefix, and whether it is Fortran's.
fn name_in_mpi(symbol: &str) -> Option<(String, bool)> {
    let for_fortran = || Some((symbol.strip_prefix("mpi_")?.strip_suffix('_')?.into(), true));
    symbol.strip_prefix("MPI_").map(|name| (name.to_lowercase(), false)).or_else(for_fortran)
}

fn mpi(symbol: &str) -> Option<Rule> {
    let (name, is_fortran) = name_in_mpi(symbol)?;
    let row = MPI_CALLS.iter().position(|(names, ..)| is_among(&name, names))?;
    let operation = format!("MPI_{}{}", name[..1].to_uppercase(), &name[1..]);
    Some(Rule {
        hook: Hook::Mpi,
        when: When::Around,
        detail: 2 * row as u32 + u32::from(is_fortran),
        operation,
    })
}

impl Rule {
    pub fn of(symbol: &str) -> Option<Self> {
        let rule =
            |hook, when, detail, operation: &str| Self { hook, when, detail, operation: operation.into() };
        if let Some(name) = symbol.strip_prefix(FLANG) {
            let row = FORTRAN.iter().find(|(names, ..)| is_among(name, names));
            return row
                .map(|&(_, hook, when, detail, operation)| rule(hook, when, detail, operation))
                .or_else(|| fortran_reduction(name));
        }
        match symbol {
            _ if is_among(
                symbol,
                "PyFloat_FromDouble PyComplex_From* Py_BuildValue _Py_BuildValue_SizeT",
            ) =>
            {
                Some(rule(Hook::ToPython, When::Steering, 0, TO_PYTHON))
            }
            _ if is_among(
                symbol,
                "_ZN7testing8internal20DoubleNearPredFormat* _ZN7testing8internal24CmpHelperFloatingPointEQ*",
            ) =>
            {
                Some(rule(Hook::AssertNear, When::Steering, 0, "<="))
            }
            _ => mpi(symbol),
        }
    }

    pub fn for_ufuncs() -> Self {
        Self {
            hook: Hook::MakeUfunc,
            when: When::After,
            detail: 0,
            operation: "PyUFunc_FromFuncAndData".into(),
        }
    }

    fn mpi_role(&self) -> Option<MpiRole> {
        (self.hook == Hook::Mpi).then(|| MPI_CALLS[self.detail as usize / 2].1)
    }

    pub fn site_kind(&self) -> Kind {
        match self.hook {
            Hook::WriteScalar | Hook::WriteArray | Hook::WriteNamelist | Hook::ToPython => Kind::Output,
            Hook::AssertNear => Kind::Branch,
            _ => Kind::Arithmetic,
        }
    }

    /// Whether the function rounds, so that a disturbed run must change how.
    pub fn rounds(&self) -> bool {
        matches!(self.hook, Hook::Reduce | Hook::DotProduct | Hook::MatrixProduct | Hook::ComplexPower)
            || self.mpi_role() == Some(MpiRole::Reduction)
    }

    /// Whether a build without shadows has a use for the hook.
    pub fn records(&self) -> bool {
        self.site_kind() == Kind::Output
            || matches!(self.hook, Hook::BeginWrite | Hook::MakeUfunc)
            || self.mpi_role() == Some(MpiRole::Init)
    }
}

/// Whether a function that has no rule belongs to a language's or a test framework's own library. Those compute
/// with no reals that they are given by address.
pub fn is_of_runtime(symbol: &str) -> bool {
    const LIBRARIES: &str =
        "Py* _Py* rust_* _ZN7testing* _ZNK7testing* _ZN5Catch* _ZNK5Catch* _ZN7doctest* _ZNK7doctest*";
    match symbol.strip_prefix(FLANG) {
        Some(name) => !is_among(name, "Reduce* Bessel* *Real16 *Complex16"),
        None => {
            is_among(symbol, LIBRARIES)
                || crate::llvm::is_rust(symbol)
                || name_in_mpi(symbol).is_some_and(|(name, _)| is_among(&name, MPI_BOOKKEEPING))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reductions_are_known_by_their_names() {
        let detail = |name: &str| Rule::of(&format!("{FLANG}{name}")).map(|rule| rule.detail);
        assert_eq!(detail("SumReal8"), Some(Reduction::Sum as u32));
        assert_eq!(detail("Norm2Dim"), Some(Reduction::Norm as u32 | reduction::ALONG));
        assert_eq!(detail("CppProductComplex4"), Some(Reduction::Product as u32 | reduction::STORES));
        assert_eq!([detail("SumInteger4"), detail("SumReal16")], [None; 2]);
    }

    #[test]
    fn mpi_is_followed_from_both_languages_or_else_is_foreign() {
        let [c, fortran] = ["MPI_Allreduce", "mpi_allreduce_"].map(|name| Rule::of(name).unwrap());
        assert!(c.rounds() && c.detail + 1 == fortran.detail && fortran.operation == "MPI_Allreduce");
        assert!(is_of_runtime("mpi_comm_rank_") && is_of_runtime("MPI_Get_count"));
        assert!(Rule::of("MPI_Get").is_none() && !is_of_runtime("MPI_Get"));
    }
}
