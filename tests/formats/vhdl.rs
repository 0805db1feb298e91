//! VHDL as people write it, against Verilog that says the same.

use akin::formats::Format::{Verilog, Vhdl};
use akin::ir::Circuit;

use crate::engine::shell::Shell;
use crate::formats::common::{assert_same, blocks, context, evaluate, parse, write};

fn text(statements: &str) -> String {
    format!(
        "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
        entity part is generic (n : positive := 1); port (i : in unsigned(n - 1 downto 0); o : out unsigned(n - 1 downto 0)); end;
        architecture rtl of part is begin o <= i + n; end;
        ENTITY Top IS PORT (clk, r, e : IN std_logic; a, b : in unsigned(3 downto 0); y : out unsigned(3 downto 0)); END;
        architecture rtl of TOP is signal q : unsigned(3 downto 0) := x\"5\";
          component part generic (n : positive); port (i : in unsigned(n - 1 downto 0); o : out unsigned(n - 1 downto 0)); end component;
        begin Y <= Q; spare : part generic map (4) port map (a, open);
        {statements} end;"
    )
}

fn vhdl(statements: &str) -> Circuit {
    parse(Vhdl, text(statements)).unwrap()
}

#[test]
fn statements_mean_what_their_verilog_does() {
    for (statements, verilog) in [
        (
            "q <= a + b when e = '1' else a - 1 when a > b else (others => r);",
            "assign y = e ? a + b : a > b ? a - 1 : {4{r}};",
        ),
        ("with a select q <= b when \"0001\" | \"0010\", not b when others;", "assign y = a == 1 || a == 2 ? b : ~b;"),
        ("q <= unsigned(shift_right(signed(a), to_integer(b)));", "assign y = $signed(a) >>> b;"),
        ("q <= resize(a * b, 4) xor (a(1 downto 0) & \"01\");", "assign y = a * b ^ {a[1:0], 2'b01};"),
        (
            "q <= (0 => e, others => '1') when signed(a) < -2 else a rol 1;",
            "assign y = $signed(a) < -2 ? {3'b111, e} : {a[2:0], a[3]};",
        ),
        ("u : entity work.part generic map (n => 4) port map (o => q, I => b);", "assign y = b + 4;"),
        ("g : for i in a'range generate q(i) <= a(3 - i); end generate;", "assign y = {a[0], a[1], a[2], a[3]};"),
        (
            "process (all) begin q <= a; case e is when '1' => q(0) <= r; when others => null; end case; end process;",
            "assign y = {a[3:1], e ? r : a[0]};",
        ),
        ("q <= a when e = '1' else q;", "initial y = 5; always @* if (e) y <= a;"),
        (
            "process (clk, r) begin if r = '0' then q <= \"0011\"; elsif clk'event and clk = '1' then
               if e = '1' then q <= q + a; end if; end if; end process;",
            "initial y = 5; always @(posedge clk, negedge r) if (!r) y <= 3; else if (e) y <= y + a;",
        ),
    ] {
        let reference = format!("module top(input clk, r, e, input [3:0] a, b, output [3:0] y); {verilog} endmodule");
        assert_same(&vhdl(statements), &parse(Verilog, reference).unwrap(), statements);
    }
}

