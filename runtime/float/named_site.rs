//! Sites that only the running program knows, such as a line of Python.

use crate::abi::{Mode, Site};
use crate::system::{self, Text};

const ROOM: usize = 2048;
/// Even if every byte is escaped, a name and a file of this length fit.
const LONGEST: usize = 480;

/// A named site has its text behind it, as the instrumenter's have.
#[repr(C)]
pub struct NamedSite {
    site: Site,
    text: [u8; ROOM],
}

/// Gives the inside of a JSON string. Bytes that cannot stand there become question marks.
fn escaped(text: &[u8]) -> impl Iterator<Item = u8> {
    let chunks = text[..text.len().min(LONGEST)].utf8_chunks();
    let bytes = chunks.flat_map(|chunk| chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| b'?')));
    bytes.flat_map(|byte| {
        b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([if byte < b' ' { b'?' } else { byte }])
    })
}

impl NamedSite {
    pub fn new(kind: &str, file: &[u8], line: u32, operation: &[u8], mode: Mode) -> Self {
        let line = system::decimal(line.into());
        let start = Text::<80>::of(&[
            br#"{"kind":""#,
            kind.as_bytes(),
            br#"","line":"#,
            line.bytes(),
            br#","file":""#,
        ]);
        let bytes = (start.bytes().iter().copied().chain(escaped(file)))
            .chain(*br#"","operation":""#)
            .chain(escaped(operation))
            .chain(*br#""}"#);
        let mut text = [0; ROOM];
        let length = text.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        let id = system::hash(0, &text[..length]).max(1);
        Self { site: Site { id, length: length as u32, mode, place: 0 }, text }
    }

    pub fn site(&self) -> &Site {
        &self.site
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_stays_inside_its_string() {
        let named = NamedSite::new("test", b"a\xff.py", 7, b"t[\"\\\n]", Mode::default());
        let expected = br#"{"kind":"test","line":7,"file":"a?.py","operation":"t[\"\\?]"}"#;
        assert_eq!(&named.text[..named.site.length as usize], expected);
    }
}
