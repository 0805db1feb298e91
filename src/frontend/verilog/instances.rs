//! Connects gate primitives and instances, alone or in arrays.

use compact_str::format_compact;

use super::scope::{Scope, checked_width};
use super::syntax::{Expr, Range};
use super::{Result, Stop};
use crate::base::Name;
use crate::base::format_count;
use crate::formats::part::{Instance, Part, PartPort};
use crate::formats::words::resized;
use crate::frontend::verilog::syntax;
use crate::ir::{BlockType, Direction, Gate, IndexRange, Signal};

/// The name of one instance of an array, or of one that stands alone.
fn name_at(name: &str, array: Option<IndexRange>, position: usize) -> Name {
    array.map_or_else(
        || name.into(),
        |array| format_compact!("{name}[{}]", array.get_index(position)),
    )
}

/// In an array, a connection is either shared by all `count` instances or dealt out among them.
fn dealt(bits: Signal, count: usize, width: usize) -> Result<Signal> {
    let total = checked_width((count * width) as i64)?;
    if bits.len() != width && bits.len() != total {
        return Err(Stop::new_error(format!(
            "a connection has {}, where {total} are needed",
            format_count(bits.len(), "bit")
        )));
    }
    Ok(if bits.len() == total {
        bits
    } else {
        bits.iter().copied().cycle().take(total).collect()
    })
}

impl<'a> Scope<'a> {
    pub fn gate(
        &mut self,
        gate: Gate,
        name: Option<&str>,
        array: &Option<Range>,
        terminals: &[Expr<'a>],
    ) -> Result<()> {
        if terminals.len() < 2 {
            return Err(Stop::new_error("a gate needs an output and an input"));
        }
        let array = self.range(array)?;
        let count = array.map_or(1, IndexRange::width);
        let (outputs, inputs) = terminals.split_at(if gate <= Gate::Not {
            terminals.len() - 1
        } else {
            1
        });
        let mut pins = Signal::new();
        for input in inputs {
            // The 1 in `and (y, a, 1)` has 32 bits, of which a gate reads the lowest.
            let is_number = array.is_none() && matches!(input, Expr::Number(..));
            pins.extend(dealt(
                if is_number {
                    self.assigned(input, 1)?
                } else {
                    self.value(input)?.bits
                },
                count,
                1,
            )?);
        }
        let mut results = Signal::new();
        for position in 0..count {
            let column: Signal = pins[position..].iter().step_by(count).copied().collect();
            results.extend(
                self.builder
                    .add_block(&BlockType::from_gate(gate, inputs.len()), &column),
            );
            name.into_iter()
                .for_each(|name| self.builder.name_last_block(name_at(name, array, position)));
        }
        outputs.iter().try_for_each(|output| {
            let wires = dealt(self.target(output)?, count, 1)?;
            self.drive(&wires, &results)
        })
    }

    pub fn instance(
        &mut self,
        part: &Part,
        instance: &syntax::Instance<'a>,
        parameters: &[(Name, Name)],
    ) -> Result<()> {
        let array = self.range(&instance.array)?;
        let count = array.map_or(1, IndexRange::width);
        let mut connections: Vec<(&PartPort, Signal)> = Vec::new();
        for (port, expr) in bound_ports(part, instance)? {
            let bits = match (port.direction, array) {
                (Direction::Input, None) => self.assigned(expr, port.net.width())?,
                (Direction::Input, Some(_)) => {
                    dealt(self.value(expr)?.bits, count, port.net.width())?
                }
                (Direction::Output, None) => {
                    let wires = self.target(expr)?;
                    self.check_implicit_width(&wires, port.net.width())?;
                    wires
                }
                (Direction::Output, Some(_)) => dealt(self.target(expr)?, count, port.net.width())?,
            };
            connections.push((port, bits));
        }
        for position in 0..count {
            let toward = |direction| {
                let ports = connections
                    .iter()
                    .filter(move |(port, _)| port.direction == direction);
                ports.map(|(port, bits)| {
                    (
                        port,
                        &bits[bits.len() / count * position..][..bits.len() / count],
                    )
                })
            };
            let mut inputs = vec![None; part.input_bits];
            for (port, bits) in toward(Direction::Input) {
                if port
                    .positions
                    .clone()
                    .zip(bits)
                    .any(|(at, bit)| inputs[at].replace(*bit).is_some())
                {
                    return Err(Stop::new_error(format!(
                        "`{}` is connected twice",
                        port.net.name
                    )));
                }
            }
            let name = name_at(instance.name, array, position);
            let given = Instance {
                name: Some(name.as_str()).filter(|name| !name.is_empty()),
                parameters,
            };
            let outputs = self
                .undefined_bits
                .borrow_mut()
                .add_instance(&mut self.builder, part, inputs, &given, Some(self.line))
                .map_err(Stop::new_error)?;
            for (port, wires) in toward(Direction::Output) {
                self.drive(
                    wires,
                    &resized(
                        &outputs[port.positions.clone()],
                        wires.len(),
                        port.signedness,
                    ),
                )?;
            }
        }
        Ok(())
    }
}

fn bound_ports<'p, 'a>(
    part: &'p Part,
    instance: &'p syntax::Instance<'a>,
) -> Result<Vec<(&'p PartPort, &'p Expr<'a>)>> {
    let connected = instance
        .ports
        .iter()
        .enumerate()
        .filter_map(|(position, it)| Some((position, it.name, it.value.as_ref()?)));
    let port = |(position, name, expr)| match name {
        Some(name) => Ok((part.port(name).map_err(Stop::new_error)?, expr)),
        None if !part.has_port_order() => Err(Stop::new_error(
            "a library gives no order for a cell's pins: connect them by name",
        )),
        None => match part.ports.get_index(position) {
            Some((_, port)) => Ok((port, expr)),
            None => Err(Stop::new_error(format!(
                "there are more connections than the {}",
                format_count(part.ports.len(), "port")
            ))),
        },
    };
    connected.map(port).collect()
}
