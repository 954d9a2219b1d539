//! `--allow HAZARD[:OBJECT]`.

use std::str::FromStr;

use glob::Pattern;
use strum::VariantNames;
use tierup_lang::nearest;

use super::finding::{Code, Hazard};

/// Starts an OBJECT that stands for all of one release.
pub const RELEASE: &str = "release/";

#[derive(Clone, Debug)]
pub struct Allow {
    code: Code,
    object: Option<String>,
}

impl FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, object) = text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1)));
        let code =
            name.parse().map_err(|_| match nearest(name, Code::VARIANTS.iter().copied()) {
                Some(meant) => format!("there is no hazard `{name}`; did you mean `{meant}`?"),
                None => {
                    format!("there is no hazard `{name}`; they are {}", Code::VARIANTS.join(", "))
                }
            })?;
        if object == Some("") {
            return Err("name an object after the colon, or leave the colon out".into());
        }
        Ok(Self { code, object: object.map(Into::into) })
    }
}

impl Allow {
    pub(super) fn covers(&self, hazard: &Hazard) -> bool {
        let names = |wanted: &String| {
            let is = |name: &str| {
                wanted == name || Pattern::new(wanted).is_ok_and(|it| it.matches(name))
            };
            // The kind and the namespace may be left out.
            let object = &hazard.object;
            let shorter = object.match_indices('/').map(|(at, _)| &object[at + 1..]);
            shorter.chain([&**object, &format!("{RELEASE}{}", hazard.release)]).any(is)
        };
        self.code == hazard.code && self.object.as_ref().is_none_or(names)
    }
}
