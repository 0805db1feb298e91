//! Reads the generics of black boxes from GHDL's Verilog, since its dump lacks their values.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::dump::{Netlist, create_version_error};
use crate::base::{FormatError, Name};

pub fn has_generics(netlist: &Netlist) -> bool {
    netlist.values().any(|module| !module.generics.is_empty())
}

/// Fills the generics of the instances in `netlist`. Each module of `verilog` has its instances in the same order.
pub fn read_generics(verilog: &str, netlist: &mut Netlist) -> Result<(), FormatError> {
    let values_by_module = list_generic_values(verilog);
    let declarations: FxHashMap<&str, Vec<(&str, &str)>> = (netlist.iter())
        .map(|(name, module)| (*name, module.generics.clone()))
        .collect();
    for (module_name, module) in netlist {
        let values = values_by_module.get(module_name.trim_matches('\\'));
        let mut values = values.into_iter().flatten();
        for gate in module.gates.iter_mut().skip(1) {
            for name in &gate.generic_names {
                let declared = declarations.get(gate.type_name).into_iter().flatten();
                let type_names = declared
                    .filter(|(other, _)| other == name)
                    .map(|(_, type_name)| *type_name);
                let type_name = type_names.unique().exactly_one().unwrap_or("pval.vector");
                let name = name.trim_matches('\\');
                let literal = values
                    .next()
                    .filter(|(verilog_name, _)| *verilog_name == name)
                    .and_then(|(_, digits)| format_literal(digits, type_name));
                let literal = literal.ok_or_else(|| create_version_error(name).or_at(gate.line))?;
                gate.generics.push((name.into(), literal));
            }
        }
        if let Some((name, _)) = values.next() {
            return Err(create_version_error(name));
        }
    }
    Ok(())
}

/// For each module, the name and the binary digits of each `.NAME(32'b...)` in the parameter lists of its instances.
fn list_generic_values(verilog: &str) -> FxHashMap<&str, Vec<(&str, &str)>> {
    let mut values: FxHashMap<&str, Vec<_>> = FxHashMap::default();
    let mut module_name = "";
    let mut is_in_list = false;
    for line in verilog.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix("module ") {
            module_name = name.trim_matches('\\');
        }
        match line.strip_prefix('.').and_then(|rest| rest.split_once('(')) {
            Some((name, value)) if is_in_list => {
                let digits = value.split_once("'b").map_or(value, |(_, digits)| digits);
                let generic = (name.trim_matches('\\'), digits.trim_end_matches([')', ',']));
                values.entry(module_name).or_default().push(generic);
            }
            _ => is_in_list = line.ends_with("#("),
        }
    }
    values
}

/// The Verilog literal for `digits`, given the type that the dump declares for the generic.
fn format_literal(digits: &str, type_name: &str) -> Option<Name> {
    Some(match type_name {
        "pval.integer" => {
            let unused_bit_count = 64_usize.checked_sub(digits.len())?;
            let bits = u64::from_str_radix(digits, 2).ok()? << unused_bit_count;
            format_compact!("{}", bits.cast_signed() >> unused_bit_count)
        }
        "pval.real" => {
            let value = f64::from_bits(u64::from_str_radix(digits, 2).ok()?);
            format_compact!("{value:?}")
        }
        "pval.string" if digits.starts_with('"') => digits.into(),
        "pval.string" => {
            let mut text = String::new();
            for byte in digits.as_bytes().chunks(8) {
                let byte = u8::from_str_radix(str::from_utf8(byte).ok()?, 2).ok()?;
                text.extend(byte.escape_ascii().map(char::from));
            }
            format_compact!("\"{}\"", text.replace("\\'", "'"))
        }
        _ => {
            let is_binary =
                !digits.is_empty() && digits.bytes().all(|digit| b"01XZ".contains(&digit));
            is_binary.then(|| format_compact!("{}'b{}", digits.len(), digits.to_lowercase()))?
        }
    })
}
