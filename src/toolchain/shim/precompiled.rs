//! Has the compiler read a precompiled header as the text that it was made from, so that an analysis can
//! read and change that text.

use crate::toolchain::command_line::{CommandLine, Flag, Goal, Item, Language, Step};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

/// CMake's own header has this line, which would make a system header of all that it includes.
const PRAGMA: &str = "#pragma clang system_header";

/// A header that a flag includes before the source.
enum Forced {
    Text(OsString),
    Precompiled(OsString),
}

fn beside(file: impl AsRef<OsStr>, ending: &str) -> PathBuf {
    [file.as_ref(), ending.as_ref()].join("".as_ref()).into()
}

/// The file that stands for a precompiled header, or for a header that has one.
fn text_for(file: impl AsRef<OsStr>) -> PathBuf {
    beside(file, ".errflow.h")
}

fn write_text(header: &Path, to: &Path) -> Option<()> {
    let text = fs::read_to_string(header).unwrap_or_default();
    let text = match text.contains(PRAGMA) {
        true => text.replace(PRAGMA, ""),
        false => format!("#include \"{}\"\n", header.canonicalize().ok()?.to_str()?),
    };
    fs::write(to, text).ok()
}

/// Splits the headers that flags include from the other items.
fn forced_headers(items: &[Item]) -> (Vec<Forced>, Vec<Item>) {
    let for_clang = |item: Option<&Item>| match item {
        Some(Item::Flag(Flag { word, value, .. })) if word == "-Xclang" => value.clone(),
        _ => None,
    };
    let (mut forced, mut rest, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(item) = items.get(at) {
        let (word, value, length) = match (for_clang(Some(item)), item) {
            (Some(word), _) => (word, for_clang(items.get(at + 1)), 2),
            (None, Item::Flag(flag)) => (flag.word.clone(), flag.value.clone(), 1),
            (None, Item::Input(_)) => (OsString::new(), None, 1),
        };
        let header = match word.to_str() {
            Some("-include") => value.map(Forced::Text),
            Some("-include-pch") => value.map(Forced::Precompiled),
            _ => None,
        };
        rest.extend(header.is_none().then(|| item.clone()));
        at += if header.is_some() { length } else { 1 };
        forced.extend(header);
    }
    (forced, rest)
}

/// Keeps the text of a header that the command precompiles, and has a compile include such texts.
pub fn avoid(line: &mut CommandLine) {
    let (forced, mut rest) = forced_headers(&line.items);
    if let Some(input) = line.inputs().find(|input| input.language() == Language::Header) {
        let first =
            forced.iter().find_map(|header| if let Forced::Text(name) = header { Some(name) } else { None });
        // CMake precompiles an empty file, and includes the header by a flag.
        let is_stub = fs::read(&input.path).is_ok_and(|text| !text.contains(&b'#') && !text.contains(&b';'));
        let header = first.filter(|_| is_stub).map_or(&*input.path, Path::new);
        write_text(header, &text_for(line.output.clone().unwrap_or(beside(&input.path, ".gch"))));
        return;
    }
    let compiled_form = |header: &Forced| match header {
        Forced::Precompiled(file) => Some(PathBuf::from(file)),
        Forced::Text(file) => {
            [".pch", ".gch"].iter().map(|ending| beside(file, ending)).find(|file| file.is_file())
        }
    };
    let texts: Vec<_> = forced.iter().map(|header| compiled_form(header).map(text_for)).collect();
    let is_compile = matches!(line.goal(), Goal::Objects | Goal::Link);
    if !is_compile || texts.iter().all(Option::is_none) || texts.iter().flatten().any(|text| !text.is_file())
    {
        return;
    }
    let mut included = Vec::new();
    for (Forced::Text(file) | Forced::Precompiled(file), text) in forced.into_iter().zip(texts) {
        let file = text.map_or(file, Into::into);
        included.extend((!included.contains(&file)).then_some(file));
    }
    let flag = |file| Item::Flag(Flag { word: "-include".into(), value: Some(file), step: Step::Front });
    rest.extend(included.into_iter().map(flag));
    line.items = rest;
}