#[test]
fn an_assignment_that_holds_its_value_is_a_latch() {
    for statement in [
        "q <= a when e = '1' else q;",
        "q <= a when e = '1';",
        "with e select q <= a when '1', q when others;",
    ] {
        assert!(
            blocks(&vhdl(statement)).starts_with("Latch(width = 4"),
            "{statement}"
        );
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    for (statement, cause) in [
        ("q <= a & b;", "a value of 8 bits is given for 4"),
        ("q(4) <= e;", "`q(4)` is outside `q(3 downto 0)`"),
        ("q <= a; q(1) <= e;", "`q[1]` has two drivers"),
    ] {
        let error = parse(Vhdl, text(statement)).unwrap_err();
        assert_eq!((error.line, error.cause.as_str()), (Some(8), cause));
    }
}

const CONTEXT: &str = "library ieee; use ieee.std_logic_1164.all;";

/// Runs Akin where no GHDL is found. Returns the exit status, and standard output followed by standard error.
fn run_without_ghdl(shell: &Shell, arguments: &str) -> (i32, String) {
    let mut command = shell.build_command(arguments);
    let output = command
        .env("GHDL", shell.get_path("missing"))
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

/// The checksums are those of GHDL's simulator, which `.ci/vhdl_routes.py` confirms.
#[test]
fn expressions_have_the_values_of_the_simulator() {
    let frame = include_str!("vhdl/expression_frame.vhd").replace("PACKAGE_NAME", "numeric_std");
    let mut checked_count = 0;
    for row in include_str!("vhdl/expressions.tsv")
        .lines()
        .filter(|row| row.starts_with("own"))
    {
        let [_, _, width, expected, expression] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}");
        };
        let (width, statement) = match width {
            "0" => ("1", format!("y(0) <= '1' when {expression} else '0';")),
            _ => (width, format!("y <= std_logic_vector({expression});")),
        };
        let text = frame
            .replace("OUTPUT_WIDTH", width)
            .replace("STATEMENTS", &statement);
        let circuit = parse(Vhdl, text).unwrap();
        let mut simulator = akin::simulation::Simulator::new(&circuit);
        let mut checksum = 0_u32;
        for step in 0..512 {
            let inputs = (0..).zip(circuit.iter_input_bits());
            simulator.set_inputs(inputs.map(|(position, bit)| (bit, step >> position & 1 == 1)));
            let outputs = (0..).zip(circuit.iter_output_bits());
            let value =
                outputs.map(|(position, bit)| u32::from(simulator.get_value(bit)) << position);
            checksum = checksum.wrapping_mul(31).wrapping_add(value.sum());
        }
        assert_eq!(checksum.to_string(), expected, "{expression}");
        checked_count += 1;
    }
    assert!(checked_count > 100);
}

#[test]
fn every_spelling_of_translate_off_hides_its_region() {
    for (off, on) in [
        ("-- pragma translate_off", "-- pragma translate_on"),
        ("--synthesis translate_off", "--synthesis translate_on"),
        (
            "-- SYNOPSYS  Translate_Off -- for tests",
            "--\tsynopsys translate_on",
        ),
        ("-- synthesis translate off", "-- synthesis translate on"),
        ("-- pragma synthesis_off", "-- pragma synthesis_on"),
        ("-- rtl_synthesis off", "-- rtl_synthesis on"),
        ("/* cadence translate_off */", "/* cadence translate_on */"),
    ] {
        let text = format!(
            "entity m is port (a : in bit; y : out bit); end; architecture r of m is begin y <= a {off}\r\n xor '1' \r\n{on}\r\n; end;"
        );
        assert_eq!(evaluate(&parse(Vhdl, &text).unwrap(), 1), 1, "{off}");
        assert_eq!(
            parse(Vhdl, text.replace(on, "")).unwrap_err().line,
            Some(1),
            "{off}"
        );
        let commented = text.replace(off, "-- no translate_off here");
        assert_eq!(evaluate(&parse(Vhdl, commented).unwrap(), 1), 0, "{off}");
    }
}

#[test]
fn incomplete_sensitivity_list_is_refused() {
    for (statement, missing) in [
        (
            "process (clk) begin if clk = '1' then q <= a; end if; end process;",
            "a",
        ),
        ("process (a) begin q <= a and b; end process;", "b"),
        (
            "process (a(0)) begin q <= (others => a(1)); end process;",
            "a",
        ),
        (
            "process (e) begin if rising_edge(clk) then q <= a; end if; end process;",
            "clk",
        ),
        (
            "process (clk) begin if r = '1' then q <= x\"0\"; elsif rising_edge(clk) then q <= a; end if; end process;",
            "r",
        ),
    ] {
        let error = parse(Vhdl, text(statement)).unwrap_err();
        assert_eq!(error.line, Some(8), "{statement}");
        assert!(
            error.cause.contains(&format!("reads `{missing}`")),
            "{error}"
        );
    }
    vhdl("process (a) begin assert e = '1'; q <= a(b'range) + b'length; end process;");
}

