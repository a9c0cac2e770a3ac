//! Feature expressions: `intel&(a100|h100)`, `[rack1|rack2]`, `[fat*1&thin*4]`.

use sluice_model::{Refusal, RefusalCode};

use crate::hardware::{Layout, NodeSet};

const MAX_NESTING: u32 = 16;
const MAX_ALTERNATIVES: usize = 256;

/// The nodes that an expression allows.
#[derive(Clone, Debug)]
pub(crate) struct Constraint {
    /// All of a job's nodes come from one of these sets.
    pub alternatives: Vec<NodeSet>,
    /// At least so many of its nodes come from each of these.
    pub quotas: Vec<(NodeSet, u32)>,
}

impl Constraint {
    pub fn parse(expression: Option<&str>, layout: &Layout) -> Result<Self, Refusal> {
        let mut everywhere = layout.no_nodes();
        everywhere.insert_range(..);
        let Some(expression) = expression.map(str::trim).filter(|text| !text.is_empty()) else {
            return Ok(Constraint { alternatives: vec![everywhere], quotas: Vec::new() });
        };
        let mut parser = Parser { rest: expression, layout, everywhere, quotas: Vec::new() };
        let alternatives = parser.sequence(0, false)?;
        match parser.rest {
            "" => Ok(Constraint { alternatives, quotas: parser.quotas }),
            rest => Err(invalid(format!("the constraint makes no sense from \"{rest}\" on"))),
        }
    }
}

fn invalid(detail: impl ToString) -> Refusal {
    RefusalCode::InvalidFeature.because(detail)
}

struct Parser<'a> {
    rest: &'a str,
    layout: &'a Layout,
    everywhere: NodeSet,
    quotas: Vec<(NodeSet, u32)>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, symbols: &[char]) -> bool {
        self.rest.strip_prefix(symbols).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| "&,|()[]*".contains(c) || c.is_whitespace()).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest.trim_start();
        word
    }

    /// Operators bind equally, from left to right. In square brackets `|` keeps its sides apart.
    fn sequence(&mut self, depth: u32, bracketed: bool) -> Result<Vec<NodeSet>, Refusal> {
        let mut sets = self.term(depth)?;
        loop {
            if self.eat(&['&', ',']) {
                let right = self.term(depth)?;
                sets = itertools::iproduct!(&sets, &right).map(|(left, right)| left & right).collect();
            } else if !self.eat(&['|']) {
                return Ok(sets);
            } else if bracketed {
                sets.extend(self.term(depth)?);
            } else {
                let right = self.term(depth)?;
                sets = itertools::iproduct!(&sets, &right).map(|(left, right)| left | right).collect();
            }
            if sets.len() > MAX_ALTERNATIVES {
                return Err(invalid(format!("the constraint has more than {MAX_ALTERNATIVES} alternatives")));
            }
        }
    }

    fn term(&mut self, depth: u32) -> Result<Vec<NodeSet>, Refusal> {
        let sets = if self.eat(&['(']) {
            self.group(depth, ')')?
        } else if self.eat(&['[']) {
            self.group(depth, ']')?
        } else {
            let feature = self.word();
            let nodes = self.layout.nodes_with(feature);
            vec![nodes.cloned().ok_or_else(|| invalid(format!("no node has the feature \"{feature}\"")))?]
        };
        if !self.eat(&['*']) {
            return Ok(sets);
        }
        match (self.word().parse(), <[NodeSet; 1]>::try_from(sets)) {
            (Ok(count), Ok([nodes])) => self.quotas.push((nodes, count)),
            _ => return Err(invalid("a * in a constraint stands between features and a number of nodes")),
        }
        Ok(vec![self.everywhere.clone()])
    }

    fn group(&mut self, depth: u32, closer: char) -> Result<Vec<NodeSet>, Refusal> {
        if depth == MAX_NESTING {
            return Err(invalid("the constraint is nested too deeply"));
        }
        let sets = self.sequence(depth + 1, closer == ']')?;
        self.eat(&[closer]).then_some(sets).ok_or_else(|| invalid(format!("the constraint lacks a {closer}")))
    }
}
