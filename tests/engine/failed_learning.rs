//! A `learn` that fails leaves every library as it was.

use serde_json::json;

use crate::engine::shell::Shell;

const LIBRARY: &str = "// Mine.\nLibrary(version: 1, name: \"mine\", rules: [])\n";

/// Returns a shell whose directory `pairs` holds a pair with something to learn, and then a false pair.
fn create_shell() -> Shell {
    let mut shell = Shell::new().with_file("mine.ron", LIBRARY);
    std::fs::create_dir(shell.get_path("pairs")).unwrap();
    for (name, expression) in [
        ("first.before", "s ? a + b : a + c"),
        ("first.after", "a + (s ? b : c)"),
        ("second.before", "a + b"),
        ("second.after", "a ^ b"),
    ] {
        let text = format!(
            "module m(input s, input [2:0] a, b, c, output [2:0] y); assign y = {expression}; endmodule"
        );
        shell = shell.with_file(&format!("pairs/{name}.v"), &text);
    }
    shell
}

fn assert_nothing_is_stored(arguments: &str, expected_status: i32) {
    let shell = create_shell();
    for target in ["", "--into mine.ron", "--into new.ron"] {
        let report = shell.run_json(
            &format!("learn {arguments} --bare {target}"),
            expected_status,
        );
        assert_eq!(
            (&report["rules"], &report["library"]),
            (&json!([]), &json!(null))
        );
    }
    assert_eq!(shell.read_file("mine.ron"), LIBRARY);
    assert!(!shell.has_file("personal.ron") && !shell.has_file("new.ron"));
}

#[test]
fn refuted_pair_stores_nothing() {
    assert_nothing_is_stored("pairs/second.before.v pairs/second.after.v", 1);
}

#[test]
fn expired_time_limit_stores_nothing() {
    assert_nothing_is_stored("pairs/first.before.v pairs/first.after.v --time-limit 0", 3);
}

#[test]
fn directory_with_a_false_pair_stores_nothing() {
    assert_nothing_is_stored("pairs", 1);

    let shell = create_shell().with_file(
        "pairs/second.after.v",
        "module m(input s, input [2:0] a, b, c, output [2:0] y); assign y = b + a; endmodule",
    );
    shell.run_json("learn pairs --bare --into mine.ron", 0);
    assert!(shell.read_file("mine.ron").contains("\"first\""));
}