#[test]
fn variable_that_outlives_an_activation_without_a_clock_is_refused() {
    let statement =
        "process (a) variable v : unsigned(3 downto 0); begin q <= v; v := a; end process;";
    let error = parse(Vhdl, text(statement)).unwrap_err();
    assert!(
        error.cause.contains("`v` is read before it is assigned"),
        "{error}"
    );
}

#[test]
fn assigned_unknown_is_a_dont_care() {
    assert!(vhdl("q <= a when e = '1' else \"-X01\";").has_dont_care());
}

#[test]
fn missing_ghdl_is_reported_with_the_construct_and_its_line() {
    for (package, statement, construct) in [
        (
            "std_logic_signed",
            "y <= a when a < b else b;",
            "`<` of a package",
        ),
        ("std_logic_unsigned", "y <= a + 1;", "`+` of a package"),
        (
            "numeric_std",
            "process (a) variable v : bit; begin end process;",
            "a process with declarations",
        ),
        ("numeric_std", "y <= a(-1 downto 0) & b;", "a null range"),
    ] {
        let source = format!(
            "{CONTEXT} use ieee.{package}.all;
            entity m is port (a, b : in std_logic_vector(1 downto 0); y : out std_logic_vector(1 downto 0)); end;
            architecture r of m is begin\n{statement} end;"
        );
        let shell = Shell::new().with_file("m.vhd", &source);
        let (status, message) = run_without_ghdl(&shell, "convert m.vhd -o m.v");
        assert_eq!(status, 2);
        for expected in ["m.vhd:4", construct, "install GHDL"] {
            assert!(message.contains(expected), "{message}");
        }
    }
}

#[test]
fn files_are_read_in_any_order_with_their_own_lines() {
    let body =
        format!("{CONTEXT} use work.p.all;\narchitecture r of m is begin y <= a xor K; end;");
    let shell = Shell::new()
        .with_file("body.vhd", &body)
        .with_file(
            "entity.vhd",
            &format!("{CONTEXT} entity m is port (a : in std_logic; y : out std_logic); end;"),
        )
        .with_file(
            "package.vhd",
            &format!(
                "\u{feff}{CONTEXT}\r\npackage p is constant K : std_logic := '1'; end; -- end"
            ),
        )
        .with_file(
            "tb.vhd",
            "entity tb is end; architecture r of tb is begin u : entity work.m; end;",
        )
        .with_file("vectors", "a y\n0 1\n1 0\n");
    for sources in [
        "body.vhd entity.vhd package.vhd",
        "package.vhd entity.vhd body.vhd",
        ".",
    ] {
        let (status, message) =
            run_without_ghdl(&shell, &format!("simulate {sources} --vectors vectors"));
        assert_eq!(status, 0, "{message}");
    }
    let shell = shell.with_file("body.vhd", &body.replace("xor K", "xor J"));
    let (_, message) = run_without_ghdl(&shell, "simulate package.vhd entity.vhd body.vhd");
    assert!(
        message.contains("body.vhd:2: `j` is not declared"),
        "{message}"
    );
}

