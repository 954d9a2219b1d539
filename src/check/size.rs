//! Whether Helm can load a release's chart, and store its record.
//!
//! A record is JSON with the chart's own files in base64, the values and the manifest. It is
//! compressed, and goes in base64 into a Secret.

use std::io::Write;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use tierup_lang::{Error, Result};
use tierup_registry::{Chart, FILE_BYTES};

use super::finding::Finding;
use crate::deployment::DeployedRelease;
use crate::derive::verbatim_files;
use crate::helm::{Cut, SCHEMA_STUB};
use crate::kube::{Document, Origin};

pub const RECORD_BYTES: usize = 1 << 20;
/// How far this estimate may be from Helm's own count, in hundredths.
pub const TOLERANCE: usize = 3;
const SAMPLES: usize = 12;
const SAMPLE_BYTES: usize = 12 << 10;

/// A part of the record.
#[derive(Clone, Copy)]
enum Piece<'a> {
    File(&'a [u8]),
    Text(&'a [u8]),
}

pub fn check(release: &DeployedRelease) -> Result<Option<Finding>> {
    let Some(chart) = release.chart.as_ref().map(|chart| chart.load()).transpose()? else {
        return Ok(None);
    };
    if let Some((path, _)) = chart.files.iter().find(|(_, bytes)| bytes.len() as u64 > FILE_BYTES) {
        return Ok(Some(Finding::FileSize(path.clone())));
    }
    let render = release
        .rendering
        .as_ref()
        .map(|it| Ok::<_, Error>((it.documents()?, it.cut()?)))
        .transpose()?;
    let mut record = of_chart(&chart);
    record.push(Piece::Text(release.invocation.values.as_bytes()));
    match &render {
        Some((documents, cut)) => record.extend(of_manifest(documents, cut)),
        None => record.extend(verbatim_files(&chart).map(Piece::Text)),
    }

    let encoded = |bytes: usize| bytes * 4 / 3;
    let total = record.iter().map(|piece| piece.bytes().len()).sum();
    // Compressing megabytes would cost more than the render did.
    if encoded(total) < RECORD_BYTES * 9 / 10
        || encoded(sampled(&record, total)) < RECORD_BYTES * 9 / 10
    {
        return Ok(None);
    }
    let bytes = encoded(compressed(&text(record.iter().copied()), Compression::default()));
    let weight = |(_, bytes): &(&String, &[u8])| compressed(bytes, Compression::fast());
    let largest =
        || render.and_then(|_| stored_files(&chart).max_by_key(weight)).map(|it| it.0.clone());
    let is_near = bytes * 100 > RECORD_BYTES * (100 - TOLERANCE);
    Ok(is_near.then(|| Finding::ReleaseSize { bytes, largest: largest() }))
}

/// Helm stores none of a subchart's.
fn stored_files(chart: &Chart) -> impl Iterator<Item = (&String, &[u8])> {
    chart
        .files
        .iter()
        .filter(|(path, _)| !path.starts_with("charts/"))
        .map(|(path, bytes)| (path, &**bytes))
}

/// Its values are stored parsed, and so without comments.
fn of_chart(chart: &Chart) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for (path, bytes) in stored_files(chart) {
        pieces.push(Piece::Text(path.as_bytes()));
        if path == "values.yaml" {
            let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            pieces.extend(lines.filter(|line| !line.starts_with(b"#")).map(Piece::Text));
        } else {
            pieces.push(Piece::File(bytes));
        }
    }
    pieces
}

fn of_manifest<'a>(documents: &'a [Document], cut: &'a Cut) -> impl Iterator<Item = Piece<'a>> {
    let texts = |document: &'a Document| {
        let after_stubs = document.text.split(SCHEMA_STUB).skip(1);
        let words = after_stubs
            .filter_map(|rest| rest.split([' ', '[', ']', '-', '\n']).find(|it| !it.is_empty()));
        [document.source.as_bytes(), document.text.as_bytes()]
            .into_iter()
            .chain(words.filter_map(|word| cut.block(word)))
    };
    documents.iter().filter(|it| it.origin == Origin::Template).flat_map(texts).map(Piece::Text)
}

/// The compressed size of the whole, from evenly spaced samples.
fn sampled(record: &[Piece], total: usize) -> usize {
    let stride = total.div_ceil(SAMPLES);
    let share = |start: usize| {
        let (end, mut offset) = (total.min(start + SAMPLE_BYTES), 0);
        let sample = text(record.iter().filter_map(|piece| {
            let (first, length) = (offset, piece.bytes().len());
            offset += length;
            (first < end && start < offset)
                .then(|| piece.part(start.saturating_sub(first)..length.min(end - first)))
        }));
        let bytes = compressed(&sample, Compression::fast());
        // Of real charts, text that compresses this well takes about half of that in the whole.
        let bytes = if bytes * 5 < sample.len() * 2 { bytes / 2 } else { bytes };
        bytes * stride.min(total - start) / (end - start)
    };
    (0..total).step_by(stride).map(share).sum()
}

/// Text that compresses as these parts of the record do.
fn text<'a>(pieces: impl Iterator<Item = Piece<'a>>) -> Vec<u8> {
    let mut text = Vec::new();
    for piece in pieces {
        match piece {
            Piece::File(bytes) => text.extend(BASE64_STANDARD.encode(bytes).as_bytes()),
            Piece::Text(bytes) => {
                _ = serde_json::to_writer(&mut text, &String::from_utf8_lossy(bytes))
            }
        }
    }
    text
}

impl<'a> Piece<'a> {
    fn bytes(self) -> &'a [u8] {
        let (Self::File(bytes) | Self::Text(bytes)) = self;
        bytes
    }

    fn part(self, range: Range<usize>) -> Self {
        match self {
            Self::File(bytes) => Self::File(&bytes[range]),
            Self::Text(bytes) => Self::Text(&bytes[range]),
        }
    }
}

fn compressed(bytes: &[u8], level: Compression) -> usize {
    let mut encoder = DeflateEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_or(bytes.len(), |it| it.len())
}
