//! The text of `tierup.lock`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use proptest::prelude::*;
use tierup_lang::Result;
use tierup_registry::Lock;

use crate::project::{Project, assert_says, seeded};
use crate::support::git::GitRepository;
use crate::support::tools::write;

/// Every later release must read this.
const FORMAT_1: &str = r#"# Written by tierup. Commit this file; `tierup update` moves its pins.
format = 1

[git."../charts"."apps/wéb \"x\""."main"]
version = "0.1.0"
commit = "0123456789abcdef0123456789abcdef01234567"

[oci."oci://registry.example/team/db"."*"]
version = "2.0.0+b1"
manifest = "sha256:1111111111111111111111111111111111111111111111111111111111111111"
digest = "sha256:2222222222222222222222222222222222222222222222222222222222222222"

[repo."https://charts.example"."web".">=1.2 <2"]
version = "v1.4.0"
url = "https://charts.example/web-v1.4.0.tgz"
digest = "sha256:3333333333333333333333333333333333333333333333333333333333333333"
"#;

fn read(text: impl AsRef<[u8]>) -> Result<Lock> {
    let project = Project::new();
    write(project.path("tierup.lock"), text);
    Lock::read(&project.path("tierup.lock"))
}

fn print(lock: &Lock) -> String {
    let project = Project::new();
    project.save(lock);
    project.lock_text()
}

#[test]
fn format_1_is_read_in_any_order_and_written_sorted() {
    let mut blocks: Vec<_> = FORMAT_1.split("\n\n").collect();
    blocks[1..].reverse();
    blocks.push(blocks[1]);
    assert_eq!(print(&read(blocks.join("\n")).unwrap()), FORMAT_1);
}

#[test]
fn any_toml_that_means_the_same_is_the_same_lock() {
    let (head, rest) = FORMAT_1.split_once("\n\n").unwrap();
    let inline = rest.split("\n\n").map(|entry| {
        let (header, fields) = entry.trim().split_once("]\n").unwrap();
        format!("{} = {{ {} }}\n", &header[1..], fields.replace('\n', ", "))
    });
    for text in [
        FORMAT_1.replace('\n', "\r"),
        FORMAT_1.replace('\n', "  # checked\n"),
        FORMAT_1.replace("format = 1", "'format'=0x1").replace("\"main\"]", " main ]"),
        FORMAT_1.replace("\"0.1.0\"", "'0.1.0'").replace("é", "\\U000000e9"),
        FORMAT_1.replace("\"v1.4.0\"", "\"\"\"\nv1.\\\n  4.0\"\"\""),
        FORMAT_1.replace("[oci.", "[oci]\n[oci."),
        format!("{head}\n{}", inline.collect::<String>()),
    ] {
        assert_eq!(print(&read(&text).unwrap()), FORMAT_1, "{text}");
    }
}

#[test]
fn a_lock_that_says_the_same_is_not_touched() {
    let project = Project::new();
    let saved_by_an_editor = format!("\u{feff}{}", FORMAT_1.replace('\n', " \r\n\t"));
    write(project.path("tierup.lock"), &saved_by_an_editor);
    project.save(&read(FORMAT_1).unwrap());
    assert_eq!(project.lock_text(), saved_by_an_editor);
}

#[test]
fn an_empty_lock_makes_no_file_but_empties_one_and_keeps_its_mode() {
    let project = Project::new();
    let path = project.path("tierup.lock");
    project.save(&Lock::default());
    assert!(!path.exists());
    write(&path, FORMAT_1);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
    project.save(&Lock::default());
    assert!(project.lock_text().ends_with("format = 1\n"));
    assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o666);
}

#[test]
fn git_merges_changes_to_neighbouring_entries() {
    let project = Project::new();
    let repository = GitRepository::create(&project.path(""));
    let commit = |text: &str| {
        write(project.path("tierup.lock"), text);
        repository.commit();
    };
    let ours = |text: &str| text.replace("2222", "aaaa").replace("2.0.0", "2.1.0");
    let theirs = |text: &str| text.replace("3333", "bbbb").replace("1.4.0", "1.5.0");
    commit(FORMAT_1);
    repository.git(&["branch", "side"]);
    commit(&ours(FORMAT_1));
    repository.git(&["switch", "side"]);
    commit(&theirs(FORMAT_1));
    repository.git(&["merge", "--no-edit", "main"]);
    assert_eq!(project.lock_text(), ours(&theirs(FORMAT_1)));
}

#[test]
fn each_kind_of_damage_is_named_with_its_line() {
    let twice = FORMAT_1[FORMAT_1.find("[repo").unwrap()..].replace("3333", "4444") + "[repo";
    for (old, new, cause, line) in [
        ("[oci", "<<<<<<< HEAD\n[oci", "an unfinished merge", 8),
        (
            "format = 1",
            "format = 3\nanything",
            "has format 3, and this tierup reads up to format 2",
            2,
        ),
        ("format = 1", "", "must start with `format = 1`", 4),
        ("[oci", "[ftp", "expected the head of an entry", 8),
        ("\"0.1.0\"", "0.1.0", "is damaged", 5),
        ("0123456789abcdef01234567\"", "\"", "not a whole `commit`", 6),
        ("manifest", "# manifest", "has no `manifest`", 8),
        ("url =", "colour = \"red\"\nurl =", "`colour` has no meaning", 15),
        ("url =", "version = \"1\"\nurl =", "duplicate key", 15),
        ("[repo", &twice, "pinned twice", 17),
    ] {
        let said = read(FORMAT_1.replace(old, new)).unwrap_err().to_string();
        assert_says(&said, &[cause, &format!("tierup.lock:{line}:")]);
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_edit_gives_an_error_or_a_lock_that_survives_rewriting(
        start: prop::sample::Index,
        length in 0..12usize,
        inserted in prop_oneof![
            prop::collection::vec(any::<u8>(), 0..4),
            "[\\[\\]\".=\\\\\n\r#aé\u{feff}\u{85} ]{0,4}".prop_map(String::into_bytes),
        ],
    ) {
        let mut bytes = FORMAT_1.as_bytes().to_vec();
        let start = start.index(bytes.len());
        bytes.splice(start..(start + length).min(bytes.len()), inserted);
        match read(bytes) {
            Ok(lock) => prop_assert_eq!(print(&read(print(&lock)).unwrap()), print(&lock)),
            Err(error) => prop_assert!(error.to_string().contains("tierup.lock:")),
        }
    }
}
