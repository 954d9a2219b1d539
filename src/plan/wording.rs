//! The words of the planner's errors and warnings.

use tierup_lang::{Diagnostic, KubeVersion};

use super::edge::{Cause, describe};
use super::problem::{Culprit, CycleEdge, NearMiss, Problem};
use crate::kube::NEWEST_KNOWN;
use crate::text::first_few;

impl Problem {
    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic { is_warning: self.is_warning(), ..self.words() }
    }

    fn words(&self) -> Diagnostic {
        match self {
            Self::UnknownKind { object, kubernetes, near_miss } => unknown_kind(object, *kubernetes, near_miss.as_ref()),
            Self::UnservedBuiltin { object, kubernetes } => unserved_builtin(object, *kubernetes),
            Self::UsesWhatItProvides(object) => object
                .says(format!("uses {}, which only its own operator registers", object.api))
                .note(format!("Helm checks {} before the operator starts", object.source))
                .help("move that object to a release of its own, such as one with `manifests`"),
            Self::RendersOwnNamespace(object) => object
                .says(format!("renders the Namespace `{}` that it is installed in", object.name))
                .note(format!("it is in {}; Helm 3 cannot install that", object.source))
                .help("keep the release's record elsewhere, with `namespace = \"kube-system\"`")
                .help("or switch the object off through the chart's values; helmfile creates the namespace"),
            Self::UnknownNamespace { object, namespace } => object
                .says(format!("puts objects in the namespace `{namespace}`, which no release creates"))
                .note(format!("the first is in {}", object.source))
                .help("unless the cluster has it already, add it in a `manifests` release"),
            Self::TwoOwners(objects) => two_owners(objects),
            Self::ClusterHasCrd { object, kind } => object
                .says(format!("renders the CRD of {kind}, which `cluster_apis` says the cluster has"))
                .note(format!("it is in {}; Helm refuses to adopt a CRD that another has installed", object.source))
                .help("switch it off through the chart's values, or adopt it with `helmfile.takeOwnership = true`")
                .help(format!("if `{}` is what installed it, take it out of `cluster_apis`", object.release.key)),
            Self::CopiesDiffer(copies) => copies_differ(copies),
            Self::Cycle(edges) => cycle(edges),
            Self::ProviderDoesNotWait(release) => {
                Diagnostic::error(format!("others use the APIs of `{}`, which has `wait = false`", release.key))
                    .at(&release.span)
                    .note("they may be installed before its CRDs are served")
            }
            Self::PrimedHook(crd) => crd
                .says("installs on Helm 4 only".into())
                .note(format!("it uses the CRD `{}`, which it brings as a hook", crd.name)),
        }
    }
}

impl Culprit {
    /// A sentence about its release.
    fn says(&self, predicate: String) -> Diagnostic {
        Diagnostic::error(format!("release `{}` {predicate}", self.release.key))
            .at(&self.release.span)
    }
}

fn unknown_kind(
    object: &Culprit,
    kubernetes: KubeVersion,
    near_miss: Option<&NearMiss>,
) -> Diagnostic {
    let (api, newest) = (&object.api, NEWEST_KNOWN.minor);
    let scope = match kubernetes.minor > newest {
        true => format!(" up to Kubernetes 1.{newest}, the newest that tierup knows"),
        false => String::new(),
    };
    let error = object.says(format!("uses {api}, which nothing serves{scope}"));
    let error = error.note(format!("it is in {}", object.source));
    match near_miss {
        Some(NearMiss::Versions { provider, versions }) => {
            error.note(format!("`{provider}` serves {} at: {}", api.kind, first_few(versions, 6)))
        }
        Some(NearMiss::Kind(kind)) => error.help(format!("did you mean the kind `{kind}`?")),
        Some(NearMiss::Group(group)) => error.help(format!("did you mean the group `{group}`?")),
        None => error,
    }
    .help("add the release whose chart brings its CRD")
    .help(format!("or, if an operator registers it, give that release `provides = [\"{api}\"]`"))
    .help(format!("or, if the cluster has it, write `bundle {{ cluster_apis = [\"{api}\"] }}`"))
}

fn unserved_builtin(object: &Culprit, kubernetes: KubeVersion) -> Diagnostic {
    let (api, newest) = (&object.api, NEWEST_KNOWN.minor);
    let version = match kubernetes.minor > newest {
        true => format!("1.{newest}, the newest that tierup knows,"),
        false => kubernetes.to_string(),
    };
    object
        .says(format!("uses {api}, which Kubernetes {version} does not serve by default"))
        .note(format!("it is in {}", object.source))
        .help("a chart that picks it through Capabilities may pick another on the cluster")
        .help(format!("if the cluster serves it, write `bundle {{ cluster_apis = [\"{api}\"] }}`"))
}

fn two_owners(objects: &[[Culprit; 2]]) -> Diagnostic {
    let [first, second] = &objects[0];
    let names = objects.iter().map(|[object, _]| format!("{} `{}`", object.api.kind, object.name));
    let place = |copy: &Culprit| format!("`{}` has it in {}", copy.release.key, copy.source);
    let (one, other, names) = (&first.release.key, &second.release.key, first_few(names, 3));
    Diagnostic::error(format!("releases `{one}` and `{other}` both render {names}"))
        .label(&first.release.span, place(first))
        .label(&second.release.span, place(second))
        .note("Helm gives an object one owner: the second install would fail, or take it from the first")
        .help("switch it off in one of them, through its values or a patch with `\"$patch\" = \"delete\"`")
}

fn copies_differ([original, copy]: &[Culprit; 2]) -> Diagnostic {
    let (provider, other, crd) = (&original.release.key, &copy.release.key, &original.name);
    Diagnostic::error(format!(
        "releases `{provider}` and `{other}` bring different copies of the CRD `{crd}`"
    ))
    .label(&original.release.span, "the plan takes this one's")
    .at(&copy.release.span)
    .note("from crds/, Helm 3 keeps the copy installed first and Helm 4 the last")
    .help(format!("with `crds = \"managed\"` on `{provider}`, only its copy is installed"))
}

fn cycle(edges: &[CycleEdge]) -> Diagnostic {
    let path = Vec::from_iter(edges.iter().chain(edges.first()).map(|edge| &*edge.user));
    let mut error =
        Diagnostic::error(format!("these releases form a cycle: {}", path.join(" -> ")));
    for CycleEdge { release, user, provider, reasons } in edges {
        let declared =
            release.needs.iter().chain(&release.after).find(|name| name.value == *provider);
        let why = format!("`{user}` needs `{provider}`: {}", describe(reasons));
        error = error.label(declared.map_or(&release.span, |name| &name.span), why);
    }
    if edges.iter().any(|edge| edge.reasons.iter().all(|reason| reason.cause() == Cause::Crd)) {
        error = error.note(
            "no CRD here can be primed: a webhook guards it, it is a hook, or an operator registers it",
        );
    }
    error.help(
        "remove one of these reasons, or move the objects behind it to a release of their own",
    )
}
