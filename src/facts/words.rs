//! Splits a text into words. It goes by bytes, since a release may embed megabytes of dashboards.

/// The bytes that words consist of.
pub struct Alphabet([bool; 256]);

impl Alphabet {
    /// The letters and digits of ASCII, and these of its signs.
    pub const fn with(signs: &[u8]) -> Self {
        let (mut has, mut at) = ([false; 256], 0);
        while at < 128 {
            has[at] = (at as u8).is_ascii_alphanumeric();
            at += 1;
        }
        at = 0;
        while at < signs.len() {
            has[signs[at] as usize] = true;
            at += 1;
        }
        Self(has)
    }

    pub fn words<'a>(&self, mut text: &'a str) -> impl Iterator<Item = &'a str> {
        let has = |byte: u8| self.0[usize::from(byte)];
        std::iter::from_fn(move || {
            text = &text[text.bytes().position(has)?..];
            let end = text.bytes().position(|byte| !has(byte)).unwrap_or(text.len());
            let word;
            (word, text) = text.split_at(end);
            Some(word)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_other_character_ends_a_word() {
        let alphabet = Alphabet::with(b".:");
        assert_eq!(Vec::from_iter(alphabet.words("é a.b:1/ç→c\n")), ["a.b:1", "c"]);
    }
}
