use std::path::Path;

use tierup_base::paths::{inside, relative, stays_inside, tidy};

#[test]
fn a_path_is_tidied_from_its_text() {
    for (path, tidied, is_inside) in [
        ("a/./b/../c", "a/c", true),
        ("a/../../b", "../b", false),
        ("../../a", "../../a", false),
        ("/../a/..", "/", false),
    ] {
        assert_eq!(tidy(Path::new(path)), Path::new(tidied));
        assert_eq!(inside(path).as_deref(), is_inside.then_some(tidied));
        assert!(!stays_inside(path));
    }
    assert!(stays_inside("a/b"));
}

#[test]
fn a_way_leads_from_the_one_path_to_the_other() {
    for (from, to, expected) in [
        ("/a/b", "/a/b", "."),
        ("/a", "/a/b/c", "./b/c"),
        ("/a/b", "/a", ".."),
        ("/a/b", "/c", "../../c"),
    ] {
        let (from, to) = (Path::new(from), Path::new(to));
        assert_eq!(relative(from, to), expected);
        assert_eq!(tidy(&from.join(expected)), to);
    }
}
