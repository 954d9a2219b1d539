//! Whether Helm can load a release's chart, and store its record.
//!
//! A record is JSON with the chart's own files in base64, the values and the manifest. It is
//! compressed, and goes in base64 into a Secret.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use tierup_lang::Result;
use tierup_registry::{Chart, FILE_BYTES};

use super::finding::Finding;
use crate::deployment::DeployedRelease;
use crate::derive::verbatim_files;
use crate::helm::SCHEMA_STUB;
use crate::kube::Origin;

pub const RECORD_BYTES: usize = 1 << 20;
/// How far this estimate may be from Helm's own count, in hundredths.
pub const TOLERANCE: usize = 3;
const SAMPLES: usize = 12;
const SAMPLE_BYTES: usize = 24 << 10;

pub fn check(release: &DeployedRelease) -> Result<Option<Finding>> {
    let Some(chart) = release.chart.as_ref().map(|chart| chart.load()).transpose()? else {
        return Ok(None);
    };
    if let Some((path, _)) = chart.files.iter().find(|(_, bytes)| bytes.len() as u64 > FILE_BYTES) {
        return Ok(Some(Finding::FileSize(path.clone())));
    }
    let record = record(release, &chart)?;
    let encoded = |bytes: usize| bytes * 4 / 3;
    // Compressing megabytes would cost more than the render did. Samples compress worse than the whole.
    if encoded(record.len()) < RECORD_BYTES * 9 / 10
        || encoded(sampled(&record)) < RECORD_BYTES * 9 / 10
    {
        return Ok(None);
    }
    let bytes = encoded(compressed(&record, Compression::best()));
    let largest = || {
        stored_files(&chart)
            .max_by_key(|(_, bytes)| compressed(bytes, Compression::fast()))
            .map(|it| it.0.clone())
    };
    let is_near = bytes * 100 > RECORD_BYTES * (100 - TOLERANCE);
    Ok(is_near.then(|| Finding::ReleaseSize {
        bytes,
        largest: release.rendering.as_ref().and_then(|_| largest()),
    }))
}

/// Helm stores none of a subchart's.
fn stored_files(chart: &Chart) -> impl Iterator<Item = (&String, &[u8])> {
    chart
        .files
        .iter()
        .filter(|(path, _)| !path.starts_with("charts/"))
        .map(|(path, bytes)| (path, &**bytes))
}

/// Text that compresses as the record does.
fn record(release: &DeployedRelease, chart: &Chart) -> Result<Vec<u8>> {
    let mut record = Vec::new();
    let add_text = |record: &mut Vec<u8>, text: &[u8]| {
        _ = serde_json::to_writer(record, &String::from_utf8_lossy(text))
    };
    for (path, bytes) in stored_files(chart) {
        record.extend(path.as_bytes());
        if path == "values.yaml" {
            let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            lines.filter(|line| !line.starts_with(b"#")).for_each(|line| record.extend(line));
        } else {
            record.extend(BASE64_STANDARD.encode(bytes).as_bytes());
        }
    }
    add_text(&mut record, release.invocation.values.as_bytes());
    let Some(rendering) = &release.rendering else {
        verbatim_files(chart).for_each(|text| add_text(&mut record, text));
        return Ok(record);
    };
    let cut = rendering.cut()?;
    for document in rendering.documents()?.iter().filter(|it| it.origin == Origin::Template) {
        add_text(&mut record, document.source.as_bytes());
        add_text(&mut record, document.text.as_bytes());
        let stubs =
            document.text.split(SCHEMA_STUB).skip(1).filter_map(|rest| {
                rest.split([' ', '[', ']', '-', '\n']).find(|it| !it.is_empty())
            });
        stubs.filter_map(|stub| cut.block(stub)).for_each(|block| add_text(&mut record, block));
    }
    Ok(record)
}

fn sampled(record: &[u8]) -> usize {
    let share = |part: &[u8]| {
        let sample = &part[..part.len().min(SAMPLE_BYTES)];
        compressed(sample, Compression::new(2)) * part.len() / sample.len()
    };
    record.chunks(record.len().div_ceil(SAMPLES)).map(share).sum()
}

fn compressed(bytes: &[u8], level: Compression) -> usize {
    let mut encoder = DeflateEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_or(bytes.len(), |it| it.len())
}
