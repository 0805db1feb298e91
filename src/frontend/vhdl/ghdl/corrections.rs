//! Replaces the functions of the IEEE packages that GHDL 2.0 synthesizes wrongly, or not at all.
//!
//! GHDL cuts an integer down to the length of the vector that it is compared with or divides, but not for a product. Its `resize`
//! drops the sign, and it rotates by no more than the length.
//! Each replacement is written with calls that GHDL gets right. It stands in a package of its own, and an alias in
//! each unit that uses the original hides that.

use indexmap::IndexSet;
use itertools::Itertools;

const PACKAGE_NAME: &str = "akin_corrections";
const RELATIONS: [&str; 6] = ["=", "/=", "<", "<=", ">", ">="];
const UNSIGNED: &str = "ieee.numeric_std.unsigned";
const SIGNED: &str = "ieee.numeric_std.signed";
const INTEGER: &str = "std.standard.integer";
const BOOLEAN: &str = "std.standard.boolean";

/// A function of two parameters, `l` and `r`.
#[derive(PartialEq, Eq, Hash)]
pub struct Correction {
    /// An identifier, or an operator without its quotes.
    pub designator: &'static str,
    parameter_types: [&'static str; 2],
    result_type: &'static str,
    /// The declarations and statements.
    body: String,
}

impl Correction {
    fn format_specification(&self, index: usize) -> String {
        let [left, right] = self.parameter_types;
        format!(
            "function {}(l : {left}; r : {right}) return {}",
            format_function_name(index),
            self.result_type
        )
    }

