//! Parses the output of `ghdl --synth --out=dump`:
//!
//! ```text
//!   module {m100} \top
//!     # design.vhd:3:38
//!     instance %4{i7}: $extract
//!       parameters $offset=2
//!       input %4.$i{p7} <- \top.\a{n2w4}
//!       outputs %4.$o{n10w1}
//! ```
//!
//! The first instance of a module stands for the module itself: its inputs are the module's outputs.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::base::{FormatError, Name};

/// The name of the one file that GHDL is given.
pub const SOURCE_FILE_NAME: &str = "design.vhd";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NetId(pub u32);

/// An index into [`Module::gates`].
pub type GateId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Net {
    pub id: NetId,
    pub width: usize,
}

pub struct Pin<'a> {
    /// A hierarchical name, since a record port has a pin for each field.
    pub name: &'a str,
    /// `None` for an input that is not connected.
    pub net: Option<Net>,
}

/// An instance of a built-in gate or of a module.
#[derive(Default)]
pub struct Gate<'a> {
    pub name: &'a str,
    /// Starts with `$` for a built-in gate.
    pub type_name: &'a str,
    /// 0 if it is unknown.
    pub line: u32,
    pub column: usize,
    pub parameters: Vec<u32>,
    pub generic_names: Vec<&'a str>,
    /// The generics of a black box, with their values as Verilog literals.
    pub generics: Vec<(Name, Name)>,
    pub inputs: Vec<Pin<'a>>,
    pub outputs: Vec<Pin<'a>>,
}

#[derive(Default)]
pub struct Module<'a> {
    /// The name and the type of each generic of a black box.
    pub generics: Vec<(&'a str, &'a str)>,
    /// Empty for a black box.
    pub gates: Vec<Gate<'a>>,
    pub drivers: FxHashMap<NetId, GateId>,
}

/// The modules by name. The first is the top.
pub type Netlist<'a> = IndexMap<&'a str, Module<'a>>;

/// A component of a hierarchical name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameSegment<'a> {
    /// An extended identifier keeps its backslashes.
    Identifier(&'a str),
    /// An iteration of a `generate` loop, counted from 1, or the number of something that has no name.
    Number(&'a str),
}

impl Gate<'_> {
    pub fn is_built_in(&self) -> bool {
        self.type_name.starts_with('$')
    }
}

pub fn parse_dump(text: &str) -> Result<Netlist<'_>, FormatError> {
    let mut modules: Vec<(&str, Module)> = Vec::new();
    let mut location = (0, 0);
    for line in text.lines() {
        let Some((keyword, rest)) = line.trim_start().split_once(' ') else {
            continue;
        };
        let indentation = line.len() - line.trim_start().len();
        let parsed = match (keyword, modules.last_mut()) {
            ("module", _) => rest
                .split_once("} ")
                .map(|(_, name)| modules.push((name, Module::default()))),
            ("#", _) => parse_location(rest).map(|parsed| location = parsed),
            (_, Some((name, module))) if !name.starts_with('$') && indentation > 2 => {
                module.parse_line(keyword, rest, &mut location)
            }
            _ => Some(()),
        };
        parsed.ok_or_else(|| create_version_error(line))?;
    }
    // Black boxes of one name differ only in their widths and generics, which their instances give.
    let mut netlist = Netlist::new();
    for (name, module) in modules
        .into_iter()
        .filter(|(name, _)| !name.starts_with('$'))
    {
        let known = netlist.entry(name).or_default();
        if !known.gates.is_empty() {
            return Err(FormatError::new(format!(
                "GHDL has given two modules the name `{name}`"
            )));
        }
        known.generics.extend(module.generics);
        known.gates = module.gates;
        known.drivers = module.drivers;
    }
    if netlist.first().is_none_or(|(_, top)| top.gates.is_empty()) {
        return Err(create_version_error("no top module"));
    }
    Ok(netlist)
}

/// The error for output that the tested version of GHDL does not write.
pub fn create_version_error(text: &str) -> FormatError {
    FormatError::new(format!(
        "GHDL's netlist is not in the form that GHDL 2.0 writes: {:.100}",
        text.trim()
    ))
}

impl<'a> Module<'a> {
    fn parse_line(
        &mut self,
        keyword: &str,
        rest: &'a str,
        location: &mut (u32, usize),
    ) -> Option<()> {
        match (keyword, self.gates.last_mut()) {
            ("parameter", None) => self.generics.push(rest.rsplit_once(": ")?),
            ("instance", _) => {
                let (name, type_name) = rest.split_once("}: ")?;
                let (line, column) = std::mem::take(location);
                self.gates.push(Gate {
                    name: name.rsplit_once("{i")?.0,
                    type_name,
                    line,
                    column,
                    ..Gate::default()
                });
            }
            ("parameters", Some(gate)) if gate.is_built_in() => {
                for parameter in rest.split_whitespace() {
                    gate.parameters
                        .push(parameter.rsplit('=').next()?.parse().ok()?);
                }
            }
            ("parameters", Some(gate)) => {
                gate.generic_names = rest.split_terminator("=generic").map(str::trim).collect();
            }
            ("input", Some(gate)) => {
                let (pin, driver) = rest.split_once("} <-")?;
                let name = pin
                    .rsplit_once("{p")?
                    .0
                    .strip_prefix(gate.name)?
                    .strip_prefix('.')?;
                let net = match driver.trim() {
                    "" => None,
                    driver => Some(parse_net(driver)?.1),
                };
                gate.inputs.push(Pin { name, net });
            }
            ("outputs", Some(gate)) => {
                for output in rest.split_inclusive('}') {
                    let (pin, net) = parse_net(output.trim())?;
                    let name = pin.strip_prefix(gate.name)?.strip_prefix('.')?;
                    gate.outputs.push(Pin {
                        name,
                        net: Some(net),
                    });
                }
                let id = self.gates.len() - 1;
                let nets = self.gates[id].outputs.iter().filter_map(|pin| pin.net);
                self.drivers.extend(nets.map(|net| (net.id, id)));
            }
            _ => {}
        }
        Some(())
    }
}

/// Parses `path:line:column`.
fn parse_location(text: &str) -> Option<(u32, usize)> {
    let (rest, column) = text.rsplit_once(':')?;
    let (path, line) = rest.rsplit_once(':')?;
    // A gate of a function in a standard package is attributed to the gate that reads it.
    if !path.ends_with(SOURCE_FILE_NAME) {
        return Some((0, 0));
    }
    Some((line.parse().ok()?, column.parse().ok()?))
}

/// Parses `name{n10w4}`.
fn parse_net(text: &str) -> Option<(&str, Net)> {
    let (name, suffix) = text.strip_suffix('}')?.rsplit_once("{n")?;
    let (id, width) = suffix.split_once('w')?;
    let net = Net {
        id: NetId(id.parse().ok()?),
        width: width.parse().ok()?,
    };
    Some((name, net))
}

/// Splits a name such as `\rows.%2.\\a.b\` at the dots that are outside extended identifiers.
pub fn split_name(mut name: &str) -> Vec<NameSegment<'_>> {
    let mut segments = Vec::new();
    while let Some((marker, rest)) = name.split_at_checked(1) {
        let mut is_extended = false;
        let length = rest.find(|character| {
            is_extended ^= character == '\\';
            character == '.' && !is_extended
        });
        let (text, later) = rest.split_at(length.unwrap_or(rest.len()));
        segments.push(match marker {
            "\\" => NameSegment::Identifier(text),
            _ => NameSegment::Number(text),
        });
        name = later.strip_prefix('.').unwrap_or_default();
    }
    segments
}