#[test]
fn settings_take_the_type_of_their_generic() {
    let source = format!(
        "{CONTEXT} entity m is
        generic (W, UNUSED : positive := 4; ENABLED : boolean := false; K : std_logic_vector(W - 1 downto 0) := (others => '0'));
        port (y : out std_logic_vector(W - 1 downto 0)); end;
        architecture r of m is begin y <= K when ENABLED else not K; end;"
    );
    let shell = Shell::new().with_file("m.vhd", &source);
    for (settings, expected) in [
        ("--set w=2", Some("3")),
        ("--set ENABLED=true --set K=5", Some("5")),
        ("--set ENABLED=1 --set K=9", Some("9")),
        ("--set ENABLED=1 --set K=-2", Some("0xe")),
        ("--set K=4'b1100", Some("3")),
        ("--set K=16", None),
        ("--set W=0", None),
        ("--set ENABLED=2", None),
    ] {
        let (status, output) = run_without_ghdl(&shell, &format!("simulate m.vhd {settings}"));
        let value = (status == 0).then(|| output.split_whitespace().nth(1).unwrap());
        assert_eq!(value, expected, "{settings}: {output}");
    }
}

#[test]
fn component_supplies_its_defaults_and_ranges() {
    let circuit = parse(
        Vhdl,
        "entity leaf is generic (INVERT : boolean := false); port (a : in bit_vector(1 downto 0); y : out bit); end;
        architecture r of leaf is begin y <= not a(0) when INVERT else a(0); end;
        entity top is port (p, q : in bit; y : out bit); end;
        architecture r of top is
          component leaf generic (INVERT : boolean := true); port (a : in bit_vector(0 to 1); y : out bit); end component;
        begin u : leaf port map (a(0) => p, a(1) => q, y => y); end;",
    );
    let circuit = circuit.unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|inputs| evaluate(&circuit, inputs)),
        [1, 1, 0, 0]
    );
}

/// `.ci/run` runs this test.
#[test]
#[ignore = "needs GHDL"]
fn ghdl_route_keeps_names_ranges_lines_and_attributes() {
    assert_source_is_kept("type handover is (forced);");
}

#[test]
fn own_reader_keeps_names_ranges_lines_and_attributes() {
    assert_source_is_kept("");
}

fn assert_source_is_kept(declaration: &str) {
    let top = format!(
        "{CONTEXT} entity Top is generic (W : natural := 2);
        port (Y : out std_logic_vector(W + 3 downto 4); Clk : in std_logic; A : in std_logic_vector(1 to W)); end;
        architecture r of Top is {declaration} signal Sync : std_logic_vector(0 to 1);
          attribute ASYNC_REG : string; attribute ASYNC_REG of Sync : signal is \"TRUE\"; begin
          process (Clk) begin if rising_edge(Clk) then Sync <= A; end if; end process;
          Rows : for n in 1 downto 0 generate U : entity work.Leaf port map (Sync(n), Y(n + 4)); end generate; end;"
    );
    let leaf = format!(
        "{CONTEXT} entity Leaf is port (I : in std_logic; O : out std_logic); end;
        architecture r of Leaf is begin O <= not I; end;"
    );
    let shell = Shell::new()
        .with_file("top.vhd", &top)
        .with_file("leaf.vhd", &leaf);
    let read =
        akin::frontend::read(shell.directory.path(), &context(), &Default::default()).unwrap();
    let verilog = String::from_utf8(write(Verilog, &read.circuit).unwrap().bytes).unwrap();
    for expected in [
        "module Top (Y, Clk, A)",
        "[5:4] Y",
        "[1:2] A",
        "[0:1] Sync",
        r"Leaf \Rows[0].U  (.I(Sync[0])",
    ] {
        assert!(verilog.contains(expected), "{expected} in {verilog}");
    }
    let flat = read.circuit.flatten_hierarchy();
    assert!(
        flat.block_types()
            .iter()
            .any(|block_type| block_type.is_dont_touch())
    );
    let locate = |block: akin::ir::Block| {
        let location = akin::report::SourceLocation::from_block(&flat, block.id, &read.source_map);
        let span = location.span.unwrap();
        format!("{}:{}", span.path.file_name().unwrap().display(), span.line)
    };
    let mut lines: Vec<String> = flat.iter_blocks().map(locate).collect();
    lines.sort();
    assert_eq!(lines, ["leaf.vhd:2", "leaf.vhd:2", "top.vhd:5"]);
}
