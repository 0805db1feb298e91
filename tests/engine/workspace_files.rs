//! No file is lost or skipped silently: special outputs, missing and damaged libraries, use counts and vector files.

use std::fs;

use serde_json::json;

use crate::engine::shell::Shell;

const ADDER: &str = "module add(input [1:0] a, b, output [2:0] y); assign y = a + b; endmodule";
const EMPTY_LIBRARY: &str = r#"Library(version: 1, name: "team")"#;
const SOLVE: &str = "solve designs/problems/types.ron";

fn create_shell() -> Shell {
    Shell::new().with_file("add.v", ADDER)
}

/// Runs a command that loads the libraries and must succeed, and returns its notes.
fn get_notes(shell: &Shell) -> String {
    shell.run_json("simulate add.v", 0)["notes"].to_string()
}

#[cfg(unix)]
#[test]
fn named_pipe_receives_the_output() {
    use std::os::unix::fs::FileTypeExt;
    let shell = create_shell();
    let pipe = shell.get_path("pipe.v");
    let status = std::process::Command::new("mkfifo").arg(&pipe).status();
    assert!(status.unwrap().success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        || fs::read_to_string(pipe).unwrap()
    });
    shell.run_json("convert add.v -o pipe.v", 0);
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().contains("module add"));
    shell.assert_refused(&format!("{SOLVE} --remember pipe.v"), &["regular file"]);
}

#[cfg(unix)]
#[test]
fn symbolic_link_is_followed_and_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let shell = create_shell();
    symlink("target.v", shell.get_path("link.v")).unwrap();
    // The link dangles in the first run, and has a target in the second.
    for _ in 0..2 {
        shell.run_json("convert add.v -o link.v", 0);
        assert!(shell.get_path("link.v").is_symlink());
        assert!(shell.read_file("target.v").contains("module add"));
        let metadata = shell.get_path("target.v").metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o111, 0);
    }
    symlink("cycle.v", shell.get_path("cycle.v")).unwrap();
    shell.assert_refused("convert add.v -o cycle.v", &["cycle.v"]);
    assert!(shell.get_path("cycle.v").is_symlink());
}

#[test]
fn missing_library_is_reported_until_it_is_turned_off() {
    let shell = create_shell().with_file("team.ron", EMPTY_LIBRARY);
    shell.run_json("rules on team.ron", 0);
    fs::remove_file(shell.get_path("team.ron")).unwrap();
    assert!(get_notes(&shell).contains("team.ron: the library is skipped"));
    shell.run_json("rules off team.ron", 0);
    assert_eq!(get_notes(&shell), "[]");
}

#[test]
fn damaged_library_is_an_error_until_it_is_turned_off() {
    let shell = create_shell().with_file("team.ron", EMPTY_LIBRARY);
    shell.run_json("rules on team.ron", 0);
    let shell = shell.with_file("team.ron", "Library(");
    shell.assert_refused("simulate add.v", &["team.ron:1", "akin rules off"]);
    shell.run_json("rules libraries", 0);
    shell.run_json("rules off team.ron", 0);
    assert_eq!(get_notes(&shell), "[]");
}

#[test]
fn damaged_personal_library_can_be_turned_off() {
    let duplicate_block = r#"Library(version: 1, name: "personal",
        blocks: [(name: "Add", inputs: ["a"], outputs: ["y"], body: ["y = a"])])"#;
    for text in ["Library(version: 99, name: \"personal\")", duplicate_block] {
        let shell = create_shell().with_file("personal.ron", text);
        shell.assert_refused("simulate add.v", &["personal"]);
        shell.run_json("rules off personal", 0);
        assert!(get_notes(&shell).contains("personal.ron"));
        assert_eq!(shell.read_file("personal.ron"), text);
    }
}

#[test]
fn damaged_settings_are_reported() {
    let shell = create_shell().with_file("settings.ron", "(libraries: {Personal: tru})");
    assert!(get_notes(&shell).contains("settings.ron:1"));
}

#[test]
fn use_counts_follow_a_moved_library() {
    let shell = Shell::new();
    let added = shell.run_json(&format!("{SOLVE} --remember old.ron"), 0)["remembered"].clone();
    let list_pruned = |library: &str| {
        shell.run_json(&format!("rules prune {library} --dry-run"), 0)["macrorules"].clone()
    };
    assert_eq!(list_pruned("old.ron"), added);
    shell.run_json(&format!("{SOLVE} --library old.ron"), 0);
    let unused = list_pruned("old.ron");
    assert_ne!(unused, added);
    fs::rename(shell.get_path("old.ron"), shell.get_path("new.ron")).unwrap();
    assert_eq!(list_pruned("new.ron"), unused);

    // Release 0.1.0 stored no fingerprints.
    let usage = shell
        .read_file("usage.ron")
        .replace("fingerprint", "ignored");
    fs::write(shell.get_path("usage.ron"), usage).unwrap();
    assert_eq!(list_pruned("new.ron"), unused);

    // On another machine, nothing is known of the library.
    fs::remove_file(shell.get_path("usage.ron")).unwrap();
    assert_eq!(list_pruned("new.ron"), json!([]));
}

#[test]
fn vector_file_that_checks_nothing_is_an_error() {
    for (text, expected) in [
        ("a b y\n", "vectors:1: no line of values"),
        ("a b y\n# 1 1 7\n", "vectors:1: no line of values"),
        ("a b y # ports\r1 1 7\r", "vectors:1: lines end in a bare"),
        (
            "a b y\n0 0 0 # zero\r1 1 7\n",
            "vectors:2: lines end in a bare",
        ),
        ("a b y\n1 1 -\n", "vectors:1: every expected value is `-`"),
        ("a a y\n1 2 2\n", "vectors:1: port `a` has more than one"),
    ] {
        let shell = create_shell().with_file("vectors", text);
        shell.assert_refused("simulate add.v --vectors vectors", &[expected]);
    }
}

#[test]
fn vector_file_without_outputs_is_a_stimulus() {
    let shell = create_shell().with_file("vectors", "a b\r\n1 2\r\n");
    let report = shell.run_json("simulate add.v --vectors vectors", 0);
    assert_eq!(report["cycles"], json!([["1", "2", "3"]]));
}
