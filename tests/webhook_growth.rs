//! Planning a bundle in which every release's webhook intercepts every other release.

use std::process::Command;

use serde_json::Value as Json;

#[test]
fn three_hundred_releases_with_webhooks_install_in_the_order_of_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<_> = (0..300).map(|number| format!("r{number:03}")).collect();
    let mut recipe = String::new();
    for name in &names {
        let webhook = format!(
            "apiVersion: admissionregistration.k8s.io/v1\n\
             kind: ValidatingWebhookConfiguration\n\
             metadata: {{name: {name}}}\n\
             webhooks: [{{name: a.b.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {{url: 'https://a.test'}},\
             rules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: ['*']}}]}}]\n"
        );
        fs_err::write(folder.path().join(format!("{name}.yaml")), webhook).unwrap();
        recipe += &format!("release {name} {{ manifests = [\"{name}.yaml\"] }}\n");
    }
    fs_err::write(folder.path().join("recipe.tier"), recipe).unwrap();

    let mut tierup = Command::new(env!("CARGO_BIN_EXE_tierup"));
    tierup.args(["plan", "--json"]).current_dir(&folder);
    let output = tierup.env("TIERUP_CACHE", folder.path().join("cache")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let plan: Json = serde_json::from_slice(&output.stdout).unwrap();
    let releases = plan["targets"]["default"]["levels"][0]["releases"].as_array().unwrap();
    assert_eq!(releases.len(), names.len());
    for (position, release) in releases.iter().enumerate() {
        let needs = release["needs"].as_array().unwrap().iter();
        assert!(needs.map(|need| &need["release"]).eq(&names[..position]), "{}", names[position]);
    }
}
