//! Where a release's chart comes from.

use super::{Block, present, text};
use crate::eval::Datum;
use crate::{ChartSource, Diagnostic, Error, RemoteChart, Result, Spanned, files};

impl Block<'_> {
    pub(super) fn chart(&self) -> Result<Spanned<ChartSource>> {
        Error::gather(["chart", "git", "repo"].map(|field| self.refuse_login(field)))?;
        self.source().map_err(|error| error.map(Diagnostic::without_logins))
    }

    /// Refuses a login in a field. The error names the line and does not quote it.
    fn refuse_login(&self, field: &str) -> Result<()> {
        let Some(datum) = self.field(field) else { return Ok(()) };
        // Without a scheme, `chart` is a name or a path.
        let url = datum.as_text(field).ok().filter(|url| field != "chart" || url.contains("://"));
        let Some(url) = url else { return Ok(()) };
        // Not yet text: finding the line's number takes a pass over the file.
        RemoteChart::refuse_login(url, format_args!("`{field}` at {}", datum.written()))
    }

    fn source(&self) -> Result<Spanned<ChartSource>> {
        let manifests = self.field("manifests").filter(|list| !list.value.items().is_empty());
        if let Some(manifests) = manifests.filter(|_| !self.outranks("chart", "manifests")) {
            self.exclude(&["chart", "repo", "git", "rev", "version"], "manifests", "`manifests`")?;
            let files = super::source_files(&manifests, "`manifests`", self.recipe)?;
            return Ok(Spanned { value: ChartSource::Manifests(files), span: manifests.written() });
        }
        if let Some(objects) = self.field("objects").filter(|list| !list.value.items().is_empty()) {
            // However strong its block: a line that adds an object must not replace a chart.
            if let Some(chart) = self.field("chart") {
                let error =
                    objects.error("`objects` does not go with `chart`").at(&chart.written());
                let help = "give the objects a release of their own; tierup finds its order";
                return Err(error.help(help).into());
            }
            self.exclude(&["repo", "git", "rev", "version"], "objects", "`objects`")?;
            return Ok(Spanned {
                value: ChartSource::Manifests(Vec::new()),
                span: objects.written(),
            });
        }
        let Some(chart) = self.field("chart") else {
            let error = Diagnostic::error(format!("`{}` has no chart", self.key)).at(self.head);
            let components = self.recipe.expansion.components.iter().map(|name| &**name);
            let error = error.suggest(self.key, components.filter(|name| *name != self.key));
            let error = self.recipe.hint_at_registry(error, self.key);
            return Err(self.missing(
                error.help("set `chart`, `manifests` or `objects`, or start `from` a component"),
            ));
        };
        let (name, span) = (text(&chart, "`chart`")?, chart.written());
        let is_path = name.starts_with(['.', '/']);
        let moved_on =
            self.outranks("repo", "git") || name.contains("://") && self.outranks("chart", "git");
        let local = || ChartSource::Local(files::beside(&span, &name));
        let value = match self.field("git").filter(|_| !moved_on) {
            Some(_) if is_path && self.outranks("chart", "git") && name != "." => local(),
            Some(git) => {
                self.exclude(&["repo", "version"], "git", "`git`, which takes `rev`")?;
                let (url, rev) = (text(&git, "`git`")?, self.text("rev")?);
                let span = if url.starts_with('.') { git.written() } else { span };
                let value = ChartSource::Remote(RemoteChart::Git { url, rev, path: name });
                return Ok(Spanned { value, span });
            }
            None if is_path => {
                self.exclude(&["repo", "rev"], "chart", "a local chart")?;
                local()
            }
            None if name.starts_with("oci://") => {
                self.exclude(&["repo", "rev"], "chart", "an `oci://` chart")?;
                ChartSource::Remote(self.oci(name, &chart)?)
            }
            None => ChartSource::Remote(self.in_repository(name, &chart)?),
        };
        Ok(Spanned { value, span })
    }

    fn field(&self, field: &str) -> Option<Datum> {
        present(&self.origins.datum, field)
    }

    fn text(&self, field: &str) -> Result<Option<String>> {
        self.field(field).map(|datum| text(&datum, &format!("`{field}`"))).transpose()
    }

    /// Whether both are set, the first by a stronger block.
    fn outranks(&self, field: &str, other: &str) -> bool {
        self.field(field).is_some() && self.field(other).is_some() && {
            let trace = self.origins.trace();
            trace.at(field).outranks(&trace.at(other))
        }
    }

    /// Refuses `fields` beside `chosen`, unless a stronger block sets that: it may move a chart
    /// elsewhere without unsetting what is left of the old place.
    fn exclude(&self, fields: &[&str], chosen: &str, what: &str) -> Result<()> {
        let clash = |field: &&str| {
            let error = self.field(field)?.error(format!("`{field}` does not go with {what}"));
            let help = format!("remove `{field}`, or `unset` it");
            Some(error.at(&self.field(chosen)?.written()).help(help))
        };
        let rivals = fields.iter().filter(|field| !self.outranks(chosen, field));
        Error::unless_empty(rivals.filter_map(clash).collect())
    }

    /// The error for an absent field. It says nothing where an earlier error may be the cause.
    fn missing(&self, error: Diagnostic) -> Error {
        Error(self.is_whole.then_some(error).into_iter().collect())
    }

    fn in_repository(&self, name: String, chart: &Datum) -> Result<RemoteChart> {
        let Some(repo) = self.field("repo") else {
            let error = chart.error(format!("the chart `{name}` has no `repo`"));
            let help = "set `repo` to its repository's URL; a local chart starts with `./`, and one in a registry with `oci://`";
            return Err(self.missing(error.help(help)));
        };
        self.exclude(&["rev"], "repo", "`repo`, which takes `version`")?;
        let url = text(&repo, "`repo`")?;
        if url.starts_with("oci://") {
            return self.oci(format!("{}/{name}", url.trim_end_matches('/')), chart);
        }
        if !url.starts_with("https://") && !url.starts_with("http://") {
            return Err(repo
                .error("`repo` must be a URL that starts with `https://`, `http://` or `oci://`")
                .into());
        }
        if name.contains('/') {
            let error = chart.error(format!("`{name}` is not the name of a chart"));
            return Err(error
                .help("with `repo`, write the name alone, without an alias or a path")
                .into());
        }
        Ok(RemoteChart::Repository { url, name, version: self.text("version")? })
    }

    fn oci(&self, reference: String, chart: &Datum) -> Result<RemoteChart> {
        let path = reference.split("@sha256:").next().unwrap_or_default();
        match path.strip_prefix("oci://").and_then(|path| path.rsplit_once('/')) {
            Some((_, name)) if name.contains(':') => Err(chart
                .error("an `oci://` chart takes no tag")
                .help("move the tag to `version`")
                .into()),
            Some((host, name)) if !host.is_empty() && !name.is_empty() => {
                Ok(RemoteChart::Oci { reference, version: self.text("version")? })
            }
            _ => Err(chart.error("an `oci://` chart is written `oci://host/path/name`").into()),
        }
    }
}
