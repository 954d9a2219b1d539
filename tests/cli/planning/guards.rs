//! A chart that asks Capabilities for an API follows the release that brings it.

use super::A;
use crate::support::Workspace;
use crate::support::yaml::{config_map, crd, custom, guarded};

#[test]
fn guards_are_followed_in_every_spelling_and_along_a_chain() {
    let workspace = Workspace::new();
    let monitor = custom("Monitor", "m");
    let computed = format!(
        "{{{{ if .Capabilities.APIVersions.Has (printf \"%s/v1\" \"monitor.test\") }}}}\n{monitor}{{{{ end }}}}"
    );
    let sprig = format!(
        "{{{{ if has \"monitor.test/v1\" .Capabilities.APIVersions }}}}\n{monitor}{{{{ end }}}}"
    );
    let demanding =
        "{{ if not (.Capabilities.APIVersions.Has \"late.test/v1\") }}{{ fail \"no\" }}{{ end }}";
    let hidden_crd = crd("Late").replace("late.test\n  names", "{{ \"late.test\" }}\n  names");
    let through_values = format!("values.extra = {:?}", guarded("monitor.test/v1", &monitor));
    workspace
        .release("monitors", "", &[(A, &crd("Monitor"))])
        .release("computed", "", &[(A, &computed)])
        .release("sprig", "", &[(A, &sprig)])
        .release("tpl", &through_values, &[(A, "{{ tpl .Values.extra . }}")])
        .release("late", "", &[(A, &guarded("monitor.test/v1", &hidden_crd))])
        .release("demanding", "", &[(A, demanding)])
        .release("openshift", "", &[(A, &guarded("route.openshift.io/v1", &custom("Route", "r")))]);
    assert_eq!(workspace.levels(), "monitors openshift | computed late sprig tpl | demanding");
}

#[test]
fn a_guard_that_changes_nothing_makes_no_edge_even_in_a_random_chart() {
    let workspace = Workspace::new();
    let off = format!(
        "{{{{ if .Values.on }}}}\n{}{{{{ end }}}}",
        guarded("monitor.test/v1", &custom("Monitor", "m"))
    );
    let random = config_map("random", "a: \"{{ randAlpha 9 }}\"\n  b: \"{{ now.UnixNano }}\"");
    workspace
        .release("monitors", "", &[(A, &crd("Monitor"))])
        .release("steady", "", &[(A, &off)])
        .release("random", "", &[(A, &off), ("templates/b.yaml", &random)]);
    assert_eq!(workspace.levels(), "monitors random steady");
}

#[test]
fn a_chart_that_brings_a_crd_only_where_it_is_missing_still_provides_it() {
    let workspace = Workspace::new();
    let shy = guarded("widget.test/v1", &crd("Widget"))
        .replace("if .C", "if not (.C")
        .replace("v1\" }}", "v1\") }}");
    workspace.release("shy", "", &[(A, &shy)]).release("app", "", &[(A, &custom("Widget", "w"))]);
    assert_eq!(workspace.levels(), "shy | app");
}
