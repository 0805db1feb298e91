//! Getting around: the selection, the hierarchy, drivers and cones.

use super::Outcome;
use crate::elaboration::{Design, Repetition};
use crate::gui::canvas::Aim;
use crate::gui::jobs::Manner;
use crate::gui::tab::{Level, View};
use crate::gui::{App, Tab};
use crate::ir::Bit;
use crate::schematic::{ConeSide, Form, MAX_CONE_BLOCKS, PartId, Project, Selection, Site};
use crate::workspace::Document;

const MAX_DEPTH: usize = 32;

impl Tab {
    pub(super) fn select(&mut self, selection: Selection) {
        self.selection = selection;
        self.selection.keep_within(&self.view.sheet);
    }

    pub(super) fn reveal(&mut self, selection: Selection) {
        let parts = selection
            .parts
            .iter()
            .copied()
            .chain(selection.wires.iter().map(|pin| pin.0));
        self.canvas.aim = Some(Aim::At(self.scene().bounds_of(parts)));
        self.select(selection);
    }

    /// What drives the selected wires, or else the inputs of the selected parts.
    fn drivers(&self) -> Vec<PartId> {
        let Selection { parts, wires } = &self.selection;
        let inputs = self
            .sheet()
            .inputs()
            .filter(|(pin, _)| wires.contains(pin) || wires.is_empty() && parts.contains(&pin.0));
        let nets = inputs.filter_map(|(_, input)| self.view.analysis.nets.get(input.net()?));
        nets.flat_map(|pins| &pins.drivers)
            .map(|pin| pin.0)
            .collect()
    }

    pub(super) fn go_to_drivers(&mut self) -> Outcome {
        let drivers = Selection::of(self.drivers());
        if drivers.is_empty() {
            return Err("Nothing on this sheet drives that".into());
        }
        self.reveal(drivers);
        Ok(())
    }

    /// Whether the user has neither drawn, changed nor saved anything here.
    fn is_as_generated(&self) -> bool {
        self.source.is_some()
            && self.file.is_none()
            && self
                .history
                .undo_name()
                .or(self.history.redo_name())
                .is_none()
    }

    /// Takes over another drawing of the same circuit.
    fn replace_drawing(&mut self, drawn: Self) {
        let old = std::mem::replace(self, drawn);
        (self.id, self.banner, self.plan, self.simulation) =
            (old.id, old.banner, old.plan, old.simulation);
        self.made = old.made.map(|made| made.drawn_in(self));
    }
}

impl App {
    pub(super) fn enter(&mut self, id: PartId) -> Outcome {
        let libraries = self.libraries();
        let tab = self.tab_mut()?;
        let part = tab
            .sheet()
            .part(id)
            .filter(|part| matches!(part.form, Form::Block(_)))
            .ok_or("Only a block can be entered")?;
        let (name, is_foreign) = (part.form.type_name(), tab.level().foreign.is_some());
        let settings = tab
            .view
            .analysis
            .block_settings(part, &tab.view.catalog)
            .unwrap_or_default();
        let own = tab.project().block(name).filter(|_| !is_foreign);
        let definition = libraries
            .get_definition(name)
            .filter(|it| own.is_none() && it.has_body())
            .cloned();
        if let Some(reason) = tab.lock().filter(|_| tab.index.is_some()) {
            return Err(reason.into());
        } else if own.is_none() && definition.is_none() || tab.levels.len() >= MAX_DEPTH {
            return Err(format!("{name} has no inside to show"));
        }
        let (project, site) = (
            tab.project().clone(),
            Site {
                sheet: own.unwrap_or_default(),
                settings,
            },
        );
        let parts = project.part_count() + definition.as_ref().map_or(0, |it| it.body.len());
        let work = move || {
            let foreign = definition.map(|top| {
                Project::open(&Design::new(top, Vec::new()), &libraries, &site.settings)
            });
            let view = View::new(foreign.as_ref().unwrap_or(&project), &site, &libraries);
            Ok((
                Level {
                    site,
                    foreign,
                    camera: None,
                },
                view,
            ))
        };
        self.update_tab(parts, work, |tab, (level, view)| {
            tab.levels
                .last_mut()
                .expect("the top is always there")
                .camera = Some(tab.canvas.camera);
            tab.levels.push(level);
            (tab.selection, tab.canvas.aim) = (Selection::default(), Some(Aim::Everything));
            tab.show(view);
        })
    }