    /// The declaration that makes this correction, which has `index` in its package, hide the original.
    pub fn format_alias(&self, index: usize) -> String {
        let is_operator = RELATIONS.contains(&self.designator)
            || ["*", "/", "mod", "rem", "rol", "ror"].contains(&self.designator);
        let quote = if is_operator { "\"" } else { "" };
        format!(
            " alias {quote}{}{quote} is work.{PACKAGE_NAME}.{} [{} return {}]; ",
            self.designator,
            format_function_name(index),
            self.parameter_types.join(", "),
            self.result_type
        )
    }
}

fn format_function_name(index: usize) -> String {
    format!("akin_function_{index}")
}

/// The text of the package that declares `corrections`.
pub fn format_package(corrections: &IndexSet<Correction>) -> String {
    let functions = || corrections.iter().enumerate();
    let declarations = functions()
        .map(|(index, function)| function.format_specification(index) + ";\n")
        .join("");
    let bodies = functions()
        .map(|(index, function)| {
            format!(
                "{} is {} end;\n",
                function.format_specification(index),
                function.body
            )
        })
        .join("");
    format!(
        "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n\
         package {PACKAGE_NAME} is\n{declarations}end;\npackage body {PACKAGE_NAME} is\n{bodies}end;\n"
    )
}

/// The corrections for the package or context `ieee.NAME`.
pub fn list_corrections(name: &str) -> Vec<Correction> {
    match name {
        "numeric_std" | "ieee_std_context" => list_numeric_corrections(),
        "numeric_std_unsigned" => list_relations(
            "ieee.std_logic_1164.std_ulogic_vector",
            "ieee.numeric_std",
            |vector| format!("resize(unsigned({vector}), {vector}'length + 32)"),
        ),
        "std_logic_unsigned" => list_relations(
            "ieee.std_logic_1164.std_logic_vector",
            "ieee.std_logic_arith",
            |vector| format!("ieee.std_logic_arith.unsigned({vector})"),
        ),
        _ => Vec::new(),
    }
}

/// Each relation between `vector_type` and an integer, as that of `package` on the converted vector.
fn list_relations(
    vector_type: &'static str,
    package: &str,
    convert: impl Fn(&str) -> String,
) -> Vec<Correction> {
    let operand_lists = [
        ([vector_type, INTEGER], [convert("l"), "r".into()]),
        ([INTEGER, vector_type], ["l".into(), convert("r")]),
    ];
    let mut corrections = Vec::new();
    for (designator, (parameter_types, [left, right])) in
        RELATIONS.into_iter().cartesian_product(&operand_lists)
    {
        corrections.push(Correction {
            designator,
            parameter_types: *parameter_types,
            result_type: BOOLEAN,
            body: format!(
                "use {package}.\"{designator}\"; begin return {left} {designator} {right};"
            ),
        });
    }
    corrections
}

fn list_numeric_corrections() -> Vec<Correction> {
    let mut corrections = Vec::new();
    for vector_type in [UNSIGNED, SIGNED] {
        corrections.extend(list_relations(vector_type, "ieee.numeric_std", |vector| {
            format!("resize({vector}, {vector}'length + 32)")
        }));
        for designator in ["/", "mod", "rem"] {
            corrections
                .extend(["l", "r"].map(|vector| create_division(designator, vector_type, vector)));
        }
        corrections.extend(["l", "r"].map(|vector| create_product(vector_type, vector)));
        corrections.extend(list_rotations(vector_type));
        corrections.push(Correction {
            designator: "std_match",
            parameter_types: [vector_type; 2],
            result_type: BOOLEAN,
            body: "begin return std_match(std_logic_vector(l), std_logic_vector(r));".into(),
        });
    }
    corrections.push(Correction {
        designator: "resize",
        parameter_types: [SIGNED, INTEGER],
        result_type: SIGNED,
        body: "variable result : signed(r - 1 downto 0); begin result := resize(l, r); \
               if r > 0 and r < l'length then result(r - 1) := l(l'left); end if; return result;"
            .into(),
    });
    corrections
}

fn list_rotations(vector_type: &'static str) -> [Correction; 4] {
    let rotations = [
        ("rotate_left", "rotate_left"),
        ("rol", "rotate_left"),
        ("rotate_right", "rotate_right"),
        ("ror", "rotate_right"),
    ];
    rotations.map(|(designator, function)| Correction {
        designator,
        parameter_types: [vector_type, INTEGER],
        result_type: vector_type,
        body: format!(
            "variable count : natural range 0 to l'length - 1; begin count := r mod l'length; \
             return {vector_type}({function}(unsigned(l), count));"
        ),
    })
}

/// `l * r`, of which the parameter `vector` has `vector_type`. The other is an integer, which is cut to its length.
fn create_product(vector_type: &'static str, vector: &str) -> Correction {
    let (integer, parameter_types) = match vector {
        "l" => ("r", [vector_type, INTEGER]),
        _ => ("l", [INTEGER, vector_type]),
    };
    Correction {
        designator: "*",
        parameter_types,
        result_type: vector_type,
        body: format!(
            "constant n : natural := {vector}'length; variable wide : {vector_type}(n + 31 downto 0); begin \
             wide := {}({integer}, n + 32); return {vector} * wide(n - 1 downto 0);",
            get_conversion_name(vector_type)
        ),
    }
}

fn get_conversion_name(vector_type: &str) -> &'static str {
    if vector_type == SIGNED {
        "to_signed"
    } else {
        "to_unsigned"
    }
}

/// `l DESIGNATOR r`, of which the parameter `vector` has `vector_type` and the other is an integer.
fn create_division(
    designator: &'static str,
    vector_type: &'static str,
    vector: &str,
) -> Correction {
    let conversion = get_conversion_name(vector_type);
    let [left, right] = ["l", "r"].map(|parameter| {
        let function = if parameter == vector {
            "resize"
        } else {
            conversion
        };
        format!("{function}({parameter}, n + 32)")
    });
    let correction = match (vector_type, designator, vector) {
        (UNSIGNED, ..) => "",
        // The quotient is 0 if the divisor does not fit the dividend's length.
        (_, "/", "l") => {
            "if n < 32 then if r >= 2 ** (n - 1) then result := (others => '0'); end if; end if;"
        }
        _ => "result(n - 1) := wide(n + 31);",
    };
    Correction {
        designator,
        parameter_types: ["l", "r"].map(|parameter| {
            if parameter == vector {
                vector_type
            } else {
                INTEGER
            }
        }),
        result_type: vector_type,
        body: format!(
            "constant n : natural := {vector}'length; variable wide : {vector_type}(n + 31 downto 0); \
             variable result : {vector_type}(n - 1 downto 0); begin wide := {left} {designator} {right}; \
             result := wide(n - 1 downto 0); {correction} return result;"
        ),
    }
}
