//! The bundle's `mirrors`.

use std::sync::Arc;

use super::{is_address, text};
use crate::eval::Datum;
use crate::{Error, Mirrors, RemoteChart, Result};

pub(super) fn mirrors(map: &Datum, what: &str) -> Result<Mirrors> {
    map.as_map(what)?;
    let entry = |(from, datum): (Arc<str>, Datum)| {
        let to = text(&datum, "a mirror")?;
        for prefix in [&*from, &to] {
            RemoteChart::refuse_login(prefix, format_args!("the mirror at {}", datum.written()))?;
            if !is_address(prefix) {
                let error = datum.error(format!("`{prefix}` is not the start of an address"));
                let help = "start it as a chart's `repo`, `chart` or `git` does, such as with `https://` or `oci://`";
                return Err(error.help(help).into());
            }
        }
        Ok((from.trim_end_matches('/').into(), to.trim_end_matches('/').into()))
    };
    let entries = map.entries().filter(|(_, datum)| !datum.value.is_null());
    Ok(Mirrors(Error::gather(entries.map(entry))?.into_iter().collect()))
}
