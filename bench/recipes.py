"""Large generated recipes, each a function of its size. Their charts are those of `small_charts`."""

from collections.abc import Callable
from pathlib import Path

import generate

Recipe = Callable[[int], str]

FLUX = 'bundle { output = "flux", flux.path = "clusters" }'
ARGO_CD = 'bundle { output = "argocd", argocd = { repo = "https://example.com/platform.git", path = "clusters" } }'

WEBHOOK = """apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: "{{ .Release.Name }}"}
webhooks:
  - name: all.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {name: "{{ .Release.Name }}", namespace: "{{ .Release.Namespace }}"}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: ["*"]}]
"""

SERVICE = """apiVersion: v1
kind: Service
metadata: {name: "{{ .Release.Name }}"}
spec: {selector: {app: "{{ .Release.Name }}"}, ports: [{port: 443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec:
      containers: [{name: main, image: example.com/service:1}]
      initContainers:
        - name: wait
          image: example.com/wait:1
          env: [{name: DATABASE_HOSTS, value: "{{ .Values.calls }}"}]
"""

SETTINGS = """apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data: {replicas: "{{ .Values.replicas }}"}
"""


def small_charts(folder: Path) -> None:
    generate.charts(folder, 3, workloads=5, crds=1, fields=100)
    for name, templates in [("settings", SETTINGS), ("service", SERVICE), ("webhook", f"{SERVICE}---\n{WEBHOOK}")]:
        generate.write(folder / name / "Chart.yaml", f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
        generate.write(folder / name / "templates/all.yaml", templates)


def releases(count: int) -> str:
    """In ten levels, all but the first using that one's CRD."""
    lines = ['release r0 { chart = "./charts/chart-0" }']
    for number in range(1, count):
        needs = f'"r{number - 1}"' if number % 10 != 1 else ""
        lines.append(f'release r{number} {{ chart = "./charts/chart-2", values.replicas = {number}, needs = [{needs}] }}')
    return "\n".join(lines)


def targets(count: int) -> str:
    """Of fifteen releases each, one of which is the target's own."""
    blocks = (f"target t{number} {{ amend r1 {{ values.replicas = {number} }} }}" for number in range(count))
    return "\n".join([releases(15), *blocks])


def with_webhooks(count: int) -> str:
    """Each release's webhook intercepts the objects of every other."""
    return "\n".join(f'release r{number} {{ chart = "./charts/webhook" }}' for number in range(count))


def calling(count: int) -> str:
    """Each release's init container calls the Services of the next ten, in a ring."""

    def release(number: int) -> str:
        hosts = ",".join(f"r{other}.r{other}:443" for other in ((number + step) % count for step in range(1, 11)))
        return f'release r{number} {{ chart = "./charts/service", values.calls = "{hosts}" }}'

    return "\n".join(map(release, range(count)))


def with_findings(count: int) -> str:
    """Each release but the first has a value that its chart never reads."""
    return releases(count).replace("values.replicas =", "values.replica =")


def for_output(settings: str, recipe: Recipe) -> Recipe:
    return lambda count: f"{settings}\n{recipe(count)}"
