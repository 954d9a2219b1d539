//! The words of the planner's errors and warnings.

use tierup_lang::{Diagnostic, KubeVersion, syntax};

use super::edge::{Cause, Reason, describe, name_of};
use super::problem::{Culprit, CycleEdge, NearMiss, Problem};
use crate::facts::Resource;
use crate::kube::{HookEvent, NEWEST_KNOWN};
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
            Self::Cycle(edges) => cycle("these releases form a cycle", edges),
            Self::LikelyCycle(edges) => cycle("these releases may wait for each other", edges)
                .note(format!("`{}` is installed first, which works only if it becomes ready without that", edges[0].user)),
            Self::Stall { waiter, resource, supplier, is_certain } => stall(waiter, resource, supplier.as_ref(), *is_certain),
            Self::DeletedHook { waiter, hook, is_certain } => waiter
                .never_ready(&hook.title(), *is_certain)
                .note(format!("that hook, in {}, has `hook-succeeded`, so Helm deletes it before it creates the rest", hook.source))
                .help(format!("keep it: {}", hook.annotate(".\"helm.sh/hook-delete-policy\" = \"before-hook-creation\""))),
            Self::MakesUnknownKind { release, name } => {
                Diagnostic::error(format!("release `{}` has `{name}` in `makes`, but nothing serves the kind {}", release.key, name.kind))
                    .at(&release.span)
                    .help("write the kind as an object's `kind` field has it, such as `Secret`")
            }
            Self::MissingObject { object, name } => object
                .says(format!("names the {} `{}`, which no release renders", name.kind, name.name))
                .note(format!("{} in {} cannot become ready without it", object.title(), object.source))
                .help("add it, such as in a `manifests` release, or correct the name")
                .help(format!("or, if the cluster has it, write `bundle {{ cluster_objects = [\"{name}\"] }}`")),
            Self::ClaimWithoutConsumer(claim) => claim
                .says(format!("waits for the claim `{}`, which no pod of the bundle mounts", claim.name))
                .note("its StorageClass has `WaitForFirstConsumer`, and Helm waits until a claim is bound")
                .help("set `wait = false` on this release"),
            Self::WebhookRace { object, owner } => object
                .says(format!("may meet the webhook of `{}` before that is ready", owner.key))
                .label(&owner.span, "they need each other, and so install side by side")
                .note(format!("the webhook intercepts {} in {}", object.title(), object.source))
                .help("move that object to a release of its own"),
            Self::EarlyWebhook { hook, object } => hook
                .says(format!("may not install: {} intercepts {}", hook.title(), object.title()))
                .note("it refuses all that it matches until its pod is ready, and Helm creates that later")
                .help(format!("run the hook later: {}", hook.annotate(".\"helm.sh/hook\" = \"post-install,post-upgrade\""))),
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
    /// Such as ``the pre-install Job `migrate` ``.
    fn title(&self) -> String {
        let hook = self.hook.map(|event| format!("{event} ")).unwrap_or_default();
        format!("the {hook}{} `{}`", self.api.kind, self.name)
    }

    fn never_ready(&self, awaited: &str, is_certain: bool) -> Diagnostic {
        let verb = if is_certain { "cannot" } else { "may not" };
        self.says(format!("{verb} become ready: {} waits for {awaited}", self.title()))
    }

    /// The advice to patch its annotations.
    fn annotate(&self, annotations: &str) -> String {
        let (kind, name, key) =
            (&self.api.kind, syntax::inline(&self.name.as_str().into()), &self.release.key);
        format!(
            "add `patches = [{{ kind = \"{kind}\", name = {name}, merge.metadata.annotations{annotations} }}]` to `{key}`"
        )
    }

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

fn stall(
    waiter: &Culprit,
    resource: &Resource,
    supplier: Option<&Culprit>,
    is_certain: bool,
) -> Diagnostic {
    let mut error = waiter.never_ready(&name_of(resource), is_certain);
    let source = supplier
        .map_or("the pods that supply it".into(), |it| format!("{} in {}", it.title(), it.source));
    error = error.note(format!("Helm creates {source} only once that wait is over"));
    if let Some(other) = supplier.map(|it| &it.release).filter(|it| it.key != waiter.release.key) {
        error = error.label(&other.span, "they need each other, and so install side by side");
    }
    match (waiter.hook, supplier) {
        (Some(_), Some(supplier)) if waiter.hook == supplier.hook => error.help(format!(
            "have that run first: {}",
            supplier.annotate(".\"helm.sh/hook-weight\" = \"-1000\"")
        )),
        (Some(HookEvent::PreInstall), _) => error
            .help(format!(
                "run the hook later: {}",
                waiter.annotate(".\"helm.sh/hook\" = \"post-install,pre-upgrade\"")
            ))
            .help("or move what it waits for to a release of its own"),
        (_, supplier) => {
            let earlier = supplier.map(|it| {
                format!(
                    "or run that hook first: {}",
                    it.annotate(".\"helm.sh/hook\" = \"pre-install\"")
                )
            });
            earlier.into_iter().fold(
                error.help(format!("set `wait = false` on `{}`", waiter.release.key)),
                Diagnostic::help,
            )
        }
    }
}

fn cycle(title: &str, edges: &[CycleEdge]) -> Diagnostic {
    let path = Vec::from_iter(edges.iter().chain(edges.first()).map(|edge| &*edge.user));
    let mut error = Diagnostic::error(format!("{title}: {}", path.join(" -> ")));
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
    error = error.help(
        "remove one of these reasons, or move the objects behind it to a release of their own",
    );
    match edges.iter().find(|edge| !edge.reasons.iter().any(Reason::blocks_start)) {
        Some(CycleEdge { user, provider, .. }) => error
            .help(format!("or set `wait = false` on `{user}`, if it is no hook that waits"))
            .help(format!(
                "or, if `{user}` does without that, give it `not_after = [\"{provider}\"]`"
            )),
        None => error,
    }
}
