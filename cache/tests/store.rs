use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use tierup_cache::{Cache, Digest, Key, Stamp};

#[test]
fn keys_keep_their_parts_apart() {
    let key = |parts: [&str; 2]| Key::new("test").with(parts[0]).with(parts[1]).finish();
    assert_ne!(key(["ab", "c"]), key(["a", "bc"]));
}

#[test]
fn a_record_outlives_its_process_and_one_of_another_shape_is_a_miss() {
    let (folder, key) = (tempfile::tempdir().unwrap(), Digest::of("key"));
    Cache::open(folder.path()).put(&key, &["a", "b"]);
    let cache = Cache::open(folder.path());
    assert_eq!(cache.get(&key), Some(vec!["a".to_string(), "b".to_string()]));
    assert_eq!(cache.get::<u32>(&key), None);
}

#[test]
fn a_record_of_yesterday_is_none_of_today() {
    let (folder, key) = (tempfile::tempdir().unwrap(), Key::new("test").finish());
    Cache::open(folder.path()).put(&key, &1);
    assert_eq!(Cache::open(folder.path()).get_of_today(&key), Some(1));
    let index = rusqlite::Connection::open(folder.path().join("v1/index.sqlite")).unwrap();
    index.execute("UPDATE records SET used = used - 1", []).unwrap();
    assert_eq!([(); 2].map(|()| Cache::open(folder.path()).get_of_today::<u8>(&key)), [None; 2]);
}

#[test]
fn a_damaged_blob_is_a_miss_until_it_is_stored_again() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(folder.path());
    let digest = cache.put_blob(b"whole");
    fs::write(folder.path().join(format!("v1/blobs/{digest}")), "wholf").unwrap();
    assert_eq!(cache.blob(&digest), None);
    cache.put_blob(b"whole");
    assert_eq!(cache.blob(&digest).unwrap(), b"whole");
}

#[test]
fn collecting_spares_the_old_blob_that_is_still_in_use() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(folder.path());
    let [used, forgotten] = ["used", "forgotten"].map(|text| cache.put_blob(text.as_bytes()));
    for digest in [used, forgotten] {
        let blob = File::open(folder.path().join(format!("v1/blobs/{digest}"))).unwrap();
        blob.set_modified(SystemTime::now() - Duration::from_secs(40 * 86_400)).unwrap();
    }
    assert!(cache.keep_blob(&used));
    assert_eq!(cache.collect(30).unwrap().blobs, 1);
    assert!(cache.blob(&used).is_some() && cache.blob(&forgotten).is_none());
}

#[test]
fn a_file_written_while_it_is_stamped_is_not_trusted() {
    let mut stamp = Stamp::new("test");
    let file = tempfile::NamedTempFile::new().unwrap();
    stamp.add(file.path(), &file.path().metadata().unwrap());
    assert_eq!(stamp.finish(), None);
}
