//! Truth maintenance, usage counters and pruning, through the command line.

use serde_json::{Value, json};

use crate::argo::common::TestHome;

const DESIGN_CAM_COMMAND: &str = "design designs/cam.ron --effort low";

fn list_entry_names(home: &TestHome, key: &str, filter: impl Fn(&Value) -> bool) -> Vec<Value> {
    home.run_json("rules list")[key]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| filter(entry))
        .map(|entry| entry["name"].clone())
        .collect()
}

/// Returns the names of the entries under `key` that truth maintenance has labeled `out`.
fn list_unsupported_entries(home: &TestHome, key: &str) -> Vec<Value> {
    list_entry_names(home, key, |entry| entry["standing"] == "out")
}

#[test]
fn retracting_rule_disables_exactly_its_dependent_macrorules() {
    let home = TestHome::new();
    home.run_json(&format!("{DESIGN_CAM_COMMAND} --remember"));
    let dependents = list_entry_names(&home, "macrorules", |entry| {
        entry["parts"]
            .as_array()
            .unwrap()
            .contains(&json!("equal-bits"))
    });
    assert!(
        !dependents.is_empty()
            && dependents.len() < list_entry_names(&home, "macrorules", |_| true).len()
    );
    assert_eq!(
        home.run_json("rules retract equal-bits --dry-run")["out"],
        json!(dependents)
    );
    assert!(list_unsupported_entries(&home, "macrorules").is_empty());
    home.run_json("rules retract equal-bits");
    assert_eq!(list_unsupported_entries(&home, "macrorules"), dependents);
    assert!(
        !home.run_json(DESIGN_CAM_COMMAND)["refinements"]
            .as_array()
            .unwrap()
            .contains(&json!("equal-bits"))
    );
    home.run_json("rules restore equal-bits");
    assert!(list_unsupported_entries(&home, "macrorules").is_empty());
    assert_eq!(home.run_json(DESIGN_CAM_COMMAND)["whole_plan_from"], "cam");
}

#[test]
fn fact_domain_rules_and_macrorules_can_be_retracted() {
    let home = TestHome::new();
    home.run_json("solve designs/safe-to-stack.ron --remember");
    for (command, steps) in [
        ("retract safe-to-stack/R2", 4),
        ("restore safe-to-stack/R2", 1),
        ("retract safe-to-stack-2", 2),
    ] {
        home.run_json(&format!("rules {command}"));
        assert_eq!(
            home.run_json("solve designs/problems/mirrored.ron")["steps"],
            steps,
            "{command}"
        );
    }
}

#[test]
fn reanalyzed_rule_depends_on_its_supporting_rules() {
    let format_rule = |name: &str, out_of: &str| {
        let origin =
            format!(r#"origin: (before: "b", after: "a", instances: 1, out_of: {out_of})"#);
        format!(
            r#"(name: "{name}", inputs: ["a"], outputs: ["y"], left: ["y = And(a, a)"], right: ["y = a"], {origin})"#
        )
    };
    let rules = [
        format_rule("old", "None"),
        format_rule("helper", "None"),
        format_rule("found", "\"old\""),
    ]
    .join(", ");
    let home = TestHome::new();
    let replaced = r#"(rule: "old", by: ["helper", "found"])"#;
    home.write_file(
        "personal.ron",
        &format!(r#"Library(version: 1, name: "mine", rules: [{rules}], replaced: [{replaced}])"#),
    );
    let get_status = || home.run_json("rules show old")["standing"].clone();
    assert_eq!(get_status(), "replaced by helper, found");
    home.run_json("rules retract helper");
    assert_eq!(
        (list_unsupported_entries(&home, "rules"), get_status()),
        (vec![json!("found")], json!("in"))
    );
    home.run_json("rules restore helper");
    assert_eq!(
        (list_unsupported_entries(&home, "rules"), get_status()),
        (vec![], json!("replaced by helper, found"))
    );
    assert_eq!(
        home.run_json("rules prune --rules")["rules"],
        json!(["old", "helper", "found"])
    );
    assert_eq!(get_status(), "retracted");
}

#[test]
fn usage_counts_are_stored_separately_and_pruning_keeps_used_entries() {
    let home = TestHome::new();
    home.write_file(
        "personal.ron",
        "Library(version: 1, name: \"mine\", macrorules: [ /* kept */ ])",
    );
    home.run_json(&format!("{DESIGN_CAM_COMMAND} --remember"));
    home.write_file(
        "personal.ron",
        &home
            .read_file("personal.ron")
            .replace("\n        (\n", "\n        // A note.\n        (\n"),
    );
    let text = home.read_file("personal.ron");
    let used_count = home.run_json(DESIGN_CAM_COMMAND)["macrorules_used"].clone();
    let unused = list_entry_names(&home, "macrorules", |entry| entry["uses"] == 0);
    assert_eq!(
        list_entry_names(&home, "macrorules", |entry| entry["uses"] == 1).len(),
        used_count
    );
    assert_eq!(
        home.run_json("rules prune --dry-run")["macrorules"],
        json!(unused)
    );
    assert_eq!(home.read_file("personal.ron"), text);
    home.run_json("rules prune");
    assert!(
        !unused.is_empty() && list_entry_names(&home, "macrorules", |_| true).len() == used_count
    );
    let summarize_comments = |text: &str| {
        (
            text.matches("// A note.").count(),
            text.contains("/* kept */"),
        )
    };
    assert_eq!(
        summarize_comments(&home.read_file("personal.ron")),
        summarize_comments(&text)
    );
    assert_eq!(
        home.run_json(DESIGN_CAM_COMMAND)["macrorules_used"],
        used_count
    );
    home.run_json("rules prune --min-uses 9");
    assert_eq!(home.run_json(DESIGN_CAM_COMMAND)["macrorules_used"], 0);
}

#[test]
fn renaming_rule_updates_its_dependents() {
    let home = TestHome::new();
    let rule = r#"(name: "own", implements: "Register", right: ["word = Delay(Mux(data, word, Not(load)))"])"#;
    home.write_file(
        "mine.ron",
        &format!(r#"Library(version: 1, name: "mine", rules: [/* kept */ {rule}])"#),
    );
    home.run_json("rules on ~/mine.ron");
    home.run_json("rules retract word-of-cells");
    home.run_json("design designs/cam.ron --effort low --derivation ~/steps.ron");
    home.write_file(
        "steps.ron",
        &home
            .read_file("steps.ron")
            .replace("rule:\"Register\"", "rule:\"own\""),
    );
    home.run_json("design designs/cam.ron --effort low --like ~/steps.ron --remember");
    for number in 1..=3 {
        home.run_json(&format!(
            "learn designs/precedents/hall/precedent-{}.ron",
            4 - number
        ));
    }
    let list_dependents =
        |name: &str| home.run_json(&format!("rules retract {name} --dry-run"))["out"].clone();
    let before = ["own", "precedent-3"].map(list_dependents);
    let original_parts = home.run_json(DESIGN_CAM_COMMAND)["parts"].clone();
    assert!(
        before.iter().all(|dependents| dependents != &json!([])),
        "{before:?}"
    );
    home.run_json("rules rename own inverted-load");
    home.run_json("rules rename precedent-3 third");
    assert_eq!(["inverted-load", "third"].map(list_dependents), before);
    assert!(
        list_unsupported_entries(&home, "macrorules").is_empty()
            && home.read_file("mine.ron").contains("/* kept */")
    );
    assert_eq!(
        home.run_json(DESIGN_CAM_COMMAND)["parts"].to_string(),
        original_parts
            .to_string()
            .replace("\"own\"", "\"inverted-load\"")
    );
}
