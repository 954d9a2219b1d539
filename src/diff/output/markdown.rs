//! For a comment on a pull request: hazards first, and never more than GitHub takes.

use super::sections::{ReportLayout, Section};
use crate::diff::Report;
use crate::hazard::Group;
use crate::text::{self, count};

/// GitHub refuses a comment of more than 65,536 characters. This leaves room for the last lines.
const MOST_BYTES: usize = 60_000;
/// However many sections there are, one that is shown gets this much.
const SMALLEST_SHARE: usize = 1_500;
const MOST_OPEN_LINES: usize = 60;

pub fn markdown(report: &Report, full: bool) -> String {
    let layout = ReportLayout::of(report, full);
    let sides = text::markdown(&format!("{} to {}", report.old, report.new));
    let mut page = format!("### tierup diff: {}\n\nFrom {sides}.\n\n", layout.summary());
    let (mut hazards_left_out, mut sections_left_out) = (0, 0);
    for group in &layout.hazards {
        let item = hazard(&layout, group);
        if hazards_left_out == 0 && page.len() + item.len() <= MOST_BYTES {
            page += &item;
        } else {
            hazards_left_out += 1;
        }
    }
    let is_open = layout.sections.iter().map(|it| it.lines.len()).sum::<usize>() <= MOST_OPEN_LINES;
    let whole: Vec<_> =
        layout.sections.iter().map(|part| section(&layout, part, is_open, usize::MAX)).collect();
    let share =
        fair_share(whole.iter().map(String::len).collect(), MOST_BYTES.saturating_sub(page.len()));
    for (part, text) in layout.sections.iter().zip(whole) {
        let text = if text.len() > share { section(&layout, part, is_open, share) } else { text };
        if page.len() + text.len() <= MOST_BYTES {
            page += &text;
        } else {
            sections_left_out += 1;
        }
    }
    for (number, noun) in [(hazards_left_out, "more hazard"), (sections_left_out, "more section")] {
        if number > 0 {
            let what = count(number, noun);
            page += &format!("**{what} did not fit.** Run `tierup diff` to see all.\n\n");
        }
    }
    page
}

/// The size to cut the largest to, so that all fit in `room`.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done);
        if *size > share {
            return share.max(SMALLEST_SHARE);
        }
        room -= size;
    }
    usize::MAX
}

fn hazard(layout: &ReportLayout, group: &Group) -> String {
    let alert = if group.first.blocks() { "CAUTION" } else { "WARNING" };
    let objects = Vec::from_iter(layout.hazard_objects(group).iter().map(|object| code(object)));
    let mut lines = vec![
        format!("[!{alert}]"),
        format!("**{}**", text::markdown(&layout.hazard_heading(group))),
        format!("- Objects: {}", objects.join(", ")),
        format!("- Effect: {}", prose(&group.first.message)),
        format!("- Safe way: {}", prose(&group.first.advice)),
    ];
    lines
        .extend(group.first.blocks().then(|| format!("- To accept: {}", code(&group.allowance()))));
    lines.iter().map(|line| format!("> {line}\n")).collect::<String>() + "\n"
}

/// Keeps the code spans of a message.
fn prose(message: &str) -> String {
    let part = |(position, part)| if position % 2 == 0 { text::markdown(part) } else { code(part) };
    message.split('`').enumerate().map(part).collect()
}

fn code(text: &str) -> String {
    let (ticks, text) = (fence(text, 1), text::printable(text));
    let gap = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn section(layout: &ReportLayout, section: &Section, is_open: bool, most_bytes: usize) -> String {
    let scope = layout.scope(&section.targets).map(|it| format!(", {it}")).unwrap_or_default();
    let title = format!("{}{scope}", section.heading);
    // HTML, since Markdown is not read in a summary. `code` keeps `@name` from being a mention.
    let title = title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let (mut body, room) = (String::new(), most_bytes.saturating_sub(title.len() + 200));
    for (done, line) in section.lines.iter().enumerate() {
        // `!` is how a diff marks a changed line.
        let text = line.start().replacen('~', "!", usize::from(line.sign == '~')) + &line.end();
        if body.len() + text.len() >= room {
            body +=
                &format!("  ... {} did not fit\n", count(section.lines.len() - done, "more line"));
            break;
        }
        body.extend([&text, "\n"]);
    }
    let (open, fence) = (if is_open { " open" } else { "" }, fence(&body, 3));
    match body.is_empty() {
        true => format!("<p><code>{title}</code></p>\n\n"),
        false => format!(
            "<details{open}><summary><code>{title}</code></summary>\n\n{fence}diff\n{body}{fence}\n\n</details>\n\n"
        ),
    }
}
