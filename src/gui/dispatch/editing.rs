//! Edits, undo and the clipboard.

use std::sync::Arc;

use egui::{Context, ViewportCommand};

use super::Outcome;
use crate::elaboration::{Design, Point, RouteStyle};
use crate::formats::ron;
use crate::gui::canvas::{Aim, Gesture};
use crate::gui::jobs::Manner;
use crate::gui::tab::{Revision, Version, View};
use crate::gui::{App, Tab};
use crate::schematic::{Edit, Form, History, OutputPin, Selection};
use crate::verify::RuleInstance;

/// With more parts than this, a sheet is edited and drawn off the UI thread.
const MAX_INLINE_PARTS: usize = 400;
const DUPLICATE_GAP: i32 = 2;

impl App {
    /// Works out something for the tab in front, at once if it involves few parts, and then applies it.
    pub(super) fn update_tab<T: Send + 'static>(
        &mut self,
        parts: usize,
        work: impl FnOnce() -> Result<T, String> + Send + 'static,
        apply: impl FnOnce(&mut Tab, T) + Send + 'static,
    ) -> Outcome {
        let tab = self.tab_mut()?;
        if parts <= MAX_INLINE_PARTS {
            return work().map(|result| apply(tab, result));
        }
        tab.is_busy = true;
        let id = tab.id;
        self.jobs.spawn(
            ("Drawing", Manner::Shown),
            |_| work(),
            move |app, result| {
                let Some(tab) = app.tab_by_id(id) else {
                    return Ok(());
                };
                tab.is_busy = false;
                result.map(|result| apply(tab, result))
            },
        );
        Ok(())
    }

    pub(super) fn redraw(&mut self) -> Outcome {
        let (libraries, (project, site)) = (self.libraries(), self.tab_mut()?.place());
        self.update_tab(
            project.part_count(),
            move || Ok(View::new(&project, &site, &libraries)),
            Tab::show,
        )
    }

    pub(super) fn edit(&mut self, edit: Edit) -> Outcome {
        self.edit_as(&edit.name(), edit)
    }

    pub(super) fn edit_as(&mut self, step: &str, edit: Edit) -> Outcome {
        self.edit_noting(step, edit, None)
    }

    /// An edit that may be a refinement by hand, which then belongs to the plan until it is undone.
    pub(super) fn edit_noting(
        &mut self,
        step: &str,
        edit: Edit,
        refinement: Option<Arc<RuleInstance>>,
    ) -> Outcome {
        self.last_number += 1;
        let (libraries, revision, step) = (
            self.libraries(),
            Revision(self.last_number),
            step.to_owned(),
        );
        let tab = self.tab_mut()?;
        tab.lock().map_or(Ok(()), Err)?;
        let (project, site) = tab.place();
        let logic = if edit.is_geometric() {
            tab.history.current().logic
        } else {
            revision
        };
        let aim = matches!(edit, Edit::LayOut | Edit::Rewrite(_) | Edit::Swap(_))
            .then_some(Aim::Everything);
        let parts = project.part_count() + edit.added_lines();
        let wants_text = matches!(edit, Edit::Add(Form::Note(_) | Form::Tap, _));
        let work = move || {
            let (next, made) = project
                .edited(&site, &edit, &libraries)
                .map_err(|refusal| refusal.to_string())?;
            Ok((next != project).then(|| (View::new(&next, &site, &libraries), next, made)))
        };
        self.update_tab(parts, work, move |tab, changed| {
            tab.canvas.aim = aim;
            let Some((view, project, made)) = changed else {
                return;
            };
            let refinements = tab
                .history
                .current()
                .refinements
                .iter()
                .cloned()
                .chain(refinement)
                .collect();
            tab.history.push(
                step,
                Version {
                    project,
                    revision,
                    logic,
                    refinements,
                },
            );
            if !made.is_empty() {
                tab.selection = Selection::of(made);
            }
            tab.show(view);
            if let Some(id) = tab.selection.only_part().filter(|_| wants_text)
                && matches!(tab.canvas.gesture, Gesture::Idle)
            {
                tab.canvas.gesture = Gesture::renaming(OutputPin(id, 0), tab.sheet());
            }
        })
    }

    pub(super) fn travel(&mut self, step: fn(&mut History<Version>)) -> Outcome {
        let tab = self.tab_mut()?;
        step(&mut tab.history);
        // The step may have taken away the block type that the user is in.
        let is_there =
            |level: &&crate::gui::tab::Level| tab.project().sheet(level.site.sheet).is_some();
        let depth = tab.levels.iter().take_while(is_there).count();
        if depth < tab.levels.len() {
            self.leave(depth - 1)
        } else {
            self.redraw()
        }
    }

    pub(super) fn copy(&mut self, context: &Context) -> Outcome {
        let text = ron::print(&self.tab_mut()?.clip());
        context.copy_text(text.clone());
        self.clipboard = Some(text);
        Ok(())
    }

    pub(super) fn paste_last_copy(&mut self, context: &Context) -> Outcome {
        let Some(text) = self.clipboard.clone() else {
            context.send_viewport_cmd(ViewportCommand::RequestPaste);
            return Ok(());
        };
        self.paste(&text)
    }

    pub(super) fn paste(&mut self, text: &str) -> Outcome {
        let clip: Design =
            ron::parse(text).map_err(|_| "The clipboard holds no parts of a design")?;
        let at = self.tab_mut()?.canvas.focus().nearest_point();
        self.edit(Edit::Paste(Arc::new(clip), at))
    }

    pub(super) fn duplicate(&mut self) -> Outcome {
        let tab = self.tab_mut()?;
        let figures = tab
            .selection
            .parts
            .iter()
            .filter_map(|id| tab.scene().figure(*id));
        let bounds: crate::schematic::Bounds =
            figures.map(|figure| figure.placed.bounds()).collect();
        let below = Point::new(
            bounds.min.nearest_point().x,
            bounds.max.nearest_point().y + DUPLICATE_GAP,
        );
        let clip = Arc::new(tab.clip());
        self.edit_as("Duplicate", Edit::Paste(clip, below))
    }

    pub(super) fn start_placing(&mut self, form: Form) -> Outcome {
        let tab = self.tab_mut()?;
        tab.lock().map_or(Ok(()), Err)?;
        tab.canvas.gesture = Gesture::placing(form, &tab.view.catalog);
        Ok(())
    }

    pub(super) fn start_renaming(&mut self) -> Outcome {
        let tab = self.tab_mut()?;
        let driver = || {
            tab.view
                .analysis
                .nets
                .get(tab.sheet().input(*tab.selection.wires.first()?)?.net()?)?
                .drivers
                .first()
                .copied()
        };
        let pin = tab
            .selection
            .only_part()
            .map(|id| OutputPin(id, 0))
            .or_else(driver);
        tab.canvas.gesture =
            Gesture::renaming(pin.ok_or("Select one part or wire to rename")?, tab.sheet());
        Ok(())
    }

    pub(super) fn toggle_label(&mut self) -> Outcome {
        let tab = self.tab_mut()?;
        let wires = tab.selection.wires.clone();
        let is_wired = wires
            .iter()
            .filter_map(|pin| tab.sheet().input(*pin))
            .any(|input| !input.route.path.is_empty());
        self.edit(Edit::Restyle(
            wires,
            if is_wired {
                RouteStyle::Label
            } else {
                RouteStyle::Automatic
            },
        ))
    }
}

impl Tab {
    pub(super) fn show(&mut self, view: View) {
        self.selection.keep_within(&view.sheet);
        self.view = Arc::new(view);
        self.canvas.forget_gesture();
    }

    fn clip(&self) -> Design {
        let (project, site) = self.place();
        project.copy(site.sheet, &self.selection.parts)
    }
}
