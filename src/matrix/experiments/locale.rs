//! Makes the locale that a cell asks for, since one that is missing silently acts as C.

use crate::failure::{Failure, Result};
use crate::matrix::plan::Variable;
use crate::run::Memo;
use crate::subject::Harness;
use std::ffi::OsString;
use std::path::PathBuf;

#[rustfmt::skip]
const CATEGORIES: [&str; 7] = ["LC_ALL", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES"];

/// A folder of compiled locales for each name: first the little-endian ones, then the big-endian ones.
#[derive(Default)]
pub struct Locales([Memo<String, Result<PathBuf>>; 2]);

impl Locales {
    /// The variables under which `given` take effect, whatever errflow's own locale is.
    pub fn variables(
        &self,
        harness: &Harness,
        given: &[Variable],
        is_big_endian: bool,
    ) -> Result<Vec<(String, OsString)>> {
        let cleared =
            CATEGORIES.map(|name| (name.into(), "".into())).into_iter().chain([("LANG".into(), "C".into())]);
        let mut variables: Vec<(String, OsString)> = cleared.collect();
        let mut folders = Vec::new();
        for Variable { name, value } in given {
            variables.push((name.clone(), value.into()));
            if !["", "C", "POSIX"].contains(&&**value) {
                let compiled = &self.0[usize::from(is_big_endian)];
                folders.push(compiled.get(value.clone(), || compile(harness, value, is_big_endian))?);
            }
        }
        let path = folders.into_iter().map(PathBuf::into_os_string).collect::<Vec<_>>().join(":".as_ref());
        variables.push(("LOCPATH".into(), path));
        Ok(variables)
    }
}

fn compile(harness: &Harness, name: &str, is_big_endian: bool) -> Result<PathBuf> {
    let help = "run `sudo apt-get install locales`; /usr/share/i18n/SUPPORTED then lists the names";
    if name.contains('/') {
        return Err(Failure::subject(format!("`{name}` is not the name of a locale")).help(help));
    }
    let (rest, modifier) = name.split_at(name.find('@').unwrap_or(name.len()));
    let (language, charset) = rest.split_once('.').unwrap_or((rest, "ISO-8859-1"));
    let charset = if charset.eq_ignore_ascii_case("utf8") { "UTF-8".into() } else { charset.to_uppercase() };
    let (folder, order) =
        (harness.new_folder()?, if is_big_endian { "--big-endian" } else { "--little-endian" });
    let words =
        ["localedef", order, "-i", &format!("{language}{modifier}"), "-f", &charset, &format!("./{name}")];
    match harness.tool(&words.map(Into::into), &folder) {
        Ok(_) => Ok(folder),
        Err(failure) => {
            Err(Failure { message: format!("cannot make the locale {name}: {}", failure.message), ..failure }
                .help(help))
        }
    }
}
