//! Writes the source of `mpi_f08` from gfortran's module of that name. This file is pure.
//!
//! A handle and a status lie in memory as the integers of `mpif.h` do. So each procedure passes its arguments on
//! to the older one of the same name, which the runtime follows.

use super::gfortran::{Declarations, Node, Symbol, Symbols};
use std::collections::BTreeSet;

/// This is the optional last argument of each subroutine.
const STATUS: &str = "ierror";

/// These are the parts of the module, in their order.
#[derive(Default)]
struct Parts {
    imports: String,
    types: String,
    declarations: String,
    procedures: String,
}

fn type_name(symbols: &Symbols, ty: &Node) -> Option<String> {
    Some(match ty.at(0).text() {
        "DERIVED" => format!("type({})", symbols.get(ty.at(1))?.name),
        "CHARACTER" => "character(*)".into(),
        // A buffer of any type is passed by its address.
        "ASSUMED" => "integer".into(),
        word => format!("{word}({})", ty.at(1).text()),
    })
}

fn declaration(symbols: &Symbols, argument: Symbol) -> Option<String> {
    let name = argument.name;
    if argument.is("PROCEDURE") {
        return Some(format!("external {name}\n"));
    }
    let ty = type_name(symbols, argument.ty())?;
    let attributes: String = ["OPTIONAL", "VALUE"]
        .iter()
        .filter(|word| argument.is(word))
        .map(|word| format!(", {word}"))
        .collect();
    // `MPI_STATUS_IGNORE` is an array of integers.
    let takes_anything = argument.ty().at(0).text() == "ASSUMED" || ty == "type(Mpi_status)";
    let shape = if takes_anything || argument.is("DIMENSION") { "(*)" } else { "" };
    let leniency = if takes_anything { format!("!dir$ ignore_tkr {name}\n") } else { String::new() };
    Some(format!("{ty}{attributes} :: {name}{shape}\n{leniency}"))
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(names).join(", &\n")
}

impl Parts {
    fn add_type(&mut self, symbols: &Symbols, ty: Symbol) -> Option<()> {
        let name = ty.name;
        let component =
            |node: &Node| Some(format!("{} :: {}\n", type_name(symbols, node.at(2))?, node.at(1).text()));
        let components: String = ty.components().iter().map(component).collect::<Option<_>>()?;
        self.types += &format!("type, bind(c) :: {name}\n{components}end type\n");
        for (operator, word) in
            [("==", "same"), ("/=", "other")].into_iter().filter(|_| ty.components().len() == 1)
        {
            self.declarations +=
                &format!("interface operator({operator})\nprocedure {name}_{word}\nend interface\n");
            self.procedures += &format!(
                "elemental logical function {name}_{word}(a, b)\ntype({name}), intent(in) :: a, b\n\
                 {name}_{word} = a%mpi_val {operator} b%mpi_val\nend function\n"
            );
        }
        Some(())
    }

    fn add_constant(&mut self, symbols: &Symbols, constant: Symbol) -> Option<()> {
        let (ty, digits) = (type_name(symbols, constant.ty())?, constant.integer()?);
        let value = match constant.ty().at(0).text() {
            "DERIVED" => format!("{}({digits})", symbols.get(constant.ty().at(1))?.name),
            _ => format!("{digits}_{}", constant.ty().at(1).text()),
        };
        self.declarations += &format!("{ty}, parameter :: {} = {value}\n", constant.name);
        Some(())
    }

    fn add_callback(&mut self, symbols: &Symbols, callback: Symbol) -> Option<()> {
        let arguments = symbols.arguments(callback);
        let declared: String =
            arguments.iter().map(|&each| declaration(symbols, each)).collect::<Option<_>>()?;
        let (name, names) = (callback.name, list(arguments.iter().map(|each| each.name)));
        self.declarations += &format!(
            "abstract interface\nsubroutine {name}({names})\nimport\n{declared}end subroutine\nend interface\n"
        );
        Some(())
    }

    /// `mpif.h` has nothing for the forms that take large counts.
    fn add_procedure(&mut self, symbols: &Symbols, name: &str) -> Option<()> {
        let mut specifics = symbols.specifics(name);
        let specific =
            specifics.find(|specific| specific.name.ends_with("_f08") || specific.name.ends_with("_f08ts"));
        let specific = specific.filter(|specific| !specific.name.ends_with("_c_f08"))?;
        if specific.is("FUNCTION") {
            self.declarations += &format!("{}, external :: {name}\n", type_name(symbols, specific.ty())?);
            return Some(());
        }
        let arguments = symbols.arguments(specific);
        let declared: String =
            arguments.iter().map(|&each| declaration(symbols, each)).collect::<Option<_>>()?;
        let names = || arguments.iter().map(|each| each.name);
        let (taken, passed) =
            (list(names()), list(names().map(|name| if name == STATUS { "outcome" } else { name })));
        let ending =
            if names().any(|name| name == STATUS) { "if (present(ierror)) ierror = outcome\n" } else { "" };
        self.declarations += &format!("interface {name}\nprocedure {name}_f08\nend interface\n");
        self.procedures += &format!(
            "subroutine {name}_f08({taken})\n{declared}integer outcome\nexternal {name}\n\
             call {name}({passed})\n{ending}end subroutine\n"
        );
        Some(())
    }
}

/// `declared` are the names of `mpif.h`, which the module `mpi` has. What cannot be written is left out.
pub fn source(declarations: &Declarations, declared: &BTreeSet<String>) -> String {
    let (symbols, mut parts) = (declarations.symbols(), Parts::default());
    let is_wanted = |symbol: &Symbol| {
        let name = symbol.name.to_lowercase();
        name.starts_with("mpi_") && !name.starts_with("mpi_sizeof_") && !symbol.is("MODULE")
    };
    for symbol in symbols.public().filter(is_wanted) {
        let is_subroutine = symbol.is("GENERIC") && symbol.is("SUBROUTINE") && symbol.name != "mpi_sizeof";
        if symbol.is("DERIVED") {
            parts.add_type(&symbols, symbol);
        } else if symbol.is("ABSTRACT") {
            parts.add_callback(&symbols, symbol);
        } else if symbol.is("PARAMETER") && symbol.integer().is_some() {
            parts.add_constant(&symbols, symbol);
        } else if declared.contains(symbol.name) && !is_subroutine {
            parts.imports += &format!("use mpi, only: {}\n", symbol.name);
        } else {
            parts.add_procedure(&symbols, symbol.name);
        }
    }
    let Parts { imports, types, declarations, procedures } = parts;
    format!(
        "module mpi_f08\nuse iso_c_binding, only: c_ptr\n{imports}{types}{declarations}contains\n{procedures}end module\n"
    )
}
