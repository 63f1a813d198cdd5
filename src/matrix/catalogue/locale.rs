//! The locale changes how the C library reads, prints and sorts.

use super::{Advice, Entry, Rewrite, Stub, stubs};

#[rustfmt::skip]
const FOLLOWS_LOCALE: [&str; 38] = [
    "strtod", "strtof", "strtold", "atof", "stod", "stof", "to_string", "strcoll", "strxfrm", "strftime", "strfmon",
    "strcasecmp", "strncasecmp", "strerror", "perror", "localeconv", "nl_langinfo", "isalpha", "isalnum", "isupper",
    "islower", "isprint", "ispunct", "isspace", "toupper", "tolower", "towupper", "towlower", "iswalpha", "mblen",
    "mbtowc", "mbrtowc", "mbstowcs", "wcstombs", "sprintf", "snprintf", "vsnprintf", "sscanf",
];

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the locale",
    fix: "call setlocale(LC_NUMERIC, \"C\") for data, or use strtod_l or std::from_chars",
};

pub const C_LOCALE: Entry = Entry {
    stub: Some(Stub::CLocale),
    rewrite: Some(Rewrite::Calls(&[&FOLLOWS_LOCALE, &stubs::FORMATS])),
    is_needed: |side, _| side.variable.is_some_and(|variable| variable.sets_locale()),
    ..Entry::new("the C locale")
};
