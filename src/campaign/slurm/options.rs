//! What errflow must know of the user's options for `sbatch`. This file is pure.

/// The last value of an option, however `getopt` would let it be spelt. `least` is the shortest
/// abbreviation of the long name that no other option shares.
fn value_of<'a>(options: &'a [String], short: &str, long: &str, least: usize) -> Option<&'a str> {
    let value = |(index, word): (usize, &'a String)| {
        let (name, joined) =
            word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
        let is_long = name.len() >= least && long.starts_with(name);
        let joined =
            if is_long { joined } else { Some(word.strip_prefix(short)?).filter(|rest| !rest.is_empty()) };
        joined.or(options.get(index + 1).map(String::as_str))
    };
    options.iter().enumerate().filter_map(value).next_back()
}

/// The clusters that the job goes to, and that `squeue` and `scancel` must then ask.
pub fn clusters(options: &[String]) -> Option<&str> {
    value_of(options, "-M", "--clusters", "--cluster".len())
}

/// The `%N` that limits how many tasks run at once. The tasks' numbers are errflow's to choose.
pub fn throttle(options: &[String]) -> &str {
    let array = value_of(options, "-a", "--array", "--ar".len()).unwrap_or_default();
    array.find('%').map_or("", |at| &array[at..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(Into::into).collect()
    }

    #[test]
    fn every_spelling_of_an_option_is_read() {
        for text in ["-M east", "-Meast", "--clusters east", "--clusters=west -p x --cluster=east"] {
            assert_eq!(clusters(&words(text)), Some("east"), "{text}");
        }
        assert_eq!(clusters(&words("--cluster-constraint=gpu --mem=4G")), None);
        for text in ["--array=1-8%2", "-a %2", "-a0-3%2"] {
            assert_eq!(throttle(&words(text)), "%2", "{text}");
        }
        assert_eq!(throttle(&words("--account=a%b --array=1-8")), "");
    }
}
