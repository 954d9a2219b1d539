//! To patch a chart helmfile rebuilds it, and puts all CRDs either in `crds/` or among the templates.
//! A bundle leaves each where the chart's author put it, so the first apply moves some back.

use std::collections::BTreeMap;

use tierup_lang::Value;

use crate::import::draft::{Block, Notes};
use crate::kube::{CRD, Document, Origin};

/// Which ways the CRDs of one release move.
#[derive(Clone, Copy, Default)]
pub struct Moves {
    /// Helm would refuse to adopt them.
    into_templates: bool,
    /// Helm would delete them, with all their objects.
    out_of_templates: bool,
}

impl Moves {
    /// For a chart that was not rendered.
    pub const UNKNOWN: Self = Self { into_templates: true, out_of_templates: true };

    pub fn between([old, new]: &[Vec<Document>; 2]) -> Self {
        let (old, mut moves) = (origins(old), Self::default());
        for (name, origin) in &origins(new) {
            let has_moved = old.get(name).is_some_and(|before| before != origin);
            moves.into_templates |= has_moved && *origin == Origin::Template;
            moves.out_of_templates |= has_moved && *origin == Origin::CrdsFolder;
        }
        moves
    }

    pub fn make_safe(self, block: &mut Block, notes: &mut Notes) {
        let mut set = |key, value: Value, why: &str| {
            block.set(key, value);
            notes.remark(why, &block.key);
            block.comments.insert(format!("helmfile's patches may have moved CRDs: {why}."));
        };
        if self.into_templates {
            let why = "`takeOwnership` adopts CRDs that were put in crds/";
            set("helmfile.takeOwnership", true.into(), why);
        }
        if self.out_of_templates {
            let why = "`crds = \"managed\"` keeps CRDs that were put in templates/";
            set("crds", "managed".into(), why);
        }
    }
}

pub fn is_rebuilt(block: &Block) -> bool {
    block.fields.get("patches").is_some()
}

fn origins(documents: &[Document]) -> BTreeMap<String, Origin> {
    let mut origins = BTreeMap::new();
    for document in documents.iter().filter(|document| document.text.contains(CRD)) {
        let objects = document.objects().unwrap_or_default();
        let crds = objects.iter().filter(|object| object["kind"].as_str() == Some(CRD));
        let names = crds.filter_map(|crd| crd["metadata"]["name"].as_str());
        origins.extend(names.map(|name| (name.into(), document.origin)));
    }
    origins
}
