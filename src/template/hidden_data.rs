//! Finds templates that render data only as `lookup` decides, which no render without a cluster shows.

use std::collections::BTreeSet;

use super::actions::{actions, head_of, mentions};

/// How a template spells the built-in kinds that always hold data.
const DATA_KINDS: [&str; 3] =
    ["\nkind: CustomResourceDefinition", "\nkind: Namespace", "\nkind: PersistentVolume"];

/// Whether such a kind stands in a branch whose condition calls `lookup`, or reads its result.
pub fn hides_data_behind_lookup(template: &[u8]) -> bool {
    if !mentions(template, "lookup") {
        return false;
    }
    // For each open block, whether `lookup` decides it; and the variables that hold a result.
    let (mut blocks, mut results, mut done) = (Vec::new(), BTreeSet::<&[u8]>::new(), 0);
    for action in actions(template) {
        let text = &template[done..action.range.start];
        if blocks.contains(&true) && DATA_KINDS.iter().any(|kind| mentions(text, kind)) {
            return true;
        }
        done = action.range.end;
        let looks_up =
            action.words().map(head_of).any(|name| name == b"lookup" || results.contains(name));
        match action.words().next().unwrap_or_default() {
            _ if action.nesting() > 0 => blocks.push(looks_up),
            b"else" => blocks.last_mut().into_iter().for_each(|block| *block |= looks_up),
            b"end" => _ = blocks.pop(),
            variable @ [b'$', _, ..] if looks_up => _ = results.insert(variable),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kind_within_the_branch_counts() {
        for (template, expected) in [
            ("{{ if lookup a }}\nkind: Namespace\n{{ end }}", true),
            (
                "{{ $x := lookup a }}{{ if .on }}{{ else if $x.data }}\nkind: Namespace\n{{ end }}",
                true,
            ),
            (
                "{{ if .on }}\nkind: PersistentVolumeClaim\n{{ if lookup a }}volumeName{{ end }}{{ end }}",
                false,
            ),
            ("{{ if lookup a }}\nkind: Secret\n{{ end }}\nkind: Namespace\n{{ .name }}", false),
        ] {
            assert_eq!(hides_data_behind_lookup(template.as_bytes()), expected, "{template}");
        }
    }
}
