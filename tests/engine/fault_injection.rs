//! Fault injection: failed writes, killed processes, concurrent writers and resource limits must lose no data and must
//! end in an error message.

use std::process::Stdio;

use itertools::Itertools;

use crate::engine::shell::Shell;

const LIBRARY: &str = include_str!("version-1/library.ron");
const LIBRARY_WRITE_COMMANDS: [&str; 5] = [
    "learn designs/lessons/distance.before.v designs/lessons/distance.after.v",
    "solve designs/problems/types.ron --remember",
    "rules retract role",
    "rules rename role other",
    "rules prune --rules",
];

/// Runs `akin` after the `sh` commands `limits`. Returns the exit code, or `None` if a signal killed the process, and
/// standard error.
#[cfg(unix)]
fn run_with_limits(shell: &Shell, limits: &str, arguments: &str) -> (Option<i32>, String) {
    let akin_command = shell.build_command(arguments);
    let mut command = std::process::Command::new("sh");
    command
        .arg("-c")
        .arg(format!(r#"ulimit -c 0; {limits}; exec "$0" "$@""#))
        .arg(akin_command.get_program())
        .args(akin_command.get_args());
    let output = command
        .current_dir(shell.directory.path())
        .env("AKIN_HOME", shell.directory.path())
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

/// A file size limit interrupts each write: with an I/O error if SIGXFSZ is ignored, otherwise by killing the process.
#[test]
#[cfg(unix)]
fn interrupted_write_leaves_file_unchanged() {
    let shell = Shell::new()
        .with_file("personal.ron", LIBRARY)
        .with_file("out.v", "// mine");
    for arguments in LIBRARY_WRITE_COMMANDS
        .into_iter()
        .chain(["convert designs/tlb.ron --set depth=64 -o out.v --plain"])
    {
        let (status, message) = run_with_limits(&shell, "trap '' XFSZ; ulimit -f 4", arguments);
        assert!(
            status == Some(2) && message.contains("too large"),
            "{arguments}: {message}"
        );
        assert_eq!(
            run_with_limits(&shell, "ulimit -f 4", arguments).0,
            None,
            "{arguments}"
        );
        assert!(
            shell.read_file("personal.ron") == LIBRARY && shell.read_file("out.v") == "// mine",
            "{arguments}"
        );
    }
    shell.run_json(LIBRARY_WRITE_COMMANDS[0], 0);
}

#[test]
fn truncated_newer_or_read_only_library_is_unchanged() {
    let newer = LIBRARY.replacen("version: 1", "version: 3", 1);
    for (text, cause) in [
        (&LIBRARY[..9000], "personal.ron:"),
        (&newer, "try a newer Akin"),
        (LIBRARY, "read-only"),
    ] {
        let shell = Shell::new().with_file("personal.ron", text);
        let mut permissions = shell
            .get_path("personal.ron")
            .metadata()
            .unwrap()
            .permissions();
        permissions.set_readonly(text == LIBRARY);
        std::fs::set_permissions(shell.get_path("personal.ron"), permissions).unwrap();
        for arguments in LIBRARY_WRITE_COMMANDS {
            shell.assert_refused(arguments, &[cause]);
        }
        assert!(shell.read_file("personal.ron") == text);
    }
}

#[test]
fn unreadable_settings_are_backed_up() {
    let shell = Shell::new().with_file("settings.ron", "(libraries: {Future(1): true})");
    shell.run_json("rules on lessons", 0);
    assert!(
        shell
            .read_file("settings.ron.unreadable")
            .contains("Future")
            && shell.read_file("settings.ron").contains("lessons")
    );
}

#[test]
fn concurrent_library_updates_are_all_saved() {
    let shell = Shell::new();
    let rule_names = [
        "distance",
        "shift-once",
        "one-comparison",
        "add-or-subtract",
    ];
    let learn_commands = rule_names.map(|name| {
        format!("learn designs/lessons/{name}.before.v designs/lessons/{name}.after.v")
    });
    let other_commands = [
        "solve designs/safe-to-stack.ron --remember",
        "rules retract booth",
    ];
    let commands = learn_commands
        .iter()
        .map(String::as_str)
        .chain(other_commands);
    let children = commands
        .map(|arguments| {
            shell
                .build_command(arguments)
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        })
        .collect_vec();
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    for name in rule_names.into_iter().chain(["safe-to-stack-1"]) {
        assert_eq!(
            shell.run_json(&format!("rules show {name}"), 0)["library"],
            "personal",
            "{name}"
        );
    }
    assert_eq!(
        shell.run_json("rules show booth", 0)["standing"],
        "retracted"
    );
}

#[test]
fn infinitely_recursive_rule_is_named() {
    for operands in ["{0, a}, {0, b}", "{a, a}, {b, b}"] {
        let rule = format!(
            r#"(name: "wider", implements: "Add", right: ["y = extend(Add({operands}), width)"])"#
        );
        let shell = Shell::new().with_file(
            "personal.ron",
            &format!(r#"(version: 1, name: "mine", rules: [{rule}])"#),
        );
        shell.assert_refused(
            "design designs/lessons/add-or-subtract.before.v",
            &["`wider` recurses without end"],
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn out_of_memory_is_reported() {
    let (status, message) = run_with_limits(
        &Shell::new(),
        "ulimit -v 2000000",
        "design designs/multiplier.ron --set width=1500",
    );
    assert!(
        status == Some(2) && message.starts_with("error: out of memory"),
        "{message}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn oversized_design_is_rejected_before_elaboration() {
    for setting in [
        "adder.ron --set width=4000000",
        "cam.ron --set width=4000000",
        "register_file.ron --set depth=4000000",
    ] {
        let (status, message) = run_with_limits(
            &Shell::new(),
            "ulimit -v 600000",
            &format!("design designs/{setting}"),
        );
        assert!(
            status == Some(2) && message.contains("more than 33554432 gates"),
            "{setting}: {message}"
        );
    }
}

#[test]
fn piped_output_tolerates_closure_and_has_no_escape_codes() {
    let shell = Shell::new();
    for (arguments, status) in [
        ("rules list", 0),
        ("completions zsh", 0),
        ("--help", 0),
        ("design missing.ron", 2),
    ] {
        let (reader, closed_pipe) = std::io::pipe().unwrap();
        drop(reader);
        let exit_status = shell
            .build_command(arguments)
            .stdout(closed_pipe.try_clone().unwrap())
            .stderr(closed_pipe)
            .status()
            .unwrap();
        assert_eq!(exit_status.code(), Some(status), "{arguments}");
        let output = shell.run_command(arguments);
        assert!(
            !(output.stdout + &output.stderr).contains('\x1b'),
            "{arguments}"
        );
    }
}

#[test]
#[cfg(all(target_os = "linux", feature = "gui"))]
fn missing_display_reports_required_packages() {
    let shell = Shell::new();
    let mut command = shell.build_command("");
    let output = command
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .env_remove("WAYLAND_SOCKET")
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("apt install")
    );
}
