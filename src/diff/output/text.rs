//! For a terminal. Hazards come last, where the eye lands.

use console::{Style, style};

use super::lines::Line;
use super::sections::ReportLayout;
use crate::diff::Report;
use crate::text::printable;

pub fn text(report: &Report, full: bool) -> String {
    let layout = ReportLayout::of(report, full);
    let mut text = String::new();
    for section in &layout.sections {
        let scope = layout.scope(&section.targets).map(|it| format!("  {}", style(it).cyan()));
        text += &format!("{}{}\n", style(&section.heading).bold(), scope.unwrap_or_default());
        text.extend(section.lines.iter().map(line));
        text.push('\n');
    }
    for group in &layout.hazards {
        let colour = if group.first.blocks() { Style::new().red() } else { Style::new().yellow() };
        text +=
            &format!("{}\n", colour.bold().apply_to(format!("! {}", layout.hazard_heading(group))));
        text.extend(layout.hazard_objects(group).iter().map(|object| format!("    {object}\n")));
        let allowance = group.first.blocks().then(|| ("to accept", group.allowance()));
        let parts =
            [("effect", group.first.message.clone()), ("safe way", group.first.advice.clone())];
        for (label, words) in parts.into_iter().chain(allowance) {
            text += &format!("  {} {}\n", style(format!("{label}:")).bold(), printable(&words));
        }
        text.push('\n');
    }
    text + &printable(&format!("{} -> {}: {}", report.old, report.new, layout.summary())) + "\n"
}

fn line(line: &Line) -> String {
    let colour = match line.sign {
        '+' => Style::new().green(),
        '-' => Style::new().red(),
        '~' if line.depth == 0 => Style::new().yellow(),
        _ => Style::new(),
    };
    let start = colour.apply_to(line.start());
    match line.end() {
        end if end.is_empty() => format!("{start}\n"),
        end => format!("{start}{}\n", style(end).dim()),
    }
}
