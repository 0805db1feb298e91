//! Parses modules and their items.

use super::expressions::Parser;
use super::lexer::Class;
use super::syntax::{Binding, Declaration, Expr, Instance, Item, Module, Parameter, Statement};
use super::{Result, Stop};
use crate::formats::preservation::is_preserving_attribute;
use crate::formats::verilog_keywords::{gate, is_later_keyword};
use crate::ir::{Direction, Gate, Level, Signedness};

const NET_TYPES: [&str; 5] = ["wire", "tri", "reg", "supply0", "supply1"];
const STRENGTHS: [&str; 8] = [
    "supply0", "supply1", "strong0", "strong1", "pull0", "pull1", "weak0", "weak1",
];

type Attributes<'a> = Vec<(&'a str, Option<Expr<'a>>)>;

pub fn modules(text: &str) -> Result<Vec<Module<'_>>> {
    let (mut parser, mut modules) = (Parser::new(text)?, Vec::new());
    while parser.token.class != Class::End {
        if !parser.eat(";")? {
            modules.push(parser.module()?);
        }
    }
    Ok(modules)
}

fn has_preserving_attribute(attributes: &Attributes) -> bool {
    attributes.iter().any(|(name, value)| {
        let value = match value {
            Some(Expr::Text(text) | Expr::Number(text, "") | Expr::Number(_, text)) => Some(*text),
            _ => None,
        };
        is_preserving_attribute(name, value)
    })
}

