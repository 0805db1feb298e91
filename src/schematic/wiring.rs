//! The edits that change what is connected to what on one sheet.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::read::{NO_NET, leaf};
use super::{
    Feed, Form, Input, InputPin, Output, OutputPin, Part, PartId, Refusal, Selection, Sheet,
};
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Route, WireExpr};

impl Sheet {
    pub(super) fn connect(&mut self, from: OutputPin, to: InputPin) -> Option<()> {
        let output = self.output(from)?.clone();
        let input = self.input_mut(to)?;
        (input.feed, input.route) = (Feed::Net(output.net.clone()), Route::default());
        self.keep_port_names();
        // A net with no name of its own takes its port's, which makes for the shortest file.
        if let Form::Output(port) = self[to.0].form.clone()
            && !output.has_own_name()
            && !self[from.0].form.is_port()
            && self[to.0].inputs[0].bits.is_none()
            && !self.nets().contains_key(&port.name)
        {
            self.rename_net(&output.net, &port.name);
        }
        Some(())
    }

    pub(super) fn merge(&mut self, a: OutputPin, b: OutputPin) -> Result<(), Refusal> {
        let [a, b] = if self.part(b.0).is_some_and(|part| part.form.is_port()) {
            [b, a]
        } else {
            [a, b]
        };
        let (kept, lost) = self
            .output(a)
            .cloned()
            .zip(self.output(b).cloned())
            .ok_or_else(Refusal::gone)?;
        if self[b.0].form.is_port() {
            return Err(Refusal(format!(
                "`{}` and `{}` are both inputs, and a net has one driver",
                kept.net, lost.net
            )));
        }
        self.rename_net(&lost.net, &kept.net);
        Ok(())
    }

    pub(super) fn set_input(&mut self, pin: InputPin, wire: &WireExpr) -> Result<(), Refusal> {
        let new = leaf(wire).ok_or_else(|| {
            Refusal("Type a net, some bits of one, 0, 1 or number(value, width)".into())
        })?;
        let input = self.input_mut(pin).ok_or_else(Refusal::gone)?;
        (input.feed, input.bits) = (new.feed, new.bits);
        Ok(())
    }

    pub(super) fn delete(&mut self, selection: &Selection) -> Option<()> {
        selection
            .wires
            .iter()
            .try_for_each(|pin| self.input_mut(*pin).map(Input::disconnect))?;
        let removed = selection
            .parts
            .iter()
            .filter_map(|id| self.remove(*id))
            .collect_vec();
        self.disconnect_readers(removed.iter().flat_map(|part| &part.outputs));
        Some(())
    }

