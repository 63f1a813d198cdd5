//! Points this machine's compilers at musl's headers and libraries.
//!
//! The `musl-gcc` script is of no use in a build, where the gcc that it calls is errflow's shim.

use std::path::Path;

pub const NAME: &str = "musl";
pub const HOST: &str = "x86_64-linux-musl";

/// The folders of an installed musl.
#[derive(Clone, Copy)]
pub struct Musl {
    headers: &'static str,
    libraries: &'static str,
}

/// Where Debian and Arch put it, and where its own `make install` does.
const PLACES: [Musl; 3] = [
    Musl { headers: "/usr/include/x86_64-linux-musl", libraries: "/usr/lib/x86_64-linux-musl" },
    Musl { headers: "/usr/lib/musl/include", libraries: "/usr/lib/musl/lib" },
    Musl { headers: "/usr/local/musl/include", libraries: "/usr/local/musl/lib" },
];

impl Musl {
    pub fn find() -> Option<Self> {
        PLACES.into_iter().find(|musl| Path::new(&musl.specs()).is_file())
    }

    fn specs(self) -> String {
        format!("{}/musl-gcc.specs", self.libraries)
    }

    pub fn flags(self, is_clang: bool) -> Vec<String> {
        let Self { headers, libraries } = self;
        match is_clang {
            true => vec![
                "-nostdlibinc".into(),
                format!("-idirafter{headers}"),
                format!("-B{libraries}"),
                format!("-L{libraries}"),
            ],
            false => vec![format!("-specs={}", self.specs())],
        }
    }
}
