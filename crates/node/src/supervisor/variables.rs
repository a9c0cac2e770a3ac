//! A task's variables between its fork and its exec. A fork pays for each page that it writes to, so they are copied
//! only for a login shell or a prolog.

use bstr::BString;
use itertools::Itertools;
use std::borrow::Cow;

use crate::plan::Environment;

pub struct Variables<'a> {
    given: Cow<'a, Environment>,
    /// These win.
    set_since: Environment,
}

impl<'a> Variables<'a> {
    pub fn new(given: Cow<'a, Environment>) -> Self {
        Variables { given, set_since: Environment::new() }
    }

    pub fn get(&self, name: &str) -> Option<&BString> {
        self.set_since.get(name.as_bytes()).or_else(|| self.given.get(name.as_bytes()))
    }

    pub fn set(&mut self, name: &str, value: impl Into<BString>) {
        self.set_since.insert(name.into(), value.into());
    }

    pub fn edit(&mut self) -> &mut Environment {
        let all = self.given.to_mut();
        all.append(&mut self.set_since);
        all
    }

    /// `NAME=value` entries that each end in a NUL. Nothing, if a name or a value has a NUL of its own.
    pub fn block(&self) -> Option<Vec<u8>> {
        let entries = || self.given.iter().merge_join_by(&self.set_since, |a, b| a.0.cmp(b.0)).map(|e| e.into_right());
        let mut block = Vec::with_capacity(entries().map(|(name, value)| name.len() + value.len() + 2).sum());
        for (name, value) in entries() {
            if name.contains(&0) || value.contains(&0) {
                return None;
            }
            [name.as_slice(), b"=", value, b"\0"].into_iter().for_each(|part| block.extend_from_slice(part));
        }
        Some(block)
    }
}

#[test]
fn what_is_set_takes_the_place_of_what_was_given_until_an_edit_removes_it() {
    let given = crate::plan::parse_environment(b"A=1\0C=3\0D=\0");
    let mut variables = Variables::new(Cow::Borrowed(&given));
    variables.set("C", "three");
    variables.set("B", "2");
    assert_eq!(["A", "C"].map(|name| variables.get(name).unwrap().to_string()), ["1", "three"]);
    assert_eq!(variables.block().unwrap(), b"A=1\0B=2\0C=three\0D=\0");
    variables.edit().remove(b"C".as_slice());
    assert_eq!(variables.block().unwrap(), b"A=1\0B=2\0D=\0");
    variables.set("B", "2\0E=5");
    assert_eq!(variables.block(), None);
}