    /// Opens the inputs that these outputs fed, now that they are gone.
    pub(super) fn disconnect_readers<'a>(&mut self, outputs: impl IntoIterator<Item = &'a Output>) {
        let nets = self.nets();
        let orphaned = outputs
            .into_iter()
            .filter_map(|output| nets.get(&output.net))
            .filter(|it| it.drivers.is_empty());
        orphaned
            .flat_map(|pins| &pins.readers)
            .for_each(|pin| self.input_mut(*pin).expect("listed").disconnect());
    }

    pub(super) fn rename(&mut self, pin: OutputPin, name: &Name) -> Result<(), Refusal> {
        let part = self.part(pin.0).ok_or_else(Refusal::gone)?;
        let old = Name::new(
            part.outputs
                .get(pin.1)
                .map_or(part.name(), |output| &output.net),
        );
        let feeds_port_so_named = !part.form.is_port()
            && self.output_ports().any(|(id, port)| {
                port.name == *name && self[id].inputs[0].wire() == WireExpr::Net(old.clone())
            });
        let nets = self.nets();
        // Naming an output after a net that lacks a driver connects the two.
        let lacks_driver = !part.outputs.is_empty()
            && !part.form.is_port()
            && nets.get(name).is_some_and(|it| it.drivers.is_empty());
        if name.is_empty() || name == NO_NET {
            return Err(Refusal("A name cannot be empty or `_`".into()));
        } else if *name != old
            && self.names().contains(name)
            && !feeds_port_so_named
            && !lacks_driver
        {
            return Err(Refusal(format!(
                "The name `{name}` is in use on this sheet"
            )));
        }
        if part.form.is_port() {
            let header = Arc::make_mut(&mut self.header);
            if let Some(range) = header.ranges.remove(&old) {
                header.ranges.insert(name.clone(), range);
            }
            if header.clock.as_ref() == Some(&old) {
                header.clock = Some(name.clone());
            }
        }
        let part = self.part_mut(pin.0).expect("just seen");
        if let Form::Output(port) = &mut part.form {
            port.name = name.clone();
            if part.inputs[0].net() != Some(&old) {
                return Ok(());
            }
        } else if let Some(output) = part
            .outputs
            .get_mut(pin.1)
            .filter(|_| nets[&old].drivers.len() > 1)
        {
            *output = Output {
                net: name.clone(),
                anonymous: false,
                ..output.clone()
            };
            return Ok(());
        }
        self.rename_net(&old, name);
        Ok(())
    }

    fn rename_net(&mut self, old: &Name, new: &Name) {
        let Some(pins) = self.nets().swap_remove(old) else {
            return;
        };
        for OutputPin(id, index) in pins.drivers {
            let output = &mut self.part_mut(id).expect("listed").outputs[index];
            (output.net, output.anonymous) = (new.clone(), false);
        }
        pins.readers
            .iter()
            .for_each(|pin| self.input_mut(*pin).expect("listed").feed = Feed::Net(new.clone()));
    }

    /// In a file, a net with an output port's name is that port. So one that no longer feeds it whole gets another name.
    pub(super) fn keep_port_names(&mut self) {
        let nets = self.nets();
        let is_parted =
            |id: PartId, name: &Name| self[id].inputs[0].wire() != WireExpr::Net(name.clone());
        let taken = self
            .output_ports()
            .filter(|(id, port)| nets.contains_key(&port.name) && is_parted(*id, &port.name));
        for (_, port) in taken.collect_vec() {
            let fresh = self.names().numbered();
            self.rename_net(&port.name, &fresh);
        }
    }

    pub(super) fn set_form(
        &mut self,
        id: PartId,
        form: &Form,
        catalog: &BlockCatalog,
    ) -> Option<()> {
        let old = self.part(id)?.clone();
        let mut new = Part {
            placement: old.placement,
            ..Part::fresh(form.clone(), catalog, &mut self.names())
        };
        if form.is_variadic(catalog) && old.inputs.len() > 2
            || form.type_name() == old.form.type_name() && form.is_variadic(catalog)
        {
            new.inputs.resize_with(old.inputs.len(), Input::default);
        }
        if let (Form::Output(_), Form::Output(_)) = (&old.form, form) {
            new.form = form.clone();
        }
        let (old_pins, new_pins) = (old.input_names(catalog), new.input_names(catalog));
        carry_over(&mut new.inputs, &new_pins, &old.inputs, &old_pins);
        let (old_pins, new_pins) = (old.output_names(catalog), new.output_names(catalog));
        carry_over(&mut new.outputs, &new_pins, &old.outputs, &old_pins);
        if !matches!(form, Form::Block(block) if block.count.is_some()) {
            new.inputs.iter_mut().for_each(|input| input.each = false);
        }
        *self.part_mut(id)? = new;
        self.disconnect_readers(&old.outputs);
        Some(())
    }
}

/// Pins of the same name keep what they had. The rest are paired in order.
fn carry_over<T: Clone>(new: &mut [T], new_names: &[Name], old: &[T], old_names: &[Name]) {
    let kept: FxHashSet<&Name> = new_names.iter().collect();
    let mut spare = (0..old.len()).filter(|index| !kept.contains(&old_names[*index]));
    for (pin, name) in new.iter_mut().zip(new_names) {
        if let Some(index) = old_names
            .iter()
            .position(|old| old == name)
            .or_else(|| spare.next())
        {
            *pin = old[index].clone();
        }
    }
}
