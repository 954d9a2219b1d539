//! Paths worked out from their text alone.

use std::io;
use std::path::{Component, Path, PathBuf};

/// The path without `.` and, where it can be, without `..`.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() || tidy.has_root() => {
                tidy.pop();
            }
            part => tidy.push(part),
        }
    }
    tidy
}

/// The tidy form of a relative path, unless it leads out of its starting folder.
pub fn inside(path: &str) -> Option<String> {
    let tidy = tidy(Path::new(path));
    (tidy.is_relative() && !tidy.starts_with("..")).then(|| tidy.to_string_lossy().into_owned())
}

/// The absolute and tidy form.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(Path::new(".").join(path)).map(|path| tidy(&path))
}

/// Whether it is relative and never steps up, so that it cannot lead out of its folder.
pub fn stays_inside(path: impl AsRef<Path>) -> bool {
    path.as_ref().components().all(|part| matches!(part, Component::Normal(_)))
}

/// The way from one absolute, tidy path to another. It starts with `.` or `..`.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let mut relative: PathBuf = match from.iter().count() - shared {
        0 => ".".into(),
        up => std::iter::repeat_n("..", up).collect(),
    };
    relative.extend(to.iter().skip(shared));
    relative.to_string_lossy().into_owned()
}

/// Of a path in a chart, the part below the innermost subchart. It is walked from its start, since
/// a subchart or a folder of templates may be named `crds`.
pub fn within_own_chart(mut path: &str) -> &str {
    while let Some((_, inner)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/'))
    {
        path = inner;
    }
    path
}
