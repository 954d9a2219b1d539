//! Runs the real binary, helm and helmfile, one module a behaviour.

mod support;

mod apply;
mod bad_input;
mod checks;
mod commands;
mod crds;
mod diff;
mod diff_secrets;
mod diff_sides;
mod examples;
mod faults;
mod fleet;
mod gitops;
mod hazards;
mod import;
mod import_aicr;
mod import_faults;
mod import_secrets;
mod import_takeover;
mod incremental;
mod install;
mod output;
mod planning;
mod platform;
mod readiness;
mod remote;
mod reviews;
mod scenarios;
mod stored;
mod tutorial;
mod upgrades;
mod values;