impl<'a> Parser<'a> {
    fn attributes(&mut self) -> Result<Attributes<'a>> {
        let mut attributes = Vec::new();
        while self.eat("(*")? {
            attributes.extend(self.list("*", |parser| {
                let name = parser.advance()?;
                Ok((
                    name,
                    if parser.eat("=")? {
                        Some(parser.operand()?)
                    } else {
                        None
                    },
                ))
            })?);
            self.expect(")")?;
        }
        Ok(attributes)
    }

    /// Passes everything up to and including the `end` that closes what is open.
    fn skip_past(&mut self, end: &str) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            if self.token.class == Class::End {
                return Err(self.unexpected(&format!("`{end}`")));
            }
            depth +=
                i32::from((self.syntax(), end) == ("(", ")")) - i32::from(self.syntax() == end);
            self.advance()?;
        }
        Ok(())
    }

    fn skip_delay(&mut self) -> Result<()> {
        if !self.eat("#")? {
            return Ok(());
        }
        if self.eat("(")? {
            self.skip_past(")")
        } else {
            self.advance().map(drop)
        }
    }

    fn module(&mut self) -> Result<Module<'a>> {
        let attributes = self.attributes()?;
        let is_marked = |wanted: &str| attributes.iter().any(|(name, _)| *name == wanted);
        let (line, allows_implicit_nets) = (self.token.line, self.lexer.allows_implicit_nets);
        if self.syntax() == "primitive" {
            return Err(Stop::new_error("user-defined primitives are not supported").or_at(line));
        } else if ["function", "task", "parameter", "localparam"].contains(&self.syntax()) {
            return Err(self.beyond(format!("`{}` outside a module", self.token.text)));
        } else if !self.eat("macromodule")? {
            self.expect("module")?;
        }
        let (is_marked_top, is_marked_black_box) = (is_marked("top"), is_marked("blackbox"));
        let name = self.name()?;
        let mut module = Module {
            name,
            line,
            is_marked_top,
            is_marked_black_box,
            is_dont_touch: has_preserving_attribute(&attributes),
            allows_implicit_nets,
            ..Module::default()
        };
        if self.eat("#")? {
            self.expect("(")?;
            if !self.eat(")")? {
                self.parameters(&mut module, ")")?;
            }
        }
        if self.eat("(")? && !self.eat(")")? {
            self.header_ports(&mut module)?;
        }
        self.expect(";")?;
        // With parameters in the header, those of the body are local.
        let settable = Some(module.parameters.len())
            .filter(|count| *count > 0)
            .unwrap_or(usize::MAX);
        while !self.eat("endmodule")? {
            let attributes = self.attributes()?;
            let first_item = module.items.len();
            self.item(&mut module, &attributes)?;
            if has_preserving_attribute(&attributes) {
                module.kept_items.extend(first_item..module.items.len());
            }
        }
        module
            .parameters
            .iter_mut()
            .skip(settable)
            .for_each(|parameter| parameter.is_local = true);
        if self.eat(":")? {
            self.name()?;
        }
        Ok(module)
    }

    fn header_ports(&mut self, module: &mut Module<'a>) -> Result<()> {
        let mut model = None;
        let ports = self.list(")", |parser| {
            let attributes = parser.attributes()?;
            if ["input", "output", "inout"].contains(&parser.syntax()) {
                model = Some(parser.declaration_head()?);
            }
            match &model {
                Some(model) => parser.declarator(module, model, &attributes),
                None if [".", "{"].contains(&parser.syntax()) => {
                    Err(parser.beyond("a port expression"))
                }
                None => parser.name(),
            }
        });
        ports.map(|ports| module.ports = ports)
    }

    fn parameters(&mut self, module: &mut Module<'a>, end: &str) -> Result<()> {
        let (mut is_local, mut signedness, mut range) = (false, None, None);
        let parameters = self.list(end, |parser| {
            if ["parameter", "localparam"].contains(&parser.syntax()) {
                is_local = parser.advance()? == "localparam";
                (signedness, range) = match parser.eat("integer")? {
                    true => (
                        Some(Signedness::Signed),
                        Some(Box::new([Expr::Number("31", ""), Expr::Number("0", "")])),
                    ),
                    false
                        if parser.token.class == Class::Keyword && parser.syntax() != "signed" =>
                    {
                        return Err(
                            parser.beyond(format!("a parameter of type `{}`", parser.token.text))
                        );
                    }
                    false => (
                        parser.eat("signed")?.then_some(Signedness::Signed),
                        parser.range()?,
                    ),
                };
            }
            let (line, name) = (parser.token.line, parser.name()?);
            parser.expect("=")?;
            Ok(Parameter {
                line,
                name,
                is_local,
                signedness,
                range: range.clone(),
                value: parser.expression()?,
            })
        });
        parameters.map(|parameters| module.parameters.extend(parameters))
    }

    /// What a declaration says before its names.
    fn declaration_head(&mut self) -> Result<Declaration<'a>> {
        let line = self.token.line;
        let is_inout = self.eat("inout")?;
        let direction = if is_inout || self.eat("input")? {
            Some(Direction::Input)
        } else {
            self.eat("output")?.then_some(Direction::Output)
        };
        let is_reg = NET_TYPES.contains(&self.syntax()) && self.advance()? == "reg";
        let signedness = if self.eat("signed")? {
            Signedness::Signed
        } else {
            Signedness::Unsigned
        };
        if self.token.class == Class::Keyword {
            return Err(self.beyond(format!("`{}`", self.token.text)));
        }
        let range = self.range()?;
        self.skip_delay().map(|()| Declaration {
            line,
            name: "",
            direction,
            is_inout,
            is_reg,
            signedness,
            range,
        })
    }

    fn declarator(
        &mut self,
        module: &mut Module<'a>,
        model: &Declaration<'a>,
        attributes: &Attributes<'a>,
    ) -> Result<&'a str> {
        let (line, name) = (self.token.line, self.name()?);
        if self.syntax() == "[" {
            return Err(if is_later_keyword(name) {
                self.unexpected("a name")
            } else {
                self.beyond("an array")
            });
        }
        module.declarations.push(Declaration {
            line,
            name,
            ..model.clone()
        });
        if has_preserving_attribute(attributes) {
            module.kept_nets.push(name);
        }
        if let Some((_, Some(value))) = attributes.iter().find(|(name, _)| *name == "init") {
            module
                .items
                .push((line, Item::Initial(Expr::Name(name), value.clone())));
        }
        if self.syntax() == "=" && model.direction == Some(Direction::Input) {
            return Err(self.beyond("the default value of an input"));
        }
        if self.eat("=")? {
            let item = if model.is_reg {
                Item::Initial
            } else {
                Item::Assign
            };
            module
                .items
                .push((line, item(Expr::Name(name), self.expression()?)));
        }
        Ok(name)
    }

    fn item(&mut self, module: &mut Module<'a>, attributes: &Attributes<'a>) -> Result<()> {
        let (line, keyword) = (self.token.line, self.syntax());
        match keyword {
            _ if self.token.class == Class::Name => self.instances(module),
            _ if NET_TYPES.contains(&keyword)
                || ["input", "output", "inout"].contains(&keyword) =>
            {
                let model = self.declaration_head()?;
                let names =
                    self.list(";", |parser| parser.declarator(module, &model, attributes))?;
                if let Some(level) = keyword.strip_prefix("supply") {
                    let value = Expr::Number("1", if level == "1" { "'sb1" } else { "'sb0" });
                    module.items.extend(
                        names
                            .iter()
                            .map(|name| (line, Item::Assign(Expr::Name(name), value.clone()))),
                    );
                }
                Ok(())
            }
            "assign" => {
                self.advance()?;
                if self.eat("(")? {
                    self.skip_past(")")?;
                }
                self.skip_delay()?;
                let assignment = |parser: &mut Self| {
                    let (line, target) = (parser.token.line, parser.operand()?);
                    parser.expect("=")?;
                    parser
                        .expression()
                        .map(|value| module.items.push((line, Item::Assign(target, value))))
                };
                self.list(";", assignment).map(drop)
            }
            "parameter" | "localparam" => self.parameters(module, ";"),
            "specify" => self.skip_past("endspecify"),
            "specparam" | ";" => self.skip_past(";"),
            "always" | "initial" => {
                let item = self
                    .procedure()
                    .map_err(|_| Stop::beyond(format!("this `{keyword}` block")).or_at(line));
                item.map(|item| module.items.push((line, item)))
            }
            _ if let Some(gate) = gate(keyword) => self.gates(module, gate),
            _ if keyword.contains("if0")
                || keyword.contains("if1")
                || keyword.contains("mos")
                || keyword.contains("tran") =>
            {
                Err(Stop::new_error(format!(
                    "`{keyword}` may leave its net floating, which is not supported"
                ))
                .or_at(line))
            }
            "module" => Err(self.unexpected("`endmodule`")),
            _ if [Class::Keyword, Class::System].contains(&self.token.class) => {
                Err(self.beyond(format!("`{keyword}`")))
            }
            _ => Err(self.unexpected("a declaration, an assignment, an instance or `endmodule`")),
        }
    }

    fn gates(&mut self, module: &mut Module<'a>, gate: Gate) -> Result<()> {
        self.advance()?;
        let mut is_open = self.eat("(")?;
        if is_open && STRENGTHS.contains(&self.syntax()) {
            is_open = self.skip_past(")").map(|()| false)?;
        }
        self.skip_delay()?;
        let instance = |parser: &mut Self| {
            let (line, mut name, mut array) = (parser.token.line, None, None);
            if !std::mem::take(&mut is_open) && !parser.eat("(")? {
                (name, array) = (Some(parser.name()?), parser.range()?);
                parser.expect("(")?;
            }
            let terminals = parser.list(")", Self::expression)?;
            module.items.push((
                line,
                Item::Gate {
                    gate,
                    name,
                    array,
                    terminals,
                },
            ));
            Ok(())
        };
        self.list(";", instance).map(drop)
    }

    fn instances(&mut self, module: &mut Module<'a>) -> Result<()> {
        let kind = self.advance()?;
        let parameters = match self.eat("#")? {
            true if self.syntax() == "(" => self.bindings()?,
            true => vec![Binding {
                name: None,
                value: Some(Expr::Number(self.advance()?, "")),
            }],
            false => Vec::new(),
        };
        let instance = |parser: &mut Self| {
            let line = parser.token.line;
            let (name, array) = (
                if parser.syntax() == "(" {
                    ""
                } else {
                    parser.name()?
                },
                parser.range()?,
            );
            if [";", ",", "="].contains(&parser.syntax()) {
                return Err(parser.beyond(format!("a variable of type `{kind}`")));
            }
            let instance = Instance {
                module: kind,
                name,
                array,
                parameters: parameters.clone(),
                ports: parser.bindings()?,
            };
            module
                .items
                .push((line, Item::Instance(Box::new(instance))));
            Ok(())
        };
        let line = self.token.line;
        match self.list(";", instance) {
            Err(_) if is_later_keyword(kind) => {
                Err(Stop::beyond(format!("SystemVerilog's `{kind}`")).or_at(line))
            }
            parsed => parsed.map(drop),
        }
    }

    fn bindings(&mut self) -> Result<Vec<Binding<'a>>> {
        self.expect("(")?;
        if self.eat(")")? {
            return Ok(Vec::new());
        }
        let value = |parser: &mut Self| {
            (![",", ")"].contains(&parser.syntax()))
                .then(|| parser.expression())
                .transpose()
        };
        self.list(")", |parser| {
            parser.attributes()?;
            if !parser.eat(".")? {
                return Ok(Binding {
                    name: None,
                    value: value(parser)?,
                });
            }
            if parser.syntax() == "*" {
                return Err(parser.beyond("SystemVerilog's `.*`"));
            }
            let name = parser.name()?;
            if !parser.eat("(")? {
                return Ok(Binding {
                    name: Some(name),
                    value: Some(Expr::Name(name)),
                });
            }
            let value = value(parser)?;
            parser.expect(")").map(|()| Binding {
                name: Some(name),
                value,
            })
        })
    }

    /// `initial q = 0;`, or an `always` block of conditions and nonblocking assignments.
    fn procedure(&mut self) -> Result<Item<'a>> {
        if self.advance()? == "initial" {
            return self
                .assignment("=")
                .map(|(target, value)| Item::Initial(target, value));
        }
        self.expect("@")?;
        let mut edges = Vec::new();
        if !self.eat("*")? {
            self.expect("(")?;
            while edges.is_empty() || self.eat("or")? || self.eat(",")? {
                let level = if self.eat("posedge")? {
                    Level::High
                } else {
                    self.expect("negedge").map(|()| Level::Low)?
                };
                edges.push((level, self.operand()?));
            }
            self.expect(")")?;
        }
        Ok(Item::Always(edges, Box::new(self.statement()?)))
    }

    fn assignment(&mut self, symbol: &str) -> Result<(Expr<'a>, Expr<'a>)> {
        let target = self.operand()?;
        self.expect(symbol)?;
        self.skip_delay()?;
        let value = self.expression()?;
        self.expect(";").map(|()| (target, value))
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        if self.eat("if")? {
            self.expect("(")?;
            let condition = self.expression()?;
            self.expect(")")?;
            let then = self.nested(Self::statement)?;
            let otherwise = if self.eat("else")? {
                self.nested(Self::statement)?
            } else {
                Statement::Block(Vec::new())
            };
            return Ok(Statement::If(
                condition,
                Box::new(then),
                Box::new(otherwise),
            ));
        }
        if !self.eat("begin")? {
            return self
                .assignment("<=")
                .map(|(target, value)| Statement::Assign(target, value));
        }
        let mut block = Vec::new();
        while !self.eat("end")? {
            block.push(self.nested(Self::statement)?);
        }
        Ok(if block.len() == 1 {
            block.remove(0)
        } else {
            Statement::Block(block)
        })
    }
}