    pub(super) fn leave(&mut self, depth: usize) -> Outcome {
        let tab = self.tab_mut()?;
        tab.levels.truncate(depth + 1);
        let camera = tab.levels.last_mut().and_then(|level| level.camera.take());
        (tab.selection, tab.canvas.aim) = (
            Selection::default(),
            camera.map(Aim::Back).or(tab.canvas.aim),
        );
        self.redraw()
    }

    pub(super) fn isolate(&mut self, side: ConeSide) -> Outcome {
        let tab = self.tab_mut()?;
        let mut roots = tab.selection.parts.clone();
        match side {
            ConeSide::FanIn if !tab.selection.wires.is_empty() => roots.extend(tab.drivers()),
            _ => roots.extend(tab.selection.wires.iter().map(|pin| pin.0)),
        }
        let name = roots
            .first()
            .and_then(|id| tab.sheet().part(*id))
            .ok_or("Select a part or a wire")?
            .name()
            .to_owned();
        if let Some(index) = &tab.index {
            let (_, bit) = index
                .search(&name, 1)
                .pop()
                .ok_or("Find a net to open its cone")?;
            return self.open_cone(bit, side);
        }
        let (sheet, (project, site), is_exact) =
            (tab.view.sheet.clone(), tab.place(), tab.is_exact);
        self.open_tab(move |workspace| {
            let design = project.isolate(
                &site,
                &sheet.cone(&roots, side),
                &workspace.context().catalog,
            );
            Ok((
                format!("Cone of {name}"),
                crate::workspace::Document {
                    is_exact,
                    ..workspace.design_document(&design, &[])
                },
            ))
        });
        Ok(())
    }

    /// Draws the circuit afresh, with its repetition the other way. A tab with work in it stays, beside the new one.
    pub(super) fn toggle_repetition(&mut self) -> Outcome {
        let (workspace, libraries) = (self.workspace.clone(), self.libraries());
        let tab = self.tab_mut()?;
        tab.require_no_problems()?;
        if tab.index.is_some() {
            tab.lock().map_or(Ok(()), Err)?;
        }
        let repetition = if tab.repetition() == Repetition::Folded {
            Repetition::Unfolded
        } else {
            Repetition::Folded
        };
        let (id, name, circuit) = (tab.id, tab.title(), tab.specification(&libraries));
        let imported_files = tab.list_files();
        let draw = move |_: &_| {
            let document = Document {
                imported_files,
                ..workspace.circuit_document_as(circuit()?, repetition)
            };
            Ok(Tab::new(name, document, &libraries))
        };
        self.jobs.spawn(
            ("Drawing", Manner::Cancellable),
            draw,
            move |app, drawn: Result<Tab, String>| {
                match (
                    app.tab_by_id(id).filter(|tab| tab.is_as_generated()),
                    drawn?,
                ) {
                    (Some(tab), drawn) => tab.replace_drawing(drawn),
                    (None, drawn) => app.add_tab(Tab {
                        name: format!("{} (redrawn)", drawn.name),
                        ..drawn
                    }),
                }
                Ok(())
            },
        );
        Ok(())
    }

    pub(super) fn open_cone(&mut self, bit: Bit, side: ConeSide) -> Outcome {
        let index = self
            .tab_mut()?
            .index
            .clone()
            .ok_or("This circuit is drawn whole")?;
        self.open_tab(move |workspace| {
            let cone = index.cone(bit, side);
            let (name, is_cut) = (format!("Cone of {}", cone.name()), cone.block_count() >= MAX_CONE_BLOCKS);
            let mut document = workspace.circuit_document_as(cone.into(), Repetition::Unfolded);
            document.notes.extend(is_cut.then(|| {
                format!(
                    "The cone stops at {MAX_CONE_BLOCKS} blocks. To go on, find one of its ports in the whole circuit."
                )
            }));
            Ok((name, document))
        });
        Ok(())
    }
}
